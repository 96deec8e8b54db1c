"""The versions of glibc and libstdc++ that native files demand."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import cache

from packaging.version import Version

from compat.binary.bounded import MalformedBinary
from compat.binary.elf import Elf
from compat.evidence.native.failures import MOST_EVIDENCE, NativeFailure
from compat.evidence.native.libraries import NativeFile, NativeFiles
from compat.model.constraint import Constraint, Given, PackageTerm, Truth
from compat.model.tags import misfit
from compat.model.target import Target
from compat.model.versions import parse_version

_CPP_LIBRARY = "libstdc++.so.6"


def _newest(tags: list[str], prefix: str) -> Version | None:
    numbers = (tag.removeprefix(prefix) for tag in tags if tag.startswith(prefix))
    return max(filter(None, map(parse_version, numbers)), default=None)


def system_failures(libraries: NativeFiles, target: Target) -> Iterator[NativeFailure]:
    @cache
    def offered(path: str) -> Version | None:
        try:
            with libraries.contents.disk.mapped(path) as data:
                return _newest(Elf(data).version_definitions(), "GLIBCXX_")
        except (OSError, ValueError, MalformedBinary):
            return None

    everywhere = list(libraries.outside(_CPP_LIBRARY))
    everywhere += (path for path in libraries.by_path if os.path.basename(path) == _CPP_LIBRARY)

    def newest_cpp(file: NativeFile) -> Version | None:
        """Which copy is loaded depends on what was imported first, so the best one is assumed."""
        near = (os.path.join(folder, _CPP_LIBRARY) for folder in libraries.folders_of(file))
        return max(filter(None, map(offered, (*everywhere, *near))), default=None)

    for owner, own in libraries.by_owner.items():
        glibc, cpp = {}, {}
        for file in own:
            tags = [tag for each in file.version_needs.values() for tag in each]
            has, needs = target.machine.glibc, _newest(tags, "GLIBC_")
            if has and needs and needs > has:
                glibc[file] = needs, has
            needs = _newest(file.version_needs.get(_CPP_LIBRARY, []), "GLIBCXX_")
            if needs and (has := newest_cpp(file)) and needs > has:
                cpp[file] = needs, has
        # Where the wheel's tag says so too, that is reported already.
        if glibc and misfit(target.packages[owner].tags, target) != "glibc":
            yield _too_old("glibc", "GLIBC", glibc, libraries, target)
        if cpp:
            yield _too_old("libstdc++", "GLIBCXX", cpp, libraries, target)


def _too_old(
    subject: str,
    tag: str,
    short: dict[NativeFile, tuple[Version, Version]],
    libraries: NativeFiles,
    target: Target,
) -> NativeFailure:
    owner = next(iter(short)).owner
    needs, has = max(short.values())
    seen = (f"{libraries.contents.shown(f.path)} needs {tag}_{n}" for f, (n, _) in short.items())
    constraint = Constraint(
        terms=(
            PackageTerm.exactly(target.packages[owner]),
            Given(subject, Truth.TRUE, f"{tag}_{has}"),
        ),
        code=f"{owner}/{tag.lower()}",
        severity="error",
        origin="binary",
        basis="inspected",
        message=f"{{{owner}}} needs {tag}_{needs}, and this {subject} ends at {{{subject}}}",
        why="It was built on a newer system, and the loader refuses it here.",
        advice=(f"a {subject} that has {tag}_{needs}", f"a build of {owner} for an older system"),
        evidence=tuple(seen)[:MOST_EVIDENCE],
        cause=subject,
    )
    return NativeFailure(constraint, list(short), len(libraries.by_owner[owner]))
