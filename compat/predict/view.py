"""The index as one target and one file see it: the releases available, and what each requires."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from packaging.version import Version

from compat.catalog.candidates import Candidate, listed_candidates, read_metadata
from compat.index.errors import IndexUnavailable
from compat.index.listing import Listing
from compat.index.metadata import Metadata
from compat.index.options import IndexOptions, label_of
from compat.inputs.manifest import Entry
from compat.knowledge.matrix import Matrix
from compat.model.release import Release
from compat.model.target import Target
from compat.model.versions import disjoint, normalize_name, parse_requirement, parse_specifier
from compat.predict.indexes import PackageIndexes
from compat.predict.loaded import Requests
from compat.predict.states import Present


class View:
    """The candidates that uv is shown. Thread-safe; a failed fetch raises IndexUnavailable."""

    def __init__(
        self,
        sources: PackageIndexes,
        options: IndexOptions,
        requests: Requests,
        target: Target,
        matrix: Matrix,
        present: Present,
    ) -> None:
        self._present = present
        self._sources, self._options, self._requests = sources, options, requests
        self._target, self._matrix = target, matrix
        self.vendors = sources.installer.vendors(target, matrix)
        self._listed: dict[str, dict[Version, Candidate]] = {}
        self.absent: set[str] = set()  # The projects that no index has.
        # Those that are installed whatever is required of them.
        self.provided = {
            name for name, entry in requests.wanted.items() if entry.url and not entry.pin
        }
        self.provided |= {
            name
            for name, release in present.releases.items()
            if release.version is None and name not in present.upgraded
            if not ((entry := requests.get(name)) and entry.specifier)
        }
        self.published: dict[str, list[Version]] = {}

    @property
    def preferred(self) -> list[str]:
        """The pins of what is installed and may stay."""
        staying = (name for name in self._present.releases if name not in self._present.upgraded)
        return [f"{r.name}=={r.version}" for r in map(self.installed, staying) if r]

    def installed(self, name: str, version: Version | None = None) -> Release | None:
        """The installed release, if it is among the candidates and has that version."""
        release = self._present.serving(name, self._requests.get(name))
        return release if release and version in (None, release.version) else None

    def candidates(self, name: str) -> dict[Version, Candidate]:
        release, entry = self.installed(name), self._requests.get(name)
        if release is None or release.version is None:
            return self._published(name)
        is_alone = name in self._present.fixed or (entry and entry.pin)
        others = {} if is_alone else self._published(name)
        self.absent.discard(name)
        # A build that differs only in its label is no upgrade.
        others = {v: each for v, each in others.items() if v.public != release.version.public}
        return others | {release.version: Candidate(name, release.version)}

    def _published(self, name: str) -> dict[Version, Candidate]:
        if name not in self._listed:
            entry = self._requests.get(name)
            if entry and entry.from_source and entry.pin:
                return {entry.pin: Candidate(name, entry.pin)}
            listing = self._sources.listing(name, entry)
            self.published[name] = list(listing.releases)
            if not listing.releases:
                self.absent.add(name)
            found = (
                [self._pinned(listing, entry, entry.pin)]
                if entry and entry.pin
                else self._installable(listing, entry)
            )
            self._listed[name] = {candidate.version: candidate for candidate in found}
        return self._listed[name]

    def _pinned(self, listing: Listing, entry: Entry, pin: Version) -> Candidate:
        """The candidate for a pin, even one that does not fit, so that the rest is resolved."""
        tagged = (v for v in listing.releases if not pin.local and Version(v.public) == pin)
        listed = max(tagged, default=pin)
        build = listed if entry.url else self.vendors.build(listing.name, listed, entry.index)
        source = build if build in listing.releases else Version(build.public)
        best, files = listing.best_file(source, self._target), listing.releases.get(source, ())
        return _described_by_wheel(Candidate(listing.name, source, file=best, files=files)).tagged(
            build
        )

    def _installable(self, listing: Listing, entry: Entry | None) -> Iterator[Candidate]:
        name, options, own_index = (
            listing.name,
            self._options,
            self._requests.index_of(listing.name),
        )
        usable = [
            candidate
            for candidate in listed_candidates(listing, self._target)
            if options.yanked or not candidate.yanked
        ]
        wheels = [candidate for candidate in usable if not candidate.from_source]
        allowed = any(
            entry is None or entry.specifier.contains(candidate.version) for candidate in wheels
        )
        if {name, ":all:"} & options.only_binary or (options.prefer_binary and allowed):
            usable = wheels
        confined = self.vendors.is_confined(name, own_index)
        for candidate in usable:
            build = self.vendors.build(name, candidate.version, own_index, self._implied)
            if build.local or not confined:
                yield _described_by_wheel(candidate).tagged(build)

    @cached_property
    def _implied(self) -> list[str]:
        """The labels of the vendors' builds that the file pins."""
        pins = (each.pin for each in self._requests.wanted.values() if not each.url)
        return [pin.local or "" for pin in pins if pin and label_of(f"/whl/{pin.local}")]

    def metadata(self, name: str, version: Version) -> Metadata:
        if release := self.installed(name, version):
            return Metadata(() if release.is_condas else release.requires or (), None)
        candidate = self.candidates(name)[version]
        try:
            return read_metadata(
                candidate, self._sources.index_for(self._requests.get(name)), self._matrix
            )
        except IndexUnavailable:
            if candidate.file is None or candidate.file.is_wheel:
                raise
            return Metadata(None, candidate.file.requires_python)  # Damaged, or too large.

    def headers(self, name: str, version: Version) -> list[str]:
        """Return a release's METADATA lines for uv.

        A pin's requirement that conflicts with another line loses its range, so that the check
        reports the conflict and uv does not fail.
        """
        found = self.metadata(name, version)
        entry = self._requests.get(name)
        is_pin = bool(entry and entry.pin)
        headers = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
        if not is_pin and (pythons := parse_specifier(found.requires_python or "")):
            headers.append(f"Requires-Python: {pythons}")
        for requirement in filter(None, map(parse_requirement, found.requires or ())):
            needed = normalize_name(requirement.name)
            if needed in self.provided or needed in self._requests.dropped or requirement.url:
                continue
            asked = self._requests.get(needed)
            waived = needed in self._requests.overridden or (
                is_pin and asked and disjoint(asked.specifier, requirement.specifier)
            )
            extras = f"[{','.join(requirement.extras)}]" if requirement.extras else ""
            marker = f" ; {requirement.marker}" if requirement.marker else ""
            headers.append(
                f"Requires-Dist: {needed}{extras}{'' if waived else requirement.specifier}{marker}"
            )
        return headers


def _described_by_wheel(candidate: Candidate) -> Candidate:
    """The candidate with any of its wheels as its file, since that says more than an sdist."""
    if candidate.file and candidate.file.is_wheel:
        return candidate
    return replace(
        candidate, file=max(candidate.files, key=lambda file: file.is_wheel, default=None)
    )
