"""A copy of an environment's folders that can be put back exactly, with no index at hand.

Files are hard links where the disk allows: installers replace files and do not write into them.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

_FOLDER = ".compat-saved"


class Saved:
    """A copy of an environment's `folders`, which are inside `prefix`. It is kept beside them."""

    def __init__(self, prefix: Path, folders: Sequence[Path]) -> None:
        self.path = prefix / _FOLDER
        self._pairs = [(folder, self.path / folder.relative_to(prefix)) for folder in folders]
        self._whole = self.path / "whole"

    @property
    def exists(self) -> bool:
        return self._whole.exists()

    def save(self) -> None:
        self.discard()
        try:
            for folder, copy in self._pairs:
                _mirror(folder, copy)
            self._whole.touch()
        except BaseException:
            self.discard()
            raise

    def restore(self) -> None:
        for folder, copy in self._pairs:
            _mirror(copy, folder)
        self.discard()

    def discard(self) -> None:
        self._whole.unlink(missing_ok=True)
        shutil.rmtree(self.path, ignore_errors=True)


def _mirror(source: Path, destination: Path) -> None:
    """Make one folder hold what the other does, touching only what differs."""
    destination.mkdir(parents=True, exist_ok=True)
    wanted = {entry.name: entry for entry in os.scandir(source)}
    present = set()
    for entry in list(os.scandir(destination)):
        if entry.name in wanted and _same(entry, wanted[entry.name]):
            present.add(entry.name)
        elif entry.is_dir(follow_symlinks=False):
            shutil.rmtree(entry.path)
        else:
            os.unlink(entry.path)
    for name, entry in wanted.items():
        if entry.is_dir(follow_symlinks=False):
            _mirror(source / name, destination / name)
        elif name not in present:
            _duplicate(entry, destination / name)


def _same(first: os.DirEntry[str], second: os.DirEntry[str]) -> bool:
    if first.is_dir(follow_symlinks=False) or second.is_dir(follow_symlinks=False):
        return first.is_dir(follow_symlinks=False) and second.is_dir(follow_symlinks=False)
    if first.is_symlink() or second.is_symlink():
        both = first.is_symlink() and second.is_symlink()
        return both and os.readlink(first.path) == os.readlink(second.path)
    one, other = first.stat(), second.stat()
    return (one.st_size, one.st_mtime_ns) == (other.st_size, other.st_mtime_ns)


def _duplicate(entry: os.DirEntry[str], path: Path) -> None:
    if not entry.is_symlink():
        try:
            os.link(entry.path, path)
            return
        except OSError:
            pass  # Another disk, or one without links.
    shutil.copy2(entry.path, path, follow_symlinks=False)
