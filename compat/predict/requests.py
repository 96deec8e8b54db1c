"""Join the lines that name one package."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce

from packaging.specifiers import SpecifierSet

from compat.inputs.manifest import Entry
from compat.model.errors import CompatError
from compat.model.versions import disjoint
from compat.predict.loaded import Requests

MOST_RANGES = 200
_MOST_TIDIED = 12


def join_lines(
    entries: Iterable[Entry],
    *,
    locked: bool = False,
    generated: bool = False,
    dropped: frozenset[str] = frozenset(),
) -> Requests:
    """Join each package's lines. In a lock they are alternatives, and the newest is taken.

    In a `generated` file the overrides have had their effect. Elsewhere they replace the other
    lines, and the packages that they have `dropped` are left out.
    """
    by_name: dict[str, list[Entry]] = {}
    for entry in entries:
        if generated or entry.name not in dropped:
            by_name.setdefault(entry.name, []).append(entry)
    wanted: dict[str, Entry] = {}
    limits: dict[str, Entry] = {}
    overridden = set(dropped)
    contradictions: list[tuple[Entry, Entry]] = []
    for name, lines in by_name.items():
        installed = not all(line.constraint_only for line in lines)
        if any(line.overrides for line in lines):
            overridden.add(name)
        if len(lines) == 1:
            joined = lines[0]
        else:
            if len({line.specifier for line in lines}) > MOST_RANGES:
                raise CompatError(
                    f"{lines[-1].location}: more than the limit of {MOST_RANGES} ranges for {name}"
                )
            binding = [line for line in lines if line.overrides and not generated] or lines
            if locked:
                newest = max(filter(None, (line.pin for line in lines)), default=None)
                binding = [line for line in lines if line.pin == newest]
            agreeing = _agreeing(binding, contradictions if installed else [])
            joined = _joined(agreeing, lines)
        (wanted if installed else limits)[name] = joined
    return Requests(wanted, limits, frozenset(overridden), dropped, tuple(contradictions))


def intersection(first: SpecifierSet, second: SpecifierSet) -> SpecifierSet:
    """Both ranges at once, without the clauses that the others imply."""
    clauses = sorted(first & second, key=str)
    if len(clauses) <= _MOST_TIDIED:
        for clause in list(clauses):
            others = SpecifierSet([other for other in clauses if other is not clause])
            if others.to_range().is_subset(SpecifierSet([clause]).to_range()):
                clauses.remove(clause)
    return SpecifierSet(clauses)


def _agreeing(lines: Sequence[Entry], contradictions: list[tuple[Entry, Entry]]) -> list[Entry]:
    """The lines up to the first that contradicts those before it."""
    allowed = lines[0].specifier.to_range()
    for count, line in enumerate(lines[1:], 1):
        allowed &= line.specifier.to_range()
        if allowed.is_empty:
            before = lines[:count]
            rival = next((b for b in before if disjoint(b.specifier, line.specifier)), before[-1])
            contradictions.append((rival, line))
            return list(before)
    return list(lines)


def _joined(agreeing: Sequence[Entry], every: Sequence[Entry]) -> Entry:
    """One entry for several lines: the one that says most of the version."""
    telling = max(
        agreeing, key=lambda e: (bool(e.pin and e.pin.local), bool(e.pin), bool(e.specifier))
    )
    ranges = dict.fromkeys(line.specifier for line in agreeing)
    return replace(
        telling,
        specifier=telling.specifier if telling.pin else reduce(intersection, ranges),
        extras=frozenset(extra for line in every for extra in line.extras),
        url=next((line.url for line in every if line.url), ""),
        index=next((line.index for line in every if line.index), ""),
        constraint_only=all(line.constraint_only for line in every),
    )
