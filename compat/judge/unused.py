"""Warn of the ignores that match no finding."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from compat.evidence.absences import OWN_CODE
from compat.judge.checker import Checker
from compat.judge.evaluate import all_constraints
from compat.judge.order import OF_NUMPY
from compat.knowledge.matrix import Matrix
from compat.model.constraint import Truth
from compat.model.finding import Finding, Report
from compat.model.target import Target
from compat.settings.ignores import Ignore, pattern_matches

UNUSED = "settings/unused-ignore"


def with_unused_ignores(checked: Sequence[tuple[Checker, Report]], quick: bool) -> list[Report]:
    """The reports with a warning, told once, for each written ignore that none of them needs."""
    settled: set[Ignore] = set()
    for checker, report in checked:
        is_partial = checker.loaded.unresolved or (quick and checker.loaded.target.interpreter)
        for ignore in checker.policy.ignores:
            if ignore in settled:
                continue
            used = any(ignore.covers(finding, report.target) for finding in report.suppressed)
            is_open = is_partial or _may_be_in_unread_files(ignore, checker, report.target)
            if used or is_open or not ignore.location or _undecided(ignore, report, checker.matrix):
                settled.add(ignore)
    reports = []
    for checker, report in checked:
        unused = [ignore for ignore in checker.policy.ignores if ignore not in settled]
        settled.update(unused)
        warned = replace(report, findings=(*report.findings, *map(unused_warning, unused)))
        reports.append(checker.policy.apply(warned, checker.loaded.target) if unused else report)
    return reports


def _undecided(ignore: Ignore, report: Report, matrix: Matrix) -> bool:
    """Whether what it names could not be judged, and so may well be there."""
    return pattern_matches(ignore.pattern, UNUSED, ()) or any(
        pattern_matches(
            ignore.pattern, constraint.code, [term.subject for term in constraint.terms]
        )
        and constraint.truth(report.target) is Truth.UNKNOWN
        for constraint in all_constraints(report.target, matrix)
    )


def _may_be_in_unread_files(ignore: Ignore, checker: Checker, target: Target) -> bool:
    """Whether it may be for what a file's wheels show, where they were not read."""
    loaded, packages = checker.loaded, [*target.packages, OWN_CODE]
    if loaded.manifest is None or loaded.read_for[0]:
        return False
    slugs = [code[4:] for code in checker.matrix.codes if code.startswith("any/")]
    codes = [f"{name}/{slug}" for name in packages for slug in slugs]
    untabled = (
        name for name, release in target.packages.items() if "numpy_abi" not in release.facts
    )
    codes += (f"{name}/{slug}" for name in untabled for slug in OF_NUMPY)
    codes += (code for code in checker.matrix.codes if code.startswith("install/"))
    return any(pattern_matches(ignore.pattern, code, packages) for code in codes)


def unused_warning(ignore: Ignore) -> Finding:
    return Finding(
        code=UNUSED,
        severity="warning",
        origin="declared",
        basis="inspected",
        subjects=(),
        message=f"the ignore of {ignore.pattern} matches no finding",
        why="Remove it, so that it cannot hide a fault that comes back.",
        location=ignore.location,
    )
