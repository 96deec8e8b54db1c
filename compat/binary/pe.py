"""Read the imports and exports of a Windows DLL."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from functools import cached_property
from itertools import count, takewhile
from typing import Any

from compat.binary.bounded import Buffer, LittleEndian, MalformedBinary

MAGIC = b"MZ"
_WIDE = 0x20B  # PE32+
_EXPORTS, _IMPORTS = 0, 1
_MOST_NAMES = 2**20


class Pe(LittleEndian):
    """A 64-bit PE file. Every member may raise MalformedBinary."""

    def __init__(self, data: Buffer) -> None:
        super().__init__(data)
        start = self._unpack("I", 0x3C)[0]
        signature, sections, size, kind = self._unpack("4s2xH12xH2xH", start)
        if data[:2] != MAGIC or signature != b"PE\0\0" or kind != _WIDE:
            raise MalformedBinary("not a 64-bit PE file")
        self._directories = start + 24 + 112
        table = start + 24 + size
        self._sections = [self._unpack("12xIII", table + 40 * n) for n in range(sections)]

    def _offset(self, address: int) -> int:
        for start, size, offset in self._sections:
            if start <= address < start + size:
                return int(offset + address - start)
        raise MalformedBinary("an address lies in no section")

    def _name(self, address: int) -> str:
        return self._text(self._offset(address))

    def _directory(self, number: int) -> int:
        return int(self._unpack("I", self._directories + 8 * number)[0])

    def _rows(self, layout: str, address: int) -> Iterator[tuple[Any, ...]]:
        """The rows of a table that ends in a row of zeros."""
        start, size = self._offset(address), struct.calcsize(f"<{layout}")
        return takewhile(any, (self._unpack(layout, start + size * n) for n in count()))

    @cached_property
    def imports(self) -> dict[str, list[str]]:
        """By DLL, the names that it must export. What is imported by number is left out."""
        found: dict[str, list[str]] = {}
        left, address = _MOST_NAMES, self._directory(_IMPORTS)
        if address:
            for lookups, name, addresses in self._rows("I8xII", address):
                entries = [entry for (entry,) in self._rows("Q", lookups or addresses)]
                if (left := left - len(entries)) < 0:
                    raise MalformedBinary("a table of imports does not end")
                names = (self._name(entry + 2) for entry in entries if not entry >> 63)
                found.setdefault(self._name(name), []).extend(names)
        return found

    @cached_property
    def exports(self) -> list[str]:
        if not (address := self._directory(_EXPORTS)):
            return []
        number, names = self._unpack("24xI4xI", self._offset(address))
        addresses = self._unpack(f"{number}I", self._offset(names)) if number else ()
        return [*map(self._name, addresses)]
