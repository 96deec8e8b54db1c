"""Weigh each failure by what it breaks."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import takewhile

from compat.evidence.imports.entries import EntryPoint
from compat.evidence.imports.failures import BY_DESIGN, Failures, ImportFailure
from compat.model.constraint import Severity
from compat.model.graph import DependencyGraph
from compat.model.release import Location
from compat.symbols.contents import Contents

MAIN_SHARE = 0.25  # Of a package's public modules. A failure that breaks more is in no corner.


@dataclass(frozen=True)
class ReachedFailure:
    """A failure, as met on the way from one entry point."""

    failure: ImportFailure
    severity: Severity
    entry: str  # A module, or a file of the user's.
    chain: tuple[str, ...]
    owner: str | None = None  # The entry's distribution.
    is_front: bool = True  # Whether the entry is a usual way in.
    location: Location | None = None  # In the user's own code.


def weigh(
    results: Mapping[EntryPoint, Failures], graph: DependencyGraph, requested: Collection[str]
) -> Iterator[ReachedFailure]:
    # What lies behind a missing optional dependency could not be used in any case.
    real = {
        entry: list(takewhile(lambda failure: failure.kind not in BY_DESIGN, failures))
        for entry, failures in results.items()
    }
    told = {f.place for entry, failures in real.items() if entry.rank == "top" for f in failures}
    shares: dict[tuple[str, str | None, str | None], float] = defaultdict(float)
    for entry, unplanned in real.items():
        for parties in {(f.consumer, f.provider) for f in unplanned if entry.rank != "top"}:
            shares[(entry.owner, *parties)] += entry.share
    for entry, failures in results.items():
        wanted = entry.owner in requested
        for failure in real[entry]:
            severity: Severity = "error"
            if entry.rank != "top":
                if failure.place in told:
                    continue
                needed = graph.below(entry.owner) | {"python", None}
                # What once came with Python is as good as required.
                core = failure.consumer in needed and (
                    failure.provider in needed or bool(failure.kind == "module" and failure.fits)
                )
                wide = shares[entry.owner, failure.consumer, failure.provider] >= MAIN_SHARE
                if wide or (entry.rank == "main" and core):
                    severity = "error" if wanted else "warning"
                else:
                    severity = "warning" if core else "note"
            yield ReachedFailure(
                failure,
                severity,
                entry.module,
                failures[failure],
                entry.owner,
                entry.rank != "side",
            )
        first_optional = next((failure for failure in failures if failure.kind in BY_DESIGN), None)
        if first_optional and first_optional.kind == "absent" and entry.rank == "top" and wanted:
            yield ReachedFailure(
                first_optional, "error", entry.module, failures[first_optional], entry.owner
            )


def spare_unused(
    met: Iterable[ReachedFailure],
    graph: DependencyGraph,
    requested: Collection[str],
    contents: Contents,
) -> Iterator[ReachedFailure]:
    """Lower errors to warnings in an indirect dependency whose module no dependent mentions."""

    @cache
    def is_unused(owner: str, module: str) -> bool:
        groups = re.findall(r"(?m)^\[(.+)\]", contents.metadata_text(owner, "entry_points.txt"))
        if "." in module or {*groups} - {"console_scripts"}:  # A plug-in is loaded unnamed.
            return False
        dependents = (release.name for release, _ in graph.dependents.get(owner, ()))
        files = [contents.files.get(name, {}).values() for name in dependents]
        # Native code may import it unseen, and a package without code is there for what it brings.
        if not all(own and all(path.endswith(".py") for path in own) for own in files):
            return False
        texts = (contents.disk.read(path) for own in files for path in own)
        return all(text is not None and module.encode() not in text for text in texts)

    for reached in met:
        owner = reached.owner
        is_dependency = owner and owner not in requested and reached.severity == "error"
        if is_dependency and is_unused(owner, reached.entry):
            reached = replace(reached, severity="warning")
        yield reached
