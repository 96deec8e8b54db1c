"""Causes with no rule: put what one package wanted of another into words."""

from __future__ import annotations

from collections.abc import Iterator

from compat.explain.context import Cause, Confidence, LogContext
from compat.knowledge.releases import Published
from compat.model.finding import Finding
from compat.model.remedy import Install, Remedy, SameDay
from compat.model.versions import ANY_VERSION
from compat.tracebacks.events import Event
from compat.tracebacks.mismatch import Mismatch
from compat.tracebacks.owners import NOBODY, OWN_CODE, PYTHON, is_package

CODES = {
    "name": "log/missing-name",
    "module": "log/missing-module",
    "argument": "log/changed-arguments",
    "symbol": "log/missing-symbol",
    "guard": "log/version-check",
    "import": "log/import-failed",
}
MIXED_FILES = "log/mixed-files"
_MESSAGES = {
    "name": "{consumer} uses {what}, which {provider} does not have",
    "module": "{consumer} imports {what}, which {provider} does not have",
    "argument": "{consumer} calls {what}, which {provider} does not accept",
    "symbol": "{consumer} was compiled against {what}, which {provider} does not have",
    "guard": "{consumer} checks for {provider} and refuses to go on",
    "import": "{consumer} fails as it is imported with {provider}",
}


def other_reason(mismatch: Mismatch, context: LogContext) -> str | None:
    """Why this is no matter of versions, if it is not."""
    if mismatch.meant:
        return f"{mismatch.what} looks like a misspelling of {mismatch.meant}"
    if mismatch.provider == OWN_CODE:
        return (
            f"{mismatch.what} was looked for in a file of your own, which either lacks it, "
            "is part of a circular import, or hides a package of the same name"
        )
    if mismatch.kind == "argument" and (mismatch.consumer, mismatch.provider) == (OWN_CODE, NOBODY):
        return (
            f"your code calls {mismatch.what}, which is a slip "
            "unless it was written for another release of that function"
        )
    if is_package(mismatch.consumer) or mismatch.provider in (PYTHON, NOBODY):
        return None
    known = context.owners.named(mismatch.provider)
    # A provider may have dropped a module that is not named after it, as setuptools did.
    dropped = (
        mismatch.provider != mismatch.what and mismatch.what in context.matrix.imports.once_bundled
    )
    if mismatch.kind == "module" and "." not in mismatch.what and not dropped:
        if mismatch.provider in context.target.packages:
            return f"{context.label(mismatch.provider)} is listed, so another Python ran this code"
        return f"{mismatch.what} is not installed, or not on the path"
    if mismatch.kind in ("name", "module") and not known and not _in_site(mismatch, context):
        return f"{mismatch.what} is not in any package that compat knows to be there"
    return None


def _in_site(mismatch: Mismatch, context: LogContext) -> bool:
    module = mismatch.what.partition(".")[0]
    return context.log.mentions(rf"-packages[/\\]+{module}\b")


def mismatch_cause(mismatch: Mismatch, event: Event, context: LogContext) -> Cause | None:
    subjects = tuple(
        n for n in (mismatch.consumer, mismatch.provider) if n not in (OWN_CODE, NOBODY)
    )
    if not subjects:
        return None
    code, message, why = _wording(mismatch, context)
    finding = Finding(
        code=code,
        severity="error" if mismatch.firm else "warning",
        origin="log",
        basis="inspected",
        subjects=tuple(dict.fromkeys(subjects)),
        message=message,
        why=why,
        remedies=tuple(_remedies(mismatch, context)),
    )
    if mismatch.firm:
        sure, reason = Confidence.LIKELY, "no rule covers this; it is read from the traceback"
    else:
        sure, reason = Confidence.POSSIBLE, "a mistake in the code could give the same message"
    return Cause(finding, event, sure, reason).quoting(event.headline)


def _is_absent(mismatch: Mismatch, context: LogContext) -> bool:
    return (
        mismatch.kind == "module"
        and mismatch.provider not in context.target.packages
        and mismatch.provider != PYTHON
        and "." not in mismatch.what
    )


def _wording(mismatch: Mismatch, context: LogContext) -> tuple[str, str, str]:
    consumer = context.label(mismatch.consumer) if mismatch.consumer else "the code"
    provider = context.label(mismatch.provider) if mismatch.provider else "one of its dependencies"
    if mismatch.consumer == mismatch.provider:
        message = f"{consumer} does not find {mismatch.what} in its own files"
        return MIXED_FILES, message, "Its folder may hold files of two releases."
    if _is_absent(mismatch, context):
        message = f"{consumer} imports {mismatch.what}, but {mismatch.provider} is not installed"
        why = "It is an optional dependency, or one that used to come with something else."
        return CODES["module"], message, why
    message = _MESSAGES[mismatch.kind].format(
        consumer=consumer, provider=provider, what=mismatch.what
    )
    other = "Python" if mismatch.provider == PYTHON else f"release of {mismatch.provider or 'it'}"
    return CODES[mismatch.kind], message, f"It was probably written for another {other}."


def _remedies(mismatch: Mismatch, context: LogContext) -> Iterator[Remedy]:
    consumer, provider = mismatch.consumer, mismatch.provider
    if consumer == provider:
        yield Remedy(f"uninstall {provider}, delete what is left of its folder, and install it")
    elif _is_absent(mismatch, context):
        yield Remedy.of(provider, ANY_VERSION, Install())
    elif mismatch.kind == "guard":
        yield Remedy(f"use the {provider} that the message asks for")
        yield Remedy(f"or a release of {consumer or 'the package'} that accepts yours")
    elif not provider:
        yield Remedy(f"upgrade {consumer}, or install its dependencies as they were in its day")
    elif not is_package(consumer):
        yield Remedy(f"change the code to suit {context.label(provider)}")
        yield Remedy(f"or use the {provider} that the code was written for")
    else:
        yield from _by_dates(consumer, provider, context)


def _published(name: str, context: LogContext) -> Published | None:
    release = context.target.packages.get(name)
    return (
        context.matrix.releases(name).get(release.version) if release and release.version else None
    )


def _by_dates(consumer: str, provider: str, context: LogContext) -> Iterator[Remedy]:
    """Remedies from release dates: the older of the two catches up, or the newer goes back."""
    own, other = _published(consumer, context), _published(provider, context)
    if own and other:
        then = [
            release.version
            for release in context.matrix.releases(provider)
            if release.date <= own.date
            and not release.version.is_prerelease
            and release.usable_on(context.target)
        ]
        if then and then[-1] != other.version:
            operator = "<=" if then[-1] < other.version else ">="
            reason = SameDay(context.target.packages[consumer])
            yield Remedy.of(provider, f"{operator}{then[-1]}", reason)
            verb = "upgrade" if own.date < other.date else "downgrade"
            yield Remedy(f"or {verb} {consumer}")
            return
    yield Remedy(f"upgrade {consumer}, if it is the older of the two")
    yield Remedy(f"or use the {provider} that was current when this {consumer} came out")
