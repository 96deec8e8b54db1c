"""Open the indexes that an input's installer would use."""

from __future__ import annotations

from collections.abc import Callable

from compat.index.client import Index
from compat.index.options import label_of
from compat.index.settings import IndexSettings


def open_index(
    settings: IndexSettings,
    offline: bool,
    exclude_newer: str | None,
    progress: Callable[[str], None] = lambda doing: None,
) -> Index:
    """A client that goes on without a vendor's index, if that cannot be reached. Close it."""
    return Index(
        settings,
        offline=offline,
        exclude_newer=exclude_newer,
        progress=progress,
        passed_over=lambda url, error: label_of(url) is not None,
    )
