"""Each distribution's NumPy bindings against the installed NumPy."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compat.binary.numpy_abi import NumpyUse
from compat.evidence.native.failures import Loading, NativeFailure
from compat.evidence.native.libraries import NativeFile, NativeFiles
from compat.model.constraint import Constraint, PackageTerm, Severity
from compat.model.release import Release
from compat.model.target import Target

NUMPY = "numpy"
_SECOND_ABI = SpecifierSet(">=2")
_LAST_LEVEL_OF_FIRST_ABI = Version("1.25")


def minimum_matters(target: Target) -> bool:
    """Whether a NumPy 1 build could ask for more than the installed NumPy has."""
    numpy = target.packages.get(NUMPY)
    return bool(numpy and numpy.version and numpy.version < _LAST_LEVEL_OF_FIRST_ABI)


class Bindings:
    """The files of one distribution that bind NumPy."""

    def __init__(self, release: Release, libraries: NativeFiles) -> None:
        self.release, self._libraries = release, libraries
        own = libraries.by_owner.get(release.name, ())
        self._uses: dict[NativeFile, NumpyUse] = {file: file.numpy for file in own if file.numpy}

    def __bool__(self) -> bool:
        return bool(self._uses) and self.release.name != NUMPY

    def failures(self, target: Target) -> Iterator[NativeFailure]:
        """Those that keep a file from loading with the installed NumPy."""
        for failure in filter(None, (self._first_abi("1"), *map(self._needing, self._minimums()))):
            if failure.constraint.truth(target):
                yield failure

    def conclude(self, target: Target, loading: Loading) -> tuple[dict[str, Any], list[Constraint]]:
        """The distribution's facts and constraints."""
        hard = self._first_abi("1")
        facts: dict[str, Any] = {"numpy_abi": "2"}
        constraints = []
        # The table says "1-soft" of a published wheel that was seen to do without those files.
        survives = self.release.facts.get("numpy_abi") == "1-soft"
        if hard and not survives and hard.is_grave(self._libraries, loading):
            facts["numpy_abi"] = "1"
            constraints.append(hard.constraint)
        elif soft := hard or self._first_abi("1-soft"):
            # Beside files built for NumPy 2, an old binding is one that its makers saw no harm in.
            leftover = not hard and any(use.abi == "2" for use in self._uses.values())
            facts["numpy_abi"] = "2" if leftover else "1-soft"
            severity: Severity = "note" if leftover else "warning"
            constraints.append(_softened(soft.constraint, self.release, severity))
        needs = list(map(self._needing, self._minimums()))
        for minimum, failure in zip(self._minimums(), needs, strict=True):
            if failure.is_grave(self._libraries, loading):
                facts.setdefault("numpy_range", f">={minimum}")
        unmet = [t.weighed(self._libraries, loading) for t in needs if t.constraint.truth(target)]
        constraints += sorted(unmet, key=lambda constraint: constraint.severity != "error")[:1]
        return facts, constraints

    def _minimums(self) -> list[Version]:
        return sorted(
            {Version(use.minimum) for use in self._uses.values() if use.minimum}, reverse=True
        )

    def _first_abi(self, abi: str) -> NativeFailure | None:
        broken = [file for file, use in self._uses.items() if use.abi == abi]
        if not broken:
            return None
        constraint = self._constraint(
            "numpy2-abi",
            PackageTerm((NUMPY,), _SECOND_ABI, as_final=True),
            "was built for NumPy 1 and cannot be used with {numpy}",
            "NumPy 2 changed its C structures, so a module built against NumPy 1 refuses to load.",
            [
                (file, f"was compiled for NumPy 1 ({', '.join(self._uses[file].numpy1_only)})")
                for file in broken
            ],
        )
        advice = (f"a release of {self.release.name} that was built for NumPy 2",)
        # Files that use only a newer binding say nothing of how the C API was built.
        among = sum(use.abi == abi or "C API" in use.numpy2_capable for use in self._uses.values())
        return NativeFailure(replace(constraint, advice=advice), broken, among)

    def _needing(self, minimum: Version) -> NativeFailure:
        uses = self._uses.items()
        broken = [file for file, use in uses if use.minimum and Version(use.minimum) >= minimum]
        constraint = self._constraint(
            "numpy-too-old",
            PackageTerm((NUMPY,), SpecifierSet(f"<{minimum}"), as_final=True),
            "was built for a newer NumPy than {numpy}",
            "A module needs the C API level that it was compiled for, whatever it declares.",
            [(file, f"needs NumPy {self._uses[file].minimum}") for file in broken],
        )
        # A module checks the level as it is imported. A library that modules link checks it when
        # it is told to, and may carry on.
        linked = {
            other
            for file in self._libraries.by_owner[self.release.name]
            for other in self._libraries.links(file)
        }
        among = sum(bool(use.minimum) for _, use in uses)
        return NativeFailure(constraint, broken, among, at_import=not linked.issuperset(broken))

    def _constraint(
        self,
        slug: str,
        numpy: PackageTerm,
        claim: str,
        why: str,
        seen: Sequence[tuple[NativeFile, str]],
    ) -> Constraint:
        name, shown = self.release.name, self._libraries.contents.shown
        more = f" (and {len(seen) - 1} more)" if len(seen) > 1 else ""
        return Constraint(
            terms=(PackageTerm.exactly(self.release), numpy),
            code=f"{name}/{slug}",
            severity="error",
            origin="binary",
            basis="inspected",
            message=f"{{{name}}} {claim}",
            why=why,
            evidence=(f"{shown(seen[0][0].path)} {seen[0][1]}{more}",),
            cause=slug,
        )


def _softened(constraint: Constraint, release: Release, severity: Severity) -> Constraint:
    return replace(
        constraint,
        severity=severity,
        message=f"{{{release.name}}} has code built for NumPy 1, which may fail with {{numpy}}",
        why="It imports, but that code reads NumPy's C structures in their old layout.",
    )
