"""The runs of earlier searches, so that one which was cut short goes on where it stopped."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import time
from collections.abc import Iterator
from itertools import islice

from compat import cache
from compat.model.target import Target
from compat.runs.command import RunResult, words_of

_SECTION = "runs-1"
_SECONDS_KEPT = 7 * 24 * 3600
_MARKS_OF_TOOLS = {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"}
_MOST_FILES = 20_000
_LONGEST_OUTPUT = 2**16


class RunJournal:
    """The results of one command, while the Python files in the working folder stay as they are."""

    def __init__(self, command: str, seconds: float) -> None:
        named = (word for word in words_of(command) if os.path.isfile(word))
        files = sorted({*named, *islice(_python_files(os.curdir), _MOST_FILES)})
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


def _python_files(top: str) -> Iterator[str]:
    for folder, folders, files in islice(os.walk(top), _MOST_FILES):
        is_generated = not _MARKS_OF_TOOLS.isdisjoint((*files, *folders))
        folders[:] = [] if is_generated else sorted(f for f in folders if f[0] != ".")
        yield from (os.path.join(folder, name) for name in sorted(files) if name.endswith(".py"))


def _stamp(path: str) -> tuple[int, int] | None:
    with contextlib.suppress(OSError):
        status = os.stat(path)
        return status.st_size, status.st_mtime_ns
    return None
