"""The changes that a dependency file needs, whatever its format."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from packaging.version import Version

from compat.inputs.manifest import Entry
from compat.model.errors import CompatError
from compat.model.release import CondaPackage, Location

# A line may be continued anywhere, even inside a word, and any part of it may be a variable.
_BREAK = r"\\(?:\r\r\n|\r\n|\r|\n)"
_VARIABLE = r"\$\{\w+\}"
_GAP = rf"(?:[ \t]|{_BREAK})*"
_VERSION = rf"(?:(?:{_BREAK})?(?:[\w.*+!-]|{_VARIABLE}))+"
_CLAUSE = rf"{_GAP}(?:(?:===|[=!~<>]=|[<>]){_GAP}{_VERSION}|{_VARIABLE})"
_RANGE = rf"{_CLAUSE}(?:{_GAP},{_CLAUSE})*(?:{_GAP},)?"
_REQUIREMENT = re.compile(
    rf"(?P<indent>[\s\ufeff]*)(?P<name>{_VARIABLE}|[A-Za-z0-9](?:(?:{_BREAK})?[\w.-])*)"
    rf"(?P<extras>(?:{_GAP}\[[^\]]*\])?)(?:{_RANGE}|{_GAP}\({_RANGE}{_GAP}\))?"
)


@dataclass(frozen=True)
class Pin:
    """One version that a file has to ask for."""

    name: str
    version: Version
    extras: frozenset[str] = frozenset()
    operator: str = "=="
    # Where the release does not suit every Python of the project: the markers of those that it
    # does suit, and of the others, which keep the line that they have.
    where: str = ""
    elsewhere: str = ""
    beside: Entry | None = None  # A line of the group that it is added to.
    build: str = ""  # Of conda's package: the pattern that its build string has to match.

    @property
    def conda_spec(self) -> str:
        operator = "=" if len(self.version.release) > 2 else "=="  # `=1.1` allows 1.1.5.
        return f"{self.name}{operator}{self.version}" + (f"={self.build}" if self.build else "")

    @property
    def specifier(self) -> str:
        return f"{self.operator}{self.version}"

    def __str__(self) -> str:
        extras = f"[{','.join(sorted(self.extras))}]" if self.extras else ""
        return f"{self.name}{extras}{self.specifier}" + (f"; {self.where}" if self.where else "")


@dataclass(frozen=True)
class Edits:
    """What a file has to say for an installer to arrive at a plan."""

    lines: Mapping[Entry, Pin | None]  # None: the line goes.
    additions: Sequence[Pin] = ()
    constraints: Sequence[Pin] = ()  # uv's: they limit a version and install nothing.
    indexes: Mapping[str, str] = field(default_factory=dict)  # By package; empty: the usual one.
    left: Mapping[str, str] = field(default_factory=dict)  # The file's index of its old build.
    unused_indexes: Sequence[str] = ()  # Those of them that no package comes from any more.
    tool: str = ""  # The one whose tables name the indexes in a pyproject.toml.
    system: str = ""  # The marker of the platform that the vendors' builds are for.
    conda: Mapping[CondaPackage, Pin | None] = field(default_factory=dict)  # By conda's names.
    conda_additions: Sequence[Pin] = ()

    def conda_at(self, file: str) -> dict[Location, Pin | None]:
        """The places of conda's lines in one file."""
        places = ((line.location, pin) for line, pin in self.conda.items())
        return {place: pin for place, pin in places if place and place.file == file}

    @property
    def pins(self) -> list[Pin]:
        return [*filter(None, self.lines.values()), *self.additions, *self.constraints]

    def at(self, file: str) -> dict[Entry, Pin | None]:
        """The lines of one file."""
        return {entry: pin for entry, pin in self.lines.items() if entry.location.file == file}


def repinned(text: str, entry: Entry, pin: Pin) -> str:
    """A requirement with its extras, marker and comment as they were."""
    match = _REQUIREMENT.match(text)
    if match is None:
        raise CannotEdit(entry.name, entry.location.file)
    name = match["name"] if pin.name == entry.name else pin.name
    return f"{match['indent']}{name}{match['extras']}{pin.specifier}{text[match.end() :]}"


class CannotEdit(CompatError):
    """A file is written in a way that compat cannot change safely."""

    def __init__(self, what: str, file: str) -> None:
        self.reason = f"cannot edit {what} in {file}"
        super().__init__(f"{self.reason}, so nothing was changed; make the change by hand")
