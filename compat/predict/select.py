"""Which of a file's lines apply to a target, whose Python or platform may be unknown."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from compat.inputs.manifest import Entry, Manifest
from compat.model.pythons import PYTHONS, pythons_in
from compat.model.requirements import marker_values
from compat.model.target import PLATFORMS, Target
from compat.model.versions import parse_requirement


@dataclass(frozen=True)
class Selection:
    """A file's lines on one target, with some of its extras and groups."""

    certain: list[Entry]
    uncertain: list[Entry]  # Their markers cannot be decided.

    @property
    def forks(self) -> bool:
        """Whether some package's version depends on what is unknown."""
        versions = {(entry.name, entry.specifier) for entry in self.uncertain}
        return len(versions) > len({name for name, _ in versions})


def select(manifest: Manifest, target: Target, groups: Sequence[str]) -> Selection:
    """The lines for a target. One is certain if it applies wherever the file installs anything."""
    roots = [entry for entry in manifest.entries if not entry.group or entry.group in groups]
    if not any(entry.marker or entry.pulls for entry in roots):
        return Selection(roots, [])
    markers = _Markers(manifest, target, groups)
    applies: dict[Entry, int] = {}
    queue = [(entry, markers.holds(entry.marker)) for entry in roots]
    for entry, where in queue:
        if new := where & ~applies.get(entry, 0):
            applies[entry] = new | applies.get(entry, 0)
            queue += ((pulled, new & markers.holds(marker)) for marker, pulled in entry.pulls)
    anywhere = 0
    for where in applies.values():
        anywhere |= where
    undecided = [entry for entry in roots if entry.marker in markers.undecided]
    return Selection(
        [entry for entry, where in applies.items() if where == anywhere],
        [entry for entry, where in applies.items() if where != anywhere] + undecided,
    )


class _Markers:
    """Evaluates a marker in every environment that the target could be, giving a bit for each."""

    def __init__(self, manifest: Manifest, target: Target, groups: Sequence[str]) -> None:
        pythons = [target.python] if target.python else pythons_in(manifest.requires_python)
        # Python 2 calls Linux `linux2`, and a file that does not say that it is for it is not.
        pythons = [python for python in pythons if python.major > 2] or pythons
        platforms = [target.platform] if target.platform else PLATFORMS
        self._environments = [marker_values(p, s) for p in pythons or PYTHONS for s in platforms]
        self._groups = groups or [""]
        self._known = {"": (1 << len(self._environments)) - 1}
        self.undecided: set[str] = set()

    def holds(self, text: str) -> int:
        if text not in self._known:
            try:
                self._known[text] = self._evaluate(text)
            except (ValueError, KeyError, RecursionError):  # An undefined comparison or name.
                self._known[text] = 0
                self.undecided.add(text)
        return self._known[text]

    def _evaluate(self, text: str) -> int:
        requirement = parse_requirement(f"a; {text}")
        if requirement is None or requirement.marker is None:
            raise ValueError(text)
        extras = self._groups if "extra" in text else [""]
        return sum(
            any(requirement.marker.evaluate({**values, "extra": extra}) for extra in extras) << bit
            for bit, values in enumerate(self._environments)
        )


def dropped_names(manifest: Manifest, selection: Selection) -> frozenset[str]:
    """The packages that are overridden only by lines that do not apply, and so never installed."""
    applying = {e.name for e in (*selection.certain, *selection.uncertain) if e.overrides}
    return frozenset({entry.name for entry in manifest.entries if entry.overrides} - applying)
