"""Carry a plan out through a project: edit it, lock it, and install the lock with its own tool."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from compat.apply.commands import Installer
from compat.apply.environment import install
from compat.apply.journal import digest_of
from compat.apply.replacing import replace_files
from compat.apply.running import Runner, gist, uv_path
from compat.apply.tools import Tool
from compat.apply.transaction import Transaction, is_in_effect
from compat.inputs.editing.edits import Pin
from compat.inputs.manifest import Entry
from compat.model.errors import CompatError
from compat.model.release import Release
from compat.model.target import Interpreter, Target
from compat.plan.outcome import Change, Plan

Locked = Mapping[str, Sequence[Entry]]


@dataclass(frozen=True)
class Relocking:
    """A plan, as the new `contents` of a project's files and the `pins` that these hold."""

    tool: Tool
    plan: Plan
    contents: Mapping[Path, bytes]
    pins: Sequence[Pin]

    def lock(self, runner: Runner, python: Interpreter | None = None) -> Locked:
        """Edit the project and lock it. If that fails, both files are put back."""
        project = self.tool.project
        before = {path: path.read_bytes() for path in (*self.contents, project.lock)}
        try:
            replace_files(self.contents)
            if failure := runner(self.tool.lock([pin.name for pin in self.pins], python)):
                raise CompatError(
                    f"{project.tool} cannot lock the plan, so nothing was changed: {gist(failure)}"
                )
            locked = project.locked(self.plan.after)
            self._confirm(locked)
        except BaseException:
            changed = (p for p, data in before.items() if not p.exists() or p.read_bytes() != data)
            replace_files({path: before[path] for path in changed})
            raise
        return locked

    def apply(self, transaction: Transaction, changes: Sequence[Change]) -> None:
        """Lock it, and make those changes and the lock's in the transaction's environment."""
        project, target, say = self.tool.project, transaction.target, transaction.say
        python, old = target.interpreter, project.locked(target)
        assert python is not None
        runner = self.tool.runner(python, transaction.index.offline, say)
        runner = replace(runner, inherited=transaction.journal.descriptors)
        files = [*self.contents, project.lock]
        with transaction.changing(changes, exact=False, files=files) as saved:
            for each, content in zip(saved.record.edited, self.contents.values(), strict=False):
                each.digest = hashlib.sha256(content).hexdigest()
            saved.update()
            new = self.lock(runner, python)
            for each, path in zip(saved.record.edited, files, strict=True):
                each.digest = digest_of(path)
            changes = _as_locked(changes, old, new, target)
            transaction.expect(saved, changes)
            installer = Installer(python.executable, uv_path())
            install(installer, [c for c in changes if c.new is None], transaction, resolve=False)
            if apart := _out_of_step(target, new, {change.name for change in changes}):
                say(f"Not synced, since that would also replace {', '.join(apart)}.")
            else:
                transaction.run(runner, self.tool.sync(python))
            # What is left belongs to other groups, or was installed by hand.
            present = transaction.installed()
            left = [c for c in changes if _is_left(c, present, asked=c in self.plan.changes)]
            install(installer, left, transaction, resolve=True)
            transaction.confirm([c for c in changes if c.old or c in left])

    def _confirm(self, locked: Locked) -> None:
        project = self.tool.project
        for pin in self.pins:
            planned = self.plan.after.packages[pin.name].version
            if not any(entry.pin == planned for entry in locked.get(pin.name, ())):
                raise CompatError(
                    f"{project.tool} did not lock {pin.name} {planned}, so nothing was changed"
                )
        for change in self.plan.changes:
            if change.replaces and change.replaces.name in locked:
                raise CompatError(
                    f"the project still needs {change.replaces.name}, which {change.name} was to "
                    "replace, so nothing was changed"
                )


def _as_locked(changes: Sequence[Change], old: Locked, new: Locked, target: Target) -> list[Change]:
    """The changes with the lock's choice of what is added, and with whatever else it moved."""
    merged = {c.name: c for c in changes if c.new or c.name not in new}
    for name, entries in new.items():
        pins, present = {entry.pin for entry in entries}, target.packages.get(name)
        planned = merged.get(name)
        if len(pins) > 1 or entries[0].url or (planned and planned.versions[1] in pins):
            continue
        moved = pins != {entry.pin for entry in old.get(name, ())}
        if moved and not (present and (present.origin or present.version in pins)):
            merged[name] = Change(
                name, present, Release(name, entries[0].pin), "", entries[0].index or None
            )
    return [*merged.values()]


def _is_left(change: Change, present: dict[str, Release], asked: bool) -> bool:
    """An addition of the lock's may belong to a group that is not installed."""
    if change.new is None or not (asked or change.old):
        return False
    return not is_in_effect(change, present) or change.versions[0] == change.versions[1]


def _out_of_step(target: Target, locked: Locked, planned: set[str]) -> list[str]:
    """The packages that someone installed over the lock's."""
    return [
        str(release)
        for name, release in sorted(target.packages.items())
        if name in locked and name not in planned
        if not any(
            bool(entry.url) == bool(release.origin) and (entry.url or entry.pin == release.version)
            for entry in locked[name]
        )
    ]
