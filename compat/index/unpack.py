"""Unpack as much of a wheel as reading its code takes. Nothing in it is run."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import tempfile
import time
import zlib
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from compat.cache import cache_dir
from compat.index.client import Index
from compat.index.errors import IndexUnavailable
from compat.index.listing import File
from compat.index.transport import TooLarge

if TYPE_CHECKING:
    from zipfile import ZipFile, ZipInfo

_SECTION = "wheels-2"
_SEAL = ".digest"
_CACHE_BYTES = 2**30
_IN_USE_SECONDS = 300
_MOST_FILES = 60_000
_LARGEST_MEMBER = 16 * 2**20
_SOURCE_BUDGET = 200 * 2**20
_NATIVE_BUDGET = 48 * 2**20
_SOURCE = re.compile(r".*(\.pyi?|\.pth|/_numpyconfig\.h)")
_NATIVE = re.compile(r".*\.(so(\.[\d.]+)?|pyd|dylib|dll)")
_VENDORED = re.compile(r".*[./](dy)?libs/.*")
_DATA = re.compile(r"^[^/]+\.data/(purelib|platlib)/")
_TESTS = re.compile(r".*/tests/(.*/)?test_[^/]*\.py")


def unpacked(index: Index, file: File) -> Path:
    """A folder in the cache, laid out as if installed. What was too large is an empty file."""
    key = hashlib.sha256((file.sha256 or file.url).encode()).hexdigest()[:24]
    folder = cache_dir() / _SECTION / key
    marker = folder.with_suffix(".used")
    try:
        if folder.is_dir() and not _is_intact(folder):
            _discard(folder)
        if not folder.is_dir():
            folder.parent.mkdir(parents=True, exist_ok=True)
            _evict(folder.parent)
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                partial = Path(scratch, key)
                partial.mkdir()
                with index.open_wheel(file) as wheel:
                    marker.write_text(str(_extract(wheel, partial)))
                (partial / _SEAL).write_bytes(_digest(partial))
                with contextlib.suppress(OSError):  # Another process was quicker.
                    partial.rename(folder)
        marker.touch()
    except OSError as error:
        if not _is_intact(folder):
            raise IndexUnavailable(f"cannot unpack {file.filename}: {error.strerror}") from None
    return folder


def members(index: Index, file: File) -> list[str]:
    """A wheel's files, each as its path from site-packages unless it is in the `.data` folder."""
    with index.open_wheel(file) as wheel:
        return [_DATA.sub("", name) for name in wheel.namelist() if not name.endswith("/")]


def _digest(folder: Path) -> bytes:
    """A checksum of the names and contents of a folder's files."""
    checksum = 0
    for top, _, names in sorted(os.walk(folder)):
        for path in sorted(Path(top, name) for name in names if name != _SEAL):
            checksum = zlib.crc32(os.fsencode(path.relative_to(folder)), checksum)
            checksum = zlib.crc32(path.read_bytes(), checksum)
    return b"%08x" % checksum


def _is_intact(folder: Path) -> bool:
    try:
        return (folder / _SEAL).read_bytes() == _digest(folder)
    except OSError:
        return False


def _extract(wheel: ZipFile, folder: Path) -> int:
    """The number of bytes written."""
    written = 0
    members = [
        m
        for m in wheel.infolist()
        if _SOURCE.fullmatch(m.filename) or _NATIVE.fullmatch(m.filename)
    ]
    if len(members) > _MOST_FILES:
        raise TooLarge(f"the wheel has more than {_MOST_FILES:,} modules")
    if sum(m.file_size for m in members if _SOURCE.fullmatch(m.filename)) > _SOURCE_BUDGET:
        raise TooLarge("the wheel's source code is too large")
    wanted = _affordable([m for m in members if _NATIVE.fullmatch(m.filename)])
    for member in sorted(members, key=lambda member: member.header_offset):
        name = _DATA.sub("", member.filename)
        parts = PurePosixPath(name).parts
        escapes = name.startswith("/") or ".." in parts or "\\" in name or ":" in name
        if escapes or parts[0].endswith(".data") or _TESTS.fullmatch(name):
            continue
        path = folder.joinpath(*parts)
        path.parent.mkdir(parents=True, exist_ok=True)
        whole = member.filename in wanted or _SOURCE.fullmatch(name)
        written += path.write_bytes(wheel.read(member) if whole else b"")
    return written


def _affordable(natives: list[ZipInfo]) -> set[str]:
    """The wheel's own extension modules, the smallest first."""
    chosen, left = set(), _NATIVE_BUDGET
    for member in sorted(natives, key=lambda member: member.file_size):
        if member.file_size <= min(left, _LARGEST_MEMBER) and not _VENDORED.fullmatch(
            member.filename
        ):
            chosen.add(member.filename)
            left -= member.file_size
    return chosen


def _evict(section: Path) -> None:
    """Each folder's marker holds its size, and was touched when it was last used."""
    total, in_use = 0, time.time() - _IN_USE_SECONDS
    with contextlib.suppress(OSError, ValueError):
        for marker in sorted(section.glob("*.used"), key=os.path.getmtime, reverse=True):
            total += int(marker.read_text() or 0)
            if total <= _CACHE_BYTES or marker.stat().st_mtime > in_use:
                continue
            marker.unlink()
            _discard(marker.with_suffix(""))


def _discard(folder: Path) -> None:
    """Rename it first, so that a half-deleted folder is never taken for a whole one."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        folder.rename(Path(scratch, folder.name))
