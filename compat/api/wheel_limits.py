"""The limits that keep a file clear of what its wheels show, from a plan that keeps its lines."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from functools import cache

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from compat.api.candidates import CandidateFiles
from compat.api.file_evidence import has_wheels_to_read, reader_for, with_wheels
from compat.catalog.candidates import IndexCatalog
from compat.constrain.limits import Limit
from compat.constrain.search import limited
from compat.evidence import Progress
from compat.judge.checker import Checker
from compat.model.constraint import Constraint
from compat.model.errors import CompatError
from compat.model.finding import Finding
from compat.plan.goal import Request
from compat.plan.planner import SMALLEST, Planner, PlannerServices

_MOST_ROUNDS = 3


def with_wheel_limits(
    checker: Checker,
    limits: Sequence[Limit],
    left: Sequence[Finding],
    code: Sequence[str],
    progress: Progress | None,
) -> tuple[list[Limit], list[Finding]]:
    """The limits with those that the wheels call for, and the errors that are left under them."""
    best, trying = (list(limits), list(left)), list(limits)
    fewest = 0
    for round_ in range(_MOST_ROUNDS + 1):
        if not has_wheels_to_read(under := limited(checker, trying)):
            break
        seen, evidence = with_wheels(under, code, progress)
        if gaps := [item for item in seen.loaded.target.not_checked if item.needed]:
            raise CompatError(f"no constraints were worked out: {gaps[0].reason}")
        report = checker.policy.apply(seen.one_choice(evidence), checker.loaded.target)
        errors = list(filter(checker.policy.blocks, report.findings))
        if not round_ or len(errors) < fewest:
            others = left if trying == limits or checker.loaded.other_choices else ()
            best, fewest = (trying, [*errors, *others]), len(errors)
        if not (errors and seen.loaded.resolved and round_ < _MOST_ROUNDS):
            break
        if not (new := [x for x in _from_a_plan(seen, evidence, errors, code) if x not in trying]):
            break
        trying = [*trying, *new]
    return best


def _from_a_plan(
    checker: Checker, evidence: Sequence[Constraint], errors: Sequence[Finding], code: Sequence[str]
) -> Iterator[Limit]:
    loaded, reader = checker.loaded, reader_for(checker, None)
    target, catalog = loaded.target, IndexCatalog(reader.index, checker.matrix)
    request = Request(
        keep=tuple(e.name for e in loaded.requests.wanted.values() if e.pin),
        limits=tuple(Requirement(f"{e.name}{e.specifier}") for e in loaded.wanted),
        ranges={entry.name: entry.specifier for entry in loaded.wanted},
        unmovable=tuple(entry.name for entry in loaded.wanted if entry.url),
        resolved=True,
    )
    files = CandidateFiles(target, reader, code)
    services = PlannerServices(catalog, checker, files, has_modules=cache(catalog.has_modules))
    with contextlib.closing(reader.index):
        plans = Planner(target, request, services, evidence).outcome([SMALLEST]).plans
    if not plans:
        return
    for change in plans[0].changes:
        old, new = change.versions
        if old and new and change.name in plans[0].held and not new.local:
            cause = next((e for e in errors if change.name in e.subjects), errors[0])
            bound = SpecifierSet(f"{'<=' if new < old else '>='}{new}")
            yield Limit(change.name, bound, cause.code, cause.message)
