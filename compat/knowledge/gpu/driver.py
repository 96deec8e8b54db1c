"""NVIDIA's driver against a build's CUDA and PTX, and against the cards."""

from __future__ import annotations

from collections.abc import Iterator

from compat.knowledge.gpu.build import GpuBuild, capability, holds
from compat.knowledge.gpu.codes import DRIVER
from compat.model.constraint import Constraint
from compat.model.machine import Gpu
from compat.model.text import spelled
from compat.model.versions import parse_version


def least_driver(build: GpuBuild) -> str:
    """The oldest driver on which the build's CUDA starts; empty where that is not known."""
    entry, target = build.toolkit, build.target
    windows = target.machine.wsl or (target.platform or "").startswith("windows")
    return (entry.windows_driver if windows else entry.linux_driver) if entry else ""


def driver_constraints(build: GpuBuild) -> Iterator[Constraint]:
    """The driver is older than the build's CUDA allows, or has dropped the cards."""
    cuda, machine, entry = build.facts.cuda, build.target.machine, build.toolkit
    driver = machine.compat_driver or machine.driver
    if driver is None:
        yield build.unknown(DRIVER, "driver", _why_unknown(build))
        return
    yield from _dropped_cards(build)
    if cuda is None or entry is None:
        reason = f"the driver that CUDA {cuda} needs" if cuda else "this build's CUDA version"
        yield build.unknown(DRIVER, build.release.name, f"{reason} is not known")
        return
    text = least_driver(build)
    floor, last = parse_version(text), _last_branch(build)
    # `--driver 525` names a branch, not its very first release.
    if floor and driver.release < floor.release[: len(driver.release)]:
        can_upgrade = last is None or floor.major <= last
        why = "A CUDA build cannot start on a driver from before its CUDA series."
        yield build.constraint(
            DRIVER,
            build.at_most("error"),
            f"{build.own} is built for CUDA {cuda}, which needs driver {text}, not {{driver}}",
            holds("driver", driver, f">={text}" if can_upgrade else None),
            why=why if can_upgrade else f"{why} The last driver for this card is {last}.",
            facts=("cuda",),
            sources=entry.sources[:1],
        )


def _why_unknown(build: GpuBuild) -> str:
    modules = build.matrix.cuda.cards.jetson
    if build.cards and all(capability(card) in modules for card in build.cards):
        return "a Jetson's driver is part of JetPack, which is not checked"
    return build.lacking("driver")


def _last_branch(build: GpuBuild) -> int | None:
    """The last series of drivers that serves any of the cards; None if there is no end yet."""
    newest = max(map(capability, build.cards), default=0)
    if not all(map(capability, build.cards)) or newest in (0, *build.matrix.cuda.cards.jetson):
        return None
    ends = (each.branch for each in build.matrix.cuda.legacy if newest <= each.newest_card)
    return min(ends, default=None)


def _dropped_cards(build: GpuBuild) -> Iterator[Constraint]:
    driver, last = build.target.machine.driver, _last_branch(build)
    entry = next((each for each in build.matrix.cuda.legacy if each.branch == last), None)
    if driver and entry and driver.major >= entry.dropped_in:
        yield build.constraint(
            DRIVER,
            build.grave_if_needed,
            "driver {driver} no longer supports {gpu}",
            holds("driver", driver, f"<{entry.dropped_in}"),
            holds("gpu", spelled(build.cards)),
            why=f"The last drivers for it are those of the {last} series.",
            sources=entry.sources,
            subjects=("driver", "gpu"),
        )


def ptx_refused(build: GpuBuild, card: Gpu, *, wholly: bool) -> Constraint | None:
    """The constraint that the driver cannot compile the PTX by which kernels reach a card."""
    facts, machine = build.facts, build.target.machine
    entry = build.matrix.cuda.ptx_entry(version=facts.ptx_version, cuda=facts.cuda)
    driver = machine.compat_driver or machine.driver
    if not (entry and driver and driver.major < entry.driver):
        return None
    which = "its kernels" if wholly else "some of its kernels"
    return build.constraint(
        DRIVER,
        build.at_most("error" if wholly else "warning"),
        f"{build.own} has {which} for {card} only as PTX {entry.version}, "
        f"which needs driver {entry.driver}, not {{driver}}",
        holds("driver", driver, f">={entry.driver}"),
        why="Machine code runs on any driver of its CUDA series, and PTX only on later ones.",
        facts=("ptx_version", "ptx"),
    )
