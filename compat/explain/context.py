"""What each way of explaining a log starts from, and what it finds."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import TYPE_CHECKING

from compat.catalog.candidates import Candidate, Catalog
from compat.catalog.history import History
from compat.knowledge.matrix import Matrix
from compat.model.finding import Finding
from compat.model.target import Target
from compat.patterns import lenient
from compat.tracebacks.events import Event
from compat.tracebacks.log import Log, quote
from compat.tracebacks.owners import OWN_CODE, Owners

if TYPE_CHECKING:
    from compat.symbols.definers import Definers


class Confidence(IntEnum):
    POSSIBLE = 1
    LIKELY = 2
    CERTAIN = 3


@dataclass(frozen=True)
class Cause:
    """A finding that may explain an event."""

    finding: Finding
    event: Event
    confidence: Confidence
    reason: str  # Why compat is that sure.

    @property
    def firm(self) -> bool:
        return self.confidence > Confidence.POSSIBLE

    def quoting(self, *lines: str) -> Cause:
        """The cause, with those lines of the log before its other evidence."""
        evidence = tuple(dict.fromkeys((*map(quote, lines), *self.finding.evidence)))
        return replace(self, finding=replace(self.finding, evidence=evidence))


@dataclass(frozen=True)
class Lookups:
    """What tells of the target's packages, beyond the matrix."""

    catalog: Catalog | None = None
    definers: Definers | None = None  # Over the installed files, or the wheels of the pins.
    provides: Callable[[Candidate, str], bool | None] = lambda candidate, probe: None


@dataclass(frozen=True)
class LogContext:
    """A log, and the environment that it came from."""

    log: Log
    target: Target  # Enriched.
    matrix: Matrix
    checked: tuple[Finding, ...] = ()  # What `compat check` finds in that environment.
    lookups: Lookups = Lookups()

    @cached_property
    def owners(self) -> Owners:
        return Owners(self.target, self.matrix, self.lookups.definers)

    def history(self, name: str) -> History | None:
        catalog = self.lookups.catalog
        return History.of(name, self.target, catalog) if catalog else None

    def ends_in_own_code(self, event: Event) -> bool:
        return bool(event.frames) and self.owners.of_frame(event.frames[-1]) == OWN_CODE

    def label(self, name: str) -> str:
        """`numpy 2.0.1`, or the name alone where the version is not known."""
        if name == "python":
            return f"Python {self.target.python}" if self.target.python else "this Python"
        return str(self.target.packages.get(name, name))

    def own_code(self, event: Event) -> str:
        """What to call code outside the packages. Only the script is surely the user's."""
        paths = [f.path for f in event.frames if self.owners.of_frame(f) == OWN_CODE]
        if not paths or not paths[-1].endswith(".py") or paths[-1] == event.frames[0].path:
            return OWN_CODE
        return quote(paths[-1].rpartition("/")[2])

    def shows(self, pattern: str) -> bool:
        """Whether the text matches, or the description of the environment does."""
        return bool(lenient(pattern).search(self._description)) or self.log.mentions(pattern)

    @cached_property
    def _description(self) -> str:
        machine = self.target.machine
        lines = [str(release) for release in self.target.packages.values()]
        lines += (f"GPU: {gpu}" for gpu in machine.gpus or ())
        return "\n".join([*lines, f"ROCm {machine.rocm}" if machine.rocm else ""])
