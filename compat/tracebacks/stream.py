"""Read a log of any size in bounded memory, keeping its two ends and what looks like errors."""

from __future__ import annotations

import codecs
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import BinaryIO

from compat.model.text import STDIN
from compat.text import encoding_of, opened

KEPT_WHOLE = 2**19  # Characters. Of a longer log, half as much is kept at each end.
_END = KEPT_WHOLE // 2
_BLOCK = 2**16
_BEFORE, _AFTER = 6000, 1500  # Around an error line: room for its frames and its message.
_MOST_SHAPES = 100_000
_CUE = re.compile(
    rb"error|exception|warn|fail|fatal|could not|cannot|unable|illegal|undefined|ignoring|version"
    rb"|compatible"
)
# Up to a place where no encoding is inside a character, which would make it look like another.
_WHOLE_CHARACTERS = re.compile(rb"(?:.{4})+(?<=[\x00-\x7f])", re.DOTALL)
_GAP = "\n\n```\n\n"  # A fence ends whatever message came before it.


@dataclass(frozen=True)
class Excerpt:
    """What was kept of a log."""

    name: str
    text: str
    dropped_errors: bool = False  # There were too many different error lines to keep.


def read_log(source: str) -> Excerpt:
    """Read a file or standard input to its end. Raises CompatError if it is no text."""
    with opened(source) as file:
        return excerpt("stdin" if source == STDIN else source, _decoded(source, file))


def _decoded(source: str, file: BinaryIO) -> Iterator[str]:
    data = file.read(KEPT_WHOLE)
    whole = _WHOLE_CHARACTERS.match(data) if len(data) == KEPT_WHOLE else None
    encoding = encoding_of(source, whole[0] if whole else data)
    blocks = chain([data], iter(partial(file.read, _BLOCK), b""))
    return codecs.iterdecode(blocks, encoding, "replace")


def excerpt(name: str, pieces: Iterable[str]) -> Excerpt:
    """The text itself if it is short; else its start, the errors in its middle, and its end."""
    start, end, middle = "", "", _Middle()
    for piece in pieces:
        for offset in range(0, len(piece), _BLOCK):
            end += piece[offset : offset + _BLOCK]
            if len(end) > (_END + _BLOCK if start else KEPT_WHOLE):
                cut = _line_end(end, _BLOCK if start else _END)
                if start:
                    middle.sift(end[:cut], end[cut : cut + _AFTER])
                else:
                    start = end[:cut]
                    middle.before = start[-_BEFORE:]
                end = end[cut:]
    if middle.before == start[-_BEFORE:] and not middle.first:
        return Excerpt(name, start + end)
    parts = (start, *middle.first, *middle.last, middle.before + end)
    return Excerpt(name, _GAP.join(parts), middle.dropped)


def _line_end(text: str, most: int) -> int:
    """Where to cut so that a line, or failing that a word, stays whole."""
    found = (text.rfind(mark, most // 2, most) for mark in "\n\r ")
    return next((index + 1 for index in found if index >= 0), most)


class _Middle:
    """The surroundings of each new kind of troubled line: the first of them and the last."""

    def __init__(self) -> None:
        self.before = ""
        self.first: list[str] = []
        self.last: deque[str] = deque()
        self.dropped = False
        self._sizes = [0, 0]
        self._shapes: set[int] = set()

    def sift(self, block: str, after: str) -> None:
        text = self.before + block + after
        windows: list[list[int]] = []
        for position in self._new_cues(block):
            low = max(0, len(self.before) + position - _BEFORE)
            high = len(self.before) + position + _AFTER
            if windows and low <= windows[-1][1]:
                windows[-1][1] = high
            else:
                windows.append([low, high])
        for low, high in windows:
            self._keep(text[low:high])
        self.before = (self.before + block)[-_BEFORE:]

    def _new_cues(self, block: str) -> Iterator[int]:
        """The places of cues in lines that differ from all earlier ones by more than numbers."""
        data = block.encode("ascii", "replace").lower().replace(b"\r", b"\n")
        shapes = data.translate(None, b"0123456789").split(b"\n")
        if len(self._shapes) > _MOST_SHAPES:
            self._shapes.clear()
        new = {s for s in set(shapes) if hash(s) not in self._shapes and _CUE.search(s)}
        self._shapes.update(map(hash, new))
        offset = 0
        if new:
            for line, shape in zip(data.split(b"\n"), shapes, strict=True):
                if shape in new:
                    new.remove(shape)
                    yield from (offset + cue.start() for cue in _CUE.finditer(line))
                offset += len(line) + 1

    def _keep(self, window: str) -> None:
        if self._sizes[0] < _END:
            self.first.append(window)
            self._sizes[0] += len(window)
            return
        self.last.append(window)
        self._sizes[1] += len(window)
        while self._sizes[1] > _END:
            self._sizes[1] -= len(self.last.popleft())
            self.dropped = True
