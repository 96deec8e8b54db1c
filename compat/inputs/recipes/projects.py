"""The commands of uv, Poetry, PDM, Pipenv and pixi that install a whole project, as steps."""

from __future__ import annotations

import posixpath
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from packaging.version import Version

from compat.index.config import is_true
from compat.inputs.manifest import Manifest, Step
from compat.inputs.python_version import python_version_in
from compat.inputs.recipes.arguments import CommandLine, Grammar
from compat.inputs.recipes.files import BuildFile
from compat.inputs.recipes.reasons import undecided
from compat.inputs.recipes.shell import Command, Ended, Shell, Status
from compat.inputs.recipes.stage import MAIN, Environment, Stage, python_in
from compat.inputs.structured import listed, parse_toml, table
from compat.model.errors import CompatError
from compat.model.pythons import allows_minor
from compat.model.versions import normalize_name
from compat.text import Document, read_document

# Each tool's files, the one that decides first.
TOOLS = {
    "uv": ("uv.lock", "pyproject.toml"),
    "poetry": ("poetry.lock", "pyproject.toml"),
    "pdm": ("pdm.lock", "pyproject.toml"),
    "pipenv": ("Pipfile.lock", "Pipfile"),
    "pixi": ("pixi.lock", "pixi.toml", "pyproject.toml"),
}
_GRAMMAR = Grammar(
    "extra extras group with without only only-group no-group no-extra python project directory "
    "output output-file format environment manifest-path package no-install-package link-mode "
    "cache-dir index default-index index-url extra-index-url no-emit-package",
    {"E": "extras", "G": "group", "p": "python", "o": "output", "f": "format", "e": "environment"},
)

ReadManifest = Callable[[Document], Manifest]


def run_project_tool(stage: Stage, shell: Shell, command: Command, read: ReadManifest) -> Ended:
    """Carry out `uv sync`, `poetry install`, `poetry export` and their like."""
    tool, arguments, place = (
        command.program,
        _GRAMMAR.parse(command.words[1:]),
        command.words[0].place,
    )
    action, *named = [word.text for word in arguments.operands] or [""]
    if tool == "poetry" and [action, *named[:2]] == ["config", "virtualenvs.create", "false"]:
        stage.variables["POETRY_VIRTUALENVS_CREATE"] = "false"
        shell.variables["POETRY_VIRTUALENVS_CREATE"] = "false"
    if action not in ("sync", "install", "export", "requirements", "add"):
        return Ended()
    stated = arguments.last("project", "directory") or posixpath.dirname(
        arguments.last("manifest-path")
    )
    folder = shell.absolute(stated or ".")
    step = _step(stage, command, folder, arguments, read) if not named else None
    if action in ("export", "requirements"):
        if path := arguments.last("output", "output-file"):
            stage.files.write(shell.absolute(path), BuildFile(step=step))
        return Ended(Status.SUCCEEDS, exported=step)
    key = _environment(stage, shell, command, folder, arguments, step)
    if step is None:
        reason = "what it adds is not read" if named else "its project is not among the files here"
        stage.unread(key, place, reason)
    elif shell.doubt:
        stage.unread(key, place, undecided(shell))
    else:
        step.exact = tool == "uv" and "inexact" not in arguments
        stage.environments[key].steps.append(step)
    return Ended(Status.SUCCEEDS)


def _step(
    stage: Stage, command: Command, folder: str, arguments: CommandLine, read: ReadManifest
) -> Step | None:
    files = (stage.files.find(posixpath.join(folder, name)) for name in TOOLS[command.program])
    path = next((file.path for file in files if file), None)
    try:
        manifest = read(read_document(path)) if path else None
        beside = stage.files.find(posixpath.join(folder, "pyproject.toml"))
        project = parse_toml(read_document(beside.path)) if beside and beside.path else {}
    except CompatError:
        return None
    if manifest is None:
        return None
    part = normalize_name(arguments.last("environment")) if command.program == "pixi" else ""
    manifest = next((each for each in manifest.other_parts if each.part == part), manifest)
    groups = {"", *_groups(manifest, command, arguments, project)}
    entries = [
        replace(e, group="") if e.group else e for e in manifest.entries if e.group in groups
    ]
    own = replace(manifest, entries=entries, part="", other_parts=[])
    return Step(command.words[0].place, own)


