"""`compat explain`."""

import os
import re
import sys
from typing import Annotated

import typer

from compat.api.options import TargetOptions
from compat.cli.options import Output, Quick, Requirements, Verbose, with_target_options
from compat.cli.output import write_lines, write_text
from compat.cli.progress import shown_progress
from compat.cli.reports import OutputFormat, ReportFormat, write_reports
from compat.model.errors import CompatError
from compat.report.as_json import dump
from compat.report.styled import line

EXAMPLES = """
python train.py 2>&1 | compat explain --python .venv
compat explain error.log -r requirements.txt
compat explain thread.txt                     the environment is read from the text
compat explain mxnet/large-tensor             what a code means
"""
_CODE = re.compile(r"[A-Za-z0-9][\w.-]*/[a-z0-9][a-z0-9.-]*")
_LOG_SUFFIXES = (".log", ".txt", ".out", ".err", ".md")


@with_target_options
def command(
    options: TargetOptions,
    subject: Annotated[
        str | None,
        typer.Argument(
            metavar="[LOG | - | CODE]",
            help="A log or a pasted thread (default: standard input), or a finding's code.",
            show_default=False,
        ),
    ] = None,
    requirements: Requirements = None,
    quick: Quick = False,
    output_format: OutputFormat = "text",
    output: Output = None,
    verbose: Verbose = False,
) -> None:
    """Did package versions cause this error? Or, what does a finding's code mean?"""
    if subject is None and sys.stdin is not None and sys.stdin.isatty():
        raise CompatError("name a log or a code, or pipe a log in; `-` reads what you paste")
    subject = "-" if subject is None else subject
    is_code = _CODE.fullmatch(subject) and not subject.endswith(_LOG_SUFFIXES)
    if is_code and not os.path.isfile(subject):
        _explain_code(subject, options, output_format, output)
        return
    if subject == "-" and "-" in (requirements or ()):
        raise CompatError("the log and -r cannot both be standard input")

    from compat.api.explaining import explain_all
    from compat.report import explanation as wording
    from compat.tracebacks.stream import read_log

    log = read_log(subject)
    with shown_progress() as progress:
        found = explain_all(log, requirements or (), options, quick=quick, progress=progress)
    if output_format == "text":
        lines = [ln for e in found for ln in (line(), *wording.lines(e, verbose=verbose))]
        write_lines(lines[1:], output)
    elif output_format == "json":
        write_text(dump([wording.json_object(explanation) for explanation in found]), output)
    else:
        write_reports([wording.as_report(e) for e in found], output_format, output)


def _explain_code(
    code: str, options: TargetOptions, form: ReportFormat, output: str | None
) -> None:
    from compat.explain.pages import page_for
    from compat.report import explanation_page as wording

    page = page_for(code, options.load_matrix())
    if form == "text":
        write_lines(wording.lines(page), output)
    elif form == "json":
        write_text(dump([wording.json_object(page)]), output)
    elif form == "markdown":
        write_text(wording.markdown(page), output)
    else:
        raise CompatError(f"a code is shown as text, json or markdown, not as {form}")
