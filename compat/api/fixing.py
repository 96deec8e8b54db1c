"""`compat fix` as a function."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from packaging.requirements import Requirement

from compat.api.checking import Checked, run_checks
from compat.api.delivering import delivered
from compat.api.indexes import open_index
from compat.api.options import (
    FixOptions,
    OneOrMany,
    PolicyOptions,
    StrPath,
    TargetKeywords,
    TargetOptions,
    as_strings,
)
from compat.api.planning import candidate_files, may_go_back, plan_for
from compat.api.requesting import parse_want, request_for
from compat.api.targets import load_inputs, with_index_settings
from compat.apply.projects import Project, project_of_environment, project_of_file
from compat.apply.shell import undo_command
from compat.index.listing import utc_text
from compat.index.settings import IndexSettings
from compat.judge.checker import Checker
from compat.knowledge.matrix import Matrix
from compat.model.errors import CompatError
from compat.model.finding import Report
from compat.model.target import Target
from compat.model.versions import normalize_name
from compat.plan.goal import Request
from compat.plan.outcome import AS_WRITTEN, Outcome, Run
from compat.plan.planner import FORWARD, TIME_LIMIT
from compat.predict.assume import with_interpreter
from compat.predict.installer import installer_settings
from compat.predict.loaded import LoadedInput
from compat.predict.problems import CUT_SHORT, UNSATISFIABLE
from compat.settings.project import FailOn

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class Planned:
    """An outcome, with what carrying it out takes."""

    outcome: Outcome
    loaded: LoadedInput
    settings: IndexSettings
    matrix: Matrix
    project: Project | None = None  # Where a tool's lock decides what is installed.
    offline: bool = False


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
        want=as_strings(want),
        keep=as_strings(keep),
        code=as_strings(code),
        quick=quick,
        verify=verify,
        route=route,
        policy=policy,
        model=as_strings(model),
        run=run,
        write_rule=None if write_rule is None else os.fspath(write_rule),
        max_runs=max_runs,
        max_time=max_time,
        run_timeout=run_timeout,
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
    every = run_checks(
        checkers, asked.quick, asked.code, lambda doing, *_: progress(doing), asked.model
    )
    return [_fix_one(checked, wants, options, asked, progress, tell) for checked in every]


def _fix_one(
    checked: Checked,
    wants: Sequence[Requirement],
    options: TargetOptions,
    asked: FixOptions,
    progress: Callable[[str], None],
    tell: Callable[[Run], None],
) -> Planned:
    checker = _failing_choice(checked)
    project, matrix = _project(checker), checker.matrix
    if project and (wants or any(f.reaches("warning") for f in checked.report.findings)):
        checker = _on_a_python(checker, options.python)
    loaded = checker.loaded
    own = with_index_settings(options, loaded.path)
    manifest = project.manifest if project else loaded.manifest
    settings, choosing = installer_settings(manifest, loaded.target)
    if checked.report.gaps:
        return Planned(_undecided(checked.report), loaded, settings, matrix, offline=own.offline)
    before = own.exclude_newer or _as_date(choosing.exclude_newer)
    with contextlib.closing(open_index(settings, own.offline, before, progress)) as index:
        request = request_for(checker, project, wants, asked, choosing, own.offline)
        files = None if asked.quick else candidate_files(checked, checker, index, asked, progress)
        planning = partial(plan_for, checker, checked, wants, request, asked, index, files)
        if asked.run and not _needs_a_plan_first(checker, request, wants, asked):
            outcome = _as_it_is(checked.report, loaded.target)
        elif files and checked.has_the_code and may_go_back(checker, checked.report, wants, asked):
            from compat.api.as_written.routes import with_as_written

            outcome = with_as_written(
                checker, files, request, asked.route, checked.report, planning
            )
        else:
            outcome = planning(TIME_LIMIT, True)
        if asked.run or asked.verify:
            from compat.api.running import RunSearch

            trying = RunSearch(checker, checked.evidence, request, asked, index, progress, tell)
            outcome = trying.outcome(outcome)
    undo = undo_command(loaded.target.source)
    notes = [
        f"Note that {finding.message}; `{undo}` puts back what it changed."
        for finding in checked.report.findings
        if finding.code == CUT_SHORT
    ]
    outcome = replace(outcome, reasons=(*outcome.reasons, *notes))
    outcome = delivered(outcome, loaded, project, matrix, options, asked)
    return Planned(outcome, loaded, settings, matrix, project, own.offline)


def _needs_a_plan_first(
    checker: Checker, request: Request, wants: Sequence[Requirement], asked: FixOptions
) -> bool:
    """Whether there is nothing to run a command in, until something is changed."""
    is_unresolved = any(problem.code == UNSATISFIABLE for problem in checker.loaded.problems)
    return bool(wants or request.anew or is_unresolved) or asked.route in (FORWARD, AS_WRITTEN)


def _as_it_is(report: Report, target: Target) -> Outcome:
    findings = tuple(finding for finding in report.findings if finding.reaches("warning"))
    return Outcome("nothing-to-do", target, report.matrix, findings)


def _project(checker: Checker) -> Project | None:
    loaded = checker.loaded
    if loaded.manifest and loaded.manifest.recipe:
        return None
    if loaded.manifest:
        return project_of_file(loaded.manifest, loaded.target, checker.matrix)
    return project_of_environment(loaded.target, checker.matrix)


def _on_a_python(checker: Checker, python: str | None) -> Checker:
    """Predict a file again for a concrete Python and platform, if it states none."""
    loaded = checker.loaded
    if loaded.manifest is None or (loaded.target.python and loaded.target.platform):
        return checker
    target = with_interpreter(loaded.target, loaded.manifest, python)
    assumed = checker.with_target(target).predicted(loaded.groups)
    return assumed.with_target(replace(assumed.loaded.target, remarks=target.remarks))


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


def _as_date(moment: str | None) -> str | None:
    """A date or time as it is. A duration only holds back the last days' releases, so none."""
    return moment if utc_text(moment) else None
