"""What a log's packages are looked up in: their releases, and their installed files or wheels."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from compat.api.candidates import CandidateFiles
from compat.api.wheels import WheelReader, described
from compat.catalog.reading import Reading
from compat.explain.context import Lookups
from compat.model.target import Target
from compat.symbols.definers import Definers
from compat.symbols.described import contents_after
from compat.symbols.lookup import Symbols


@contextlib.contextmanager
def with_files(lookups: Lookups, target: Target, reader: WheelReader) -> Iterator[Lookups]:
    """The look-ups, with the files of a target whose Python and platform are known.

    A wheel that cannot be read is left out.
    """
    wheels = {}
    if not target.interpreter:
        target = described(target)
        found = reader.read_all((r for r in target.packages.values() if r.version), target)
        wheels = {n: r.wheel for n, r in found.items() if isinstance(r, Reading) and r.wheel}
        target = replace(target, complete=target.complete and len(wheels) == len(found))
    contents = contents_after(target, target, wheels, reader.matrix)
    provides = cache(CandidateFiles(target, reader, ()).provides)
    with contextlib.closing(Symbols(target, contents)) as symbols:
        yield replace(lookups, definers=Definers(symbols), provides=provides)
