"""SARIF 2.1.0, for code scanning."""

from __future__ import annotations

import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import compat
from compat.model.finding import Finding, Report
from compat.model.release import Location
from compat.model.target import NotChecked
from compat.model.text import STDIN
from compat.report.repeats import sightings, where_seen
from compat.report.summary import details, path_for_ci, target_name

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_LONGEST_DESCRIPTION = 900  # GitHub takes 1,024 characters, after escapes.


def _message(text: str) -> dict[str, str]:
    """A SARIF message, with braces and brackets escaped."""
    for special, escaped in ("{", "{{"), ("}", "}}"), ("[", "\\["), ("]", "\\]"):
        text = text.replace(special, escaped)
    return {"text": text}


def _location(place: Location) -> dict[str, Any]:
    path = "stdin" if place.file == STDIN else path_for_ci(place.file)
    uri = Path(path).as_uri() if os.path.isabs(path) else quote(os.fsencode(path))
    line, column = max(place.line, 1), max(place.column, 1)
    end = max(len(place.text.rstrip()), column) + 1
    region = {"startLine": line, "startColumn": column, "endLine": line, "endColumn": end}
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}


def _results(reports: Sequence[Report]) -> Iterator[dict[str, Any]]:
    """A result for each finding that counts. GitHub would open an alert for a suppressed one."""
    seen = Counter[tuple[str, str]]()
    for group in sightings(reports):
        report, finding = group[0]
        # Code scanning drops a result that has no location.
        place = finding.location or Location(report.target.source, 1)
        identity = " ".join((finding.code, *finding.subjects))
        seen[place.file, identity] += 1
        digest = hashlib.sha256(ascii(identity).encode()).hexdigest()[:16]
        scope = where_seen(group) if len(reports) > 1 else []
        yield {
            "ruleId": finding.code,
            "level": finding.severity,
            "message": _message("\n".join([finding.message, *scope, *details(finding)])),
            "locations": [_location(place)],
            "partialFingerprints": {
                "compat/v1": identity,
                # The only one that GitHub reads. An alert outlasts edits that do not cure it.
                "primaryLocationLineHash": f"{digest}:{seen[place.file, identity]}",
            },
            "properties": {"target": target_name(report.target), "basis": finding.basis},
        }


def _rule(finding: Finding) -> dict[str, Any]:
    why = (finding.why or finding.message)[:_LONGEST_DESCRIPTION]
    return {
        "id": finding.code,
        "shortDescription": _message((finding.why or finding.code)[:_LONGEST_DESCRIPTION]),
        "fullDescription": _message(why),
        "help": _message(f"{why}\nRun `compat explain {finding.code}` for more."),
    }


def _notification(item: NotChecked) -> dict[str, Any]:
    if item.needed:
        return {"level": "error", "message": _message(f"The check is incomplete: {item.reason}")}
    return {"level": "note", "message": _message(f"Not checked: {item.subject}: {item.reason}")}


def render(reports: Sequence[Report]) -> str:
    rules = {f.code: _rule(f) for report in reports for f in report.findings}
    unknown = dict.fromkeys(item for report in reports for item in report.not_checked)
    invocation = {
        "executionSuccessful": not any(item.needed for item in unknown),
        "toolExecutionNotifications": [*map(_notification, unknown)],
    }
    driver = {"name": "compat", "version": compat.__version__, "rules": list(rules.values())}
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "columnKind": "unicodeCodePoints",
        "results": list(_results(reports)),
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"
