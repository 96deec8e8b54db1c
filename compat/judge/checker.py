"""The one judge of an input. `check`, `fix`, `constraints`, `explain` and the solver all ask it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

from compat.judge import files
from compat.judge.policy import Policy
from compat.judge.wording import to_finding
from compat.knowledge.from_metadata import CONFLICT, MISSING
from compat.knowledge.matrix import Matrix
from compat.model.constraint import Constraint, Severity, Truth
from compat.model.finding import Finding, Report
from compat.model.target import Target
from compat.predict.loaded import LoadedInput

if TYPE_CHECKING:
    from compat.inputs.manifest import Entry
    from compat.predict.predictor import Predictor


@dataclass(frozen=True)
class Checker:
    """Judges one input, or changes to it, under its project's policy."""

    loaded: LoadedInput
    matrix: Matrix
    policy: Policy = Policy()
    predictor: Predictor | None = None  # Of a file.

    def with_target(self, target: Target) -> Checker:
        """The checker of the same input, now that more is known of its target."""
        return replace(self, loaded=replace(self.loaded, target=target))

    def predicted(self, groups: Sequence[str], limits: Sequence[Entry] = ()) -> Checker:
        """The checker of the same file with other extras and groups, and more constraints."""
        if self.predictor is None:
            return self
        return replace(self, loaded=self.predictor.reload(self.loaded.target, groups, limits))

    @cached_property
    def choices(self) -> list[Checker]:
        """This checker, then one for each other choice of extras and groups."""
        return [self, *map(self.predicted, self.loaded.other_choices)]

    def check(self, evidence: Sequence[Constraint] = ()) -> Report:
        """The report on the whole input. `evidence` is what its installed files showed."""
        return self.policy.apply(self.ungraded(evidence), self.loaded.target)

    def ungraded(self, evidence: Sequence[Constraint] = ()) -> Report:
        """Check every choice of extras and merge the reports, without applying the policy."""
        return files.merged([(c.loaded.groups, c.one_choice(evidence)) for c in self.choices])

    def one_choice(self, evidence: Sequence[Constraint] = ()) -> Report:
        """Check only the loaded extras and groups, without applying the policy."""
        report = self._judge(self.loaded.target, (*self.loaded.problems, *evidence), remedies=True)
        if self.loaded.manifest is None:
            return report
        findings = (files.with_lines(finding, self.loaded) for finding in report.findings)
        return replace(report, findings=tuple(findings))

    def recheck(self, changed: Target, evidence: Sequence[Constraint] = ()) -> Report:
        """The report, without remedies, on the target as a plan would leave it."""
        return self.policy.apply(self._judge(changed, evidence, remedies=False), self.loaded.target)

    def weigh(self, constraint: Constraint) -> Severity | None:
        """How a constraint would count if it held: "error" if it blocks, None if not at all."""
        if self._is_plain:
            return constraint.severity
        from compat.judge.order import regraded_for_recipe

        target = self.loaded.target
        finding = replace(to_finding(constraint, target), severity=constraint.severity)
        # The commands excuse what they have done, and nothing that a plan would add.
        is_done = constraint.truth(target) >= Truth.PARTLY
        if (counted := regraded_for_recipe(finding, self.loaded) if is_done else finding) is None:
            return None
        finding = self.policy.graded(files.hedged(counted, self.loaded))
        if self._is_overridden(finding) or self.policy.suppresses(finding, target):
            return None
        return "error" if self.policy.blocks(finding) else finding.severity

    @cached_property
    def _is_plain(self) -> bool:
        """Whether every constraint counts as it is, which saves wording thousands of them."""
        loaded = self.loaded
        is_graded = loaded.hedged or loaded.history or loaded.requests.overridden
        return self.policy == Policy() and not is_graded

    def _is_overridden(self, finding: Finding) -> bool:
        """Whether the project's overrides ask for this very departure from a requirement."""
        requests = self.loaded.requests
        deliberate = {CONFLICT: requests.overridden, MISSING: requests.dropped}.get(finding.code)
        return deliberate is not None and not deliberate.isdisjoint(finding.subjects[1:])

    def _judge(self, target: Target, evidence: Sequence[Constraint], remedies: bool) -> Report:
        # A repeat check judges nothing, and has no time to load these.
        from compat.judge.evaluate import judge
        from compat.judge.order import regraded_for_recipe

        regrade = partial(regraded_for_recipe, loaded=self.loaded)
        report = judge(target, self.matrix, evidence, remedies=remedies, regrade=regrade)
        if self.loaded.manifest:
            report = files.without_old_version_findings(report)
        chosen = (finding for finding in report.findings if not self._is_overridden(finding))
        return replace(report, findings=tuple(files.hedged(f, self.loaded) for f in chosen))
