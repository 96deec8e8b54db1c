"""The project beside a lock, a compiled file or an environment: what that was made from."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import replace

from packaging.version import Version

from compat.inputs.formats.pipenv import read_pipfile
from compat.inputs.formats.pyproject import add_local_project, read_pyproject
from compat.inputs.formats.requirements import read_requirements
from compat.inputs.formats.uv_tables import add_uv_limits
from compat.inputs.manifest import Entry, Manifest
from compat.inputs.structured import Places, parse_toml
from compat.model.errors import CompatError
from compat.model.text import STDIN
from compat.model.versions import ANY_VERSION, within
from compat.text import read_document

_PROJECT_OF = {
    **dict.fromkeys(("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml"), "pyproject.toml"),
    "Pipfile.lock": "Pipfile",
}
_OVERRIDE_FILE = re.compile(r"--overrides?[= ](\S+)")
# What compilers leave out of their output.
_UNEMITTED = ("setuptools", "pip", "wheel", "distribute")
_LEAVES_OUT = re.compile(r"--(?:no-emit-package|unsafe-package|exclude)\b(?!-)")


def with_project(manifest: Manifest) -> Manifest:
    """A generated file with its source, and with the overrides that it was made under."""
    name = manifest.documents[0].name
    if name == STDIN or not manifest.regenerate:
        return manifest
    folder, base = os.path.split(name)
    base = re.sub(r"^pylock\.[^.]+\.toml$", "pylock.toml", base)
    source = _PROJECT_OF.get(base, "") if manifest.kind == "lock" else _compiled_from(manifest)
    project = _read(os.path.join(folder, source)) if source else None
    is_pyproject = project and source == "pyproject.toml"
    overrides = overrides_in(folder, project if is_pyproject else None)
    for path in _OVERRIDE_FILE.findall(manifest.regenerate):
        stated = _read(os.path.join(folder, os.path.basename(path))) or _read(path)
        if stated:
            overrides += stated.entries
    # They explain the pins, and choose none.
    deliberate = (
        replace(entry, specifier=ANY_VERSION, url="", constraint_only=True, overrides=True)
        for entry in overrides
    )
    return replace(manifest, project=project, entries=[*manifest.entries, *deliberate])


def overrides_in(folder: str, project: Manifest | None = None) -> list[Entry]:
    """The overrides and exclusions in a folder's pyproject.toml and uv.toml."""
    project = project or _read(os.path.join(folder, "pyproject.toml"))
    found = Manifest("pyproject", [], list(project.entries) if project else [])
    if os.path.isfile(path := os.path.join(folder, "uv.toml")):
        document = read_document(path)
        add_uv_limits(found, parse_toml(document), Places.in_toml(document))
    return [entry for entry in found.entries if entry.overrides]


def unmet_lines(manifest: Manifest) -> Iterator[tuple[Entry, list[Version]]]:
    """The project's lines that its generated file does not meet, with the versions that it has."""
    if manifest.project is None:
        return
    locked: dict[str, list[Entry]] = {}
    for entry in manifest.entries:
        locked.setdefault(entry.name, []).append(entry)
    every_group = manifest.regenerate in ("uv lock", "poetry lock", "pipenv lock")
    for line in manifest.project.entries:
        entries = locked.get(line.name, [])
        if line.constraint_only or line.marker or (line.group and not every_group):
            continue
        if any(entry.overrides or entry.url for entry in (line, *entries)):
            continue
        pins = [entry.pin for entry in entries if entry.pin]
        if not entries:
            omitted = line.name in _UNEMITTED or _LEAVES_OUT.search(manifest.regenerate or "")
            if not omitted:
                yield line, []
        elif pins and not any(within(pin, line.specifier) for pin in pins):
            yield line, sorted(set(pins))


def _compiled_from(manifest: Manifest) -> str:
    """The name of the `.in` file that a requirements file was compiled from, if it says so."""
    source = os.path.splitext(os.path.basename(manifest.documents[0].name))[0] + ".in"
    words = map(os.path.basename, (manifest.regenerate or "").split())
    return source if source in words or manifest.regenerate == "pip-compile" else ""


def _read(path: str) -> Manifest | None:
    """A neighbour, unless it is missing or faulty: it is checked when it is itself the INPUT."""
    if not os.path.isfile(path):
        return None
    try:
        document = read_document(path)
        if path.endswith(".toml"):
            return read_pyproject(document, parse_toml(document))
        if path.endswith("Pipfile"):
            return read_pipfile(document, parse_toml(document))
        return read_requirements(document, add_local_project)
    except CompatError:
        return None
