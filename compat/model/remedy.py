"""Remedies as data. compat.report.remedies puts them into words."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from packaging.specifiers import Specifier, SpecifierSet
from packaging.version import Version

from compat.model.release import Location, Release


class Bounds(NamedTuple):
    """The versions allowed of a package, of Python or of a part of the machine."""

    subject: str
    clauses: tuple[Specifier, ...] = ()  # In the order in which they are printed.

    @classmethod
    def of(cls, subject: str, versions: str | SpecifierSet) -> Bounds:
        return cls(subject, tuple(Specifier(text) for text in str(versions).split(",") if text))

    @property
    def versions(self) -> SpecifierSet:
        return SpecifierSet(self.clauses)

    def __str__(self) -> str:
        return self.subject + ",".join(map(str, self.clauses))


class Install(NamedTuple):
    """Add a package that is absent."""


class OtherVersions(NamedTuple):
    """Move a package to a run of releases that work."""

    newest: Release
    python: Version | None  # The one that `newest` is the newest for.


class OtherVariant(NamedTuple):
    """Take another build of a package, with the matching builds of its dependents."""

    build: Release
    companions: tuple[Release, ...]


class NewerDependent(NamedTuple):
    """Upgrade the dependent that holds a package in place."""

    newest: Release
    held: str
    drops_it: bool  # It no longer requires that package at all.
    brings: tuple[str, ...] = ()


class PossibleDependent(NamedTuple):
    """Upgrade a package that is not listed, but once required the one at fault."""

    newest: Release
    held: str


class SameDay(NamedTuple):
    """Take the provider's release that was current when a dependent came out. It is untried."""

    dependent: Release


class Untried(NamedTuple):
    """Take a release that nothing but its place in time speaks for. The text says which."""


class FileEdit(NamedTuple):
    """How a file is made to ask for a remedy. With neither field, by a new line."""

    line: Location | None = None  # The one to change.
    regenerate: str | None = None  # The command that rewrites a generated file.


Reason = (
    Install | OtherVersions | OtherVariant | NewerDependent | PossibleDependent | SameDay | Untried
)


@dataclass(frozen=True)
class Remedy:
    """One way to end a finding: new `bounds`, or advice in `text` that is no change of version."""

    text: str = ""  # Beside bounds, a remark on them. In a result, the whole remedy in words.
    requirement: str | None = None  # In a result, the bounds as a line for a requirements file.
    bounds: tuple[Bounds, ...] = ()  # All of them together.
    reason: Reason | None = None
    edit: FileEdit | None = None

    @classmethod
    def of(
        cls, name: str, versions: str | SpecifierSet, reason: Reason | None = None, text: str = ""
    ) -> Remedy:
        """The remedy that bounds one package."""
        return cls(text, bounds=(Bounds.of(name, versions),), reason=reason)
