"""`compat check`."""

import gc
import sys
from dataclasses import replace
from typing import Annotated

import typer

from compat.api.checking import check_all
from compat.api.options import PolicyOptions, TargetOptions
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
from compat.cli.progress import shown_progress
from compat.cli.reports import OutputFormat, write_reports
from compat.model.text import printable
from compat.settings.project import SettingsFinder

EXAMPLES = """
compat check                                  the active environment
compat check --python .venv --need large-tensor
compat check --code src/ --model model.pkl
compat check requirements.txt --python-version 3.11 --platform linux-x86_64
compat check . --output-format github         every dependency file, here and below
compat check 'pyproject.toml[gpu]'            with just that extra or group
pip list | compat check -
"""


@with_target_options
def command(
    options: TargetOptions,
    inputs: Inputs = None,
    requirements: Requirements = None,
    quick: Quick = False,
    code: Code = None,
    model: Models = None,
    fail_on: Threshold = None,
    ignore: Ignored = None,
    baseline: BaselineFile = None,
    write_baseline: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Record the findings as known, and exit with 0."),
    ] = None,
    skip_unrelated: Annotated[
        bool,
        typer.Option("--skip-unrelated", help="Skip files that are not about dependencies."),
    ] = False,
    output_format: OutputFormat = "text",
    output: Output = None,
    verbose: Verbose = False,
) -> None:
    """Will this environment or file work? If not, why, and how can it be fixed?"""
    sources = [*(inputs or ()), *(requirements or ())]
    if len(sources) < 2:
        gc.disable()  # One scan's garbage is not worth the seconds that it takes to collect.
    with shown_progress() as progress:
        reports = check_all(
            sources,
            replace(options, skip_unrelated=skip_unrelated),
            quick=quick,
            code=code or (),
            model=model or (),
            ignore=ignore or (),
            baseline=baseline,
            write_baseline=write_baseline,
            fail_on=fail_on,
            progress=progress,
        )
    fail_on = PolicyOptions(fail_on=fail_on).threshold(sources, SettingsFinder())
    threshold = None if fail_on == "never" else fail_on
    write_reports(reports, output_format, output, verbose=verbose, fail_on=threshold)
    if write_baseline:
        print(f"Wrote {printable(write_baseline)}; pass it with --baseline.", file=sys.stderr)
    if threshold and any(report.fails(threshold) for report in reports):
        raise typer.Exit(1)
    if any(report.gaps for report in reports):
        raise typer.Exit(2)
