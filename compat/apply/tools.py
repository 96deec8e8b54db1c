"""The commands of uv, Poetry, PDM and Pipenv that lock a project and install its lock."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from compat.apply.commands import Command
from compat.apply.projects import Project, usual_environment
from compat.apply.running import Runner, uv_path
from compat.model.target import Interpreter
from compat.text import decode_paths

_ACTIVATION = ("VIRTUAL_ENV", "CONDA_PREFIX")
_SECONDS_TO_ANSWER = 60


@dataclass(frozen=True)
class Tool:
    """A project's tool, as it is installed here."""

    project: Project
    program: str

    @classmethod
    def of(cls, project: Project) -> Tool | None:
        program = shutil.which(project.tool) or (uv_path() if project.tool == "uv" else None)
        return cls(project, os.path.abspath(program)) if program else None

    def lock(self, names: Sequence[str], python: Interpreter | None) -> Command:
        """Lock anew, moving no more than those packages call for."""
        match self.project.tool:
            case "uv":
                return [self.program, "lock", *(("--python", python.executable) if python else ())]
            case "poetry":  # Before version 2 it moves everything, unless told not to.
                keeps = ["--no-update"] if "--no-update" in self._ask("lock", "--help") else []
                return [self.program, "lock", "--no-interaction", *keeps]
            case "pdm":
                return [self.program, "lock", "--update-reuse"]
        return [self.program, "upgrade", "--lock-only", *names]

    def sync(self, python: Interpreter) -> Command:
        """Install the main dependencies. Nothing is removed, and the project is not built."""
        match self.project.tool:
            case "uv":  # With any other Python, uv would make the environment anew.
                only = ("--inexact", "--no-default-groups", "--no-install-workspace")
                return [self.program, "sync", "--frozen", *only, "--python", python.executable]
            case "poetry":
                return [self.program, "install", "--no-interaction", "--no-root", "--only", "main"]
            case "pdm":
                return [self.program, "sync", "--prod", "--no-self"]
        return [self.program, "sync"]

    def environment(self) -> Path | None:
        """The project's environment, if it has one yet."""
        question = {"poetry": ("env", "info", "--path"), "pipenv": ("--venv",)}.get(
            self.project.tool
        )
        answer = self._ask(*question).strip() if question else usual_environment(self.project)
        return Path(answer) if answer and Path(answer, "pyvenv.cfg").is_file() else None

    def runner(
        self, python: Interpreter | None, offline: bool, say: Callable[[str], None]
    ) -> Runner:
        """Runs it with the user's own settings, since a lock records the indexes that it used."""
        variables = _inactive() | {"UV_PYTHON_DOWNLOADS": "never", "PIPENV_VERBOSITY": "-1"}
        if python:
            variables |= dict.fromkeys(("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"), python.prefix)
            variables["PDM_PYTHON"] = python.executable
        if offline:
            variables["UV_OFFLINE"] = "1"
        return Runner(variables, say, str(self.project.folder))

    def _ask(self, *arguments: str) -> str:
        try:
            done = subprocess.run(
                [self.program, *arguments],
                cwd=self.project.folder,
                env=_inactive(),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_SECONDS_TO_ANSWER,
            )
        except (OSError, subprocess.TimeoutExpired):
            return ""
        return decode_paths(done.stdout) if done.returncode == 0 else ""


def install_command(tool: str, folder: Path) -> Command:
    """What a user types to install the project in that folder."""
    command = [tool, "sync" if tool == "uv" else "install"]
    if folder == Path() or tool == "pipenv":
        return command
    # Poetry 1 has no --project.
    return [*command, "--directory" if tool == "poetry" else "--project", str(folder)]


def _inactive() -> dict[str, str]:
    """The variables less those of the active environment, which may well be another's."""
    return {name: value for name, value in os.environ.items() if name not in _ACTIVATION}
