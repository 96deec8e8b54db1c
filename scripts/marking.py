"""What counts as a right answer about a case."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from compat.model.versions import normalize_name
from scripts import cases, sandbox
from scripts.cases import Case

Finding = dict[str, Any]


class Miss(Exception):
    """compat got this case wrong."""


def right_answers(case: Case) -> list[set[str]]:
    """Each set of subjects that names a real fault. The package that the user ran counts too."""
    answers = [set(case["culprits"])]
    for ran, failure in case.get("failures", {}).items():
        answers += [set(failure["culprits"]), {ran, failure["culprits"][-1]}]
    # `code` is the user's own script, which is no subject of a finding.
    return [answer - {"code"} for answer in answers if len(answer) == len(case["culprits"])]


def names_culprits(finding: Finding, case: Case, spare: int = 1) -> bool:
    """Whether the subjects are a right answer, with at most `spare` more."""
    subjects = set(finding["subjects"])
    return any(a <= subjects and len(subjects) <= len(a) + spare for a in right_answers(case))


def really_broken(finding: Finding, case: Case) -> bool:
    """Whether a package named by the finding fails to import, though the smoke tests passed."""
    if "smoke" not in case:
        return False
    python, pins = case["python"], cases.pins_of(case)
    with sandbox.borrow(python, pins) as venv:
        modules = {
            module
            for record in venv.site.glob("*.dist-info/RECORD")
            if normalize_name(record.parent.name.split("-")[0]) in finding["subjects"]
            for module in re.findall(r"^([A-Za-z]\w*)/__init__\.py,", record.read_text(), re.M)
        }
    importable = sorted(modules - {"test", "tests"})
    return any(sandbox.run(python, pins, f"import {name}").status for name in importable)


def _missed(findings: Sequence[Finding], case: Case) -> Miss:
    return Miss(f"missed {case['culprits']}; named {[f['subjects'] for f in findings]}")


def mark_explanation(findings: Sequence[Finding], case: Case) -> None:
    """Raise Miss unless the first cause is exactly right, or there is none where none is due."""
    if case["outcome"] == "works":
        if findings:
            raise Miss(f"blamed {findings[0]['subjects']} for an error that is not about versions")
    elif not (
        findings
        and names_culprits(findings[0], case, spare=2 - len({*case["culprits"]} - {"code"}))
    ):
        raise _missed(findings[:1], case)


def mark_check(findings: Sequence[Finding], case: Case) -> None:
    """Raise Miss unless the findings of a check fit the outcome."""
    if case["outcome"] == "fails":
        counted = ("error", "warning") if case.get("warning_suffices") else ("error",)
        findings = [f for f in findings if f["severity"] in counted]
        if not any(names_culprits(f, case) for f in findings):
            raise _missed(findings, case)
        return
    for finding in findings:
        agrees_with_pip = finding["origin"] == "declared" and case.get("pip_check") == "flags"
        if finding["severity"] == "error" and not (agrees_with_pip or really_broken(finding, case)):
            raise Miss(f"false alarm {finding['code']}: {finding['message']}")
