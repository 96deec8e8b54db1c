"""Causes from symptoms.toml, and the package that each message is about."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from compat.explain.context import Cause, Confidence, LogContext
from compat.explain.kernels import (
    beside_sound_frameworks,
    engine_of,
    failing_extension,
    lender_of,
    sole_extension,
)
from compat.knowledge.rules import ANY_PACKAGE
from compat.knowledge.tables import Symptom, SymptomKind
from compat.model.constraint import PLACEHOLDER
from compat.model.finding import Finding
from compat.model.remedy import Remedy
from compat.tracebacks.events import Event
from compat.tracebacks.log import Sighting, quote
from compat.tracebacks.owners import OWN_CODE, is_package

GPU_PARTS = frozenset({"gpu", "driver", "cuda", "cudnn", "rocm", "nccl"})
GPU_WORDS = re.compile(r"CU(?:DA|DNN|BLAS)|cu(?:da|dnn|blas)|GPU|\bHIP\b|DNN|convolution algorithm")
_MACHINE = GPU_PARTS | {"platform", "glibc", "cpu", "oneapi", "ffmpeg"}
_NATIVE_FILE = re.compile(r"[^\s:()'\"]{1,400}\.(?:so|pyd|dylib)\b")
_CPP_FILE = re.compile(r"[\w./\\-]{1,300}\.(?:cc|cpp|cu|h):\d+")
_VENDOR_LIBRARIES = "nvidia"  # The wheels of CUDA's libraries serve a package; they are not it.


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


def sufferer(
    event: Event, line: str, others: Sequence[str], suspects: Sequence[str], context: LogContext
) -> str:
    """The package that a message is about, besides `others`; empty if nothing shows it."""
    owners = context.owners

    def candidates() -> Iterator[str]:
        for path in reversed(_NATIVE_FILE.findall(line.replace("\\", "/"))):
            owner = owners.of_path(path)
            if is_package(owner) and _is_a_guess(owner, path, context):
                yield from owners.in_frames(event)[:1]
                yield from sole_extension(context)
            stem = path.rpartition("/")[2].partition(".")[0]
            yield owner if is_package(owner) else owners.named(stem.removeprefix("lib")) or ""
            yield owners.present(owners.of_module(stem)) or ""
        on_gpu = not GPU_PARTS.isdisjoint(others)
        yield failing_extension(event, context) if on_gpu else ""
        in_frames = context.owners.in_frames(event)
        yield from (name for name in in_frames if context.matrix.family(name) in suspects)
        yield from in_frames
        in_line = owners.named_in(re.sub(r"[/\\_.]", " ", " ".join(_CPP_FILE.findall(line))))
        if on_gpu and not in_line:  # torch reports an extension's failure under its own name.
            between = (f for f in context.checked if set(others) <= set(f.subjects[1:]))
            yield from (f.subjects[0] for f in between if f.severity != "note")
            yield from beside_sound_frameworks(others, context)
        in_line += owners.named_in(re.sub(r"\.(?=[A-Z])|_REL_", " ", line))
        present = [name for name in map(owners.present, suspects) if name]
        yield from (n for n in in_line if n in (present or suspects))
        for other in context.log.events:
            if other.frames and (other in context.log.ending or other.exception == ""):
                yield from context.owners.in_frames(other)[:1]
        for finding in context.checked:
            if others and finding.severity == "error" and set(others) <= set(finding.subjects):
                yield finding.subjects[0]
        mentioned = [name for name in suspects if context.log.mentions(rf"(?i)(?:\b|py){name}\b")]
        yield from (name for name in present if context.matrix.family(name) in mentioned)
        yield from (*present, *mentioned, *in_line)
        rest = [name for name in context.target.packages if name not in others]
        yield from rest if len(rest) == 1 else ()

    return next(
        (
            name
            for name in candidates()
            if is_package(name)
            and not name.startswith(_VENDOR_LIBRARIES)
            and not any(owners.same(name, other) for other in others)
        ),
        "",
    )


def _is_a_guess(owner: str, path: str, context: LogContext) -> bool:
    """Whether a compiled module lies outside any package, and its name alone stands for one."""
    is_known = owner in context.target.packages or context.matrix.is_well_known(owner)
    return not is_known and bool(re.search(r"-packages/[^/]+$", path))
