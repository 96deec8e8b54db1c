"""What the wheels that a target would install show, read from the index."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from packaging.specifiers import SpecifierSet

from compat.catalog.builds import borrowed_requirements, lacking
from compat.catalog.candidates import listed_candidates
from compat.catalog.reading import Reading, files_of, read_release
from compat.evidence import Progress
from compat.evidence.building import build_constraints
from compat.evidence.remembered import EarlierScan, Remembered, code_question, wheel_state
from compat.evidence.result import Evidence
from compat.evidence.scan import scan
from compat.index.client import Index
from compat.index.errors import IndexUnavailable, Unusable
from compat.index.listing import File, best_of, describe_file
from compat.index.metadata import from_headers
from compat.index.wheels import Wheel, read_wheel
from compat.knowledge.matrix import Matrix
from compat.model.constraint import Constraint
from compat.model.pythons import MODERN_PYTHONS, allows_minor, nearest_first
from compat.model.release import SEED, Release
from compat.model.requirements import marker_values
from compat.model.target import NotChecked, Target, describe
from compat.model.versions import within
from compat.symbols.described import contents_after
from compat.symbols.disk import Disk

WHEELS = "the wheels"  # What was not checked, where one cause kept many from being read.
_MOST_NAMED = 3


@dataclass
class WheelReader:
    """Reads releases for any number of targets, which share what was fetched."""

    index: Index
    matrix: Matrix
    urls: Mapping[str, str] = field(default_factory=dict)  # Of those that are from no index.
    progress: Progress = lambda doing, done, total: None
    _read: dict[object, Reading] = field(default_factory=dict)
    _plans: int = 0

    def start_scan(self) -> None:
        """Count one more plan whose files are checked, for the reports of progress."""
        self._plans += 1

    def scan_progress(self, doing: str, done: int, total: int) -> None:
        which = f"checking plan {self._plans}: {doing[0].lower()}{doing[1:]}"
        self.progress(which if self._plans else doing, done, total)

    def read(self, release: Release, target: Target) -> Reading:
        """Raises Unusable where there is nothing to read, and IndexUnavailable on a failure."""
        if (key := _key(release, target)) not in self._read:
            # A wheel that is named by its URL is the very build.
            named = replace(release, custom_build=False) if self._url(release) else release
            self._read[key] = read_release(self.index, named, self._files(release), target)
        return self._read[key]

    def read_all(
        self, releases: Iterable[Release], target: Target
    ) -> dict[str, Reading | IndexUnavailable]:
        wanted, done = list(releases), []
        self.progress("Reading wheels", 0, len(wanted))

        def read(release: Release) -> Reading:
            try:
                return self.read(release, target)
            finally:
                done.append(release)
                self.progress(f"Reading the wheel of {release}", len(done), len(wanted))

        return dict(zip((r.name for r in wanted), Index.each(read, wanted), strict=True))

    def with_fitting_python(self, target: Target, allowed: SpecifierSet) -> Target:
        """The target on the Python, nearest to its own, for which most of its pins have wheels."""
        found = Index.each(self._files, target.packages.values())
        every = [files for files in found if not isinstance(files, IndexUnavailable)]
        built = [wheels for files in every if (wheels := tuple(f for f in files if f.is_wheel))]
        own = target.python.minor if target.python else 0
        nearest = nearest_first(target.python or MODERN_PYTHONS[0])
        best = (-1, target)
        for python in (p for p in nearest if allows_minor(allowed, p)):
            other = target if python.minor == own else replace(target, python=python)
            if (fitting := sum(best_of(wheels, other) is not None for wheels in built)) > best[0]:
                best = fitting, other
            if fitting == len(built):
                break
        return best[1]

    def evidence(
        self, target: Target, code: Sequence[str], disk: Disk, earlier: EarlierScan | None = None
    ) -> Evidence:
        """Scan a target that is not installed. `disk` learns which local files that rests on."""
        versioned = (r for r in target.packages.values() if r.version or r.name != SEED)
        found = self.read_all((r for r in versioned if not r.is_condas), target)
        read = {name: each for name, each in found.items() if isinstance(each, Reading)}
        wheels = {name: each.wheel for name, each in read.items() if each.wheel}
        unread = list(_unread(found))
        if of_conda := sum(release.is_condas for release in target.packages.values()):
            unread.append(
                NotChecked(
                    "the code in conda's packages", f"{of_conda} are not read until installed"
                )
            )
        if not wheels and any(item.needed for item in unread):
            return _without_verdict(unread, code)
        declared = self._declared(target, wheels)
        target = described(Evidence(declared=declared).added_to(target))
        is_whole = not lacking(target, self.matrix) - {*self.matrix.venv.freeze.left_out}
        # conda's names need not be those that a wheel requires or imports.
        target = replace(target, complete=target.complete and is_whole and not of_conda)
        contents = contents_after(target, target, wheels, self.matrix)
        try:
            evidence = scan(target, self.matrix, contents, code, self.scan_progress, earlier)
            evidence.constraints += self.build_constraints(target.packages.values(), target)
        except IndexUnavailable as error:
            return _without_verdict(_unread({WHEELS: error}), code)
        disk.watched |= contents.disk.watched
        for path in filter(None, (Index.local_path(wheel.file) for wheel in wheels.values())):
            disk.watch(path)
        evidence.examined &= wheels.keys()
        evidence.not_checked += unread
        evidence.declared, evidence.is_whole = declared, is_whole
        borrowers = (target.packages[name] for name, wheel in wheels.items() if wheel.borrowed)
        evidence.unfit = {
            release.name: [file.filename for file in self._files(release)]
            for release in borrowers
            if not (release.variant or release.custom_build)
        }
        return evidence

    def remembered_evidence(self, target: Target, code: Sequence[str]) -> Evidence:
        """The same, from the cache if these very releases have been scanned."""
        releases = sorted(map(str, target.packages.values()))
        question = (describe(target), releases, code_question(code))
        state = wheel_state(target, self.index.settings.urls, self.urls, self.index.before)
        remembered, disk = Remembered(target, self.matrix, *question, state=state), Disk()
        if (evidence := remembered.load()) is None:
            evidence = self.evidence(target, code, disk, remembered.earlier)
            remembered.store(evidence, disk.watched)
        return evidence

    def build_constraints(
        self, releases: Iterable[Release], target: Target
    ) -> Iterator[Constraint]:
        """What would stop those of the releases that were read from an sdist from being built."""
        builder = partial(self._setuptools, target)
        for release in releases:
            sdist = self._read.get(_key(release, target), Reading()).sdist
            if sdist and not release.variant:  # A tagged build is a wheel from elsewhere.
                yield from build_constraints(release, sdist, target, builder, self.matrix)

    def _url(self, release: Release) -> str:
        return self.urls.get(release.name) or release.origin

    def _files(self, release: Release) -> tuple[File, ...]:
        if url := self._url(release):
            whole = url if "://" in url else Path(url).absolute().as_uri()
            file = describe_file(release.name, whole)
            if not (file and file.is_wheel and whole.startswith(("https:", "http:", "file:"))):
                raise Unusable("it comes from source code, which is not fetched or built")
            if (path := Index.local_path(file)) and not os.path.isfile(path):
                raise Unusable(f"there is no {file.filename} where it is said to be")
            return (file,)
        if release.version is None:
            raise Unusable("its version is not known")
        if files := files_of(self.index, release):
            return files
        raise Unusable(f"{release} is on no index that was asked")

    def _declared(
        self, target: Target, wheels: Mapping[str, Wheel]
    ) -> dict[str, tuple[tuple[str, ...], str | None]]:
        """The requirements and Pythons in the wheels of the releases that state none yet.

        Requirements on what a freeze leaves out, such as wheel, say nothing against it.
        """
        declared, left_out = {}, {*self.matrix.venv.freeze.left_out} - target.packages.keys()
        for name, wheel in wheels.items():
            release = target.packages[name]
            found = from_headers(wheel.metadata) if wheel.file.is_wheel else None
            if found and found.requires is not None and release.requires is None:
                label = release.variant if wheel.borrowed else ""
                lines = borrowed_requirements(found.requires, label, self.matrix)
                requires = tuple(x for x in lines if re.split(r"[^\w.-]", x)[0] not in left_out)
                declared[name] = requires, found.requires_python
        return declared

    def _setuptools(self, target: Target, allowed: SpecifierSet) -> tuple[Release, Wheel] | None:
        usable = [
            candidate
            for candidate in listed_candidates(self.index.listing(SEED), target)
            if within(candidate.version, allowed) and not candidate.from_source
            if not (candidate.yanked or candidate.version.is_prerelease)
        ]
        if not (usable and usable[-1].file):
            return None
        return Release(SEED, usable[-1].version), read_wheel(self.index, usable[-1].file)


def _key(release: Release, target: Target) -> object:
    return str(release), release.custom_build, describe(target)


def described(target: Target) -> Target:
    """The target with the marker values that its Python would give."""
    assert target.python and target.platform
    return replace(target, markers=target.markers or marker_values(target.python, target.platform))


def _without_verdict(unread: Iterable[NotChecked], code: Sequence[str]) -> Evidence:
    unjudged = (NotChecked(path, "the packages' files could not be read") for path in code)
    return Evidence(not_checked=[*unread, *unjudged])


def _unread(found: Mapping[str, Reading | IndexUnavailable]) -> Iterator[NotChecked]:
    """Yield a NotChecked for each unread wheel. Fetch failures make the check incomplete."""
    failed = []
    for name, each in found.items():
        if isinstance(each, Unusable):
            yield NotChecked(name, f"its files were not read: {each}")
        elif isinstance(each, IndexUnavailable):
            failed.append(NotChecked(name, f"the files of {name} were not read: {each}", True))
        elif each.wheel is None:
            yield NotChecked(name, "its files were not read: only a build would tell which it has")
    if len(failed) > _MOST_NAMED or WHEELS in found:
        count = "no package" if len(failed) == len(found) else f"{len(failed)} packages"
        cause = found[failed[0].subject] if failed else ""
        verb = "were read" if len(failed) == len(found) else "were not read"
        if failed:
            failed = [NotChecked(WHEELS, f"the files of {count} {verb}: {cause}", True)]
    yield from failed
