"""What a scan met, as data: enough to word its findings, and to scan a few edited files again."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from compat.evidence.calls.bounds import OptionalBound
from compat.evidence.calls.from_code import CodeTrail
from compat.evidence.calls.walk import Found
from compat.evidence.imports.failures import ImportFailure
from compat.evidence.imports.optional import ImportedWords
from compat.evidence.imports.reach import ReachedFailure
from compat.evidence.result import Evidence
from compat.model.constraint import Constraint
from compat.model.target import NotChecked


@dataclass
class FileObservations:
    """What was met on the way from one of the user's files."""

    imports: ImportedWords
    definitions: frozenset[str]  # The pieces of it that may excuse a fault elsewhere.
    failures: list[ReachedFailure] = field(default_factory=list)
    faults: list[Found] = field(default_factory=list)
    not_checked: list[NotChecked] = field(default_factory=list)


@dataclass
class Observations:
    """What was met in the packages, and in each of the user's files."""

    settled: Evidence  # All that is no matter of imports or calls.
    failures: list[ReachedFailure]  # From the packages' own entry points.
    faults: list[Found]  # Of the packages' functions, taken alone or in ordinary use.
    bounds: list[OptionalBound]
    requested: frozenset[str]
    files: dict[str, FileObservations]
    # What a later scan starts from:
    broken_extensions: dict[str, str]
    foreseen: Mapping[str, Sequence[ImportFailure]]
    trail: CodeTrail
    dispensable: set[str]
    sought: set[str]  # The words that were looked for in all of the user's files.
    listings: dict[str, frozenset[str]]  # Of the user's folders.
    overlaps: list[Constraint] = field(default_factory=list)  # Of packages that share files.

    def all_failures(self) -> Iterator[ReachedFailure]:
        yield from self.failures
        for file in self.files.values():
            yield from file.failures

    def all_faults(self) -> Iterator[Found]:
        yield from self.faults
        for file in self.files.values():
            yield from file.faults
