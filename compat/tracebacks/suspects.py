"""The pairs of packages that meet where an exception was raised, whatever its message."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from compat.tracebacks.definitions import BUILT_IN, function_of, nearest_first, spelled_at
from compat.tracebacks.events import Frame
from compat.tracebacks.owners import OWN_CODE, is_package
from compat.tracebacks.stack import PASSES_ON, Stack

_CLASS = re.compile(r"(?<![\w/.])_?[A-Z]\w*[a-z][A-Z]\w*|(?<=['<])[A-Z][a-z]\w+(?=['(])")
_PLAIN_CLASS = re.compile(r"(?<=[a-z] )[A-Z][a-z]{3,}\b")  # A capital in the middle of a sentence.
_DOTTED = re.compile(r"(?<![\w./'\"])[A-Za-z_]\w*(?:\.\w+)*")
_MOST_CLASSES = 3
_MOST_USERS = 2


class Tie(IntEnum):
    """How closely a provider is tied to a failure."""

    IMPORTED = 1  # The file that failed imports it.
    NEARBY = 2  # The function that failed uses it.
    CALLED = 3  # The frames run through it, or the failing line uses it.
    NAMED = 4  # The message names it, or a class of its own.


@dataclass(frozen=True)
class Meeting:
    """Two parties that a failure lies between."""

    consumer: str  # A distribution or OWN_CODE.
    provider: str
    tie: Tie
    how: str  # A clause: "the message names its class StringDtype".


def meetings(stack: Stack) -> list[Meeting]:
    """Each pair once, under its closest tie, those of the innermost frames first."""
    found: dict[frozenset[str], Meeting] = {}
    for meeting in _all_meetings(stack):
        pair = frozenset((meeting.consumer, meeting.provider))
        is_pair = not stack.owners.same(meeting.consumer, meeting.provider)
        if is_pair and is_package(meeting.provider):
            found[pair] = max(found.get(pair, meeting), meeting, key=lambda each: each.tie)
    return [_oriented(meeting, stack) for meeting in found.values()]


def _all_meetings(stack: Stack) -> Iterator[Meeting]:
    owners, sites = stack.owners, _sites(stack)
    named = list(_named(stack))
    for depth, (user, frame) in enumerate(sites):
        yield from (Meeting(user, name, Tie.NAMED, how) for name, how in named)
        for inner, _ in sites[:depth]:
            yield Meeting(user, inner, Tie.CALLED, "the last frames run from one into the other")
        for found in spelled_at(frame, _DOTTED.findall(frame.source), owners):
            yield Meeting(user, found.owner, Tie.CALLED, f"the failing line uses {found.dotted}")
        body = re.sub(r'(?s)""".*?"""|#[^\n]*', "", function_of(frame, owners))
        for found in spelled_at(frame, dict.fromkeys(_DOTTED.findall(body)), owners):
            yield Meeting(user, found.owner, Tie.NEARBY, f"{frame.function}() uses {found.dotted}")
        if owners.definers and (file := owners.file_of(frame.path)):
            for name in owners.definers.imported_by(file):
                yield Meeting(user, name, Tie.IMPORTED, f"{file} imports it")


def _sites(stack: Stack) -> list[tuple[str, Frame]]:
    """The last frame of each of the innermost parties that do more than hand a call on."""
    sites: dict[str, Frame] = {}
    for frame, owner in reversed(stack.owned):
        is_wrapper = PASSES_ON.search(frame.source) and not frame.source.startswith("raise")
        if not sites or not is_wrapper or owner == OWN_CODE:
            sites.setdefault(owner, frame)
        if owner == OWN_CODE or len(sites) > _MOST_USERS:
            break
    return list(sites.items())


def _named(stack: Stack) -> Iterator[tuple[str, str]]:
    """The packages that the message names, by their own name or by a class's."""
    owners, text = stack.owners, stack.head.removeprefix(stack.event.exception)
    for name in owners.named_in(text):
        # Many a package is called by a plain word, such as `requests` or `datasets`.
        if name in owners.target.packages and not re.search(rf"(?:^|[a-z] ){name} [a-z]", text):
            yield name, "the message names it"
    sure = _CLASS.findall(text)
    classes = [w for w in dict.fromkeys((*sure, *_PLAIN_CLASS.findall(text))) if w not in BUILT_IN]
    if not owners.definers:
        return
    for word in classes[:_MOST_CLASSES]:
        near = nearest_first(stack.down_to(stack.last), owners, every=word in sure)
        if found := next(owners.definers.named(word, near), None):
            yield found.owner, f"the message names its class {word}"
            for base in owners.definers.ancestors(found):
                if base.owner != found.owner:
                    yield base.owner, f"{word} is derived from its {base.name}"
                    break


def _oriented(meeting: Meeting, stack: Stack) -> Meeting:
    """The consumer is the one that imports the other, whichever called."""
    definers, first, second = stack.owners.definers, meeting.consumer, meeting.provider
    if definers is None or meeting.tie <= Tie.NEARBY or not is_package(first):
        return meeting
    if not definers.uses(first, second) and definers.uses(second, first):
        return Meeting(second, first, meeting.tie, meeting.how)
    return meeting
