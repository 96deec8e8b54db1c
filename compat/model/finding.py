"""What a check concludes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from compat.model.constraint import SEVERITIES, Basis, Constraint, Origin, Severity
from compat.model.release import Location
from compat.model.remedy import Remedy
from compat.model.target import NotChecked, Target

Verdict = Literal["passed", "failed", "incomplete"]
Means = Literal["metadata", "matrix", "files", "calls"]


@dataclass(frozen=True)
class Finding:
    """A constraint that holds, in words."""

    code: str
    severity: Severity
    origin: Origin
    basis: Basis
    subjects: tuple[str, ...]
    message: str
    why: str = ""
    held_by: tuple[str, ...] = ()  # The requirements that keep a culprit in place.
    no_fix: tuple[str, ...] = ()  # Upgrades that look like a remedy and are none.
    remedies: tuple[Remedy, ...] = ()
    evidence: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    cause: str = ""
    location: Location | None = None
    constraint: Constraint | None = None

    def reaches(self, threshold: Severity) -> bool:
        """Whether it is at least that grave."""
        return SEVERITIES.index(self.severity) <= SEVERITIES.index(threshold)

    @property
    def ways_out(self) -> tuple[str, ...]:
        """The remedies that are requirements: `numpy<2`, `pandas>=2.2.2`."""
        return tuple(remedy.requirement for remedy in self.remedies if remedy.requirement)


@dataclass(frozen=True)
class Report:
    """The result of checking one target."""

    target: Target
    matrix: str  # The matrix's version.
    findings: tuple[Finding, ...] = ()
    not_checked: tuple[NotChecked, ...] = ()
    suppressed: tuple[Finding, ...] = ()  # By an ignore or a baseline.
    coverage: Mapping[str, tuple[Means, ...]] = field(default_factory=dict)  # By package.
    unjudged_on_gpu: tuple[str, ...] = ()  # They use the GPU, and nothing says which cards.
    fail_on: Severity = "error"

    def fails(self, threshold: Severity = "error") -> bool:
        """Whether any finding is at least that grave."""
        return any(finding.reaches(threshold) for finding in self.findings)

    @property
    def gaps(self) -> tuple[NotChecked, ...]:
        """What the verdict needed, and could not be had."""
        return tuple(item for item in self.not_checked if item.needed)

    @property
    def outcome(self) -> Verdict:
        """`failed` if a finding reaches `fail_on`, else `incomplete` if there is a gap."""
        return "failed" if self.fails(self.fail_on) else "incomplete" if self.gaps else "passed"

    @property
    def ok(self) -> bool:
        """Whether there is no error, and nothing was lacking that could have shown one."""
        return not (self.fails() or self.gaps)
