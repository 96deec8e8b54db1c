"""What to say of a log in which no cause among versions was found."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from compat.explain.by_mismatch import other_reason
from compat.explain.context import LogContext
from compat.knowledge.tables import Symptom
from compat.tracebacks.events import Event
from compat.tracebacks.log import quote
from compat.tracebacks.owners import OWN_CODE, PYTHON, is_package
from compat.tracebacks.stack import Mismatch

_SLIPS = ("NameError", "UnboundLocalError", "IndentationError", "TabError", "SyntaxError")
_OF_PLAIN_DATA = ("KeyError", "IndexError", "ZeroDivisionError")
_TROUBLE = r"(?i)\b(?:error|fatal|failed|abort(?:ed)?|killed|panic(?:ked)?)\b"


@dataclass(frozen=True)
class Verdict:
    """What the log shows instead of a cause among versions."""

    reason: str
    advice: tuple[str, ...] = ()
    kind: Literal["other-cause", "no-error", "unknown"] = "other-cause"


def verdict_on(
    ordinary: Symptom | None, mismatches: Mapping[Event, Mismatch], context: LogContext
) -> Verdict:
    """Only a cause that is known rules versions out."""
    failure = context.log.failure
    if ordinary:
        return Verdict(
            ordinary.title, ordinary.advice, "unknown" if ordinary.vague else "other-cause"
        )
    if failure is None:
        is_troubled = any(re.search(_TROUBLE, post) for post in context.log.posts)
        return Verdict(
            "it holds no error that compat knows", (), "unknown" if is_troubled else "no-error"
        )
    mismatch = mismatches.get(failure)
    if mismatch and (reason := other_reason(mismatch, context)):
        return Verdict(reason)
    if mismatch and mismatch.kind == "argument" and mismatch.consumer == OWN_CODE:
        return _unknown(
            f"{context.own_code(failure)} calls {mismatch.what}, which is a mistake "
            "unless it was written for another release of that function"
        )
    if not failure.frames:
        return _unknown("compat does not recognise the message, and there is no traceback to read")
    owned = [(frame, context.owners.of_frame(frame)) for frame in failure.frames]
    frame, owner = next((each for each in reversed(owned) if each[1]), owned[-1])
    file = frame.path.rpartition("/")[2]
    place = quote(file + (f", in {frame.function}" if frame.function else ""))
    if owner == OWN_CODE:
        is_script = context.own_code(failure) == OWN_CODE
        where = "in your code" if is_script else "outside the installed packages"
        reason = f"the last frame is {where} ({place})"
        # With an attribute in the line, it may be a package's object that has changed.
        is_plain = is_script and failure.exception in _OF_PLAIN_DATA and "." not in frame.source
        return Verdict(reason) if is_plain or failure.exception in _SLIPS else _unknown(reason)
    where = "Python's own library" if owner == PYTHON else "compiled or generated code"
    where = context.label(owner) if is_package(owner) else where
    return _unknown(
        f"{where} raised it ({place}), and nothing shows a mismatch with another package"
    )


def _unknown(reason: str) -> Verdict:
    return Verdict(reason, kind="unknown")
