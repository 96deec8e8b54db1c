"""The tables of `[tool.uv]`: constraints, overrides, indexes and sources."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from compat.inputs.manifest import NEVER, Entry, Manifest, all_of, parse_wheel_name, pinned
from compat.inputs.structured import Places, listed, string, table, tables
from compat.model.target import NotChecked
from compat.model.versions import normalize_name


def add_uv_limits(manifest: Manifest, uv: dict[str, Any], places: Places) -> None:
    """Add uv's constraints, overrides and exclusions."""
    for key in ("constraint-dependencies", "override-dependencies", "exclude-dependencies"):
        for line in listed(uv.get(key)):
            place, overrides = places.take(line, "tool.uv"), not key.startswith("constraint")
            if not isinstance(line, str):  # A later uv may take tables here.
                manifest.unknown.append(NotChecked(str(place), f"this form of {key} is not read"))
                continue
            text = f"{line}; {NEVER}" if key.startswith("exclude") else line
            manifest.add(text, place, constraint_only=True, overrides=overrides)


def add_uv_tables(manifest: Manifest, uv: dict[str, Any], places: Places) -> None:
    """Add uv's limits and indexes, and give the entries their sources."""
    add_uv_limits(manifest, uv, places)
    manifest.rival_groups = bool(uv.get("conflicts"))
    manifest.indexes.uv = uv
    named = {string(index, "name"): string(index, "url") for index in tables(uv.get("index"))}
    manifest.indexes.names |= {url: name for name, url in named.items()}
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
