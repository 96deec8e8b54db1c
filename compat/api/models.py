"""Gather what saved models ask of a target."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

from compat.evidence.limits import deep_and_uncollected
from compat.evidence.models.files import read_models
from compat.evidence.models.names import ModelImports
from compat.evidence.models.versions import version_constraints
from compat.index.wheels import Wheel
from compat.knowledge.matrix import Matrix
from compat.model.constraint import Constraint
from compat.model.target import NotChecked, Target
from compat.symbols.described import contents_after
from compat.symbols.lookup import Symbols


def with_models(
    target: Target,
    changed: Target,
    wheels: Mapping[str, Wheel],
    matrix: Matrix,
    paths: Sequence[str],
    quick: bool = False,
) -> tuple[Target, list[Constraint]]:
    """`changed` with what could not be judged, and the constraints that the models set."""
    models = read_models(paths, matrix)
    found = [c for model in models for c in version_constraints(model, changed, matrix)]
    unknown = [
        NotChecked(model.path, "it names no import and no version")
        for model in models
        if not (model.pickled.imports or model.pickled.versions)
        and model.format in ("hdf5", "saved-model")
    ]
    if target.interpreter and not quick:
        symbols = Symbols(changed, contents_after(target, changed, wheels, matrix))
        with contextlib.closing(symbols), deep_and_uncollected():
            imports = ModelImports(changed, matrix, symbols)
            lacking = [c for model in models for c in imports.constraints(model)]
        # Where a load fails, a warning that it may is of no more use.
        failed = {(c.location, c.terms[0].subject) for c in lacking if c.severity == "error"}
        kept = (
            c
            for c in found
            if c.severity == "error" or (c.location, c.terms[0].subject) not in failed
        )
        found, unknown = [*lacking, *kept], [*unknown, *imports.not_checked]
    else:
        reason = "what it imports is looked for only in installed packages, and without --quick"
        unknown += (NotChecked(model.path, reason) for model in models if model.pickled.imports)
    return replace(changed, not_checked=(*changed.not_checked, *unknown)), found
