"""What `compat fix` has read in other releases, kept so that `compat check` can name them."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from packaging.version import Version

from compat import cache
from compat.model.constraint import Constraint, PackageTerm
from compat.model.remedy import Remedy, SameDay
from compat.model.target import Target

_SECTION = "probes-1"


def _key(provider: str, probe: str) -> str:
    return hashlib.sha256(f"{provider} {probe}".encode(errors="replace")).hexdigest()[:32]


def _answers(provider: str, probe: str) -> dict[str, bool]:
    answers: dict[str, bool] = json.loads(cache.load(_SECTION, _key(provider, probe)) or b"{}")
    return answers


def remember(provider: str, version: Version, probe: str, suits: bool) -> None:
    if (answers := _answers(provider, probe)).get(version.public) != suits:
        answers[version.public] = suits
        cache.store(_SECTION, _key(provider, probe), json.dumps(answers).encode())


def remembered_answer(question: Sequence[object], ask: Callable[[], bool | None]) -> bool | None:
    """Whether a wheel has a name or takes a call: from the cache, or else by asking."""
    code = cache.code_version("evidence", "symbols")
    key = cache.key_of((question, code))
    if (stored := cache.load(_SECTION, key)) is not None:
        return stored == b"1"
    if (answer := ask()) is not None:
        cache.store(_SECTION, key, b"1" if answer else b"0")
    return answer


def with_known_releases(constraints: Iterable[Constraint], target: Target) -> list[Constraint]:
    """The constraints, each with the provider's nearest release that is known to suit it."""
    return [_with_release(c, target) if c.missing else c for c in constraints]


def _with_release(constraint: Constraint, target: Target) -> Constraint:
    term = constraint.terms[:2][-1]
    release = target.packages.get(term.subject) if isinstance(term, PackageTerm) else None
    if release is None or release.version is None:
        return constraint
    first, *others = (_answers(release.name, probe) for probe in constraint.missing)
    good = sorted(Version(v) for v in first if first[v] and all(o.get(v, True) for o in others))
    older = [version for version in good if version < release.version]
    newer = [version for version in good if version > release.version]
    bounds = [*(f"<={v}" for v in older[-1:]), *(f">={v}" for v in newer[:1])]
    remedies = tuple(Remedy.of(release.name, b, text="as its files show") for b in bounds)
    if not remedies:
        return constraint
    tried = (remedy for remedy in constraint.remedies if not isinstance(remedy.reason, SameDay))
    return replace(constraint, remedies=(*tried, *remedies), other_release="")
