"""A CUDA build against NVIDIA's driver and cards."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum

from packaging.version import Version

from compat.knowledge.gpu.build import UNKNOWN_CODE, GpuBuild, capability, holds
from compat.knowledge.gpu.codes import ARCHITECTURE, DRIVER, JIT
from compat.knowledge.tables import Toolkit, entry_for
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


def least_driver(build: GpuBuild) -> str:
    """The oldest driver on which the build's CUDA starts; empty where that is not known."""
    entry, target = _toolkit(build), build.target
    windows = target.machine.wsl or (target.platform or "").startswith("windows")
    return (entry.windows_driver if windows else entry.linux_driver) if entry else ""


def driver_constraints(build: GpuBuild) -> Iterator[Constraint]:
    """The driver is older than the build's CUDA allows."""
    cuda, machine = build.facts.cuda, build.target.machine
    entry = _toolkit(build)
    driver = machine.compat_driver or machine.driver
    if driver is None:
        yield build.unknown(DRIVER, "driver", build.lacking("driver"))
        return
    if cuda is None or entry is None:
        reason = f"the driver that CUDA {cuda} needs" if cuda else "this build's CUDA version"
        yield build.unknown(DRIVER, build.release.name, f"{reason} is not known")
        return
    text = least_driver(build)
    floor = parse_version(text)
    # `--driver 525` names a branch, not its very first release.
    if floor and driver.release < floor.release[: len(driver.release)]:
        yield build.constraint(
            DRIVER,
            "error",
            f"{build.own} is built for CUDA {cuda}, which needs driver {text}, not {{driver}}",
            holds("driver", driver, f">={text}"),
            why="A CUDA build cannot start on a driver from before its CUDA series.",
            facts=("cuda",),
            sources=entry.sources[:1],
        )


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
        elif verdict is Fit.JIT:
            yield build.constraint(
                JIT,
                "warning",
                f"{build.own} has no machine code for {{gpu}}, only PTX",
                holds("gpu", card),
                why="The driver compiles it on first use, which can take half an hour or fail.",
                facts=_CODE_FACTS,
                evidence=_described(build),
            )
        elif verdict is not Fit.RUNS:
            yield build.constraint(
                ARCHITECTURE,
                "warning" if has_spare else "error",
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


def _unreliable(build: GpuBuild, card: Gpu) -> Iterator[Constraint]:
    entry = _toolkit(build)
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


def _toolkit(build: GpuBuild) -> Toolkit | None:
    cuda = build.facts.cuda
    return entry_for(cuda, build.matrix.cuda.toolkit) if cuda else None


def fit(build: GpuBuild, card: int) -> Fit:
    """How a build's code fits a card: machine code within its major, PTX on any later card."""
    cuda, entry = build.facts.cuda, _toolkit(build)
    sm, ptx = build.facts.sm, build.facts.ptx
    if card in (build.facts.fails_on):
        return Fit.TOO_NEW
    least = build.facts.least_sm
    if least and card < least:
        return Fit.TOO_OLD
    if any(_runs_on(code, card, cuda, build) for code in sm or ()):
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
    if card < min((*sm, *(ptx or ())), default=0):
        return Fit.TOO_OLD
    if ptx is None:
        return Fit.UNKNOWN
    if any(code <= card for code in ptx):
        # XLA and NVRTC compile for the card at hand anyway, and PTX is just their fallback.
        return Fit.RUNS if build.facts.compiles_kernels else Fit.JIT
    return Fit.TOO_NEW if card > max(sm, default=0) else Fit.TOO_OLD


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
    if least := build.facts.least_sm:
        return f"It needs sm_{least} or later."
    if any(code <= card for code in build.facts.ptx or ()) or not build.facts.sm:
        return f"The libraries of CUDA {build.facts.cuda} do not support this card."
    return "Machine code runs only on later cards of its own generation, and no PTX here fits."


def _described(build: GpuBuild) -> list[str]:
    sm, ptx = build.facts.sm, build.facts.ptx
    if not sm:
        return []
    also = f"; PTX for {spelled(f'compute_{code}' for code in ptx)}" if ptx else ""
    return [f"built for {spelled(f'sm_{code}' for code in sm)}{also}"]
