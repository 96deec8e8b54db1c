"""Extensions and plugins against the framework that they were built for."""

from __future__ import annotations

import re
from collections.abc import Iterator

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compat.knowledge.gpu.build import NAMES, GpuBuild, capability, holds, ordered
from compat.knowledge.gpu.codes import COMPANION, TOOLKIT
from compat.knowledge.vendors import entry_for
from compat.model.constraint import Constraint, FactTest, PackageTerm, Severity
from compat.model.requirements import active_requirements
from compat.model.text import spelled
from compat.model.versions import minor, within

_CUDA = FactTest("accelerator", ("cuda",))


def companion_constraints(build: GpuBuild) -> Iterator[Constraint]:
    """Constraints for an extension whose framework is another build than it was made for."""
    if twin := build.facts.same_version_as:
        yield from _same_version(build, twin)
    if host := build.facts.extends:
        yield from _has_binary(build, host)
        if host in build.target.packages or build.target.complete:
            yield from _same_release(build, host)
        if _is_known(build, host) and (build.gpu_matters or not build.facts.loads_optionally):
            yield from _same_kind(build, host)


def _is_known(build: GpuBuild, host: str) -> bool:
    """Whether the framework's build is known, or a GPU makes it worth saying that it is not."""
    present = build.target.packages.get(host)
    return (
        build.target.complete
        if present is None
        else "accelerator" in present.facts or build.gpu_matters
    )


def _same_version(build: GpuBuild, twin: str) -> Iterator[Constraint]:
    if version := build.release.version:
        same = SpecifierSet(f">={version.base_version},<={version.base_version}.post999")
        yield build.constraint(
            COMPANION,
            _severity(build),
            f"{build.own} is not the same release as {{{twin}}}",
            PackageTerm((twin,), same, outside=True, as_final=True),
            why="A plugin of another release is refused, or fails when its kernels are called.",
            facts=("same_version_as",),
        )


def _same_release(build: GpuBuild, host: str) -> Iterator[Constraint]:
    own = build.release.version if build.facts.same_series_as_torch else None
    built = own or build.version(host) or _pinned_when_untagged(build, host)
    if built and not build.facts.stable_abi and not _pins(build, host):
        yield build.constraint(
            COMPANION,
            _severity(build),
            f"{build.own} is built for {host} {minor(built)}, not {{{host}}}",
            PackageTerm((host,), SpecifierSet(f"=={minor(built)}.*"), outside=True, as_final=True),
            why=f"The C++ interface of {host} changes with each minor release.",
            facts=(host,),
        )
    elif (accepted := build.facts.torch_range) and not _pins(build, host):
        yield build.constraint(
            COMPANION,
            _severity(build),
            f"{build.own} can be loaded by {host} {ordered(accepted)}, not by {{{host}}}",
            PackageTerm((host,), accepted, outside=True, as_final=True),
            why=f"It needs symbols that other releases of {host} do not have in that form.",
            facts=("torch_range",),
        )
    if (abi := build.facts.cxx11_abi) is not None:
        yield build.constraint(
            COMPANION,
            _severity(build),
            f"{build.own} is built {'with' if abi else 'without'} the C++11 ABI, unlike {{{host}}}",
            PackageTerm((host,), facts=(FactTest("cxx11_abi", (not abi,)),)),
            why="Every symbol that takes a string has another name.",
        )


def _pinned_when_untagged(build: GpuBuild, host: str) -> Version | None:
    """The framework's minor version that the untagged build pins; None unless there is one."""
    release = build.release
    if release.version is None or not release.variant or release.installation:
        return None
    published = build.matrix.releases(release.name).get(release.version)
    pins = {
        Version(pin[1])
        for requirement in (published.requires or () if published else ())
        if (pin := re.match(rf"{re.escape(host)}==(\d+\.\d+)", requirement))
    }
    return pins.pop() if len(pins) == 1 else None


def _pins(build: GpuBuild, host: str) -> bool:
    """Whether its metadata says so already."""
    requirements = active_requirements(build.release, build.target)
    return any(r.name == host and "==" in str(r.specifier) for r in requirements)


def _same_kind(build: GpuBuild, host: str) -> Iterator[Constraint]:
    kind, cuda = build.accelerator, build.facts.cuda
    name = build.release.name
    advice = [
        f"install {name} and {host} from the same index"
        if build.shares_indexes
        else build.facts.companion_advice or f"build {name} from source against this {host}"
    ]
    if kind in ("cuda", "rocm"):
        yield build.constraint(
            COMPANION,
            _severity(build),
            f"{build.own} is a {NAMES[kind]} build, and {{{host}}} is not",
            PackageTerm((host,), facts=(FactTest("accelerator", (kind,), differs=True),)),
            why=f"Its compiled part needs libraries that only a {NAMES[kind]} {host} has.",
            facts=("accelerator",),
            advice=advice,
        )
    if kind == "cuda" and cuda and not _has_own_runtime(build, cuda):
        exact = build.facts.cuda_match == "minor" and len(cuda.release) > 1
        same = [minor(cuda), str(cuda.major)] if exact else releases_of(cuda.major)
        yield build.constraint(
            COMPANION,
            "error" if build.facts.cuda_match else _severity(build),
            f"{build.own} is built for CUDA {cuda}, and {{{host}}} for another CUDA",
            PackageTerm((host,), facts=(_CUDA, FactTest("cuda", tuple(same), differs=True))),
            why=(
                f"It compares the two on import, down to the {build.facts.cuda_match} version."
                if build.facts.cuda_match
                else f"Its compiled part needs the CUDA {cuda.major} runtime."
            ),
            facts=("cuda",),
            advice=advice,
            evidence=_cuda_of(build, host),
        )
    if kind == "cuda" and cuda and build.facts.has_gpu_kernels:
        yield from _predates_card(build, host, cuda, advice)
    present = build.target.packages.get(host)
    chosen = build.gpu_matters or bool(
        present and present.variant and build.target.machine.gpus != ()
    )
    if kind == "cpu" and build.facts.has_gpu_kernels and chosen:
        yield build.constraint(
            COMPANION,
            build.severity_by_need,
            f"{build.own} is a CPU-only build, and {{{host}}} is a GPU build",
            PackageTerm((host,), facts=(FactTest("accelerator", ("cuda", "rocm")),)),
            why="Its own operators fail on tensors that are on the GPU.",
            facts=("accelerator",),
            advice=advice,
        )


