"""Judge a range such as `pandas>=2,<2.3` where no index can say which version it becomes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from packaging.specifiers import SpecifierSet

from compat.catalog.builds import enrich
from compat.knowledge.from_rules import rule_constraints
from compat.knowledge.matrix import Matrix
from compat.model.constraint import Constraint, PackageTerm, Truth
from compat.model.release import Release
from compat.model.requirements import active_requirements
from compat.model.target import Target
from compat.model.versions import ANY_VERSION, disjoint, normalize_name
from compat.predict.loaded import Requests
from compat.predict.requests import intersection


def with_ranges_narrowed(target: Target, requests: Requests, matrix: Matrix) -> Target:
    """Cut each range to what the pinned packages require, as an installer would.

    A package that is only constrained joins in where a pinned one is known to need it.
    """
    if not requests.limits and all(release.version for release in target.packages.values()):
        return target
    packages = dict(target.packages)
    pinned = [release for release in packages.values() if release.version]
    for release in pinned:
        for requirement in active_requirements(enrich(release, target, matrix), target):
            name = normalize_name(requirement.name)
            if name not in packages and (limit := requests.limits.get(name)):
                packages[name] = Release(name, limit.pin, limit.specifier, location=limit.location)
                if limit.pin:
                    pinned.append(packages[name])
            needed = packages.get(name)
            if needed is None or needed.version or needed.custom_build:
                continue
            allowed = needed.allowed or ANY_VERSION
            if name not in requests.overridden and not disjoint(allowed, requirement.specifier):
                packages[name] = replace(
                    needed, allowed=intersection(allowed, requirement.specifier)
                )
    return replace(target, packages=packages)


def range_constraints(target: Target, matrix: Matrix) -> Iterator[Constraint]:
    """Each rule over a build fact that varies within a range, as a rule over its versions."""
    for release in target.packages.values():
        if release.version is None and release.allowed and matrix.rows(release.name):
            yield from _over_versions(enrich(release, target, matrix), target, matrix)


def _over_versions(release: Release, target: Target, matrix: Matrix) -> Iterator[Constraint]:
    allowed = release.allowed or ANY_VERSION
    builds = [
        enrich(replace(release, version=published.version, facts={}, requires=()), target, matrix)
        for published in matrix.releases(release.name)
        if allowed.contains(published.version, prereleases=False) and published.usable_on(target)
    ]
    suffering: dict[tuple[object, ...], tuple[Constraint, list[Release]]] = {}
    for _, group in groupby(builds, key=lambda build: build.facts):
        alike = list(group)
        for constraint in rule_constraints(alike[-1], target, matrix):
            own = constraint.terms[0]
            if isinstance(own, PackageTerm) and any(t.key not in release.facts for t in own.facts):
                found = [build for build in alike if own.matches(build) is Truth.TRUE]
                key = (constraint.code, *constraint.terms[1:])
                suffering.setdefault(key, (constraint, []))[1].extend(found)
    newest = matrix.releases(release.name).newest
    bounded = newest is not None and disjoint(allowed, SpecifierSet(f">{newest.public}"))
    for constraint, found in suffering.values():
        if found:
            whole = bounded and len(found) == len(builds)
            span = allowed if whole else SpecifierSet(f">={found[0].version},<={found[-1].version}")
            yield replace(
                constraint, terms=(PackageTerm((release.name,), span), *constraint.terms[1:])
            )
