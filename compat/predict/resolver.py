"""From a file's requests to the releases that would be installed."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from packaging.version import Version

from compat.catalog.candidates import Candidate
from compat.index.client import Index
from compat.index.errors import IndexUnavailable
from compat.inputs.manifest import Entry, Manifest
from compat.knowledge.matrix import Matrix
from compat.model.constraint import Constraint
from compat.model.graph import DependencyGraph, chains
from compat.model.release import Release
from compat.model.target import NotChecked, Target
from compat.model.versions import parse_requirement
from compat.predict import problems
from compat.predict.indexes import PackageIndexes
from compat.predict.installer import InstallerSettings
from compat.predict.loaded import Requests
from compat.predict.states import Present
from compat.predict.uv import Unsatisfiable, choose
from compat.predict.view import View


@dataclass
class Resolution:
    releases: list[Release] | None = None  # None: there is none, and the other fields say why.
    problems: list[Constraint] = field(default_factory=list)
    not_checked: list[NotChecked] = field(default_factory=list)
    absent: set[str] = field(default_factory=set)  # Those of the file's lines that no index has.
    lacked: tuple[str, ...] = ()  # What they require, and no index has.


class Resolver:
    """Resolves one file for any number of targets, which share what was fetched."""

    def __init__(
        self,
        manifest: Manifest,
        installer: InstallerSettings,
        matrix: Matrix,
        exclude_newer: str | None,
        progress: Callable[[str], None],
    ) -> None:
        self._options, self._matrix = manifest.indexes, matrix
        self._exclude_newer, self._progress = exclude_newer, progress
        self._sources = PackageIndexes(manifest, installer, exclude_newer)

    def resolve(
        self, requests: Requests, listed: Target, present: Present, *, no_deps: bool = False
    ) -> Resolution:
        """Resolve the requests. `listed` is the target with the packages that the file names."""
        view = View(self._sources, self._options, requests, listed, self._matrix, present)
        result = Resolution()
        try:
            self._set_aside(view, requests, result)
            wanted = [e for name, e in requests.wanted.items() if name not in view.provided]
            limits, pre = requests.limits.values(), self._options.pre
            chosen = choose(
                view,
                wanted,
                limits,
                listed,
                pre=pre,
                no_deps=no_deps,
                installer=self._sources.installer,
                progress=self._progress,
            )
            releases = [
                self._release(view, requests, listed, name, *chosen[name]) for name in chosen
            ]
        except Unsatisfiable as error:
            words = set(re.findall(r"[a-z0-9][a-z0-9-]*", str(error)))
            unknown = sorted(words & view.absent - requests.wanted.keys())
            result.lacked = tuple(unknown)
            if self._lacks_an_index():
                result.not_checked.append(
                    _unresolved("the indexes that could be reached cannot satisfy them")
                )
            elif unknown and not self._sources.vendor_answers:
                # A vendor's index, which is not asked, may have it.
                needed = not view.vendors.may_serve("")
                result.not_checked.append(_unresolved(f"{unknown[0]} is not on the index", needed))
            elif unasked := sorted(words & _from_elsewhere(requests, result)):
                reason = f"what goes with {requests.wanted[unasked[0]]} is on its own index"
                result.not_checked.append(_unresolved(reason))
            else:
                involved = [entry for entry in wanted if entry.name in words] or wanted
                result.problems.append(problems.unsatisfiable(involved, str(error), listed))
                result.not_checked.append(_unresolved("the requirements cannot all be met"))
        except IndexUnavailable as error:
            result.not_checked.append(_unresolved(str(error), needed=True))
        else:
            kept = {r.name: r for r in releases if view.installed(r.name, r.version)}
            result.releases = [kept.get(r.name, r) for r in _traced(releases, requests, listed)]
            self._review(view, result, listed)
        finally:
            self._sources.close()
        result.not_checked += self._sources.unasked.values()
        return result

    def _lacks_an_index(self) -> bool:
        return any(item.needed for item in self._sources.unasked.values())

    def _is_served(self, view: View, entry: Entry, candidate: Candidate) -> bool:
        """Whether a pin is on an index that is named. The matrix answers for a vendor's."""
        is_local = entry.pin and entry.pin.local
        unnamed = is_local and candidate.borrowed and not view.vendors.may_serve(entry.index)
        return bool(candidate.files) and not unnamed

    def _set_aside(self, view: View, requests: Requests, result: Resolution) -> None:
        """Report the lines that the index lacks, and go on without them: the rest can be judged."""
        entries = [entry for name, entry in requests.wanted.items() if name not in view.provided]
        entries = [entry for entry in entries if not view.installed(entry.name)]
        listings = Index.each(view.candidates, (entry.name for entry in entries))
        for entry, candidates in zip(entries, listings, strict=True):
            if isinstance(candidates, IndexUnavailable):
                raise candidates
            if entry.name in view.absent and not entry.pin:
                view.provided.add(entry.name)
            elif entry.url or not entry.pin or self._is_served(view, entry, *candidates.values()):
                continue
            result.absent.add(entry.name)
            vendor = self._sources.vendor_answers
            elsewhere = self._lacks_an_index() or (
                view.vendors.may_serve(entry.index) and not vendor
            )
            if elsewhere or (entry.pin and (entry.pin.local or entry.pin.is_devrelease)):
                reason = f"{entry} is on no index that was asked, so its own files are unknown"
                result.not_checked.append(NotChecked(entry.name, reason))
                continue
            published = view.published[entry.name]
            private = not (published or vendor or self._matrix.releases(entry.name))
            result.problems.append(
                problems.not_on_index(entry, self._exclude_newer, published, private=private)
            )

    def _release(
        self,
        view: View,
        requests: Requests,
        listed: Target,
        name: str,
        version: Version,
        extras: frozenset[str],
    ) -> Release:
        if kept := view.installed(name, version):
            return replace(kept, extras=kept.extras | extras)
        found, entry = view.metadata(name, version), requests.get(name)
        own = Release(name, None, entry.specifier if entry else None)
        if name in requests.wanted and not view.installed(name):
            own = listed.packages[name]
        return replace(
            own,
            version=version,
            extras=extras,
            requires=found.requires,
            requires_partial=view.candidates(name)[version].borrowed or _names_url(found.requires),
            requires_python=found.requires_python,
            custom_build=own.custom_build
            or view.vendors.is_unknown(name, version, requests.index_of(name)),
        )

    def _review(self, view: View, result: Resolution, target: Target) -> None:
        """Note the chosen releases that have no fitting wheel, or unknown requirements."""
        for release in result.releases or ():
            if view.installed(release.name, release.version):
                continue
            candidate = view.candidates(release.name)[release.version or Version("0")]
            if release.requires is None and candidate.files:
                reason = f"only a build would tell what the sdist of {release} requires"
                result.not_checked.append(NotChecked(release.name, reason))
            names = (
                [] if candidate.borrowed or release.tags else [f.filename for f in candidate.files]
            )
            if problem := problems.missing_wheel(release, names, target, self._matrix):
                result.problems.append(problem)


