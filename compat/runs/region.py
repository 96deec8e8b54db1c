"""The versions of two packages that fail together, found with the installs of a witness."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from packaging.version import Version

from compat.catalog.history import History, days_later
from compat.knowledge.matrix import Matrix
from compat.runs.command import RunResult
from compat.runs.edges import Edge, TrialResult, find_edge
from compat.runs.failure import RunFailure, failure_of
from compat.runs.resolving import Pins
from compat.runs.venv import CannotInstall

Pair = tuple[Version, Version]  # A version of the consumer, and one of the provider.

_DAYS_OF_OLD_RELEASES = 3 * 365  # Few people have older ones.
_TRIALS_FOR_AN_OLD_END = 4  # A range may stop short there, and lose little.
_VARIES = re.compile(r"0x[0-9a-f]+|\d+(?:\.\d+)+(?:[eE]-?\d+)?")
_LONGEST_SYMPTOM = 120


class Bench(Protocol):
    """Where a witness's installs are resolved and run. Both raise CannotInstall."""

    def resolve(self, requirements: Sequence[str], as_of: str, strict: bool) -> Pins: ...

    def run(self, pins: Pins) -> RunResult: ...


class WitnessInstall(NamedTuple):
    as_of: str
    pins: tuple[str, ...]


@dataclass
class Experiment:
    """Two packages whose versions vary, and all that stays the same."""

    consumer: History
    provider: History
    as_of: str
    others: Sequence[str]
    bench: Bench
    matrix: Matrix
    tell: Callable[[str, TrialResult, str], None]
    symptoms: list[str] = field(default_factory=list)  # By default, those of the first failure.
    fault: RunFailure | None = None  # The first.
    installs: dict[Pair, WitnessInstall] = field(default_factory=dict)
    _shown: dict[Pair, TrialResult] = field(default_factory=dict)

    def trial(self, pair: Pair) -> TrialResult:
        if pair not in self._shown:
            try:
                result = self.bench.run(self._resolved(pair))
            except CannotInstall as error:
                showing, detail = TrialResult.NO_INSTALL, " ".join(str(error).split())[:200]
            else:
                failure = failure_of(result, self.matrix)
                showing = self._showing(failure) if failure else TrialResult.WORKS
                detail = failure.headline if failure and showing is TrialResult.OTHER else ""
            self._shown[pair] = showing
            names = self.consumer.name, self.provider.name
            self.tell(" and ".join(map("{} {}".format, names, pair)), showing, detail)
        return self._shown[pair]

    def is_confounded(self, passing: Pair, bad: Version) -> bool:
        """Whether an install passes by what the provider's release brought along, and not by it."""
        name = self.provider.name
        pins = {**self._resolved(passing), name: str(bad)}
        failing = self._resolved((passing[0], bad))
        if all(failing.get(each, version) == version for each, version in pins.items()):
            return False
        try:
            passes = self.bench.run(pins).status == 0
        except CannotInstall:
            return False
        self.tell(
            f"{name} {bad} among what {passing[1]} brought",
            TrialResult.WORKS if passes else TrialResult.FAULT,
            "",
        )
        return passes

    def _showing(self, failure: RunFailure) -> TrialResult:
        """A release may word the same failure differently, which is then a symptom too."""
        is_shown = any(re.search(s, failure.output, re.MULTILINE) for s in self.symptoms)
        is_like = self.fault.is_like(failure) if self.fault else not self.symptoms
        if is_like and not is_shown and (symptom := symptom_of(failure)):
            self.symptoms.append(symptom)
            is_shown = True
        if is_shown and self.fault is None:
            self.fault = failure
        return TrialResult.FAULT if is_shown else TrialResult.OTHER

    def _resolved(self, pair: Pair) -> Pins:
        """On the experiment's day if that can be; a later release may need those of its own."""
        both = list(zip((self.consumer, self.provider), pair, strict=True))
        own = [f"{history.name}=={version}" for history, version in both]
        days = [each.day for h, version in both for each in h.candidates if each.version == version]
        late = max([self.as_of, *(days_later(day, 1) for day in days if day)])
        for as_of, strict in dict.fromkeys(((self.as_of, True), (late, True), (late, False))):
            try:
                pins = self.bench.resolve([*own, *self.others], as_of, strict)
            except CannotInstall:
                if strict:
                    continue
                raise
            loose = (f"{n}=={Version(pins[n]).public}" if n in pins else n for n in self.others)
            self.installs[pair] = WitnessInstall(as_of, (*own, *loose))
            break
        return pins


