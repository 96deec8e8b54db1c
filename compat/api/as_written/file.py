"""A dependency file as an installer would have taken it on some day."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import Literal

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compat.catalog.reading import files_of
from compat.index.client import Index
from compat.index.errors import IndexUnavailable
from compat.index.listing import File, first_upload
from compat.inputs.history import last_change
from compat.inputs.manifest import Entry, parse_entry
from compat.judge.checker import Checker
from compat.model.release import Location, Release
from compat.model.target import Target
from compat.model.versions import ANY_VERSION, minor, normalize_name
from compat.plan.goal import Request
from compat.plan.period import pythons_for

# How pins are taken, each way where the one before leaves nothing to install. Until 2020 pip
# put a file's pins above what other packages require. After the first way, releases that have
# since been yanked count too.
PinMode = Literal["as they are", "above all", "as caps"]

_CODE = Location("your code", 1)


class WrittenFile:
    """The file, with what its code adds to it. Its methods raise IndexUnavailable."""

    def __init__(self, checker: Checker, system: Target, index: Index, request: Request) -> None:
        """`system` is its target, on a Python and a platform even if it states none."""
        assert checker.predictor
        self._checker, self._predictor, self._system = checker, checker.predictor, system
        self._index, self._keep = index, request.keep
        self.pins = {e.name: e for e in checker.loaded.requests.wanted.values() if e.pin}
        wanted = (
            (normalize_name(want.name), parse_entry(str(want), _CODE)) for want in request.wants
        )
        self.added = {name: entry for name, entry in wanted if entry}
        self.caps: dict[str, Entry] = {}

    def add(self, name: str) -> None:
        self.added[name] = Entry(name, ANY_VERSION, _CODE)

    def cap(self, name: str, version: Version) -> None:
        self.caps[name] = Entry(name, _up_to(version), _CODE, constraint_only=True)

    def is_published(self, name: str) -> bool:
        """False for a pin that the index lacks."""
        return bool(self._published.get(name, True))

    @cached_property
    def _published(self) -> dict[str, tuple[File, ...]]:
        releases = [Release(e.name, e.pin) for e in self.pins.values() if not e.url]
        found = Index.all(lambda release: files_of(self._index, release), releases)
        return {release.name: files for release, files in zip(releases, found, strict=True)}

    @cached_property
    def pinned_on(self) -> str:
        """The day on which the last of the pins came out; empty if there is none."""
        days = (first_upload(files) or "" for files in self._published.values())
        return max(days, default="")[:10]

    @cached_property
    def day(self) -> str:
        """When the project was last worked on, by its commits and its pins; else today."""
        if stated := self._predictor.exclude_newer:
            return stated[:10]
        names = [document.name for document in self._predictor.manifest.documents]
        committed = last_change(os.path.dirname(names[0]) or ".", [*filter(os.path.isfile, names)])
        today = str(date.today())
        return min(max(str(committed or ""), self.pinned_on) or today, today)

    def pythons(self, day: str) -> list[Version]:
        """Those that are worth trying, the likeliest first."""
        if "python" in self._keep and self._system.python:
            return [self._system.python]
        pins, allowed = self._published.values(), self._predictor.manifest.requires_python
        return pythons_for(day, filter(None, pins), allowed, self._system)

    def first_day_with(self, names: Sequence[str]) -> str:
        """When the index first had all of these packages. Some have deleted their old releases."""
        listings = (self._index.listing(name).releases.values() for name in names)
        days = (first_upload(file for files in each for file in files) for each in listings)
        return max(filter(None, days), default="")[:10]

    def resolved(self, python: Version, day: str, heed: PinMode) -> Checker:
        manifest, own = self._predictor.manifest, self._system
        Index.all(self._index.listing, {e.name for e in manifest.entries if not (e.pin or e.url)})
        entries = [each for entry in manifest.entries for each in self._lines_for(entry, heed)]
        entries += (*self.added.values(), *self.caps.values())
        indexes = replace(manifest.indexes, yanked=heed != "as they are")
        predictor = replace(
            self._predictor,
            manifest=replace(manifest, entries=entries, indexes=indexes),
            exclude_newer=day,
            always_resolves=manifest.kind != "lock",
        )
        is_own = own.python and minor(own.python) == minor(python)
        system = replace(own, python=own.python if is_own else python, markers=None, not_checked=())
        loaded = predictor.reload(system, self._checker.loaded.groups, ())
        for gap in (item for item in loaded.target.not_checked if item.needed):
            if not loaded.lacked:
                raise IndexUnavailable(gap.reason)
        return replace(self._checker, loaded=loaded, predictor=predictor)

    def _lines_for(self, entry: Entry, heed: PinMode) -> Iterator[Entry]:
        """A line, less a pin that the index lacks; nothing if it lacks the whole package."""
        if entry.url or entry.index or entry.constraint_only:
            yield entry
        elif not (entry.pin and self.is_published(entry.name)):
            if self._index.listing(entry.name).releases:
                yield replace(entry, specifier=ANY_VERSION) if entry.pin else entry
        elif heed == "as caps" and entry.name not in self._keep:
            yield replace(entry, specifier=_up_to(entry.pin))
        else:
            yield entry
            if heed == "above all":
                yield replace(entry, constraint_only=True, overrides=True)


def _up_to(version: Version) -> SpecifierSet:
    return SpecifierSet(f"<={version.public}")
