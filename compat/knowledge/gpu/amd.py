"""A ROCm build against AMD's cards and the machine's ROCm."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from compat.knowledge.gpu.build import UNKNOWN_CODE, GpuBuild, holds
from compat.knowledge.gpu.codes import ARCHITECTURE, ROCM
from compat.knowledge.vendors import entry_for
from compat.model.constraint import Constraint
from compat.model.machine import Gpu
from compat.model.text import spelled
from compat.model.versions import minor, within

_OTHER_NAMES = "It loads ROCm's libraries by name, and the names differ between these releases."


def target_constraints(build: GpuBuild) -> Iterator[Constraint]:
    """The build has no code for a card. gfx targets match exactly."""
    yield from build.unknown_card(ARCHITECTURE)
    targets, built = build.facts.gfx, build.facts.rocm
    possible = build.facts.gfx_at_most if targets is None else targets
    release = entry_for(built, build.matrix.rocm.release) if built else None
    has_spare = build.target.installed and any(c.arch in (possible or ()) for c in build.cards)
    needed = build.severity_by_need
    for card in (card for card in build.cards if card.arch):
        if not build.facts.extends:
            yield from _wrong_override(build, card)
        if possible is not None and card.arch not in possible:
            yield build.constraint(
                ARCHITECTURE,
                "warning" if has_spare else build.grave_unless_optional,
                f"{build.own} cannot run on {{gpu}}: it is not built for that target",
                holds("gpu", card),
                why=build.facts.gfx_note or "Code for one gfx target runs on no other.",
                facts=("gfx", "gfx_at_most"),
                advice=[_override(build, card, possible)],
                evidence=[f"built for {'at most ' if targets is None else ''}{spelled(possible)}"],
            )
        elif targets is None and release and release.gfx and card.arch not in release.gfx:
            yield build.constraint(
                ARCHITECTURE,
                "warning" if possible or has_spare or _is_served(build, card) else needed,
                f"{build.own} is built for ROCm {built}, and may have no code for {{gpu}}",
                holds("gpu", card),
                why=f"Builds for that release usually have {spelled(release.gfx)}.",
                advice=[_override(build, card, release.gfx)],
                sources=release.sources,
            )
        elif targets is None:
            yield build.unknown(ARCHITECTURE, build.release.name, UNKNOWN_CODE)


def _wrong_override(build: GpuBuild, card: Gpu) -> Iterator[Constraint]:
    """The card is passed off as one whose code it is not known to run."""
    own, arch = card.native_arch, card.arch or ""
    if own is None or build.matrix.rocm.stands_in(own, arch):
        return
    if own[:-2] == arch[:-2]:
        yield build.unknown(ARCHITECTURE, "gpu", f"whether {own} runs {arch} code is not known")
        return
    yield build.constraint(
        ARCHITECTURE,
        build.severity_by_need,
        f"HSA_OVERRIDE_GFX_VERSION has {build.own} run another generation's code on {{gpu}}",
        holds("gpu", card),
        why="The generations have different instruction sets, so kernels crash or hang.",
        advice=["unset HSA_OVERRIDE_GFX_VERSION"],
    )


def _is_served(build: GpuBuild, card: Gpu) -> bool:
    """Whether the builds for any ROCm release have code for the card."""
    return any(card.arch in release.gfx for release in build.matrix.rocm.release)


def _override(build: GpuBuild, card: Gpu, targets: Sequence[str]) -> str:
    """The advice to pass a card off as a close relative, where the build has one."""
    for entry in build.matrix.rocm.override:
        if card.arch in entry.cards and entry.target in targets:
            setting = f"HSA_OVERRIDE_GFX_VERSION={entry.value}"
            return f"set {setting} to run its {entry.target} code; AMD does not support this"
    return ""


def release_constraints(build: GpuBuild) -> Iterator[Constraint]:
    """Constraints for a build that loads the machine's ROCm, and was made for another."""
    built, found = build.facts.rocm, build.target.machine.rocm
    if build.facts.libraries != "system" or (build.facts.finds_wheels and _from_wheels(build)):
        return
    if found is None:
        yield build.unknown(ROCM, "rocm", build.lacking("rocm"))
        return
    release = entry_for(built, build.matrix.rocm.release) if built else None
    if built is None and (accepted := build.facts.rocm_range):
        if not within(found, accepted):
            yield build.constraint(
                ROCM,
                "error",
                f"{build.own} needs ROCm {accepted}; the machine has {{rocm}}",
                holds("rocm", f"ROCm {found}", str(accepted)),
                why=_OTHER_NAMES,
                facts=("rocm_range",),
            )
        return
    if built is None or release is None:
        yield build.unknown(ROCM, build.release.name, "the ROCm that it needs is not known")
        return
    loads = within(found, release.runs_with) or found.release == (built.major,)
    precision = min(len(found.release), len(built.release), 2)
    if loads and found.release[:precision] >= built.release[:precision]:
        return
    wanted = minor(built) if len(built.release) > 1 else str(built)
    yield build.constraint(
        ROCM,
        "warning" if loads else "error",
        f"{build.own} is built for ROCm {wanted}; the machine has {{rocm}}",
        holds("rocm", f"ROCm {found}", f"=={wanted}.*"),
        why=(
            "An older release of the same series may lack libraries and symbols that it uses."
            if loads
            else _OTHER_NAMES
        ),
        facts=("rocm",),
    )


def _from_wheels(build: GpuBuild) -> bool:
    return any(name in build.target.packages for name in build.matrix.rocm.wheels)
