"""Pasted text without the marks that terminals, chats and Markdown add."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from packaging.version import Version

from compat.model.release import Location
from compat.model.secrets import redact
from compat.model.versions import parse_version

# Every repeat in this package's patterns is bounded, which keeps reading linear in the text.
NAME = r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}"
VERSION = r"\d[A-Za-z0-9_.!+-]{0,99}"
NUMBER = r"\d{1,5}(?:\.\d{1,9}){0,3}"

_LONGEST_LINE_SHOWN = 200
_LINE_END = re.compile(r"\r\n?|\n")
_ESCAPE = re.compile(r"\x1b\[[0-9;]{0,20}[A-Za-z]|\\(?=[_*\[\]#+.-])|[\ufeff\u200b]")
_DECORATION = re.compile(
    r"[`\t\xa0\u2022\u3000]|\*\*|</?(?:br|code|pre|details|summary|p|b) ?/?>|(?![0-9])\d"
)
_LOOKALIKES = str.maketrans("\uff1a\u2502\u2503", ":||")
# Indentation, a quotation's marks, and the time that a CI or a Docker build puts before a line.
_MARGIN = re.compile(r"(?:\d{4}-\d\d-\d\dT[\d:.]{8,20}Z |#\d{1,3} \d{1,4}\.\d{1,3} )?[> ]*")
# A browser joins the lines of a paste that was not fenced. These begin a line of their own.
_JOINED = re.compile(
    r" (?=\[(?:pip3?|conda)\] |GPU \d{1,2}: |(?:OS|Flags|Architecture|CPU): |Is (?:debug|CUDA|XNN)"
    r"|(?:CUDA|ROCM) used to|GPU models and|CUDA_MODULE|Python platform:|Versions of relevant"
    r"|(?:PyTorch|GCC|Clang|CMake|Libc|Python|Nvidia driver|cuDNN|(?:CUDA|HIP|MIOpen) runtime)"
    r" version: |/\S{0,300}/libcudnn|- [\w ]{1,40}(?: \([^()\n]{0,40}\))?: )"
)
_FIELD = re.compile(
    r"^(?:[-*+#]{1,4}|\d{1,2}\.)? {0,8}([A-Za-z][^:\n]{0,140}?)(?::| \.{3,80} )([^\n]{0,4000})"
    r"|^#{1,4} ([A-Za-z][^:\n]{0,140})\n{1,8}(?=([^#\n][^\n]{0,4000}))",
    re.MULTILINE,
)
_ASIDE = re.compile(r"\([^()]{0,120}\)")


@dataclass(frozen=True)
class Field:
    """`Label (a hint): value`, `label ..... value`, or a form's heading and the answer under it."""

    label: str  # In lower case, without the hint.
    value: str
    offset: int


class Paste:
    """A text, cleaned so that an offset in it still tells a place in the user's file."""

    def __init__(self, text: str, source: str) -> None:
        self.source = source
        self._originals = _LINE_END.split(_ESCAPE.sub("", text))
        blanked = _DECORATION.sub(lambda mark: " " * len(mark[0]), "\n".join(self._originals))
        lines = blanked.translate(_LOOKALIKES).split("\n")
        self._margins = [margin.end() for margin in map(_MARGIN.match, lines) if margin]
        lines = [line[margin:].rstrip() for line, margin in zip(lines, self._margins, strict=True)]
        self._line_starts = [0, *accumulate(len(line) + 1 for line in lines)]
        self.unsplit = "\n".join(lines)

    @cached_property
    def text(self) -> str:
        return _JOINED.sub("\n", self.unsplit)

    @cached_property
    def fields(self) -> list[Field]:
        return [
            Field(
                " ".join(without_asides(match[1] or match[3]).lower().split()),
                (match[2] or match[4] or "").strip(),
                match.start(1 if match[1] else 4),
            )
            for match in _FIELD.finditer(self.text)
        ]

    def location(self, offset: int) -> Location:
        index = bisect_right(self._line_starts, offset) - 1
        column = self._margins[index] + offset - self._line_starts[index] + 1
        return Location(
            self.source, index + 1, column, redact(self._originals[index][:_LONGEST_LINE_SHOWN])
        )

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line that is not blank, with its offset."""
        for line in re.finditer(r"\S[^\n]*", self.text):
            yield line.start(), line[0].rstrip()

    def values(self, label: str) -> list[str]:
        """The answers under the labels that a pattern matches in full."""
        pattern = re.compile(label)
        return [f.value for f in self.fields if f.value and pattern.fullmatch(f.label)]

    def find(self, pattern: str) -> list[str]:
        """The one group of each match."""
        return re.findall(pattern, self.text, re.MULTILINE)


def without_asides(text: str) -> str:
    return _ASIDE.sub(" ", text)


def agreed_version(texts: list[str]) -> Version | None:
    """The most exact of some versions, unless they contradict each other."""
    versions = sorted(filter(None, map(parse_version, texts)), key=lambda v: len(v.release))
    if versions and all(versions[-1].release[: len(v.release)] == v.release for v in versions):
        return versions[-1]
    return None
