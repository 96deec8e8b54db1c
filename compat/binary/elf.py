"""Read what the dynamic loader reads from an ELF file, touching only the pages that are needed."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from compat.binary.bounded import Buffer, MalformedBinary

MAGIC = b"\x7fELF"
X86_64 = 62  # e_machine

_STRTAB, _DYNAMIC, _NOBITS, _DYNSYM = 3, 6, 8, 11
_GNU_HASH, _VERDEF, _VERNEED = 0x6FFFFFF6, 0x6FFFFFFD, 0x6FFFFFFE
_NEEDED, _RPATH, _RUNPATH = 1, 15, 29
_LOCAL, _GLOBAL = 0, 1
_GNU_STACK, _EXECUTABLE = 0x6474E551, 1
_WEAK_VERSION = 2
_LONGEST_NAME = 2**16
_MOST_VERSIONS = 2**12


class Section(NamedTuple):
    name: str
    kind: int  # sh_type
    address: int
    offset: int
    size: int
    link: int


class Elf:
    """A 32- or 64-bit ELF file of either byte order. Every member may raise MalformedBinary."""

    def __init__(self, data: Buffer) -> None:
        if data[:4] != MAGIC or len(data) < 6 or data[4] not in (1, 2) or data[5] not in (1, 2):
            raise MalformedBinary("not an ELF file")
        self.data = data
        self._wide = data[4] == 2
        self._order = "<" if data[5] == 1 else ">"
        self._word = "Q" if self._wide else "I"
        self.machine: int = self._unpack("H", 18)[0]

    def _unpack(self, layout: str, offset: int) -> tuple[Any, ...]:
        try:
            return struct.unpack_from(self._order + layout, self.data, offset)
        except (struct.error, OverflowError) as error:
            raise MalformedBinary("a table lies beyond the end of the file") from error

    def _rows(self, section: Section | None, layout: str) -> Iterator[tuple[Any, ...]]:
        if section is None:
            return iter(())
        row = struct.Struct(self._order + layout)
        end = section.offset + section.size // row.size * row.size
        return row.iter_unpack(self.data[section.offset : end])

    def _string(self, table: Section, index: int) -> str:
        start = table.offset + index
        limit = min(table.offset + table.size, start + _LONGEST_NAME)
        end = self.data.find(b"\0", start, limit) if index < table.size else -1
        if end < 0:
            raise MalformedBinary("a name lies outside its string table")
        return self.data[start:end].decode("utf-8", "replace")

    @cached_property
    def sections(self) -> tuple[Section, ...]:
        """The sections in the file's order; none where their headers were stripped."""
        word = self._word
        start, _, _, _, _, step, count, names = self._unpack(f"{word}I6H", 40 if self._wide else 32)
        if start and count and step < struct.calcsize(f"<II{word * 4}I"):
            raise MalformedBinary("its section headers overlap")
        found = []
        for index in range(count if start else 0):
            name, kind, _, *rest = self._unpack(f"II{word * 4}I", start + index * step)
            section = Section("", kind, *rest)
            if kind != _NOBITS and section.offset + section.size > len(self.data):
                raise MalformedBinary("a section lies beyond the end of the file")
            found.append((name, section._replace(size=0, offset=0) if kind == _NOBITS else section))
        if found and names >= len(found):
            raise MalformedBinary("the section names are missing")
        return tuple(s._replace(name=self._string(found[names][1], name)) for name, s in found)

    @property
    def wants_executable_stack(self) -> bool:
        """Whether its PT_GNU_STACK says so. The file's first part is enough to tell."""
        start = self._unpack(self._word, 32 if self._wide else 28)[0]
        step, count = self._unpack("HH", 54 if self._wide else 42)
        rows = (
            self._unpack("II" if self._wide else "I20xI", start + n * step) for n in range(count)
        )
        return any(kind == _GNU_STACK and flags & _EXECUTABLE for kind, flags in rows)

    def section(self, name: str) -> Section | None:
        """The first section of that name."""
        return next((section for section in self.sections if section.name == name), None)

    def _of_kind(self, kind: int) -> Section | None:
        return next((section for section in self.sections if section.kind == kind), None)

    def _strings_of(self, section: Section) -> Section:
        if section.link >= len(self.sections) or self.sections[section.link].kind != _STRTAB:
            raise MalformedBinary(f"{section.name} has no string table")
        return self.sections[section.link]

    @cached_property
    def _dynamic(self) -> dict[int, list[str]]:
        section = self._of_kind(_DYNAMIC)
        entries: dict[int, list[str]] = {}
        for tag, value in self._rows(section, self._word * 2):
            if tag == 0:
                break
            if section and tag in (_NEEDED, _RPATH, _RUNPATH):
                entries.setdefault(tag, []).append(self._string(self._strings_of(section), value))
        return entries

    @property
    def needed(self) -> tuple[str, ...]:
        """The libraries that it links (DT_NEEDED)."""
        return tuple(self._dynamic.get(_NEEDED, ()))

    @property
    def search_path(self) -> tuple[str, ...]:
        """The folders of DT_RUNPATH, or else of DT_RPATH, with `$ORIGIN` as it is written."""
        lists = self._dynamic.get(_RUNPATH) or self._dynamic.get(_RPATH, [])
        return tuple(folder for entry in lists for folder in entry.split(":") if folder)

    def _symbols(self, *, defined: bool) -> Iterator[tuple[str, int]]:
        """The name and binding of each dynamic symbol that is defined here, or that is not."""
        if (table := self._of_kind(_DYNSYM)) is None:
            return
        strings = self._strings_of(table)
        for name, info, index in self._rows(table, "IBxH16x" if self._wide else "I8xBxH"):
            if name and bool(index) == defined:
                yield self._string(strings, name), info >> 4

    def undefined_symbols(self) -> list[str]:
        """Those that another file must define. Weak ones are left out."""
        return [name for name, binding in self._symbols(defined=False) if binding == _GLOBAL]

    @cached_property
    def defined_symbols(self) -> frozenset[str]:
        """All that it exports. `defines` is much cheaper for a few names."""
        return frozenset(name for name, binding in self._symbols(defined=True) if binding != _LOCAL)

    @cached_property
    def _hash_table(self) -> tuple[Section, Section, int, int, int] | None:
        """Symbols, their names, the bucket count, the first hashed symbol, the first bucket."""
        hashes, table = self._of_kind(_GNU_HASH), self._of_kind(_DYNSYM)
        if hashes is None or table is None:
            return None
        count, first, bloom_words = self._unpack("III", hashes.offset)
        buckets = hashes.offset + 16 + bloom_words * (8 if self._wide else 4)
        return (table, self._strings_of(table), count, first, buckets) if count else None

    def defines(self, symbol: str, hashed: int | None = None) -> bool:
        """Whether it exports a symbol, in any version. `hashed` is its `gnu_hash`, if at hand."""
        if self._hash_table is None:
            return symbol in self.defined_symbols
        table, strings, count, first, buckets = self._hash_table
        hashed = gnu_hash(symbol) if hashed is None else hashed
        layout, step = ("I2xH", 24) if self._wide else ("I10xH", 16)
        start = self._unpack("I", buckets + hashed % count * 4)[0]
        if start >= max(first, 1):
            for index in range(start, table.size // step):
                chained = self._unpack("I", buckets + (count + index - first) * 4)[0]
                if chained | 1 == hashed | 1:
                    name, section = self._unpack(layout, table.offset + index * step)
                    if section and self._string(strings, name) == symbol:
                        return True
                if chained & 1:
                    break
        return False

    def has_name_starting(self, prefix: str) -> bool:
        """Whether the name of any dynamic symbol does."""
        names, start = self.section(".dynstr"), f"\0{prefix}".encode()
        return bool(names and self.data.find(start, names.offset, names.offset + names.size) >= 0)

    def _chain(self, offset: int, layout: str) -> Iterator[tuple[int, tuple[Any, ...]]]:
        """Records, with their offsets, whose last field is the distance to the next."""
        for _ in range(_MOST_VERSIONS):
            record = self._unpack(layout, offset)
            yield offset, record
            if not record[-1]:
                return
            offset += record[-1]
        raise MalformedBinary("a table of versions does not end")

    def version_needs(self) -> dict[str, list[str]]:
        """The versions that it demands of each library: `{"libc.so.6": ["GLIBC_2.17"]}`."""
        section = self._of_kind(_VERNEED)
        if section is None or not section.size:
            return {}
        strings = self._strings_of(section)
        needs, count = {}, 0
        for offset, (library, first, _) in self._chain(section.offset, "4xIII"):
            records = list(self._chain(offset + first, "4xH2xII"))
            if (count := count + len(records)) > _MOST_VERSIONS:
                raise MalformedBinary("a table of versions does not end")
            needs[self._string(strings, library)] = [
                self._string(strings, name)
                for _, (flags, name, _) in records
                if not flags & _WEAK_VERSION
            ]
        return needs

    def version_definitions(self) -> list[str]:
        """The versions that it offers. The first is its own name."""
        section = self._of_kind(_VERDEF)
        if section is None or not section.size:
            return []
        return [
            self._string(self._strings_of(section), self._unpack("I", offset + first)[0])
            for offset, (first, _) in self._chain(section.offset, "12xII")
        ]


def gnu_hash(symbol: str) -> int:
    """The hash of `.gnu.hash`."""
    value = 5381
    for byte in symbol.encode():
        value = (value * 33 + byte) & 0xFFFFFFFF
    return value
