"""Edit the dependencies in a pyproject.toml or a Pipfile."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import tomlkit

from compat.inputs.editing.edits import CannotEdit, Edits, Pin, repinned
from compat.inputs.editing.sources import inline, set_pipfile_indexes, set_project_indexes, within
from compat.inputs.formats.poetry import poetry_entry, poetry_sections
from compat.inputs.formats.pyproject import requirement_lists
from compat.inputs.manifest import Entry, Manifest, all_of
from compat.inputs.structured import Places, listed, string, table
from compat.model.release import Location
from compat.model.versions import normalize_name, parse_requirement
from compat.text import LINE_END, Document


def edit_pyproject(document: Document, manifest: Manifest, edits: Edits) -> str:
    """The new text of a project. A line is told from its likes by the place that it was read at."""
    top, places, lines = parse_editable(document), Places.in_toml(document), edits.at(document.name)
    homes = edit_listed(top, document, edits)
    poetry = table(top, "tool", "poetry")
    for keys in poetry_sections(poetry):
        for key in [*(section := table(poetry, *keys))]:
            place = places.take(key, ".".join(("tool", "poetry", *keys)))
            homes[place] = section
            _edit_poetry(section, key, {e: p for e, p in lines.items() if e.location == place})
    if document is manifest.documents[0]:
        for pin in edits.additions:
            home = homes.get(pin.beside.location) if pin.beside and pin.beside.group else None
            _add(_main_home(top, document, pin) if home is None else home, pin)
        for pin in edits.constraints:
            within(top, "tool", "uv").setdefault("constraint-dependencies", []).append(str(pin))
        set_project_indexes(top, edits)
    return toml_text(top, document)


def edit_listed(top: Any, document: Document, edits: Edits) -> dict[Location, Any]:
    """Edit the lists of standard requirements. Returns the list that holds each line."""
    places, lines = Places.in_toml(document), edits.at(document.name)
    homes: dict[Location, Any] = {}
    for heading, items in _lists(top):
        found = [places.take(i, heading) if isinstance(i, str) else None for i in items]
        homes |= dict.fromkeys(filter(None, found), items)
        for position, place in reversed([*enumerate(found)]):
            own = [e for e in lines if e.location == place and _names(items[position], e)]
            if own:
                _edit_item(items, position, own[0], lines[own[0]])
    return homes


def edit_pipfile(document: Document, manifest: Manifest, edits: Edits) -> str:
    top, places, lines = parse_editable(document), Places.in_toml(document), edits.at(document.name)
    homes = {}
    added = [*edits.additions]
    for name in top:
        for key in [*(section := table(top, name))]:
            homes[place := places.take(key, name)] = section
            for entry, pin in lines.items():
                if entry.location != place or entry.name != normalize_name(key):
                    continue
                if pin is None or pin.name != entry.name:
                    del section[key]
                    if pin:
                        added.append(pin)
                elif isinstance(section[key], str):
                    section[key] = pin.specifier
                else:
                    section[key]["version"] = pin.specifier
    for pin in added:
        home = homes[pin.beside.location] if pin.beside else within(top, "packages")
        home[pin.name] = _details(pin, pin.specifier)
    set_pipfile_indexes(top, edits)
    return toml_text(top, document)


def parse_editable(document: Document) -> Any:
    odd_ends = document.newline in ("\r", "\r\r\n")
    return tomlkit.parse(LINE_END.sub("\n", document.raw) if odd_ends else document.raw)


def toml_text(top: Any, document: Document) -> str:
    text = tomlkit.dumps(top)
    return text if document.newline == "\n" else re.sub(r"\r?\n", document.newline, text)


def _lists(top: Any) -> Iterator[tuple[str, Any]]:
    """Every list of requirements with its table's name, in the order in which they are read."""
    uv, of_pdm = table(top, "tool", "uv"), table(top, "tool", "pdm", "dev-dependencies")
    lists = [(section, items) for section, _, items in requirement_lists(top)]
    lists += (("tool.pdm.dev-dependencies", items) for items in of_pdm.values())
    lists += (("tool.uv", uv.get(f"{kind}-dependencies")) for kind in ("constraint", "override"))
    return ((section, items) for section, items in lists if isinstance(items, list))


def _names(text: str, entry: Entry) -> bool:
    requirement = parse_requirement(text.strip())
    return requirement is not None and normalize_name(requirement.name) == entry.name


def _edit_item(items: Any, position: int, entry: Entry, pin: Pin | None) -> None:
    old = items[position]
    if pin is None:
        del items[position]
        return
    new = _narrowed(repinned(old, entry, pin), pin.where)
    literal = old.as_string().startswith("'") and "'" not in new
    items[position] = tomlkit.string(new, literal=literal)
    if pin.elsewhere and not _is_within(entry, pin):
        items.insert(position + 1, _narrowed(old, pin.elsewhere))


def _is_within(entry: Entry, pin: Pin) -> bool:
    """Whether an earlier edit has narrowed the line to the pin's Pythons already."""
    return pin.where.replace("'", '"') in entry.marker.replace("'", '"')


def _narrowed(text: str, marker: str) -> str:
    requirement, _, own = text.partition(";")
    if not marker or marker in own:
        return text
    return f"{requirement.rstrip()}; {all_of(own.strip(), marker)}"


def _edit_poetry(section: Any, key: str, lines: dict[Entry, Pin | None]) -> None:
    """Edit one dependency, which may have a constraint for each Python or platform."""
    for entry, pin in {(e.marker, e.specifier): (e, p) for e, p in lines.items()}.values():
        choices = listed(section.get(key))
        stated = [each if isinstance(each, dict) else {"version": each} for each in choices]
        read = [poetry_entry(key, details, entry.location) for details in stated]
        position = next((i for i, e in enumerate(read) if e and _is_same(e, entry)), None)
        if position is None:
            continue
        old, is_list = stated[position], isinstance(section[key], list)
        if pin is None or pin.name != entry.name:
            if len(choices) > 1:
                section[key].pop(position)
            else:
                section.pop(key)
            if pin:
                section[pin.name] = inline({**old, "version": str(pin.version)})
        elif pin.where and not _is_within(entry, pin):
            own = string(old, "markers")
            new = {**old, "version": str(pin.version), "markers": all_of(own, pin.where)}
            both = [new, {**old, "markers": all_of(own, pin.elsewhere)}]
            every = [*stated[:position], *both, *stated[position + 1 :]]
            section[key] = tomlkit.array().multiline(True)
            section[key].extend(map(inline, every))
        elif is_list or isinstance(section[key], dict):
            old["version"] = str(pin.version)
        else:
            section[key] = str(pin.version)


def _is_same(first: Entry, second: Entry) -> bool:
    return (first.name, first.specifier) == (second.name, second.specifier) and (
        first.marker == second.marker
    )


def _main_home(top: Any, document: Document, pin: Pin) -> Any:
    project, poetry = table(top, "project"), table(top, "tool", "poetry")
    if "dependencies" in poetry and "dependencies" not in project:
        return poetry["dependencies"]
    if project and "dependencies" not in project.get("dynamic", ()):
        return project.setdefault("dependencies", [])
    raise CannotEdit(pin.name, document.name)


def _add(home: Any, pin: Pin) -> None:
    if isinstance(home, list):
        home.append(str(pin))
    else:
        home[pin.name] = _details(pin, str(pin.version))


def _details(pin: Pin, version: str) -> Any:
    """A dependency as Poetry and Pipenv write one."""
    more = {"extras": sorted(pin.extras), "markers": pin.where}
    stated = {key: value for key, value in more.items() if value}
    return inline({"version": version, **stated}) if stated else version
