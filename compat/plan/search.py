"""Optimise, fetch what the answer relied on but was unread, and repeat.

Each round's problem is easier than the real one, so the last answer is the true minimum, and a
round without an answer is a proof.
"""

from __future__ import annotations

import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from compat.catalog.builds import enrich
from compat.catalog.candidates import Candidate, Candidates, Catalog
from compat.index.client import Index
from compat.index.errors import IndexUnavailable, Uninstallable
from compat.judge.checker import Checker
from compat.model.release import Release
from compat.plan import engine
from compat.plan.clauses import KINDS, UNAVAILABLE, Clauses, FindingKey
from compat.plan.costs import CHANGES, GRAVE_DOUBT, Prices
from compat.plan.goal import Faults, Request
from compat.plan.space import Clause, Option, Package, Price, Space
from compat.plan.start import Start

Choice = dict[str, Option]  # The packages that are present.

_GROWTH = 4  # Each time that a package's choice was unread, so many times more are read ahead.


class Search:
    """One start and one request. What is fetched and learned serves every later `solve`."""

    def __init__(
        self,
        start: Start,
        request: Request,
        catalog: Catalog,
        checker: Checker,
        *,
        deadline: float,
        warned: Collection[FindingKey],
        end_warnings: bool = False,
        faults: Faults,
    ) -> None:
        self.start, self.request = start, request
        self.space = Space(start.target)
        self.clauses = Clauses(self.space, start, request, checker, warned, end_warnings)
        self.lacks: dict[str, str] = {}  # Failed fetches, by package.
        self._catalog, self.matrix, self._deadline = catalog, checker.matrix, deadline
        self.faults = faults
        self._batch: dict[str, int] = {}
        self.clauses.add_request()
        for package in list(self.space.packages.values()):
            if package.start:
                self.clauses.add_release(package, package.start)

    def solve(self, forward: Collection[str] | None = None) -> Choice | None:
        """The cheapest choice, or None if there is none. Raises OutOfTime."""
        prices = Prices(self.start, self.request, forward, self.faults)
        priced: dict[tuple[str, bool], list[tuple[Price, int]]] = {}
        while True:
            if time.monotonic() > self._deadline:
                raise engine.OutOfTime
            packages = list(self.space.packages.values())
            costs = [(*c.price, c.literals) for c in self.space.clauses if c.price]
            for package in packages:
                key = (package.name, package.candidates is None)
                if key not in priced:
                    priced[key] = list(prices.of_package(package, self.predecessor(package.name)))
                costs += ((*price, (atom,)) for price, atom in priced[key])
            chosen = engine.optimum(
                replace(self._problem(self._hard()), costs=costs), self._deadline
            )
            if chosen is None:
                return None
            choice = {p.name: o for p in packages for o in p.options if o.atom in chosen}
            unlisted = [package for package in packages if package.unlisted in chosen]
            unread = [option for option in choice.values() if not option.read]
            if not unlisted and not unread:
                return choice
            self.list_releases(unlisted)
            self._read([near for option in unread for near in self._read_ahead(option)])

    def conflict(self) -> list[Clause]:
        """After `solve` found nothing: clauses that cannot all be obeyed, none of them idle."""
        hard = sorted(self._hard(), key=lambda clause: KINDS.index(clause.group[0]))
        groups = [clause.group for clause in hard]
        return [
            hard[i] for i in engine.smallest_conflict(self._problem(hard), groups, self._deadline)
        ]

    def predecessor(self, name: str) -> Release | None:
        """The target's release of this package, or else of another member of its family."""
        present = self.start.target.packages
        names = (name, *self.matrix.relatives(name))
        return next((present[member] for member in names if member in present), None)

    def offer_family(self, name: str) -> None:
        """Let another distribution of the same code, such as a CUDA build, take its place."""
        known = (member for member in self.matrix.rivals(name) if self.matrix.releases(member))
        self.list_releases([self.space.package(member, 0) for member in known])

    def rule_out(self, option: Option) -> None:
        self.space.clauses.append(Clause((option.atom,), (UNAVAILABLE, option.release.name)))

    def list_releases(self, packages: Sequence[Package]) -> None:
        target = self.start.target
        wanted = [package for package in packages if package.candidates is None]
        results = Index.each(lambda package: self._catalog.candidates(package.name, target), wanted)
        for package, candidates in zip(wanted, results, strict=True):
            if isinstance(candidates, IndexUnavailable):
                self.lacks[package.name] = str(candidates)
                candidates = Candidates(())
            self.space.add_candidates(package, candidates, self._options_for(package, candidates))
            self.clauses.add_listed(package, self.predecessor(package.name))

    def _options_for(
        self, package: Package, candidates: Candidates
    ) -> Iterator[tuple[Candidate, Release]]:
        own = package.start.release.version if package.start else None
        for candidate in candidates.usable:
            if candidate.version != own:
                release = candidate.built or Release(candidate.name, candidate.version)
                yield candidate, enrich(release, self.start.target, self.matrix)

    def _hard(self) -> list[Clause]:
        return [clause for clause in self.space.clauses if clause.price is None]

    def _problem(self, hard: Sequence[Clause]) -> engine.Problem:
        choices = [package.atoms for package in self.space.packages.values()]
        return engine.Problem(choices, self.space.definitions(), [c.literals for c in hard])

    def _read_ahead(self, option: Option) -> list[Option]:
        """The option, and the ones that the solver is likely to turn to if that fails."""
        package = self.space.packages[option.release.name]
        size = self._batch[package.name] = self._batch.get(package.name, 0) * _GROWTH or 1
        was = package.start.release.version if package.start else None
        others = [o for o in package.options if o.candidate]
        place = others.index(option)
        above, below = others[place + 1 :], others[:place][::-1]
        rising = was and option.release.version and option.release.version > was
        likely = (
            other
            for other in ((above or below) if rising else (below or above))
            if other.candidate
            and not (
                other.read or other.candidate.from_source or other.candidate.version.is_prerelease
            )
        )
        return [option, *likely][:size]

    def _read(self, options: Sequence[Option]) -> None:
        candidates = [option.candidate for option in options if option.candidate]
        for option, release in zip(
            options, Index.each(self._catalog.read, candidates), strict=True
        ):
            package = self.space.packages[option.release.name]
            if isinstance(release, IndexUnavailable):
                if not isinstance(release, Uninstallable):
                    self.lacks.setdefault(package.name, str(release))
                option.read = True
                self.rule_out(option)
                continue
            if release.requires is not None:  # Else it keeps the part that the matrix has.
                option.release = replace(release, facts=option.release.facts)
            self.clauses.add_release(package, option)
            if option.release.requires is None:
                is_rebuilt = option.candidate and option.candidate.index
                price = GRAVE_DOUBT if package.start and not is_rebuilt else (CHANGES, 1)
                self.space.clauses.append(Clause((option.atom,), (), price=price))
