"""The builds that the matrix knows, and what each requires. Nothing here asks an index."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from packaging.version import Version

from compat.knowledge.labels import label_facts
from compat.knowledge.matrix import Matrix
from compat.knowledge.rows import BuildRow
from compat.model.release import Release
from compat.model.requirements import active_requirements
from compat.model.target import Target
from compat.model.versions import normalize_name, parse_version, within

_PLATFORM_MARKER = re.compile(
    r"\s*([\w.-]+)[^;]*;.*\b(?:platform_(?:system|machine)|sys_platform)\b"
)


def enrich(release: Release, target: Target, matrix: Matrix) -> Release:
    """The release with the matrix's facts and requirements, wherever it has none of its own."""
    release = matrix.with_facts(release, target)
    if release.requires is not None or release.version is None or release.custom_build:
        return release
    published = matrix.releases(release.name).get(release.version)
    if published is None or published.requires is None:
        return release
    return replace(
        release,
        requires=borrowed_requirements(published.requires, release.variant, matrix),
        requires_partial=True,
        requires_python=release.requires_python or published.python,
    )


def enrich_all(target: Target, matrix: Matrix) -> Target:
    return target.with_releases(*(enrich(r, target, matrix) for r in target.packages.values()))


def borrowed_requirements(lines: Iterable[str], label: str, matrix: Matrix) -> tuple[str, ...]:
    """Those of the untagged build's requirements that hold for the build with this label.

    What a marker ties to a platform is mostly a GPU library, which each build chooses for itself.
    """
    if not label:
        return tuple(lines)
    is_cuda = label_facts(label).get("accelerator") == "cuda"
    shared = matrix.cuda.shared_requirements if is_cuda else ()
    return tuple(
        line
        for line in lines
        if not (match := _PLATFORM_MARKER.match(line)) or normalize_name(match[1]) in shared
    )


def vendor_rows(name: str, target: Target, matrix: Matrix) -> list[BuildRow]:
    """The rows for builds that a vendor's index serves. An unknown platform may be any."""
    return [
        row
        for row in matrix.rows(name)
        if "index" in row.facts
        and (not row.distributions or name in row.distributions)
        and (not (row.platforms and target.platform) or target.platform in row.platforms)
    ]


def vendor_builds(name: str, version: Version, target: Target, matrix: Matrix) -> list[Version]:
    """The tagged builds (`2.1.0+cu118`) of a release that are surely served for the target."""
    rows = (
        row for row in vendor_rows(name, target, matrix) if target.platform or not row.platforms
    )
    return tagged_versions(version, rows)


def tagged_versions(version: Version, rows: Iterable[BuildRow]) -> list[Version]:
    """A version with each label that those rows give it."""
    covering = (row for row in rows if within(version, row.versions))
    labels = dict.fromkeys(label for row in covering for label in row.variants if label)
    return [tagged for label in labels if (tagged := parse_version(f"{version.public}+{label}"))]


def known_builds(name: str, target: Target, matrix: Matrix) -> list[Release]:
    """Every build in the matrix that the target could install, oldest first, with its facts."""

    def builds() -> list[Release]:
        usable = (p.version for p in matrix.releases(name) if p.usable_on(target))
        return [
            enrich(Release(name, build), target, matrix)
            for version in usable
            for build in (version, *vendor_builds(name, version, target, matrix))
        ]

    scope = f"{name} {target.python} {target.platform} {target.machine.glibc}"
    return matrix.remember("builds", scope, builds)


def lacking(target: Target, matrix: Matrix) -> set[str]:
    """What the matrix knows the packages to require, and the target lacks."""
    return {
        normalize_name(requirement.name)
        for release in target.packages.values()
        for requirement in active_requirements(enrich(release, target, matrix), target)
    } - target.packages.keys()
