"""Symbols that a library expects of another distribution's, which that one does not define."""

from __future__ import annotations

import contextlib
import math
import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from packaging.version import Version

from compat.binary.bounded import MalformedBinary
from compat.binary.digests import SymbolNames, symbol_names
from compat.binary.elf import Elf, gnu_hash
from compat.evidence.native.failures import MOST_EVIDENCE, NativeFailure
from compat.evidence.native.libraries import NativeFile, NativeFiles
from compat.evidence.native.loaders import does_without, is_on_the_side, loaded_lazily
from compat.knowledge.matrix import Matrix
from compat.model.constraint import Constraint, PackageTerm
from compat.model.graph import DependencyGraph
from compat.model.target import NotChecked, Target
from compat.model.versions import minor, normalize_name, pinned_version, within

# A C++ name in a namespace other than std, or that class's virtual table or type information.
_NAMESPACED = re.compile(r"_Z(?:T[VIS])?NK?(?=\d)")
_LENGTH = re.compile(r"\d{1,4}")
_LARGEST_FETCHED = 160 * 2**20
# What is not named so is not in a framework's library of kernels, which is too large to fetch.
_FOR_GPU = re.compile(r"(?i)cuda|cudnn|cublas|hip|nccl|gpu|xpu|6native|4c10d")
_NAMED_TORCH = re.compile(r"torch_?([12][._]?\d{1,2})(?!\d)")
_STEM = re.compile(r"(?:lib)?([A-Za-z]{3,})")


def _qualified(symbol: str) -> list[str]:
    """`["c10", "Error"]` for a mangled name in c10::Error; empty for a C name."""
    parts = []
    start = _NAMESPACED.match(symbol)
    position = start.end() if start else len(symbol)
    while length := _LENGTH.match(symbol, position):
        position = length.end() + int(length[0])
        parts.append(symbol[length.end() : position])
    return parts


def _readable(symbol: str) -> str:
    """`c10::Error` for a name as GCC or MSVC mangles it."""
    if scopes := re.match(r"\?(?:\?\w)?([\w@]+?)@@", symbol):
        return "::".join(reversed(scopes[1].split("@")))
    return "::".join(_qualified(symbol)) or symbol


