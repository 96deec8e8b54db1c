"""Respell the type parameters of Python 3.12, so that an older parser reads the rest of a file."""

from __future__ import annotations

import re

# Each starts with a literal, which lets the search skip ahead.
_SIGNS = [re.compile(p) for p in (rb"def \w+\[", rb"class \w+\[", rb"type \w+(?:\[| = )")]
_GENERIC = re.compile(
    rb"(?m)^([ \t]*)(?:(?:async )?def \w+(?=\[)|class \w+(?=\[)|type (\w+)(?=\[| = ))"
)
_BRACKET = re.compile(rb"#[^\n]*|[\[\]]")


def without_type_parameters(source: bytes) -> bytes:
    """The source with its lines where they were. An alias's value stays unevaluated, as it is."""
    if not any(sign.search(source) for sign in _SIGNS):
        return source
    parts: list[bytes] = []
    done = 0
    for found in _GENERIC.finditer(source):
        if found.start() < done or (end := _after_brackets(source, found.end())) is None:
            continue
        head = found[0] if found[2] is None else found[1] + found[2]
        gap = b" \\\n" * source.count(b"\n", found.end(), end) or b" " * (end - found.end())
        if found[2] is None:
            parts += source[done : found.start()], head, gap
            done = end
        elif source.startswith(b" = ", end):
            parts += source[done : found.start()], head, gap, b" = lambda: "
            done = end + 3
    return b"".join((*parts, source[done:]))


def _after_brackets(source: bytes, start: int) -> int | None:
    depth = 0
    if source[start] == ord("["):
        for found in _BRACKET.finditer(source, start, start + 4096):
            depth += (found[0] == b"[") - (found[0] == b"]")
            if not depth:
                return found.end()
    return None if depth else start
