"""Write a command for the shell that it will be pasted into."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable

from compat.model.target import Target


def is_windows(target: Target) -> bool:
    return target.platform.startswith("windows") if target.platform else os.name == "nt"


def shell_line(command: Iterable[str], windows: bool = os.name == "nt") -> str:
    """The command for a POSIX shell, or on Windows for PowerShell, unless compat runs in cmd."""
    if not windows:
        return shlex.join(command)
    # Double quotes are the only ones that cmd and PowerShell share.
    line = " ".join(word if _is_plain(word) else _quoted(word) for word in command)
    in_cmd = os.name == "nt" and "PROMPT" in os.environ
    # To PowerShell a line that starts with a quote is a string.
    return f"& {line}" if line.startswith('"') and not in_cmd else line


def undo_command(python: str) -> str:
    """What a user types to put back the last --apply in that environment."""
    return shell_line(["compat", "fix", "--undo", "--python", python])


def _quoted(word: str) -> str:
    return '"' + word.replace('"', '""') + '"'


def _is_plain(word: str) -> bool:
    word = word.replace("\\", "/")
    return shlex.quote(word) == word and "," not in word
