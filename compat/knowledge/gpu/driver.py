"""NVIDIA's driver against a build's CUDA and PTX, and against the cards."""

from __future__ import annotations

from collections.abc import Iterator

from compat.knowledge.gpu.build import GpuBuild, holds
from compat.knowledge.gpu.codes import DRIVER
from compat.knowledge.vendors import LegacyDriver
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
    if last := _last_drivers(build):
        yield from _dropped_cards(build, last)
    if cuda is None or entry is None:
        reason = f"the driver that CUDA {cuda} needs" if cuda else "this build's CUDA version"
        yield build.unknown(DRIVER, build.release.name, f"{reason} is not known")
        return
    text = least_driver(build)
    floor = parse_version(text)
    # `--driver 525` names a branch, not its very first release.
    if floor and driver.release < floor.release[: len(driver.release)]:
        why = "A CUDA build cannot start on a driver from before its CUDA series."
        fitting: str | None = f">={text}"
        if last and floor.major > last.branch:
            why, fitting = f"{why} The last driver for this card is {last.branch}.", None
        yield build.constraint(
            DRIVER,
            build.grave_unless_optional,
            f"{build.own} is built for CUDA {cuda}, which needs driver {text}, not {{driver}}",
            holds("driver", driver, fitting),
            why=why,
            facts=("cuda",),
            sources=entry.sources[:1],
        )


def _why_unknown(build: GpuBuild) -> str:
    if build.capabilities and {*build.capabilities} <= {*build.matrix.cuda.cards.jetson}:
        return "a Jetson's driver is part of JetPack, which is not checked"
    return build.lacking("driver")


def _last_drivers(build: GpuBuild) -> LegacyDriver | None:
    """The last series of drivers that serves any of the cards; None if there is no end yet."""
    newest = max(build.capabilities, default=0)
    if newest in (0, *build.matrix.cuda.cards.jetson):
        return None
    ends = (each for each in build.matrix.cuda.legacy if newest <= each.newest_card)
    return min(ends, key=lambda each: each.branch, default=None)


def _dropped_cards(build: GpuBuild, entry: LegacyDriver) -> Iterator[Constraint]:
    driver = build.target.machine.driver
    if driver and driver.major >= entry.dropped_in:
        yield build.constraint(
            DRIVER,
            build.severity_by_need,
            "driver {driver} no longer supports {gpu}",
            holds("driver", driver, f"<{entry.dropped_in}"),
            holds("gpu", spelled(build.cards)),
            why=f"The last drivers for it are those of the {entry.branch} series.",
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
        build.grave_unless_optional if wholly else "warning",
        f"{build.own} has {which} for {card} only as PTX {entry.version}, "
        f"which needs driver {entry.driver}, not {{driver}}",
        holds("driver", driver, f">={entry.driver}"),
        why="Machine code runs on any driver of its CUDA series, and PTX only on later ones.",
        facts=("ptx_version", "ptx"),
    )
