"""A CUDA build against NVIDIA's cards."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum

from packaging.version import Version

from compat.knowledge.gpu.build import UNKNOWN_CODE, GpuBuild, capability, holds
from compat.knowledge.gpu.codes import ARCHITECTURE, JIT
from compat.knowledge.gpu.driver import ptx_refused
from compat.knowledge.vendors import Toolkit
from compat.model.constraint import Constraint
from compat.model.machine import Gpu
from compat.model.text import spelled
from compat.model.versions import parse_version

_AMPERE = 80
_CODE_FACTS = ("sm", "ptx", "least_sm", "fails_on")


class Fit(Enum):
    """How a build's code meets a card."""

    RUNS = "runs"
    JIT = "runs once the driver has compiled its PTX"
    TOO_OLD = "too old"
    TOO_NEW = "too new"
    UNKNOWN = "unknown"


def card_constraints(build: GpuBuild) -> Iterator[Constraint]:
    """The build has no code that a card can run, or only PTX."""
    yield from build.unknown_card(ARCHITECTURE)
    fits = {card: fit(build, capability(card)) for card in build.cards if capability(card)}
    # A workstation often has an old card for its display.
    has_spare = build.target.installed and Fit.RUNS in fits.values()
    for card, verdict in fits.items():
        if verdict in (Fit.RUNS, Fit.UNKNOWN):
            yield from _unreliable(build, card)
        if verdict is Fit.UNKNOWN:
            yield build.unknown(ARCHITECTURE, build.release.name, UNKNOWN_CODE)
        elif verdict is Fit.RUNS:
            partly = any(code // 10 == capability(card) // 10 for code in build.facts.partly_ptx)
            if partly and (refused := ptx_refused(build, card, wholly=False)):
                yield refused
        elif verdict is Fit.JIT and (refused := ptx_refused(build, card, wholly=True)):
            yield refused
        elif verdict is Fit.JIT:
            yield build.constraint(
                JIT,
                "note" if _is_incidental(build) else "warning",
                f"{build.own} has no machine code for {{gpu}}, only PTX",
                holds("gpu", card),
                why="The driver compiles it on first use, which can take half an hour or fail.",
                facts=_CODE_FACTS,
                evidence=_described(build),
            )
        elif _is_module_of_its_generation(build, capability(card)):
            yield _not_for_the_module(build, card)
        else:
            yield build.constraint(
                ARCHITECTURE,
                "warning" if has_spare else build.grave_unless_optional,
                f"{build.own} cannot run on {{gpu}}: the card is {verdict.value} for this build",
                holds("gpu", card),
                why=_why(build, capability(card)),
                facts=_CODE_FACTS,
                advice=(
                    "hide that card with CUDA_VISIBLE_DEVICES" if has_spare else "",
                    build.facts.card_advice,
                ),
                evidence=_described(build),
            )


def _is_module_of_its_generation(build: GpuBuild, card: int) -> bool:
    """Whether the card is a Jetson, and the build has code for its generation's other cards."""
    codes = (code for code in build.facts.sm or () if code // 10 == card // 10 and code < card)
    is_refused = card in build.facts.fails_on or card < (build.facts.least_sm or 0)
    return str(card) in build.matrix.cuda.cards.embedded and any(codes) and not is_refused


def _not_for_the_module(build: GpuBuild, card: Gpu) -> Constraint:
    unified = parse_version(build.matrix.cuda.cards.embedded[str(capability(card))])
    # Within the series that unified them, earlier builds are reported to run, unsupported.
    may_run = bool(unified and build.facts.cuda and build.facts.cuda.major >= unified.major)
    return build.constraint(
        ARCHITECTURE,
        "warning" if may_run else build.grave_unless_optional,
        f"{build.own} {'may not' if may_run else 'cannot'} run on {{gpu}}, a Jetson",
        holds("gpu", card),
        why="Its code is for the other cards of that generation, and for Arm servers.",
        facts=_CODE_FACTS,
        advice=(build.facts.card_advice or "install a build for your JetPack",),
        evidence=_described(build),
    )


def _is_incidental(build: GpuBuild) -> bool:
    """Whether it is some library's helper, whose few kernels are soon compiled."""
    is_helper = build.release.pulled_in_by and not (build.is_framework or build.facts.extends)
    return bool(is_helper or build.facts.gpu_optional)


def _unreliable(build: GpuBuild, card: Gpu) -> Iterator[Constraint]:
    entry = build.toolkit
    if entry and capability(card) in entry.unreliable_cards:
        yield build.constraint(
            ARCHITECTURE,
            "warning",
            f"{build.own} is built for CUDA {build.facts.cuda}, which predates {{gpu}}",
            holds("gpu", card),
            why="Its code runs there, but some matrix products fail to launch.",
            facts=("cuda",),
            sources=entry.sources[-1:],
        )


def fit(build: GpuBuild, card: int) -> Fit:
    """How a build's code fits a card: machine code within its major, PTX on any later card."""
    cuda, entry = build.facts.cuda, build.toolkit
    sm, ptx = build.facts.sm, build.facts.ptx
    if card in (build.facts.fails_on):
        return Fit.TOO_NEW
    least = build.facts.least_sm
    if least and card < least:
        return Fit.TOO_OLD
    if any(_runs_on(code, card, cuda, build) for code in sm or ()):
        return Fit.RUNS
    specific = _specific(build)
    if any(
        code == card or (kind == "f" and _runs_on(code, card, cuda, build))
        for code, kind in specific
    ):
        return Fit.RUNS
    if entry and card < entry.oldest_card:
        return Fit.TOO_OLD
    # A bare major stands for its first release, which says nothing of the newest card.
    if entry and cuda and len(cuda.release) > 1 and _outgrows(card, entry, build):
        return Fit.TOO_NEW
    if sm is None:
        # An extension with a floor is built for every card above it that its framework knows.
        open_ended = build.facts.compiles_kernels or (least and build.facts.extends)
        return Fit.RUNS if open_ended else Fit.UNKNOWN
    sm = (*sm, *(code for code, _ in specific))
    if card < min((*sm, *(ptx or ())), default=0):
        return Fit.TOO_OLD
    if ptx is None:
        return Fit.UNKNOWN
    if any(code <= card for code in ptx):
        # XLA and NVRTC compile for the card at hand anyway, and PTX is just their fallback.
        return Fit.RUNS if build.facts.compiles_kernels else Fit.JIT
    return Fit.TOO_NEW if card > max(sm, default=0) else Fit.TOO_OLD


def _specific(build: GpuBuild) -> list[tuple[int, str]]:
    names = build.facts.sm_specific
    return [(int(name[:-1]), name[-1]) for name in names if re.fullmatch(r"\d{2,3}[af]", name)]


def _outgrows(card: int, entry: Toolkit, build: GpuBuild) -> bool:
    """Whether the card is later than the build's CUDA, and PTX cannot bridge the gap."""
    later_generation = entry.predates(card) and card >= _AMPERE
    no_jit = build.bundled or not entry.later_cards or build.facts.ptx == ()
    return later_generation and no_jit


def _runs_on(code: int, card: int, cuda: Version | None, build: GpuBuild) -> bool:
    cards = build.matrix.cuda.cards
    if code == card or any({code, card} <= set(pair) for pair in cards.renamed):
        return True
    if code // 10 != card // 10 or code > card:
        return False
    # An embedded module takes only its own code, until the CUDA release that unified them.
    unified = cards.embedded.get(str(card))
    return unified is None or bool(cuda and (since := parse_version(unified)) and cuda >= since)


def _why(build: GpuBuild, card: int) -> str:
    if card in (build.facts.fails_on):
        return "The builds of this release are reported to fail on this card."
    if (least := build.facts.least_sm) and card < least:
        return f"It needs sm_{least} or later."
    if own := [f"sm_{code}a" for code, _ in _specific(build) if code // 10 == card // 10]:
        return f"Code for {own[0]} runs on that very architecture, and on no later one."
    has_code = build.facts.sm or build.facts.sm_specific
    if any(code <= card for code in build.facts.ptx or ()) or not has_code:
        return f"The libraries of CUDA {build.facts.cuda} do not support this card."
    return "It has no code for this card, and no PTX from which the driver could compile some."


def _described(build: GpuBuild) -> list[str]:
    sm, ptx = (*(build.facts.sm or ()), *build.facts.sm_specific), build.facts.ptx
    if not sm:
        return []
    also = f"; PTX for {spelled(f'compute_{code}' for code in ptx)}" if ptx else ""
    return [f"built for {spelled(f'sm_{code}' for code in sm)}{also}"]
