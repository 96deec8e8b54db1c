"""What makes one failed run the same as another."""

from __future__ import annotations

import re
from dataclasses import dataclass

from compat.knowledge.matrix import Matrix
from compat.runs.command import RunResult
from compat.tracebacks.builds import failed_build
from compat.tracebacks.events import Event
from compat.tracebacks.log import log_of, quote

# Addresses, sets in any order, paths, numbers and suggestions.
_VARYING = re.compile(r"\{.*\}|0x[0-9a-f]+|\S*[/\\]\S*|\d+(?:\.\d+)*|\. Did you mean.*")
_QUOTED = re.compile(r"['\"`](?:\w+\.)*(\w+)['\"`]")
_SHORTEST_TELLING = 20  # Characters. A shorter message could come from anywhere.
_LAST_FRAMES = 3


@dataclass(frozen=True)
class RunFailure:
    """A failed run, without what differs from one run of it to the next."""

    headline: str  # For people.
    output: str
    kind: str  # The exception's name, or what else ended the run.
    message: str = ""
    places: tuple[tuple[str, str], ...] = ()  # The last frames' files and lines, innermost first.
    unbuilt: str | None = None  # Where it did not install: whose build failed, if any's did.

    def is_like(self, other: RunFailure) -> bool:
        """Whether it has the same words, or other words for the same name at the same place."""
        if self.kind != other.kind or self.unbuilt != other.unbuilt:
            return False
        meet = not {*self.places}.isdisjoint(other.places) or not (self.places or other.places)
        if _VARYING.sub("", self.message) == _VARYING.sub("", other.message):
            return meet or len(self.message) >= _SHORTEST_TELLING
        names = [_QUOTED.findall(message)[:2] for message in (self.message, other.message)]
        in_library = bool(self.places) and "-packages/" in self.places[0][0]
        is_same_name = not (names[0] and names[1]) or set(names[0]) <= set(names[1])
        return in_library and self.places[:1] == other.places[:1] and is_same_name


def failure_of(result: RunResult, matrix: Matrix) -> RunFailure | None:
    """The failure that a run ended in; None if it passed."""
    if result.status == 0:
        return None
    if result.status is None:
        return RunFailure("it did not end in time, and was killed", result.output, "hang")
    log = log_of(result.output, matrix)
    if log.failure and result.status > 0:
        return _of_exception(log.failure, result.output)
    lines = [line for line in result.output.splitlines() if line.strip()]
    last = lines[-1] if lines and result.status > 0 else ""
    how = f"exit status {result.status}" if result.status > 0 else f"signal {-result.status}"
    return RunFailure(quote(f"{how}: {last}" if last else how), result.output, how, last)


def failure_to_install(output: str, gist: str, matrix: Matrix) -> RunFailure:
    built = failed_build(log_of(output, matrix))
    name = built.name if built else ""
    return RunFailure(f"{name} cannot be built" if name else gist, output, "install", unbuilt=name)


def _of_exception(event: Event, output: str) -> RunFailure:
    places = tuple((f.path, f.source or f.function) for f in event.frames[::-1][:_LAST_FRAMES])
    message = event.headline.removeprefix(event.exception).lstrip(": ")
    kind = event.exception.rpartition(".")[2]
    return RunFailure(quote(event.headline), output, kind, message, places)
