"""Treat Ctrl-C, a kill and a closed terminal alike, so that each leaves things tidy."""

from __future__ import annotations

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any


def interrupt_once(number: int, frame: object) -> None:
    handle_stops(signal.SIG_IGN)  # A second one must not stop what the first one began.
    raise KeyboardInterrupt


def handle_stops(handler: Any) -> dict[int, Any]:
    """Handle every request to stop alike. Returns the handlers that there were."""
    if threading.current_thread() is not threading.main_thread():
        return {}
    numbers = (getattr(signal, name, None) for name in ("SIGINT", "SIGTERM", "SIGHUP"))
    return {number: signal.signal(number, handler) for number in filter(None, numbers)}


@contextlib.contextmanager
def on_stop(handler: Any) -> Iterator[None]:
    before = handle_stops(handler)
    try:
        yield
    finally:
        for number, old in before.items():
            signal.signal(number, old)
