"""The hardware and system libraries of a target. None always means unknown."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

from packaging.version import Version

ARCH = re.compile(r"sm_\d{2,3}|gfx[0-9a-f]{3,6}|apple|intel")
CPU_FLAGS = frozenset({"avx", "avx2"})  # Those that builds depend on.

MACHINE_VERSIONS = ("driver", "cuda", "cudnn", "rocm", "glibc")  # Those that options can state.

Vendor = Literal["nvidia", "amd", "apple", "intel"]
# `path` is LD_LIBRARY_PATH, or PATH on Windows; `system` is what the loader finds unaided.
Place = Literal["pip", "conda", "path", "system"]


class DriverVersion(Version):
    """A version that is printed as NVIDIA does: 535.104.05, not 535.104.5."""

    def __str__(self) -> str:
        return ".".join(f"{part:02}" for part in self.release)


@dataclass(frozen=True)
class Gpu:
    """One card."""

    arch: str | None = None  # `sm_86`, `gfx1100`, `apple` or `intel`: the code that it will run.
    name: str | None = None
    native_arch: str | None = None  # Its own, where HSA_OVERRIDE_GFX_VERSION made `arch` another.
    integrated: bool = False  # The graphics of an AMD processor, seldom meant for the work.

    @property
    def vendor(self) -> Vendor | None:
        clue = (self.arch or self.name or "").lower()
        if clue.startswith(("sm_", "nvidia", "geforce", "tesla", "quadro")):
            return "nvidia"
        if clue.startswith(("gfx", "amd", "radeon", "instinct")):
            return "amd"
        if clue.startswith("intel"):
            return "intel"
        return "apple" if clue.startswith("apple") else None

    def __str__(self) -> str:
        arch = f"{self.native_arch} as {self.arch}" if self.native_arch else self.arch
        if self.name and arch:
            return f"{self.name} ({arch})"
        return self.name or arch or "an unknown GPU"


@dataclass(frozen=True)
class Library:
    """A copy of the CUDA runtime or of cuDNN that a process in the environment can load."""

    name: Literal["cuda", "cudnn"]  # As the field of Machine.
    version: Version  # Only the major, where the files tell no more.
    place: Place


@dataclass(frozen=True)
class Machine:
    """What was detected or declared. No GPU is `gpus=()`; could not tell is `gpus=None`."""

    gpus: tuple[Gpu, ...] | None = None  # Those that CUDA_VISIBLE_DEVICES and its like leave.
    driver: Version | None = None  # NVIDIA's.
    cuda: Version | None = None  # The toolkit that the loader finds first, pip's wheels aside.
    cudnn: Version | None = None  # Likewise.
    rocm: Version | None = None
    glibc: Version | None = None
    cpu_flags: frozenset[str] | None = None  # Of CPU_FLAGS, on x86.
    # Every copy, in the loader's order. A build takes the first of its major, not the very first.
    libraries: tuple[Library, ...] | None = None
    compat_driver: Version | None = None  # A forward-compatibility libcuda that is in effect.
    wsl: bool = False  # Linux under Windows: `driver` is the Windows driver.
    rosetta: bool = False  # An x86-64 Python on Apple silicon.
    from_packages: bool = False  # Only conda's packages tell its CUDA and cuDNN.

    def __post_init__(self) -> None:
        for name in ("driver", "compat_driver"):
            if (version := getattr(self, name)) and not isinstance(version, DriverVersion):
                object.__setattr__(self, name, DriverVersion(str(version)))

    def copies(self, name: Literal["cuda", "cudnn"]) -> tuple[Library, ...] | None:
        """The copies of a library that can be loaded. Empty: there is none. None: unknown."""
        first: Version | None = getattr(self, name)
        found = tuple(library for library in self.libraries or () if library.name == name)
        if first is not None and all(library.place == "pip" for library in found):
            return (*found, Library(name, first, "system"))  # Declared or pasted.
        return None if self.libraries is None else found
