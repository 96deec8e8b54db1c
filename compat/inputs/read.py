"""Read an INPUT. Its content decides what kind of file it is."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from functools import partial
from typing import Any

from compat.inputs.conflicts import conflict_at, merge_conflicts
from compat.inputs.formats.pyproject import add_local_project, read_setup
from compat.inputs.formats.requirements import SETUP_FILES, read_requirements
from compat.inputs.kinds import FileKind, kind_of, pixi_root
from compat.inputs.manifest import Manifest
from compat.inputs.structured import parse_json, parse_toml, table
from compat.knowledge.matrix import Matrix
from compat.model.errors import CompatError
from compat.model.target import Target
from compat.text import Document, read_document

MOST_UNREADABLE = 100

_JSON = re.compile(r'\s*(?:\{|\[\s*[{"\]]|\[\s*\[(?![A-Za-z]))')  # `[[source]]` is TOML.
_TOML_TABLE = re.compile(r"""^[ \t]{0,8}\[\[?[\w."' -]{1,200}\]\]?[ \t]*(?:#.*)?$""", re.MULTILINE)
_TOML_KEY = re.compile(r"""^[ \t]{0,8}[\w.-]{1,80} ?= ?["'\[{]""", re.MULTILINE)
_CONDA = re.compile(r"^dependencies:[ \t]*(?:[\[#].*)?$", re.MULTILINE)
_YAML_KEY = re.compile(r"^[\w-]+:(?: |$)", re.MULTILINE)
_PIN_FIRST = re.compile(r"\s*[\w.-]+==")
_STRUCTURED_NAMES = (".toml", "uv.lock", "poetry.lock", "pdm.lock", "pipfile")
_LISTS = (".txt", ".in")


def read_input(
    document: Document, matrix: Matrix, snapshots: dict[str, Target]
) -> Manifest | Target:
    """What a file asks for, or the existing environment that a snapshot or a paste describes.

    `snapshots` keeps those that were read, by their text, since a fleet's are mostly the same.
    """
    content = _read(document, matrix, snapshots)
    if isinstance(content, Manifest) and content.kind in ("recipe", "pixi", "setup", "script"):
        for part in (content, *content.other_parts):
            part.read_again = partial(_read_manifest, matrix=matrix)
    return content


def _read_manifest(document: Document, matrix: Matrix) -> Manifest:
    if isinstance(content := read_input(document, matrix, {}), Target):
        raise CompatError(f"{document}: not a file that an installer reads")
    return content


def _read(document: Document, matrix: Matrix, snapshots: dict[str, Target]) -> Manifest | Target:
    text, name = document.text, os.path.basename(document.name).lower()
    if '"compat_snapshot"' in text:
        from compat.inputs.snapshot import is_snapshot, read_snapshot

        if text in snapshots or is_snapshot(text):
            snapshots[text] = snapshots.get(text) or read_snapshot(text, document.name)
            return replace(snapshots[text], source=document.name)
    kind = kind_of(document)
    if conflicts := merge_conflicts(document):
        structured = kind or _JSON.match(text) or _TOML_TABLE.search(text) or _CONDA.search(text)
        if structured:  # Nothing else of it can be trusted.
            found = [conflict_at(document, lines) for lines in conflicts[:MOST_UNREADABLE]]
            return Manifest("requirements", [document], unreadable=found)
        return _within_limit(read_requirements(document, add_local_project))
    if kind:
        return _of_kind(kind, document, matrix)
    if name.endswith(".py"):
        raise NoDependencies(f"{document}: has no `# /// script` block; to check code, use --code")
    if name.endswith(_STRUCTURED_NAMES) and not _PIN_FIRST.match(text):
        return _from_toml(document, parse_toml(document))
    if _JSON.match(text):
        return _from_json(document, matrix)
    if _TOML_TABLE.search(text) and _TOML_KEY.search(text):
        try:
            return _from_toml(document, parse_toml(document))
        except CompatError:
            if paste := _as_paste(document, matrix, surely=True):
                return paste
            raise
    if _CONDA.search(text):
        from compat.inputs.formats.conda import read_environment

        return read_environment(document)
    if name.endswith((".yml", ".yaml")) and _YAML_KEY.search(text):
        raise NoDependencies(f"{document}: this YAML has no `dependencies`, and is not a lock file")
    return _from_lines(document, matrix)


def _of_kind(kind: FileKind, document: Document, matrix: Matrix) -> Manifest:
    def read(other: Document) -> Manifest:
        """A file that a command installs from."""
        if kind_of(other) in ("dockerfile", "notebook"):
            raise CompatError(f"{other}: not a file that an installer reads")
        return _read_manifest(other, matrix)

    match kind:
        case "dockerfile":
            from compat.inputs.recipes.dockerfile import read_dockerfile

            return read_dockerfile(document, matrix, read)
        case "notebook":
            from compat.inputs.recipes.notebook import read_notebook

            return read_notebook(document, matrix, read)
        case "setup":
            return read_setup(document)
    from compat.inputs.formats import conda, conda_locks, mlflow, script

    readers = {
        "script": script.read_script,
        "conda-lock": conda_locks.read_conda_lock,
        "pixi-lock": conda_locks.read_pixi_lock,
        "explicit": conda.read_explicit,
        "mlflow": mlflow.read_model,
        "python-env": mlflow.read_python_env,
    }
    return readers[kind](document)


def _from_lines(document: Document, matrix: Matrix) -> Manifest | Target:
    manifest = read_requirements(document, add_local_project)
    unreadable = [item for item in manifest.unreadable if item.place.file == document.name]
    mostly = len(unreadable) > len(manifest.entries)
    # A stray line in a list of requirements is a fault in it, even one that a bug report has too.
    is_stray = len(unreadable) == 1 and not mostly and document.name.lower().endswith(_LISTS)
    if unreadable and not is_stray and (paste := _as_paste(document, matrix, surely=not mostly)):
        return paste
    if manifest.unreadable and not (manifest.entries or manifest.unknown):
        place, reason, _ = manifest.unreadable[0]
        raise (NoDependencies if document.name.endswith((".yml", ".yaml")) else CompatError)(
            f"{place}: {reason}, and nothing else here names a package; "
            "expected a requirements, project or lock file, a snapshot or a list of packages"
        )
    return _within_limit(manifest)


def _within_limit(manifest: Manifest) -> Manifest:
    if len(manifest.unreadable) > MOST_UNREADABLE:
        place = manifest.unreadable[0].place
        raise CompatError(
            f"{place}: the first of more than {MOST_UNREADABLE} lines that are not requirements"
        )
    return manifest


def _as_paste(document: Document, matrix: Matrix, *, surely: bool) -> Target | None:
    from compat.inputs.pastes import is_paste, read_paste

    if surely and not is_paste(document.text):
        return None
    return read_paste(document.text, document.name, matrix)


def _from_json(document: Document, matrix: Matrix) -> Manifest | Target:
    # pip prints its notices below `pip list --format json`, which makes it no JSON.
    if "[notice]" in document.text and (paste := _as_paste(document, matrix, surely=True)):
        return paste
    data = parse_json(document)
    if table(data, "_meta"):
        from compat.inputs.formats.pipenv import read_pipfile_lock

        return read_pipfile_lock(document, data)
    is_list = isinstance(data, list) or '"build_string"' in document.text  # Or micromamba's.
    if is_list and (paste := _as_paste(document, matrix, surely=False)):
        return paste
    raise NoDependencies(f"{document}: this JSON is not a snapshot, Pipfile.lock or `pip list`")


def _from_toml(document: Document, data: dict[str, Any]) -> Manifest:
    from compat.inputs.formats import pdm_lock, pipenv, poetry_lock, pylock, pyproject, uv_lock

    if "lock-version" in data:
        return pylock.read_pylock(document, data)
    if "lock_version" in table(data, "metadata"):
        return pdm_lock.read_pdm_lock(document, data)
    if (root := pixi_root(data)) is not None:
        from compat.inputs.formats.pixi import read_pixi

        return read_pixi(document, data, root)
    if "content-hash" in table(data, "metadata"):
        return poetry_lock.read_poetry_lock(document, data)
    if isinstance(data.get("version"), int) and data.keys() & {"package", "requires-python"}:
        return uv_lock.read_uv_lock(document, data)
    if table(data, "packages") or table(data, "dev-packages") or "source" in data:
        return pipenv.read_pipfile(document, data)
    if data.keys() & {"project", "dependency-groups"} or table(data, "tool", "poetry"):
        return pyproject.read_pyproject(document, data)
    folder, name = os.path.split(document.name)
    paths = (os.path.join(folder, each) for each in SETUP_FILES if name == "pyproject.toml")
    if path := next(filter(os.path.isfile, paths), None):
        return read_setup(read_document(path))
    raise NoDependencies(
        f"{document}: has no [project], [dependency-groups] or [tool.poetry] table, "
        "and is not a lock file that compat reads"
    )


class NoDependencies(CompatError):
    """A valid file about something else, such as a pyproject.toml that only sets up tools."""
