"""Tell from a `raise` that one party turns another down."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import NoReturn

from compat.evidence.calls.frames import CallFrame, CallRunner, Fault, Link, Raised
from compat.evidence.calls.objects import PYTHON, Dictionary
from compat.evidence.calls.removed import says_removed
from compat.evidence.imports.failures import ANY_ERROR
from compat.evidence.imports.values import Known
from compat.symbols.source.expressions import dotted


def run_raise(run: CallRunner, frame: CallFrame, node: ast.Raise | ast.Assert) -> NoReturn:
    """Raise. That is a fault if a test of another's version led here, or a function is gone."""
    site, error = frame.site(node), _error_of(node)
    if frame.mode != "judge":
        raise Raised(error)
    if others := sorted(frame.path.about - {site.owner}):
        provider = next((name for name in others if name != PYTHON), PYTHON)
        said = _message(run, frame, node)
        run.fail(
            frame, Fault("refusal", str(site.owner), provider, site, "", said, error=error), site
        )
    elif called := _crossing(frame):
        is_sure = called.forks == frame.path.forks
        if is_sure and says_removed(frame.module.outline.text_of(node)):
            parties = str(called.site.owner), str(site.owner)
            run.fail(
                frame, Fault("removed", *parties, called.site, _name(called), error=error), site
            )
    raise Raised(error)


def check_refused_keyword(
    run: CallRunner, frame: CallFrame, test: ast.expr, taken: Sequence[ast.stmt]
) -> None:
    """Record a fault where a function tests its `**kwargs` for a keyword, and raises."""
    last = taken[-1] if taken and frame.mode == "judge" and not frame.level else None
    if not (isinstance(last, ast.Raise) and (called := _crossing(frame))):
        return
    nodes = list(ast.walk(test))
    quoted = [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]
    tables = (frame.scope.names.get(node.id) for node in nodes if isinstance(node, ast.Name))
    for table in (each for each in tables if isinstance(each, Dictionary) and each.origin):
        for key, (_, site, is_sure) in table.items.items():
            if is_sure and site.owner == called.site.owner and (key in quoted or not quoted):
                parties = str(site.owner), str(frame.module.owner)
                fault = Fault("keyword", *parties, site, _name(called), str(key))
                run.fail(frame, fault._replace(error=_error_of(last)), frame.site(test))
                return


def note_giving_up(run: CallRunner, frame: CallFrame, node: ast.Return) -> None:
    """Note a `return` of nothing that a test of another's version has led to."""
    site = frame.site(node)
    if frame.mode == "judge":
        for provider in frame.path.about - {site.owner}:
            run.fail(frame, Fault("declined", str(site.owner), provider, site, ""), site)


def _crossing(frame: CallFrame) -> Link | None:
    """The call by which another party came into the code that is running."""
    links = frame.path.chain.upwards() if frame.path.chain else ()
    return next((link for link in links if link.site.owner != frame.module.owner), None)


def _name(called: Link) -> str:
    return called.label.removesuffix(".__init__")


def _error_of(node: ast.Raise | ast.Assert) -> str:
    if isinstance(node, ast.Assert):
        return "AssertionError"
    error = node.exc.func if isinstance(node.exc, ast.Call) else node.exc
    return ((dotted(error) if error else None) or [ANY_ERROR])[-1]


def _message(run: CallRunner, frame: CallFrame, node: ast.Raise | ast.Assert) -> str:
    said = (
        node.msg
        if isinstance(node, ast.Assert)
        else next(iter(getattr(node.exc, "args", ())), None)
    )
    words = run.compute(frame.module, frame.scope, said) if said else None
    return words.value if isinstance(words, Known) and isinstance(words.value, str) else ""
