"""Hold the versions that a saved model names against those of a target."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compat.evidence.models.files import SavedModel
from compat.knowledge.givens import version_given
from compat.knowledge.matrix import Matrix
from compat.model.constraint import Constraint, PackageTerm, Severity, Term
from compat.model.release import Location
from compat.model.remedy import Remedy
from compat.model.target import Target
from compat.model.text import file_label
from compat.model.versions import minor, parse_version, within

_FIRST_PYTHON = {3: "3.0", 4: "3.4", 5: "3.8"}  # By pickle's protocol.


def about(model: SavedModel, slug: str, severity: Severity, term: Term, claim: str) -> Constraint:
    """A constraint on what loads a model."""
    return Constraint(
        terms=(term,),
        code=f"model/{slug}",
        severity=severity,
        origin="model",
        basis="inspected",
        message=f"{file_label(model.path)} {claim}",
        location=Location(model.path, 1),
    )


def saved_with(model: SavedModel, matrix: Matrix) -> dict[str, Version]:
    """The release of each package that the model says it was saved with."""
    keys = matrix.models.version_keys
    said = ((keys[key], parse_version(text)) for key, text in model.pickled.versions.items())
    return {package: version for package, version in said if version}


def version_constraints(model: SavedModel, target: Target, matrix: Matrix) -> Iterator[Constraint]:
    if first := _FIRST_PYTHON.get(model.pickled.protocol):
        too_old = version_given("python", SpecifierSet(f">={first}"), target, outside=True)
        claim = f"uses pickle protocol {model.pickled.protocol}, which {{python}} cannot read"
        yield about(model, "protocol", "error", too_old, claim)
    modules = {module for module, _ in model.pickled.imports}
    for package, version in saved_with(model, matrix).items():
        release = target.packages.get(package)
        saved = f"was saved with {package} {version}"
        same = (Remedy.of(package, f"=={version}", text="which saved it"),)
        broken = False
        for row in matrix.models.breaks:
            applies = row.package == package and within(version, row.saved)
            applies &= not row.formats or model.format in row.formats
            if applies and (not row.modules or not modules.isdisjoint(row.modules)):
                term = PackageTerm((package,), row.loader, as_final=True)
                claim = f"{saved}, and {{{package}}} {row.effect}"
                found = about(model, "version", row.severity, term, claim)
                broken |= release is not None and bool(term.matches(release))
                yield replace(found, why=row.why, basis="reproduced", remedies=same)
        if package in matrix.models.same_series and not broken:
            term = PackageTerm((package,), SpecifierSet(f"=={minor(version)}.*"), outside=True)
            found = about(model, "version", "warning", term, f"{saved}, and not {{{package}}}")
            yield replace(found, why=matrix.models.same_series[package], remedies=same)
