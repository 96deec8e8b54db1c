"""Scan an environment's files: the native ones, the imports, the calls and the user's own code."""

from __future__ import annotations

import contextlib
import pickle
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from compat import cache
from compat.evidence import Progress
from compat.evidence.calls.findings import Findings
from compat.evidence.calls.scan import CallScan
from compat.evidence.calls.search import own_package
from compat.evidence.code_scan import CodeScan, ScanInputs, listings_of
from compat.evidence.imports.entries import EntryPoint, entries_of, requested_packages
from compat.evidence.imports.failures import Failures
from compat.evidence.imports.findings import import_constraints
from compat.evidence.imports.linker import Linker
from compat.evidence.imports.own_files import OwnCode
from compat.evidence.imports.patches import Patches
from compat.evidence.imports.reach import spare_unused, weigh
from compat.evidence.imports.read_ahead import read_ahead
from compat.evidence.limits import deep_and_uncollected
from compat.evidence.native.failures import Loading
from compat.evidence.native.gpu import gpu_facts
from compat.evidence.native.libraries import NativeFiles
from compat.evidence.native.numpy import minimum_matters
from compat.evidence.native.scan import NativeScan
from compat.evidence.observations import Observations
from compat.evidence.remembered import EarlierScan
from compat.evidence.rescan import rescan
from compat.evidence.result import Evidence
from compat.knowledge.matrix import Matrix
from compat.model.graph import DependencyGraph
from compat.model.target import NotChecked, Target
from compat.symbols.contents import Contents
from compat.symbols.finder import Spec
from compat.symbols.lookup import Symbols


def scan(
    target: Target,
    matrix: Matrix,
    contents: Contents,
    code: Sequence[str],
    progress: Progress | None,
    earlier: EarlierScan | None = None,
) -> Evidence:
    """Return what the files show. Of an `earlier` scan, what still holds is used again."""
    with contextlib.closing(Symbols(target, contents)) as symbols, deep_and_uncollected():
        own = OwnCode(code, contents.disk, symbols.sources)
        report = progress or (lambda doing, done, total: None)
        inputs = ScanInputs(target, matrix, contents, symbols, DependencyGraph(target), own, report)
        if earlier and (
            seen := rescan(inputs, cache.unpickle(earlier.observations), earlier.changed)
        ):
            contents.disk.watched |= earlier.watched
            return _concluded(seen, inputs)
        return _concluded(_observe(inputs), inputs)


def _observe(inputs: ScanInputs) -> Observations:
    """Scan everything."""
    target, contents, symbols, graph = inputs.target, inputs.contents, inputs.symbols, inputs.graph
    requested = frozenset(requested_packages(target, graph, contents.disk))
    entries = _entry_points(inputs, requested)
    libraries = NativeFiles(contents)
    with ThreadPoolExecutor(1) as meanwhile:
        reading = meanwhile.submit(libraries.read_all, target, minimum_matters(target))
        read = read_ahead((entry.module for entry in entries), symbols, inputs.report)
        inputs.report("Reading native files", 0, 0)
        reading.result()
    wait = symbols.sources.prepare_uses({s.path: own_package(s, symbols.finder) for s in read})
    natives = NativeScan(libraries, target, inputs.matrix)
    code = CodeScan(inputs, {})
    code.read(inputs.own.files)
    dispensable = code.dispensable()
    linker = inputs.linker(natives.broken, {})
    results = _link(linker, entries, inputs.report)
    code.link(linker, dispensable)
    wait()
    calls = CallScan(linker.importer, inputs.matrix, graph, requested, inputs.own, inputs.report)
    with contextlib.closing(calls):
        if foreseen := calls.on_import():
            linker = inputs.linker(natives.broken, foreseen)
            results = _link(linker, entries, inputs.report)
            code.link(linker, dispensable)
        modules = list(linker.importer.modules.values())
        patches = Patches(modules, inputs.own, contents.disk)
        faults = calls.faults([entry for entry in entries if entry.owner in requested], patches)
        trail = calls.trail()
        code.follow(calls.follower, trail, patches)
        bounds = calls.bounds()
    met = [each for each in weigh(results, graph, requested) if not patches.restores(each.failure)]
    seen = Observations(
        settled=Evidence(
            not_checked=[*libraries.not_checked, *calls.not_checked()],
            examined=target.packages.keys() - contents.unread,
            followed=calls.examined,
            is_lasting=not calls.has_failed,
        ),
        failures=list(spare_unused(met, graph, requested, contents)),
        faults=faults,
        bounds=bounds,
        requested=requested,
        files=code.files,
        broken_extensions=natives.broken,
        foreseen=foreseen,
        trail=trail,
        dispensable=dispensable,
        sought=inputs.own.sought,
        listings=listings_of(inputs.own.listed, contents),
    )
    errors = (each for each in (*met, *seen.all_failures()) if each.severity == "error")
    failed = {failure.path for failures in results.values() for failure in failures}
    loading = Loading(
        fatal={each.failure.path for each in errors if each.failure.kind == "native"},
        survived={module.spec.path for module in modules} - failed,
    )
    if target.may_use_gpu:
        inputs.report("Reading GPU code", 0, 0)
        seen.settled.facts |= gpu_facts(target, contents, inputs.matrix, seen.settled.not_checked)
    natives.conclude(loading, seen.settled)
    seen.settled.not_checked += _unread(linker.importer.unparsed, contents)
    return seen


def _entry_points(inputs: ScanInputs, requested: Collection[str]) -> list[EntryPoint]:
    return [
        entry
        for release in inputs.target.packages.values()
        for entry in entries_of(release, inputs.contents, inputs.symbols.finder, inputs.matrix)
        # Of a mere dependency's side modules, those matter that its dependents import.
        if entry.rank != "side" or entry.owner in requested
    ]


def _link(
    linker: Linker, entries: Sequence[EntryPoint], report: Progress
) -> dict[EntryPoint, Failures]:
    results = {}
    for done, entry in enumerate(sorted(entries, key=lambda entry: entry.rank != "top")):
        report("Following imports", done, len(entries))
        results[entry] = linker.link(entry.module)
    return results


def _concluded(seen: Observations, inputs: ScanInputs) -> Evidence:
    """Turn what was met into constraints."""
    target, contents, settled = inputs.target, inputs.contents, seen.settled
    findings = Findings(target, inputs.matrix, contents, inputs.own, inputs.graph)
    faults = [*seen.all_faults()]
    not_checked = [item for file in seen.files.values() for item in file.not_checked]
    if left_out := seen.trail.left_out:
        reason = f"the limit was reached, so {left_out:,} calls inside packages were not followed"
        not_checked.append(NotChecked("deep calls", reason))
    return replace(
        settled,
        constraints=[
            *settled.constraints,
            *import_constraints(seen.all_failures(), target, contents, inputs.graph),
            *findings.constraints(faults),
            *findings.of_bounds(seen.bounds, faults, seen.requested, seen.trail.imported),
        ],
        not_checked=[*not_checked, *settled.not_checked],
        examined=set(settled.examined),
        observations=pickle.dumps(seen) if seen.files else b"",
    )


def _unread(unparsed: Mapping[Spec, str], contents: Contents) -> Iterator[NotChecked]:
    if contents.interpreter.executable:
        for name in sorted(contents.unread):
            yield NotChecked(name, "its files were not found, so its imports were not followed")
    for spec, reason in unparsed.items():
        if spec.name != "__main__":
            yield NotChecked(spec.owner or spec.name, f"{contents.shown(spec.path)}: {reason}")
