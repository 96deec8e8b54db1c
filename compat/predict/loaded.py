"""A target together with what its INPUT asked for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from packaging.version import Version

from compat.model.constraint import Constraint
from compat.model.release import CondaPackage
from compat.model.target import Target
from compat.model.text import STDIN

if TYPE_CHECKING:
    from compat.inputs.manifest import Entry, Manifest
    from compat.predict.states import InstallOrder, Solution


@dataclass(frozen=True)
class Requests:
    """All that a file says of each package, as one Entry for each."""

    wanted: dict[str, Entry] = field(default_factory=dict)
    limits: dict[str, Entry] = field(default_factory=dict)  # Those that are only constrained.
    overridden: frozenset[str] = frozenset()
    dropped: frozenset[str] = frozenset()  # Those of them that are kept out altogether.
    contradictions: tuple[tuple[Entry, Entry], ...] = ()  # The second of each was left out.

    def get(self, name: str) -> Entry | None:
        return self.wanted.get(name) or self.limits.get(name)

    def index_of(self, name: str) -> str:
        """The index that the file gives for this package alone; empty if none."""
        entry = self.get(name)
        return entry.index if entry else ""


@dataclass(frozen=True)
class LoadedInput:
    """A target, with the requirements that it was predicted from, if any."""

    target: Target
    path: str | None = None  # Of the file that was read.
    manifest: Manifest | None = None
    requests: Requests = field(default_factory=Requests)
    problems: tuple[Constraint, ...] = ()  # Of the file itself, and of its ranges.
    groups: tuple[str, ...] = ()  # The extras and groups that the target includes.
    other_choices: tuple[tuple[str, ...], ...] = ()  # The others that are worth a check.
    resolved: bool = False
    hedged: bool = False  # Source code whose requirements are unknown may change its versions.
    unresolved: bool = False  # Resolving was tried, and failed.
    lacked: tuple[str, ...] = ()  # What is asked for or required, and is on no index.
    # The Python and platform that its wheels were read for, if they were.
    read_for: tuple[Version | None, str | None] = (None, None)
    history: InstallOrder | None = None
    solution: Solution | None = None  # Of conda's solver, if that was asked.
    conda_lines: tuple[CondaPackage, ...] = ()  # What conda is asked for on this target.

    @property
    def wanted(self) -> list[Entry]:
        """The user's own lines that apply, one for each package, with those that only constrain."""
        return [*self.requests.wanted.values(), *self.requests.limits.values()]

    def code(self, named: Sequence[str]) -> Sequence[str]:
        """The code that is judged against it. A script or a notebook brings its own."""
        is_own = self.manifest and self.manifest.has_code and self.path != STDIN
        return [self.path] if is_own and self.path else named

    @property
    def urls(self) -> dict[str, str]:
        """Where each package comes from that is from no index."""
        return {entry.name: entry.url for entry in self.wanted if entry.url}
