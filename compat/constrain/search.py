"""Add a remedy, resolve again and check again, until no error is left."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from compat.constrain.guards import guards
from compat.constrain.limits import Limit
from compat.inputs.manifest import Entry
from compat.judge.checker import Checker
from compat.model.finding import Finding, Report
from compat.model.release import Location
from compat.model.versions import disjoint
from compat.predict.loaded import LoadedInput

MOST_ATTEMPTS = 40
_PLACE = Location("the constraints", 1)


def find_limits(checker: Checker, earlier: Sequence[Limit]) -> tuple[list[Limit], list[Finding]]:
    """The earlier limits with this target's own, and the errors that are left under them."""
    limits, left = list(earlier), list[Finding]()
    # Extras that cannot go together cannot share a file of constraints either.
    for choice in checker.choices if checker.loaded.groups else [checker]:
        best = _LimitSearch(choice).run(limits)
        limits = best.limits
        left += best.errors
    return limits, left


def limited(checker: Checker, limits: Sequence[Limit]) -> Checker:
    """The checker of the same file, resolved under those limits."""
    entries = [Entry(x.name, x.specifier, _PLACE, constraint_only=True) for x in limits]
    return checker.predicted(checker.loaded.groups, entries) if limits else checker


@dataclass(frozen=True)
class _Attempt:
    limits: list[Limit]
    loaded: LoadedInput
    errors: list[Finding]


class _LimitSearch:
    def __init__(self, checker: Checker) -> None:
        self._checker, self._loaded = checker, checker.loaded
        self._attempts = 0

    def run(self, earlier: list[Limit]) -> _Attempt:
        limits = list(earlier)
        for limit, finding in guards(self._loaded, self._checker.matrix):
            prevented = Report(self._loaded.target, "", (finding,))
            if self._errors(prevented) and limit not in limits and _fits(limit, limits):
                limits.append(limit)
        if self._loaded.manifest is None:  # Nothing to resolve: an install under them mends it.
            errors = self._errors(self._checker.one_choice())
            prevented_codes = {limit.code for limit in limits}
            return _Attempt(
                limits, self._loaded, [e for e in errors if e.code not in prevented_codes]
            )
        start = self._attempt(limits) or self._attempt(earlier)
        return self._improve(start or self._judged(earlier, self._checker))

    def _improve(self, attempt: _Attempt) -> _Attempt:
        """The best attempt found, depth first, through the remedies of the first error."""
        best = attempt
        if attempt.loaded.resolved:
            for error in attempt.errors:
                for limit in self._limits_for(error, attempt):
                    if self._attempts < MOST_ATTEMPTS and (
                        after := self._attempt([*attempt.limits, limit])
                    ):
                        best = min(best, self._improve(after), key=lambda each: len(each.errors))
                    if not best.errors:
                        return best
                if best is not attempt:
                    break
        return best

    def _limits_for(self, error: Finding, attempt: _Attempt) -> Iterator[Limit]:
        for bounds in (remedy.bounds[0] for remedy in error.remedies if len(remedy.bounds) == 1):
            name, specifier = bounds.subject, bounds.versions
            limit = Limit(name, specifier, error.code, error.message)
            asked = attempt.loaded.requests.get(name)
            # A constraint installs nothing, and cannot name the index of a tagged build.
            usable = (
                name in attempt.loaded.target.packages and specifier and "+" not in str(specifier)
            )
            if (
                usable
                and limit not in attempt.limits
                and not (asked and disjoint(asked.specifier, specifier))
            ):
                yield limit

    def _attempt(self, limits: list[Limit]) -> _Attempt | None:
        """Resolve and check under those limits. None where they leave nothing to install."""
        checker = limited(self._checker, limits)
        self._attempts += bool(limits)
        if checker.loaded.unresolved and self._loaded.resolved:
            return None
        return self._judged(limits, checker)

    def _judged(self, limits: list[Limit], checker: Checker) -> _Attempt:
        return _Attempt(limits, checker.loaded, self._errors(checker.one_choice()))

    def _errors(self, report: Report) -> list[Finding]:
        # The lines that a user's inline ignores are on are those of the file without our limits.
        policy = self._checker.policy
        return [*filter(policy.blocks, policy.apply(report, self._loaded.target).findings)]


def _fits(limit: Limit, others: Sequence[Limit]) -> bool:
    return not any(o.name == limit.name and disjoint(o.specifier, limit.specifier) for o in others)
