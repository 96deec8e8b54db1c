"""Which function a line is in, and which functions lead to it by name."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from compat.evidence.calls.modules import Namespaces
from compat.evidence.calls.objects import Class, Namespace, Routine, forced, innermost, routine_of

_OPENER = re.compile(r"\n([ \t]*)(?:(?:async +)?(def|class) +(\w+)|(?<=\n)[A-Za-z_@])")
_FOLLOWED = frozenset(
    f"__{word}__" for word in ("aenter", "call", "enter", "getattr", "init", "new", "post_init")
)
_MOST_LEADS = 300  # For one fault.


class Place(NamedTuple):
    """A function at a module's top level, a method, or with no names the module itself."""

    module: Namespace
    class_name: str = ""
    function: str = ""

    @property
    def called_as(self) -> str:
        """The word by which other code reaches it."""
        is_special = self.function.startswith("__") or not self.function
        return self.class_name if is_special and self.class_name else self.function


class PlaceIndex:
    def __init__(self, modules: Namespaces) -> None:
        self._modules = modules
        self._starts = cache(self._read)

    def _read(self, module: Namespace) -> tuple[list[int], list[Place]]:
        """The lines on which the place changes, and the place from each."""
        text = f"\n{module.outline.text}"
        lines, places = [0], [Place(module)]
        inside: list[tuple[int, str, str]] = []
        line = position = 0
        for found in _OPENER.finditer(text):
            line += text.count("\n", position, found.start() + 1)
            position = found.start() + 1
            indent = len(found[1])
            inside = [each for each in inside if each[0] < indent]
            if found[2]:
                inside.append((indent, found[2], found[3]))
            kinds = [kind for _, kind, _ in inside[:2]]
            names = [name for _, _, name in inside[:2]]
            if kinds[:1] == ["def"]:
                place = Place(module, "", names[0])
            else:
                place = Place(module, *names[: 2 if kinds == ["class", "def"] else 1])
            if place != places[-1]:
                lines.append(line)
                places.append(place)
        return lines, places

    def at(self, module: Namespace, line: int) -> Place:
        lines, places = self._starts(module)
        return places[bisect_right(lines, line) - 1]

    def all_in(self, module: Namespace) -> list[Place]:
        return [place for place in dict.fromkeys(self._starts(module)[1]) if place.function]

    def class_of(self, place: Place) -> Class | None:
        found = forced(self._modules.scope(place.module).names.get(place.class_name))
        return found if isinstance(found, Class) and found.module is place.module else None

    def routine(self, place: Place) -> Routine | None:
        """The function, unless the branch that defines it does not run."""
        names = self._modules.scope(place.module).names
        if place.class_name:
            cls = self.class_of(place)
            names = (cls.members.get() or cls.names) if cls else {}  # type: ignore[assignment]
        routine = innermost(routine_of(forced(names.get(place.function))))
        return routine if routine and routine.module is place.module else None

    def leading_to(self, start: Place, modules: Sequence[Namespace]) -> Iterator[Place]:
        """The places that name it, those that name them, and so on, nearest first."""
        found, words = [start], set[str]()
        for place in found:
            yield place
            if _is_operator(place.function):
                continue
            for word in {place.called_as, place.function if place.function == "__call__" else ""}:
                if word and word not in words and len(found) < _MOST_LEADS:
                    words.add(word)
                    found += (p for p in self._naming(word, modules) if p not in found)

    def _naming(self, word: str, modules: Iterable[Namespace]) -> Iterable[Place]:
        pattern = re.compile(rf"{word}\b(?<!\w{word})(?<!def {word})")
        naming: dict[Place, None] = {}
        for module in modules:
            text, line, position = module.outline.text, 1, 0
            if word in text:
                for found in pattern.finditer(text):
                    line += text.count("\n", position, found.start())
                    position = found.start()
                    naming[self.at(module, line)] = None
        return [place for place in naming if place.called_as]


def _is_operator(function: str) -> bool:
    """Whether a method is one that only syntax calls, such as `__setitem__`. None is followed."""
    return function.startswith("__") and function.endswith("__") and function not in _FOLLOWED
