"""Read the Python version that a .python-version or a pyvenv.cfg states."""

from __future__ import annotations

import os
import re

from packaging.version import Version

from compat.text import read_document

_FIRST_LINE = r"\A(?:\s*#.*\n)*\s*(?:c?python[-@]?)?"


def python_version_in(path: str, before: str = _FIRST_LINE) -> Version | None:
    """The version after the pattern `before`: by default, on the first line that is no comment."""
    text = read_document(path, 2**16).text if os.path.isfile(path) else ""
    found = re.search(before + r"([23]\.\d{1,2}(?:\.\d{1,3})?)\b", text, re.ASCII)
    return Version(found[1]) if found else None
