"""From the solver's choice to the changed target, and to changes that say why they are there."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from packaging.version import Version

from compat.judge.wording import to_finding
from compat.model.constraint import Constraint, Truth
from compat.model.graph import DependencyGraph, reachable
from compat.model.requirements import active_requirements
from compat.model.target import Target
from compat.model.versions import normalize_name, within
from compat.plan.clauses import identity
from compat.plan.outcome import Change
from compat.plan.search import Choice, Search
from compat.plan.space import Clause
from compat.plan.start import required_names

_CUDA_SUFFIX = re.compile(r"-cu\d+$")


def changed_target(search: Search, choice: Choice) -> tuple[Target, tuple[str, ...]]:
    """The target under a choice, and the packages that stay though nothing needs them now."""
    before = search.start.target
    releases = {}
    for name, option in choice.items():
        was = search.predecessor(name)
        releases[name] = option.release
        if option.candidate and was:
            chain, place = was.pulled_in_by, was.location
            # One more release from pip leaves conda's record as wrong as it was.
            conda = option.release.conda or (None if was.is_condas else was.conda)
            releases[name] = replace(
                option.release, extras=was.extras, pulled_in_by=chain, location=place, conda=conda
            )
    for want in search.request.wants:
        if release := releases.get(normalize_name(want.name)):
            extras = release.extras | {*map(normalize_name, want.extras)}
            releases[release.name] = replace(release, extras=extras)
    after = replace(before, packages=releases)

    tops = {n for n, r in before.packages.items() if not r.pulled_in_by} & search.start.roots
    tops -= search.start.followers
    were_needed = reachable(tops, before)
    asked = {normalize_name(want.name) for want in search.request.wants} | {*search.request.keep}
    added = set(releases) - set(before.packages)
    # What a release is not known to require, it may require as its predecessor did.
    untold = [r for r in releases.values() if r.requires is None or r.requires_partial]
    olds = filter(None, (search.predecessor(release.name) for release in untold))
    maybe = {name for old in olds for name in required_names(old, before)}
    needed = reachable(tops | asked | added | maybe, after)
    orphans = {name for name in were_needed - needed if name in releases}
    # A file never listed these. And a library for another CUDA has the files of its successor.
    stems = {_CUDA_SUFFIX.sub("", name) for name in added}
    vendor_build = any(option.candidate and option.candidate.index for option in choice.values())
    gone = {
        name
        for name in orphans
        if releases[name].pulled_in_by
        or _CUDA_SUFFIX.sub("", name) in stems
        or (vendor_build and name in search.start.followers)
    }
    gone -= reachable(set(releases) - gone, after)
    return after.without(*gone), () if untold else tuple(sorted(orphans - gone))


def describe_changes(
    search: Search, choice: Choice, after: Target, forward: Collection[str] = ()
) -> tuple[Change, ...]:
    """A choice's changes with their reasons, those that matter most first."""
    before = search.start.target
    changes, sharing = [], losing_files(search, after)
    for name in sorted({*before.packages, *after.packages}):
        old, new = before.packages.get(name), after.packages.get(name)
        candidate = choice[name].candidate if new else None
        if new is None or candidate:
            why = next(_reasons(search, after, name, forward))
            index, source = (candidate.index, candidate.from_source) if candidate else (None, False)
            was = None if old else search.predecessor(name)
            replaces = was if was and was.name not in after.packages else None
            changes.append(Change(name, old, new, why, index, source, replaces))
        elif name in search.start.reinstalled and before.interpreter:
            changes.append(Change(name, old, new, "the installed wheel is for another system"))
        elif name in sharing:
            changes.append(Change(name, old, new, f"it shares files with {sharing[name]}"))
    own = _users_own(search)
    marked = (replace(c, important=(c.replaces or c).name in own) for c in changes)
    return tuple(sorted(marked, key=lambda change: _rank(change, search)))


def _users_own(search: Search) -> set[str]:
    """The packages that the user asked for, as far as can be told."""
    start, request = search.start, search.request
    wanted = {name for want in request.wants for name in _names_for(search, want.name)}
    return {*wanted, *(request.ranges if request.resolved else start.roots - start.followers)}


def _names_for(search: Search, name: str) -> tuple[str, ...]:
    return (normalize_name(name), *search.matrix.relatives(normalize_name(name)))


def _rank(change: Change, search: Search) -> tuple[bool, ...]:
    """Replacements, the user's own and those at fault first; then additions, then removals."""
    was = change.old or change.replaces
    name = was.name if was else change.name
    suffers = name in search.faults.sufferers
    matters = bool(change.new) and (change.important or suffers)
    kind = (change.new is None, was is None, name in search.start.followers)
    return (not matters, *kind, not change.important, not suffers, not change.major)


def losing_files(search: Search, after: Target) -> dict[str, str]:
    """The packages that stay and need installing anew, each with the rival that goes."""
    before = search.start.target
    gone = before.packages.keys() - after.packages.keys() if before.installed else ()
    return {
        member: name
        for name in gone
        for member in search.matrix.rivals(name)
        if member in before.packages and member in after.packages
    }


