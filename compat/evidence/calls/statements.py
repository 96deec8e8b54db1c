"""Go through statements, into every branch that may run."""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from compat.evidence.calls import containers
from compat.evidence.calls.branches import assign, undecided
from compat.evidence.calls.call_sites import CallSites
from compat.evidence.calls.definitions import Definitions
from compat.evidence.calls.frames import CallFrame, CallRunner, Exited, ExitedLoop
from compat.evidence.calls.handlers import is_fallback, run_try
from compat.evidence.calls.library import truth
from compat.evidence.calls.modules import Namespaces
from compat.evidence.calls.objects import VARYING, Dictionary, Object, forced, unknown_from, varies
from compat.evidence.calls.odds import (
    BRANCH,
    OTHER_MODE,
    SPECIAL,
    USUAL,
    branch_doubts,
    other_modes,
)
from compat.evidence.calls.raises import check_refused_keyword, note_giving_up, run_raise
from compat.evidence.calls.walk import Walk
from compat.evidence.imports.conventions import asks_about_software
from compat.evidence.imports.values import Known
from compat.symbols.source.expressions import dotted, stored_names
from compat.symbols.source.steps import is_type_checking

_SUPPRESSES = frozenset({"suppress", "raises", "assertRaises"})


class Statements:
    def __init__(
        self,
        run: CallRunner,
        walk: Walk,
        modules: Namespaces,
        sites: CallSites,
        definitions: Definitions,
    ) -> None:
        self._modes: set[ast.If] = set()  # Each branch for a mode other than the default.
        self._run, self._walk, self._definitions = run, walk, definitions
        self._evaluate, self._call = run.evaluate, sites.call
        self._by_kind: dict[type[ast.AST], Callable[[CallFrame, Any], object]] = {
            ast.AnnAssign: self._assign,
            ast.Assert: self._assert,
            ast.Assign: self._assign,
            ast.AugAssign: self._augment,
            ast.ClassDef: definitions.define_class,
            ast.Delete: self._delete,
            ast.Expr: self._expression,
            ast.If: self._if,
            ast.Match: self._match,
            ast.Raise: partial(run_raise, run),
            ast.Return: self._return,
            ast.Try: self._try,
            **dict.fromkeys((ast.AsyncFor, ast.For, ast.While), self._loop),
            **dict.fromkeys((ast.AsyncFunctionDef, ast.FunctionDef), definitions.define_function),
            **dict.fromkeys((ast.AsyncWith, ast.With), self._with),
            **dict.fromkeys((ast.Break, ast.Continue), _leave_loop),
            **dict.fromkeys((ast.Global, ast.Nonlocal), _share),
            **dict.fromkeys((ast.Import, ast.ImportFrom), modules.bind_import),
        }

    def block(self, frame: CallFrame, body: Sequence[ast.stmt]) -> None:
        for node in body:
            if handler := self._by_kind.get(type(node)):
                handler(frame, node)

    def _expression(self, frame: CallFrame, node: ast.Expr) -> None:
        if frame.mode == "define" and not frame.handled:
            return
        if isinstance(node.value, ast.Call):
            # A constructor hands on to its base's for the sake of the attributes.
            is_init = getattr(node.value.func, "attr", "") == "__init__"
            self._call(
                frame, node.value, frame.mode != "judge" and (is_init or bool(frame.handled))
            )
        elif not isinstance(node.value, ast.Constant):
            self._evaluate(frame, node.value)

    def _assign(self, frame: CallFrame, node: ast.Assign | ast.AnnAssign) -> None:
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        if node.value is None:
            return
        if frame.mode == "define" and not frame.handled:
            self._definitions.define_names(frame, targets, node.value)
            return
        value = self._evaluate(frame, node.value)
        if value is None and _is_about_software(node.value):
            value = VARYING
        for target in targets:
            assign(self._run, frame, target, value)

    def _augment(self, frame: CallFrame, node: ast.AugAssign) -> None:
        value = self._evaluate(frame, node.value) if frame.mode != "define" else None
        if isinstance(node.target, ast.Name):
            containers.escape(
                forced(frame.scope.names.get(node.target.id)) if frame.mode != "define" else None
            )
        if frame.mode != "define" or isinstance(node.target, ast.Name):
            assign(self._run, frame, node.target, unknown_from(value))

    def _delete(self, frame: CallFrame, node: ast.Delete) -> None:
        for target in node.targets:
            if isinstance(target, ast.Subscript) and frame.mode != "define":
                container = self._evaluate(frame, target.value)
                if isinstance(container, Dictionary):
                    containers.remove(frame, container, self._evaluate(frame, target.slice))
                else:
                    containers.escape(container)

    def _return(self, frame: CallFrame, node: ast.Return) -> None:
        if frame.mode == "judge" and isinstance(node.value, ast.Call):
            self._call(frame, node.value, False)
            raise Exited
        value = self._evaluate(frame, node.value) if node.value else Known(None)
        if isinstance(value, Known):
            if not value.value:
                note_giving_up(self._run, frame, node)
            value = Known(value.value, value.about | frame.path.about)
        frame.returned.append(value)
        raise Exited

    def _assert(self, frame: CallFrame, node: ast.Assert) -> None:
        if frame.mode == "define":
            return
        decided = truth(self._evaluate(frame, node.test))
        if decided and not decided.value and decided.about:
            with _under(frame, decided.about):
                run_raise(self._run, frame, node)

    def _if(self, frame: CallFrame, node: ast.If) -> None:
        tests = node.test.values if isinstance(node.test, ast.BoolOp) else [node.test]
        if any(map(is_type_checking, tests)) and isinstance(
            getattr(node.test, "op", ast.Or()), ast.Or
        ):
            if frame.mode == "define" and frame.scope.parent is None:
                self._definitions.promise(frame, node.body)
            self.block(frame, node.orelse)
            return
        self._modes.update(other_modes(node))
        test = self._definitions.test(frame, node.test)
        if decided := truth(test):
            if frame.mode == "judge" and (decided.about or "hasattr" in _words(node.test)):
                self._walk.pass_over(frame, node.orelse if decided.value else node.body)
            check_refused_keyword(
                self._run, frame, node.test, node.body if decided.value else node.orelse
            )
            with _under(frame, decided.about):
                self.block(frame, node.body if decided.value else node.orelse)
            return
        if test is None and asks_about_software(_words(node.test)):
            test = VARYING
        if frame.mode == "judge" and varies(test):
            self._walk.pass_over(frame, [*node.body, *node.orelse])
        blocks = node.body, node.orelse
        odds = (OTHER_MODE, USUAL) if node in self._modes else branch_doubts(node.test)
        doubts = [
            SPECIAL if block and isinstance(block[-1], ast.Raise) else doubt
            for block, doubt in zip(blocks, odds, strict=True)
        ]
        narrowed = _narrowed(frame, node.test)
        frame.scope.names |= dict.fromkeys(narrowed)
        undecided(frame, test, [partial(self.block, frame, block) for block in blocks], doubts)

    def _try(self, frame: CallFrame, node: ast.Try) -> None:
        if frame.mode == "judge":
            self._walk.pass_over(frame, [*filter(is_fallback, node.handlers)])
        run_try(self._run, frame, node)

    def _match(self, frame: CallFrame, node: ast.Match) -> None:
        subject = self._evaluate(frame, node.subject)
        captured = (getattr(n, "name", None) for case in node.cases for n in ast.walk(case.pattern))
        frame.scope.names |= dict.fromkeys((*filter(None, captured), *stored_names(node.subject)))
        branches = [partial(self.block, frame, case.body) for case in node.cases]
        undecided(frame, unknown_from(subject), branches, BRANCH, exhaustive=False)

    def _loop(self, frame: CallFrame, node: ast.For | ast.AsyncFor | ast.While) -> None:
        names = frame.scope.names
        if frame.mode == "define":
            names |= dict.fromkeys(_assigned([node]))
            return
        source = None if isinstance(node, ast.While) else self._evaluate(frame, node.iter)
        rounds = containers.elements(source)
        if rounds is not None and not isinstance(node, ast.While):
            with contextlib.suppress(_Broke):
                for item in rounds:
                    assign(self._run, frame, node.target, item)
                    self._round(frame, node.body)
                self.block(frame, node.orelse)
            return
        # A later round sees what an earlier one left.
        names |= {n: None for n in _assigned(node.body) if not isinstance(names.get(n), Object)}
        if isinstance(node, ast.While):
            source = self._evaluate(frame, node.test)
            if (decided := truth(source)) and not decided.value:
                return
        else:
            assign(self._run, frame, node.target, unknown_from(source))
        undecided(frame, None, [partial(self.block, frame, node.body)], 0, exhaustive=False)
        if node.orelse:
            undecided(
                frame, None, [partial(self.block, frame, node.orelse)], BRANCH, exhaustive=False
            )

    def _round(self, frame: CallFrame, body: Sequence[ast.stmt]) -> None:
        try:
            self.block(frame, body)
        except ExitedLoop as leaving:
            if leaving.for_good:
                raise _Broke from None

    def _with(self, frame: CallFrame, node: ast.With | ast.AsyncWith) -> None:
        suppressed: list[ast.expr] = []
        for item in node.items:
            manager = item.context_expr
            value = self._evaluate(frame, manager) if frame.mode != "define" else None
            if isinstance(manager, ast.Call) and (dotted(manager.func) or [""])[-1] in _SUPPRESSES:
                suppressed += manager.args
            entered = self._definitions.enter(
                frame,
                value,
                "__enter__" if isinstance(node, ast.With) else "__aenter__",
                frame.site(manager),
            )
            if item.optional_vars:
                assign(self._run, frame, item.optional_vars, entered)
        if not suppressed:
            self.block(frame, node.body)
            return
        handler = ast.ExceptHandler(ast.Tuple(suppressed, ast.Load()), None, [ast.Pass()])
        run_try(self._run, frame, ast.Try(node.body, [handler], [], []))


