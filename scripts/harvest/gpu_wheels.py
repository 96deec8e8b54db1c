"""What `compat check` reads from any wheel for the GPU, as the facts of a row."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from packaging.version import Version

from compat.api.wheels import described
from compat.evidence.native.gpu import GpuReader
from compat.evidence.native.libraries import NativeFiles
from compat.evidence.native.symbols import symbol_failures
from compat.index.client import Index
from compat.index.listing import File
from compat.index.metadata import from_headers
from compat.index.wheels import Wheel, read_wheel
from compat.knowledge.matrix import Matrix
from compat.model.release import Release
from compat.model.target import Target
from compat.symbols.described import described_contents


def _target(wheels: Mapping[str, Wheel], platform: str) -> Target:
    """A target that has just these wheels, on the Python of the first."""
    minor = re.match(r"cp3(\d+)", next(iter(wheels.values())).file.tag or "")
    target = Target("", Version(f"3.{minor[1] if minor else 12}"), platform)
    releases = (
        Release(name, Version(wheel.file.version_text), requires=found.requires if found else ())
        for name, wheel in wheels.items()
        for found in [from_headers(wheel.metadata)]
    )
    return described(target.with_releases(*releases))


def read_facts(
    index: Index, matrix: Matrix, name: str, file: File, platform: str
) -> dict[str, Any]:
    """The facts of a wheel's GPU code, libraries and compiler."""
    wheels = {name: read_wheel(index, file)}
    target = _target(wheels, platform)
    contents = described_contents(target, wheels, matrix)
    return GpuReader(target.packages[name], contents, matrix, whole=True).facts()


def torch_facts(
    index: Index, matrix: Matrix, name: str, file: File, platform: str, torches: Sequence[Wheel]
) -> dict[str, Any]:
    """Which of those releases of torch, one of each series in order, have a wheel's symbols."""
    own, loads, at_import = read_wheel(index, file), [], True
    for torch in torches:
        wheels = {name: own, "torch": torch}
        target = _target(wheels, platform)
        libraries = NativeFiles(described_contents(target, wheels, matrix))
        libraries.read_all(target, minimum=False)
        failures = list(symbol_failures(libraries, target, matrix, even_if_pinned=True))
        at_import &= all(failure.at_import for failure in failures)
        loads.append(not failures)
    series = [".".join(torch.file.version_text.split(".")[:2]) for torch in torches]
    if all(loads) or not any(loads) or not at_import:
        return {}
    return {"extends": "torch", "import_loads_extension": True, "torch_range": span(series, loads)}


def span(series: Sequence[str], works: Sequence[bool]) -> str:
    """The series that work, as a range that is open where the first or the last of them does."""
    good = [position for position, each in enumerate(works) if each]
    clauses = [f">={series[good[0]]}"] if good[0] else []
    clauses += (f"!={series[at]}.*" for at in range(good[0], good[-1]) if not works[at])
    clauses += (f"<{first_bad}" for first_bad in series[good[-1] + 1 :][:1])
    return ",".join(clauses)
