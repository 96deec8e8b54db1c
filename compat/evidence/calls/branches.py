"""Take each of several branches in turn, and keep what holds after all of them."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import partial

from compat.evidence.calls import containers
from compat.evidence.calls.frames import CallFrame, CallRunner, Exited, ExitedLoop, Raised
from compat.evidence.calls.objects import (
    VARYING,
    Lazy,
    Names,
    Value,
    either_of,
    forced,
    same,
    varies,
)
from compat.evidence.imports.values import Known, Named


def undecided(
    frame: CallFrame,
    test: Value,
    branches: Sequence[Callable[[], Value]],
    doubt: int | Sequence[int],
    exhaustive: bool = True,
) -> list[Value]:
    """The result of each branch that comes to its end. Unless `exhaustive`, none may be taken.

    Where the test is about what is installed, each branch is written for its own case, so none
    is judged.
    """
    is_guard = varies(test)
    scope, path, mode = frame.scope, frame.path, frame.mode
    before, returned = scope.names, len(frame.returned)
    outcomes: list[Names] = [] if exhaustive else [before]
    results: list[Value] = []
    left: list[Exited] = []
    frame.level += 1
    frame.mode = "compute" if is_guard and mode == "judge" else mode
    try:
        for index, branch in enumerate(branches):
            added = doubt if isinstance(doubt, int) else doubt[index]
            frame.path = path._replace(
                doubt=path.doubt + added, forks=path.forks + 1, about=frozenset()
            )
            scope.names = dict(before)
            try:
                results.append(branch())
                outcomes.append(scope.names)
            except Exited as leaving:
                left.append(leaving)
                if isinstance(leaving, ExitedLoop):
                    outcomes.append(scope.names)
    finally:
        frame.level -= 1
        frame.mode, frame.path, scope.names = mode, path, before
    if is_guard and len(frame.returned) > returned:
        frame.returned[returned:] = [VARYING]
    if outcomes:
        before.update(_merged(outcomes, is_guard, is_lenient=mode == "define"))
    if not results and exhaustive:
        raise next((each for each in left if not isinstance(each, Raised)), left[0])
    if left:
        frame.path = path._replace(forks=path.forks + 1, about=frozenset())
        if is_guard and mode == "judge" and not all(isinstance(each, Raised) for each in left):
            frame.mode = "compute"  # The rest is the other branch.
    return results


def _merged(outcomes: Sequence[Names], is_guard: bool, is_lenient: bool) -> Names:
    first, *others = outcomes
    merged = dict(first)
    for other in others:
        for name, value in other.items():
            mine = merged.setdefault(name, value)
            if mine is not value and not same(mine, value):
                merged[name] = Lazy(partial(_one_of, mine, value, is_guard, is_lenient))
    return merged


def _one_of(one: Value | Lazy, other: Value | Lazy, is_guard: bool, is_lenient: bool) -> Value:
    options = [forced(one), forced(other)]
    # A module's name that stands in for an optional import is of no use in the other case.
    real = [v for v in options if v not in (Known(None), Named("builtins.object"))]
    if is_lenient and len(real) == 1 and not isinstance(real[0], Known):
        return real[0]
    found = either_of(options) if len(real) == 2 else None
    return VARYING if found is None and (is_guard or is_lenient) and _is_flag(options) else found


def _is_flag(options: Sequence[Value]) -> bool:
    return any(isinstance(option, Known) or option is VARYING for option in options)


def assign(run: CallRunner, frame: CallFrame, target: ast.expr, value: Value) -> None:
    """Bind a target of an assignment or a loop."""
    if isinstance(target, ast.Name):
        frame.scope.names[target.id] = value
    elif isinstance(target, ast.Tuple | ast.List):
        parts = containers.elements(value)
        if parts is None or len(parts) != len(target.elts) or ast.Starred in map(type, target.elts):
            parts = [VARYING if varies(value) else None] * len(target.elts)
        for each, part in zip(target.elts, parts, strict=True):
            assign(run, frame, each, part)
    elif isinstance(target, ast.Starred):
        assign(run, frame, target.value, None)
    elif isinstance(target, ast.Subscript):
        container, index = run.evaluate(frame, target.value), run.evaluate(frame, target.slice)
        containers.store(frame, container, index, value, frame.site(target))
    elif isinstance(target, ast.Attribute):
        run.set_attribute(frame, run.evaluate(frame, target.value), target.attr, value)
