"""Weigh the causes against each other: what explains the end of the log, and what does not."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from compat.explain.blame import GPU_PARTS
from compat.explain.by_builds import build_cause
from compat.explain.by_dates import SuspectPair, dated_cause, leads, suspects_of
from compat.explain.by_mismatch import mismatch_cause, other_reason
from compat.explain.by_rules import rule_causes
from compat.explain.by_sizes import size_causes
from compat.explain.by_symptoms import GPU_WORDS, matches, symptom_causes
from compat.explain.context import Cause, Confidence, LogContext
from compat.explain.verdict import Verdict, verdict_on
from compat.knowledge.tables import Symptom
from compat.model.finding import Finding
from compat.model.remedy import Remedy, SameDay
from compat.tracebacks.events import Event
from compat.tracebacks.mismatch import find_mismatch
from compat.tracebacks.owners import NOBODY, OWN_CODE, is_package
from compat.tracebacks.stack import Mismatch
from compat.tracebacks.suspects import Tie

_MOST_CAUSES = 5
_MOST_READ = 50  # Exceptions that are read for what they wanted.


@dataclass(frozen=True)
class Diagnosis:
    causes: tuple[Cause, ...]  # The likeliest first.
    verdict: Verdict | None  # Only where there is no cause.
    unrelated: tuple[Finding, ...]
    harmless: tuple[str, ...]  # What the log holds that looks alarming and is not.
    suspects: tuple[
        SuspectPair, ...
    ] = ()  # The pairs that meet at the failure, the likeliest first.
    mismatch: Mismatch | None = None  # What the failure missed, whoever is to blame.
    in_frames: tuple[str, ...] = ()  # The packages in its frames, innermost first.

    @property
    def is_settled(self) -> bool:
        """Whether the cause is known, so that no run is needed to tell."""
        if self.verdict:
            return self.verdict.kind != "unknown"
        return self.causes[0].firm


def diagnose(context: LogContext) -> Diagnosis:
    log = context.log
    if built := build_cause(context):
        return Diagnosis((built,), None, (), ())
    raised = [e for e in log.events if e.exception or log.failure is None][:_MOST_READ]
    raised = [event for event in raised if not any(event.repeats(other) for other in raised)]
    mismatches = {
        event: mismatch for event in raised if (mismatch := find_mismatch(event, context.owners))
    }
    failure = next(
        (event for event in reversed(raised) if event in log.ending and event.frames), None
    )
    suspects = suspects_of(failure, context) if failure and failure.exception else []
    if failure in mismatches:
        mismatches[failure] = _completed(mismatches[failure], suspects)
    seen = [*_as_grave_as_the_log(_causes_in_log(context, mismatches), context)]
    ordinary = next(
        (m.symptom for m in matches("not-versions", context) if m.sighting.event in log.ending),
        None,
    )
    causes = [cause for cause in seen if cause.event in log.ending]
    if ordinary or any(c.firm for c in causes):  # A guess is worth less than a known reason.
        causes = [c for c in causes if c.finding.origin == "rule" or c.firm]
    causes += (c for c in seen if c not in causes and _led_to_ending(c, causes, ordinary, context))
    causes = _with_checked(_ranked(causes, context), ordinary, context)[:_MOST_CAUSES]
    verdict = None if causes else verdict_on(ordinary, mismatches, context)
    is_open = verdict and verdict.kind == "unknown" and not ordinary
    if failure and verdict and verdict.kind == "unknown":
        verdict = replace(verdict, advice=(*verdict.advice, *leads(suspects, context)))
    if failure and is_open and (dated := dated_cause(suspects, failure, context)):
        causes, verdict = _with_checked([dated], None, context)[:_MOST_CAUSES], None

    told = [cause.finding for cause in causes]
    others = (*context.checked, *(cause.finding for cause in seen if cause.firm))
    unrelated = _distinct(f for f in others if f.severity != "note")
    return Diagnosis(
        causes=tuple(causes),
        verdict=verdict,
        unrelated=tuple(f for f in unrelated if not any(_same_parties(f, t) for t in told)),
        harmless=tuple(match.symptom.title for match in matches("noise", context)),
        suspects=tuple(suspects),
        mismatch=mismatches.get(failure) if failure else None,
        in_frames=tuple(context.owners.in_frames(failure)) if failure else (),
    )


def _completed(mismatch: Mismatch, suspects: list[SuspectPair]) -> Mismatch:
    """The mismatch with the likeliest provider, where its message shows none for sure."""
    is_guessed = mismatch.provider == NOBODY or mismatch.kind == "import"
    if not (is_guessed and is_package(mismatch.consumer)):
        return mismatch
    least = Tie.IMPORTED if mismatch.provider == NOBODY else Tie.CALLED
    meetings = (each.meeting for each in suspects if each.drift and each.meeting.tie >= least)
    providers = (meeting.provider for meeting in meetings if meeting.consumer == mismatch.consumer)
    return (
        replace(mismatch, provider=provider, firm=False)
        if (provider := next(providers, ""))
        else mismatch
    )


def _as_grave_as_the_log(causes: list[Cause], context: LogContext) -> Iterator[Cause]:
    """Lower causes that the log printed as warnings, and drop those that the check refutes."""
    for cause in causes:
        if cause.event.exception or not context.log.only_warns(cause.finding.evidence[:1]):
            yield cause
        elif not _is_refuted(cause, context):
            yield replace(cause, finding=replace(cause.finding, severity="warning"))


def _is_refuted(cause: Cause, context: LogContext) -> bool:
    """Whether it is about a card that the check has held against that very build."""
    name, *others = cause.finding.subjects or ("",)
    release = context.target.packages.get(name)
    is_judged = (
        others == ["gpu"] and context.target.machine.gpus and release and "sm" in release.facts
    )
    grave = (finding for finding in context.checked if finding.severity != "note")
    return bool(is_judged) and not any(name in finding.subjects for finding in grave)


def _causes_in_log(context: LogContext, mismatches: dict[Event, Mismatch]) -> list[Cause]:
    """For each event, what the most specific reading of it finds."""
    sized = list(size_causes(context))
    known = list(symptom_causes(context))
    read = {cause.event for cause in (*sized, *known) if cause.firm}
    read |= {m.sighting.event for m in matches("noise", context) if not m.sighting.event.exception}
    # A message that lists its possible causes is no check of a version.
    listing = {cause.event for cause in known if len(cause.finding.subjects) > 1}
    read |= {
        event for event in listing if event in mismatches and mismatches[event].kind == "guard"
    }
    general = [
        cause
        for event, mismatch in mismatches.items()
        if event not in read
        and not other_reason(mismatch, context)
        and (cause := mismatch_cause(mismatch, event, context))
    ]
    ruled = [
        cause
        for cause in rule_causes(context)
        if _fits_traceback(cause, (*known, *general), mismatches.get(cause.event), context)
    ]
    if any(cause.event is rule.event for cause in sized for rule in ruled):
        sized = [cause for cause in sized if cause.firm]
    return [*sized, *ruled, *known, *general]


def _fits_traceback(
    rule: Cause, readings: Iterable[Cause], mismatch: Mismatch | None, context: LogContext
) -> bool:
    """Whether a traceback blames the rule's own package, and not another with that symptom."""
    parties = rule.finding.subjects
    in_frames = context.owners.in_frames(rule.event)
    if any(context.owners.same(parties[0], name) for name in in_frames):
        return True
    blamed = [c.finding.subjects[:1] for c in readings if c.event is rule.event and in_frames]
    if mismatch and mismatch.kind not in ("guard", "import") and mismatch.consumer == OWN_CODE:
        return mismatch.provider == parties[0]
    return all(set(first) <= set(parties) for first in blamed)


