"""Bisect with few trials: a row of releases for where a fault ends, or some packages for who."""

from __future__ import annotations

import enum
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from packaging.version import Version

from compat.model.versions import series

# How likely a fault is to begin or end at a major, a minor and a patch release.
_MAJOR, _MINOR, _PATCH = 16, 5, 1


class TrialResult(enum.Enum):
    """What a trial shows of one fault."""

    FAULT = "fails in the same way"
    WORKS = "passes"
    OTHER = "fails in another way"
    NO_INSTALL = "cannot be installed"


@dataclass(frozen=True)
class Edge:
    """One end of a range of faulty releases."""

    last: Version  # The furthest release that shows the fault.
    beyond: Version | None  # The release next to it; None where it is the end of the row.
    works: Version | None  # The nearest release past it that was run, if that one works.


def find_edge(
    row: Sequence[Version],
    trial: Callable[[Version], TrialResult],
    hints: Collection[Version] = (),
    *,
    end: Version | None = None,
    most: int | None = None,
) -> Edge:
    """`row` starts at a faulty release and leads away from it. The fault is taken to be unbroken.

    A hint is a release thought to lie on either side of the edge; a wrong one only costs trials.
    `end` is the row's last, if it is known to be past the edge.
    After `most` trials the edge is the furthest fault so far.
    """
    left = list(row)  # From the furthest known fault to just before the nearest known end.
    guesses = [version for version in row[1:] if version in hints]
    if row[0] in hints and not guesses:
        guesses = left[1:2]
    works, trials = None, 0
    if end and not guesses:
        guesses, hints = [end], ()
    while len(left) > 1 and trials != most:
        guesses = [version for version in guesses if version in left[1:]]
        version = guesses[0] if guesses else _middle(left, end)
        index = left.index(version)
        showing = trial(version)
        trials += 1
        if version in hints or showing is TrialResult.NO_INSTALL:
            step = 1 if showing is TrialResult.FAULT else -1
            guesses[:0] = left[index + step : index + step + 1] if guesses else []
        if showing is TrialResult.NO_INSTALL:
            del left[index]
        elif showing is TrialResult.FAULT:
            left = left[index:]
        else:
            left, end = left[:index], version
            works = version if showing is TrialResult.WORKS else None
    following = row[row.index(left[0]) + 1 :]
    return Edge(left[0], following[0] if following else None, works)


def _middle(left: Sequence[Version], end: Version | None) -> Version:
    """The release whose trial halves the odds of where the edge lies."""
    odds = [*accumulate(odds_of_a_change(*pair) for pair in pairwise(left))]
    total = odds[-1] + (odds_of_a_change(left[-1], end) if end else _MINOR)
    return left[1 + min(range(len(odds)), key=lambda index: abs(2 * odds[index] - total))]


def odds_of_a_change(first: Version, second: Version) -> int:
    if first.major != second.major:
        return _MAJOR
    return _MINOR if series(first) != series(second) else _PATCH


def between(first: Version, last: Version, versions: list[Version]) -> list[Version]:
    """The row from one release to another, with both."""
    low, high = sorted((first, last))
    return sorted({first, last, *(v for v in versions if low < v < high)}, reverse=last < first)


def nearest_pass(
    row: list[Version],
    trial: Callable[[Version], TrialResult],
    shown: dict[Version, TrialResult],
    is_hinted: bool,
) -> tuple[Version, Version]:
    """The two releases around an edge: where the command passes, or else where the fault ends."""

    def passes(version: Version) -> TrialResult:
        return TrialResult.FAULT if trial(version) is TrialResult.OTHER else trial(version)

    def nearest(*showings: TrialResult) -> Version | None:
        return next((version for version in row if shown.get(version) in showings), None)

    if nearest(TrialResult.WORKS) is None:
        last = find_edge(row, trial, end=row[-1]).last
    if works := nearest(TrialResult.WORKS):
        failing = [
            v for v in row[: row.index(works)] if v in shown and passes(v) is TrialResult.FAULT
        ]
        rest = row[row.index(failing[-1]) : row.index(works) + 1]
        last = find_edge(rest, passes, [works] if is_hinted else [], end=works).last
    good = nearest(TrialResult.WORKS) or nearest(TrialResult.OTHER)
    assert good
    return last, good


def fewest(names: list[str], odds: dict[str, int], helps: Callable[[list[str]], bool]) -> list[str]:
    """Those of the names that are needed, given that all of them together help."""
    needed: list[str] = []
    while names and not (needed and helps(needed)):
        # Find the shortest start of the list that helps. Its last one is needed.
        low, high = 0, len(names)
        while high - low > 1:
            sums = [*accumulate(odds[name] for name in names[low:high])]
            middle = low + 1 + min(range(high - low - 1), key=lambda i: abs(2 * sums[i] - sums[-1]))
            low, high = (low, middle) if helps([*needed, *names[:middle]]) else (middle, high)
        needed, names = [*needed, names[high - 1]], names[: high - 1]
    return needed
