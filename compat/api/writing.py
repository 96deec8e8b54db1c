"""`compat fix --write` as a function."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from compat.api.applying import User, say_how_to_undo, system_of, tool_of, transaction_in
from compat.api.fixing import Planned, fix_all
from compat.api.options import FixOptions, TargetOptions
from compat.apply.journal import locked
from compat.apply.projects import Project
from compat.apply.relocking import Relocking
from compat.apply.replacing import replace_files
from compat.apply.shell import shell_line, undo_command
from compat.apply.tools import install_command
from compat.apply.write import Rewrite, is_generated, is_unchanged, what_to_regenerate
from compat.inputs.editing.edits import CannotEdit
from compat.installed.environment import inspect_environment
from compat.model.errors import CompatError
from compat.model.target import Target
from compat.model.text import STDIN
from compat.model.versions import minor
from compat.plan.outcome import Change, Plan
from compat.text import Document

_MOST_ROUNDS = 3  # For files that share an include to agree on it.


def write(
    planned: Sequence[Planned], options: TargetOptions, asked: FixOptions, user: User
) -> None:
    """Edit the file of each plan. Those that share a file are planned again as it changes."""
    files = [each.loaded.manifest.documents[0].name for each in planned if each.loaded.manifest]
    if len(files) < len(planned) or STDIN in files:
        raise CompatError("--write edits files, not standard input, pastes or snapshots")
    parts = [each.loaded.manifest.part for each in planned if each.loaded.manifest]
    if len({*zip(files, parts, strict=True)}) < len(files):
        raise CompatError("--write needs one plan for a file: give one Python and one platform")
    # Of a stale lock and its project, the project comes last, and is what the next lock follows.
    kept = {
        (each.project.file if each.project else Path(name), part): each
        for name, part, each in zip(files, parts, planned, strict=True)
    }
    waiting = sorted((e for e in kept.values() if not e.project), key=lambda e: len(_documents(e)))
    _write_together(waiting, options, asked, user)
    for each in kept.values():
        if each.project and each.outcome.plans:
            _write_project(each, each.project, user)


def _documents(planned: Planned) -> list[Document]:
    return planned.loaded.manifest.documents if planned.loaded.manifest else []


def _write_together(
    waiting: list[Planned], options: TargetOptions, asked: FixOptions, user: User
) -> None:
    """Edit plain files, the included before those that include them: all of them, or none."""
    originals: dict[Path, bytes] = {}
    said: list[tuple[str, ...]] = []
    try:
        for _ in range(_MOST_ROUNDS):
            any_written = False
            for place, each in enumerate(waiting):
                if not all(map(is_unchanged, _documents(each))):
                    if not originals:
                        raise CompatError(f"{each.loaded.path} has changed since it was read")
                    [each] = fix_all([each.loaded.target.source], options, asked)
                    if each.outcome.kind in ("impossible", "undecided"):
                        raise _disagreement(each)
                waiting[place] = each
                for plan in each.outcome.plans[:1]:
                    rewrite = Rewrite.of(plan, each.loaded, None, each.matrix)
                    contents = rewrite.contents()
                    _refuse_if_no_edit(plan, each, rewrite)
                    for document in rewrite.documents:
                        originals.setdefault(Path(document.name).resolve(), document.data)
                    replace_files(contents)
                    said.append(_what_was_written(plan, each, rewrite))
                    any_written |= bool(contents)
            if len(waiting) < 2 or not any_written:
                break
        else:
            raise _disagreement(waiting[-1])
    except BaseException:
        replace_files({p: data for p, data in originals.items() if p.read_bytes() != data})
        raise
    user.tell(*(text for lines in dict.fromkeys(said) for text in lines))


def _refuse_if_no_edit(plan: Plan, planned: Planned, rewrite: Rewrite) -> None:
    manifest = planned.loaded.manifest
    if manifest and not (rewrite.documents or plan.new_python or is_generated(manifest)):
        raise CannotEdit("any line for this plan", manifest.documents[0].name)


def _disagreement(planned: Planned) -> CompatError:
    return CompatError(
        f"no plan suits both {planned.loaded.path} and the files that share an include with it, "
        "so nothing was changed; fix them one at a time"
    )


def _what_was_written(plan: Plan, planned: Planned, rewrite: Rewrite) -> tuple[str, ...]:
    manifest = planned.loaded.manifest
    if manifest and is_generated(manifest) and not planned.project:
        return tuple(what_to_regenerate(plan, manifest))
    edits = rewrite.edits
    which = f" with the first plan (--route {plan.label})" if planned.outcome.plans[1:] else ""
    said = [f"Edited {', '.join(map(str, rewrite.documents))}{which}:"] if rewrite.documents else []
    for entry, pin in edits.lines.items():
        said.append(f"  {entry.location}: {entry} {f'becomes {pin}' if pin else 'is removed'}")
    for line, pin in edits.conda.items():
        said.append(
            f"  {line.location}: {line} {f'becomes {pin.conda_spec}' if pin else 'is removed'}"
        )
    said += (f"  add {pin.conda_spec}" for pin in edits.conda_additions)
    said += (f"  add {pin}" for pin in edits.additions)
    said += (f"  add the constraint {pin}" for pin in edits.constraints)
    said += (f"  take {name} from {url}" for name, url in edits.indexes.items() if url)
    if manifest and manifest.kind == "pyproject" and not edits.tool:
        said += (f"Tell your installer of the index {u}." for u in {*edits.indexes.values()} if u)
    if plan.new_python:
        said.append(f"Use it with Python {plan.new_python}.")
    return tuple(dict.fromkeys(said))


def _write_project(planned: Planned, project: Project, user: User) -> None:
    """Edit a project and lock it. Its environment follows, if it has one of the planned kind."""
    plan = planned.outcome.plans[0]
    rewrite = Rewrite.of(plan, planned.loaded, project, planned.matrix)
    edited = _what_was_written(plan, planned, rewrite)
    if not rewrite.documents:
        user.say(f"{project.file} asks for the plan already. Run `{project.tool} lock`.")
        return
    if (tool := tool_of(planned, user)) is None:
        replace_files(rewrite.contents())
        user.tell(*edited, f"Now run `{project.tool} lock`.")
        return
    relocking = Relocking(tool, plan, rewrite.contents(), rewrite.edits.pins)
    folder = tool.environment()
    system, python = system_of(str(folder)) if folder else (None, None)
    if not (system and python and _is_planned_for(system, plan.after)):
        relocking.lock(tool.runner(None, planned.offline, user.say))
        then = shell_line(install_command(project.tool, project.folder))
        user.tell(*edited, f"Locked {project.lock}. Install it with `{then}`.")
        return
    with locked(python, user.say) as journal:
        if journal.unfinished():
            raise CompatError(
                f"an --apply was cut short in {folder}; run `{undo_command(str(folder))}` first"
            )
        target = inspect_environment(str(folder), project.matrix)
        with transaction_in(planned, journal, target, user) as transaction:
            relocking.apply(transaction, _replaced(plan, target))
    user.tell(*edited)
    say_how_to_undo("Locked and installed", str(folder), journal, user)


def _is_planned_for(system: Target, planned: Target) -> bool:
    pythons = {minor(target.python) for target in (system, planned) if target.python}
    return len(pythons) < 2 and planned.platform in (None, system.platform)


def _replaced(plan: Plan, target: Target) -> list[Change]:
    """The removals of what the plan replaces with another distribution of the same code."""
    names = (change.replaces.name for change in plan.changes if change.replaces)
    return [Change(n, target.packages[n], None, "") for n in names if n in target.packages]
