"""Change a locked environment wholly or not at all."""

from __future__ import annotations

import contextlib
import posixpath
import signal
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.version import Version

from compat.apply.commands import Command, pin
from compat.apply.journal import Journal, Saved
from compat.apply.record import PINS_FILE, SCRIPT_FOLDERS, Build, CondaState, Record, is_inside
from compat.apply.running import Runner, gist
from compat.apply.stops import handle_stops, interrupt_once, on_stop
from compat.apply.undoing import Undoing
from compat.index.client import Index
from compat.index.errors import IndexUnavailable
from compat.index.wheels import members
from compat.installed.distributions import read_distributions
from compat.model.errors import CompatError
from compat.model.release import Release
from compat.model.target import Target
from compat.plan.outcome import Change


@dataclass(frozen=True)
class Transaction:
    """One change of the `target` environment. `index` tells what files its new wheels hold."""

    journal: Journal
    target: Target
    index: Index
    say: Callable[[str], None]

    @contextlib.contextmanager
    def changing(
        self,
        changes: Sequence[Change],
        *,
        exact: bool,
        files: Sequence[Path] = (),
        by_conda: bool = False,
    ) -> Iterator[Saved]:
        """Save the environment and those files. On a failure or an interrupt, put them back."""
        record = self.journal.new_record({}, exact)
        record.conda = CondaState() if by_conda else None
        self._expect(record, changes)
        self._refuse_if_stale()
        with on_stop(interrupt_once):
            saved = self._begin(record, files)
            try:
                yield saved
                handle_stops(signal.SIG_IGN)
                self.journal.finish(saved)
            except BaseException:
                handle_stops(signal.SIG_IGN)
                with contextlib.suppress(OSError):  # On a full disk the undoing matters more.
                    self.journal.settle(saved)
                undo(Undoing(self.journal, saved, self.target))
                self.say("The environment is as it was.")
                raise

    def expect(self, saved: Saved, changes: Sequence[Change]) -> None:
        """Record more changes before they are made."""
        self._expect(saved.record, changes)
        saved.update()

    def run(self, runner: Runner, command: Command) -> None:
        if failure := replace(runner, inherited=self.journal.descriptors)(command):
            raise CompatError(f"the install failed, and was undone: {gist(failure)}")

    def installed(self) -> dict[str, Release]:
        interpreter = self.target.interpreter
        return read_distributions(interpreter.path if interpreter else ()).packages

    def confirm(self, changes: Sequence[Change]) -> None:
        """Check what was installed, since an installer's settings can change what it does."""
        present = self.installed()
        from_vendor = any(change.index for change in changes)  # It may bring back what was removed.
        for change in changes:
            if not (is_in_effect(change, present) or (from_vendor and change.new is None)):
                found = present[change.name].version if change.name in present else None
                raise CompatError(
                    f"the install left {change.name} at {found or 'no version'}, and was undone"
                )
        for name in self.target.packages.keys() - {change.name for change in changes}:
            old = self.target.packages[name]
            if old.origin and not (name in present and present[name].origin):
                raise CompatError(f"the install replaced {old}, which no index has, and was undone")

    def _refuse_if_stale(self) -> None:
        present = self.installed()
        for name, old in self.target.packages.items():
            if old.installation and (name not in present or present[name].version != old.version):
                raise CompatError(f"{name} has changed since the plan was made; run this again")

    def _begin(self, record: Record, files: Sequence[Path]) -> Saved:
        prefix, releases = self.journal.prefix, sorted(self.target.packages.items())
        try:
            pins = "".join(f"{pin(release)}\n" for _, release in releases)
            (prefix / PINS_FILE).write_text(pins, encoding="utf-8")
            return self.journal.begin(record, files)
        except OSError as error:
            reason = f"cannot save the present state in {prefix}: {error.strerror}"
            raise CompatError(f"{reason}; nothing was changed") from error

    def _expect(self, record: Record, changes: Sequence[Change]) -> None:
        """Record the planned builds and their files, since a killed installer leaves no RECORD."""
        builds = {c.name: Build.of(c.new) if c.new else None for c in changes}
        news = [c.new for c in changes if c.new and record.planned.get(c.name) != builds[c.name]]
        record.planned |= builds
        for release, names in zip(news, Index.each(self._members, news), strict=True):
            if isinstance(names, IndexUnavailable) or not names or release.variant:
                record.unlisted.append(release.name)
            if not isinstance(names, IndexUnavailable):
                record.incoming += filter(is_inside, _places(names, record.sites))

    def _members(self, release: Release) -> list[str]:
        if release.version is None or release.origin or release.is_condas:
            return []
        listing = self.index.listing(release.name)
        versions = (release.version, Version(release.version.public))
        file = next(filter(None, (listing.best_file(v, self.target) for v in versions)), None)
        return members(self.index, file) if file and file.is_wheel else []


def is_in_effect(change: Change, present: dict[str, Release]) -> bool:
    found = present.get(change.name)
    if change.new is None or found is None:
        return change.new is found
    return change.new.version in (None, found.version)


def undo(undoing: Undoing) -> None:
    """Carry an undoing out, whatever asks compat to stop meanwhile."""
    try:
        with on_stop(signal.SIG_IGN):
            undoing.carry_out()
    except OSError as error:
        raise CompatError(
            f"cannot put {error.filename} back ({error.strerror}); "
            "once that is mended, run `compat fix --undo` for this environment"
        ) from error


def _places(names: Sequence[str], sites: Sequence[str]) -> Iterator[str]:
    """Where a wheel's files may be installed."""
    for name in names:
        top, kind, rest = [*name.split("/", 2), "", ""][:3]
        if not top.endswith(".data"):
            yield from (posixpath.normpath(f"{site}/{name}") for site in sites)
        elif kind == "scripts":
            yield from (posixpath.normpath(f"{folder}/{rest}") for folder in SCRIPT_FOLDERS)
