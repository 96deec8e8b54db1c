"""The names that other releases define, which no installed file can tell."""

from __future__ import annotations

import sys
import sysconfig
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from pathlib import Path

from packaging.specifiers import SpecifierSet

from compat.knowledge.matrix import Matrix
from compat.model.target import Target
from compat.model.versions import minor


class Stdlib:
    """What the target's standard library lacks that other Pythons' have."""

    def __init__(self, target: Target, matrix: Matrix) -> None:
        table = matrix.stdlib
        self._modules, self._names = table.modules, table.names
        self._python = minor(target.python) if target.python else ""
        measured = table.pythons
        is_cpython = (target.markers or {}).get("implementation_name", "cpython") == "cpython"
        newer = bool(measured) and bool(self._python) and _holds(f">{measured[-1]}", self._python)
        self._applies = is_cpython and (self._python in measured or newer)
        self._lacking: dict[str | None, dict[str, str]] = {}

    def modules(self) -> frozenset[str]:
        """All that it has, on any platform: this Python's own, less and plus what differs."""
        lacking = {
            m for span, ms in self._modules.items() for m in ms.split() if self.pythons_with(m)
        }
        tabled = (module for modules in self._modules.values() for module in modules.split())
        every = {*_own_modules(), *tabled}
        return frozenset(m for m in every if m not in lacking and m.split(".")[0] not in lacking)

    def pythons_with(self, module: str, name: str | None = None) -> str | None:
        """The range of Pythons that have a module, or a name in it, if this one is outside it."""
        scope = module if name else None
        if scope not in self._lacking:
            spans: Mapping[str, str] = self._names.get(module, {}) if name else self._modules
            self._lacking[scope] = {
                word: span
                for span, words in spans.items()
                if self._applies and not _holds(span, self._python)
                for word in words.split()
            }
        return self._lacking[scope].get(name or module)


@cache
def _own_modules() -> frozenset[str]:
    library, found = Path(sysconfig.get_path("stdlib")), set(sys.stdlib_module_names)
    for name in sys.stdlib_module_names - {"idlelib", "lib2to3", "turtledemo"}:
        for path in (library / name).rglob("*.py"):
            parts = path.relative_to(library).with_suffix("").parts
            found.add(".".join(parts).removesuffix(".__init__"))
    return frozenset(found)


@cache
def _holds(span: str, python: str) -> bool:
    return SpecifierSet(span).contains(python)


def once_had_member(class_name: str, member: str, matrix: Matrix) -> Iterator[str]:
    """The packages whose class of that name has lost the member."""
    for package, dropped in matrix.interfaces.items():
        if member in dropped.members.get(class_name, "").split():
            yield package


def once_took_keyword(functions: Collection[str], keyword: str, matrix: Matrix) -> Iterator[str]:
    """The packages in which a function with one of those names has lost the keyword."""
    for package, dropped in matrix.interfaces.items():
        if any(keyword in dropped.keywords.get(name, "").split() for name in functions):
            yield package
