"""The constraints that a release declares for itself: all that `pip check` looks at."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from compat.knowledge.givens import version_given
from compat.model.constraint import Constraint, Given, PackageTerm, Severity, Term, Truth
from compat.model.release import Release
from compat.model.requirements import declared_requirements
from compat.model.tags import misfit
from compat.model.target import Target
from compat.model.versions import normalize_name, parse_specifier

if TYPE_CHECKING:
    from packaging.requirements import Requirement

CONFLICT = "declared/conflict"
MISSING = "declared/missing"
REQUIRES_PYTHON = "declared/requires-python"
WRONG_WHEEL = "declared/wrong-wheel"
# Set to false where a wheel's native files are not tied to one Python, whatever its tag says.
PYTHON_SPECIFIC = "python_specific"


def declared_constraints(release: Release, target: Target) -> Iterator[Constraint]:
    """Constraints from a release's requirements, Requires-Python and wheel tags."""
    own = PackageTerm.exactly(release)
    for line, requirement, applies in declared_requirements(release, target):
        if requirement is None:
            reason = f"its requirement {line[:200]!r} is malformed"
            yield _declared((own, Given(release.name, Truth.UNKNOWN, reason)), CONFLICT, reason)
        else:
            yield from _requirement_constraints(release, own, requirement, applies)
    if versions := parse_specifier(release.requires_python or ""):
        python = version_given("python", versions, target, outside=True)
        message = f"{{{release.name}}} requires Python {versions}, not {{python}}"
        yield _declared((own, python), REQUIRES_PYTHON, message)
    if subject := misfit(release.tags, target):
        yield _wrong_wheel(release, own, subject, target)


def _requirement_constraints(
    release: Release, own: PackageTerm, requirement: Requirement, applies: Truth
) -> Iterator[Constraint]:
    name = normalize_name(requirement.name)
    if name == release.name:
        return  # One extra that includes another.
    marker: tuple[Term, ...] = ()
    if applies is Truth.UNKNOWN:
        marker = (Given("platform", Truth.UNKNOWN, "no --python-version or --platform given"),)
    stated = f"{{{release.name}}} requires {name}{requirement.specifier}"
    if requirement.specifier:
        wrong = PackageTerm((name,), requirement.specifier, outside=True)
        yield _declared((own, wrong, *marker), CONFLICT, f"{stated}, not {{{name}}}", f"pin:{name}")
    if not release.requires_partial:
        absent = PackageTerm((name,), negated=True)
        message = f"{stated}, which is not installed"
        yield _declared((own, absent, *marker), MISSING, message, f"missing:{name}")


def _wrong_wheel(release: Release, own: PackageTerm, subject: str, target: Target) -> Constraint:
    here = {
        "platform": str(target.platform),
        "python": f"Python {target.python}",
        "glibc": f"glibc {target.machine.glibc}",
    }[subject]
    mislabelled = subject == "python" and release.facts.get(PYTHON_SPECIFIC) is False
    return _declared(
        (own, Given(subject, Truth.TRUE, here)),
        WRONG_WHEEL,
        f"{{{release.name}}} is from a wheel for {release.tags[0]}, not for {here}",
        severity="warning" if mislabelled else "error",
        advice=(f"reinstall {release.name} with this environment's own installer",),
    )


def _declared(
    terms: tuple[Term, ...],
    code: str,
    message: str,
    cause: str = "",
    severity: Severity = "error",
    advice: tuple[str, ...] = (),
) -> Constraint:
    return Constraint(
        terms, code, severity, "declared", "inspected", message, cause=cause, advice=advice
    )
