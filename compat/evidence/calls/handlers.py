"""Go through a `try`: what its handlers catch is no fault."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from functools import partial

from compat.evidence.calls.branches import undecided
from compat.evidence.calls.frames import CallFrame, CallRunner, Exited, Raised
from compat.evidence.calls.objects import VARYING
from compat.evidence.calls.odds import SPECIAL
from compat.evidence.imports.failures import catches
from compat.evidence.imports.values import Known
from compat.symbols.source.expressions import stored_names
from compat.symbols.source.steps import class_names

# The errors that faults raise. The last stands for any other.
ERRORS = ("AttributeError", "ImportError", "ModuleNotFoundError", "TypeError", "?")
_IMPORT_ERRORS = frozenset({"ImportError", "ModuleNotFoundError", "PackageNotFoundError"})


def run_try(run: CallRunner, frame: CallFrame, node: ast.Try) -> None:
    try:
        _attempt(run, frame, node)
    except Exited:
        run.block(frame, node.finalbody)
        raise
    run.block(frame, node.finalbody)


def _attempt(run: CallRunner, frame: CallFrame, node: ast.Try) -> None:
    def first_for(error: str) -> ast.ExceptHandler | None:
        verdicts = ((h, catches(class_names(h.type), error)) for h in node.handlers)
        return next((handler for handler, verdict in verdicts if verdict is not False), None)

    # A handler that always raises changes the message, and not the outcome.
    swallowed = {e for e in ERRORS if (h := first_for(e)) and not _always_raises(h.body)}
    if frame.mode != "judge" and node.handlers:
        swallowed.add("")  # So that what raises is looked for at all.
    outer, returned = frame.handled, len(frame.returned)
    frame.handled = outer | swallowed
    try:
        try:
            run.block(frame, node.body)
        finally:
            frame.handled = outer
    except Raised as raised:
        if (handler := first_for(raised.error)) is None:
            raise
        frame.scope.names |= dict.fromkeys(filter(None, [handler.name]))
        run.block(frame, handler.body)
        return
    except Exited:
        # What was worked out from versions to its end has not raised.
        last = frame.returned[-1] if len(frame.returned) > returned else None
        if not (isinstance(last, Known) and last.about):
            _fall_back(run, frame, node)
        raise
    _fall_back(run, frame, node)
    run.block(frame, node.orelse)


def _fall_back(run: CallRunner, frame: CallFrame, node: ast.Try) -> None:
    """Take the handlers of a body in which nothing was seen to raise."""
    if all(isinstance(step, ast.Import | ast.ImportFrom) or _is_flag(step) for step in node.body):
        return
    if frame.mode == "define":
        for handler in node.handlers:  # Which value a flag has is not known.
            flags = (s.targets for s in handler.body if isinstance(s, ast.Assign) and _is_flag(s))
            for name in (n for targets in flags for t in targets for n in stored_names(t)):
                if isinstance(value := frame.scope.names.get(name), Known) and not value.about:
                    frame.scope.names[name] = VARYING
        return
    for handler in node.handlers:
        if _IMPORT_ERRORS.issuperset(class_names(handler.type) or ("",)):
            continue  # They would have been seen.
        frame.scope.names |= dict.fromkeys(filter(None, [handler.name]))
        mode, returned = frame.mode, len(frame.returned)
        undecided(
            frame,
            VARYING if is_fallback(handler) else None,
            [partial(run.block, frame, handler.body)],
            SPECIAL,
            exhaustive=False,
        )
        frame.mode = mode
        if is_fallback(handler) and _imports(node.body):
            del frame.returned[returned:]


def is_fallback(handler: ast.ExceptHandler) -> bool:
    """Whether a handler takes the errors that faults raise, so may be there for other releases."""
    return any(catches(class_names(handler.type), error) is not False for error in ERRORS[:-1])


def _always_raises(body: Sequence[ast.stmt]) -> bool:
    leaves = (
        n for step in body for n in ast.walk(step) if isinstance(n, ast.Return | ast.Continue)
    )
    return isinstance(body[-1], ast.Raise) and not any(leaves)


def _is_flag(step: ast.stmt) -> bool:
    return isinstance(step, ast.Assign) and isinstance(step.value, ast.Constant | ast.Name)


def _imports(body: Sequence[ast.stmt]) -> bool:
    return isinstance(body[0], ast.Import | ast.ImportFrom)
