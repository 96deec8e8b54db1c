"""Replace a user's files whole, keeping their owner, permissions and links."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from compat.model.errors import CompatError


def replace_files(contents: Mapping[Path, bytes]) -> None:
    """Every new content is written in full before any takes an old one's place."""
    ready: dict[Path, Path | None] = {}
    path = Path()
    try:
        for path, content in contents.items():
            if path.exists() and not os.access(path, os.W_OK):
                raise CompatError(f"{path} is read-only, so nothing was changed")
            ready[path] = _successor(path.resolve(), content) if path.exists() else None
        for path, successor in ready.items():
            if successor:
                successor.replace(path.resolve())
            else:
                path.write_bytes(contents[path])
    except OSError as error:
        raise CompatError(f"cannot write {path}: {error.strerror}") from error
    finally:
        for successor in filter(None, ready.values()):
            successor.unlink(missing_ok=True)


def _successor(path: Path, content: bytes) -> Path | None:
    """A new file that can take this one's place. None if only writing into it keeps all of it."""
    old = path.stat()
    if old.st_nlink > 1 or not os.access(path.parent, os.W_OK):
        return None
    handle, scratch = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(handle)
        if hasattr(os, "chown"):
            os.chown(scratch, old.st_uid, old.st_gid)
        shutil.copystat(path, scratch)
        os.utime(scratch)
    except BaseException as error:
        os.unlink(scratch)
        if isinstance(error, PermissionError):  # It is someone else's.
            return None
        raise
    return Path(scratch)
