"""pdm.lock."""

from __future__ import annotations

from typing import Any

from compat.inputs.formats.locks import NAME_LINE
from compat.inputs.manifest import Entry, Manifest, any_of, file_name, parse_entry, pinned
from compat.inputs.structured import Places, listed, string, table, tables
from compat.model.errors import CompatError
from compat.model.graph import chains
from compat.model.versions import ANY_VERSION, normalize_name, parse_specifier
from compat.text import Document

NEWEST_MAJOR = "4"


def read_pdm_lock(document: Document, data: dict[str, Any]) -> Manifest:
    metadata = table(data, "metadata")
    version = string(metadata, "lock_version")
    if version.partition(".")[0] != NEWEST_MAJOR:
        raise CompatError(f"{document}: compat does not read version {version} of pdm.lock")
    manifest = Manifest("lock", [document], regenerate="pdm lock")
    if len(targets := tables(metadata.get("targets"))) == 1:
        pythons = parse_specifier(string(targets[0], "requires_python"))
        manifest.requires_python = pythons or ANY_VERSION
    places = Places.matching(document, NAME_LINE)
    packages = [(normalize_name(string(p, "name")), p) for p in tables(data.get("package"))]
    needs: dict[str, list[str]] = {name: [] for name, _ in packages}
    conditions: dict[str, list[str]] = {}
    for name, package in packages:
        for line in listed(package.get("dependencies")):
            if (edge := parse_entry(line, document.place(1))) and edge.name != name:
                needs[name].append(edge.name)
                conditions.setdefault(edge.name, []).append(edge.marker)
    above = chains((name for name in needs if name not in conditions), needs)
    for name, package in packages:
        # Unless the lock inherits metadata, only its dependents say when a package is installed.
        derived = "" if "groups" in package else any_of(*conditions.get(name, ()))
        files = tables(package.get("files"))
        entry = Entry(
            name,
            pinned(package.get("version")),
            places.take(package.get("name")),
            frozenset(normalize_name(str(extra)) for extra in listed(package.get("extras"))),
            marker=string(package, "marker") or derived,
            url=string(package, "git", "hg", "svn", "path", "url"),
            files=tuple(file_name(string(file, "file", "url")) for file in files),
            pulled_in_by=above.get(name, ()),
        )
        manifest.entries.append(entry)
    return manifest
