"""The files that a build sees, as far as they are the project's own or were written by it."""

from __future__ import annotations

import glob
import os
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import NamedTuple

from compat.inputs.manifest import Step
from compat.inputs.recipes.words import Word, is_known

_MOST_FOLDERS_UP = 5
_MOST_LOOKUPS = 2000  # For one path, through copies of copies.


@dataclass(frozen=True)
class BuildFile:
    """A file's content: that of a file on disk, then some lines. With neither, it is unknown."""

    path: str | None = None
    lines: tuple[Word, ...] | None = None
    step: Step | None = None  # What installing it does, where a tool made it from a project.
    cloned: bool = False  # It is in another repository.
    url: str = ""  # Where it was downloaded from.

    @property
    def is_known(self) -> bool:
        return bool(self.path or self.step) or self.lines is not None


class _Copy(NamedTuple):
    destination: str
    source: str  # It may be a pattern.
    origin: FileTree | None  # None: the build context.


@dataclass
class FileTree:
    """The paths of one stage of a build. Later writes and copies hide earlier ones."""

    contexts: Sequence[str]  # The folders on disk that may be the build context, likeliest first.
    _events: list[_Copy | tuple[str, BuildFile]] = field(default_factory=list)

    def branched(self) -> FileTree:
        return FileTree(self.contexts, [*self._events])

    def copy(self, source: str, destination: str, origin: FileTree | None) -> None:
        """Copy a file, or what a folder holds, from the build context or from other files."""
        self._events.append(
            _Copy(destination, posixpath.normpath(f"/{source}".replace("//", "/")), origin)
        )

    def write(self, path: str, file: BuildFile) -> None:
        """Put a file at a path. An unknown one also hides what is below that path."""
        self._events.append((path, file))

    def find(self, path: str) -> BuildFile | None:
        """The file at a path; None if nothing tells of one."""
        return self._find(path, iter(range(_MOST_LOOKUPS))) if is_known(path) else BuildFile()

    def _find(self, path: str, budget: Iterator[int]) -> BuildFile | None:
        for event in reversed(self._events):
            if isinstance(event, _Copy):
                for source in _sources(event, path):
                    if next(budget, None) is None:
                        return BuildFile()
                    found = (
                        event.origin._find(source, budget) if event.origin else self._own(source)
                    )
                    if found:
                        return found
            elif event[0] == path or (is_below(path, event[0]) and not event[1].path):
                return event[1]
        return None

    def _own(self, source: str) -> BuildFile | None:
        for context in self.contexts:
            path = os.path.normpath(os.path.join(context, source.lstrip("/")))
            pattern = os.path.normpath(os.path.join(glob.escape(context), source.lstrip("/")))
            matches = [path] if os.path.isfile(path) else sorted(glob.glob(pattern))[:2]
            if len(matches) == 1 and os.path.isfile(matches[0]):
                return BuildFile(matches[0])
        return None


def _sources(copy: _Copy, path: str) -> Iterator[str]:
    """The paths that a copy may have taken a path from."""
    if path == copy.destination:
        yield copy.source
    elif is_below(path, copy.destination):
        rest = posixpath.relpath(path, copy.destination)
        folder, name = posixpath.split(copy.source)
        if fnmatchcase(rest, name):
            yield posixpath.join(folder, rest)
        yield posixpath.join(copy.source, rest)


def is_below(path: str, folder: str) -> bool:
    return path.startswith(folder.rstrip("/") + "/")


def folders_up(file: str) -> list[str]:
    """A file's folder, and those above it that are surely of the same project."""
    folders = [os.path.dirname(file) or "."]
    for _ in range(_MOST_FOLDERS_UP):
        if os.path.exists(os.path.join(folders[-1], ".git")) or os.path.samefile(folders[-1], "."):
            return folders
        folders.append(os.path.normpath(os.path.join(folders[-1], os.pardir)))
    is_dockers = "docker" in os.path.basename(os.path.abspath(folders[0])).lower()
    return folders[: 1 + is_dockers]