def _has_own_runtime(build: GpuBuild, cuda: Version) -> bool:
    """Whether it finds its CUDA without its framework: inside it, in a wheel or on the machine."""
    if build.facts.cuda_match or build.facts.loads is None:
        return False
    wheels = (build.target.packages.get(name) for name in build.matrix.cuda.wheels.get("cuda", ()))
    versions = [wheel.version for wheel in wheels if wheel and wheel.version]
    versions += (copy.version for copy in build.target.machine.copies("cuda") or ())
    return "cuda" not in build.facts.loads or any(v.major == cuda.major for v in versions)


def _predates_card(
    build: GpuBuild, host: str, cuda: Version, advice: list[str]
) -> Iterator[Constraint]:
    """Yield a constraint if the extension's CUDA is too old for a card that its host supports."""
    entry = entry_for(cuda, build.matrix.cuda.toolkit)
    if entry is None or len(cuda.release) < 2:
        return
    if cards := [card for card in build.cards if entry.predates(capability(card))]:
        later = (v for v in map(Version, releases_of(cuda.major)) if v > cuda)
        knowing = tuple(str(v) for v in later if not within(v, entry.versions))
        yield build.constraint(
            COMPANION,
            build.severity_by_need,
            f"{build.own}, unlike {{{host}}}, is built for a CUDA that predates {{gpu}}",
            PackageTerm((host,), facts=(_CUDA, FactTest("cuda", knowing))),
            holds("gpu", spelled(cards)),
            why="Its own operators have no machine code for that card.",
            facts=("cuda",),
            advice=advice,
        )


def _has_binary(build: GpuBuild, host: str) -> Iterator[Constraint]:
    """Constraints for a build that must ship a library for its framework's CUDA."""
    binaries = build.facts.cuda_binaries
    if not binaries or build.target.machine.gpus == ():
        return
    if _is_known(build, host) and build.facts.rocm_binaries is None:
        yield build.constraint(
            COMPANION,
            "error" if build.gpu_matters else "warning",
            f"{build.own} has libraries only for CUDA, and {{{host}}} is a ROCm build",
            PackageTerm((host,), facts=(FactTest("accelerator", ("rocm",)),)),
            facts=("cuda_binaries",),
        )
    served = list(binaries)
    if build.facts.nearest_binary:
        served = [
            v for major in {b.partition(".")[0] for b in binaries} for v in releases_of(major)
        ]
    why = f"It has one for CUDA {spelled(binaries)}."
    found, by_toolkit = build.target.machine.cuda, build.facts.binary_by_toolkit
    if _is_known(build, host) and not by_toolkit:
        yield build.constraint(
            COMPANION,
            "error" if build.gpu_matters else "warning",
            f"{build.own} has no library for the CUDA of {{{host}}}",
            PackageTerm((host,), facts=(_CUDA, FactTest("cuda", tuple(served), differs=True))),
            why=why,
            facts=("cuda_binaries",),
            evidence=_cuda_of(build, host),
            subjects=(build.release.name, host, "cuda"),
        )
    elif found and len(found.release) > 1 and minor(found) not in served:
        yield build.constraint(
            TOOLKIT,
            "error" if by_toolkit and build.gpu_matters else "warning",
            f"{build.own} has no library for {{cuda}}",
            holds("cuda", f"CUDA {found}"),
            why=why if by_toolkit else f"{why} It needs a {host} that is built for one of them.",
            facts=("cuda_binaries",),
        )
    elif by_toolkit and found is None and build.gpu_matters:
        yield build.unknown(COMPANION, "cuda", build.lacking("cuda"))


def releases_of(major: object) -> list[str]:
    """Every way in which a fact can name a CUDA release of one series."""
    return [str(major), *(f"{major}.{number}" for number in range(10))]


def _severity(build: GpuBuild) -> Severity:
    if build.facts.loads_optionally:
        return "note"
    return "error" if build.facts.import_loads_extension else build.severity_by_need


def _cuda_of(build: GpuBuild, host: str) -> list[str]:
    present = build.target.packages.get(host)
    cuda = present.facts.get("cuda") if present else None
    return [f"{present} is built for CUDA {cuda}"] if cuda else []


def mixed_builds(build: GpuBuild) -> Constraint | None:
    """The constraint that an extension and its framework are built for different toolkits.

    No check reports it, since such a pair often works. But no plan should make one.
    """
    host, kind, toolkit = build.facts.extends, build.accelerator, build.version(build.accelerator)
    if not (host and build.has_rows_with("index")):
        return None
    if kind == "cpu":
        made_for, other = "the CPU", FactTest("accelerator", ("cuda", "rocm"))
    elif toolkit and len(toolkit.release) > 1:
        made_for, other = (
            f"{NAMES[kind]} {toolkit}",
            FactTest(kind, (minor(toolkit),), differs=True),
        )
    else:
        return None
    message = f"{build.own} is built for {made_for}, unlike {{{host}}}"
    return build.constraint(COMPANION, "warning", message, PackageTerm((host,), facts=(other,)))
