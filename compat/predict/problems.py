"""What is wrong with a file itself, as constraints that always hold."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from packaging.specifiers import SpecifierSet

from compat.inputs.manifest import Entry, parse_wheel_name
from compat.knowledge.from_listings import NO_WHEEL
from compat.knowledge.from_metadata import REQUIRES_PYTHON
from compat.knowledge.matrix import Matrix
from compat.model.constraint import Constraint, Severity
from compat.model.release import Location, Release
from compat.model.tags import misfit
from compat.model.target import Target, describe

UNREADABLE = "input/unreadable-line"
CONTRADICTION = "input/contradiction"
UNSATISFIABLE = "input/unsatisfiable"
NOT_ON_INDEX = "input/not-on-index"
UNLISTED = "unlisted packages"  # What was not checked, where a file could not be resolved.


def _problem(
    code: str,
    severity: Severity,
    subjects: Iterable[str],
    message: str,
    place: Location | None,
    why: str = "",
) -> Constraint:
    return Constraint(
        (),
        code,
        severity,
        "declared",
        "inspected",
        message,
        why,
        location=place,
        subjects=(*subjects,),
    )


def unreadable(place: Location, reason: str) -> Constraint:
    message = f"line {place.line} of {place.file} cannot be read: {reason}"
    why = "An installer stops here. The other lines were checked."
    return _problem(UNREADABLE, "warning", (), message, place, why)


def contradiction(first: Entry, second: Entry) -> Constraint:
    message = f"{second} contradicts {first} ({first.location.file}:{first.location.line})"
    why = "No version meets both, so nothing will be installed."
    return _problem(CONTRADICTION, "error", [first.name], message, second.location, why)


def empty_range(entry: Entry) -> Constraint:
    return _problem(CONTRADICTION, "error", [entry.name], f"no version is {entry}", entry.location)


def unsatisfiable(entries: Sequence[Entry], proof: str, target: Target) -> Constraint:
    together = " together" if len(entries) > 1 else ""
    message = (
        f"{' and '.join(map(str, entries))} cannot be installed{together} for {describe(target)}"
    )
    names = (entry.name for entry in entries)
    return _problem(UNSATISFIABLE, "error", names, message, entries[0].location, proof)


def not_on_index(entry: Entry, as_of: str | None) -> Constraint:
    message = f"{entry} is not on the index" + (f" as of {as_of}" if as_of else "")
    why = "Unless it comes from an index that compat was not told of, the install will fail."
    return _problem(NOT_ON_INDEX, "warning", [entry.name], message, entry.location, why)


def wrong_python(allowed: SpecifierSet, target: Target, place: Location) -> Constraint:
    message = f"{place.file} requires Python {allowed}, not Python {target.python}"
    return _problem(REQUIRES_PYTHON, "error", ["python"], message, place)


def missing_wheel(
    release: Release, files: Sequence[str], target: Target, matrix: Matrix
) -> Constraint | None:
    """The constraint that no file of a release is a wheel that fits, unless the matrix says so."""
    if not (files and (target.python or target.platform)) or release.version is None:
        return None
    wheels = [wheel[2] for wheel in map(parse_wheel_name, files) if wheel]
    subject = misfit(wheels, target)
    if subject is None or (
        not release.variant and matrix.releases(release.name).lists(release.version)
    ):
        return None
    has_source = len(wheels) < len(files)
    built = ", so it will be built from source" if has_source else ""
    message = f"{release} has no wheel for {describe(target)}{built}"
    severity: Severity = "warning" if has_source else "error"
    return _problem(NO_WHEEL, severity, [release.name, subject], message, release.location)
