"""pyproject.toml: the project, its extras and groups, and the tables of uv, Poetry and PDM."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any, Literal

from compat.index.options import label_of
from compat.inputs.formats.poetry import add_poetry_tables
from compat.inputs.formats.requirements import MOST_LINES, SETUP_FILES, RequirementsReader
from compat.inputs.formats.setuptools import add_setup
from compat.inputs.formats.uv_tables import add_uv_tables
from compat.inputs.manifest import Entry, Manifest, all_of
from compat.inputs.structured import Places, listed, parse_toml, string, table, tables
from compat.model.errors import CompatError
from compat.model.release import Location
from compat.model.target import NotChecked
from compat.model.versions import ANY_VERSION, normalize_name, parse_specifier
from compat.text import Document, read_document

_LISTING_KEYS = {
    "": ("dependency-groups",),
    "project": ("dependencies", "optional-dependencies"),
    "tool.poetry": ("dependencies", "dev-dependencies"),
}
_OTHER_TOOLS_KEYS = ("requires", "requirements", "install_requires", "install-requires")


def read_pyproject(document: Document, data: dict[str, Any], *, follow: bool = True) -> Manifest:
    """Read a project. Without `follow`, the other projects that it names are left unread."""
    manifest = Manifest("pyproject", [document])
    places = Places.in_toml(document)
    project, tool = table(data, "project"), table(data, "tool")
    manifest.requires_python = parse_specifier(string(project, "requires-python")) or ANY_VERSION
    includes: dict[str, list[tuple[str, str]]] = {}  # Each group's, with the marker of each.
    for section, name, lines in requirement_lists(data):
        group = normalize_name(name)
        for line in listed(lines):
            if included := string(table(line), "include-group"):
                includes.setdefault(group, []).append((normalize_name(included), ""))
            else:
                manifest.add(line, places.take(line, section), group=group)
    for name, lines in table(tool, "pdm", "dev-dependencies").items():
        reader = RequirementsReader(manifest, add_local_project, normalize_name(name))
        if follow:
            for line in listed(lines):
                reader.read_line(str(line), places.take(line, "tool.pdm.dev-dependencies"))
    add_poetry_tables(manifest, table(tool, "poetry"), places)
    name = _add_dynamic(manifest, data, places, follow) or string(project, "name")
    _include_groups(manifest, normalize_name(name), includes)
    add_uv_tables(manifest, table(tool, "uv"), places)
    for name in table(tool, "pdm", "resolution", "overrides"):
        manifest.add(name, places.take(name), constraint_only=True, overrides=True)
    _add_pdm_sources(manifest, sources := tables(table(tool, "pdm").get("source")))
    of_pdm: Literal["", "pdm"] = "pdm" if sources else ""
    manifest.installer = "uv" if "uv" in tool else "poetry" if "poetry" in tool else of_pdm
    manifest.misspelt += _misspelt_keys(data, places)
    return manifest


def read_setup(document: Document, *, follow: bool = True) -> Manifest:
    """Read the project of a setup.py or a setup.cfg."""
    path = os.path.join(os.path.dirname(document.name), "pyproject.toml")
    if os.path.basename(document.name) in SETUP_FILES and os.path.isfile(path):
        data = parse_toml(project := read_document(path))
        if "project" in data:  # That decides, and tells what is left to these.
            return read_pyproject(project, data, follow=follow)
    return read_setup_alone(document)


def read_setup_alone(document: Document) -> Manifest:
    """Read a setup.py or a setup.cfg, with the other of the two."""
    manifest = Manifest("setup", [document])
    _include_groups(manifest, normalize_name(add_setup(manifest, _no_project) or ""), {})
    return manifest


def _no_project(*_: object) -> bool:
    """Refuse a local project, since setuptools' requirement files cannot name a folder."""
    return False


def requirement_lists(data: dict[str, Any]) -> Iterator[tuple[str, str, Any]]:
    """Each list of standard requirements, after its table's name and its extra's or group's."""
    yield "project", "", table(data, "project").get("dependencies")
    for section in ("project.optional-dependencies", "dependency-groups"):
        yield from ((section, *item) for item in table(data, *section.split(".")).items())
    yield "tool.uv", "dev", table(data, "tool", "uv").get("dev-dependencies")


