"""Reject a plan after which `compat check` would still fail on what the solver cannot see."""

from __future__ import annotations

from dataclasses import replace

from compat.evidence.absences import is_of_own_code
from compat.judge.checker import Checker
from compat.judge.unused import unused_warning
from compat.model.constraint import FROM_FILES
from compat.model.finding import Finding, Report
from compat.plan.outcome import Alternative, Outcome, Plan


def with_leftovers(outcome: Outcome, checker: Checker, report: Report) -> Outcome:
    """The outcome, unless `compat check` would still fail after it. `report` is the input's."""
    if outcome.kind not in ("plan", "nothing-to-do"):
        return outcome
    plan = outcome.plans[0] if outcome.plans else None
    solved = {(finding.code, finding.subjects) for finding in outcome.findings}
    moved = set()
    if plan:
        moved = {change.name for change in plan.changes} | (
            {"python"} if plan.new_python else set()
        )
    left = [
        finding
        for finding in filter(checker.policy.blocks, report.findings)
        if (finding.code, finding.subjects) not in solved and moved.isdisjoint(finding.subjects)
    ]
    findings = (*outcome.findings, *left)
    if plan:
        left += _newly_unused(plan, checker, report)
    if not left:
        return outcome
    # One that has terms belongs to other extras, or to a range: another plan may well end it.
    is_open = any(f.constraint and len(f.constraint.terms) > 1 for f in left)
    verdict = "This plan does not cover" if is_open else "No change of packages ends"
    return replace(
        outcome,
        kind="undecided" if is_open else "impossible",
        findings=findings,
        plans=(),
        reasons=tuple(f"{verdict} this: {f.message} [{f.code}]." for f in left),
        scope="" if is_open else "every change of packages",
        alternatives=(Alternative("once that is dealt with", plan),) if plan else (),
    )


def with_lines_to_change(outcome: Outcome, sparing: Outcome) -> Outcome | None:
    """An outcome with no plan, told as the user's lines that stand in the way, if that is all.

    `sparing` was planned with the faults of those lines as mere warnings.
    """
    plan = sparing.plans[0] if sparing.plans else None
    before = {(finding.code, finding.location) for finding in outcome.findings}
    own = (f for f in (plan.warnings if plan else ()) if is_of_own_code(f))
    broken = [replace(f, severity="error") for f in own if (f.code, f.location) not in before]
    if plan is None or not broken:
        return None
    broken.sort(key=lambda f: (f.location.file, f.location.line) if f.location else ("", 0))
    lines = (f"{f.location}: {'; '.join((f.message, *f.evidence))}" for f in broken)
    rest = tuple(f for f in plan.warnings if replace(f, severity="error") not in broken)
    return replace(
        outcome,
        kind="impossible",
        findings=(*outcome.findings, *broken),
        reasons=("That change breaks these lines of yours.", *lines),
        scope="",
        alternatives=(Alternative("once those lines are changed", replace(plan, warnings=rest)),),
    )


def _newly_unused(plan: Plan, checker: Checker, before: Report) -> list[Finding]:
    """The warnings that block, for ignores whose findings the plan ends along the way."""
    target, policy = checker.loaded.target, checker.policy
    used = [i for i in policy.ignores if any(i.covers(f, target) for f in before.suppressed)]
    if not used:
        return []
    of_files = [f.constraint for f in before.suppressed if f.constraint and f.origin in FROM_FILES]
    after = checker.recheck(plan.after, (*checker.loaded.problems, *of_files))
    unused = (
        unused_warning(ignore)
        for ignore in used
        if ignore.location and not any(ignore.covers(f, target) for f in after.suppressed)
    )
    warned = policy.apply(replace(after, findings=tuple(unused)), target)
    return [*filter(policy.blocks, warned.findings)]
