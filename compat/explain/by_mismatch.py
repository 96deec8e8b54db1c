"""Causes with no rule: put what one package wanted of another into words."""

from __future__ import annotations

from collections.abc import Iterator

from compat.explain.by_dates import Drift, drift_of, remedies_by_dates
from compat.explain.context import Cause, Confidence, LogContext
from compat.model.finding import Finding
from compat.model.remedy import Install, Remedy, Untried
from compat.model.versions import ANY_VERSION, minor, opposite_bounds
from compat.tracebacks.events import Event
from compat.tracebacks.owners import NOBODY, OWN_CODE, PYTHON, is_package
from compat.tracebacks.stack import Mismatch

CODES = {
    "name": "log/missing-name",
    "module": "log/missing-module",
    "argument": "log/changed-arguments",
    "symbol": "log/missing-symbol",
    "guard": "log/version-check",
    "import": "log/import-failed",
}
MIXED_FILES = "log/mixed-files"
SAVED_MODEL = "log/saved-model"
_MESSAGES = {
    "name": "{consumer} uses {what}, which {provider} does not have",
    "module": "{consumer} imports {what}, which {provider} does not have",
    "argument": "{consumer} calls {what}, which {provider} does not accept",
    "symbol": "{consumer} was compiled against {what}, which {provider} does not have",
    "guard": "{consumer} checks for {provider} and refuses to go on",
    "import": "{consumer} fails as it is imported with {provider}",
}


def other_reason(mismatch: Mismatch, context: LogContext) -> str | None:
    """The cause, where it is known and is no matter of versions."""
    if mismatch.meant:
        return f"{mismatch.what} looks like a misspelling of {mismatch.meant}"
    if mismatch.provider == OWN_CODE:
        return (
            f"{mismatch.what} was looked for in a file of your own, which either lacks it, "
            "is part of a circular import, or hides a package of the same name"
        )
    if is_package(mismatch.consumer) or mismatch.saved or mismatch.provider in (PYTHON, NOBODY):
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
    suiting = _suiting_releases(mismatch, context)
    needs_a_sign = mismatch.doubtful and not suiting
    if needs_a_sign and drift_of(mismatch.consumer, mismatch.provider, context) < Drift.MINOR:
        return None
    code, message, why = _wording(mismatch, event, context)
    finding = Finding(
        code=code,
        severity="error" if mismatch.firm or suiting else "warning",
        origin="log",
        basis="inspected",
        subjects=tuple(dict.fromkeys(subjects)),
        message=message,
        why=why,
        remedies=tuple(_remedies(mismatch, suiting, context)),
    )
    if suiting:
        sure, reason = Confidence.LIKELY, f"other releases of {mismatch.provider} have it"
    elif mismatch.firm:
        sure, reason = Confidence.LIKELY, "no rule covers this; it is read from the traceback"
    else:
        sure, reason = Confidence.POSSIBLE, "a mistake in the code could give the same message"
    return Cause(finding, event, sure, reason).quoting(event.headline)


def _suiting_releases(mismatch: Mismatch, context: LogContext) -> Remedy | None:
    """The provider's nearest releases whose files have what was missed."""
    provider = context.history(mismatch.provider) if mismatch.probe else None
    if provider is None or mismatch.consumer == mismatch.provider:
        return None
    consumer = context.history(mismatch.consumer)
    then = provider.current_on((consumer or provider).day)
    found = then and provider.find_bound(
        then, lambda candidate: context.lookups.provides(candidate, mismatch.probe)
    )
    if not found:
        return None
    (bound,) = opposite_bounds(found[0].versions)
    return Remedy.of(provider.name, bound, text="as its files show")


def _is_absent(mismatch: Mismatch, context: LogContext) -> bool:
    return (
        mismatch.kind == "module"
        and mismatch.provider not in context.target.packages
        and mismatch.provider != PYTHON
        and "." not in mismatch.what
    )


def _wording(mismatch: Mismatch, event: Event, context: LogContext) -> tuple[str, str, str]:
    consumer = context.label(mismatch.consumer) if mismatch.consumer else "the code"
    consumer = context.own_code(event) if mismatch.consumer == OWN_CODE else consumer
    provider = context.label(mismatch.provider) if mismatch.provider else "one of its dependencies"
    if mismatch.saved:
        message = f"the saved object names {mismatch.what}, which {provider} does not have"
        return SAVED_MODEL, message, f"It was saved with another release of {mismatch.provider}."
    if mismatch.consumer == mismatch.provider:
        message = f"{consumer} does not find {mismatch.what} in its own files"
        return MIXED_FILES, message, "Its folder may hold files of two releases."
    if _is_absent(mismatch, context):
        message = f"{consumer} imports {mismatch.what}, but {mismatch.provider} is not installed"
        why = "It is an optional dependency, or one that used to come with something else."
        return CODES["module"], message, why
    user, owner = (provider, consumer) if mismatch.called_back else (consumer, provider)
    message = _MESSAGES[mismatch.kind].format(consumer=user, provider=owner, what=mismatch.what)
    other = "Python" if mismatch.provider == PYTHON else f"release of {mismatch.provider or 'it'}"
    return CODES[mismatch.kind], message, f"It was probably written for another {other}."


def _remedies(mismatch: Mismatch, suiting: Remedy | None, context: LogContext) -> Iterator[Remedy]:
    consumer, provider = mismatch.consumer, mismatch.provider
    dated = list(remedies_by_dates(consumer, provider, context))
    if suiting:
        yield suiting
        dated = [remedy for remedy in dated if remedy.bounds[0].subject != provider]
    if mismatch.saved:
        yield Remedy(f"use the {provider} that saved it; `compat check --model FILE` tells which")
        if not suiting and (history := context.history(provider)):
            text = "if it loaded before an upgrade; not tried"
            yield Remedy.of(provider, f"<{minor(history.version)}", Untried(), text)
    elif consumer == provider:
        yield Remedy(f"uninstall {provider}, delete what is left of its folder, and install it")
    elif _is_absent(mismatch, context):
        yield Remedy.of(provider, ANY_VERSION, Install())
    elif mismatch.kind == "guard":
        yield Remedy(f"use the {provider} that the message asks for")
        yield from dated or [Remedy(f"or a release of {consumer or 'it'} that accepts yours")]
    elif not provider:
        yield Remedy(f"upgrade {consumer}, or install its dependencies as they were in its day")
    elif not is_package(consumer):
        yield Remedy(f"change the code to suit {context.label(provider)}")
        if not suiting:
            yield Remedy(f"or use the {provider} that the code was written for")
    elif dated or suiting:
        yield from dated
    else:
        yield Remedy(f"upgrade {consumer}, if it is the older of the two")
        yield Remedy(f"or use the {provider} that was current when this {consumer} came out")