def _groups(
    manifest: Manifest, command: Command, arguments: CommandLine, project: dict[str, Any]
) -> set[str]:
    """The extras and groups that a command installs. `project` is its pyproject.toml, if any."""

    def named(*options: str) -> set[str]:
        texts = (word.text.replace(",", " ") for word in arguments.all(*options))
        return {normalize_name(name) for text in texts for name in text.split()}

    chosen = named("extra", "extras", "group", "with", "only", "only-group")
    declared = (
        *table(project, "project", "optional-dependencies"),
        *table(project, "tool", "poetry", "extras"),
    )
    every = set(manifest.groups)
    extras = {*map(normalize_name, declared)} if project else every - {"dev"}
    if "all-extras" in arguments:
        chosen |= extras
    if "all-groups" in arguments:
        chosen |= every - extras
    if "dev" in arguments:
        chosen.add("dev")
    spares = ("prod", "production", "no-default-groups", "only", "only-group")
    if not any(name in arguments for name in spares):
        chosen |= _default_groups(command.program, project, every - extras)
    if "no-dev" in arguments or (
        command.program == "uv" and is_true(command.variables.get("UV_NO_DEV"))
    ):
        chosen -= {"dev"} - named("extra", "extras", "group")
    return chosen - named("without", "no-group", "no-extra")


def _default_groups(tool: str, project: dict[str, Any], groups: set[str]) -> set[str]:
    """The groups that a tool installs unasked."""
    if tool == "poetry":
        tables = table(project, "tool", "poetry", "group").items()
        return groups - {normalize_name(n) for n, group in tables if table(group).get("optional")}
    stated = table(project, "tool", "uv").get("default-groups") if tool == "uv" else None
    if stated is None:
        return set() if tool == "pipenv" else {"dev"}
    return groups if stated == "all" else {normalize_name(str(name)) for name in listed(stated)}


def _environment(
    stage: Stage,
    shell: Shell,
    command: Command,
    folder: str,
    arguments: CommandLine,
    step: Step | None,
) -> str:
    """The environment that the tool installs into, which it makes if there is none."""
    tool, variables = command.program, command.variables
    active = stage.key_of(MAIN, variables["PATH"])
    is_own = variables.get("POETRY_VIRTUALENVS_CREATE", "").lower() in ("false", "0")
    if tool != "uv" and (is_own or "system" in arguments or variables.get("VIRTUAL_ENV") == active):
        stage.environment(active)
        return active
    if tool == "pixi":
        key = f"{folder}/.pixi/envs/{arguments.last('environment') or 'default'}"
        stage.environments.setdefault(key, Environment(is_bare=True))
        return key
    key = shell.absolute(posixpath.join(folder, variables.get("UV_PROJECT_ENVIRONMENT", ".venv")))
    if key in ("/usr/local", "/usr"):
        return MAIN
    if "active" in arguments and variables.get("VIRTUAL_ENV") in stage.environments:
        return variables["VIRTUAL_ENV"]
    if key not in stage.environments:
        python = new_python(stage, command, arguments.last("python"), folder)
        if python and step and not allows_minor(step.manifest.requires_python, python):
            python = None  # uv fetches one that fits, and the others refuse.
        stage.environments[key] = Environment(python, is_bare=True)
    return key


def new_python(stage: Stage, command: Command, chosen: str, folder: str) -> Version | None:
    """The Python of an environment that a tool makes."""
    chosen = chosen or command.variables.get("UV_PYTHON", "")
    pinned = stage.files.find(posixpath.join(folder, ".python-version"))
    if not chosen and pinned and pinned.path and command.program == "uv":
        chosen = str(python_version_in(pinned.path) or "")
    if python := python_in(chosen):
        return python
    if chosen and "python" not in chosen:
        return None
    # A PATH often names the venv before it is made.
    made = (
        p
        for p in command.variables["PATH"].split(":")
        if posixpath.dirname(p) in stage.environments
    )
    return stage.environment(stage.key_of(chosen or MAIN, ":".join(made))).python
