"""Follow the calls that the user's own files make."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from compat.evidence import Progress
from compat.evidence.calls.call_log import CallLog
from compat.evidence.calls.follower import Follower
from compat.evidence.calls.leads import Leads
from compat.evidence.calls.objects import USER
from compat.evidence.calls.places import Place, PlaceIndex
from compat.evidence.calls.walk import Found, Met
from compat.symbols.finder import Spec

_MOST_FOLLOWED, _FEWEST_FOLLOWED = 3000, 20  # Of the packages' functions.


@dataclass
class CodeTrail:
    """What a walk from the user's files needs, and what it leaves for the next."""

    # The packages' functions that lead to a fault: module, class and function.
    leads: list[tuple[Spec, str, str]] = field(default_factory=list)
    dependents: frozenset[str] = frozenset()  # The distributions in which every call is followed.
    faultless: dict[bytes, int] = field(default_factory=dict)  # See CallLog.
    importers: dict[str, set[str]] = field(default_factory=dict)  # Among the user's files, by path.
    imported: set[str] = field(default_factory=set)  # Distributions.
    # A fault is excused in a function whose name is called only under a guard, in any file.
    guarded: set[str] = field(default_factory=set)
    faulty: set[str] = field(default_factory=set)  # Functions of which no call was seen.
    involved: set[str] = field(default_factory=set)  # The files with either.
    left_out: int = 0  # The functions that the limit did not stretch to.


def follow_files(
    follower: Follower, paths: Sequence[str], trail: CodeTrail, report: Progress, share: float
) -> dict[str, list[Found]]:
    """Return the faults met on the way from each of those files, and bring `trail` up to date.

    `share` is the part of the limit on followed functions that these files may use.
    """
    modules, walk = follower.modules, follower.walk
    route = Leads(PlaceIndex(modules), freely={USER, *trail.dependents}, is_thorough=True)
    for spec, class_name, function in trail.leads:
        route.add(Place(modules.of(spec), class_name, function))
    modules.links_imports = True
    walk.begin(route, log := CallLog(trail.faultless))
    for done, path in enumerate(paths):
        report("Reading your code", done, len(paths))
        follower.run_script(modules.of_own(path))
    budget = max(round(_MOST_FOLLOWED * share), _FEWEST_FOLLOWED)
    follower.finish(budget, lambda done, total: report("Following your code", done, total))
    chains = (met.path.chain for met in walk.met if met.path.chain)
    trail.faultless = log.without({link.label for chain in chains for link in chain.upwards()})
    trail.left_out = max(trail.left_out, walk.left_out)
    trail.imported |= modules.imported_by_user
    for path, importers in modules.importers.items():
        trail.importers.setdefault(path, set()).update(importers)
    found: dict[str, list[Found]] = {}
    for met in walk.unguarded():
        kept = met._replace(path=met.path._replace(assumed=None))
        found.setdefault(_start(met), []).append(Found(kept, "code"))
    assumed = [met.path.assumed for met in walk.met if met.path.assumed]
    trail.guarded |= walk.guarded
    trail.faulty.update(routine.name for routine in assumed)
    trail.involved.update(walk.guarding, (routine.module.spec.path for routine in assumed))
    return found


def _start(met: Met) -> str:
    """The file in which the path to a fault begins."""
    return [*met.path.chain.upwards()][-1].site.path if met.path.chain else met.at.path
