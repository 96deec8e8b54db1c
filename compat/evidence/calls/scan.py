"""Set the follower up on a linked environment, and run the search."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Sequence

from compat.evidence import Progress
from compat.evidence.calls.bounds import in_tables, under_extras
from compat.evidence.calls.findings import Findings, claim
from compat.evidence.calls.follower import Follower
from compat.evidence.calls.frames import Fault
from compat.evidence.calls.objects import USER
from compat.evidence.calls.search import FaultSearch, Found
from compat.evidence.imports.entries import EntryPoint, public_modules
from compat.evidence.imports.failures import FailureKind, ImportFailure
from compat.evidence.imports.importer import Importer
from compat.evidence.imports.own_code import OwnFile, folders_beside
from compat.evidence.imports.reach import Patches
from compat.knowledge.matrix import Matrix
from compat.model.constraint import Constraint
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
    def __init__(
        self,
        importer: Importer,
        matrix: Matrix,
        contents: Contents,
        graph: DependencyGraph,
        requested: Collection[str],
        files: Sequence[OwnFile],
        report: Progress,
    ) -> None:
        self._importer, self._contents, self._files = importer, contents, files
        self._matrix, self._graph, self._requested = matrix, graph, requested
        self._types = types_of(importer.target, contents, thorough=bool(files))
        texts = [file.text.encode(errors="replace") for file in files]
        self._follower = follower = Follower(importer, matrix, contents, self._types, texts)
        ignored = frozenset(matrix.imports.submodules.ignored)
        loaded = [
            follower.modules.of(module.spec)
            for module in list(importer.modules.values())
            if module.spec.kind == "source" and module.spec.owner and module.summary
            if not module.summary.generated and ignored.isdisjoint(module.spec.name.split(".")[1:])
        ]
        for name in sorted(requested):  # What is loaded lazily, or by a computed name.
            modules = list(public_modules(contents.files.get(name, {}), ignored, private=True))
            if len(modules) <= (_MOST_WITH_CODE if files else _MOST_UNLOADED):
                loaded += filter(
                    None, (follower.modules.find(".".join(parts)) for parts, _ in modules)
                )
        loaded = [m for m in dict.fromkeys(loaded) if m.spec.kind == "source"]
        if importer.is_python2:  # Its classes, names and library are not those that are modelled.
            loaded, self._files = [], ()
        self._search = FaultSearch(follower, matrix, graph, loaded, bool(files), report)
        self._found: list[Found] = []
        self.examined = {str(module.owner) for module in loaded}

    def on_import(self) -> dict[str, list[ImportFailure]]:
        """Follow the suspects. Returns, by module, what fails on import that the linker missed."""
        self._found += self._search.corners(self._requested)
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

    def constraints(self, entries: Sequence[EntryPoint], patches: Patches) -> list[Constraint]:
        modules = self._follower.modules
        modules.links_imports = True
        found = [*self._found, *self._search.from_use(entries)]
        own = [
            modules.add_own(file.path, file.text, folders_beside(file, self._contents.disk))
            for file in self._files
        ]
        found += self._search.from_code(own) if own else ()
        kept = [
            each
            for each in found
            # A mere dependency's corner matters only where something is seen to reach it.
            if each.reach != "corner" or each.met.fault.consumer in self._requested
            if _is_new(each, patches)
        ]
        target = self._importer.target
        findings = Findings(target, self._matrix, self._contents, self._files)
        extras = under_extras(target, self._graph, self._matrix)
        bounds = [*extras, *in_tables(self._search.tables, modules, self._matrix)]
        return [
            *findings.constraints(kept),
            *findings.of_bounds(bounds, kept, self._requested, modules.imported_by_user),
        ]

    def not_checked(self) -> Iterator[NotChecked]:
        if self._importer.is_python2:
            yield NotChecked("calls", "they are not followed on Python 2", needed=False)
        if self._types.failure:
            yield NotChecked("calls", f"{self._types.failure}, so fewer were followed")
        if left_out := self._search.left_out:
            reason = f"{left_out:,} functions that your code may reach lie beyond the limit"
            yield NotChecked("calls", reason, needed=False)
        unparsed = {module.spec.path for module in self._follower.modules.unparsed}
        given_up = {module.spec.path for module in self._follower.given_up}
        for file in self._files:
            if file.path in unparsed:
                reason = "its calls were not followed: compat's own Python cannot parse it"
                yield NotChecked(file.shown, reason, needed=False)
            elif file.path in given_up:
                reason = "some of its calls are too involved to follow"
                yield NotChecked(file.shown, reason, needed=False)

    def close(self) -> None:
        self._types.close()


def _is_new(found: Found, patches: Patches) -> bool:
    """Whether a fault is not the import linker's to report, and is not mended by a patch."""
    fault = found.met.fault
    if fault.kind not in ("name", "module", "import"):
        return True
    if found.met.at.owner == USER:
        return False
    kind: FailureKind = "name" if fault.kind == "name" else "module"
    return not patches.mend(_as_failure(fault, kind, fault.what or fault.detail))


def _as_failure(fault: Fault, kind: FailureKind, what: str) -> ImportFailure:
    _, path, line = fault.site
    return ImportFailure(
        kind, fault.consumer, path, line, fault.error, fault.provider, what, probe=fault.probe
    )
