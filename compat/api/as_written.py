"""The route `as-written`: a project's own pins, with the Python and the packages of their day."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cache, cached_property
from typing import Literal, get_args

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compat.api.candidates import CandidateFiles
from compat.catalog.candidates import Candidate, IndexCatalog
from compat.catalog.reading import files_of
from compat.evidence.absences import OWN_CODE, absent_provider
from compat.index.client import Index
from compat.index.errors import IndexUnavailable
from compat.index.listing import File, first_upload
from compat.inputs.history import last_change
from compat.inputs.manifest import Entry, parse_entry
from compat.judge.checker import Checker
from compat.knowledge.from_listings import NO_WHEEL
from compat.knowledge.from_metadata import CONFLICT
from compat.model.constraint import Constraint, PackageTerm, Severity
from compat.model.finding import Finding
from compat.model.pythons import MODERN_PYTHONS
from compat.model.release import Location, Release
from compat.model.target import Target
from compat.model.text import spelled
from compat.model.versions import ANY_VERSION, minor, normalize_name
from compat.plan.goal import Request
from compat.plan.outcome import AS_WRITTEN, Change, Plan
from compat.plan.period import last_suitable, pythons_for
from compat.plan.planner import SMALLEST, Planner, PlannerServices
from compat.predict.problems import NOT_ON_INDEX

# How pins are taken, each way where the one before leaves nothing to install. Until 2020 pip
# put a file's pins above what other packages require. After the first way, releases that have
# since been yanked count too.
Heed = Literal["as they are", "above all", "as caps"]

_MOST_PYTHONS = 3
_MOST_ROUNDS = 5  # Of adding what the code imports, and of going back to what it calls.
_MOST_NAMES = 6
_SECONDS_TO_MEND = 120.0
_IMPORTED = Location("your code's imports", 1)


@dataclass(frozen=True)
class _Period:
    """The file as it would have been installed on a day, and what is wrong with that."""

    checker: Checker
    day: str
    evidence: Sequence[Constraint]
    findings: Sequence[Finding]  # Errors and warnings.

    @property
    def target(self) -> Target:
        return self.checker.loaded.target

    @property
    def errors(self) -> list[Finding]:
        """Those that block, and the releases whose wheels are for other Pythons: few compile."""
        blocks = self.checker.policy.blocks
        return [
            finding
            for finding in self.findings
            if blocks(finding) or (finding.code == NO_WHEEL and "python" in finding.subjects)
        ]

    @property
    def badness(self) -> tuple[int, int]:
        """The faults that keep a package from being installed or imported, and then all."""
        errors = self.errors
        return sum(
            f.origin != "calls" and not f.code.startswith(f"{OWN_CODE}/") for f in errors
        ), len(errors)


class AsWritten:
    """Plans that route for one file. Its methods raise IndexUnavailable and GaveUp."""

    def __init__(self, checker: Checker, files: CandidateFiles, request: Request) -> None:
        assert checker.predictor
        self._checker, self._predictor, self._request = checker, checker.predictor, request
        self._files, self._index, self._matrix = files, files.reader.index, checker.matrix
        self._pins = {e.name: e for e in checker.loaded.requests.wanted.values() if e.pin}
        self._added: dict[str, Entry] = {
            normalize_name(want.name): entry
            for want in request.wants
            if (entry := parse_entry(str(want), _IMPORTED))
        }
        self._limits: dict[str, Entry] = {}
        self._last_suitable = cache(self._find_last_suitable)

    @cached_property
    def _published(self) -> dict[str, tuple[File, ...]]:
        """The files of each pin that is from an index."""
        releases = [Release(e.name, e.pin) for e in self._pins.values() if not e.url]
        found = Index.all(lambda release: files_of(self._index, release), releases)
        return {release.name: files for release, files in zip(releases, found, strict=True)}

    @cached_property
    def _pinned_on(self) -> str:
        """The day on which the last of the pins came out; empty if there is none."""
        return max((first_upload(files) or "" for files in self._published.values()), default="")[
            :10
        ]

    @cached_property
    def day(self) -> str:
        """When the project was last worked on, by its commits and its pins; else today."""
        if stated := self._predictor.exclude_newer:
            return stated[:10]
        names = [d.name for d in self._predictor.manifest.documents if os.path.isfile(d.name)]
        folder = os.path.dirname(self._predictor.manifest.documents[0].name) or "."
        committed = str(last_change(folder, names) or "")
        return min(max(committed, self._pinned_on) or "9", str(date.today()))

    def is_older_than(self, days: int) -> bool:
        return self.day < str(date.today() - timedelta(days))

    def plan(self) -> Plan | None:
        """None if no day's packages can be installed and imported."""
        for heed in get_args(Heed):
            best = min(self._attempts(heed), key=lambda attempt: attempt.badness, default=None)
            if best:
                return self._as_plan(best) if best and not best.badness[0] else None
        return None

    def _attempts(self, heed: Heed) -> Iterator[_Period]:
        """Each in turn, until one has no fault that another Python could end."""
        day, tried = self.day, set[Version]()
        scanned = 0
        for _ in range(_MOST_ROUNDS + len(MODERN_PYTHONS)):
            pins, allowed = self._published.values(), self._predictor.manifest.requires_python
            pythons = pythons_for(day, filter(None, pins), allowed, self._files.target)
            if "python" in self._request.keep and self._files.target.python:
                pythons = [self._files.target.python]
            python = next((each for each in pythons if each not in tried), None)
            if python is None or scanned >= _MOST_PYTHONS:
                return
            attempt = self._resolved(python, day, heed)
            if attempt and (earlier := self._learn_from(attempt)):
                tried = tried if earlier == day else set()
                day = earlier
                continue
            tried.add(python)
            if attempt:
                scanned += 1
                yield attempt
                yield (attempt := self._mended(attempt))
                on_python = any("python" in finding.subjects for finding in attempt.errors)
                if not (attempt.badness[0] or on_python):
                    return

    def _resolved(self, python: Version, day: str, heed: Heed) -> _Period | None:
        self._files.reader.progress(f"trying Python {minor(python)} as of {day}", 0, 0)
        manifest, own = self._predictor.manifest, self._files.target
        entries = [each for entry in manifest.entries for each in self._installable(entry, heed)]
        entries += (*self._added.values(), *self._limits.values())
        indexes = replace(manifest.indexes, yanked=heed != "as they are")
        predictor = replace(
            self._predictor,
            manifest=replace(manifest, entries=entries, indexes=indexes),
            exclude_newer=day,
            always_resolves=manifest.kind != "lock",
        )
        is_own = own.python and minor(own.python) == minor(python)
        system = replace(own, python=own.python if is_own else python, markers=None, not_checked=())
        loaded = predictor.reload(system, self._checker.loaded.groups, ())
        for gap in (item for item in loaded.target.not_checked if item.needed):
            raise IndexUnavailable(gap.reason)
        if loaded.unresolved:
            return None
        checker = replace(self._checker, loaded=loaded, predictor=predictor)
        return self._judged(checker, loaded.target, day)

    def _installable(self, entry: Entry, heed: Heed) -> Iterator[Entry]:
        """A line, less a pin that the index lacks; nothing if it lacks the whole package."""
        if not entry.pin or entry.url:
            yield entry
        elif self._published.get(entry.name, True):
            is_kept = heed != "as caps" or entry.name in self._request.keep
            yield (
                entry
                if is_kept
                else replace(entry, specifier=SpecifierSet(f"<={entry.pin.public}"))
            )
            if heed == "above all" and not entry.constraint_only:
                yield replace(entry, constraint_only=True, overrides=True)
        elif self._index.listing(entry.name).releases:
            yield replace(entry, specifier=ANY_VERSION)

    def _judged(self, checker: Checker, target: Target, day: str) -> _Period:
        seen, evidence, _ = self._files.evidence(target, {})
        # The installers of the time let two pins quarrel, and so does `--no-deps`.
        quarrels = (
            f"{CONFLICT}:{finding.subjects[1]}"
            for finding in checker.recheck(seen).findings
            if finding.code == CONFLICT and self._pins.keys() >= set(finding.subjects)
        )
        severities: dict[str, Severity] = {
            **checker.policy.severities,
            **dict.fromkeys(quarrels, "warning"),
        }
        checker = replace(
            checker.seeing(seen), policy=replace(checker.policy, severities=severities)
        )
        unchanged = (
            problem
            for problem in checker.loaded.problems
            if problem.code in (NO_WHEEL, NOT_ON_INDEX)
            and problem.subjects
            and str(seen.packages.get(problem.subjects[0])) in problem.message
        )
        report = checker.recheck(seen, (*evidence, *unchanged))
        return _Period(checker, day, evidence, [f for f in report.findings if f.severity != "note"])

    def _learn_from(self, attempt: _Period) -> str | None:
        """Add what the code imports, and cap what it calls. If either was done, the day to try."""
        wanted: dict[str, list[str]] = {}
        days = []
        # An absence counts even where an sdist's unknown requirements leave it in doubt.
        for constraint in attempt.evidence:
            is_own = constraint.code.startswith(f"{OWN_CODE}/") and constraint.missing
            if not is_own or attempt.checker.weigh(constraint) != "error":
                continue
            term, name = constraint.terms[0], absent_provider(constraint, attempt.target)
            is_known = self._matrix.knows_provider(constraint.missing[0])
            if name and is_known and name not in self._added:
                self._added[name] = Entry(name, ANY_VERSION, _IMPORTED)
                days.append(attempt.day)
            elif isinstance(term, PackageTerm) and not (name or term.subject in self._pins):
                wanted.setdefault(term.subject, []).extend(constraint.missing)
        for name, probes in wanted.items() if not days else ():
            version = attempt.target.packages[name].version
            found = name not in self._limits and self._last_suitable(
                name, version, tuple(dict.fromkeys(probes))[:_MOST_NAMES]
            )
            if found:
                capped = SpecifierSet(f"<={found.version.public}")
                self._limits[name] = Entry(name, capped, _IMPORTED, constraint_only=True)
                days.append(min(attempt.day, max((found.released or "")[:10], self._pinned_on)))
        return min(filter(None, days), default=None)

    def _find_last_suitable(
        self, name: str, version: Version | None, probes: Sequence[str]
    ) -> Candidate | None:
        if not (version and probes):
            return None
        return last_suitable(
            self._index.listing(name),
            version,
            lambda candidate: all(self._files.provides(candidate, probe) for probe in probes),
        )

    def _mended(self, attempt: _Period) -> _Period:
        """The attempt after the smallest change that ends its faults, with its pins if possible."""
        checker, target = attempt.checker, attempt.target
        hopeless = [f for f in attempt.errors if self._is_hopeless(f, attempt)]
        # What no package is known to end stays in the plan, as a line to change.
        lenient = checker.policy.ignoring(*(f"{f.code}:{f.subjects[0]}" for f in hopeless))
        unfit = {f.subjects[0] for f in attempt.errors if f.code == NO_WHEEL}
        pinned = {entry.name for entry in checker.loaded.requests.wanted.values() if entry.pin}
        kept = tuple(pinned & target.packages.keys() - unfit)
        # A rule's warning is of a failure that was seen, only later than the import.
        ruled: dict[str, Severity] = {
            finding.code: "error"
            for finding in attempt.findings
            if finding.origin == "rule" and finding.severity == "warning"
            if target.packages.keys() & finding.subjects - self._pins.keys()
        }
        tries = [(replace(lenient, severities={**ruled, **lenient.severities}), kept)] * bool(ruled)
        tries += [(lenient, kept)] * (len(hopeless) < len(attempt.errors))
        tries += [(lenient, ())] * bool(kept and attempt.badness[0])
        catalog = IndexCatalog(self._index.as_of(attempt.day), self._matrix)
        files, has_modules = replace(self._files, target=target), cache(catalog.has_modules)
        for policy, keep in tries:
            request = replace(
                self._request,
                wants=(),
                keep=(*self._request.keep, *keep),
                ranges={entry.name: entry.specifier for entry in checker.loaded.wanted},
                anew=tuple(unfit),
                resolved=True,
            )
            judge = replace(checker, policy=policy)
            services = PlannerServices(catalog, judge, files, has_modules=has_modules)
            planner = Planner(target, request, services, attempt.evidence, seconds=_SECONDS_TO_MEND)
            if plans := planner.outcome([SMALLEST]).plans:
                return self._judged(checker, plans[0].after, attempt.day)
        return attempt

    def _is_hopeless(self, finding: Finding, attempt: _Period) -> bool:
        """Whether it is a fault of the code's that adding and capping have not ended."""
        return (
            finding.code.startswith(f"{OWN_CODE}/")
            and bool(finding.subjects)
            and (
                finding.subjects[0] == "python"
                or finding.subjects[0] in self._pins
                or finding.subjects[0] not in attempt.target.packages
            )
        )

    def _as_plan(self, attempt: _Period) -> Plan:
        before, after = self._checker.loaded.target, attempt.target
        names = sorted({*before.packages, *after.packages})
        pairs = ((name, before.packages.get(name), after.packages.get(name)) for name in names)
        changes = [
            Change(
                name,
                old,
                new,
                self._why(name, new, attempt.day),
                new.index if new else None,
                important=self._is_own(name),
            )
            for name, old, new in pairs
            if (old and old.version) != (new and new.version)
        ]
        changes.sort(key=lambda change: (not change.important, not change.new, not change.old))
        notes = [f"{f.location or 'this'} still fails: {f.message}" for f in attempt.errors]
        if unknown := [
            n
            for f in attempt.errors
            if f.constraint and (n := absent_provider(f.constraint, after))
        ]:
            notes.append(
                f"anyone can publish under a module's name, so nothing was added for "
                f"{spelled(unknown)}; name each package with --want"
            )
        return Plan(
            AS_WRITTEN,
            tuple(changes),
            before,
            after,
            held=tuple(after.packages),
            warnings=tuple(f for f in attempt.findings if f not in attempt.errors),
            notes=tuple(notes),
            day=attempt.day,
        )

    def _is_own(self, name: str) -> bool:
        return name in self._added or name in self._checker.loaded.requests.wanted

    def _why(self, name: str, new: Release | None, day: str) -> str:
        if name in self._pins:
            lacking = not self._published.get(name, True)
            return "its pin is not on the index" if lacking else "its pin does not work there"
        if new is None:
            return "nothing required it then"
        if name in self._limits:
            return "the last that has what your code uses"
        return f"your code imports it; as of {day}" if name in self._added else f"as of {day}"
