"""What is wrong with a file itself, as constraints that always hold."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Iterable, Sequence
from dataclasses import replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compat.inputs.manifest import Entry, Manifest, Unreadable, parse_wheel_name
from compat.knowledge.from_listings import NO_WHEEL
from compat.knowledge.from_metadata import REQUIRES_PYTHON
from compat.knowledge.matrix import Matrix
from compat.model.constraint import Constraint, Severity
from compat.model.release import CondaPackage, Location, Release
from compat.model.tags import misfit
from compat.model.target import Target, describe
from compat.model.text import file_label, spelled

UNREADABLE = "input/unreadable-line"
CONTRADICTION = "input/contradiction"
UNSATISFIABLE = "input/unsatisfiable"
NOT_ON_INDEX = "input/not-on-index"
NO_PACKAGES = "input/no-packages"
MISSPELT = "input/misspelt-key"
STALE_LOCK = "input/stale-lock"
MISQUOTED = "input/unquoted-range"
CUT_SHORT = "files/apply-cut-short"
UNLISTED = "unlisted packages"  # What was not checked, where a file could not be resolved.
_MOST_NAMED = 5
_LONGEST_PROOF = 1200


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


def unreadable(line: Unreadable) -> Constraint:
    place = line.place
    message = f"line {place.line} of {file_label(place.file)} cannot be read: {line.reason}"
    if line.refused:
        return _problem(UNREADABLE, "error", (), message, place, "An installer stops here.")
    return _problem(UNREADABLE, "warning", (), message, place, "The other lines were checked.")


def no_packages(source: str, place: Location | None) -> Constraint:
    message = f"no package was read from {file_label(source)}"
    why = "Nothing was judged, so a pass says nothing. If this is an export, it may have failed."
    return _problem(NO_PACKAGES, "warning", (), message, place, why)


def cut_short(folder: str, undo: str) -> Constraint:
    message = "an earlier `compat fix --apply` was cut short, or is still running"
    why = "Packages may be half installed, so the rest of this report may be wrong."
    advice = (f"run `{undo}`", f"if you have mended the environment yourself, delete {folder}")
    return replace(_problem(CUT_SHORT, "warning", (), message, None, why), advice=advice)


def misspelt(place: Location, written: str, meant: str) -> Constraint:
    message = f"`{written}` is not a key that installers read; did you mean `{meant}`?"
    return _problem(MISSPELT, "warning", (), message, place, "What it lists was not checked.")


def stale(manifest: Manifest, line: Entry, locked: Sequence[Version]) -> Constraint:
    has = f"has {line.name} {spelled(locked)}" if locked else f"lacks {line.name}"
    message = f"{manifest.documents[0]} {has}, and {line.location.file} asks for {line}"
    why = "The file is out of date, so it is not what will be installed, or not all of it."
    found = _problem(STALE_LOCK, "warning", (), message, line.location, why)
    return replace(found, cause="stale-lock", advice=(f"run `{manifest.regenerate}`",))


def contradiction(first: Entry, second: Entry) -> Constraint:
    message = f"{second} contradicts {first} ({first.location})"
    if second.outside:  # It belongs to this machine, and the file may be meant for another.
        why = (
            "This machine's settings for pip or uv add that constraint, so the install fails here."
        )
        return _problem(CONTRADICTION, "warning", [first.name], message, second.location, why)
    why = "No version meets both, so nothing will be installed."
    return _problem(CONTRADICTION, "error", [first.name], message, second.location, why)


def empty_range(entry: Entry) -> Constraint:
    message = f"no version can satisfy {entry}"
    return _problem(CONTRADICTION, "error", [entry.name], message, entry.location)


def unsatisfiable(entries: Sequence[Entry], proof: str, target: Target) -> Constraint:
    together = " together" if len(entries) > 1 else ""
    message = (
        f"{' and '.join(map(str, entries))} cannot be installed{together} for {describe(target)}"
    )
    names = (entry.name for entry in entries)
    return _problem(UNSATISFIABLE, "error", names, message, entries[0].location, proof)


def unsolvable(
    lines: Sequence[CondaPackage], proof: str, target: Target, *, lacked: bool
) -> Constraint:
    """That conda's solver refuses some lines together, or that its channels have `lacked` one."""
    named = " and ".join(map(str, lines[:_MOST_NAMED])) + (
        " and more" if lines[_MOST_NAMED:] else ""
    )
    together = " together" if len(lines) > 1 else ""
    message = f"conda cannot install {named}{together} for {describe(target)}"
    place = next((p.location for p in lines if p.name != "python"), lines[0].location)
    names, why = (package.name for package in lines), abridged_proof(proof)
    if lacked:
        why += " The channels may have it for another platform, or this mirror may lack it."
    return _problem(UNSATISFIABLE, "warning" if lacked else "error", names, message, place, why)


def abridged_proof(text: str) -> str:
    """A resolver's proof, cut to its first steps and its conclusion."""
    text = " ".join(text.split())
    half = _LONGEST_PROOF // 2
    return text if len(text) <= _LONGEST_PROOF else f"{text[:half]} [...] {text[-half:]}"


def misquoted(place: Location, text: str) -> Constraint:
    message = f"the shell reads the < or > in {text} as a redirection, so the range is lost"
    found = _problem(MISQUOTED, "warning", (), message, place)
    return replace(found, advice=(f'put it in quotes: "{text}"',))


def not_on_index(
    entry: Entry, as_of: str | None, published: Sequence[Version], *, private: bool
) -> Constraint:
    """`published` are the releases that the index has. A `private` package may be on another."""
    message = f"{entry} is not on the index" + (f" as of {as_of}" if as_of else "")
    if private:
        why = "Unless it comes from an index that compat was not told of, the install will fail."
        return _problem(NOT_ON_INDEX, "warning", [entry.name], message, entry.location, why)
    why = "An installer finds nothing to install."
    if entry.pin and published:
        after = bisect(published, entry.pin)
        why += f" The nearest on the index: {spelled(published[max(after - 1, 0) : after + 1])}."
    return _problem(NOT_ON_INDEX, "error", [entry.name], message, entry.location, why)


def wrong_python(allowed: SpecifierSet, target: Target, place: Location) -> Constraint:
    message = f"{file_label(place.file)} requires Python {allowed}, not Python {target.python}"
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
    elsewhere = matrix.with_facts(release, target).facts.get("also_served_at")
    severity: Severity = "warning" if has_source or elsewhere else "error"
    why = f"Others publish a build at {elsewhere}." if elsewhere else ""
    return _problem(NO_WHEEL, severity, [release.name, subject], message, release.location, why)
