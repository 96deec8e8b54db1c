"""Run a witness's installs in a throwaway environment, with the user's indexes and command."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.version import Version

from compat.apply.running import uv_path
from compat.model.errors import CompatError
from compat.model.release import SEED, Release
from compat.model.target import Target
from compat.runs.command import RunResult, is_python, run_in, words_of
from compat.runs.resolving import Pins, resolve_pins
from compat.runs.venv import CannotInstall, Throwaway
from compat.text import read_document

_LONGEST_SCRIPT = 20_000  # Bytes. A longer one is no witness for a stranger to read.
_OF_THE_SHELL = re.compile(r"[;&|<>]+|.*[$`].*")


@dataclass(frozen=True)
class Script:
    """Python source that a command runs, and the words that come before it."""

    source: str
    before: tuple[str, ...] = ("python",)  # As `timeout 60 python`, which is kept.

    @classmethod
    def of(cls, command: str) -> Script | None:
        """The source of `python FILE` or `python -c CODE`; None for any other command."""
        words = words_of(command)
        at = next((i for i, word in enumerate(words) if is_python(word)), None)
        if at is None or any(_OF_THE_SHELL.fullmatch(word) for word in words[:at]):
            return None
        before = (*(["env"] if "=" in words[0] else []), *words[: at + 1])
        match words[at + 1 :]:
            case ["-c", source]:
                return cls(source, before)
            case [path] if os.path.isfile(path):
                try:
                    return cls(read_document(path, _LONGEST_SCRIPT).text, before)
                except CompatError:
                    return None
        return None


@dataclass(frozen=True)
class ThrowawayBench:
    """`like` is the user's environment. A script runs in an empty folder, a command in this one."""

    venv: Throwaway
    like: Target
    test: Script | str
    seconds: float
    fresh: Sequence[str]  # These always come from the index, as they would for anyone.
    wheels_only: Sequence[str]

    def resolve(self, requirements: Sequence[str], as_of: str, strict: bool) -> Pins:
        def uv(arguments: list[str]) -> None:
            options = [
                f"--python={self.venv.python}",
                *(f"--only-binary={n}" for n in self.wheels_only),
            ]
            if failure := self.venv.runner([uv_path(), "pip", "compile", *arguments, *options]):
                raise CannotInstall(failure)

        seed, python = self.like.packages.get(SEED), self.venv.target.python
        is_seeded = seed and seed.version and python and python.release < (3, 12)
        seeds = {SEED: str(seed.version)} if seed and is_seeded else {}
        return seeds | resolve_pins(requirements, as_of, strict, uv)

    def run(self, pins: Pins) -> RunResult:
        own = self.like.packages
        releases = (Release(name, Version(version)) for name, version in pins.items())
        same = (own[r.name] if str(own.get(r.name)) == str(r) else r for r in releases)
        wanted = replace(self.like, packages={release.name: release for release in same})
        fresh = [n for n, r in wanted.packages.items() if n in self.fresh or not r.installation]
        self.venv.hold_all(wanted, fresh, whole=True)
        if isinstance(self.test, str):
            return run_in(self.venv, self.test, self.seconds)
        with tempfile.TemporaryDirectory(prefix="compat-", ignore_cleanup_errors=True) as folder:
            Path(folder, "witness.py").write_text(self.test.source, encoding="utf-8")
            words = [self.venv.python if w == self.test.before[-1] else w for w in self.test.before]
            return run_in(self.venv, [*words, "witness.py"], self.seconds, folder)
