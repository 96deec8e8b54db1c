"""How reading an index fails."""

from __future__ import annotations

from compat.model.errors import CompatError
from compat.model.secrets import redact


class IndexUnavailable(CompatError):
    """An index could not be read. The package may still exist."""

    def __init__(self, message: str) -> None:
        super().__init__(redact(message))


class Unreachable(IndexUnavailable):
    """No connection could be made to the host."""


class Unusable(IndexUnavailable):
    """The answer is one that compat cannot use, and asking again would not change it."""


class Uninstallable(Unusable):
    """A build is published, and what it depends on is not."""