def symptom_of(failure: RunFailure) -> str:
    """A pattern for an error's first sentence, without paths, versions and suggestions."""
    sentence = re.split(r" \(/|\. | \{|[;:] [\[(]| '?/", failure.message)[0].rstrip(".")
    sentence = re.sub(r"^\w+\.(?=\w+\(\) )", "", sentence)  # Older Pythons name no class.
    if len(sentence) < len("has no attribute"):
        sentence = f"{failure.kind}: {sentence}".rstrip(": ")
    sentence = sentence[:_LONGEST_SYMPTOM]
    while sentence and sentence not in failure.output:  # It was printed on several lines.
        sentence = sentence.rpartition(" ")[0]
    parts = _VARIES.split(sentence)
    return r"\S+".join(re.sub(r"([\\^$*+?()\[\]{}|])", r"\\\1", part) for part in parts)


@dataclass(frozen=True)
class Region:
    """The versions that fail together, and the installs that show it."""

    consumers: str
    providers: str
    fails: list[Pair]
    passes: list[Pair]
    edge: Edge  # The provider's, where the fault ends.
    mended: Version | None  # The consumer's first later release that works.


def find_region(
    experiment: Experiment, start: Pair, hints: Mapping[str, Sequence[Version]]
) -> Region | None:
    """Bisect the provider, then the consumer where the provider begins to break it.

    None if no release of the provider ends the fault, which is then not between the two.
    """
    consumer, provider, trial = experiment.consumer, experiment.provider, experiment.trial
    older, newer = _rows(provider, start[1])
    guesses = hints.get(provider.name, ())

    def with_provider(version: Version) -> TrialResult:
        return trial((start[0], version))

    is_too_old = any(v > start[1] and with_provider(v) is TrialResult.WORKS for v in guesses)
    few = _TRIALS_FOR_AN_OLD_END
    since = find_edge(older, with_provider, guesses, most=few if is_too_old else None)
    until = Edge(newer[-1], None, None)
    if is_too_old or not since.works or with_provider(newer[-1]) is not TrialResult.FAULT:
        until = find_edge(newer, with_provider, guesses)
    edge = until if until.works and (is_too_old or not since.works) else since
    if not edge.works or experiment.is_confounded((start[0], edge.works), edge.last):
        return None

    def with_consumer(version: Version) -> TrialResult:
        return trial((version, edge.last))

    older, newer = _rows(consumer, start[0])
    broke = next((each.day for each in provider.candidates if each.version == edge.last), "")
    reacted = [o.version for o in consumer.candidates if o.version in newer[1:] and o.day >= broke]
    guesses = hints.get(consumer.name) or reacted[:1] * (edge is since)
    first = find_edge(older, with_consumer, hints.get(consumer.name, ()), most=few)
    last = find_edge(newer, with_consumer, guesses)

    fails = [(first.last, edge.last), (start[0], since.last), (last.last, edge.last)]
    if until.beyond:
        fails.append((start[0], until.last))
    passes = [(each.works, edge.last) for each in (first, last) if each.works]
    passes += [(start[0], each.works) for each in (since, until) if each.works]
    # The next release of the consumer may well be the one that mends it.
    consumers = _range(first, last) if last.beyond else _closed(first.last, last.last)
    providers = _range(since, until) if until.beyond else f">={since.last}"
    # The two were bisected apart. A later consumer may be at peace with a provider further off.
    far = since.last if edge is until else until.last
    if last.last != start[0] and trial((last.last, far)) is TrialResult.WORKS:
        providers = f"=={edge.last}"
        fails = [pair for pair in fails if pair[1] == edge.last]
    return Region(consumers, providers, [*dict.fromkeys(fails)], passes, edge, last.works)


def _rows(history: History, start: Version) -> tuple[list[Version], list[Version]]:
    """The rows that lead from a release to the older ones, and to the newest."""
    usable = [each for each in history.candidates if not each.compiled]
    oldest = days_later(history.day, -_DAYS_OF_OLD_RELEASES)
    older = [each for each in reversed(usable) if each.version < start]
    recent = [each.version for index, each in enumerate(older) if index < 8 or each.day >= oldest]
    return [start, *recent], [start, *(each.version for each in usable if each.version > start)]


def _range(lower: Edge, upper: Edge) -> str:
    """Never wider on the old side than what was run."""
    return f"=={lower.last}" if lower.last == upper.last else f">={lower.last},<{upper.beyond}"


def _closed(first: Version, last: Version) -> str:
    return f"=={first}" if first == last else f">={first},<={last}"
