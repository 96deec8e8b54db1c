"""A case: an environment whose outcome is known. Cases are kept one to a line, as JSON."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from compat.runs.resolving import Pins, parse_pins
from scripts import sandbox
from scripts.venvs import CannotRun, Outcome

Case = dict[str, Any]
_SYSTEM_LIBRARY = re.compile(r"sndfile library not found|libsndfile|libGL\.so|libgomp\.so")


def read(path: Path) -> list[Case]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines() if line.strip()]


def write(path: Path, cases: Iterable[Case]) -> None:
    partial = path.with_suffix(".partial")
    partial.write_text("".join(json.dumps(case) + "\n" for case in cases), encoding="utf-8")
    partial.replace(path)


def pins_of(case: Case) -> Pins:
    return parse_pins("\n".join(case["freeze"]))


def failed_smokes(python: str, pins: Pins, smokes: Mapping[str, str]) -> dict[str, Outcome]:
    """Run each smoke test. A failure that is the machine's fault raises CannotRun."""
    runs = {name: sandbox.run(python, pins, source) for name, source in smokes.items()}
    failed = {name: outcome for name, outcome in runs.items() if outcome.status}
    if any(_SYSTEM_LIBRARY.search(outcome.error) for outcome in failed.values()):
        raise CannotRun("a system library is missing")
    return failed


def pip_check_flags(python: str, pins: Pins) -> bool:
    """Whether `uv pip check` finds a declared requirement broken."""
    with sandbox.borrow(python, pins) as venv:
        return bool(venv.pip("check").returncode)
