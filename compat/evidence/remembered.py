"""Keep a whole scan's result for as long as nothing that it looked at has changed."""

from __future__ import annotations

import hashlib
import marshal
import os
import pickle
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from packaging.version import Version

from compat import cache
from compat.cache import FileIdentity, file_identity
from compat.knowledge.matrix import Matrix
from compat.model.constraint import Constraint
from compat.model.target import NotChecked, Target

_SECTION = "evidence"
_WEEK = 7 * 24 * 3600  # A release's files do not change, but more may be published.
_VARIABLES = (
    "GLIBC_TUNABLES",
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION",
)


@dataclass
class Evidence:
    """What a scan found."""

    constraints: list[Constraint] = field(default_factory=list)
    facts: dict[str, dict[str, Any]] = field(default_factory=dict)  # By distribution.
    not_checked: list[NotChecked] = field(default_factory=list)
    examined: set[str] = field(default_factory=set)  # The distributions whose files were read.
    followed: set[str] = field(default_factory=set)  # Those whose calls were.
    # Of wheels that are not installed:
    declared: dict[str, tuple[tuple[str, ...], str | None]] = field(default_factory=dict)
    unfit: dict[str, list[str]] = field(default_factory=dict)  # The files, where none fits.
    is_whole: bool = True  # Whether all that they require is among them.
    system: tuple[Version | None, str | None] = (None, None)  # The Python and platform.

    def added_to(self, target: Target) -> Target:
        """The target with the facts of its files, and with what could not be read."""
        declaring = (
            replace(target.packages[name], requires=requires, requires_python=python)
            for name, (requires, python) in self.declared.items()
            if name in target.packages
        )
        target = target.with_releases(*declaring)
        releases = (
            replace(
                release,
                facts={**release.facts, **self.facts.get(name, {})},
                inspected=release.inspected.union(self.facts.get(name, ())),
                examined=name in self.examined,
                followed=name in self.followed,
            )
            for name, release in target.packages.items()
        )
        not_checked = (*target.not_checked, *self.not_checked)
        return replace(target.with_releases(*releases), not_checked=not_checked)

    def on_an_assumed_python(self) -> list[Constraint]:
        """The constraints, with the faults of one Python as warnings: another may be meant."""
        hint = "No Python was stated; name one with --python-version."
        return [
            replace(constraint, severity="warning", why=f"{constraint.why} {hint}".strip())
            if constraint.severity == "error"
            and any(t.subject == "python" for t in constraint.terms)
            else constraint
            for constraint in self.constraints
        ]


class Remembered:
    """The place in the cache for one question about one environment."""

    def __init__(
        self, target: Target, matrix: Matrix, *question: object, state: object = None
    ) -> None:
        """`state` is what else the answer rests on. A new state takes the place of the old."""
        place = target.interpreter and (target.interpreter.executable, target.interpreter.path)
        self._key = _digest((place, question, sys.version_info[:2]))
        self._state = _digest(
            (
                cache.code_version("binary", "evidence", "knowledge", "model", "symbols"),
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
        if (stored := cache.load(_SECTION, self._key)) is None:
            return None
        state, watched, data = marshal.loads(stored)
        if state != self._state or any(file_identity(path) != was for path, was in watched.items()):
            return None
        return Evidence(**cache.unpickle(data))

    def store(self, evidence: Evidence, watched: Mapping[str, FileIdentity]) -> None:
        """Keep it, unless it lacks something that another try may get."""
        if any(item.needed for item in evidence.not_checked):
            return
        data = pickle.dumps(vars(evidence))
        cache.store(_SECTION, self._key, marshal.dumps((self._state, dict(watched), data)))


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


def _digest(value: Sequence[object]) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]
