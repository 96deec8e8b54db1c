"""Tell which NumPy a native file was built for, by the strings that each binding compiles in."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from compat.binary.bounded import Buffer
from compat.binary.elf import MAGIC, X86_64, Elf

# "1" fails with NumPy 2. "1-soft" imports, and may fail once it is handed an array.
Abi = Literal["1", "1-soft", "2"]
C_API, PYBIND11, RUST_NUMPY = "C API", "pybind11", "rust-numpy"

# The first release at each level, from NumPy's numpyconfig.h. Newer builds spell theirs out.
_FIRST_WITH_LEVEL = {
    0x7: "1.7", 0x8: "1.8", 0x9: "1.9", 0xA: "1.10", 0xB: "1.13", 0xC: "1.14", 0xD: "1.16",
    0xE: "1.20", 0xF: "1.22", 0x10: "1.23", 0x11: "1.25", 0x12: "2.0", 0x13: "2.1",
}  # fmt: skip
_SPELLED_OUT = b"compiled against NumPy C-API version 0x%x (NumPy "
_LEVEL_MESSAGE = b"module compiled against API version "
_LOAD_SECOND_ARGUMENT = re.compile(rb"\x48\x8d\x35(....)", re.DOTALL)  # lea rsi, [rip + n]
_SET_THIRD_ARGUMENT = re.compile(rb"\xba([\x07-\x3f])\0\0\0")  # mov edx, n
_NEARBY = 32


@dataclass(frozen=True)
class NumpyUse:
    """How one file binds NumPy. It may use several bindings."""

    numpy1_only: tuple[str, ...] = ()  # Of C_API, PYBIND11 and RUST_NUMPY.
    numpy2_capable: tuple[str, ...] = ()
    minimum: str | None = None  # The oldest NumPy whose C API suffices, such as "1.23", if known.
    checks_sizes: bool = False  # As Cython does, which raises ValueError where others ImportError.

    @property
    def abi(self) -> Abi:
        return "1" if C_API in self.numpy1_only else "1-soft" if self.numpy1_only else "2"


def combined_abi(uses: Iterable[NumpyUse]) -> Abi | None:
    """The worst of several files; None if there are none."""
    return min((use.abi for use in uses), default=None)


def numpy_use(data: Buffer, *, minimum: bool = True) -> NumpyUse | None:
    """What an ELF, Mach-O or PE file says; None if it does not bind NumPy.

    `minimum=False` skips searching the machine code, which only a NumPy before 1.25 calls for.
    Raises MalformedBinary for a damaged ELF file.
    """
    elf = Elf(data) if data[:4] == MAGIC else None
    start, end = _constants(elf) if elf else (0, len(data))

    def find(marker: bytes) -> int:
        return data.find(marker, start, end)

    def has(*markers: bytes) -> bool:
        return any(find(marker) >= 0 for marker in markers)

    def checks_sizes() -> bool:
        return has(b"flatiter") and has(b"size changed, may indicate binary incompat")

    if not has(b"_ARRAY_API"):
        # Cython 0.29 need not import the C API, and still checks the size of NumPy's structures.
        if not checks_sizes():
            return None
        if has(b"numpy._core"):
            return NumpyUse(numpy2_capable=(C_API,))
        # A recent Cython compresses its strings, so only the old name's presence tells.
        is_old = has(b"numpy.core.multiarray failed to import")
        return NumpyUse((C_API,), checks_sizes=True) if is_old else None
    # A NumPy 2 build holds the old module's name as well, so only the new name tells.
    capable = {}
    if has(b"_ARRAY_API is NULL pointer"):
        capable[C_API] = has(b"numpy._core._multiarray_umath")
    # Compilers may fold a name as short as `numpy._core` into the code, but not the class that
    # these two bindings use to choose it.
    if has(b"pybind11 numpy support requires"):
        capable[PYBIND11] = has(b"numpy._core\0", b"NumpyVersion")
    if has(b"Failed to access NumPy", b"Failed to import numpy module"):
        capable[RUST_NUMPY] = has(b"numpy._core", b"NumpyVersion")
    if not capable:
        return None
    oldest = None
    if (at := find(_SPELLED_OUT)) >= 0:
        at += len(_SPELLED_OUT)
        spelled = re.match(rb"\d{1,3}\.\d{1,3}", data[at : at + 8])
        oldest = spelled[0].decode() if spelled else None
    elif minimum and elf and (at := find(_LEVEL_MESSAGE)) >= 0:
        oldest = _FIRST_WITH_LEVEL.get(_level_in_code(elf, at))
    return NumpyUse(
        numpy1_only=tuple(binding for binding, new in capable.items() if not new),
        numpy2_capable=tuple(binding for binding, new in capable.items() if new),
        minimum=oldest,
        checks_sizes=capable.get(C_API) is False and checks_sizes(),
    )


def _constants(elf: Elf) -> tuple[int, int]:
    """The part of the file to search: nothing if it calls no Python."""
    names, constants = elf.section(".dynstr"), elf.section(".rodata")
    if names is None or constants is None:
        return 0, len(elf.data)
    if elf.data.find(b"PyImport_", names.offset, names.offset + names.size) < 0:
        return 0, 0
    return constants.offset, constants.offset + constants.size


def _level_in_code(elf: Elf, message: int) -> int:
    """The number that x86-64 code passes to PyErr_Format with that message; 0 if there is none."""
    code, constants = elf.section(".text"), elf.section(".rodata")
    if elf.machine != X86_64 or code is None or constants is None:
        return 0
    wanted = message - constants.offset + constants.address - code.address + code.offset
    for load in _LOAD_SECOND_ARGUMENT.finditer(elf.data, code.offset, code.offset + code.size):
        if load.end() + int.from_bytes(load[1], "little", signed=True) == wanted:
            at = load.start()
            nearby = _SET_THIRD_ARGUMENT.finditer(elf.data, max(at - _NEARBY, 0), at + _NEARBY + 7)
            if nearest := min(nearby, key=lambda move: abs(move.start() - at), default=None):
                return nearest[1][0]
    return 0
