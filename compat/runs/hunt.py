"""The search: move what a failure points to until it is gone, then come back to the edge."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from packaging.version import Version

from compat.explain.diagnosis import Diagnosis
from compat.plan.outcome import Culprit, Plan
from compat.runs.edges import TrialResult, between, fewest, nearest_pass, odds_of_a_change
from compat.runs.failure import RunFailure
from compat.runs.lab import Lab, OutOfRuns
from compat.runs.moves import Move, Moves, Shift
from compat.runs.proposals import Proposer, VersionRanges

Differences = dict[str, tuple[Version, Version]]  # The old and the new version, by package.

_MOST_FAULTS = 6  # That one search follows.
_SMALL = 3  # Packages. For a larger change, the search goes on for some more runs.
_RUNS_FOR_A_SMALLER_CHANGE = 10
_MOST_BEYOND = 4  # Releases past the edge that are planned, in case one takes fewer along.
_MOST_UNPLANNED = 6  # Releases in one row for which no plan is found, before it is given up.


@dataclass(frozen=True)
class Attempt:
    """A plan, the versions that were asked of it, and the packages that were found at fault."""

    plan: Plan
    wishes: VersionRanges
    culprits: tuple[Culprit, ...] = ()
    failing: Plan | None = None  # The plan just across the last culprit's edge.


class CulpritSearch:
    """Search by real runs for the smallest change that makes the command pass.

    Raises OutOfRuns and Flaky.
    """

    def __init__(
        self, lab: Lab, proposer: Proposer, diagnose: Callable[[Plan, RunFailure], Diagnosis]
    ) -> None:
        self._lab, self._proposer, self._diagnose = lab, proposer, diagnose
        self.diagnosis: Diagnosis | None = None  # Of the first failure.
        self._faults: list[RunFailure] = []  # Those that have been searched for.

    def find(self, failure: RunFailure) -> Attempt | None:
        """The smallest change that was found to pass, given how the first plan fails."""
        start = Attempt(self._proposer.first, {})
        self.diagnosis = self._diagnose(start.plan, failure)
        # A name that is missing is missing every time.
        is_sure = any(cause.firm for cause in self.diagnosis.causes) or failure.kind == "install"
        if self._lab.may_start_over or not (is_sure or failure.kind == "hang"):
            self._lab.repeat(start.plan)
        try:
            found = self._from_declared(start, failure, self.diagnosis)
        except OutOfRuns as error:
            if not self._lab.passing:
                raise
            plan = min(reversed(self._lab.passing), key=lambda plan: len(plan.changes))
            note = f"{error}, so a smaller change may pass too; the same command goes on from here"
            if self._lab.is_recalled(plan):
                self._lab.repeat(plan)
            return Attempt(replace(plan, notes=(*plan.notes, note)), {})
        if found and not is_sure and found.failing and failure.kind != "hang":
            self._lab.repeat(found.failing)
        if found and (not is_sure or self._lab.is_recalled(found.plan)):
            self._lab.repeat(found.plan)
        return found

    def _from_declared(
        self, start: Attempt, failure: RunFailure, diagnosis: Diagnosis
    ) -> Attempt | None:
        """Meet the declared requirements first, as every later plan must."""
        plan = self._proposer.plan({})
        if plan is None or plan.changes == start.plan.changes:
            return self._mend(start, failure, diagnosis)
        now = self._lab.failure(plan, failure)
        if now is None:
            return Attempt(plan, {})
        return self._mend(Attempt(plan, {}), now, diagnosis if failure.is_like(now) else None)

    def _mend(
        self, start: Attempt, fault: RunFailure, diagnosis: Diagnosis | None = None
    ) -> Attempt | None:
        self._faults.append(fault)
        diagnosis = diagnosis or self._diagnose(start.plan, fault)
        moves = Moves(start.plan.after, diagnosis, self._proposer.catalog, self._lab.matrix)
        unsure: list[Attempt] = []
        best, last_run = None, 0
        for found in self._ends(start, fault, moves):
            failure = self._lab.failure(found.plan) if found else None
            if found and failure is None:
                found = self._smallest(
                    start, self._further_from_the_edge(start, found, moves), fault, moves
                )
                last_run = last_run or len(self._lab.runs) + _RUNS_FOR_A_SMALLER_CHANGE
                best = min(best or found, found, key=lambda each: len(each.plan.changes))
            elif found and failure and not best:
                # If the new failure speaks of the package, one fault was only traded for another.
                if any(culprit.name in failure.output for culprit in found.culprits[-1:]):
                    unsure.append(found)
                elif mended := self._further(found):
                    return mended
            is_small = best and len(best.plan.changes) <= len(start.plan.changes) + _SMALL
            if best and (is_small or len(self._lab.runs) >= last_run):
                break
        return best or next(filter(None, map(self._further, unsure[:2])), None)

    def _further(self, found: Attempt) -> Attempt | None:
        """Go on against the next fault, unless a move has only brought an earlier one back."""
        failure = self._lab.failure(found.plan)
        if failure is None or len(self._faults) >= _MOST_FAULTS:
            return None
        is_new = not any(fault.is_like(failure) for fault in self._faults)
        return self._mend(found, failure) if is_new else None

    def _ends(self, start: Attempt, fault: RunFailure, moves: Moves) -> Iterator[Attempt | None]:
        """For each step, the change that ends the fault, whether or not it then passes."""
        tried: list[Move | Shift] = []
        for step in moves:
            if step not in tried:
                tried.append(step)
                if isinstance(step, Shift):
                    yield self._shifted(start, step, fault, moves)
                else:
                    yield self._moved(start, step, fault, moves)

    def _further_from_the_edge(self, start: Attempt, found: Attempt, moves: Moves) -> Attempt:
        """A release beyond the nearest good one, if that takes fewer packages along and passes."""
        culprit = found.culprits[-1] if found.culprits else None
        is_least = len(found.plan.changes) <= len(start.plan.changes) + 1
        if is_least or not (culprit and culprit.good and culprit.bad):
            return found
        good, row = culprit.good, moves.row(culprit.name, culprit.other)
        older, newer = [v for v in row if v < good], [v for v in row if v > good]
        beyond = (older[::-1] if good < culprit.bad else newer)[:_MOST_BEYOND]
        keep = {culprit.other} & start.plan.after.packages.keys()
        plans = (
            self._proposer.plan({**found.wishes, culprit.name: f"=={v}"}, keep) for v in beyond
        )
        plan = min((found.plan, *filter(None, plans)), key=lambda plan: len(plan.changes))
        return found if self._lab.failure(plan) else replace(found, plan=plan)

    def _smallest(self, start: Attempt, found: Attempt, fault: RunFailure, moves: Moves) -> Attempt:
        """The passing change, or a better one that is cheap to look for.

        That is the other party's move if it takes fewer packages along, and an upgrade of the
        package that fails in place of a downgrade.
        """
        if not found.culprits:
            return found
        culprit, size = found.culprits[-1], len(found.plan.changes)
        if culprit.suffers and culprit.good and culprit.bad and culprit.good < culprit.bad:
            own = culprit.bad
            others = [m for m in moves.of_consumer(*culprit.parties) if m.guesses[0] > own]
        elif culprit.other and size > len(start.plan.changes) + 1:
            towards = moves.of_provider if culprit.suffers else moves.of_consumer
            others, size = list(towards(*culprit.parties)), size - 1
        else:
            return found
        for move in others[:1]:
            other = self._moved(start, move, fault, moves, size)
            if other and len(other.plan.changes) <= size and not self._lab.failure(other.plan):
                return other
        return found

    def _moved(
        self, start: Attempt, move: Move, fault: RunFailure, moves: Moves, most: int | None = None
    ) -> Attempt | None:
        """The nearest release that ends the fault. Guesses of over `most` changes are not run."""
        if not self._proposer.can_move(move.name):
            return None
        history = moves.history(move.name)
        if history is None:
            added = {**start.wishes, move.name: ""}
            plan = None if move.guesses else self._proposer.plan(added)
            is_gone = self._is_gone(plan, fault)
            culprits = (*start.culprits, Culprit(move.name))
            return Attempt(plan, added, culprits, start.plan) if plan and is_gone else None
        own = history.version
        shown = {own: TrialResult.FAULT}
        keep = [move.other] if move.other and move.other not in start.wishes else []

        def wishes(version: Version) -> VersionRanges:
            return {**start.wishes, move.name: f"=={version}"}

        def plan_for(version: Version) -> Plan | None:
            return start.plan if version == own else self._proposer.plan(wishes(version), keep)

        def trial(version: Version) -> TrialResult:
            if version not in shown:
                is_hopeless = [*shown.values()].count(TrialResult.NO_INSTALL) >= _MOST_UNPLANNED
                shown[version] = self._lab.showing(
                    None if is_hopeless else plan_for(version), fault
                )
            return shown[version]

        for guess in move.guesses:
            faulty = [version for version in shown if shown[version] is TrialResult.FAULT]
            if min(faulty) <= guess <= max(faulty):
                continue
            if most is not None and len((plan_for(guess) or start.plan).changes) > most:
                continue
            if trial(guess) not in (TrialResult.WORKS, TrialResult.OTHER):
                continue
            last = min(faulty) if guess < own else max(faulty)
            row = between(last, guess, moves.row(move.name, move.other))
            bad, good = nearest_pass(row, trial, shown, move.is_hinted)
            culprit = Culprit(move.name, good, bad, move.other, move.suffers)
            plan = plan_for(good)
            assert plan
            found = Attempt(plan, wishes(good), (*start.culprits, culprit), plan_for(bad))
            return self._unconfounded(start, found, fault, moves)
        return None

    def _shifted(
        self, start: Attempt, shift: Shift, fault: RunFailure, moves: Moves
    ) -> Attempt | None:
        """Move many packages. If that ends the fault, halve them down to the one that matters."""
        movable = {n: v for n, v in shift.wishes.items() if self._proposer.can_move(n)}
        plan = self._proposer.plan({**movable, **start.wishes}, newest=shift.newest)
        if plan is None or not self._is_gone(plan, fault):
            return None
        return self._narrowed(start, plan, _differences(start.plan, plan), fault, moves)

    def _unconfounded(
        self, start: Attempt, found: Attempt, fault: RunFailure, moves: Moves
    ) -> Attempt:
        """Narrow to a package that moved along, if that and not the suspect ended the failure."""
        name = found.culprits[-1].name
        across = _differences(found.failing or start.plan, found.plan).keys() - {name}
        along = {n: pair for n, pair in _differences(start.plan, found.plan).items() if n in across}
        pins = {n: f"=={new}" for n, (_, new) in along.items()}
        along = {
            n: along[n] for n in pins if self._proposer.plan({**start.wishes, n: pins[n]}, [name])
        }
        wishes = {**start.wishes, **{n: pins[n] for n in along}}
        plan = self._proposer.plan(wishes, [name]) if along else None
        if plan is None or not self._is_gone(plan, fault):
            return found
        return self._narrowed(start, plan, along, fault, moves) or found

    def _narrowed(
        self, start: Attempt, plan: Plan, moved: Differences, fault: RunFailure, moves: Moves
    ) -> Attempt | None:
        """Of a plan that ends the fault, the moves that matter. A single one goes to its edge."""
        odds = {n: odds_of_a_change(*pair) * moves.notoriety(n) for n, pair in moved.items()}

        def wishes(names: list[str]) -> VersionRanges:
            return {**start.wishes, **{name: f"=={moved[name][1]}" for name in names}}

        def helps(names: list[str]) -> bool:
            some = self._proposer.plan(wishes(names))
            return self._is_gone(some, fault) and not (passes and some and self._lab.failure(some))

        passes = self._lab.failure(plan) is None

        needed = fewest(sorted(moved, key=lambda name: (-odds[name], name)), odds, helps)
        if len(needed) != 1:
            least = self._proposer.plan(wishes(needed)) if needed else plan
            return Attempt(least, wishes(needed), start.culprits) if least else None
        other, suffers = moves.other_party(needed[0])
        move = Move(needed[0], (moved[needed[0]][1],), other, suffers=suffers)
        found = self._moved(start, move, fault, moves)
        return found or self._moved(start, replace(move, other=""), fault, moves)

    def _is_gone(self, plan: Plan | None, fault: RunFailure) -> bool:
        return self._lab.showing(plan, fault) in (TrialResult.WORKS, TrialResult.OTHER)


def _differences(first: Plan, second: Plan) -> Differences:
    before, after = first.after.packages, second.after.packages
    pairs = {n: (before[n].version, after[n].version) for n in before.keys() & after.keys()}
    return {name: (old, new) for name, (old, new) in pairs.items() if old and new and old != new}
