"""Evaluate every constraint on a target."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from compat.catalog.builds import enrich_all
from compat.judge.coverage import means_of, unjudged_on_gpu
from compat.judge.wording import to_finding
from compat.knowledge.constraints import constraints_for
from compat.knowledge.gpu.codes import COMPANION
from compat.knowledge.matrix import Matrix
from compat.model.constraint import FROM_FILES, SEVERITIES, Constraint, Given, PackageTerm, Truth
from compat.model.finding import Finding, Report
from compat.model.target import NOT_LISTED, NotChecked, Target

# Most telling first.
_ORIGINS = ("rule", "fact", "declared", "binary", "imports", "calls", "model", "log")


def judge(
    target: Target,
    matrix: Matrix,
    evidence: Iterable[Constraint] = (),
    *,
    remedies: bool = True,
    regrade: Callable[[Finding], Finding | None] = lambda finding: finding,
) -> Report:
    """The report on a target. `evidence` is what its installed files showed.

    `regrade` sees each finding alone, before those of the same parties are merged.
    """
    target = enrich_all(target, matrix)
    findings: list[Finding] = []
    undecided: list[Constraint] = []
    unknown = [*target.not_checked, *_unverified(target, matrix)]
    unknown += (NotChecked("matrix", f"skipped {problem}") for problem in matrix.skipped)
    for constraint in (*all_constraints(target, matrix), *evidence, *(target.evidence or ())):
        truth = constraint.truth(target)
        if truth >= Truth.PARTLY:
            findings.append(to_finding(constraint, target))
        elif truth is Truth.UNKNOWN:
            undecided.append(constraint)
            unknown += _unknowns(constraint, target)
    on_gpu = list(unjudged_on_gpu(target, matrix, undecided))
    findings = _merged([*filter(None, map(regrade, findings))])
    if remedies and findings:
        from compat.judge.remedies import RemedyFinder

        findings = list(map(RemedyFinder(target, matrix).add_to, findings))
    return Report(
        target,
        matrix.version,
        tuple(findings),
        tuple(dict.fromkeys((*unknown, *on_gpu))),
        coverage={name: means_of(r, matrix) for name, r in sorted(target.packages.items())},
        unjudged_on_gpu=tuple(dict.fromkeys(item.subject for item in on_gpu)),
    )


def all_constraints(target: Target, matrix: Matrix) -> Iterator[Constraint]:
    """What metadata and the matrix say of an enriched target's packages."""
    for release in target.packages.values():
        yield from constraints_for(release, target, matrix)


def _merged(findings: list[Finding]) -> list[Finding]:
    """The findings, gravest first. What files show of a known one becomes its evidence."""
    findings = sorted(
        findings,
        key=lambda f: (SEVERITIES.index(f.severity), _ORIGINS.index(f.origin), f.subjects, f.code),
    )
    kept: list[Finding] = []
    by_parties: dict[frozenset[str], int] = {}
    seen = set()
    for finding in findings:
        parties = frozenset(finding.subjects)
        if finding.origin in FROM_FILES and finding.origin != "model" and parties in by_parties:
            told = kept[by_parties[parties]]
            evidence = tuple(dict.fromkeys(told.evidence + finding.evidence))
            kept[by_parties[parties]] = replace(told, evidence=evidence)
            continue
        if (identity := (finding.code, finding.subjects, finding.message)) in seen:
            continue
        seen.add(identity)
        if finding.origin in ("rule", "declared") or finding.code == COMPANION:
            by_parties.setdefault(parties, len(kept))
        kept.append(finding)
    return kept


def _unknowns(constraint: Constraint, target: Target) -> Iterator[NotChecked]:
    for term in constraint.terms:
        if term.truth(target) is not Truth.UNKNOWN:
            continue
        if isinstance(term, Given):
            yield NotChecked(term.subject, term.text)
        elif constraint.origin != "declared" or term.present(target) or target.interpreter:
            # A file's unlisted dependencies would be a long list, and are named once as a whole.
            yield _unknown_package(term, target)


def _unknown_package(term: PackageTerm, target: Target) -> NotChecked:
    for release in term.present(target):
        if release.version is None:
            return NotChecked(release.name, "its version is not known")
        if lacking := [test.key for test in term.facts if test.key not in release.facts]:
            return NotChecked(release.name, f"this build's {', '.join(lacking)} is not known")
    return NotChecked(term.subject, NOT_LISTED)


def _unverified(target: Target, matrix: Matrix) -> Iterator[NotChecked]:
    """Packages of which the matrix, or anything, can say too little."""
    covered = matrix.entries("releases")
    for release in target.packages.values():
        if release.name in covered and release.version:
            table = matrix.releases(release.name)
            newest = None if table.lists(release.version) else table.newest
            if newest and release.version > newest:
                reason = f"{release.version} is newer than anything verified ({newest})"
                yield NotChecked(release.name, reason)
    if unread := sum(r.requires is None or r.requires_partial for r in target.packages.values()):
        reason = f"the metadata of {unread} of the packages was not read"
        yield NotChecked("declared requirements", reason)
    if target.packages and not target.complete:
        yield NotChecked("unlisted packages", "whether they are installed, and which release")
