"""The GPU architectures that a build was compiled for, from its own words or its CUDA headers."""

from __future__ import annotations

import re
from typing import Any

from compat.binary.bounded import Buffer

_CAPABILITY = re.compile(r"(?<![\d.])(sm_|compute_)?(\d{1,2})\.?(\d)([af]?)(\+PTX)?(?![\d.])")


def listed_capabilities(text: str) -> dict[str, Any]:
    """`sm` and `ptx` from `sm_70 compute_80` or `7.0 8.0+PTX`. Bare `70, 80` tells no PTX."""
    found = [
        (int(major + minor), suffix, bool(kind == "compute_" or ptx))
        for kind, major, minor, suffix, ptx in _CAPABILITY.findall(text)
    ]
    if not found:
        return {}
    facts: dict[str, Any] = {"sm": sorted({card for card, suffix, _ in found if not suffix})}
    if re.search("sm_|compute_|PTX", text):
        facts["ptx"] = sorted({card for card, suffix, is_ptx in found if is_ptx and not suffix})
    if specific := sorted({(card, suffix) for card, suffix, _ in found if suffix}):
        facts["sm_specific"] = [f"{card}{suffix}" for card, suffix in specific]
    return facts


def listed_targets(text: str) -> dict[str, Any]:
    """`gfx` from a list. Adjacent C string literals are joined, as the compiler joins them."""
    joined = re.sub(r'"\s*"', "", re.sub(r"//.*", "", text))
    names = re.findall(r"\bgfx[0-9a-f]{3,4}\b", joined)
    return {"gfx": sorted(set(names), key=lambda name: (len(name), name))} if names else {}


def compiled_capabilities(data: Buffer) -> dict[str, Any]:
    """`sm`, `ptx` and their like from a library's CUDA code; empty where it has none."""
    from compat.binary.gpu import gpu_code  # Only a check for a GPU has to load these.
    from compat.knowledge.gpu.from_code import kernel_facts

    return kernel_facts([gpu_code(data)])
