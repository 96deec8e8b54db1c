"""Find the faults of calls in an environment, and how near each is to what a user runs.

First each suspect function is followed alone. Then the ordinary use of each package is followed,
along the functions that lead by name to a fault.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

from compat.evidence import Progress
from compat.evidence.calls.follower import Follower
from compat.evidence.calls.frames import CallFrame, Link, Path
from compat.evidence.calls.leads import Leads
from compat.evidence.calls.objects import (
    Arguments,
    Class,
    Namespace,
    Object,
    Routine,
    Site,
    Value,
    innermost,
    routine_of,
    unknown_arguments,
)
from compat.evidence.calls.odds import OPTION
from compat.evidence.calls.places import Place, PlaceIndex
from compat.evidence.calls.sweep import Sweep
from compat.evidence.calls.walk import Found, Met, Route
from compat.evidence.imports.entries import EntryPoint
from compat.knowledge.matrix import Matrix
from compat.model.graph import DependencyGraph
from compat.symbols.finder import Finder, Spec

# How many functions are followed: beyond the suspects, and from ordinary use.
_UNSUSPECTED, _FROM_USE = 1500, 100
_OFFERS = re.compile(r"(?m)^\s*(?:class |def [a-z]|from \S+ import (?!_|annotations|\w*version))")
_MOST_ROOTS = 40  # Of one package.
_CHECKS_VERSIONS = re.compile(r"(?i)version|require|depend")


class FaultSearch:
    def __init__(
        self,
        follower: Follower,
        matrix: Matrix,
        graph: DependencyGraph,
        loaded: Sequence[Namespace],
        has_code: bool,
        report: Progress,
    ) -> None:
        self._follower, self._matrix, self._graph = follower, matrix, graph
        self._report, self._places = report, PlaceIndex(follower.modules)
        self._sweep = Sweep(follower, matrix)
        follower.walk.suspected = self._sweep.members
        self._by_owner: dict[str | None, list[Namespace]] = {}
        for module in loaded:
            self._by_owner.setdefault(module.owner, []).append(module)
        self._loaded, self._has_code = loaded, has_code
        self.leads = Leads(self._places)
        self._ranks: dict[Place, int] = {}  # Among the leads to its nearest fault.
        self.tables: dict[Namespace, Collection[str]] = {}  # Of minimum versions, by name.
        self._on_import: dict[Namespace, set[int]] = {}  # The lines to judge.

    def in_isolation(self, requested: Collection[str]) -> list[Found]:
        """Follow each suspect function alone, with unknown arguments, and return the faults."""
        follower, places = self._follower, self._places
        started: dict[tuple[Place, Class | None], None] = {}
        for done, module in enumerate(self._loaded):
            self._report("Reading calls", done, len(self._loaded))
            importer = follower.modules.importer
            uses = importer.names.sources.uses(
                module.spec.path, own_package(module.spec, importer.finder)
            )
            if uses is None:
                continue
            if uses.tables:
                self.tables[module] = uses.tables
            if module.spec.name.count(".") < 3:
                for at in uses.checks:
                    self._on_import.setdefault(module, set()).add(
                        module.outline.text.count("\n", 0, at) + 1
                    )
            for suspect in self._sweep.suspects(module, uses, module.owner in requested):
                place = places.at(suspect.module, suspect.line)
                if place.function:
                    started[place, suspect.receiver] = None
                elif suspect.receiver is None:
                    self._on_import.setdefault(suspect.module, set()).add(suspect.line)
        unsuspected = dict.fromkeys(self._unsuspected(requested))
        started |= dict.fromkeys((place, None) for place in unsuspected)
        found: list[Found] = []
        for done, (place, receiver) in enumerate(started):
            self._report("Following calls", done, len(started))
            if routine := places.routine(place):
                follower.walk.begin(_Thorough() if place in unsuspected else Route())
                self._start(routine, follower.walk.receivers(routine, receiver), False)
                follower.finish(20)
                met = [
                    each
                    for each in follower.walk.met
                    if each.fault.kind not in ("refusal", "declined")
                ]
                found += (Found(each, "unreached") for each in met)
                if met:
                    if receiver:
                        self.leads.add(Place(receiver.module, receiver.name))
                    self._lead_to(place, {each.fault.consumer for each in met}, requested)
        for cls in self._sweep.unfinished:
            self._lead_to(Place(cls.module, cls.name), (), requested)
        return found

    def _unsuspected(self, requested: Collection[str]) -> Iterator[Place]:
        """Yield more functions of the requested packages, sharing a fixed budget evenly."""
        sizes = {name: len(self._by_owner.get(name, ())) for name in sorted(requested)}
        left = _UNSUSPECTED if self._has_code else max(_UNSUSPECTED - len(self._loaded) // 2, 0)
        for index, name in enumerate(sorted(sizes, key=sizes.__getitem__)):
            share = left // (len(sizes) - index)
            modules = sorted(self._by_owner.get(name, ()), key=lambda m: m.spec.name.count("."))
            if self._graph.dependencies.get(name):
                for module in modules:
                    chosen = self._places.all_in(module)[:share]
                    yield from chosen
                    left, share = left - len(chosen), share - len(chosen)
                    if share <= 0:
                        break

    def _start(self, routine: Routine, first: Sequence[Value], by_default: bool) -> None:
        site = Site(routine.module.owner, routine.module.spec.path, routine.node.lineno)
        arguments = unknown_arguments(site, *first, by_default=by_default)
        self._follower.walk.schedule(routine, arguments, Path(Link(routine.label, site)))

    def _lead_to(self, place: Place, consumers: Iterable[str], requested: Collection[str]) -> None:
        owners = {str(place.module.owner), *consumers}
        owners |= {name for name in requested if owners & self._graph.below(name)}
        modules = [m for owner in sorted(owners) for m in self._by_owner.get(owner, ())]
        for rank, each in enumerate(self._places.leading_to(place, modules)):
            self.leads.add(each)
            self._ranks[each] = min(rank, self._ranks.get(each, rank))

    def on_import(self) -> Iterator[tuple[Namespace, Met]]:
        """The faults that surely strike as a module is imported."""
        follower = self._follower
        for module, lines in self._on_import.items():
            follower.walk.begin(_Certain())
            follower.run_lines(module, lines)
            follower.finish(60)
            yield from (
                (module, met)
                for met in follower.walk.met
                if not met.path.doubt and met.fault.kind != "declined"
            )

    def from_use(self, entries: Sequence[EntryPoint]) -> Iterator[Found]:
        """The faults that ordinary use of the packages reaches."""
        follower = self._follower
        leads = set(self.leads.all())
        for owner in dict.fromkeys(entry.owner for entry in entries):
            if not any(place.module.owner == owner for place in leads):
                continue
            follower.walk.begin(self.leads)
            offered = self._offered([e for e in entries if e.owner == owner], leads)
            for used in islice(dict.fromkeys(offered), _MOST_ROOTS):
                follower.start(used.module, partial(self._use, used), Path())
            follower.finish(_FROM_USE)
            yield from (Found(met, "use") for met in follower.walk.met)

    def _offered(
        self, entries: Sequence[EntryPoint], leads: Collection[Place]
    ) -> Iterator[Class | Routine]:
        """The classes and functions at a package's front that lead to a fault, nearest first.

        A package whose top level offers nothing has its public modules for a front.
        """
        modules, owner = self._follower.modules, entries[0].owner
        own = [place for place in leads if place.module.owner == owner]
        ranked = sorted((self._ranks.get(p, 0), p.class_name or p.function) for p in own)
        names = dict.fromkeys(name for _, name in ranked)
        front = [m for e in entries if e.rank != "side" and (m := modules.find(e.module))]
        if not any(_OFFERS.search(module.outline.text) for module in front[:1]):
            public = {p.module for p in own if "._" not in p.module.spec.name}
            front += sorted(
                public, key=lambda module: (module.spec.name.count("."), module.spec.name)
            )
        for module in front:
            for name in names:
                if name[0] != "_" and (
                    name in module.outline.text or "import *" in module.outline.text
                ):
                    (value,) = modules.member(module, name) or (None,)
                    used = value if isinstance(value, Class) else innermost(routine_of(value))
                    if used and used.module.owner == owner:
                        yield used

    def _use(self, used: Class | Routine, frame: CallFrame) -> None:
        """Call a function, or make an object and call its public methods, with their defaults."""
        follower, main = self._follower, self._matrix.calls.main_methods
        site = Site(used.module.owner, used.module.spec.path, used.node.lineno)
        made = follower.call(frame, used, unknown_arguments(site, by_default=True), False)
        if not isinstance(used, Class):
            return
        for name in sorted(self.leads.by_name):
            is_public = name in main or name[:1] not in ("", "_")
            method = (
                routine_of((follower.classes.find(used, name) or (None, None))[1])
                if is_public
                else None
            )
            if method and self.leads.is_urgent(method):
                first: tuple[Value, ...] = (made,) if isinstance(made, Object) else (Object(used),)
                bound = follower.walk.receivers(innermost(method) or method, used)
                first = first if bound and isinstance(bound[0], Object) else bound
                arguments = unknown_arguments(site, *first, by_default=True)
                follower.walk.visit(frame, method, arguments, 0 if name in main else OPTION)


class _Thorough(Route):
    is_thorough = True


class _Certain(_Thorough):
    """A route along the calls that are surely made."""

    def admits(self, routine: Routine, arguments: Arguments, path: Path) -> bool:
        is_check = _CHECKS_VERSIONS.search(routine.module.outline.text_of(routine.node))
        return not path.doubt and bool(is_check or super().admits(routine, arguments, path))


def own_package(spec: Spec, finder: Finder) -> str:
    """A module's top-level package, unless other distributions have modules in it too."""
    top = finder.find(spec.name.partition(".")[0])
    return top.name if top and top.owner == spec.owner else ""
