"""CUDA's fat binaries, with empty kernels."""

import re
import struct

_FLAGS = {"": 0, "a": 0x100000, "f": 0x200000}


def fatbin(targets, ptx=(8, 0), size=8):
    """One source file's code for targets such as `sm_80 sm_90a compute_80`."""
    body = b""
    for kind, card, suffix in re.findall(r"(sm|compute)_(\d+)([af]?)", targets):
        number, (major, minor) = (2, (1, 7)) if kind == "sm" else (1, ptx)
        header = (number, 64, size, minor, major, int(card), _FLAGS[suffix])
        body += struct.pack("<H2xIQ8xHHI8xQ16x", *header) + bytes(size)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body
