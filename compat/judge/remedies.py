"""Derive a finding's remedies, as data, from the releases in the matrix."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from packaging.version import Version

from compat.judge.trials import Hold, Trials, version_of
from compat.judge.wording import culprit
from compat.knowledge.from_listings import OVERWROTE
from compat.knowledge.matrix import Matrix
from compat.model.constraint import Constraint, Given, PackageTerm
from compat.model.finding import Finding
from compat.model.release import Release
from compat.model.remedy import (
    Install,
    NewerDependent,
    OtherVariant,
    OtherVersions,
    PossibleDependent,
    Remedy,
)
from compat.model.target import Target
from compat.model.versions import ANY_VERSION, opposite_bounds


class RemedyFinder:
    """Finds remedies for the findings of one enriched target."""

    def __init__(self, target: Target, matrix: Matrix) -> None:
        self._target, self._matrix, self._trials = target, matrix, Trials(target, matrix)

    def add_to(self, finding: Finding) -> Finding:
        """The finding with its remedies, the dependents in their way, and futile upgrades."""
        constraint = finding.constraint
        if constraint is None or constraint.code == OVERWROTE:  # No version from pip ends that.
            return finding
        rule = self._matrix.rule(constraint.code) if constraint.origin == "rule" else None
        if rule and rule.remedies is not None:
            stated = (remedy.as_remedy() for remedy in rule.remedies)
            return replace(finding, remedies=(*stated, *finding.remedies))
        remedies: list[Remedy] = []
        held_by: list[str] = []
        no_fix: list[str] = []
        for term in reversed(constraint.terms):  # Moving the provider is mostly the smaller change.
            if isinstance(term, Given):
                if term.remedy:
                    remedies.append(Remedy(bounds=(term.remedy,)))
            elif (release := culprit(term, self._target)) is None:
                remedies.append(self._addition(term, constraint))
            elif not self._trials.known(release.name):
                remedies += _from_range(release, term)
            else:
                working = self._trials.of(release, constraint)
                holds = self._trials.holds(release, working, finding.subjects)
                held_by += (f"{h}, which requires {r.name}{r.specifier}" for h, r in holds)
                remedies += filter(None, (self._past_holder(h, release, working) for h, _ in holds))
                remedies += self._other_variant(release, working, holds, constraint)
                remedies += self._other_versions(release, working, finding.subjects)
                if term is constraint.terms[0] and constraint.origin == "rule":
                    no_fix += self._futile_upgrades(release, working, constraint)
        every = (*remedies, *finding.remedies)
        return replace(finding, remedies=every, held_by=tuple(held_by), no_fix=tuple(no_fix))

    def of_possible_dependents(self, name: str) -> Iterator[Remedy]:
        """Upgrades of packages that once required this one, where their version is unknown."""
        held = self._matrix.family(name)
        for dependent in self._matrix.entries("releases"):
            listed = self._target.packages.get(dependent)
            if listed.version if listed else self._target.complete:
                continue
            if not self._matrix.releases(dependent).ever_requires(held):
                continue
            builds = [build for build in self._trials.known(dependent) if build.requires]
            uses = [held in self._trials.requirements(build) for build in builds]
            if any(uses) and not uses[-1]:
                yield Remedy(reason=PossibleDependent(builds[-1], held))

    def _past_holder(
        self, holder: Release, held: Release, working: Sequence[Release]
    ) -> Remedy | None:
        free = self._trials.releases_that_free(holder, held, working)
        if not free:
            return None
        needed = self._trials.requirements(free[-1])
        absent = tuple(name for name in needed if name not in self._target.packages)
        brings = absent if self._target.complete else ()
        reason = NewerDependent(free[-1], held.name, held.name not in needed, brings)
        return Remedy.of(holder.name, f">={version_of(free[0]).public}", reason)

    def _other_variant(
        self,
        release: Release,
        working: Sequence[Release],
        holds: Sequence[Hold],
        constraint: Constraint,
    ) -> Iterator[Remedy]:
        """The nearest working build, where it is another variant and no ordinary one is as near."""
        # Only a finding about the GPU is a reason to change the kind of GPU.
        if not constraint.code.startswith("gpu/"):
            kind = release.facts.get("accelerator")
            working = [
                b
                for b in working
                if b.variant == release.variant or (kind and b.facts.get("accelerator") == kind)
            ]
        versions = [version_of(build).public for build in self._trials.known(release.name)]
        line = sorted({Version(v) for v in (*versions, version_of(release).public)})
        here = line.index(Version(version_of(release).public))

        def distance(build: Release) -> tuple[int, bool]:
            steps = abs(line.index(Version(version_of(build).public)) - here)
            return steps, build.variant != release.variant

        build = min(reversed(working), key=distance, default=release)
        if build.variant == release.variant:
            return
        companions = []
        for holder, _ in self._trials.dependents.get(release.name, ()):
            if companion := self._trials.companion(holder, build):
                companions.append(companion)
                holds = [hold for hold in holds if hold[0] is not holder]
        if not holds:
            yield Remedy.of(
                release.name, f"=={build.version}", OtherVariant(build, tuple(companions))
            )

    def _other_versions(
        self, release: Release, working: Sequence[Release], parties: Sequence[str]
    ) -> Iterator[Remedy]:
        """The nearest unbroken run of working releases above, and below, if dependents allow it."""
        for run, end in self._runs(release, working):
            holds = self._trials.holds(release, run, parties)
            if not all(self._floats(holder) for holder, _ in holds):
                continue
            first, last = version_of(run[0]), version_of(run[-1])
            bounds = [f">={first.public}"] if first > version_of(release) else []
            if end:
                bounds.append(f"<{_short(end)}")
            versions = f"=={last}" if last.is_prerelease else ",".join(bounds)
            yield Remedy.of(release.name, versions, OtherVersions(run[-1], self._target.python))

    def _floats(self, release: Release) -> bool:
        """Whether the line that installs it is a range, so that an installer may take another."""
        chain = release.pulled_in_by
        allowed = self._target.packages.get(chain[0] if chain else "", release).allowed
        return allowed is not None and not any(c.operator.startswith("==") for c in allowed)

    def _runs(
        self, release: Release, working: Sequence[Release]
    ) -> list[tuple[list[Release], Version | None]]:
        """Runs of working releases of the same variant, each with the version at which it ends."""
        good = {build.version for build in working}
        line = [
            build
            for build in self._trials.known(release.name)
            if build.variant == release.variant
            and (build.version in good or not version_of(build).is_prerelease)
        ]
        runs = [list(run) for _, run in groupby(line, key=lambda build: build.version in good)]
        ends = [*(run[0].version for run in runs[1:]), None]
        good_runs = [
            (run, end) for run, end in zip(runs, ends, strict=False) if run[0].version in good
        ]
        if (here := release.version) is None:
            return good_runs[-1:]
        above = [(run, end) for run, end in good_runs if version_of(run[0]) > here]
        below = [
            (run, min(end or here, here)) for run, end in good_runs if version_of(run[-1]) < here
        ]
        return [*above[:1], *below[-1:]]

    def _futile_upgrades(
        self, release: Release, working: Sequence[Release], constraint: Constraint
    ) -> Iterator[str]:
        """Newer releases with the same finding, where no ordinary upgrade works."""

        def is_upgrade(build: Release) -> bool:
            return version_of(build) > version_of(release) and not version_of(build).is_prerelease

        if any(map(is_upgrade, working)):
            return
        futile = [
            str(build.version)
            for build in filter(is_upgrade, self._trials.known(release.name))
            if build.variant == release.variant and self._trials.leaves(build, constraint)
        ]
        if futile:
            span = " to ".join(dict.fromkeys((futile[0], futile[-1])))
            move = "upgrading to " if release.version or release.allowed else ""
            yield f"{move}{release.name} {span}, which would not cure it"

    def _addition(self, term: PackageTerm, constraint: Constraint) -> Remedy:
        """Install what is absent, in the range that the term or the sufferer asks for."""
        if constraint.missing and not self._matrix.knows_provider(constraint.missing[0]):
            # A distribution of the module's name may be anyone's.
            return Remedy(f"install the package that provides {constraint.missing[0]}")
        sufferer = constraint.terms[0].subject
        holds = self._trials.dependents.get(term.subject, ())
        declared = (
            requirement.specifier for holder, requirement in holds if holder.name == sufferer
        )
        return Remedy.of(term.subject, term.versions or next(declared, ANY_VERSION), Install())


def _short(version: Version) -> str:
    """`2` for 2.0.0, as people write a cap."""
    text = version.public
    while text.endswith(".0"):
        text = text[:-2]
    return text


def _from_range(release: Release, term: PackageTerm) -> Iterator[Remedy]:
    """Remedies from the term's own range, for a package whose releases the matrix lacks."""
    ranges = (
        [str(term.versions)] if term.outside or term.negated else opposite_bounds(term.versions)
    )
    return (Remedy.of(release.name, bound) for bound in ranges)
