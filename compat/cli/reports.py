"""Write reports in the chosen format, importing only that format's code."""

from collections.abc import Sequence
from typing import Annotated, Literal

import typer

from compat.cli.output import write_lines, write_text
from compat.model.constraint import Severity
from compat.model.finding import Report
from compat.report.styled import line

ReportFormat = Literal["text", "json", "github", "sarif", "junit", "markdown"]
OutputFormat = Annotated[
    ReportFormat,
    typer.Option(metavar="FORMAT", help="text, json, github, sarif, junit or markdown."),
]
SMALLEST_FLEET = 4


def write_reports(
    reports: Sequence[Report],
    output_format: ReportFormat,
    output: str | None,
    *,
    verbose: bool = False,
    fail_on: Severity | None = "error",
) -> None:
    if output_format == "text":
        _write_for_people(reports, output, verbose)
    else:
        write_text(_render(reports, output_format, fail_on), output)


def _write_for_people(reports: Sequence[Report], output: str | None, verbose: bool) -> None:
    if len(reports) >= SMALLEST_FLEET and all(report.target.installed for report in reports):
        from compat.report.fleet import fleet_lines

        write_lines(fleet_lines(reports, verbose=verbose), output)
        return
    from compat.report.repeats import repeated
    from compat.report.text import report_lines

    lines = []
    for report, told in zip(reports, repeated(reports), strict=True):
        lines += [line(), *report_lines(report, verbose=verbose, told=told)]
    write_lines(lines[1:], output)


def _render(
    reports: Sequence[Report], output_format: ReportFormat, fail_on: Severity | None
) -> str:
    if output_format == "json":
        from compat.report.as_json import dump, report_object

        return dump([report_object(report) for report in reports])
    from compat.report import github, junit, markdown, sarif

    if output_format == "junit":
        return junit.render(reports, fail_on)
    renderers = {"github": github.render, "sarif": sarif.render, "markdown": markdown.render}
    return renderers[output_format](reports)
