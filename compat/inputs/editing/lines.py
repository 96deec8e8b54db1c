"""Edit the files that have a package to a line: requirements files and conda's."""

from __future__ import annotations

import re
from collections.abc import Sequence

from compat.index.options import is_page, label_of
from compat.inputs.editing.edits import Edits, cannot_edit, repinned
from compat.inputs.formats.lines import is_continued
from compat.inputs.manifest import Manifest
from compat.model.release import Location
from compat.text import Document

_LINE = re.compile(r"[^\r\n]*(?:\r\r\n|\r\n|\r|\n|\Z)")
_ITEM = re.compile(r"\s*-\s+")  # What comes before an item of a YAML list.
_CONDA_SPEC = re.compile(r"""(["']?(?:\S+::)?[\w.-]+)[^#"'\r\n]*?(["']?\s*(?:#.*)?\s*)""", re.S)


def edit_requirements(document: Document, manifest: Manifest, edits: Edits) -> str:
    """The new text of a requirements file, or of one that it includes."""
    lines = _LINE.findall(document.raw)
    for number, (entry, pin) in {
        e.location.line - 1: (e, pin) for e, pin in edits.at(document.name).items()
    }.items():
        last = number
        while is_continued(lines[last]) and last + 1 < len(lines):
            last += 1
        edited = repinned("".join(lines[number : last + 1]), entry, pin) if pin else ""
        lines[number : last + 1] = [edited, *[""] * (last - number)]
    _edit_indexes(lines, manifest, edits)
    if document is manifest.documents[0]:
        added = [*_index_lines(manifest, edits), *map(str, edits.additions)]
        _insert(lines, len(lines) - 1, added, document.newline)
    return "".join(lines)


def edit_environment(document: Document, manifest: Manifest, edits: Edits) -> str:
    """The new text of conda's file. What is added goes to pip, if pip installs anything."""
    lines, newline = _LINE.findall(document.raw), document.newline
    for entry, pin in edits.at(document.name).items():
        number, lead = entry.location.line - 1, _lead(document, entry.location)
        text = lines[number][len(lead) :]
        quote = text[0] if text[0] in "\"'" else ""
        lines[number] = lead + quote + repinned(text[len(quote) :], entry, pin) if pin else ""
    _edit_indexes(lines, manifest, edits)
    added = []
    for pin in edits.additions:
        place = pin.beside.location if pin.beside else None
        if place and any(package.location == place for package in manifest.conda):
            lead = _lead(document, place)
            spec = _CONDA_SPEC.fullmatch(lines[place.line - 1][len(lead) :])
            if spec is None or pin.version.local:
                raise cannot_edit(pin.name, document.name)
            operator = "=" if len(pin.version.release) > 2 else "=="  # `=1.1` allows 1.1.5.
            lines[place.line - 1] = f"{lead}{spec[1]}{operator}{pin.version}{spec[2]}"
        else:
            added.append(pin)
    of_pip = [e.location for e in manifest.entries if e.location.file == document.name]
    of_conda = [package.location for package in manifest.conda if package.location]
    texts = [*_index_lines(manifest, edits), *map(str, added)]
    if texts and (of_pip or of_conda):
        last = (of_pip or of_conda)[-1]
        lead = _lead(document, last)
        if not of_pip and (manifest.entries or len(texts) > len(added)):
            raise cannot_edit("pip's list", document.name)
        _insert(lines, last.line - 1, [lead + text for text in texts], newline)
    return "".join(lines)


def _lead(document: Document, place: Location) -> str:
    lead = document.lines[place.line - 1][: place.column - 1]
    if not _ITEM.fullmatch(lead):
        raise cannot_edit("a list that is written on one line", document.name)
    return lead


def _insert(lines: list[str], after: int, texts: Sequence[str], newline: str) -> None:
    ended = "".join(lines[: after + 1])[-1:] in ("", "\n", "\r")
    if texts:
        lines[after] += ("" if ended else newline) + "".join(text + newline for text in texts)


def _successors(manifest: Manifest, edits: Edits) -> tuple[dict[str, str | None], list[str]]:
    """The index that takes each unused one's place, and the new ones that take no other's."""
    options = manifest.indexes
    named = [url for url in (options.default, *options.extra, *options.find_links) if url]
    known = {label_of(url) or url for url in named}
    new = [
        u for u in dict.fromkeys(edits.indexes.values()) if u and (label_of(u) or u) not in known
    ]
    successors: dict[str, str | None] = {}
    for url in edits.unused_indexes:
        fitting = (other for other in new if is_page(other) == (url in options.find_links))
        if successor := successors.setdefault(url, next(fitting, None)):
            new.remove(successor)
    return successors, new


def _index_lines(manifest: Manifest, edits: Edits) -> list[str]:
    urls = _successors(manifest, edits)[1]
    return [f"{'--find-links' if is_page(url) else '--extra-index-url'} {url}" for url in urls]


def _edit_indexes(lines: list[str], manifest: Manifest, edits: Edits) -> None:
    """Replace or drop the index of a build that is left, or it would go on supplying that build."""
    for url, successor in _successors(manifest, edits)[0].items():
        option = re.compile(rf"(?:\s*-\s)?\s*--?[\w-]+[= ]\s*{re.escape(url)}(?:\s.*)?", re.DOTALL)
        for number, line in enumerate(lines):
            if option.fullmatch(line):
                lines[number] = line.replace(url, successor, 1) if successor else ""
