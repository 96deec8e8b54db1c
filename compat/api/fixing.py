"""`compat fix` as a function."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TYPE_CHECKING

from packaging.requirements import Requirement

from compat.api.checking import Checked, run_checks
from compat.api.delivering import delivered
from compat.api.for_the_card import for_the_card
from compat.api.options import (
    FixOptions,
    OneOrMany,
    PolicyOptions,
    StrPath,
    TargetKeywords,
    TargetOptions,
    as_strings,
)
from compat.api.other_python import with_own_python
from compat.api.requesting import new_python, parse_want, request_for, unresolved_start
from compat.api.targets import load_inputs
from compat.apply.projects import Project, project_of_environment, project_of_file
from compat.catalog.candidates import Catalog, IndexCatalog
from compat.index.client import Index
from compat.index.listing import utc_text
from compat.index.options import label_of
from compat.index.settings import IndexSettings
from compat.judge.checker import Checker
from compat.knowledge.matrix import Matrix
from compat.model.errors import CompatError
from compat.model.finding import Finding, Report
from compat.model.target import Target
from compat.model.versions import normalize_name
from compat.plan.goal import Request
from compat.plan.leftovers import with_leftovers, with_lines_to_change
from compat.plan.nearest import alternatives
from compat.plan.outcome import AS_WRITTEN, Outcome, Run
from compat.plan.planner import FORWARD, ROUTES, SMALLEST, TIME_LIMIT, Planner, PlannerServices
from compat.predict.assume import with_interpreter
from compat.predict.installer import installer_settings
from compat.predict.loaded import LoadedInput
from compat.predict.problems import CONTRADICTION, CUT_SHORT, UNSATISFIABLE
from compat.settings.project import FailOn

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from compat.api.candidates import CandidateFiles


@dataclass(frozen=True)
class Planned:
    """An outcome, with what carrying it out takes."""

    outcome: Outcome
    loaded: LoadedInput
    settings: IndexSettings
    matrix: Matrix
    project: Project | None = None  # Where a tool's lock decides what is installed.


def fix(
    source: StrPath | None = None,
    *,
    want: OneOrMany = (),
    keep: OneOrMany = (),
    ignore: OneOrMany = (),
    code: OneOrMany = (),
    quick: bool = False,
    verify: bool = False,
    route: str = "smallest",
    baseline: StrPath | None = None,
    fail_on: FailOn | None = None,
    model: OneOrMany = (),
    run: str | None = None,
    write_rule: StrPath | None = None,
    max_runs: int = FixOptions.max_runs,
    max_time: int = FixOptions.max_time,
    run_timeout: int = FixOptions.run_timeout,
    **options: Unpack[TargetKeywords],
) -> Outcome:
    """Plan for a file, or with none an installed environment. `options` are TargetOptions' fields.

    Changes nothing but `write_rule`. `verify` and `run` run package code.
    Raises CompatError on bad input.
    """
    policy = PolicyOptions(as_strings(ignore), baseline, fail_on)
    asked = FixOptions(
        as_strings(want),
        as_strings(keep),
        as_strings(code),
        quick,
        verify,
        route,
        policy,
        as_strings(model),
        run,
        None if write_rule is None else os.fspath(write_rule),
        max_runs,
        max_time,
        run_timeout,
    )
    inputs = [] if source is None else [os.fspath(source)]
    planned = fix_all(inputs, TargetOptions.of(options), asked, only_main=True)
    if len(planned) != 1:
        raise CompatError(f"this describes {len(planned)} targets; give one Python and platform")
    return planned[0].outcome


def fix_all(
    inputs: Sequence[str],
    options: TargetOptions,
    asked: FixOptions,
    progress: Callable[[str], None] = lambda doing: None,
    tell: Callable[[Run], None] = lambda run: None,
    *,
    only_main: bool = False,
) -> list[Planned]:
    """An outcome for each target. `tell` hears of each run of the user's command."""
    wants = [parse_want(text) for text in asked.want]
    may_be_new = any(normalize_name(want.name) != "python" for want in wants)
    matrix = options.load_matrix()
    if asked.route == AS_WRITTEN and (asked.quick or options.offline or not inputs):
        raise CompatError("--route as-written is for a file, without --quick and --offline")
    checkers = load_inputs(
        inputs,
        options,
        matrix,
        asked.policy,
        lambda name: progress(f"resolving {name}"),
        may_be_new=may_be_new,
        may_be_bare=bool(asked.code and not asked.quick),
        only_main=only_main or bool(asked.run),
    )
    if asked.run or (asked.code and not (asked.quick or options.offline)):
        # Whoever wants code to run means this Python, and not whichever the pins would suit.
        checkers = [_on_a_python(checker, options.python) for checker in checkers]
    planned = []
    for checked in run_checks(
        checkers, asked.quick, asked.code, lambda doing, *_: progress(doing), asked.model
    ):
        checker = _failing_choice(checked)
        project = _project(checker)
        if project and (wants or any(f.reaches("warning") for f in checked.report.findings)):
            checker = _on_a_python(checker, options.python)
        loaded = checker.loaded
        settings, choosing = installer_settings(
            project.manifest if project else loaded.manifest, loaded.target
        )
        if checked.report.gaps:
            planned.append(Planned(_undecided(checked.report), loaded, settings, matrix))
            continue
        index = Index(
            settings,
            offline=options.offline,
            exclude_newer=options.exclude_newer or _as_date(choosing.exclude_newer),
            progress=progress,
            passed_over=lambda url, error: label_of(url) is not None,
        )
        try:
            request = request_for(checker, project, wants, asked, choosing, options.offline)
            files = None if asked.quick else _files(checked, checker, index, asked, progress)
            planning = partial(
                _plan, checker, checked, wants, request, asked, index, files, progress
            )
            if asked.run and not _needs_a_plan_first(checker, request, wants, asked):
                outcome = _as_it_is(checked.report, loaded.target)
            elif files and checked.has_the_code and _may_go_back(checker, wants, asked):
                from compat.api.as_written.routes import with_as_written

                outcome = with_as_written(
                    checker, files, request, asked.route, checked.report, planning
                )
            else:
                outcome = planning(TIME_LIMIT)
            if asked.run or asked.verify:
                from compat.api.running import Trying

                trying = Trying(checker, checked.evidence, request, asked, index, progress, tell)
                outcome = trying.outcome(outcome)
        finally:
            index.close()
        warned = (finding for finding in checked.report.findings if finding.code == CUT_SHORT)
        outcome = replace(outcome, reasons=(*outcome.reasons, *map(_as_reason, warned)))
        outcome = delivered(outcome, loaded, project, matrix, options, asked)
        planned.append(Planned(outcome, loaded, settings, matrix, project))
    return planned


