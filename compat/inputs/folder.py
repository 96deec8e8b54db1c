"""The files of a folder that say what gets installed."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from typing import TYPE_CHECKING

from compat.inputs.kinds import is_dockerfile
from compat.model.errors import CompatError
from compat.text import LARGEST_FILE, read_document

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

MOST_FOUND = 500
_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "pylock.*.toml")
_PROJECTS = ("pyproject.toml", "pipfile", "pipfile.lock")
_SETUP = ("setup.py", "setup.cfg")
_CONDA = ("environment*.y*ml", "conda*.y*ml", "env.y*ml")
_REQUIREMENTS = ("*requirements*.txt", "*requirements*.in", "requirements*.lock")
_CONDA_LOCKS = ("*conda-lock.y*ml", "conda-*.lock")
_SUBFOLDER = "requirements"
_MODEL = "mlmodel"
# What is made from each file, and stands in for it.
_MADE_FROM = {
    "pyproject.toml": (*_LOCKS, "pixi.lock"),
    "pipfile": ("pipfile.lock",),
    "pixi.toml": ("pixi.lock",),
    **dict.fromkeys(("environment.yml", "environment.yaml"), ("conda-lock.y*ml",)),
}
# The files that are looked for at any depth, and those of them that must hold a sign to count.
_ANYWHERE = (*_CONDA, *_CONDA_LOCKS, "pixi.toml", "pixi.lock", _MODEL)
_SIGNS = {
    "*.py": re.compile(rb"(?m)^(?:\xef\xbb\xbf)?# /// script"),
    "*.ipynb": re.compile(rb"(?:pip3?|conda|mamba)(?: +-[\w-]+)* +install\b"),
    "*.y*ml": re.compile(rb"(?ms)\A(?=.*^channels:).*^dependencies:"),
    "*.lock": re.compile(rb"(?m)^@EXPLICIT"),
    "*.txt": re.compile(rb"(?m)^@EXPLICIT"),
    "pyproject.toml": re.compile(rb"(?m)^\[tool\.pixi\b"),
}
_NOT_OWN = (
    "node_modules",
    "site-packages",
    "__pycache__",
    "mlruns",
    "third*party",
    "3rdparty",
    "vendor",
)
_HIDDEN_BUT_OWN = (".devcontainer", ".docker")
_OF_ANOTHER = (".git", "pyvenv.cfg", "conda-meta")  # What marks a repository or an environment.


def files_in(folder: str) -> list[str]:
    """Its own requirements, project, lock and conda files, or else its snapshots.

    A lock says what is really installed, so the file that it was made from is left out.
    """
    if os.path.isfile(os.path.join(folder, "pyvenv.cfg")):
        raise CompatError(f"{folder}: this is an environment; check it with --python {folder}")
    return _listing(folder) or _matching(folder, ("*.json",))


def _listing(folder: str) -> list[str]:
    if model := _matching(folder, (_MODEL,)):
        return model  # Its other files say the same in other ways.
    found = _matching(folder, (*_LOCKS, *_PROJECTS, *_CONDA, *_REQUIREMENTS))
    below = os.path.join(folder, _SUBFOLDER)
    if os.path.isdir(below):
        found += _matching(below, ("*.txt", "*.in"))
    made = {path: as_installed(path) for path in found if "constraints" not in _name(path)}
    return [*dict.fromkeys(lock for path, lock in made.items() if lock == path or lock not in made)]


def other_files_in(folder: str, excluded: Sequence[str] = ()) -> list[str]:
    """The folder's setup.py, and its Dockerfiles, notebooks, scripts and conda files at any depth.

    Where it has no requirements or project of its own, also those of the folders below it.
    """
    own, found = _listing(folder), _setup_in(folder)
    is_project = bool(own or found)
    for parent, names in _walk(folder, excluded):
        paths = [os.path.normpath(os.path.join(parent, name)) for name in names]
        if models := [path for path in paths if _name(path) == _MODEL]:
            found += models
            continue
        found += map(as_installed, filter(_is_found_anywhere, paths))
        if not is_project:
            found += (path for path in (*_listing(parent), *_setup_in(parent)) if path in paths)
        if len(found) > MOST_FOUND:
            raise CompatError(
                f"{folder}: more than the limit of {MOST_FOUND} files to check; "
                "name some, or leave some out with --exclude"
            )
    return [path for path in dict.fromkeys(found) if path not in own]


def _setup_in(folder: str) -> list[str]:
    """One of setuptools' files, which leads to the other. A lock stands in for them."""
    return [] if _matching(folder, _LOCKS) else _matching(folder, _SETUP)[-1:]


def _is_found_anywhere(path: str) -> bool:
    name = _name(path)
    if is_dockerfile(name) or any(fnmatch(name, pattern) for pattern in _ANYWHERE):
        return True
    sign = next((sign for pattern, sign in _SIGNS.items() if fnmatch(name, pattern)), None)
    if sign is None or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:  # Without zeros, UTF-16 is as good as ASCII.
        start = file.read(LARGEST_FILE if name.endswith((".ipynb", ".toml")) else 2**13)
    return bool(sign.search(start.replace(b"\0", b"").lstrip(b"\xff\xfe").replace(b"\r", b"\n")))


def _walk(top: str, excluded: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Each folder of the project with its files, less what Git ignores and what is `excluded`."""

    queue: list[tuple[str, list[tuple[str, GitIgnoreSpec]]]] = [(top, [(top, _spec(excluded))])]
    for parent, rules in queue:
        if os.path.isfile(ignore := os.path.join(parent, ".gitignore")):
            rules = [*rules, (parent, _spec(read_document(ignore).lines))]
        entries = (
            sorted(os.scandir(parent), key=lambda e: e.name) if os.access(parent, os.R_OK) else []
        )
        if parent != top and any(entry.name in _OF_ANOTHER for entry in entries):
            continue
        names = []
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            relative = ((os.path.relpath(entry.path, base), spec) for base, spec in rules)
            if any(spec.match_file(f"{path}/" if is_folder else path) for path, spec in relative):
                continue
            if is_folder and _is_own(entry.name):
                queue.append((entry.path, rules))
            elif entry.is_file():
                names.append(entry.name)
        yield parent, names


def _spec(patterns: Sequence[str]) -> GitIgnoreSpec:
    """Git passes over a pattern that it cannot read."""
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(
        p for p in patterns if p.strip() != "!" and not p.rstrip().endswith("\\")
    )


def _is_own(name: str) -> bool:
    if name.startswith("."):
        return name in _HIDDEN_BUT_OWN
    return not any(fnmatch(name.lower(), pattern) for pattern in _NOT_OWN)


def as_installed(path: str) -> str:
    """The lock or compiled file that is made from a file, if it is beside it; else that file."""
    if path.endswith(".in") and os.path.isfile(compiled := f"{path[:-3]}.txt"):
        return compiled
    if not ((made := _MADE_FROM.get(_name(path))) and os.path.isfile(path)):
        return path
    return next(iter(_matching(os.path.dirname(path) or ".", made)), path)


def _name(path: str) -> str:
    return os.path.basename(path).lower()


def _matching(folder: str, patterns: tuple[str, ...]) -> list[str]:
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        raise CompatError(f"{folder}: {error.strerror}") from error
    wanted = (name for name in names if any(fnmatch(name.lower(), p) for p in patterns))
    paths = (os.path.normpath(os.path.join(folder, name)) for name in wanted)
    return [path for path in paths if os.path.isfile(path)]
