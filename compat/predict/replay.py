"""What a recipe leaves installed: each step is predicted on top of what the earlier ones left."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from compat.catalog.builds import enrich
from compat.inputs.manifest import Entry, Manifest, Recipe, Step
from compat.knowledge.conda import distribution_name
from compat.knowledge.matrix import Matrix
from compat.model.constraint import Constraint
from compat.model.machine import MACHINE_VERSIONS, Machine
from compat.model.release import Release
from compat.model.requirements import active_requirements
from compat.model.target import NotChecked, Target
from compat.model.versions import normalize_name, within
from compat.predict import problems
from compat.predict.listed import with_seed
from compat.predict.loaded import LoadedInput, Requests
from compat.predict.ranges import range_constraints
from compat.predict.states import InstallOrder

# Predicts one step on a target that has the packages so far, after the step that loaded those.
Install = Callable[[Step, Target, LoadedInput | None], LoadedInput]


def replay(
    manifest: Manifest, base: Target, limits: Sequence[Entry], install: Install, matrix: Matrix
) -> LoadedInput:
    """The target of a Dockerfile or a notebook. `limits` constrain each of the user's steps."""
    recipe = manifest.recipe or Recipe()
    start = replace(base, machine=_on(recipe.machine, base.machine))
    if recipe.is_bare and not manifest.conda:
        start = with_seed(start, Requests(), matrix)
    state = _State(matrix, start)
    if not manifest.platforms and base.python in (None, manifest.python):
        state.unsure.add("python")  # A notebook only records the one that it last ran on.
    for step in recipe.steps:
        if step.manifest.entries and not step.from_base_image:
            step = replace(
                step, manifest=replace(step.manifest, entries=[*step.manifest.entries, *limits])
            )
        state.follow(step, install)
    return state.result(manifest, recipe)


def _on(image: Machine, stated: Machine) -> Machine:
    """The image's libraries under the machine that the options state, which outrank them."""
    versions = {name: getattr(stated, name) or getattr(image, name) for name in MACHINE_VERSIONS}
    copies = image.libraries and tuple(c for c in image.libraries if not getattr(stated, c.name))
    return replace(stated, **versions, libraries=copies)


