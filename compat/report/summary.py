"""Wording that the formats for CI share."""

from __future__ import annotations

import os
from pathlib import Path

from compat.model.constraint import SEVERITIES
from compat.model.finding import Finding, Report
from compat.model.target import Target
from compat.report.styled import count


def target_name(target: Target) -> str:
    """A target's file with its Python and platform, since one file can be several targets."""
    known = [f"Python {target.python}" if target.python else None, target.platform]
    scope = ", ".join(filter(None, known))
    return f"{target.source} ({scope})" if scope else target.source


def tally(report: Report) -> str:
    """`1 error, 2 warnings.`, or that there is nothing."""
    severities = [finding.severity for finding in report.findings]
    counts = [count(severities.count(level), level) for level in SEVERITIES if level in severities]
    return f"{', '.join(counts)}." if counts else "No problems found."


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
