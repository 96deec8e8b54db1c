"""Which GPU checks apply to a release."""

from __future__ import annotations

from collections.abc import Iterator

from compat.knowledge.gpu import amd, compilers, kinds, nvidia
from compat.knowledge.gpu.build import UNKNOWN_CODE, VENDORS, GpuBuild
from compat.knowledge.gpu.codes import ARCHITECTURE, JIT
from compat.knowledge.gpu.companions import companion_constraints
from compat.knowledge.gpu.driver import driver_constraints
from compat.knowledge.gpu.host import host_constraints
from compat.knowledge.gpu.libraries import (
    cudnn_wheel_constraints,
    library_constraints,
    runtime_constraints,
)
from compat.knowledge.matrix import Matrix
from compat.model.constraint import Constraint
from compat.model.release import Release
from compat.model.target import Target


def gpu_constraints(release: Release, target: Target, matrix: Matrix) -> Iterator[Constraint]:
    """What the machine, and the framework that it extends, demand of an enriched release."""
    if not release.facts and not matrix.rows(release.name):
        return
    build = GpuBuild(release, target, matrix)
    yield from host_constraints(build)
    yield from companion_constraints(build)
    yield from cudnn_wheel_constraints(build)
    if build.facts.builds_with_nvcc:
        yield from compilers.nvcc_constraints(build)
    if target.machine.gpus == ():
        if build.accelerator:
            yield from kinds.absent_constraints(build)
    elif build.facts.has_ptxas or build.facts.ptxas:
        if build.gpu_matters:
            yield from compilers.ptxas_constraints(build)
    elif build.facts.extends:
        yield from _as_extension(build)
    elif build.accelerator == "cpu":
        yield from kinds.cpu_build_constraints(build)
    elif build.accelerator in VENDORS:
        yield from _as_framework(build)
    elif build.gpu_matters and not build.accelerator and build.has_rows_with("accelerator"):
        yield _unknown_build(build)


def _as_framework(build: GpuBuild) -> Iterator[Constraint]:
    if build.gpus and not build.cards:
        yield from kinds.other_vendor_constraints(build)
    elif not (build.cards or build.gpu_matters):
        return
    elif build.accelerator == "cuda":
        if not _follows_its_user(build):
            yield from driver_constraints(build)
        yield from nvidia.card_constraints(build)
        yield from library_constraints(build)
    elif build.accelerator == "rocm":
        yield from amd.target_constraints(build)
        yield from amd.release_constraints(build)
    elif build.gpu_matters:
        yield kinds.unchecked_backend(build)


def _follows_its_user(build: GpuBuild) -> bool:
    """Whether a package that pulls it in is for the same CUDA series, and so says the same."""
    cuda, chain = build.facts.cuda, build.release.pulled_in_by
    above = (o.facts for o in build.others() if o.release.name in chain) if chain else ()
    return not build.is_framework and any(
        cuda and facts.cuda and facts.cuda.major == cuda.major and not facts.extends
        for facts in above
    )


def _as_extension(build: GpuBuild) -> Iterator[Constraint]:
    """An extension's constraints: its own kernels. Its framework answers for the rest."""
    if build.accelerator == "rocm" and build.facts.gfx and build.cards:
        yield from amd.target_constraints(build)
    if build.accelerator not in ("cuda", "") or not build.gpu_matters:
        return
    yield from runtime_constraints(build)
    alone = build.facts.extends not in build.target.packages
    if build.accelerator and alone and (build.gpus is None or build.cards):
        yield from driver_constraints(build)
    if build.cards and build.release.facts.keys() & {"sm", "least_sm"}:
        yield from nvidia.card_constraints(build)
    elif build.cards and not build.facts.gpu_optional and _has_kernels(build):
        yield build.unknown(JIT, build.release.name, UNKNOWN_CODE)


def _has_kernels(build: GpuBuild) -> bool:
    """Whether it may have some. Those of torch's own companions are built for torch's cards."""
    return bool(build.accelerator and not build.has_rows_with("extends")) or (
        build.has_rows_with("sm") and not build.facts.torch_range
    )


def _unknown_build(build: GpuBuild) -> Constraint:
    release = build.release
    if build.target.platform is None:
        return build.unknown(ARCHITECTURE, "platform", "no --platform given")
    what = "version" if release.version is None else "accelerator"
    return build.unknown(ARCHITECTURE, release.name, f"its {what} is not known, for the GPU checks")
