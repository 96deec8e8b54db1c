"""The rows of facts/, and the recipes in readers/ for reading facts from installed files."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, Literal

from packaging.specifiers import SpecifierSet

from compat.knowledge.facts import BuildFacts
from compat.knowledge.files import Skip, convert_rows, pattern_problem, read_toml
from compat.model.pythons import full_python
from compat.model.release import Release
from compat.model.target import PLATFORMS, Platform, Target
from compat.model.versions import ANY_VERSION, final, within
from compat.schema import SchemaError, Strings, Table, Text, Violation, convert

_SELECTORS = ("versions", "distributions", "post", "variants", "platforms", "pythons", "any_build")
_ROW_KEYS = {*_SELECTORS, "read", "source"}
_MISSPELLING = 0.85  # As alike as `verison` and `version` are.


class BuildRow(Table, frozen=True):
    """Facts, and the builds that they are true of. An empty selector selects all."""

    read: Literal["wheel", "run", "source", "document", "second-hand"]
    source: Text
    facts: dict[str, Any]
    versions: SpecifierSet = ANY_VERSION
    distributions: Strings = ()
    post: int | None = None
    variants: Strings = ()
    platforms: tuple[Platform, ...] = ()
    pythons: SpecifierSet = ANY_VERSION
    any_build: bool = False

    def covers(self, release: Release, target: Target, platform: str) -> bool:
        if release.custom_build and not self.any_build:
            return False
        if self.distributions and release.name not in self.distributions:
            return False
        if self.post is not None and not (release.version and release.version.post == self.post):
            return False
        if self.variants and release.variant not in self.variants:
            return False
        if self.platforms and platform not in self.platforms:
            return False
        if self.pythons and not (
            target.python and within(full_python(target.python), self.pythons)
        ):
            return False
        if release.version is not None:
            version = release.version
            return within(version, self.versions) or (
                version.is_prerelease and within(final(version), self.versions)
            )
        if not (self.versions and release.allowed):
            return not self.versions  # A row for every release covers one that is unknown.
        return release.allowed.to_range().is_subset(self.versions.to_range())


class Reader(Table, frozen=True):
    """A pattern whose first group, in one of an installed build's files, gives a fact."""

    fact: Text
    files: Strings = ()
    pattern: str = ""
    values: dict[str, Any] = {}
    versions: SpecifierSet = ANY_VERSION
    reads: Literal["bytes", "names", "fatbin"] = "bytes"
    gpu_only: bool = False

    def __post_init__(self) -> None:
        if not self.pattern and self.reads != "fatbin":
            raise ValueError("needs a `pattern`")
        if problem := pattern_problem(self.pattern):
            raise ValueError(problem)


class _FactsFile(Table, frozen=True):
    build: tuple[dict[str, Any], ...] = ()


class _ReadersFile(Table, frozen=True):
    reader: tuple[Reader, ...] = ()


def facts_of(rows: Iterable[BuildRow], release: Release, target: Target) -> dict[str, Any]:
    """The table's facts of a build. On an unknown platform, those that no platform disputes."""
    rows = list(rows)
    if target.platform or not any(row.platforms for row in rows):
        return _merged(rows, release, target, target.platform or "")
    own = [row for row in rows if row.platforms]
    described = [p for p in PLATFORMS if any(row.covers(release, target, p) for row in own)]
    first, *others = (_merged(rows, release, target, platform) for platform in described or [""])
    return {key: v for key, v in first.items() if all(o.get(key) == v for o in others)}


def _merged(
    rows: list[BuildRow], release: Release, target: Target, platform: str
) -> dict[str, Any]:
    covering = (row for row in rows if row.covers(release, target, platform))
    return {key: value for row in covering for key, value in row.facts.items()}


def load_rows(path: Path, skip: Skip, is_tested: Callable[[str], bool]) -> Iterator[BuildRow]:
    """Read `facts/<distribution>/<topic>.toml`. `is_tested` says whether a rule tests a fact."""
    for number, data in enumerate(convert_rows(read_toml(path), _FactsFile, path, skip)[0].build):
        facts = {key: value for key, value in data.items() if key not in _ROW_KEYS}
        # Taken for a fact, a misspelt selector would make the row true of every build.
        violations = [
            Violation((key,), f"is not a known key; did you mean {meant}?", ())
            for key in facts
            if (meant := _misspelt_selector(key)) and not is_tested(key)
        ]
        try:
            selectors = {key: value for key, value in data.items() if key in _ROW_KEYS}
            row = convert({**selectors, "facts": facts}, BuildRow)
            convert(facts, BuildFacts)
        except SchemaError as error:
            violations += error.violations
        for violation in violations:
            skip(path, violation._replace(path=("build", number, *violation.path)))
        if not violations:
            yield row


@cache
def _misspelt_selector(key: str) -> str | None:
    if key in BuildFacts.__struct_fields__:
        return None
    from difflib import get_close_matches

    return next(iter(get_close_matches(key.lower(), _SELECTORS, 1, _MISSPELLING)), None)


def load_readers(path: Path, skip: Skip) -> tuple[Reader, ...]:
    """Read `readers/<package>.toml`."""
    return convert_rows(read_toml(path), _ReadersFile, path, skip)[0].reader
