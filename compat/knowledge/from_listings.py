"""Constraints that follow from what is published: rival distributions, and missing wheels."""

from __future__ import annotations

from collections.abc import Iterator

from compat.knowledge.matrix import Matrix
from compat.knowledge.releases import Published
from compat.model.constraint import Basis, Constraint, Given, PackageTerm, Truth
from compat.model.pythons import allows_python
from compat.model.release import Release
from compat.model.target import Target
from compat.model.versions import minor

OVERWROTE = "files/overwrote-conda"
RIVALS = "files/overwritten"
NO_WHEEL = "index/no-wheel"


def rivalry(first: str, second: str, shared: str, basis: Basis) -> Constraint:
    """The constraint that two distributions own the same files."""
    return Constraint(
        terms=(PackageTerm((first,)), PackageTerm((second,))),
        code=RIVALS,
        severity="warning",
        origin="fact",
        basis=basis,
        message=f"{{{first}}} and {{{second}}} own the same {shared}",
        why="Whichever is installed last overwrites the other, and removing one breaks the other.",
        advice=(f"uninstall both {first} and {second}, then install the one that you need",),
    )


def rival_constraints(release: Release, target: Target, matrix: Matrix) -> Iterator[Constraint]:
    """Members of one family, judged by name. Where the files were seen, their lists decide."""
    if target.interpreter is not None or target.evidence is not None:
        return
    rivals = matrix.rivals(release.name)
    for other in rivals:
        if other > release.name and other in target.packages and release.name in rivals:
            yield rivalry(release.name, other, "files", "documented")


def wheel_constraints(release: Release, target: Target, matrix: Matrix) -> Iterator[Constraint]:
    """The constraint that a pin which is yet to be installed has no wheel for the target."""
    if target.installed or release.version is None or release.variant or release.custom_build:
        return
    published = matrix.releases(release.name).get(release.version)
    subject = published.misfit(target) if published and published.wheels else None
    if published is None or subject is None:
        return
    if not allows_python(published.python, target.python):
        return  # Requires-Python says so already.
    here, offered = _describe(subject, published, target)
    built = ", so it will be built from source" if published.sdist else ""
    elsewhere = release.facts.get("also_served_at")
    yield Constraint(
        terms=(PackageTerm.exactly(release), Given(subject, Truth.TRUE, here)),
        code=NO_WHEEL,
        severity="warning" if published.sdist or elsewhere else "error",
        origin="fact",
        basis="inspected",
        message=f"{{{release.name}}} has no wheel for {here}{built}",
        why=f"Its wheels are for {offered}.",
        advice=(f"install the build that others publish at {elsewhere}",) if elsewhere else (),
    )


def _describe(subject: str, published: Published, target: Target) -> tuple[str, str]:
    """The target's side of a misfit, and the wheels' side."""
    platform = target.platform or ""
    if subject == "glibc":
        return f"glibc {target.machine.glibc}", f"glibc {published.glibc[platform]} and later"
    if subject == "python" and target.python:
        pythons = published.wheels.get(platform) or next(iter(published.wheels.values()))
        here = f"Python {minor(target.python)}" + (f" on {platform}" if platform else "")
        return here, f"Python {', '.join(pythons.split())}"
    return platform, ", ".join(published.wheels)
