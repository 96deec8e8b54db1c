"""Edit the requirements that stand inside other text: in commands, strings and setup.cfg."""

from __future__ import annotations

import json
import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from compat.inputs.editing.edits import CannotEdit, Edits, Pin, repinned
from compat.inputs.editing.lines import LINE, index_lines, successors
from compat.inputs.manifest import Entry, Manifest, Step
from compat.inputs.recipes.words import raw_words
from compat.model.release import Location
from compat.text import Document


class _Splice(NamedTuple):
    """A change of one line from a place on: a function of the rest of that line."""

    place: Location
    edit: Callable[[str], str]


def edit_commands(document: Document, manifest: Manifest, edits: Edits) -> str:
    """The new text of a Dockerfile or a notebook. What is added goes to the last install."""
    splices = [_Splice(e.location, _word(e, pin)) for e, pin in edits.at(document.name).items()]
    splices += (_Splice(place, _spec(pin)) for place, pin in edits.conda_at(document.name).items())
    steps = manifest.recipe.steps if manifest.recipe else []
    of_pip = [*map(shlex.quote, map(str, edits.additions)), *index_lines(manifest, edits)]
    of_conda = [shlex.quote(pin.conda_spec) for pin in edits.conda_additions]
    for words, is_conda in ((of_pip, False), (of_conda, True)):
        if words:
            end, added = _last_end(steps, is_conda, document), " ".join(words)
            splices.append(_Splice(end, lambda rest, added=added: f"{rest[:1]} {added}{rest[1:]}"))  # type: ignore[misc]
    text = _spliced(document, splices)
    for url, successor in successors(manifest, edits)[0].items():
        option = (
            rf" +(?:-[if]|--(?:extra-index-url|index-url|find-links))[= ]+{re.escape(url)}(?![\w/])"
        )
        text = text.replace(url, successor) if successor else re.sub(option, "", text)
    return text


def edit_strings(document: Document, manifest: Manifest, edits: Edits) -> str:
    """The new text of a setup.py, a setup.cfg or a script. What is added goes before a line."""
    if any(edits.indexes.values()) and document is manifest.documents[0]:
        raise CannotEdit("the index of a vendor's build", document.name)
    is_cfg = document.name.lower().endswith(".cfg")
    splices = []
    for entry, pin in edits.at(document.name).items():
        if pin is None:
            raise CannotEdit(entry.name, document.name)
        splices.append(_Splice(entry.location, lambda rest, e=entry, p=pin: repinned(rest, e, p)))  # type: ignore[misc]
    own = [e.location for e in manifest.entries if not (e.group or e.marker or e.constraint_only)]
    if document is manifest.documents[0]:
        for pin in edits.additions:
            place = next((place for place in own if place.file == document.name), None)
            before = document.lines[place.line - 1][: place.column - 1] if place else ""
            if place is None or not (is_cfg or before.endswith(("'", '"'))):
                raise CannotEdit(pin.name, document.name)
            quote, indent = before[-1:], before if before.isspace() else "    "
            joint = document.newline + indent if is_cfg else f"{quote}, {quote}"
            splices.append(_Splice(place, lambda rest, added=f"{pin}{joint}": added + rest))  # type: ignore[misc]
    return _spliced(document, splices)


def _last_end(steps: list[Step], is_conda: bool, document: Document) -> Location:
    """Where the last command ends that installs with conda, or with pip."""
    own = [s for s in steps if (s.manifest.entries or s.manifest.conda) and not s.from_base_image]
    own = [step for step in own if step.manifest.conda] if is_conda else own[-1:]
    end = own[-1].end if own and bool(own[-1].manifest.conda) == is_conda else None
    if end is None or end.file != document.name:
        raise CannotEdit("the last install", document.name)
    return end


def _word(entry: Entry, pin: Pin | None) -> Callable[[str], str]:
    def edit(rest: str) -> str:
        word = next(raw_words(rest.removesuffix("\\")))[0]
        quote = word[0] if word[0] in "\"'" else ""
        after = rest[len(word) :]
        if pin is None:
            return after.lstrip(" ")
        return (
            quote + repinned(rest[len(quote) :], entry, pin)
            if quote or "$" not in word
            else str(pin) + after
        )

    return edit


def _spec(pin: Pin | None) -> Callable[[str], str]:
    def edit(rest: str) -> str:
        word = re.match(r"""(?:"[^"]*"|'[^']*'|[^\s;&|\\])*""", rest)
        after = rest[word.end() :] if word else rest
        return shlex.quote(pin.conda_spec) + after if pin else after.lstrip(" ")

    return edit


def _spliced(document: Document, splices: list[_Splice]) -> str:
    lines = LINE.findall(document.raw)
    by_line: dict[tuple[int, str], list[_Splice]] = defaultdict(list)
    for splice in splices:
        by_line[splice.place.line, splice.place.text].append(splice)
    is_notebook = document.text.lstrip().startswith("{")
    for (number, typed), own in by_line.items():
        old = typed if is_notebook else lines[number - 1].rstrip("\r\n")
        new = old
        for place, edit in sorted(own, key=lambda splice: -splice.place.column):
            new = new[: place.column - 1] + edit(new[place.column - 1 :])
        for was, now in _spellings(old, new) if is_notebook else [(old, new)]:
            lines[number - 1] = lines[number - 1].replace(was, now, 1)
    return "".join(lines)


def _spellings(old: str, new: str) -> Iterator[tuple[str, str]]:
    """A line of a cell and its successor, as JSON may spell them."""
    spelt = {
        json.dumps(old, ensure_ascii=e)[1:-1]: json.dumps(new, ensure_ascii=e)[1:-1]
        for e in (False, True)
    }
    yield from spelt.items()
