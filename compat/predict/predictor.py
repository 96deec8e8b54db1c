"""A manifest as targets: one for each Python and platform, and for each choice of extras."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from compat.inputs.manifest import Entry, Manifest, Step
from compat.inputs.neighbours import unmet_lines
from compat.knowledge.matrix import Matrix
from compat.model.constraint import Constraint
from compat.model.errors import CompatError
from compat.model.pythons import allows_minor
from compat.model.release import INSTALLERS
from compat.model.target import NotChecked, Target
from compat.model.text import spelled
from compat.predict import problems
from compat.predict.assume import (
    pythons_of_pins,
    with_file_platform,
    with_interpreter,
    with_stated_python,
)
from compat.predict.installer import InstallerSettings, outside_lines
from compat.predict.listed import (
    as_whole,
    is_long_list,
    is_whole,
    listed_release,
    with_overwritten,
    with_seed,
)
from compat.predict.loaded import LoadedInput, Requests
from compat.predict.ranges import range_constraints, with_ranges_narrowed
from compat.predict.requests import join_lines
from compat.predict.select import Selection, dropped_names, select
from compat.predict.states import Present

if TYPE_CHECKING:
    from compat.predict.resolver import Resolver

MOST_GROUPS = 100


@dataclass
class Predictor:
    """Predicts the targets that one file would install."""

    manifest: Manifest
    matrix: Matrix
    offline: bool = False
    exclude_newer: str | None = None
    python: str | None = None
    progress: Callable[[str], None] = lambda name: None
    always_resolves: bool = False  # Even a file that seems to list all that it installs.
    step: Step | None = None  # Where the manifest is one step of a recipe.
    earlier: LoadedInput | None = None  # What the step before it left.

    def load(self, base: Target, groups: Sequence[str] | None = None) -> LoadedInput:
        """The file on a target that has no packages yet, with these extras and groups.

        By default with all of them, or with none where they cannot go together.
        """
        manifest, every = self.manifest, self.manifest.groups
        if len(every) > MOST_GROUPS:
            raise CompatError(
                f"{base.source}: more than the limit of {MOST_GROUPS} extras and groups"
            )
        for group in set(groups or ()) - set(every):
            known = ", ".join(every) or "none"
            raise CompatError(
                f"{base.source}: no extra or group is called {group} (there are: {known})"
            )
        base = with_file_platform(base, manifest)
        if self.python and not (manifest.recipe and manifest.platforms):
            base = with_interpreter(base, manifest, self.python)
        base = with_stated_python(base, manifest)
        if groups is not None or not every:
            return self._load(base, groups or ())
        each = [(), *((group,) for group in every)]
        together = None if self._groups_clash(base) else self._load(base, every)
        if together is None or any(p.code == problems.UNSATISFIABLE for p in together.problems):
            main, rest = self._load(base, ()), each[1:]
        else:
            # Except in a lock, a cap in one group can hide a finding of the rest.
            main = together
            rest = [] if manifest.kind == "lock" else [c for c in each if c != main.groups]
        return replace(main, other_choices=tuple(rest))

    def reload(self, target: Target, groups: Sequence[str], limits: Sequence[Entry]) -> LoadedInput:
        """The file again on the Python, platform and machine of one of its targets."""
        empty = replace(target, packages={}, complete=False, remarks=(), not_checked=())
        return self._load(empty, groups, limits)

    @cached_property
    def installer(self) -> InstallerSettings:
        return InstallerSettings.of(self.manifest)

    @cached_property
    def _outside(self) -> Manifest:
        return outside_lines(self.installer.resolver)

    def _groups_clash(self, base: Target) -> bool:
        """Whether the extras are alternatives, as `cpu` and `gpu` often are."""
        if self.manifest.rival_groups:
            return True
        selection = select(self.manifest, base, self.manifest.groups)
        entries = [e for e in selection.certain if e.group]
        sources = {(e.name, e.index) for e in entries if e.index}
        names = {entry.name for entry in entries}
        return bool(
            join_lines(selection.certain).contradictions
            or len({name for name, _ in sources}) < len(sources)
            or len({self.matrix.family(name) for name in names}) < len(names)
        )

    def _load(
        self, base: Target, groups: Sequence[str], limits: Sequence[Entry] = ()
    ) -> LoadedInput:
        manifest = self.manifest
        if manifest.recipe:
            from compat.predict.replay import replay

            return replay(manifest, base, limits, self._install, self.matrix)
        start = self._with_conda(base)
        loaded, selection = self._as_listed(start, groups, limits)
        whole = is_whole(manifest, loaded.requests, loaded.target, self.matrix)
        resolving = self.always_resolves or (not whole and self._can_resolve(start, loaded))
        if not self.offline and (resolving or selection.forks) and not self._is_in_an_image:
            allowed = manifest.requires_python & pythons_of_pins(manifest, self.matrix)
            known = replace(base, python=start.target.python, platform=start.target.platform)
            assumed = with_interpreter(
                known, replace(manifest, requires_python=allowed), self.python
            )
            if assumed is not known:
                return self._load(assumed, groups, limits)
        if resolving:
            loaded = self._resolved(loaded, self._present(start.target, loaded.requests))
            return with_overwritten(loaded, start.target)
        if whole and not loaded.target.not_checked:
            return replace(loaded, target=as_whole(loaded.target, manifest, self.matrix))
        if start.resolved and not loaded.requests.wanted:
            is_all = not (manifest.unknown or manifest.unreadable)
            target = replace(
                loaded.target,
                complete=is_all,
                remarks=(*loaded.target.remarks, self._how_resolved()),
            )
            return replace(loaded, target=target, resolved=True, hedged=not is_all)
        return self._unresolved(loaded)

    def _install(self, step: Step, target: Target, earlier: LoadedInput | None) -> LoadedInput:
        """Predict one step of the recipe."""
        own = replace(
            self, manifest=step.manifest, step=step, earlier=earlier, always_resolves=False
        )
        own.manifest = replace(step.manifest, platforms=self.manifest.platforms)
        own.exclude_newer = step.as_of or self.exclude_newer
        if any(package.name == "python" for package in step.manifest.conda):
            target = with_stated_python(replace(target, python=None), step.manifest)
        return own._load(target, ())

    @property
    def _is_in_an_image(self) -> bool:
        """Whether it is a step of a Dockerfile, whose Python has nothing to do with this one."""
        return bool(self.step and self.manifest.platforms)

    def _with_conda(self, base: Target) -> LoadedInput:
        """The target with conda's packages: those that it would choose, or else those listed."""
        manifest, earlier = self.manifest, self.earlier
        if not manifest.conda:
            lines, solution = (earlier.conda_lines, earlier.solution) if earlier else ((), None)
            return LoadedInput(base, conda_lines=lines, solution=solution)
        from compat.predict.conda import CondaSolver, with_conda

        is_for_another = base.python and not allows_minor(manifest.requires_python, base.python)
        if self.offline or manifest.kind == "lock" or is_for_another:
            return with_conda(base, manifest, earlier, None, self.matrix)
        solver = CondaSolver(self.matrix, self.exclude_newer, self.progress, self.python)
        return with_conda(base, manifest, earlier, solver, self.matrix)

    def _present(self, target: Target, requests: Requests) -> Present:
        step, packages = self.step, target.packages
        if step and step.anew:
            return Present()
        upgraded = {"": (), "named": requests.wanted, "all": packages}[
            step.upgrades if step else ""
        ]
        fixed = [n for n, r in packages.items() if r.is_condas and self.manifest.conda_is_fixed]
        return Present(packages, upgraded, fixed)

    def _unresolved(self, loaded: LoadedInput) -> LoadedInput:
        target = with_ranges_narrowed(loaded.target, loaded.requests, self.matrix)
        found = (*loaded.problems, *range_constraints(target, self.matrix))
        return replace(loaded, target=target, problems=found)

    def _as_listed(
        self, start: LoadedInput, groups: Sequence[str], limits: Sequence[Entry]
    ) -> tuple[LoadedInput, Selection]:
        manifest, target = self.manifest, start.target
        with_outside = replace(manifest, entries=[*manifest.entries, *self._outside.entries])
        selection = select(with_outside, target, groups)
        requests = join_lines(
            (*selection.certain, *limits),
            locked=manifest.kind == "lock",
            generated=bool(manifest.regenerate),
            dropped=dropped_names(with_outside, selection),
        )
        vendors, present = (
            self.installer.vendors(target, self.matrix),
            self._present(target, requests),
        )
        releases = [
            listed_release(entry, manifest, vendors, self.matrix)
            for name, entry in requests.wanted.items()
            if not present.keeps(entry)
        ]
        unknown = [*target.not_checked, *manifest.unknown, *manifest.unknown_extras]
        unknown += _not_checked(manifest, selection, requests)
        target = replace(target.with_releases(*releases), not_checked=tuple(dict.fromkeys(unknown)))
        loaded = replace(
            start,
            target=target,
            path=manifest.documents[0].name,
            manifest=manifest,
            requests=requests,
            problems=(*start.problems, *self._problems(requests, target)),
            groups=tuple(groups),
            resolved=False,
        )
        return loaded, selection

    def _problems(self, requests: Requests, target: Target) -> Iterator[Constraint]:
        manifest = self.manifest
        yield from map(problems.unreadable, manifest.unreadable)
        yield from (problems.misspelt(*key) for key in manifest.misspelt)
        unmet = {line.name: (line, locked) for line, locked in unmet_lines(manifest)}
        yield from (problems.stale(manifest, *each) for each in unmet.values())
        named = manifest.conda or any(not entry.constraint_only for entry in manifest.entries)
        if not (named or manifest.unreadable or manifest.imagined):
            yield problems.no_packages(manifest.documents[0].name, manifest.documents[0].place(1))
        yield from (problems.contradiction(*pair) for pair in requests.contradictions)
        pythons = manifest.requires_python
        if pythons and target.python and not allows_minor(pythons, target.python):
            yield problems.wrong_python(pythons, target, manifest.documents[0].place(1))
        for name, entry in requests.wanted.items():
            if len(entry.specifier) > 1 and entry.specifier.to_range().is_empty:
                yield problems.empty_range(entry)
            release = target.packages[name]
            if lack := problems.missing_wheel(release, entry.files, target, self.matrix):
                yield lack

    def _can_resolve(self, start: LoadedInput, loaded: LoadedInput) -> bool:
        manifest, requests = self.manifest, loaded.requests
        if (
            self.offline
            or not (manifest.entries or manifest.imagined)
            or is_long_list(manifest, requests)
        ):
            return False
        if self._is_in_an_image and not loaded.target.python:
            return False
        # What conda brings in unlisted, pip would keep. Only conda's solver can tell what it is.
        of_conda = {name for name, release in start.target.packages.items() if release.is_condas}
        is_open = not (start.solution and start.solution.packages)
        return not (is_open and of_conda - requests.wanted.keys() - set(INSTALLERS))

    @cached_property
    def _resolver(self) -> Resolver:
        from compat.predict.resolver import Resolver

        return Resolver(
            self.manifest, self.installer, self.matrix, self.exclude_newer, self.progress
        )

    def _resolved(self, loaded: LoadedInput, present: Present) -> LoadedInput:
        target, requests = loaded.target, loaded.requests
        no_deps, hedged = bool(self.step and self.step.no_deps), False
        result = self._resolver.resolve(requests, target, present, no_deps=no_deps)
        if result.releases is None:
            remark = "not resolved, so judged as it is written"
            loaded = self._unresolved(loaded)
            target = loaded.target
        else:
            remark = self._how_resolved()
            target = target.with_releases(*result.releases)
            untold = {name for name in requests.wanted if target.packages[name].requires is None}
            hedged = bool(untold - result.absent or self.manifest.unknown)
            target = replace(target, complete=not (untold or hedged or self.manifest.unreadable))
            if not (self.step or (loaded.solution and loaded.solution.packages)):
                target = with_seed(target, requests, self.matrix)
        target = replace(
            target,
            remarks=(*target.remarks, remark),
            not_checked=(*target.not_checked, *self._outside.unknown, *result.not_checked),
        )
        contradicted = any(
            p.code == problems.CONTRADICTION and p.severity == "error" for p in loaded.problems
        )
        news = (
            p for p in result.problems if not (contradicted and p.code == problems.UNSATISFIABLE)
        )
        return replace(
            loaded,
            target=target,
            problems=(*loaded.problems, *news),
            resolved=result.releases is not None,
            hedged=hedged,
            unresolved=loaded.unresolved or result.releases is None,
            lacked=(*sorted(result.absent), *result.lacked),
        )

    def _how_resolved(self) -> str:
        settings = self.installer.resolver
        stated = [f"{key} = {value}" for key, value in settings.uv_options.items()]
        stated += dict.fromkeys(entry.location.file for entry in self._outside.entries)
        under = f", with {spelled(stated)}" if stated else ""
        return f"resolved as of {self.exclude_newer or 'today'}{under}"


def _not_checked(
    manifest: Manifest, selection: Selection, requests: Requests
) -> Iterator[NotChecked]:
    for place, reason, _ in manifest.unreadable:
        yield NotChecked(str(place), reason)
    for entry in selection.uncertain:
        if not entry.constraint_only and entry.name not in requests.wanted:
            reason = "whether its line applies depends on --python-version or --platform"
            yield NotChecked(entry.name, reason)
    for entry in requests.wanted.values():
        if entry.from_source and manifest.kind != "lock":
            yield NotChecked(entry.name, "it comes from source code, which is not fetched or built")
