"""Read the native files of wheels that are not installed, fetching no more of them than matters."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import partial

from packaging.version import Version

from compat.binary.digests import Linkage, linkage
from compat.binary.numpy_abi import C_API, NumpyUse
from compat.evidence.native.loaders import starts_with
from compat.index.client import Index
from compat.index.wheels import Wheel
from compat.model.graph import DependencyGraph
from compat.model.modules import is_extension
from compat.model.target import Target
from compat.model.versions import normalize_name, pinned_version
from compat.symbols.contents import Contents
from compat.symbols.disk import Member

_VENDORED = re.compile(r"[./](dy)?libs/")
_WORD = re.compile(r"[A-Za-z][\w-]*")
_SAMPLES = (3, 12)
_FEW_BYTES, _MOST_BYTES, _MOST_WITH_LARGE = 4 * 2**20, 96 * 2**20, 256 * 2**20  # Of one wheel.


def fetched_linkages(
    members: Mapping[str, Member], target: Target, contents: Contents, minimum: bool
) -> dict[str, Linkage | str]:
    """By path, the linkage of those of the members that can clash with another package."""
    wheels = contents.wheels
    paths: dict[Wheel, dict[str, str]] = {}
    large: dict[Wheel, dict[str, str]] = {}
    for path, member in members.items():
        if not (member.wheel.borrowed or _VENDORED.search(member.name)):
            group = paths if member.is_affordable else large
            group.setdefault(member.wheel, {})[member.name] = path
    owners = {wheel: name for name, wheel in wheels.items()}
    numpy, graph = target.packages.get("numpy"), DependencyGraph(target)
    if "torch" in target.packages:
        for wheel, found in large.items():
            # One of its large modules is enough to tell which torch it was built for.
            name = min(found, key=lambda name: wheel.natives[name].packed_size)
            if is_extension(name) and _takes_any_torch(owners[wheel], graph, contents):
                paths.setdefault(wheel, {})[name] = found[name]
    linkable = {name for name, wheel in wheels.items() if _has_libraries(wheel)}
    linkable |= target.packages.keys() - wheels.keys()

    def read(wheel: Wheel) -> dict[str, Linkage | str]:
        named = {*map(normalize_name, {*_WORD.findall(wheel.metadata.decode(errors="replace"))})}
        # Many link a framework that they only mention. One with many modules would require it.
        required = graph.dependencies.get(owners[wheel], ())
        is_small = sum(wheel.natives[name].packed_size for name in paths[wheel]) <= _FEW_BYTES
        linked = named if is_small or len(paths[wheel]) <= _SAMPLES[-1] else set(required)
        may_link = not linkable.isdisjoint(linked - {owners[wheel], "numpy"})
        if not (may_link or (numpy and "numpy" in named)) or owners[wheel] == "numpy":
            return {}
        names = _within_budget(wheel, list(paths[wheel]))
        digest = partial(linkage, minimum=minimum)
        for size in (*(() if may_link else _SAMPLES), len(names)):
            found = wheel.digests(f"linkage {minimum}", names[:size], digest)
            if numpy and numpy.version and _suits(list(found.values()), numpy.version):
                break
        return {paths[wheel][name]: each for name, each in found.items()}

    return {path: each for found in Index.all(read, paths) for path, each in found.items()}


def _takes_any_torch(name: str, graph: DependencyGraph, contents: Contents) -> bool:
    """Whether a package requires torch or starts with it, and does not pin it."""
    own = graph.requirements.get(name, ())
    is_pinned = any(r.name.lower() == "torch" and pinned_version(r.specifier) for r in own)
    wants = "torch" in graph.dependencies[name] or starts_with("torch", name, contents)
    return name != "torch" and wants and not is_pinned


def _has_libraries(wheel: Wheel) -> bool:
    return any(not (is_extension(name) or _VENDORED.search(name)) for name in wheel.natives)


def _within_budget(wheel: Wheel, names: list[str]) -> list[str]:
    """The smallest first."""
    names.sort(key=lambda name: wheel.natives[name].packed_size)
    left = _MOST_BYTES if all(Member(wheel, n).is_affordable for n in names) else _MOST_WITH_LARGE
    return [name for name in names if (left := left - wheel.natives[name].packed_size) >= 0]


def _suits(sample: Sequence[Linkage | str], numpy: Version) -> bool:
    """Whether some of a wheel's files show that it suits a NumPy: all are built against one."""
    uses = [NumpyUse(*each[-1]) for each in sample if not isinstance(each, str) and each[-1]]
    return any(C_API in (*use.numpy1_only, *use.numpy2_capable) for use in uses) and all(
        (numpy.major < 2 or use.abi == "2") and Version(use.minimum or "0") <= numpy for use in uses
    )
