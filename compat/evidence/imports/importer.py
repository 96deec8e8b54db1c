"""Import modules in the abstract: find them, have each run once, and say what is missing."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

from compat.evidence.imports.activation import Activation
from compat.evidence.imports.failures import ANY_ERROR, BY_DESIGN, FailureKind, ImportFailure
from compat.evidence.imports.protobuf import gencode_failure
from compat.evidence.imports.submodules import SubmoduleImports
from compat.evidence.imports.values import PERHAPS, Known, Module, Named, Value, system_constants
from compat.knowledge.matrix import Matrix
from compat.model.modules import is_native
from compat.model.target import Target
from compat.symbols.finder import Spec
from compat.symbols.history import Stdlib
from compat.symbols.lookup import Symbols
from compat.symbols.native_names import contains
from compat.symbols.source.instructions import imports_binding
from compat.symbols.source.summary import (
    ADDS_MODULES,
    DOUBTFUL_SYNTAX,
    EDITS_PATH,
    EXTENDS_PACKAGE,
    HOOKS_IMPORTS,
    WRITES_GLOBALS,
    Summary,
)

_DEEPEST_IMPORT = 120
_VENDORED = re.compile("vendor|third|extern|bundled")
_SUPPLIES_MODULES = frozenset({ADDS_MODULES, EDITS_PATH, HOOKS_IMPORTS})


class Importer:
    def __init__(
        self,
        target: Target,
        matrix: Matrix,
        symbols: Symbols,
        run: Callable[[Activation, Summary], None],
    ) -> None:
        self.target, self._matrix, self.contents = target, matrix, symbols.contents
        self.finder, self._sources, self._run = symbols.finder, symbols.sources, run
        self.names = symbols.names
        self.constants = system_constants(target)
        self.modules: dict[str, Module] = {}
        self.unparsed: dict[Spec, str] = {}
        self.broken_extensions: dict[str, str] = {}  # By path, the class of what each raises.
        self.foreseen: Mapping[str, Sequence[ImportFailure]] = {}  # By module, those of its calls.
        self._stdlib = Stdlib(target, matrix)
        self._once_bundled = matrix.imports.once_bundled
        self._suppliers: set[str | None] = set()  # Distributions that add ways to find modules.
        self._path_editors: list[Spec] = []
        self._populated: set[tuple[str | None, str]] = set()
        self.is_python2 = target.python is not None and target.python.major == 2
        self._depth = 0
        self.submodules = SubmoduleImports(
            self.names,
            self.contents,
            lambda: [module.spec for module in self.modules.values()],
            lambda word: self.own_texts_with(word),
        )
        self.own_texts_with: Callable[[str], Iterable[bytes]] = lambda word: ()

    def import_module(self, frame: Activation, name: str, line: int) -> Module | Named | None:
        """Import a module and the packages above it. None if it is missing or unknown."""
        importer, found = frame.module.spec, None
        if self.is_python2 and (sibling := importer.absolute(1, name.partition(".")[0])):
            name = (importer.absolute(1, name) if self.finder.find(sibling) else None) or name
        parts = name.split(".")
        parent: Spec | None = None
        for length in range(1, len(parts) + 1):
            spec = self.finder.find(".".join(parts[:length]))
            if spec is None:
                self._not_found(frame, parts[:length], name, parent, line)
                return None
            found = Named(spec.name) if spec.kind == "stdlib" else self._load(spec)
            if isinstance(found, Module) and found is not frame.module:
                frame.inherit(found.failures, (spec.name,), line)
            parent = spec
        # Other distributions' top-level packages are expected to load. The rest may be optional.
        if not isinstance(found, Module) or len(parts) > 1 or found.summary is None:
            frame.doubts += 1
        return found

    def _load(self, spec: Spec) -> Module:
        if spec.name in self.modules:
            return self.modules[spec.name]
        summary = self.names.summary(spec)
        module = self.modules[spec.name] = Module(spec, summary, {"__name__": Known(spec.name)})
        frame = Activation(module, (module.names,))
        if spec.path in self.broken_extensions:
            frame.fail("native", 0, self.broken_extensions[spec.path])
        elif spec.kind == "source" and self.compiles(frame) and summary:
            self._execute(frame, summary)
        frame.inherit(dict.fromkeys(self.foreseen.get(spec.name, ()), ()))
        module.failures = frame.failures
        parent, _, last = spec.name.rpartition(".")
        if parent in self.modules and not module.failures:
            self.modules[parent].names[last] = module
        return module

    def compiles(self, frame: Activation) -> bool:
        spec, summary = frame.module.spec, frame.module.summary
        if summary and DOUBTFUL_SYNTAX not in summary.traits:
            return True
        if rejected := self._sources.syntax_error(spec.path):
            frame.fail("syntax", rejected[0], "SyntaxError", "python", rejected[1])
        elif summary is None:
            self.unparsed[spec] = str(self._sources.summary(spec.path))
        return rejected is None

    def _execute(self, frame: Activation, summary: Summary) -> None:
        spec = frame.module.spec
        if summary.traits & _SUPPLIES_MODULES:
            self._suppliers.add(spec.owner)
        if summary.traits & {EDITS_PATH, HOOKS_IMPORTS}:
            self._path_editors.append(spec)
        self._populated.update((spec.owner, name) for name in summary.populated)
        if self._depth >= _DEEPEST_IMPORT:
            self.unparsed[spec] = "its imports are nested too deeply"
            return
        self._depth += 1
        try:
            self._run(frame, summary)
        finally:
            self._depth -= 1
        if summary.generated:
            arguments = self.target, self._matrix, self.contents
            if failure := gencode_failure(spec, summary.generated, *arguments):
                frame.failures = {failure: (), **frame.failures}

    def _not_found(
        self, frame: Activation, parts: list[str], wanted: str, parent: Spec | None, line: int
    ) -> None:
        name, consumer = ".".join(parts), frame.module.spec.owner

        def fail(kind: FailureKind, provider: str | None, fits: str = "") -> None:
            what = wanted if kind == "absent" else name
            frame.fail(kind, line, "ModuleNotFoundError", provider, what, fits)

        # Something else may stand in for the package, as setuptools does for distutils.
        in_stdlib = parent is None or parent.kind == "stdlib"
        if in_stdlib and (pythons := self._stdlib.pythons_with(name)):
            fail("module", "python", pythons)
        elif parent and parent.kind != "namespace":
            foreign = parent.owner is not None and parent.owner != consumer
            if (
                foreign
                and self.names.lacks_submodule(parent, parts[-1])
                and not self._is_aliased(parent, parts[-1])
                and not self._is_misnamed(parent, parts[-1])
            ):
                fail("module", parent.owner)
            else:
                frame.doubts += 1
        elif name in sys.stdlib_module_names:
            fail("absent", "python")
        elif self._may_be_supplied(parts, wanted, consumer) or (
            parent and not self.names.lacks_submodule(parent, parts[-1])
        ):
            frame.doubts += 1
        elif name in self._once_bundled:
            fail("module", self._matrix.provider_of(name), str(self._once_bundled[name]))
        else:
            # No optional distribution adds a private module to another's namespace.
            provider = self._matrix.provider_of(wanted)
            is_private = parent is not None and parts[-1].startswith("_") and provider != consumer
            fail(
                "module" if is_private and provider in self.target.packages else "absent", provider
            )

    def _is_aliased(self, parent: Spec, last: str) -> bool:
        """Whether a module that has run may have put the submodule in sys.modules."""
        return parent.owner in self._suppliers and any(
            module.summary.traits & {ADDS_MODULES, HOOKS_IMPORTS}
            and module.spec.owner == parent.owner
            and (
                module.spec.name.rpartition(".")[0] == parent.name
                or self._spells(module, parent, last)
            )
            for module in list(self.modules.values())
            if module.summary
        )

    def _is_misnamed(self, parent: Spec, last: str) -> bool:
        """Whether an extension module elsewhere in its package was compiled under this name."""
        paths = self.contents.files.get(parent.owner or "", {}).values()
        namesakes = (
            p for p in paths if os.path.basename(p).startswith(f"{last}.") and is_native(p)
        )
        return any(contains(p, f"{parent.name}.{last}", self.contents.disk) for p in namesakes)

    def _spells(self, module: Module, parent: Spec, last: str) -> bool:
        words = (last, parent.name.rpartition(".")[2])
        return all(self.names.mentions(module.spec.path, word) for word in words)

    def _may_be_supplied(self, parts: list[str], wanted: str, consumer: str | None) -> bool:
        """Whether a module that is not on the path may be found all the same."""
        name = ".".join(parts)
        is_described, unread = not self.contents.interpreter.executable, self.contents.unread
        if is_described and name.startswith("_"):
            return True  # The private modules of another Python are not tabled.
        if not unread.isdisjoint(self._matrix.relatives(self._matrix.provider_of(wanted))):
            return True
        # No other package would supply a well-known module, and the judge knows what is unlisted.
        is_plain = is_described and not consumer and self._matrix.knows_provider(wanted)
        if not (is_plain or self.target.complete):
            return True
        is_supplier = consumer and consumer in self._suppliers
        if name not in self._once_bundled and (is_supplier or (unread and not is_plain)):
            return True
        return any(self._adds_copy(spec, "/".join(parts)) for spec in self._path_editors)

    def _adds_copy(self, editor: Spec, relative: str) -> bool:
        """Whether a module that edits sys.path names a folder of its own that has this module."""
        files = self.contents.files.get(editor.owner or "", {})
        for ending in f"/{relative}/__init__.py", f"/{relative}.py":
            for folder in (path.removesuffix(ending) for path in files if path.endswith(ending)):
                last = folder.rpartition("/")[2]
                # A package's own modules are no copies of other projects, whatever their names.
                holds_copies = f"{folder}/__init__.py" not in files or _VENDORED.search(last)
                if holds_copies and self.names.mentions(editor.path, last):
                    return True
        return False

    def attribute(
        self, frame: Activation, module: Module, name: str, line: int, error: str
    ) -> Value:
        """The value of `module.name`. `error` is ImportError in a `from` import."""
        spec, value = module.spec, module.names.get(name, PERHAPS)
        foreign = spec.owner != frame.module.spec.owner
        if foreign and spec.owner and "version" in name.lower():
            value = self._version(module, name, value)
        is_attribute = foreign and spec.owner and error == "AttributeError"
        if is_attribute and self.submodules.is_never_imported(spec, name, frame.module.spec):
            frame.fail("name", line, error, spec.owner, f"{spec.name}.{name}")
            return None
        if value is not PERHAPS:
            return value
        if name not in module.names:
            lazy = self.names.is_lazy(spec)
            if lazy and (found := self._load_lazily(frame, module, name, line)):
                return found[0]
            if spec.folders and (lazy or error == "ImportError"):
                submodule = f"{spec.name}.{name}"
                if self.finder.find(submodule) or (spec.kind == "namespace" and not lazy):
                    return self.import_module(frame, submodule, line)
            traits = module.summary.traits if module.summary else frozenset()
            finds_more = spec.folders and traits & {EXTENDS_PACKAGE, HOOKS_IMPORTS}
            elsewhere = error == "ImportError" and finds_more
            if foreign and spec.owner and not elsewhere and self.lacks(module, name):
                frame.fail("name", line, error, spec.owner, f"{spec.name}.{name}")
                return None
            if not (lazy or spec.folders) and (provider := _left_empty_by(module, name)):
                words = f"{error}: {spec.name} lacks `{name}`: no version check in it matches"
                frame.fail("refusal", line, error, provider, words)
                return None
        frame.doubts += 1
        return None

    def fail_without_import(self, frame: Activation, name: str, line: int, error: str) -> None:
        """Fail on the use of a name whose import of an optional dependency did not take place."""
        spec, summary = frame.module.spec, frame.module.summary
        if summary is None or name not in summary.bound:
            return
        if name in summary.volatile or WRITES_GLOBALS in summary.traits:
            return
        for module in imports_binding(summary.steps, name):
            found = self.finder.find(module.partition(".")[0])
            if found is None and module.partition(".")[0] not in sys.stdlib_module_names:
                frame.fail("absent", line, error, self._matrix.provider_of(module), module)
            elif found and found.owner not in (None, spec.owner):
                words = f"{error}: it ignores a failed import of {module}, and then uses `{name}`"
                frame.fail("refusal", line, error, found.owner, words)
            return

    def lacks(self, module: Module, name: str) -> bool:
        unset = name not in module.names and not module.patched
        if not unset or self._is_filled(module.spec) or not self.names.lacks(module.spec, name):
            return False
        dotted = f"{module.spec.name}.{name}"
        return not any(fnmatchcase(dotted, pattern) for pattern in self._matrix.imports.composed)

    def _is_filled(self, spec: Spec) -> bool:
        """Whether another module of its distribution gives it names, and no stub says which."""
        last = spec.name.rpartition(".")[2]
        return (spec.owner, last) in self._populated and self.names.stub(spec) is None

    def _version(self, module: Module, name: str, value: Value) -> Value:
        """A version that another distribution reads. Where it is computed, the metadata has it."""
        owner = str(module.spec.owner)
        if isinstance(value, Known):
            return Known(value.value, value.about | {owner})
        is_own = name == "__version__" and name in module.names and not isinstance(value, Module)
        return (self.stated_version(module.spec) if is_own else None) or value

    def stated_version(self, spec: Spec) -> Known | None:
        """The `__version__` of a distribution's main module, as its metadata has it."""
        if self._matrix.provider_of(spec.name) != self._matrix.family(spec.owner or ""):
            return None
        stated = self.version_of(str(spec.owner))
        # A build without its version control says 0.0.0, whatever the code says.
        return stated if stated and not stated.value.startswith("0.0.0") else None

    def version_of(self, distribution: str) -> Known | None:
        release = self.target.packages.get(distribution)
        if release is None or release.version is None:
            return None
        return Known(str(release.version), frozenset({distribution}))

    def _load_lazily(
        self, frame: Activation, module: Module, name: str, line: int
    ) -> tuple[Value] | None:
        """Import what a lazy module tells type checkers that a name is."""
        origin = module.summary.promised.get(name) if module.summary else None
        if origin is None and (stub := self.names.stub(module.spec)):
            origin = next((o for o in stub.imports if o.level and o.name == name), None)
        home = origin and self.finder.resolve(module.spec, origin)
        if not origin or not home or home.owner != module.spec.owner or self.lacks(module, name):
            return None
        module.names[name] = PERHAPS  # Ends a cycle.
        inner = Activation(module, (module.names,))
        found = self.import_module(inner, home.name, line)
        value: Value = found
        if isinstance(found, Module) and origin.name:
            del module.names[name]
            is_submodule = found is module and self.finder.find(f"{home.name}.{origin.name}")
            if is_submodule:
                value = self.import_module(inner, f"{home.name}.{origin.name}", line)
            else:
                module.names[name] = PERHAPS
                value = (
                    None
                    if found is module
                    else self.attribute(inner, found, origin.name, line, "ImportError")
                )
        if module.names.get(name) is PERHAPS:
            del module.names[name]
        frame.doubts += 1
        # Without an optional dependency such modules hand out a stand-in, and import nothing.
        if any(failure.kind in BY_DESIGN for failure in inner.failures):
            return (None,)
        wrapped = {f._replace(error=ANY_ERROR): chain for f, chain in inner.failures.items()}
        frame.inherit(wrapped, line=line)
        return (value,)

    def stdlib_attribute(
        self, frame: Activation, owner: Named, name: str, line: int, error: str
    ) -> Value:
        dotted = f"{owner.name}.{name}"
        if dotted in self.constants:
            return self.constants[dotted]
        pythons = self._stdlib.pythons_with(owner.name, name) or self._stdlib.pythons_with(dotted)
        if pythons and not self._stdlib_defines(owner.name, name):
            frame.fail("name", line, error, "python", dotted, pythons)
            return None
        frame.doubts += 1
        return Named(dotted)

    def _stdlib_defines(self, module: str, name: str) -> bool:
        """Whether this Python has a name after all, as a patch release may by a backport."""
        spec = self.finder.find(module)
        if spec is None or spec.kind != "stdlib" or self.finder.find(f"{module}.{name}"):
            return True
        source = self.contents.disk.read(spec.path) if spec.path.endswith(".py") else None
        definition = rb"\n(?:def %b\(|class %b\b|%b = )" % ((re.escape(name.encode()),) * 3)
        return re.search(definition, source or b"") is not None


def _left_empty_by(module: Module, name: str) -> str | None:
    """The package whose version made a module skip each `import *` that could define the name."""
    summary = module.summary
    if summary is None or summary.traits or name in summary.bound or name.startswith("__"):
        return None
    if module.patched or len(module.passed_over) != len(summary.stars):
        return None
    about = frozenset().union(*module.passed_over.values())
    return min(about - {module.spec.owner, "python"}, default=None)
