"""poetry.lock."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import Any

from compat.index.options import label_of
from compat.inputs.formats.locks import NAME_LINE, for_each_extra
from compat.inputs.formats.poetry import choices_of, poetry_entry
from compat.inputs.manifest import (
    Entry,
    Manifest,
    any_of,
    pinned,
)
from compat.inputs.structured import Places, listed, string, table, tables
from compat.model.graph import chains
from compat.model.ranges import spanning_specifier
from compat.model.release import Location
from compat.model.versions import ANY_VERSION, normalize_name, within
from compat.text import Document


def read_poetry_lock(document: Document, data: dict[str, Any]) -> Manifest:
    manifest = Manifest("lock", [document], regenerate="poetry lock")
    metadata = table(data, "metadata")
    manifest.requires_python = (
        spanning_specifier(string(metadata, "python-versions")) or ANY_VERSION
    )
    places = Places.matching(document, NAME_LINE)
    packages = [(normalize_name(string(p, "name")), p) for p in tables(data.get("package"))]
    needs = {name: list(map(normalize_name, table(p, "dependencies"))) for name, p in packages}
    needed = {name for names in needs.values() for name in names}
    above = chains((name for name in needs if name not in needed), needs)
    edges = _edges(packages, document.place(1))
    for name, package in packages:
        source = table(package, "source")
        from_index = source.get("type") in (None, "legacy")
        files = package.get("files") or table(metadata, "files").get(string(package, "name"))
        entry = Entry(
            name,
            pinned(package.get("version")),
            places.take(package.get("name")),
            url="" if from_index else string(source, "url"),
            index=url if from_index and label_of(url := string(source, "url")) else "",
            files=tuple(string(file, "file") for file in tables(files)),
            pulled_in_by=above.get(name, ()),
        )
        if "groups" in package:  # From Poetry 2, the lock says when each package is installed.
            stated = package.get("markers", "")
            groups = listed(package["groups"])
            by_group = (string(table(stated), str(group)) for group in groups)
            marker = stated if isinstance(stated, str) else any_of(*by_group)
        else:
            pin = entry.pin
            wanted = (e.marker for e in edges[name] if pin and within(pin, e.specifier))
            marker = any_of(*wanted)
        manifest.entries += for_each_extra(replace(entry, marker=marker))
    return manifest


def _edges(packages: list[tuple[str, dict[str, Any]]], place: Location) -> dict[str, list[Entry]]:
    """For each package, what the others ask of it."""
    edges = defaultdict(list)
    for _, package in packages:
        if "groups" not in package:
            for name, value in table(package, "dependencies").items():
                for entry in filter(
                    None, (poetry_entry(name, each, place) for each in choices_of(value))
                ):
                    # Here `extra` is the dependent's, and the lock does not say if it was chosen.
                    edges[entry.name].append(
                        replace(entry, marker="") if "extra" in entry.marker else entry
                    )
    return edges
