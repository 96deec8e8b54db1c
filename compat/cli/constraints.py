"""`compat constraints`."""

import sys

import typer

from compat.api.constraining import constraints_of
from compat.api.options import PolicyOptions, TargetOptions
from compat.cli.options import (
    BaselineFile,
    Code,
    Ignored,
    Inputs,
    Output,
    Quick,
    Requirements,
    with_target_options,
)
from compat.cli.output import write_text
from compat.cli.progress import shown_progress
from compat.model.text import printable
from compat.report.constraints import render

EXAMPLES = """
compat constraints requirements.txt -o constraints.txt
compat constraints pyproject.toml --python-version 3.10 --python-version 3.12
compat constraints --python .venv             what later installs must not change
"""


@with_target_options
def command(
    options: TargetOptions,
    inputs: Inputs = None,
    requirements: Requirements = None,
    ignore: Ignored = None,
    baseline: BaselineFile = None,
    quick: Quick = False,
    code: Code = None,
    output: Output = None,
) -> None:
    """A constraints file that keeps pip and uv out of known breakage."""
    sources = [*(inputs or ()), *(requirements or ())]
    written = output if output != "-" else None
    policy = PolicyOptions(ignore or (), baseline)
    with shown_progress() as progress:
        found = constraints_of(
            sources, options, policy, written, quick=quick, code=code or (), progress=progress
        )
    write_text(render(found), output)
    for error in found.left:
        print(f"compat: no constraint can fix this: {printable(error)}", file=sys.stderr)
    if found.left:
        raise typer.Exit(1)
