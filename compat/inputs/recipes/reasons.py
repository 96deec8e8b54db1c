"""Why a command of a build was not read, in words."""

from __future__ import annotations

from compat.inputs.recipes.files import BuildFile
from compat.inputs.recipes.shell import Shell
from compat.inputs.recipes.words import is_known

NO_VALUE = "it uses a variable or a command's output that is only known during the build"


def why_unreadable(name: str, file: BuildFile | None) -> str:
    """Why a file that a command reads is not known."""
    if not is_known(name):
        return NO_VALUE
    if "://" in name:
        return "a remote file is not fetched"
    if file and (file.cloned or file.url):
        return f"{name} is fetched from elsewhere"
    return f"{name} is " + ("made or changed by a command" if file else "not among the files here")


def undecided(shell: Shell) -> str:
    return f"whether it runs depends on a test, at line {shell.doubt and shell.doubt.line}"
