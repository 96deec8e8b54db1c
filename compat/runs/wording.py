"""Put a search by runs into words."""

from __future__ import annotations

from dataclasses import replace

from compat.explain.diagnosis import Diagnosis
from compat.model.text import abridged, count
from compat.plan.outcome import Change, Culprit, Outcome, Plan
from compat.runs.edges import TrialResult
from compat.runs.failure import RunFailure
from compat.runs.hunt import Attempt
from compat.runs.lab import Lab
from compat.runs.venv import Throwaway

FLAKY = "No version can be blamed for that. Fix its seeds, and clear what each run leaves."
_MOST_NAMED = 3


def difference(first: Plan, plan: Plan) -> str:
    """How a plan differs from the first that was tried: `with httpx 0.27.2`."""
    old, new = first.after.packages, plan.after.packages
    names = [c.name for c in plan.changes if str(old.get(c.name)) != str(new.get(c.name))]
    if not names:
        return "as planned" if first.changes or first.new_python else "as it is"
    return f"with {_some([str(new.get(name, f'no {name}')) for name in names])}"


def _some(items: list[str]) -> str:
    return abridged(items, _MOST_NAMED)


def edge(culprit: Culprit) -> str:
    if culprit.good is None or culprit.bad is None:
        return f"{culprit.name} is needed"
    name, good, bad = culprit.name, culprit.good, culprit.bad
    if good < bad:
        return f"{name} {bad} is the first bad release, after {good}"
    return f"{name} {good} is the first good release, after {bad}"


def with_reasons(plan: Plan, found: Attempt) -> Plan:
    """The plan with the runs as the reason for what the solver was only told to do."""
    culprits = {culprit.name: culprit for culprit in found.culprits}

    def explained(change: Change) -> Change:
        if change.name in culprits:
            return replace(change, why=edge(culprits[change.name]))
        is_told = change.why.startswith("you want") and change.name in (
            found.wishes or [change.name]
        )
        return replace(change, why="the command passes with it") if is_told else change

    return replace(plan, changes=tuple(map(explained, plan.changes)))


def found(attempt: Attempt, lab: Lab) -> tuple[str, ...]:
    after = attempt.plan.after.packages
    edges = (
        edge(culprit) + (f", beside {after[culprit.other]}" if culprit.other in after else "")
        for culprit in attempt.culprits
    )
    return tuple(f"Found in {_runs(lab)}: {text}." for text in edges)


def passes_already(outcome: Outcome, venv: Throwaway) -> tuple[str, ...]:
    lines = ["The command passes as it is, in a throwaway environment."]
    if any(finding.severity == "error" for finding in outcome.findings):
        lines.append("`compat check` finds errors all the same, which `compat fix` plans for.")
    return (*lines, *(f"Note that {text}." for text in left_out(venv)))


def left_out(venv: Throwaway) -> list[str]:
    names = ", ".join(venv.left_out)
    return [f"it was tried without {names}, which no index has"] if names else []


def set_aside(flaky: str, lab: Lab) -> str:
    assert lab.leftovers
    left = _some(lab.leftovers.paths)
    return (
        f"{flaky} So each later run started without what the first one left: {left}. "
        f"That is now in {lab.leftovers.kept_in}."
    )


def stopped(limit: str, failure: RunFailure) -> tuple[str, ...]:
    return (
        f"Nothing had passed when {limit}. Run it again to continue: results are cached.",
        f"The failure: {failure.headline}",
    )


def no_cure(
    failure: RunFailure, lab: Lab, diagnosis: Diagnosis | None, is_stuck: bool
) -> tuple[str, ...]:
    """Why there is no plan. `is_stuck`: the declared requirements cannot all be met."""
    if is_stuck:
        return ("The declared requirements cannot all be met; `compat fix` says why.",)
    others = [run for run in lab.runs if run.result == TrialResult.OTHER.value]
    lines = [
        f"It fails with every version that was tried, in {_runs(lab)}"
        + (
            f"; {len(others)} of them in another way."
            if others
            else ", and always in the same way."
        ),
        f"The failure: {failure.headline}",
    ]
    verdict = diagnosis.verdict if diagnosis else None
    if verdict and verdict.kind == "other-cause":
        lines.append(f"Nothing in it points to versions: {verdict.reason}.")
    elif not others:
        lines.append("So the cause is probably not the version of a package.")
    return tuple(lines)


def _runs(lab: Lab) -> str:
    return count(len(lab.runs), "run")
