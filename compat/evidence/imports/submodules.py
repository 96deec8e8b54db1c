"""Whether a submodule that is used as an attribute has been imported by anyone."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from compat.model.modules import is_native
from compat.symbols.contents import Contents
from compat.symbols.finder import Spec
from compat.symbols.names import Names
from compat.symbols.native_names import contains
from compat.symbols.source.summary import EXTENDS_PACKAGE, WRITES_GLOBALS

_IMPORTS_BY_NAME = re.compile(rb"import_module\(|__import__\(|iter_modules\(|walk_packages\(")


class SubmoduleImports:
    """Tells whether anything imports a submodule.

    `loaded` gives all modules met so far, and `own_texts_with` the user's files that have a word.
    """

    def __init__(
        self,
        names: Names,
        contents: Contents,
        loaded: Callable[[], Iterable[Spec]],
        own_texts_with: Callable[[str], Iterable[bytes]],
    ) -> None:
        self._names, self._contents = names, contents
        self._loaded, self._own_texts_with = loaded, own_texts_with
        self._imports = cache(lambda spec: tuple(dict.fromkeys(_imports(spec, names))))
        self._spelled_by = cache(self._spelled_in_files)
        self._answers: dict[tuple[Spec, str, str | None], bool] = {}

    def is_never_imported(self, package: Spec, name: str, consumer: Spec) -> bool:
        """Whether `package.name` raises for a module's distribution, though it has a file."""
        key = package, name, consumer.owner
        if key not in self._answers:
            self._answers[key] = self._is_never_imported(package, name, consumer)
        return self._answers[key]

    def _is_never_imported(self, package: Spec, name: str, consumer: Spec) -> bool:
        names, dotted = self._names, f"{package.name}.{name}"
        file = names.finder.find(dotted) if package.folders else None
        # A stub alone stands for something that the package makes in another way.
        summary = names.summary(package) if file and file.kind != "opaque" else None
        if (
            summary is None
            or name in summary.bound
            or names.is_lazy(package)
            or summary.traits & {EXTENDS_PACKAGE, WRITES_GLOBALS}
            or dotted in _spelled(names.text(consumer), package.name)
        ):
            return False
        for spec in self._reached(package, consumer.owner):
            if spec.name == dotted or (
                spec.kind == "source" and _may_import(names.text(spec), name)
            ):
                return False
        natives = filter(is_native, self._contents.files.get(package.owner or "", {}).values())
        return not any(contains(path, f"{dotted}\0", self._contents.disk) for path in natives)

    def _reached(self, package: Spec, consumer: str | None) -> Iterator[Spec]:
        """The modules of a package's distribution that may be imported, the cheapest first."""
        seen: set[Spec] = set()
        for first in self._entrances(package, consumer):
            pending = [] if first in seen else [first]
            seen.add(first)
            for spec in pending:
                yield spec
                inner = [s for s in self._imports(spec) if s.owner == package.owner]
                pending += (s for s in inner if s not in seen)
                seen.update(inner)

    def _entrances(self, package: Spec, consumer: str | None) -> Iterator[Spec]:
        yield package
        yield from self._spelled_by(consumer, package.name)
        for other in self._loaded():
            if other.owner != package.owner:
                yield from (s for s in self._imports(other) if s.owner == package.owner)

    def _spelled_in_files(self, consumer: str | None, package: str) -> list[Spec]:
        """The submodules that a distribution's files, or the user's, import in any scope."""
        files = self._contents.files.get(consumer or "", {})
        paths = (path for path in files.values() if path.endswith(".py"))
        own = self._own_texts_with(package.partition(".")[0])
        texts = (*filter(None, map(self._contents.disk.read, paths)), *own)
        spelled = dict.fromkeys(each for text in texts for each in _spelled(text, package))
        return [*filter(None, map(self._names.finder.find, spelled))]


def _spelled(text: bytes, package: str) -> Iterator[str]:
    """What a file may import from a package, in any scope, with the packages above it."""
    top = re.escape(package.partition(".")[0].encode())
    if top not in text:
        return
    for found in re.finditer(
        rb"from (%b[\w.]*) import (\([^)]*|.*)|import (.*%b.*)" % (top, top), text
    ):
        start = f"{found[1].decode()}." if found[1] else ""
        for name in re.findall(rb"[\w.]+|\*", found[2] or found[3] or b""):
            dotted = start + name.decode()
            while dotted.startswith(f"{package}."):
                yield dotted
                dotted = dotted.rpartition(".")[0]


def _may_import(text: bytes, name: str) -> bool:
    """Whether a file imports a module of that name in a function, or by its name as a string."""
    word = re.escape(name.encode())
    quoted = _IMPORTS_BY_NAME.search(text) and re.search(rb"""["'.]%b["']""" % word, text)
    return bool(
        quoted
        or re.search(
            rb"\n[ \t]+(?:from [\w.]*\.%b\b|(?:from [\w.]+ )?import [\w., ]*\b%b\b)" % (word, word),
            text,
        )
    )


def _imports(spec: Spec, names: Names) -> Iterator[Spec]:
    """The modules that one imports in any branch, with the packages above them."""
    summary = names.summary(spec)
    if summary:
        for origin in summary.imports:
            module = f"{spec.absolute(origin.level, origin.module)}.{origin.name or ''}"
            while module:
                if found := names.finder.find(module):
                    yield found
                module = module.rpartition(".")[0]