def _from_elsewhere(requests: Requests, result: Resolution) -> set[str]:
    """Return the pinned nightly or tagged pre-releases that no index has.

    Their dependencies are probably on the same missing index.
    """
    pins = ((name, requests.wanted[name].pin) for name in result.absent)
    return {name for name, pin in pins if pin and pin.is_prerelease and (pin.local or pin.dev)}


def _unresolved(reason: str, needed: bool = False) -> NotChecked:
    return NotChecked(problems.UNLISTED, f"only the file's own lines were judged: {reason}", needed)


def _names_url(requires: tuple[str, ...] | None) -> bool:
    """Whether any requirement is a URL, which is not followed."""
    with_at = (parse_requirement(line) for line in requires or () if "@" in line)
    return any(requirement and requirement.url for requirement in with_at)


def _traced(releases: list[Release], requests: Requests, target: Target) -> list[Release]:
    """Each transitive release with the chain that pulls it in, and that chain's line."""
    graph = DependencyGraph(replace(target, packages={r.name: r for r in releases}))
    above = chains(requests.wanted, graph.dependencies)

    def trace(release: Release) -> Release:
        if not (chain := above.get(release.name)):
            return release
        line: Entry = requests.limits.get(release.name) or requests.wanted[chain[0]]
        return replace(release, pulled_in_by=chain, location=line.location)

    return [*map(trace, releases)]
