"""Offer a file's pins as they are on the Python that they were made for."""

from __future__ import annotations

from dataclasses import replace

from compat.knowledge.from_listings import NO_WHEEL
from compat.model.pythons import nearest_first
from compat.model.target import Target
from compat.model.versions import minor
from compat.plan.outcome import Alternative, Outcome, Plan
from compat.plan.planner import SMALLEST, Planner


def with_own_python(outcome: Outcome, planner: Planner) -> Outcome:
    """The outcome with the nearest Python that spares its pins, where they lack wheels for this."""
    checker, target = planner.sources.checker, outcome.target
    if not (outcome.plans and checker.predictor and target.python):
        return outcome
    unfit = {f.subjects[0] for f in outcome.findings if f.code == NO_WHEEL and f.subjects}
    pinned = {entry.name for entry in checker.loaded.wanted if entry.pin}
    given_up = [c.old for c in outcome.plans[0].changes if c.old and c.name in unfit & pinned]
    if not given_up or "python" in planner.request.keep:
        return outcome

    def has_wheels(system: Target) -> bool:
        published = (checker.matrix.releases(r.name).get(r.version) for r in given_up if r.version)
        return all(each and each.wheels and each.usable_on(system) for each in published)

    own = target.python.minor
    nearest = nearest_first(target.python)
    system = next(filter(has_wheels, (target.on_python(p) for p in nearest)), None)
    if system is None or system.python is None or system.python.minor == own:
        return outcome
    there = checker.with_target(system).predicted(checker.loaded.groups)
    request = replace(planner.request, keep=(*planner.request.keep, *unfit & pinned), anew=())
    sources = replace(planner.sources, checker=there)
    found = Planner(there.loaded.target, request, sources).outcome([SMALLEST])
    if found.kind not in ("plan", "nothing-to-do") or there.loaded.unresolved:
        return outcome
    plan = found.plans[0] if found.plans else Plan(SMALLEST, (), found.target, found.target)
    kept = ", ".join(map(str, given_up))
    text = f"with Python {minor(system.python)}, keeping {kept}"
    offer = Alternative(text, replace(plan, before=replace(plan.before, python=target.python)))
    return replace(outcome, alternatives=(*outcome.alternatives, offer))
