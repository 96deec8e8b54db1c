"""Run the user's command in a throwaway environment, for a limited time."""

from __future__ import annotations

import codecs
import contextlib
import os
import re
import shlex
import shutil
import subprocess
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from compat.model.errors import CompatError
from compat.model.target import Target
from compat.process import kill_tree
from compat.runs.venv import Throwaway
from compat.tracebacks.stream import excerpt

_OF_ANOTHER_ENVIRONMENT = ("PYTHONHOME", "CONDA_PREFIX", "__PYVENV_LAUNCHER__")
_BLOCK = 2**16
_SECONDS_FOR_LAST_WORDS = 5


@dataclass(frozen=True)
class RunResult:
    """How a run ended."""

    status: int | None  # None: it was killed for taking too long.
    output: str  # Both streams; of much, the start, the errors and the end.


def run_in(
    venv: Throwaway, command: str | Sequence[str], seconds: float, folder: str | None = None
) -> RunResult:
    """Run a line of the shell, or a list of arguments. Whatever it started ends with it."""
    kept: list[str] = []
    with subprocess.Popen(
        command,
        shell=isinstance(command, str),
        cwd=folder,
        env=_activated(venv),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        bufsize=0,
    ) as process:
        assert process.stdout
        blocks = iter(partial(process.stdout.read, _BLOCK), b"")
        text = codecs.iterdecode(blocks, "utf-8", "replace")
        reader = threading.Thread(target=lambda: kept.append(excerpt("", text).text), daemon=True)
        reader.start()
        try:
            status: int | None = process.wait(seconds)
        except subprocess.TimeoutExpired:
            status = None
        finally:
            kill_tree(process)
        reader.join(_SECONDS_FOR_LAST_WORDS)
    return RunResult(status, venv.without_its_path("".join(kept)))


def _activated(venv: Throwaway) -> dict[str, str]:
    variables = {k: v for k, v in os.environ.items() if k not in _OF_ANOTHER_ENVIRONMENT}
    return variables | {
        "PATH": os.pathsep.join((str(venv.scripts), os.environ.get("PATH", os.defpath))),
        "VIRTUAL_ENV": str(venv.folder),
        # Or `uv run` would use the project's own environment, and sync it.
        "UV_PROJECT_ENVIRONMENT": str(venv.folder),
        "UV_NO_SYNC": "1",
        "PYTHONUNBUFFERED": "1",  # So that the error comes last, and a hang leaves its output.
    }


def words_of(command: str) -> list[str]:
    """A command's words. Raises CompatError if it has none, or an open quote."""
    try:
        words = shlex.split(command, posix=os.name == "posix")
    except ValueError as error:
        raise CompatError(f"--run: {str(error).lower()}") from error
    if not words:
        raise CompatError("--run needs a command, such as 'pytest -x'")
    # Without POSIX rules, which would take backslashes away, shlex leaves the quotes on.
    return words if os.name == "posix" else [re.sub(r'(?s)\A"(.*)"\Z', r"\1", w) for w in words]


def is_python(program: str) -> bool:
    return re.fullmatch(r"python[\d.]*(?:\.exe)?", program) is not None


def refuse_if_elsewhere(command: str, venv: Throwaway, target: Target) -> None:
    """Raise CompatError if the command would run in another Python, whatever is tried."""
    words = [word for word in words_of(command) if not re.match(r"\w+=", word)]
    own = target.interpreter if target.interpreter and target.interpreter.kind != "system" else None
    for word in words:
        folder, name = os.path.split(word)
        if own and folder and os.path.abspath(folder) == os.path.dirname(own.executable):
            advice = "leave that out" if name.lower().startswith("activate") else f"write {name}"
            raise CompatError(f"--run: {word} is in the environment itself, so {advice}")
    program = words[0] if words else ""
    found = shutil.which(program, path=_activated(venv)["PATH"])
    is_outside = found and os.path.dirname(found) != str(venv.scripts)
    if found and is_outside and (is_python(os.path.basename(program)) or _is_of_a_python(found)):
        raise CompatError(
            f"--run: {program} is not in {target.source}, and {found} runs in another Python; "
            "start the command with python, or add its package with --want"
        )


def _is_of_a_python(program: str) -> bool:
    """Whether a script names its Python by a path. Poetry and its kind only start another."""
    if os.path.basename(program).lower().removesuffix(".exe") in (
        "poetry",
        "pdm",
        "pipenv",
        "hatch",
    ):
        return False
    with contextlib.suppress(OSError), open(program, "rb") as file:
        if program.lower().endswith(".exe"):  # A launcher, with the path inside.
            return bool(re.search(rb"#![^\n\0]*pythonw?\.exe", file.read(2**20)))
        # For a long path, or one with a space, installers write a line for /bin/sh.
        start = rb"#!(?:\S*/python[\d.]*\s|/bin/sh\n'''exec' [^\n]*/python)"
        return bool(re.match(start, file.read(5000)))
    return False
