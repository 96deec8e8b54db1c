"""Symbols that a library expects of another distribution's, which that one does not define."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence

from compat.binary.elf import Elf, MalformedBinary, gnu_hash, mapped
from compat.evidence.native.failures import MOST_EVIDENCE, NativeFailure
from compat.evidence.native.libraries import NativeFile, NativeFiles
from compat.model.constraint import Constraint, PackageTerm
from compat.model.target import NotChecked, Target
from compat.symbols.contents import Contents

# A C++ name in a namespace other than std, or that class's virtual table or type information.
_NAMESPACED = re.compile(r"_Z(?:T[VIS])?NK?(?=\d)")
_LENGTH = re.compile(r"\d{1,4}")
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


class _SymbolResolver:
    def __init__(self, libraries: NativeFiles, files: contextlib.ExitStack) -> None:
        self._libraries, self._files = libraries, files
        self._opened: dict[NativeFile, Elf] = {}
        self._namespaces: dict[tuple[NativeFile, str], bool] = {}

    def _elf(self, library: NativeFile) -> Elf:
        if library not in self._opened:
            path = self._libraries.contents.disk.watch(library.path)
            self._opened[library] = Elf(self._files.enter_context(mapped(path)))
        return self._opened[library]

    def missing(self, library: NativeFile, foreign: Sequence[NativeFile]) -> dict[str, list[str]]:
        """By provider, the symbols in its own namespaces that nothing in reach defines."""
        # Libraries are often underlinked, and rely on their package to have loaded the rest.
        loaded = self._libraries.closure(library)
        owners = dict.fromkeys(member.owner for member in loaded)
        siblings = (s for owner in owners for s in self._libraries.by_owner[owner] if s.needed)
        reach = list(dict.fromkeys((*foreign, *loaded, *siblings)))
        found: dict[str, list[str]] = {}
        for symbol in self._elf(library).undefined_symbols():
            home = next((other for other in foreign if self._belongs(symbol, other)), None)
            if home is not None:
                hashed = gnu_hash(symbol)
                if not any(self._elf(other).defines(symbol, hashed) for other in reach):
                    found.setdefault(home.owner, []).append(symbol)
        return found

    def _belongs(self, symbol: str, library: NativeFile) -> bool:
        """Whether a symbol is in one of a library's C++ namespaces, or starts with its name."""
        if not (parts := _qualified(symbol)):
            stem = _STEM.match(os.path.basename(library.path))
            return bool(stem and symbol.lstrip("_").startswith(stem[1]))
        if (library, parts[0]) not in self._namespaces:
            elf, prefix = self._elf(library), f"\0_ZN{len(parts[0])}{parts[0]}".encode()
            names = elf.section(".dynstr")
            at = elf.data.find(prefix, names.offset, names.offset + names.size) if names else -1
            self._namespaces[library, parts[0]] = at >= 0 and not parts[0].startswith("__")
        return self._namespaces[library, parts[0]]


def symbol_failures(libraries: NativeFiles, target: Target) -> Iterator[NativeFailure]:
    for owner, own in libraries.by_owner.items():
        linked = {file: [o for o in libraries.links(file) if o.owner != owner] for file in own}
        by_provider: dict[str, dict[NativeFile, list[str]]] = {}
        try:
            with contextlib.ExitStack() as files:
                resolver = _SymbolResolver(libraries, files)
                for file, foreign in linked.items():
                    if foreign:
                        for provider, symbols in resolver.missing(file, foreign).items():
                            by_provider.setdefault(provider, {})[file] = symbols
        except (OSError, ValueError, MalformedBinary) as error:
            libraries.not_checked.append(NotChecked(owner, f"its native symbols: {error}"))
            continue
        for provider, missing in by_provider.items():
            among = sum(any(o.owner == provider for o in foreign) for foreign in linked.values())
            constraint = _constraint(owner, provider, missing, libraries, target)
            at_import = not _loaded_lazily(owner, missing, libraries.contents)
            yield NativeFailure(constraint, list(missing), among, at_import)


def _loaded_lazily(owner: str, files: Iterable[NativeFile], contents: Contents) -> bool:
    """Whether a distribution names each of these files, and only to hand it to a lazy loader."""
    names = {os.fsencode(os.path.basename(file.path)) for file in files}
    paths = (path for path in contents.files[owner].values() if path.endswith(".py"))
    lazy = set()
    for source in filter(None, map(contents.disk.read, paths)):
        for name in (name for name in names if name in source):
            handed = rb"""(?i)lazy\w*\(\s*["'][^"']*%b""" % re.escape(name)
            if len(re.findall(handed, source)) < source.count(name):
                return False
            lazy.add(name)
    return lazy == names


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
        why=f"It links {'::'.join(_qualified(first)) or first}, which is not there in that form.",
        advice=(
            f"a build of {owner} for this {provider}, or the {provider} that it was built for",
        ),
        evidence=tuple(seen),
        cause=f"symbols of {provider}",
    )
