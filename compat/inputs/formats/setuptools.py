"""setup.cfg and setup.py."""

from __future__ import annotations

import configparser
import os
import re
from collections.abc import Iterator
from dataclasses import replace

from compat.inputs.formats.requirements import AddProject, RequirementsReader
from compat.inputs.manifest import Manifest, Unreadable, all_of, parse_entry
from compat.inputs.structured import Places
from compat.model.errors import CompatError
from compat.model.release import Location
from compat.model.versions import ANY_VERSION, normalize_name, parse_specifier
from compat.text import Document, read_document

_MAIN, _EXTRAS = "install_requires", "extras_require"
_SECTION = re.compile(r"\[([^\]]+)\]")
_KEY = re.compile(r"[^\s=:][^=:]*[=:]")


def add_setup(manifest: Manifest, add_project: AddProject) -> str | None:
    """Add what the setup.py and setup.cfg of a manifest's folder state. Returns the project's name.

    None where neither says anything of requirements, and a setup.py might.
    """
    own = manifest.documents[0]
    is_cfg = manifest.kind == "setup" and is_setup_cfg(own)
    given = {"setup.cfg" if is_cfg else "setup.py": own} if manifest.kind == "setup" else {}
    is_in_place = not given or os.path.basename(own.name).lower() in given
    if is_in_place:
        for name in ("setup.py", "setup.cfg"):
            path = os.path.join(manifest.folder, name)
            if name not in given and os.path.isfile(path):
                given[name] = read_document(path)
    project, stated = None, set[str]()
    if script := given.get("setup.py"):
        project, stated = _add_script(manifest, script)
    if config := given.get("setup.cfg"):
        named = _add_config(manifest, config, stated, add_project)
        project = project or (project if named is None else named)
    used = {entry.location.file for entry in manifest.entries}
    manifest.documents += (d for d in given.values() if d is not own and d.name in used)
    return project


def is_setup_cfg(document: Document) -> bool:
    is_named = document.name.lower().endswith(".cfg")
    return is_named or bool(re.search(r"(?m)^\[options(?:\.extras_require)?\]", document.text))


def _add_script(manifest: Manifest, document: Document) -> tuple[str, set[str]]:
    from compat.inputs.setup_py.reading import read_setup_py

    found = read_setup_py(document, manifest.folder)
    for extra, text, marker, place in found.lines:
        _add(manifest, extra, text, place, marker)
    manifest.documents += found.opened
    manifest.unknown += (item for item, extra in found.unknown.items() if not extra)
    manifest.unknown_extras |= {item: normalize_name(e) for item, e in found.unknown.items() if e}
    manifest.requires_python &= parse_specifier(found.python_requires) or ANY_VERSION
    return found.name, found.stated


def _add(manifest: Manifest, extra: str, text: str, place: Location, marker: str = "") -> None:
    group, _, own = extra.partition(":")
    if entry := parse_entry(text, place, group=normalize_name(group.strip())):
        manifest.entries.append(replace(entry, marker=all_of(marker, own, entry.marker)))
    else:  # Older releases of setuptools took more than the standard does.
        manifest.unreadable.append(Unreadable(place, "it is not a requirement", refused=False))


def _add_config(
    manifest: Manifest, document: Document, outranked: set[str], add_project: AddProject
) -> str | None:
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read_string(document.text.replace("\u00a0", " "))
    except configparser.Error as error:
        line = getattr(error, "lineno", None) or getattr(error, "errors", [[1]])[0][0]
        raise CompatError(f"{document}:{line}: not a valid setup.cfg") from error
    options = {key.replace("-", "_"): value for key, value in _items(parser, "options")}
    lists = [("options", "", options[_MAIN])] if _MAIN in options.keys() - outranked else []
    if _EXTRAS not in outranked:
        lists += ((f"options.{_EXTRAS}", *item) for item in _items(parser, f"options.{_EXTRAS}"))
    places = Places(document, _values(document))
    for section, extra, value in lists:
        for text in _requirements(_interpolated(value, dict(_items(parser, section)))):
            place = places.take(text, section)
            if text.startswith("file:"):
                reader = RequirementsReader(manifest, add_project, normalize_name(extra))
                for name in text.removeprefix("file:").split(","):
                    reader.include(name.strip(), place)
            else:
                _add(manifest, extra, text, place)
    manifest.requires_python &= parse_specifier(options.get("python_requires", "")) or ANY_VERSION
    return parser.get("metadata", "name", fallback="" if lists else None)


def _items(parser: configparser.RawConfigParser, section: str) -> list[tuple[str, str]]:
    return parser.items(section) if parser.has_section(section) else []


def _interpolated(value: str, section: dict[str, str]) -> str:
    """A value with each `%(key)s` replaced, to a depth and a size that real files stay within."""
    for _ in range(5):
        if len(value) * value.count("%(") < 2**20:
            value = re.sub(r"%\(([^)]+)\)s", lambda m: section.get(m[1].lower(), m[0]), value)
    return value


def _requirements(value: str) -> Iterator[str]:
    """As setuptools splits them: by line, or on a single line by semicolon."""
    parts = value.splitlines() if "\n" in value else value.split(";")
    return filter(None, (re.split(r"(?:^|\s)#", part)[0].strip() for part in parts))


def _values(document: Document) -> Iterator[tuple[str, str, int, int]]:
    """Each value of the file after its section, with its line and column."""
    section = ""
    for number, line in enumerate(document.lines, 1):
        if header := _SECTION.match(line):
            section = header[1]
            continue
        key = _KEY.match(line[:500])
        for text in _requirements(line[key.end() :] if key else f"\n{line}"):
            yield section, text, number, line.find(text, key.end() if key else 0) + 1
