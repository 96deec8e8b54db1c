"""Distributions that are installed twice, or that own each other's files."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, permutations

from compat.installed.records import owned_files
from compat.knowledge.from_listings import rivalry
from compat.knowledge.matrix import Matrix
from compat.model.constraint import FROM_FILES, Constraint, PackageTerm
from compat.model.release import Release
from compat.model.target import Target

DUPLICATE = "files/duplicate"
_CODE = (".py", ".so", ".pyd", ".dll", ".dylib")
# Careless wheels ship these at the top level, and nothing imports them.
_STRAY = ("test/", "tests/", "doc/", "docs/", "examples/", "benchmarks/", "scripts/", "../")


def duplicate_constraints(target: Target) -> Iterator[Constraint]:
    """Constraints for second copies: damage in the same folder, only hidden in another."""
    for hidden in target.shadowed:
        used = target.packages[hidden.name]
        if used.version == hidden.version or not (used.installation and hidden.installation):
            continue
        same_folder = used.installation.site == hidden.installation.site
        if same_folder:
            message = f"{{{used.name}}} and {hidden} are both recorded in {used.installation.site}"
            why = "Only one of them can match the files, and installers may read either."
        else:
            message = f"{{{used.name}}} hides {hidden} in {hidden.installation.site}"
            why = f"The copy in {used.installation.site} comes first on sys.path and was checked."
        yield Constraint(
            terms=(PackageTerm.exactly(used),),
            code=DUPLICATE,
            severity="warning" if same_folder else "note",
            origin="fact",
            basis="inspected",
            message=message,
            why=why,
            advice=(f"uninstall {used.name} until none is left, then install it",)
            if same_folder
            else (),
        )


def overlap_constraints(target: Target, matrix: Matrix, *, quick: bool) -> Iterator[Constraint]:
    """Pairs that own the same code. A quick check reads only the lists of one family's members."""
    sizes = Counter(map(matrix.family, target.packages))
    releases = [
        r for r in target.packages.values() if not quick or sizes[matrix.family(r.name)] > 1
    ]
    owners: dict[tuple[str, str], list[tuple[str, str]]] = {}
    for release in releases:
        for key, digest in _importable_files(release):
            owners.setdefault(key, []).append((release.name, digest))
    shared: Counter[tuple[str, str]] = Counter()
    clashing = set()
    for (_, path), claims in owners.items():
        if len(claims) > 1:
            for (first, ours), (second, theirs) in combinations(sorted(claims), 2):
                shared[first, second] += 1
                # Namespace packages share an __init__.py, and splits of one project share copies.
                differs = ours != theirs and _is_code(path) and not path.endswith("__init__.py")
                if differs or matrix.family(first) == matrix.family(second):
                    clashing.add((first, second))
    for pair in sorted(clashing):
        files = f"{shared[pair]:,} files" if shared[pair] > 1 else "file"
        yield rivalry(*pair, files, "inspected")


def blaming_overlaps(
    found: Iterable[Constraint], overlaps: Sequence[Constraint]
) -> Iterator[Constraint]:
    """Add to each finding the package that may have overwritten its provider's files."""
    rivals = {
        own.subject: other for overlap in overlaps for own, other in permutations(overlap.terms, 2)
    }
    for constraint in found:
        parties = tuple(term.subject for term in constraint.terms)
        rival = rivals.get(parties[-1]) if len(parties) == 2 else None
        if rival is None or rival.subject in parties or constraint.origin not in FROM_FILES:
            yield constraint
            continue
        advice = f"uninstall {rival.subject}, which may have written over it, and reinstall"
        yield replace(
            constraint,
            terms=(*constraint.terms, rival),
            subjects=constraint.subjects or parties,
            advice=(f"{advice} {parties[-1]}", *constraint.advice),
        )


def _importable_files(release: Release) -> Iterator[tuple[tuple[str, str], str]]:
    if release.installation:
        site = release.installation.site
        for path, digest in owned_files(release.installation).items():
            if not path.startswith(_STRAY) and not path.endswith(".pyc"):
                yield (site, path), digest


def _is_code(path: str) -> bool:
    return path.endswith(_CODE) or ".so." in path
