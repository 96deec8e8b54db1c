"""Put remedies into words."""

from __future__ import annotations

from dataclasses import replace

from compat.model.finding import Finding, Report
from compat.model.machine import MACHINE_VERSIONS
from compat.model.release import Release
from compat.model.remedy import (
    FileEdit,
    Install,
    NewerDependent,
    OtherVariant,
    OtherVersions,
    PossibleDependent,
    Remedy,
    SameDay,
)
from compat.model.versions import minor


def worded(report: Report) -> Report:
    """The report with the remedies of all its findings in words."""
    return replace(
        report,
        findings=tuple(map(with_worded_remedies, report.findings)),
        suppressed=tuple(map(with_worded_remedies, report.suppressed)),
    )


def with_worded_remedies(finding: Finding) -> Finding:
    """The finding with each remedy's `text` and `requirement` filled in, and none repeated."""
    told: dict[str, Remedy] = {}
    for remedy in finding.remedies:
        line = " ".join(map(str, remedy.bounds))
        text = _with_edit(_text(remedy, line), line, remedy.edit)
        told.setdefault(text, replace(remedy, text=text, requirement=line or None))
    return replace(finding, remedies=tuple(told.values()))


def _text(remedy: Remedy, line: str) -> str:
    match remedy.reason:
        case Install():
            return f"install {line}"
        case OtherVersions(newest, _) if newest.version and newest.version.is_prerelease:
            return f"{newest}, a pre-release"
        case OtherVersions(newest, python):
            scope = f" for Python {minor(python)}" if python else ""
            detail = f"the newest{scope} is {newest.version}{_served_by(newest)}"
            return f"{line} ({detail})"
        case OtherVariant(build, companions):
            together = "".join(f" with {other.name}=={other.version}" for other in companions)
            return f"{line}{together}{_served_by(build)}"
        case NewerDependent(newest, held, drops_it=False):
            return f"{newest}, which allows a {held} that works"
        case NewerDependent(newest, held, brings=brings):
            news = f" (it brings {', '.join(brings)})" if brings else ""
            return f"{newest}, which no longer uses {held}{news}"
        case PossibleDependent(newest, held):
            return f"if {newest.name} brought it: {newest}, which no longer uses {held}"
        case SameDay(dependent):
            return f"{line}, the newest when {dependent} came out; not tried"
    if not remedy.text and any(bounds.subject in MACHINE_VERSIONS for bounds in remedy.bounds):
        return f"{line}, on the machine or in its image"
    return ", ".join(filter(None, (line, remedy.text)))


def _with_edit(text: str, line: str, edit: FileEdit | None) -> str:
    if edit is None:
        return text
    if edit.regenerate:
        return f"{text}, then run `{edit.regenerate}`"
    action = f"change {edit.line} to" if edit.line else "add the line"
    return f"{action} {text}" if text.startswith(line) else f"{text}: {action} {line}"


def _served_by(build: Release) -> str:
    return f", from {build.index}" if build.index else ""
