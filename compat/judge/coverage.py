"""What each package was judged by, and which of those that use the GPU were not judged for it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from compat.knowledge.gpu.codes import OF_GPU_CODE
from compat.knowledge.matrix import Matrix
from compat.model.constraint import Constraint, Given
from compat.model.finding import Means
from compat.model.release import Release
from compat.model.requirements import active_requirements
from compat.model.target import NotChecked, Target
from compat.model.versions import normalize_name

_SECTIONS = ("rules", "facts", "releases")


def means_of(release: Release, matrix: Matrix) -> tuple[Means, ...]:
    """What an enriched release is judged by."""
    names = {release.name, matrix.family(release.name)}
    used: dict[Means, bool] = {
        "metadata": release.requires is not None and not release.requires_partial,
        "matrix": any(not names.isdisjoint(matrix.entries(part)) for part in _SECTIONS),
        "files": release.examined,
        "calls": release.followed,
    }
    return tuple(means for means, is_used in used.items() if is_used)


def unjudged_on_gpu(
    target: Target, matrix: Matrix, undecided: Iterable[Constraint]
) -> Iterator[NotChecked]:
    """The packages that use the GPU, where there is or must be one, and have no facts for it."""
    if not (target.needs.gpu or any(not card.integrated for card in target.machine.gpus or ())):
        return
    for constraint in undecided:
        if constraint.code.startswith("gpu/"):
            for term in constraint.terms:
                if isinstance(term, Given) and term.subject in target.packages:
                    yield NotChecked(term.subject, term.text)
    for release in target.packages.values():
        if not matrix.has_any_fact(release, OF_GPU_CODE) and _uses_gpu(release, target, matrix):
            yield NotChecked(release.name, "it uses the GPU, and its cards and drivers are unknown")


def _uses_gpu(release: Release, target: Target, matrix: Matrix) -> bool:
    """Whether its name or its requirements say so. A vendor's library is judged with its user."""
    users = matrix.cuda.users
    if users.is_library(release.name):
        return False
    required = (normalize_name(r.name) for r in active_requirements(release, target))
    return users.is_named(release.name) or any(
        users.is_library(name) or users.is_compiler(name) for name in required
    )
