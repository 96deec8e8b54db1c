"""Whether a submodule that is used as an attribute has been imported by anyone."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from compat.symbols.contents import Contents, is_native
from compat.symbols.finder import Spec
from compat.symbols.names import Names
from compat.symbols.native_names import contains
from compat.symbols.source.summary import EXTENDS_PACKAGE, WRITES_GLOBALS

_IMPORTS_BY_NAME = re.compile(rb"import_module\(|__import__\(|iter_modules\(|walk_packages\(")


def is_never_imported(
    package: Spec,
    name: str,
    users: Iterable[str],
    loaded: Iterable[Spec],
    names: Names,
    contents: Contents,
) -> bool:
    """Whether `package.name` raises, though the submodule has a file.

    `users` are the paths of the consumer's files and the user's, `loaded` all modules met so far.
    """
    summary, dotted = names.summary(package), f"{package.name}.{name}"
    if (
        summary is None
        or names.is_lazy(package)
        or summary.traits & {EXTENDS_PACKAGE, WRITES_GLOBALS}
    ):
        return False
    if name in summary.bound:
        return False
    outside = (spec for spec in loaded if spec.owner != package.owner)
    reached = {package.name: package}
    for spec in (
        s for other in outside for s in _imports(other, names) if s.owner == package.owner
    ):
        reached[spec.name] = spec
    texts = [*filter(None, map(contents.disk.read, users))]
    late = (names.finder.find(each) for text in texts for each in _spelled(text, package.name))
    reached |= {spec.name: spec for spec in late if spec}
    pending = list(reached.values())
    for spec in pending:
        if dotted in reached or (spec.kind == "source" and _may_import(names.text(spec), name)):
            return False
        for inner in _imports(spec, names):
            if (
                inner.owner == package.owner
                and reached.setdefault(inner.name, inner) is inner
                and inner not in pending
            ):
                pending.append(inner)
    natives = filter(is_native, contents.files.get(package.owner or "", {}).values())
    return not (
        dotted in reached or any(contains(path, f"{dotted}\0", contents.disk) for path in natives)
    )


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
    for origin in summary.imports if summary else ():
        module = f"{spec.absolute(origin.level, origin.module)}.{origin.name or ''}"
        while module:
            if found := names.finder.find(module):
                yield found
            module = module.rpartition(".")[0]
