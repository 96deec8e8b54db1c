"""Whether a module that gets hold of itself gives itself only names that it spells."""

from __future__ import annotations

import re

_ITSELF = re.compile(r"(?:(\w+) = )?[\w.]*modules\[__name__\](\.(?!__)\w)?")
# `__import__` only reads the globals, and a lazy loader puts its module in its own place there.
_LENT = re.compile(r"(?:Lazy\w*Loader|__import__)\(\s*(?:[^,()\n]+,\s*)?globals\(\)")
_COMMENT = re.compile(r"#[^\n]*")
# With a literal name, or with that of an enum's member.
_HARMLESS = r"""(?:has|get|set)attr\({0}, *(?:["']|(\w+)\.name, \1\.value\))"""


def without_spelled_writes(masked: str) -> str:
    """Remove the uses of `sys.modules[__name__]` and `globals()` that set only written names."""

    def hold(found: re.Match[str]) -> str:
        variable, attribute = found.groups()
        if attribute or not variable:
            return "" if attribute else found[0]
        rest = re.sub(_HARMLESS.format(variable), "", _COMMENT.sub("", masked))
        handed_on = rf"(?:[(,=\[]\s*|return ){variable}\s*[,)\]\n]|\b{variable}\.__(?!path__)"
        return found[0] if re.search(handed_on, rest) else ""

    return _LENT.sub("", _ITSELF.sub(hold, masked))
