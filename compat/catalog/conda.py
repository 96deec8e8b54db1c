"""The builds that conda could put in place of its own, beside the index's for the rest."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compat.catalog.candidates import Candidate, Candidates, Catalog
from compat.catalog.solving import CUDA
from compat.index.conda import CondaIndex, NoSolution, has_solver
from compat.index.errors import IndexUnavailable, Uninstallable, Unusable
from compat.knowledge.conda import conda_name, conda_release, with_conda_packages
from compat.knowledge.matrix import Matrix
from compat.model.conda import match_spec
from compat.model.pythons import allows_minor
from compat.model.release import CondaPackage, Release
from compat.model.requirements import active_requirements
from compat.model.target import Target
from compat.model.versions import disjoint, minor, normalize_name, parse_version, within


@dataclass
class CondaCatalog:
    """A catalog for a target that conda has made. Without `channels`, the index stands in."""

    others: Catalog
    matrix: Matrix
    target: Target
    channels: CondaIndex | None = None
    virtual: Mapping[str, str] = field(default_factory=dict)
    restores: bool = False  # For what pip has replaced, only conda's recorded build is offered.
    asked_of_conda: set[str] = field(default_factory=set)  # By a line, or by one of its builds.

    def candidates(self, name: str, target: Target) -> Candidates:
        own = self.target.packages.get(name)
        package = own.conda if own and (own.is_condas or self.target.installed) else None
        if package is None and (own or name not in self.asked_of_conda):
            return self.others.candidates(name, target)
        recorded = [*self._recorded(package)] if package and package.overwritten else []
        if recorded and self.restores:
            return Candidates(recorded)
        wanted = package.name if package else conda_name(name, self.matrix)
        try:
            listed = self._in_channels(wanted, target)
        except IndexUnavailable:
            listed = None
        try:
            found = listed or self._on_index(name, wanted, target, own)
        except IndexUnavailable:
            if not recorded:
                raise
            found = Candidates(())
        usable = {candidate.version: candidate for candidate in (*found.usable, *recorded)}
        return replace(found, usable=[usable[version] for version in sorted(usable)])

    def read(self, candidate: Candidate) -> Release:
        """A build's requirements. Raises Uninstallable if conda could not install it at all."""
        built = candidate.built
        if not (built and built.conda and built.conda.is_exact):
            return replace(self.others.read(candidate), conda=built.conda if built else None)
        chosen, known = [built.conda], self.target
        if self.channels and built.conda.record:
            try:
                chosen = self.channels.solve([*self._python(), str(built.conda)], self.virtual)
            except NoSolution as error:
                raise Uninstallable(f"conda cannot install {built.conda}") from error
            known = Target("")
        release = with_conda_packages(known, chosen, self.matrix).packages[built.name]
        required = active_requirements(release, self.target)
        self.asked_of_conda.update(normalize_name(each.name) for each in required)
        return replace(built, requires=release.requires or ())

    def refusal(self, after: Target, lines: Sequence[CondaPackage]) -> str | None:
        """Why conda cannot install a plan's builds beside the other lines; None if it can."""
        news = (r.conda for r in after.packages.values() if r.is_condas and r.conda)
        old = {release.conda for release in self.target.packages.values()}
        moved = {package.name: str(package) for package in news if package not in old}
        selectors = {name for names in self.matrix.conda.selectors.values() for name in names}
        kept = (str(line) for line in lines if line.name not in {*moved, *selectors, "python"})
        try:
            if self.channels and moved:
                self.channels.solve([*self._python(after), *moved.values(), *kept], self.virtual)
        except (NoSolution, IndexUnavailable) as error:
            return str(error)
        return None

    def _python(self, target: Target | None = None) -> list[str]:
        python = (target and target.python) or self.target.python
        return [f"python={minor(python)}"] if python else []

    def _recorded(self, package: CondaPackage) -> Iterator[Candidate]:
        yield from self._candidate(replace(package, overwritten=False), None)

    def _candidate(self, package: CondaPackage, day: str | None) -> Iterator[Candidate]:
        release = conda_release(package, self.matrix)
        if release and release.version:
            yield Candidate(release.name, release.version, day, built=release)

    def _in_channels(self, name: str, target: Target) -> Candidates | None:
        """Of each version, the build that conda prefers among those for this system."""
        builds = self.channels.builds(name) if self.channels else []
        best: dict[Version, Candidate] = {}
        for package, day in builds:
            if self._fits(package, target):
                best |= {
                    candidate.version: candidate for candidate in self._candidate(package, day)
                }
        every = {parse_version(package.version) for package, _ in builds}
        unusable = sorted(version for version in every if version and version not in best)
        return Candidates([*best.values()], unusable) if builds else None

    def _fits(self, package: CondaPackage, target: Target) -> bool:
        cuda = parse_version(self.virtual.get(CUDA, ""))
        runs = SpecifierSet(f"<{cuda.major + 1}" if cuda else "")  # With the driver at hand.
        for needed in filter(None, map(match_spec, package.depends or ())):
            if needed.name == "python" and (python := target.python or self.target.python):
                if not allows_minor(needed.specifier, python):
                    return False
            elif needed.name.startswith("__") and needed.name != "__archspec":
                version = parse_version(self.virtual.get(needed.name, ""))
                if version is None or not within(version, needed.specifier):
                    return False
            elif needed.name == "cuda-version" and cuda and disjoint(needed.specifier, runs):
                return False
        return True

    def _on_index(self, name: str, wanted: str, target: Target, own: Release | None) -> Candidates:
        """The index's versions, taken to be conda's too, except where pip supplies it already."""
        found = self.others.candidates(name, target)
        if own and not own.is_condas:
            return found
        # A vendor's wheel can take the place of what is installed, but not of a line for conda.
        vendors = [each for each in found.usable if each.index and self.target.installed]
        if own and "accelerator" in own.facts and self.target.may_use_gpu:
            if not vendors:
                how = "its channels were not read" if has_solver() else "install compat[conda]"
                raise Unusable(f"which cards conda's other builds serve is not known: {how}")
            return replace(found, usable=vendors)
        channel = own.conda.channel if own and own.conda else ""

        def as_condas(candidate: Candidate) -> Candidate:
            package = CondaPackage(wanted, str(candidate.version), channel=channel)
            built = Release(name, candidate.version, conda=package)
            return replace(candidate, built=built)

        usual = (as_condas(candidate) for candidate in found.usable if not candidate.index)
        return replace(found, usable=[*usual, *vendors])
