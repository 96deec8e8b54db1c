"""What a build's local version label says of it: `cu118`, `rocm6.2`, `cu12torch2.4cxx11abiTRUE`."""

from __future__ import annotations

import re
from typing import Any


def label_facts(label: str) -> dict[str, Any]:
    """The facts that a label states. The matrix's rows and the installed files outrank them."""
    facts: dict[str, Any] = {}
    if match := re.search(r"(?<![a-z])cu(?:da)?(\d{2,3})(?!\d)", label):
        digits = match[1]
        major_only = len(digits) == 2 and digits[0] == "1"  # cu12, unlike cu92.
        facts |= {"accelerator": "cuda", "cuda": digits if major_only else _dotted(digits, -1)}
    elif match := re.search(r"(?<![a-z])rocm(?:(\d{1,2}\.\d{1,2})(?!\d))?", label):
        facts |= {"accelerator": "rocm", **({"rocm": match[1]} if match[1] else {})}
    elif match := re.search(r"(?<![a-z])(cpu|xpu)\b", label):
        facts["accelerator"] = match[1]
    if match := re.search(r"cudnn(\d\d)", label):
        facts["cudnn"] = _dotted(match[1], 1)
    if match := re.search(r"torch(\d\.\d{1,2})|(?<![a-z])pt(\d{2,3})(?!\d)", label):
        facts["torch"] = match[1] or _dotted(match[2], 1)
    if match := re.search(r"cxx11abi(true|false)", label):
        facts["cxx11_abi"] = match[1] == "true"
    return facts


def _dotted(digits: str, position: int) -> str:
    return f"{digits[:position]}.{digits[position:]}"
