"""The uv, Poetry, PDM or Pipenv project that a file or an environment belongs to."""

from __future__ import annotations

import base64
import hashlib
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from compat.apply.commands import installed_by
from compat.inputs.manifest import Entry, Manifest
from compat.inputs.read import read_input
from compat.knowledge.matrix import Matrix
from compat.model.errors import CompatError
from compat.model.target import Target
from compat.model.text import STDIN
from compat.predict.select import select
from compat.text import decode_paths, read_document

# Each tool's project file and lock.
FILES = {
    "uv": ("pyproject.toml", "uv.lock"),
    "poetry": ("pyproject.toml", "poetry.lock"),
    "pdm": ("pyproject.toml", "pdm.lock"),
    "pipenv": ("Pipfile", "Pipfile.lock"),
}


@dataclass(frozen=True)
class Project:
    """A folder whose lock decides what its environment holds."""

    tool: str
    folder: Path
    matrix: Matrix

    @property
    def file(self) -> Path:
        return self.folder / FILES[self.tool][0]

    @property
    def lock(self) -> Path:
        return self.folder / FILES[self.tool][1]

    @cached_property
    def manifest(self) -> Manifest:
        return self._read(self.file)

    def locked(self, target: Target) -> dict[str, list[Entry]]:
        """What the lock now has for a target, in any group. Extras may each have a version."""
        lock = self._read(self.lock)
        selection = select(lock, target, lock.groups)
        found: dict[str, list[Entry]] = {}
        for entry in (*selection.certain, *selection.uncertain):
            if not entry.constraint_only:
                found.setdefault(entry.name, []).append(entry)
        return found

    def _read(self, path: Path) -> Manifest:
        content = read_input(read_document(str(path)), self.matrix, {})
        if isinstance(content, Target):
            raise CompatError(f"{path}: not a file that {self.tool} reads")
        return content


def project_of_file(manifest: Manifest, target: Target, matrix: Matrix) -> Project | None:
    """The project of a project file that has a lock, or of a lock that has its project file."""
    name = manifest.documents[0].name
    if name == STDIN:
        return None
    found = [p for p in _projects_in(Path(name).parent, matrix) if Path(name) in (p.file, p.lock)]
    return _first_readable(sorted(found, key=lambda p: p.tool != manifest.installer), target)


def project_of_environment(target: Target, matrix: Matrix) -> Project | None:
    """The project whose tool would install into this environment."""
    if target.interpreter is None or target.interpreter.kind != "venv":
        return None
    prefix, here = Path(target.interpreter.prefix), Path.cwd()
    folders = dict.fromkeys((prefix.parent, *_named_by(prefix), here, *here.parents))
    found = (p for folder in folders for p in _projects_in(_as_typed(folder, here), matrix))
    used = Counter(installed_by(r).lower().partition(" ")[0] for r in target.packages.values())
    owners = [project for project in found if _owns(project, prefix, used)]
    return _first_readable(sorted(owners, key=lambda project: -used[project.tool]), target)


def _as_typed(folder: Path, here: Path) -> Path:
    return folder.relative_to(here) if folder.is_relative_to(here) else folder


def _projects_in(folder: Path, matrix: Matrix) -> Iterator[Project]:
    projects = (Project(tool, folder, matrix) for tool in FILES)
    return (p for p in projects if os.path.isfile(p.lock) and os.path.isfile(p.file))


def _first_readable(projects: list[Project], target: Target) -> Project | None:
    """A project or lock that cannot be read is reported when it is itself checked."""
    for project in projects:
        try:
            if project.manifest.kind in ("pyproject", "pipfile"):
                project.locked(target)
                return project
        except CompatError:
            continue
    return None


def _path_in(file: Path) -> list[Path]:
    """The path that a one-line file holds, if there is such a file."""
    return [Path(decode_paths(file.read_bytes().strip()))] if os.path.isfile(file) else []


def _named_by(prefix: Path) -> list[Path]:
    """Pipenv writes a project's folder into its environment."""
    return _path_in(prefix / ".project")


def usual_environment(project: Project) -> Path:
    """Where the tool keeps the environment. Poetry and Pipenv may keep it in a cache instead."""
    if project.tool == "uv":
        return project.folder / (os.environ.get("UV_PROJECT_ENVIRONMENT") or ".venv")
    chosen = _path_in(project.folder / ".pdm-python") if project.tool == "pdm" else []
    return chosen[0].parent.parent if chosen else project.folder / ".venv"


def _owns(project: Project, prefix: Path, used: Counter[str]) -> bool:
    if usual_environment(project).resolve() == prefix.resolve():
        return True
    folder = project.folder.resolve()
    if project.tool == "pipenv":
        return folder in (named.resolve() for named in _named_by(prefix))
    if project.tool != "poetry":
        return False
    # Poetry names an environment after its project's folder, and otherwise takes the active one.
    digest = hashlib.sha256(os.fsencode(os.path.normcase(folder))).digest()
    if f"-{base64.urlsafe_b64encode(digest).decode()[:8]}-py" in prefix.name:
        return True
    is_active = Path(os.environ.get("VIRTUAL_ENV") or os.devnull).resolve() == prefix.resolve()
    is_of_another = prefix.parent.name == "virtualenvs" or any(
        _projects_in(prefix.parent, project.matrix)
    )
    return is_active and used["poetry"] > 0 and not is_of_another
