"""Scan everything: the native files, the imports and calls of the packages, and the user's code."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from compat.evidence import Progress
from compat.evidence.calls.scan import CallScan
from compat.evidence.calls.search import own_package
from compat.evidence.code_scan import CodeScan, ScanInputs, listings_of
from compat.evidence.imports.entries import EntryPoint, entries_of, requested_packages
from compat.evidence.imports.failures import Failures
from compat.evidence.imports.linker import Linker
from compat.evidence.imports.patches import Patches
from compat.evidence.imports.reach import spare_unused, weigh
from compat.evidence.imports.read_ahead import read_ahead
from compat.evidence.native.failures import Loading
from compat.evidence.native.gpu import gpu_facts
from compat.evidence.native.libraries import NativeFiles
from compat.evidence.native.numpy import minimum_matters
from compat.evidence.native.scan import NativeScan
from compat.evidence.observations import Observations
from compat.evidence.result import Evidence
from compat.model.target import NotChecked
from compat.symbols.contents import Contents
from compat.symbols.finder import Spec


def observe(inputs: ScanInputs) -> Observations:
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


def _unread(unparsed: Mapping[Spec, str], contents: Contents) -> Iterator[NotChecked]:
    if contents.interpreter.executable:
        for name in sorted(contents.unread):
            yield NotChecked(name, "its files were not found, so its imports were not followed")
    for spec, reason in unparsed.items():
        if spec.name != "__main__":
            yield NotChecked(spec.owner or spec.name, f"{contents.shown(spec.path)}: {reason}")
