"""What a plan rests on that could not be checked."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from packaging.version import Version

from compat.catalog.candidates import Candidate
from compat.index.options import is_page
from compat.model.target import Target
from compat.plan.devices import device_notes
from compat.plan.outcome import Change
from compat.plan.search import Search


def notes_on(
    search: Search,
    changes: Sequence[Change],
    candidates: Mapping[str, Candidate],
    after: Target,
    unread: Sequence[str],
    thorough: bool,
) -> Iterator[str]:
    """`unread` are the candidates whose files were not read, as none are unless `thorough`."""
    for change in changes:
        yield from device_notes(change, after, search.matrix)
    for name, candidate in candidates.items():
        release, newest = after.packages[name], search.matrix.releases(name).newest
        if candidate.index and is_page(candidate.index):
            yield f"{release} is the build that its makers list at {candidate.index}"
        elif candidate.index:
            yield f"{release} may bring libraries of its own from {candidate.index}"
        elif release.requires is None:
            yield f"{release} does not tell its requirements without being built"
        elif release.requires_partial:
            yield f"of the requirements of {release}, only those in the matrix were checked"
        if candidate.yanked:
            yield f"{release} was withdrawn (yanked) by its makers"
        if candidate.version.is_prerelease:
            yield f"{release} is a pre-release"
        if newest and Version(candidate.version.public) > newest:
            yield f"{release} is newer than anything that the matrix has verified ({newest})"
    if unread and not thorough:
        yield "this plan's wheels were not read; put it first with --route to have them checked"
    elif unread:
        yield f"the files of {', '.join(sorted(unread))} were not read"
    if not after.complete:
        yield "packages that are not listed are left to the installer"
    if lacks := sorted({*search.start.lacks, *search.lacks}):
        yield f"the index gave no full answer for {', '.join(lacks)}"
