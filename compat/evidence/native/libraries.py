"""The native files of an environment, and which of them link which."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from compat.binary.bounded import MalformedBinary, mapped
from compat.binary.digests import Linkage, linkage
from compat.binary.elf import Elf
from compat.binary.numpy_abi import NumpyUse
from compat.model.modules import FOR_ONE_PYTHON, is_extension, is_native
from compat.model.target import NotChecked, Target
from compat.symbols.contents import Contents
from compat.symbols.disk import Member

_ENDINGS = {"windows": (".pyd", ".dll"), "macos": (".so", ".dylib")}
IN_TESTS = re.compile(r"(?:^|/)tests?/")
_RUNTIME = re.compile(
    r"(?i)[./](?:dy)?libs/|/(?:msvc|vc|concrt|ucrt|api-ms-|python\d|zlib"
    r"|lib(?:i?omp|c\+\+|z\.|ssl|crypto))[^/]*$"
)
_ORIGIN = re.compile(r"\$\{?ORIGIN\}?")
_SYSTEM_FOLDERS = ("/lib64", "/usr/lib64", "/lib", "/usr/lib")
_LOADER_SETTINGS = "/etc/ld.so.conf.d/*.conf"


@dataclass(eq=False)
class NativeFile:
    path: str
    owner: str
    numpy: NumpyUse | None = None
    needed: tuple[str, ...] = ()
    search_path: tuple[str, ...] = ()
    version_needs: dict[str, list[str]] = field(default_factory=dict)
    unread: bool = False  # It is in a wheel, and was not fetched.

    @property
    def error(self) -> str:
        """The class of what importing it raises, if it is broken."""
        return "ValueError" if self.numpy and self.numpy.checks_sizes else "ImportError"


class NativeFiles:
    def __init__(self, contents: Contents) -> None:
        self.contents, self._interpreter = contents, contents.interpreter
        self.by_path: dict[str, NativeFile] = {}
        self.by_owner: dict[str, list[NativeFile]] = {}
        self.not_checked: list[NotChecked] = []
        self.are_elf = True
        self._by_name: dict[str, list[NativeFile]] = {}
        self._links: dict[NativeFile, list[NativeFile]] = {}

    def _candidates(self, target: Target) -> list[tuple[str, str]]:
        """The owner and path of each native file that this Python could load."""
        endings = _ENDINGS.get((target.platform or "").partition("-")[0])
        suffixes = self._interpreter.extension_suffixes
        return [
            (owner, path)
            for owner, files in self.contents.files.items()
            for relative, path in files.items()
            if is_native(relative)
            and (relative.endswith(endings) if endings else ".so" in relative)
            and not IN_TESTS.search(relative)
            and ((tag := FOR_ONE_PYTHON.search(relative)) is None or tag[0] in suffixes)
        ]

    def read_all(self, target: Target, minimum: bool) -> None:
        """Read each native file that this Python could load. `minimum` is as for `numpy_use`."""
        self.are_elf = not (target.platform or "").startswith(tuple(_ENDINGS))
        disk, candidates = self.contents.disk, self._candidates(target)
        members = {path: member for _, path in candidates if (member := disk.member(path))}
        fetched: dict[str, Linkage | str] = {}
        if members:
            from compat.evidence.native.fetching import fetched_linkages

            fetched = fetched_linkages(members, target, self.contents, minimum)
        for owner, path in candidates:
            if path in members and path not in fetched:
                self._add(NativeFile(path, owner, unread=True))
                self._note_unread(owner, members[path])
                continue
            found = fetched.get(path) or self._installed(path, minimum)
            if isinstance(found, str):
                self.not_checked.append(NotChecked(owner, f"{self.contents.shown(path)}: {found}"))
            elif found and (found[0] is None or self._machine in (None, found[0])):
                _, needed, search_path, versions, numpy = found
                use = numpy and NumpyUse(*numpy)
                self._add(NativeFile(path, owner, use, needed, search_path, versions))

    def _installed(self, path: str, minimum: bool) -> Linkage | str | None:
        if not self.contents.disk.is_file(path):
            return None
        try:
            with self.contents.disk.mapped(path) as data:
                return linkage(data, minimum=minimum) if data else None
        except (OSError, ValueError) as error:
            return str(getattr(error, "strerror", error))

    def _note_unread(self, owner: str, member: Member) -> None:
        if is_extension(member.name) and not (member.is_affordable or member.wheel.borrowed):
            self.not_checked.append(NotChecked(owner, f"{member.name} is too large to fetch"))

    def _add(self, library: NativeFile) -> None:
        path, owner = library.path, library.owner
        self.by_path[path] = library
        self.by_owner.setdefault(owner, []).append(library)
        self._by_name.setdefault(os.path.basename(path), []).append(library)

    @cached_property
    def _machine(self) -> int | None:
        try:
            with mapped(self._interpreter.executable) as data:
                return Elf(data).machine
        except (OSError, ValueError, MalformedBinary):
            return None

    def folders_of(self, library: NativeFile) -> list[str]:
        """Where its own RPATH or RUNPATH sends the loader."""
        origin = os.path.dirname(library.path)
        return [os.path.normpath(_ORIGIN.sub(lambda _: origin, f)) for f in library.search_path]

    def links(self, library: NativeFile) -> list[NativeFile]:
        """The installed libraries that it names. Packages load by name those on no search path."""
        if library not in self._links:
            found = self._links[library] = []
            for name in library.needed:
                paths = (os.path.join(folder, name) for folder in self.folders_of(library))
                if near := next(filter(None, map(self.by_path.get, paths)), None):
                    found.append(near)
                elif (namesakes := self._by_name.get(name)) and not any(self.outside(name)):
                    own = [other for other in namesakes if other.owner == library.owner]
                    found += own[:1] or (namesakes if self.are_elf else self._meant(namesakes))
        return self._links[library]

    def _meant(self, namesakes: list[NativeFile]) -> list[NativeFile]:
        """The one package's library of that name. Many ship a runtime that the system has too."""
        is_own = len(namesakes) == 1 and not _RUNTIME.search(self.contents.shown(namesakes[0].path))
        return namesakes if is_own else []

    def closure(self, library: NativeFile) -> list[NativeFile]:
        """A native file and all that it loads."""
        found = [library]
        for member in found:
            found += (link for link in self.links(member) if link not in found)
        return found

    def outside(self, name: str) -> Iterator[str]:
        """The copies of a library that the loader may find outside the packages."""
        paths = (os.path.join(folder, name) for folder in self._system_folders)
        return (path for path in paths if os.path.isfile(self.contents.disk.watch(path)))

    @cached_property
    def _system_folders(self) -> list[str]:
        if not self._interpreter.executable:  # The target is another machine, for all we know.
            return []
        disk = self.contents.disk
        folders = os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
        folders += map(os.path.dirname, re.split("[ :]", os.environ.get("LD_PRELOAD", "")))
        folders += (
            os.path.join(p, "lib")
            for p in (self._interpreter.prefix, self._interpreter.base_prefix)
        )
        for settings in sorted(glob.glob(_LOADER_SETTINGS)):
            folders += os.fsdecode(disk.read(settings) or b"").split()
        return [folder for folder in (*folders, *_SYSTEM_FOLDERS) if os.path.isabs(folder)]
