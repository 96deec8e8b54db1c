"""Which package's GPU code failed: an extension's, or that of the framework that reports it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from compat.explain.context import LogContext
from compat.knowledge.gpu.codes import OF_GPU_CODE
from compat.model.release import Release
from compat.model.requirements import active_requirements
from compat.model.versions import normalize_name
from compat.tracebacks.events import Event
from compat.tracebacks.owners import is_package

# The frames through which torch calls an extension's operator, or loads its library.
_DISPATCH = re.compile(r"/torch/(?:_ops\.py|_library/|utils/_device\.py|autograd/function\.py)")
_OWN_KERNEL = re.compile(
    r"\btorch\.ops\.(?!aten)|\b(?:_C|(?:\w*_)?ext(?:_\w+)?|\w+_(?:cuda|gpu|kernels?|ops))\.\w+\("
)
_FRAMEWORKS_KERNEL = re.compile(r"\b(?:torch\.(?!ops)|F\.|jnp\.|tf\.)|\.(?:to|cuda)\(")


def failing_extension(event: Event, context: LogContext) -> str:
    """The package whose own kernels the innermost frames call; empty if they do not show one."""
    module, dot, _ = event.exception.partition(".")
    raiser = context.owners.named(module) if dot and not event.frames else None
    if raiser and not context.matrix.is_framework(raiser):
        return raiser  # The exception is of its own class.
    is_dispatched = False
    for frame in reversed(event.frames):
        if _DISPATCH.search(frame.path):
            is_dispatched |= frame.path.endswith("_ops.py")
            continue
        owner = context.owners.of_frame(frame)
        if not owner:
            continue  # Generated code, or Python's import machinery.
        if not is_package(owner) or context.matrix.is_framework(owner):
            return ""
        if is_dispatched or _OWN_KERNEL.search(frame.source):
            return owner
        release = context.target.packages.get(owner) or Release(owner, None)
        has_kernels = _has_kernels(release, context)
        return owner if has_kernels and not _FRAMEWORKS_KERNEL.search(frame.source) else ""
    return ""


def beside_sound_frameworks(others: Collection[str], context: LogContext) -> Iterator[str]:
    """Yield the sole GPU extension, if every framework is known to suit the machine."""
    packages, machine = context.target.packages.values(), context.target.machine
    frameworks = [release for release in packages if context.matrix.is_framework(release.name)]

    def is_sound(release: Release) -> bool:
        facts = release.facts
        own = (f for f in context.checked if f.subjects[:1] == (release.name,))
        if any(f.code.startswith("gpu/") and set(others) <= set(f.subjects) for f in own):
            return False
        if "gpu" in others:
            return bool(machine.gpus and facts.keys() & {"sm", "gfx"})
        if "driver" in others:
            return bool(machine.driver and "cuda" in facts)
        return facts.get("libraries") == "bundled"

    if all(map(is_sound, frameworks)):
        yield from sole_extension(context)


def sole_extension(context: LogContext) -> Iterator[str]:
    """The one package beside the frameworks that has GPU code, or that may have."""
    rest = [
        release
        for release in context.target.packages.values()
        if not context.matrix.is_framework(release.name)
        and not (release.index or release.facts.get("cuda_match"))  # Those come with torch.
        and not context.matrix.cuda.users.is_library(release.name)
    ]
    with_kernels = [release for release in rest if _has_kernels(release, context)]
    unlisted = [r for r in rest if not context.matrix.is_well_known(r.name)]
    for group in ([r for r in with_kernels if not r.facts.get("has_ptxas")], unlisted):
        if len(group) == 1:
            yield group[0].name


def engine_of(name: str, context: LogContext) -> str:
    """The one requirement of a package that does its work on the GPU, or else the package."""
    release = context.target.packages.get(name)
    if release is None or context.matrix.is_framework(name) or _has_kernels(release, context):
        return name
    required = {normalize_name(r.name) for r in active_requirements(release, context.target)}
    if release.requires is None:  # Then whatever is listed beside it.
        required = context.target.packages.keys() - {name}
    engines = [
        each
        for each in sorted(required)
        if not context.matrix.is_framework(each) and _has_kernels(Release(each, None), context)
    ]
    return engines[0] if len(engines) == 1 and "torch" not in required else name


def lender_of(name: str, library: str, context: LogContext) -> str:
    """The framework from which a package expects a missing library, if the machine has none."""
    release, machine = context.target.packages.get(name), context.target.machine
    if release is None or context.matrix.is_framework(name) or machine.cuda or machine.cudnn:
        return ""
    lender = release.facts.get("extends") or ("torch" if "torch" in context.target.packages else "")
    present = context.target.packages.get(lender)
    brought = str(present.facts.get("cudnn" if "cudnn" in library else "cuda")) if present else ""
    wanted = re.search(r"(?:\.so\.|64_)(1\d|\d)", library)
    # One of the framework's own series is simply not among those that it brings.
    return "" if wanted and brought.partition(".")[0] == wanted[1] else str(lender)


def _has_kernels(release: Release, context: LogContext) -> bool:
    is_tabled = context.matrix.has_any_fact(release, OF_GPU_CODE)
    return is_tabled or context.matrix.cuda.users.is_named(release.name)
