"""Causes from the matrix's rules: the symptom is in the log, and the known versions fit."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

import msgspec

from compat.explain.context import Cause, Confidence, LogContext
from compat.judge.remedies import RemedyFinder
from compat.judge.wording import to_finding
from compat.knowledge.from_rules import instantiate
from compat.knowledge.rules import Rule
from compat.model.constraint import Constraint, Given, PackageTerm, Term, Truth
from compat.model.finding import Finding
from compat.model.release import Release
from compat.model.target import Target
from compat.tracebacks.events import Event
from compat.tracebacks.owners import is_package

_UNKNOWN_LABELS = {"python": "this Python", "cuda": "this CUDA", "cudnn": "this cuDNN"}


def rule_causes(context: LogContext) -> Iterator[Cause]:
    """The rules that the log fits, for the target's packages and for those in its frames."""
    in_frames = (name for event in context.log.events for name in context.owners.in_frames(event))
    for name in dict.fromkeys((*context.target.packages, *in_frames)):
        for rule in context.matrix.rules_for(name):
            sighting = next(iter(context.log.sightings(rule.symptoms)), None)
            if sighting is None or (rule.limit and _compares_small_sizes(sighting.line)):
                continue
            if all(map(context.shows, (*rule.context, *rule.when.workload))):
                # The message itself shows that a limit was reached, or that a GPU is wanted.
                when = msgspec.structs.replace(rule.when, needs=())
                met = msgspec.structs.replace(rule, limit=None, when=when)
                if cause := _cause(met, name, sighting.event, context, context.target):
                    yield cause.quoting(sighting.line)


def _compares_small_sizes(line: str) -> bool:
    """Whether a line compares sizes too small to have overflowed."""
    return "==" in line and not re.search(r"\d{10}", line)


def limit_causes(name: str, size: int, event: Event, context: LogContext) -> Iterator[Cause]:
    """The package's limits that a tensor of this size is past."""
    target = replace(context.target, needs=replace(context.target.needs, tensor_elements=size))
    for rule in context.matrix.rules_for(name):
        # A limit of another kind, such as that of a file format, does not wrap around.
        if rule.limit and rule.limit.elements < size and _is_about(rule, event, context):
            yield from filter(None, [_cause(rule, name, event, context, target)])


def _is_about(rule: Rule, event: Event, context: LogContext) -> bool:
    sightings = context.log.sightings(rule.symptoms)
    return (rule.limit is not None and rule.limit.always) or any(
        s.event is event for s in sightings
    )


def _cause(
    rule: Rule, name: str, event: Event, context: LogContext, target: Target
) -> Cause | None:
    unlisted = [c.name for c in rule.packages[1:] if not context.owners.present(c.name)]
    if unlisted and target.complete:
        return None
    if name not in target.packages:
        unlisted.append(name)
    target = target.with_releases(*(Release(n, None) for n in unlisted if is_package(n)))
    constraint = instantiate(rule, target.packages[name], target, context.matrix)
    if constraint is None or (truth := constraint.truth(target)) is Truth.FALSE:
        return None
    own_fits = constraint.terms[0].truth(target) is Truth.TRUE
    # Without its version, the traceback ties the message to this package; or, where there is
    # none, its being listed.
    is_tied = name in context.owners.in_frames(event) if event.frames else name not in unlisted
    if not own_fits and (rule.vague or not is_tied):
        return None
    finding = RemedyFinder(target, context.matrix).add_to(_worded(constraint, target))

    if truth is not Truth.TRUE:
        unknown = (term.subject for term in constraint.terms if term.truth(target) < Truth.TRUE)
        reason = f"the message fits this rule, but too little is known of {', '.join(unknown)}"
        return Cause(finding, event, Confidence.LIKELY if own_fits else Confidence.POSSIBLE, reason)
    if rule.vague:
        sure = Confidence.LIKELY if rule.severity == "error" else Confidence.POSSIBLE
        return Cause(finding, event, sure, "the message fits this rule, but has other causes too")
    return Cause(finding, event, Confidence.CERTAIN, "the message and the versions fit this rule")


def _worded(constraint: Constraint, target: Target) -> Finding:
    """The finding, with what is unknown taken to hold since the symptom has appeared."""

    def assumed(term: Term) -> Term:
        if isinstance(term, Given) and term.holds is Truth.UNKNOWN:
            label = _UNKNOWN_LABELS.get(term.subject, f"this {term.subject}")
            return replace(term, holds=Truth.TRUE, text=label)
        return term

    def partly(term: Term) -> bool:
        return isinstance(term, PackageTerm) and term.truth(target) is Truth.PARTLY

    constraint = replace(constraint, terms=tuple(map(assumed, constraint.terms)))
    vague = (Release(term.subject, None) for term in constraint.terms if partly(term))
    return to_finding(constraint, target.with_releases(*vague))
