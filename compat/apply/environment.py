"""Carry a plan out in the environment itself, wholly or not at all."""

from __future__ import annotations

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from compat.apply.backup import Saved
from compat.apply.commands import Installer, installed_by, is_whole, pin, shell_line
from compat.apply.running import gist, run_installer, uv_path
from compat.index.settings import IndexSettings
from compat.installed.distributions import read_distributions
from compat.model.errors import CompatError
from compat.model.target import Interpreter
from compat.plan.outcome import Change, Plan

_SYSTEM_PREFIXES = ("/", "/usr")
_APPLE_PREFIXES = ("/System/", "/Library/Developer/", "/Applications/Xcode")
_OTHER_MANAGERS = ("conda", "debian", "rpm", "spack")
_PINS_FILE = "compat-before.txt"


def refuse_unsafe(plan: Plan) -> Interpreter:
    """The environment's interpreter. Raises CompatError if compat should not touch it."""
    interpreter, source = plan.before.interpreter, plan.before.source
    if interpreter is None or plan.new_python:
        raise CompatError(
            "--apply changes an environment in place; run the plan's commands instead"
        )
    prefix = interpreter.prefix
    marked = os.path.exists(os.path.join(interpreter.stdlib, "EXTERNALLY-MANAGED"))
    of_system = marked or prefix in _SYSTEM_PREFIXES or prefix.startswith(_APPLE_PREFIXES)
    if interpreter.kind == "system" and of_system:
        raise CompatError(f"{source} is managed by the system; use a virtual environment")
    for change in plan.changes:
        if change.old is None or change.old.installation is None:
            continue
        if (manager := installed_by(change.old)) in _OTHER_MANAGERS:
            raise CompatError(f"{change.old} was installed by {manager}; change it with {manager}")
        if change.old.installation.editable:
            raise CompatError(f"{change.old} is an editable install, which compat leaves alone")
        if not Path(change.old.installation.site).resolve().is_relative_to(Path(prefix).resolve()):
            raise CompatError(
                f"{change.old} is outside {source}, in {change.old.installation.site}"
            )
    return interpreter


def restore_unfinished(interpreter: Interpreter) -> bool:
    """Put back what an earlier run saved and was killed before it could. Whether there was any."""
    saved = _saved(interpreter)
    if not saved.exists:
        return False
    _restore(saved)
    return True


def apply_plan(
    plan: Plan, settings: IndexSettings, *, offline: bool, say: Callable[[str], None]
) -> list[str]:
    """The commands that undo it. On a failure or an interrupt all is put back as it was."""
    interpreter = refuse_unsafe(plan)
    shown = Installer.of(plan.before)
    installer = replace(shown, uv=uv_path()) if shown.uv else shown
    saved = _saved(interpreter)
    pins = Path(interpreter.prefix, _PINS_FILE)
    try:
        pins.write_text("".join(f"{pin(r)}\n" for _, r in sorted(plan.before.packages.items())))
        saved.save()
    except OSError as error:
        reason = f"cannot save the present state in {interpreter.prefix}: {error.strerror}"
        raise CompatError(f"{reason}; nothing was changed") from error
    say(f"The present versions are listed in {pins}.")
    try:
        with _signals(signal.default_int_handler):
            for command in installer.carry_out(plan.changes, resolve=not is_whole(plan)):
                if failure := run_installer(command, settings, offline, say):
                    raise CompatError(f"the install failed, and was undone: {gist(failure)}")
            _confirm(plan, interpreter)
    except BaseException:
        _restore(saved)
        say("The environment is as it was.")
        raise
    saved.discard()
    undo = [Change(c.name, c.new, c.old, "", c.old.index if c.old else None) for c in plan.changes]
    return [shell_line(command) for command in shown.carry_out(undo, resolve=False)]


def _saved(interpreter: Interpreter) -> Saved:
    prefix = Path(interpreter.prefix).resolve()
    places = (*interpreter.site_dirs, f"{prefix}/bin", f"{prefix}/Scripts")
    folders = dict.fromkeys(Path(place).resolve() for place in places)
    return Saved(prefix, [f for f in folders if f.is_dir() and prefix in f.parents])


def _restore(saved: Saved) -> None:
    try:
        with _signals(signal.SIG_IGN):
            saved.restore()
    except OSError as error:
        raise CompatError(
            f"cannot put the environment back ({error.strerror}); it is saved in {saved.path}"
        ) from error


def _confirm(plan: Plan, interpreter: Interpreter) -> None:
    """Check that the plan was installed, since an installer's settings can change what it does."""
    present = read_distributions(interpreter.path).packages
    for change in plan.changes:
        wanted = change.versions[1]
        found = present[change.name].version if change.name in present else None
        if (wanted and wanted.public) != (found and found.public):
            raise CompatError(
                f"the install left {change.name} at {found or 'no version'}, and was undone"
            )


@contextlib.contextmanager
def _signals(handler: Any) -> Iterator[None]:
    """Handle every request to stop alike, for a while."""
    names = (
        ("SIGINT", "SIGTERM", "SIGHUP")
        if threading.current_thread() is threading.main_thread()
        else ()
    )
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    before = [signal.signal(number, handler) for number in numbers]
    try:
        yield
    finally:
        for number, old in zip(numbers, before, strict=True):
            signal.signal(number, old)
