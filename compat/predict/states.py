"""What a prediction passes between its steps: conda's solution, and what earlier commands left."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from compat.inputs.manifest import Entry
from compat.model.constraint import Constraint
from compat.model.release import CondaPackage, Release
from compat.model.target import NotChecked
from compat.model.versions import within

if TYPE_CHECKING:
    from compat.index.conda import CondaIndex


@dataclass
class Solution:
    """What conda would install. Without `packages`, the other fields say why that is not known."""

    packages: list[CondaPackage] | None = None
    problems: list[Constraint] = field(default_factory=list)
    not_checked: list[NotChecked] = field(default_factory=list)
    remarks: tuple[str, ...] = ()
    index: CondaIndex | None = None
    virtual: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class InstallOrder:
    """How each package got there, where several commands install one after the other."""

    order: dict[str, int] = field(default_factory=dict)  # The command that left its version.
    without_dependencies: frozenset[str] = frozenset()
    built_in_place: frozenset[str] = frozenset()  # With what is installed, if from an sdist.
    unsure: frozenset[str] = frozenset()  # Their versions are a guess.


@dataclass(frozen=True)
class Present:
    """What an installer finds installed, and how it treats that."""

    releases: Mapping[str, Release] = field(default_factory=dict)
    upgraded: Collection[str] = ()  # It takes their newest releases, though these would do.
    fixed: Collection[str] = ()  # It cannot replace these.

    def keeps(self, entry: Entry) -> bool:
        """Whether a line surely leaves what is installed as it is."""
        if entry.name in self.upgraded and not entry.pin:
            return False
        is_any = entry.name in self.releases and not (entry.specifier or entry.url)
        return is_any or self.serving(entry.name, entry) is not None

    def serving(self, name: str, entry: Entry | None) -> Release | None:
        """The installed release, if it has a version that meets the line which names it."""
        release = self.releases.get(name)
        if release is None or release.version is None:
            return None
        is_met = entry is None or (not entry.url and within(release.version, entry.specifier))
        return release if is_met or name in self.fixed else None
