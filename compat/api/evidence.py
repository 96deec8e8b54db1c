"""Gather what an installed target's files show."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace

from compat.evidence import Progress
from compat.evidence.boundaries import with_known_releases
from compat.evidence.remembered import Remembered
from compat.installed.overlaps import blaming_overlaps, duplicate_constraints, overlap_constraints
from compat.knowledge.matrix import Matrix
from compat.model.constraint import Constraint
from compat.model.release import Release
from compat.model.target import NotChecked, Target

__all__ = ["Progress", "evidence_after", "provides", "suits", "with_evidence"]


def with_evidence(
    target: Target,
    matrix: Matrix,
    *,
    quick: bool = False,
    code: Sequence[str] = (),
    models: Sequence[str] = (),
    progress: Progress | None = None,
) -> tuple[Target, list[Constraint]]:
    """The target with what its files add to it, and the constraints that they show."""
    asked: list[Constraint] = []
    if models:
        from compat.api.models import with_models

        target, asked = with_models(target, target, {}, matrix, models, quick)
    if target.interpreter and not quick:
        seen, found = _scanned(target, target, {}, matrix, code, progress)
        return seen, [*duplicate_constraints(target), *with_known_releases((*found, *asked), seen)]
    reason = "--quick reads no code" if quick else "code is checked only against installed packages"
    unread = (NotChecked(path, reason) for path in code)
    target = replace(target, not_checked=(*target.not_checked, *unread))
    if target.interpreter is None:
        return target, asked
    found = [*duplicate_constraints(target), *overlap_constraints(target, matrix, quick=True)]
    return target, [*found, *asked]


def evidence_after(
    target: Target,
    changed: Target,
    folders: Mapping[str, str],
    matrix: Matrix,
    *,
    code: Sequence[str] = (),
    models: Sequence[str] = (),
) -> tuple[Target, list[Constraint]]:
    """What the files would show if the installed `target` became `changed`.

    A distribution that is new or at another version is read from its unpacked wheel in `folders`.
    Without one its modules are unknown, as are the contents of an empty native file.
    """
    if target.interpreter is None:
        return changed, []
    seen, found = _scanned(target, changed, folders, matrix, code, None)
    if not models:
        return seen, found
    from compat.api.models import with_models

    seen, asked = with_models(target, seen, folders, matrix, models)
    return seen, [*found, *asked]


def suits(target: Target, release: Release, folder: str, probe: str, matrix: Matrix) -> bool | None:
    """Whether an unpacked wheel has a name, or takes a call; None if that cannot be told."""
    is_name = all(map(str.isidentifier, probe.split(".")))
    if is_name and (has := provides(folder, probe, target)) is not None:
        return has
    from compat.evidence.scan import try_probe

    return try_probe(target, release, folder, probe, matrix)


def provides(folder: str, dotted: str, target: Target) -> bool | None:
    """Whether an unpacked wheel has a module or name (`numpy.bool8`); None if it cannot be told."""
    from compat.symbols.lookup import Symbols

    if target.interpreter is None:
        return None
    with contextlib.closing(Symbols.in_folders([folder], target, target.interpreter)) as symbols:
        return symbols.defines(dotted)


def _scanned(
    target: Target,
    changed: Target,
    folders: Mapping[str, str],
    matrix: Matrix,
    code: Sequence[str],
    progress: Progress | None,
) -> tuple[Target, list[Constraint]]:
    own_code = code and (os.getcwd(), *code, *map(os.path.realpath, code))
    changes = changed is not target and (
        sorted(map(str, changed.packages.values())),
        sorted(folders.items()),
    )
    remembered = Remembered(target, matrix, own_code or None, changes)
    if (evidence := remembered.load()) is None:
        # Imported here, since a repeat check has no time for it.
        from compat.evidence.scan import contents_after, scan

        contents = contents_after(target, changed, folders)
        evidence = scan(changed, matrix, contents, code, progress)
        if changed is target:
            overlaps = list(overlap_constraints(target, matrix, quick=False))
            evidence.constraints = [*blaming_overlaps(evidence.constraints, overlaps), *overlaps]
        remembered.store(evidence, contents.disk.watched)
    return evidence.added_to(changed), evidence.constraints
