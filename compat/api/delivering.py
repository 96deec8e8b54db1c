"""Give each plan the edits and the commands that carry it out."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Iterator
from dataclasses import fields, replace

from compat.api.options import FixOptions, PolicyOptions, TargetOptions
from compat.apply.printed import PlanCommands
from compat.apply.projects import Project
from compat.apply.write import Rewrite
from compat.inputs.editing.edits import CannotEdit
from compat.knowledge.matrix import Matrix
from compat.model.errors import CompatError
from compat.plan.outcome import AS_WRITTEN, Outcome, Plan
from compat.plan.planner import SMALLEST
from compat.predict.loaded import LoadedInput


def delivered(
    outcome: Outcome,
    loaded: LoadedInput,
    project: Project | None,
    matrix: Matrix,
    options: TargetOptions,
    asked: FixOptions,
) -> Outcome:
    def deliver(plan: Plan, again: list[str]) -> Plan:
        # A new environment is made beside a project's, which stays as it is.
        kept_in = None if plan.new_python and not loaded.manifest else project
        try:
            edits = tuple(Rewrite.of(plan, loaded, kept_in, matrix).lines())
        except CompatError as error:
            reason = error.reason if isinstance(error, CannotEdit) else str(error)
            plan, edits, again = replace(plan, notes=(*plan.notes, f"compat {reason}")), (), []
        commands = PlanCommands(plan, loaded, matrix, again, project).lines()
        return replace(plan, edits=edits, commands=commands)

    def again(plan: Plan) -> list[str]:
        command = _again(loaded, options, replace(asked, route=plan.label, write_rule=None))
        # With --code the command's own default, auto, may put another route first.
        may_differ = plan.label == SMALLEST and any(p.label == AS_WRITTEN for p in outcome.plans)
        is_chosen = plan.label == SMALLEST and asked.code and asked.route == SMALLEST
        return [*command, "--route", SMALLEST] if may_differ or is_chosen else command

    plans = tuple(deliver(plan, again(plan)) for plan in outcome.plans)
    others = (replace(a, plan=a.plan and deliver(a.plan, [])) for a in outcome.alternatives)
    return replace(outcome, plans=plans, alternatives=tuple(others))


def _again(loaded: LoadedInput, options: TargetOptions, asked: FixOptions) -> list[str]:
    """The command that plans for this one target again."""
    target = loaded.target
    if len(options.python_version) > 1:
        options = replace(options, python_version=[str(target.python)])
    if len(options.platform) > 1:
        options = replace(options, platform=[str(target.platform)])
    program = ["compat"] if shutil.which("compat") else [sys.executable, "-m", "compat"]
    source = [f"./{target.source}" if target.source.startswith("-") else target.source]
    arguments = (word for each in (options, asked, asked.policy) for word in _arguments(each))
    return [*program, "fix", *(source if loaded.manifest else ()), *arguments]


def _arguments(options: TargetOptions | FixOptions | PolicyOptions) -> Iterator[str]:
    for each in fields(options):
        name, value = f"--{each.name.replace('_', '-')}", getattr(options, each.name)
        if value is True:
            yield name
        elif value and value != each.default and not isinstance(value, PolicyOptions):
            values = value if isinstance(value, tuple | list) else [value]
            yield from (word for item in values for word in (name, str(item)))
