"""uv.lock, which is a graph: what is installed depends on the markers along its edges."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from compat.index.options import label_of
from compat.inputs.formats.locks import NAME_LINE
from compat.inputs.manifest import NEVER, Entry, Manifest, file_name, pinned
from compat.inputs.structured import Places, listed, string, table, tables
from compat.model.errors import CompatError
from compat.model.graph import chains
from compat.model.versions import ANY_VERSION, normalize_name, parse_specifier
from compat.text import Document

NEWEST_VERSION = 1
# uv writes the extra `cpu` of the project `demo` as `extra-4-demo-cpu`.
_ENCODED_EXTRA = re.compile(r"'(?:extra|group)-(\d{1,3})-([\w.-]+)'")

LockedPackage = dict[str, Any]


def read_uv_lock(document: Document, data: dict[str, Any]) -> Manifest:
    if data.get("version") != NEWEST_VERSION:
        version = data.get("version")
        raise CompatError(f"{document}: compat does not read version {version} of uv.lock")
    manifest = Manifest("lock", [document], regenerate="uv lock")
    manifest.requires_python = parse_specifier(string(data, "requires-python")) or ANY_VERSION
    manifest.rival_groups = bool(data.get("conflicts"))
    packages = tables(data.get("package"))
    members = listed(table(data, "manifest").get("members"))
    own = [p for p in packages if p.get("name") in members or "." in table(p, "source").values()]
    graph = _Graph(document, packages, own)
    groups = [*table(data, "manifest", "dependency-groups").items()]
    for project in own:
        groups.append(("", project.get("dependencies")))
        groups += table(project, "optional-dependencies").items()
        groups += table(project, "dev-dependencies").items()
    for group, edges in groups:
        manifest.entries += (
            replace(entry, marker=marker, group=group) for marker, entry in graph.follow(edges)
        )
    graph.link()
    for override in tables(table(data, "manifest").get("overrides")):
        marker = string(override, "marker")
        line = string(override, "name") + (f"; {marker}" if marker else "")
        manifest.add(line, document.place(1), constraint_only=True, overrides=True)
    for name in listed(table(data, "manifest").get("excludes")):
        if isinstance(name, str):
            manifest.add(
                f"{name}; {NEVER}", document.place(1), constraint_only=True, overrides=True
            )
    return manifest


class _Graph:
    """An Entry for each package, and one more for each extra of it that is asked for."""

    def __init__(
        self, document: Document, packages: list[LockedPackage], own: list[LockedPackage]
    ) -> None:
        places = Places.matching(document, NAME_LINE)
        needs = {string(package, "name"): list(_needs(package)) for package in packages}
        above = chains((name for project in own for name in _needs(project)), needs)
        self._by_name: dict[str, list[tuple[LockedPackage, Entry]]] = defaultdict(list)
        self._nodes: dict[tuple[Entry, str], Entry] = {}
        self._unlinked: list[tuple[Entry, Any]] = []
        for package in packages:
            name, source = string(package, "name"), table(package, "source")
            files = tables(package.get("wheels")) + tables(package.get("sdist"))
            entry = Entry(
                normalize_name(name),
                pinned(package.get("version")),
                places.take(name),
                url=string(source, "git", "url", "path", "directory", "editable", "virtual"),
                index=registry if label_of(registry := string(source, "registry")) else "",
                files=tuple(file_name(string(f, "url", "path", "filename")) for f in files),
                pulled_in_by=above.get(name, ()),
            )
            self._by_name[name].append((package, entry))

    def follow(self, edges: Any) -> Iterator[tuple[str, Entry]]:
        """What each edge leads to, with its marker."""
        for edge in tables(edges):
            marker = _ENCODED_EXTRA.sub(
                lambda found: f"'{found[2][int(found[1]) + 1 :]}'", string(edge, "marker")
            )
            for package, entry in self._by_name.get(string(edge, "name"), ()):
                if all(
                    package.get(key) == edge[key] for key in ("version", "source") if key in edge
                ):
                    extras = ("", *map(str, listed(edge.get("extra"))))
                    yield from ((marker, self._node(package, entry, extra)) for extra in extras)
                    break

    def _node(self, package: LockedPackage, entry: Entry, extra: str) -> Entry:
        if (entry, extra) not in self._nodes:
            node = replace(entry, extras=frozenset([extra] if extra else []), pulls=[])
            self._nodes[entry, extra] = node
            optional = table(package, "optional-dependencies")
            self._unlinked.append(
                (node, optional.get(extra) if extra else package.get("dependencies"))
            )
        return self._nodes[entry, extra]

    def link(self) -> None:
        """Give each entry that was reached its own edges."""
        while self._unlinked:
            node, edges = self._unlinked.pop()
            node.pulls.extend(self.follow(edges))


def _needs(package: LockedPackage) -> Iterator[str]:
    groups = (*table(package, "optional-dependencies").values(),)
    groups += (*table(package, "dev-dependencies").values(), package.get("dependencies"))
    return (string(edge, "name") for edges in groups for edge in tables(edges))
