"""`compat fix`."""

import sys
from collections.abc import Sequence
from typing import Annotated, Literal

import typer

from compat.api.fixing import Planned, fix_all
from compat.api.options import FixOptions, PolicyOptions, Route, TargetOptions
from compat.api.targets import refuse_to_overwrite
from compat.cli.options import (
    BaselineFile,
    Code,
    Ignored,
    Inputs,
    Models,
    Output,
    Quick,
    Requirements,
    Threshold,
    Verbose,
    with_target_options,
)
from compat.cli.output import write_lines, write_text
from compat.cli.progress import shown_progress
from compat.model.errors import CompatError
from compat.model.text import printable
from compat.plan.outcome import Outcome, Run
from compat.report.styled import line

EXAMPLES = """
compat fix                                    the active environment
compat fix --keep numpy --verify --apply
compat fix --run 'pytest -x'                  the smallest change after which that passes
compat fix --want 'numpy>=2' --want python==3.13
compat fix requirements.txt --gpu 'RTX 5090' --write
compat fix --want torch --gpu 'RTX 5090' --python-version 3.12
compat fix . --code .                         an old project, on the packages of its day
compat fix --undo
"""

PlanFormat = Literal["text", "json", "markdown"]
_STATUS = {"plan": 0, "nothing-to-do": 0, "impossible": 1, "undecided": 2}


def _many(metavar: str, text: str) -> object:
    return typer.Option(metavar=metavar, help=f"{text} Repeatable.")


@with_target_options
def command(
    options: TargetOptions,
    inputs: Inputs = None,
    requirements: Requirements = None,
    want: Annotated[
        list[str] | None, _many("REQUIREMENT", "Plan to reach this: 'numpy>=2', python==3.13.")
    ] = None,
    keep: Annotated[list[str] | None, _many("PACKAGE", "Leave this package as it is.")] = None,
    ignore: Ignored = None,
    baseline: BaselineFile = None,
    fail_on: Threshold = None,
    code: Code = None,
    model: Models = None,
    quick: Quick = False,
    verify: Annotated[
        bool, typer.Option("--verify", help="Build the plan in a throwaway venv and import it.")
    ] = False,
    run: Annotated[
        str | None,
        typer.Option(
            metavar="COMMAND",
            help="Try versions in throwaway venvs until this passes. It runs the packages' code.",
        ),
    ] = None,
    write_rule: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="Draft what --run finds as a rule, in a matrix folder."),
    ] = None,
    max_runs: Annotated[
        int, typer.Option(metavar="N", help="Stop a search after so many runs.")
    ] = FixOptions.max_runs,
    max_time: Annotated[
        int, typer.Option(metavar="SECONDS", help="Start no further run after that long.")
    ] = FixOptions.max_time,
    run_timeout: Annotated[
        int, typer.Option(metavar="SECONDS", help="Kill a run of the command after that long.")
    ] = FixOptions.run_timeout,
    apply: Annotated[
        bool, typer.Option("--apply", help="Change the environment; undone if that fails.")
    ] = False,
    undo: Annotated[
        bool, typer.Option("--undo", help="Put back what the last --apply changed.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Apply or undo without asking.")] = False,
    write: Annotated[
        bool, typer.Option("--write", help="Edit the file; lock and sync a project.")
    ] = False,
    route: Annotated[
        Route,
        typer.Option(
            help="The plan to put first, and to verify, apply or write. auto is smallest, "
            "or as-written for a file with --code whose project is over a year old."
        ),
    ] = "auto",
    output_format: Annotated[
        PlanFormat, typer.Option(metavar="FORMAT", help="text, json or markdown.")
    ] = "text",
    output: Output = None,
    verbose: Verbose = False,
) -> None:
    """What is the smallest change that makes it work, or gets me to X?"""
    sources = [*(inputs or ()), *(requirements or ())]
    if undo and (sources or apply or write or want or run):
        raise CompatError("--undo takes no INPUT, --want, --run, --apply or --write")
    if apply and sources:
        raise CompatError("--apply changes an installed environment; for a file use --write")
    if apply and (options.python_version or options.platform):
        raise CompatError("--apply changes an installed environment; choose one with --python")
    if write and not sources:
        raise CompatError("--write edits a file; name one, or use --apply for an environment")
    if (apply or undo) and not yes and not (sys.stdin and sys.stdin.isatty()):
        flag = "--undo" if undo else "--apply"
        raise CompatError(f"{flag} asks first, and there is no terminal to ask on; add --yes")
    policy = PolicyOptions(ignore or (), baseline, fail_on)
    asked = FixOptions(
        want=want or (),
        keep=keep or (),
        code=code or (),
        quick=quick,
        verify=verify,
        route=route,
        policy=policy,
        model=model or (),
        run=run,
        write_rule=write_rule,
        max_runs=max_runs,
        max_time=max_time,
        run_timeout=run_timeout,
    )

    def plan() -> list[Planned]:
        with shown_progress() as bar:
            planned = fix_all(
                sources, options, asked, lambda text: bar(text, 0, 0) if bar else None, _tell
            )
        refuse_to_overwrite(output, [each.loaded for each in planned])
        _write([each.outcome for each in planned], output_format, output, verbose)
        if status := max(_STATUS[each.outcome.kind] for each in planned):
            raise typer.Exit(status)
        return planned

    if not (apply or write or undo):
        plan()
        return
    from compat.api import applying, writing

    user = applying.User(_say, lambda text: yes or typer.confirm(printable(text), err=True))
    if undo:
        applying.undo_last(options, user)
    elif apply:
        with applying.applying(options, user) as journal:
            if (first := plan()[0]).outcome.plans:
                _say("")
                applying.apply(first, journal, user)
    else:
        planned = plan()
        if any(each.outcome.plans for each in planned):
            _say("")
            writing.write(planned, options, asked, user)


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


def _tell(run: Run) -> None:
    from compat.report.plan_text import run_line

    _say(run_line(run))


def _say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)
