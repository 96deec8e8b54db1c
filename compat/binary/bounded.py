"""Bounded reading of the numbers and names in a little-endian binary."""

from __future__ import annotations

import contextlib
import mmap
import os
import struct
from collections.abc import Iterator
from typing import Any

_LONGEST_NAME = 2**16

Buffer = bytes | mmap.mmap


class MalformedBinary(Exception):
    """The file is not in the format, or contradicts itself."""


class LittleEndian:
    """A file whose tables may point anywhere. Reading outside it raises MalformedBinary."""

    def __init__(self, data: Buffer) -> None:
        self._data = data

    def _unpack(self, layout: str, offset: int) -> tuple[Any, ...]:
        try:
            return struct.unpack_from(f"<{layout}", self._data, offset)
        except (struct.error, OverflowError) as error:
            raise MalformedBinary("a table lies beyond the end of the file") from error

    def _text(self, start: int) -> str:
        if (end := self._data.find(b"\0", start, start + _LONGEST_NAME)) < 0:
            raise MalformedBinary("a name does not end")
        return self._data[start:end].decode("utf-8", "replace")


@contextlib.contextmanager
def mapped(path: str | os.PathLike[str]) -> Iterator[Buffer]:
    """A file's bytes, read as they are touched. Raises OSError."""
    with open(path, "rb") as file:
        if os.fstat(file.fileno()).st_size == 0:
            yield b""
            return
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            yield data
