"""The schema of the matrix's files about NVIDIA's and AMD's software: cuda.toml and rocm.toml."""

from __future__ import annotations

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import TypeVar

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compat.model.versions import ANY_VERSION, within
from compat.schema import Strings, Table, Text


class Toolkit(Table, frozen=True):
    """CUDA releases that agree in what matters here."""

    linux_driver: Text
    windows_driver: Text
    versions: SpecifierSet = ANY_VERSION
    oldest_card: int = 0
    newest_card: int = 999
    later_cards: bool = True  # Whether its libraries can run, from PTX, on cards after Turing.
    unreliable_cards: tuple[int, ...] = ()
    runs_with: SpecifierSet = ANY_VERSION  # The toolkits with the libraries that its builds name.
    sources: Strings = ()

    def predates(self, card: int) -> bool:
        """Whether the card is of a later generation than any that it compiles for."""
        return card // 10 > self.newest_card // 10


class CudnnRelease(Table, frozen=True):
    """cuDNN releases that have dropped cards which their CUDA still supports."""

    versions: SpecifierSet = ANY_VERSION
    oldest_card: int = 0
    sources: Strings = ()


class SpecialCards(Table, frozen=True):
    """The compute capabilities whose machine code follows other rules."""

    renamed: tuple[tuple[int, ...], ...] = ()
    embedded: dict[str, str] = {}
    jetson: tuple[int, ...] = ()


class PtxVersion(Table, frozen=True):
    """A version of PTX, the first toolkit that writes it, and the first driver that reads it."""

    version: Version
    cuda: Version
    driver: int


class LegacyDriver(Table, frozen=True):
    """The last series of drivers for some generations of cards."""

    newest_card: int
    branch: int
    dropped_in: int
    sources: Strings = ()


class GpuUsers(Table, frozen=True):
    """Patterns of names that tell which distributions use the GPU."""

    names: Strings = ()
    libraries: Strings = ()  # Whoever requires one of these does, and they do not on their own.
    compilers: Strings = ()  # Whoever requires one of these does.
    frameworks: Strings = ()  # People use these themselves, whatever pulled them in.

    def is_named(self, name: str) -> bool:
        return _among(name, self.names)

    def is_library(self, name: str) -> bool:
        return _among(name, self.libraries)

    def is_compiler(self, name: str) -> bool:
        return _among(name, self.compilers)


def _among(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


class Cuda(Table, frozen=True):
    """cuda.toml."""

    toolkit: tuple[Toolkit, ...] = ()
    cudnn: tuple[CudnnRelease, ...] = ()
    cards: SpecialCards = SpecialCards()
    wheels: dict[str, Strings] = {}
    shared_requirements: Strings = ()
    users: GpuUsers = GpuUsers()
    libraries: dict[str, Strings] = {}  # How the names begin that carry the version of each.
    ptx: tuple[PtxVersion, ...] = ()
    legacy: tuple[LegacyDriver, ...] = ()

    def ptx_entry(self, version: Version | None, cuda: Version | None = None) -> PtxVersion | None:
        """The entry of a PTX version, or else of what a toolkit writes."""
        if version:
            return next((entry for entry in self.ptx if entry.version == version), None)
        earlier = [entry for entry in self.ptx if cuda and entry.cuda <= cuda]
        return earlier[-1] if earlier else None


class RocmRelease(Table, frozen=True):
    """ROCm releases whose libraries stand in for each other."""

    versions: SpecifierSet = ANY_VERSION
    gfx: Strings = ()  # What its libraries are built for. Empty: unknown.
    runs_with: SpecifierSet = ANY_VERSION
    sources: Strings = ()


class GfxOverride(Table, frozen=True):
    """Cards that run another target's code under HSA_OVERRIDE_GFX_VERSION."""

    cards: Strings
    target: Text
    value: Text


class Rocm(Table, frozen=True):
    """rocm.toml."""

    wheels: Strings = ()
    libraries: Strings = ()  # Those whose names carry ROCm's major version.
    release: tuple[RocmRelease, ...] = ()
    override: tuple[GfxOverride, ...] = ()

    def stands_in(self, card: str, target: str) -> bool:
        """Whether a card is reported to run another target's code."""
        return any(card in entry.cards and entry.target == target for entry in self.override)


Versioned = TypeVar("Versioned", Toolkit, CudnnRelease, RocmRelease)


def entry_for(version: Version, entries: Iterable[Versioned]) -> Versioned | None:
    """The vendor's entry that covers a version. A bare major stands for its first release."""
    return next((entry for entry in entries if within(version, entry.versions)), None)
