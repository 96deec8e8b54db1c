"""Plan for one target: search, check the answer as `compat check` would, and learn if it fails."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

from packaging.version import Version

from compat.catalog.builds import enrich, enrich_all
from compat.catalog.candidates import Candidate, Catalog
from compat.judge.checker import Checker
from compat.judge.wording import to_finding
from compat.knowledge.from_listings import RIVALS
from compat.knowledge.gpu.codes import COMPANION
from compat.model.constraint import FROM_FILES, Constraint, Given, PackageTerm, Truth
from compat.model.finding import Finding
from compat.model.release import INSTALLERS, Release
from compat.model.target import Target
from compat.plan import proof
from compat.plan.changes import changed_target, describe_changes, held_back, losing_files
from compat.plan.clauses import identity
from compat.plan.engine import OutOfTime
from compat.plan.goal import Faults, Request
from compat.plan.learning import Learner
from compat.plan.notes import notes_on
from compat.plan.outcome import Outcome, Plan
from compat.plan.search import Choice, Search
from compat.plan.space import Clause, Option
from compat.plan.start import read_start, required_names

SMALLEST, FORWARD = ROUTES = ("smallest", "forward")
TIME_LIMIT = 240.0
_MOST_ATTEMPTS = 12
_MOST_DETOURS = 3  # Further plans that are tried to avoid a call that ordinary use would fail on.


class Files(Protocol):
    """Reads the files of releases that are not installed."""

    def evidence(
        self, after: Target, candidates: Mapping[str, Candidate]
    ) -> tuple[Target, Sequence[Constraint], Sequence[str]]:
        """The changed target with what its files show, and the packages that went unread."""

    def provides(self, candidate: Candidate, dotted: str) -> bool | None: ...


class GaveUp(Exception):
    """Neither a plan nor a proof. The message is a sentence that says what was lacking."""


@dataclass(frozen=True)
class PlannerServices:
    """What a planner may consult."""

    catalog: Catalog
    checker: Checker
    files: Files | None = None
    has_modules: Callable[[Candidate], bool | None] = lambda candidate: None


class _Rechecked(NamedTuple):
    plan: Plan
    evidence: Sequence[Constraint]  # What its files showed.


class Planner:
    """Plans for one target. `evidence` is what its files showed, `python` one to move to."""

    def __init__(
        self,
        target: Target,
        request: Request,
        sources: PlannerServices,
        evidence: Sequence[Constraint] = (),
        python: Version | None = None,
        seconds: float = TIME_LIMIT,
    ) -> None:
        self.target, self.request, self.sources = target, request, sources
        self.evidence, self.python = evidence, python
        self.conflict: list[Clause] = []
        self._priced = {c.terms for c in evidence if c.origin == "calls"}
        self._checker, self._matrix = sources.checker, sources.checker.matrix
        self._blocks = sources.checker.policy.blocks
        self._seconds, self._deadline = seconds, time.monotonic() + seconds
        moved = _on_python(target, python) if python else target
        start = read_start(
            replace(moved, evidence=None),
            sources.catalog,
            [n for n, r in moved.packages.items() if not r.origin] if python else request.anew,
        )
        self._start = replace(start, target=enrich_all(start.target, self._matrix))
        self._seen = [
            constraint
            for constraint in (*evidence, *(target.evidence or ()))
            if constraint.origin in FROM_FILES
            or (constraint.code == RIVALS and self._checker.weigh(constraint) == "error")
            if constraint.truth(self._start.target) is Truth.TRUE
            if not (python and any(term.subject == "python" for term in constraint.terms))
        ]
        self._findings = self._judged(self._start.target, self._seen)
        warned = [f.constraint for f in self._findings if f.constraint and not self._blocks(f)]
        must_move = request.wants or python or start.unavailable.intersection(request.anew)
        self._only_warnings = len(warned) == len(self._findings) and not must_move
        self._search = Search(
            self._start,
            request,
            sources.catalog,
            self._checker,
            deadline=self._deadline,
            warned={*map(identity, warned)},
            end_warnings=self._only_warnings,
            faults=Faults.of(self._findings, self._start.target, bool(request.wants or python)),
        )
        self._learner = Learner(self._search, self._matrix, self._provides)

    def outcome(self, routes: Sequence[str] = ROUTES) -> Outcome:
        """Plan by each route. The first is the one that is recommended."""
        base = Outcome("nothing-to-do", self.target, self._matrix.version, tuple(self._findings))
        if not (self._findings or self.request.wants or self.request.anew or self.python):
            return base
        try:
            self._learn(self._findings, self._seen, self._start.target, first=True)
            smallest = self._plan(None, thorough=routes[0] == SMALLEST)
            if smallest is None:
                return self._without_plan(base)
            idle = self._only_warnings and len(smallest.warnings) >= len(self._findings)
            if idle or not (smallest.changes or self.python):
                return base
            plans = [smallest]
            if routes[0] == FORWARD:
                first = self._plan(self._to_renew(smallest), thorough=True)
                if not (first and _is_ahead(first, smallest)):
                    first = self._plan(None, thorough=True)
                plans.insert(0, first or smallest)
        except OutOfTime:
            reason = f"The search found neither a plan nor a proof in {self._seconds:.0f} seconds."
            return replace(base, kind="undecided", reasons=(reason,))
        except GaveUp as error:
            undecided = replace(base, kind="undecided", reasons=(str(error),))
            return base if self._only_warnings else undecided
        if FORWARD in routes[1:] and not self._only_warnings:
            with contextlib.suppress(OutOfTime, GaveUp):  # It is a second offer, no more.
                forward = self._plan(self._to_renew(smallest), thorough=False)
                if forward and _is_ahead(forward, smallest):
                    plans.append(forward)
        distinct = plans[:1] if _moves(plans[0]) == _moves(plans[-1]) else plans
        return replace(base, kind="plan", plans=tuple(distinct))

    def python_matters(self) -> bool:
        """Whether a term of the conflict names the Python, or it limits what is offered."""
        constraints = (clause.constraint for clause in self.conflict if clause.constraint)
        if self.python or any(term.subject == "python" for c in constraints for term in c.terms):
            return True
        names = set(proof.parties(self.conflict)) - set(self.request.keep)
        packages = (self._search.space.packages.get(name) for name in names)
        return any(
            package and package.candidates and package.candidates.unusable for package in packages
        )

    def _without_plan(self, base: Outcome) -> Outcome:
        self.conflict = self._search.conflict()
        lacks = self._search.lacks
        if lacking := [name for name in proof.parties(self.conflict) if name in lacks]:
            failures = (f"Could not read all of {name}: {lacks[name]}." for name in lacking)
            return replace(base, kind="undecided", reasons=tuple(failures))
        reasons, scope = (
            proof.sentences(self._search, self.conflict),
            proof.scope(self._search, self.conflict),
        )
        return replace(base, kind="impossible", reasons=tuple(reasons), scope=scope)

    def _to_renew(self, smallest: Plan) -> set[str]:
        """The packages that the forward route upgrades: those with errors, and requested ones."""
        errors = filter(self._blocks, self._findings)
        names = {finding.subjects[0] for finding in errors if finding.subjects}
        names |= {change.name for change in smallest.changes if change.name in self._start.roots}
        return names & set(self._start.target.packages) - set(self.request.keep)

    def _plan(self, forward: Collection[str] | None, thorough: bool) -> Plan | None:
        """The cheapest plan that passes its recheck. Only a `thorough` one has its wheels read."""
        errors: list[Finding] = []
        for _ in range(_MOST_ATTEMPTS):
            if (tried := self._attempt(forward, thorough)) is None:
                return None
            if not (errors := [*filter(self._blocks, tried.plan.warnings)]):
                return self._with_fewer_warnings(tried, forward, thorough)
            self._learn(errors, tried.evidence, tried.plan.after)
        raise GaveUp(f"Each of {_MOST_ATTEMPTS} plans had a fault; the last: {errors[0].message}.")

    def _with_fewer_warnings(
        self, best: _Rechecked, forward: Collection[str] | None, thorough: bool
    ) -> Plan:
        """Try a few more plans, to avoid calls that ordinary use would fail on.

        A plan that works is not given up for this: at an error or a limit, it is the answer.
        """
        with contextlib.suppress(OutOfTime, GaveUp):
            for _ in range(_MOST_DETOURS):
                after = best.plan.after
                if not (new := self._new_call_faults(best.plan.warnings, best.evidence, after)):
                    break
                for constraint in new:
                    self._learner.learn(constraint, after)
                if (tried := self._attempt(forward, thorough)) is None:
                    break
                if errors := [*filter(self._blocks, tried.plan.warnings)]:
                    self._learn(errors, tried.evidence, tried.plan.after)  # For the other route.
                    break
                best = tried
        return best.plan

    def _attempt(self, forward: Collection[str] | None, thorough: bool) -> _Rechecked | None:
        """The cheapest plan by what the search knows, with all findings of its recheck."""
        if (choice := self._solve(forward)) is None:
            return None
        after, unneeded = changed_target(self._search, choice)
        candidates = {
            name: candidate for name in after.packages if (candidate := choice[name].candidate)
        }
        after, evidence, unread = self._evidence(after, candidates, thorough)
        findings = tuple(self._judged(after, evidence))
        changes = describe_changes(self._search, choice, after, forward or ())
        notes = tuple(notes_on(self._search, changes, candidates, after, unread, thorough))
        if self.python and not (thorough and self.sources.files):
            notes += (f"no code was read against Python {self.python}; --verify imports it there",)
        label, held = SMALLEST if forward is None else FORWARD, held_back(self._search, after)
        plan = Plan(label, changes, self.target, after, unneeded, held, findings, notes)
        return _Rechecked(plan, evidence)

    def _new_call_faults(
        self, findings: Sequence[Finding], evidence: Sequence[Constraint], after: Target
    ) -> list[Constraint]:
        """The warnings of calls that a plan brings, or was to end, and that the search lacks."""
        before = set() if self._only_warnings else {frozenset(f.subjects) for f in self._findings}
        counted = {frozenset(finding.subjects) for finding in findings} - before
        new = [
            constraint
            for constraint in evidence
            if constraint.origin == "calls" and len(constraint.terms) > 1
            if self._checker.weigh(constraint) == "warning" and constraint.terms not in self._priced
            if frozenset(to_finding(constraint, after).subjects) in counted
        ]
        self._priced.update(constraint.terms for constraint in new)
        return new

    def _solve(self, forward: Collection[str] | None) -> Choice | None:
        """The cheapest choice that replaces no package with a placeholder of it."""
        while choice := self._search.solve(forward):
            empty = [option for option in choice.values() if self._is_placeholder(option)]
            if not empty:
                break
            for option in empty:
                self._search.rule_out(option)
        return choice

    def _is_placeholder(self, option: Option) -> bool:
        """Whether a wheel lacks the code that the package has. A later one may have moved it."""
        package, new = self._search.space.packages[option.release.name], option.candidate
        old = package.start.release.version if package.start else None
        if not (new and old and package.candidates):
            return False
        if new.version > old and any(required_names(option.release, self._start.target)):
            return False
        has_modules = self.sources.has_modules
        own = (candidate for candidate in package.candidates.usable if candidate.version == old)
        return has_modules(new) is False and all(has_modules(c) is not False for c in own)

    def _evidence(
        self, after: Target, candidates: Mapping[str, Candidate], thorough: bool
    ) -> tuple[Target, Sequence[Constraint], Sequence[str]]:
        files = self.sources.files
        if files is None or not (self.python or after.packages != self._start.target.packages):
            return after, self._seen, ()
        if not thorough:
            return after, self._seen, [*candidates]
        seen, evidence, unread = files.evidence(after, candidates)
        anew = losing_files(self._search, after)  # Their files on disk may be the rival's.
        return seen, [c for c in evidence if all(t.subject not in anew for t in c.terms)], unread

    def _provides(self, candidate: Candidate, dotted: str) -> bool | None:
        if time.monotonic() > self._deadline:
            raise OutOfTime
        return self.sources.files.provides(candidate, dotted) if self.sources.files else None

    def _judged(self, state: Target, evidence: Sequence[Constraint]) -> list[Finding]:
        return [f for f in self._checker.recheck(state, evidence).findings if f.severity != "note"]

    def _learn(
        self,
        findings: Sequence[Finding],
        evidence: Sequence[Constraint],
        state: Target,
        first: bool = False,
    ) -> None:
        """Tell the search of the conflicts that it cannot derive for other releases by itself."""
        known = [f.constraint for f in findings if f.constraint and f.origin not in FROM_FILES]
        # Evidence is merged into a finding of the same parties, and counts only if that does.
        counted = {frozenset(finding.subjects) for finding in findings}
        constraints = [
            constraint
            for constraint in evidence
            if constraint.origin in FROM_FILES
            and frozenset(to_finding(constraint, state).subjects) in counted
        ]
        ruled = set()
        for constraint in known:
            if self._rests_on_files(constraint, state):
                constraints.append(constraint)
            elif not first:  # It depends on a third package, which the search took as it was.
                self._learner.forbid(constraint, state)
            elif constraint.origin in ("rule", "declared") or (
                constraint.code == COMPANION and len(constraint.terms) == 2
            ):
                if self._checker.weigh(constraint) == "error":
                    ruled.add(identity(constraint)[1])
            elif constraint.origin == "fact" and any(
                isinstance(t, Given) for t in constraint.terms
            ):
                self._search.offer_family(constraint.terms[0].subject)
        for constraint in constraints:
            severity = self._checker.weigh(constraint)
            counts = severity == "error" or (severity == "warning" and self._only_warnings)
            if counts and constraint.truth(state) is Truth.TRUE:
                # Where its parties' boundaries are known, try those before guessing others.
                teach = (
                    self._learner.forbid
                    if identity(constraint)[1] in ruled
                    or (constraint.origin == "model" and not constraint.missing)
                    else self._learner.learn
                )
                teach(constraint, state)

    def _rests_on_files(self, constraint: Constraint, state: Target) -> bool:
        """Whether it tests a fact that the installed files gave, and that the matrix lacks."""
        term = constraint.terms[0]
        if not isinstance(term, PackageTerm) or not term.facts:
            return False
        bare = (Release(release.name, release.version) for release in term.present(state))
        return all(term.matches(enrich(r, state, self._matrix)) is not Truth.TRUE for r in bare)


def _on_python(target: Target, python: Version) -> Target:
    """The same packages, yet to be installed for another Python."""
    releases = (replace(r, installation=None) for r in target.packages.values())
    moved = replace(target.on_python(python), interpreter=None, shadowed=())
    # A new environment has installers of its own, and these would be too old for it.
    seeds = (r.name for r in target.packages.values() if r.name in INSTALLERS and not r.allowed)
    return moved.with_releases(*releases).without(*seeds)


def _moves(plan: Plan) -> set[tuple[str, Version | None, Version | None]]:
    return {(change.name, *change.versions) for change in plan.changes}


def _is_ahead(plan: Plan, other: Plan) -> bool:
    """Whether a plan downgrades fewer packages than the other, or none, and none further."""
    own, others = (
        {name: new for name, old, new in _moves(p) if old and new and new < old}
        for p in (plan, other)
    )
    further = any(version < others.get(name, version) for name, version in own.items())
    return len(own) < max(len(others), 1) and not further
