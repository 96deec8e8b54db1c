"""JUnit XML: a suite for each target, and a case for each finding."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from compat.model.constraint import Severity
from compat.model.finding import Report
from compat.model.text import STDIN, printable
from compat.report.summary import details, path_for_ci, target_name


def _suite(report: Report, fail_on: Severity | None, taken: Counter[tuple[str, str]]) -> Element:
    name = printable(target_name(report.target))
    suite = Element("testsuite", name=name)

    def add_case(title: str) -> Element:
        taken[name, title] += 1  # Of cases with one name, GitLab keeps the first.
        number = f" ({taken[name, title]})" if taken[name, title] > 1 else ""
        return SubElement(suite, "testcase", classname=name, name=printable(title) + number)

    for finding in report.findings:
        case = add_case(f"{finding.code}: {', '.join(finding.subjects)}")
        if (place := finding.location) and place.file != STDIN:
            case.attrib |= {"file": printable(path_for_ci(place.file)), "line": str(place.line)}
        if fail_on and finding.reaches(fail_on):
            body = SubElement(
                case, "failure", type=finding.severity, message=printable(finding.message)
            )
        else:
            body = SubElement(case, "system-out")
        lines = [f"{finding.severity}: {finding.message}", *details(finding)]
        body.text = "\n".join(map(printable, lines))
    if not (report.findings or report.gaps):
        add_case("compatible")
    for item in report.not_checked:
        case = add_case(f"incomplete: {item.subject}" if item.needed else item.subject)
        reason = printable(item.reason)
        SubElement(case, "error" if item.needed else "skipped", message=reason).text = reason
    suite.attrib |= {
        "tests": str(len(suite)),
        "failures": str(len(suite.findall("*/failure"))),
        "errors": str(len(report.gaps)),
        "skipped": str(len(report.not_checked) - len(report.gaps)),
    }
    return suite


def render(reports: Sequence[Report], fail_on: Severity | None = "error") -> str:
    """JUnit XML, in which a case fails when its finding would fail the command."""
    root = Element("testsuites", name="compat")
    taken = Counter[tuple[str, str]]()
    root.extend(_suite(report, fail_on, taken) for report in reports)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "us-ascii").decode()}\n'
