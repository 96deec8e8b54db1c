"""Limits that follow from the fixed packages alone, whatever an index offers today."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from packaging.specifiers import SpecifierSet

from compat.catalog.builds import enrich_all
from compat.constrain.limits import Limit
from compat.judge.wording import to_finding
from compat.knowledge.constraints import matrix_constraints
from compat.knowledge.matrix import Matrix
from compat.model.constraint import Constraint, PackageTerm, Truth
from compat.model.finding import Finding
from compat.model.release import SEED, Release
from compat.model.requirements import active_requirements
from compat.model.target import Target
from compat.model.versions import OPPOSITES, disjoint, normalize_name, within
from compat.predict.loaded import LoadedInput

_OPPOSITES = {operator: other for operator, other in OPPOSITES.items() if operator != "!="}


def guards(loaded: LoadedInput, matrix: Matrix) -> Iterator[tuple[Limit, Finding]]:
    """Where all of a finding but one package's version is fixed, forbid that version.

    Each comes with the finding that it prevents.
    """
    target = enrich_all(loaded.target, matrix)
    pins = {name for name, entry in loaded.requests.wanted.items() if entry.pin}
    fixed = pins if loaded.manifest else set(target.packages)
    resolved = set(target.packages) if loaded.resolved else fixed
    for name in sorted(resolved):
        for constraint in matrix_constraints(target.packages[name], target, matrix):
            for term in constraint.terms[1:]:
                # A venv's bundled setuptools is predicted, but uv's venvs get the newest.
                firm = resolved if term.subject == SEED else fixed
                if isinstance(term, PackageTerm) and _hangs_on(constraint, term, firm, target):
                    yield from _forbid(constraint, term, loaded, target)


def _hangs_on(constraint: Constraint, free: PackageTerm, fixed: set[str], target: Target) -> bool:
    if free.negated or free.facts or not free.versions:
        return False
    return all(
        term.truth(target) is Truth.TRUE
        and (
            not isinstance(term, PackageTerm) or all(r.name in fixed for r in term.present(target))
        )
        for term in constraint.terms
        if term is not free
    )


def _forbid(
    constraint: Constraint, term: PackageTerm, loaded: LoadedInput, target: Target
) -> Iterator[tuple[Limit, Finding]]:
    present = term.present(target)
    if target.complete and not present:
        return
    release = present[0] if present else Release(term.subject, None)
    sides = [term.versions]
    if not term.outside:
        clauses = sorted((c for c in term.versions if c.operator in _OPPOSITES), key=str)
        sides = [SpecifierSet(_OPPOSITES[c.operator] + c.version) for c in clauses]
    if asked := loaded.requests.get(release.name):
        sides = [side for side in sides if not disjoint(side, asked.specifier)]
    if len(sides) > 1 and release.version:  # A finding between two versions has two ways round it.
        sides = [side for side in sides if within(release.version, side)]
    declared = (
        requirement.specifier
        for requirement in active_requirements(target.packages[constraint.terms[0].subject], target)
        if normalize_name(requirement.name) == release.name
    )
    if len(sides) == 1 and not any(d.to_range().is_subset(sides[0].to_range()) for d in declared):
        faulty = f"{'outside ' if term.outside else ''}{term.versions}"
        message = constraint.message.replace(f"{{{term.subject}}}", f"{release.name} {faulty}")
        finding = to_finding(
            replace(constraint, message=message), target.with_releases(Release(release.name, None))
        )
        yield Limit(release.name, sides[0], constraint.code, finding.message), finding
