"""SARIF 2.1.0, for code scanning."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import compat
from compat.model.finding import Finding, Report
from compat.model.release import Location
from compat.report.summary import details, path_for_ci, target_name

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)


def _message(text: str) -> dict[str, str]:
    """A SARIF message, with braces and brackets escaped."""
    for special, escaped in ("{", "{{"), ("}", "}}"), ("[", "\\["), ("]", "\\]"):
        text = text.replace(special, escaped)
    return {"text": text}


def _location(place: Location) -> dict[str, Any]:
    path = path_for_ci(place.file)
    uri = Path(path).as_uri() if os.path.isabs(path) else quote(os.fsencode(path))
    region = {"startLine": max(place.line, 1), "startColumn": max(place.column, 1)}
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}


def _result(finding: Finding, report: Report, suppressed: bool) -> dict[str, Any]:
    # Code scanning drops a result that has no location.
    place = finding.location or Location(report.target.source, 1)
    return {
        "ruleId": finding.code,
        "level": finding.severity,
        "message": _message("\n".join([finding.message, *details(finding)])),
        "locations": [_location(place)],
        "partialFingerprints": {"compat/v1": " ".join((finding.code, *finding.subjects))},
        "properties": {"target": target_name(report.target), "basis": finding.basis},
        **({"suppressions": [{"kind": "external"}]} if suppressed else {}),
    }


def _rule(finding: Finding) -> dict[str, Any]:
    return {"id": finding.code, "shortDescription": _message(finding.why or finding.code)}


def render(reports: Sequence[Report]) -> str:
    rules = {f.code: _rule(f) for report in reports for f in (*report.findings, *report.suppressed)}
    results = [
        _result(finding, report, suppressed)
        for report in reports
        for findings, suppressed in ((report.findings, False), (report.suppressed, True))
        for finding in findings
    ]
    unknown = [
        {"level": "note", "message": _message(f"Not checked: {item.subject}: {item.reason}")}
        for item in dict.fromkeys(item for report in reports for item in report.not_checked)
    ]
    driver = {"name": "compat", "version": compat.__version__, "rules": list(rules.values())}
    run = {
        "tool": {"driver": driver},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": unknown}],
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"
