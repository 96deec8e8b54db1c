"""Which published file tells what a release would install on a target, and reading it."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from packaging.version import Version

from compat.index.client import Index
from compat.index.listing import File, best_of
from compat.index.sdists import Sdist, read_sdist
from compat.index.wheels import Wheel, read_wheel
from compat.model.modules import FOR_ONE_PYTHON, extension_suffixes, is_extension
from compat.model.release import Release
from compat.model.tags import misfit
from compat.model.target import Target

_VERSION_FILES = ("version.py", "_version.py", "version_info.py")


class Reading(NamedTuple):
    """What was read of a release."""

    wheel: Wheel | None = None  # None: only building it would tell what it installs.
    sdist: Sdist | None = None  # Where that is all that there is of it.


def files_of(index: Index, release: Release) -> tuple[File, ...]:
    """A release's files. Those of a vendor's build that the index lacks are the plain build's."""
    assert release.version
    own = index.files_of(release.name, release.version)
    if own or not release.variant:
        return own
    return index.files_of(release.name, Version(release.version.public))


def read_release(
    index: Index, release: Release, files: tuple[File, ...], target: Target
) -> Reading:
    """Read the file that would be installed, or a wheel of the same sources. There must be one."""
    best, wheels = best_of(files, target), [file for file in files if file.is_wheel]
    if not wheels:
        sdist = read_sdist(index, best or files[0], release.name)
        return Reading(sdist.as_wheel(), sdist)
    fits = best is not None and best.is_wheel
    file = best if best and fits else max(wheels, key=lambda wheel: _likeness(wheel, target))
    wheel = read_wheel(index, file)
    if release.variant and Version(file.version_text) != release.version:
        wheel = replace(_without_its_version(wheel), is_sibling=fits and not release.custom_build)
    elif fits and not release.custom_build:
        return Reading(wheel)
    return Reading(_borrowed(wheel, target) if not fits else replace(wheel, borrowed=True))


def _likeness(file: File, target: Target) -> tuple[bool, bool, int, str]:
    tags, python = [file.tag or ""], (file.tag or "").partition("-")[0]
    on_platform = misfit(tags, replace(target, python=None)) is None
    return on_platform, "py3" in python or python.startswith("cp3"), len(python), python


def _without_its_version(wheel: Wheel) -> Wheel:
    """Return the wheel without the source of its version module, which describes another build."""
    named = [n for n in wheel.sources if n.count("/") == 1 and n.split("/")[1] in _VERSION_FILES]
    sources = {name: packed for name, packed in wheel.sources.items() if name not in named}
    return replace(wheel, sources=sources, others=[*wheel.others, *(f"{n}c" for n in named)])


def _borrowed(wheel: Wheel, target: Target) -> Wheel:
    """A wheel for another system, with its extension modules named as the target's would be."""
    assert target.python and target.platform
    suffix = extension_suffixes(target.python, target.platform)[0]

    def renamed(name: str) -> str:
        stem = FOR_ONE_PYTHON.sub("", name).removesuffix(".so").removesuffix(".pyd")
        return stem.removesuffix(".abi3") + suffix if is_extension(name) else name

    natives = {renamed(name): span for name, span in wheel.natives.items()}
    # A module may be named as a library is, as Triton's `libtriton` is.
    either = [f"{n[:-3]}.pyc" for n in natives if n.endswith(".so") and not is_extension(n)]
    return replace(wheel, natives=natives, others=[*wheel.others, *either], borrowed=True)
