"""Many machines at once: a line for each distinct finding, with the machines that have it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from compat.model.constraint import SEVERITIES
from compat.model.finding import Finding, Report
from compat.model.text import abridged, count
from compat.report.styled import SEVERITY_STYLES, Line, line

_MOST_NAMED = 8


def _named(sources: Sequence[str], verbose: bool) -> str:
    return abridged(sources, None if verbose else _MOST_NAMED)


def fleet_lines(reports: Sequence[Report], *, verbose: bool = False) -> Iterator[Line]:
    """The gravest and commonest findings first."""
    distinct: dict[tuple[str, ...], tuple[Finding, list[str]]] = {}
    unknown: dict[str, dict[str, None]] = {}
    for report in reports:
        for finding in report.findings:
            key = (finding.severity, finding.code, finding.message)
            distinct.setdefault(key, (finding, []))[1].append(report.target.source)
        for item in report.not_checked:
            unknown.setdefault(item.subject, {})[report.target.source] = None
    yield [(count(len(reports), "machine"), "bold"), (f" (matrix {reports[0].matrix})", "dim")]
    ranked = sorted(distinct.values(), key=lambda f: (SEVERITIES.index(f[0].severity), -len(f[1])))
    for finding, sources in ranked:
        yield [
            (f"{finding.severity}[{finding.code}]", SEVERITY_STYLES[finding.severity]),
            (f": {finding.message}", ""),
            (f" -- on {len(sources):,}: {_named(sources, verbose)}", "cyan"),
        ]
    if unknown:
        counted = [f"{subject} on {len(sources):,}" for subject, sources in unknown.items()]
        yield line(f"Not checked: {_named(counted, verbose)}.", "dim")
    if on_gpu := dict.fromkeys(name for report in reports for name in report.unjudged_on_gpu):
        yield line(f"Not judged for the GPU: {', '.join(on_gpu)}.")
    broken = sum(report.fails() for report in reports)
    hint = " Check one alone for its ways out; -v names every machine." if distinct else ""
    yield [(f"{broken:,} of {count(len(reports), 'machine')} with errors.", "bold"), (hint, "")]