def _led_to_ending(
    earlier: Cause, causes: list[Cause], ordinary: Symptom | None, context: LogContext
) -> bool:
    """Whether an error further up accounts for an ending that says too little itself."""
    parties = set(earlier.finding.subjects)
    firm = [cause for cause in causes if cause.firm]
    if firm:
        return any(parties >= set(cause.finding.subjects) for cause in firm)
    if ordinary:
        return bool(parties & set(ordinary.unless))
    failure = context.log.failure
    if failure is None or not earlier.firm:
        return failure is None
    named = {*context.owners.in_frames(failure), *context.owners.named_in(failure.headline)}
    if context.ends_in_own_code(failure):
        return bool(GPU_WORDS.search(failure.headline) and parties & GPU_PARTS)
    return bool(earlier.event.exception) or not failure.frames or bool(parties & named)


def _ranked(causes: list[Cause], context: LogContext) -> list[Cause]:
    """Each set of parties once, under its best explanation."""
    ending = context.log.ending

    def place(cause: Cause) -> tuple[object, ...]:
        stack = context.owners.in_frames(cause.event)
        readings = [c for c in causes if c.event is cause.event and c.finding.origin == "log"]
        parties = set(cause.finding.subjects)
        # The innermost package that a traceback blames is the one that failed this time.
        agrees = any(parties >= set(c.finding.subjects) for c in readings) or not readings
        return (
            not agrees,
            not any(c.firm for c in (cause, *readings)),
            cause.finding.severity != "error",
            not (cause.event in ending and cause.event.exception),
            cause.finding.origin == "log" and cause.confidence < Confidence.CERTAIN,
            -cause.confidence,
            min((stack.index(name) for name in parties if name in stack), default=len(stack)),
            -ending.index(cause.event) if cause.event in ending else 1,
        )

    kept: list[Cause] = []
    for cause in sorted(causes, key=place):
        if not any(set(cause.finding.subjects) <= set(k.finding.subjects) for k in kept):
            kept.append(cause)
    return kept


