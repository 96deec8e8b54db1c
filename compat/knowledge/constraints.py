"""Collect the constraints on a release: from its metadata, rules, wheels and GPU facts."""

from __future__ import annotations

from collections.abc import Iterator

from compat.knowledge.from_listings import rival_constraints, wheel_constraints
from compat.knowledge.from_metadata import declared_constraints
from compat.knowledge.from_rules import rule_constraints
from compat.knowledge.gpu.constraints import gpu_constraints
from compat.knowledge.matrix import Matrix
from compat.model.constraint import Constraint
from compat.model.release import Release
from compat.model.target import Target


def constraints_for(release: Release, target: Target, matrix: Matrix) -> Iterator[Constraint]:
    """The constraints in which this release, already enriched, is the package that suffers."""
    yield from declared_constraints(release, target)
    yield from matrix_constraints(release, target, matrix)
    if release.conda and release.conda.overwritten:
        from compat.knowledge.conda import overwritten

        yield overwritten(release, release.conda, target)


def matrix_constraints(release: Release, target: Target, matrix: Matrix) -> Iterator[Constraint]:
    """Those of a release's constraints that its metadata does not declare."""
    yield from rule_constraints(release, target, matrix)
    yield from rival_constraints(release, target, matrix)
    yield from wheel_constraints(release, target, matrix)
    yield from gpu_constraints(release, target, matrix)
