"""A file on an index, read in pieces by HTTP range."""

from __future__ import annotations

import contextlib
import io
import re
import threading
from typing import Any

from compat.index.errors import IndexUnavailable
from compat.index.transport import Transport

# An index that serves no ranges sends the whole file, which is then held in memory.
LARGEST_WHOLE_FILE = 256 * 2**20
_FIRST_PIECE = 128 * 2**10
_LARGEST_PIECE = 16 * 2**20
_CONTENT_RANGE = re.compile(r"bytes (\d{1,15})-\d+/(\d{1,15})")


class RemoteFile(io.RawIOBase):
    """A seekable file read by range. Pieces grow while reading is sequential."""

    def __init__(self, transport: Transport, url: str, size: int | None) -> None:
        self._transport, self._url = transport, url
        self._pieces: list[tuple[int, bytes]] = []
        self._position = 0
        self._size = size or 0
        self._lock = threading.Lock()
        self._takes_ranges = False

    def with_end(self) -> RemoteFile:
        """This file, once its size and its end, where a zip file lists its members, are known."""
        if not self._size:
            self._keep(self._fetch(0, 1))  # Not every server takes "the last N bytes".
        if not self._pieces or len(self._pieces[0][1]) < self._size:
            self._keep(self._fetch(max(0, self._size - _FIRST_PIECE), _FIRST_PIECE))
        return self

    def span(self, start: int, end: int) -> bytes:
        """The bytes between two offsets. Several threads may ask at once."""
        # One asks at a time until it is known that each would not be sent the whole file.
        with contextlib.nullcontext() if self._takes_ranges else self._lock:
            held = (p for p in self._pieces if p[0] <= start and end <= p[0] + len(p[1]))
            first, data = next(held, None) or self._fetch(start, end - start)
            if not self._takes_ranges:
                self._pieces = [(first, data)]
        found = data[start - first : end - first]
        return found + self.span(start + len(found), end) if 0 < len(found) < end - start else found

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError("seek before the start of the file")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def read(self, size: int | None = -1) -> bytes:
        end = self._size if size is None or size < 0 else min(self._size, self._position + size)
        parts = []
        while self._position < end:
            start, data = self._piece_at(self._position, end - self._position)
            parts.append(data[self._position - start : end - start])
            self._position += len(parts[-1])
        return b"".join(parts)

    def _piece_at(self, position: int, wanted: int) -> tuple[int, bytes]:
        for start, data in reversed(self._pieces):
            if start <= position < start + len(data):
                return start, data
        start, data = self._pieces[-1]
        ahead = 2 * len(data) if position == start + len(data) else _FIRST_PIECE
        return self._keep(self._fetch(position, min(max(wanted, ahead), _LARGEST_PIECE)))

    def _keep(self, piece: tuple[int, bytes]) -> tuple[int, bytes]:
        self._pieces = [*self._pieces[-7:], piece]
        return piece

    def _fetch(self, start: int, length: int) -> tuple[int, bytes]:
        end = min(start + length, self._size or length)
        headers = {"Range": f"bytes={start}-{end - 1}", "Accept-Encoding": "identity"}
        reply = self._transport.get(self._url, LARGEST_WHOLE_FILE, headers)
        if reply.status in (400, 405, 416, 501):
            reply = self._transport.get(self._url, LARGEST_WHOLE_FILE)
        stated = _CONTENT_RANGE.fullmatch(reply.headers.get("content-range", ""))
        if reply.status == 200 and len(reply.body) > start:
            start, self._size = 0, len(reply.body)
        elif reply.status == 206 and stated and int(stated[1]) == start and reply.body:
            self._size, self._takes_ranges = int(stated[2]), True
        else:
            raise IndexUnavailable(f"cannot fetch {self._url}: HTTP {reply.status} for a range")
        return start, reply.body
