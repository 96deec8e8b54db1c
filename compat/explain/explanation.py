"""The answer to a log."""

from __future__ import annotations

from dataclasses import dataclass

from compat.explain.diagnosis import Diagnosis
from compat.model.finding import Finding, Report


@dataclass(frozen=True)
class Explanation:
    """What explains a log in one environment, and what else is wrong there."""

    log: str  # Its name.
    error: str | None  # The message that ended the run.
    report: Report  # Its findings are the causes, the likeliest first.
    diagnosis: Diagnosis
    command: str | None = None  # The `compat fix --run` that would tell, where the log does not.

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The causes, the likeliest first. Empty where the log shows none."""
        return self.report.findings

    @property
    def unrelated(self) -> tuple[Finding, ...]:
        return self.diagnosis.unrelated
