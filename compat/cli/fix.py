"""`compat fix`."""

import sys
from collections.abc import Sequence
from typing import Annotated, Literal

import typer

from compat.api.fixing import FixOptions, Planned, fix_all
from compat.api.options import PolicyOptions, TargetOptions
from compat.cli.options import (
    BaselineFile,
    Code,
    Ignored,
    Inputs,
    Output,
    Quick,
    Requirements,
    Threshold,
    Verbose,
    with_target_options,
)
from compat.cli.output import progress_bar, write_lines, write_text
from compat.model.errors import CompatError
from compat.model.text import printable
from compat.plan.outcome import Outcome, Plan
from compat.report.styled import line

EXAMPLES = """
compat fix                                    the active environment
compat fix --keep numpy --verify --apply
compat fix --want 'numpy>=2' --want python==3.13
compat fix requirements.txt --gpu 'RTX 5090' --write
"""

PlanFormat = Literal["text", "json", "markdown"]
Route = Literal["smallest", "forward"]
_STATUS = {"plan": 0, "nothing-to-do": 0, "impossible": 1, "undecided": 2}


def _many(metavar: str, text: str) -> object:
    return typer.Option(metavar=metavar, help=f"{text} Repeatable.")


@with_target_options
def command(
    options: TargetOptions,
    inputs: Inputs = None,
    requirements: Requirements = None,
    want: Annotated[
        list[str] | None, _many("REQUIREMENT", "Where to get to: 'numpy>=2', python==3.13.")
    ] = None,
    keep: Annotated[list[str] | None, _many("PACKAGE", "Leave this package as it is.")] = None,
    ignore: Ignored = None,
    baseline: BaselineFile = None,
    fail_on: Threshold = None,
    code: Code = None,
    quick: Quick = False,
    verify: Annotated[
        bool, typer.Option("--verify", help="Build the plan in a throwaway venv and import it.")
    ] = False,
    apply: Annotated[
        bool, typer.Option("--apply", help="Change the environment; undone if that fails.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Apply without asking.")] = False,
    write: Annotated[
        bool, typer.Option("--write", help="Edit the requirements file or pyproject.toml.")
    ] = False,
    route: Annotated[
        Route, typer.Option(help="The plan to verify, apply or write, where there are two.")
    ] = "smallest",
    output_format: Annotated[
        PlanFormat, typer.Option(metavar="FORMAT", help="text, json or markdown.")
    ] = "text",
    output: Output = None,
    verbose: Verbose = False,
) -> None:
    """What is the smallest change that makes it work, or gets me to X?"""
    sources = [*(inputs or ()), *(requirements or ())]
    if apply and sources:
        raise CompatError("--apply changes an installed environment; for a file use --write")
    if write and not sources:
        raise CompatError("--write edits a file; name one, or use --apply for an environment")
    if apply and not yes and not (sys.stdin and sys.stdin.isatty()):
        raise CompatError("--apply asks first, and there is no terminal to ask on; add --yes")
    if apply:
        _recover(options)
    policy = PolicyOptions(ignore or (), baseline, fail_on)
    asked = FixOptions(want or (), keep or (), code or (), quick, verify, route, policy)
    with progress_bar() as bar:
        planned = fix_all(sources, options, asked, lambda doing: bar(doing, 0, 0) if bar else None)
    _write([each.outcome for each in planned], output_format, output, verbose)
    if status := max(_STATUS[each.outcome.kind] for each in planned):
        raise typer.Exit(status)
    chosen = [(each, each.outcome.plans[0]) for each in planned if each.outcome.plans]
    if apply and chosen:
        _apply(*chosen[0], options, yes)
    if write and chosen:
        _edit(planned, chosen)


def _write(
    outcomes: Sequence[Outcome], form: PlanFormat, output: str | None, verbose: bool
) -> None:
    if form == "json":
        from compat.report.as_json import dump
        from compat.report.plan_json import outcome_object

        write_text(dump([outcome_object(outcome) for outcome in outcomes]), output)
        return
    from compat.report.plan_text import outcome_lines, outcome_markdown

    if form == "markdown":
        write_text("\n".join(map(outcome_markdown, outcomes)), output)
    else:
        lines = [ln for o in outcomes for ln in (line(), *outcome_lines(o, verbose=verbose))]
        write_lines(lines[1:], output)


def _say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def _recover(options: TargetOptions) -> None:
    from compat.apply.environment import restore_unfinished
    from compat.installed.interpreter import probe
    from compat.installed.locate import find_python

    if restore_unfinished(probe(find_python(options.python)[0]).interpreter):
        _say("An earlier --apply was cut short. The environment is again as it was before that.")


def _apply(planned: Planned, plan: Plan, options: TargetOptions, yes: bool) -> None:
    from compat.apply.environment import apply_plan, refuse_unsafe

    refuse_unsafe(plan)
    _say("")
    question = printable(f"Apply the {plan.label} plan to {plan.before.source}?")
    if not (yes or typer.confirm(question, err=True)):
        _say("Nothing was changed.")
        return
    undo = apply_plan(plan, planned.settings, offline=options.offline, say=_say)
    for text in ("Applied. To undo it:", *(f"  {command}" for command in undo)):
        _say(text)


def _edit(planned: Sequence[Planned], chosen: Sequence[tuple[Planned, Plan]]) -> None:
    from compat.apply.write import write_plan

    files = [each.loaded.manifest.documents[0].name for each in planned if each.loaded.manifest]
    if len(files) < len(planned):
        raise CompatError("--write edits requirements files and projects, not pastes or snapshots")
    if len(set(files)) < len(files):
        raise CompatError("--write needs one plan for a file: give one Python and one platform")
    _say("")
    for each, plan in chosen:
        for text in write_plan(plan, each.loaded):
            _say(text)
