"""The facts of a build that compat's own checks read, with their types.

A row may state other facts, for rules to test. docs/gpu.md says what each of these means.
"""

from __future__ import annotations

from typing import Literal

from msgspec import Struct
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compat.model.release import Facts
from compat.schema import SchemaError, Strings, convert


class BuildFacts(Struct, frozen=True):
    """A build's facts by type. None, "" and False mean that one is not known."""

    # What it was built for and with, and where it is served.
    accelerator: str = ""
    cuda: Version | None = None
    cudnn: Version | None = None
    rocm: Version | None = None
    glibc: Version | None = None
    instructions: Strings = ()
    index: str = ""
    also_served_at: str = ""  # Where others publish it, for a platform that its index lacks.
    numpy_abi: Literal["", "1", "1-soft", "2"] = ""
    python_specific: bool = True
    # Its kernels: the exact lists, then bounds for where those are unknown.
    sm: tuple[int, ...] | None = None
    ptx: tuple[int, ...] | None = None
    sm_specific: Strings = ()  # `90a` runs on that card alone, and `100f` on its family.
    partly_ptx: tuple[int, ...] = ()  # The cards that some kernels reach only as PTX.
    ptx_version: Version | None = None
    gfx: Strings | None = None
    least_sm: int | None = None
    gfx_at_most: Strings | None = None
    fails_on: tuple[int, ...] = ()
    has_gpu_kernels: bool = False
    compiles_kernels: bool = False
    compiles_with_toolkit: bool = False
    gpu_optional: bool = False
    # Its compiler: the ptxas that it brings, or the machine's nvcc.
    has_ptxas: bool = False
    ptxas: Version | None = None
    ptxas_cards: tuple[int, ...] = ()
    builds_with_nvcc: Literal["", "any", "as-torch"] = ""
    # Which vendor libraries it accepts.
    cuda_range: SpecifierSet | None = None
    cudnn_range: SpecifierSet | None = None
    rocm_range: SpecifierSet | None = None
    unversioned_names: bool = False
    # Where it looks for them.
    libraries: Literal["", "bundled", "system"] = ""
    loads: Strings | None = None  # Those of `cuda` and `cudnn` that it does not bring.
    finds_wheels: bool = False
    needs_cudnn_wheel: bool = False
    overlooked_wheels: Strings = ()
    shadowed_by_path: Strings = ()
    borrows_from: str = ""
    extras_of: str = ""
    libraries_extras: Strings = ()
    # What happens without a GPU.
    import_needs_cuda: bool = False
    ordinary_wheel: bool = False
    platform_lacks_gpu: bool = False
    gpu_plugins: Strings = ()
    # The framework that it extends, and how closely it must match.
    extends: str = ""
    same_version_as: str = ""
    same_series_as_torch: bool = False
    torch: Version | None = None
    torch_range: SpecifierSet | None = None
    stable_abi: bool = False
    cxx11_abi: bool | None = None
    cuda_match: Literal["", "major", "minor"] = ""
    import_loads_extension: bool = False
    loads_optionally: bool = False
    # The libraries that it ships for each toolkit, and how it chooses one.
    cuda_binaries: Strings = ()
    rocm_binaries: Strings | None = None
    nearest_binary: bool = False
    binary_by_toolkit: bool = False
    # Sentences for its findings.
    gpu_advice: str = ""
    card_advice: str = ""
    libraries_advice: str = ""
    companion_advice: str = ""
    gfx_note: str = ""


def typed_facts(facts: Facts) -> BuildFacts:
    """A release's facts by type. One of the wrong type, as a snapshot may hold, is unknown."""
    try:
        return convert(facts, BuildFacts)
    except SchemaError as error:
        wrong = {violation.path[0] for violation in error.violations}
        return convert({k: v for k, v in facts.items() if k not in wrong}, BuildFacts)
