"""The state of one module's body, or one call, as the linker follows it."""

from __future__ import annotations

from dataclasses import dataclass, field

from compat.evidence.imports.failures import FailureKind, Failures, ImportFailure
from compat.evidence.imports.values import Module, Value

MOST_FAILURES = 40  # That one module carries.


@dataclass
class Activation:
    """A module's body, or a call, as it runs."""

    module: Module
    scopes: tuple[dict[str, Value], ...]  # Innermost first.
    failures: Failures = field(default_factory=dict)
    doubts: int = 0  # Counts what may have raised for reasons that cannot be seen.
    depth: int = 0  # Of calls.

    def fail(
        self,
        kind: FailureKind,
        line: int,
        error: str,
        provider: str | None = None,
        what: str = "",
        fits: str = "",
    ) -> None:
        spec = self.module.spec
        self.inherit(
            {ImportFailure(kind, spec.owner, spec.path, line, error, provider, what, fits): ()}
        )

    def inherit(self, failures: Failures, through: tuple[str, ...] = (), line: int = 0) -> None:
        """Take on the failures of what that line imports or calls."""
        for failure, chain in failures.items():
            self.module.lines.setdefault(failure.place, line or failure.line)
            if len(self.failures) < MOST_FAILURES:
                self.failures.setdefault(failure, through + chain)

    def settle(self, first: int, about: frozenset[str]) -> None:
        """Classify each `raise` from `first` on: a refusal if it tested another's version."""
        if len(self.failures) <= first:
            return
        settled: Failures = {}
        for index, (failure, chain) in enumerate(self.failures.items()):
            if index >= first and failure.kind == "raise":
                others = sorted(about - {failure.consumer})
                provider = next(
                    (name for name in others if name != "python"), next(iter(others), None)
                )
                failure = failure._replace(
                    kind="refusal" if provider else "declined", provider=provider
                )
            settled[failure] = chain
        self.failures.clear()
        self.failures.update(settled)
