"""What a build needs of the processor and the C library, GPU or not."""

from __future__ import annotations

from collections.abc import Iterator

from compat.knowledge.gpu.build import GpuBuild, holds
from compat.knowledge.gpu.codes import GLIBC, INSTRUCTIONS
from compat.model.constraint import Constraint
from compat.model.tags import misfit
from compat.model.text import spelled


def host_constraints(build: GpuBuild) -> Iterator[Constraint]:
    """Constraints on glibc and CPU flags. Unknown ones pass, as nearly all machines have them."""
    machine = build.target.machine
    if machine.cpu_flags is not None:
        needed = build.facts.instructions
        if missing := [flag.upper() for flag in needed if flag not in machine.cpu_flags]:
            yield build.constraint(
                INSTRUCTIONS,
                "error",
                f"{build.own} uses {spelled(missing)}, which {{cpu}} lacks",
                holds("cpu", "Rosetta" if machine.rosetta else "this processor"),
                why="The process dies on import with an illegal instruction.",
                facts=("instructions",),
                advice=[
                    "use an arm64 Python"
                    if machine.rosetta
                    else f"build {build.release.name} from source on this machine"
                ],
            )
    floor = build.facts.glibc
    too_old = floor and machine.glibc and machine.glibc < floor
    if too_old and misfit(build.release.tags, build.target) != "glibc":  # Its tag may say so too.
        yield build.constraint(
            GLIBC,
            "error",
            f"{build.own} needs glibc {floor}, not {{glibc}}",
            holds("glibc", f"glibc {machine.glibc}", f">={floor}"),
            facts=("glibc",),
        )
