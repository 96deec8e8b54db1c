"""Decide the terms that no install changes: Python, platform, machine and needs."""

from __future__ import annotations

from collections.abc import Sequence

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compat.model.constraint import Given, Truth
from compat.model.pythons import full_python
from compat.model.remedy import Bounds
from compat.model.target import Target
from compat.model.versions import opposite_bounds, within

_LABELS = {"python": "Python", "cuda": "CUDA", "cudnn": "cuDNN", "rocm": "ROCm"}


def version_given(
    subject: str, versions: SpecifierSet, target: Target, *, outside: bool = False
) -> Given:
    """The version of Python, or of a part of the machine, is in (or `outside`) a range."""
    version: Version | None
    version = target.python if subject == "python" else getattr(target.machine, subject)
    if version is None:
        option = "python-version" if subject == "python" else subject
        lack = "not detected, and no" if target.interpreter else "no"
        return Given(subject, Truth.UNKNOWN, f"{lack} --{option} given")
    compared = full_python(version) if subject == "python" else version
    holds = Truth.of(within(compared, versions) != outside)
    if subject == "python" and not outside and len(version.release) < 3:
        # A finding that came or went with a patch release is not certain of a bare `3.11`.
        holds = holds if within(version, versions) == (holds is Truth.TRUE) else Truth.PARTLY
    ranges = [str(versions)] if outside else opposite_bounds(versions)
    remedy = Bounds.of(subject, ranges[0]) if ranges else None
    return Given(subject, holds, f"{_LABELS.get(subject, subject)} {version}", remedy)


def platform_given(platforms: Sequence[str], target: Target) -> Given:
    if target.platform is None:
        return Given("platform", Truth.UNKNOWN, "no --platform given")
    return Given("platform", Truth.of(target.platform in platforms), target.platform)


def gpu_need_given(target: Target) -> Given:
    return Given("need", Truth.of(target.needs.gpu), "a GPU")


def size_need_given(limit: int, target: Target) -> Given:
    elements = target.needs.tensor_elements or 0
    return Given("need", Truth.of(elements > limit), f"{elements:,} elements")
