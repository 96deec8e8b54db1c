"""The lines of a constraints file."""

from __future__ import annotations

from dataclasses import dataclass, field

from packaging.specifiers import SpecifierSet


@dataclass(frozen=True)
class Limit:
    """One line, and the finding that it keeps out."""

    name: str
    specifier: SpecifierSet
    code: str
    reason: str = field(compare=False)
    marker: str = ""


@dataclass(frozen=True)
class Constraints:
    targets: tuple[str, ...]  # What they are for, with what was assumed.
    matrix: str
    limits: tuple[Limit, ...]
    left: tuple[str, ...]  # The errors that no constraint ends.
