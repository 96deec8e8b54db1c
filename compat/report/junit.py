"""JUnit XML: a suite for each target, and a case for each finding."""

from __future__ import annotations

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from compat.model.constraint import Severity
from compat.model.finding import Report
from compat.model.text import printable
from compat.report.summary import details, path_for_ci, target_name


def _suite(report: Report, fail_on: Severity | None) -> Element:
    name = printable(target_name(report.target))
    suite = Element("testsuite", name=name)
    for finding in report.findings:
        title = printable(f"{finding.code}: {', '.join(finding.subjects)}")
        case = SubElement(suite, "testcase", classname=name, name=title)
        if place := finding.location:
            case.attrib |= {"file": printable(path_for_ci(place.file)), "line": str(place.line)}
        if fail_on and finding.reaches(fail_on):
            body = SubElement(
                case, "failure", type=finding.severity, message=printable(finding.message)
            )
        else:
            body = SubElement(case, "system-out")
        lines = [f"{finding.severity}: {finding.message}", *details(finding)]
        body.text = "\n".join(map(printable, lines))
    if not report.findings:
        SubElement(suite, "testcase", classname=name, name="compatible")
    for item in report.not_checked:
        case = SubElement(suite, "testcase", classname=name, name=printable(item.subject))
        SubElement(case, "skipped", message=printable(item.reason))
    suite.attrib |= {
        "tests": str(len(suite)),
        "failures": str(len(suite.findall("*/failure"))),
        "errors": "0",
        "skipped": str(len(report.not_checked)),
    }
    return suite


def render(reports: Sequence[Report], fail_on: Severity | None = "error") -> str:
    """JUnit XML, in which a case fails when its finding would fail the command."""
    root = Element("testsuites", name="compat")
    root.extend(_suite(report, fail_on) for report in reports)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "us-ascii").decode()}\n'
