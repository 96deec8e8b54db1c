"""An environment's lock, and the record and saved files of its last apply."""

from __future__ import annotations

import contextlib
import hashlib
import os
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from compat.apply import backup
from compat.apply.places import FOLDER, LAST, PLAIN_COPY, PLAIN_COPY_MARK, RUNNING, SAVING
from compat.apply.record import (
    Build,
    EditedFile,
    Record,
    all_files,
    conda_records,
    distributions_in,
    files_of,
    is_inside,
    relative,
)
from compat.model.errors import CompatError
from compat.model.target import Interpreter

_RECORD, _FILES, _PROJECT = "record.json", "files", "project"


@dataclass
class Saved:
    """One apply's record, and the folder that holds it with the files that were there before."""

    folder: Path
    record: Record

    @property
    def files(self) -> Path:
        return self.folder / _FILES

    @property
    def cut_short(self) -> bool:
        return self.folder.name == RUNNING

    def project_file(self, edited: EditedFile) -> Path:
        return self.folder / _PROJECT / str(self.record.edited.index(edited))

    def update(self) -> None:
        self.record.write(self.folder / _RECORD)

    def move(self, name: str) -> None:
        self.folder = self.folder.rename(self.folder.with_name(name))

    def discard(self) -> None:
        _discard(self.folder)


@dataclass(frozen=True)
class Journal:
    """What a locked environment remembers."""

    prefix: Path
    sites: list[str]
    descriptors: Sequence[int]  # A process that inherits these holds the lock too.

    def latest(self) -> Saved | None:
        """The apply that was cut short, or else the last one that ended."""
        return self.unfinished() or self._load(LAST)

    def unfinished(self) -> Saved | None:
        if (self.prefix / PLAIN_COPY / PLAIN_COPY_MARK).exists() and not self._at(RUNNING).exists():
            self._adopt_plain_copy()
        return self._load(RUNNING)

    def begin(self, record: Record, project_files: Sequence[Path]) -> Saved:
        """Save every file. Only a whole copy gets the name under which it is ever put back."""
        _discard(self._at(SAVING))
        saved = Saved(self._at(SAVING), record)
        try:
            self._save_files(saved)
            (saved.folder / _PROJECT).mkdir(parents=True)
            for path in project_files:
                record.edited.append(EditedFile(relative(path.resolve(), self.prefix)))
                shutil.copyfile(path, saved.project_file(record.edited[-1]))
            saved.update()
            _discard(self._at(RUNNING))
            saved.move(RUNNING)
        except BaseException:
            _discard(self._at(SAVING))
            raise
        return saved

    def new_record(self, planned: dict[str, Build | None], exact: bool) -> Record:
        present = distributions_in(self.prefix, self.sites)
        before = {folder: Build.of(release) for folder, release in present.items()}
        return Record(f"{datetime.now():%Y-%m-%d %H:%M}", self.sites, before, planned, exact)

    def settle(self, saved: Saved) -> None:
        """Record what the installer really did, now that it has stopped."""
        record = saved.record
        now = {Build.of(r) for r in distributions_in(self.prefix, self.sites).values()}
        before = set(record.before.values())
        if not record.exact:
            record.planned = dict.fromkeys(build.name for build in before ^ now) | record.planned
        record.planned |= {
            build.name: build for build in now - before if build.name in record.planned
        }
        record.exact = True
        if record.conda:
            record.conda.records = conda_records(self.prefix)
            record.conda.added = sorted(all_files(self.prefix) - record.saved.keys())
        saved.update()

    def finish(self, saved: Saved) -> None:
        """Keep the apply as the last one, with only the files that undoing it takes."""
        self.settle(saved)
        record = saved.record
        needed = {
            name
            for root in (saved.files, self.prefix)
            for release in distributions_in(root, self.sites).values()
            if release.name in record.planned
            for name in files_of(release, root)
        }
        idle = [
            name
            for name in record.saved
            if backup.source_of(name) not in needed
            and backup.same_file(self.prefix / name, saved.files / name)
        ]
        for name in idle:
            del record.saved[name]
        record.ended, record.incoming, record.unlisted = True, [], []
        saved.update()
        _discard(self._at(LAST))
        saved.move(LAST)
        backup.delete(saved.files, idle)

    def _save_files(self, saved: Saved) -> None:
        record = saved.record
        names = set(backup.files_in(self.prefix, record.folders))
        others: set[str] = set()
        for release in distributions_in(self.prefix, self.sites).values():
            owned = files_of(release, self.prefix)
            names.update(n for n in owned - names if (self.prefix / n).is_file())
            if release.name not in record.planned:
                others |= owned
        # Not every installer unlinks another package's file before it writes its own there.
        shared = names.intersection(others, record.incoming)
        if record.conda:
            names |= all_files(self.prefix)
            shared |= {name for name in names if name.startswith("conda-meta/")}  # It appends.
        backup.duplicate(self.prefix, saved.files, names - shared)
        backup.duplicate(self.prefix, saved.files, shared, link=False)
        record.saved = {name: (saved.files / name).lstat().st_size for name in names}

    def _adopt_plain_copy(self) -> None:
        """Convert the `.compat-saved` folder of an earlier compat into a journal entry."""
        copy = self.prefix / PLAIN_COPY
        then = distributions_in(copy, self.sites)
        now = {r.name: Build.of(r) for r in distributions_in(self.prefix, self.sites).values()}
        changed = [r for r in then.values() if now.get(r.name) != Build.of(r)]
        started = datetime.fromtimestamp((copy / PLAIN_COPY_MARK).stat().st_mtime)
        record = Record(
            f"{started:%Y-%m-%d %H:%M}",
            self.sites,
            {folder: Build.of(release) for folder, release in then.items()},
            {release.name: now.get(release.name) for release in changed},
            exact=False,
        )
        # What a RECORD lists and the copy lacks keeps a size that no file has.
        listed = (name for release in changed for name in files_of(release, copy))
        modules = (name for name in listed if name.endswith(".py"))
        record.saved = {name: -1 for name in modules if name.startswith(tuple(self.sites))}
        record.saved |= {
            n: (copy / n).lstat().st_size for n in backup.files_in(copy, record.folders)
        }
        _discard(self._at(SAVING))
        saved = Saved(self._at(SAVING), record)
        backup.duplicate(copy, saved.files, (n for n, size in record.saved.items() if size >= 0))
        saved.update()
        saved.move(RUNNING)
        (copy / PLAIN_COPY_MARK).unlink()
        shutil.rmtree(copy, ignore_errors=True)

    def _load(self, name: str) -> Saved | None:
        folder = self._at(name)
        return Saved(folder, Record.read(folder / _RECORD)) if folder.exists() else None

    def _at(self, name: str) -> Path:
        return self.prefix / FOLDER / name


