"""Bounded reading of the numbers and names in a little-endian binary."""

from __future__ import annotations

import struct
from typing import Any

from compat.binary.elf import Buffer, MalformedBinary

_LONGEST_NAME = 2**16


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
