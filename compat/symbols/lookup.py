"""The one look-up of what a release defines, over installed files or a wheel."""

from __future__ import annotations

import os
from collections.abc import Iterable

from compat.model.target import Interpreter, Target
from compat.symbols.contents import Contents
from compat.symbols.disk import Disk
from compat.symbols.finder import Finder
from compat.symbols.names import Names
from compat.symbols.sources import Sources


class Symbols:
    """The modules and names that some folders provide. Close it to keep what was read."""

    def __init__(self, target: Target, contents: Contents) -> None:
        self.contents = contents
        self.finder = Finder(contents)
        self.sources = Sources(target, contents)
        self.names = Names(self.finder, self.sources, contents.disk)

    @classmethod
    def in_folders(cls, folders: Iterable[str], target: Target, python: Interpreter) -> Symbols:
        """Those of these folders alone, whoever owns their files."""
        return cls(target, Contents(Disk(), python, tuple(map(os.path.realpath, folders))))

    def defines(self, dotted: str) -> bool | None:
        """Whether there is a module or name (`numpy.bool8`); None if that cannot be told."""
        parent = None
        parts = dotted.split(".")
        for depth, part in enumerate(parts, 1):
            spec = self.finder.find(f"{parent.name}.{part}" if parent else part)
            if spec is None:
                found = False if parent is None else self.names.defines(parent, part)
                return None if found and depth < len(parts) else found  # A class's member.
            parent = spec
        return True

    def imported_from(self, module: str, name: str) -> str | None:
        """The module of another package from which a module imports a name."""
        spec = self.finder.find(module)
        origin = self.sources.imported_names(spec.path).get(name) if spec else None
        return origin.module if origin and not origin.level else None

    def close(self) -> None:
        self.sources.close()
        self.contents.disk.close()
