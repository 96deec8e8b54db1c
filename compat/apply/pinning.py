"""What a file or a project has to say for its installer to arrive at a plan."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compat.apply.conda import is_condas
from compat.apply.projects import Project
from compat.index.options import label_of
from compat.inputs.editing.edits import CannotEdit, Edits, Pin
from compat.inputs.manifest import Entry, Manifest
from compat.knowledge.conda import distribution_name
from compat.knowledge.matrix import Matrix
from compat.model.graph import DependencyGraph
from compat.model.release import CondaPackage, Release
from compat.model.requirements import marker_truth, marker_values
from compat.model.versions import (
    ANY_VERSION,
    OPPOSITES,
    parse_requirement,
    parse_specifier,
    pinned_version,
    within,
)
from compat.plan.outcome import Change, Plan
from compat.predict.loaded import LoadedInput


def edits_of_file(plan: Plan, loaded: LoadedInput, manifest: Manifest, matrix: Matrix) -> Edits:
    """The edits of a file that is resolved anew at each install."""
    pinning = _Pinning(plan, manifest, loaded.groups, manifest.installer)
    named = {entry.name for entry in pinning.lines if not entry.constraint_only}
    needed = {*plan.held, *pinning.rebuilt}
    if manifest.recipe:  # What an earlier command left stays, unless something refuses it.
        needed |= {c.name for c in plan.changes if c.name not in named and _would_stay(c, plan)}
    # A file that pins all that it installs should go on doing so.
    is_freeze = plan.before.packages.keys() <= named and all(e.pin or e.url for e in loaded.wanted)
    if is_freeze and not loaded.resolved and not loaded.problems:
        needed |= {change.name for change in plan.changes}
    of_conda = [c for c in plan.changes if is_condas(c.new) or is_condas(c.old)]
    if any(change.index and is_condas(change.old) for change in of_conda):
        raise CannotEdit("conda's line for a vendor's wheel", manifest.documents[0].name)
    edits = pinning.edits(
        needed - {name for name in needed if is_condas(plan.after.packages.get(name))}
    )
    return _with_conda(edits, of_conda, plan, loaded, matrix)


def _would_stay(change: Change, plan: Plan) -> bool:
    old, required = change.versions[0], DependencyGraph(plan.after).dependents.get(change.name, ())
    return old is not None and all(within(old, each.specifier) for _, each in required)


def _with_conda(
    edits: Edits, changes: Sequence[Change], plan: Plan, loaded: LoadedInput, matrix: Matrix
) -> Edits:
    """The edits with those of conda's lines. A line that selects the old build's CUDA goes."""
    lines: dict[CondaPackage, Pin | None] = {}
    additions = []
    for change in changes:
        own = [p for p in loaded.conda_lines if distribution_name(p.name, matrix) == change.name]
        new, version = change.new, change.versions[1]
        if not (new and new.conda and version):
            lines |= dict.fromkeys(own)
            continue
        cuda = re.search(r"cuda[\d.]+", new.conda.build)
        pin = Pin(new.conda.name, version, build=f"*{cuda[0]}*" if cuda else "")
        refusing = [line for line in own if not within(version, line.specifier)]
        # A line that allows the new version only needs a pin where a solver would take another.
        is_open = not (change.old or change.name in plan.held)
        lines |= {line: replace(pin, name=line.name) for line in (refusing if is_open else own)}
        is_unsolved = change.old is not None and not loaded.resolved
        if not own and (change.name in plan.held or is_unsolved):
            additions.append(pin)
        if cuda and change.old and change.old.facts.get("cuda") != new.facts.get("cuda"):
            selectors = matrix.conda.selectors.get(change.name, ())
            lines |= dict.fromkeys(line for line in loaded.conda_lines if line.name in selectors)
    return replace(edits, conda=lines, conda_additions=additions)


def edits_of_project(plan: Plan, loaded: LoadedInput, project: Project) -> Edits:
    """The edits of a project, whose lock keeps each version until the project forbids it."""
    manifest, locked = project.manifest, project.locked(plan.before)
    groups = manifest.groups  # One lock serves them all, unless they are alternatives.
    if manifest.rival_groups:
        groups = [*loaded.groups] or [g for g in groups if _is_installed(g, manifest, plan)]
    pinning = _Pinning(plan, manifest, groups, project.tool, locked=True)
    dependents = DependencyGraph(plan.after).dependents
    # What was installed by hand is no part of the project.
    by_hand = {
        c.name for c in plan.changes if c.old and c.name not in locked and not loaded.manifest
    }
    needed = {*plan.held, *pinning.rebuilt} - by_hand
    for change in plan.changes:
        new, pins = change.versions[1], [entry.pin for entry in locked.get(change.name, ())]
        follows = any(pinned_version(r.specifier) for _, r in dependents.get(change.name, ()))
        if new and new in pins and not loaded.resolved:  # The lock has it, and decides.
            needed.discard(change.name)
        elif new and pins and not follows:
            needed.add(change.name)
    return pinning.edits(needed)


def _is_installed(group: str, manifest: Manifest, plan: Plan) -> bool:
    """Whether the environment has a group's packages, in the builds that the group asks for."""
    present = plan.before.packages
    return all(
        entry.name in present and label_of(entry.index) in (None, present[entry.name].variant)
        for entry in manifest.entries
        if entry.group == group and _applies(entry, plan, [group])
    )


