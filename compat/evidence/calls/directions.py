"""Which of two packages has to go up or down, where no other release's files have been read."""

from __future__ import annotations

from typing import NamedTuple

from compat.evidence.calls.frames import Fault
from compat.evidence.calls.objects import PYTHON, USER
from compat.knowledge.matrix import Matrix
from compat.knowledge.releases import Published
from compat.model.graph import DependencyGraph
from compat.model.release import Release
from compat.model.remedy import Remedy, SameDay
from compat.model.target import Target
from compat.model.versions import within
from compat.symbols.history import once_had_member, once_took_keyword

_ONLY_ADDED = ("abstract", "missing", "override")  # Providers add such demands, and keep them.


class WaysOut(NamedTuple):
    """The fields of a Constraint that say how to end it."""

    remedies: tuple[Remedy, ...]  # A version of the provider, where the matrix has the dates.
    other_release: str
    advice: str


def ways_out(fault: Fault, target: Target, matrix: Matrix, graph: DependencyGraph) -> WaysOut:
    """Say which way to move each party of a fault."""
    provider, consumer = (target.packages.get(name) for name in (fault.provider, fault.consumer))
    then = _current_with(consumer, provider, target, matrix) if consumer and provider else None
    is_too_new = True if fault.kind in _ONLY_ADDED or _was_dropped(fault, matrix) else None
    remedies = []
    if then and consumer and provider and provider.version and then.version != provider.version:
        is_too_new = then.version < provider.version
        if all(
            within(then.version, r.specifier) for _, r in graph.dependents.get(provider.name, ())
        ):
            remedies.append(Remedy.of(provider.name, f"=={then.version}", SameDay(consumer)))
    name = "Python" if fault.provider == PYTHON else fault.provider
    that = f"accepts `{fault.detail}`" if fault.kind == "keyword" else "fits this call"
    that = f"has {fault.what}" if fault.kind in ("member", "module", "name") else that
    move = "upgrade" if is_too_new is False else "downgrade"
    other = "" if remedies or fault.fits else f"{move} {name} to a release that {that}"
    if other and is_too_new is None:
        other += ", or upgrade it if the feature is a newer one"
    advice = f"{'downgrade' if is_too_new is False else 'upgrade'} {fault.consumer}"
    return WaysOut(tuple(remedies), other, "change the code" if fault.consumer == USER else advice)


def _was_dropped(fault: Fault, matrix: Matrix) -> bool:
    *_, owner, name = "", *fault.what.split(".")
    dropping = (
        once_took_keyword([name], fault.detail, matrix)
        if fault.detail
        else once_had_member(owner, name, matrix)
    )
    return matrix.family(fault.provider) in dropping


def _current_with(
    consumer: Release, provider: Release, target: Target, matrix: Matrix
) -> Published | None:
    """The provider's newest release on the day of the consumer's."""
    own = matrix.releases(consumer.name).get(consumer.version) if consumer.version else None
    if own is None:
        return None
    earlier = [
        p
        for p in matrix.releases(provider.name)
        if p.date <= own.date and not p.version.is_prerelease
    ]
    return earlier[-1] if earlier and earlier[-1].usable_on(target) else None