@contextlib.contextmanager
def locked(interpreter: Interpreter, say: Callable[[str], None]) -> Iterator[Journal]:
    """Hold the environment against every other compat, after waiting for any that holds it."""
    prefix = Path(interpreter.prefix).resolve()
    places = (relative(Path(site).resolve(), prefix) for site in interpreter.site_dirs)
    sites = [site for site in dict.fromkeys(places) if is_inside(site) and site != "."]
    descriptors: list[int] = []
    lock = FileLock(prefix / FOLDER / "lock", on_acquired=descriptors.append)
    try:
        try:
            lock.acquire(blocking=False)
        except Timeout:
            say(f"Waiting for another compat, or its installer, to finish with {prefix}.")
            lock.acquire()
    except OSError as error:
        raise CompatError(f"cannot lock {prefix}: {error.strerror}; nothing was changed") from error
    try:
        yield Journal(prefix, sites, descriptors if os.name == "posix" else ())
    finally:
        lock.release()


def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""


def _discard(folder: Path) -> None:
    """Rename it first, so that a half-deleted copy is never taken for a whole one."""
    if folder.exists():
        # Windows cannot delete a library that is loaded, so an earlier one may still be there.
        folder.rename(folder.with_name(f"discarded-{time.time_ns()}"))
    for doomed in folder.parent.glob("discarded*"):
        shutil.rmtree(doomed, ignore_errors=True)
