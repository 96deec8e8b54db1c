"""The formats that compat knows and cannot read whole. Half of one would give a false verdict."""

from __future__ import annotations

import os
import re
from fnmatch import fnmatch

from compat.model.errors import CompatError
from compat.text import Document

_LOOKED_AT = 2**16
_INSTEAD = "check the environment that it makes, or that environment's `conda list` or `pip freeze`"
# What each is, the names that it goes by, and a text that only it has.
_FORMATS = (
    (
        "a Dockerfile",
        ("dockerfile", "*.dockerfile", "containerfile"),
        r"(?ms)^FROM \S+.{0,20000}?^RUN ",
    ),
    ("a notebook", ("*.ipynb",), r'(?m)^ {0,8}"nbformat": ?\d'),
    ("a script with inline metadata", (), r"(?m)^# /// script$"),
    ("a conda-lock file", ("*conda-lock.y*ml",), r"(?m)^ {0,4}manager: (?:conda|pip)$"),
    ("a pixi lock", ("pixi.lock",), r"(?m)^ {0,8}- conda: https?://"),
    (
        "a pixi project",
        ("pixi.toml",),
        r"(?m)^\[(?:tool\.pixi\.(?:[\w.-]{0,200}[.-])?|pypi-)dependencies\]",
    ),
)


def refuse_unread(document: Document) -> None:
    """Raise CompatError for a file of such a format."""
    name = os.path.basename(document.name).lower()
    if name in ("setup.py", "setup.cfg"):
        raise CompatError(
            f"{document}: compat runs no build; check a requirements, project or lock file, "
            "or the environment in which the project is installed"
        )
    head = document.text[:_LOOKED_AT]
    for what, names, sign in _FORMATS:
        if any(fnmatch(name, pattern) for pattern in names) or re.search(sign, head):
            raise unread(document, what)


def unread(document: Document, what: str) -> CompatError:
    return CompatError(f"{document}: this is {what}, which compat cannot read whole; {_INSTEAD}")
