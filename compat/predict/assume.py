"""The Python and platform that a file is for, where no option states them."""

from __future__ import annotations

import os
import sys
from dataclasses import replace
from functools import cache

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compat.inputs.manifest import Manifest
from compat.inputs.python_version import python_version_in
from compat.knowledge.matrix import Matrix
from compat.model.errors import CompatError
from compat.model.pythons import allows_minor, pythons_in
from compat.model.target import Target
from compat.model.text import STDIN, spelled
from compat.model.versions import ANY_VERSION, minor, parse_specifier


def with_file_platform(target: Target, manifest: Manifest) -> Target:
    """The target on a platform that the file is for. An image or a lock may fix the Python."""
    platforms, remarks = manifest.platforms, target.remarks
    is_locked = manifest.kind == "lock" and any(p.name == "python" for p in manifest.conda)
    if is_locked or (manifest.recipe and platforms and manifest.python):
        target = replace(target, python=manifest.python)
    if not platforms or target.platform in platforms:
        return target
    if target.platform:
        remarks += (f"it is not for {target.platform}",)
    elif platforms[1:] and not manifest.recipe:
        remarks += (f"also for {spelled(platforms[1:])}, which --platform chooses",)
    return replace(target, platform=platforms[0], remarks=remarks)


def with_stated_python(target: Target, manifest: Manifest) -> Target:
    """The Python that the file names, or the .python-version beside it."""
    if target.python:
        return target
    allowed = pythons_in(manifest.requires_python) if manifest.requires_python else []
    if python := manifest.python or (allowed[0] if len(allowed) == 1 else None):
        return replace(target, python=python)
    if manifest.platforms or any(package.name == "python" for package in manifest.conda):
        return target
    name = manifest.documents[0].name
    beside = os.path.join(os.path.dirname(name), ".python-version")
    python = None if name == STDIN else python_version_in(beside)
    if python is None or not allows_minor(manifest.requires_python, python):
        return target
    return replace(target, python=python, remarks=(*target.remarks, "Python from .python-version"))


def pythons_of_pins(manifest: Manifest, matrix: Matrix) -> SpecifierSet:
    """The Pythons that a generated file can be for: those that its pins in the matrix allow."""
    allowed = SpecifierSet()
    if manifest.regenerate:
        for entry in manifest.entries:
            if entry.pin and not (entry.marker or entry.group):
                published = matrix.releases(entry.name).get(entry.pin)
                allowed &= parse_specifier((published and published.python) or "") or ANY_VERSION
    return allowed


def with_interpreter(target: Target, manifest: Manifest, chosen: str | None) -> Target:
    """What is still unknown, taken from `--python` or else from the active interpreter."""
    lacking = [name for name in ("Python", "platform") if not getattr(target, name.lower())]
    if not lacking:
        return target
    python, platform = _interpreter(chosen)
    origin = chosen or "the active interpreter"
    remark = f"{' and '.join(lacking)} assumed from {origin}"
    allowed = pythons_in(manifest.requires_python)
    if not (target.python or chosen or allows_minor(manifest.requires_python, python)) and allowed:
        python = min(allowed, key=lambda other: abs(other.minor - python.minor))
        remark = f"{' and '.join(lacking)} assumed: the nearest to {origin} that the file allows"
    elif not chosen and manifest.requires_python:
        python = Version(minor(python))  # The file may ask for a later patch release.
    return replace(
        target,
        python=target.python or python,
        platform=target.platform or platform,
        remarks=(*target.remarks, remark),
    )


def _interpreter(chosen: str | None) -> tuple[Version, str]:
    from compat.installed.locate import find_python

    try:
        executable, source = find_python(chosen)
    except CompatError:
        if chosen:
            raise
        return _probe(sys.executable)
    if chosen or source != ".venv":
        return _probe(executable)
    # The working folder's .venv may have come with an untrusted project, so it is not started.
    python, platform = _probe(sys.executable)
    return python_version_in(".venv/pyvenv.cfg", r"(?m)^version(?:_info)? *= *") or python, platform


@cache
def _probe(executable: str) -> tuple[Version, str]:
    from compat.installed.interpreter import probe

    probed = probe(executable)
    return probed.version, probed.platform
