"""Find and read the user's own files: those that `--code` names."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.util import decode_source

from compat.model.errors import CompatError
from compat.model.modules import is_environment
from compat.model.release import Location
from compat.model.secrets import redact
from compat.model.target import NotChecked
from compat.symbols.disk import LARGEST_SOURCE, Disk
from compat.symbols.notebooks import code_cells
from compat.symbols.source.summary import Summary
from compat.symbols.sources import Sources

MOST_FILES = 20_000
_SUFFIXES = (".py", ".ipynb")
_IMPORTABLE = (".py", ".so", ".pyd", ".pyx")
_NOT_OWN = frozenset({"__pycache__", "build", "dist", "node_modules", "site-packages"})


@dataclass
class OwnFile:
    """A script or a notebook. The last four fields are set as it is read."""

    path: str
    shown: str  # As the user would type it.
    root: str  # The folder that `--code` named, or the file's own.
    parts: tuple[str, ...]  # Of its path from there, without `.py`.
    named: bool = False  # It was given itself, and not found in a folder.
    text: str | None = None  # Its Python.
    lines: list[tuple[int, str]] = field(default_factory=list)  # A notebook's: number and text.
    installs: bool = False  # It installs packages itself.
    not_checked: list[NotChecked] = field(default_factory=list)

    @property
    def is_notebook(self) -> bool:
        return self.path.lower().endswith(".ipynb")

    def location(self, line: int) -> Location:
        """Where a line of `text` is in the file."""
        self.lines = self.lines or [*enumerate((self.text or "").split("\n"), 1)]
        number, text = self.lines[line - 1] if 0 < line <= len(self.lines) else (1, "")
        return Location(self.shown, number, len(text) - len(text.lstrip()) + 1, redact(text))


class OwnCode:
    """The files named, and the scripts and notebooks in the folders named.

    It notes the folders that it lists and the words that are looked for in the files, so that a
    later scan can tell what an edit may have changed.
    """

    def __init__(self, paths: Sequence[str], disk: Disk, sources: Sources) -> None:
        self._disk, self._sources = disk, sources
        self.files: dict[str, OwnFile] = {}
        self.listed: set[str] = set()
        self.sought: set[str] = set()
        self._read: set[str] = set()
        self._beside = cache(self._folders_beside)
        self._modules_in = cache(self._module_files)
        for given in paths:
            self._add(given)

    def _add(self, given: str) -> None:
        root = os.path.realpath(given) if "\0" not in given else ""
        if os.path.isfile(root):
            folder, name = os.path.split(root)
            file = OwnFile(root, given, folder, (name.removesuffix(".py"),))
            self.files.setdefault(root, file).named = True
            return
        if not os.path.isdir(root):
            raise CompatError(f"--code {given}: no such file or folder")
        start = len(os.path.join(root, ""))
        for path in self._below(root, set()):
            shown = os.path.normpath(os.path.join(given, path[start:]))
            parts = tuple(path[start:].removesuffix(".py").split(os.sep))
            self.files.setdefault(path, OwnFile(path, shown, root, parts))
            if len(self.files) > MOST_FILES:
                raise CompatError(f"--code {given}: more than {MOST_FILES:,} files")

    def _below(self, folder: str, seen: set[str]) -> Iterator[str]:
        listing = self._listing(folder)
        if (real := os.path.realpath(folder)) in seen or (seen and is_environment(listing)):
            return
        seen.add(real)
        for name, is_folder in sorted(listing.items()):
            if is_folder and name[0] != "." and name not in _NOT_OWN:
                yield from self._below(os.path.join(folder, name), seen)
            elif not is_folder and name[0] != "." and name.lower().endswith(_SUFFIXES):
                yield os.path.join(folder, name)

    def _listing(self, folder: str) -> dict[str, bool]:
        self.listed.add(folder)
        return self._disk.listing(folder)

    def folders_beside(self, path: str) -> list[str]:
        """The user's folders in which a file may find a module before an installed one."""
        file, folder = self.files.get(path), os.path.dirname(path)
        return self._beside(folder, file.root) if file else [folder]

    def _folders_beside(self, folder: str, root: str) -> list[str]:
        folders = [folder, root, os.path.join(root, "src"), os.getcwd()]
        while "__init__.py" in self._listing(folder) and folder != os.path.dirname(folder):
            folders.append(folder := os.path.dirname(folder))
        self.listed.update(folders)
        return list(dict.fromkeys(folders))

    def is_beside(self, path: str, module: str) -> bool:
        """Whether a file finds a top-level module among the user's own."""
        return any(
            module in self._modules_in(folder) or self._is_package(folder, module)
            for folder in self.folders_beside(path)
        )

    def _module_files(self, folder: str) -> set[str]:
        names = self._listing(folder)
        return {name.partition(".")[0] for name in names if name.endswith(_IMPORTABLE)}

    def _is_package(self, folder: str, name: str) -> bool:
        if not self._listing(folder).get(name):
            return False
        return any(inner.endswith(".py") for inner in self._listing(os.path.join(folder, name)))

    def read(self, path: str) -> OwnFile | None:
        """The file at a path, with its text if it is readable. None if it is not the user's."""
        file = self.files.get(path)
        if file and path not in self._read:
            self._read.add(path)
            try:
                if (data := self._disk.read(path)) is None:
                    raise ValueError(f"it is unreadable, or larger than {LARGEST_SOURCE >> 20} MB")
                file.text = decode_source(
                    self._join_cells(file, data) if file.is_notebook else data
                )
            except (ValueError, SyntaxError, LookupError) as error:
                file.not_checked.append(NotChecked(file.shown, str(error)))
        return file

    def summary(self, file: OwnFile) -> Summary | None:
        """A file's summary, with function bodies. If there is none, the file notes why."""
        self.read(file.path)
        if file.text is None:
            return None
        data = file.text.encode() if file.is_notebook else self._disk.read(file.path)
        if isinstance(summary := self._sources.whole(data or b""), str):
            file.not_checked.append(NotChecked(file.shown, summary))
            file.text = None
            return None
        return summary

    def _join_cells(self, file: OwnFile, data: bytes) -> bytes:
        from json import detect_encoding

        parts = []
        for cell in code_cells(data.decode(detect_encoding(data))):
            code = cell.without_magics().encode(errors="replace")
            if isinstance(problem := self._sources.whole(code), str):
                reason = f"code cell {cell.number}, {problem}"
                file.not_checked.append(NotChecked(file.shown, reason))
                code = b"\n" * code.count(b"\n")
            parts.append(code)
            file.lines += zip(cell.file_lines, cell.text.split("\n"), strict=True)
            file.installs |= cell.installs
        return b"\n".join(parts)

    def texts_with(self, phrase: str) -> list[bytes]:
        """The text of each file that has a phrase. The phrase's last word is noted as sought."""
        self.sought.update(re.findall(r"\w+", phrase)[-1:])
        wanted = phrase.encode(errors="replace")
        return [text for text in self._texts if wanted in text]

    @cached_property
    def _texts(self) -> list[bytes]:
        files = filter(None, map(self.read, self.files))
        return [file.text.encode(errors="replace") for file in files if file.text]
