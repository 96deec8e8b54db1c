"""A CUDA build against the toolkit and the cuDNN that it would load."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compat.knowledge.gpu.build import NAMES, GpuBuild, holds, ordered
from compat.knowledge.gpu.codes import CUDNN, SHADOWED, TOOLKIT
from compat.knowledge.gpu.unserved import unserved_cards
from compat.knowledge.vendors import entry_for
from compat.model.constraint import Constraint, FactTest, PackageTerm, Severity
from compat.model.machine import Library
from compat.model.release import Release
from compat.model.text import spelled
from compat.model.versions import within

LibraryName = Literal["cuda", "cudnn"]
_CODES: dict[LibraryName, str] = {"cuda": TOOLKIT, "cudnn": CUDNN}


def library_constraints(build: GpuBuild) -> Iterator[Constraint]:
    """Constraints for a loaded library that is missing, wrong, or hides the build's own."""
    for name in _CODES:
        if build.bundled:
            yield from _shadowed(build, name)
        elif build.facts.loads is not None and name not in build.facts.loads:
            continue
        elif build.facts.libraries == "system" and (needed := needed_range(build, name)):
            yield from _supplied(build, name, needed)
    yield from _overlooked(build)


def runtime_constraints(build: GpuBuild) -> Iterator[Constraint]:
    """Constraints for an extension whose CUDA neither its framework nor the machine has."""
    host, needed = build.target.packages.get(build.facts.extends), needed_range(build, "cuda")
    copies = build.target.machine.copies("cuda")
    if not (needed and copies and "cuda" in (build.facts.loads or ())):
        return
    lends = host is None or host.facts.get("accelerator") != "cpu"
    if not (lends or build.facts.loads_optionally or any(_fits(c.version, needed) for c in copies)):
        yield _wrong_system(build, "cuda", needed, copies)


def cudnn_wheel_constraints(build: GpuBuild) -> Iterator[Constraint]:
    """Constraints on the cuDNN wheel of a tagged build, whose requirements the matrix lacks."""
    cuda, needed = build.facts.cuda, needed_range(build, "cudnn")
    if build.facts.needs_cudnn_wheel and cuda and needed and not build.release.installation:
        wheel = f"nvidia-cudnn-cu{cuda.major}"
        if wheel in build.target.packages:
            yield build.constraint(
                CUDNN,
                "error",
                f"{build.own} needs {_wording('cudnn', needed)}, not {{{wheel}}}",
                PackageTerm((wheel,), needed, outside=True),
                why="It loads the library of that wheel on import.",
                facts=("needs_cudnn_wheel",),
            )


def needed_range(build: GpuBuild, name: LibraryName) -> SpecifierSet | None:
    """The versions of a library that the build can load."""
    built = build.version(name)
    stated = build.facts.cuda_range if name == "cuda" else build.facts.cudnn_range
    if stated or built is None:
        return stated
    if name == "cudnn" or len(built.release) == 1:
        return SpecifierSet(f">={'.'.join(map(str, built.release[:2]))},<{built.major + 1}")
    entry = entry_for(built, build.matrix.cuda.toolkit)
    return entry.runs_with if entry else None


def _fits(version: Version, needed: SpecifierSet) -> bool:
    """Whether a library's version fits. A bare major may be any of its releases."""
    if len(version.release) > 1:
        return within(version, needed)
    return not needed.to_range().is_disjoint(SpecifierSet(f"=={version}.*").to_range())


def _supplied(build: GpuBuild, name: LibraryName, needed: SpecifierSet) -> Iterator[Constraint]:
    found = build.target.machine.copies(name)
    system = None if found is None else [copy for copy in found if copy.place != "pip"]
    wheels = _wheels(build, name)
    fitting = next((r for r in wheels if r.version is None or _fits(r.version, needed)), None)
    if fitting:
        yield from unserved_cards(build, name, fitting.version, fitting)
        return
    if not wheels and any("local" not in extra for extra in build.gpu_extras()):
        return
    # The loader takes the first copy with the right name. Only the search path precedes a wheel.
    major = built.major if (built := build.version(name)) else None
    rival = next((r for r in wheels if r.version and r.version.major == major), None)
    reachable = [copy for copy in system or () if rival is None or copy.place == "path"]
    if name == "cudnn":
        reachable = [copy for copy in reachable if copy.version.major == major][:1]
    if loaded := next((copy for copy in reachable if _fits(copy.version, needed)), None):
        yield from unserved_cards(build, name, loaded.version)
    elif rival or (wheels and not system):
        decided = bool(rival) or system is not None
        yield _wrong_wheel(build, name, needed, rival or wheels[0], decided)
    elif system is None:
        yield build.unknown(_CODES[name], name, build.lacking(name))
        yield from _unlike_lender(build, name, needed)
    elif system or name == "cuda" or build.target.machine.copies("cuda") != ():
        yield _wrong_system(build, name, needed, system)  # No CUDA at all is told once.


def _overlooked(build: GpuBuild) -> Iterator[Constraint]:
    """Constraints for NVIDIA's wheels that a build relies on and does not search."""
    names, needed = build.facts.overlooked_wheels, needed_range(build, "cuda")
    if not (names and needed and (_wheels(build, "cuda") or build.gpu_extras())):
        return
    copies = build.target.machine.copies("cuda") or ()
    if not any(copy.place != "pip" and _fits(copy.version, needed) for copy in copies):
        yield build.constraint(
            TOOLKIT,
            "warning",
            f"{build.own} does not look in NVIDIA's wheels for {spelled(names)}",
            holds("cuda", "no toolkit of the system's"),
            why="It runs without the GPU, unless the loader finds them in another way.",
            facts=("overlooked_wheels",),
            advice=["put each site-packages/nvidia/*/lib on LD_LIBRARY_PATH"],
        )


