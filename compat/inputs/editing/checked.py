"""Edit each file of a manifest, and read the result back before anyone relies on it."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from compat.inputs.editing.edits import CannotEdit, Edits, Pin
from compat.inputs.editing.lines import edit_environment, edit_requirements
from compat.inputs.formats.pyproject import add_local_project, read_pyproject, read_setup_alone
from compat.inputs.formats.requirements import SETUP_FILES, read_requirements
from compat.inputs.manifest import Entry, Manifest
from compat.inputs.structured import parse_toml
from compat.model.errors import CompatError
from compat.model.versions import parse_version
from compat.text import Document

Editor = Callable[[Document, Manifest, Edits], str]
Reader = Callable[[Document], Manifest]


def edited(manifest: Manifest, edits: Edits) -> dict[Document, bytes]:
    """The new content of each file that changes. Raises CompatError unless all is as meant."""
    contents = {}
    for document in {d.name: d for d in reversed(manifest.documents)}.values():
        is_main = document is manifest.documents[0]
        is_named = edits.at(document.name) or edits.conda_at(document.name)
        if not (is_main or is_named or (edits.unused_indexes and not manifest.recipe)):
            continue
        # A file that a command installs from has its own format, and gets no additions.
        own = manifest if is_main else _of_step(manifest, document)
        share = edits if is_main else replace(edits, additions=(), conda_additions=())
        if own and not is_main:
            share = replace(share, indexes={})
        edit, read = _format(own, document)
        content = document.with_raw(edit(document, own or manifest, share))
        try:
            after = read(Document(document.name, content, document.encoding))
        except CompatError as error:
            raise CannotEdit("the planned lines", document.name) from error
        added = [*share.additions, *share.constraints] if is_main else []
        _compare(read(document), after, share, added)
        if content != document.data:
            contents[document] = content
    return dict(reversed(contents.items()))


def _of_step(manifest: Manifest, document: Document) -> Manifest | None:
    steps = manifest.recipe.steps if manifest.recipe else ()
    return next((s.manifest for s in steps if s.manifest.documents[0] == document), None)


def _format(manifest: Manifest | None, document: Document) -> tuple[Editor, Reader]:
    """How to edit a manifest's own file, or with None one that is included."""
    kind = manifest.kind if manifest else ""
    if kind == "lock" or document.name.endswith(".sh"):
        raise CannotEdit("the planned lines", document.name)
    if manifest and manifest.read_again:
        from compat.inputs.editing.in_place import edit_commands, edit_strings
        from compat.inputs.editing.pixi import edit_pixi

        editors = {"recipe": edit_commands, "pixi": edit_pixi}
        return editors.get(kind, edit_strings), partial(_same_part, manifest)
    if os.path.basename(document.name) in SETUP_FILES:
        from compat.inputs.editing.in_place import edit_strings

        return edit_strings, read_setup_alone
    if kind == "conda":
        from compat.inputs.formats.conda import read_environment

        return edit_environment, read_environment
    if kind == "pipfile":
        from compat.inputs.editing.tables import edit_pipfile
        from compat.inputs.formats.pipenv import read_pipfile

        return edit_pipfile, lambda each: read_pipfile(each, parse_toml(each))
    if kind == "pyproject" or (not kind and document.name.endswith("pyproject.toml")):
        from compat.inputs.editing.tables import edit_pyproject

        return edit_pyproject, lambda each: read_pyproject(each, parse_toml(each))
    return edit_requirements, lambda each: read_requirements(each, add_local_project)


def _same_part(manifest: Manifest, document: Document) -> Manifest:
    assert manifest.read_again
    first = manifest.read_again(document)
    return next((each for each in first.other_parts if each.part == manifest.part), first)


def _compare(before: Manifest, after: Manifest, edits: Edits, added: list[Pin]) -> None:
    """Check that the file now has every pin, has lost no other line, and has gained none."""
    file = before.documents[0].name
    lines = edits.at(file)
    old, new = ([e for e in m.entries if e.location.file == file] for m in (before, after))
    pins = [*filter(None, lines.values()), *added]
    named = {*(pin.name for pin in pins), *edits.indexes}
    places = {entry.location for entry in lines}
    was, now = {*map(_meaning, old)}, {*map(_meaning, new)}
    of_conda = {parse_version(p.version) for p in after.conda if p not in before.conda}
    specs = [*filter(None, edits.conda_at(file).values()), *edits.conda_additions]
    asked = {(package.name, parse_version(package.version)) for package in after.conda}
    wrong = [
        *(pin.name for pin in specs if (pin.name, pin.version) not in asked),
        *(p.name for p in pins if p.version not in of_conda and not _has(new, p)),
        *(e.name for e in new if _meaning(e) not in was and e.name not in named),
        *(
            entry.name
            for entry in old
            if _meaning(entry) not in now
            if entry.location not in places and entry.name not in edits.indexes
        ),
        *(
            entry.name
            for entry, pin in lines.items()
            if pin is None and _count(new, entry) >= _count(old, entry)
        ),
    ]
    if wrong or len(after.unreadable) > len(before.unreadable):
        raise CannotEdit(next(iter(wrong), "the planned lines"), file)


def _meaning(entry: Entry) -> tuple[object, ...]:
    asked = (entry.name, entry.specifier, entry.extras, entry.url)
    return (*asked, entry.marker, entry.group, entry.constraint_only)


def _has(entries: list[Entry], pin: Pin) -> bool:
    return any(entry.name == pin.name and entry.pin == pin.version for entry in entries)


def _count(entries: list[Entry], like: Entry) -> int:
    return sum(entry.name == like.name for entry in entries)
