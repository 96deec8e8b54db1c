"""Which of the user's own files the project can do without."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from compat.evidence.imports.own_files import OwnFile
from compat.symbols.source.instructions import Import, ImportFrom
from compat.symbols.source.summary import Summary


class ImportedWords(NamedTuple):
    """Every part of a name that a file imports."""

    always: frozenset[str]  # At its top level.
    anywhere: frozenset[str]

    @classmethod
    def of(cls, summary: Summary | None) -> ImportedWords:
        steps = summary.steps if summary else ()
        return cls(_imported(steps), _imported(_nested(steps)))


def optional_files(
    files: Mapping[str, OwnFile], imports: Mapping[str, ImportedWords], aside: Collection[str]
) -> set[str]:
    """The paths of the files that only a side script or a guarded import reaches.

    `aside` are the names of the folders and scripts that are no part of the product.
    """
    parts = {path: file.parts for path, file in files.items() if not file.named}
    guarded = {
        word
        for path, words in imports.items()
        for word in words.anywhere - words.always
        if word not in parts.get(path, ())
    }
    optional = {
        path
        for path, names in parts.items()
        if any(name in aside for name in names) or (guarded and module_name(path) in guarded)
    }
    by_name: dict[str, list[str]] = {}
    for path in optional:
        by_name.setdefault(module_name(path), []).append(path)
    needed = [path for path in files if path not in optional]
    for path in needed:  # Grows, since what a needed file always imports is needed too.
        for word in imports[path].always:
            reached = by_name.pop(word, ())
            optional.difference_update(reached)
            needed += reached
    return optional


def module_name(path: str) -> str:
    """The last part of the name by which a file is imported."""
    return os.path.basename(path.removesuffix(".py").removesuffix(f"{os.sep}__init__"))


def _nested(steps: tuple[object, ...]) -> Iterator[object]:
    """The steps with all that is inside them."""
    for step in steps:
        yield step
        if isinstance(step, tuple):
            yield from _nested(step)


def _imported(steps: Iterable[object]) -> frozenset[str]:
    """Every part of a name in those of the steps that are imports."""
    words: set[str] = set()
    for step in steps:
        match step:
            case Import(name):
                words.update(name.split("."))
            case ImportFrom(_, module, names):
                words.update(module.split("."), (name for name, _ in names))
    return frozenset(words)
