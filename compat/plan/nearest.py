"""When a request is impossible: the closest things that are not, each planned to be sure."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from packaging.version import Version

from compat.judge.checker import Checker
from compat.model.constraint import Given
from compat.model.machine import MACHINE_VERSIONS
from compat.model.pythons import MODERN_PYTHONS, nearest_first
from compat.model.target import Target
from compat.model.versions import minor
from compat.plan.clauses import GIVES_UP_GPU, KEEP, WANT
from compat.plan.goal import Request
from compat.plan.outcome import Alternative, Plan
from compat.plan.planner import SMALLEST, Planner

_MOST_PYTHONS = 4


def alternatives(failed: Planner) -> tuple[Alternative, ...]:
    found = (
        *_without_a_pin(failed),
        *_on_another_machine(failed),
        *islice(_on_another_python(failed), 1),
    )
    constraints = (clause.constraint for clause in failed.conflict if clause.constraint)
    # What the files suggest is only another release of a party, which was tried above.
    advised = (
        c
        for c in constraints
        if not (found and c.origin in ("imports", "calls") and len(c.terms) > 1)
    )
    advice = dict.fromkeys(filter(None, (t for c in advised for t in (c.other_release, *c.advice))))
    return (*found, *map(Alternative, advice))


def _attempt(
    failed: Planner,
    text: str,
    request: Request | None = None,
    target: Target | None = None,
    python: Version | None = None,
    checker: Checker | None = None,
) -> Iterator[Alternative]:
    python = python or failed.python
    sources = replace(failed.sources, checker=checker or failed.sources.checker)
    planner = Planner(
        target or failed.target,
        request or failed.request,
        sources,
        failed.evidence,
        None
        if python and failed.target.python and minor(python) == minor(failed.target.python)
        else python,
    )
    outcome = planner.outcome([SMALLEST])
    if outcome.kind == "plan":
        yield Alternative(text, outcome.plans[0])
    elif outcome.kind == "nothing-to-do":
        yield Alternative(text, Plan(SMALLEST, (), outcome.target, outcome.target))


def _without_a_pin(failed: Planner) -> Iterator[Alternative]:
    request = failed.request
    if any(GIVES_UP_GPU in clause.group for clause in failed.conflict):
        checker = failed.sources.checker
        on_cpu = replace(checker, policy=checker.policy.ignoring(GIVES_UP_GPU))
        yield from _attempt(failed, f"on the CPU (--ignore {GIVES_UP_GPU})", checker=on_cpu)
    for kind, name, *_ in (clause.group for clause in failed.conflict):
        if kind == KEEP and name in request.keep:
            keep = tuple(other for other in request.keep if other != name)
            yield from _attempt(failed, f"without --keep {name}", replace(request, keep=keep))
        elif kind == WANT and len(request.wants) + bool(failed.python) > 1:
            wants = tuple(want for want in request.wants if str(want) != name)
            yield from _attempt(failed, f"without --want '{name}'", replace(request, wants=wants))


def _givens(failed: Planner) -> list[Given]:
    constraints = (clause.constraint for clause in failed.conflict if clause.constraint)
    return [term for c in constraints for term in c.terms if isinstance(term, Given)]


def _on_another_machine(failed: Planner) -> Iterator[Alternative]:
    """The lowest driver, toolkit or glibc that one of the conflicts asks for and that is enough."""
    floors: dict[str, set[Version]] = {}
    for given in _givens(failed):
        if given.remedy and given.subject in MACHINE_VERSIONS:
            lower = (c.version for c in given.remedy.clauses if c.operator in (">=", "=="))
            floors.setdefault(given.subject, set()).update(Version(v.rstrip(".*")) for v in lower)
    for name, versions in floors.items():
        attempts = (
            alternative
            for version in sorted(versions)[:3]
            for machine in [replace(failed.target.machine, **{name: version})]  # type: ignore[arg-type]
            for alternative in _attempt(
                failed, f"with {name} {version}", target=replace(failed.target, machine=machine)
            )
        )
        yield from islice(attempts, 1)


def _on_another_python(failed: Planner) -> Iterator[Alternative]:
    python = failed.python or failed.target.python
    if python is None or "python" in failed.request.keep or not failed.python_matters():
        return
    others = (other for other in MODERN_PYTHONS if minor(other) != minor(python))
    nearest = nearest_first(python, others)
    for other in nearest[:_MOST_PYTHONS]:
        yield from _attempt(failed, f"with Python {other}", python=other)
