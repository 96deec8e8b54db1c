"""What to try against a failure, the likeliest first."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compat.catalog.candidates import Catalog
from compat.catalog.history import History, days_later
from compat.explain.diagnosis import Diagnosis
from compat.knowledge.matrix import Matrix
from compat.model.finding import Finding
from compat.model.graph import DependencyGraph
from compat.model.remedy import Install, SameDay, Untried
from compat.model.target import Target
from compat.model.versions import api_of, normalize_name, parse_requirement, series, within
from compat.runs.proposals import VersionRanges
from compat.tracebacks.owners import is_package

_MOST_NOTORIOUS = 7
_DAYS_BACK = (30, 120, 365, 730)
_FIRST_SUSPECTS, _MOST_SUSPECTS = 2, 6


@dataclass(frozen=True)
class Move:
    """One package, and versions of it to try until the failure is gone."""

    name: str
    guesses: tuple[Version, ...]  # None at all: the package is to be added.
    other: str = ""  # The other party, which stays as it is.
    is_hinted: bool = False  # The first guess is thought to be the nearest that works.
    suffers: bool = False  # It is the one that fails, and not the one that changed.


@dataclass(frozen=True)
class Shift:
    """Many packages at once. If that helps, they are halved."""

    wishes: VersionRanges = field(default_factory=dict)
    newest: bool = False


@dataclass(frozen=True)
class Moves:
    """The steps against one failure in one state. `diagnosis` is what its output shows."""

    state: Target
    diagnosis: Diagnosis
    catalog: Catalog
    matrix: Matrix

    def __iter__(self) -> Iterator[Move | Shift]:
        causes = [cause.finding for cause in self.diagnosis.causes]
        pairs = [(s.meeting.consumer, s.meeting.provider) for s in self.diagnosis.suspects]
        pairs = pairs[:_MOST_SUSPECTS]
        first = ([pair for pair in pairs if is_package(pair[0])] or pairs)[:_FIRST_SUSPECTS]
        yield from self._additions()
        for cause in self.diagnosis.causes:
            if cause.firm:
                yield from self._for_finding(cause.finding)
            else:  # The consumer can wait until the provider is known.
                yield from (m for m in self._for_finding(cause.finding) if not m.suffers)
        for pair in first:
            yield from list(self.of_provider(*pair))[:1]
        if not pairs:  # A crash or a hang has no frames, so any fault may be behind it.
            for finding in self.diagnosis.unrelated:
                yield from self._for_finding(finding)
        consumers = [*(f.subjects[0] for f in causes if f.subjects[1:]), *(c for c, _ in pairs)]
        consumers = [*filter(is_package, consumers), *self.diagnosis.in_frames]
        shifts = self._shifts(consumers[:1])
        yield from (shift for shift in [next(shifts, None)] if shift)
        for finding in (*causes, *self.diagnosis.unrelated):
            yield from self._for_finding(finding)
        for pair in first:
            yield from (*self.of_provider(*pair), *self.of_consumer(*pair))
        yield from islice(shifts, 2)
        yield Shift(newest=True)
        yield from shifts
        for pair in pairs:
            yield from self.of_provider(*pair)

    def history(self, name: str) -> History | None:
        return History.of(name, self.state, self.catalog)

    def notoriety(self, name: str) -> int:
        """A weight that grows with the rules in which a package has broken another."""

        def count() -> Counter[str]:
            return Counter(c.name for rule in self.matrix.all_rules() for c in rule.packages[1:2])

        broke = self.matrix.remember("providers of rules", "", count)[self.matrix.family(name)]
        return 1 + min(broke, _MOST_NOTORIOUS)

    def other_party(self, name: str) -> tuple[str, bool]:
        """The package that a culprit meets at the failure, and whether the culprit suffers."""
        meetings = [suspect.meeting for suspect in self.diagnosis.suspects]
        users = (meeting.consumer for meeting in meetings if meeting.provider == name)
        if user := next((user for user in users if user in self.state.packages), None):
            return user, False
        in_frames = self.diagnosis.in_frames
        if name in in_frames[:1] or any(meeting.consumer == name for meeting in meetings):
            return "", True
        return next((each for each in in_frames if each != name), ""), False

    def row(self, name: str, other: str) -> list[Version]:
        """A package's releases that the other party's declared requirements allow."""
        history = self.history(name)
        declared = DependencyGraph(self.state).dependents.get(name, [])
        ranges = [wanted.specifier for release, wanted in declared if release.name == other]
        usable = (
            (each.version for each in history.candidates if not each.compiled) if history else ()
        )
        return [version for version in usable if all(within(version, r) for r in ranges)]

    def of_provider(self, consumer: str, provider: str) -> Iterator[Move]:
        """Towards the release that the consumer knew; then, knowing nothing, down and up."""
        own, other = self.history(consumer), self.history(provider)
        if other is None:
            return
        row = self.row(provider, consumer)
        older = [version for version in row if version < other.version]
        newer = [version for version in row if version > other.version]
        then = other.current_on(own.day) if own and own.day else None
        party = consumer if own else ""
        before = [v for v in older if series(v) != series(other.version)]
        last_api = [v for v in older if api_of(v) != api_of(other.version)][-1:]
        down = [*before[-1:], *last_api, *_closers(before)[-4:-3]] or older[:1]
        if then and then.version < other.version and older:
            known = [version for version in older if version <= then.version][-1:] or older[:1]
            yield Move(provider, (*known, *last_api, *before[-1:]), party)
        elif then and then.version > other.version and newer:
            known = [version for version in newer if version >= then.version][:1] or newer[-1:]
            yield Move(provider, tuple(known), party)
        if down:
            yield Move(provider, tuple(dict.fromkeys(down)), party)
        if newer:
            yield Move(provider, (newer[-1],), party)

    def of_consumer(self, consumer: str, provider: str) -> Iterator[Move]:
        """Towards the releases that came out with the provider's."""
        own, other = self.history(consumer), self.history(provider)
        if own is None:
            return
        party, day = (provider, other.day) if other else ("", own.day)
        row = self.row(consumer, party)
        newer = [o for o in own.candidates if o.version > own.version and o.version in row]
        reacting = [o.version for o in newer if o.day >= days_later(day, 30)][:1]
        same_api = [o.version for o in newer if api_of(o.version) == api_of(own.version)][-1:]
        if up := sorted({*reacting, *same_api, *(o.version for o in newer[-1:])}):
            yield Move(consumer, tuple(up), party, suffers=True)
        older = [version for version in row if version < own.version]
        then = own.current_on(day)
        before = [v for v in older if series(v) != series(own.version)][-1:]
        known = [v for v in older if then and v <= then.version][-1:] if other else []
        if down := sorted({*older[-1:], *before, *known}, reverse=True):
            yield Move(consumer, tuple(down[bool(other) and len(down) > 1 :]), party, suffers=True)

    def _for_finding(self, finding: Finding) -> Iterator[Move]:
        names = [name for name in finding.subjects if name in self.state.packages]
        if not names:
            return
        is_of_code = len(names) == 1 and finding.code.startswith(("code/", "log/", "model/"))
        consumer, provider = ("", names[0]) if is_of_code else (names[0], "".join(names[1:2]))
        hinted = list(self._hinted(finding, consumer, provider))
        yield from (move for move in hinted if not move.suffers)
        yield from list(self.of_provider(consumer, provider))[:1]
        yield from (move for move in hinted if move.suffers)
        yield from self.of_consumer(consumer or provider, provider if consumer else "")
        yield from self.of_provider(consumer, provider)

    def _hinted(self, finding: Finding, consumer: str, provider: str) -> Iterator[Move]:
        """The nearest release in each of a finding's ways out that rests on more than dates."""
        for remedy in finding.remedies:
            if isinstance(remedy.reason, SameDay | Untried | Install):
                continue
            for name, versions in ((b.subject, b.versions) for b in remedy.bounds[:1]):
                other = provider if name == consumer else consumer
                if nearest := self._nearest(name, other, versions):
                    yield Move(name, (nearest,), other, True, suffers=name == consumer)

    def _nearest(self, name: str, other: str, versions: SpecifierSet) -> Version | None:
        history = self.history(name)
        if history is None:
            return None
        inside = [version for version in self.row(name, other) if within(version, versions)]
        older = [version for version in inside if version < history.version]
        return next(iter((*older[-1:], *(v for v in inside if v > history.version))), None)

    def _additions(self) -> Iterator[Move]:
        """The absent packages that were asked for, if they are known to be no stranger's."""
        findings = [cause.finding for cause in self.diagnosis.causes]
        installs = (r for f in findings for r in f.remedies if isinstance(r.reason, Install))
        missed = self.diagnosis.mismatch
        names = [remedy.bounds[0].subject for remedy in installs]
        if missed and missed.kind == "module":
            names.append(missed.provider)
        users = (self.state.packages.get(name) for name in self.diagnosis.in_frames)
        lines = (parse_requirement(line) for r in users if r for line in r.requires or ())
        optional = {normalize_name(wanted.name) for wanted in lines if wanted}
        for name in dict.fromkeys(names):
            is_known = name in optional or self.matrix.is_well_known(name)
            if is_known and name not in self.state.packages:
                yield Move(name, ())

    def _shifts(self, consumers: Sequence[str]) -> Iterator[Shift]:
        """All packages as they were on the day of the one that fails, then on ever earlier days."""
        histories = [each for each in History.of_all(self.state, self.catalog) if each.day]
        latest = max((history.day for history in histories), default="")
        own = [history.day for history in histories if history.name in consumers]
        for day in (*own, *(days_later(latest, -days) for days in _DAYS_BACK)):
            known = ((h, then) for h in histories if (then := h.current_on(day)))
            later = ((h, then) for h, then in known if then.day <= day < h.day)
            if wishes := {
                h.name: f"<={then.version}" for h, then in later if then.version < h.version
            }:
                yield Shift(wishes)


def _closers(versions: Sequence[Version]) -> list[Version]:
    return list({series(version): version for version in versions}.values())
