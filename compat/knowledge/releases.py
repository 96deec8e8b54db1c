"""The published releases of one distribution, as harvested from the index."""

from __future__ import annotations

import datetime
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from packaging.version import Version

from compat.knowledge.files import Skip, convert_rows, parse_toml, read_text
from compat.model.pythons import allows_python
from compat.model.target import Target
from compat.model.versions import (
    minor,
    normalize_name,
    parse_requirement,
    parse_version,
)
from compat.schema import Table, Text

_LINE = re.compile(r'^"([^"\n]+)" *=.*$', re.MULTILINE)


class Published(Table, frozen=True):
    """One release on the index."""

    version: Version
    date: Text
    python: str | None = None  # Requires-Python.
    wheels: dict[str, str] = {}  # Platform to Pythons.
    glibc: dict[str, Version] = {}  # By platform.
    requires: tuple[str, ...] | None = None
    sdist: bool = False
    yanked: bool = False

    def __post_init__(self) -> None:
        datetime.date.fromisoformat(self.date)

    def misfit(self, target: Target) -> str | None:
        """What leaves the target without a wheel: `platform`, `python` or `glibc`."""
        offered = [
            pythons
            for platform, pythons in self.wheels.items()
            if target.platform is None or platform in ("any", target.platform)
        ]
        if not offered:
            return "platform"
        if target.python and not (
            allows_python(self.python, target.python)
            and any(_serves(p, target.python) for p in offered)
        ):
            return "python"
        floor = self.glibc.get(target.platform or "")
        if floor and target.machine.glibc and target.machine.glibc < floor:
            return "glibc"
        return None

    def usable_on(self, target: Target) -> bool:
        """Whether an installer would take it without compiling anything that others get built."""
        if self.yanked:
            return False
        if self.wheels:
            return self.misfit(target) is None
        return self.sdist and allows_python(self.python, target.python)


def _serves(pythons: str, python: Version) -> bool:
    for word in pythons.split():
        if word in ("any", f"py{python.major}", minor(python)):
            return True
        if word.endswith("+") and (floor := parse_version(word[:-1])) and python >= floor:
            return True
    return False


class ReleaseTable:
    """`releases/<distribution>.toml`. A line is parsed when it is first asked for."""

    def __init__(self, path: Path | None, skip: Skip) -> None:
        self._path, self._skip = path or Path(), skip
        self._lines = {m[1]: m[0] for m in _LINE.finditer(read_text(path))} if path else {}
        self._parsed: dict[str, Published | None] = {}

    def __bool__(self) -> bool:
        return bool(self._lines)

    def __iter__(self) -> Iterator[Published]:
        """The releases, oldest first."""
        return filter(None, (self._parse(self._keys[version]) for version in sorted(self._keys)))

    @cached_property
    def _keys(self) -> dict[Version, str]:
        return {version: key for key in self._lines if (version := parse_version(key))}

    @property
    def newest(self) -> Version | None:
        return max(self._keys, default=None)

    def lists(self, version: Version) -> bool:
        return version.public in self._lines or Version(version.public) in self._keys

    def ever_requires(self, name: str) -> bool:
        """Whether any release has a requirement on a package, under any marker."""
        lines = {line for published in self for line in published.requires or ()}
        return any(normalize_name(r.name) == name for r in map(parse_requirement, lines) if r)

    def get(self, version: Version) -> Published | None:
        """The release of which this version, or variant, is a build."""
        key = version.public
        if key not in self._lines:
            key = self._keys.get(Version(key), "")
        return self._parse(key) if key else None

    def _parse(self, key: str) -> Published | None:
        if key not in self._parsed:
            row = parse_toml(self._lines[key], self._path)[key]
            data = {key: {**row, "version": key} if isinstance(row, dict) else row}
            kept, _ = convert_rows(data, dict[str, Published], self._path, self._skip)
            self._parsed[key] = kept.get(key)
        return self._parsed[key]
