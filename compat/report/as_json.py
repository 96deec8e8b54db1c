"""The report that programs read. docs/json.md describes it; keys are only ever added."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from compat.model.finding import Finding, Report
from compat.model.target import Target

SCHEMA = 1


def target_object(target: Target) -> dict[str, Any]:
    return {
        "source": target.source,
        "python": str(target.python) if target.python else None,
        "platform": target.platform,
        "remarks": list(target.remarks),
        "packages": {
            name: str(release.version) if release.version else None
            for name, release in sorted(target.packages.items())
        },
    }


def finding_object(finding: Finding) -> dict[str, Any]:
    place = finding.location
    return {
        "code": finding.code,
        "severity": finding.severity,
        "origin": finding.origin,
        "basis": finding.basis,
        "subjects": list(finding.subjects),
        "message": finding.message,
        "why": finding.why,
        "held_by": list(finding.held_by),
        "no_fix": list(finding.no_fix),
        "ways_out": list(finding.ways_out),
        "remedies": [remedy.text for remedy in finding.remedies],
        "evidence": list(finding.evidence),
        "sources": list(finding.sources),
        "location": place and {"file": place.file, "line": place.line, "column": place.column},
    }


def report_object(report: Report) -> dict[str, Any]:
    return {
        "schema": SCHEMA,
        "matrix": report.matrix,
        "outcome": report.outcome,
        "target": target_object(report.target),
        "findings": [finding_object(finding) for finding in report.findings],
        "not_checked": [asdict(item) for item in report.not_checked],
        "coverage": {name: list(means) for name, means in report.coverage.items()},
        "suppressed": [finding_object(finding) for finding in report.suppressed],
    }


def dump(objects: Sequence[dict[str, Any]]) -> str:
    """One object for one target, and a list of them for several."""
    return json.dumps(objects[0] if len(objects) == 1 else list(objects), indent=2) + "\n"
