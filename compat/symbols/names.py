"""Decide whether a module surely lacks a name. What it may define in any branch counts as there."""

from __future__ import annotations

from collections.abc import Iterator

from compat.symbols import indirect, native_names
from compat.symbols.disk import Disk
from compat.symbols.finder import Finder, Spec
from compat.symbols.modules import Modules
from compat.symbols.source.hooks import Hook
from compat.symbols.source.summary import (
    ADDS_MODULES,
    EXTENDS_PACKAGE,
    HOOKS_IMPORTS,
    REPLACES_ITSELF,
    WRITES_CALLERS,
    WRITES_GLOBALS,
    WRITES_SPELLED,
    Summary,
)
from compat.symbols.sources import Sources

_HOOK = "__getattr__"


_MOST_HELPERS = 8


def _writes_names(spec: Spec, summary: Summary) -> bool:
    return WRITES_GLOBALS in summary.traits or spec.name.rpartition(".")[2] in summary.populated


def _is_complete(stub: Summary | None, source: Summary) -> bool:
    """Whether a stub lists a module's names, and is no mere placeholder."""
    if stub is None or stub.stars or _HOOK in stub.bound:
        return False
    return 2 * len(stub.bound) > len(source.bound)


def _is_filled(stub: Summary | None, source: Summary) -> bool:
    """Whether most of what a stub declares is not in the source, so that other code supplies it."""
    if stub is None or source.stars or _HOOK in source.bound or WRITES_GLOBALS in source.traits:
        return False
    imported = {origin.name or origin.module for origin in stub.imports}
    declared = {name for name in stub.bound - imported if not name.startswith("_")}
    return 2 * len(declared - source.bound) > len(declared)


