"""Add to sys.path what .pth files would add, by reading them and running nothing."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from compat.text import decode_paths

# Code that may put further distributions in reach. easy_install's `sys.__plen` only reorders.
_CHANGES_PATH = re.compile(r"addsitedir|sys\.path\s*(?:\.(?:insert|append|extend)|\+?=[^=])")
_LARGEST_FILE = 2**20


@dataclass(frozen=True)
class SearchPath:
    entries: tuple[str, ...]
    hooks: tuple[str, ...]  # Files with start-up code that may add more.


def _lines(path: str) -> list[str]:
    try:
        with open(path, "rb") as file:
            return decode_paths(file.read(_LARGEST_FILE).removeprefix(b"\xef\xbb\xbf")).splitlines()
    except OSError:
        return []


def _startup_files(site: str) -> Iterator[str]:
    try:
        names = sorted(os.listdir(site))
    except OSError:
        return
    for name in names:
        if (name.endswith(".pth") and name[0] != ".") or name == "sitecustomize.py":
            yield os.path.join(site, name)


def expand_search_path(path: Sequence[str], site_dirs: Sequence[str]) -> SearchPath:
    """The path with each site folder followed by the folders that its .pth files name."""
    entries: list[str] = []
    hooks: list[str] = []
    for entry in path:
        entries.append(entry)
        if entry in site_dirs:
            for file in _startup_files(entry):
                for line in _lines(file):
                    if file.endswith(".py") or line.startswith(("import ", "import\t")):
                        if _CHANGES_PATH.search(line):
                            hooks.append(file)
                    elif line.strip() and not line.startswith("#") and "\0" not in line:
                        added = os.path.normpath(os.path.join(entry, line.rstrip()))
                        if os.path.exists(added):
                            entries.append(added)
    return SearchPath(tuple(dict.fromkeys(entries)), tuple(dict.fromkeys(hooks)))
