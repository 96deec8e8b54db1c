"""What a build's name and local label say of it: `-cu12`, `+rocm6.2`, `+cu12torch2.4`."""

from __future__ import annotations

import re
from typing import Any

_CUDA = re.compile(r"(?<![a-z])cu(?:da)?[._]?(?:(\d{1,2}\.\d)(?!\d)|(\d{2,3})(?!\d))")
_DOTTED_TORCH = r"(?:torch|(?<![a-z])pt)[._]?([12]\.\d{1,2})(?!\d)(?:\.\d{1,2})?"
_GLUED_TORCH = r"(?:torch|(?<![a-z])pt)[._]?([12]\d{1,3})(?!\d)"
_TORCH = re.compile(rf"(?:{_DOTTED_TORCH}|{_GLUED_TORCH})(andhigher|\.?stable)?")
_NAMED_CUDA = re.compile(r"-(cu(?:da)?\d{2,3})x?$")


def label_facts(label: str) -> dict[str, Any]:
    """The facts that a label states. The matrix's rows and the installed files outrank them."""
    facts: dict[str, Any] = {}
    if match := _CUDA.search(label):
        digits = match[2] or ""
        major_only = len(digits) == 2 and digits[0] == "1"  # cu12, unlike cu92.
        cuda = match[1] or (digits if major_only else _dotted(digits, -1))
        facts |= {"accelerator": "cuda", "cuda": cuda}
    elif match := re.search(r"(?<![a-z])rocm(?:(\d{1,2}\.\d{1,2})(?!\d))?", label):
        facts |= {"accelerator": "rocm", **({"rocm": match[1]} if match[1] else {})}
    elif match := re.search(r"(?<![a-z])(cpu|xpu)\b", label):
        facts["accelerator"] = match[1]
    if match := re.search(r"cudnn(\d\d)", label):
        facts["cudnn"] = _dotted(match[1], 1)
    if (match := _TORCH.search(label)) and (torch := match[1] or _minor_of(match, facts)):
        facts |= {"torch_range": f">={torch}"} if match[3] else {"torch": torch}
    if match := re.search(r"cxx11abi(true|false)", label):
        facts["cxx11_abi"] = match[1] == "true"
    return facts


def name_facts(name: str) -> dict[str, Any]:
    """The CUDA that a distribution is named after, as `spconv-cu120` is."""
    match = _NAMED_CUDA.search(name)
    return label_facts(match[1]) if match else {}


def _minor_of(match: re.Match[str], facts: dict[str, Any]) -> str | None:
    """2.8 for `28` and `280`, and 1.13 for `113` and `1131`; None where it cannot be told."""
    digits = match[2]
    has_two = len(digits) == 4 or (len(digits) == 3 and digits[1] == "1")
    if len(digits) == 3 and digits[:2] == "21" and not match[0].startswith("pt"):
        # 2.1.0 or 2.10? CUDA 12.1 was the last for the one, and long past for the other.
        if not (cuda := facts.get("cuda")) or cuda == "12":
            return None
        has_two = float(cuda) > 12.1
    return f"{digits[0]}.{digits[1:3] if has_two else digits[1]}"


def _dotted(digits: str, position: int) -> str:
    return f"{digits[:position]}.{digits[position:]}"
