"""Bring an earlier scan up to date, where only some of the user's own files have changed.

The changed files are scanned again, with the files that import them. Where an edit could change
the verdict on any other file or package, there is no short cut.
"""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Collection, Iterable, Mapping

from compat.evidence.calls.follower import Follower
from compat.evidence.calls.scan import types_of
from compat.evidence.code_scan import CodeScan, ScanInputs, listings_of
from compat.evidence.imports.optional import module_name
from compat.evidence.imports.patches import Patches
from compat.evidence.observations import FileObservations, Observations
from compat.model.graph import chains
from compat.model.modules import is_native


class _NeedsFullScan(Exception):
    """What changed may bear on more than the files that would be scanned again."""


def rescan(inputs: ScanInputs, seen: Observations, changed: Collection[str]) -> Observations | None:
    """Return `seen` as it is now that those paths have changed; None if that takes a full scan."""
    try:
        _update(inputs, seen, changed)
    except _NeedsFullScan:
        return None
    return seen


def _update(inputs: ScanInputs, seen: Observations, changed: Collection[str]) -> None:
    own, before = inputs.own, seen.files
    edited, names = _edits(inputs, seen, changed)
    seen.files = {path: before[path] for path in own.files if path in before}
    scan = CodeScan(inputs, seen.files)
    scan.read(edited & own.files.keys())
    seen.files = scan.files = {path: seen.files[path] for path in own.files}
    for path in edited:
        _refuse_if_sought(before.get(path), seen.files.get(path), seen.sought)
    dispensable = scan.dispensable()
    naming = (path for path, file in seen.files.items() if names & file.imports.anywhere)
    trail = seen.trail
    affected = {*chains(edited.union(naming), trail.importers), *(dispensable ^ seen.dispensable)}
    scan.read(affected & own.files.keys())
    # Where all files together reached the limit, a few are followed no further than they were.
    had_faults = any(before[path].faults for path in affected if path in before)
    _scan(inputs, scan, seen, dispensable, whole_limit=had_faults or not trail.left_out)
    earlier, now = (
        [files[path] for path in affected if path in files] for files in (before, seen.files)
    )
    if trail.guarded & trail.faulty and trail.involved & affected:
        raise _NeedsFullScan
    # Calls are followed once, so another file may have the same fault and not be known to.
    if _faults_elsewhere(earlier, affected) - _faults_elsewhere(now, affected):
        raise _NeedsFullScan
    if _native_failures(earlier) != _native_failures(now):  # They weigh the native findings.
        raise _NeedsFullScan
    for owner in {inputs.contents.owners.get(path) for path in edited} - {None}:
        _refuse_if_involved(owner, seen, [*earlier, *now])
    seen.dispensable, seen.sought = dispensable, seen.sought | own.sought
    seen.listings |= listings_of(own.listed, inputs.contents)


def _edits(
    inputs: ScanInputs, seen: Observations, changed: Collection[str]
) -> tuple[set[str], set[str]]:
    """The user's files that were changed, added or removed, and the module names that touches."""
    own, contents = inputs.own, inputs.contents
    edited, names = own.files.keys() ^ seen.files.keys(), set[str]()
    for path in changed:
        if path in seen.listings:
            now = listings_of([path], contents)[path]
            if entries := now ^ seen.listings[path]:
                if any(map(is_native, entries)) or _is_installed(path, inputs):
                    raise _NeedsFullScan
                names |= {name.partition(".")[0] for name in entries} | {os.path.basename(path)}
            seen.listings[path] = now
        elif path in seen.files:
            edited.add(path)
        elif path in seen.trail.importers and not _is_installed(path, inputs):
            edited.add(path)  # One that `--code` does not name, and that the code imports.
        else:
            raise _NeedsFullScan
    # The files of an editable install are also imported as a package's are.
    return edited, names | {module_name(path) for path in edited if _is_installed(path, inputs)}


def _is_installed(path: str, inputs: ScanInputs) -> bool:
    """Whether a file or folder is where the interpreter finds packages."""
    folders = (*inputs.contents.path, *inputs.contents.redirected.values())
    return f"{path}{os.sep}".startswith(tuple(os.path.join(folder, "") for folder in folders))


def _refuse_if_sought(
    before: FileObservations | None, now: FileObservations | None, sought: set[str]
) -> None:
    """Raise if a file has gained or lost the definition of a name that a verdict rests on."""
    old, new = (file.definitions if file else frozenset() for file in (before, now))
    if not sought.isdisjoint(re.findall(r"\w+", " ".join(old ^ new))):
        raise _NeedsFullScan


def _scan(
    inputs: ScanInputs, scan: CodeScan, seen: Observations, dispensable: set[str], whole_limit: bool
) -> None:
    contents = inputs.contents
    with contextlib.closing(types_of(inputs.target, contents)) as types:
        if not contents.wheels and (first := scan.first()):  # Wheels would have to be unpacked.
            types.warm_up(first.path, first.text or "")
        linker = inputs.linker(seen.broken_extensions, seen.foreseen)
        scan.link(linker, dispensable)
        patches = Patches(list(linker.importer.modules.values()), inputs.own, contents.disk)
        if seen.foreseen:  # The follower finds those itself.
            linker = inputs.linker(seen.broken_extensions, {})
        follower = Follower(linker.importer, inputs.matrix, inputs.graph, types, inputs.own)
        scan.follow(follower, seen.trail, patches, whole_limit)
        if types.failure:
            raise _NeedsFullScan


def _faults_elsewhere(files: Iterable[FileObservations], paths: Collection[str]) -> set[object]:
    faults = (found.met.fault for file in files for found in file.faults)
    return {fault for fault in faults if fault.site.path not in paths}


def _native_failures(files: Iterable[FileObservations]) -> Mapping[str, str]:
    reached = (each for file in files for each in file.failures)
    return {each.failure.path: each.severity for each in reached if each.failure.kind == "native"}


def _refuse_if_involved(
    owner: str | None, seen: Observations, files: Collection[FileObservations]
) -> None:
    """Raise if a package that was edited in place has or had a fault, which it then also shares."""
    parties = [(each.owner, each.failure.consumer, each.failure.provider) for each in seen.failures]
    parties += ((None, each.met.fault.consumer, each.met.fault.provider) for each in seen.faults)
    if any(owner in each for each in parties) or any(f.failures or f.faults for f in files):
        raise _NeedsFullScan
