"""Edit the files that have a package to a line: requirements files and conda's."""

from __future__ import annotations

import re
from collections.abc import Sequence

from compat.index.options import is_page, label_of
from compat.inputs.editing.edits import CannotEdit, Edits, repinned
from compat.inputs.formats.lines import is_continued
from compat.inputs.manifest import Manifest
from compat.model.release import Location
from compat.text import Document

LINE = re.compile(r"[^\r\n]*(?:\r\r\n|\r\n|\r|\n|\Z)")
_ITEM = re.compile(r"\s*-\s+")  # What comes before an item of a YAML list.
_CONDA_SPEC = re.compile(r"""(["']?(?:\S+::)?)[\w.-]+[^#"'\r\n]*?(["']?\s*(?:#.*)?\s*)""", re.S)


def edit_requirements(document: Document, manifest: Manifest, edits: Edits) -> str:
    """The new text of a requirements file, or of one that it includes."""
    lines = LINE.findall(document.raw)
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
        added = [*index_lines(manifest, edits), *map(str, edits.additions)]
        _insert(lines, len(lines) - 1, added, document.newline)
    return "".join(lines)


def edit_environment(document: Document, manifest: Manifest, edits: Edits) -> str:
    """The new text of conda's file. What is added goes to pip, if pip installs anything."""
    lines, newline = LINE.findall(document.raw), document.newline
    for entry, pin in edits.at(document.name).items():
        number, lead = entry.location.line - 1, _lead(document, entry.location)
        text = lines[number][len(lead) :]
        quote = text[0] if text[0] in "\"'" else ""
        lines[number] = lead + quote + repinned(text[len(quote) :], entry, pin) if pin else ""
    _edit_indexes(lines, manifest, edits)
    for place, pin in edits.conda_at(document.name).items():
        lead = _lead(document, place)
        if not (spec := _CONDA_SPEC.fullmatch(lines[place.line - 1][len(lead) :])):
            raise CannotEdit("conda's list", document.name)
        lines[place.line - 1] = f"{lead}{spec[1]}{pin.conda_spec}{spec[2]}" if pin else ""
    of_pip = [e.location for e in manifest.entries if e.location.file == document.name]
    of_conda = [package.location for package in manifest.conda if package.location]
    for_conda = [pin.conda_spec for pin in edits.conda_additions]
    for_pip = [*index_lines(manifest, edits), *map(str, edits.additions)]
    if for_pip and not manifest.entries and len(for_pip) == len(edits.additions):
        for_conda, for_pip = [*for_conda, *for_pip], []
    for texts, places in ((for_pip, of_pip or _includes(document)), (for_conda, of_conda)):
        if texts and not places:
            raise CannotEdit("its lists", document.name)
        if texts:
            lead = _lead(document, places[-1])
            _insert(lines, places[-1].line - 1, [lead + text for text in texts], newline)
    return "".join(lines)


def _includes(document: Document) -> list[Location]:
    """The places of the items in `pip:` that name a file or a folder."""
    items = enumerate((re.match(r"\s+-\s+(?=-[re])", line) for line in document.lines), 1)
    return [document.place(number, item.end() + 1) for number, item in items if item]


def _lead(document: Document, place: Location) -> str:
    lead = document.lines[place.line - 1][: place.column - 1]
    if not _ITEM.fullmatch(lead):
        raise CannotEdit("a list that is written on one line", document.name)
    return lead


def _insert(lines: list[str], after: int, texts: Sequence[str], newline: str) -> None:
    ended = "".join(lines[: after + 1])[-1:] in ("", "\n", "\r")
    if texts:
        lines[after] += ("" if ended else newline) + "".join(text + newline for text in texts)


def successors(manifest: Manifest, edits: Edits) -> tuple[dict[str, str | None], list[str]]:
    """Each unused index's replacement (None drops it), and the new ones that replace none."""
    options = manifest.indexes
    named = [url for url in (options.default, *options.extra, *options.find_links) if url]
    known = {label_of(url) or url for url in named}
    new = [
        u for u in dict.fromkeys(edits.indexes.values()) if u and (label_of(u) or u) not in known
    ]
    found: dict[str, str | None] = {}
    for url in edits.unused_indexes:
        fitting = (other for other in new if is_page(other) == (url in options.find_links))
        if successor := found.setdefault(url, next(fitting, None)):
            new.remove(successor)
    return found, new


def index_lines(manifest: Manifest, edits: Edits) -> list[str]:
    """The options that name the new indexes."""
    urls = successors(manifest, edits)[1]
    return [f"{'--find-links' if is_page(url) else '--extra-index-url'} {url}" for url in urls]


def _edit_indexes(lines: list[str], manifest: Manifest, edits: Edits) -> None:
    """Replace or drop the index of a build that is left, or it would go on supplying that build."""
    for url, successor in successors(manifest, edits)[0].items():
        option = re.compile(rf"(?:\s*-\s)?\s*--?[\w-]+[= ]\s*{re.escape(url)}(?:\s.*)?", re.DOTALL)
        for number, line in enumerate(lines):
            if option.fullmatch(line):
                lines[number] = line.replace(url, successor, 1) if successor else ""
