"""The one way in which a scan touches files. It remembers each, so that a change is noticed."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Mapping

from compat.cache import FileIdentity, file_identity

LARGEST_SOURCE = 32 * 2**20


def _is_plain(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_file() or entry.is_dir()
    except OSError:  # A loop of links.
        return False


def _ancestors(paths: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for path in paths:
        while (path := os.path.dirname(path)) not in found:
            found.add(path)
    return found


class Disk:
    """The files of an environment, as they are or as they would be after some installs."""

    def __init__(self) -> None:
        self.watched: dict[str, FileIdentity] = {}
        self._listings: dict[str, dict[str, bool]] = {}
        self._hidden: set[str] = set()
        self._placed: dict[str, str] = {}
        self._placed_in: dict[str, dict[str, bool]] = {}

    def hide(self, removed: Iterable[str], kept: Iterable[str]) -> None:
        """Take files away, with the folders in which nothing is kept."""
        gone, staying = set(removed), set(kept)
        self._hidden |= (gone | _ancestors(gone)) - staying - _ancestors(staying)
        self._listings.clear()

    def place(self, files: Mapping[str, str]) -> None:
        """Show each real file (a value) at another path (its key)."""
        self._placed |= files
        for paths, is_folder in (files, False), (_ancestors(files), True):
            for folder, name in map(os.path.split, paths):
                self._placed_in.setdefault(folder, {})[name] = is_folder
        self._listings.clear()

    def watch(self, path: str) -> str:
        """Note that the result depends on a file, and return where it really is."""
        real = self._placed.get(path, path)
        if real not in self.watched:
            self.watched[real] = file_identity(real)
        return real

    def listing(self, folder: str) -> dict[str, bool]:
        """Each name in a folder, and whether it is a folder. Pipes and devices are left out."""
        if folder not in self._listings:
            found = {}
            with (
                contextlib.suppress(OSError, ValueError),
                os.scandir(self.watch(folder)) as entries,
            ):
                for entry in entries:
                    if _is_plain(entry) and entry.path not in self._hidden:
                        found[entry.name] = entry.is_dir()
            self._listings[folder] = found | self._placed_in.get(folder, {})
        return self._listings[folder]

    def is_file(self, path: str) -> bool:
        folder, name = os.path.split(path)
        return self.listing(folder).get(name) is False

    def read(self, path: str) -> bytes | None:
        """A file of at most LARGEST_SOURCE bytes; None if it is larger or cannot be read."""
        if not self.is_file(path):
            return None
        try:
            with open(self.watch(path), "rb") as file:
                return file.read() if os.fstat(file.fileno()).st_size <= LARGEST_SOURCE else None
        except OSError:
            return None

    def walk(self, folder: str, most: int) -> list[str]:
        """Up to `most` files below a folder, hidden ones and bytecode aside."""
        files: list[str] = []
        folders, seen = [folder], set()
        while folders and len(files) < most:
            current = folders.pop()
            if (real := os.path.realpath(current)) in seen:
                continue
            seen.add(real)
            for name, is_folder in sorted(self.listing(current).items()):
                if name[:1] != "." and name != "__pycache__":
                    (folders if is_folder else files).append(os.path.join(current, name))
        return files[:most]
