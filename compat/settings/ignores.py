"""The findings that a project has chosen to live with."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from compat.inputs.formats.lines import is_continued
from compat.model.finding import Finding
from compat.model.release import Location
from compat.model.target import Target
from compat.model.versions import normalize_name
from compat.text import Document

_INLINE = re.compile(
    r"#\s{0,8}compat\s?:\s{0,8}ignore\s?\[([^\]]{1,500})\](.{0,500})", re.IGNORECASE
)


def pattern_matches(pattern: str, code: str, subjects: Sequence[str]) -> bool:
    """Whether `CODE` or `CODE:PACKAGE`, with `*` for anything, means such a finding."""
    codes, _, package = pattern.lower().partition(":")
    package = normalize_name(package.strip())
    return fnmatchcase(code, codes.strip()) and (not package or package in subjects)


@dataclass(frozen=True)
class Ignore:
    pattern: str
    reason: str = ""
    location: Location | None = None  # Where it is written; None for the command line.
    line: int | None = None  # The line of that file to which it is confined.

    def covers(self, finding: Finding, target: Target) -> bool:
        if not pattern_matches(self.pattern, finding.code, finding.subjects):
            return False
        if self.location is None or self.line is None:
            return True
        parties = (target.packages.get(name) for name in finding.subjects)
        places = (finding.location, *(release.location for release in parties if release))
        return any(p and (p.file, p.line) == (self.location.file, self.line) for p in places)


def inline_ignores(document: Document) -> Iterator[Ignore]:
    """Each `# compat: ignore[CODE]`. On a line of its own, it is for the next line."""
    if not _INLINE.search(document.text):
        return
    waiting: list[Ignore] = []
    first = 1  # Of the lines that backslashes join.
    for number, text in enumerate(document.lines, 1):
        for found in _INLINE.finditer(text):
            place = document.place(number, found.start() + 1)
            reason = found[2].strip(" \t-:")
            waiting += (Ignore(code.strip(), reason, place) for code in found[1].split(","))
        if text.strip() and not text.lstrip().startswith("#"):
            yield from (replace(ignore, line=first) for ignore in waiting)
            waiting.clear()
        if not is_continued(text):
            first = number + 1
    yield from (replace(ignore, line=first) for ignore in waiting)
