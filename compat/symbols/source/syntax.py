"""Tell whether a Python rejects a file: a quick suspicion, and a verdict where it is not here."""

from __future__ import annotations

import ast
import re
import sys
from functools import cache

from compat.symbols.source.instructions import Python

_OLDEST, _NEVER = (0, 0), (99, 0)
# The Pythons that reject a spelling, from the first to before the second. Every pattern starts
# with a literal, which lets the search skip ahead.
_SPELLINGS = (
    (_OLDEST, (3, 6), (r"f[\"'](?<=\Wf.)", "async def ", "nonlocal ", r"\) ->", "yield from ")),
    (_OLDEST, (3, 8), (":=", r"/(?<=[ ,]/)[,)]", r"=\}", r"=![rsa]\}")),
    (_OLDEST, (3, 9), (r"with \((?:[^:]){0,400} as ",)),
    (_OLDEST, (3, 10), (r"match (?<=\smatch )[^\n]{1,200}:\s+(?:#[^\n]*\s+){0,9}case ",)),
    (_OLDEST, (3, 11), (r"except ?\*",)),
    (_OLDEST, (3, 12), (r"def \w+\[", r"class \w+\[", r"\ntype \w+[^\n=]{0,99}= ")),
    (_OLDEST, (3, 12), (r'f"(?<=\Wf")[^"\n]{0,200}\{(?<!\{\{)\w[^"{}\n]{0,99}"',)),
    ((3, 0), (3, 14), (r"except [\w.]+, ?\w[\w., ]{0,200}:",)),
    ((3, 0), _NEVER, (r"print (?<=  print )[\"'>]", r"raise \w+, [\"']")),
    ((3, 7), _NEVER, (r"async(?<=[ (.]async)(?:=|\(| import )",)),
)


@cache
def _patterns(python: Python) -> list[re.Pattern[str]]:
    return [
        re.compile(p) for first, end, group in _SPELLINGS if first <= python < end for p in group
    ]


def may_be_rejected(masked: str, python: Python) -> bool:
    return any(pattern.search(masked) for pattern in _patterns(python))


def rejection(text: str, python: Python) -> tuple[int, str] | None:
    """The line and the words with which a Python would reject a file, as far as this one tells."""
    if python < (3, 7):  # Its grammar allows what later ones refuse, such as `async` as a name.
        return None
    try:
        ast.parse(text, feature_version=min(python, sys.version_info[:2]))
    except SyntaxError as error:
        line = error.text or ""
        is_old = "Missing parentheses" in error.msg or re.search(
            r"[ (.]async ?(=|\(|import )", line
        )
        # This is said of any `with (...)`, also where the parentheses are an expression's own.
        is_unsure = error.msg.startswith("Parenthesized")
        if (is_old or python <= sys.version_info[:2]) and not is_unsure:
            return error.lineno or 1, error.msg
    return None
