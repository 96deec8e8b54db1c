"""Which of two packages has to go up or down, where no other release's files have been read."""

from __future__ import annotations

from compat.evidence.calls.frames import Fault
from compat.evidence.calls.objects import PYTHON, USER
from compat.knowledge.matrix import Matrix
from compat.knowledge.releases import Published
from compat.model.release import Release
from compat.model.remedy import Remedy, SameDay
from compat.model.target import Target
from compat.symbols.history import once_had_member, once_took_keyword

_ONLY_ADDED = ("abstract", "missing", "override")  # Providers add such demands, and keep them.


def ways_out(fault: Fault, target: Target, matrix: Matrix) -> tuple[list[Remedy], list[str]]:
    """A version of the provider where the matrix has the dates, and advice."""
    provider, consumer = (target.packages.get(name) for name in (fault.provider, fault.consumer))
    then = _current_with(consumer, provider, target, matrix) if consumer and provider else None
    is_too_new = True if fault.kind in _ONLY_ADDED or _was_dropped(fault, matrix) else None
    remedies = []
    if then and consumer and provider and provider.version and then.version != provider.version:
        is_too_new = then.version < provider.version
        remedies.append(Remedy.of(provider.name, f"=={then.version}", SameDay(consumer)))
    name = "Python" if fault.provider == PYTHON else fault.provider
    that = f"takes `{fault.detail}`" if fault.kind == "keyword" else "suits it"
    that = f"has {fault.what}" if fault.kind in ("member", "module", "name") else that
    own = "change the code" if fault.consumer == USER else None
    if is_too_new is None:
        moves = [f"take {name} down to a release that {that}, or up if that is a newer feature"]
    else:
        moves = (
            []
            if remedies
            else [f"take {name} {'down' if is_too_new else 'up'} to a release that {that}"]
        )
    moves = [] if fault.fits else moves
    return remedies, [
        *moves,
        own or f"take {fault.consumer} {'down' if is_too_new is False else 'up'}",
    ]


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
