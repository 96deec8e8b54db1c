"""Put back what one apply changed, and nothing that was changed since."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from compat.apply import backup
from compat.apply.journal import Journal, Saved, digest_of
from compat.apply.places import RUNNING
from compat.apply.record import (
    Build,
    EditedFile,
    all_files,
    conda_records,
    distributions_in,
    files_of,
)
from compat.apply.replacing import replace_files
from compat.installed.conda import records_in
from compat.model.errors import CompatError
from compat.model.graph import DependencyGraph, reachable
from compat.model.release import Release
from compat.model.target import Target
from compat.model.versions import normalize_name, within

# Where pip moves what it uninstalls, and the files that uv has not renamed yet.
_SCRATCH = re.compile(r"/(?:~[^/]*/|\.tmp\w{6}(?:/|$))|\.deleteme$")


class Undoing:
    """The difference between an environment and what it was before an apply.

    `system` is any target with the environment's Python and platform.
    """

    def __init__(self, journal: Journal, saved: Saved, system: Target) -> None:
        self._prefix, self._saved, self._record = journal.prefix, saved, saved.record
        self._system = system
        self._now = distributions_in(journal.prefix, saved.record.sites)
        self._then = distributions_in(saved.files, saved.record.sites)
        self._news = {
            folder: release
            for folder, release in self._now.items()
            if not _is_copy_of(release, saved.record.before.get(folder))
        }

    def differences(self) -> list[str]:
        """What undoing would do, a line for each package and file."""
        lines = [*self._differences()]
        strays = [name for name in self._deleted if backup.size_of(self._prefix / name) is not None]
        files = len(strays) + len(self._restored)
        return lines if lines or not files else [f"mend {files} half-installed files"]

    def _differences(self) -> Iterator[str]:
        before = {build.name: build for build in self._record.before.values()}
        news = {release.name: release for release in self._news.values()}
        present = {release.name for release in self._now.values()}
        changed = {*map(backup.source_of, self._restored), *self._deleted}
        for name in sorted(self._undone):
            old, new = before.get(name), news.get(name)
            if old and new:
                yield f"put back {old} in place of {new.version}"
            elif new:
                yield f"remove {new}"
            elif old and name not in present:
                yield f"put back {old}"
            elif old and changed & self._files(self._then.values(), self._saved.files, {name}):
                yield f"put back the files of {old}"
        yield from (f"put back {self._path(edited)}" for edited in self._project_files)

    def untouched(self) -> list[str]:
        """What was installed or edited since, and stays."""
        packages = (str(r) for r in self._news.values() if r.name not in self._undone)
        edited = self._record.edited if self._is_edited_since else ()
        return [*sorted(packages), *(str(self._path(each)) for each in edited)]

    def refuse_partial_copy(self) -> None:
        """Raise CompatError unless the copy holds every file that would be put back, and may be."""
        conda = self._record.conda
        if conda and not self._saved.cut_short and conda.records != conda_records(self._prefix):
            raise CompatError(
                "conda has changed the environment since, and its packages only work as a whole, "
                "so nothing was put back"
            )
        copies = (self._saved.project_file(edited) for edited in self._project_files)
        lacking = [path.name for path in copies if not path.is_file()] or [
            name
            for name in self._restored
            if backup.size_of(self._saved.files / name) != self._record.saved[name]
        ]
        if lacking:
            raise CompatError(
                f"the saved copy of {min(lacking)} is missing or altered, so nothing was put back; "
                f"reinstall the packages, and delete {self._saved.folder}"
            )

    def carry_out(self) -> None:
        """Undo it. If this is cut short, doing it again finishes it."""
        self.refuse_partial_copy()
        record, saved = self._record, self._saved
        deleted, restored, project_files = self._deleted, self._restored, self._project_files
        # The lists of files that tell whose each one is are about to go.
        record.incoming = sorted({*record.incoming, *self._own_files})
        news = {release.name: Build.of(release) for release in self._news.values()}
        record.planned = {name: news.get(name) for name in self._undone}
        with contextlib.suppress(OSError):  # The disk may be full until the new files are gone.
            saved.update()
        saved.move(RUNNING)
        backup.delete(self._prefix, deleted, record.folders)
        backup.duplicate(saved.files, self._prefix, restored)
        replace_files({self._path(e): saved.project_file(e).read_bytes() for e in project_files})
        saved.discard()

    @cached_property
    def _undone(self) -> set[str]:
        """The packages that the apply changed, less those that someone has taken over since."""
        planned, before = self._record.planned, self._record.before.values()
        later = {r.name for r in self._news.values() if not _is_copy_of(r, planned.get(r.name))}
        undone = set(planned) - later
        if not self._record.exact:
            # The installer chose some itself. These cannot stay as they are, whoever did it.
            undone |= {build.name for build in before} - {r.name for r in self._now.values()}
            undone |= self._in_the_way(undone, later - set(planned))
        added = undone - {build.name for build in before}
        return undone - (added & reachable(later - undone, self._target(self._now.values())))

    def _in_the_way(self, undone: set[str], unplanned: set[str]) -> set[str]:
        """The unplanned releases that those which are put back do not allow."""
        required = DependencyGraph(self._target(self._then.values()), undone).dependents
        return {
            release.name
            for release in self._news.values()
            if release.name in unplanned and release.version and not release.origin
            for _, requirement in required.get(release.name, ())
            if not within(release.version, requirement.specifier)
        }

    def _target(self, releases: Iterable[Release]) -> Target:
        return self._system.without(*self._system.packages).with_releases(*releases)

    @staticmethod
    def _files(releases: Iterable[Release], root: Path, names: set[str]) -> set[str]:
        return {file for r in releases if r.name in names for file in files_of(r, root)}

    @cached_property
    def _own_files(self) -> set[str]:
        """The files of the packages that are undone, in either release."""
        return {
            *self._record.incoming,
            *self._by_conda,
            *(self._record.saved if self._record.conda else ()),
            *self._files(self._now.values(), self._prefix, self._undone),
            *self._files(self._then.values(), self._saved.files, self._undone),
        }

    @cached_property
    def _by_conda(self) -> set[str]:
        """The files that conda added. Where it was killed: those that it lists, or has linked."""
        conda = self._record.conda
        if conda is None or conda.records is not None:
            return set(conda.added if conda else ())
        listed = {name for _, each in records_in(self._prefix) if each for name in each.paths}
        return {
            name
            for name in all_files(self._prefix) - self._record.saved.keys()
            if name in listed
            or name.startswith("conda-meta/")
            or (self._prefix / name).lstat().st_nlink > 1
        }

    @cached_property
    def _later_files(self) -> set[str]:
        """The files of the packages that were installed, replaced or removed since."""
        gone = (b.name for folder, b in self._record.before.items() if folder not in self._now)
        names = {*gone, *(release.name for release in self._news.values())} - self._undone
        now = self._files(self._now.values(), self._prefix, names)
        return now | self._files(self._then.values(), self._saved.files, names)

    @cached_property
    def _restored(self) -> list[str]:
        return [
            name
            for name in self._record.saved
            if (source := backup.source_of(name)) not in self._later_files
            if not backup.same_file(self._prefix / name, self._saved.files / name)
            if source in self._own_files or backup.size_of(self._prefix / name) is None
        ]

    @cached_property
    def _deleted(self) -> list[str]:
        """The apply's new files. Those that were never written are named for their folders."""
        record = self._record
        taken_over = self._files(self._now.values(), self._prefix, self._staying)
        taken_over -= self._by_conda - self._later_files  # conda may rebuild a version that stays.
        present = {*backup.files_in(self._prefix, record.folders, empty_too=True), *self._own_files}
        return [
            name
            for name in present - record.saved.keys()
            if (source := backup.source_of(name)) not in taken_over
            if source in self._own_files or (not record.ended and self._is_debris(name))
            if backup.size_of(self._prefix / name) is not None or self._left_a_folder(name)
        ]

    @property
    def _staying(self) -> set[str]:
        return {release.name for release in self._now.values()} - self._undone

    def _left_a_folder(self, name: str) -> bool:
        folder = (self._prefix / name).parent
        return folder.is_dir() and not (self._saved.files / name).parent.is_dir()

    def _is_debris(self, name: str) -> bool:
        """Whether a file that no package lists is an installer's, left when it was stopped."""
        site = next((site for site in self._record.sites if name.startswith(f"{site}/")), "")
        top = name[len(site) + 1 :].partition("/")[0]
        named_after = bool(site) and normalize_name(top) in self._record.unlisted
        return named_after or bool(_SCRATCH.search(name))

    def _path(self, edited: EditedFile) -> Path:
        return (self._prefix / edited.path).resolve()

    def _is_changed(self, edited: EditedFile) -> bool:
        return digest_of(self._path(edited)) != digest_of(self._saved.project_file(edited))

    @cached_property
    def _is_edited_since(self) -> bool:
        return any(
            self._is_changed(edited) and edited.digest not in (None, digest_of(self._path(edited)))
            for edited in self._record.edited
        )

    @cached_property
    def _project_files(self) -> list[EditedFile]:
        """A project and its lock belong together, so an edit of either leaves both alone."""
        return [] if self._is_edited_since else [*filter(self._is_changed, self._record.edited)]


def _is_copy_of(release: Release, build: Build | None) -> bool:
    """Whether it is that build. One that is half installed does not tell its origin yet."""
    own = Build.of(release)
    return build is not None and own.version == build.version and own.origin in ("", build.origin)
