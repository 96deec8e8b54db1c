"""The runs of earlier searches, so that one which was cut short goes on where it stopped."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import time

from compat import cache
from compat.model.target import Target
from compat.runs.command import RunResult, words_of
from compat.runs.leftovers import own_folders

_SECTION = "runs-1"
_SECONDS_KEPT = 7 * 24 * 3600
_LONGEST_OUTPUT = 2**16


class RunJournal:
    """The results of one command, while the Python files in the working folder stay as they are."""

    def __init__(self, command: str, seconds: float) -> None:
        named = (word for word in words_of(command) if os.path.isfile(word))
        every = (os.path.join(folder, name) for folder, names in own_folders() for name in names)
        files = sorted({*named, *(path for path in every if path.endswith(".py"))})
        self._question = [command, seconds, os.getcwd(), [(f, _stamp(f)) for f in files]]
        self._used: set[str] = set()

    def load(self, target: Target) -> RunResult | None:
        when, status, output = json.loads(cache.load(_SECTION, self._key(target)) or "[0, 0, 0]")
        return RunResult(status, output) if time.time() - when < _SECONDS_KEPT else None

    def store(self, target: Target, result: RunResult) -> None:
        entry = [time.time(), result.status, result.output[-_LONGEST_OUTPUT:]]
        cache.store(_SECTION, self._key(target), json.dumps(entry).encode())

    def forget(self) -> None:
        """Drop every result that this search has used, since runs have contradicted each other."""
        for key in self._used:
            cache.store(_SECTION, key, b"")

    def _key(self, target: Target) -> str:
        python = target.interpreter.executable if target.interpreter else str(target.python)
        releases = sorted(f"{release} {release.origin}" for release in target.packages.values())
        key = hashlib.sha256(json.dumps([self._question, python, releases]).encode()).hexdigest()
        self._used.add(key)
        return key


def _stamp(path: str) -> tuple[int, int] | None:
    with contextlib.suppress(OSError):
        status = os.stat(path)
        return status.st_size, status.st_mtime_ns
    return None
