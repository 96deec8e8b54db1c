"""Judge what a file would have installed on a day, and mend what was wrong even then."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

from compat.api.candidates import CandidateFiles
from compat.catalog.candidates import IndexCatalog
from compat.evidence.absences import is_of_own_code
from compat.evidence.building import SETUP_FAILS, builds_in
from compat.judge.checker import Checker
from compat.judge.policy import Policy
from compat.knowledge.from_listings import NO_WHEEL
from compat.knowledge.from_metadata import CONFLICT
from compat.model.constraint import Constraint, Severity
from compat.model.finding import Finding
from compat.model.target import Target
from compat.plan.goal import Request
from compat.plan.planner import SMALLEST, Planner, PlannerServices
from compat.predict.problems import NOT_ON_INDEX

_SECONDS_TO_MEND = 90.0


@dataclass(frozen=True)
class DayTrial:
    """One day's releases on one Python, and what is wrong with them."""

    checker: Checker
    files: CandidateFiles
    day: str
    evidence: Sequence[Constraint]
    findings: Sequence[Finding]  # Errors and warnings.
    built_last: tuple[str, ...]  # The sdists that can be built only beside the rest.

    @classmethod
    def of(cls, checker: Checker, target: Target, files: CandidateFiles, day: str) -> DayTrial:
        """`target` is the checker's own, or a change of that. Raises GaveUp."""
        seen, shown, _ = files.evidence(target, {})
        last = [constraint for constraint in shown if builds_in(seen, constraint, checker.matrix)]
        evidence = [constraint for constraint in shown if constraint not in last]
        # The installers of the time let two pins quarrel, and so does `--no-deps`.
        quarrels: dict[str, Severity] = {
            f"{CONFLICT}:{finding.subjects[1]}": "warning"
            for finding in checker.recheck(seen).findings
            if finding.code == CONFLICT and _pinned(checker) >= set(finding.subjects)
        }
        policy = replace(checker.policy, severities={**checker.policy.severities, **quarrels})
        checker = replace(checker.with_target(seen), policy=policy)
        unchanged = (
            problem
            for problem in checker.loaded.problems
            if problem.code in (NO_WHEEL, NOT_ON_INDEX) and problem.subjects
            if str(seen.packages.get(problem.subjects[0])) in problem.message
        )
        report = checker.recheck(seen, (*evidence, *unchanged))
        findings = [finding for finding in report.findings if finding.severity != "note"]
        return cls(checker, files, day, evidence, findings, tuple(c.terms[0].subject for c in last))

    @property
    def target(self) -> Target:
        return self.checker.loaded.target

    @cached_property
    def errors(self) -> list[Finding]:
        """Those that block, and the releases whose wheels are for other Pythons: few compile."""
        blocks = self.checker.policy.blocks
        return [
            finding
            for finding in self.findings
            if blocks(finding) or (finding.code == NO_WHEEL and "python" in finding.subjects)
        ]

    @property
    def is_broken(self) -> bool:
        """Whether a package cannot be installed or imported."""
        return any(error.origin != "calls" and not is_of_own_code(error) for error in self.errors)

    def mended(self, request: Request) -> DayTrial:
        """The trial after the smallest change that ends its faults, with its pins if possible."""
        checker, target, pinned = self.checker, self.target, _pinned(self.checker)
        # What no package is known to end stays in the plan, as a line to change.
        hopeless = [error for error in self.errors if self._is_hopeless(error, pinned)]
        lenient = checker.policy.ignoring(
            *(f"{error.code}:{error.subjects[0]}" for error in hopeless),
            *(f"{SETUP_FAILS}:{name}" for name in self.built_last),
        )
        unfit = {error.subjects[0] for error in self.errors if error.code == NO_WHEEL}
        kept = tuple(pinned & target.packages.keys() - unfit)
        # A rule's warning is of a failure that was seen, only later than the import.
        ruled: dict[str, Severity] = {
            finding.code: "error"
            for finding in self.findings
            if finding.origin == "rule" and finding.severity == "warning"
            if (target.packages.keys() & finding.subjects) - pinned
        }
        tries: list[tuple[Policy, tuple[str, ...]]] = []
        if ruled:
            tries.append((replace(lenient, severities={**ruled, **lenient.severities}), kept))
        if len(hopeless) < len(self.errors):
            tries.append((lenient, kept))
        if kept and self.is_broken:
            tries.append((lenient, ()))
        catalog = IndexCatalog(self.files.reader.index.as_of(self.day), checker.matrix)
        files, has_modules = replace(self.files, target=target), cache(catalog.has_modules)
        ranges = {entry.name: entry.specifier for entry in checker.loaded.wanted}
        request = replace(request, wants=(), ranges=ranges, anew=tuple(unfit), resolved=True)
        for policy, keep in tries:
            judge, asked = (
                replace(checker, policy=policy),
                replace(request, keep=request.keep + keep),
            )
            services = PlannerServices(catalog, judge, files, has_modules=has_modules)
            planner = Planner(target, asked, services, self.evidence, seconds=_SECONDS_TO_MEND)
            if plans := planner.outcome([SMALLEST]).plans:
                return DayTrial.of(checker, plans[0].after, self.files, self.day)
        return self

    def _is_hopeless(self, finding: Finding, pinned: Collection[str]) -> bool:
        """Whether it is the code's: with Python or a pin, or one that no cap has ended."""
        if not (is_of_own_code(finding) and finding.subjects and finding.constraint):
            return False
        movable = self.target.packages.keys() - pinned
        return bool(finding.constraint.missing) or finding.subjects[0] not in movable


def _pinned(checker: Checker) -> set[str]:
    return {entry.name for entry in checker.loaded.requests.wanted.values() if entry.pin}
