"""Confirm against the files that a class lacks a member, or a function a keyword."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from compat.evidence.calls.classes import Classes, decorator_names
from compat.evidence.calls.objects import PYTHON, USER, Class, Routine
from compat.evidence.imports.values import Named
from compat.knowledge.matrix import Matrix
from compat.model.graph import DependencyGraph
from compat.symbols.contents import Contents
from compat.symbols.history import once_had_member

_SERVES_ANY = ("__getattr__", "__getattribute__")
_PLAIN_DECORATORS = frozenset({"dataclass", "deprecated", "final", "set_module", "total_ordering"})
_SETS_ANY = re.compile(
    r"setattr(?:__)?\([\w.]+, *[^\s\"']|__dict__(?:\.update\(|\[| *=[^=])|vars\("
)
_PIECES = re.compile(r"""["'](\w{2,})(?:[{%]|["'] *\+)|(?:\}|%s|\+ *["'])(\w{2,})["']""")
_SETTER = re.compile(rb"(?:setattr|patch.object|register\w*|add\w*)\(")
_MOST_SUBCLASSES = 3000


class Absence:
    def __init__(
        self,
        classes: Classes,
        contents: Contents,
        matrix: Matrix,
        graph: DependencyGraph,
        own_texts: Sequence[bytes],
    ) -> None:
        self._classes, self._contents, self._matrix = classes, contents, matrix
        self._graph, self._own_texts = graph, own_texts
        self._settings = cache(self._lines_that_set)
        self._sources = cache(self._read_sources)
        self._spelling = cache(self._files_that_spell)
        tables = (words for each in matrix.interfaces.values() for words in each.members.values())
        self.dropped = frozenset(word for words in tables for word in words.split())
        self.lacks = cache(self._lacks)

    def was_dropped(self, cls: Class, name: str) -> bool:
        """Whether the matrix knows that earlier releases of the class had the member."""
        return name in self.dropped and any(
            self._matrix.family(each.module.owner or "")
            in once_had_member(each.name, name, self._matrix)
            for each in self._classes.known(cls)
        )

    def _lacks(self, cls: Class, name: str, exact: bool, called: bool, consumer: str) -> bool:
        """Whether an object surely has no such member, given that no class body defines it."""
        hierarchy = list(self._classes.known(cls))
        if (name.startswith("__") and not name.endswith("__")) or self._classes.assigned(cls, name):
            return False
        owners = {consumer, *(each.module.owner for each in hierarchy)}
        if self.was_dropped(cls, name):
            declared = (each.module.outline.text_of(each.node) for each in hierarchy)
            if any(re.search(rf"\n    {name}:", text) for text in declared):
                return False
            return not self.is_patched(name, [each.name for each in hierarchy], owners)
        if any(self._is_open(each, name, called) for each in hierarchy):
            return False
        if self._is_set(name, owners):
            return False
        if not exact and self._spelling(consumer, f"def {name}("):
            return False
        return exact or not any(self._subclass_has(cls, name, owner) for owner in owners)

    def _is_open(self, cls: Class, name: str, called: bool) -> bool:
        """Whether a class may come by members in a way that its body does not show."""
        outline = cls.module.outline
        if cls.module.spec.path.endswith(".pyi") or cls.names.keys() & _SERVES_ANY:
            return True
        if re.search(rf"""["']{name}["']|\b{name} *:""", outline.text_of(cls.node)):
            return True
        if (not called or cls.module.owner == PYTHON) and _SETS_ANY.search(
            outline.text_of(cls.node)
        ):
            return True
        metaclass = self._classes.metaclass(cls)
        is_built = (
            re.search(rf"\w\((?:cls|{cls.name}),", outline.text)
            or _SETS_ANY.search(outline.text_of(cls.node))
            or set(decorator_names(cls.node)) - _PLAIN_DECORATORS
            or (metaclass and not _is_plain_metaclass(metaclass[0]))
        )
        return bool(is_built) and (not called or self._may_be_spelled(name, cls))

    def _may_be_spelled(self, name: str, cls: Class) -> bool:
        """Whether the class's distribution has the name, or the pieces to make it from."""
        pattern = re.compile(rb"""["']%b["']|def %b\(|\b%b=""" % ((name.encode(),) * 3))
        pieces = _PIECES.findall(cls.module.outline.text)
        return any(map(pattern.search, self._spelling(cls.module.owner, name))) or any(
            name.startswith(start) if start else name.endswith(end) for start, end in pieces
        )

    def _is_set(self, name: str, owners: Iterable[str | None]) -> bool:
        """Whether any file of those distributions gives some object an attribute of that name."""
        return any(self._settings(owner, name) for owner in {USER, *owners})

    def is_patched(self, name: str, homes: Sequence[str], owners: Iterable[str | None]) -> bool:
        """Whether any file of those distributions puts its own `name` on one of those objects."""
        lines = (line for owner in {USER, *owners} for line in self._settings(owner, name))
        home = re.compile(rf"(?:{'|'.join(map(re.escape, homes))})(?:\.|, *[\"']){name}\b".encode())
        return any(map(home.search, lines))

    def _lines_that_set(self, owner: str | None, name: str) -> list[bytes]:
        word = re.escape(name.encode())
        setting = re.compile(
            rb"""%b(?:(?<=\.%b) *(?::[^=\n]+)?=[^=]|(?<=["']%b)["'])""" % ((word,) * 3)
        )
        lines = []
        for text in self._spelling(owner, name):
            for found in setting.finditer(text):
                line = text[text.rfind(b"\n", 0, found.start()) + 1 : found.end()]
                if b"=" in found[0] or _SETTER.search(line):
                    lines.append(line)
        return lines

    def may_take(self, routine: Routine, keyword: str) -> bool:
        """Whether a class's decorator or metaclass may take a keyword that its method does not."""
        for cls in self._classes.known(routine.home) if routine.home else ():
            metaclass = self._classes.metaclass(cls)
            decorators = " ".join(map(cls.module.outline.text_of, cls.node.decorator_list))
            if keyword in decorators:
                return True
            if metaclass and isinstance(metaclass[0], Class):
                if re.search(rf"""["']{keyword}["']""", metaclass[0].module.outline.text):
                    return True
        return False

    def is_base(self, cls: Class) -> bool:
        """Whether a class is there to be derived from, as several of its distribution's do."""
        derived = re.compile(rb"\nclass \w+\([^)]*\b%b\b" % cls.name.encode())
        texts = self._spelling(cls.module.owner, cls.name)
        count = sum(len(derived.findall(text)) for text in texts)
        return count > 1 or cls.module.owner == PYTHON or self._classes.is_abstract_base(cls)

    def builds_on(self, consumer: str, provider: str) -> bool:
        """Whether one party is written against the other, and not the other way round."""
        if USER in (consumer, provider) or provider == PYTHON:
            return provider != USER
        if provider in self._graph.below(consumer):
            return True
        tops = {
            path.partition("/")[0].removesuffix(".py")
            for path in self._contents.files.get(provider, ())
        }
        return consumer not in self._graph.below(provider) and any(
            self._spelling(consumer, f"{word} {top}") for top in tops for word in ("import", "from")
        )

    def is_overridden(self, cls: Class, name: str, consumer: str | None) -> bool:
        """Whether a subclass has its own version of a method."""
        owners = {consumer, *(each.module.owner for each in self._classes.known(cls))}
        return any(self._subclass_has(cls, name, owner) for owner in owners)

    def _subclass_has(self, cls: Class, name: str, owner: str | None) -> bool:
        """Whether a class of that distribution defines the member and derives from this one."""
        defines = re.compile(rb"\n\s+(?:def %b\(|%b *[:=])" % ((re.escape(name.encode()),) * 2))
        holders = {
            found[0].decode()
            for text in self._spelling(owner, name)
            for match in defines.finditer(text)
            if (found := re.findall(rb"\n[ \t]*class (\w+)", text[: match.start()])[-1:])
        }
        below = [cls.name]
        for base in below if holders else ():
            derived = re.compile(rb"class (\w+)(?:\[[^\]]*\])?\([^)]*\b%b\b([^)]*)" % base.encode())
            for match in (
                m for text in self._spelling(owner, base) for m in derived.finditer(text)
            ):
                mixed_in = set(re.findall(r"\w+", match[0].decode(errors="replace")))
                if mixed_in & holders - {cls.name} or len(below) > _MOST_SUBCLASSES:
                    return True
                if match[1].decode() not in below:
                    below.append(match[1].decode())
        return False

    def _files_that_spell(self, owner: str | None, word: str) -> list[bytes]:
        return [text for text in self._sources(owner) if word.encode() in text]

    def _read_sources(self, owner: str | None) -> Sequence[bytes]:
        if owner == USER:
            return self._own_texts
        files = self._contents.files.get(owner or "", {})
        paths = (p for name, p in files.items() if name.endswith(".py") and "/tests/" not in name)
        return [*filter(None, map(self._contents.disk.read, paths))]


def _is_plain_metaclass(metaclass: object) -> bool:
    return metaclass in (Named("abc.ABCMeta"), Named("builtins.type"))
