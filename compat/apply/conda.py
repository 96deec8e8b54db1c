"""The commands that change packages which conda, mamba or micromamba installed."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from compat.apply.commands import Command
from compat.inputs.conda import distribution_name
from compat.knowledge.matrix import Matrix
from compat.model.target import Target
from compat.model.versions import normalize_name
from compat.plan.outcome import Change

_PROGRAMS = ("conda", "mamba", "micromamba")
_CHANNEL = re.compile(r"(?:https://conda\.anaconda\.org/)?([\w-]+)(?:/(?:noarch|\w+-\w+))?/?")


def conda_program() -> str:
    """The first that is installed. A shell's own function sets a variable, and is on no PATH."""
    for variable in ("CONDA_EXE", "MAMBA_EXE"):
        if (name := Path(os.environ.get(variable, "")).stem) in _PROGRAMS:
            return name
    return next(filter(shutil.which, _PROGRAMS), "conda")


def conda_commands(target: Target, changes: Sequence[Change], matrix: Matrix) -> Iterator[Command]:
    """A package whose new build only a vendor's index has is removed, and left to pip."""
    prefix = target.interpreter.prefix if target.interpreter else None
    program = conda_program() if prefix else "conda"
    where = ["--prefix", prefix] if prefix else []
    records = {
        change.name: _records(change.name, prefix, matrix) or {_usual_name(change.name, matrix): ""}
        for change in changes
    }
    moved = [c for c in changes if c.new and c.new.version and not c.index]
    if removed := [name for c in changes if c not in moved for name in records[c.name]]:
        yield [program, "remove", *where, "--force", *removed]  # Its dependents stay.
    channels = dict.fromkeys(ch for c in moved for ch in records[c.name].values() if ch)
    pins = [f"{name}={c.versions[1]}" for c in moved for name in records[c.name]]
    if pins:
        yield [program, "install", *where, *(w for ch in channels for w in ("-c", ch)), *pins]


def _records(name: str, prefix: str | None, matrix: Matrix) -> dict[str, str]:
    """The environment's conda packages of a distribution, each with its public channel."""
    found = {}
    for path in sorted(Path(prefix, "conda-meta").glob("*-*-*.json")) if prefix else ():
        package = path.name.rsplit("-", 2)[0]
        if distribution_name(package, matrix) == name:
            try:
                channel = _CHANNEL.fullmatch(json.loads(path.read_bytes())["channel"])
            except (OSError, ValueError, KeyError, TypeError):
                channel = None
            found[package] = channel[1] if channel else ""
    return found


def _usual_name(name: str, matrix: Matrix) -> str:
    """conda's name for a distribution. One such as `dask-core` is only a part of `dask`."""
    aliases = (
        alias for alias, meant in matrix.conda.names.items() if normalize_name(meant) == name
    )
    return next((alias for alias in aliases if not alias.startswith(f"{name}-")), name)
