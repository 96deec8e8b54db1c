"""What a requirements, project or lock file asks for, before any target is known."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compat.index.options import IndexOptions
from compat.model.release import Location
from compat.model.target import NotChecked
from compat.model.versions import ANY_VERSION, normalize_name, parse_requirement, parse_version
from compat.text import Document

if TYPE_CHECKING:
    from compat.inputs.conda import CondaPackage

ManifestKind = Literal["requirements", "pyproject", "pipfile", "conda", "lock"]

NEVER = 'sys_platform == "never"'  # An override with this marker keeps a package out.
_WHEEL = re.compile(r"([\w.]+)-([\w.!+]+)(?:-\d[\w.]*)?-([\w.]+-[\w.]+-[\w.]+)\.whl", re.ASCII)


@dataclass(frozen=True, eq=False)
class Entry:
    """One package that a file names."""

    name: str  # Normalised.
    specifier: SpecifierSet
    location: Location
    extras: frozenset[str] = frozenset()
    marker: str = ""  # In it, `extra` is the chosen extra or group of the user's own project.
    url: str = ""  # A repository, folder or file that it comes from instead of an index.
    index: str = ""  # The index that this package alone is taken from.
    constraint_only: bool = False  # It limits the version and installs nothing.
    overrides: bool = False  # And it does so whatever other packages require.
    outside: bool = False  # It is from the installer's settings, and not the project's to edit.
    group: str = ""  # The extra or dependency group that holds it.
    # What a lock records of it:
    files: tuple[str, ...] = ()
    pulled_in_by: tuple[str, ...] = ()
    pulls: list[tuple[str, Entry]] = field(default_factory=list, repr=False)  # With their markers.

    @cached_property
    def pin(self) -> Version | None:
        """The one version that it allows."""
        exact = (c.version for c in self.specifier if c.operator in ("==", "==="))
        return next((parse_version(text) for text in exact if "*" not in text), None)

    @property
    def from_source(self) -> bool:
        """Whether it names source code to build, and no published file."""
        return bool(self.url) and parse_wheel_name(self.url) is None

    def __str__(self) -> str:
        extras = f"[{','.join(sorted(self.extras))}]" if self.extras else ""
        return f"{self.name}{extras}{self.specifier}"


class Unreadable(NamedTuple):
    """A line that compat cannot read."""

    place: Location
    reason: str
    refused: bool = True  # Whether an installer surely cannot either.


@dataclass
class Manifest:
    """One file with those that it includes."""

    kind: ManifestKind
    documents: list[Document]  # The file itself first.
    entries: list[Entry] = field(default_factory=list)
    conda: list[CondaPackage] = field(default_factory=list)
    indexes: IndexOptions = field(default_factory=IndexOptions)
    python: Version | None = None
    requires_python: SpecifierSet = ANY_VERSION
    regenerate: str | None = None  # The command that writes it, where people do not.
    imagined: bool = False  # There is no such file: the project has only its code.
    rival_groups: bool = False  # It declares extras or groups that cannot go together.
    installer: Literal["", "uv", "poetry", "pdm", "pipenv"] = ""  # Where the file itself tells.
    project: Manifest | None = None  # Of a lock or a compiled file: what it was made from.
    unreadable: list[Unreadable] = field(default_factory=list)
    misspelt: list[tuple[Location, str, str]] = field(default_factory=list)  # Written, and meant.
    unknown: list[NotChecked] = field(default_factory=list)  # What installs who knows what.

    @property
    def groups(self) -> list[str]:
        return [group for group in dict.fromkeys(e.group for e in self.entries) if group]

    def add(self, text: object, location: Location, **details: object) -> None:
        """Add a PEP 508 requirement, or note that it is none."""
        if entry := parse_entry(text, location, **details):
            self.entries.append(entry)
        else:
            self.unreadable.append(Unreadable(location, "it is not a requirement"))


def parse_entry(text: object, location: Location, **details: object) -> Entry | None:
    """A PEP 508 requirement, with Entry's other fields from `details`."""
    requirement = parse_requirement(text.strip()) if isinstance(text, str) else None
    if requirement is None:
        return None
    wheel = parse_wheel_name(requirement.url or "")
    return Entry(
        normalize_name(requirement.name),
        pinned(wheel[1]) if wheel else requirement.specifier,
        location,
        frozenset(map(normalize_name, requirement.extras)),
        str(requirement.marker or ""),
        requirement.url or "",
        **details,  # type: ignore[arg-type]
    )


def pinned(version: object) -> SpecifierSet:
    """`==version`, or any version where it is not one."""
    parsed = parse_version(version) if isinstance(version, str) else None
    return SpecifierSet(f"=={parsed}") if parsed else ANY_VERSION


def file_name(url: str) -> str:
    """The last part of a URL or path."""
    path = url.partition("#")[0].partition("?")[0].replace("\\", "/")
    return path.rpartition("/")[2].replace("%2B", "+").replace("%2b", "+")


def parse_wheel_name(url: str) -> tuple[str, str, str] | None:
    """The name, version and tag of the wheel at a URL or path."""
    match = _WHEEL.fullmatch(file_name(url)[:300]) if ".whl" in url else None
    return (normalize_name(match[1]), match[2], match[3]) if match else None


def all_of(*markers: str) -> str:
    """The marker that holds where each does."""
    stated = [marker for marker in markers if marker]
    return stated[0] if len(stated) == 1 else " and ".join(f"({marker})" for marker in stated)


def any_of(*markers: str) -> str:
    """The marker that holds where one does. An empty marker always holds."""
    return " or ".join(f"({marker})" for marker in dict.fromkeys(markers)) if all(markers) else ""
