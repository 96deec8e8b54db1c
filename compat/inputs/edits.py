"""The changes that a dependency file needs, whatever its format."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from compat.inputs.manifest import Entry
from compat.model.errors import CompatError
from compat.model.release import Release

_GAP = r"(?:[ \t]|\\\r?\n)*"
_CLAUSE = rf"{_GAP}(?:===|[=!~<>]=|[<>]){_GAP}[\w.*+!-]+"
_RANGE = rf"{_CLAUSE}(?:{_GAP},{_CLAUSE})*(?:{_GAP},)?"
_REQUIREMENT = re.compile(
    rf"([\s\ufeff]*[A-Za-z0-9][\w.-]*(?:{_GAP}\[[^\]]*\])?)(?:{_RANGE}|{_GAP}\({_RANGE}{_GAP}\))?"
)


@dataclass(frozen=True)
class Edits:
    """What a file has to say for an installer to arrive at a plan."""

    lines: Mapping[Entry, Release | None]  # None: the line goes.
    additions: Sequence[Release]
    indexes: Sequence[str]


def pin_line(release: Release) -> str:
    return f"{release.name}=={release.version}" if release.version else str(release)


def repinned(text: str, release: Release) -> str:
    """A requirement with its name, extras, marker and comment as they were."""
    match = _REQUIREMENT.match(text)
    if match is None:
        raise CompatError(f"cannot edit the line of {release.name}; nothing was changed")
    return f"{match[1]}=={release.version}{text[match.end() :]}"
