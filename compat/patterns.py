"""Examine and adapt regular expressions through the tree that `re` parses them into."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from functools import lru_cache
from importlib import import_module
from itertools import groupby
from typing import Any

_parser = import_module("re._parser" if sys.version_info >= (3, 11) else "sre_parse")
_compiler = import_module("re._compiler" if sys.version_info >= (3, 11) else "sre_compile")

_REPEATS = ("MAX_REPEAT", "MIN_REPEAT", "POSSESSIVE_REPEAT")
_MOST_CHOICES = 8
_UNAMBIGUOUS = (r"(\.\d+)", r"(?:\.\d+)", r"(\.[0-9]+)", r"(?:\.[0-9]+)")


@lru_cache(maxsize=2048)
def lenient(pattern: str) -> re.Pattern[str]:
    """The pattern, matching also where lines were wrapped or Markdown ate `_` and backticks."""
    tree = _parser.parse(pattern, re.MULTILINE)
    _loosen(tree)
    compiled: re.Pattern[str] = _compiler.compile(tree, re.MULTILINE)
    return compiled


def may_backtrack(pattern: str) -> bool:
    """Whether matching could take long even on a short text. Raises re.error."""
    nodes = [*_nodes(_parser.parse(pattern))]
    repeated = (value[2] for kind, value in nodes if kind in _REPEATS and value[1] > 1)
    harmless = [_shape(_parser.parse(group)) for group in _UNAMBIGUOUS]
    if any(_choices(body) and _shape(body) not in harmless for body in repeated):
        return True
    return _choices(_parser.parse(pattern)) > _MOST_CHOICES


def _children(value: object) -> Iterator[Any]:
    """The sequences directly inside a node."""
    if isinstance(value, _parser.SubPattern):
        yield value
    elif isinstance(value, tuple | list):
        for part in value:
            yield from _children(part)


def _nodes(sequence: Any) -> Iterator[tuple[str, Any]]:
    for kind, value in sequence:
        yield kind.name, value
        for child in _children(value):
            yield from _nodes(child)


def _choices(sequence: Any) -> int:
    return sum(
        len(value[1]) - 1 if kind == "BRANCH" else kind in _REPEATS
        for kind, value in _nodes(sequence)
    )


def _shape(sequence: Any) -> list[object]:
    """What a sequence matches, whatever numbers its groups have."""
    return [(k, v[:2] if k in _REPEATS else v) for k, v in _nodes(sequence) if k != "SUBPATTERN"]


def _loosen(sequence: Any) -> None:
    nodes = []
    for (kind, value), run in groupby(sequence):
        same = list(run)
        character = chr(value) if kind.name == "LITERAL" else ""
        if character == " ":
            nodes += _parser.parse(r"\s{1,40}")
        elif character in ("_", "`"):
            nodes += _parser.parse(f"{character}{{0,{len(same)}}}")
        else:
            nodes += same
            looks_behind = kind.name.startswith("ASSERT") and value[0] < 0  # Its width is fixed.
            repeats_one = kind.name in _REPEATS and value[2].getwidth() == (1, 1)
            if not (looks_behind or repeats_one):
                for child in _children(value):
                    _loosen(child)
    sequence.data, sequence.width = nodes, None
