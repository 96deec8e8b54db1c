"""Fit the findings on a recipe to the order of its commands, and to what each was told."""

from __future__ import annotations

from dataclasses import replace

from compat.knowledge.from_metadata import CONFLICT, MISSING
from compat.model.finding import Finding
from compat.predict.loaded import LoadedInput
from compat.predict.problems import UNSATISFIABLE

OF_NUMPY = ("numpy2-abi", "numpy-too-old")  # How the codes end that are about its binary interface.
_SETUP_FAILS = "install/setup-fails"


def regraded_for_recipe(finding: Finding, loaded: LoadedInput) -> Finding | None:
    """Regrade a finding by the order of a recipe's commands.

    Returns None if they ask for it or end it.
    """
    history, packages = loaded.history, loaded.target.packages
    if _is_the_solvers(finding, loaded):
        return None
    if history is None or not finding.subjects:
        return finding
    first, *others = finding.subjects
    if finding.code == _SETUP_FAILS and first in history.built_in_place:
        return None
    if finding.code in (CONFLICT, MISSING) and first in history.without_dependencies:
        return None
    recipe = loaded.manifest.recipe if loaded.manifest else None
    if finding.code in (CONFLICT, UNSATISFIABLE) and recipe and recipe.has_old_pip:
        note = "the system's pip may be too old to have a resolver, and then installs them anyway"
        return replace(finding, severity="warning", evidence=(*finding.evidence, note))
    if finding.code == MISSING and loaded.requests.dropped.intersection(others):
        return None
    if finding.code == CONFLICT and others and others[0] in packages and first in packages:
        own, theirs = history.order.get(first, -1), history.order.get(others[0], -1)
        if theirs < own and not loaded.resolved:
            return None  # Installing the dependent replaces it.
        builds = (packages[first].conda, packages[others[0]].conda)
        # Between two compiled packages, conda's ranges are those of their binary interface.
        if theirs > own and not all(build and not build.noarch for build in builds):
            why = f"A later command replaces {others[0]}. pip says so, and does not fail."
            return replace(finding, severity="warning", why=why)
    parties = {*finding.subjects, *(["python"] if finding.code == UNSATISFIABLE else [])}
    if finding.severity == "error" and (guessed := sorted(history.unsure & parties)):
        note = f"the version of {guessed[0]} is a guess, since the file does not decide it"
        return replace(finding, severity="warning", evidence=(*finding.evidence, note))
    return finding


def _is_the_solvers(finding: Finding, loaded: LoadedInput) -> bool:
    """Return whether a NumPy ABI finding is between unsolved pixi packages.

    pixi installs no set that the builds' own metadata forbids, and only that tells which it takes.
    """
    if not (loaded.manifest and loaded.manifest.conda_is_fixed and finding.code.endswith(OF_NUMPY)):
        return False
    parties = [loaded.target.packages.get(name) for name in finding.subjects]
    return all(r and r.conda and r.conda.depends is None for r in parties)