class _SymbolResolver:
    def __init__(
        self, libraries: NativeFiles, files: contextlib.ExitStack, alike: Collection[str]
    ) -> None:
        self._libraries, self._files, self._alike = libraries, files, alike
        self.undecided: set[str] = set()  # The owners of libraries that are too large to fetch.
        self._opened: dict[NativeFile, Elf | SymbolNames] = {}
        self._namespaces: dict[tuple[NativeFile, str], bool] = {}

    def _elf(self, library: NativeFile) -> Elf | SymbolNames:
        if library not in self._opened:
            disk = self._libraries.contents.disk
            if member := disk.member(library.path):
                label = f"symbols of {member.name}"
                found = member.wheel.digests(label, [member.name], symbol_names)[member.name]
            elif not self._libraries.are_elf:
                with disk.mapped(library.path) as data:
                    found = symbol_names(data)
            else:
                self._opened[library] = Elf(self._files.enter_context(disk.mapped(library.path)))
                return self._opened[library]
            if isinstance(found, str):
                raise MalformedBinary(found)
            self._opened[library] = SymbolNames(*found)
        return self._opened[library]

    def _cost(self, library: NativeFile) -> float:
        """The bytes that would have to be fetched."""
        member = self._libraries.contents.disk.member(library.path)
        if member and member.wheel.borrowed and library.owner not in self._alike:
            return math.inf
        return member.wheel.natives[member.name].packed_size if member else 0

    def missing(self, library: NativeFile, foreign: Sequence[NativeFile]) -> dict[str, list[str]]:
        """By provider, the symbols in its own namespaces that nothing in reach defines."""
        if not self._libraries.are_elf:
            return self._missing_imports(library, foreign)
        # Libraries are often underlinked, and rely on their package to have loaded the rest.
        loaded = self._libraries.closure(library)
        owners = dict.fromkeys(member.owner for member in loaded)
        siblings = (s for o in owners for s in self._libraries.by_owner[o] if s.needed or s.unread)
        every = sorted(dict.fromkeys((*foreign, *loaded, *siblings)), key=self._cost)
        reach = [other for other in every if self._cost(other) <= _LARGEST_FETCHED]
        unread = every[len(reach) :]
        homes = [other for other in reach if other in foreign]
        found: dict[str, list[str]] = {}
        for symbol in self._elf(library).undefined_symbols():
            if not any(self._may_belong(symbol, o) for o in homes):
                continue
            hashed = gnu_hash(symbol)
            if any(self._elf(other).defines(symbol, hashed) for other in reach):
                continue
            home = next((other for other in homes if self._belongs(symbol, other)), None)
            may_have = [o for o in unread if home and (o.owner == home.owner or o in loaded)]
            if not _FOR_GPU.search(symbol):
                may_have = [o for o in may_have if not _FOR_GPU.search(os.path.basename(o.path))]
            if home and (not may_have or self._has_other_form(symbol, reach)):
                found.setdefault(home.owner, []).append(symbol)
            elif home:
                self.undecided.update(other.owner for other in may_have)
        return found

    def _missing_imports(
        self, library: NativeFile, foreign: Sequence[NativeFile]
    ) -> dict[str, list[str]]:
        """The same on Windows and macOS, where a file names the library of each symbol."""
        homes = {os.path.basename(other.path): other for other in foreign}
        found: dict[str, list[str]] = {}
        for imported in self._elf(library).undefined_symbols():
            name, _, symbol = imported.partition("!")
            if (home := homes.get(name)) is None:
                continue
            if self._cost(home) > _LARGEST_FETCHED or (
                home.owner in self._alike and _FOR_GPU.search(symbol)
            ):
                self.undecided.add(home.owner)
            elif not self._elf(home).defines(symbol):
                found.setdefault(home.owner, []).append(symbol)
        return found

    def _may_belong(self, symbol: str, library: NativeFile) -> bool:
        """As `_belongs`, where that can be told without fetching the library."""
        return bool(self._cost(library) and _qualified(symbol)) or self._belongs(symbol, library)

    def _has_other_form(self, symbol: str, reach: Sequence[NativeFile]) -> bool:
        """Whether a function is there with other parameters, so that its home is known."""
        start, parts = _NAMESPACED.match(symbol), _qualified(symbol)
        name = start and start[0] + "".join(f"{len(part)}{part}" for part in parts)
        return bool(name) and any(self._elf(o).has_name_starting(str(name)) for o in reach)

    def _belongs(self, symbol: str, library: NativeFile) -> bool:
        """Whether a symbol is in one of a library's C++ namespaces, or bears its name."""
        if not (parts := _qualified(symbol)):
            stem = _STEM.match(os.path.basename(library.path))
            return bool(stem and re.match(rf"_*{stem[1]}|[a-z]+_{stem[1]}_", symbol))
        if (library, parts[0]) not in self._namespaces:
            has = self._elf(library).has_name_starting(f"_ZN{len(parts[0])}{parts[0]}")
            self._namespaces[library, parts[0]] = has and not parts[0].startswith("__")
        return self._namespaces[library, parts[0]]


