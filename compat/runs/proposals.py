"""The sets of packages that may be tried: the smallest change that has some versions in it."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from packaging.requirements import Requirement

from compat.catalog.builds import enrich_all
from compat.catalog.candidates import Catalog
from compat.catalog.history import days_later
from compat.judge.checker import Checker
from compat.model.constraint import Constraint, Severity
from compat.plan.changes import changed_target, describe_changes, held_back
from compat.plan.clauses import FindingKey, identity
from compat.plan.engine import OutOfTime
from compat.plan.goal import Faults, Request
from compat.plan.notes import notes_on
from compat.plan.outcome import Plan
from compat.plan.search import Choice, Search
from compat.plan.start import read_start

# A range of versions for each of some packages, as `==1.2` or `<=3`.
VersionRanges = Mapping[str, str]

_SECONDS_TO_SOLVE = 45
_DAYS_TOO_DEEP = 3 * 365


@dataclass(frozen=True)
class _Tolerant(Checker):
    """A checker for which the faults that a target has already are no more than warnings."""

    tolerated: frozenset[FindingKey] = frozenset()

    def weigh(self, constraint: Constraint) -> Severity | None:
        severity = super().weigh(constraint)
        is_old = severity == "error" and identity(constraint) in self.tolerated
        return "warning" if is_old else severity


class Proposer:
    """Plans that go on from a first one, meet all declared requirements, and add no known error.

    Other errors may stay: only the command can say whether they matter to it.
    """

    def __init__(self, first: Plan, request: Request, catalog: Catalog, checker: Checker) -> None:
        self.first, self.catalog = first, catalog
        self._request = replace(request, anew=(), limits=(*request.limits, *_no_way_back(first)))
        target = replace(first.after, evidence=None)
        findings = checker.recheck(target).findings
        # A wheel that only mislabels itself would be the same if it were installed again.
        grave = {name for f in findings if checker.policy.blocks(f) for name in f.subjects}
        untagged = (replace(r, tags=()) for r in target.packages.values() if r.name not in grave)
        start = read_start(target.with_releases(*untagged), catalog)
        self._start = replace(start, target=enrich_all(start.target, checker.matrix))
        known = (f.constraint for f in findings if f.constraint and f.origin != "declared")
        self._checker = _Tolerant(
            checker.loaded,
            checker.matrix,
            checker.policy,
            tolerated=frozenset(map(identity, known)),
        )
        self._plans: dict[object, Plan | None] = {}

    def can_move(self, name: str) -> bool:
        release = self.first.after.packages.get(name)
        is_editable = release and release.installation and release.installation.editable
        return not (is_editable or name in (*self._request.keep, *self._request.unmovable))

    def plan(
        self, wishes: VersionRanges, keep: Collection[str] = (), newest: bool = False
    ) -> Plan | None:
        """None if there is none. With `newest`, all packages go as far forward as they can."""
        key = (frozenset(wishes.items()), frozenset(keep), newest)
        if key not in self._plans:
            self._plans[key] = None
            with contextlib.suppress(OutOfTime):
                self._plans[key] = self._solve(wishes, keep, newest)
        return self._plans[key]

    def _solve(self, wishes: VersionRanges, keep: Collection[str], newest: bool) -> Plan | None:
        wants = (Requirement(f"{name}{versions}") for name, versions in wishes.items())
        request = self._request
        request = replace(request, wants=(*request.wants, *wants), keep=(*request.keep, *keep))
        search = Search(
            self._start,
            request,
            self.catalog,
            self._checker,
            deadline=time.monotonic() + _SECONDS_TO_SOLVE,
            warned=self._checker.tolerated,
            faults=Faults(providers=frozenset(wishes)),
        )
        choice = _without_compiling(search, self._start.target.packages if newest else None)
        if choice is None or self._digs_too_deep(choice, wishes):
            return None
        after, unneeded = changed_target(search, choice)
        changes = describe_changes(search, choice, after)
        candidates = {n: each for n in after.packages if (each := choice[n].candidate)}
        notes = tuple(notes_on(search, changes, candidates, after, (), thorough=True))
        step = Plan("", changes, self.first.after, after, unneeded, held_back(search, after))
        return _followed_by(self.first, replace(step, notes=notes))

    def _digs_too_deep(self, choice: Choice, wishes: VersionRanges) -> bool:
        """Whether a package goes back years further than was wished, to when it had no caps."""
        taken = {name: option.candidate for name, option in choice.items() if option.candidate}
        oldest = min((each.day for name, each in taken.items() if name in wishes), default="")
        had = {name: release.version for name, release in self._start.target.packages.items()}
        back = (
            each for name, each in taken.items() if (was := had.get(name)) and each.version < was
        )
        return any(each.day and each.day < days_later(oldest, -_DAYS_TOO_DEEP) for each in back)


def _without_compiling(search: Search, forward: Collection[str] | None) -> Choice | None:
    """The cheapest choice in which nothing new takes a compiler, and so perhaps an hour."""
    while choice := search.solve(forward):
        slow = [o for o in choice.values() if o.candidate and o.candidate.compiled]
        if not slow:
            break
        for package in (search.space.packages[option.release.name] for option in slow):
            for option in package.options:
                if option.candidate and option.candidate.compiled:
                    search.rule_out(option)
    return choice


def _no_way_back(first: Plan) -> list[Requirement]:
    """What a first plan moved stays on its side of the fault that it was moved for."""
    moves = ((change.name, *change.versions) for change in first.changes)
    return [
        Requirement(f"{name}{'<=' if new < old else '>='}{new.public}")
        for name, old, new in moves
        if old and new and old != new
    ]


def _followed_by(first: Plan, second: Plan) -> Plan:
    """Two plans as one."""
    changes = {change.name: change for change in first.changes}
    for change in second.changes:
        earlier = changes.get(change.name, change)
        changes[change.name] = replace(change, old=earlier.old, replaces=earlier.replaces)
    return replace(
        first,
        changes=tuple(change for change in changes.values() if change.old or change.new),
        after=second.after,
        unneeded=tuple(sorted({*first.unneeded, *second.unneeded} & {*second.after.packages})),
        held=tuple(sorted({*first.held, *second.held} & {*second.after.packages})),
        notes=tuple(dict.fromkeys((*first.notes, *second.notes))),
    )
