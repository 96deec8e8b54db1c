"""The result of a scan."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from packaging.version import Version

from compat.model.constraint import Constraint
from compat.model.target import NotChecked, Target


@dataclass
class Evidence:
    """What a scan found."""

    constraints: list[Constraint] = field(default_factory=list)
    facts: dict[str, dict[str, Any]] = field(default_factory=dict)  # By distribution.
    not_checked: list[NotChecked] = field(default_factory=list)
    examined: set[str] = field(default_factory=set)  # The distributions whose files were read.
    followed: set[str] = field(default_factory=set)  # Those whose calls were.
    # Of wheels that are not installed:
    declared: dict[str, tuple[tuple[str, ...], str | None]] = field(default_factory=dict)
    unfit: dict[str, list[str]] = field(default_factory=dict)  # The files, where none fits.
    is_whole: bool = True  # Whether all that they require is among them.
    system: tuple[Version | None, str | None] = (None, None)  # The Python and platform.
    is_lasting: bool = True  # False if a tool failed, which may work the next time.
    observations: bytes = b""  # Pickled, from a scan that has just read the user's code.

    def added_to(self, target: Target) -> Target:
        """The target with the facts of its files, and with what could not be read."""
        declaring = (
            replace(target.packages[name], requires=requires, requires_python=python)
            for name, (requires, python) in self.declared.items()
            if name in target.packages
        )
        target = target.with_releases(*declaring)
        releases = (
            replace(
                release,
                facts={**release.facts, **self.facts.get(name, {})},
                inspected=release.inspected.union(self.facts.get(name, ())),
                examined=name in self.examined,
                followed=name in self.followed,
            )
            for name, release in target.packages.items()
        )
        not_checked = (*target.not_checked, *self.not_checked)
        return replace(target.with_releases(*releases), not_checked=not_checked)

    def on_an_assumed_python(self) -> list[Constraint]:
        """The constraints, with errors that depend on the assumed Python lowered to warnings."""
        hint = "No Python was stated; name one with --python-version."
        return [
            replace(constraint, severity="warning", why=f"{constraint.why} {hint}".strip())
            if constraint.severity == "error"
            and any(t.subject == "python" for t in constraint.terms)
            else constraint
            for constraint in self.constraints
        ]
