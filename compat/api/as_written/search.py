"""Try days and Pythons until a project's pins and code work, and make that a plan."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import get_args

from packaging.version import Version

from compat.api.as_written.file import PinMode, WrittenFile
from compat.api.as_written.trial import DayTrial
from compat.api.candidates import CandidateFiles
from compat.catalog.candidates import Candidate
from compat.evidence.absences import absences, absent_provider, is_of_own_code
from compat.judge.checker import Checker
from compat.model.constraint import PackageTerm
from compat.model.pythons import MODERN_PYTHONS
from compat.model.release import Release
from compat.model.text import spelled
from compat.model.versions import minor
from compat.plan.goal import Request
from compat.plan.outcome import AS_WRITTEN, Change, Plan
from compat.plan.period import last_suitable

_MOST_SCANNED = 3  # Pythons. One on which the file cannot be resolved costs little, and is free.
_MOST_ROUNDS = 6  # Of adding what the code imports, and of going back to what it uses.
_MOST_NAMES = 6
_SECONDS = 900.0  # After that no further trial is begun.


class AsWritten:
    """Plans that route for one file. Its methods raise IndexUnavailable and GaveUp."""

    def __init__(self, checker: Checker, files: CandidateFiles, request: Request) -> None:
        self._checker, self._files, self._request = checker, files, request
        self._file = WrittenFile(checker, files.target, files.reader.index, request)
        self._searched: set[str] = set()
        self._deadline = math.inf

    def is_older_than(self, days: int) -> bool:
        return self._file.day < str(date.today() - timedelta(days))

    def plan(self) -> Plan | None:
        """None if no day's packages can be installed and imported."""
        self._deadline = time.monotonic() + _SECONDS
        trials: list[DayTrial] = []
        for heed in get_args(PinMode):
            trials += self._trials(heed)
            if any(not self._badness(trial)[1] for trial in trials):
                break
        best = min(reversed(trials), key=self._badness, default=None)
        return self._as_plan(best) if best and not best.is_broken else None

    def _badness(self, trial: DayTrial) -> tuple[bool, int, int]:
        lacking = self._file.added.keys() - trial.target.packages.keys()
        return trial.is_broken, len(lacking), len(trial.errors)

    def _trials(self, heed: PinMode) -> Iterator[DayTrial]:
        """Yield a trial for each Python and day, until another Python would not help."""
        day, tried, scanned = self._file.day, set[Version](), 0
        has_fallback = False
        for _ in range(_MOST_ROUNDS + len(MODERN_PYTHONS)):
            python = next((each for each in self._file.pythons(day) if each not in tried), None)
            if python is None or scanned >= _MOST_SCANNED or time.monotonic() > self._deadline:
                return
            self._files.reader.progress(f"trying Python {minor(python)} as of {day}", 0, 0)
            checker = self._file.resolved(python, day, heed)
            if (later := self._file.first_day_with(checker.loaded.lacked)) > day:
                day, tried = later, set()
                continue
            if checker.loaded.unresolved:
                tried.add(python)
                continue
            trial = DayTrial.of(checker, checker.loaded.target, self._files, day)
            if earlier := self._learn_from(trial):
                yield trial  # In case what was learned leaves nothing that works.
                has_fallback = bool(self._file.caps) and not trial.is_broken
                day, tried = earlier, tried if earlier == day else set()
                continue
            yield (trial := trial.mended(self._request))
            on_python = any("python" in error.subjects for error in trial.errors)
            if not on_python and (has_fallback or not trial.is_broken):
                return
            tried.add(python)
            scanned += 1

    def _learn_from(self, trial: DayTrial) -> str | None:
        """Add what the code imports, or cap what it uses. If either was done, the day to try."""
        file, used = self._file, dict[str, list[str]]()
        matrix, count = trial.checker.matrix, len(file.added)
        # An absence counts even where an sdist's unknown requirements leave it in doubt.
        for constraint in filter(is_of_own_code, trial.evidence):
            if not constraint.missing or trial.checker.weigh(constraint) != "error":
                continue
            if name := absent_provider(constraint, trial.target):
                if name not in file.added and matrix.knows_provider(constraint.missing[0]):
                    file.add(name)
            elif isinstance(term := constraint.terms[0], PackageTerm):
                used.setdefault(term.subject, []).extend(constraint.missing)
        present = {*map(matrix.family, trial.target.packages), *file.added}
        for name, backends in matrix.imports.backends.items():
            if name in present and present.isdisjoint(backends):
                file.add(backends[0])
        if len(file.added) > count:
            return trial.day
        days = []
        for name in used.keys() - file.pins.keys() - self._searched:
            self._searched.add(name)
            version = trial.target.packages[name].version
            if version and (found := self._last_with(name, version, used[name])):
                file.cap(name, found.version)
                # Code for an earlier major version is older than its last commit.
                is_older = found.version.major < version.major or trial.day >= str(date.today())
                then = max((found.released or trial.day)[:10], file.pinned_on)
                days.append(min(trial.day, then) if is_older else trial.day)
        return min(days, default=None)

    def _last_with(self, name: str, below: Version, probes: Sequence[str]) -> Candidate | None:
        # A name that is reached through a private module was at another path in other releases.
        public = [probe for probe in probes if "._" not in probe]
        some = [*dict.fromkeys(public or probes)][:_MOST_NAMES]
        return last_suitable(
            self._files.reader.index.listing(name),
            below,
            lambda candidate: all(self._files.provides(candidate, probe) for probe in some),
        )

    def _as_plan(self, trial: DayTrial) -> Plan:
        before, after = self._checker.loaded.target, trial.target
        own = {*self._file.added, *self._checker.loaded.requests.wanted}
        changes = []
        for name in sorted({*before.packages, *after.packages}):
            old, new = before.packages.get(name), after.packages.get(name)
            if (old and old.version) != (new and new.version):
                why, index = self._why(name, new, trial.day), new.index if new else None
                changes.append(Change(name, old, new, why, index, important=name in own))
        changes.sort(key=lambda change: (not change.important, not change.new, not change.old))
        notes = [f"{f.location or 'this'} still fails: {f.message}" for f in trial.errors]
        lacking = absences((f.constraint for f in trial.errors if f.constraint), after)
        if unknown := lacking - self._file.added.keys():
            notes.append(
                f"nothing was added for {spelled(sorted(unknown))}, since anyone can publish "
                "under a module's name; name each with --want, and --route as-written"
            )
        return Plan(
            AS_WRITTEN,
            tuple(changes),
            before,
            after,
            held=tuple(after.packages),
            warnings=tuple(finding for finding in trial.findings if finding not in trial.errors),
            notes=tuple(notes),
            day=trial.day,
            built_last=trial.built_last,
        )

    def _why(self, name: str, new: Release | None, day: str) -> str:
        if not self._file.is_published(name):
            return "its pin is not on the index"
        if name in self._file.pins:
            return "its pin does not work with the rest"
        if new is None:
            return "nothing required it then"
        if name in self._file.caps:
            return "the last that has what your code uses"
        return f"your code needs it; as of {day}" if name in self._file.added else f"as of {day}"
