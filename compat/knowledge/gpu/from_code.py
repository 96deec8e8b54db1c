"""The facts of a build, from the GPU code of its native files."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from packaging.version import Version

from compat.binary.gpu import GpuCode
from compat.knowledge.matrix import Matrix

# A few kernels are often built for further cards; the library as a whole does not run there.
_LEAST_SHARE = 0.1
_NVCC_DEFAULT = "compute_52 sm_52"  # Of CUDA 11 and 12. Such a file mostly has no kernels.
_TARGET = re.compile(r"(sm|compute)_(\d+)([af]?)")


def kernel_facts(codes: Sequence[GpuCode]) -> dict[str, Any]:
    """The cards that some libraries have CUDA code for; empty where they have none."""
    codes = [code._replace(targets=_chosen(code.targets)) for code in codes]
    common = _parsed({target for code in codes for target in _common(code)})
    if not common:
        return {}
    sm = sorted(card for kind, card, suffix in common if kind == "sm" and not suffix)
    ptx = sorted(card for kind, card, suffix in common if kind == "compute" and not suffix)
    facts: dict[str, Any] = {"sm": sm, "ptx": ptx}
    if specific := sorted({(card, suffix) for _, card, suffix in common if suffix}):
        facts["sm_specific"] = [f"{card}{suffix}" for card, suffix in specific]
    sets = [_parsed(targets.split()) for code in codes for targets in code.targets]
    cards = sorted({card for kind, card, _ in common if kind == "sm"})
    if partly := [card for card in cards if any(_needs_ptx(card, each) for each in sets)]:
        facts["partly_ptx"] = partly
    if (ptx or partly) and (version := max(code.ptx_version for code in codes))[0]:
        facts["ptx_version"] = f"{version[0]}.{version[1]}"
    return facts


def _chosen(targets: dict[str, int]) -> dict[str, int]:
    """The sets of targets, less that of files that were left to nvcc's default beside others."""
    return {each: count for each, count in targets.items() if each != _NVCC_DEFAULT} or targets


def _common(code: GpuCode) -> list[str]:
    counts: Counter[str] = Counter()
    for targets, count in code.targets.items():
        counts.update(dict.fromkeys(targets.split(), count))
    least = _LEAST_SHARE * max(counts.values(), default=0)
    return [target for target, count in counts.items() if count >= least]


def _parsed(targets: Iterable[str]) -> list[tuple[str, int, str]]:
    return [(m[1], int(m[2]), m[3]) for m in map(_TARGET.fullmatch, targets) if m]


def _needs_ptx(card: int, targets: Sequence[tuple[str, int, str]]) -> bool:
    """Whether one source file's kernels reach a card as PTX alone."""
    fitting = [(kind, code, suffix) for kind, code, suffix in targets if code <= card]
    has_code = any(kind == "sm" and code // 10 == card // 10 for kind, code, _ in fitting)
    return not has_code and any(kind == "compute" and not suffix for kind, _, suffix in fitting)


def build_facts(
    codes: Sequence[GpuCode], shipped: Collection[str], matrix: Matrix
) -> dict[str, Any]:
    """The facts of a distribution with this code. `shipped` are the vendors' libraries in it.

    A fact on which its files disagree, as when it has a library for each CUDA, is left out.
    """
    named = {library for code in codes for library in code.libraries}
    kernels, gfx = kernel_facts(codes), {target for code in codes for target in code.gfx}
    if gfx and not kernels:
        rocm = {version for stem, version in named if stem in matrix.rocm.libraries}
        targets = sorted(gfx, key=lambda name: (len(name), name))
        return {"accelerator": "rocm", "gfx": targets, **_agreed("rocm", rocm)}
    # An extension with no kernels of its own still cannot be loaded without what it links.
    links_cuda = any(stem == "cudart" for c in codes if c.links_torch for stem, _ in c.libraries)
    if gfx or not (kernels or links_cuda):
        return {}
    facts = {"accelerator": "cuda", **kernels}
    loads = []
    for name, prefixes in matrix.cuda.libraries.items():
        own = [(stem, version) for stem, version in named if stem.startswith(prefixes)]
        facts |= (agreed := _agreed(name, {version for _, version in own}))
        if agreed and any(stem not in shipped for stem, _ in own):
            loads.append(name)
    if "cuda" not in facts and "ptx_version" in facts:
        entry = matrix.cuda.ptx_entry(version=Version(facts["ptx_version"]))
        facts |= {"cuda": str(entry.cuda.major)} if entry and entry.cuda.major > 10 else {}
    return facts | {"loads": loads}


def _agreed(name: str, versions: Collection[str]) -> dict[str, str]:
    majors = {version.partition(".")[0] for version in versions}
    if len(majors) != 1:
        return {}
    # Up to CUDA 10.2, each release had libraries of its own names.
    is_exact = name == "cuda" and int(min(majors)) < 11
    return {name: max(versions, key=len) if is_exact else min(majors)}
