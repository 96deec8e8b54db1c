"""Run every check of the native files."""

from __future__ import annotations

from compat.evidence.native.failures import Loading
from compat.evidence.native.libraries import NativeFiles
from compat.evidence.native.numpy import Bindings
from compat.evidence.native.stack import stack_failures
from compat.evidence.native.symbols import symbol_failures
from compat.evidence.native.system import system_failures
from compat.evidence.result import Evidence
from compat.knowledge.matrix import Matrix
from compat.model.target import Target


class NativeScan:
    """Finds the files that cannot be loaded. How much that matters, the imports then show."""

    def __init__(self, libraries: NativeFiles, target: Target, matrix: Matrix) -> None:
        self._libraries, self._target = libraries, target
        binders = (matrix.with_facts(target.packages[name], target) for name in libraries.by_owner)
        self._bindings = list(filter(None, (Bindings(release, libraries) for release in binders)))
        self._failures = [
            *symbol_failures(libraries, target, matrix),
            *system_failures(libraries, target),
            *stack_failures(libraries, target),
        ]
        fatal = (*self._failures, *(f for each in self._bindings for f in each.failures(target)))
        # By path, the class of what each raises.
        self.broken = {
            p: libraries.by_path[p].error for f in fatal for p in f.unloadable(libraries)
        }

    def conclude(self, loading: Loading, evidence: Evidence) -> None:
        """Add the facts and constraints to `evidence`."""
        for each in self._bindings:
            facts, constraints = each.conclude(self._target, loading)
            evidence.facts.setdefault(each.release.name, {}).update(facts)
            evidence.constraints += constraints
        evidence.constraints += (each.weighed(self._libraries, loading) for each in self._failures)
