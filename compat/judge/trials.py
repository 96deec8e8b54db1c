"""Which releases would end a finding: each one that the matrix knows is put in place and judged."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from packaging.version import Version

from compat.catalog.builds import known_builds
from compat.knowledge.constraints import constraints_for, matrix_constraints
from compat.knowledge.gpu.codes import COMPANION
from compat.knowledge.matrix import Matrix
from compat.model.constraint import FROM_FILES, Constraint, PackageTerm, Truth
from compat.model.graph import DependencyGraph
from compat.model.release import Release
from compat.model.requirements import active_requirements
from compat.model.target import Target
from compat.model.versions import normalize_name, within

if TYPE_CHECKING:
    from packaging.requirements import Requirement

Hold = tuple[Release, "Requirement"]  # A dependent, and what it requires of a culprit.
_GPU = "gpu/"


def version_of(release: Release) -> Version:
    return release.version or Version("0")


def allows_any(requirement: Requirement, builds: Sequence[Release]) -> bool:
    return any(within(version_of(build), requirement.specifier) for build in builds)


class Trials:
    """Judges one move at a time on an enriched target."""

    def __init__(self, target: Target, matrix: Matrix) -> None:
        self._target, self._matrix = target, matrix
        self.dependents = DependencyGraph(target).dependents
        self._codes_of: dict[tuple[str, Version | None], set[str]] = {}

    def known(self, name: str) -> list[Release]:
        return known_builds(name, self._target, self._matrix)

    def requirements(self, release: Release) -> dict[str, Requirement]:
        found = active_requirements(release, self._target)
        return {normalize_name(requirement.name): requirement for requirement in found}

    def of(self, release: Release, constraint: Constraint) -> list[Release]:
        """The builds that end the finding with no error left, or else with no new error."""
        ending = [c for c in self.known(release.name) if self.ends(c, constraint)]
        if constraint.outgrown and constraint.terms[0].subject == release.name and release.version:
            # A rule's range starts at the oldest release that was tried, not at a sound one.
            ending = [c for c in ending if version_of(c) > release.version]
        working = [c for c in ending if not self._error_codes(c)] or [
            c for c in ending if self._error_codes(c) <= self._error_codes(release)
        ]
        return [c for c in working if not version_of(c).is_prerelease] or working

    def ends(self, candidate: Release, constraint: Constraint) -> bool:
        """Whether the finding is surely gone with the candidate in place, under any name."""
        moved = self._target.with_releases(candidate)
        if constraint.truth(moved) is not Truth.FALSE:
            return False
        installed = PackageTerm.exactly(self._target.packages[candidate.name])
        if constraint.origin in FROM_FILES and installed in constraint.terms:
            return False  # Another release escapes the term, but its files were never read.
        sufferer = moved.packages.get(constraint.terms[0].subject)
        if sufferer and sufferer is not candidate and constraint.origin == "fact":
            # One code may stand for several constraints, of which the candidate escaped only one.
            siblings = matrix_constraints(sufferer, moved, self._matrix)
            if any(c.code == constraint.code and c.truth(moved) is Truth.TRUE for c in siblings):
                return False
        own = constraints_for(candidate, moved, self._matrix)
        return not any(_carries_on(c, constraint, moved) for c in own)

    def leaves(self, candidate: Release, constraint: Constraint) -> bool:
        """Whether this very finding surely stays, even once an installer has met the candidate's
        own requirements."""
        moved = self._target.with_releases(candidate)
        own = [*constraints_for(candidate, moved, self._matrix)]
        held = [c for c in own if c.truth(moved) is Truth.TRUE]
        moves_a_party = any(
            c.origin == "declared" and _others(c) & _others(constraint) for c in held
        )
        return not moves_a_party and any(c.code == constraint.code for c in held)

    @cached_property
    def _undeclared_errors(self) -> list[Constraint]:
        releases = self._target.packages.values()
        found = (c for r in releases for c in matrix_constraints(r, self._target, self._matrix))
        # A companion's build moves along with its framework's.
        return [c for c in found if c.severity == "error" and c.code != COMPANION]

    def _error_codes(self, candidate: Release) -> set[str]:
        """The codes of the errors, known to the matrix, in which a candidate would take part."""
        key = (candidate.name, candidate.version)
        if key not in self._codes_of:
            moved = self._target.with_releases(candidate)
            own = matrix_constraints(candidate, moved, self._matrix)
            others = (c for c in self._undeclared_errors if candidate.name in _others(c))
            errors = (*(c for c in own if c.severity == "error"), *others)
            self._codes_of[key] = {c.code for c in errors if c.truth(moved) is Truth.TRUE}
        return self._codes_of[key]

    def holds(
        self, release: Release, working: Sequence[Release], parties: Sequence[str]
    ) -> list[Hold]:
        """The dependents, other than the parties, whose requirement allows no working release."""
        return [
            (holder, requirement)
            for holder, requirement in self.dependents.get(release.name, ())
            if holder.name not in parties
            and self.known(release.name)
            and (working or any(clause.operator[0] in "<=~" for clause in requirement.specifier))
            and not allows_any(requirement, working)
        ]

    def releases_that_free(
        self, holder: Release, held: Release, working: Sequence[Release]
    ) -> list[Release]:
        """The newer releases of a dependent that allow a working release, or do without it."""

        def lets_go(candidate: Release) -> bool:
            if (requirement := self.requirements(candidate).get(held.name)) is not None:
                return allows_any(requirement, working)
            freed = replace(self._target.without(held.name), complete=True).with_releases(candidate)
            # Other findings are for `compat fix`: a new release brings new dependencies.
            return not any(
                held.name in _others(c) and c.truth(freed) is Truth.TRUE
                for c in matrix_constraints(candidate, freed, self._matrix)
            )

        return [
            candidate
            for candidate in self.known(holder.name)
            if version_of(candidate) > version_of(holder)
            and not version_of(candidate).is_prerelease
            and candidate.variant == holder.variant
            and candidate.requires is not None
            and lets_go(candidate)
        ]

    def companion(self, holder: Release, build: Release) -> Release | None:
        """The newest build of a dependent that goes with one variant of its framework."""
        for candidate in reversed(self.known(holder.name)):
            requirement = self.requirements(candidate).get(build.name)
            if (
                candidate.variant == build.variant
                and requirement
                and allows_any(requirement, [build])
            ):
                return candidate
        return None


def _others(constraint: Constraint) -> set[str]:
    """Every name that the terms after the sufferer's may stand for."""
    return {
        name
        for term in constraint.terms[1:]
        for name in (term.names if isinstance(term, PackageTerm) else (term.subject,))
    }


def _carries_on(own: Constraint, original: Constraint, moved: Target) -> bool:
    """Whether a candidate's own constraint is the same, or a conflict of the same parties."""
    if own.code == original.code and own.origin != "declared":
        return own.truth(moved) is not Truth.FALSE
    # Giving up the GPU ends every finding of the GPU, and mends none.
    about_gpu = own.code.startswith(_GPU) and original.code.startswith(_GPU)
    others = {term.subject for term in own.terms[1:]}
    parties = {original.terms[0].subject, *_others(original)}
    same_parties = own.severity == "error" and bool(others) and others <= parties
    return (about_gpu or same_parties) and own.truth(moved) > Truth.UNKNOWN
