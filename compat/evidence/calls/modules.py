"""What a module's names refer to, worked out name by name."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Mapping, Sequence
from functools import cache, partial
from importlib.util import decode_source

from compat.evidence.calls.frames import CallFrame, CallRunner, Fault, Raised
from compat.evidence.calls.objects import (
    PYTHON,
    USER,
    VARYING,
    Class,
    Lazy,
    Namespace,
    Routine,
    Scope,
    Site,
    Value,
    forced,
)
from compat.evidence.imports.activation import Activation
from compat.evidence.imports.failures import BY_DESIGN, ImportFailure
from compat.evidence.imports.importer import Importer
from compat.evidence.imports.own_files import OwnCode
from compat.evidence.imports.values import Known, Module, Named
from compat.symbols.finder import Spec
from compat.symbols.native_names import contains
from compat.symbols.outline import Outline


class Namespaces:
    def __init__(
        self, run: CallRunner, importer: Importer, aliases: Mapping[str, str], own: OwnCode
    ) -> None:
        self._aliases, self._code = aliases, own
        self._run, self.importer, self._finder = run, importer, importer.finder
        self._disk = importer.names.disk
        self._by_path: dict[tuple[str, str], Namespace] = {}
        self._contains = cache(contains)
        self._searching: set[tuple[Namespace, str]] = set()
        self.links_imports = False  # Whether a function's imports are followed to their ends.
        self.imported_by_user: set[str] = set()  # Distributions.
        self.importers: dict[str, set[str]] = {}  # Among the user's files and folders, by path.
        self.unparsed: set[Namespace] = set()

    def of(self, spec: Spec, owner: str | None = None) -> Namespace:
        key = spec.path, "" if owner == USER else spec.name
        if key not in self._by_path:
            owner = owner or (PYTHON if spec.kind == "stdlib" else spec.owner)
            read = cache(partial(self._read, spec.path, owner == USER))
            self._by_path[key] = Namespace(spec, owner, read)
        return self._by_path[key]

    def find(self, name: str) -> Namespace | None:
        spec = self._finder.find(name)
        return self.of(spec) if spec else None

    def real_name(self, dotted: str) -> str:
        """A dotted name, with any alias of a module that has no file of its own replaced."""
        for alias, real in self._aliases.items():
            if f"{dotted}.".startswith(f"{alias}.") and not self._finder.find(alias):
                return real + dotted[len(alias) :]
        return dotted

    def of_own(self, path: str) -> Namespace:
        """A file that `--code` names."""
        inside = (os.path.dirname(path),) if path.endswith("__init__.py") else ()
        return self.of(Spec("__main__", "source", path, inside), USER)

    def _read(self, path: str, whole: bool) -> Outline | None:
        if file := self._code.read(path):
            return Outline(file.text or "", whole)
        data = self._disk.read(path) if path.endswith((".py", ".pyi")) else None
        try:
            return Outline(decode_source(data), whole) if data is not None else None
        except (SyntaxError, ValueError, LookupError):
            return None

    def scope(self, module: Namespace) -> Scope:
        """A module's names. Its branches are decided now, and what they bind when it is used."""
        if module.scope is None:
            module.scope = Scope({"__name__": Known(module.spec.name)})
            if (statements := module.outline.statements) is None:
                self.unparsed.add(module)
            frame = CallFrame(module, module.scope, "define")
            self._run.quietly(partial(self._run.block, frame, statements or ()))
            summary = self.importer.names.summary(module.spec) if module.owner != USER else None
            if summary:
                for name in summary.volatile:
                    # A function may put off an import until it is needed, and then keep the module.
                    late = re.search(rf"\n\s+import (?:([\w.]+) as )?{name}\s", module.outline.text)
                    module.scope.names[name] = (
                        self.resolve(module, 0, late[1] or name) if late else None
                    )
        return module.scope

    def lookup(self, scope: Scope | None, name: str) -> tuple[Value] | None:
        """What a name is in a scope or in those around it; None if it is bound in none."""
        while scope:
            if name in scope.names:
                return (forced(scope.names[name]),)
            for star in reversed(scope.stars):
                source = star.get()
                if isinstance(source, Namespace) and (found := self._from_star(source, name)):
                    return found
                if isinstance(source, Named) and self.definition(Named(f"{source.name}.{name}")):
                    return (Named(f"{source.name}.{name}"),)
            scope = scope.parent
        return None

    def _from_star(self, source: Namespace, name: str) -> tuple[Value] | None:
        summary = self.importer.names.summary(source.spec) if source.owner != USER else None
        exported = summary.exported if summary else None
        hidden = name[0] == "_" if exported is None else name not in exported
        if hidden or (source, name) in self._searching:
            return None
        if summary and not summary.stars and name not in summary.bound:
            return None
        self._searching.add((source, name))
        try:
            return self.lookup(self.scope(source), name)
        finally:
            self._searching.discard((source, name))

    def member(self, module: Namespace, name: str) -> tuple[Value] | None:
        """`module.name`; None if no statement or file is seen to supply it."""
        scope = self.scope(module)
        found = self.lookup(scope, name)
        if found and name not in scope.names and self.lacks(module, name):
            return None  # The `__all__` of what it takes all names from leaves this one out.
        if found and (found[0] is not None or not module.spec.folders):
            return (self._as_version(module, name, found[0]),)
        if submodule := self._submodule(module, name):
            return (submodule,)
        if (dotted := f"{module.spec.name}.{name}") in self._aliases:
            return (self.find(self.real_name(dotted)),)
        if module.spec.kind == "extension" and (stub := self.stub(module)) and self.is_cython(stub):
            found = self.lookup(self.scope(stub), name)
            return found if found and isinstance(found[0], Class | Routine) else None
        if found or module.owner == USER or not self.importer.names.is_lazy(module.spec):
            return found
        if found := self.lookup(Scope(module.promised, None, module.promised_stars), name):
            return None if self.lacks(module, name) else found
        if stub := self.stub(module):
            found = self.lookup(self.scope(stub), name)
            # A lazy loader's stub imports each name from its home.
            home = getattr(found[0], "module", found[0]) if found else None
            return found if home is not stub else None
        return self._listed(module, name)

    def _listed(self, package: Namespace, name: str) -> tuple[Value] | None:
        """What a lazy package serves from a table of its submodules and their names."""
        row = re.search(
            rf"""["']([\w.]+)["']\]? *(?::|=|\.extend\() *\[[^\]]*["']{name}["']""",
            package.outline.text,
        )
        home = self.find(f"{package.spec.name}.{row[1].lstrip('.')}") if row else None
        return self.member(home, name) if home else None

    def stub(self, module: Namespace) -> Namespace | None:
        """The .pyi beside a module."""
        folder, file = os.path.split(module.spec.path)
        path = os.path.join(folder, f"{file.partition('.')[0]}.pyi")
        if path == module.spec.path or not self._disk.is_file(path):
            return None
        return self.of(Spec(module.spec.name, "opaque", path, module.spec.folders, module.owner))

    def is_cython(self, stub: Namespace) -> bool:
        """Whether a stub is that of a Cython module, whose signatures are Python's."""
        spec = self._finder.find(stub.spec.name)
        if spec is None or spec.kind != "extension":
            return False
        if (member := self._disk.member(spec.path)) and not member.is_affordable:
            return False
        return bool(self._contains(spec.path, "cython_runtime", self._disk))

    def _submodule(self, module: Namespace, name: str) -> Namespace | None:
        if not module.spec.folders:
            return None
        if module.owner == USER:
            return self._own(module, name, module.spec.folders)
        return self.find(f"{module.spec.name}.{name}")

    def _as_version(self, module: Namespace, name: str, value: Value) -> Value:
        """Mark a version as its distribution's. Where it is computed, the metadata has it."""
        if "version" not in name.lower() or module.owner in (None, USER, PYTHON):
            return value
        if isinstance(value, Known):
            return Known(value.value, value.about | {str(module.owner)})
        if name == "__version__":
            return self.importer.stated_version(module.spec) or VARYING
        return VARYING if value is None else value

    def lacks(self, module: Namespace, name: str) -> bool:
        if module.owner in (None, USER, PYTHON) or not self.importer.names.lacks(module.spec, name):
            return False
        linked = self.importer.import_module(_probe(module), module.spec.name, 0)
        return isinstance(linked, Module) and self.importer.lacks(linked, name)

    def is_unimported(self, package: Namespace, name: str, user: Namespace) -> bool:
        """Whether an attribute is a submodule that nothing is seen to import."""
        if package.owner in (None, USER, PYTHON) or name in self.scope(package).names:
            return False
        return self.importer.submodules.is_never_imported(package.spec, name, user.spec)

    def attribute(
        self, frame: CallFrame, owner: Namespace | Named, name: str, site: Site, error: str
    ) -> Value:
        """`owner.name`, as an expression or as `from owner import name`, which raises `error`."""
        probe = _probe(frame.module)
        if isinstance(owner, Named):
            value = self.importer.stdlib_attribute(probe, owner, name, site.line, error)
            # Its author knows that some Pythons lack it, and sees to that in a way of their own.
            line = frame.module.outline.lines[site.line - 1 : site.line] if probe.failures else ()
            if frame.handled or "ignore[attr-defined" not in "".join(line):
                self._report(frame, probe, site)
            return value if isinstance(value, Known | Named) else None
        found = self.member(owner, name)
        matters = (frame.mode == "judge" or frame.handled) and owner.owner != frame.module.owner
        is_attribute = error == "AttributeError"
        if found and not (
            matters and is_attribute and self.is_unimported(owner, name, frame.module)
        ):
            return found[0]
        if matters and (found or self.lacks(owner, name)):
            dotted = f"{owner.spec.name}.{name}"
            fault = Fault("name", str(site.owner), str(owner.owner), site, dotted, "", dotted)
            self._run.fail(frame, fault._replace(error=error), site)
        return None

    def resolve(self, importer: Namespace, level: int, name: str) -> Namespace | Named | None:
        """The module that an import statement names."""
        if importer.owner == USER:
            folder = os.path.dirname(importer.spec.path)
            for _ in range(level - 1):
                folder = os.path.dirname(folder)
            if level and not name:
                return self._own(importer, os.path.basename(folder), [os.path.dirname(folder)])
            first, *rest = name.split(".")
            beside = [folder] if level else self._code.folders_beside(importer.spec.path)
            found = self._own(importer, first, beside)
            if level or (found and found.spec.kind != "namespace") or not self._finder.find(first):
                for part in rest:
                    found = found and self._own(importer, part, found.spec.folders)
                return found
        absolute = importer.spec.absolute(level, name)
        spec = self._finder.find(self.real_name(absolute)) if absolute else None
        if absolute == "os.path" or (spec and spec.kind == "stdlib"):
            return Named(str(absolute))
        return self.of(spec) if spec else None

    def _own(self, importer: Namespace, name: str, folders: Sequence[str]) -> Namespace | None:
        if (spec := self._finder.search(name, folders, name)) is None:
            return None
        if spec.kind == "namespace":
            spec = Spec(name, "namespace", spec.folders[0], spec.folders)
        self.importers.setdefault(spec.path, set()).add(importer.spec.path)
        return self.of_own(spec.path) if spec.path in self._code.files else self.of(spec, USER)

    def run_import(self, frame: CallFrame, level: int, name: str, site: Site) -> Value:
        """Import a module, and meet what goes wrong in that."""
        module = self.resolve(frame.module, level, name)
        absolute = frame.module.spec.absolute(level, name)
        is_own = isinstance(module, Namespace) and module.owner == USER
        if site.owner == USER and isinstance(module, Namespace):
            self.imported_by_user.add(str(module.owner))
        thorough = frame.mode == "judge" and self.links_imports
        if not absolute or is_own or (level and site.owner == USER):
            return module
        if module is None or thorough or (frame.handled and absolute in self.importer.modules):
            probe = _probe(frame.module)
            self.importer.import_module(probe, absolute, site.line)
            self._report(frame, probe, site)
        return module

    def _report(self, frame: CallFrame, probe: Activation, site: Site) -> None:
        for failure in probe.failures:
            if failure.kind in BY_DESIGN or failure.provider is None:
                # The linker reports what the user's own file lacks. Its other lines still count.
                if frame.handled or (failure.kind == "absent" and site.owner != USER):
                    raise Raised(failure.error)
                return
            self._run.fail(frame, _as_fault(failure, site), site)

    def definition(self, named: Named) -> Value:
        """The function or class that the standard library's source has under a dotted name."""
        for _ in range(8):
            parts = named.name.split(".")
            homes = (".".join(parts[:length]) for length in range(len(parts) - 1, 0, -1))
            home = next(filter(None, map(self.find, homes)), None)
            if home is None or home.spec.name.count(".") != len(parts) - 2:
                return None
            found = self.lookup(Scope(self.scope(home).names), parts[-1])
            found = found or self._from_stdlib_star(home, parts[-1])
            if not (found and isinstance(found[0], Named)):
                return found[0] if found else None
            named = found[0]
        return None

    def _from_stdlib_star(self, home: Namespace, name: str) -> tuple[Value] | None:
        sources = (star.get() for star in self.scope(home).stars)
        inside = (s for s in sources if isinstance(s, Named) and s.name != home.spec.name)
        for source in inside:
            if (inner := self.find(source.name)) and name in self.scope(inner).names:
                return (Named(f"{source.name}.{name}"),)
        return None

    def bind_import(self, frame: CallFrame, node: ast.Import | ast.ImportFrom) -> None:
        """Bind the names of an import statement. Outside a `try` a module's wait for their use."""
        site, names = frame.site(node), frame.scope.names
        at_once = frame.mode != "define" or bool(frame.handled)
        quiet = frame if at_once else CallFrame(frame.module, frame.scope, "compute")

        def later(compute: partial[Value]) -> Value | Lazy:
            return compute() if at_once else Lazy(partial(self._run.quietly, compute))

        for alias in node.names:
            if isinstance(node, ast.Import):
                top = alias.name.partition(".")[0]
                value = later(partial(self.run_import, quiet, 0, alias.name, site))
                if top != alias.name and not alias.asname:
                    value = Lazy(partial(self.resolve, frame.module, 0, top))
                names[alias.asname or top] = value
            elif alias.name == "*":
                source = partial(self.resolve, frame.module, node.level, node.module or "")
                frame.scope.stars.append(Lazy(source))
            else:
                names[alias.asname or alias.name] = later(
                    partial(self._import_name, quiet, node, alias.name)
                )

    def _import_name(self, frame: CallFrame, node: ast.ImportFrom, name: str) -> Value:
        site = frame.site(node)
        source = self.run_import(frame, node.level, node.module or "", site)
        if not isinstance(source, Namespace | Named):
            return None
        if isinstance(source, Namespace) and source is frame.module:
            return self._submodule(source, name)
        value = self.attribute(frame, source, name, site, "ImportError")
        home = value if isinstance(value, Namespace) else getattr(value, "module", None)
        is_linked = frame.mode == "judge" and self.links_imports and home is not source
        if is_linked and home and home.owner not in (USER, PYTHON) and home.spec.kind == "source":
            self.run_import(frame, 0, home.spec.name, site)  # A lazy package imports it now.
        return value


def _probe(module: Namespace) -> Activation:
    """A frame of the import linker's, in which to try something as that module."""
    return Activation(Module(module.spec), ({},))


def _as_fault(failure: ImportFailure, site: Site) -> Fault:
    is_here = failure.place == (site.path, site.line)
    consumer = str(site.owner if is_here else failure.consumer)
    place = site if is_here else Site(failure.consumer, failure.path, failure.line)
    common = consumer, str(failure.provider), place
    if failure.kind in ("name", "module"):
        kind, what = failure.kind, failure.what
        return Fault(kind, *common, what, "", what, error=failure.error, fits=failure.fits)
    return Fault("import", *common, "", failure.what, error=failure.error, fits=failure.fits)
