"""Decide whether a module surely lacks a name. What it may define in any branch counts as there."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from compat.symbols import native_names
from compat.symbols.contents import is_native
from compat.symbols.disk import Disk
from compat.symbols.finder import Finder, Spec
from compat.symbols.source.hooks import Hook
from compat.symbols.source.steps import ImportedName
from compat.symbols.source.summary import (
    ADDS_MODULES,
    EXTENDS_PACKAGE,
    HOOKS_IMPORTS,
    REPLACES_ITSELF,
    WRITES_CALLERS,
    WRITES_GLOBALS,
    WRITES_PACKAGE,
    Summary,
)
from compat.symbols.sources import Sources

_HOOK = "__getattr__"
_REPLACER = re.compile(rb"modules\[__name__\] *= *(\w+)\(")
_AFFIXES = re.compile(r"""name\.(ends|starts)with\((\(?["'][^)]*)""")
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


class Names:
    def __init__(self, finder: Finder, sources: Sources, disk: Disk) -> None:
        self._finder, self._sources, self._disk = finder, sources, disk
        self._summaries: dict[str, Summary | None] = {}
        self._verdicts: dict[tuple[str, str], bool] = {}

    def summary(self, spec: Spec) -> Summary | None:
        return self._summary_at(spec.path) if spec.kind == "source" else None

    def _summary_at(self, path: str) -> Summary | None:
        if path not in self._summaries:
            found = self._sources.summary(path)
            self._summaries[path] = found if isinstance(found, Summary) else None
        return self._summaries[path]

    def stub(self, spec: Spec) -> Summary | None:
        """The summary of the .pyi beside a module."""
        folder, file = os.path.split(spec.path)
        path = os.path.join(folder, f"{file.partition('.')[0]}.pyi")
        return self._summary_at(path) if self._disk.is_file(path) else None

    def is_lazy(self, spec: Spec) -> bool:
        summary = self.summary(spec)
        return bool(summary and (_HOOK in summary.bound or REPLACES_ITSELF in summary.traits))

    def lacks(self, spec: Spec, name: str) -> bool:
        if (spec.name, name) not in self._verdicts:
            # Python itself gives a module most of the names of this form.
            is_dunder = name.startswith("__") and not name.startswith("__version")
            has_file = spec.folders and self._finder.find(f"{spec.name}.{name}")
            self._verdicts[spec.name, name] = not (is_dunder or has_file) and self._lacks(
                spec, name
            )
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
        return any(source and self._binds(source, name) for source in stars) or None

    def lacks_submodule(self, spec: Spec, name: str) -> bool:
        """Whether neither a package nor those above it can supply a module that has no file."""
        summary = self.summary(spec)
        if spec.kind != "namespace" and (summary is None or EXTENDS_PACKAGE in summary.traits):
            return False
        parts = spec.name.split(".")
        for length in range(len(parts), 0, -1):
            package = self._finder.find(".".join(parts[:length]))
            if package is None or package.kind == "namespace":
                continue
            above = self.summary(package)
            if above is None or HOOKS_IMPORTS in above.traits:
                return False
            is_near = package == spec or self.mentions(package.path, name)
            stands_in = REPLACES_ITSELF in above.traits and not above.promised and package == spec
            if stands_in or (ADDS_MODULES in above.traits and is_near):
                return False
            # An extension module can register submodules of its own making.
            natives = self._extensions_in(package)
            if any(native_names.contains(n, f"{spec.name}.{name}", self._disk) for n in natives):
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
        if self._quotes(spec, name):
            return False  # It may hand a table of names to code that defines them.
        if _is_filled(stub, summary) or self._is_given(spec, summary, name):
            return False
        if REPLACES_ITSELF in summary.traits and not self._replacement_lacks(spec, summary, name):
            return False
        unsure = []
        for source in self._star_sources(spec, summary, name, {spec.name}):
            if source is None or self._binds(source, name):
                return False
            if not self._is_closed(source, name):
                unsure.append(source)
        if _writes_names(spec, summary):
            unsure.append(spec)
        complete = bool(spec.folders) and _is_complete(stub, summary)
        return not unsure or (complete and self._nowhere_spelled(name, spec, unsure))

    def _star_sources(
        self, spec: Spec, summary: Summary, name: str, seen: set[str]
    ) -> Iterator[Spec | None]:
        """Every module from which `import *` may bring the name. None for one that is not found."""
        for origin in summary.stars:
            source = self._finder.resolve(spec, origin)
            if source is None or source.kind in ("stdlib", "opaque"):
                yield None
            elif source.name not in seen:
                seen.add(source.name)
                inner = self.summary(source)
                if inner and inner.exported is not None and name not in inner.exported:
                    continue
                yield source
                if inner:
                    yield from self._star_sources(source, inner, name, seen)

    def _binds(self, spec: Spec, name: str) -> bool:
        summary = self.summary(spec)
        if summary and (name in summary.bound or name in (summary.exported or ())):
            return True
        return bool(spec.folders and self._finder.find(f"{spec.name}.{name}"))

    def _is_closed(self, spec: Spec, name: str) -> bool:
        """Whether a star's source cannot come by the name in a way that its statements hide."""
        if summary := self.summary(spec):
            served = self.is_lazy(spec) and self.mentions(spec.path, name)
            return not (
                served or _writes_names(spec, summary) or self._is_given(spec, summary, name)
            )
        return spec.kind == "extension" and self._extension_lacks(spec, name)

    def _nowhere_spelled(self, name: str, package: Spec, modules: list[Spec]) -> bool:
        """Whether nothing that a package takes names from spells one, which its stub may omit."""
        sources = [spec.path for spec in modules if spec.kind == "source"]
        own = self._extensions_in(package)
        # A name that is put together at run time may be whole only in a message, or have dots.
        forms = f" {name}", f"{package.name}.{name.replace('_', '.')}"
        natives = [spec.path for spec in modules if spec.kind != "source"]
        return not (
            name.startswith("_")
            or any(self.mentions(path, name) for path in sources)
            or any(self._quotes(table, name) for table in self._takes_names_from(package))
            or any(native_names.spells(path, name, self._disk) for path in (*natives, *own))
            or any(native_names.contains(path, form, self._disk) for path in own for form in forms)
            or any(WRITES_CALLERS in c.traits and name in c.bound for c in self._children(package))
        )

    def _children(self, package: Spec) -> Iterator[Summary]:
        """The summaries of the modules and packages directly in a package."""
        entries = (entry for folder in package.folders for entry in self._disk.listing(folder))
        stems = filter(str.isidentifier, (entry.removesuffix(".py") for entry in entries))
        found = (self._finder.find(f"{package.name}.{stem}") for stem in stems)
        return filter(None, (self.summary(child) for child in found if child))

    def _takes_names_from(self, spec: Spec) -> list[Spec]:
        """The source modules from which a module imports something by name."""
        summary = self.summary(spec)
        origins = (o for o in (summary.imports if summary else ()) if o.name not in (None, "*"))
        found = dict.fromkeys(self._table_file(spec, origin) for origin in origins)
        return [home for home in found if home and home != spec and home.kind == "source"]

    def _is_given(self, spec: Spec, own: Summary, name: str) -> bool:
        """Whether a function that the module imports may put the name into it."""
        # The helper may spell the name, or what it adds to one of the module's.
        words = [name, *(name[at:] for at in range(1, len(name)) if name[:at] in own.bound)]
        near = self._takes_names_from(spec)
        # A class may inherit the method that does it.
        far = (h for each in near if each.owner == spec.owner for h in self._takes_names_from(each))
        for helper in dict.fromkeys((*near, *(h for h in far if h.owner == spec.owner))):
            traits = summary.traits if (summary := self.summary(helper)) else ()
            if WRITES_PACKAGE in traits and helper.name.rpartition(".")[0] == spec.name:
                return True
            if WRITES_CALLERS in traits:
                source = self._disk.read(spec.path) or b""
                is_keyword = re.search(rb"[(,]\s*%b=" % name.encode(), source)
                # It may put an object of its own in the module's place.
                is_proxys = ADDS_MODULES in traits and b"self.%b = " % name.encode() in (
                    self._disk.read(helper.path) or b""
                )
                if is_keyword or is_proxys or any(self._quotes(helper, word) for word in words):
                    return True
        return False

    def _quotes(self, spec: Spec, name: str) -> bool:
        source = self._disk.read(spec.path) or b""
        quoted = (f"{quote}{name}{quote}".encode() for quote in "'\"")
        return any(text in source for text in quoted) and self.mentions(spec.path, name)

    def _extension_lacks(self, spec: Spec, name: str) -> bool:
        stub = self.stub(spec)
        return not (stub and name in stub.bound) and native_names.lacks(spec.path, name, self._disk)

    def _extensions_in(self, spec: Spec) -> list[str]:
        """The native files in a package's own folder, which it may load in any way."""
        paths = (os.path.join(f, name) for f in spec.folders for name in self._disk.listing(f))
        return [path for path in paths if is_native(path)]

    def mentions(self, path: str, name: str) -> bool:
        """Whether a file spells a name anywhere but in comments and docstrings."""
        found = self._sources.vocabulary(path)
        return found is None or name in found.words

    def _hooks(self, spec: Spec) -> list[tuple[Spec, Hook]] | None:
        """A module's `__getattr__` and the helpers that it uses; None if one cannot be read."""
        found: list[tuple[Spec, Hook]] = []
        pending: list[tuple[Spec | None, str | None]] = [(spec, _HOOK)]
        while pending:
            home, name = pending.pop()
            hook = (
                self._sources.hook(home.path, name)
                if home and name and self.summary(home)
                else None
            )
            if home is None or hook is None or len(found) > _MOST_HELPERS:
                return None
            found.append((home, hook))
            pending += (
                (self._finder.resolve(home, origin), origin.name) for origin in hook.helpers
            )
        return found

    def _table_file(self, home: Spec, origin: ImportedName) -> Spec | None:
        module = self._finder.resolve(home, origin)
        submodule = module and origin.name and self._finder.find(f"{module.name}.{origin.name}")
        return submodule or module

    def _refuses(self, home: Spec, hook: Hook, name: str) -> bool:
        """Whether the name is in a table of those that were removed."""
        tables = (self._table_file(home, origin) for origin in hook.refusing_tables)
        found = (self._sources.vocabulary(t.path) for t in tables if t and t.kind == "source")
        return name in hook.refused or any(v and name in v.keys for v in found)

    def _may_serve(self, home: Spec, hook: Hook, name: str) -> bool:
        if hook.forwards or self.mentions(home.path, name):
            return True
        tables = (self._table_file(home, origin) for origin in hook.tables)
        return any(
            table is None or (table.kind == "source" and self.mentions(table.path, name))
            for table in tables
        )

    def _replacement_lacks(self, spec: Spec, summary: Summary, name: str) -> bool:
        """Whether a module that replaces itself lacks a name, by its list for type checkers."""
        if not summary.promised or self.mentions(spec.path, name):
            return False
        if self._replacer_may_derive(spec, name) or self._may_gather(spec, name):
            return False
        # That object may also derive names from the listed ones, such as `XFast` from `X`.
        listed = (self.summary(s) for s in self._star_sources(spec, summary, "", set()) if s)
        known = summary.bound.union(*(found.bound for found in listed if found))
        return not any(name[:length] in known for length in range(4, len(name)))

    def _replacer_may_derive(self, spec: Spec, name: str) -> bool:
        """Whether the class that stands in for a module tests for how this name starts or ends."""
        called = _REPLACER.search(self._disk.read(spec.path) or b"")
        home, wanted = spec, called[1].decode() if called else ""
        for _ in range(_MOST_HELPERS):
            origin = self._sources.imported_names(home.path).get(wanted)
            found = origin and self._finder.resolve(home, origin)
            if not (origin and found and found.kind == "source"):
                break
            home, wanted = found, origin.name or ""
        source = (self._disk.read(home.path) or b"").decode(errors="replace")
        body = source.partition(f"\nclass {wanted}(")[2].partition("\nclass ")[0]
        return any(
            name.endswith(affix) if test == "ends" else name.startswith(affix)
            for test, affixes in _AFFIXES.findall(body)
            for affix in re.findall(r"\w{3,}", affixes)
        )

    def _may_gather(self, spec: Spec, name: str) -> bool:
        """Whether a submodule exports the name, or has it and is handed to `dir`."""
        source = self._disk.read(spec.path) or b""
        listed = (
            m
            for m in self._takes_names_from(spec)
            if b"dir(%b)" % m.name.rpartition(".")[2].encode() in source
        )
        return any(self._binds(module, name) for module in listed) or any(
            name in (child.exported or ()) for child in self._children(spec)
        )
