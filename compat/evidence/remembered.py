"""Keep a whole scan's result for as long as nothing that it looked at has changed."""

from __future__ import annotations

import marshal
import os
import pickle
import sys
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from compat import cache
from compat.cache import FileIdentity, file_identity
from compat.evidence.result import Evidence
from compat.knowledge.matrix import Matrix
from compat.model.target import Target

SCANNER = ("binary", "evidence", "knowledge", "model", "symbols")  # The code that a scan runs.
_SECTION = "evidence-2"
_WEEK = 7 * 24 * 3600  # A release's files do not change, but more may be published.
_VARIABLES = (
    "GLIBC_TUNABLES",
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION",
)


class EarlierScan(NamedTuple):
    """A scan of the same environment, some of whose files have changed since."""

    observations: bytes
    changed: list[str]
    watched: dict[str, FileIdentity]  # All that it looked at, as it is now.


class Remembered:
    """The place in the cache for one question about one environment."""

    def __init__(
        self, target: Target, matrix: Matrix, *question: object, state: object = None
    ) -> None:
        """`state` is what else the answer rests on. A new state takes the place of the old."""
        place = target.interpreter and (target.interpreter.executable, target.interpreter.path)
        self._key = cache.key_of((place, question, sys.version_info[:2]))
        self.earlier: EarlierScan | None = None  # Set by `load`, where only files differ.
        self._state = cache.key_of(
            (
                cache.code_version(*SCANNER),
                state,
                matrix.version,
                [(str(r), r.installation, r.requires) for r in target.packages.values()],
                (target.python, target.complete, target.machine.glibc, target.platform),
                target.may_use_gpu,
                matrix.state(),
                [os.environ.get(name) for name in _VARIABLES],
            )
        )

    def load(self) -> Evidence | None:
        """The evidence, if nothing that it rests on has changed."""
        if (stored := cache.load(_SECTION, self._key)) is None:
            return None
        state, watched, data, observations = marshal.loads(stored)
        if state != self._state:
            return None
        now = {path: file_identity(path) for path in watched}
        if now == watched:
            return Evidence(**cache.unpickle(data))
        if observations:
            changed = [path for path, identity in now.items() if identity != watched[path]]
            self.earlier = EarlierScan(observations, changed, now)
        return None

    def store(self, evidence: Evidence, watched: Mapping[str, FileIdentity]) -> None:
        """Keep it, unless it lacks something that another try may get."""
        if not evidence.is_lasting or any(item.needed for item in evidence.not_checked):
            return
        data = pickle.dumps(vars(evidence) | {"observations": b""})
        entry = self._state, dict(watched), data, evidence.observations
        cache.store(_SECTION, self._key, marshal.dumps(entry))


def code_question(code: Sequence[str]) -> object:
    """What tells one `--code` from another."""
    return (os.getcwd(), *code, *map(os.path.realpath, code)) if code else None


def wheel_state(target: Target, *sources: object) -> object:
    """What a scan of wheels rests on beside the releases: where they are from, and who asks."""
    asked = [
        (bool(release.location), bool(release.pulled_in_by), sorted(release.extras))
        for release in target.packages.values()
    ]
    return asked, sources, time.time() // _WEEK
