"""Scan an environment's files, anew or from an earlier scan, and word what was met."""

from __future__ import annotations

import contextlib
import pickle
from collections.abc import Sequence
from dataclasses import replace

from compat import cache
from compat.evidence import Progress
from compat.evidence.calls.findings import Findings
from compat.evidence.code_scan import ScanInputs
from compat.evidence.imports.findings import import_constraints
from compat.evidence.imports.own_files import OwnCode
from compat.evidence.limits import deep_and_uncollected
from compat.evidence.observations import Observations
from compat.evidence.overlaps import blaming_overlaps, overlap_constraints
from compat.evidence.remembered import EarlierScan
from compat.evidence.rescan import rescan
from compat.evidence.result import Evidence
from compat.knowledge.matrix import Matrix
from compat.model.graph import DependencyGraph
from compat.model.target import NotChecked, Target
from compat.symbols.contents import Contents
from compat.symbols.lookup import Symbols


def scan(
    target: Target,
    matrix: Matrix,
    contents: Contents,
    code: Sequence[str],
    progress: Progress | None,
    earlier: EarlierScan | None = None,
    with_overlaps: bool = False,
) -> Evidence:
    """Return what the files show. Of an `earlier` scan, what still holds is used again.

    `with_overlaps` is for an environment as it is installed, whose packages may share files.
    """
    with contextlib.closing(Symbols(target, contents)) as symbols, deep_and_uncollected():
        own = OwnCode(code, contents.disk, symbols.sources)
        report = progress or (lambda doing, done, total: None)
        inputs = ScanInputs(target, matrix, contents, symbols, DependencyGraph(target), own, report)
        if earlier and (
            seen := rescan(inputs, cache.unpickle(earlier.observations), earlier.changed)
        ):
            contents.disk.watched |= earlier.watched
            return _concluded(seen, inputs)
        from compat.evidence import full_scan  # Not loaded for a rescan, which has to be quick.

        seen = full_scan.observe(inputs)
        if with_overlaps:
            seen.overlaps = list(overlap_constraints(target, matrix, quick=False))
        return _concluded(seen, inputs)


def _concluded(seen: Observations, inputs: ScanInputs) -> Evidence:
    """Turn what was met into constraints."""
    target, contents, settled = inputs.target, inputs.contents, seen.settled
    findings = Findings(target, inputs.matrix, contents, inputs.own, inputs.graph)
    faults = [*seen.all_faults()]
    not_checked = [item for file in seen.files.values() for item in file.not_checked]
    if left_out := seen.trail.left_out:
        reason = f"the limit was reached, so {left_out:,} calls inside packages were not followed"
        not_checked.append(NotChecked("deep calls", reason))
    constraints = (
        *settled.constraints,
        *import_constraints(seen.all_failures(), target, contents, inputs.graph),
        *findings.constraints(faults),
        *findings.of_bounds(seen.bounds, faults, seen.requested, seen.trail.imported),
    )
    return replace(
        settled,
        constraints=[*blaming_overlaps(constraints, seen.overlaps), *seen.overlaps],
        not_checked=[*not_checked, *settled.not_checked],
        examined=set(settled.examined),
        observations=pickle.dumps(seen) if seen.files else b"",
    )
