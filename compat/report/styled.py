"""Lines of styled text, which print plainly in a pipe and in colour on a terminal."""

from __future__ import annotations

from collections.abc import Iterable

from compat.model.text import printable

Span = tuple[str, str]  # Text, and a rich style.
Line = list[Span]

SEVERITY_STYLES = {"error": "bold red", "warning": "bold yellow", "note": "bold cyan"}


def line(text: str = "", style: str = "") -> Line:
    return [(text, style)]


def plain(lines: Iterable[Line]) -> str:
    return "".join("".join(printable(text) for text, _ in spans) + "\n" for spans in lines)
