"""pylock.toml, the standard lock file."""

from __future__ import annotations

import re
from typing import Any

from compat.inputs.formats.locks import NAME_LINE, for_each_extra
from compat.inputs.manifest import Entry, Manifest, file_name, pinned
from compat.inputs.structured import Places, string, table, tables
from compat.model.errors import CompatError
from compat.model.graph import chains
from compat.model.versions import ANY_VERSION, normalize_name, parse_specifier
from compat.text import Document

_CHOSEN = re.compile(r"""["']([\w.-]+)["']\s+(not\s+)?in\s+(?:extras|dependency_groups)\b""")
_COMMANDS = {"pip": "pip lock", "uv": "uv export --format pylock.toml", "pdm": "pdm lock"}


def read_pylock(document: Document, data: dict[str, Any]) -> Manifest:
    version = str(data["lock-version"])
    if version.partition(".")[0] != "1":
        raise CompatError(f"{document}: compat does not read version {version} of pylock.toml")
    command = _COMMANDS.get(string(data, "created-by"), "the tool that wrote it")
    manifest = Manifest("lock", [document], regenerate=command)
    manifest.requires_python = parse_specifier(string(data, "requires-python")) or ANY_VERSION
    places = Places.matching(document, NAME_LINE)
    packages = tables(data.get("packages"))
    needs = {
        string(p, "name"): [string(edge, "name") for edge in tables(p.get("dependencies"))]
        for p in packages
    }
    needed = {name for names in needs.values() for name in names}
    above = chains((name for name in needs if name not in needed), needs)
    default_groups = data.get("default-groups")

    def as_extra(found: re.Match[str]) -> str:
        if isinstance(default_groups, list) and found[1] in default_groups and not found[2]:
            return 'os_name != ""'  # Always.
        return f'extra {"!=" if found[2] else "=="} "{found[1]}"'

    for package in packages:
        name = string(package, "name")
        source = table(package.get("vcs") or package.get("directory") or package.get("archive"))
        files = tables(package.get("wheels")) + tables(package.get("sdist"))
        entry = Entry(
            normalize_name(name),
            pinned(package.get("version")),
            places.take(name),
            marker=_CHOSEN.sub(as_extra, string(package, "marker")),
            url=string(source, "url", "path"),
            files=tuple(file_name(string(file, "name", "url", "path")) for file in files),
            pulled_in_by=above.get(name, ()),
        )
        manifest.entries += for_each_extra(entry)
    return manifest
