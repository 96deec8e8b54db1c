"""Causes that only dates suggest: the failure lies between packages that came out far apart."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from compat.catalog.history import days_later
from compat.explain.context import Cause, Confidence, LogContext
from compat.model.finding import Finding
from compat.model.remedy import Remedy, SameDay, Untried
from compat.model.versions import api_of, series
from compat.tracebacks.events import Event
from compat.tracebacks.owners import is_package
from compat.tracebacks.stack import Stack
from compat.tracebacks.suspects import Meeting, Tie, meetings

FAR_APART = "log/far-apart"
_FAR_DAYS = 180
_MOST_MEETINGS = 16


class Drift(IntEnum):
    """How far a provider is from the release that its consumer knew."""

    NONE = 0
    PATCH = 1
    MINOR = 2
    FAR = 3  # Another minor version, and half a year between the two releases.
    EARLY_MAJOR = 4  # Another minor version before 1.0.
    MAJOR = 5


@dataclass(frozen=True)
class SuspectPair:
    """Two parties that a failure lies between, and how far they have drifted apart."""

    meeting: Meeting
    drift: Drift

    @property
    def weight(self) -> int:
        return 3 * self.meeting.tie + 2 * self.drift + bool(self.drift)


def drift_of(consumer: str, provider: str, context: LogContext) -> Drift:
    own, other = context.history(consumer), context.history(provider)
    then = other.current_on(own.day) if own and other and own.day and other.day else None
    if not (own and other and then) or then.version == other.version:
        return Drift.NONE
    if series(then.version) == series(other.version):
        return Drift.PATCH
    # A new major version may break what came before it; what came after mostly knows both.
    if then.version < other.version and api_of(then.version) != api_of(other.version):
        return Drift.MAJOR if other.version.major else Drift.EARLY_MAJOR
    early, late = sorted((own.day, other.day))
    return Drift.FAR if days_later(early, _FAR_DAYS) <= late else Drift.MINOR


def suspects_of(event: Event, context: LogContext) -> list[SuspectPair]:
    """The pairs that meet at an event, the likeliest first."""
    found = meetings(Stack(event, context.owners))
    closest = sorted(found, key=lambda meeting: -meeting.tie)[:_MOST_MEETINGS]
    weighed = (SuspectPair(m, drift_of(m.consumer, m.provider, context)) for m in closest)
    return sorted(weighed, key=lambda suspect: -suspect.weight)


def dated_cause(suspects: list[SuspectPair], event: Event, context: LogContext) -> Cause | None:
    """The likeliest pair as a cause, if its dates are telling enough."""
    if not suspects or not _is_telling(first := suspects[0], event):
        return None
    consumer, provider = first.meeting.consumer, first.meeting.provider
    own, other = context.history(consumer), context.history(provider)
    assert own and other
    finding = Finding(
        code=FAR_APART,
        severity="warning",
        origin="log",
        basis="inspected",
        subjects=(consumer, provider),
        message=f"it fails between {context.label(consumer)}, of {own.day}, "
        f"and {context.label(provider)}, of {other.day}",
        why=f"This may be a version mismatch: {consumer} came out with another {provider}, "
        f"and {first.meeting.how}.",
        remedies=tuple(remedies_by_dates(consumer, provider, context)),
    )
    reason = "only the dates suggest it; bad data or a bug could give the same error"
    return Cause(finding, event, Confidence.POSSIBLE, reason).quoting(event.headline)


def leads(suspects: list[SuspectPair], context: LogContext) -> Iterator[str]:
    """A sentence on the likeliest pair, where it is too weak to be called a cause."""
    for meeting in (suspect.meeting for suspect in suspects[:1] if suspect.drift):
        pair = f"{context.label(meeting.consumer)} and {context.label(meeting.provider)}"
        yield f"if versions are the cause, the likeliest are {pair}: {meeting.how}"


def _is_telling(suspect: SuspectPair, event: Event) -> bool:
    """The looser the tie, the further apart they must be, and more so for a complaint of data."""
    tie, source = suspect.meeting.tie, event.frames[-1].source
    is_a_complaint = source.startswith("raise ") or (
        source.startswith("assert ") and ", " in source
    )
    if tie <= Tie.NEARBY:
        return not is_a_complaint and suspect.drift >= (
            Drift.FAR if tie is Tie.NEARBY else Drift.MAJOR
        )
    return suspect.drift >= (Drift.FAR if is_a_complaint and tie is Tie.CALLED else Drift.MINOR)


def remedies_by_dates(consumer: str, provider: str, context: LogContext) -> Iterator[Remedy]:
    """Move either party to a release of the other's time."""
    own, other = context.history(consumer), context.history(provider)
    if not (own and other and is_package(consumer)):
        return
    then = other.current_on(own.day) if own.day else None
    if then and then.version != other.version:
        operator = "<=" if then.version < other.version else ">="
        reason = SameDay(context.target.packages[consumer])
        yield Remedy.of(provider, f"{operator}{then.version}", reason)
    if then and then.version > other.version:
        if (old := own.current_on(other.day)) and old.version < own.version:
            reason = SameDay(context.target.packages[provider])
            yield Remedy.of(consumer, f"<={old.version}", reason)
    elif (newest := own.candidates[-1]).version > own.version and newest.day > own.day:
        yield Remedy.of(consumer, f">={newest.version}", Untried(), "its newest release; not tried")
