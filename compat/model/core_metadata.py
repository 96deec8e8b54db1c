"""Read the headers of METADATA and PKG-INFO, and setuptools' requires.txt."""

from __future__ import annotations

import re

_END_OF_HEADERS = re.compile(rb"\n\r?\n")
_WANTED = re.compile(
    r"\n((?i:name|version|requires-dist|requires-python|tag)):[ \t]*(.*(?:\n[ \t].*)*)"
)


def parse_headers(data: bytes) -> dict[str, list[str]]:
    """The headers that compat uses, by lower-case name. `email` takes seven times as long."""
    data = data.lstrip()
    end = _END_OF_HEADERS.search(data)
    text = data[: end.start() if end else None].decode("utf-8-sig", "replace")
    headers: dict[str, list[str]] = {}
    for name, value in _WANTED.findall(f"\n{text}"):
        headers.setdefault(name.lower(), []).append(" ".join(value.split()))
    return headers


def parse_requires_txt(text: str) -> list[str]:
    """Requires-Dist lines for a requires.txt, whose `[extra:marker]` sections become markers."""
    lines = []
    marker = ""
    for line in map(str.strip, text.splitlines()):
        if line.startswith("[") and line.endswith("]"):
            extra, _, condition = line[1:-1].partition(":")
            parts = [f"({condition})" if condition else "", f'extra == "{extra}"' if extra else ""]
            marker = " and ".join(filter(None, parts))
        elif line and not line.startswith("#"):
            lines.append(f"{line} ; {marker}" if marker else line)
    return lines
