"""Reduce a native file to the plain data that judging it takes, so that it need not be kept."""

from __future__ import annotations

import zlib
from dataclasses import astuple
from typing import Any

from compat.binary import macho, pe
from compat.binary.bounded import Buffer, MalformedBinary
from compat.binary.elf import MAGIC, Elf
from compat.binary.numpy_abi import numpy_use

# Its processor, the libraries that it links, where it looks for them, the versions that it
# demands of each, and the fields of its NumpyUse.
Linkage = tuple[int | None, tuple[str, ...], tuple[str, ...], dict[str, list[str]], Any]


def linkage(data: Buffer, *, minimum: bool) -> Linkage | str:
    """What a native file needs, or how it is malformed. `minimum` is as for `numpy_use`."""
    try:
        use = numpy_use(data, minimum=minimum)
        numpy = use and astuple(use)
        if data[:4] != MAGIC:
            return None, _libraries(data), (), {}, numpy
        elf = Elf(data)
        return elf.machine, elf.needed, elf.search_path, elf.version_needs(), numpy
    except MalformedBinary as error:
        return str(error)


def _with_bound_imports(data: Buffer) -> pe.Pe | macho.MachO:
    """A file of Windows or macOS, where each import names the library that it is from."""
    return pe.Pe(data) if data[:2] == pe.MAGIC else macho.MachO(data)


def _libraries(data: Buffer) -> tuple[str, ...]:
    try:
        return tuple(_with_bound_imports(data).imports)
    except MalformedBinary:
        return ()  # It is of 32 bits, or for several processors.


def symbol_names(data: Buffer) -> tuple[list[str], bytes] | str:
    """The arguments of a file's SymbolNames, or how it is malformed.

    On Windows and macOS an undefined symbol is written with its library: `c10.dll!name`.
    """
    try:
        if data[:4] != MAGIC:
            dll = _with_bound_imports(data)
            undefined = [f"{home}!{name}" for home, names in dll.imports.items() for name in names]
            defined = sorted(dll.exports)
        else:
            elf = Elf(data)
            undefined, defined = elf.undefined_symbols(), sorted(elf.defined_symbols)
        return undefined, zlib.compress("\0".join(("", *defined, "")).encode(), 3)
    except MalformedBinary as error:
        return str(error)


def wants_executable_stack(data: Buffer) -> bool:
    try:
        return Elf(data).wants_executable_stack
    except MalformedBinary:
        return False


class SymbolNames:
    """Answers the questions about symbols that Elf does, without the file."""

    def __init__(self, undefined: list[str], defined: bytes) -> None:
        self._undefined, self._text = undefined, zlib.decompress(defined).decode()
        self._defined = frozenset(self._text.split("\0"))

    def undefined_symbols(self) -> list[str]:
        return self._undefined

    def defines(self, symbol: str, hashed: int | None = None) -> bool:
        return symbol in self._defined

    def has_name_starting(self, prefix: str) -> bool:
        return f"\0{prefix}" in self._text
