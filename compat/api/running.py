"""`compat fix --run` and `--verify`: try an outcome's plan, and search on where it fails."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from compat.api.lookups import with_files
from compat.api.options import FixOptions
from compat.api.wheels import WheelReader
from compat.apply.stops import interrupt_once, on_stop
from compat.catalog.builds import enrich_all
from compat.catalog.candidates import IndexCatalog
from compat.explain.context import LogContext, Lookups
from compat.explain.diagnosis import Diagnosis, diagnose
from compat.index.client import Index
from compat.judge.checker import Checker
from compat.model.constraint import Constraint
from compat.model.errors import CompatError
from compat.model.finding import Finding
from compat.plan.goal import Request
from compat.plan.outcome import Outcome, Plan, Run
from compat.plan.planner import SMALLEST
from compat.runs import wording
from compat.runs.command import RunResult, refuse_if_elsewhere, run_in
from compat.runs.failure import RunFailure
from compat.runs.hunt import Attempt, CulpritSearch
from compat.runs.imports import ImportTest
from compat.runs.journal import RunJournal
from compat.runs.lab import Flaky, Lab, OutOfRuns
from compat.runs.leftovers import Leftovers
from compat.runs.proposals import Proposer
from compat.runs.venv import Throwaway, throwaway
from compat.tracebacks.log import log_of, quote

_NOT_RUN = (126, 127, 9009)  # What shells exit with when there is no such program to run.


@dataclass
class RunSearch:
    """One target's search by runs. `evidence` is what its files showed."""

    checker: Checker
    evidence: Sequence[Constraint]
    request: Request
    asked: FixOptions
    index: Index
    progress: Callable[[str], None]
    tell: Callable[[Run], None]

    def outcome(self, planned: Outcome) -> Outcome:
        """The outcome once its first plan, or else the target as it is, has been tried."""
        if not (planned.plans or (self.asked.run and planned.kind == "nothing-to-do")):
            return planned
        as_it_is = Plan(SMALLEST, (), planned.target, planned.target)
        first = planned.plans[0] if planned.plans else as_it_is
        with (
            on_stop(interrupt_once),
            throwaway(first.after, self.index, self.checker.matrix, self.progress) as venv,
        ):
            imports = ImportTest(venv, self.checker.matrix, self.progress)
            lab = self._lab(venv, first, imports)
            tried = self._searched(planned, first, lab)
            if tried.plans and not self.asked.run:
                plan = tried.plans[0]
                doubts = [*imports.unverified(plan), *wording.left_out(venv)]
                plan = replace(plan, verified=not doubts, notes=(*plan.notes, *doubts))
                tried = replace(tried, plans=(plan, *planned.plans[1:]))
            return replace(tried, runs=tuple(lab.runs))

    @cached_property
    def _catalog(self) -> IndexCatalog:
        return IndexCatalog(self.index, self.checker.matrix)

    def _lab(self, venv: Throwaway, first: Plan, imports: ImportTest) -> Lab:
        asked, command = self.asked, self.asked.run

        def run(plan: Plan) -> RunResult:
            assert command
            if not lab.runs:
                refuse_if_elsewhere(command, venv, first.before)
            self.progress(f"running the command {wording.difference(first, plan)}")
            result = run_in(venv, command, asked.run_timeout)
            if result.status in _NOT_RUN and not lab.runs:
                raise CompatError(f"--run: the command could not start: {quote(result.output)}")
            return result

        lab = Lab(
            venv,
            run if command else imports,
            self.checker.matrix,
            lambda plan: wording.difference(first, plan),
            asked.max_runs,
            asked.max_time,
            self.tell if command else lambda run: None,
            RunJournal(command, asked.run_timeout) if command else None,
            Leftovers() if command else None,
        )
        return lab

    def _searched(self, planned: Outcome, first: Plan, lab: Lab) -> Outcome:
        undecided = replace(planned, kind="undecided", plans=(), alternatives=())
        try:
            failure = lab.failure(first)
        except OutOfRuns as error:  # It has started over.
            return replace(undecided, reasons=(f"Then {error}.",))
        if failure is None and not planned.plans:
            return replace(planned, reasons=wording.passes_already(planned, lab.venv))
        if failure is None:
            return self._with_plan(planned, Attempt(first, {}), lab)
        if failure.kind == "install" and not failure.unbuilt:
            raise CompatError(f"cannot install the packages to try them: {failure.headline}")
        proposer = Proposer(first, self.request, self._catalog, self.checker)
        hunt = CulpritSearch(
            lab, proposer, lambda plan, fault: self._diagnose(plan, fault, lab.venv)
        )
        try:
            found = hunt.find(failure)
        except Flaky as error:
            if lab.may_start_over:
                lab.start_over()
                again = self._searched(planned, first, lab)
                return replace(again, reasons=(wording.set_aside(str(error), lab), *again.reasons))
            return replace(undecided, reasons=(str(error), wording.FLAKY))
        except OutOfRuns as error:
            return replace(undecided, reasons=wording.stopped(str(error), failure))
        if found is None:
            is_stuck = proposer.plan({}) is None
            return replace(
                undecided, reasons=wording.no_cure(failure, lab, hunt.diagnosis, is_stuck)
            )
        outcome = self._with_plan(planned, found, lab)
        if not (self.asked.write_rule and hunt.diagnosis):
            return outcome
        from compat.api.drafting import Drafting

        drafting = Drafting(first, failure, hunt.diagnosis, lab, self._catalog, self.asked)
        return drafting.added_to(outcome)

    def _with_plan(self, planned: Outcome, found: Attempt, lab: Lab) -> Outcome:
        plan = replace(found.plan, verified=True, command=self.asked.run, culprits=found.culprits)
        if found.plan is not next(iter(planned.plans), None):
            plan = replace(wording.with_reasons(plan, found), warnings=self._findings(plan, False))
        if self.asked.run:
            plan = replace(plan, notes=(*plan.notes, *wording.left_out(lab.venv)))
        reasons = wording.found(found, lab) if self.asked.run else planned.reasons
        return replace(planned, kind="plan", plans=(plan,), reasons=reasons)

    def _findings(self, plan: Plan, remedies: bool) -> tuple[Finding, ...]:
        """What `check` finds after a plan, as far as the first reading of the files still holds."""
        checker, after = self.checker, replace(plan.after, evidence=None)
        if remedies:
            report = checker.policy.apply(
                checker.with_target(after).one_choice(self.evidence), after
            )
        else:
            report = checker.recheck(after, self.evidence)
        return tuple(finding for finding in report.findings if finding.reaches("warning"))

    def _diagnose(self, plan: Plan, failure: RunFailure, venv: Throwaway) -> Diagnosis:
        """What `compat explain` would say, with the files that failed."""
        matrix, lookups = self.checker.matrix, Lookups(self._catalog)
        self.progress("reading the failure")
        state = enrich_all(replace(plan.after, python=venv.target.python), matrix)
        log, findings = log_of(failure.output, matrix), self._findings(plan, True)
        if failure.kind == "install":
            return diagnose(LogContext(log, state, matrix, findings, lookups))
        venv.hold(plan)
        with with_files(lookups, venv.target, WheelReader(self.index, matrix)) as lookups:
            return diagnose(LogContext(log, state, matrix, findings, lookups))
