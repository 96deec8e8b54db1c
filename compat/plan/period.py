"""The day and the Python that a project's pins and code belong to."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compat.catalog.candidates import Candidate
from compat.index.listing import File, Listing, installable
from compat.model.pythons import MODERN_PYTHONS, allows_minor, python_year
from compat.model.target import Target


def pythons_for(
    day: str, pins: Iterable[Sequence[File]], allowed: SpecifierSet, target: Target
) -> list[Version]:
    """The Pythons for which the most pins have a wheel, the likeliest on that day first.

    That is the target's own, or else the newest, of those that had been out for half a year.
    The others follow by their distance from it.
    """
    own = target.python.release[:2] if target.python else None
    offered = [[f for f in files if f.is_wheel] or files for files in pins]

    def fitting(python: Version) -> int:
        system = replace(target, python=python, markers=None)
        return sum(any(installable(file, system) for file in files) for files in offered)

    def likelihood(python: Version) -> tuple[bool, bool, int]:
        is_out = f"{python_year(python) + 1}-04" <= day
        return is_out, is_out and python.release == own, python.minor * (1 if is_out else -1)

    counts = {python: fitting(python) for python in MODERN_PYTHONS if allows_minor(allowed, python)}
    best = [python for python, count in counts.items() if count == max(counts.values())]
    first = max(best, key=likelihood, default=None)
    return sorted(best, key=lambda p: (abs(p.minor - (first or p).minor), p.minor))


def last_suitable(
    listing: Listing, below: Version, suits: Callable[[Candidate], bool | None]
) -> Candidate | None:
    """The newest release before one that suits some code, on whatever Python.

    Only the last of each minor version is read, in growing steps back and then by halves.
    """
    last_of_each_minor = {
        version.release[:2]: Candidate(listing.name, version, listing.released(version))
        for version, files in listing.releases.items()
        if version < below and not (version.is_prerelease or all(f.yanked for f in files))
    }
    newest_first = list(last_of_each_minor.values())[::-1]
    start, step = 0, 1
    while start < len(newest_first):
        end = min(start + step, len(newest_first)) - 1
        if suits(newest_first[end]):
            return newest_first[
                bisect_left(newest_first, True, start, end, key=lambda each: bool(suits(each)))
            ]
        start, step = end + 1, min(step * 2, 6)
    return None