@dataclass
class _State:
    """What the steps so far have made."""

    matrix: Matrix
    target: Target
    last: LoadedInput | None = None
    order: dict[str, int] = field(default_factory=dict)
    wanted: dict[str, Entry] = field(default_factory=dict)
    overridden: set[str] = field(default_factory=set)
    removed: set[str] = field(default_factory=set)
    unsure: set[str] = field(default_factory=set)
    steps: list[Step] = field(default_factory=list)
    loads: list[LoadedInput] = field(default_factory=list)  # Those of the user's own steps.
    not_checked: list[NotChecked] = field(default_factory=list)

    def follow(self, step: Step, install: Install) -> None:
        before, manifest = self.target.packages, step.manifest
        gone = {*step.removed, *(distribution_name(name, self.matrix) for name in step.removed)}
        supplied = (r for r in step.supplied if r.name not in self.order)
        self.target = self.target.without(*gone).with_releases(*supplied)
        self.removed |= gone
        if step.is_opaque:
            self.unsure |= before.keys()
        if manifest.entries or manifest.conda or manifest.unreadable:
            start = self.target.without(*before) if step.exact else self.target
            self._take(step, install(step, start, self.last))
        changed = [
            name for name, r in self.target.packages.items() if not _is_same(r, before.get(name))
        ]
        self.order |= dict.fromkeys(changed, len(self.steps))
        self.unsure.difference_update(changed)
        if not (step.upgrades or step.anew):  # The installer keeps a copy that the image has.
            held = {name for earlier in self.steps for name in earlier.may_hold} - before.keys()
            self.unsure |= held.intersection(changed) - {e.name for e in manifest.entries if e.pin}
        if step.from_base_image:
            self.unsure |= (
                {*changed}
                - {r.name for r in step.supplied}
                - {e.name for e in manifest.entries if e.pin}
            )
        self.steps.append(step)

    def _take(self, step: Step, loaded: LoadedInput) -> None:
        target = loaded.target
        if not (loaded.resolved or target.complete or step.no_deps):
            target = self._as_required(target, loaded.requests)
        if not step.from_base_image:
            self.loads.append(loaded)
        self.not_checked += (
            item for item in target.not_checked if item.needed or not step.from_base_image
        )
        self.target = replace(target, not_checked=(), complete=False, remarks=self.target.remarks)
        self.last = loaded
        self.wanted |= loaded.requests.wanted
        self.overridden |= loaded.requests.overridden

    def _as_required(self, target: Target, requests: Requests) -> Target:
        """Replace each earlier version that a new pin excludes by the required range.

        Used when nothing was resolved.
        """
        for name in requests.wanted.keys() & target.packages.keys():
            for needed in active_requirements(
                enrich(target.packages[name], target, self.matrix), target
            ):
                old = target.packages.get(normalize_name(needed.name))
                if (
                    old
                    and old.version
                    and old.name not in requests.wanted
                    and not within(old.version, needed.specifier)
                ):
                    place = requests.wanted[name].location
                    target = target.with_releases(
                        Release(old.name, None, needed.specifier, location=place)
                    )
        return target

    def result(self, manifest: Manifest, recipe: Recipe) -> LoadedInput:
        target, loads = self.target, self.loads
        settled = [each.resolved or each.target.complete for each in loads]
        remarks = [remark for each in loads for remark in each.target.remarks]
        unknown = (*manifest.unknown, *self.not_checked)
        hedged = bool(manifest.unknown) or any(each.hedged for each in loads)
        target = replace(
            target,
            complete=recipe.is_bare and all(settled) and not (hedged or manifest.unreadable),
            remarks=tuple(dict.fromkeys((*target.remarks, *remarks))),
            not_checked=tuple(dict.fromkeys(unknown)),
        )
        wanted = {
            name: entry
            for name, entry in self.wanted.items()
            if (release := target.packages.get(name))
            if entry.url
            or (
                within(release.version, entry.specifier)
                if release.version
                else release.location == entry.location
            )
        }
        installers = {name: self.steps[number] for name, number in self.order.items()}
        history = InstallOrder(
            self.order,
            frozenset(name for name, step in installers.items() if step.no_deps),
            frozenset(name for name, step in installers.items() if step.no_isolation),
            frozenset(self.unsure),
        )
        dropped = frozenset(self.removed - target.packages.keys())
        return LoadedInput(
            target,
            manifest.documents[0].name,
            manifest,
            Requests(wanted, {}, frozenset(self.overridden), dropped),
            tuple(dict.fromkeys(self._problems(manifest, recipe, target))),
            resolved=any(each.resolved for each in loads) and all(settled),
            hedged=hedged,
            unresolved=any(each.unresolved for each in loads),
            lacked=tuple(name for each in loads for name in each.lacked),
            history=history,
            conda_lines=self.last.conda_lines if self.last else (),
            solution=self.last.solution if self.last else None,
        )

    def _problems(self, manifest: Manifest, recipe: Recipe, target: Target) -> list[Constraint]:
        # Those with terms are of ranges, which a later step may have settled.
        found = [p for each in self.loads for p in each.problems if not p.terms]
        found = [problem for problem in found if problem.code != problems.NO_PACKAGES]
        found += (problems.misquoted(*each) for each in recipe.misquoted)
        if not (target.packages.keys() - {*self.matrix.images.tools} or manifest.unreadable):
            found.append(
                problems.no_packages(manifest.documents[0].name, manifest.documents[0].place(1))
            )
        return [*found, *range_constraints(target, self.matrix)]


def _is_same(release: Release, other: Release | None) -> bool:
    return other is not None and (release.version, release.allowed, release.is_condas) == (
        other.version,
        other.allowed,
        other.is_condas,
    )
