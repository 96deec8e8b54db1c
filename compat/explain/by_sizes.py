"""Causes from arithmetic: a size in the message has wrapped around."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from compat.explain.blame import sufferer
from compat.explain.by_rules import limit_causes
from compat.explain.context import Cause, Confidence, LogContext
from compat.explain.sizes import Overflow, find_overflow
from compat.judge.remedies import RemedyFinder
from compat.model.finding import Finding
from compat.model.remedy import Remedy
from compat.tracebacks.events import Event

INDEX_OVERFLOW = "log/index-overflow"


def size_causes(context: LogContext) -> Iterator[Cause]:
    for event in context.log.events:
        if overflow := find_overflow(event.message):
            yield _cause(overflow, event, context)
            return


def _cause(overflow: Overflow, event: Event, context: LogContext) -> Cause:
    raiser = context.owners.named(event.exception.partition(".")[0])
    limited = [name for name in context.matrix.entries("rules") if _has_limit(name, context)]
    name = raiser or sufferer(event, overflow.line, (), limited, context)
    evidence = (f"{overflow.sum}: the size wrapped around in 32 bits", overflow.line)
    if not overflow.confirmed:
        sure, reason = Confidence.POSSIBLE, "the log does not give the true size to compare with"
        return Cause(_general(name, overflow, context), event, sure, reason).quoting(*evidence)
    known = next(limit_causes(name, overflow.size, event, context), None) if name else None
    finding = known.finding if known else _general(name, overflow, context)
    if known:
        upgrades = RemedyFinder(context.target, context.matrix).of_possible_dependents(name)
        finding = replace(finding, remedies=(*upgrades, *finding.remedies))
    reason = "the two numbers are equal but for a multiple of 2^32"
    return Cause(finding, event, Confidence.CERTAIN, reason).quoting(*evidence)


def _has_limit(name: str, context: LogContext) -> bool:
    return context.log.mentions(name) and any(rule.limit for rule in context.matrix.rules_for(name))


def _general(name: str, overflow: Overflow, context: LogContext) -> Finding:
    package = name or "the package"
    label = context.label(package)
    return Finding(
        code=INDEX_OVERFLOW,
        severity="error" if overflow.confirmed else "warning",
        origin="log",
        basis="inspected",
        subjects=(name,) if name else (),
        message=f"a size of {overflow.size:,} overflowed a 32-bit index in {label}",
        why="A signed 32-bit integer counts to 2^31 - 1 = 2,147,483,647.",
        remedies=(
            Remedy("split the work so that every array stays below 2^31 elements"),
            Remedy(f"or look for a release or a build of {package} with 64-bit indices"),
        ),
    )
