"""What one module's files say, and which modules stand next to it."""

from __future__ import annotations

import os
from collections.abc import Iterator

from compat.model.modules import is_native
from compat.symbols.disk import Disk
from compat.symbols.finder import Finder, Spec
from compat.symbols.native_names import contains
from compat.symbols.source.steps import ImportedName
from compat.symbols.source.summary import Summary
from compat.symbols.sources import Sources


class Modules:
    def __init__(self, finder: Finder, sources: Sources, disk: Disk) -> None:
        self.finder, self.sources, self.disk = finder, sources, disk
        self._summaries: dict[str, Summary | None] = {}
        self._naming: dict[str, list[str]] = {}

    def text(self, spec: Spec) -> bytes:
        return self.disk.read(spec.path) or b""

    def summary(self, spec: Spec) -> Summary | None:
        return self._summary_at(spec.path) if spec.kind == "source" else None

    def _summary_at(self, path: str) -> Summary | None:
        if path not in self._summaries:
            found = self.sources.summary(path)
            self._summaries[path] = found if isinstance(found, Summary) else None
        return self._summaries[path]

    def stub(self, spec: Spec) -> Summary | None:
        """The summary of the .pyi beside a module."""
        folder, file = os.path.split(spec.path)
        path = os.path.join(folder, f"{file.partition('.')[0]}.pyi")
        return self._summary_at(path) if self.disk.is_file(path) else None

    def mentions(self, path: str, name: str) -> bool:
        """Whether a file spells a name anywhere but in comments and docstrings."""
        found = self.sources.vocabulary(path)
        return found is None or name in found.words

    def quotes(self, spec: Spec, name: str) -> bool:
        source = self.text(spec)
        quoted = (f"{quote}{name}{quote}".encode() for quote in "'\"")
        return any(text in source for text in quoted) and self.mentions(spec.path, name)

    def binds(self, spec: Spec, name: str) -> bool:
        summary = self.summary(spec)
        if summary and (name in summary.bound or name in (summary.exported or ())):
            return True
        return bool(spec.folders and self.finder.find(f"{spec.name}.{name}"))

    def home_of(self, home: Spec, origin: ImportedName) -> Spec | None:
        """The module that an imported name is, or else the one that it is from."""
        module = self.finder.resolve(home, origin)
        submodule = module and origin.name and self.finder.find(f"{module.name}.{origin.name}")
        return submodule or module

    def takes_names_from(self, spec: Spec) -> list[Spec]:
        """The source modules from which a module imports something by name."""
        summary = self.summary(spec)
        origins = (o for o in (summary.imports if summary else ()) if o.name not in (None, "*"))
        found = dict.fromkeys(self.home_of(spec, origin) for origin in origins)
        return [home for home in found if home and home != spec and home.kind == "source"]

    def children(self, package: Spec) -> Iterator[Summary]:
        """The summaries of the modules and packages directly in a package."""
        entries = (entry for folder in package.folders for entry in self.disk.listing(folder))
        stems = filter(str.isidentifier, (entry.removesuffix(".py") for entry in entries))
        found = (self.finder.find(f"{package.name}.{stem}") for stem in stems)
        return filter(None, (self.summary(child) for child in found if child))

    def extensions_naming(self, package: Spec, module: str) -> list[str]:
        """Those of a package's native files that have a module's name among their strings."""
        if module not in self._naming:
            self.disk.fetch(paths := self.extensions_in(package))
            self._naming[module] = [p for p in paths if contains(p, f"{module}\0", self.disk)]
        return self._naming[module]

    def extensions_in(self, spec: Spec) -> list[str]:
        """The native files in a package's own folder, which it may load in any way."""
        paths = (os.path.join(f, name) for f in spec.folders for name in self.disk.listing(f))
        return [path for path in paths if is_native(path)]
