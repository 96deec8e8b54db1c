"""Rewrite pytest's long form of a frame, which names the file after the code and the error."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

_PLACE = re.compile(r"(\S[^:]{0,400}\.py):(\d+): ?(?:[A-Z][\w.]*)?$")
_OPENING = re.compile(r"(?:_ ){8}|_{3,} |\S{1,400}\.py:\d+: in ")
_FUNCTION = re.compile(r" +(?:async )?def (\w+)")


def as_python_prints_it(lines: Iterable[str]) -> Iterator[str]:
    """The lines, with each long frame as its place, then its source, then its error."""
    block: list[str] = []
    for line in lines:
        place = _PLACE.match(line)
        marks = [i for i, text in enumerate(block) if text.startswith(">   ")] if place else []
        if place and marks:
            before, (source, *after) = block[: marks[-1]], block[marks[-1] :]
            names = (match[1] for match in map(_FUNCTION.match, before) if match)
            yield f'  File "{place[1]}", line {place[2]}, in {next(names, "<module>")}'
            yield f"    {source[1:].strip()}"
            yield from (text for text in after if text.startswith("E "))
            block = []
        elif _OPENING.match(line):
            yield from (*block, line)
            block = []
        else:
            block.append(line)
    yield from block
