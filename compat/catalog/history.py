"""One package's releases in time, seen from the one that a target has."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Sequence
from datetime import date, timedelta

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compat.catalog.candidates import Candidate, Catalog
from compat.index.client import Index
from compat.index.errors import IndexUnavailable
from compat.model.constraint import PackageTerm
from compat.model.target import Target
from compat.model.versions import series

# The releases that are at fault, and the first one past the edge between them and the others.
Bound = tuple[PackageTerm, Candidate]
Suits = Callable[[Candidate], bool | None]


class History:
    """The final releases of one package."""

    def __init__(self, name: str, version: Version, candidates: Sequence[Candidate]) -> None:
        self.name, self.version = name, Version(version.public)
        self.candidates = [
            o for o in candidates if not (o.version.is_prerelease or o.version.local or o.yanked)
        ]
        own = [o for o in candidates if o.version == self.version]
        own = own or [o for o in self.candidates if o.version <= self.version]
        self.day = next((o.day for o in (*own[-1:], *self.candidates)), "")

    @classmethod
    def of(cls, name: str, target: Target, catalog: Catalog) -> History | None:
        """The history of one of a target's packages; None if that is unknown."""
        release = target.packages.get(name)
        if release is None or release.version is None:
            return None
        try:
            history = cls(name, release.version, catalog.candidates(name, target).usable)
        except IndexUnavailable:
            return None
        return history if history.candidates else None

    @classmethod
    def of_all(cls, target: Target, catalog: Catalog) -> list[History]:
        """Those of a target's packages that are known, fetched together."""
        found = Index.each(lambda name: cls.of(name, target, catalog), target.packages)
        return [each for each in found if isinstance(each, History)]

    def term(self, bound: str, version: Version | None = None) -> PackageTerm:
        return PackageTerm((self.name,), SpecifierSet(f"{bound}{version or self.version}"))

    def first_of_each_minor(self) -> list[Candidate]:
        """The first release of each minor version."""
        return list({series(o.version): o for o in reversed(self.candidates)}.values())[::-1]

    def last_of_each_minor(self) -> list[Candidate]:
        """The last release of each minor version."""
        return list({series(o.version): o for o in self.candidates}.values())

    def first_in_minor_of(self, version: Version) -> Candidate | None:
        return next((o for o in self.candidates if series(o.version) == series(version)), None)

    def current_on(self, day: str) -> Candidate | None:
        """The newest release of that day, or else the oldest that there is."""
        known = [o for o in self.candidates if o.day <= day] or self.candidates[:1]
        return known[-1] if known else None

    def before(self, day: str) -> PackageTerm:
        """The term for the versions from before `day`. It never includes the newest release."""
        later = [candidate for candidate in self.candidates if candidate.version > self.version]
        first = next((o for o in later if o.day >= day), later[-1] if later else None)
        return self.term("<", first.version) if first else self.term("<=")

    def spread(self, most: int) -> list[Candidate]:
        """The last release of each minor version, or of so many at even steps; newest first."""
        lasts = self.last_of_each_minor()[::-1]
        steps = min(most, len(lasts)) - 1
        return [lasts[n * (len(lasts) - 1) // max(steps, 1)] for n in range(steps + 1)]

    def find_bound(self, then: Candidate, suits: Suits) -> Bound | None:
        """Find a release that suits, starting from the likeliest, and bisect to the edge."""
        lasts = self.last_of_each_minor()
        older = [o for o in lasts if o.version < min(then.version, self.version)]
        last_major = [o for o in older if o.version.major < self.version.major][-1:]
        guesses = [then, *older[-1:], *last_major, *older[-4:-3], *older[-12:-11], *older[:1]]
        guesses.insert(1 if then.version > self.version else len(guesses), lasts[-1])
        for guess in dict.fromkeys(g for g in guesses if g.version != self.version):
            answer = suits(guess)
            if answer is None:
                return None
            if answer:
                return self.bisected(guess, suits)
        return None

    def bisected(self, good: Candidate, suits: Suits) -> Bound:
        """The edge between the releases that suit and those that do not.

        Between minor versions only the last patch of each is read; within one, every patch.
        """
        low, high = sorted((self.version, good.version))
        read = self.candidates if series(low) == series(high) else self.last_of_each_minor()
        steps = [candidate for candidate in read if low < candidate.version < high]
        back = good.version < self.version
        steps = [*(steps[::-1] if back else steps), good]
        first_good = steps[bisect_left(steps[:-1], True, key=lambda each: suits(each) is True)]
        if back:
            edge = next((o for o in self.candidates if o.version > first_good.version), first_good)
            return self.term(">", first_good.version), edge
        opener = self.first_in_minor_of(first_good.version)
        edge = opener if opener and opener.version > self.version else first_good
        return self.term("<", edge.version), edge


def days_later(day: str, days: int) -> str:
    """A day so many later; the same text if it is no day."""
    try:
        return str(date.fromisoformat(day) + timedelta(days))
    except (ValueError, OverflowError):
        return day
