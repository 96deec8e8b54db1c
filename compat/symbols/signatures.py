"""Whether a function takes the arguments of a call, by Python's own rules of binding."""

from __future__ import annotations

import ast
from collections.abc import Collection
from typing import Literal, NamedTuple


class CallShape(NamedTuple):
    """What is known of a call's arguments."""

    positional: int
    keywords: Collection[str]  # Surely passed.
    possible: Collection[str] = ()  # Perhaps passed.
    more_positional: bool = False
    more_keywords: bool = False


class Misfit(NamedTuple):
    kind: Literal["keyword", "positional", "missing", "twice"]
    name: str = ""  # The keyword or parameter.


def positional_names(parameters: ast.arguments) -> list[str]:
    return [parameter.arg for parameter in (*parameters.posonlyargs, *parameters.args)]


def keyword_names(parameters: ast.arguments) -> set[str]:
    return {parameter.arg for parameter in (*parameters.args, *parameters.kwonlyargs)}


def defaults_of(parameters: ast.arguments) -> dict[str, ast.expr]:
    positional = zip(positional_names(parameters)[::-1], parameters.defaults[::-1], strict=False)
    keyword = zip(parameters.kwonlyargs, parameters.kw_defaults, strict=True)
    return dict(positional) | {parameter.arg: value for parameter, value in keyword if value}


def mismatch(parameters: ast.arguments, call: CallShape) -> Misfit | None:
    """The TypeError that the call surely raises, if any."""
    positional, keywords = positional_names(parameters), keyword_names(parameters)
    filled = positional[: call.positional]
    for name in call.keywords:
        if name not in keywords and not parameters.kwarg:
            return Misfit("keyword", name)
        if name in keywords and name in filled:
            return Misfit("twice", name)
    if call.positional > len(positional) and not parameters.vararg:
        return Misfit("positional")
    given = {*filled, *call.keywords, *call.possible, *defaults_of(parameters)}
    for name in (*positional, *(parameter.arg for parameter in parameters.kwonlyargs)):
        may_be_unpacked = (call.more_positional and name in positional) or (
            call.more_keywords and name in keywords
        )
        if name not in given and not may_be_unpacked:
            return Misfit("missing", name)
    return None


def is_narrower(override: ast.arguments, base: ast.arguments) -> bool:
    """Whether some call that fits a method does not fit its override."""
    shapes = (
        CallShape(len(positional_names(base)), (), more_keywords=True),
        CallShape(0, keyword_names(base) - {"self", "cls"}, more_positional=True),
        CallShape(len(positional_names(base)) - len(base.defaults), (), keyword_names(base)),
    )
    return any(mismatch(override, shape) for shape in shapes)
