"""conda's packages as distributions, as the Python, and as parts of the machine."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import translate

from packaging.version import Version

from compat.knowledge.from_listings import OVERWROTE
from compat.knowledge.matrix import Matrix
from compat.model.conda import match_spec
from compat.model.constraint import Constraint, PackageTerm
from compat.model.machine import Library, Machine
from compat.model.release import INSTALLERS, CondaPackage, Facts, Release
from compat.model.target import Target
from compat.model.versions import minor, normalize_name, parse_version, within

_FOR_PYTHON = re.compile(r"py(?:\d|h|_)|(?<![a-z])cp3\d")
_ON_PYTHON = re.compile(r"python(?![\w.-])")
_PYTHON = re.compile(r"py(?:([23])\.?(\d{1,2}))(?!\d)")
# `cuda11.8`, `cuda10.1.243`, and without a dot `cu118`, `cuda112` and `cu92`.
_CUDA = re.compile(r"(?<![a-z])cu(?:da)?(?:(\d{1,2}\.\d)|(1\d|[789])(\d)(?![\d.]))")
_CUDNN = re.compile(r"cudnn(\d{1,2}(?:\.\d{1,2}){0,2})")
_ROCM = re.compile(r"rocm(\d{1,2}\.\d{1,2})")
_CPU = re.compile(r"(?:^|_)cpu")


def distribution_name(conda_name: str, matrix: Matrix) -> str:
    """`torch` for `pytorch`; most names are the same in both worlds."""
    name = normalize_name(conda_name)
    return matrix.conda.names.get(name, name)


def conda_name(distribution: str, matrix: Matrix) -> str:
    """conda's name for a distribution. One such as `dask-core` is only a part of `dask`."""
    aliases = (alias for alias, meant in matrix.conda.names.items() if meant == distribution)
    return next((a for a in aliases if not a.startswith(f"{distribution}-")), distribution)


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
    name = package.distribution or distribution_name(package.name, matrix)
    facts = _build_facts(package.build)
    if facts.get("accelerator") == "cpu" and not any(
        "accelerator" in r.facts for r in matrix.rows(name)
    ):
        facts = {}  # Nobody expects it to use the GPU.
    chain = tuple(other for other in package.pulled_in_by if other != name)
    release = replace(release, name=name, pulled_in_by=chain, custom_build=True, conda=package)
    return replace(release, facts={**facts, **_code_facts(package, facts, matrix)})


def conda_requirements(package: CondaPackage, matrix: Matrix) -> Iterator[tuple[str, str]]:
    """Each distribution that a conda package depends on, with the range that it allows."""
    for needed in filter(None, map(match_spec, package.depends or ())):
        if not _is_no_distribution(needed.name, matrix):
            yield distribution_name(needed.name, matrix), str(needed.specifier)


def overwritten(release: Release, package: CondaPackage, target: Target) -> Constraint:
    """The constraint that pip has replaced a conda package: a warning if that was compiled."""
    is_grave = target.installed and not package.noarch and release.name not in INSTALLERS
    does = "has replaced" if target.installed else "replaces"
    return Constraint(
        (PackageTerm.exactly(release),),
        OVERWROTE,
        "warning" if is_grave else "note",
        "fact",
        "inspected",
        f"pip {does} conda's {package.name} {package.version} with {{{release.name}}}",
        "conda still lists its own, and has chosen the other packages to suit that one.",
        advice=(
            "put conda's back with `compat fix`"
            if is_grave
            else "install it with either conda or pip, not both",
        ),
    )


def _installs_no_distribution(package: CondaPackage, matrix: Matrix) -> bool:
    if _is_no_distribution(package.name, matrix):
        return True
    if package.distribution or any(map(_ON_PYTHON.match, package.depends or ())):
        return False
    # The build string of whatever is installed into site-packages names a Python.
    return (
        bool(package.build) and "*" not in package.build and not _FOR_PYTHON.search(package.build)
    )


def _is_no_distribution(name: str, matrix: Matrix) -> bool:
    patterns = matrix.conda.not_distributions
    known = matrix.remember("conda", "", lambda: re.compile("|".join(map(translate, patterns))))
    return name.startswith("_") or bool(known.fullmatch(normalize_name(name)))


def _code_facts(package: CondaPackage, facts: Facts, matrix: Matrix) -> Facts:
    """The cards that a build has code for, where the recipe of its channel is known."""
    version, cuda = parse_version(package.version), parse_version(facts.get("cuda", ""))
    for row in matrix.conda.code:
        is_same = (row.package, row.channel) == (package.name, package.channel.rpartition("/")[2])
        if (
            is_same
            and version
            and cuda
            and within(version, row.versions)
            and within(cuda, row.cuda)
        ):
            return {"sm": [*row.sm]} | ({} if row.ptx is None else {"ptx": [*row.ptx]})
    return {}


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
    releases: dict[str, Release] = {}
    # pip runs last, and overwrites what conda installed.
    for package in sorted(packages, key=lambda package: package.from_pip):
        if release := conda_release(package, matrix):
            part = None if package.from_pip else releases.get(release.name)
            releases[release.name] = _joined(part, release) if part else release
    known = {*releases, *(n for n, r in target.packages.items() if r.conda)}
    whole = (_as_selected(release, own, matrix) for release in releases.values())
    return replace(
        target.with_releases(*(_requiring(r, known, matrix) for r in whole)),
        python=target.python or _version_of(["python"], own) or _python_of_builds(own),
        platform=target.platform or _platform(own, matrix),
        machine=_with_libraries(target.machine, own, matrix),
    )


def _joined(first: Release, second: Release) -> Release:
    """One release for two conda packages of a distribution, as `pytorch` and `pytorch-gpu` are."""
    main = max(second, first, key=lambda r: (r.version is not None, bool(r.allowed), len(r.facts)))
    return replace(main, facts=main.facts or first.facts or second.facts)


def _requiring(release: Release, known: Collection[str], matrix: Matrix) -> Release:
    """A release with what conda's metadata says of the `known` distributions, if that was read."""
    if not release.conda or release.conda.depends is None:
        return release
    lines = (
        f"{name}{versions}"
        for name, versions in conda_requirements(release.conda, matrix)
        if name in known and name != release.name
    )
    return replace(release, requires=tuple(dict.fromkeys(lines)))


def _with_libraries(machine: Machine, packages: Sequence[CondaPackage], matrix: Matrix) -> Machine:
    """The machine with conda's CUDA and cuDNN, where it states none or lists its own copies."""
    givers = matrix.conda.machine
    cuda, cudnn = (_version_of(givers.get(name, ()), packages) for name in ("cuda", "cudnn"))
    copies = [Library("cuda", cuda, "conda")] if cuda else []
    if cudnn:
        copies.append(Library("cudnn", cudnn, "conda"))
    if not copies:
        return machine
    return replace(
        machine,
        cuda=machine.cuda or cuda,
        cudnn=machine.cudnn or cudnn,
        libraries=None if machine.libraries is None else (*copies, *machine.libraries),
        from_packages=machine.from_packages or not (machine.cuda or machine.cudnn),
    )


def _as_selected(release: Release, packages: Sequence[CondaPackage], matrix: Matrix) -> Release:
    """A release with the CUDA that another line selects, where its build string names none."""
    selectors = matrix.conda.selectors.get(release.name, ())
    if not (selectors and release.custom_build) or any(
        package.name == "cpuonly" for package in packages
    ):
        return release
    is_chosen = release.conda and release.conda.depends is not None  # Its build string tells.
    if (
        "accelerator" not in release.facts
        and not is_chosen
        and (cuda := _version_of(selectors, packages))
    ):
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
