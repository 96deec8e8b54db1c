"""Poetry's tables in pyproject.toml, and poetry.lock."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import Any

from compat.inputs.manifest import (
    Entry,
    Manifest,
    Unreadable,
    all_of,
    any_of,
    parse_wheel_name,
    pinned,
)
from compat.inputs.structured import Places, listed, string, table, tables
from compat.model.ranges import alternatives, spanning_specifier
from compat.model.release import Location
from compat.model.versions import ANY_VERSION, normalize_name


def add_poetry_tables(manifest: Manifest, poetry: dict[str, Any], places: Places) -> None:
    """Add `[tool.poetry]`. Beside `[project]`'s dependencies, its own only add detail to them."""
    sources = {string(s, "name"): string(s, "url") for s in tables(poetry.get("source"))}
    for source in tables(poetry.get("source")):
        url, priority = string(source, "url"), source.get("priority")
        manifest.indexes.names[url] = string(source, "name")
        if url and priority != "explicit":
            is_fallback = priority == "supplemental"
            (manifest.indexes.fallback if is_fallback else manifest.indexes.extra).append(url)
    extras = defaultdict(list)
    for extra, names in table(poetry, "extras").items():
        for name in listed(names):
            extras[normalize_name(str(name))].append(normalize_name(extra))
    for keys, group in poetry_sections(poetry).items():
        for name, value in table(poetry, *keys).items():
            place = places.take(name, ".".join(("tool", "poetry", *keys)))
            if name == "python":
                manifest.requires_python &= spanning_specifier(str(value)) or ANY_VERSION
                continue
            for details in choices_of(value):
                entry = poetry_entry(name, details, place)
                if entry is None:
                    reason = "its version is not one that Poetry reads"
                    manifest.unreadable.append(Unreadable(place, reason, refused=False))
                    continue
                index = sources.get(string(details, "source"), "")
                groups = extras[entry.name] if details.get("optional") else [group]
                manifest.entries += (replace(entry, index=index, group=g) for g in groups)
                if not groups:
                    manifest.entries.append(replace(entry, index=index, constraint_only=True))


def poetry_sections(poetry: dict[str, Any]) -> dict[tuple[str, ...], str]:
    """The keys of each table of dependencies in `[tool.poetry]`, with its group."""
    sections: dict[tuple[str, ...], str] = {("dependencies",): "", ("dev-dependencies",): "dev"}
    sections |= {("group", g, "dependencies"): normalize_name(g) for g in table(poetry, "group")}
    return sections


def choices_of(value: Any) -> list[dict[str, Any]]:
    return [each if isinstance(each, dict) else {"version": str(each)} for each in listed(value)]


def poetry_entry(name: str, details: dict[str, Any], place: Location) -> Entry | None:
    """One of a dependency's constraints; None if its version cannot be read."""
    url = string(details, "git", "path", "url", "file")
    wheel = parse_wheel_name(url)
    specifier = pinned(wheel[1]) if wheel else spanning_specifier(string(details, "version"))
    if specifier is None:
        return None
    platform = string(details, "platform")
    marker = all_of(
        string(details, "markers"),
        python_marker(string(details, "python")),
        platform and f'sys_platform == "{platform}"',
    )
    extras = frozenset(normalize_name(str(extra)) for extra in listed(details.get("extras")))
    return Entry(normalize_name(name), specifier, place, extras, marker, url)


def python_marker(text: str) -> str:
    """The marker for the Pythons that a constraint allows."""

    def clause(operator: str, version: str) -> str:
        name = "python_version" if version.count(".") < 2 else "python_full_version"
        return f'{name} {operator} "{version}"'

    choices = alternatives(text) or []
    return any_of(*(all_of(*(clause(c.operator, c.version) for c in each)) for each in choices))
