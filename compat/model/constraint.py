"""The one shape of all that compat knows: terms that must not all hold."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Literal, Protocol

from packaging.specifiers import SpecifierSet

from compat.model.release import Location, Release
from compat.model.remedy import Bounds, Remedy
from compat.model.versions import ANY_VERSION, final, within

Severity = Literal["error", "warning", "note"]
Origin = Literal["declared", "rule", "fact", "binary", "imports", "calls", "model", "log"]
Basis = Literal["reproduced", "inspected", "documented"]

SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")  # Gravest first.
FROM_FILES: tuple[Origin, ...] = ("binary", "imports", "calls", "model")


PLACEHOLDER = re.compile(r"\{([^{}\s]+)\}")  # `{numpy}` in a message or a title.


class PackageSet(Protocol):
    """The part of a Target that terms are tested against."""

    @property
    def packages(self) -> Mapping[str, Release]: ...

    @property
    def complete(self) -> bool: ...


class Truth(IntEnum):
    """How far something holds, ordered so that `min` is "and" and `max` is "or"."""

    FALSE = 0
    UNKNOWN = 1
    PARTLY = 2  # True for some of the versions that an unpinned line allows.
    TRUE = 3

    @classmethod
    def of(cls, value: bool | None) -> Truth:
        return cls.UNKNOWN if value is None else cls.TRUE if value else cls.FALSE

    def negated(self) -> Truth:
        return {Truth.TRUE: Truth.FALSE, Truth.FALSE: Truth.TRUE}.get(self, self)


@dataclass(frozen=True)
class FactTest:
    """A build fact has one of these values, or with `differs` a known value that is none."""

    key: str
    values: tuple[Any, ...]
    differs: bool = False

    def truth(self, release: Release) -> Truth:
        if self.key not in release.facts:
            return Truth.UNKNOWN
        return Truth.of((release.facts[self.key] in self.values) != self.differs)


@dataclass(frozen=True)
class PackageTerm:
    """One of `names` is installed and matches; with `negated`, none is.

    A broken requirement `numpy<2` is the negated term, since absence breaks it too. "Installed,
    but not in this range" is `outside`.
    """

    names: tuple[str, ...]  # The usual name first, then other distributions of the same code.
    versions: SpecifierSet = ANY_VERSION
    facts: tuple[FactTest, ...] = ()
    outside: bool = False
    negated: bool = False
    as_final: bool = False  # Judge a pre-release as the release that it leads to.

    @classmethod
    def exactly(cls, release: Release) -> PackageTerm:
        """The term for this release alone, and not its other variants."""
        if release.version is None:
            return cls((release.name,), release.allowed or ANY_VERSION)
        return cls((release.name,), SpecifierSet(f"==={release.version}"))

    @property
    def subject(self) -> str:
        return self.names[0]

    def matches(self, release: Release) -> Truth:
        """Whether a release has these versions and facts, before any negation."""
        in_range = self._in_range(release)
        if self.outside:
            in_range = in_range.negated()
        if in_range is Truth.FALSE or not self.facts:
            return in_range
        return min(in_range, *(test.truth(release) for test in self.facts))

    def _in_range(self, release: Release) -> Truth:
        if not self.versions:
            return Truth.TRUE
        if release.version is not None:
            version = final(release.version) if self.as_final else release.version
            return Truth.of(within(version, self.versions))
        if not release.allowed:
            return Truth.UNKNOWN
        allowed, wanted = release.allowed.to_range(), self.versions.to_range()
        if allowed.is_disjoint(wanted):
            return Truth.FALSE
        return Truth.TRUE if allowed.is_subset(wanted) else Truth.PARTLY

    def present(self, target: PackageSet) -> list[Release]:
        """The target's releases that this term is about."""
        return [target.packages[name] for name in self.names if name in target.packages]

    def truth(self, target: PackageSet) -> Truth:
        absent = Truth.FALSE if target.complete else Truth.UNKNOWN
        found = max((self.matches(release) for release in self.present(target)), default=absent)
        return found.negated() if self.negated else found


@dataclass(frozen=True)
class Given:
    """A statement about what no install changes (Python, the machine, a need), already decided."""

    subject: str  # `python`, `platform`, `glibc`, `cpu`, `gpu`, `driver`, `cuda`, ... or `need`.
    holds: Truth
    text: str  # "Python 3.12.1"; where unknown, the reason: "no --driver given".
    remedy: Bounds | None = None  # What would make it false: `driver>=525.60.13`.

    @property
    def way_out(self) -> str | None:
        return str(self.remedy) if self.remedy else None

    def truth(self, target: PackageSet) -> Truth:
        return self.holds


Term = PackageTerm | Given


@dataclass(frozen=True)
class Constraint:
    """Terms that must not all hold. The first is the package that suffers."""

    terms: tuple[Term, ...]
    code: str
    severity: Severity
    origin: Origin
    basis: Basis
    message: str  # `{subject}` stands for what that term matched, such as "numpy 2.0.1".
    why: str = ""
    sources: tuple[str, ...] = ()
    advice: tuple[str, ...] = ()  # Remedies that are no change of version.
    other_release: str = ""  # The provider's release to look for, where none can be named.
    evidence: tuple[str, ...] = ()  # Files, lines, symbols, import chains.
    missing: tuple[str, ...] = ()  # The dotted names that the provider lacks, or calls that fail.
    cause: str = ""  # Constraints with one cause are told once in a text report.
    location: Location | None = None  # Where it is not the line of one of its packages.
    subjects: tuple[str, ...] | None = None  # Where the parties are not just the terms' subjects.
    outgrown: bool = False  # The sufferer is too old for another, so an older one is no remedy.
    remedies: tuple[Remedy, ...] = ()  # Versions that its source names, and its terms do not.

    def truth(self, target: PackageSet) -> Truth:
        result = Truth.TRUE
        for term in self.terms:
            result = min(result, term.truth(target))
            if result is Truth.FALSE:
                break
        return result
