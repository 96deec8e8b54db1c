"""pyproject.toml: the project, its extras and groups, and the tables of uv, Poetry and PDM."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from compat.inputs.formats.poetry import add_poetry_tables
from compat.inputs.formats.requirements import MOST_LINES, RequirementsReader
from compat.inputs.manifest import Entry, Manifest, all_of, parse_wheel_name, pinned
from compat.inputs.structured import Places, listed, parse_toml, string, table, tables
from compat.model.errors import CompatError
from compat.model.target import NotChecked
from compat.model.versions import ANY_VERSION, normalize_name, parse_specifier
from compat.text import Document


def read_pyproject(document: Document, data: dict[str, Any], *, follow: bool = True) -> Manifest:
    """Read a project. Without `follow`, the requirements files that it names are left unread."""
    manifest = Manifest("pyproject", [document])
    places = Places.in_toml(document)
    project, tool = table(data, "project"), table(data, "tool")
    manifest.requires_python = parse_specifier(string(project, "requires-python")) or ANY_VERSION
    lists = [("project", "", project.get("dependencies"))]
    for section in ("project.optional-dependencies", "dependency-groups"):
        lists += [(section, *item) for item in table(data, *section.split(".")).items()]
    lists.append(("tool.uv", "dev", table(tool, "uv").get("dev-dependencies")))
    includes: dict[str, list[tuple[str, str]]] = {}  # Each group's, with the marker of each.
    for section, name, lines in lists:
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
    _add_dynamic(manifest, data, places, follow)
    _include_groups(manifest, normalize_name(string(project, "name")), includes)
    _add_uv_tables(manifest, table(tool, "uv"), places)
    return manifest


def add_local_project(
    manifest: Manifest, document: Document, extras: Sequence[str], marker: str
) -> bool:
    """Add what `-e .[extras]` installs. False where the file does not state it."""
    data = parse_toml(document)
    if "project" not in data and not table(data, "tool", "poetry"):
        return False
    project = read_pyproject(document, data, follow=False)
    chosen = {"", *map(normalize_name, extras)}
    manifest.documents.append(document)
    manifest.entries += (
        replace(entry, group="", index="", marker=all_of(marker, entry.marker))
        for entry in project.entries
        if entry.group in chosen and not entry.constraint_only
    )
    manifest.unreadable += project.unreadable
    manifest.unknown += project.unknown
    return True


def _add_dynamic(manifest: Manifest, data: dict[str, Any], places: Places, follow: bool) -> None:
    dynamic = table(data, "tool", "setuptools", "dynamic") if follow else {}
    by_group = {"": table(dynamic, "dependencies"), **table(dynamic, "optional-dependencies")}
    for group, pointer in by_group.items():
        for name in listed(table(pointer).get("file")):
            place = places.take(name, "tool.setuptools.dynamic")
            RequirementsReader(manifest, add_local_project, normalize_name(group)).include(
                str(name), place
            )
    stated = by_group[""] or table(data, "tool", "poetry", "dependencies")
    if "dependencies" in listed(table(data, "project").get("dynamic")) and not stated:
        reason = "its dependencies are dynamic, and only a build would tell them"
        manifest.unknown.append(NotChecked(manifest.documents[0].name, reason))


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


def _add_uv_tables(manifest: Manifest, uv: dict[str, Any], places: Places) -> None:
    for key in ("constraint-dependencies", "override-dependencies"):
        for line in listed(uv.get(key)):
            place, overrides = places.take(line, "tool.uv"), key.startswith("override")
            manifest.add(line, place, constraint_only=True, overrides=overrides)
    manifest.rival_groups = bool(uv.get("conflicts"))
    indexes = manifest.indexes
    indexes.pre = uv.get("prerelease") == "allow"
    indexes.default = string(uv, "index-url") or None
    indexes.first += map(str, listed(uv.get("extra-index-url")))
    indexes.find_links += map(str, listed(uv.get("find-links")))
    named = {}
    for index in tables(uv.get("index")):
        url = named[string(index, "name")] = string(index, "url")
        if index.get("default"):
            indexes.default = url
        elif url and not index.get("explicit"):
            indexes.first.append(url)
    sources = {normalize_name(name): tables(s) for name, s in table(uv, "sources").items()}
    manifest.entries = [
        sourced
        for entry in manifest.entries
        for sourced in (entry, *_from_sources(entry, sources.get(entry.name, []), named))
    ]


def _from_sources(
    entry: Entry, sources: list[dict[str, Any]], indexes: dict[str, str]
) -> Iterator[Entry]:
    """The entry again for each source, under that source's own conditions."""
    for source in sources:
        group = normalize_name(string(source, "extra", "group"))
        if group and entry.group not in ("", group):
            continue
        url = string(source, "git", "url", "path") or ("." if source.get("workspace") else "")
        wheel = parse_wheel_name(url)
        yield replace(
            entry,
            specifier=pinned(wheel[1]) if wheel else entry.specifier,
            marker=all_of(entry.marker, string(source, "marker")),
            url=url,
            index=indexes.get(string(source, "index"), ""),
            group=group or entry.group,
        )
