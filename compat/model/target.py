"""What compat judges: a Python, a platform, a machine, the work's needs and the packages."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

from packaging.version import Version

from compat.model.constraint import Constraint
from compat.model.machine import Machine
from compat.model.release import Release
from compat.model.versions import minor

Platform = Literal["linux-x86_64", "linux-aarch64", "windows-x86_64", "macos-x86_64", "macos-arm64"]
PLATFORMS: tuple[str, ...] = get_args(Platform)
LARGE_TENSOR_ELEMENTS = 2**31
NOT_LISTED = "not listed, so its version is not known"  # Why a package was not checked.


@dataclass(frozen=True)
class NotChecked:
    """Something that could not be judged, and why."""

    subject: str
    reason: str
    needed: bool = False  # The verdict needed it, and it could not be had.


@dataclass(frozen=True)
class Needs:
    """What the work asks of the environment."""

    gpu: bool = False
    tensor_elements: int | None = None  # In the largest tensor.


@dataclass(frozen=True)
class Interpreter:
    """What an installed environment's Python says of itself."""

    executable: str
    prefix: str
    base_prefix: str
    path: tuple[str, ...]  # sys.path, with what .pth files add.
    site_dirs: tuple[str, ...]  # The folders whose .pth files count.
    stdlib: str
    builtin_modules: frozenset[str]
    extension_suffixes: tuple[str, ...]
    kind: str  # `venv`, `conda` or `system`.
    frozen_modules: frozenset[str] = frozenset()

    @property
    def site_packages(self) -> str:
        """Where packages are installed. On Windows the first site folder is the prefix itself."""
        return next((site for site in self.site_dirs if site != self.prefix), self.prefix)


@dataclass(frozen=True)
class Target:
    """An environment, real or described."""

    source: str  # How reports name it.
    python: Version | None = None
    platform: str | None = None  # One of PLATFORMS, or another `system-cpu` for an installed one.
    packages: Mapping[str, Release] = field(default_factory=dict)
    complete: bool = False  # Whether a package that is not listed is absent, not unknown.
    installed: bool = False  # Whether it exists already, here or elsewhere.
    machine: Machine = field(default_factory=Machine)
    needs: Needs = field(default_factory=Needs)
    markers: Mapping[str, str] | None = None  # PEP 508 values, where an interpreter gave them.
    abi: str | None = None  # `cp311`, `cp313t`, `cp27mu`, where an interpreter gave it.
    evidence: tuple[Constraint, ...] | None = None  # What its files showed, in a snapshot.
    interpreter: Interpreter | None = None  # Only where the files are on this disk.
    shadowed: tuple[Release, ...] = ()  # Further copies of a distribution, which lose on sys.path.
    not_checked: tuple[NotChecked, ...] = ()  # What could not be read.
    remarks: tuple[str, ...] = ()  # Assumptions that the report's first line states.

    @property
    def may_use_gpu(self) -> bool:
        """Whether a GPU is needed or present, or the machine has a vendor's software for one."""
        machine = self.machine
        stated = machine.gpus is None and (machine.cuda or machine.cudnn or machine.rocm)
        cards = [card for card in machine.gpus or () if card.vendor != "apple"]
        return bool(self.needs.gpu or cards or machine.driver or stated)

    def on_python(self, python: Version | None) -> Target:
        """This target on another Python, without what its own interpreter said of itself."""
        return replace(self, python=python, markers=None, abi=None)

    def with_releases(self, *releases: Release) -> Target:
        """This target with those releases added, or put in place of their namesakes."""
        return replace(self, packages={**self.packages, **{r.name: r for r in releases}})

    def without(self, *names: str) -> Target:
        """This target with those packages taken out."""
        return replace(self, packages={n: r for n, r in self.packages.items() if n not in names})


def describe(target: Target) -> str:
    python = f"Python {minor(target.python)}" if target.python else None
    return " on ".join(filter(None, (python, target.platform)))
