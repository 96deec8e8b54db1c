"""Find a module's file as the target's import system would."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from compat.symbols.contents import Contents
from compat.symbols.source.steps import ImportedName

# "opaque" is there and cannot be read: bytecode, a zip's member, or what other code serves.
ModuleKind = Literal["source", "extension", "namespace", "stdlib", "opaque"]

_IMPORTED = re.compile(r"""(?:import\s+|__import__\(["'])(\w+)""")
_QUOTED = re.compile(r"""["']([A-Za-z_]\w*)[."']""")


@dataclass(frozen=True)
class Spec:
    """Where a module is."""

    name: str
    kind: ModuleKind
    path: str = ""
    folders: tuple[str, ...] = ()  # Those of its submodules.
    owner: str | None = None  # Its distribution.

    def absolute(self, level: int, module: str) -> str | None:
        """The full name of what it imports; None if that is above the top-level package."""
        if not level:
            return module
        package = self.name.split(".")[: None if self.folders else -1]
        if level > len(package):
            return None
        return ".".join(filter(None, (*package[: len(package) - level + 1], module)))


class Finder:
    def __init__(self, contents: Contents) -> None:
        self._contents, self._disk = contents, contents.disk
        self._interpreter = interpreter = contents.interpreter
        self._specs: dict[str, Spec | None] = {}
        stdlib = os.path.realpath(interpreter.stdlib)
        beside = (os.path.join(stdlib, os.pardir, "DLLs"), os.path.join(stdlib, "lib-dynload"))
        self._stdlib = {stdlib, *map(os.path.realpath, beside)}
        self._stdlib |= {
            p for p in contents.path if os.path.basename(p) in ("lib-dynload", "lib-tk")
        }
        self._endings: list[tuple[str, ModuleKind]] = [
            *((suffix, "extension") for suffix in interpreter.extension_suffixes),
            (".py", "source"),
            (".pyc", "opaque"),
        ]

    def is_unbuilt(self, spec: Spec) -> bool:
        """Whether a module is from an sdist, whose building may add to it."""
        return self._contents.is_unbuilt(spec.owner)

    def find(self, name: str) -> Spec | None:
        if name not in self._specs:
            self._specs[name] = self._find(name)
        return self._specs[name]

    def resolve(self, importer: Spec, origin: ImportedName) -> Spec | None:
        """The module that an import statement names."""
        name = importer.absolute(origin.level, origin.module)
        return self.find(name) if name else None

    def _find(self, name: str) -> Spec | None:
        if name == "__main__":  # Whatever program is running.
            return Spec(name, "opaque")
        if name in self._interpreter.builtin_modules:
            return Spec(name, "stdlib")
        parent_name, _, last = name.rpartition(".")
        if not last:
            return None
        if place := self._contents.redirected.get(name):
            return self.search(name, [os.path.dirname(place)], os.path.basename(place))
        if not parent_name:
            found = self.search(name, self._contents.path, name)
            if not found and name in self._interpreter.frozen_modules:
                return Spec(name, "stdlib")
            return found or (Spec(name, "opaque") if name in self._served_otherwise else None)
        parent = self.find(parent_name)
        found = self.search(name, parent.folders, last) if parent else None
        if found and parent and parent.kind == "stdlib":
            return Spec(name, "stdlib", found.path, found.folders)
        return found

    def search(self, name: str, folders: Sequence[str], last: str) -> Spec | None:
        """Find a module in folders: a package first, then a module, then a namespace."""
        portions = []
        for folder in folders:
            listing = self._disk.listing(folder)
            package = os.path.join(folder, last) if listing.get(last) else None
            found = package and self._file(name, package, "__init__", (package,))
            if found := found or self._file(name, folder, last, ()):
                in_stdlib = folder in self._stdlib
                return Spec(name, "stdlib", found.path, found.folders) if in_stdlib else found
            if package:
                portions.append(package)
        # A stub inside a package, with no file of its own, is of a module that native code makes.
        stubs = [(f, f"{last}.pyi") for f in folders] + [(p, "__init__.pyi") for p in portions]
        if "." in name and any(stub in self._disk.listing(folder) for folder, stub in stubs):
            return Spec(name, "opaque", folders=tuple(portions))
        return Spec(name, "namespace", folders=tuple(portions)) if portions else None

    def _file(self, name: str, folder: str, stem: str, folders: tuple[str, ...]) -> Spec | None:
        listing = self._disk.listing(folder)
        for ending, kind in self._endings:
            if listing.get(stem + ending) is False:
                path = os.path.join(folder, stem + ending)
                return Spec(name, kind, path, folders, self._contents.owners.get(path))
        return None

    @cached_property
    def _served_otherwise(self) -> frozenset[str]:
        """The top-level names in zipped path entries, and those that start-up code mentions."""
        archives = filter(self._disk.is_file, self._contents.path)
        zipped = (name for archive in archives for name in _top_level(self._disk.watch(archive)))
        named = map(_QUOTED.findall, self._startup_code())
        return frozenset(zipped).union(self._contents.opaque, *named)

    def _startup_code(self) -> Iterator[str]:
        def text(path: str) -> str:
            return (self._disk.read(path) or b"").decode(errors="replace")

        for site in map(os.path.realpath, self._interpreter.site_dirs):
            hooks = [n for n in self._disk.listing(site) if n.endswith((".pth", ".start"))]
            for hook in hooks:
                code = text(os.path.join(site, hook))
                yield code
                for module in _IMPORTED.findall(code):
                    # virtualenv's hook names distutils in order to patch it, not to supply it.
                    if module != "_virtualenv" and (spec := self.search(module, [site], module)):
                        yield text(spec.path)


def _top_level(archive: str) -> list[str]:
    import zipfile

    try:
        with zipfile.ZipFile(archive) as file:
            return [re.split(r"[./]", name)[0] for name in file.namelist()]
    except (OSError, zipfile.BadZipFile, ValueError, NotImplementedError):
        return []
