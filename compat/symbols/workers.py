"""Parse on every core.

Not multiprocessing: it would import the caller's main module again, and it cannot use the target's
Python, whose parser is needed when it is newer than compat's.
"""

from __future__ import annotations

import contextlib
import os
import queue
import subprocess
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from compat.symbols.source.jobs import Job, answer, receive, send

Batch = Sequence[tuple[Job, bytes]]

_MOST_WORKERS = 32
# Isolated and without `site`, so that it sees the standard library and compat's package alone.
_START = """
import sys, types
sys.modules["compat"] = package = types.ModuleType("compat")
package.__path__ = sys.argv[1:]
from compat.symbols.source.jobs import serve
serve()
"""


def core_count() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, _MOST_WORKERS)


class Workers:
    """A pool of parsers that start when needed. If they fail, this process does their work."""

    def __init__(self, python: str) -> None:
        self._python = python
        self._idle: queue.SimpleQueue[subprocess.Popen[bytes]] = queue.SimpleQueue()
        self._started: list[subprocess.Popen[bytes]] = []
        self._broken = False
        self._threads = ThreadPoolExecutor(core_count())

    def map(self, batches: Sequence[Batch]) -> Iterator[list[bytes]]:
        """Each batch's answers, in order. The workers start on them at once."""
        asked = zip(batches, self._threads.map(self._ask, batches), strict=True)
        return (answers or [answer(*each) for each in batch] for batch, answers in asked)

    def _ask(self, batch: Batch) -> list[bytes] | None:
        if self._broken:
            return None
        try:
            worker = self._take()
            assert worker.stdin and worker.stdout
            send(worker.stdin, list(batch))
            answers: list[bytes] = receive(worker.stdout)
        except (OSError, EOFError, ValueError, OverflowError, MemoryError):
            self._broken = True
            return None
        self._idle.put(worker)
        return answers

    def _take(self) -> subprocess.Popen[bytes]:
        with contextlib.suppress(queue.Empty):
            return self._idle.get_nowait()
        package = str(Path(__file__).parent.parent)
        worker = subprocess.Popen(
            [self._python, "-I", "-S", "-B", "-c", _START, package],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self._started.append(worker)
        return worker

    def close(self) -> None:
        self._broken = True
        for worker in self._started:
            worker.kill()
        self._threads.shutdown(cancel_futures=True)
        for worker in self._started:
            with contextlib.suppress(OSError), worker:
                worker.kill()
