"""Carry a conflict that was seen in two releases' files over to the releases around them.

Left alone, an optimiser steps one patch aside, to a release that has the same conflict. So the
provider has to go back to where the name existed, or the consumer past the day on which it went.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from packaging.version import Version

from compat.catalog.candidates import Candidate
from compat.catalog.history import Bound, History, days_later
from compat.judge.wording import culprit
from compat.knowledge.matrix import Matrix
from compat.model.constraint import Constraint, Given, PackageTerm, Term, Truth
from compat.model.pythons import python_year
from compat.model.release import Release
from compat.model.target import Target
from compat.model.versions import normalize_name, parse_requirement
from compat.plan.costs import CHANGES, DOUBT
from compat.plan.search import Search
from compat.plan.space import Price

# Whether a release defines a dotted name; None if that cannot be told.
Provides = Callable[[Candidate, str], bool | None]
# Terms in place of a conflict's own, and the price of meeting them. None: it is forbidden.
Guess = tuple[Sequence[Term], Price | None]

GUESSED = "plan/guessed-name"
_DAYS_TO_REACT = 45  # For a project to catch up with a change. Doubled each time that it had not.
_MOST_NAMES = 4
_MOST_STEPS = 8
_MOST_SAMPLED = 16  # Minor versions that are read before none is taken to have a name.


class Learner:
    """Adds to the search the clauses learned from plans that failed their recheck."""

    def __init__(self, search: Search, matrix: Matrix, provides: Provides) -> None:
        self._search, self._matrix, self._provides = search, matrix, provides
        self._strikes: Counter[frozenset[str]] = Counter()
        self._hopeless: set[str] = set()  # Packages of which no release has what the code uses.

    def forbid(self, constraint: Constraint, state: Target) -> list[PackageTerm]:
        """Rule out a conflict that holds in `state`. Returns its terms as the search tests them."""
        terms: list[Term] = []
        for term in constraint.terms:
            # Its facts may have been read from this build's files, and candidates have none.
            release = culprit(term, state) if isinstance(term, PackageTerm) and term.facts else None
            terms.append(PackageTerm.exactly(release) if release else term)
        self._search.clauses.add(replace(constraint, terms=tuple(terms)))
        return [term for term in terms if isinstance(term, PackageTerm)]

    def learn(self, constraint: Constraint, state: Target) -> None:
        """Rule it out, and with it the releases that are likely to share it."""
        space = self._search.space
        terms = [term for term in constraint.terms if isinstance(term, PackageTerm)]
        releases = [culprit(term, state) for term in terms]
        self._search.list_releases([space.package(r.name, 1) for r in releases if r])
        histories = [self._history(release) for release in releases]
        exact = self.forbid(constraint, state)
        givens = [term for term in constraint.terms if isinstance(term, Given)]
        for term, release in zip(terms, releases, strict=True):
            if release is None:
                self._distrust_guess(term.subject, releases[0])
        if not histories or histories[0] is None:
            return
        if constraint.code.startswith("install/"):  # Its earlier sdists are no likelier to build.
            for other in histories[0].candidates:
                if other.from_source and other.version < histories[0].version:
                    wider = replace(constraint, terms=(histories[0].term("==", other.version),))
                    self._search.clauses.add(wider, price=None, assumed=True)
            return
        parties = frozenset(term.subject for term in constraint.terms)
        self._strikes[parties] += 1
        patience = _DAYS_TO_REACT * 2 ** min(self._strikes[parties] - 1, 6)
        if len(terms) == 1 and constraint.missing and not givens:
            guesses = self._for_own_code(constraint, histories[0])
        elif len(terms) == 1:
            guesses = self._for_one(histories[0], givens, state, self._strikes[parties])
        else:
            looked_for = constraint.missing[:_MOST_NAMES]
            guesses = self._for_pair(histories[0], exact[1], histories[1], looked_for, patience)
        for guessed, price in guesses:
            wider = replace(constraint, terms=(*guessed, *exact[len(guessed) :], *givens))
            self._search.clauses.add(wider, price=price, assumed=True)

    def _distrust_guess(self, name: str, consumer: Release | None) -> None:
        """Forbid a package known only by a module's name, under which anyone can publish."""
        lines = map(parse_requirement, (consumer.requires or ()) if consumer else ())
        vouched = {
            *self._search.start.target.packages,
            *(normalize_name(r.name) for r in (*lines, *self._search.request.wants) if r),
        }
        if name not in vouched and not self._matrix.is_well_known(name):
            message = f"That a package called {name} provides it is a guess; if so, --want {name}"
            self._search.clauses.restrict(PackageTerm((name,)), GUESSED, message)

    def _history(self, release: Release | None) -> History | None:
        candidates = self._search.space.packages[release.name].candidates if release else None
        if release is None or release.version is None or candidates is None:
            return None
        return History(release.name, release.version, candidates.usable)

    def _for_own_code(self, constraint: Constraint, provider: History) -> Iterator[Guess]:
        then, names = provider.current_on(provider.day), constraint.missing[:_MOST_NAMES]
        if then is None or provider.name in self._hopeless:
            return
        lacking = self._lacking(provider, then, names)
        if lacking is None:
            # Stepping back a patch at a time would take a scan for each, and end undecided.
            has_all = partial(self._has_all, names)
            for candidate in provider.spread(_MOST_SAMPLED):
                if (answer := has_all(candidate)) is None:
                    return
                if answer and candidate.version != provider.version:
                    lacking = provider.bisected(candidate, has_all)
                    break
                if answer:  # So the name is not what this release lacks.
                    return
        if lacking is None:
            # Nor would another distribution of the same code, such as a nightly build.
            family = tuple(dict.fromkeys((provider.name, *self._matrix.rivals(provider.name))))
            self._hopeless.update(family)
            yield [PackageTerm(family)], None
        else:
            yield [lacking[0]], None
            # The code was hardly written for a major version before the last that suits it.
            suiting = [o for o in provider.candidates if o.version < lacking[1].version]
            if suiting and lacking[1].version <= provider.version:
                yield [provider.term("<", Version(str(suiting[-1].version.major)))], DOUBT

    def _for_one(
        self, own: History, givens: Sequence[Given], state: Target, strikes: int
    ) -> Iterator[Guess]:
        """Guesses for a conflict with Python or the system: the release is too old, or too new."""
        year = python_year(state.python) if state.python else 0
        if any(given.subject == "python" for given in givens) and own.day < f"{year + 2}":
            yield [own.term("<=")], None
            yield [own.before(f"{year + strikes}")], DOUBT
        else:
            yield [own.term(">=")], None
            if strikes > 2 and (opener := own.first_in_minor_of(own.version)):
                yield [own.term(">=", opener.version)], DOUBT

    def _for_pair(
        self,
        consumer: History,
        term: PackageTerm,
        provider: History | None,
        names: Sequence[str],
        patience: int,
    ) -> Iterator[Guess]:
        if provider is None:
            yield [consumer.term("<="), term], None
            yield [consumer.before(days_later(consumer.day, 8 * patience)), term], DOUBT
            return
        if term.negated:
            term = replace(term, negated=False, outside=not term.outside)
        then = provider.current_on(consumer.day)
        bounded = _bounded(provider, term) or (then and self._lacking(provider, then, names))
        if bounded:
            bad, edge = bounded
            too_new = edge.version <= provider.version
        else:
            too_new = then is None or then.version <= provider.version
            bad, edge = _by_dates(provider, then, too_new)
        if too_new:
            early = consumer.before(days_later(max(edge.day, consumer.day), patience))
            yield [consumer.term("<="), bad], None
            # Where the next release had the conflict too, trying each in turn would take too long.
            yield [early, bad], DOUBT if patience == _DAYS_TO_REACT else None
            if not bounded and then:
                # Nothing tells when it broke, so each minor version since is a further risk.
                since = [
                    o
                    for o in provider.first_of_each_minor()
                    if then.version < o.version < edge.version
                ]
                for opener in since[:_MOST_STEPS]:
                    yield [early, provider.term(">=", opener.version)], (CHANGES, 2)
        else:
            yield [consumer.term(">="), bad], None
            if (old := consumer.current_on(edge.day)) and old.version < consumer.version:
                yield [consumer.term(">", old.version), bad], DOUBT
            if not bounded and then and (first := provider.first_in_minor_of(then.version)):
                yield [consumer.term(">="), provider.term("<", first.version)], DOUBT

    def _lacking(self, provider: History, then: Candidate, names: Sequence[str]) -> Bound | None:
        """Find a release with the names, starting from the likeliest, and bisect to the edge."""
        return provider.find_bound(then, partial(self._has_all, names)) if names else None

    def _has_all(self, names: Sequence[str], candidate: Candidate) -> bool | None:
        is_known = True
        for name in names:
            if (answer := self._provides(candidate, name)) is False:
                return False
            is_known &= answer is True
        return is_known or None


def _bounded(provider: History, term: PackageTerm) -> Bound | None:
    """A term that is a real range, with the first release past the edge that was crossed."""
    if any(clause.operator == "===" for clause in term.versions):
        return None
    inside = {
        o.version: term.matches(Release(o.name, o.version)) is Truth.TRUE
        for o in provider.candidates
    }
    way_up = [
        o for o in provider.candidates if o.version > provider.version and not inside[o.version]
    ]
    edges = way_up or [candidate for candidate in provider.candidates if inside[candidate.version]]
    return (term, edges[0]) if edges else None


def _by_dates(provider: History, then: Candidate | None, too_new: bool) -> Bound:
    """The same from dates alone: names come and go with minor versions."""
    here = Candidate(provider.name, provider.version, provider.day)
    if not too_new:
        return provider.term("<="), next(
            (o for o in provider.candidates if o.version > here.version), here
        )
    opener = provider.first_in_minor_of(provider.version)
    edge = opener if opener and then and then.version < opener.version <= here.version else here
    return provider.term(">=", edge.version), edge
