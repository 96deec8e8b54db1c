"""What goes with what: the matrix laid out by release, judged by the constraints of a check."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from packaging.version import Version

from compat.catalog.builds import enrich, vendor_builds
from compat.knowledge.constraints import constraints_for
from compat.knowledge.matrix import Matrix
from compat.knowledge.releases import Published
from compat.knowledge.rules import ANY_PACKAGE, Rule
from compat.model.constraint import Constraint, Given, Truth
from compat.model.release import Facts, Release
from compat.model.target import Target
from compat.model.versions import final, minor, within

FITS, EXCLUDED = "ok", "declared"


@dataclass(frozen=True)
class BuildView:
    """One row: a release, or one variant of it."""

    name: str
    version: Version
    date: str
    pythons: tuple[str, ...]
    # Each series of the base package that shares a Python with it: FITS, EXCLUDED (its metadata
    # excludes that series), or the code of the rule that breaks a pair which the metadata allows.
    base: Mapping[str, str]
    requires: tuple[str, ...]
    facts: Facts


@dataclass(frozen=True)
class PackageView:
    """One line of the overview."""

    name: str
    releases: int
    newest: Version | None
    rules: int
    reproduced: int


class Survey:
    """The matrix for one platform, narrowed to the target's Python and machine if it has them."""

    def __init__(self, matrix: Matrix, target: Target) -> None:
        self.matrix, self.target = matrix, target
        self.frameworks, self.base = matrix.coverage.frameworks, matrix.coverage.base
        published = [p for p in matrix.releases(self.base) if not p.version.is_prerelease]
        listed = {w for p in published for words in p.wheels.values() for w in words.split()}
        self.pythons = (
            [target.python]
            if target.python
            else sorted(Version(w) for w in listed if w[0].isdigit())
        )
        self.series = list(dict.fromkeys(minor(p.version) for p in published))
        # For each Python, the newest release of each series that it can install.
        self._bases = {
            python: {minor(p.version): p.version for p in published if self._usable(p, python)}
            for python in self.pythons
        }

    def _usable(self, published: Published, python: Version) -> bool:
        return published.usable_on(replace(self.target, python=python))

    def overview(self) -> list[PackageView]:
        views = []
        for name in sorted({*self.matrix.entries("releases"), *self.matrix.entries("rules")}):
            if name != ANY_PACKAGE and self.matrix.family(name) == name:
                usable = [
                    p.version
                    for p in self.matrix.releases(name)
                    if p.usable_on(self.target) and not p.version.is_prerelease
                ]
                codes = [rule.code_for(name) for rule in self.rules(name)]
                reproduced = sum(map(self.matrix.reproduced, codes))
                newest = max(usable, default=None)
                views.append(PackageView(name, len(usable), newest, len(codes), reproduced))
        return views

    def rules(self, name: str, version: Version | None = None) -> list[Rule]:
        """Those in which a package, or one release of it, is the one that suffers."""

        def concerns(rule: Rule) -> bool:
            own = rule.packages[0]
            if version and not within(final(version), own.versions):
                return False
            if rule.package != ANY_PACKAGE:
                return True
            rows = [r for r in self.matrix.rows(name) if not version or within(version, r.versions)]
            ranges = {condition.outside for condition in rule.packages}
            return any(
                ranges & set(row.facts) or any(row.facts.get(t.key) in t.values for t in own.facts)
                for row in rows
            )

        return list(filter(concerns, self.matrix.rules_for(name)))

    def builds(self, name: str, version: Version | None = None) -> Iterator[BuildView]:
        """A package's builds, newest first."""
        for published in reversed(list(self.matrix.releases(name))):
            if version and Version(version.public) != published.version:
                continue
            pythons = [python for python in self.pythons if self._usable(published, python)]
            if not pythons:
                continue
            verdicts = {p: self._base_verdicts(name, published.version, p) for p in pythons}
            # A pure wheel installs on any Python, but works only where a base that suits it does.
            pythons = [p for p in pythons if FITS in verdicts[p].values()] or pythons
            base = self._best(list(verdicts.values()))
            newest = replace(self.target, python=pythons[-1])
            variants = vendor_builds(name, published.version, newest, self.matrix)
            for build in (published.version, *variants):
                release = enrich(Release(name, build), newest, self.matrix)
                wanted = not (version and version.local) or build == version
                if wanted and self._suits_machine(release, newest):
                    names = tuple(map(minor, pythons))
                    requires = release.requires or ()
                    yield BuildView(
                        name, build, published.date, names, base, requires, release.facts
                    )

    def _errors(self, release: Release, target: Target) -> list[Constraint]:
        found = constraints_for(release, target.with_releases(release), self.matrix)
        return [constraint for constraint in found if constraint.severity == "error"]

    def _suits_machine(self, release: Release, target: Target) -> bool:
        alone = target.with_releases(release)
        return not any(
            all(isinstance(term, Given) for term in c.terms[1:]) and c.truth(alone) is Truth.TRUE
            for c in (self._errors(release, target) if target.needs.gpu else ())
        )

    def _base_verdicts(self, name: str, version: Version, python: Version) -> dict[str, str]:
        if name == self.base:
            return {}
        target = replace(self.target, python=python)
        release = enrich(Release(name, version), target, self.matrix)
        errors = self._errors(release, target)
        about_base = [c for c in errors if any(t.subject == self.base for t in c.terms)]
        verdicts = {}
        for series, newest in self._bases[python].items():
            pair = target.with_releases(release, Release(self.base, newest))
            broken = next((c for c in about_base if c.truth(pair) is Truth.TRUE), None)
            declared = broken is not None and broken.origin == "declared"
            verdicts[series] = EXCLUDED if declared else broken.code if broken else FITS
        return verdicts

    def _best(self, verdicts: Sequence[Mapping[str, str]]) -> dict[str, str]:
        """The verdicts on several Pythons as one: a series fits if it does on any."""
        every = {s: [found[s] for found in verdicts if s in found] for s in self.series}
        return {s: FITS if FITS in found else found[0] for s, found in every.items() if found}
