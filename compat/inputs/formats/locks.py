"""What the readers of lock files share."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from compat.inputs.manifest import Entry
from compat.model.versions import normalize_name

NAME_LINE = r"""\s*name\s*=\s*["']([^"']+)"""


def for_each_extra(entry: Entry) -> Iterator[Entry]:
    """A locked package in each extra that its marker names, and outside them all."""
    yield entry
    for extra in dict.fromkeys(re.findall(r"""\bextra == ["']([\w.-]+)""", entry.marker)):
        yield replace(entry, group=normalize_name(extra))
