"""Put the frames that pytest and rich spread over several lines back together."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

_PLACE = re.compile(r"(\S[^:]{0,400}\.py):(\d+): ?(?:[A-Z][\w.]*)?$")
_OPENING = re.compile(r"(?:_ ){8}|_{3,} |\S{1,400}\.py:\d+: in ")
_FUNCTION = re.compile(r" +(?:async )?def (\w+)")
_BOXED = re.compile(r"\u2502 (\S.{0,400}?)( *) \u2502$")


def unwrapped(lines: Iterable[str]) -> Iterator[str]:
    """The lines, with each frame's heading that rich wrapped inside its box on one line."""
    start = ""
    for line in lines:
        boxed = _BOXED.match(line)
        if boxed and (start or re.match(r"\S*[/\\]", boxed[1])):
            is_cut = not boxed[2] and not re.search(r":\d+(?: in)?$", boxed[1])
            start += boxed[1] if is_cut else f"{boxed[1]} "
            continue
        if start:
            yield f"  {start.rstrip()}"
        yield line
        start = ""
    if start:
        yield start


def as_python_prints_it(lines: Iterable[str]) -> Iterator[str]:
    """The lines, with the file of each of pytest's long frames before its code and its error."""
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
