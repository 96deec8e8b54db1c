"""Wording that the formats for CI share."""

from __future__ import annotations

import os
from pathlib import Path

from compat.model.constraint import SEVERITIES
from compat.model.finding import Finding, Report
from compat.model.target import Target
from compat.model.text import abridged, count, file_label, spelled

_MEANS = (
    ("metadata", "metadata"),
    ("matrix", "the matrix"),
    ("files", "files"),
    ("calls", "calls"),
)
_MOST_NAMED = 5


def target_name(target: Target) -> str:
    """A target's file with its Python and platform, since one file can be several targets."""
    known = [f"Python {target.python}" if target.python else None, target.platform]
    scope = ", ".join(filter(None, known))
    return file_label(target.source) + (f" ({scope})" if scope else "")


def tally(report: Report) -> str:
    """`1 error, 2 warnings.`, or that there is nothing, or that there is no verdict."""
    severities = [finding.severity for finding in report.findings]
    counts = [count(severities.count(level), level) for level in SEVERITIES if level in severities]
    found = f"{', '.join(counts)}." if counts else ""
    if report.gaps:
        return (
            f"{found} The check is incomplete." if found else "No verdict: the check is incomplete."
        )
    return found or "No problems found."


def depth(report: Report, *, verbose: bool = False) -> str:
    """How deeply the packages were looked at, with those at which the look was shallowest."""
    every, most = report.coverage, None if verbose else _MOST_NAMED
    by_count: dict[int, list[str]] = {}
    for means, words in _MEANS:
        if judged := sum(means in used for used in every.values()):
            by_count.setdefault(judged, []).append(words)
    looked = [
        f"{'all' if judged == len(every) else judged} by {spelled(words)}"
        for judged, words in sorted(by_count.items(), reverse=True)
    ]
    parts = [f"Packages judged: {', '.join(looked)}"] if looked else []
    if not any("files" in used for used in every.values()):
        parts.append("no package's files were read")
    for words, wanted in ("only metadata for", ("metadata",)), ("nothing for", ()):
        if names := [name for name, used in every.items() if used == wanted]:
            parts.append(f"{words} {abridged(names, most)}")
    text = "; ".join(parts)
    return f"{text[0].upper()}{text[1:]}."


def gpu_caveat(report: Report) -> str:
    """The sentence that names each package which uses the GPU and was not judged for it."""
    names = report.unjudged_on_gpu
    return f"Not judged for the GPU: {', '.join(names)}." if names else ""


def details(finding: Finding) -> list[str]:
    """What follows a finding's message, a sentence a line."""
    return [
        *filter(None, [finding.why]),
        *(f"Seen: {item}" for item in finding.evidence),
        *(f"Held by {item}" for item in finding.held_by),
        *(f"No fix: {item}" for item in finding.no_fix),
        *(f"Way out: {remedy.text}" for remedy in finding.remedies),
    ]


def path_for_ci(file: str) -> str:
    """A path relative to the working folder where it is inside, as CI matches paths."""
    path = Path(os.path.abspath(file))
    inside = path.is_relative_to(Path.cwd())
    return (path.relative_to(Path.cwd()) if inside else path).as_posix()
