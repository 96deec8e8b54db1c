"""The merge conflicts that Git leaves in a file."""

from __future__ import annotations

from compat.inputs.manifest import Unreadable
from compat.text import Document


def merge_conflicts(document: Document) -> list[range]:
    """The numbers of each conflict's lines, from `<<<<<<<` to `>>>>>>>`."""
    if "<<<<<<<" not in document.text:
        return []
    conflicts, start = [], 0
    for number, line in enumerate(document.lines, 1):
        marker = line.partition(" ")[0]
        if marker == "<<<<<<<":
            start = start or number
        elif marker == ">>>>>>>" and start:
            conflicts.append(range(start, number + 1))
            start = 0
    return conflicts


def conflict_at(document: Document, lines: range) -> Unreadable:
    reason = f"a merge conflict starts here, and ends at line {lines[-1]}"
    return Unreadable(document.place(lines[0]), reason)
