"""Set the follower up on a linked environment, and run the search."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Sequence

from compat.evidence import Progress
from compat.evidence.calls.bounds import OptionalBound, in_tables, under_extras
from compat.evidence.calls.findings import claim
from compat.evidence.calls.follower import Follower
from compat.evidence.calls.frames import Fault
from compat.evidence.calls.from_code import CodeTrail
from compat.evidence.calls.objects import USER
from compat.evidence.calls.search import FaultSearch
from compat.evidence.calls.walk import Found
from compat.evidence.imports.entries import EntryPoint, public_modules
from compat.evidence.imports.failures import FailureKind, ImportFailure
from compat.evidence.imports.importer import Importer
from compat.evidence.imports.own_files import OwnCode
from compat.evidence.imports.patches import Patches
from compat.knowledge.matrix import Matrix
from compat.model.graph import DependencyGraph
from compat.model.target import NotChecked, Target
from compat.symbols.contents import Contents
from compat.symbols.types import Types

# The most modules of a package that is read whole, and not only as far as its imports go.
_MOST_UNLOADED, _MOST_WITH_CODE = 150, 1000


def types_of(target: Target, contents: Contents, thorough: bool = True) -> Types:
    """A ty that sees the target's packages, with wheels before what is installed.

    Unless `thorough`, it sees of a wheel only what the scan has read by its first question.
    """
    python = (target.python.major, target.python.minor) if target.python else (3, 0)
    stdlib = os.path.realpath(contents.interpreter.stdlib)  # ty has stubs for it.
    folders = [folder for folder in contents.path if folder != stdlib]
    platform = (target.markers or {}).get("sys_platform", "all")
    if not contents.wheels:
        return Types(folders, python, platform)
    disk = contents.disk
    return Types(
        [disk.copies, *folders],
        python,
        platform,
        lambda: disk.write_copies(disk.sources(every=thorough)),
    )


class CallScan:
    """The search of the packages. `follower` then goes on to the user's code."""

    def __init__(
        self,
        importer: Importer,
        matrix: Matrix,
        graph: DependencyGraph,
        requested: Collection[str],
        own: OwnCode,
        report: Progress,
    ) -> None:
        contents, has_code = importer.contents, bool(own.files)
        self._importer, self._matrix = importer, matrix
        self._graph, self._requested = graph, requested
        self._types = types_of(importer.target, contents, thorough=has_code)
        self.follower = follower = Follower(importer, matrix, graph, self._types, own)
        ignored = frozenset(matrix.imports.submodules.ignored)
        loaded = [
            follower.modules.of(module.spec)
            for module in list(importer.modules.values())
            if module.spec.kind == "source" and module.spec.owner and module.summary
            if not module.summary.generated and ignored.isdisjoint(module.spec.name.split(".")[1:])
        ]
        for name in sorted(requested):  # What is loaded lazily, or by a computed name.
            modules = list(public_modules(contents.files.get(name, {}), ignored, private=True))
            if len(modules) <= (_MOST_WITH_CODE if has_code else _MOST_UNLOADED):
                loaded += filter(
                    None, (follower.modules.find(".".join(parts)) for parts, _ in modules)
                )
        loaded = [m for m in dict.fromkeys(loaded) if m.spec.kind == "source"]
        if importer.is_python2:  # Its classes, names and library are not those that are modelled.
            loaded = []
        self._search = FaultSearch(follower, matrix, graph, loaded, has_code, report)
        self._found: list[Found] = []
        self._owners = {str(module.owner) for module in loaded}

    @property
    def has_failed(self) -> bool:
        return self._types.failure is not None

    @property
    def examined(self) -> set[str]:
        """The distributions whose calls were followed."""
        return set() if self.has_failed else self._owners

    def on_import(self) -> dict[str, list[ImportFailure]]:
        """Follow the suspects. Returns, by module, what fails on import that the linker missed."""
        self._found += self._search.in_isolation(self._requested)
        failures: dict[str, list[ImportFailure]] = {}
        for module, (fault, path, _) in self._search.on_import():
            is_seen = fault.kind in ("name", "module", "import") and not path.depth
            linked = self._importer.modules.get(module.spec.name)
            if not is_seen and not (linked and linked.failures):
                failure = (
                    _as_failure(fault, "refusal", fault.detail)
                    if fault.kind == "refusal"
                    else _as_failure(fault, "call", claim(fault))
                )
                failures.setdefault(module.spec.name, []).append(failure)
        return failures

    def faults(self, entries: Sequence[EntryPoint], patches: Patches) -> list[Found]:
        """The faults of functions taken alone, and those that ordinary use of `entries` reaches."""
        self.follower.modules.links_imports = True
        return [
            each
            for each in (*self._found, *self._search.from_use(entries))
            # A mere dependency's fault matters only where something is seen to reach it.
            if each.reach != "unreached" or each.met.fault.consumer in self._requested
            if is_reportable(each, patches)
        ]

    def trail(self) -> CodeTrail:
        """Where a walk from the user's code is to go."""
        dependents = {name for name, needs in self._graph.dependencies.items() if needs}
        return CodeTrail(
            [(p.module.spec, p.class_name, p.function) for p in self._search.leads.all()],
            frozenset(dependents.union(str(module.owner) for module in self._search.tables)),
        )

    def bounds(self) -> list[OptionalBound]:
        """The unmet bounds that packages set under extras, or in tables of their own."""
        extras = under_extras(self._importer.target, self._graph, self._matrix)
        return [*extras, *in_tables(self._search.tables, self.follower.modules, self._matrix)]

    def not_checked(self) -> Iterator[NotChecked]:
        if self._importer.is_python2:
            yield NotChecked("calls", "they are not followed on Python 2")
        if self._types.failure:
            yield NotChecked("calls", f"{self._types.failure}, so fewer were followed")

    def close(self) -> None:
        self._types.close()


def is_reportable(found: Found, patches: Patches) -> bool:
    """Whether a fault is not the import linker's to report, and is not mended by a patch."""
    fault = found.met.fault
    if fault.kind not in ("name", "module", "import"):
        return True
    if found.met.at.owner == USER:
        return False
    kind: FailureKind = "name" if fault.kind == "name" else "module"
    return not patches.restores(_as_failure(fault, kind, fault.what or fault.detail))


def _as_failure(fault: Fault, kind: FailureKind, what: str) -> ImportFailure:
    _, path, line = fault.site
    return ImportFailure(
        kind, fault.consumer, path, line, fault.error, fault.provider, what, probe=fault.probe
    )