def _applies(entry: Entry, plan: Plan, groups: Sequence[str]) -> bool:
    requirement = parse_requirement(f"x; {entry.marker}") if entry.marker else None
    chosen = not entry.group or entry.group in groups
    return chosen and bool(not requirement or marker_truth(requirement.marker, plan.after, groups))


class _Pinning:
    """Works out the edits of one manifest. With `locked`, its tool locks it for every Python."""

    def __init__(
        self, plan: Plan, manifest: Manifest, groups: Sequence[str], tool: str, locked: bool = False
    ) -> None:
        self._plan, self._manifest, self._tool, self._locked = plan, manifest, tool, locked
        self._graph = DependencyGraph(plan.after)
        self._changes = {change.name: change for change in plan.changes}
        self.lines = [e for e in manifest.entries if not e.url and _applies(e, plan, groups)]
        # Those whose new build comes from another index than the old one.
        self.rebuilt = {
            change.name: change.index or ""
            for change in plan.changes
            if change.new and (change.index or self._index_left(change))
        }
        self._left = {n: url for n in self.rebuilt if (url := self._index_left(self._changes[n]))}
        staying = {release.variant for release in plan.after.packages.values()}
        # A page of links serves other extensions too, and every build on it has a label of its own.
        labelled = (url for url in self._left.values() if label_of(url))
        self._unused = [url for url in labelled if label_of(url) not in staying]

    def edits(self, needed: Collection[str]) -> Edits:
        """The edits that pin the `needed` packages, and that mend every line in the plan's way."""
        after = self._plan.after.packages
        heirs = {c.replaces.name: c.new for c in self._plan.changes if c.replaces and c.new}
        lines: dict[Entry, Pin | None] = {}
        for entry in self.lines:
            release = after.get(entry.name)
            if entry.name not in {*self._changes, *needed}:
                continue
            if release is None and not entry.constraint_only:
                heir = heirs.get(entry.name)
                lines[entry] = replace(self._pin(heir), beside=entry) if heir else None
            elif release and release.version and self._would_leave(entry, release.version):
                lines[entry] = self._pin(release)
        additions, constraints = [], []
        required = self._graph.dependents
        for name in sorted({*needed} - {pin.name for pin in lines.values() if pin}):
            if name not in after or after[name].version is None:
                continue
            pin, own = self._pin(after[name]), [e for e in self.lines if e.name == name]
            # uv takes a source only for a package that the project itself asks for.
            must_be_named = (self._tool and self.rebuilt.get(name)) or name not in required
            if must_be_named and all(entry.constraint_only for entry in own):
                additions.append(replace(pin, beside=self._neighbour(name)))
            elif any(entry.pin == pin.version and pin.operator == "==" for entry in own):
                continue
            elif self._locked and self._tool == "uv" and not (own and self._manifest.rival_groups):
                limits = [entry for entry in own if entry.constraint_only][:1]
                lines |= dict.fromkeys(limits, pin)
                if not limits:
                    constraints.append(pin)
            elif own:
                lines |= dict.fromkeys([entry for entry in own if not entry.group][:1] or own, pin)
            else:
                additions.append(replace(pin, beside=self._neighbour(name)))
        indexes = {n: url for n, url in self.rebuilt.items() if n in needed}
        unused = [*dict.fromkeys(self._unused)]
        return Edits(
            lines, additions, constraints, indexes, self._left, unused, self._tool, self._system()
        )

    def _would_leave(self, entry: Entry, version: Version) -> bool:
        """Whether a line refuses a version, or is in a command that would upgrade past it."""
        if not within(version, entry.specifier):
            return True
        steps = self._manifest.recipe.steps if self._manifest.recipe else []
        upgraded = (e.location for step in steps if step.upgrades for e in step.manifest.entries)
        return not entry.pin and entry.name in self._changes and entry.location in upgraded

    def _index_left(self, change: Change) -> str:
        """The file's index of a vendor's build that the change gives up."""
        old, new, options = change.old, change.new, self._manifest.indexes
        if not (old and old.variant) or (new and new.variant == old.variant):
            return ""
        own = (entry.index for entry in self.lines if entry.name == change.name)
        urls = (*own, options.default or "", *options.extra, *options.find_links)
        return next((url for url in urls if label_of(url) == old.variant or url == old.index), "")

    def _pin(self, release: Release) -> Pin:
        version = release.version or Version("0")
        left = self._left.get(release.name)
        if self._tool == "uv" and self._manifest.kind == "pyproject":
            version = Version(version.public)  # The source chooses the build, for one platform.
        # `==` would also allow the build on an index that other packages still come from.
        strict = left and left not in self._unused and not version.local and not self._tool
        where, elsewhere = self._pythons(release) if self._locked else ("", "")
        return Pin(
            release.name, version, release.extras, "===" if strict else "==", where, elsewhere
        )

    def _pythons(self, release: Release) -> tuple[str, str]:
        """The markers of the project's Pythons that a release allows, and of the others."""
        own = self._manifest.requires_python
        allowed = parse_specifier(release.requires_python or "") or ANY_VERSION
        # uv passes over upper bounds. PDM and Pipenv lock one version for every Python.
        heeded = {"uv": (">=", ">"), "poetry": tuple(OPPOSITES)}.get(self._tool, ())
        clauses = [
            clause
            for clause in sorted(allowed, key=str, reverse=True)
            if clause.operator in heeded and own
            if not own.to_range().is_subset(SpecifierSet(str(clause)).to_range())
        ]
        where = [f"python_full_version {c.operator} '{c.version}'" for c in clauses]
        others = [f"python_full_version {OPPOSITES[c.operator]} '{c.version}'" for c in clauses]
        return " and ".join(where), " or ".join(others)

    def _neighbour(self, name: str) -> Entry | None:
        """The line that brings a package in."""
        above = [
            e for e in self.lines if not e.constraint_only and name in self._graph.below(e.name)
        ]
        return min(above, key=lambda entry: bool(entry.group), default=None)

    def _system(self) -> str:
        platform = self._plan.after.platform
        system = marker_values(Version("3.0"), platform).get("sys_platform") if platform else None
        return f"sys_platform == '{system}'" if system else ""
