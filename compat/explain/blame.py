"""Which package a message is about."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from compat.explain.context import LogContext
from compat.explain.kernels import (
    beside_sound_frameworks,
    failing_extension,
    sole_extension,
)
from compat.tracebacks.events import Event
from compat.tracebacks.owners import is_package

GPU_PARTS = frozenset({"gpu", "driver", "cuda", "cudnn", "rocm", "nccl"})
_VENDOR_LIBRARIES = "nvidia"  # The wheels of CUDA's libraries serve a package; they are not it.
_NATIVE_FILE = re.compile(r"[^\s:()'\"]{1,400}\.(?:so|pyd|dylib)\b")
_CPP_FILE = re.compile(r"[\w./\\-]{1,300}\.(?:cc|cpp|cu|h):\d+")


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
        if len(rest) == 1:
            yield from rest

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
