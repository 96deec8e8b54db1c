"""Show the progress of long work on stderr: as a bar on a terminal, and as lines in a log."""

from __future__ import annotations

import contextlib
import os
import re
import sys
import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from compat.evidence import Progress
from compat.model.errors import CompatError
from compat.model.secrets import redact
from compat.model.text import printable, without_ci_commands

if TYPE_CHECKING:
    import rich.progress

_INTERVAL = "COMPAT_PROGRESS_SECONDS"
_DEFAULT_SECONDS = "10"


def shown_progress() -> contextlib.AbstractContextManager[Progress | None]:
    """An observer of the work in the `with` block; None if progress is switched off."""
    text = os.environ.get(_INTERVAL, "").strip() or _DEFAULT_SECONDS
    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", text):
        raise CompatError(f"{_INTERVAL}={text}: expected a number of seconds, or 0 for no progress")
    if not (float(text) and sys.stderr):
        return contextlib.nullcontext()
    return _bar() if sys.stderr.isatty() else _lines(float(text))


@contextlib.contextmanager
def _bar() -> Iterator[Progress]:
    """Draw a bar from the first report on, so that a quick command never loads rich."""
    drawn: list[tuple[rich.progress.Progress, rich.progress.TaskID]] = []
    with contextlib.ExitStack() as stack:

        def advance(doing: str, done: int, total: int) -> None:
            import rich.console
            import rich.markup
            import rich.progress

            if not drawn:
                bar = rich.progress.Progress(
                    console=rich.console.Console(stderr=True), transient=True
                )
                drawn.append((stack.enter_context(bar), bar.add_task("")))
            bar, task = drawn[0]
            text = rich.markup.escape(printable(doing))
            bar.update(task, description=text, completed=done, total=total or None)

        yield advance


@contextlib.contextmanager
def _lines(seconds: float) -> Iterator[Progress]:
    """Print the latest report at intervals. A thread does, since one step may take minutes."""
    started, ended = time.monotonic(), threading.Event()
    latest = ("working", 0, 0)

    def advance(doing: str, done: int, total: int) -> None:
        nonlocal latest
        latest = doing, done, total

    def keep_printing() -> None:
        with contextlib.suppress(OSError):
            while not ended.wait(seconds):
                doing, done, total = latest
                step = without_ci_commands(printable(redact(doing[:1].lower() + doing[1:])))
                count = f", {done:,} of {total:,}" if total else ""
                sys.stderr.write(f"compat: [{time.monotonic() - started:.0f} s] {step}{count}\n")
                sys.stderr.flush()

    printer = threading.Thread(target=keep_printing, daemon=True)
    printer.start()
    try:
        yield advance
    finally:
        ended.set()
        printer.join()
