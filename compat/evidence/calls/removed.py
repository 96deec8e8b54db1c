"""Spot a function that a package keeps only to say that it is gone."""

from __future__ import annotations

import re

from compat.evidence.calls.objects import Routine

_SAYS = re.compile(r"(?i)removed|no longer|deprecation_?error")
_HINTS = re.compile(r"(?i)removed|no longer|deprecat")
_LONGEST = 15  # Lines.


def says_removed(statement: str) -> bool:
    return _SAYS.search(statement) is not None


def may_be_removal_stub(routine: Routine) -> bool:
    """Whether a function is short, and speaks of removal without just warning."""
    node = routine.node
    if (node.end_lineno or 0) - node.lineno > 4 * _LONGEST:
        return False
    text = routine.module.outline.text_of(node)
    lines = sum(1 for line in text.split("\n") if line.strip())
    return lines <= _LONGEST and _HINTS.search(text) is not None and "warn" not in text
