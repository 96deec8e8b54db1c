"""What a dependency file says about indexes."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass
class IndexOptions:
    """Where a file says that packages come from, and in what form."""

    default: str | None = None
    extra: list[str] = field(default_factory=list)  # pip's way: what they list is pooled.
    first: list[str] = field(default_factory=list)  # uv's way: the first that has it supplies it.
    trusted_hosts: list[str] = field(default_factory=list)
    find_links: list[str] = field(default_factory=list)
    disabled: bool = False
    pre: bool = False
    prefer_binary: bool = False
    only_binary: set[str] = field(default_factory=set)  # Names, or `:all:`.
    no_binary: set[str] = field(default_factory=set)
