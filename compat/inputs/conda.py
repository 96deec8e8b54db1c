"""conda's packages as distributions, as the Python, and as parts of the machine."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import translate

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compat.knowledge.matrix import Matrix
from compat.model.release import Location, Release
from compat.model.target import Target
from compat.model.versions import minor, normalize_name, parse_version

_FOR_PYTHON = re.compile(r"py(?:\d|h|_)|(?<![a-z])cp3\d")
_PYTHON = re.compile(r"py(?:([23])\.?(\d{1,2}))(?!\d)")
# `cuda11.8`, `cuda10.1.243`, and without a dot `cu118`, `cuda112` and `cu92`.
_CUDA = re.compile(r"(?<![a-z])cu(?:da)?(?:(\d{1,2}\.\d)|(1\d|[789])(\d)(?![\d.]))")
_CUDNN = re.compile(r"cudnn(\d{1,2}(?:\.\d{1,2}){0,2})")
_ROCM = re.compile(r"rocm(\d{1,2}\.\d)")
_CPU = re.compile(r"(?:^|_)cpu")


@dataclass(frozen=True)
class CondaPackage:
    """A row of `conda list`, or a dependency in an environment file."""

    name: str
    version: str = ""  # Empty unless it is exact.
    build: str = ""
    channel: str = ""
    location: Location | None = None
    allowed: SpecifierSet | None = None

    @property
    def from_pip(self) -> bool:
        return self.build in ("pypi_0", "<pip>", "dev_0") or self.channel in ("pypi", "<develop>")


def distribution_name(conda_name: str, matrix: Matrix) -> str:
    """`torch` for `pytorch`; most names are the same in both worlds."""
    name = normalize_name(conda_name)
    return matrix.conda.names.get(name, name)


def conda_release(package: CondaPackage, matrix: Matrix) -> Release | None:
    """The distribution that a conda package installs, or None if it installs none."""
    release = Release(
        normalize_name(package.name),
        parse_version(package.version),
        package.allowed,
        location=package.location,
    )
    if package.from_pip:
        return release
    if _installs_no_distribution(package, matrix):
        return None
    name = distribution_name(package.name, matrix)
    facts = _build_facts(package.build)
    if facts.get("accelerator") == "cpu" and not any(
        "accelerator" in r.facts for r in matrix.rows(name)
    ):
        facts = {}  # Nobody expects it to use the GPU.
    return replace(release, name=name, custom_build=True, facts=facts)


def _installs_no_distribution(package: CondaPackage, matrix: Matrix) -> bool:
    patterns = matrix.conda.not_distributions
    known = matrix.remember("conda", "", lambda: re.compile("|".join(map(translate, patterns))))
    if package.name.startswith("_") or known.fullmatch(normalize_name(package.name)):
        return True
    # The build string of whatever is installed into site-packages names a Python.
    return (
        bool(package.build) and "*" not in package.build and not _FOR_PYTHON.search(package.build)
    )


def _build_facts(build: str) -> dict[str, str]:
    facts = {}
    if cuda := _CUDA.search(build):
        facts = {"accelerator": "cuda", "cuda": cuda[1] or f"{cuda[2]}.{cuda[3]}"}
    elif rocm := _ROCM.search(build):
        facts = {"accelerator": "rocm", "rocm": rocm[1]}
    elif build.startswith("gpu_py"):
        facts = {"accelerator": "cuda"}
    elif _CPU.search(build):
        facts = {"accelerator": "cpu"}
    if cudnn := _CUDNN.search(build):
        facts["cudnn"] = cudnn[1]
    return facts


def with_conda_packages(target: Target, packages: Iterable[CondaPackage], matrix: Matrix) -> Target:
    """A target with these packages, and the Python, platform and toolkit where it has none."""
    packages = list(packages)
    own = [package for package in packages if not package.from_pip]
    # pip runs last, and overwrites what conda installed.
    in_order = sorted(packages, key=lambda package: package.from_pip)
    found = filter(None, (conda_release(package, matrix) for package in in_order))
    releases = (_as_selected(release, own, matrix) for release in found)
    givers = matrix.conda.machine
    machine = replace(
        target.machine,
        cuda=target.machine.cuda or _version_of(givers.get("cuda", ()), own),
        cudnn=target.machine.cudnn or _version_of(givers.get("cudnn", ()), own),
    )
    if machine != target.machine and not (target.machine.cuda or target.machine.cudnn):
        machine = replace(machine, from_packages=True)
    return replace(
        target.with_releases(*releases),
        python=target.python or _version_of(["python"], own) or _python_of_builds(own),
        platform=target.platform or _platform(own, matrix),
        machine=machine,
    )


def _as_selected(release: Release, packages: Sequence[CondaPackage], matrix: Matrix) -> Release:
    """A release with the CUDA that another line selects, where its build string names none."""
    selectors = matrix.conda.selectors.get(release.name, ())
    if not release.custom_build or any(package.name == "cpuonly" for package in packages):
        return release
    if "accelerator" not in release.facts and (cuda := _version_of(selectors, packages)):
        release = replace(release, facts={"accelerator": "cuda", "cuda": minor(cuda)})
    if selectors and "cuda" in release.facts:  # conda installs that CUDA's libraries with it.
        release = replace(release, facts={**release.facts, "libraries": "bundled"})
    return release


def _version_of(names: Sequence[str], packages: Sequence[CondaPackage]) -> Version | None:
    """The version of the first of these packages that is there; `=11.8` counts as 11.8."""
    for name in names:
        for package in packages:
            if package.name.lower() == name:
                prefixes = (s.version for s in package.allowed or () if s.operator == "==")
                text = package.version or next(prefixes, "").removesuffix(".*")
                if (version := parse_version(text)) and len(version.release) > 1:
                    return version
    return None


def _python_of_builds(packages: Sequence[CondaPackage]) -> Version | None:
    named = {f"{m[1]}.{m[2]}" for package in packages if (m := _PYTHON.search(package.build))}
    return Version(named.pop()) if len(named) == 1 else None


def _platform(packages: Sequence[CondaPackage], matrix: Matrix) -> str | None:
    signs = matrix.conda.platforms
    named = {signs[name] for p in packages if (name := normalize_name(p.name)) in signs}
    return named.pop() if len(named) == 1 else None
