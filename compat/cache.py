"""The on-disk cache. It only ever saves time: every failure to read or write it is a miss."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import io
import os
import pickle
import threading
import zlib
from pathlib import Path
from typing import Any

_CHECKSUM_BYTES = 4
_DATA_MODULES = (
    "compat.model.",
    "compat.symbols.source.",
    "packaging.specifiers",
    "packaging.version",
)


def cache_dir() -> Path:
    """`$COMPAT_CACHE_DIR`, or the platform's cache folder."""
    if chosen := os.environ.get("COMPAT_CACHE_DIR"):
        return Path(chosen)
    from platformdirs import user_cache_dir

    return Path(user_cache_dir("compat", appauthor=False))


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data, 1).to_bytes(_CHECKSUM_BYTES, "big")


def load(section: str, key: str) -> bytes | None:
    """An entry, or None if it is missing or damaged. `key` must be usable as a file name."""
    try:
        stored = (cache_dir() / section / key).read_bytes()
    except OSError:
        return None
    data = stored[_CHECKSUM_BYTES:]
    return data if stored[:_CHECKSUM_BYTES] == _checksum(data) else None


def store(section: str, key: str, data: bytes) -> None:
    """Write an entry by renaming, so that a concurrent reader sees all of it or none."""
    path = cache_dir() / section / key
    partial = path.with_name(f"{key}.{os.getpid()}.{threading.get_ident()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(_checksum(data) + data)
        partial.replace(path)
    except OSError:
        with contextlib.suppress(OSError):
            partial.unlink()


@functools.cache
def code_version(*parts: str) -> str:
    """A digest of the code in those folders of the package, to date what that code cached."""
    package = Path(__file__).parent
    files = sorted(p for part in parts for p in (package / part).rglob("*.py"))
    digest = hashlib.sha256((package / "__init__.py").read_bytes())
    for file in files:
        digest.update(file.read_bytes())
    return digest.hexdigest()


class _DataUnpickler(pickle.Unpickler):
    """Builds compat's own data classes and nothing else, so a cache entry can run no code."""

    def find_class(self, module: str, name: str) -> type:
        found = super().find_class(module, name) if module.startswith(_DATA_MODULES) else None
        if not (isinstance(found, type) and found.__module__ == module):
            raise pickle.UnpicklingError(f"{module}.{name} is not data")
        return found


def unpickle(data: bytes) -> Any:
    return _DataUnpickler(io.BytesIO(data)).load()


FileIdentity = tuple[int, ...] | None


def file_identity(path: str) -> FileIdentity:
    """What changes with a file or with a folder's listing. None if there is no such path."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    # The status-change time is the one that no tool can set back.
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
