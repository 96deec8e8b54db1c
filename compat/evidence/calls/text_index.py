"""Search the text of a distribution's files, or of the user's, for what could define a name."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from functools import cache

from compat.evidence.calls.objects import USER
from compat.evidence.imports.own_files import OwnCode
from compat.symbols.contents import Contents

_SETTER = re.compile(rb"(?:setattr|patch.object|register\w*|add\w*)\(")
_RENAMED = re.compile(rb" ([A-Z_]\w*) as (\w+)")
_TEST = re.compile(r"/tests/|/test_[^/]*$")
_ANNOTATION = re.compile(r"(?:\w ?:|->|cast\()([^=\n#]{1,200})")
_LAST_NAME = re.compile(r"\b[A-Za-z_]\w*(?![\w.(])")
CLASS = re.compile(rb"\nclass (\w+)(?:\[[^\]]*\])?(\([^)]*)?")


class TextIndex:
    """Each search is by owner, which is a distribution or USER, and is made once."""

    def __init__(self, contents: Contents, own: OwnCode) -> None:
        self._contents, self._own = contents, own
        self._sources = cache(self._read_sources)
        self.spelling = cache(self._files_that_spell)
        self.settings = cache(self._lines_that_set)
        self.subclasses = cache(self._read_subclasses)

    def _lines_that_set(self, owner: str | None, name: str) -> list[bytes]:
        word = re.escape(name.encode())
        setting = re.compile(
            rb"""%b(?:(?<=\.%b) *(?::[^=\n]+)?=[^=]|(?<=["']%b)["'])""" % ((word,) * 3)
        )
        lines = []
        for text in self.spelling(owner, name):
            for found in setting.finditer(text):
                line = text[text.rfind(b"\n", 0, found.start()) + 1 : found.end()]
                if b"=" in found[0] or _SETTER.search(line):
                    lines.append(line)
        return lines

    def with_subclasses(self, classes: set[bytes], owners: Collection[str | None]) -> set[bytes]:
        """Those classes and all that derive from them, by name."""
        found, pending = set(classes), list(classes)
        self._own.sought.update(name.decode() for name in classes)
        for base in pending:
            for owner in owners:
                pending += self.subclasses(owner).get(base, set()) - found
                found.update(self.subclasses(owner).get(base, ()))
        return found

    def _read_subclasses(self, owner: str | None) -> dict[bytes, set[bytes]]:
        subclasses: dict[bytes, set[bytes]] = {}
        for text in self._sources(owner):
            classes = CLASS.findall(text)
            real = {alias: name for name, alias in _RENAMED.findall(text)} if classes else {}
            for name, bases in classes:
                for base in re.findall(rb"\w+", bases):
                    subclasses.setdefault(real.get(base, base), set()).add(name)
                    subclasses.setdefault(base, set()).add(name)
        return subclasses

    def _files_that_spell(self, owner: str | None, word: str) -> list[bytes]:
        if owner == USER:
            return self._own.texts_with(word)
        return [text for text in self._sources(owner) if word.encode() in text]

    def _read_sources(self, owner: str | None) -> Sequence[bytes]:
        if owner == USER:
            return self._own.texts_with("")
        files = self._contents.files.get(owner or "", {})
        paths = (p for name, p in files.items() if is_source(name))
        return [*filter(None, map(self._contents.disk.read, paths))]


def is_source(relative: str) -> bool:
    """Whether a distribution's file is Python, and no test."""
    return relative.endswith(".py") and not _TEST.search(relative)


def annotated_names(text: str) -> set[str]:
    """The names in a source's annotations and casts, and a few that only look so."""
    return {*_LAST_NAME.findall("\n".join(_ANNOTATION.findall(text)))}
