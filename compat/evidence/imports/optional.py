"""Which of the user's own files the project can do without."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator, Mapping

from compat.symbols.source.instructions import Import, ImportFrom
from compat.symbols.source.summary import Summary


def optional_files(
    summaries: Mapping[str, Summary | None], roots: Mapping[str, str], aside: Collection[str]
) -> set[str]:
    """The paths of the files that only a side script or a guarded import reaches.

    `roots` has the folder that each was found in; one that was named itself is not among them.
    `aside` are the names of the folders and scripts that are no part of the product.
    """
    names = {
        path: {part.removesuffix(".py") for part in os.path.relpath(path, root).split(os.sep)}
        for path, root in roots.items()
    }
    steps = {path: summary.steps if summary else () for path, summary in summaries.items()}
    always = {path: _imported(steps[path]) for path in steps}
    guarded = {
        word
        for path in steps
        for word in _imported(_nested(steps[path])) - always[path] - names.get(path, set())
    }
    optional = {
        path
        for path, parts in names.items()
        if not parts.isdisjoint(aside) or _module_name(path) in guarded
    }
    by_name: dict[str, list[str]] = {}
    for path in optional:
        by_name.setdefault(_module_name(path), []).append(path)
    needed = [path for path in summaries if path not in optional]
    for path in needed:  # Grows, since what a needed file always imports is needed too.
        for word in always[path]:
            reached = by_name.pop(word, ())
            optional.difference_update(reached)
            needed += reached
    return optional


def _module_name(path: str) -> str:
    return os.path.basename(path.removesuffix(".py").removesuffix(f"{os.sep}__init__"))


def _nested(steps: tuple[object, ...]) -> Iterator[object]:
    """The steps with all that is inside them."""
    for step in steps:
        yield step
        if isinstance(step, tuple):
            yield from _nested(step)


def _imported(steps: Iterable[object]) -> set[str]:
    """Every part of a name in those of the steps that are imports."""
    words: set[str] = set()
    for step in steps:
        match step:
            case Import(name):
                words.update(name.split("."))
            case ImportFrom(_, module, names):
                words.update(module.split("."), (name for name, _ in names))
    return words
