"""GitHub Actions workflow commands, which become annotations on the lines of a pull request."""

from __future__ import annotations

from collections.abc import Sequence

from compat.model.finding import Finding, Report
from compat.model.text import printable
from compat.report.summary import details, path_for_ci, target_name

_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}


def _data(lines: Sequence[str]) -> str:
    # The runner still obeys its older syntax, `##[command]`, anywhere in a line.
    safe = (printable(line).replace("%", "%25").replace("##[", "## [") for line in lines)
    return "%0A".join(safe)


def _property(text: object) -> str:
    return _data([str(text)]).replace(":", "%3A").replace(",", "%2C")


def _annotation(finding: Finding, report: Report, several: bool) -> str:
    properties: dict[str, object] = {}
    if place := finding.location:
        properties = {"file": path_for_ci(place.file), "line": place.line, "col": place.column}
    properties["title"] = f"compat {finding.code}"
    stated = ",".join(f"{key}={_property(value)}" for key, value in properties.items())
    scope = [f"On {target_name(report.target)}."] if several else []
    message = _data([finding.message, *scope, *details(finding)])
    return f"::{_LEVELS[finding.severity]} {stated}::{message}\n"


def render(reports: Sequence[Report]) -> str:
    lines: list[str] = []
    for report in reports:
        lines += (_annotation(f, report, len(reports) > 1) for f in report.findings)
        if report.not_checked:
            unknown = [f"{item.subject}: {item.reason}" for item in report.not_checked]
            title = _property(f"compat: not checked in {report.target.source}")
            lines.append(f"::notice title={title}::{_data(unknown)}\n")
    return "".join(lines)
