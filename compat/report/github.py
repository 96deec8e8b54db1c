"""GitHub Actions workflow commands, which become annotations on the lines of a pull request."""

from __future__ import annotations

from collections.abc import Sequence

from compat.model.finding import Report
from compat.model.text import STDIN, file_label, printable, without_ci_commands
from compat.report.repeats import Sighting, sightings, where_seen
from compat.report.summary import details, path_for_ci

_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}


def _data(lines: Sequence[str]) -> str:
    safe = (without_ci_commands(printable(line).replace("%", "%25")) for line in lines)
    return "%0A".join(safe)


def _property(text: object) -> str:
    return _data([str(text)]).replace(":", "%3A").replace(",", "%2C")


def _annotation(group: Sequence[Sighting], several: bool) -> str:
    finding = group[0][1]
    properties: dict[str, object] = {}
    if (place := finding.location) and place.file != STDIN:
        properties = {"file": path_for_ci(place.file), "line": place.line, "col": place.column}
    properties["title"] = f"compat {finding.code}"
    stated = ",".join(f"{key}={_property(value)}" for key, value in properties.items())
    message = _data([finding.message, *(where_seen(group) if several else ()), *details(finding)])
    return f"::{_LEVELS[finding.severity]} {stated}::{message}\n"


def render(reports: Sequence[Report]) -> str:
    lines = [_annotation(group, len(reports) > 1) for group in sightings(reports)]
    for report in reports:
        source = file_label(report.target.source)
        for gap in report.gaps:
            title = _property(f"compat: the check of {source} is incomplete")
            lines.append(f"::error title={title}::{_data([gap.reason])}\n")
        if unknown := [f"{i.subject}: {i.reason}" for i in report.not_checked if not i.needed]:
            title = _property(f"compat: not checked in {source}")
            lines.append(f"::notice title={title}::{_data(unknown)}\n")
    return "".join(dict.fromkeys(lines))
