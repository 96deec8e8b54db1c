"""The one look-up of what a release defines, over installed files or a wheel."""

from __future__ import annotations

from compat.model.target import Target
from compat.symbols.contents import Contents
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

    def close(self) -> None:
        self.sources.close()
        self.contents.disk.close()
