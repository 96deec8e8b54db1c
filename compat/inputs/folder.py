"""The files of a folder that say what gets installed."""

from __future__ import annotations

import os
from fnmatch import fnmatch

from compat.model.errors import CompatError

_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "pylock.*.toml")
_PROJECTS = ("pyproject.toml", "pipfile", "pipfile.lock")
_CONDA = ("environment*.y*ml", "conda*.y*ml", "env.y*ml")
_REQUIREMENTS = ("*requirements*.txt", "*requirements*.in", "requirements*.lock")
_SUBFOLDER = "requirements"


def files_in(folder: str) -> list[str]:
    """Its requirements, project and lock files, or else its snapshots.

    A lock says what is really installed, so the file that it was made from is left out.
    """
    if os.path.isfile(os.path.join(folder, "pyvenv.cfg")):
        raise CompatError(f"{folder}: this is an environment; check it with --python {folder}")
    found = _matching(folder, (*_LOCKS, *_PROJECTS, *_CONDA, *_REQUIREMENTS))
    below = os.path.join(folder, _SUBFOLDER)
    if os.path.isdir(below):
        found += _matching(below, ("*.txt", "*.in"))
    names = {os.path.basename(path).lower() for path in found}
    locked = {"pipfile"} if "pipfile.lock" in names else set()
    if any(fnmatch(name, pattern) for name in names for pattern in _LOCKS):
        locked.add("pyproject.toml")
    kept = [
        path
        for path in found
        if (name := os.path.basename(path).lower()) not in locked
        and "constraints" not in name
        and not (path.endswith(".in") and f"{path[:-3]}.txt" in found)
    ]
    return kept or _matching(folder, ("*.json",))


def as_installed(path: str) -> str:
    """The lock or compiled file that is made from a file, if it is beside it; else that file."""
    folder, name = os.path.split(path)
    made = {"pyproject.toml": _LOCKS, "pipfile": ("pipfile.lock",)}.get(name.lower(), ())
    if name.endswith(".in") and os.path.isfile(compiled := f"{path[:-3]}.txt"):
        return compiled
    return (
        next(iter(_matching(folder or ".", made)), path) if made and os.path.isfile(path) else path
    )


def _matching(folder: str, patterns: tuple[str, ...]) -> list[str]:
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        raise CompatError(f"{folder}: {error.strerror}") from error
    wanted = (name for name in names if any(fnmatch(name.lower(), p) for p in patterns))
    paths = (os.path.normpath(os.path.join(folder, name)) for name in wanted)
    return [path for path in paths if os.path.isfile(path)]
