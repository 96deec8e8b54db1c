"""A failure in some of a distribution's native files, and how much it weighs."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from compat.evidence.native.libraries import NativeFile, NativeFiles
from compat.model.constraint import Constraint

MOST_EVIDENCE = 3


@dataclass(frozen=True)
class Loading:
    """What the import linker saw of the broken native files, by path."""

    fatal: Collection[str]  # They break an import that matters.
    survived: Collection[str]  # Every import of them is inside a handler that carries on.


@dataclass(frozen=True)
class NativeFailure:
    constraint: Constraint  # As it would be if it were an error.
    broken: Sequence[NativeFile]
    among: int  # How many of the distribution's files could have had this failure.
    at_import: bool = True  # False where importing the package need not meet it.

    def unloadable(self, libraries: NativeFiles) -> list[str]:
        """The distribution's files that are broken, or that load one that is."""
        own = libraries.by_owner[self.broken[0].owner] if self.at_import else ()
        broken = set(self.broken)
        return [file.path for file in own if broken.intersection(libraries.closure(file))]

    def is_grave(self, libraries: NativeFiles, loading: Loading) -> bool:
        """Whether it breaks the package, by its imports or by the share of its native files."""
        unloadable = self.unloadable(libraries)
        if any(path in loading.fatal for path in unloadable):
            return True
        optional = all(file.path in loading.survived for file in self.broken)
        return not optional and 2 * len(unloadable) >= self.among

    def weighed(self, libraries: NativeFiles, loading: Loading) -> Constraint:
        if self.is_grave(libraries, loading):
            return self.constraint
        share = f"This affects {len(self.broken)} of its {self.among} native files."
        return replace(self.constraint, severity="warning", why=f"{self.constraint.why} {share}")
