"""Set the planner up for one checked input."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING

from packaging.requirements import Requirement

from compat.api.checking import Checked
from compat.api.for_the_card import for_the_card
from compat.api.options import FixOptions
from compat.api.other_python import with_own_python
from compat.api.requesting import new_python, unresolved_start
from compat.catalog.candidates import Catalog, IndexCatalog
from compat.index.client import Index
from compat.judge.checker import Checker
from compat.knowledge.gpu.codes import ARCHITECTURE
from compat.model.errors import CompatError
from compat.model.finding import Report
from compat.model.versions import normalize_name
from compat.plan.goal import Request
from compat.plan.leftovers import with_leftovers, with_lines_to_change
from compat.plan.nearest import alternatives
from compat.plan.outcome import AS_WRITTEN, Outcome
from compat.plan.planner import FORWARD, ROUTES, SMALLEST, TIME_LIMIT, Planner, PlannerServices
from compat.predict.problems import CONTRADICTION, UNSATISFIABLE

if TYPE_CHECKING:
    from compat.api.candidates import CandidateFiles


def plan_for(
    checker: Checker,
    checked: Checked,
    wants: Sequence[Requirement],
    request: Request,
    asked: FixOptions,
    index: Index,
    files: CandidateFiles | None,
    seconds: float,
    with_alternatives: bool,
) -> Outcome:
    """Plan by the routes `smallest` and `forward`, in so many seconds."""
    loaded, target, matrix = checker.loaded, checker.loaded.target, checker.matrix
    evidence = checked.evidence
    for problem in loaded.problems:
        if problem.code == CONTRADICTION and problem.severity == "error" and checker.weigh(problem):
            raise CompatError(f"{loaded.target.source}: {problem.message}; remove one of them")
    if any(problem.code == UNSATISFIABLE for problem in loaded.problems):
        target, request = unresolved_start(target, request)
    published = IndexCatalog(index, matrix)

    def plan(catalog: Catalog, request: Request) -> Outcome:
        sources = PlannerServices(catalog, checker, files, cache(published.has_modules))
        planner = Planner(target, request, sources, evidence, new_python(wants, target), seconds)
        outcome = planner.outcome(ROUTES[::-1] if asked.route == FORWARD else ROUTES)
        if files and wants and asked.code and outcome.kind in ("impossible", "undecided"):
            sparing = replace(sources, files=replace(files, spares_code=True))
            other = Planner(target, request, sparing, evidence, planner.python)
            if edited := with_lines_to_change(outcome, other.outcome([SMALLEST])):
                return edited
        if seconds < TIME_LIMIT:  # There is another plan already.
            return outcome
        if outcome.kind == "impossible" and with_alternatives:
            return replace(outcome, alternatives=alternatives(planner))
        return outcome if wants else with_own_python(outcome, planner)

    def among(catalog: Catalog) -> Outcome:
        return for_the_card(request, matrix, partial(plan, catalog))

    if loaded.conda_lines or any(release.conda for release in target.packages.values()):
        from compat.api.conda_plans import with_conda

        outcome = with_conda(
            replace(loaded, target=target), published, matrix, index.offline, among
        )
    else:
        outcome = among(published)
    return with_leftovers(outcome, checker, checked.report)


def may_go_back(
    checker: Checker, report: Report, wants: Sequence[Requirement], asked: FixOptions
) -> bool:
    """Whether the route `as-written` is worth trying."""
    pinned = {entry.name for entry in checker.loaded.wanted if entry.pin}
    unfit = (
        f.subjects[0]
        for f in report.findings
        if f.code == ARCHITECTURE and checker.policy.blocks(f)
    )
    if not pinned.isdisjoint(unfit) and asked.route != AS_WRITTEN:
        return False  # A pin cannot run on the card, and no release of its day would.
    if checker.loaded.manifest and checker.loaded.manifest.platforms and asked.route != AS_WRITTEN:
        return False  # An image or a workspace has its Python, which that route would change.
    if asked.route == AS_WRITTEN or not checker.predictor:
        return checker.predictor is not None
    is_bare = not checker.predictor.manifest.entries
    is_asked_away = any(normalize_name(want.name) == "python" or not is_bare for want in wants)
    return bool(asked.code) and asked.route != FORWARD and not is_asked_away


def candidate_files(
    checked: Checked,
    checker: Checker,
    index: Index,
    asked: FixOptions,
    progress: Callable[[str], None],
) -> CandidateFiles | None:
    """What reads the files of a plan; None if they cannot be read."""
    loaded, target = checker.loaded, checker.loaded.target
    if not target.interpreter:
        if index.offline or target.installed or (loaded.conda_lines and not loaded.read_for[0]):
            return None
        if not (target.python and target.platform):
            python, platform = loaded.read_for
            target = replace(target, python=python, platform=platform)
        if not target.python:
            return None
    from compat.api.candidates import CandidateFiles
    from compat.api.wheels import WheelReader

    reader = WheelReader(index, checker.matrix, loaded.urls, lambda doing, *_: progress(doing))
    return CandidateFiles(
        target, reader, loaded.code(asked.code), asked.model, checked.supplied_elsewhere
    )
