"""What a requirements, project or lock file asks for, before any target is known."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple
from urllib.parse import unquote

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compat.index.options import IndexOptions
from compat.model.machine import Machine
from compat.model.release import CondaPackage, Location, Release
from compat.model.requirements import marker_values
from compat.model.target import NotChecked
from compat.model.versions import (
    ANY_VERSION,
    normalize_name,
    parse_requirement,
    parse_version,
    pinned_version,
)
from compat.text import Document

ManifestKind = Literal[
    "requirements", "pyproject", "pipfile", "conda", "lock", "setup", "script", "pixi", "recipe"
]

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
        return pinned_version(self.specifier)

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
class Channels:
    """Where a file says that conda's packages come from, and for which system they are chosen."""

    names: list[str] = field(default_factory=list)  # Or URLs; the first has priority.
    with_users: bool = True  # Whether those of the user's own settings follow them.
    strict: bool = False  # A package comes only from the first channel that has it.
    system: dict[str, str] | None = None  # Virtual packages, where the machine does not tell them.


@dataclass
class Step:
    """One command of a recipe that installs or removes packages."""

    place: Location
    manifest: Manifest  # What it names.
    supplied: tuple[Release, ...] = ()  # What the system's packages or the image's makers built.
    may_hold: tuple[str, ...] = ()  # What the image may have too, at any version.
    removed: tuple[str, ...] = ()
    upgrades: Literal["", "named", "all"] = ""  # What it moves though the installed one would do.
    no_deps: bool = False
    no_isolation: bool = False  # An sdist is built with what is installed.
    exact: bool = False  # It removes whatever it does not need.
    anew: bool = False  # It keeps nothing that is installed.
    is_opaque: bool = False  # It may name any package, at any version.
    from_base_image: bool = False  # It stands for what the base image holds.
    as_of: str | None = None  # The day on which it ran, where an image holds its result.
    end: Location | None = None  # Where its last word ends, if a requirement may be added there.


@dataclass
class Recipe:
    """The commands that make an environment, and the system that they start from."""

    steps: list[Step] = field(default_factory=list)
    machine: Machine = field(default_factory=Machine)
    is_bare: bool = False  # It starts with no package that the steps do not tell of.
    has_old_pip: bool = False  # Its pip may be from before 20.3, which had no resolver.
    misquoted: list[tuple[Location, str]] = field(default_factory=list)  # Ranges a shell eats.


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
    unknown: list[NotChecked] = field(default_factory=list)  # Lines that install unknown packages.
    unknown_extras: dict[NotChecked, str] = field(default_factory=dict)  # With the extra, or `*`.
    channels: Channels = field(default_factory=Channels)
    conda_is_fixed: bool = False  # The other packages have to do with conda's, as they are.
    platforms: tuple[str, ...] = ()  # The only ones that it is for; the usual one first.
    recipe: Recipe | None = None  # Its `entries` and `conda` are then those of all the steps.
    has_code: bool = False  # The file holds the very code that it installs the packages for.
    # Where one file makes several environments: this one's name, and the others.
    part: str = ""
    other_parts: list[Manifest] = field(default_factory=list)
    read_again: Callable[[Document], Manifest] | None = None  # Reads an edited copy of the file.

    @property
    def groups(self) -> list[str]:
        return [group for group in dict.fromkeys(e.group for e in self.entries) if group]

    @property
    def folder(self) -> str:
        return os.path.dirname(self.documents[0].name)

    def add(self, text: object, location: Location, **details: object) -> None:
        """Add a PEP 508 requirement, or note that it is none."""
        if entry := parse_entry(text, location, **details):
            self.entries.append(entry)
        else:
            self.unreadable.append(Unreadable(location, "it is not a requirement"))


def as_parts(manifests: dict[str, Manifest]) -> Manifest:
    """The first of a file's environments, with the others. Of several, each has its name."""
    first, *others = manifests.values()
    if others:
        for name, manifest in manifests.items():
            manifest.part = normalize_name(name)
    first.other_parts = others
    return first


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
    return unquote(path.rpartition("/")[2])


def parse_wheel_name(url: str) -> tuple[str, str, str] | None:
    """The name, version and tag of the wheel at a URL or path."""
    match = _WHEEL.fullmatch(file_name(url)[:300]) if ".whl" in url else None
    return (normalize_name(match[1]), match[2], match[3]) if match else None


def platform_marker(platform: str) -> str:
    """The marker that holds on one platform alone; for no platform, the one that always does."""
    if not platform:
        return ""
    values = marker_values(Version("3.0"), platform)
    return " and ".join(f'{key} == "{values[key]}"' for key in ("sys_platform", "platform_machine"))


def all_of(*markers: str) -> str:
    """The marker that holds where each does."""
    stated = [marker for marker in markers if marker]
    return stated[0] if len(stated) == 1 else " and ".join(f"({marker})" for marker in stated)


def any_of(*markers: str) -> str:
    """The marker that holds where one does. An empty marker always holds."""
    return " or ".join(f"({marker})" for marker in dict.fromkeys(markers)) if all(markers) else ""
