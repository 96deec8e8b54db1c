"""A build that is for no GPU, or for another maker's, where one is present or needed."""

from __future__ import annotations

from collections.abc import Iterator

from compat.knowledge.gpu.build import NAMES, VENDORS, GpuBuild, holds
from compat.knowledge.gpu.codes import (
    ABSENT,
    ARCHITECTURE,
    CPU_BUILD,
    NO_BUILD,
    OTHER_VENDOR,
    TOOLKIT,
)
from compat.model.constraint import Constraint, PackageTerm, Severity, Term
from compat.model.release import Release
from compat.model.requirements import active_requirements
from compat.model.text import spelled
from compat.model.versions import normalize_name


def absent_constraints(build: GpuBuild) -> Iterator[Constraint]:
    """The machine is known to have no GPU."""
    none = holds("gpu", "no GPU")
    if build.target.needs.gpu:
        message = "a GPU is needed, and the machine has none"
        yield build.constraint(ABSENT, "error", message, none, subjects=("gpu",))
    elif build.facts.import_needs_cuda:
        yield build.constraint(
            TOOLKIT,
            "warning",
            f"{build.own} cannot be imported without NVIDIA's libraries, and there is {{gpu}}",
            none,
            facts=("import_needs_cuda",),
            advice=[f"use {build.matrix.family(build.release.name)}, the CPU build"],
        )


def cpu_build_constraints(build: GpuBuild) -> Iterator[Constraint]:
    """The build cannot use the GPU, and no plugin does so for it."""
    target, plugins = build.target, build.facts.gpu_plugins
    if not (target.needs.gpu or build.wanted_cards) or build.gpu_extras() or _yields(build):
        return
    if _is_a_helper(build):
        return
    machine = target.machine
    if machine.from_packages and not (machine.gpus or machine.driver or target.needs.gpu):
        return  # conda installs CUDA's libraries on any machine.
    if build.release.version is None and build.has_rows_with("gpu_plugins"):
        yield build.unknown(CPU_BUILD, build.release.name, "its version is not known")
        return
    terms: list[Term] = []
    if plugins and (target.complete or target.installed):  # A paste may leave them out.
        terms.append(PackageTerm(plugins, negated=True))
    elif any(plugin in target.packages for plugin in plugins):
        return
    here = f"the machine has {spelled(build.wanted_cards)}"
    reason = "a GPU is needed" if target.needs.gpu else here
    if build.facts.platform_lacks_gpu:
        code, subject = NO_BUILD, "platform"
        message = f"{build.own} has no GPU support on {target.platform}, and {reason}"
    else:
        code, subject = CPU_BUILD, "gpu"
        message = f"{build.own} is a CPU-only build, and {reason}"
    yield build.constraint(
        code,
        _idle_severity(build),
        message,
        holds(subject, reason),
        *terms,
        why="It will run on the CPU, or fail when asked for the GPU.",
        facts=("accelerator",),
        advice=[build.facts.gpu_advice],
        subjects=(build.release.name, subject),
    )


def other_vendor_constraints(build: GpuBuild) -> Iterator[Constraint]:
    """Constraints for a build whose cards are all known to be another maker's."""
    cards = build.wanted_cards
    if build.facts.gpu_optional and (build.is_served or not build.target.needs.gpu):
        return
    if cards and all(card.vendor for card in cards):
        severity = _idle_severity(build)
        stated = severity == "warning" and not build.target.installed and not build.is_served
        yield build.constraint(
            OTHER_VENDOR,
            "error" if stated else severity,
            f"{build.own} is a {NAMES[build.accelerator]} build, which cannot use {{gpu}}",
            holds("gpu", spelled(cards)),
            why="It will run on the CPU, or fail when asked for the GPU.",
            facts=("accelerator",),
        )
    elif cards:
        yield build.unknown(OTHER_VENDOR, "gpu", f"the maker of {spelled(cards)} is unknown")


def _idle_severity(build: GpuBuild) -> Severity:
    """How grave a CPU build is. The GPU may be needed by another framework."""
    if build.is_served:
        return "warning" if build.target.needs.gpu else "note"
    return build.severity_by_need


def _is_a_helper(build: GpuBuild) -> bool:
    """Whether those that require it chose its CPU distribution, and use the GPU through another."""
    if len(build.matrix.relatives(build.release.name)) < 2:
        return False
    engines = {o.release.name for o in build.others() if o.accelerator in VENDORS}
    engines -= {*build.matrix.relatives(build.release.name)}

    def has_engine(user: Release) -> bool:
        required = active_requirements(user, build.target)
        return any(normalize_name(each.name) in engines for each in required)

    return bool(engines and build.dependents) and all(map(has_engine, build.dependents))


def unchecked_backend(build: GpuBuild) -> Constraint:
    """The constraint that says a Metal or XPU build was not checked."""
    what = {
        "metal": "the macOS release that its Metal backend needs, and the operators that it lacks,",
        "xpu": "the Intel cards, driver and oneAPI release that it needs",
    }
    return build.unknown(
        ARCHITECTURE, build.release.name, f"{what[build.accelerator]} are not known"
    )


def _yields(build: GpuBuild) -> bool:
    """Whether another distribution of the same code answers for it: its owner, or a GPU build."""
    name, matrix = build.release.name, build.matrix
    family = matrix.family(name)
    if name in matrix.families.delegates:
        return family in build.target.packages
    return any(
        other.accelerator in VENDORS and matrix.family(other.release.name) == family
        for other in build.others()
    )
