"""`compat fix --apply` and `--undo` as functions."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from compat.api.fixing import Planned
from compat.api.options import TargetOptions
from compat.apply.environment import apply_plan, is_of_system, refuse_unsafe
from compat.apply.journal import Journal, Saved, locked
from compat.apply.places import FOLDER, unfinished_in
from compat.apply.relocking import Relocking
from compat.apply.shell import shell_line, undo_command
from compat.apply.tools import Tool, install_command
from compat.apply.transaction import Transaction, undo
from compat.apply.undoing import Undoing
from compat.apply.write import Rewrite
from compat.index.client import Index
from compat.installed.interpreter import probe
from compat.installed.locate import find_python
from compat.model.errors import CompatError
from compat.model.target import Interpreter, Target


@dataclass(frozen=True)
class User:
    """Whoever is told what happens, and is asked before anything does."""

    say: Callable[[str], None]
    agrees: Callable[[str], bool]

    def tell(self, *lines: str) -> None:
        for text in lines:
            self.say(text)


@contextlib.contextmanager
def applying(options: TargetOptions, user: User) -> Iterator[Journal | None]:
    """Lock the environment, and offer to undo an apply that was cut short.

    There is no journal for an environment that compat would not or could not change.
    """
    system, python = system_of(options.python)
    if is_of_system(python) or not os.access(python.prefix, os.W_OK):
        yield None
        return
    with locked(python, user.say) as journal:
        if saved := journal.unfinished():
            _offer_undo(journal, saved, system, user)
        yield journal


def apply(planned: Planned, journal: Journal | None, user: User) -> None:
    """Carry the first plan out in the environment, and in its project if it has one."""
    plan, project = planned.outcome.plans[0], planned.project
    python = refuse_unsafe(plan)
    if journal is None:
        raise CompatError(f"{python.prefix} is read-only, so nothing was changed")
    rewrite = Rewrite.of(plan, planned.loaded, project, planned.matrix)
    tool = tool_of(planned, user) if rewrite.documents else None
    where = f"{plan.before.source} and {project.file}" if project and tool else plan.before.source
    if journal.unfinished():
        user.say("After this, the apply that was cut short can no longer be undone.")
    if not user.agrees(f"Apply the {plan.label} plan to {where}?"):
        user.say("Nothing was changed.")
        return
    with transaction_in(planned, journal, plan.before, user) as transaction:
        if tool:
            Relocking(tool, plan, rewrite.contents(), rewrite.edits.pins).apply(
                transaction, plan.changes
            )
        else:
            apply_plan(plan, transaction, planned.matrix)
    if project and rewrite.documents and not tool:
        install = shell_line(install_command(project.tool, project.folder))
        user.say(f"`{install}` will undo this until {project.file} asks for it.")
    say_how_to_undo("Applied", plan.before.source, journal, user)


def undo_last(options: TargetOptions, user: User) -> None:
    """Put back what the last apply changed, or one that was cut short."""
    system, python = system_of(options.python)
    if not (Path(python.prefix, FOLDER).is_dir() or unfinished_in(python.prefix)):
        user.say(f"There is no --apply to undo in {system.source}.")
        return
    with locked(python, user.say) as journal:
        if saved := journal.latest():
            _offer_undo(journal, saved, system, user)
        else:
            user.say(f"There is no --apply to undo in {system.source}.")


def tool_of(planned: Planned, user: User) -> Tool | None:
    """The tool that locks the plan's project. Where it cannot be run, the user is told why."""
    project = planned.project
    tool = Tool.of(project) if project else None
    if project and tool is None:
        user.say(f"{project.lock} cannot be made anew, since {project.tool} is not on PATH.")
    elif project and planned.offline and project.tool != "uv":
        user.say(f"{project.lock} cannot be made anew with --offline.")
        return None
    return tool


@contextlib.contextmanager
def transaction_in(
    planned: Planned, journal: Journal, target: Target, user: User
) -> Iterator[Transaction]:
    with contextlib.closing(Index(planned.settings, offline=planned.offline)) as index:
        yield Transaction(journal, target, index, user.say)


def system_of(python: str | None) -> tuple[Target, Interpreter]:
    """An environment's Python and platform, which can be told even if its packages are broken."""
    executable, source = find_python(python)
    probed = probe(executable)
    return Target(
        source, probed.version, probed.platform, markers=probed.markers
    ), probed.interpreter


def _offer_undo(journal: Journal, saved: Saved, system: Target, user: User) -> None:
    undoing = Undoing(journal, saved, system)
    which = "An earlier --apply" if saved.cut_short else "The last --apply"
    which += f", of {saved.record.started},"
    undoing.refuse_partial_copy()
    if not (differences := undoing.differences()):
        undo(undoing)
        user.say(f"{which} has left nothing to undo in {system.source}.")
        return
    user.say(
        f"{which} {'was cut short' if saved.cut_short else 'can be undone'}. Undoing it would:"
    )
    user.tell(*(f"  {text}" for text in differences))
    if later := undoing.untouched():
        user.say(f"Kept, since they changed after that apply: {', '.join(later)}.")
    if user.agrees(f"Undo it in {system.source}?"):
        undo(Undoing(journal, saved, system))  # Anew, since the answer may have taken a while.
        user.say("Undone.")
    else:
        user.say("Nothing was put back.")


def say_how_to_undo(done: str, source: str, journal: Journal, user: User) -> None:
    user.say(f"{done}. The files that were replaced are kept in {journal.prefix / FOLDER}.")
    user.say(f"To undo it: {undo_command(source)}")
