"""The interpreter's settings during a scan."""

from __future__ import annotations

import contextlib
import gc
import sys
from collections.abc import Iterator

_STACK_FRAMES = 5000  # Each import in a chain takes about ten.


@contextlib.contextmanager
def deep_and_uncollected() -> Iterator[None]:
    """The linker recurses as imports do. It makes little garbage, and looking for it is slow."""
    limit, collecting = sys.getrecursionlimit(), gc.isenabled()
    sys.setrecursionlimit(max(limit, _STACK_FRAMES))
    gc.disable()
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
        if collecting:
            gc.enable()
