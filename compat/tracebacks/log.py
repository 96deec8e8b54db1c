"""A log as the reporter saw it: how the run ended, and what came before."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise

from compat.knowledge.matrix import Matrix
from compat.patterns import lenient
from compat.tracebacks.cleaning import log_lines, plain_text
from compat.tracebacks.events import Event, read_events
from compat.tracebacks.thread import reporters_posts

_MOST_EVENTS = 300  # Different ones, at each end of the log.
_DIGITS = re.compile(r"\d+")
_LONGEST_QUOTE = 240
_ENOUGH_OF_A_QUOTE = 100
_WARNS = re.compile(r"Warning:|\bWARN(?:ING)?\b|(?:^|: )W(?:\d{4})? \S")


@dataclass(frozen=True)
class Sighting:
    """A pattern, found in an event."""

    event: Event
    match: re.Match[str]

    @property
    def line(self) -> str:
        """The whole lines that the match is on."""
        text = self.match.string
        end = text.find("\n", self.match.end())
        return text[text.rfind("\n", 0, self.match.start()) + 1 : end if end >= 0 else None]


def quote(text: str) -> str:
    """Text from the log, on one short line."""
    text = " ".join(text.split())
    half = _LONGEST_QUOTE // 2
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:half]} ... {text[-half:]}"


@dataclass(frozen=True)
class Log:
    """The reporter's part of a text."""

    posts: tuple[str, ...]  # Plain text.
    ending: tuple[Event, ...]  # The last traceback, those chained to it, and all that follows.
    earlier: tuple[Event, ...]  # The rest, latest first.

    @property
    def events(self) -> tuple[Event, ...]:
        return self.ending + self.earlier

    @property
    def failure(self) -> Event | None:
        """The exception that ended the run."""
        raised = [event for event in self.ending if event.exception]
        return next(reversed([event for event in raised if event.frames] or raised), None)

    def only_warns(self, quoted: Iterable[str]) -> bool:
        """Whether a quoted line was printed as a warning. Its prefix is in the posts alone."""
        starts = [text[:_ENOUGH_OF_A_QUOTE] for text in quoted]
        lines = (" ".join(line.split()) for post in self.posts for line in post.split("\n"))
        return any(
            _WARNS.search(f"{before} {line}" if before.endswith("Warning:") else line)
            for before, line in pairwise(chain([""], lines))
            if any(start in line for start in starts)
        )

    def mentions(self, pattern: str) -> bool:
        return any(lenient(pattern).search(post) for post in self.posts)

    @cached_property
    def _sightings(self) -> dict[tuple[str, ...], list[Sighting]]:
        return {}

    def sightings(self, patterns: tuple[str, ...]) -> list[Sighting]:
        """Where a message matches, the ending first. Source lines show code that never ran."""
        if patterns not in self._sightings:
            self._sightings[patterns] = list(self._search(list(map(lenient, patterns))))
        return self._sightings[patterns]

    def _search(self, compiled: list[re.Pattern[str]]) -> Iterator[Sighting]:
        for event in self.events:
            match = next(filter(None, (p.search(event.message) for p in compiled)), None)
            if match is None and event.traceback and event in self.ending:
                whole = f"{event.traceback}\n{event.message}"
                found = filter(None, (pattern.search(whole) for pattern in compiled))
                match = next((m for m in found if m.end() > len(event.traceback) + 1), None)
            if match:
                yield Sighting(event, match)


def log_of(text: str, matrix: Matrix) -> Log:
    """Read a log, passing over the launchers' errors that the matrix knows."""
    symptoms = matrix.symptoms.symptom.values()
    echoes = [
        lenient(p) for symptom in symptoms if symptom.kind == "echo" for p in symptom.patterns
    ]
    return parse_log(text, lambda event: any(echo.search(event.headline) for echo in echoes))


def parse_log(text: str, is_echo: Callable[[Event], bool] = lambda event: False) -> Log:
    """Read a log. `is_echo` knows the errors in which a launcher reports a failed child."""
    posts = reporters_posts(plain_text(text))
    by_post = [list(read_events(log_lines(post))) for post in posts]
    main = next((events for events in by_post if any(e.exception for e in events)), by_post[0])
    others = [event for events in by_post if events is not main for event in events]
    if any(event.exception and not is_echo(event) for event in main):
        main = [event for event in main if not (event.exception and is_echo(event))]
    start = _start_of_ending(main)
    earlier = [*reversed(main[:start]), *others]
    return Log(tuple(posts), _distinct(main[start:]), _distinct(earlier))


def _start_of_ending(events: list[Event]) -> int:
    raised = [index for index, event in enumerate(events) if event.exception]
    with_frames = [index for index in raised if events[index].frames]
    if not with_frames:
        return 0  # Without a traceback, nothing shows which line stopped the run.
    position = raised.index(with_frames[-1])
    while position and events[raised[position]].chained:
        position -= 1
    return raised[position]


def _distinct(events: list[Event]) -> tuple[Event, ...]:
    """The events without repeats, such as a line for each step or a traceback from each worker."""
    shapes: dict[object, Event] = {}
    for event in events:
        shapes.setdefault((_DIGITS.sub("", event.message), event.frames), event)
    kept = list(shapes.values())
    if len(kept) <= 2 * _MOST_EVENTS:
        return tuple(kept)
    middle = [e for e in kept[_MOST_EVENTS:-_MOST_EVENTS] if e.exception or e.frames]
    return (*kept[:_MOST_EVENTS], *middle[:_MOST_EVENTS], *kept[-_MOST_EVENTS:])
