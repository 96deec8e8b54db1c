"""Edit requirements files and pyproject.toml, leaving every other byte as it is."""

from __future__ import annotations

import re
from collections.abc import MutableMapping
from typing import Any

from packaging.requirements import Requirement

from compat.inputs.edits import Edits, pin_line, repinned
from compat.inputs.formats.lines import is_continued
from compat.inputs.manifest import Entry, Manifest
from compat.model.errors import CompatError
from compat.model.release import Release
from compat.model.versions import ANY_VERSION, normalize_name, parse_requirement
from compat.text import LINE_END, Document

_LINE = re.compile(r"[^\r\n]*(?:\r\r\n|\r\n|\r|\n|\Z)")


def edit_requirements(manifest: Manifest, edits: Edits) -> dict[Document, bytes]:
    """The new content of a requirements file, and of those that it includes."""
    contents = {}
    for document in manifest.documents:
        lines = _LINE.findall(document.raw)
        for entry, release in edits.lines.items():
            if entry.location.file != document.name:
                continue
            first = last = entry.location.line - 1
            while is_continued(lines[last]) and last + 1 < len(lines):
                last += 1
            edited = repinned("".join(lines[first : last + 1]), release) if release else ""
            lines[first : last + 1] = [edited, *[""] * (last - first)]
        raw = "".join(lines)
        added = [
            *(f"--extra-index-url {url}" for url in edits.indexes),
            *map(pin_line, edits.additions),
        ]
        if added and document is manifest.documents[0]:
            if raw and not raw.endswith(("\n", "\r")):
                raw += document.newline
            raw += "".join(text + document.newline for text in added)
        contents[document] = document.with_raw(raw)
    return contents


def edit_pyproject(manifest: Manifest, edits: Edits) -> dict[Document, bytes]:
    """The new content of a project file. Indexes are not added."""
    document = manifest.documents[0]
    return {document: document.with_raw(_project_file(document, edits))}


def _project_file(document: Document, edits: Edits) -> str:
    import tomlkit

    top: Any = tomlkit.parse(
        LINE_END.sub("\n", document.raw) if document.newline in ("\r", "\r\r\n") else document.raw
    )
    left = dict(edits.lines)
    for group in _requirement_lists(top):
        for place in reversed(range(len(group))):
            text = group[place]
            requirement = parse_requirement(text.strip()) if isinstance(text, str) else None
            for entry, release in edits.lines.items():
                if requirement and _is_line_of(entry, requirement):
                    left.pop(entry, None)
                    if release is None:
                        del group[place]
                    else:
                        literal = text.as_string().startswith("'")
                        group[place] = tomlkit.string(repinned(text, release), literal=literal)
                    break
    poetry = top.get("tool", {}).get("poetry", {})
    groups = (group.get("dependencies", {}) for group in poetry.get("group", {}).values())
    for table in (poetry.get("dependencies", {}), poetry.get("dev-dependencies", {}), *groups):
        for entry, release in edits.lines.items():
            if _edit_poetry(table, entry.name, release):
                left.pop(entry, None)
    project = top.get("project", {})
    for release in edits.additions:
        if "dependencies" in poetry and "dependencies" not in project:
            poetry["dependencies"][release.name] = str(release.version)
        elif project and "dependencies" not in project.get("dynamic", ()):
            project.setdefault("dependencies", []).append(pin_line(release))
        else:
            left[Entry(release.name, ANY_VERSION, document.place(1))] = release
    if left:
        raise CompatError(
            f"cannot edit {next(iter(left)).name} in {document.name}, so nothing was changed"
        )
    text = tomlkit.dumps(top)
    return text if document.newline == "\n" else re.sub(r"\r?\n", document.newline, text)


def _requirement_lists(top: Any) -> list[Any]:
    project, uv = top.get("project", {}), top.get("tool", {}).get("uv", {})
    return [
        project.get("dependencies", []),
        *project.get("optional-dependencies", {}).values(),
        *top.get("dependency-groups", {}).values(),
        *(uv.get(f"{kind}-dependencies", []) for kind in ("dev", "constraint", "override")),
    ]


def _is_line_of(entry: Entry, requirement: Requirement) -> bool:
    same = (normalize_name(requirement.name), requirement.specifier) == (
        entry.name,
        entry.specifier,
    )
    return same and str(requirement.marker or "") in entry.marker


def _edit_poetry(table: MutableMapping[str, Any], name: str, release: Release | None) -> bool:
    key = next((key for key in table if normalize_name(key) == name), None)
    if key is None or isinstance(table[key], list):  # A list holds one version for each Python.
        return False
    if release is None:
        del table[key]
    elif isinstance(table[key], str):
        table[key] = str(release.version)
    else:
        table[key]["version"] = str(release.version)
    return True


# By the kind of manifest. The other kinds are described to the user instead.
EDITORS = {"requirements": edit_requirements, "pyproject": edit_pyproject}
