"""Cut a source down to what runs on import, keeping its line numbers.

Function bodies and docstrings are most of a file, and parsing is most of a scan. A cut that goes
wrong leaves a syntax error, and the caller then parses the whole file.
"""

from __future__ import annotations

import re
from functools import cache

MASK = "\x01"  # Stands in for the text of a string that spans lines.

_TRIPLE_QUOTE = re.compile("\"\"\"|'''")
_CODE = re.compile(r"""(?:[^#"'\n]|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')*""")
_DEFINITION = re.compile(r"\n([ \t]*)(?:async[ \t]+)?def[ \t]+(\w+)")
_UNINDENTED = re.compile(r"\n(\w+)")
_END_OF_LINE_COLON = re.compile(r":[ \t]*(?:\.\.\.[ \t]*)?(?:#[^\n]*)?\n")


def mask_long_strings(text: str) -> str:
    """The text with every string that spans lines emptied, so that lines tell their indentation."""
    pieces: list[str] = []
    copied = code_from = position = 0
    while opening := _TRIPLE_QUOTE.search(text, position):
        start = opening.start()
        before = text[max(text.rfind("\n", 0, start) + 1, code_from) : start]
        if len(before) > 1000 or not (before.isspace() or _CODE.fullmatch(before)):
            position = start + 1  # In a comment, or in a string of one line.
            continue
        end = _closing(text, opening[0], start + 3)
        if end < 0:
            break
        if lines := text.count("\n", start, end):
            pieces += (text[copied : start + 3], "\n" * lines, MASK)
            copied = end
        code_from = position = end + 3
    return "".join((*pieces, text[copied:]))


def _closing(text: str, quote: str, position: int) -> int:
    while (end := text.find(quote, position)) >= 0:
        first_backslash = end
        while text[first_backslash - 1] == "\\":
            first_backslash -= 1
        if (end - first_backslash) % 2 == 0:
            break
        position = end + 1
    return end


@cache
def _end_of_block(indent: int) -> re.Pattern[str]:
    return re.compile(rf"\n[ \t]{{0,{indent}}}[^ \t\n\f#)\]}}{MASK}]")


def strip_functions(masked: str, telling: re.Pattern[str]) -> str:
    """Empty each function. Unless its signature is `telling` that goes too, and a method with it.

    A function still ends on its last line, so that its body can be parsed when it is called.
    """
    text = f"\n{masked}\n"
    pieces: list[str] = []
    copied = position = 1
    in_class = False
    while definition := _DEFINITION.search(text, position - 1):
        indent, name_end = definition[1], definition.end()
        if openers := _UNINDENTED.findall(text, position - 1, name_end):
            in_class = openers[-1] == "class"
        after = _end_of_block(len(indent)).search(text, name_end)
        end = after.start() if after else len(text) - 1
        position = end + 1
        colon = _end_of_signature(text, name_end, end)
        if colon < 0:
            continue
        signature = text[name_end:colon]
        if not telling.search(signature):
            before = text[copied : definition.start(1)]
            is_method = in_class and signature.startswith("(self")
            if is_method and "@" not in before and definition[2] != "__call__":
                pieces += (before, indent, "pass", "\n" * text.count("\n", name_end, end))
                copied = end
                continue
            signature = "()"
        lines = text.count("\n", name_end, end) - signature.count("\n")
        body = "\n" * lines + indent + " 0" if lines else "0"
        pieces += (text[copied:name_end], signature, ":", body)
        copied = end
    return "".join((*pieces, text[copied:]))


def _end_of_signature(text: str, start: int, end: int) -> int:
    depth = 0
    for colon in _END_OF_LINE_COLON.finditer(text, start, end + 1):
        depth += text.count("(", start, colon.start()) - text.count(")", start, colon.start())
        start = colon.start()
        if depth == 0:
            return start
    return -1
