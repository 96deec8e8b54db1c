"""Whether an extension module may define a name, going by the strings in it."""

from __future__ import annotations

from compat.model.modules import is_extension
from compat.symbols import cython
from compat.symbols.disk import Disk

# The compilers whose strings do not end in a NUL.
_RUN_TOGETHER = (b"pyo3", b"/rustc/", b"mypyc", b"Nuitka", b"Go build")


def lacks(path: str, name: str, disk: Disk) -> bool:
    """Whether it surely lacks a name. Only Cython's string table proves that."""
    try:
        with disk.mapped(path) as data:
            return cython.lacks(data, name)
    except (OSError, ValueError):
        return False


def spells(path: str, name: str, disk: Disk) -> bool:
    """Whether it has the name among its strings, or cannot be searched."""
    try:
        with disk.mapped(path) as data:
            if not data or data.find(name.encode() + b"\0") >= 0:
                return True
            if data.find(b"cython_runtime") >= 0:
                return not cython.lacks(data, name)
            return data.find(name.encode()) >= 0 and any(data.find(s) >= 0 for s in _RUN_TOGETHER)
    except (OSError, ValueError):
        return True


def contains(path: str, text: str, disk: Disk) -> bool:
    """Whether a text is anywhere in it. Of those too large to fetch, a module may have any."""
    if (member := disk.member(path)) and not member.is_affordable:
        return is_extension(member.name)
    try:
        with disk.mapped(path) as data:
            return data.find(text.encode()) >= 0
    except (OSError, ValueError):
        return False
