"""What a command leaves in the working folder, where that changes how its next run ends."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from itertools import islice

from compat.model.errors import CompatError

_MARKS_OF_TOOLS = {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"}
_OF_TOOLS = (".git", ".hg", "__pycache__")
_MOST_FOLDERS = 20_000


def own_folders() -> Iterator[tuple[str, list[str]]]:
    """The working folder and those below it with their entries, less environments and caches."""
    for folder, folders, files in islice(os.walk(os.curdir), _MOST_FOLDERS):
        if folder != os.curdir and not _MARKS_OF_TOOLS.isdisjoint((*files, *folders)):
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if name not in _OF_TOOLS)
        yield folder, [*folders, *sorted(files)]


class Leftovers:
    """The paths that the first run made. Nothing is touched before `set_aside`."""

    def __init__(self) -> None:
        self._before = {folder: {*names} for folder, names in own_folders()}
        self.paths: list[str] = []
        self.kept_in: str | None = None  # Where the first run's are, once they are set aside.

    def note_first_run(self) -> None:
        self.paths = [
            os.path.normpath(os.path.join(folder, name))
            for folder, names in own_folders()
            if folder in self._before
            for name in names
            if name not in self._before[folder]
            if not os.path.exists(os.path.join(folder, name, "CACHEDIR.TAG"))
        ]

    def set_aside(self) -> None:
        """Move them away, since something else may have made one meanwhile."""
        try:
            self.kept_in = os.path.relpath(tempfile.mkdtemp(prefix="compat-left-", dir=os.curdir))
            for path in filter(os.path.lexists, self.paths):
                os.makedirs(
                    os.path.dirname(place := os.path.join(self.kept_in, path)), exist_ok=True
                )
                os.rename(path, place)
        except OSError as error:
            raise CompatError(f"cannot set {error.filename} aside: {error.strerror}") from error

    def clear(self) -> None:
        """After a later run, delete what it made of them again."""
        for path in filter(os.path.lexists, self.paths if self.kept_in else ()):
            if os.path.isdir(path) and not os.path.islink(path):
                shutil.rmtree(path, ignore_errors=True)
            else:
                os.unlink(path)
