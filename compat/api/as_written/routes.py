"""Put the route `as-written` among a file's other plans."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from compat.api.as_written.search import AsWritten
from compat.api.candidates import CandidateFiles
from compat.index.errors import IndexUnavailable
from compat.judge.checker import Checker
from compat.model.finding import Report
from compat.plan.goal import Request
from compat.plan.outcome import AS_WRITTEN, Alternative, Outcome
from compat.plan.planner import SMALLEST, TIME_LIMIT, GaveUp

_OLD_DAYS = 365
_SECONDS_FOR_A_SECOND_OFFER = 20.0


def with_as_written(
    checker: Checker,
    files: CandidateFiles,
    request: Request,
    route: str,
    report: Report,
    others: Callable[[float, bool], Outcome],
) -> Outcome:
    """Plan by this route too. `report` is the file's check.

    `others` plans by the other routes in so many seconds, and if asked says what else is possible.
    """
    period, usual = AsWritten(checker, files, request), None
    is_bare = bool(checker.loaded.manifest and checker.loaded.manifest.imagined)
    try:
        is_due = route == AS_WRITTEN or is_bare or period.is_older_than(_OLD_DAYS)
        if not is_due and (usual := others(TIME_LIMIT, False)).kind in ("plan", "nothing-to-do"):
            return usual
        plan, reason = period.plan(), "The pins do not work with the packages of any date tried."
    except (IndexUnavailable, GaveUp) as error:
        plan, reason = None, f"The route {AS_WRITTEN} could not be planned: {error}"
    findings = tuple(finding for finding in report.findings if finding.reaches("warning"))
    alone = Outcome("undecided", checker.loaded.target, report.matrix, findings, reasons=(reason,))
    if plan is None:
        if usual is None or usual.kind == "impossible":
            usual = alone if route == AS_WRITTEN else others(TIME_LIMIT, True)
        has_answer = usual is alone or usual.kind in ("plan", "nothing-to-do")
        return usual if has_answer else replace(usual, reasons=(*usual.reasons, reason))
    if route == AS_WRITTEN or is_bare:
        return replace(alone, kind="plan", plans=(plan,), reasons=())
    usual = usual or others(TIME_LIMIT if route == SMALLEST else _SECONDS_FOR_A_SECOND_OFFER, False)
    if usual.kind == "nothing-to-do":
        text = f"if it does not run all the same, Python {plan.after.python} as of {plan.day}"
        return replace(usual, alternatives=(*usual.alternatives, Alternative(text, plan)))
    plans = (*usual.plans, plan) if route == SMALLEST else (plan, *usual.plans)
    return replace(alone, kind="plan", plans=plans, reasons=())
