"""Requirements and constraints files, as pip reads them."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from compat.inputs.conflicts import conflict_at, merge_conflicts
from compat.inputs.formats.lines import LineError, is_chatter, logical_lines, split_options
from compat.inputs.manifest import (
    Entry,
    Manifest,
    Unreadable,
    file_name,
    parse_entry,
    parse_wheel_name,
    pinned,
)
from compat.model.errors import CompatError
from compat.model.release import Location
from compat.model.secrets import redact
from compat.model.target import NotChecked
from compat.model.text import file_label
from compat.model.versions import ANY_VERSION, LONGEST_TEXT, normalize_name, parse_version
from compat.text import Document, path_of_url, read_document

DEEPEST_INCLUDE = 20
MOST_FILES = 500
MOST_LINES = 50_000
SETUP_FILES = ("setup.py", "setup.cfg")
PROJECT_FILES = ("pyproject.toml", *SETUP_FILES)
REHASH = "pip-compile --generate-hashes"  # For a hashed file that does not say what wrote it.

_PLAIN_PIN = re.compile(r"([A-Za-z0-9](?:[\w.-]{0,200}[A-Za-z0-9])?)==(\d+(?:\.\d+)*)", re.ASCII)
_URL = re.compile(r"[a-z][a-z0-9+]+:(?://|/|\.)|git\+\w+@", re.IGNORECASE)
_PATH = re.compile(r"\.|[/\\~]|[A-Za-z]:[/\\]|[\w.-]+[/\\]\S*$")
_ARCHIVE = re.compile(r"\.(?:whl|zip|tgz|tar|tar\.gz|tar\.bz2|tar\.xz)$", re.IGNORECASE)
_SDIST = re.compile(r"([A-Za-z][\w.-]*?)-(\d[\w.!+]*?)\.(?:zip|tgz|tar\.\w+)", re.ASCII)
_EGG = re.compile(r"[#&]egg=([A-Za-z0-9][\w.-]*?)(?:-\d[\w.]*)?(\[[^\]]*\])?(?:[&=<>]|$)")
_EXTRAS = re.compile(r"\[[\w\s,.-]*\]$")
_GENERATED_BY = re.compile(
    r"^#\s+((?:uv pip compile|uv export|pip-compile|pdm export)\b.*)", re.MULTILINE
)
_HEADER_PYTHON = re.compile(r"(?:pip-compile with [Pp]ython |--python-version[ =])(\d\.\d{1,2})\b")
_HEADER_LINES = 12


# Adds what `-e .[extras] ; marker` installs. It is pyproject.py's, which imports this module.
AddProject = Callable[[Manifest, Document, Sequence[str], str], bool]


def read_requirements(document: Document, add_project: AddProject) -> Manifest:
    """Read a file and its includes. Raises CompatError for one that is missing or circular."""
    manifest = Manifest("requirements", [document])
    header = "\n".join(line for line in document.lines[:_HEADER_LINES] if line.startswith("#"))
    if "generated" in header and (command := _GENERATED_BY.search(header)):
        manifest.regenerate = redact(command[1].strip()[:500])
        if python := _HEADER_PYTHON.search(header):
            manifest.python = parse_version(python[1])
    RequirementsReader(manifest, add_project).read(document)
    return manifest


class RequirementsReader:
    """Adds lines, and the files that they include, to a manifest."""

    def __init__(self, manifest: Manifest, add_project: AddProject, group: str = "") -> None:
        self._manifest, self._add_project, self._group = manifest, add_project, group
        self._open: list[str] = []
        self._done: set[tuple[str, bool]] = set()
        self._lines = 0

    def read(self, document: Document, constraint_only: bool = False) -> None:
        self._open.append(os.path.realpath(document.name))
        conflicts = merge_conflicts(document)
        self._manifest.unreadable += (conflict_at(document, lines) for lines in conflicts)
        disputed = {number for lines in conflicts for number in lines}
        for number, line in logical_lines(document):
            if number in disputed:
                continue
            indent = len(document.lines[number - 1]) - len(document.lines[number - 1].lstrip())
            self.read_line(line, document.place(number, indent + 1), constraint_only)
        self._open.pop()

    def read_line(self, line: str, place: Location, constraint_only: bool = False) -> None:
        self._lines += 1
        if self._lines > MOST_LINES:
            raise CompatError(
                f"{file_label(place.file)}: more than the limit of {MOST_LINES:,} lines"
            )
        if pin := _PLAIN_PIN.fullmatch(line):  # Most lines, at a tenth of the parser's cost.
            self._add(Entry(normalize_name(pin[1]), pinned(pin[2]), place), constraint_only)
            return
        try:
            head, options = split_options(line)
            if head:
                self._requirement(head, place, constraint_only)
            for name, value in options:
                if name == "--hash":
                    self._manifest.regenerate = self._manifest.regenerate or REHASH
                elif not head:  # Beside a requirement, pip ignores the file's options.
                    self._option(name, value, place, constraint_only)
        except LineError as error:
            if not is_chatter(line):
                # An installer may have a variable that is not set here.
                self._manifest.unreadable.append(Unreadable(place, str(error), "${" not in line))

    def _add(self, entry: Entry, constraint_only: bool) -> None:
        if constraint_only or self._group:
            entry = replace(entry, constraint_only=constraint_only, group=self._group)
        self._manifest.entries.append(entry)

    def _requirement(self, text: str, place: Location, constraint_only: bool) -> None:
        if len(text) > LONGEST_TEXT:
            raise LineError(f"it is longer than {LONGEST_TEXT} characters")
        first = text.partition(";")[0].strip()
        is_file = _PATH.match(first) or (_ARCHIVE.search(first) and "@" not in first)
        if _URL.match(text) or is_file:
            self._unnamed(text, place, constraint_only)
        elif entry := parse_entry(text, place):
            self._add(entry, constraint_only)
        elif re.fullmatch(r"[\w.-]+\s*=\s*\d[\w.]*", text):
            raise LineError("a pin is written with ==, not =")
        else:
            raise LineError("it is not a requirement")

    def _unnamed(self, text: str, place: Location, constraint_only: bool) -> None:
        """A URL or a path, whose project is told by its file name or its `#egg=`."""
        if is_chatter(text):
            return
        url, _, marker = map(str.strip, text.partition("; " if _URL.match(text) else ";"))
        egg, extras = _EGG.search(url), _EXTRAS.search(url)
        asked = (egg and egg[2]) or (extras[0] if extras else "")
        url = url[: extras.start()] if extras and not egg else url
        archive = parse_wheel_name(url) or _sdist_name(url)
        if name := archive[0] if archive else egg and egg[1]:
            entry = parse_entry(f"{name}{asked}" + (f"; {marker}" if marker else ""), place)
            if entry is None:
                raise LineError("it is not a requirement")
            specifier = pinned(archive[1]) if archive else ANY_VERSION
            self._add(replace(entry, specifier=specifier, url=url), constraint_only)
        elif not self._local_project(url, re.findall(r"[\w.-]+", asked), marker, place):
            reason = "what it installs cannot be told without fetching or building it"
            self._manifest.unknown.append(NotChecked(str(place), reason))

    def _local_project(self, url: str, extras: list[str], marker: str, place: Location) -> bool:
        """Add the dependencies of a folder's project, where its files state them."""
        # pip takes the path from where it is run, which is mostly the file's folder or one above.
        here = os.path.dirname(place.file)
        named = path_of_url(url) if url.lower().startswith("file:") else url
        folders = (os.path.join(base, named) for base in (here, ""))
        paths = (os.path.normpath(os.path.join(f, name)) for f in folders for name in PROJECT_FILES)
        path = next(filter(os.path.isfile, paths), None)
        if path is None:
            return False
        self._count_file(place)
        return self._add_project(self._manifest, read_document(path), extras, marker)

    def _option(self, name: str, value: str, place: Location, constraint_only: bool) -> None:
        indexes = self._manifest.indexes
        if name in ("--requirement", "--constraint"):
            self.include(value, place, name == "--constraint")
        elif name == "--editable":
            named = parse_entry(value, place) if "@" in value and not _URL.match(value) else None
            if named:
                self._add(named, constraint_only)
            else:
                self._unnamed(value[:LONGEST_TEXT], place, constraint_only)
        elif name in ("--index-url", "--pypi-url"):
            indexes.default = value
        elif name == "--extra-index-url":
            indexes.extra.append(value)
        elif name == "--trusted-host":
            indexes.trusted_hosts.append(value)
        elif name == "--find-links":
            beside = os.path.join(os.path.dirname(place.file), value)
            indexes.find_links.append(beside if os.path.exists(beside) else value)
        elif name in ("--only-binary", "--no-binary"):
            names = indexes.only_binary if name == "--only-binary" else indexes.no_binary
            for word in value.split(","):
                if word == ":none:":
                    names.clear()
                else:
                    names.add(normalize_name(word))
        indexes.disabled |= name == "--no-index"
        indexes.pre |= name == "--pre" or (name, value) == ("--all-releases", ":all:")
        indexes.prefer_binary |= name == "--prefer-binary"

    def include(self, name: str, place: Location, constraint_only: bool = False) -> None:
        """Read the file that a line names, from that line's own folder."""
        if name.lower().startswith("file:"):
            name = path_of_url(name)
        elif _URL.match(name):
            self._manifest.unknown.append(NotChecked(str(place), "a remote file is not fetched"))
            return
        path = os.path.normpath(os.path.join(os.path.dirname(place.file), name.replace("\\", "/")))
        self.include_path(path, place, constraint_only)

    def include_path(self, path: str, place: Location, constraint_only: bool = False) -> None:
        """Read a file that is known by its path."""
        where = str(place)
        if not os.path.isfile(path):
            raise CompatError(f"{where}: includes {path}, which is not a file")
        real = os.path.realpath(path)
        if real in self._open:
            raise CompatError(f"{where}: include cycle: {path} is already being read")
        if len(self._open) > DEEPEST_INCLUDE:
            raise CompatError(f"{where}: includes go deeper than the limit of {DEEPEST_INCLUDE}")
        if (real, constraint_only) not in self._done:
            self._done.add((real, constraint_only))
            self._count_file(place)
            # A file named `-` is not standard input.
            document = read_document(os.path.join(".", path) if path == "-" else path)
            self._manifest.documents.append(document)
            self.read(document, constraint_only)

    def _count_file(self, place: Location) -> None:
        if len(self._manifest.documents) >= MOST_FILES:
            raise CompatError(
                f"{file_label(place.file)}: includes more than the limit of {MOST_FILES} files"
            )


def _sdist_name(url: str) -> tuple[str, str] | None:
    match = _SDIST.fullmatch(file_name(url)[:300])
    return (match[1], match[2]) if match else None
