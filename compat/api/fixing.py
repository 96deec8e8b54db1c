"""`compat fix` as a function."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TYPE_CHECKING

from packaging.requirements import Requirement
from packaging.version import Version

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
from compat.api.targets import load_inputs
from compat.apply.projects import Project, project_of_environment, project_of_file
from compat.catalog.candidates import IndexCatalog
from compat.index.choosing import ResolverSettings
from compat.index.client import Index
from compat.index.listing import utc_text
from compat.index.options import label_of
from compat.index.settings import IndexSettings
from compat.judge.checker import Checker
from compat.knowledge.from_listings import NO_WHEEL
from compat.model.errors import CompatError
from compat.model.finding import Finding, Report
from compat.model.pythons import MODERN_PYTHONS, full_python
from compat.model.requirements import marker_truth
from compat.model.target import Target
from compat.model.versions import minor, normalize_name, parse_requirement, parse_version, within
from compat.plan.goal import Request
from compat.plan.leftovers import with_leftovers, with_lines_to_change
from compat.plan.nearest import alternatives
from compat.plan.outcome import AS_WRITTEN, Outcome
from compat.plan.planner import FORWARD, ROUTES, SMALLEST, TIME_LIMIT, Planner, PlannerServices
from compat.predict.assume import with_interpreter
from compat.predict.installer import installer_settings, outside_lines
from compat.predict.loaded import LoadedInput
from compat.predict.problems import CONTRADICTION, CUT_SHORT, NOT_ON_INDEX, UNSATISFIABLE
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
    **options: Unpack[TargetKeywords],
) -> Outcome:
    """Plan for a file, or with none an installed environment. `options` are TargetOptions' fields.

    Changes nothing. Raises CompatError on bad input.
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
    )
    inputs = [] if source is None else [os.fspath(source)]
    planned = fix_all(inputs, TargetOptions.of(options), asked)
    if len(planned) != 1:
        raise CompatError(f"this describes {len(planned)} targets; give one Python and platform")
    return planned[0].outcome


def fix_all(
    inputs: Sequence[str],
    options: TargetOptions,
    asked: FixOptions,
    progress: Callable[[str], None] = lambda doing: None,
) -> list[Planned]:
    """An outcome for each target."""
    wants = [_parse_want(text) for text in asked.want]
    may_be_new = any(normalize_name(want.name) != "python" for want in wants)
    matrix = options.load_matrix()
    if asked.route == AS_WRITTEN and (asked.quick or options.offline or not inputs):
        raise CompatError("--route as-written is for a file, without --quick and --offline")
    checkers = load_inputs(
        inputs,
        options,
        matrix,
        asked.policy,
        progress,
        may_be_new=may_be_new,
        may_be_bare=bool(asked.code and not asked.quick),
    )
    if asked.code and not (asked.quick or options.offline):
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
            planned.append(Planned(_undecided(checked.report), loaded, settings))
            continue
        index = Index(
            settings,
            offline=options.offline,
            exclude_newer=options.exclude_newer or _as_date(choosing.exclude_newer),
            progress=progress,
            passed_over=lambda url, error: label_of(url) is not None,
        )
        try:
            request = _request(checker, project, wants, asked, choosing, options.offline)
            files = None if asked.quick else _files(checked, checker, index, asked, progress)
            planning = partial(
                _plan, checker, checked, wants, request, asked, index, files, progress
            )
            if files and checked.has_the_code and _may_go_back(checker, wants, asked):
                from compat.api.as_written.routes import with_as_written

                outcome = with_as_written(
                    checker, files, request, asked.route, checked.report, planning
                )
            else:
                outcome = planning(TIME_LIMIT)
        finally:
            index.close()
        warned = (finding for finding in checked.report.findings if finding.code == CUT_SHORT)
        outcome = replace(outcome, reasons=(*outcome.reasons, *map(_as_reason, warned)))
        outcome = delivered(outcome, loaded, project, matrix, options, asked)
        planned.append(Planned(outcome, loaded, settings, project))
    return planned


def _as_reason(finding: Finding) -> str:
    return f"Note that {finding.message}; `compat fix --undo` puts back what it changed."


def _project(checker: Checker) -> Project | None:
    loaded = checker.loaded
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
    findings = tuple(finding for finding in report.findings if finding.reaches("warning"))
    reasons = tuple(f"The check is incomplete: {gap.reason}." for gap in report.gaps)
    return Outcome("undecided", report.target, report.matrix, findings, reasons=reasons)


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
        target, request = _unresolved(target, request)
    catalog = IndexCatalog(index, matrix)
    sources = PlannerServices(catalog, checker, files, has_modules=cache(catalog.has_modules))
    if asked.verify:
        from compat.apply.verify import Verification

        sources = replace(sources, verify=Verification(index, matrix, progress))

    def plan(request: Request) -> Outcome:
        planner = Planner(target, request, sources, evidence, _new_python(wants, target), seconds)
        outcome = planner.outcome(ROUTES[::-1] if asked.route == FORWARD else ROUTES)
        if files and wants and asked.code and outcome.kind in ("impossible", "undecided"):
            sparing = replace(sources, files=replace(files, spares_code=True), verify=None)
            other = Planner(target, request, sparing, evidence, planner.python)
            if edited := with_lines_to_change(outcome, other.outcome([SMALLEST])):
                return edited
        if seconds < TIME_LIMIT:  # There is another plan already.
            return outcome
        if outcome.kind == "impossible":
            return replace(outcome, alternatives=alternatives(planner))
        return outcome if wants else with_own_python(outcome, planner)

    return with_leftovers(for_the_card(request, matrix, plan), checker, checked.report)


