"""What a dependency file says about indexes, and which of those are vendors'."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

# The last folder of a vendor's index, and of any mirror of it, is the label of its builds.
_LABEL = re.compile(r"/(cpu|cu\d{2,3}|rocm\d[\d.]*|xpu)(?:/simple|/[\w.-]+\.html)?/*$", re.I)


def label_of(url: str | None) -> str | None:
    """`cu118` for a vendor's index of those builds; None for any other index."""
    match = _LABEL.search(url or "")
    return match[1].lower() if match else None


def is_page(url: str) -> bool:
    """Whether a vendor serves its builds from one page of links, which is no index."""
    return url.endswith(".html")


@dataclass
class IndexOptions:
    """Where a file says that packages come from, and in what form."""

    default: str | None = None
    extra: list[str] = field(default_factory=list)  # pip's way: what they list is pooled.
    fallback: list[str] = field(default_factory=list)  # Poetry's way: for when nothing else fits.
    names: dict[str, str] = field(default_factory=dict)  # By URL. Credentials go by them.
    uv: dict[str, Any] = field(default_factory=dict)  # Its `[tool.uv]`, read as uv's settings are.
    trusted_hosts: list[str] = field(default_factory=list)
    find_links: list[str] = field(default_factory=list)
    disabled: bool = False
    pre: bool = False
    prefer_binary: bool = False
    yanked: bool = False  # Whether releases count that have been withdrawn. No file says so.
    only_binary: set[str] = field(default_factory=set)  # Names, or `:all:`.
    no_binary: set[str] = field(default_factory=set)
