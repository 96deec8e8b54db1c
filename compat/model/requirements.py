"""Decide which of a release's declared requirements apply to a target."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

from packaging.version import Version

from compat.model.constraint import Truth
from compat.model.pythons import PYTHONS, full_python
from compat.model.release import Release
from compat.model.target import PLATFORMS, Target
from compat.model.versions import minor, parse_requirement

if TYPE_CHECKING:
    from packaging.markers import Marker
    from packaging.requirements import Requirement

# os_name, sys_platform, platform_system
_SYSTEMS = {
    "linux": ("posix", "linux", "Linux"),
    "macos": ("posix", "darwin", "Darwin"),
    "windows": ("nt", "win32", "Windows"),
}
_NEEDS_EXTRA = re.compile(r"\bextra\s*==")


@lru_cache(maxsize=256)
def marker_values(python: Version, platform: str) -> Mapping[str, str]:
    """The PEP 508 values of a CPython that is only described."""
    system, _, cpu = platform.partition("-")
    os_name, sys_platform, platform_system = _SYSTEMS.get(system, ("posix", system, system))
    full = ".".join(map(str, full_python(python).release))
    return {
        "implementation_name": "cpython",
        "implementation_version": full,
        "os_name": os_name,
        "platform_machine": "AMD64" if platform == "windows-x86_64" else cpu,
        "platform_python_implementation": "CPython",
        "platform_release": "",
        "platform_system": platform_system,
        "platform_version": "",
        "python_full_version": full,
        "python_version": minor(python),
        "sys_platform": "linux2" if system == "linux" and python.major == 2 else sys_platform,
    }


def marker_truth(marker: Marker | None, target: Target, extras: Iterable[str] = ()) -> Truth:
    """Whether a marker holds for a target whose Python or platform may be unknown."""
    if marker is None:
        return Truth.TRUE
    environments: Iterable[Mapping[str, str]]
    if target.markers is not None:
        environments = [target.markers]
    else:
        pythons = [target.python] if target.python else PYTHONS
        platforms = [target.platform] if target.platform else PLATFORMS
        environments = (marker_values(p, platform) for p in pythons for platform in platforms)
    asked = ("", *extras)
    try:
        answers = {
            any(marker.evaluate({**values, "extra": extra}) for extra in asked)
            for values in environments
        }
    except (ValueError, KeyError):  # An undefined comparison or name.
        return Truth.UNKNOWN
    return Truth.of(answers.pop() if len(answers) == 1 else None)


def _may_hold_without_extra(line: str) -> bool:
    """Whether a marker has an `or` outside brackets, with a side that names no extra."""
    sides = (
        re.sub(r"\([^()]*\)", "", line.partition(";")[2]).split(" or ") if " or " in line else ()
    )
    return len(sides) > 1 and any("extra" not in side for side in sides)


def declared_requirements(
    release: Release, target: Target
) -> Iterator[tuple[str, Requirement | None, Truth]]:
    """Each line that may apply, parsed (None if malformed), and whether its marker holds."""
    for line in release.requires or ():
        # Most lines belong to extras, and parsing them is most of the cost of a quick check.
        if not release.extras and _NEEDS_EXTRA.search(line) and not _may_hold_without_extra(line):
            continue
        requirement = parse_requirement(line)
        if requirement is None:
            yield line, None, Truth.UNKNOWN
        elif (truth := marker_truth(requirement.marker, target, release.extras)) != Truth.FALSE:
            yield line, requirement, truth


def active_requirements(release: Release, target: Target) -> list[Requirement]:
    """The requirements that surely apply, with those of the extras that were asked for."""
    return [
        requirement
        for _, requirement, truth in declared_requirements(release, target)
        if requirement is not None and truth is Truth.TRUE
    ]
