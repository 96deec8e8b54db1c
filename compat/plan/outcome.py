"""What planning concludes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from packaging.version import Version

from compat.model.finding import Finding
from compat.model.release import Release
from compat.model.target import Target
from compat.model.versions import api_of

OutcomeKind = Literal["plan", "nothing-to-do", "impossible", "undecided"]
AS_WRITTEN = "as-written"


@dataclass(frozen=True)
class Change:
    """One package that is added (no `old`), removed (no `new`) or replaced."""

    name: str
    old: Release | None
    new: Release | None
    why: str
    index: str | None = None  # The vendor's index, where the usual one lacks this build.
    from_source: bool = False
    replaces: Release | None = None  # Of an addition: the other distribution of the same code.
    important: bool = False  # The user asked for this package, rather than another package did.

    @property
    def versions(self) -> tuple[Version | None, Version | None]:
        return (self.old.version if self.old else None, self.new.version if self.new else None)

    @property
    def major(self) -> bool:
        """Whether its first number changes, or before 1.0 its second."""
        was = self.old or self.replaces
        old, new = was.version if was else None, self.versions[1]
        return old is not None and new is not None and api_of(old) != api_of(new)


@dataclass(frozen=True)
class LineEdit:
    """Neighbouring lines of a file that `--write` replaces, takes out or puts in."""

    file: str
    line: int  # The first of them, counted from 1.
    old: tuple[str, ...]
    new: tuple[str, ...]


@dataclass(frozen=True)
class Culprit:
    """A package that runs have shown to be at fault, with the releases around the edge."""

    name: str
    good: Version | None = None  # None: it was absent.
    bad: Version | None = None  # The nearest to `good` with which the command fails.
    other: str = ""  # The other party, where one is known.
    suffers: bool = False  # It is the one that fails, and not the one that changed.

    @property
    def parties(self) -> tuple[str, str]:
        """The consumer and the provider."""
        return (self.name, self.other) if self.suffers else (self.other, self.name)


@dataclass(frozen=True)
class Run:
    """One trial of a search by runs."""

    number: int
    packages: str  # How they differ from the start, in words.
    result: str
    error: str  # Where it is not the one that is being searched for.
    seconds: float | None  # None: it is known from an earlier search.
    is_real: bool  # It counts towards the limit of runs.


@dataclass(frozen=True)
class Plan:
    """A complete change, checked against everything that `compat check` knows."""

    label: str  # `smallest`, `forward` or `as-written`.
    changes: tuple[Change, ...]
    before: Target
    after: Target
    unneeded: tuple[str, ...] = ()  # No package requires these any more; the user's code may.
    held: tuple[str, ...] = ()  # Of a file's packages, those that a resolver must be told of.
    warnings: tuple[Finding, ...] = ()  # Those that remain.
    notes: tuple[str, ...] = ()  # What could not be checked.
    verified: bool = False  # Built in a throwaway environment, and imported or run there.
    edits: tuple[LineEdit, ...] = ()  # Of the file or the project that keeps the versions.
    commands: tuple[str, ...] = ()  # They carry it out, in the shell of the target's platform.
    day: str | None = None  # Of `as-written`: the day whose releases it has, as `2020-01-23`.
    built_last: tuple[str, ...] = ()  # The sdists that need the other packages to be built.
    command: str | None = None  # The user's own, which passed with it.
    culprits: tuple[Culprit, ...] = ()

    @property
    def new_python(self) -> Version | None:
        return self.after.python if self.after.python != self.before.python else None


@dataclass(frozen=True)
class Alternative:
    """Something possible that is close to what was asked."""

    text: str
    plan: Plan | None = None  # None: it is not a change of packages, so it was not planned.


@dataclass(frozen=True)
class Outcome:
    """The result of planning for one target. The first plan is the recommended one."""

    kind: OutcomeKind
    target: Target
    matrix: str  # The matrix's version.
    findings: tuple[Finding, ...] = ()  # Errors and warnings of the target as it is.
    plans: tuple[Plan, ...] = ()
    reasons: tuple[str, ...] = ()  # The proof of `impossible`, or what `undecided` lacked.
    scope: str = ""  # What `impossible` covers.
    alternatives: tuple[Alternative, ...] = ()
    runs: tuple[Run, ...] = ()
    rules: tuple[str, ...] = ()  # The files that `--write-rule` wrote.