def _needs_a_plan_first(
    checker: Checker, request: Request, wants: Sequence[Requirement], asked: FixOptions
) -> bool:
    """Whether there is nothing to run a command in, until something is changed."""
    is_unresolved = any(problem.code == UNSATISFIABLE for problem in checker.loaded.problems)
    return bool(wants or request.anew or is_unresolved) or asked.route in (FORWARD, AS_WRITTEN)


def _as_it_is(report: Report, target: Target) -> Outcome:
    findings = tuple(finding for finding in report.findings if finding.reaches("warning"))
    return Outcome("nothing-to-do", target, report.matrix, findings)


def _as_reason(finding: Finding) -> str:
    return f"Note that {finding.message}; `compat fix --undo` puts back what it changed."


def _project(checker: Checker) -> Project | None:
    loaded = checker.loaded
    if loaded.manifest and loaded.manifest.recipe:
        return None
    if loaded.manifest:
        return project_of_file(loaded.manifest, loaded.target, checker.matrix)
    return project_of_environment(loaded.target, checker.matrix)


def _on_a_python(checker: Checker, python: str | None) -> Checker:
    """A lock can be checked for no Python in particular, but what is installed is for one."""
    loaded = checker.loaded
    if loaded.manifest is None or (loaded.target.python and loaded.target.platform):
        return checker
    target = with_interpreter(loaded.target, loaded.manifest, python)
    assumed = checker.seeing(target).predicted(loaded.groups)
    return assumed.seeing(replace(assumed.loaded.target, remarks=target.remarks))


def _undecided(report: Report) -> Outcome:
    """The outcome for an input whose check is incomplete: a plan would rest on a guess."""
    reasons = tuple(f"The check is incomplete: {gap.reason}." for gap in report.gaps)
    return replace(_as_it_is(report, report.target), kind="undecided", reasons=reasons)


def _failing_choice(checked: Checked) -> Checker:
    """Of a project's choices of extras and groups, the first that fails, or else the main one."""
    main = checked.checker
    if len(main.choices) > 1 and checked.report.outcome == "failed":
        for choice in main.choices:
            report = main.policy.apply(choice.one_choice(), main.loaded.target)
            if any(map(main.policy.blocks, report.findings)):
                return choice
    return main


def _plan(
    checker: Checker,
    checked: Checked,
    wants: Sequence[Requirement],
    request: Request,
    asked: FixOptions,
    index: Index,
    files: CandidateFiles | None,
    progress: Callable[[str], None],
    seconds: float,
) -> Outcome:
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
        if outcome.kind == "impossible":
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


def _may_go_back(checker: Checker, wants: Sequence[Requirement], asked: FixOptions) -> bool:
    """Whether the route `as-written` is worth trying."""
    if checker.loaded.manifest and checker.loaded.manifest.platforms and asked.route != AS_WRITTEN:
        return False  # An image or a workspace has its Python, which that route would change.
    if asked.route == AS_WRITTEN or not checker.predictor:
        return checker.predictor is not None
    is_bare = not checker.predictor.manifest.entries
    is_asked_away = any(normalize_name(want.name) == "python" or not is_bare for want in wants)
    return bool(asked.code) and asked.route != FORWARD and not is_asked_away


def _files(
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


def _as_date(moment: str | None) -> str | None:
    """A date or time as it is. A duration only holds back the last days' releases, so none."""
    return moment if utc_text(moment) else None
