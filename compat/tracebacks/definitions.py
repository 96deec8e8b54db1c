"""Which package defines a class or a function that a message names without its module?"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING

from compat.symbols.history import once_had_member, once_took_keyword
from compat.tracebacks.events import Frame
from compat.tracebacks.owners import NOBODY, PYTHON, Owners, is_package

if TYPE_CHECKING:
    from compat.symbols.definers import Definition

BUILT_IN = frozenset(
    ("NoneType", "str", "int", "float", "bool", "bytes", "list", "dict", "tuple", "set")
) | {"function", "method", "module", "object", "type", "super", "generator"}


def definer(name: str, site: Frame, owners: Owners, user: str = NOBODY) -> str:
    """The provider of `Client.__init__` or `numpy.ndarray` as used at `site`, other than `user`."""
    first = name.partition(".")[0]
    if name in BUILT_IN:
        return PYTHON

    def candidates() -> Iterator[str | None]:
        if "." in name and first.islower() and "<" not in name:
            yield owners.named(first)
        for called in _called(name, site.source):
            yield from (found.owner for found in spelled_at(site, [called], owners))
            yield owners.named(called.partition(".")[0]) if "." in called else None
        yield owners.present(owners.named(first) or "")  # `Flask`

    found = (c for c in candidates() if c and is_package(c) and not owners.same(c, user))
    return next(found, NOBODY)


def _called(name: str, source: str) -> list[str]:
    """The ways in which a source line may spell the name, with what qualifies it."""
    owner, _, last = name.rpartition(".")
    word = owner if last.strip("_") in ("init", "new") else last
    pattern = re.escape(word) if word else r"[A-Z]\w*(?=\()"
    return re.findall(rf"(?<![\w.])((?:\w+\.)*{pattern})\b", source) + ([word] if word else [])


def spelled_at(site: Frame, names: Iterable[str], owners: Owners) -> Iterator[Definition]:
    """What the file of a frame means by those of the dotted names that it imports or defines."""
    if owners.definers and (file := owners.file_of(site.path)):
        yield from filter(None, (owners.definers.resolve(file, name) for name in names))


def function_of(site: Frame, owners: Owners) -> str:
    """The text of a frame's function; empty where the target's files do not have it."""
    file = owners.file_of(site.path)
    if not (owners.definers and file and site.function):
        return ""
    return owners.definers.function_around(file, site.function, site.source)


def locate(name: str, frames: Sequence[Frame], owners: Owners) -> Definition | None:
    """The class or function that `Client.__init__` or `warn` starts with, by the target's files.

    The last frame is where it was used.
    """
    first = name.partition(".")[0]
    if owners.definers is None or first in BUILT_IN or not frames:
        return None
    site = frames[-1]
    is_bare_method = first.strip("_") in ("init", "new")  # Before 3.10 Python names no class.
    spellings = _called(name if is_bare_method else first, site.source)
    for found in spelled_at(site, spellings, owners):
        if is_bare_method or found.name == first:
            return found
    if is_bare_method or re.search(rf"\.{re.escape(name)}\(", site.source):
        return None  # It may be a method, and a function of that name another's.
    return next(owners.definers.named(first, nearest_first(frames, owners)), None)


def nearest_first(frames: Sequence[Frame], owners: Owners, every: bool = True) -> Iterator[str]:
    """The packages that the last frames are in or import, and with `every` then the rest."""
    definers, last = owners.definers, frames[::-1][:3]
    files = filter(None, (owners.file_of(frame.path) for frame in last))
    imported = [definers.imported_by(file) for file in files] if definers else []
    in_frames = [owners.of_frame(frame) for frame in reversed(frames)]
    named = owners.named_in(" ".join(frame.source for frame in last).replace(".", " "))
    near = (*imported[:1], in_frames, named, *imported[1:], owners.target.packages if every else ())
    return filter(is_package, chain.from_iterable(near))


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
