"""Parse names, versions and requirements, repairing the old spellings that `packaging` rejects."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

if TYPE_CHECKING:
    from packaging.requirements import Requirement

ANY_VERSION = SpecifierSet()
OPPOSITES = {">=": "<", ">": "<=", "<": ">=", "<=": ">", "!=": "==", "==": "!="}
LONGEST_TEXT = 4096

_SEPARATORS = re.compile(r"[-_.]+")
_NAME = re.compile(r"[A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?", re.ASCII)
_RELEASE_AND_REST = re.compile(r"v?(\d+(?:\.\d+)*)(.*)", re.ASCII | re.DOTALL)
_CLAUSE = re.compile(r"(===|==|!=|~=|<=|>=|<|>)\s*([^\s,<>=!~]+)")
_NAME_AND_REST = re.compile(r"\s*([A-Za-z0-9][\w.-]*\s*(?:\[[^\]]*\])?)([^;]*)(;.*)?", re.DOTALL)


def normalize_name(name: str) -> str:
    """The PEP 503 form of a distribution's name."""
    return _SEPARATORS.sub("-", name).lower()


def is_valid_name(name: str) -> bool:
    """Whether a text can be a distribution's name. No such name reads as a command's option."""
    return _NAME.fullmatch(name) is not None


@lru_cache(maxsize=16384)
def parse_version(text: str) -> Version | None:
    """A version, or None. A distributor's suffix (`0.23ubuntu1`) becomes a local label."""
    if len(text) > LONGEST_TEXT:
        return None
    try:
        return Version(text)
    except InvalidVersion:
        match = _RELEASE_AND_REST.fullmatch(text.strip())
    except ValueError:  # More digits than int() accepts.
        return None
    if match is None:
        return None
    label = ".".join(re.findall(r"[A-Za-z0-9]+", match[2]))
    return Version(f"{match[1]}+{label}" if label else match[1])


@lru_cache(maxsize=16384)
def parse_specifier(text: str) -> SpecifierSet | None:
    """A version range, or None. Repairs `>=3.6.*`, `>=2011k`, stray quotes and lost commas."""
    if len(text) > LONGEST_TEXT:
        return None
    try:
        return SpecifierSet(text)
    except InvalidSpecifier:
        bare = re.sub(r"[()'\"]", "", text)
    if _CLAUSE.sub("", bare).strip(", \t"):
        return None
    clauses = [_repair_clause(*clause) for clause in _CLAUSE.findall(bare)]
    if None in clauses:
        return None
    try:
        return SpecifierSet(",".join(filter(None, clauses)))
    except InvalidSpecifier:
        return None


def _repair_clause(operator: str, text: str) -> str | None:
    if operator in ("==", "!=") and text.endswith("*"):
        return f"{operator}{text.rstrip('.*')}.*"
    version = parse_version(text.rstrip(".*"))
    if version is None:
        return None
    if operator == "~=" and len(version.release) == 1:
        operator = ">="
    # Only equality may name a local label.
    return f"{operator}{version if '=' in operator[0] or operator == '!=' else version.public}"


@lru_cache(maxsize=16384)
def parse_requirement(text: str) -> Requirement | None:
    """A requirement as old metadata spells it (`pytz (>=2011k)`), or None."""
    from packaging.requirements import InvalidRequirement, Requirement

    if len(text) > LONGEST_TEXT:
        return None
    try:
        return Requirement(text)
    except (InvalidRequirement, RecursionError):
        match = _NAME_AND_REST.fullmatch(text)
    specifier = parse_specifier(match[2]) if match else None
    if match is None or specifier is None:
        return None
    try:
        return Requirement(f"{match[1]}{specifier}{match[3] or ''}")
    except (InvalidRequirement, RecursionError):
        return None


def within(version: Version, versions: SpecifierSet) -> bool:
    """Whether a version that is already chosen lies in a range, pre-release or not."""
    return versions.contains(version, prereleases=True)


def opposite_bounds(versions: SpecifierSet) -> list[str]:
    """The bounds on either side of a range, the upper side first: `>=3`, `<2` for `>=2,<3`."""
    clauses = sorted(versions, key=lambda clause: clause.operator)
    return [f"{OPPOSITES[c.operator]}{c.version}" for c in clauses if c.operator[0] in "<>"]


def disjoint(first: SpecifierSet, second: SpecifierSet) -> bool:
    return bool(first and second) and first.to_range().is_disjoint(second.to_range())


def final(version: Version) -> Version:
    """The release that a pre-release or nightly leads to."""
    return Version(version.base_version) if version.is_prerelease else version


def minor(version: Version) -> str:
    """`3.11` for 3.11.7."""
    return f"{version.major}.{version.minor}"


def series(version: Version) -> tuple[int, ...]:
    """What the patches of one minor version share."""
    return (version.epoch, version.major, version.minor)


def api_of(version: Version) -> tuple[int, ...]:
    """What only a major change moves: the first number, or before 1.0 the second."""
    return (version.epoch, version.major, version.minor if version.major == 0 else 0)


def pinned_version(specifier: SpecifierSet) -> Version | None:
    """The one version that a range allows. `==2.*` is no pin."""
    exact = (c.version for c in specifier if c.operator in ("==", "==="))
    return next((parse_version(text) for text in exact if "*" not in text), None)
