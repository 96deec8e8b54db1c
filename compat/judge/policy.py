"""Which findings count, and which of those fail a check."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from compat.model.constraint import SEVERITIES, Severity
from compat.model.finding import Finding, Report
from compat.model.target import Target
from compat.settings.baseline import Baseline
from compat.settings.ignores import Ignore, pattern_matches
from compat.settings.project import FailOn


@dataclass(frozen=True)
class Policy:
    """What a project's settings, its inline comments and the command line say of findings."""

    ignores: tuple[Ignore, ...] = ()
    severities: Mapping[str, Severity] = field(default_factory=dict)  # By pattern of codes.
    baseline: Baseline | None = None
    fail_on: FailOn = "error"

    def ignoring(self, *patterns: str) -> Policy:
        return replace(self, ignores=(*self.ignores, *map(Ignore, patterns)))

    def graded(self, finding: Finding) -> Finding:
        """The finding with the project's severity. Of several patterns, the last counts."""
        for pattern in reversed(list(self.severities)):
            if pattern_matches(pattern, finding.code, finding.subjects):
                return replace(finding, severity=self.severities[pattern])
        return finding

    def suppresses(self, finding: Finding, target: Target) -> bool:
        """Whether an ignore or the baseline covers a graded finding."""
        if self.baseline and self.baseline.covers(finding, target):
            return True
        return self._ignores(finding, target)

    def _ignores(self, finding: Finding, target: Target) -> bool:
        return any(ignore.covers(finding, target) for ignore in self.ignores)

    @property
    def _threshold(self) -> Severity:
        return "warning" if self.fail_on == "warning" else "error"

    def blocks(self, finding: Finding) -> bool:
        """Whether a finding that counts has to be ended. Errors always have."""
        return finding.reaches(self._threshold)

    def apply(self, report: Report, target: Target) -> Report:
        """The report graded, gravest first, with what is suppressed set aside.

        `target` is the one whose lines the inline ignores and the baseline speak of.
        """
        kept: list[Finding] = []
        suppressed: list[Finding] = []
        graded = map(self.graded, report.findings)
        for finding in sorted(graded, key=lambda finding: SEVERITIES.index(finding.severity)):
            (suppressed if self.suppresses(finding, target) else kept).append(finding)
        suppressed.sort(key=lambda finding: not self._ignores(finding, target))
        aside = (*report.suppressed, *suppressed)
        return replace(report, findings=tuple(kept), suppressed=aside, fail_on=self._threshold)
