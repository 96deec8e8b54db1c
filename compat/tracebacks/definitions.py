"""Which package defines a class or a function that a message names without its module?"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable, Iterator

from compat.symbols.history import once_had_member, once_took_keyword
from compat.tracebacks.events import Frame
from compat.tracebacks.owners import NOBODY, PYTHON, Owners, is_package

_BUILT_IN = {"NoneType", "str", "int", "float", "bool", "bytes", "list", "dict", "tuple", "set"}


def definer(name: str, site: Frame, owners: Owners, user: str = NOBODY) -> str:
    """The provider of `Client.__init__` or `numpy.ndarray` as used at `site`, other than `user`."""
    first = name.partition(".")[0]
    if name in _BUILT_IN or name == "function":
        return PYTHON

    def candidates() -> Iterator[str | None]:
        if "." in name and first.islower() and "<" not in name:
            yield owners.named(first)
        for called in _called(name, site.source):
            root = called.partition(".")[0]
            yield _imported_from(root, site, owners)
            yield owners.named(root) if "." in called else None
        yield owners.present(owners.named(first) or "")  # `Flask`

    found = (c for c in candidates() if c and is_package(c) and not owners.same(c, user))
    return next(found, NOBODY)


def _called(name: str, source: str) -> list[str]:
    """The ways in which a source line may spell the name, with what qualifies it."""
    owner, _, last = name.rpartition(".")
    word = owner if last.strip("_") in ("init", "new") else last
    pattern = re.escape(word) if word else r"[A-Z]\w*(?=\()"
    return re.findall(rf"(?<![\w.])((?:\w+\.)*{pattern})\b", source) + ([word] if word else [])


def _imported_from(name: str, site: Frame, owners: Owners) -> str | None:
    """Where the frame's file gets a name from, if that file is in the installed environment."""
    python, inside = owners.target.interpreter, site.path.rpartition("-packages/")[2]
    if python is None or inside == site.path:
        return None
    from compat.symbols.lookup import Symbols

    module = inside.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    with contextlib.closing(Symbols.in_folders(python.site_dirs, owners.target, python)) as symbols:
        source = symbols.imported_from(module, name)
    return owners.of_module(source) if source else None


def member_dropper(kind: str, member: str, owners: Owners) -> str:
    """The package whose class of that name once had the member."""
    return _first_present(once_had_member(kind.rpartition(".")[2], member, owners.matrix), owners)


def keyword_dropper(callee: str, keyword: str, site: Frame, owners: Owners) -> str:
    """The package whose function of that name once took the keyword."""
    names = {called.rpartition(".")[2] for called in _called(callee, site.source)}
    return _first_present(once_took_keyword(names, keyword, owners.matrix), owners)


def _first_present(packages: Iterable[str], owners: Owners) -> str:
    """The first that the target has, or may have."""
    for name in packages:
        if (present := owners.present(name)) or not owners.target.complete:
            return present or name
    return NOBODY
