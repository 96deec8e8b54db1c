"""`compat check` as a function."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from compat.api.evidence import with_evidence
from compat.api.options import (
    OneOrMany,
    PolicyOptions,
    StrPath,
    TargetKeywords,
    TargetOptions,
    as_strings,
)
from compat.api.targets import load_inputs, resolving
from compat.evidence import Progress
from compat.evidence.absences import absences, without_absences
from compat.judge.checker import Checker
from compat.judge.policy import Policy
from compat.judge.remembered import remembered_report
from compat.model.constraint import Constraint
from compat.model.errors import CompatError
from compat.model.finding import Report
from compat.model.target import describe
from compat.report.remedies import worded
from compat.settings.baseline import Baseline, record_baseline
from compat.settings.project import FailOn

if TYPE_CHECKING:
    from typing_extensions import Unpack


def check(
    source: StrPath | None = None,
    *,
    quick: bool = False,
    code: OneOrMany = (),
    ignore: OneOrMany = (),
    baseline: StrPath | None = None,
    model: OneOrMany = (),
    **options: Unpack[TargetKeywords],
) -> Report:
    """Check a file, or with none an installed environment. `options` are TargetOptions' fields.

    The project's `[tool.compat]` and inline ignores apply. Raises CompatError on bad input.
    """
    inputs, chosen = [] if source is None else [source], TargetOptions.of(options)
    reports = check_all(
        inputs,
        chosen,
        quick=quick,
        code=code,
        ignore=ignore,
        baseline=baseline,
        model=model,
        only_main=True,
    )
    if len(reports) != 1:
        raise CompatError(f"this describes {len(reports)} targets; use check_all()")
    return reports[0]


def check_all(
    inputs: OneOrMany,
    options: TargetOptions | None = None,
    *,
    quick: bool = False,
    code: OneOrMany = (),
    ignore: OneOrMany = (),
    baseline: StrPath | None = None,
    write_baseline: StrPath | None = None,
    fail_on: FailOn | None = None,
    progress: Progress | None = None,
    model: OneOrMany = (),
    only_main: bool = False,
) -> list[Report]:
    """A report for each target. With `write_baseline`, every finding becomes a known one.

    With `only_main`, a folder is its own files if it has any, and a file its first environment.
    """
    options = options or TargetOptions()
    asked = PolicyOptions(as_strings(ignore), baseline, fail_on)
    checkers = load_inputs(
        as_strings(inputs),
        options,
        options.load_matrix(),
        asked,
        resolving(progress),
        may_be_bare=bool(code and not quick),
        only_main=only_main,
    )
    if write_baseline:
        checkers = [replace(c, policy=replace(c.policy, baseline=None)) for c in checkers]
    reports = [
        each.report
        for each in run_checks(checkers, quick, as_strings(code), progress, as_strings(model))
    ]
    if write_baseline:
        if gaps := [gap.reason for report in reports for gap in report.gaps]:
            raise CompatError(f"the check is incomplete, so no baseline was written: {gaps[0]}")
        record_baseline(os.fspath(write_baseline), reports)
        policy = Policy(baseline=Baseline(os.fspath(write_baseline)))
        reports = [policy.apply(report, report.target) for report in reports]
    return [*map(worded, reports)]


class Checked(NamedTuple):
    """An input's report, with what its files showed and a checker that has seen them."""

    checker: Checker
    evidence: Sequence[Constraint]
    report: Report
    supplied_elsewhere: Collection[str] = ()  # What the code imports, and another file installs.
    has_the_code: bool = True  # Of the files that are checked together, it lacks fewest imports.


def run_checks(
    checkers: Sequence[Checker],
    quick: bool,
    code: Sequence[str],
    progress: Progress | None,
    models: Sequence[str] = (),
) -> list[Checked]:
    """Read the files of each input, and check it."""
    for baseline in filter(None, (checker.policy.baseline for checker in checkers)):
        _ = baseline.known  # A missing one is refused even where there is no finding.
    seen: dict[object, tuple[Checker, list[Constraint]]] = {}
    for checker in checkers:
        if (key := _alike(checker)) not in seen:
            seen[key] = _with_files(checker, quick, code, models, progress)
    lacking = {
        key: absences(found, each.loaded.target)
        for key, (each, found) in seen.items()
        if code and each.loaded.read_for[0] and each.loaded.code(code) is code
    }
    results = []
    judged: dict[object, Report] = {}
    for checker in checkers:
        key, source = _alike(checker), checker.loaded.target.source
        first, found = seen[key]
        target, own = first.loaded.target, lacking.get(key, set())
        beside = [k for k in lacking if describe(seen[k][0].loaded.target) == describe(target)]
        supplied = own - own.intersection(*(lacking[other] for other in beside))
        found = without_absences(found, target, supplied) if supplied else found
        if key not in judged:
            checker, judge = first, partial(first.ungraded, found)
            judged[key] = remembered_report(first.loaded, first.matrix, found, judge)
        report = replace(judged[key], target=replace(judged[key].target, source=source))
        is_main = key == min(beside, key=lambda other: len(lacking[other]), default=key)
        report = checker.policy.apply(report, report.target)
        results.append(Checked(checker, found, report, supplied, is_main or key not in lacking))
    if not any(checker.policy.ignores for checker in checkers):
        return results
    from compat.judge.unused import with_unused_ignores

    reports = with_unused_ignores([(each.checker, each.report) for each in results], quick)
    return [each._replace(report=report) for each, report in zip(results, reports, strict=True)]


def _with_files(
    checker: Checker,
    quick: bool,
    code: Sequence[str],
    models: Sequence[str],
    progress: Progress | None,
) -> tuple[Checker, list[Constraint]]:
    """The checker that has seen the files, installed or in wheels, and what they showed."""
    of_wheels: list[Constraint] = []
    code = checker.loaded.code(code)
    if checker.predictor and not quick:
        from compat.api.file_evidence import has_wheels_to_read, with_wheels

        if has_wheels_to_read(checker):
            checker, of_wheels = with_wheels(checker, code, progress)
            code = ()
    seen, found = with_evidence(
        checker.loaded.target,
        checker.matrix,
        quick=quick,
        code=code,
        models=models,
        progress=progress,
    )
    return checker.with_target(seen), [*of_wheels, *found]


def _alike(checker: Checker) -> object:
    """A key that equal snapshots share, so that each is checked once."""
    target = checker.loaded.target
    if checker.loaded.manifest:
        return id(checker)
    return id(target.packages), target.python, target.platform, target.machine, target.needs
