"""Spot a file that a Python may reject. It is only a suspicion, which that Python then settles."""

from __future__ import annotations

import re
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
