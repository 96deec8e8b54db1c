"""Read an sdist's Python files, and tell which of them it installs. Nothing in it is run."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import IO

from compat.index.client import Index
from compat.index.listing import File
from compat.index.metadata import sdist_members
from compat.index.transport import TooLarge
from compat.index.wheels import (
    MOST_MODULES,
    MOST_SOURCE_BYTES,
    Packed,
    Wheel,
    is_inside,
    kept,
    pack,
    unpacked,
)
from compat.model.versions import normalize_name

LARGEST_SDIST = 64 * 2**20
_WANTED = re.compile(
    r".*\.pyi?|.*/py\.typed|PKG-INFO|setup\.cfg|pyproject\.toml|.*\.egg-info/(top_level|entry_points)\.txt"
)
_NATIVE_SOURCE = re.compile(r".*\.(c|cc|cpp|cxx|cu|pyx|rs|f|f90)", re.IGNORECASE)
_COMPILES = re.compile(
    rb"ext[_-]modules|cffi_modules|rust_extensions|mesonpy|maturin|scikit[_-]build|numpy\.distutils"
)
_EXTENSION = re.compile(rb"""Extension\(\s*(?:name\s*=\s*)?["'](\w+)["']""")
_ROOTS = ("", "src/", "lib/", "python/")


@dataclass(eq=False)
class Sdist:
    """An sdist's files, by their paths from its top folder."""

    index: Index
    file: File
    name: str
    sources: Mapping[str, Packed]
    has_native_sources: bool

    def read(self, path: str) -> bytes:
        return (unpacked(self.sources[path]) if path in self.sources else None) or b""

    @cached_property
    def is_compiled(self) -> bool:
        """Whether building it runs a compiler."""
        recipes = self.read("setup.py") + self.read("pyproject.toml")
        return self.has_native_sources and _COMPILES.search(recipes) is not None

    def as_wheel(self) -> Wheel | None:
        """What it installs; None if only building it would tell."""
        info = min((p for p in self.sources if p.endswith("/top_level.txt")), key=len, default=None)
        beside = info.rsplit("/", 2)[0] + "/" if info and info.count("/") > 1 else ""
        listed = self.read(info).decode(errors="replace").split() if info else []
        installed: dict[str, Packed] = {}
        natives = []
        for top in dict.fromkeys(name.split("/")[0] for name in listed) or self._own_modules():
            found = (self._below(root, top) for root in (beside, *_ROOTS))
            if files := next(filter(None, found), None):
                installed |= files
            else:
                natives.append(f"{top}.pyc")  # Building makes it, or takes it from elsewhere.
        if not (installed or info):
            return None
        # A list of its top-level names that was made without a compiler lacks these.
        natives += (f"{name.decode()}.pyc" for name in _EXTENSION.findall(self.read("setup.py")))
        folder = f"{self.name.replace('-', '_')}.dist-info"
        installed[f"{folder}/METADATA"] = self.sources.get("PKG-INFO") or pack(b"")
        if info and (points := self.sources.get(info.replace("top_level", "entry_points"))):
            installed[f"{folder}/entry_points.txt"] = points
        return Wheel(self.index, self.file, installed, others=natives, unbuilt=self.is_compiled)

    def _own_modules(self) -> set[str]:
        """Those that have the project's name, which is what newer backends install unasked."""
        paths = (p.removeprefix(r) for r in _ROOTS for p in self.sources if p.startswith(r))
        tops = {path.split("/")[0].removesuffix(".py") for path in paths}
        return {top for top in tops if top.isidentifier() and normalize_name(top) == self.name}

    def _below(self, root: str, top: str) -> dict[str, Packed]:
        return {
            path.removeprefix(root): packed
            for path, packed in self.sources.items()
            if path.startswith(f"{root}{top}/") or path == f"{root}{top}.py"
        }


def read_sdist(index: Index, file: File, name: str) -> Sdist:
    """An sdist with its Python files, which are kept in the cache under its hash."""

    def fetch() -> tuple[dict[str, Packed], bool]:
        sources, native, left = {}, False, MOST_SOURCE_BYTES
        with index.open(file) as archive:
            if archive.seek(0, 2) > LARGEST_SDIST:
                raise TooLarge(f"{file.filename} is larger than {LARGEST_SDIST >> 20} MB")
            archive.seek(0)
            for path, member in _files(file, archive):
                native = native or bool(_NATIVE_SOURCE.fullmatch(path))
                if _WANTED.fullmatch(path):
                    sources[path] = pack(member.read(left + 1))
                    if (left := left - sources[path][0]) < 0 or len(sources) > MOST_MODULES:
                        raise TooLarge(f"the source code of {file.filename} is too large")
        return sources, native

    return Sdist(index, file, name, *kept(file, fetch))


def _files(file: File, archive: IO[bytes]) -> Iterator[tuple[str, IO[bytes]]]:
    for name, member in sdist_members(file.filename, archive):
        if is_inside(path := name.removeprefix("./").partition("/")[2]):
            yield path, member
