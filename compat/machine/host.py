"""The computer that is being looked at: its files, its variables and its tools."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from compat.model.target import NotChecked
from compat.process import kill_tree

T = TypeVar("T")
_LARGEST_READ = 2**20


class NoAnswer(Exception):
    """A tool or a driver's file hung."""


@dataclass
class Host:
    """The machine's files, variables and tools. Tests give it another root."""

    root: str = ""
    env: Mapping[str, str] = field(default_factory=lambda: os.environ)
    system: str = sys.platform
    patience: float = 4.0  # Seconds, for all the tools together.
    doubts: list[NotChecked] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def doubt(self, subject: str, reason: str) -> None:
        self.doubts.append(NotChecked(subject, reason))

    def exists(self, path: str) -> bool:
        return os.path.exists(self.root + path)

    def real_path(self, path: str) -> str:
        return os.path.realpath(self.root + path)

    def read_bytes(self, path: str, size: int = _LARGEST_READ) -> bytes:
        """A file's start; empty if it cannot be read."""
        try:
            with open(self.root + path, "rb") as file:
                return file.read(size)
        except OSError:
            return b""

    def read(self, path: str, size: int = _LARGEST_READ) -> str:
        return self.read_bytes(path, size).decode(errors="replace").strip("\0 \n")

    def listing(self, folder: str) -> list[str]:
        try:
            return sorted(os.listdir(self.root + folder))
        except OSError:
            return []

    def folders_in(self, variable: str) -> list[str]:
        separator = ";" if self.system == "win32" else ":"
        return [folder for folder in self.env.get(variable, "").split(separator) if folder]

    def tool(self, name: str, *usual_folders: str) -> str | None:
        """A program on PATH, or where its maker installs it."""
        folders = (*self.folders_in("PATH"), *usual_folders)
        return shutil.which(name, path=os.pathsep.join(self.root + folder for folder in folders))

    def run(self, command: Sequence[str], without: Sequence[str] = ()) -> tuple[bool, str]:
        """Whether a command succeeded, and what it printed. `without` names variables to unset."""
        if self.patience <= 0:
            raise NoAnswer
        started = time.monotonic()
        try:
            process = subprocess.Popen(
                command,
                env={name: value for name, value in self.env.items() if name not in without},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        except OSError:
            return False, ""
        try:
            output = within(self.patience, process.communicate)[0]
        except BaseException:
            # It is not waited for: a process that is stuck in a driver outlives SIGKILL.
            kill_tree(process)
            raise
        finally:
            self.patience -= time.monotonic() - started
        return process.returncode == 0, output.decode(errors="replace")


def within(seconds: float, call: Callable[[], T]) -> T:
    """The result of a call that may never return, which is then left behind."""
    results: list[T] = []
    thread = threading.Thread(target=lambda: results.append(call()), daemon=True)
    thread.start()
    thread.join(seconds)
    if not results:
        raise NoAnswer
    return results[0]
