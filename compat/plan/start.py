"""Where a search starts: the target, with the requirements of its releases fetched."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from compat.catalog.candidates import Catalog
from compat.index.client import Index
from compat.index.errors import IndexUnavailable
from compat.model.graph import reachable
from compat.model.release import Release
from compat.model.requirements import active_requirements
from compat.model.tags import misfit
from compat.model.target import Target
from compat.model.versions import normalize_name

_PLATFORM_PIN = re.compile(r"\s*([\w.-]+)[^;]*==[^;]*;.*\b(platform_system|sys_platform)\b")


@dataclass(frozen=True)
class Start:
    """The target with all the metadata that could be had."""

    target: Target
    reinstalled: frozenset[str] = frozenset()  # Their wheels do not fit the target.
    unavailable: frozenset[str] = frozenset()  # Those of them that have no other wheel that does.
    lacks: Mapping[str, str] = field(default_factory=dict)  # Failed fetches, by package.

    @cached_property
    def required(self) -> frozenset[str]:
        releases = self.target.packages.values()
        return frozenset(name for r in releases for name in required_names(r, self.target))

    @cached_property
    def roots(self) -> frozenset[str]:
        """The packages that are there for their own sake, as far as can be told."""
        packages = self.target.packages
        tops = [name for name in packages if name not in self.required]
        return frozenset(tops) | (set(packages) - reachable(tops, self.target))  # And bare cycles.

    @cached_property
    def followers(self) -> frozenset[str]:
        """Support libraries that another package pins for this platform, such as CUDA's."""
        lines = (line for r in self.target.packages.values() for line in r.requires or ())
        pins = filter(None, (_PLATFORM_PIN.match(line) for line in lines if "platform" in line))
        return frozenset(normalize_name(pin[1]) for pin in pins) & set(self.target.packages)


def required_names(release: Release, target: Target) -> Iterator[str]:
    required = (normalize_name(r.name) for r in active_requirements(release, target))
    return (name for name in required if name != release.name)


def read_start(target: Target, catalog: Catalog, anew: Sequence[str] = ()) -> Start:
    """Fetch what the target's own releases require. Those named `anew` need a wheel as well."""
    misfits = (r for r in target.packages.values() if r.name in anew or misfit(r.tags, target))
    reinstalled = frozenset(release.name for release in misfits)
    unread = [
        release
        for release in target.packages.values()
        if release.name in reinstalled
        or ((release.requires is None or release.requires_partial) and not release.custom_build)
    ]

    def read(release: Release) -> Release | None:
        candidates = catalog.candidates(release.name, target)
        candidate = next((o for o in candidates.usable if o.version == release.version), None)
        if candidate is None:
            return (
                None if candidates.usable or candidates.unusable else release
            )  # Else a private one.
        found = catalog.read(candidate)
        if release.name in reinstalled:
            release = replace(release, tags=(), facts={}, inspected=frozenset(), custom_build=False)
        if found.requires is None:
            return release
        python = found.requires_python
        return replace(
            release, requires=found.requires, requires_partial=False, requires_python=python
        )

    unread = [release for release in unread if release.version is not None]
    results = dict(zip((release.name for release in unread), Index.each(read, unread), strict=True))
    return Start(
        target.with_releases(*(r for r in results.values() if isinstance(r, Release))),
        reinstalled,
        frozenset(name for name in reinstalled if results.get(name, name) is None),
        {name: str(r) for name, r in results.items() if isinstance(r, IndexUnavailable)},
    )
