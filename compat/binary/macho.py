"""Read the imports and exports of a macOS library."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from compat.binary.bounded import Buffer, LittleEndian, MalformedBinary

MAGIC = b"\xcf\xfa\xed\xfe"  # 64 bits, for one processor.
_SYMTAB = 2
_REEXPORT = 0x8000001F
_LOADS = (0xC, 0x80000018, _REEXPORT, 0x20, 0x80000023)  # Their order gives each its ordinal.
_DEBUG, _KIND, _EXTERNAL = 0xE0, 0x0E, 0x01
_WEAK = 0xC0  # It may be absent, or be defined by any library.


class MachO(LittleEndian):
    """A Mach-O file. Every member may raise MalformedBinary."""

    def __init__(self, data: Buffer) -> None:
        if data[:4] != MAGIC:
            raise MalformedBinary("not a 64-bit Mach-O file")
        super().__init__(data)
        self._commands: list[tuple[int, int]] = []
        offset = 32
        for _ in range(self._unpack("I", 16)[0]):
            kind, size = self._unpack("II", offset)
            if size < 8:
                raise MalformedBinary("its load commands overlap")
            self._commands.append((kind, offset))
            offset += size

    def _symbols(self) -> Iterator[tuple[str, bool, int]]:
        """Each external symbol's name as C has it, whether it is defined, and its description."""
        for kind, offset in self._commands:
            if kind == _SYMTAB:
                table, count, names = self._unpack("III", offset + 8)
                for index in range(count):
                    name, flags, description = self._unpack("IBxH", table + 16 * index)
                    if flags & _EXTERNAL and not flags & _DEBUG:
                        text = self._text(names + name).removeprefix("_")
                        yield text, bool(flags & _KIND), description
                return

    @cached_property
    def imports(self) -> dict[str, list[str]]:
        """By the file name of a library, the names that it must export."""
        loads = (offset for kind, offset in self._commands if kind in _LOADS)
        paths = (self._text(offset + self._unpack("I", offset + 8)[0]) for offset in loads)
        libraries = [path.rpartition("/")[2] for path in paths]
        found: dict[str, list[str]] = {library: [] for library in libraries}
        for name, is_defined, description in self._symbols():
            if not (is_defined or description & _WEAK) and 0 < description >> 8 <= len(libraries):
                found[libraries[(description >> 8) - 1]].append(name)
        return found

    @cached_property
    def exports(self) -> list[str]:
        if any(kind == _REEXPORT for kind, _ in self._commands):
            raise MalformedBinary("it exports another library's symbols as its own")
        return [name for name, is_defined, _ in self._symbols() if is_defined]
