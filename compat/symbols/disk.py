"""The one way in which a scan touches files. It remembers each, so that a change is noticed."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from compat.binary.bounded import Buffer, mapped
from compat.cache import FileIdentity, file_identity
from compat.model.modules import is_extension

if TYPE_CHECKING:
    from compat.index.wheels import Wheel

LARGEST_SOURCE = 32 * 2**20
_PYTHON = (".py", ".pyi")
# No such folder can exist: Windows allows no `|` in a name.
NOWHERE = os.path.join(os.path.abspath("\\|" if os.name == "nt" else os.devnull), "compat")
_LARGEST_EXTENSION, _LARGEST_LIBRARY = 32 * 2**20, 4 * 2**20  # As the wheel has them.


class Member(NamedTuple):
    """A file of a release that is not installed."""

    wheel: Wheel
    name: str

    @property
    def is_affordable(self) -> bool:
        """Whether it is a native file that is worth fetching whole."""
        span = self.wheel.natives.get(self.name)
        largest = _LARGEST_EXTENSION if is_extension(self.name) else _LARGEST_LIBRARY
        return span is not None and span.packed_size <= largest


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

    def __init__(self, respell: Callable[[bytes], bytes] | None = None) -> None:
        """`respell` turns Python that is too new for compat's own parser into what it reads."""
        self._respell = respell
        self._unpacked: dict[str, bytes | None] = {}
        self.watched: dict[str, FileIdentity] = {}
        self._listings: dict[str, dict[str, bool]] = {}
        self._hidden: set[str] = set()
        self._placed: dict[str, Member] = {}
        self._placed_in: dict[str, dict[str, bool]] = {}
        self._native = lru_cache(maxsize=8)(lambda member: member.wheel.native(member.name))
        self._resources = contextlib.ExitStack()

    def hide(self, removed: Iterable[str], kept: Iterable[str]) -> None:
        """Take files away, with the folders in which nothing is kept."""
        gone, staying = set(removed), set(kept)
        self._hidden |= (gone | _ancestors(gone)) - staying - _ancestors(staying)
        self._listings.clear()

    def place(self, files: Mapping[str, Member]) -> None:
        """Show members of wheels at those paths."""
        self._placed |= files
        for paths, is_folder in (files, False), (_ancestors(files), True):
            for folder, name in map(os.path.split, paths):
                self._placed_in.setdefault(folder, {})[name] = is_folder
        self._listings.clear()

    def watch(self, path: str) -> str:
        """Note that the result depends on a file, and return its path."""
        if path not in self.watched and path not in self._placed and not path.startswith(NOWHERE):
            self.watched[path] = file_identity(path)
        return path

    def member(self, path: str) -> Member | None:
        """Where a file is from, if it is not installed."""
        return self._placed.get(path)

    @contextlib.contextmanager
    def mapped(self, path: str) -> Iterator[Buffer]:
        """A native file's bytes, or none if it is too large to fetch. Raises OSError."""
        if member := self._placed.get(path):
            yield self._native(member) if member.is_affordable else b""
        else:
            with mapped(self.watch(path)) as data:
                yield data

    @cached_property
    def copies(self) -> str:
        """The folder in which other programs find the placed sources, once they are written."""
        import tempfile

        folder = tempfile.TemporaryDirectory(prefix="compat-")
        return os.path.realpath(self._resources.enter_context(folder))

    def outside_path(self, path: str) -> str:
        """The path by which another program finds a file, after `write_copies`."""
        member = self._placed.get(path)
        return os.path.join(self.copies, *member.name.split("/")) if member else self.watch(path)

    def sources(self, *, every: bool) -> list[str]:
        """The placed sources: `every` one, or the stubs and those that were read."""
        if every:
            return [path for path in self._placed if f"{os.sep}tests{os.sep}" not in path]
        folders = _ancestors(self._unpacked)
        return [
            path
            for path in self._placed
            if path in self._unpacked
            or (path.endswith((".pyi", "py.typed")) and os.path.dirname(path) in folders)
        ]

    def write_copies(self, paths: Iterable[str]) -> None:
        """Write those of the placed sources. Raises OSError."""
        made = {self.copies}
        for path in paths:
            if path in self._placed and (data := self._bytes(path)) is not None:
                copy = self.outside_path(path)
                if (folder := os.path.dirname(copy)) not in made:
                    os.makedirs(folder, exist_ok=True)
                    made.add(folder)
                with open(copy, "wb", buffering=0) as file:
                    file.write(data)

    def close(self) -> None:
        self._resources.close()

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
        if path not in self._unpacked:
            data = self._bytes(path)
            if data and self._respell and path.endswith(_PYTHON):
                data = self._respell(data)
            if path not in self._placed:
                return data
            self._unpacked[path] = data
        return self._unpacked[path]

    def fetch(self, paths: Iterable[str]) -> None:
        """Have those of the placed native files fetched together, and not one by one."""
        members = (m for m in map(self._placed.get, paths) if m and m.is_affordable)
        for wheel, group in groupby(members, lambda member: member.wheel):
            wheel.fetch([member.name for member in group])

    def _bytes(self, path: str) -> bytes | None:
        if member := self._placed.get(path):
            packed = member.wheel.sources.get(member.name)
            return (
                member.wheel.read(member.name) if packed and packed[0] <= LARGEST_SOURCE else None
            )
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