def symbol_failures(
    libraries: NativeFiles, target: Target, matrix: Matrix, *, even_if_pinned: bool = False
) -> Iterator[NativeFailure]:
    """The distributions that link symbols which another does not have."""
    wheels = libraries.contents.wheels.keys()
    siblings = (name for name, wheel in libraries.contents.wheels.items() if wheel.is_sibling)
    alike = {name for name in siblings if _has_same_abi(name, target, matrix)}
    # Wheels that one release pins were built to go together, and are not worth fetching.
    sets = (
        [pinned & wheels for pinned in _pinned_sets(target)]
        if wheels and not even_if_pinned
        else []
    )
    for owner, own in libraries.by_owner.items():
        skipped = {owner}.union(*(pinned for pinned in sets if owner in pinned))
        used = (file for file in own if not _is_for_another_torch(file, target))
        linked = {f: [o for o in libraries.links(f) if o.owner not in skipped] for f in used}
        by_provider: dict[str, dict[NativeFile, list[str]]] = {}
        try:
            with contextlib.ExitStack() as files:
                resolver = _SymbolResolver(libraries, files, alike)
                for file, foreign in linked.items():
                    if foreign:
                        for provider, symbols in resolver.missing(file, foreign).items():
                            by_provider.setdefault(provider, {})[file] = symbols
        except (OSError, ValueError, MalformedBinary) as error:
            libraries.not_checked.append(NotChecked(owner, f"its native symbols: {error}"))
            continue
        for provider in sorted(resolver.undecided - by_provider.keys()):
            reason = f"some of its native symbols: a library of {provider} is too large to fetch"
            libraries.not_checked.append(NotChecked(owner, reason))
        for provider, missing in by_provider.items():
            among = sum(any(o.owner == provider for o in foreign) for foreign in linked.values())
            constraint = _constraint(owner, provider, missing, libraries, target)
            contents, release = libraries.contents, target.packages[owner]
            at_import = not (
                loaded_lazily(owner, (file.path for file in missing), contents)
                or does_without(owner, contents)
                or (
                    provider in matrix.cuda.users.frameworks
                    and is_on_the_side(provider, release, contents)
                )
            )
            yield NativeFailure(constraint, list(missing), among, at_import)


def _is_for_another_torch(file: NativeFile, target: Target) -> bool:
    """Whether a file is named after another release of torch, and so is passed over."""
    name, torch = os.path.basename(file.path), target.packages.get("torch")
    if not (torch and torch.version and (named := _NAMED_TORCH.search(name))):
        return False
    return named[1].replace(".", "").replace("_", "") != minor(torch.version).replace(".", "")


def _has_same_abi(name: str, target: Target, matrix: Matrix) -> bool:
    """Whether a tagged build is known to export the names that the untagged one does."""
    if not (target.platform or "").startswith("linux"):
        return True  # There is one C++ ABI there.
    tagged = target.packages[name]
    plain = replace(tagged, version=tagged.version and Version(tagged.version.public), facts={})
    own, other = (matrix.with_facts(r, target).facts.get("cxx11_abi") for r in (tagged, plain))
    return own is not None and own == other


def _pinned_sets(target: Target) -> Iterator[set[str]]:
    """Each package with those that it pins exactly, and that they pin, where the pins are met."""
    requirements = DependencyGraph(target).requirements
    for first in target.packages:
        found = [first]
        for requirement in (each for name in found for each in requirements[name]):
            other = target.packages.get(normalize_name(requirement.name))
            is_pin = pinned_version(requirement.specifier)
            is_met = other and other.version and within(other.version, requirement.specifier)
            if is_pin and is_met and other and other.name not in found:
                found.append(other.name)
        yield set(found)


def _constraint(
    owner: str,
    provider: str,
    missing: dict[NativeFile, list[str]],
    libraries: NativeFiles,
    target: Target,
) -> Constraint:
    seen = []
    for file, symbols in list(missing.items())[:MOST_EVIDENCE]:
        more = f" (and {len(symbols) - 1} more)" if len(symbols) > 1 else ""
        seen.append(f"{libraries.contents.shown(file.path)} needs {symbols[0]}{more}")
    first = next(iter(missing.values()))[0]
    return Constraint(
        terms=tuple(PackageTerm.exactly(target.packages[name]) for name in (owner, provider)),
        code=f"{owner}/undefined-symbol",
        severity="error",
        origin="binary",
        basis="inspected",
        message=f"{{{owner}}} was built against another {provider} than {{{provider}}}",
        why=f"It links {_readable(first)}, which is not there in that form.",
        advice=(
            f"a build of {owner} for this {provider}, or the {provider} that it was built for",
        ),
        evidence=tuple(seen),
        cause=f"symbols of {provider}",
    )