class _Broke(Exception):
    """A loop with known rounds was left."""


def _leave_loop(frame: CallFrame, node: ast.Break | ast.Continue) -> None:
    raise ExitedLoop(isinstance(node, ast.Break))


def _share(frame: CallFrame, node: ast.Global | ast.Nonlocal) -> None:
    frame.scope.names |= dict.fromkeys(node.names)


@contextlib.contextmanager
def _under(frame: CallFrame, about: frozenset[str]) -> Iterator[None]:
    """Run a branch that a test of those distributions' versions has decided on."""
    outer = frame.path.about
    frame.path = frame.path._replace(about=outer | about)
    try:
        yield
    finally:
        frame.path = frame.path._replace(about=outer & frame.path.about)


def _words(test: ast.expr) -> str:
    """The names of what a test calls or reads from another object."""
    return " ".join(
        node.attr if isinstance(node, ast.Attribute) else (dotted(node.func) or [""])[-1]
        for node in ast.walk(test)
        if isinstance(node, ast.Attribute | ast.Call)
    )


def _narrowed(frame: CallFrame, test: ast.expr) -> Iterator[str]:
    """The variables that a test may tell more of, so that ty should be asked about them again."""
    for node in ast.walk(test):
        if isinstance(node, ast.Call):
            for name in (a.id for a in node.args if isinstance(a, ast.Name)):
                value = frame.scope.names.get(name)
                if isinstance(value, Object) and value.typed_at:
                    yield name


def _assigned(body: Sequence[ast.AST]) -> Iterator[str]:
    for node in body:
        if isinstance(node, ast.Assign):
            yield from (name for target in node.targets for name in stored_names(target))
        elif isinstance(node, ast.AugAssign | ast.AnnAssign | ast.For):
            yield from stored_names(node.target)
        if not hasattr(node, "args"):
            for part in ("body", "orelse", "handlers"):
                yield from _assigned(getattr(node, part, ()))


def _is_about_software(node: ast.expr) -> bool:
    """Whether an expression that could not be worked out calls a test of what is installed."""
    if not isinstance(node, ast.Call) or not all(type(a) is ast.Constant for a in node.args):
        return False
    return asks_about_software((dotted(node.func) or [""])[-1])