def add_local_project(
    manifest: Manifest, document: Document, extras: Sequence[str], marker: str
) -> bool:
    """Add what `-e .[extras]` installs. False where the file does not state it."""
    is_toml = document.name.endswith(".toml")
    data = parse_toml(document) if is_toml else {}
    paths = (os.path.join(os.path.dirname(document.name), name) for name in SETUP_FILES)
    if "project" in data or table(data, "tool", "poetry"):
        project = read_pyproject(document, data, follow=False)
    elif path := next(filter(os.path.isfile, paths), None):
        project = read_setup(read_document(path), follow=False)
    else:
        return False
    chosen = {"", *map(normalize_name, extras)}
    manifest.documents += project.documents
    manifest.entries += (
        replace(entry, group="", index="", marker=all_of(marker, entry.marker))
        for entry in project.entries
        if entry.group in chosen and not entry.constraint_only
    )
    manifest.unreadable += project.unreadable
    manifest.unknown += project.unknown
    named = chosen | {"*"} if extras else ()
    manifest.unknown += (item for item, extra in project.unknown_extras.items() if extra in named)
    return True


def _misspelt_keys(data: dict[str, Any], places: Places) -> Iterator[tuple[Location, str, str]]:
    """The keys that look like one which lists dependencies, and that no tool reads."""
    for section, known in _LISTING_KEYS.items():
        for key in table(data, *filter(None, section.split("."))):
            if key not in known:
                from difflib import get_close_matches

                near = get_close_matches(key.lower()[:80], known, 1, 0.8)
                if near or (section == "project" and key in _OTHER_TOOLS_KEYS):
                    yield places.take(key, section), key, (near or known)[0]


def _add_dynamic(manifest: Manifest, data: dict[str, Any], places: Places, follow: bool) -> str:
    """Add what the project leaves to setuptools. Returns its name, if setuptools' files tell it."""
    dynamic = table(data, "tool", "setuptools", "dynamic")
    by_group = {"": table(dynamic, "dependencies"), **table(dynamic, "optional-dependencies")}
    add_project = add_local_project if follow else _no_project
    for group, pointer in by_group.items():
        for name in listed(table(pointer).get("file")):
            place = places.take(name, "tool.setuptools.dynamic")
            RequirementsReader(manifest, add_project, normalize_name(group)).include(
                str(name), place
            )
    stated = by_group[""] or table(data, "tool", "poetry", "dependencies")
    is_open = "dependencies" in listed(table(data, "project").get("dynamic"))
    has_own = "project" in data or table(data, "tool", "poetry")
    is_in_place = os.path.basename(manifest.documents[0].name) == "pyproject.toml"
    if stated or (has_own and not is_open):
        return ""
    name = add_setup(manifest, _no_project) if is_in_place else None
    if name is None and is_open:
        reason = "its dependencies are dynamic, and only a build would tell them"
        manifest.unknown.append(NotChecked(manifest.documents[0].name, reason))
    return name or ""


def _include_groups(
    manifest: Manifest, project: str, includes: dict[str, list[tuple[str, str]]]
) -> None:
    """Copy into each group what it includes, by `include-group` or as `project[extra]`."""
    own: dict[str, list[Entry]] = {}
    for entry in manifest.entries:
        if entry.name == project:
            includes.setdefault(entry.group, []).extend((e, entry.marker) for e in entry.extras)
        else:
            own.setdefault(entry.group, []).append(entry)
    manifest.entries = [entry for entry in manifest.entries if entry.name != project]
    steps = 0
    for group in includes:
        reached, queue = {group}, list(includes[group])
        for other, marker in queue:
            if other in reached:
                continue
            reached.add(other)
            queue += ((name, all_of(marker, more)) for name, more in includes.get(other, ()))
            manifest.entries += (
                replace(e, group=group, marker=all_of(marker, e.marker)) for e in own.get(other, ())
            )
            steps += 1
            if max(steps, len(manifest.entries)) > MOST_LINES:
                name = manifest.documents[0].name
                raise CompatError(f"{name}: its groups hold more than {MOST_LINES:,} lines")


def _add_pdm_sources(manifest: Manifest, sources: list[dict[str, Any]]) -> None:
    """Add PDM's indexes. They are pooled, except for the packages that one of them claims."""
    for source in sources:
        url, claimed = string(source, "url"), [*map(str, listed(source.get("include_packages")))]
        manifest.indexes.names[url] = string(source, "name")
        if url and source.get("type") == "find_links":
            manifest.indexes.find_links.append(url)
        elif url and source.get("name") == "pypi":
            manifest.indexes.default = url
        elif url and not (claimed and label_of(url)):
            manifest.indexes.extra.append(url)
        manifest.entries = [
            replace(e, index=url) if any(fnmatchcase(e.name, p) for p in claimed) else e
            for e in manifest.entries
        ]
