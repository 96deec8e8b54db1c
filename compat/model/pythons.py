"""The Python versions that exist, and how a bare `3.9` is compared."""

from __future__ import annotations

from collections.abc import Iterable

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compat.model.versions import minor, parse_specifier, within

# Every minor release that compat can judge. Add each new one here.
PYTHONS = tuple(Version(text) for text in ("2.7", *(f"3.{number}" for number in range(5, 16))))
# Those that are worth moving to, or looking for wheels of.
MODERN_PYTHONS = tuple(python for python in PYTHONS if python.release >= (3, 6))


def full_python(python: Version) -> Version:
    """The version to test against a range: a bare `3.9` is its newest patch, so meets `>=3.9.2`."""
    return Version(python.base_version if len(python.release) > 2 else f"{minor(python)}.99")


def allows_python(requires_python: str | None, python: Version | None) -> bool:
    """Whether Requires-Python admits a Python. Installers pass over one that is malformed."""
    allowed = parse_specifier(requires_python or "")
    return python is None or not allowed or within(full_python(python), allowed)


def nearest_first(python: Version, among: Iterable[Version] = MODERN_PYTHONS) -> list[Version]:
    """Those Pythons by their distance from one. Of two that are as near, the older is first."""
    return sorted(among, key=lambda other: (abs(other.minor - python.minor), other))


def allows_minor(versions: SpecifierSet, python: Version) -> bool:
    """Whether a range allows any patch release of a Python's minor version."""
    return not versions.to_range().is_disjoint(SpecifierSet(f"=={minor(python)}.*").to_range())


def pythons_in(versions: SpecifierSet) -> list[Version]:
    """The minor versions that a range allows."""
    return [python for python in PYTHONS if allows_minor(versions, python)]


def python_year(python: Version) -> int:
    """Roughly when a Python came out: there has been one a year since 3.5."""
    return 2010 if python.major < 3 else 2010 + python.minor + (python.minor > 6)
