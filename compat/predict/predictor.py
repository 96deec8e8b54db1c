"""A manifest as targets: one for each Python and platform, and for each choice of extras."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING

from compat.inputs.manifest import Entry, Manifest
from compat.inputs.neighbours import unmet_lines
from compat.knowledge.matrix import Matrix
from compat.model.constraint import Constraint
from compat.model.errors import CompatError
from compat.model.pythons import allows_minor
from compat.model.release import SEED
from compat.model.target import NotChecked, Target
from compat.model.text import spelled
from compat.predict import problems
from compat.predict.assume import pythons_of_pins, with_interpreter, with_stated_python
from compat.predict.installer import InstallerSettings, outside_lines
from compat.predict.listed import as_whole, is_long_list, is_whole, listed_release, with_seed
from compat.predict.loaded import LoadedInput, Requests
from compat.predict.ranges import range_constraints, with_ranges_narrowed
from compat.predict.requests import join_lines
from compat.predict.select import Selection, dropped_names, select

if TYPE_CHECKING:
    from compat.predict.resolver import Resolver

MOST_GROUPS = 100
_INSTALLERS = (SEED, "pip", "wheel")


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
        if self.python:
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
        return self._load(replace(target, packages={}, complete=False, remarks=()), groups, limits)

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
            or any(first[0] == second[0] for first, second in combinations(sources, 2))
            or len({self.matrix.family(name) for name in names}) < len(names)
        )

    def _load(
        self, base: Target, groups: Sequence[str], limits: Sequence[Entry] = ()
    ) -> LoadedInput:
        manifest = self.manifest
        loaded, selection = self._as_listed(base, groups, limits)
        whole = is_whole(manifest, loaded.requests, loaded.target, self.matrix)
        resolving = self.always_resolves or (not whole and self._can_resolve(loaded))
        if not self.offline and (resolving or selection.forks):
            allowed = manifest.requires_python & pythons_of_pins(manifest, self.matrix)
            assumed = with_interpreter(
                base, replace(manifest, requires_python=allowed), self.python
            )
            if assumed is not base:
                return self._load(assumed, groups, limits)
        if resolving:
            return self._resolved(loaded)
        if whole and not loaded.target.not_checked:
            return replace(loaded, target=as_whole(loaded.target, manifest, self.matrix))
        return self._unresolved(loaded)

    def _unresolved(self, loaded: LoadedInput) -> LoadedInput:
        target = with_ranges_narrowed(loaded.target, loaded.requests, self.matrix)
        found = (*loaded.problems, *range_constraints(target, self.matrix))
        return replace(loaded, target=target, problems=found)

    def _as_listed(
        self, base: Target, groups: Sequence[str], limits: Sequence[Entry]
    ) -> tuple[LoadedInput, Selection]:
        manifest = self.manifest
        with_outside = replace(manifest, entries=[*manifest.entries, *self._outside.entries])
        selection = select(with_outside, base, groups)
        requests = join_lines(
            (*selection.certain, *limits),
            locked=manifest.kind == "lock",
            generated=bool(manifest.regenerate),
            dropped=dropped_names(with_outside, selection),
        )
        target = base
        if manifest.conda:
            from compat.inputs.conda import with_conda_packages

            target = with_conda_packages(target, manifest.conda, self.matrix)
        vendors = self.installer.vendors(target, self.matrix)
        releases = [
            listed_release(e, manifest, vendors, self.matrix) for e in requests.wanted.values()
        ]
        unknown = [*manifest.unknown, *_not_checked(manifest, selection, requests)]
        target = replace(target.with_releases(*releases), not_checked=tuple(dict.fromkeys(unknown)))
        found = tuple(self._problems(requests, target))
        return LoadedInput(
            target, manifest.documents[0].name, manifest, requests, found, tuple(groups)
        ), selection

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

    def _can_resolve(self, loaded: LoadedInput) -> bool:
        manifest, requests = self.manifest, loaded.requests
        if (
            self.offline
            or not (manifest.entries or manifest.imagined)
            or is_long_list(manifest, requests)
        ):
            return False
        # What conda brings in unlisted, pip would keep. Only conda's solver could tell what it is.
        return not loaded.target.packages.keys() - requests.wanted.keys() - set(_INSTALLERS)

    @cached_property
    def _resolver(self) -> Resolver:
        from compat.predict.resolver import Resolver

        return Resolver(
            self.manifest, self.installer, self.matrix, self.exclude_newer, self.progress
        )

    def _resolved(self, loaded: LoadedInput) -> LoadedInput:
        target, requests = loaded.target, loaded.requests
        result, hedged = self._resolver.resolve(requests, target), False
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
            unresolved=result.releases is None,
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