def _wheels(build: GpuBuild, name: LibraryName) -> list[Release]:
    """NVIDIA's wheels of a library, if the build looks for them."""
    if not build.facts.finds_wheels:
        return []
    names = build.matrix.cuda.wheels.get(name, ())
    return [build.target.packages[wheel] for wheel in names if wheel in build.target.packages]


def _wrong_wheel(
    build: GpuBuild, name: LibraryName, needed: SpecifierSet, wheel: Release, decided: bool
) -> Constraint:
    return build.constraint(
        _CODES[name],
        _severity(build) if decided else "warning",
        f"{build.own} needs {_wording(name, needed)}, not {{{wheel.name}}}",
        PackageTerm((wheel.name,), needed, outside=True),
        why="It loads the library of that wheel."
        if decided
        else "It fails unless the system has a matching copy, which is not known.",
        facts=(name, f"{name}_range"),
        subjects=(build.release.name, wheel.name, name),
    )


def _wrong_system(
    build: GpuBuild, name: LibraryName, needed: SpecifierSet, copies: Sequence[Library]
) -> Constraint:
    versions = dict.fromkeys(copy.version for copy in copies)
    here = f"{NAMES[name]} {spelled(versions)}" if copies else "none"
    lender = next(
        (
            other.release.name
            for other in build.others()
            if other.bundled and other.accelerator == "cuda"
            if (version := other.version(name)) and _fits(version, needed)
        ),
        None,
    )
    may_serve = bool(copies) and build.facts.unversioned_names
    return build.constraint(
        _CODES[name],
        "warning" if lender or may_serve else _severity(build),
        f"{build.own} needs {_wording(name, needed)}; the machine has {{{name}}}",
        holds(name, here, ordered(needed)),
        why=(
            "It loads whichever release it finds. Another one is unsupported, but may work."
            if may_serve
            else "It loads the machine's libraries by name, and cannot use the GPU without them."
        ),
        facts=(name, f"{name}_range"),
        advice=(
            f"import {lender} first, which loads a {NAMES[name]} that fits" if lender else "",
            _sibling(build, copies) if name == "cuda" else "",
            build.facts.libraries_advice,
        ),
    )


def _unlike_lender(
    build: GpuBuild, name: LibraryName, needed: SpecifierSet
) -> Iterator[Constraint]:
    """Constraints for libraries, borrowed from another framework, of the wrong series."""
    lender = next((o for o in build.others() if o.release.name == build.facts.borrows_from), None)
    brought = lender.version(name) if lender and lender.accelerator == "cuda" else None
    if lender and brought and not _fits(Version(str(brought.major)), needed):
        other = lender.release.name
        yield build.constraint(
            _CODES[name],
            "warning",
            f"{build.own} needs {_wording(name, needed)}; {{{other}}} brings {brought}",
            PackageTerm((other,), facts=(FactTest(name, (lender.release.facts[name],)),)),
            why=f"It can use the GPU only if the machine has such a {NAMES[name]} of its own.",
            facts=(name, "borrows_from"),
            subjects=(build.release.name, other, name),
        )


def _sibling(build: GpuBuild, copies: Sequence[Library]) -> str:
    """The advice to take the family's distribution for the machine's CUDA, if there is one."""
    release, target, matrix = build.release, build.target, build.matrix
    if release.version is None:
        return ""
    for member in reversed(matrix.relatives(release.name)):
        published = matrix.releases(member).get(release.version)
        if published and published.usable_on(target):
            other = matrix.with_facts(Release(member, release.version), target)
            needed = needed_range(GpuBuild(other, target, matrix), "cuda")
            if needed and any(_fits(copy.version, needed) for copy in copies):
                return f"install {member}=={release.version} in its place"
    return ""


def _severity(build: GpuBuild) -> Severity:
    """The ordinary wheel of a framework is also installed by people who want only the CPU."""
    incidental = build.facts.ordinary_wheel and (build.target.installed or not build.is_framework)
    return build.severity_by_need if incidental else "error"


def _shadowed(build: GpuBuild, name: LibraryName) -> Iterator[Constraint]:
    own = build.version(name)
    if own is None or name not in (build.facts.shadowed_by_path):
        return
    copies = build.target.machine.copies(name) or ()
    first = next((c for c in copies if c.place == "path" and c.version.major == own.major), None)
    if first and len(first.version.release) > 1 and first.version.release[:2] < own.release[:2]:
        yield build.constraint(
            SHADOWED,
            "warning",
            f"{build.own} brings {NAMES[name]} {own}, but {{{name}}} on LD_LIBRARY_PATH is older",
            holds(name, f"{NAMES[name]} {first.version}"),
            why="Some of its libraries are looked up there first, and then lack newer symbols.",
            facts=(name, "shadowed_by_path"),
            advice=(f"take that {NAMES[name]} off LD_LIBRARY_PATH",),
        )


def _wording(name: LibraryName, versions: SpecifierSet) -> str:
    text = ordered(versions)
    if (series := re.fullmatch(r">=(\d+)(?:\.0)?,<(\d+)", text)) and (
        int(series[1]) + 1 == int(series[2])
    ):
        return f"{NAMES[name]} {series[1]}.x"
    exact = text.startswith("==") and "," not in text
    return f"{NAMES[name]} {text[2:].removesuffix('.*') if exact else text}"
