"""Prove that a Cython module lacks a name: every name that it defines is in its string table."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterator

from compat.binary.bounded import Buffer

_IN_EVERY_TABLE = b"cline_in_traceback"
# It has `from ... import *`, a `__getattr__` that may be the module's, or `globals()`.
_OPEN_ENDED = (b"from-import-* object has no", b"__getattr__", b"__Pyx_Globals\0")
_ZLIB_HEADER = re.compile(rb"\x78\xda")
_MOST_STREAMS = 2000
_LARGEST_TABLE = 16 * 2**20


def lacks(data: Buffer, name: str) -> bool:
    """Whether a Cython module surely lacks a name. False for any other extension module."""
    if data.find(b"cython_runtime") < 0 or not name.isascii():
        return False
    table = next((t for t in _tables(data) if t.find(_IN_EVERY_TABLE) >= 0), None)
    if table is None or any(t.find(sign) >= 0 for t in (data, table) for sign in _OPEN_ENDED):
        return False
    if table.find(b"\0" + _IN_EVERY_TABLE + b"\0") >= 0:  # Before Cython 3.2, each ends in a NUL.
        return re.search(rb"%b\0(?<!\w%b\0)" % ((re.escape(name.encode()),) * 2), table) is None
    return table.find(name.encode()) < 0


def _tables(data: Buffer) -> Iterator[Buffer]:
    yield data
    for _, header in zip(range(_MOST_STREAMS), _ZLIB_HEADER.finditer(data), strict=False):
        stream = zlib.decompressobj()
        try:
            table = stream.decompress(data[header.start() : header.start() + 2**20], _LARGEST_TABLE)
        except zlib.error:
            continue
        if stream.eof:
            yield table
