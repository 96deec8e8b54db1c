"""Causes in an installer's log: a source distribution that could not be built, and why."""

from __future__ import annotations

from collections.abc import Iterator

from compat.explain.by_symptoms import filled, groups_of, matches
from compat.explain.context import Cause, Confidence, LogContext
from compat.index.errors import IndexUnavailable
from compat.knowledge.rules import ANY_PACKAGE
from compat.model.finding import Finding
from compat.model.remedy import Remedy
from compat.model.target import describe
from compat.tracebacks.builds import FailedBuild, failed_build

BUILD_FAILED = "log/build-failed"


def build_cause(context: LogContext) -> Cause | None:
    """The cause where the log ends in a failed build. Its inner traceback is setuptools' affair."""
    failed = failed_build(context.log)
    if failed is None or not context.log.events:
        return None
    match = next(matches("build", context), None)
    listed = context.target.packages.get(failed.name)
    version = failed.version or (listed and listed.version)
    label = f"{failed.name} {version}" if version else failed.name or "a package"
    advice = match.symptom.advice if match else ()
    words = {**(groups_of(match.sighting) if match else {}), ANY_PACKAGE: failed.name or "it"}
    finding = Finding(
        code=match.code if match else BUILD_FAILED,
        severity="error",
        origin="log",
        basis="documented" if match else "inspected",
        subjects=tuple(filter(None, (failed.name, *(match.symptom.subjects if match else ())))),
        message=f"{label} could not be built from source"
        + (f": {filled(match.symptom.title, words)}" if match else ""),
        why=match.symptom.why if match else "The installer found no wheel of it to use.",
        remedies=(
            *_with_wheels(failed._replace(version=version or None), context),
            *(Remedy(filled(text, words)) for text in advice),
        ),
        sources=match.symptom.sources if match else (),
    )
    event = match.sighting.event if match else context.log.failure or context.log.events[0]
    line = match.sighting.line if match else event.headline if event.exception else failed.line
    reason = "the installer says which build failed"
    return Cause(finding, event, Confidence.CERTAIN, reason).quoting(line)


def _with_wheels(failed: FailedBuild, context: LogContext) -> Iterator[Remedy]:
    """The nearest release that needs no building."""
    catalog, target = context.lookups.catalog, context.target
    if catalog is None or not (target.python and failed.version):
        return
    try:
        usable = catalog.candidates(failed.name, target).usable
    except IndexUnavailable:
        return
    built = [
        each.version
        for each in usable
        if not (each.from_source or each.yanked or each.version.is_prerelease or each.index)
    ]
    newer = [f">={version}" for version in built if version > failed.version]
    older = [f"<={version}" for version in built if version < failed.version]
    for bound in newer[:1] or older[-1:]:
        yield Remedy.of(failed.name, bound, text=f"which has a wheel for {describe(target)}")
