"""`compat snapshot` as a function."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from compat.api.environments import installed_target
from compat.api.evidence import with_evidence
from compat.api.options import TargetKeywords, TargetOptions
from compat.catalog.builds import enrich_all
from compat.evidence import Progress
from compat.inputs.snapshot_writer import write_snapshot
from compat.installed.build_facts import with_gpu_code
from compat.model.target import Needs

if TYPE_CHECKING:
    from typing_extensions import Unpack


def snapshot(*, quick: bool = False, **options: Unpack[TargetKeywords]) -> str:
    """An installed environment and its machine as JSON. `options` are TargetOptions' fields."""
    return snapshot_of(TargetOptions.of(options), quick)


def snapshot_of(chosen: TargetOptions, quick: bool, progress: Progress | None = None) -> str:
    matrix = chosen.load_matrix()
    # An image that is captured without a GPU may be checked for one.
    target = installed_target(chosen, matrix)
    on_gpu = with_gpu_code(replace(target, needs=Needs(gpu=True)), matrix)
    seen, evidence = with_evidence(on_gpu, matrix, quick=quick, progress=progress)
    return write_snapshot(enrich_all(replace(seen, needs=target.needs), matrix), evidence)
