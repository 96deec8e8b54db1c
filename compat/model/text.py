"""Make text fit to print: lists in words, and nothing unprintable."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

STDIN = "-"

# Escape sequences and direction overrides in a user's text must not reach a terminal.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """The text on one line, with control characters spelled out."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def without_ci_commands(text: str) -> str:
    """The text without `##[command]`, which GitHub's runner obeys anywhere in a line."""
    return text.replace("##[", "## [")


def count(number: int, noun: str) -> str:
    """`1 package`, `2 packages`."""
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def spelled(items: Iterable[object]) -> str:
    """A list in words: `a, b and c`."""
    *first, last = [str(item) for item in items] or ["none"]
    return f"{', '.join(first)} and {last}" if first else last


def abridged(names: Sequence[str], most: int | None) -> str:
    """`a, b and 3 more`. With no limit, every name."""
    shown = names[:most]
    more = len(names) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more else "")


def file_label(name: str) -> str:
    """How a sentence names an INPUT."""
    return "<stdin>" if name == STDIN else name