def held_back(search: Search, after: Target) -> tuple[str, ...]:
    """The packages that a resolver, which takes the newest that is allowed, must be told of."""
    before = search.start.target.packages
    declared = DependencyGraph(after).dependents
    held = {name for name in after.packages if name not in before and name not in declared}
    changed = {
        n for n, r in after.packages.items() if n not in before or before[n].version != r.version
    }
    # What a replaced release kept in its range is free now.
    freed = {
        normalize_name(r.name)
        for n in changed & {*before}
        for r in active_requirements(before[n], after)
        if r.specifier
    }
    names = (changed | freed if search.request.resolved else changed) & {*after.packages}
    search.list_releases([search.space.packages[name] for name in names])
    for name in names:
        version, candidates = after.packages[name].version, search.space.packages[name].candidates
        allowed = (
            candidate.version
            for candidate in (candidates.usable if candidates else ())
            if not (candidate.version.is_prerelease or candidate.yanked or candidate.index)
            if all(within(candidate.version, r.specifier) for _, r in declared.get(name, ()))
        )
        newest = max(allowed, default=version)
        if newest != version and (name in changed or _would_conflict(search, after, name, newest)):
            held.add(name)
    return tuple(sorted(held))


def _would_conflict(search: Search, after: Target, name: str, version: Version | None) -> bool:
    """Whether a version of a package that the plan leaves alone would take part in a conflict."""
    options = search.space.packages[name].options
    moved = after.with_releases(next(o.release for o in options if o.release.version == version))
    return any(constraint.origin != "declared" for constraint in _violated(search, moved, name))


def _is_about(clause: Clause, state: Target) -> bool:
    if clause.owner is None:
        return True
    present = state.packages.get(clause.owner.release.name)
    return present is not None and present.version == clause.owner.release.version


def _reasons(search: Search, after: Target, name: str, forward: Collection[str]) -> Iterator[str]:
    """The reasons for a change, the most telling first."""
    before = search.start.target
    old, new = before.packages.get(name), after.packages.get(name)
    if new is None:
        heirs = (r for r in after.packages.values() if search.predecessor(r.name) is old)
        yield from (f"{heir.name} takes its place" for heir in heirs)
        if name in search.start.followers:
            vendors = (
                r for r in after.packages.values() if r.index and r != before.packages.get(r.name)
            )
            yield from (f"{release} brings the libraries that it needs" for release in vendors)
        yield "nothing requires it any more"
    for want in search.request.wants:
        met = old and old.version and within(old.version, want.specifier)
        if normalize_name(want.name) == name and not met:
            yield f"you want {want}"
    if name in search.start.unavailable:
        yield f"{old} has no wheel for this target"
    was = search.predecessor(name)
    # What the old release required went because of this change, so it is no reason for it.
    dropped = (before.packages.get(n) for n in required_names(old, before)) if old else ()
    kept = (release for release in dropped if release and release.name not in after.packages)
    without = after.with_releases(old, *kept) if old else after.without(name)
    constraints = list(_violated(search, without, name))
    # What was carried over from other releases says nothing of those that have been checked.
    for constraint in _violated(search, before, was.name if was else name, assumed=False):
        # If another change ends it, this one is there for what it would otherwise break.
        if not (old and constraints) or identity(constraint) in map(identity, constraints):
            yield _words(constraint, before)
    if old is None:
        yield from _requirers(after, name)
    for constraint in constraints:
        if constraint.origin == "declared" and constraint.terms[0].subject == name:
            # It held in place a package that was at fault.
            held = constraint.terms[1].subject
            if any(_violated(search, before, held)):
                wanted = getattr(constraint.terms[1], "versions", "")
                yield f"{old} requires {held}{wanted}, which cannot stay"
    yield from (
        _words(constraint, without)
        for constraint in constraints
        if constraint.terms[0].subject != name
    )
    if name in forward:
        yield "the newest release that fits"
    yield from (_words(constraint, without) for constraint in constraints)
    yield from _requirers(after, name)
    yield "it goes with the other changes"


def _words(constraint: Constraint, state: Target) -> str:
    return to_finding(constraint, state).message


def _violated(
    search: Search, state: Target, name: str, assumed: bool = True
) -> Iterator[Constraint]:
    """What would be wrong in that state because of the package. Errors come first."""
    clauses = (c for c in search.space.clauses if _is_about(c, state) and name in c.names)
    clauses = (clause for clause in clauses if assumed or not clause.assumed)
    for clause in sorted(clauses, key=lambda c: (c.price is not None, c.assumed)):
        constraint = clause.constraint
        if constraint and not clause.conditional and constraint.truth(state) is Truth.TRUE:
            yield constraint


def _requirers(after: Target, name: str) -> Iterator[str]:
    for release, requirement in reversed(DependencyGraph(after).dependents.get(name, [])):
        yield f"{release} requires {name}{requirement.specifier}"
