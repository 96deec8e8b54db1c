"""Keep the report on an installed environment for as long as all that it rests on is the same."""

from __future__ import annotations

import hashlib
import os
import pickle
from collections.abc import Callable, Sequence

import msgspec

from compat import cache
from compat.knowledge.matrix import Matrix
from compat.model.constraint import Constraint
from compat.model.finding import Report
from compat.predict.loaded import LoadedInput

_SECTION = "reports"


def remembered_report(
    loaded: LoadedInput, matrix: Matrix, evidence: Sequence[Constraint], judge: Callable[[], Report]
) -> Report:
    """What `judge` returns, from the cache if the target, the matrix and compat are unchanged."""
    target = loaded.target
    if target.interpreter is None:
        return judge()
    code = cache.code_version("catalog", "judge", "knowledge", "model")
    try:
        question = msgspec.json.encode(
            (target, loaded.requests, loaded.problems, evidence, matrix.state(), code),
            enc_hook=repr,
            order="deterministic",
        )
    except UnicodeEncodeError:  # A path that is no text.
        return judge()
    is_quick = not any(release.examined for release in target.packages.values())
    # Quick and full checks take turns, as in a hook and in a terminal, so each has an entry.
    place = os.fsencode(f"{target.interpreter.executable} {is_quick}")
    key = hashlib.sha256(place).hexdigest()[:32]
    state = hashlib.sha256(question).digest()
    stored = cache.load(_SECTION, key) or b""
    if stored.startswith(state):
        report: Report = cache.unpickle(stored[len(state) :])
    else:
        report = judge()
        cache.store(_SECTION, key, state + pickle.dumps(report))
    return report
