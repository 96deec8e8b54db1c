"""Pipfile and Pipfile.lock."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from compat.inputs.manifest import (
    Manifest,
    Unreadable,
    all_of,
    parse_entry,
    parse_wheel_name,
    pinned,
)
from compat.inputs.structured import Places, listed, string, table, tables
from compat.model.versions import normalize_name, parse_version
from compat.text import Document

_MAIN = ("packages", "default")
_DEVELOPMENT = ("dev-packages", "develop")
_NO_PACKAGES = ("_meta", "source", "requires", "scripts", "pipenv", "pipfile")
_MARKER_KEYS = ("sys_platform", "platform_system", "platform_machine", "os_name", "python_version")


def read_pipfile(document: Document, data: dict[str, Any]) -> Manifest:
    manifest = Manifest("pipfile", [document], installer="pipenv")
    _add(manifest, data, data.get("source"), table(data, "requires"), Places.in_toml(document))
    return manifest


def read_pipfile_lock(document: Document, data: dict[str, Any]) -> Manifest:
    manifest = Manifest("lock", [document], regenerate="pipenv lock")
    meta = table(data, "_meta")
    places = Places.matching(document, r'\s*"([^"]+)"\s*:\s*\{')
    _add(manifest, data, meta.get("sources"), table(meta, "requires"), places)
    return manifest


def _add(
    manifest: Manifest, data: dict[str, Any], sources: Any, requires: dict[str, Any], places: Places
) -> None:
    manifest.python = parse_version(string(requires, "python_full_version", "python_version"))
    if manifest.python and len(manifest.python.release) < 2:
        manifest.python = None
    indexes = {string(source, "name"): string(source, "url") for source in tables(sources)}
    manifest.indexes.default = next(iter(indexes.values()), None)
    for section in (name for name in data if name not in _NO_PACKAGES):
        group = "" if section in _MAIN else "dev" if section in _DEVELOPMENT else section
        for name, value in table(data, section).items():
            details = value if isinstance(value, dict) else {"version": str(value)}
            place = places.take(name, section)
            entry = parse_entry(_requirement(name, details), place, group=normalize_name(group))
            if entry is None:
                manifest.unreadable.append(
                    Unreadable(place, "it is not a requirement", refused=False)
                )
                continue
            url = string(details, "git", "hg", "svn", "path", "file")
            wheel = parse_wheel_name(url)
            index = indexes.get(string(details, "index"), "")
            manifest.entries.append(
                replace(
                    entry,
                    specifier=pinned(wheel[1]) if wheel else entry.specifier,
                    url=url,
                    index="" if index == manifest.indexes.default else index,
                )
            )


def _requirement(name: str, details: dict[str, Any]) -> str:
    version = string(details, "version").strip()
    version = "" if version == "*" else f"=={version}" if version[:1].isdigit() else version
    extras = ",".join(map(str, listed(details.get("extras"))))
    keyed = (f"{key} {details[key]}" for key in _MARKER_KEYS if key in details)
    marker = all_of(string(details, "markers"), *keyed)
    return f"{name}[{extras}]{version}" + (f"; {marker}" if marker else "")
