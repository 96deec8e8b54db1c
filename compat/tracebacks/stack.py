"""An exception's frames with their owners, and what one of those owners missed in another."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

from compat.tracebacks.events import Event, Frame
from compat.tracebacks.owners import NOBODY, OWN_CODE, PYTHON, Owners

MismatchKind = Literal["name", "module", "argument", "symbol", "guard", "import"]

PASSES_ON = re.compile(r"\*\*?\w*(?:args|kw\w*)\b|^raise\b")
_LOADS_A_MODEL = re.compile(r"\b(?:\w*pickle|joblib|dill|torch)\.loads?\(|\bread_pickle\(")
_UNPICKLES = ("find_class", "load_stack_global", "load_global")
_HEAD_LINES = 3


@dataclass(frozen=True)
class Mismatch:
    """Something that one piece of code expected of another, and did not get."""

    kind: MismatchKind
    consumer: str  # A distribution or OWN_CODE; NOBODY where there are no frames.
    provider: str  # A distribution, PYTHON or OWN_CODE; NOBODY where nothing shows it.
    what: str
    firm: bool = True  # Bad data or a slip could not have given the same message.
    meant: str = ""  # The name of which `what` looks like a misspelling.
    probe: str = ""  # What works with a release of the provider that suits: see calls/probes.py.
    doubtful: bool = False  # A slip is as likely, so it takes a further sign to blame versions.
    saved: bool = False  # It is a saved object that names it.
    called_back: bool = False  # It is the provider that calls, and the consumer's class that lacks.


class Stack:
    """An event's frames outside Python's own library, each with its owner, innermost last."""

    def __init__(self, event: Event, owners: Owners) -> None:
        self.event, self.owners = event, owners
        lines = [line for line in event.message.split("\n") if line]
        self.head = " ".join(lines[:_HEAD_LINES]) if event.exception else event.message
        frames = [(frame, owners.of_frame(frame)) for frame in event.frames]
        self.owned = [(frame, owner) for frame, owner in frames if owner not in (PYTHON, NOBODY)]
        self.in_standard_library = bool(frames) and frames[-1][1] == PYTHON
        self.last, self.raiser = self.owned[-1] if self.owned else (Frame(""), NOBODY)

    def has(self, owner: str) -> bool:
        return any(each == owner for _, each in self.owned)

    def down_to(self, site: Frame) -> list[Frame]:
        """The frames as far in as that one."""
        frames = [frame for frame, _ in self.owned]
        return frames[: max((i + 1 for i, f in enumerate(frames) if f is site), default=0)]

    def caller(self, provider: str) -> str:
        """The owner of the innermost frame that is not the provider's."""
        outside = (o for _, o in reversed(self.owned) if not self.owners.same(o, provider))
        return next(outside, NOBODY)

    def importer(self) -> str:
        """The innermost package that was being imported, and so had none of the user's data."""
        for frame, owner in reversed(self.owned):
            if owner == OWN_CODE:
                break
            if frame.is_top_level:
                return owner
        return NOBODY

    def is_unpickling(self) -> bool:
        """Whether it was raised as a saved object's classes were being looked up."""
        inner = self.event.frames[-1:]
        return any(f.function in _UNPICKLES or _LOADS_A_MODEL.search(f.source) for f in inner)
