"""Summarise in parallel the files that the linker will ask for one by one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from compat.evidence import Progress
from compat.symbols.finder import Spec
from compat.symbols.lookup import Symbols
from compat.symbols.names import Names


def read_ahead(modules: Iterable[str], symbols: Symbols, report: Progress) -> list[Spec]:
    """Summarise those modules, then what they import, and so on. Returns all that were read."""
    seen: set[str] = set()
    read: list[Spec] = []
    done = total = 0

    def advance() -> None:
        nonlocal done
        done += 1
        report("Reading source files", done, total)

    while wave := {n for module in modules for n in _with_parents(module)} - seen:
        seen |= wave
        specs = [s for s in map(symbols.finder.find, sorted(wave)) if s and s.kind == "source"]
        done, total = total, total + len(specs)
        symbols.sources.prepare((spec.path for spec in specs), advance)
        modules = {module for spec in specs for module in _imported_by(spec, symbols.names)}
        read += specs
    return read


def _with_parents(module: str) -> Iterator[str]:
    while module:
        yield module
        module = module.rpartition(".")[0]


def _imported_by(spec: Spec, names: Names) -> Iterator[str]:
    summary = names.summary(spec)
    if summary:
        for level, module, name in summary.imports:
            if absolute := spec.absolute(level, module):
                yield f"{absolute}.{name}" if name else absolute
