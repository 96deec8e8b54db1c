"""Gather what an installed target's files show."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from compat.evidence import Progress
from compat.evidence.boundaries import with_known_releases
from compat.evidence.overlaps import duplicate_constraints, overlap_constraints
from compat.evidence.remembered import Remembered, code_question
from compat.knowledge.matrix import Matrix
from compat.model.constraint import Constraint
from compat.model.release import Release
from compat.model.target import NotChecked, Target

if TYPE_CHECKING:
    from compat.index.wheels import Wheel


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
    reason = (
        "--quick reads no code" if quick else "there are no packages' files to check it against"
    )
    unread = (NotChecked(path, reason) for path in code)
    target = replace(target, not_checked=(*target.not_checked, *unread))
    if target.interpreter is None:
        return target, asked
    found = [*duplicate_constraints(target), *overlap_constraints(target, matrix, quick=True)]
    return target, [*found, *asked]


def evidence_after(
    target: Target,
    changed: Target,
    wheels: Mapping[str, Wheel],
    matrix: Matrix,
    *,
    code: Sequence[str] = (),
    models: Sequence[str] = (),
    progress: Progress | None = None,
) -> tuple[Target, list[Constraint]]:
    """What the files would show if the installed `target` became `changed`.

    A distribution that is new or at another version is read from `wheels`. Without one
    there, its modules are unknown.
    """
    seen, found = _scanned(target, changed, wheels, matrix, code, progress)
    if not models:
        return seen, found
    from compat.api.models import with_models

    seen, asked = with_models(target, seen, wheels, matrix, models)
    return seen, [*found, *asked]


def suits(
    target: Target, release: Release, wheels: Mapping[str, Wheel], probe: str, matrix: Matrix
) -> bool | None:
    """Whether a release's wheel has a name, or takes a call; None if that cannot be told.

    `wheels` has that one, and those of the target's other packages that are not installed.
    """
    is_name = all(map(str.isidentifier, probe.split(".")))
    if (
        is_name
        and (has := provides(release, wheels[release.name], probe, target, matrix)) is not None
    ):
        return has
    from compat.evidence.calls.trying import try_probe

    return try_probe(target, release, wheels, probe, matrix)


def provides(
    release: Release, wheel: Wheel, dotted: str, target: Target, matrix: Matrix
) -> bool | None:
    """Whether a wheel has a module or name (`numpy.bool8`); None if that cannot be told."""
    from compat.symbols.described import described_contents
    from compat.symbols.lookup import Symbols

    alone = replace(target, packages={release.name: release})
    contents = described_contents(alone, {release.name: wheel}, matrix)
    with contextlib.closing(Symbols(alone, contents)) as symbols:
        return symbols.defines(dotted)


def _scanned(
    target: Target,
    changed: Target,
    wheels: Mapping[str, Wheel],
    matrix: Matrix,
    code: Sequence[str],
    progress: Progress | None,
) -> tuple[Target, list[Constraint]]:
    changes = changed is not target and (
        sorted(map(str, changed.packages.values())),
        sorted((name, wheel.key) for name, wheel in wheels.items()),
    )
    remembered = Remembered(target, matrix, code_question(code), changes)
    if (evidence := remembered.load()) is None:
        # Imported here, since a repeat check has no time for it.
        from compat.evidence.scan import scan
        from compat.symbols.described import contents_after

        contents = contents_after(target, changed, wheels, matrix)
        evidence = scan(
            changed,
            matrix,
            contents,
            code,
            progress,
            remembered.earlier,
            with_overlaps=changed is target,
        )
        remembered.store(evidence, contents.disk.watched)
    return evidence.added_to(changed), evidence.constraints
