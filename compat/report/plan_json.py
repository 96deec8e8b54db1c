"""Outcomes of planning for programs. docs/fix.md describes the keys, which are only ever added."""

from __future__ import annotations

from typing import Any

from compat.plan.outcome import Change, Outcome, Plan
from compat.report.as_json import SCHEMA, finding_object, target_object


def _change_object(change: Change) -> dict[str, Any]:
    old, new = (
        release and str(release.version or release.allowed or "*")
        for release in (change.old, change.new)
    )
    return {
        "name": change.name,
        "from": old,
        "to": new,
        "why": change.why,
        "major": change.major,
        "index": change.index,
        "from_source": change.from_source,
        "replaces": change.replaces and change.replaces.name,
    }


def _plan_object(plan: Plan) -> dict[str, Any]:
    return {
        "label": plan.label,
        "python": str(plan.new_python) if plan.new_python else None,
        "changes": [_change_object(change) for change in plan.changes],
        "commands": list(plan.commands),
        "edits": [
            {"file": edit.file, "line": edit.line, "from": list(edit.old), "to": list(edit.new)}
            for edit in plan.edits
        ],
        "unneeded": list(plan.unneeded),
        "warnings": [finding_object(finding) for finding in plan.warnings],
        "notes": list(plan.notes),
        "verified": plan.verified,
        "day": plan.day,
        "command": plan.command,
        "culprits": [
            {
                "name": culprit.name,
                "good": culprit.good and str(culprit.good),
                "bad": culprit.bad and str(culprit.bad),
                "with": culprit.other or None,
            }
            for culprit in plan.culprits
        ],
    }


def outcome_object(outcome: Outcome) -> dict[str, Any]:
    return {
        "schema": SCHEMA,
        "matrix": outcome.matrix,
        "target": target_object(outcome.target),
        "outcome": outcome.kind,
        "findings": [finding_object(finding) for finding in outcome.findings],
        "plans": [_plan_object(plan) for plan in outcome.plans],
        "reasons": list(outcome.reasons),
        "scope": outcome.scope or None,
        "alternatives": [
            {"text": other.text, "plan": other.plan and _plan_object(other.plan)}
            for other in outcome.alternatives
        ],
        "runs": [
            {
                "packages": run.packages,
                "result": run.result,
                "error": run.error or None,
                "seconds": run.seconds and round(run.seconds, 1),
                "cached": run.seconds is None,
            }
            for run in outcome.runs
        ],
        "rules": list(outcome.rules),
    }