def _may_go_back(checker: Checker, wants: Sequence[Requirement], asked: FixOptions) -> bool:
    """Whether the route `as-written` is worth trying."""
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
        if index.offline or target.installed or (loaded.manifest and loaded.manifest.conda):
            return None
        if not (target.python and target.platform):
            python, platform = loaded.read_for
            target = replace(target, python=python, platform=platform)
        if not target.python:
            return None
    from compat.api.candidates import CandidateFiles
    from compat.api.wheels import WheelReader

    reader = WheelReader(index, checker.matrix, loaded.urls, lambda doing, *_: progress(doing))
    return CandidateFiles(target, reader, asked.code, asked.model, checked.supplied_elsewhere)


def _parse_want(text: str) -> Requirement:
    want = parse_requirement(text)
    if want is None or want.url or want.marker:
        raise CompatError(
            f"--want {text}: expected a requirement such as 'numpy>=2' or python==3.13"
        )
    return want


def _new_python(wants: Sequence[Requirement], target: Target) -> Version | None:
    """The nearest Python that is asked for; None if that is the target's own."""
    ranges = [want.specifier for want in wants if normalize_name(want.name) == "python"]

    def is_wanted(python: Version) -> bool:
        forms = (python, Version(minor(python)), full_python(python))
        return all(any(within(form, allowed) for form in forms) for allowed in ranges)

    if not ranges or (target.python and is_wanted(target.python)):
        return None
    named = (parse_version(clause.version.rstrip(".*")) for allowed in ranges for clause in allowed)
    pythons = [
        p
        for p in (*MODERN_PYTHONS, *named)
        if p and p.major == 3 and len(p.release) > 1 and is_wanted(p)
    ]
    if not pythons:
        raise CompatError(f"--want python{ranges[-1]}: no Python 3 is in that range")
    own = target.python.minor if target.python and target.python.major == 3 else 0
    return min(pythons, key=lambda python: abs(python.minor - own))


def _request(
    checker: Checker,
    project: Project | None,
    wants: Sequence[Requirement],
    asked: FixOptions,
    choosing: ResolverSettings,
    offline: bool,
) -> Request:
    loaded, target = checker.loaded, checker.loaded.target
    keep = tuple(dict.fromkeys(map(normalize_name, asked.keep)))
    for name in set(keep) - {*target.packages, "python"}:
        raise CompatError(f"--keep {name}: {target.source} has no such package")
    no_wheel = (
        p.subjects[0]
        for p in loaded.problems
        if p.code in (NO_WHEEL, NOT_ON_INDEX) and p.subjects and checker.weigh(p) == "error"
    )
    wanted = {normalize_name(want.name) for want in wants}
    from_urls = (r.name for r in target.packages.values() if r.origin and r.name not in wanted)
    lines = [e for e in project.manifest.entries if not e.marker] if project else loaded.wanted
    return Request(
        wants=tuple(want for want in wants if normalize_name(want.name) != "python"),
        keep=keep,
        limits=tuple(_outside_limits(choosing, target)),
        ranges={entry.name: entry.specifier for entry in lines},
        unmovable=(*(entry.name for entry in loaded.wanted if entry.url), *from_urls),
        anew=tuple(no_wheel),
        offline=offline,
        resolved=loaded.resolved,
    )


def _unresolved(target: Target, request: Request) -> tuple[Target, Request]:
    """The start and request for a file that cannot be resolved: its pins, and the rest wanted."""
    loose = [r for r in target.packages.values() if r.version is None and not r.custom_build]
    asked = (Requirement(f"{r.name}[{','.join(r.extras)}]") for r in loose)
    pinned = replace(target.without(*(release.name for release in loose)), complete=True)
    anew = tuple(name for name in pinned.packages if name not in request.unmovable)
    return pinned, replace(request, wants=(*request.wants, *asked), anew=anew)


def _outside_limits(choosing: ResolverSettings, target: Target) -> Iterator[Requirement]:
    """The constraints in the installer's settings, which it would refuse to break."""
    for entry in outside_lines(choosing).entries:
        limit = Requirement(
            f"{entry.name}{entry.specifier}" + (f"; {entry.marker}" if entry.marker else "")
        )
        if marker_truth(limit.marker, target):
            yield limit


def _as_date(moment: str | None) -> str | None:
    """A date or time as it is. A duration only holds back the last days' releases, so none."""
    return moment if utc_text(moment) else None
