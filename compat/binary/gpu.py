"""Read the GPU code of an ELF or PE file, and the vendors' libraries that it names."""

from __future__ import annotations

import re
import struct
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from compat.binary.bounded import Buffer, MalformedBinary
from compat.binary.elf import Elf

_FATBIN_MAGIC = struct.pack("<IH", 0xBA55ED50, 1)
_CONTAINER = struct.Struct("<6xHQ")  # Header size, payload size.
# Kind, header size, payload size, the minor and major version of PTX, architecture, flags.
_ENTRY = struct.Struct("<H2xIQ8xHHI8xQ")
_KINDS = {1: "compute", 2: "sm"}
_SUFFIXES = {0x100000: "a", 0x200000: "f"}
_TEXT = (".dynstr", ".rodata")
_VENDORS = rb"(?:cu|nv|npp|amdhip|hip|roc)[A-Za-z_]{0,40}"
_SONAME = re.compile(rb"lib(%b(?:64)?)(?:-[0-9a-f]{8})?\.so\.(\d{1,2})(?:\.(\d))?" % _VENDORS)
_DLL_END = re.compile(rb"64_(\d{1,3})(?:_\d)?\.dll")
_DLL_STEM = re.compile(rb"(?<![A-Za-z_])%b\Z" % _VENDORS)
_GFX = re.compile(rb"-amdgcn-amd-amdhsa--?(gfx[0-9a-f]{3,4})\b")
_TORCH = re.compile(rb"\0(?:lib)?(?:c10|torch|torch_cpu)\.(?:so|dll)\0")
_RELEASE = re.compile(rb"Cuda compilation tools, release (\d+\.\d+)")
_CAPABILITY = re.compile(rb"sm_(\d{2,3})[af]?\0")


class GpuCode(NamedTuple):
    """What one file holds for the GPU."""

    # How many source files were compiled for each set of targets: `{"compute_80 sm_90a": 12}`.
    targets: dict[str, int]
    size: int  # Of that code, in bytes.
    ptx_version: tuple[int, int]  # The newest; (0, 0) without PTX.
    gfx: list[str]
    libraries: list[tuple[str, str]]  # Linked or opened by name: `("cudnn_ops", "9")`.
    links_torch: bool


def gpu_code(data: Buffer) -> GpuCode:
    """A file's GPU code. Of its first part alone, that which lies there."""
    targets: Counter[str] = Counter()
    size, version = 0, (0, 0)
    for start, end in _containers(data):
        entries = dict(_entries(data, start, end))
        if entries:
            targets[" ".join(sorted(entries))] += 1
            size += end - start
            version = max([version, *(v for name, v in entries.items() if name[0] == "c")])
    gfx = {
        m[1].decode() for span in _spans(data, ".hip_fatbin") for m in _GFX.finditer(data, *span)
    }
    names = {name for span in _spans(data, *_TEXT) for name in _library_names(data, *span)}
    links_torch = any(_TORCH.search(data, *span) for span in _spans(data, ".dynstr"))
    return GpuCode(dict(targets), size, version, sorted(gfx), sorted(names), links_torch)


def gpu_digest(data: Buffer) -> tuple[Any, ...]:
    """The same as plain data."""
    return tuple(gpu_code(data))


def _library_names(data: Buffer, start: int, end: int) -> Iterator[tuple[str, str]]:
    """The vendors' libraries in a text, each with the version that is part of its name."""
    for match in _SONAME.finditer(data, start, end):
        stem, major, minor = (group.decode() for group in match.groups(b""))
        yield stem.removesuffix("64"), f"{major}.{minor}" if minor else major
    for match in _DLL_END.finditer(data, start, end):
        if named := _DLL_STEM.search(data[max(start, match.start() - 48) : match.start()]):
            digits = match[1].decode()  # 8, 12, 92 for 9.2, or 110 for 11.0.
            is_major = len(digits) == 1 or (len(digits) == 2 and digits[0] == "1")
            yield named[0].decode(), digits if is_major else f"{digits[:-1]}.{digits[-1]}"


def assembler(data: Buffer) -> tuple[str, list[int]]:
    """The CUDA release of a ptxas, and the compute capabilities that it can compile for."""
    release = _RELEASE.search(data)
    cards = sorted({int(match[1]) for match in _CAPABILITY.finditer(data)})
    return (release[1].decode(), cards) if release else ("", [])


def _spans(data: Buffer, *names: str) -> list[tuple[int, int]]:
    """Where those sections lie. In a DLL, or a file's first part, they may lie anywhere."""
    try:
        elf = Elf(data)
        sections = [section for name in names if (section := elf.section(name))]
    except MalformedBinary:
        return [(0, len(data))]
    return [(section.offset, section.offset + section.size) for section in sections]


def _containers(data: Buffer) -> Iterator[tuple[int, int]]:
    """Where the entries of each compiled source file lie."""
    for position, end in _spans(data, ".nv_fatbin"):
        while 0 <= (position := data.find(_FATBIN_MAGIC, position, end)) <= end - _CONTAINER.size:
            header, payload = _CONTAINER.unpack_from(data, position)
            if header == _CONTAINER.size and position + header + payload <= end:
                yield position + header, position + header + payload
                position += payload
            position += _CONTAINER.size


def _entries(data: Buffer, position: int, end: int) -> Iterator[tuple[str, tuple[int, int]]]:
    """Each target as nvcc names it, with the version of its code."""
    while position + _ENTRY.size <= end:
        kind, header, payload, minor, major, capability, flags = _ENTRY.unpack_from(data, position)
        if header < _ENTRY.size:
            return
        if kind in _KINDS:
            suffix = next((letter for flag, letter in _SUFFIXES.items() if flags & flag), "")
            yield f"{_KINDS[kind]}_{capability}{suffix}", (major, minor)
        position += header + payload