class Names(Modules):
    def __init__(self, finder: Finder, sources: Sources, disk: Disk) -> None:
        super().__init__(finder, sources, disk)
        self._verdicts: dict[tuple[str, str], bool] = {}

    def is_lazy(self, spec: Spec) -> bool:
        summary = self.summary(spec)
        return bool(summary and (_HOOK in summary.bound or REPLACES_ITSELF in summary.traits))

    def lacks(self, spec: Spec, name: str) -> bool:
        if (spec.name, name) not in self._verdicts:
            # Python itself gives a module most of the names of this form.
            is_dunder = name.startswith("__") and not name.startswith("__version")
            has_file = spec.folders and self.finder.find(f"{spec.name}.{name}")
            may_be_built = spec.folders and self.finder.is_unbuilt(spec)
            self._verdicts[spec.name, name] = not (
                is_dunder or has_file or may_be_built
            ) and self._lacks(spec, name)
        return self._verdicts[spec.name, name]

    def defines(self, spec: Spec, name: str) -> bool | None:
        """Whether a module has a name; None if that cannot be told."""
        if spec.kind == "namespace" or self.lacks(spec, name):
            return False
        listings = filter(None, (self.summary(spec), self.stub(spec)))
        if any(name in listing.bound for listing in listings):
            return True
        summary = self.summary(spec)
        stars = self._star_sources(spec, summary, name, {spec.name}) if summary else ()
        return any(source and self.binds(source, name) for source in stars) or None

    def lacks_submodule(self, spec: Spec, name: str) -> bool:
        """Whether neither a package nor those above it can supply a module that has no file."""
        summary = self.summary(spec)
        if spec.kind != "namespace" and (summary is None or EXTENDS_PACKAGE in summary.traits):
            return False
        parts = spec.name.split(".")
        for length in range(len(parts), 0, -1):
            package = self.finder.find(".".join(parts[:length]))
            if package is None or package.kind == "namespace":
                continue
            above = self.summary(package)
            if above is None or self.finder.is_unbuilt(package) or HOOKS_IMPORTS in above.traits:
                return False
            is_near = package == spec or self.mentions(package.path, name)
            stands_in = REPLACES_ITSELF in above.traits and not above.promised and package == spec
            if stands_in or (ADDS_MODULES in above.traits and is_near):
                return False
            # An extension module can register submodules of its own making.
            natives = self.extensions_in(package)
            if any(native_names.contains(n, f"{spec.name}.{name}", self.disk) for n in natives):
                return False
        return True

    def _lacks(self, spec: Spec, name: str) -> bool:
        summary = self.summary(spec)
        if summary is None:
            return spec.kind == "extension" and self._extension_lacks(spec, name)
        if name in summary.bound and name not in summary.promised:
            return False
        stub = self.stub(spec)
        if stub and name in stub.bound:
            return False
        hooks = self._hooks(spec) if _HOOK in summary.bound else []
        if hooks and any(self._refuses(home, hook, name) for home, hook in hooks):
            return True
        if name in summary.bound or hooks is None:
            return False
        if any(self._may_serve(home, hook, name) for home, hook in hooks):
            return False
        if self.quotes(spec, name):
            return False  # It may hand a table of names to code that defines them.
        if self._may_write_spelled(spec, summary, name):
            return False
        if ADDS_MODULES in summary.traits and indirect.replaces_itself_by_name(self, spec):
            return False
        if _is_filled(stub, summary) or indirect.is_given(self, spec, summary, name):
            return False
        if indirect.is_injected(self, spec, name):
            return False
        if REPLACES_ITSELF in summary.traits and not self._replacement_lacks(spec, summary, name):
            return False
        unsure = []
        for source in self._star_sources(spec, summary, name, {spec.name}):
            if source is None or self.binds(source, name):
                return False
            if not self._is_closed(source, name):
                unsure.append(source)
        if _writes_names(spec, summary):
            unsure.append(spec)
        if unsure == [spec] and not spec.folders and _is_complete(stub, summary):
            return not self._may_compose(spec, name)
        complete = bool(spec.folders) and _is_complete(stub, summary)
        return not unsure or (complete and self._nowhere_spelled(name, spec, unsure))

    def _may_compose(self, spec: Spec, name: str) -> bool:
        """Whether a module that builds names from tables quotes this name, or a part of it."""
        cuts = [at for at, letter in enumerate(name) if letter == "_"]
        parts = {name, *(name[:at] for at in cuts), *(name[at + 1 :] for at in cuts)} - {""}
        sources = self.takes_names_from(spec)
        return (
            b"dir(" in self.text(spec)
            or any(self.binds(source, name) for source in sources)
            or any(
                self.quotes(each, part)
                for each in (spec, *sources)
                for part in parts
                if len(part) > 4 or part == name or name.startswith(part)
            )
        )

    def _may_write_spelled(self, spec: Spec, summary: Summary, name: str) -> bool:
        if WRITES_SPELLED not in summary.traits:
            return False
        enums = self.takes_names_from(spec) if b".value)" in self.text(spec) else ()
        return any(self.mentions(each.path, name) for each in (spec, *enums))

    def _star_sources(
        self, spec: Spec, summary: Summary, name: str, seen: set[str]
    ) -> Iterator[Spec | None]:
        """Every module from which `import *` may bring the name. None for one that is not found."""
        for origin in summary.stars:
            source = self.finder.resolve(spec, origin)
            if source is None and origin.level and origin not in summary.imports:
                continue  # A slip in what only type checkers read.
            if source is None or source.kind in ("stdlib", "opaque"):
                yield None
            elif source.name not in seen:
                seen.add(source.name)
                inner = self.summary(source)
                if inner and inner.exported is not None and name not in inner.exported:
                    continue
                if inner and name[:1] == "_" and "__all__" not in inner.bound:
                    continue
                yield source
                if inner:
                    yield from self._star_sources(source, inner, name, seen)

    def _is_closed(self, spec: Spec, name: str) -> bool:
        """Whether a star's source cannot come by the name in a way that its statements hide."""
        if summary := self.summary(spec):
            served = self.is_lazy(spec) and self.mentions(spec.path, name)
            return not (
                served
                or _writes_names(spec, summary)
                or self._may_write_spelled(spec, summary, name)
                or indirect.is_given(self, spec, summary, name)
            )
        return spec.kind == "extension" and self._extension_lacks(spec, name)

    def _nowhere_spelled(self, name: str, package: Spec, modules: list[Spec]) -> bool:
        """Whether nothing that a package takes names from spells one, which its stub may omit."""
        sources = [spec.path for spec in modules if spec.kind == "source"]
        own = self.extensions_in(package)
        # A name that is put together at run time may be whole only in a message, or have dots.
        forms = f" {name}", f"{package.name}.{name.replace('_', '.')}"
        natives = [spec.path for spec in modules if spec.kind != "source"]
        return not (
            name.startswith("_")
            or any(self.mentions(path, name) for path in sources)
            or any(self.quotes(table, name) for table in self.takes_names_from(package))
            or any(native_names.spells(path, name, self.disk) for path in (*natives, *own))
            or any(native_names.contains(path, form, self.disk) for path in own for form in forms)
            or any(WRITES_CALLERS in c.traits and name in c.bound for c in self.children(package))
        )

    def _extension_lacks(self, spec: Spec, name: str) -> bool:
        stub = self.stub(spec)
        return not (stub and name in stub.bound) and native_names.lacks(spec.path, name, self.disk)

    def _hooks(self, spec: Spec) -> list[tuple[Spec, Hook]] | None:
        """A module's `__getattr__` and the helpers that it uses; None if one cannot be read."""
        found: list[tuple[Spec, Hook]] = []
        pending: list[tuple[Spec | None, str | None]] = [(spec, _HOOK)]
        while pending:
            home, name = pending.pop()
            hook = (
                self.sources.hook(home.path, name) if home and name and self.summary(home) else None
            )
            if home is None or hook is None or len(found) > _MOST_HELPERS:
                return None
            found.append((home, hook))
            pending += ((self.finder.resolve(home, origin), origin.name) for origin in hook.helpers)
        return found

    def _refuses(self, home: Spec, hook: Hook, name: str) -> bool:
        """Whether the name is in a table of those that were removed."""
        tables = (self.home_of(home, origin) for origin in hook.refusing_tables)
        found = (self.sources.vocabulary(t.path) for t in tables if t and t.kind == "source")
        return name in hook.refused or any(v and name in v.keys for v in found)

    def _may_serve(self, home: Spec, hook: Hook, name: str) -> bool:
        if hook.forwards or self.mentions(home.path, name):
            return True
        tables = (self.home_of(home, origin) for origin in hook.tables)
        return any(
            table is None or (table.kind == "source" and self.mentions(table.path, name))
            for table in tables
        )

    def _replacement_lacks(self, spec: Spec, summary: Summary, name: str) -> bool:
        """Whether a module that replaces itself lacks a name, by its list for type checkers."""
        if not summary.promised or self.mentions(spec.path, name):
            return False
        if indirect.replacer_may_derive(self, spec, name) or indirect.may_gather(self, spec, name):
            return False
        # That object may also derive names from the listed ones, such as `XFast` from `X`.
        listed = (self.summary(s) for s in self._star_sources(spec, summary, "", set()) if s)
        known = summary.bound.union(*(found.bound for found in listed if found))
        return not any(name[:length] in known for length in range(4, len(name)))
