"""Markdown for a job summary or a comment."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from compat.model.finding import Finding, Report
from compat.model.text import printable
from compat.report.repeats import repeated
from compat.report.summary import depth, details, gpu_caveat, tally, target_name

_MARKUP = re.compile(r"[\\`*_\[\]<>|~&#!$]")
# GitHub makes links and mentions of these after it has undone backslashes; only code is exempt.
_AUTOLINKED = re.compile(r"(\S*(?:://|www\.|@)\S*)")


def escape(text: str) -> str:
    """Text that renders as itself."""
    parts = _AUTOLINKED.split(printable(text[:4000]))
    return "".join(
        code(part) if index % 2 else _MARKUP.sub(r"\\\g<0>", part)
        for index, part in enumerate(parts)
    )


def code(text: str) -> str:
    """A code span, fenced with more backticks than the text has in a row."""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    pad = " " if "`" in text else ""
    return f"{fence}{pad}{printable(text)}{pad}{fence}"


def _lines(report: Report, told: Sequence[Finding]) -> Iterator[str]:
    yield f"### compat: {escape(target_name(report.target))}\n"
    yield f"{tally(report)} Matrix {escape(report.matrix)}.\n"
    yield from (f"**Incomplete**: {escape(gap.reason)}\n" for gap in report.gaps)
    if report.ok and report.coverage:
        yield f"{escape(depth(report))}\n"
    if caveat := gpu_caveat(report):
        yield f"{escape(caveat)}\n"
    for finding in report.findings:
        yield f"- **{finding.severity}** {code(finding.code)}: {escape(finding.message)}"
        if finding in told:
            yield "  - As above."
            continue
        if place := finding.location:
            shown = f": {code(place.text.strip())}" if place.text.strip() else ""
            yield f"  - At {code(str(place))}{shown}"
        yield from (f"  - {escape(detail)}" for detail in details(finding))
    if report.not_checked:
        yield "\n<details><summary>Not checked</summary>\n"
        yield from (f"- {code(i.subject)}: {escape(i.reason)}" for i in report.not_checked)
        yield "\n</details>"


def render(reports: Sequence[Report]) -> str:
    return "\n".join("\n".join(lines) + "\n" for lines in map(_lines, reports, repeated(reports)))
