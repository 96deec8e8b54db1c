"""Try plans in one throwaway environment, within limits, and keep count."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from compat.apply.running import gist
from compat.knowledge.matrix import Matrix
from compat.plan.outcome import Plan, Run
from compat.runs.command import RunResult
from compat.runs.edges import TrialResult
from compat.runs.failure import RunFailure, failure_of, failure_to_install
from compat.runs.journal import RunJournal
from compat.runs.leftovers import Leftovers
from compat.runs.venv import CannotInstall, Throwaway


class OutOfRuns(Exception):
    """A limit was reached. The message names it, as a clause."""


class Flaky(Exception):
    """One set of packages gave two results. The message is a sentence."""


@dataclass
class Lab:
    """`test` runs in the environment once that holds a plan. `tell` hears of each run."""

    venv: Throwaway
    test: Callable[[Plan], RunResult]
    matrix: Matrix
    describe: Callable[[Plan], str]
    most_runs: int
    seconds: float
    tell: Callable[[Run], None] = lambda run: None
    journal: RunJournal | None = None
    leftovers: Leftovers | None = None
    runs: list[Run] = field(default_factory=list)
    passing: list[Plan] = field(default_factory=list)
    _known: dict[frozenset[str], RunFailure | None] = field(default_factory=dict)
    _recalled: set[frozenset[str]] = field(default_factory=set)
    _started: float = field(default_factory=time.monotonic)
    _last: float = 0.0  # When the latest run ended.

    def failure(self, plan: Plan, like: RunFailure | None = None) -> RunFailure | None:
        """How a plan fails, if it does. Each set of packages is run once. Raises OutOfRuns."""
        key = key_of(plan)
        if key not in self._known:
            kept = self.journal.load(plan.after) if self.journal and self._known else None
            if kept:
                self._recalled.add(key)
                self._known[key] = failure_of(kept, self.matrix)
                self._record(plan, self._known[key], like, None)
            else:
                self._check_limits()
                self._known[key] = self._run(plan, like)
            if self._known[key] is None:
                self.passing.append(plan)
        return self._known[key]

    def showing(self, plan: Plan | None, fault: RunFailure) -> TrialResult:
        """What a plan shows of a fault. None stands for versions that no plan can have."""
        return _showing(self.failure(plan, fault), fault) if plan else TrialResult.NO_INSTALL

    def is_recalled(self, plan: Plan) -> bool:
        """Whether its result is from an earlier search."""
        return key_of(plan) in self._recalled

    def repeat(self, plan: Plan) -> None:
        """Run a plan again, whatever the limits. Raises Flaky if it ends otherwise."""
        before = self._known[key_of(plan)]
        now = self._run(plan, before, again=True)
        self._recalled.discard(key_of(plan))
        # A message may vary by itself, so another failure counts only where files can explain it.
        differs = before and now and self.may_start_over and not before.is_like(now)
        if differs or (before is None) != (now is None):
            if self.journal:
                self.journal.forget()
            order = "failed and then passed" if before else "passed and then failed"
            order = "failed in two ways" if differs else order
            raise Flaky(f"The command is flaky: {self.describe(plan)}, it {order}.")

    @property
    def may_start_over(self) -> bool:
        """Whether the first run left files, which are still in the way."""
        return bool(self.leftovers and self.leftovers.paths and not self.leftovers.kept_in)

    def start_over(self) -> None:
        """Forget all results. From now on each run starts without what the first one left."""
        assert self.leftovers
        self.leftovers.set_aside()
        self._known.clear()
        self.passing.clear()

    def note(self, packages: str, showing: TrialResult, error: str) -> None:
        """Tell of a run that was made beside the search. Only the limit of time binds those."""
        seconds = time.monotonic() - self._last
        if self.leftovers:
            self.leftovers.clear()
        self._add(Run(len(self.runs) + 1, packages, showing.value, error, seconds, False))
        self._check_time()

    def _add(self, run: Run) -> None:
        self.runs.append(run)
        self._last = time.monotonic()
        self.tell(run)

    def _check_limits(self) -> None:
        if sum(run.is_real for run in self.runs) >= self.most_runs:
            raise OutOfRuns(f"the limit of {self.most_runs} runs (--max-runs) was reached")
        self._check_time()

    def _check_time(self) -> None:
        if self.runs and time.monotonic() - self._started > self.seconds:
            raise OutOfRuns(f"the limit of {self.seconds:.0f} seconds (--max-time) was reached")

    def _run(self, plan: Plan, like: RunFailure | None, again: bool = False) -> RunFailure | None:
        started = time.monotonic()
        try:
            self.venv.hold(plan)
        except CannotInstall as error:
            failure: RunFailure | None = failure_to_install(
                str(error), gist(str(error)), self.matrix
            )
        else:
            result = self.test(plan)
            if self.leftovers and not self.runs:
                self.leftovers.note_first_run()
            if self.leftovers:
                self.leftovers.clear()
            failure = failure_of(result, self.matrix)
            if self.journal:
                self.journal.store(plan.after, result)
        self._record(plan, failure, like, time.monotonic() - started, again)
        return failure

    def _record(
        self,
        plan: Plan,
        failure: RunFailure | None,
        like: RunFailure | None,
        seconds: float | None,
        again: bool = False,
    ) -> None:
        showing = _showing(failure, like or failure)
        words = "fails" if showing is TrialResult.FAULT and not like else showing.value
        is_news = failure and (showing is not TrialResult.FAULT or not like)
        error = failure.headline if failure and is_news else ""
        is_real = seconds is not None and not (failure and failure.kind == "install")
        what = self.describe(plan) + (", again" if again else "")
        self._add(Run(len(self.runs) + 1, what, words, error, seconds, is_real))


def key_of(plan: Plan) -> frozenset[str]:
    """What two plans share if running one is running the other."""
    return frozenset((*map(str, plan.after.packages.values()), *(c.name for c in plan.changes)))


def _showing(failure: RunFailure | None, fault: RunFailure | None) -> TrialResult:
    if failure is None:
        return TrialResult.WORKS
    if fault and fault.is_like(failure):
        return TrialResult.FAULT
    return TrialResult.NO_INSTALL if failure.kind == "install" else TrialResult.OTHER
