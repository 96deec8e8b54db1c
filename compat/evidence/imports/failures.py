"""What goes wrong as a module is imported."""

from __future__ import annotations

import builtins
from typing import Literal, NamedTuple

FailureKind = Literal[
    "name",  # A provider that is there lacks a name.
    "module",  # It lacks a module, or the module used to come with Python.
    "syntax",  # The target's Python rejects the file, or a type that it spells.
    "refusal",  # The consumer tests the provider's version, and raises.
    "call",  # A call does not fit the provider, as the follower of calls found.
    "gencode",  # Generated protobuf code does not suit the runtime.
    "native",  # An extension module that the scan of native files found broken.
    "absent",  # Nothing installed has the module. It may be an optional dependency.
    "raise",  # A `raise` whose reason is not yet known.
    "declined",  # A `raise` that has nothing to do with versions.
]
# After one of these, what else a module would meet is not its environment's fault.
BY_DESIGN = ("absent", "raise", "declined")
ANY_ERROR = "?"


class ImportFailure(NamedTuple):
    kind: FailureKind
    consumer: str | None  # The distribution whose file it is.
    path: str
    line: int
    error: str  # The exception's class.
    provider: str | None = None  # A distribution, or `python`.
    what: str = ""  # The dotted name that is missing, or the words of the error.
    fits: str = ""  # The provider's versions that would do, where they are known.
    probe: str = ""  # For a call, an expression by which to try the provider's other releases.

    @property
    def place(self) -> tuple[str, int]:
        return self.path, self.line


# In the order in which they would be met, each with the chain of imports that leads to it.
Failures = dict[ImportFailure, tuple[str, ...]]


def catches(handled: tuple[str, ...] | None, error: str) -> bool | None:
    """Whether an `except` for those classes catches an exception; None if that cannot be told."""
    if handled is None:
        return None
    if {error, "Exception", "BaseException"}.intersection(handled):
        return True
    raised, *classes = (getattr(builtins, name, None) for name in (error, *handled))
    if not isinstance(raised, type):
        return None
    if any(isinstance(caught, type) and issubclass(raised, caught) for caught in classes):
        return True
    # A name in lower case is a variable, which may hold any classes.
    return (
        None
        if any(not name.lstrip("_")[:1].isupper() or name.isupper() for name in handled)
        else False
    )
