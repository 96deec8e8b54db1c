"""The findings that one file has on several Pythons or platforms, so that each is told once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from compat.model.finding import Finding, Report
from compat.model.text import spelled
from compat.report.summary import target_name

Sighting = tuple[Report, Finding]


def sightings(reports: Sequence[Report]) -> list[list[Sighting]]:
    """Each distinct finding, on every target that has it. Its versions may differ between them."""
    groups: dict[object, list[Sighting]] = {}
    for report in reports:
        seen = Counter[object]()
        for finding in report.findings:
            place = finding.location or report.target.source
            key = (place, finding.code, finding.severity, finding.subjects)
            seen[key] += 1
            groups.setdefault((key, seen[key]), []).append((report, finding))
    return list(groups.values())


def repeated(reports: Sequence[Report]) -> list[list[Finding]]:
    """For each report, the findings that an earlier one has too."""
    later: dict[int, list[Finding]] = {id(report): [] for report in reports}
    for group in sightings(reports):
        for report, finding in group[1:]:
            later[id(report)].append(finding)
    return [later[id(report)] for report in reports]


def where_seen(group: Sequence[Sighting]) -> list[str]:
    """A line for each wording of a finding, with its targets."""
    targets: dict[str, list[str]] = {}
    for report, finding in group:
        targets.setdefault(finding.message, []).append(target_name(report.target))
    return [
        f"On {spelled(names)}" + (f": {message}" if later else ".")
        for later, (message, names) in enumerate(targets.items())
    ]
