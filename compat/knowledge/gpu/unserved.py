"""A CUDA or a cuDNN that suits the build, and not the card."""

from __future__ import annotations

from collections.abc import Iterator

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compat.knowledge.gpu.build import NAMES, GpuBuild, holds, ordered
from compat.knowledge.gpu.codes import CUDNN, TOOLKIT
from compat.knowledge.vendors import entry_for
from compat.model.constraint import Constraint, PackageTerm, Term
from compat.model.release import Release
from compat.model.text import spelled


def unserved_cards(
    build: GpuBuild, name: str, version: Version | None, wheel: Release | None = None
) -> Iterator[Constraint]:
    """The library that the build would load, from a wheel or the machine, serves no card."""
    if version and build.capabilities:
        check = _dropped_by_cudnn if name == "cudnn" else _unknown_to_compiler
        yield from check(build, version, wheel)


def _supplier(name: str, version: Version, wheel: Release | None, alike: SpecifierSet) -> Term:
    return PackageTerm((wheel.name,), alike) if wheel else holds(name, f"{NAMES[name]} {version}")


def _dropped_by_cudnn(
    build: GpuBuild, version: Version, wheel: Release | None
) -> Iterator[Constraint]:
    entry = entry_for(version, build.matrix.cuda.cudnn)
    if entry and max(build.capabilities) < entry.oldest_card:
        supplier = _supplier("cudnn", version, wheel, entry.versions)
        yield build.constraint(
            CUDNN,
            build.severity_by_need,
            f"{build.own} would load {{{supplier.subject}}}, which has no code for {{gpu}}",
            supplier,
            holds("gpu", spelled(build.cards)),
            why=f"cuDNN {ordered(entry.versions)} needs sm_{entry.oldest_card} or later.",
            advice=[] if wheel else ["install an older cuDNN"],
            sources=entry.sources,
        )


def _unknown_to_compiler(
    build: GpuBuild, version: Version, wheel: Release | None
) -> Iterator[Constraint]:
    oldest = min(build.capabilities)
    told_already = oldest in (build.facts.fails_on)
    if not build.facts.compiles_with_toolkit or told_already or len(version.release) < 2:
        return
    entry = entry_for(version, build.matrix.cuda.toolkit)
    if entry and entry.predates(oldest):
        supplier = _supplier("cuda", version, wheel, entry.versions)
        yield build.constraint(
            TOOLKIT,
            "error",
            f"{build.own} compiles its kernels with {{{supplier.subject}}}, which predates {{gpu}}",
            supplier,
            holds("gpu", spelled(build.cards)),
            why="It makes machine code for the newest card known there, which this one cannot run.",
            facts=("compiles_with_toolkit",),
            advice=[] if wheel else [f"install a later CUDA {version.major}"],
        )
