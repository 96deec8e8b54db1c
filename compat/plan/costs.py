"""What "smallest" means: prices on levels, where no saving on a lower level outweighs a higher."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, pairwise

from packaging.version import Version

from compat.catalog.candidates import Candidate
from compat.model.pythons import python_year
from compat.model.release import Release
from compat.model.versions import minor, series, within
from compat.plan.goal import Faults, Request
from compat.plan.space import Package, Price
from compat.plan.start import Start

# Levels, the weightiest first. What is added comes last, by its depth, as an installer has it.
LAST_RESORT, DOWNGRADES, AGE, CHANGES, DISTANCE, FOLLOWERS, NEWEST, ADDITIONS = (
    *range(20, 13, -1),
    0,
)
_DEEPEST = 8
_MOST_YEARS = 2  # Going further back costs no more, or a grave doubt would be the cheaper.

CHANGE = 4  # The weight of one changed package, against which doubts are priced.
DOUBT: Price = (CHANGES, 6)  # Worth one more change to avoid, and not two.
GRAVE_DOUBT: Price = (CHANGES, 13)
NUDGE: Price = (DISTANCE, 20)

_NEW_SERIES = 5  # The distance between two minor versions; between two patches it is 1.
_OTHER_VARIANT = 30
_BYTES_A_STEP = 20 * 2**20  # Replacing a large package is a larger change.


class VersionScale:
    """Distances between the versions of one package, counted in final releases."""

    def __init__(self, candidates: Collection[Candidate]) -> None:
        finals = (o.version for o in candidates if not (o.version.is_prerelease or o.yanked))
        self._marks = sorted({*map(_public, finals)})
        steps = (_step(*pair) for pair in pairwise(self._marks))
        self._positions = [0, *accumulate(steps)]

    def position(self, version: Version) -> int:
        version = _public(version)
        index = bisect_left(self._marks, version)
        if index < len(self._marks):
            return self._positions[index] - (self._marks[index] != version)
        return self._positions[-1] + 1

    def age(self, version: Version) -> int:
        return abs(self._positions[-1] - self.position(version))


def _public(version: Version) -> Version:
    return Version(version.public) if version.local else version


def _step(older: Version, newer: Version) -> int:
    return 1 if series(older) == series(newer) else _NEW_SERIES


class Prices:
    """The price of each option. `forward` names packages that should be as new as can be."""

    def __init__(
        self,
        start: Start,
        request: Request,
        forward: Collection[str] | None,
        faults: Faults,
    ) -> None:
        self._start, self._request, self._forward = start, request, forward
        self._faults = faults
        self._variants = {release.variant for release in start.target.packages.values()}

    def of_package(self, package: Package, was: Release | None) -> Iterator[tuple[Price, int]]:
        """Prices and their atoms. `was` is the release whose place the package would take."""
        name = package.name
        yield from ((price, package.absent) for price in self._removal(package))
        if package.candidates is None:
            yield from ((price, package.unlisted) for price in self._any_move(package))
            if package.start and name in (self._forward or ()):
                yield (AGE, 1), package.start.atom  # So that its releases get listed.
            return
        scale = VersionScale(package.candidates.usable)
        sizes = (o.file.size or 0 for o in package.candidates.usable[-1:] if o.file)
        bulk = sum(sizes) // _BYTES_A_STEP
        own = was.version if was else None
        current = [c for c in package.candidates.usable if own and c.version <= own][-1:]
        for option in package.options:
            prices: list[Price] = []
            if candidate := option.candidate:
                prices += self._any_move(package)
                prices += self._risks(candidate, was)
                prices += self._distance(package, candidate, was, scale, bulk)
                prices += self._other_toolkit(option.release)
                prices += self._years_back(candidate, was, current)
            if name in (self._forward or ()) and option.release.version:
                prices.append((AGE, scale.age(option.release.version)))
            yield from ((price, option.atom) for price in prices if price[1])

    def _removal(self, package: Package) -> Iterator[Price]:
        if package.start and not package.start.release.pulled_in_by:
            # A root only ever gives way to another member of its family.
            yield CHANGES, CHANGE if package.name in self._start.roots else 2 * CHANGE
        if package.start and package.name in (self._forward or ()):
            yield AGE, 1

    def _any_move(self, package: Package) -> Iterator[Price]:
        if package.start is None:
            yield ADDITIONS, 1
        elif package.name in self._start.followers:
            yield FOLLOWERS, 1
        else:
            # A framework stays where its extensions can be matched to it instead.
            yield CHANGES, CHANGE * (1 + self._faults.extensions.get(package.name, 0))

    def _risks(self, candidate: Candidate, was: Release | None) -> Iterator[Price]:
        old = was.version if was else None
        if candidate.version.is_prerelease and not (old and old.is_prerelease):
            yield LAST_RESORT, 1
        if candidate.yanked:
            yield LAST_RESORT, 2
        if candidate.from_source:
            yield (CHANGES, 2 * CHANGE) if candidate.compiled else (CHANGES, 1)
        other_build = candidate.index and candidate.version.local not in self._variants
        if other_build and not self._faults.of_the_machine:
            # A vendor's files are not read, so its builds would seem to end whatever files show.
            yield LAST_RESORT, 1
        asked = self._request.ranges.get(candidate.name)
        if asked and not within(candidate.version, asked):
            yield CHANGES, CHANGE // 2
        if old and _public(candidate.version) < _public(old):
            if self._forward is not None:
                yield DOWNGRADES, 1
            python = self._start.target.python
            if (
                python
                and candidate.released
                and int(candidate.released[:4]) < python_year(python) - 1
            ):
                yield DOUBT  # Nobody ever ran it on this Python.

    def _years_back(
        self, candidate: Candidate, was: Release | None, current: Sequence[Candidate]
    ) -> Iterator[Price]:
        """The price of an old release. A provider only goes back to what its dependents knew."""
        then, now = candidate.released, current[0].released if current else None
        if not (was and then and now) or was.name in self._faults.providers | self._start.followers:
            return
        months = 12 * (int(now[:4]) - int(then[:4])) + int(now[5:7]) - int(then[5:7])
        if months >= 12 and was.version and candidate.version < was.version:
            yield CHANGES, 1 + CHANGE * min(months // 12, _MOST_YEARS)

    def _other_toolkit(self, release: Release) -> Iterator[Price]:
        """A small price for a build that loads the system's CUDA and was made for another."""
        cuda, facts = self._start.target.machine.cuda, release.facts
        if cuda and facts.get("libraries") == "system" and facts.get("cuda") != minor(cuda):
            yield DISTANCE, 1

    def _distance(
        self,
        package: Package,
        candidate: Candidate,
        was: Release | None,
        scale: VersionScale,
        bulk: int,
    ) -> Iterator[Price]:
        build = (candidate.name, candidate.version.local or "")
        other_variant = build != ((was.name, was.variant) if was else (candidate.name, ""))
        detour = _OTHER_VARIANT * other_variant
        if was is None or was.version is None:
            yield NEWEST - min(package.depth, _DEEPEST), scale.age(candidate.version) + detour
            return
        if self._request.resolved and (was.pulled_in_by or was.name not in self._request.ranges):
            depth = min(len(was.pulled_in_by), _DEEPEST)
            yield (
                NEWEST - depth,
                scale.age(candidate.version) + detour,
            )  # As the resolver will take it.
            return
        steps = abs(scale.position(candidate.version) - scale.position(was.version))
        level = FOLLOWERS if package.name in self._start.followers else DISTANCE
        yield level, steps + detour + bulk
