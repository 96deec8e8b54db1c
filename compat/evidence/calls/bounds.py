"""Bounds that a package sets on another only under an extra, or in its own table of minimums."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from packaging.specifiers import SpecifierSet

from compat.evidence.calls.modules import Namespaces
from compat.evidence.calls.objects import Dictionary, Namespace, forced
from compat.evidence.imports.values import Known
from compat.knowledge.matrix import Matrix
from compat.model.graph import DependencyGraph
from compat.model.release import Release
from compat.model.requirements import marker_truth
from compat.model.target import Target
from compat.model.versions import final, normalize_name, parse_requirement, parse_version, within

_EXTRA = re.compile(r"""extra *== *["']([^"']+)""")


class OptionalBound(NamedTuple):
    """An installed provider is outside what a consumer asks of it where it is there."""

    consumer: str
    provider: str
    versions: SpecifierSet
    source: str  # Where it says so.
    is_tabled: bool = False


def under_extras(target: Target, graph: DependencyGraph, matrix: Matrix) -> Iterator[OptionalBound]:
    """The installed packages that no extra of a consumer's, which names them, allows."""
    for release in target.packages.values():
        offers: dict[str, list[tuple[str, SpecifierSet]]] = {}
        for extra, name, versions in _optional(release, target, matrix.calls.side_extras):
            if name not in (release.name, *graph.dependencies.get(release.name, ())):
                offers.setdefault(name, []).append((extra, versions))
        for name, offered in offers.items():
            version = target.packages[name].version
            if version and not any(within(final(version), versions) for _, versions in offered):
                extra, versions = min(offered, key=lambda offer: offer[0] == "all")
                yield OptionalBound(release.name, name, versions, f"its extra [{extra}]")


def _optional(
    release: Release, target: Target, side_extras: Sequence[str]
) -> Iterator[tuple[str, str, SpecifierSet]]:
    for line in release.requires or ():
        extra, name = _EXTRA.search(line), re.match(r"[\w.-]*", line)
        if not (extra and name and normalize_name(name[0]) in target.packages):
            continue
        requirement = parse_requirement(line)
        is_side = any(fnmatchcase(extra[1].lower(), pattern) for pattern in side_extras)
        extras = frozenset({normalize_name(extra[1])})
        if requirement and not is_side and marker_truth(requirement.marker, target, extras):
            yield extra[1], normalize_name(name[0]), requirement.specifier


def in_tables(
    tables: Mapping[Namespace, Collection[str]], modules: Namespaces, matrix: Matrix
) -> Iterator[OptionalBound]:
    """The installed packages that are older than a consumer's table of minimum versions says."""
    packages = modules.importer.target.packages
    for module, names in tables.items():
        for name in names:
            for key, minimum in _minimums(forced(modules.scope(module).names.get(name))):
                provider = packages.get(matrix.provider_of(key)) or packages.get(
                    normalize_name(key)
                )
                versions = SpecifierSet(f">={minimum}")
                if provider is None or provider.name == module.owner:
                    continue
                if provider.version and not within(final(provider.version), versions):
                    source = f"its table {module.spec.name}.{name}"
                    yield OptionalBound(str(module.owner), provider.name, versions, source, True)


def _minimums(table: object) -> Iterable[tuple[str, str]]:
    rows = table.items.items() if isinstance(table, Dictionary) else ()
    return [
        (key, version.public)
        for key, row in rows
        if isinstance(key, str) and isinstance(row.value, Known)
        if isinstance(row.value.value, str) and (version := parse_version(row.value.value))
    ]
