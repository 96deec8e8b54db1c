"""Edit each file of a manifest, and read the result back before anyone relies on it."""

from __future__ import annotations

from collections.abc import Callable

from compat.inputs.editing.edits import Edits, Pin, cannot_edit
from compat.inputs.editing.lines import edit_environment, edit_requirements
from compat.inputs.formats.pyproject import add_local_project, read_pyproject
from compat.inputs.formats.requirements import read_requirements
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
        if not (is_main or edits.at(document.name) or edits.unused_indexes):
            continue
        edit, read = _format(manifest.kind if is_main else "", document)
        content = document.with_raw(edit(document, manifest, edits))
        try:
            after = read(Document(document.name, content, document.encoding))
        except CompatError as error:
            raise cannot_edit("the planned lines", document.name) from error
        _compare(read(document), after, edits, [*edits.additions, *edits.constraints] * is_main)
        if content != document.data:
            contents[document] = content
    return dict(reversed(contents.items()))


def _format(kind: str, document: Document) -> tuple[Editor, Reader]:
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
    wrong = [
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
        raise cannot_edit(next(iter(wrong), "the planned lines"), file)


def _meaning(entry: Entry) -> tuple[object, ...]:
    asked = (entry.name, entry.specifier, entry.extras, entry.url)
    return (*asked, entry.marker, entry.group, entry.constraint_only)


def _has(entries: list[Entry], pin: Pin) -> bool:
    return any(entry.name == pin.name and entry.pin == pin.version for entry in entries)


def _count(entries: list[Entry], like: Entry) -> int:
    return sum(entry.name == like.name for entry in entries)
