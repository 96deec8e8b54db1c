"""Remember which calls into packages were followed, in a form that outlasts the process."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Mapping

from compat.evidence.calls.objects import USER, Class, Namespace, Routine


class _OfTheUser(Exception):
    """The call involves the user's code, which may be different next time."""


class CallLog:
    """The calls of this walk and of earlier ones, each with the least doubt of a path to it."""

    def __init__(self, earlier: Mapping[bytes, int]) -> None:
        self._earlier = earlier
        self._calls: dict[tuple[Routine, object], int] = {}

    def has(self, routine: Routine, detail: object, doubt: int) -> bool:
        """Whether an earlier walk made that call, on a path at least as likely, with no fault."""
        if not self._earlier:
            return False
        return self._earlier.get(_fingerprint(routine, detail), doubt + 1) <= doubt

    def add(self, routine: Routine, detail: object, doubt: int) -> None:
        self._calls[routine, detail] = min(doubt, self._calls.get((routine, detail), doubt))

    def without(self, labels: Collection[str]) -> dict[bytes, int]:
        """All calls, less this walk's calls of the functions with those labels."""
        kept = dict(self._earlier)
        for (routine, detail), doubt in self._calls.items():
            if routine.label not in labels and (key := _fingerprint(routine, detail)):
                kept[key] = min(doubt, kept.get(key, doubt))
        return kept


def _fingerprint(routine: Routine, detail: object) -> bytes:
    """A digest of a call. It is empty if the call involves the user's code."""
    try:
        plain = _by_position((routine, routine.wraps, detail))
    except _OfTheUser:
        return b""
    return hashlib.blake2b(ascii(plain).encode(), digest_size=8).digest()


def _by_position(value: object) -> object:
    """The value with each function, class and module replaced by where it is defined."""
    if isinstance(value, tuple):
        return [*map(_by_position, value)]
    if isinstance(value, frozenset):
        return sorted(value)
    if isinstance(value, Class | Routine):
        return _by_position(value.module), value.node.lineno
    if isinstance(value, Namespace):
        if value.owner == USER:
            raise _OfTheUser
        return value.spec.name
    return value
