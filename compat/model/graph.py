"""Who depends on whom among a target's packages."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from compat.model.release import Release
from compat.model.requirements import active_requirements
from compat.model.target import Target
from compat.model.versions import normalize_name

if TYPE_CHECKING:
    from packaging.requirements import Requirement


class DependencyGraph:
    """The requirements of `roots` (by default every package) and of all that they require.

    Extras that one package asks of another are followed.
    """

    def __init__(self, target: Target, roots: Iterable[str] | None = None) -> None:
        self.extras: dict[str, frozenset[str]] = {}  # Those asked of each package that is reached.
        self.requirements: dict[str, list[Requirement]] = {}
        self._packages = target.packages
        queue = [(name, frozenset[str]()) for name in (target.packages if roots is None else roots)]
        for name, extras in queue:
            release = target.packages.get(name)
            if release is None or (name in self.extras and extras <= self.extras[name]):
                continue
            self.extras[name] = self.extras.get(name, release.extras) | extras
            found = active_requirements(replace(release, extras=self.extras[name]), target)
            self.requirements[name] = found
            queue += (
                (normalize_name(r.name), frozenset(map(normalize_name, r.extras))) for r in found
            )

    @cached_property
    def dependencies(self) -> dict[str, list[str]]:
        """The names that each package requires, whether or not they are present."""
        return {
            name: [other for r in requirements if (other := normalize_name(r.name)) != name]
            for name, requirements in self.requirements.items()
        }

    @cached_property
    def dependents(self) -> dict[str, list[tuple[Release, Requirement]]]:
        """For each required name, the other releases that require it, and how."""
        found: dict[str, list[tuple[Release, Requirement]]] = {}
        for name, requirements in self.requirements.items():
            for requirement in requirements:
                if (other := normalize_name(requirement.name)) != name:
                    found.setdefault(other, []).append((self._packages[name], requirement))
        return found

    def below(self, name: str) -> set[str]:
        """A package and all that it requires, however indirectly."""
        return set(chains([name], self.dependencies))


def reachable(roots: Iterable[str], target: Target) -> set[str]:
    """Those of the target's packages that the roots are, or require however indirectly."""
    return set(DependencyGraph(target, roots).extras)


def chains(roots: Iterable[str], needs: Mapping[str, Iterable[str]]) -> dict[str, tuple[str, ...]]:
    """For each package that the roots reach, the shortest chain of dependents above it."""
    found: dict[str, tuple[str, ...]] = dict.fromkeys(roots, ())
    queue = list(found)
    for name in queue:
        for needed in needs.get(name, ()):
            if needed not in found:
                found[needed] = (*found[name][:50], name)
                queue.append(needed)
    return found