def _with_checked(
    causes: list[Cause], ordinary: Symptom | None, context: LogContext
) -> list[Cause]:
    """The causes joined with what `check` finds between the same parties, which has remedies."""
    grave = [finding for finding in context.checked if finding.severity != "note"]
    if ordinary and not causes:
        return [_suspected(f, context.log.ending[0]) for f in grave if _excepted(f, ordinary)]
    return [joined for cause in causes for joined in _joined(cause, grave, context)]


def _joined(cause: Cause, checked: list[Finding], context: LogContext) -> list[Cause]:
    if cause.finding.origin != "log" or cause.confidence is Confidence.CERTAIN:
        return [cause]
    same = [finding for finding in checked if _same_parties(finding, cause.finding)]
    # A rule whose symptom is not in the log is about something else.
    if confirming := next((finding for finding in same if finding.origin != "rule"), None):
        reason = "the environment has this fault between the parties that the log points to"
        read = [r for r in cause.finding.remedies if r.bounds and not _is_told(r, confirming)]
        untried = (r for r in confirming.remedies if not (read and isinstance(r.reason, SameDay)))
        confirming = replace(confirming, remedies=(*read, *untried))
        confirmed = Cause(confirming, cause.event, Confidence.CERTAIN, reason)
        return [confirmed.quoting(*cause.finding.evidence)]
    parties = cause.finding.subjects
    vague = len(parties) == 1 and not cause.firm
    if vague and not context.ends_in_own_code(cause.event):
        own = (f for f in checked if f.subjects and context.owners.same(f.subjects[0], parties[0]))
        return [*(_suspected(finding, cause.event) for finding in own), cause]
    return [cause, *(_suspected(f, cause.event) for f in same if f.severity == "error")]


def _is_told(remedy: Remedy, finding: Finding) -> bool:
    """Whether a finding has a way out for that package which rests on more than dates."""
    sure = (r for r in finding.remedies if not isinstance(r.reason, SameDay))
    return any(bounds.subject == remedy.bounds[0].subject for r in sure for bounds in r.bounds)


def _excepted(finding: Finding, ordinary: Symptom) -> bool:
    """Whether a finding can lie behind a message that is mostly not about versions."""
    by_party = finding.severity == "error" and not set(finding.subjects).isdisjoint(ordinary.unless)
    return by_party or finding.code in ordinary.unless


def _suspected(finding: Finding, event: Event) -> Cause:
    reason = "the environment has this fault, but the message does not show that it is the cause"
    return Cause(finding, event, Confidence.POSSIBLE, reason)


def _same_parties(first: Finding, second: Finding) -> bool:
    return set(first.subjects) == set(second.subjects)


def _distinct(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Leave out what the log shows of a finding that is listed already."""
    kept: list[Finding] = []
    for finding in findings:
        repeats = (k for k in kept if _same_parties(k, finding))
        if not any(finding.origin == "log" or k.code == finding.code for k in repeats):
            kept.append(finding)
            yield finding
