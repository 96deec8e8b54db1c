"""Causes from symptoms.toml, and the package that each message is about."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from compat.explain.blame import GPU_PARTS, sufferer
from compat.explain.context import Cause, Confidence, LogContext
from compat.explain.kernels import (
    engine_of,
    lender_of,
)
from compat.knowledge.rules import ANY_PACKAGE
from compat.knowledge.tables import Symptom, SymptomKind
from compat.model.constraint import PLACEHOLDER
from compat.model.finding import Finding
from compat.model.remedy import Remedy
from compat.tracebacks.log import Sighting, quote
from compat.tracebacks.owners import OWN_CODE, is_package

GPU_WORDS = re.compile(r"CU(?:DA|DNN|BLAS)|cu(?:da|dnn|blas)|GPU|\bHIP\b|DNN|convolution algorithm")
_MACHINE = GPU_PARTS | {"platform", "glibc", "cpu", "oneapi", "ffmpeg"}


class SymptomMatch(NamedTuple):
    code: str
    symptom: Symptom
    sighting: Sighting


def matches(kind: SymptomKind, context: LogContext) -> Iterator[SymptomMatch]:
    """Each symptom of that kind with where it is, the ending first."""
    for slug, symptom in context.matrix.symptoms.symptom.items():
        if symptom.kind != kind:
            continue
        found = [s for s in context.log.sightings(symptom.patterns) if _placed(symptom, s, context)]
        if found and all(map(context.shows, symptom.context)):
            in_ending = [sighting for sighting in found if sighting.event in context.log.ending]
            # A banner before a traceback tells less than the traceback.
            best = max(in_ending or found, key=lambda s: bool(context.owners.in_frames(s.event)))
            yield SymptomMatch(f"log/{slug}", symptom, best)


def _placed(symptom: Symptom, sighting: Sighting, context: LogContext) -> bool:
    frames = sighting.event.frames
    return not symptom.in_library or bool(
        frames and is_package(context.owners.of_frame(frames[-1]))
    )


def is_about_gpu(context: LogContext) -> bool:
    """Whether the log shows that the work wants a GPU. Start-up noise does not."""
    return any(
        GPU_PARTS.intersection(m.symptom.subjects) for m in matches("cause", context)
    ) or any(GPU_WORDS.search(m.sighting.line) for m in matches("not-versions", context))


def symptom_causes(context: LogContext) -> Iterator[Cause]:
    told = set()
    for code, symptom, sighting in matches("cause", context):
        if sighting.line not in told:
            told.add(sighting.line)
            yield _cause(code, symptom, sighting, context)


def groups_of(sighting: Sighting) -> dict[str, str]:
    return {name: quote(text) for name, text in sighting.match.groupdict().items() if text}


def filled(text: str, words: Mapping[str, str]) -> str:
    return PLACEHOLDER.sub(lambda match: words.get(match[1], match[0]), text)


def _cause(code: str, symptom: Symptom, sighting: Sighting, context: LogContext) -> Cause:
    owners = context.owners
    groups = groups_of(sighting)
    names = {
        subject: owners.named(groups[subject]) or owners.of_module(groups[subject])
        if subject in groups
        else owners.present(subject) or subject
        for subject in symptom.subjects
    }
    names |= {subject: subject for subject in names if subject in _MACHINE}
    if ANY_PACKAGE in names and ANY_PACKAGE not in groups:
        others = [name for subject, name in names.items() if subject != ANY_PACKAGE]
        suspects = symptom.suspects
        if not suspects and GPU_PARTS.intersection(others):
            suspects = (*context.matrix.cuda.users.frameworks, *context.matrix.symptoms.gpu_users)
        names[ANY_PACKAGE] = sufferer(sighting.event, sighting.line, others, suspects, context)
        if GPU_PARTS.intersection(others):
            names[ANY_PACKAGE] = engine_of(names[ANY_PACKAGE], context)
    is_missing = "library" in groups and names.keys() & {"cuda", "cudnn"}
    if is_missing and (lender := lender_of(names.get(ANY_PACKAGE, ""), groups["library"], context)):
        return _lacking_in_lender(code, sighting, names[ANY_PACKAGE], lender, context)
    words = {subject: name or "a package" for subject, name in names.items()}
    labels = {subject: context.label(name) for subject, name in words.items()}
    finding = Finding(
        code=code,
        severity=symptom.severity,
        origin="log",
        basis="documented",
        subjects=tuple(dict.fromkeys(n for n in names.values() if n and n != OWN_CODE)),
        message=filled(symptom.title, groups | labels),
        why=symptom.why,
        remedies=tuple(Remedy(filled(advice, groups | words)) for advice in symptom.advice),
        sources=symptom.sources,
    )
    sure = Confidence.POSSIBLE if symptom.vague else Confidence.LIKELY
    reason = f"this message has {'several causes' if symptom.vague else 'one usual cause'}"
    if not all(names.values()):
        reason += ", but the log does not show which package it came from"
    return Cause(finding, sighting.event, sure, reason).quoting(sighting.line)


def _lacking_in_lender(
    code: str, sighting: Sighting, name: str, lender: str, context: LogContext
) -> Cause:
    library, own, other = groups_of(sighting)["library"], *map(context.label, (name, lender))
    finding = Finding(
        code=code,
        severity="error",
        origin="log",
        basis="documented",
        subjects=(name, lender),
        message=f"{own} needs {library}, which {other} does not bring",
        why=f"It uses the libraries that come with {lender}, and is built for others.",
        remedies=(
            Remedy(f"install builds of {name} and {lender} for the same CUDA and cuDNN"),
            Remedy(f"or install {library}, and put it on the loader's path"),
        ),
    )
    reason = "this message has one usual cause"
    return Cause(finding, sighting.event, Confidence.LIKELY, reason).quoting(sighting.line)
