"""The on-disk cache. It only ever saves time: every failure to read or write it is a miss."""

from __future__ import annotations

import atexit
import contextlib
import enum
import functools
import hashlib
import io
import os
import pickle
import re
import stat
import threading
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import packaging

from compat.model.errors import CompatError

# What each section holds. A section's folder may add the version of its format: `wheels-4`.
KINDS = {
    "wheels": "sources of wheels",
    "natives": "native files of wheels",
    "sources": "summaries of sources",
    "channels": "index replies",
    "listings": "index replies",
    "metadata": "index replies",
    "pins": "index replies",
    "evidence": "results",
    "probes": "results",
    "reports": "results",
    "runs": "results",
}
_DEFAULT_MEGABYTES = 1000
_KEY = re.compile(r"[0-9a-f]{24,64}(\.used|(\.\d+){2}\.tmp)?")
_CHECKSUM_BYTES = 4
_DATA_MODULES = (
    "compat.model.",
    "compat.symbols.source.",
    "compat.symbols.finder",
    "compat.evidence.",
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


def key_of(question: object) -> str:
    """The key of an entry, from a value whose `repr` tells it from every other."""
    return hashlib.sha256(ascii(question).encode()).hexdigest()[:32]


def load(section: str, key: str, *, touch: bool = False) -> bytes | None:
    """An entry, or None if it is missing or damaged. `key` is a hexadecimal digest.

    With `touch` it counts as new again, and so is among the last to make room.
    """
    try:
        stored = (path := cache_dir() / section / key).read_bytes()
    except OSError:
        return None
    if touch:
        with contextlib.suppress(OSError):
            os.utime(path)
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
    else:
        _trim_at_exit(cache_dir())


@functools.cache
def _trim_at_exit(folder: Path) -> None:
    atexit.register(trim, folder, size_limit())


def size_limit() -> int:
    """In bytes: `$COMPAT_CACHE_MB`, or else the default."""
    chosen = os.environ.get("COMPAT_CACHE_MB", "").strip()
    if chosen and not re.fullmatch("[0-9]{1,9}", chosen):
        raise CompatError(f"COMPAT_CACHE_MB={chosen}: expected a whole number of megabytes")
    return int(chosen or _DEFAULT_MEGABYTES) * 10**6


class Stored(NamedTuple):
    """An entry of the cache."""

    used: float
    size: int
    kind: str  # A value of KINDS.
    path: Path


def entries(folder: Path) -> Iterator[Stored]:
    """What compat has stored in a cache folder, which may hold other things too."""
    for section, kind in KINDS.items():
        named = (each for each in folder.glob(f"{section}*") if each.is_dir())
        ours = (each for each in named if re.fullmatch(rf"{section}(-\d+)?", each.name))
        for path in (path for each in ours for path in each.iterdir()):
            with contextlib.suppress(OSError):
                if _KEY.fullmatch(path.name):
                    # An earlier release kept each wheel as a folder.
                    files = path.rglob("*") if path.is_dir() else [path]
                    size = sum(file.lstat().st_size for file in files)
                    yield Stored(path.lstat().st_mtime, size, kind, path)


def trim(folder: Path, limit: int) -> int:
    """Delete the entries that were used longest ago, down to a size. Returns the bytes freed."""
    import shutil

    total = freed = 0
    with contextlib.suppress(OSError):
        for entry in sorted(entries(folder), reverse=True):
            if (total := total + entry.size) > limit or not limit:
                with contextlib.suppress(OSError):
                    (shutil.rmtree if entry.path.is_dir() else os.unlink)(entry.path)
                    freed += entry.size
    return freed


def code_version(*parts: str) -> str:
    """A digest of the code in those folders of the package, to date what that code cached."""
    return "".join(map(_folder_version, parts)) + packaging.__version__  # Its objects are pickled.


@functools.cache
def _folder_version(part: str) -> str:
    package = os.path.dirname(__file__)
    walk = os.walk(os.path.join(package, part))
    files = sorted(os.path.join(top, n) for top, _, names in walk for n in names if n[-3:] == ".py")
    digest = hashlib.sha256()
    for path in (os.path.join(package, "__init__.py"), *files):
        with open(path, "rb", buffering=0) as file:
            digest.update(file.read())
    return digest.hexdigest()[:24]


class _DataUnpickler(pickle.Unpickler):
    """Builds compat's own data classes and nothing else, so a cache entry can run no code."""

    def find_class(self, module: str, name: str) -> type:
        found = super().find_class(module, name) if module.startswith(_DATA_MODULES) else None
        if not (isinstance(found, type) and found.__module__ == module and _is_data(found)):
            raise pickle.UnpicklingError(f"{module}.{name} is not data")
        return found


def _is_data(kind: type) -> bool:
    is_record = issubclass(kind, tuple | enum.Enum) or hasattr(kind, "__dataclass_fields__")
    return is_record or kind.__module__.startswith("packaging.")


def unpickle(data: bytes) -> Any:
    return _DataUnpickler(io.BytesIO(data)).load()


FileIdentity = tuple[int, ...] | None


def file_identity(path: str) -> FileIdentity:
    """What changes with a file or with a folder's listing. None if there is no such path."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    # No tool can set the status-change time back. But it moves with each new hard link, and uv
    # links one file into every environment that has the package.
    if status.st_nlink > 1 and not stat.S_ISDIR(status.st_mode):
        return status.st_ino, status.st_size, status.st_mtime_ns
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
