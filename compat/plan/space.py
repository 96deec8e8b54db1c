"""The packages that a plan may touch, their options, and the clauses over them.

What has not been fetched is treated as harmless, so the problem is never harder than the real one.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

from compat.catalog.candidates import Candidate, Candidates
from compat.model.constraint import Constraint, Given, PackageTerm, Truth
from compat.model.release import Release
from compat.model.target import Target

Price = tuple[int, int]  # A level and a weight.


@dataclass(eq=False)
class Option:
    """One release that a package can be."""

    atom: int
    release: Release
    candidate: Candidate | None = None  # None: the release that the target has.
    read: bool = False


@dataclass(eq=False)
class Package:
    name: str
    depth: int  # 0 for the target's own, 1 for what they may bring in, and so on.
    absent: int
    unlisted: int  # Stands for all its other releases until they are listed.
    start: Option | None = None
    options: list[Option] = field(default_factory=list)  # The start, then the oldest first.
    candidates: Candidates | None = None

    @property
    def atoms(self) -> list[int]:
        rest = [self.unlisted] if self.candidates is None else []
        return [self.absent, *rest, *(option.atom for option in self.options)]


@dataclass(frozen=True, eq=False)
class Clause:
    """Literals that must not all hold or, with a price, that cost so much where they do."""

    literals: tuple[int, ...]
    group: tuple[str, ...]  # Its kind, then what tells it from others. One sentence in a proof.
    constraint: Constraint | None = None
    owner: Option | None = None  # The release that suffers, where it is just one.
    price: Price | None = None
    assumed: bool = False  # Carried over from another release rather than known of this one.
    conditional: bool = False  # It applies only where an extra is asked for.

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The packages that its constraint is about."""
        terms = self.constraint.terms if self.constraint else ()
        return tuple(name for term in terms if isinstance(term, PackageTerm) for name in term.names)


class Space:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.packages: dict[str, Package] = {}
        self.clauses: list[Clause] = []
        self._members: dict[int, list[int]] = {}
        self._atoms = count(1)
        self._terms: dict[PackageTerm, int] = {}
        self._terms_of: dict[str, list[tuple[PackageTerm, int]]] = {}
        for release in target.packages.values():
            package = self.package(release.name, 0)
            package.start = self._add_option(package, release, None)

    def package(self, name: str, depth: int) -> Package:
        """A package, which becomes one that a plan may add if it was not yet."""
        if name not in self.packages:
            self.packages[name] = Package(name, depth, next(self._atoms), next(self._atoms))
        return self.packages[name]

    def add_candidates(
        self,
        package: Package,
        candidates: Candidates,
        releases: Iterable[tuple[Candidate, Release]],
    ) -> None:
        package.candidates = candidates
        for candidate, release in releases:
            self._add_option(package, release, candidate)

    def any_of(self, atoms: Iterable[int] = ()) -> int:
        """A new atom that is true when one of these is."""
        atom = next(self._atoms)
        self._members[atom] = list(atoms)
        return atom

    def include(self, atom: int, member: int) -> None:
        self._members[atom].append(member)

    def definitions(self) -> dict[int, list[int]]:
        """What makes each derived atom true. An unlisted package may be whatever is needed."""
        found = dict(self._members)
        for package in self.packages.values():
            if package.candidates is None:
                for term, atom in self._terms_of.get(package.name, ()):
                    if term.negated:
                        found[atom] = [*found[atom], package.unlisted]
        return found

    def literals(self, terms: Sequence[PackageTerm | Given], depth: int) -> list[int] | None:
        """What holds where these terms do; None if they never can, or if it is not known."""
        if any(isinstance(term, Given) and term.holds is not Truth.TRUE for term in terms):
            return None
        found = []
        for term in terms:
            if isinstance(term, Given):
                continue
            if term.negated and not any(name in self.packages for name in term.names):
                if not self.target.complete:
                    return None
                self.package(term.subject, depth)
            found.append(-self._matching(term) if term.negated else self._matching(term))
        return found

    def _matching(self, term: PackageTerm) -> int:
        atom = self._terms.get(term)
        if atom is None:
            packages = (self.packages[name] for name in term.names if name in self.packages)
            options = (option for package in packages for option in package.options)
            atom = self.any_of(o.atom for o in options if _meets(term, o.release))
            self._terms[term] = atom
            for name in term.names:
                self._terms_of.setdefault(name, []).append((term, atom))
        return atom

    def _add_option(
        self, package: Package, release: Release, candidate: Candidate | None
    ) -> Option:
        option = Option(next(self._atoms), release, candidate)
        package.options.append(option)
        for term, atom in self._terms_of.get(package.name, ()):
            if _meets(term, release):
                self.include(atom, option.atom)
        return option


def _meets(term: PackageTerm, release: Release) -> bool:
    """Whether a release meets a term. Doubt makes neither the term nor its negation hold."""
    truth = term.matches(release)
    return truth is not Truth.FALSE if term.negated else truth is Truth.TRUE
