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
from compat.model.target import Target

_SECTION = "reports"


def remembered_report(
    target: Target, matrix: Matrix, evidence: Sequence[Constraint], judge: Callable[[], Report]
) -> Report:
    """What `judge` returns, from the cache if the target, the matrix and compat are unchanged."""
    if target.interpreter is None:
        return judge()
    code = cache.code_version("catalog", "judge", "knowledge", "model")
    try:
        question = msgspec.json.encode(
            (target, evidence, matrix.state(), code), enc_hook=repr, order="deterministic"
        )
    except UnicodeEncodeError:  # A path that is no text.
        return judge()
    key = hashlib.sha256(os.fsencode(target.interpreter.executable)).hexdigest()[:32]
    state = hashlib.sha256(question).digest()
    stored = cache.load(_SECTION, key) or b""
    if stored.startswith(state):
        report: Report = cache.unpickle(stored[len(state) :])
    else:
        report = judge()
        cache.store(_SECTION, key, state + pickle.dumps(report))
    return report
