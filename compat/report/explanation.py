"""The answer to a log, for people and for programs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from compat.explain.context import Cause
from compat.explain.explanation import Explanation
from compat.explain.verdict import Verdict
from compat.model.finding import Finding, Report
from compat.model.remedy import Remedy
from compat.report.as_json import finding_object, report_object
from compat.report.styled import SEVERITY_STYLES, Line, line
from compat.report.text import by_cause, finding_lines, heading

NOT_VERSIONS = "log/not-versions"
UNDECIDED = "log/undecided"
_OPENINGS = {
    "other-cause": "Nothing here points to versions",
    "no-error": "There is nothing to explain",
    "unknown": "The log does not show whether versions are the cause",
}
_MOST_UNRELATED = 5


def lines(explanation: Explanation, *, verbose: bool = False) -> Iterator[Line]:
    """The error, its causes or the verdict, then the rest in a line each."""
    diagnosis, report = explanation.diagnosis, explanation.report
    yield heading(report)
    if explanation.error:
        yield [("The error: ", "bold"), (explanation.error, "")]
    for index, cause in enumerate(diagnosis.causes):
        yield line()
        yield _cause_heading(cause, first=index == 0)
        yield from finding_lines([cause.finding], verbose=verbose)
    if verdict := diagnosis.verdict:
        yield line()
        yield line(_sentence(verdict), "bold")
        yield from (line(f"  {advice}") for advice in verdict.advice)
    if explanation.command:
        yield line()
        yield line("To find out, have your command tried with other versions:")
        yield line(f"  {explanation.command}", "cyan")
    for remark in diagnosis.harmless:
        yield line(f"{remark}.", "dim")
    yield from _unrelated_lines(explanation.unrelated, verbose)
    if not report.target.packages:
        yield line()
        yield line(
            "The log names no versions: --python or -r tells compat what is installed.", "dim"
        )
    if verbose and report.not_checked:
        yield line()
        yield line("not checked", "bold")
        yield from (line(f"  {item.subject}: {item.reason}") for item in report.not_checked)


def _sentence(verdict: Verdict) -> str:
    return f"{_OPENINGS[verdict.kind]}: {verdict.reason}."


def _cause_heading(cause: Cause, *, first: bool) -> Line:
    sure = cause.confidence.name.lower()
    title = {"certain": "The cause", "likely": "The likely cause"}.get(sure, "A possible cause")
    return [(title if first else f"Also {sure}", "bold"), (f" ({cause.reason})", "dim")]


def _unrelated_lines(findings: tuple[Finding, ...], verbose: bool) -> Iterator[Line]:
    if not findings:
        return
    yield line()
    yield line("Unrelated to this error", "bold")
    if verbose:
        for group in by_cause(findings):
            yield from finding_lines(group, verbose=True)
        return
    for finding in findings[:_MOST_UNRELATED]:
        label = (f"  {finding.severity}[{finding.code}]", SEVERITY_STYLES[finding.severity])
        yield [label, (f": {finding.message}", "")]
    more = len(findings) - _MOST_UNRELATED
    yield line(f"  {f'and {more} more; ' if more > 0 else ''}-v shows the ways out", "dim")


def json_object(explanation: Explanation) -> dict[str, Any]:
    diagnosis = explanation.diagnosis
    causes = [
        {
            **finding_object(cause.finding),
            "confidence": cause.confidence.name.lower(),
            "confidence_reason": cause.reason,
        }
        for cause in diagnosis.causes
    ]
    verdict = diagnosis.verdict
    return {
        **report_object(explanation.report),
        "findings": causes,
        "log": explanation.log,
        "error": explanation.error,
        "verdict": verdict
        and {"kind": verdict.kind, "message": _sentence(verdict), "advice": list(verdict.advice)},
        "command": explanation.command,
        "harmless": list(diagnosis.harmless),
        "unrelated": [finding_object(finding) for finding in diagnosis.unrelated],
    }


def as_report(explanation: Explanation) -> Report:
    """An explanation as findings alone: the verdict and the unrelated become notes."""
    diagnosis = explanation.diagnosis
    findings = [
        replace(c.finding, message=f"{c.confidence.name.lower()} cause: {c.finding.message}")
        for c in diagnosis.causes
    ]
    if verdict := diagnosis.verdict:
        remedies = tuple(map(Remedy, verdict.advice))
        remedies += tuple(Remedy(text) for text in [explanation.command] if text)
        code = UNDECIDED if verdict.kind == "unknown" else NOT_VERSIONS
        note = Finding(code, "note", "log", "inspected", (), _sentence(verdict))
        findings.append(replace(note, remedies=remedies))
    findings += (
        replace(finding, severity="note", message=f"unrelated: {finding.message}")
        for finding in diagnosis.unrelated
    )
    return replace(explanation.report, findings=tuple(findings))
