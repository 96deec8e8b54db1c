"""Keep a plan from giving up the GPU, and note what is unchecked of new GPU builds."""

from __future__ import annotations

from collections.abc import Iterator

from compat.catalog.builds import known_builds
from compat.knowledge.gpu.build import VENDORS, GpuBuild
from compat.knowledge.gpu.codes import ARCHITECTURE, JIT
from compat.knowledge.gpu.constraints import gpu_constraints
from compat.knowledge.gpu.driver import least_driver
from compat.knowledge.matrix import Matrix
from compat.model.constraint import Truth
from compat.model.release import Release
from compat.model.target import Target
from compat.plan.outcome import Change


def devices_to_keep(was: Release, target: Target, matrix: Matrix) -> tuple[str, ...]:
    """The accelerators that a successor may be built for. Empty where any will do."""
    build = GpuBuild(was, target, matrix)
    if build.accelerator not in VENDORS:
        return ()
    # Nobody installs `onnxruntime-gpu` by chance, so its card counts though none is stated.
    chosen = target.machine.gpus is None and was.name != matrix.family(was.name)
    if build.cards if target.machine.gpus else build.gpu_matters or chosen:
        return (build.accelerator,)
    return tuple(VENDORS) if build.wanted_cards else ()  # Another maker's card needs its build.


def vouching_build(release: Release, target: Target, matrix: Matrix) -> Release | None:
    """For a build whose cards are not known, the last one before it whose cards are.

    None unless that one runs on the target's cards, since a later build seldom drops a new card.
    """
    kind = release.facts.get("accelerator")
    for build in reversed(known_builds(release.name, target, matrix)):
        is_earlier = build.version and release.version and build.version < release.version
        if not (kind and is_earlier and build.facts.get("accelerator") == kind):
            continue
        state = target.with_releases(build)
        of_cards = (c for c in gpu_constraints(build, state, matrix) if is_of_cards(c.code))
        worst = max((constraint.truth(state) for constraint in of_cards), default=Truth.FALSE)
        if worst is not Truth.UNKNOWN:
            return build if worst is Truth.FALSE else None
    return None


def is_of_cards(code: str) -> bool:
    return code in (ARCHITECTURE, JIT)


def device_notes(change: Change, after: Target, matrix: Matrix) -> Iterator[str]:
    """What a new GPU build rests on that was not checked, or what a CPU build gives up."""
    if change.new is None:
        return
    build = GpuBuild(change.new, after, matrix)
    may_have_had_gpu = change.replaces and change.replaces.facts.get("accelerator") != "cpu"
    if may_have_had_gpu and build.accelerator == "cpu" and build.gpus is None:
        yield f"{change.name} cannot use a GPU; if you have one, give --gpu"
    if not (build.accelerator in VENDORS and build.cards) or build.facts.extends:
        return
    if build.accelerator == "cuda" and not after.machine.driver and (least := least_driver(build)):
        yield f"{change.new} needs driver {least} or later; for an older one, give --driver"
    of_cards = (c for c in gpu_constraints(change.new, after, matrix) if is_of_cards(c.code))
    if any(constraint.truth(after) is Truth.UNKNOWN for constraint in of_cards):
        earlier = vouching_build(change.new, after, matrix)
        since = f"; {earlier} has code for this one" if earlier else ""
        yield f"the cards that {change.new} has code for are not known{since}"
