"""The packages that the user's code imports, and that a target lacks."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from compat.model.constraint import Constraint, PackageTerm
from compat.model.finding import Finding
from compat.model.target import Target

OWN_CODE = "code"  # Stands in a finding's code where a package's name would.


def is_of_own_code(found: Constraint | Finding) -> bool:
    """Whether it is about a line of the user's."""
    return found.code.startswith(f"{OWN_CODE}/")


def absent_provider(constraint: Constraint, target: Target) -> str | None:
    """The package that a constraint says is lacking; None if it says something else."""
    if constraint.code != f"{OWN_CODE}/missing-module":
        return None
    term = constraint.terms[0]
    is_absent = isinstance(term, PackageTerm) and term.subject not in target.packages
    return term.subject if is_absent else None


def absences(constraints: Iterable[Constraint], target: Target) -> set[str]:
    return {name for constraint in constraints if (name := absent_provider(constraint, target))}


def without_absences(
    constraints: Iterable[Constraint], target: Target, supplied: Collection[str]
) -> list[Constraint]:
    """The constraints, less those for the lack of packages that are supplied in another way."""
    return [c for c in constraints if absent_provider(c, target) not in supplied]
