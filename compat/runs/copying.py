"""Copy an installed distribution into another environment, so that no index need have it."""

from __future__ import annotations

import contextlib
import csv
import os
import re
import shutil
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from compat.installed.records import owned_files
from compat.model.errors import CompatError
from compat.model.release import Installation, Release
from compat.model.target import Target

_LARGE = 8 * 2**20  # Such a file is linked: it is a library, which nothing writes to.
_SHEBANG = re.compile(rb"#!(?:/bin/sh\n'''exec' .*\n' '''|.*python.*)\n")


def can_copy(release: Release) -> bool:
    """Whether its files are listed, or it is a checkout that a line on the path can serve."""
    where = release.installation
    if where is None or not where.metadata:
        return False
    if not os.path.isfile(os.path.join(where.metadata, "RECORD")):
        return where.editable
    # Windows keeps the path of Python inside each script's launcher, so a wheel has to make those.
    has_launchers = any(file.endswith(".exe") and "Scripts/" in file for file in owned_files(where))
    return where.editable or bool(release.origin) or not has_launchers


def copy_distribution(release: Release, into: Target) -> None:
    """Copy its files, with its scripts pointed at the other Python."""
    source, python = release.installation, into.interpreter
    assert source and python
    site, prefix = Path(python.site_packages), Path(python.prefix)
    try:
        if not os.path.isfile(os.path.join(source.metadata, "RECORD")):
            (site / f"{release.name}.pth").write_text(f"{source.site}\n", encoding="utf-8")
            return
        copied = []
        tag = f"cpython-{into.python.major}{into.python.minor}" if into.python else ""
        for file in _with_bytecode(owned_files(source), tag):
            old, new = Path(source.site, file), _place(file, site, prefix)
            if new and old.is_file():
                _copy(old, new, python.executable if file.startswith("../") else None)
                copied.append(os.path.relpath(new, site).replace(os.sep, "/"))
        _write_record(source, site, copied)
    except OSError as error:
        raise CompatError(f"cannot copy {release} to try it: {error.strerror}") from error


def _place(file: str, site: Path, prefix: Path) -> Path | None:
    """Where a listed file goes. None for one outside the environment, which must not be listed."""
    path = PurePosixPath(file)
    if path.is_absolute() or ":" in file:
        return None
    outside = [part for part in path.parts if part != ".."]
    return prefix.joinpath(*outside) if ".." in path.parts else site / path


def _copy(old: Path, new: Path, python: str | None) -> None:
    if python and new.name in ("python", "python3", "pyvenv.cfg"):
        return
    new.parent.mkdir(parents=True, exist_ok=True)
    new.unlink(missing_ok=True)  # Another distribution may own it too, and it may be a link.
    if old.stat().st_size >= _LARGE:
        with contextlib.suppress(OSError):
            os.link(old, new)
            return
    shutil.copy2(old, new)
    if python and (shebang := _SHEBANG.match(text := new.read_bytes())):
        # A shell starts it, since the path may be too long for `#!` or have a space.
        start = f"#!/bin/sh\n'''exec' \"{python}\" \"$0\" \"$@\"\n' '''\n"
        new.unlink()
        new.write_bytes(os.fsencode(start) + text[shebang.end() :])
        new.chmod(0o755)


def _with_bytecode(files: Collection[str], tag: str) -> set[str]:
    """Those files and what Python has compiled of them, since that is most of a first import."""
    sources = (PurePosixPath(file) for file in files if file.endswith(".py"))
    compiled = (f"{path.parent}/__pycache__/{path.stem}.{tag}.pyc" for path in sources)
    return {*files, *compiled}


def _write_record(source: Installation, site: Path, files: list[str]) -> None:
    record = site / os.path.basename(source.metadata) / "RECORD"
    record.parent.mkdir(exist_ok=True)
    record.unlink(missing_ok=True)
    with record.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        csv.writer(file).writerows((name, "", "") for name in files)
