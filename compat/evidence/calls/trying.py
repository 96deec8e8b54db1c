"""Try a call against one release's wheel."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import TYPE_CHECKING

from compat.evidence.calls.follower import Follower
from compat.evidence.calls.probes import suits
from compat.evidence.calls.scan import types_of
from compat.evidence.imports.linker import Linker
from compat.evidence.imports.own_files import OwnCode
from compat.evidence.limits import deep_and_uncollected
from compat.knowledge.matrix import Matrix
from compat.model.graph import DependencyGraph
from compat.model.release import Release
from compat.model.target import Target
from compat.symbols.described import contents_after
from compat.symbols.lookup import Symbols

if TYPE_CHECKING:
    from compat.index.wheels import Wheel


def try_probe(
    target: Target, release: Release, wheels: Mapping[str, Wheel], probe: str, matrix: Matrix
) -> bool | None:
    """Whether a release, whose wheel is among `wheels`, would end a fault with that probe."""
    changed = target.with_releases(release)
    symbols = Symbols(changed, contents_after(target, changed, wheels, matrix))
    types = types_of(changed, symbols.contents)
    with contextlib.closing(symbols), contextlib.closing(types), deep_and_uncollected():
        importer = Linker(changed, matrix, symbols).importer
        no_code = OwnCode((), symbols.contents.disk, symbols.sources)
        return suits(Follower(importer, matrix, DependencyGraph(changed), types, no_code), probe)
