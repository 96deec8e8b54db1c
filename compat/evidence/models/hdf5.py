"""Read one text attribute of an HDF5 file, by the layouts of its format specification."""

from __future__ import annotations

import struct

from compat.binary.bounded import Buffer

MAGIC = b"\x89HDF\r\n\x1a\n"
_FIXED_STRING = 3  # A datatype's class. The other kind of string lies in a global heap.
_LONGEST = 100


def text_attribute(data: Buffer, name: str) -> str | None:
    """The first attribute of that name; None if there is none."""
    spelled, start = name.encode() + b"\0", 0
    while (start := data.find(spelled, start + 1)) > 0:
        # An attribute message has three sizes before its name, and from version 3 an encoding.
        for version, header in (1, 8), (2, 8), (3, 9):
            found, *sizes = struct.unpack_from("<BxHHH", data, max(start - header, 0))
            if found == version and sizes[0] == len(spelled):
                named, typed, spaced = (
                    -(-size // 8) * 8 if version == 1 else size for size in sizes
                )
                return _string(data, start + named, start + named + typed + spaced)
    return None


def _string(data: Buffer, datatype: int, value: int) -> str | None:
    kind, size = struct.unpack_from("<BxxxI", data, datatype)
    if kind & 15 != _FIXED_STRING:
        size, heap, wanted = struct.unpack_from("<IQI", data, value)
        value, index = heap + 16, None
        while index != wanted:
            index, length = struct.unpack_from("<H6xQ", data, value)
            if index == 0:
                return None
            value += 16 + (0 if index == wanted else -(-length // 8) * 8)
    return bytes(data[value : value + min(size, _LONGEST)]).rstrip(b"\0").decode(errors="replace")
