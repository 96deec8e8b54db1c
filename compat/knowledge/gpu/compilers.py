"""Packages that compile their kernels as they run, with their own ptxas or the machine's nvcc."""

from __future__ import annotations

from collections.abc import Iterator

from compat.knowledge.gpu.build import GpuBuild, holds
from compat.knowledge.gpu.codes import ARCHITECTURE, TOOLKIT
from compat.knowledge.gpu.companions import releases_of
from compat.knowledge.vendors import entry_for
from compat.model.constraint import Constraint, FactTest, PackageTerm, Severity
from compat.model.text import spelled


def ptxas_constraints(build: GpuBuild) -> Iterator[Constraint]:
    """The package cannot compile for any of the cards."""
    if build.gpus is not None and not build.cards:
        return  # Its ptxas serves NVIDIA's alone.
    yield from build.unknown_card(ARCHITECTURE)
    cards, facts = build.capabilities, build.facts
    if not cards:
        return
    advice = facts.card_advice
    if facts.least_sm and max(cards) < facts.least_sm:
        why, advice = f"It needs sm_{facts.least_sm} or later.", ""
    elif not facts.ptxas_cards:
        yield build.unknown(
            ARCHITECTURE,
            build.release.name,
            "the GPUs that its compiler, ptxas, supports are not known",
        )
        return
    elif set(cards).isdisjoint(facts.ptxas_cards):
        why = f"The ptxas that it brings is of CUDA {facts.ptxas}, which does not know the card."
    else:
        return
    yield build.constraint(
        ARCHITECTURE,
        _severity(build),
        f"{build.own} cannot compile kernels for {{gpu}}",
        holds("gpu", spelled(build.cards)),
        why=f"{why} torch.compile needs it too.",
        facts=("ptxas", "least_sm"),
        advice=[advice],
        subjects=(build.release.name, "gpu"),
    )


def _severity(build: GpuBuild) -> Severity:
    """Grade a ptxas finding.

    It is lower if only torch requires the compiler, since most programs never call it.
    """
    users = {release.name for release in build.dependents}
    has_torch = "torch" in build.target.packages
    if users - {"torch"} or not has_torch:
        return build.severity_by_need
    if build.release.pulled_in_by:
        return "note"
    # A freeze lists it either way, and has nothing that is pulled in.
    target = build.target
    is_frozen = target.complete and not any(r.pulled_in_by for r in target.packages.values())
    return "warning" if target.installed or is_frozen else build.severity_by_need


def nvcc_constraints(build: GpuBuild) -> Iterator[Constraint]:
    """The machine's toolkit cannot build the package's kernels for its torch, or for its cards."""
    if not build.gpu_matters or (build.gpus is not None and not build.cards):
        return
    found = build.target.machine.cuda
    if found is None:
        yield build.unknown(TOOLKIT, build.release.name, "the nvcc that it would call is not known")
        return
    toolkit, entry = holds("cuda", f"CUDA {found}"), entry_for(found, build.matrix.cuda.toolkit)
    if build.facts.builds_with_nvcc == "as-torch":
        other = FactTest("cuda", tuple(releases_of(found.major)), differs=True)
        yield build.constraint(
            TOOLKIT,
            build.severity_by_need,
            f"{build.own} compiles with {{cuda}}, and {{torch}} is built for another series",
            toolkit,
            PackageTerm(("torch",), facts=(FactTest("accelerator", ("cuda",)), other)),
            why="It compares the two before it builds an operator, and refuses.",
            facts=("builds_with_nvcc",),
            advice=["point CUDA_HOME at a toolkit of the series that torch is built for"],
        )
    cards = build.capabilities
    if not (entry and len(found.release) > 1 and cards):
        return
    if all(entry.predates(card) or card < entry.oldest_card for card in cards):
        yield build.constraint(
            TOOLKIT,
            build.severity_by_need,
            f"{build.own} compiles with {{cuda}}, which does not know {{gpu}}",
            toolkit,
            holds("gpu", spelled(build.cards)),
            why="It builds its kernels on first use, for the card at hand.",
            facts=("builds_with_nvcc",),
            advice=["point CUDA_HOME at a toolkit that supports the card"],
            sources=entry.sources[-1:],
        )
