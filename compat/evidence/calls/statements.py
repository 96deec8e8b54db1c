"""Go through statements, into every branch that may run."""

from __future__ import annotations

import ast
import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from compat.evidence.calls import containers
from compat.evidence.calls.branches import assign, undecided
from compat.evidence.calls.definitions import Definitions
from compat.evidence.calls.expressions import Expressions
from compat.evidence.calls.frames import Fault, Frame, Left, LeftLoop, Raised, Runner
from compat.evidence.calls.library import truth
from compat.evidence.calls.modules import Modules
from compat.evidence.calls.objects import (
    PYTHON,
    VARYING,
    Instance,
    Table,
    unknown_from,
)
from compat.evidence.calls.odds import (
    BRANCH,
    SPECIAL,
    branch_doubts,
)
from compat.evidence.calls.removed import says_removed
from compat.evidence.imports.failures import catches
from compat.evidence.imports.values import Known
from compat.symbols.source.expressions import dotted, stored_names
from compat.symbols.source.steps import class_names, is_type_checking

ERRORS = ("AttributeError", "ImportError", "ModuleNotFoundError", "TypeError", "?")
_IMPORT_ERRORS = frozenset({"ImportError", "ModuleNotFoundError", "PackageNotFoundError"})
_SUPPRESSES = frozenset({"suppress", "raises", "assertRaises"})
_ABOUT_SOFTWARE = re.compile(
    r"(?i)version|available|installed|legacy|compat|\bsig\b|signature|supports?_|accepts?_"
)


class Statements:
    def __init__(
        self, run: Runner, modules: Modules, expressions: Expressions, definitions: Definitions
    ) -> None:
        self._run, self._modules, self._definitions = run, modules, definitions
        self._evaluate, self._call = expressions.evaluate, expressions.call
        self._by_kind: dict[type[ast.AST], Callable[[Frame, Any], object]] = {
            ast.AnnAssign: self._assign,
            ast.Assert: self._assert,
            ast.Assign: self._assign,
            ast.AugAssign: self._augment,
            ast.ClassDef: definitions.define_class,
            ast.Delete: self._delete,
            ast.Expr: self._expression,
            ast.If: self._if,
            ast.Match: self._match,
            ast.Raise: self._raise,
            ast.Return: self._return,
            ast.Try: self._try,
            **dict.fromkeys((ast.AsyncFor, ast.For, ast.While), self._loop),
            **dict.fromkeys((ast.AsyncFunctionDef, ast.FunctionDef), definitions.define_function),
            **dict.fromkeys((ast.AsyncWith, ast.With), self._with),
            **dict.fromkeys((ast.Break, ast.Continue), _leave_loop),
            **dict.fromkeys((ast.Global, ast.Nonlocal), _share),
            **dict.fromkeys((ast.Import, ast.ImportFrom), modules.bind_import),
        }

    def block(self, frame: Frame, body: Sequence[ast.stmt]) -> None:
        for node in body:
            if handler := self._by_kind.get(type(node)):
                handler(frame, node)

    def _expression(self, frame: Frame, node: ast.Expr) -> None:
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

    def _assign(self, frame: Frame, node: ast.Assign | ast.AnnAssign) -> None:
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        if node.value is None:
            return
        if frame.mode == "define" and not frame.handled:
            self._definitions.define_names(frame, targets, node.value)
            return
        value = self._evaluate(frame, node.value)
        if value is None and self._is_about_software(frame, node.value):
            value = VARYING
        for target in targets:
            assign(self._run, frame, target, value)

    def _is_about_software(self, frame: Frame, node: ast.expr) -> bool:
        """Whether an expression that could not be worked out calls a test of what is installed."""
        if not isinstance(node, ast.Call) or not all(type(a) is ast.Constant for a in node.args):
            return False
        return _ABOUT_SOFTWARE.search((dotted(node.func) or [""])[-1]) is not None

    def _augment(self, frame: Frame, node: ast.AugAssign) -> None:
        value = self._evaluate(frame, node.value) if frame.mode != "define" else None
        if isinstance(node.target, ast.Name):
            containers.escape(frame.scope.names.get(node.target.id))  # type: ignore[arg-type]
        if frame.mode != "define" or isinstance(node.target, ast.Name):
            assign(self._run, frame, node.target, unknown_from(value))

    def _delete(self, frame: Frame, node: ast.Delete) -> None:
        for target in node.targets:
            if isinstance(target, ast.Subscript) and frame.mode != "define":
                container = self._evaluate(frame, target.value)
                if isinstance(container, Table):
                    containers.remove(frame, container, self._evaluate(frame, target.slice))
                else:
                    containers.escape(container)

    def _return(self, frame: Frame, node: ast.Return) -> None:
        if frame.mode == "judge" and isinstance(node.value, ast.Call):
            self._call(frame, node.value, False)
            raise Left
        value = self._evaluate(frame, node.value) if node.value else Known(None)
        if isinstance(value, Known):
            site, gives_up = frame.site(node), frame.mode == "judge" and not value.value
            for provider in frame.path.about - {site.owner} if gives_up else ():
                self._run.fail(
                    frame, Fault("declined", str(site.owner), provider, site, "", error=""), site
                )
            value = Known(value.value, value.about | frame.path.about)
        frame.returned.append(value)
        raise Left

    def _raise(self, frame: Frame, node: ast.Raise) -> None:
        error = node.exc.func if isinstance(node.exc, ast.Call) else node.exc
        said = next(iter(node.exc.args), None) if isinstance(node.exc, ast.Call) else None
        self._refuse(frame, node, (dotted(error) or ["?"])[-1] if error else "?", said)

    def _refuse(self, frame: Frame, node: ast.stmt, error: str, said: ast.expr | None) -> None:
        """Raise. If a test of another's version led here, that is a fault."""
        site = frame.site(node)
        others = sorted(frame.path.about - {site.owner})
        if others and frame.mode == "judge":
            words = self._run.compute(frame.module, frame.scope, said) if said else None
            detail = (
                words.value if isinstance(words, Known) and isinstance(words.value, str) else ""
            )
            provider = next((name for name in others if name != PYTHON), PYTHON)
            fault = Fault("refusal", str(site.owner), provider, site, "", detail, error=error)
            self._run.fail(frame, fault, site)
        elif frame.mode == "judge" and frame.routine:
            self._check_removed(frame, node, error)
        raise Raised(error)

    def _check_removed(self, frame: Frame, node: ast.stmt, error: str) -> None:
        """Meet a `raise` that says a function is gone, and that another party's call always hits."""
        links = [*frame.path.chain.upwards()] if frame.path.chain else []
        called = next((link for link in links if link.site.owner != frame.module.owner), None)
        if (
            called
            and called.forks == frame.path.forks
            and says_removed(frame.module.outline.text_of(node))
        ):
            parties = str(called.site.owner), str(frame.module.owner)
            what = called.label.removesuffix(".__init__")
            self._run.fail(
                frame, Fault("removed", *parties, called.site, what, error=error), frame.site(node)
            )

    def _assert(self, frame: Frame, node: ast.Assert) -> None:
        if frame.mode == "define":
            return
        decided = truth(self._evaluate(frame, node.test))
        if decided and not decided.value and decided.about:
            with _under(frame, decided.about):
                self._refuse(frame, node, "AssertionError", node.msg)

    def _if(self, frame: Frame, node: ast.If) -> None:
        tests = node.test.values if isinstance(node.test, ast.BoolOp) else [node.test]
        if any(map(is_type_checking, tests)) and isinstance(
            getattr(node.test, "op", ast.Or()), ast.Or
        ):
            if frame.mode == "define" and frame.scope.parent is None:
                self._definitions.promise(frame, node.body)
            self.block(frame, node.orelse)
            return
        test = self._definitions.test(frame, node.test)
        if decided := truth(test):
            self._check_refused_keyword(
                frame, node.test, node.body if decided.value else node.orelse
            )
            with _under(frame, decided.about):
                self.block(frame, node.body if decided.value else node.orelse)
            return
        if test is None and _ABOUT_SOFTWARE.search(_words(node.test)):
            test = VARYING
        blocks = node.body, node.orelse
        doubts = [
            SPECIAL if block and isinstance(block[-1], ast.Raise) else doubt
            for block, doubt in zip(blocks, branch_doubts(node.test), strict=True)
        ]
        narrowed = _narrowed(frame, node.test)
        frame.scope.names |= dict.fromkeys(narrowed)
        undecided(frame, test, [partial(self.block, frame, block) for block in blocks], doubts)

    def _check_refused_keyword(
        self, frame: Frame, test: ast.expr, taken: Sequence[ast.stmt]
    ) -> None:
        """Meet a `raise` that a test of another party's `**kwargs` has led to."""
        if frame.mode != "judge" or frame.level or not (taken and isinstance(taken[-1], ast.Raise)):
            return
        nodes = list(ast.walk(test))
        quoted = [
            node.value
            for node in nodes
            if isinstance(node, ast.Constant) and isinstance(node.value, str)
        ]
        tables = (frame.scope.names.get(node.id) for node in nodes if isinstance(node, ast.Name))
        for table in (each for each in tables if isinstance(each, Table) and each.origin):
            for key, (_, site, is_sure) in table.items.items():
                if is_sure and site.owner != frame.module.owner and (key in quoted or not quoted):
                    links = frame.path.chain.upwards() if frame.path.chain else ()
                    called = next((link for link in links if link.site.owner == site.owner), None)
                    what = called.label.removesuffix(".__init__") if called else ""
                    error = (dotted(getattr(taken[-1].exc, "func", test)) or ["?"])[-1]
                    parties = str(site.owner), str(frame.module.owner)
                    self._run.fail(
                        frame,
                        Fault("keyword", *parties, site, what, str(key), error=error),
                        frame.site(test),
                    )
                    return

    def _match(self, frame: Frame, node: ast.Match) -> None:
        subject = self._evaluate(frame, node.subject)
        captured = (getattr(n, "name", None) for case in node.cases for n in ast.walk(case.pattern))
        frame.scope.names |= dict.fromkeys((*filter(None, captured), *stored_names(node.subject)))
        branches = [partial(self.block, frame, case.body) for case in node.cases]
        undecided(frame, unknown_from(subject), branches, BRANCH, exhaustive=False)

    def _loop(self, frame: Frame, node: ast.For | ast.AsyncFor | ast.While) -> None:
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
        names |= {n: None for n in _assigned(node.body) if not isinstance(names.get(n), Instance)}
        if isinstance(node, ast.While):
            source = self._evaluate(frame, node.test)
            if (decided := truth(source)) and not decided.value:
                return
        else:
            assign(self._run, frame, node.target, unknown_from(source))
        undecided(frame, None, [partial(self.block, frame, node.body)], 0, exhaustive=False)
        undecided(
            frame, None, [partial(self.block, frame, node.orelse)], BRANCH, exhaustive=False
        ) if node.orelse else None

    def _round(self, frame: Frame, body: Sequence[ast.stmt]) -> None:
        try:
            self.block(frame, body)
        except LeftLoop as leaving:
            if leaving.for_good:
                raise _Broke from None

    def _with(self, frame: Frame, node: ast.With | ast.AsyncWith) -> None:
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
        self._try(frame, ast.Try(node.body, [handler], [], []))

    def _try(self, frame: Frame, node: ast.Try) -> None:
        try:
            self._attempt(frame, node)
        except Left:
            self.block(frame, node.finalbody)
            raise
        self.block(frame, node.finalbody)

    def _attempt(self, frame: Frame, node: ast.Try) -> None:
        def first_for(error: str) -> ast.ExceptHandler | None:
            verdicts = ((h, catches(class_names(h.type), error)) for h in node.handlers)
            return next((handler for handler, verdict in verdicts if verdict is not False), None)

        # A handler that always raises changes the message, and not the outcome.
        swallowed = {e for e in ERRORS if (h := first_for(e)) and not _always_raises(h.body)}
        if frame.mode != "judge" and node.handlers:
            swallowed.add("")
        outer = frame.handled
        frame.handled = outer | swallowed
        try:
            try:
                self.block(frame, node.body)
            finally:
                frame.handled = outer
        except Raised as raised:
            if (handler := first_for(raised.error)) is None:
                raise
            frame.scope.names |= dict.fromkeys(filter(None, [handler.name]))
            self.block(frame, handler.body)
            return
        except Left:
            self._fall_back(frame, node, swallowed)
            raise
        self._fall_back(frame, node, swallowed)
        self.block(frame, node.orelse)

    def _fall_back(self, frame: Frame, node: ast.Try, swallowed: set[str]) -> None:
        """Take the handlers of a body in which nothing was seen to raise."""
        if all(
            isinstance(step, ast.Import | ast.ImportFrom) or _is_flag(step) for step in node.body
        ):
            return
        if frame.mode == "define":
            for handler in node.handlers:  # Which value a flag has is not known.
                flags = (
                    s.targets for s in handler.body if isinstance(s, ast.Assign) and _is_flag(s)
                )
                for name in (n for targets in flags for t in targets for n in stored_names(t)):
                    if isinstance(value := frame.scope.names.get(name), Known) and not value.about:
                        frame.scope.names[name] = VARYING
            return
        for handler in node.handlers:
            if _IMPORT_ERRORS.issuperset(class_names(handler.type) or ("",)):
                continue  # They would have been seen.
            # One for these errors is written for other releases.
            is_fallback = any(
                catches(class_names(handler.type), e) is not False for e in ERRORS[:-1]
            )
            frame.scope.names |= dict.fromkeys(filter(None, [handler.name]))
            mode, returned = frame.mode, len(frame.returned)
            undecided(
                frame,
                VARYING if is_fallback else None,
                [partial(self.block, frame, handler.body)],
                SPECIAL,
                exhaustive=False,
            )
            frame.mode = mode
            if is_fallback and _imports(node.body):
                del frame.returned[returned:]


class _Broke(Exception):
    """A loop with known rounds was left."""


def _leave_loop(frame: Frame, node: ast.Break | ast.Continue) -> None:
    raise LeftLoop(isinstance(node, ast.Break))


def _share(frame: Frame, node: ast.Global | ast.Nonlocal) -> None:
    frame.scope.names |= dict.fromkeys(node.names)


@contextlib.contextmanager
def _under(frame: Frame, about: frozenset[str]) -> Iterator[None]:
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


def _narrowed(frame: Frame, test: ast.expr) -> Iterator[str]:
    """The variables that a test may tell more of, so that ty should be asked about them again."""
    for node in ast.walk(test):
        if isinstance(node, ast.Call):
            for name in (a.id for a in node.args if isinstance(a, ast.Name)):
                value = frame.scope.names.get(name)
                if isinstance(value, Instance) and value.typed_at:
                    yield name


def _assigned(body: Sequence[ast.AST]) -> Iterator[str]:
    for node in body:
        if isinstance(node, ast.Assign):
            yield from (name for target in node.targets for name in stored_names(target))
        elif isinstance(node, ast.AugAssign | ast.AnnAssign | ast.For):
            yield from stored_names(node.target)
        for part in ("body", "orelse", "handlers") if not hasattr(node, "args") else ():
            yield from _assigned(getattr(node, part, ()))


def _always_raises(body: Sequence[ast.stmt]) -> bool:
    leaves = (
        n for step in body for n in ast.walk(step) if isinstance(n, ast.Return | ast.Continue)
    )
    return isinstance(body[-1], ast.Raise) and not any(leaves)


def _is_flag(step: ast.stmt) -> bool:
    return isinstance(step, ast.Assign) and isinstance(step.value, ast.Constant | ast.Name)


def _imports(body: Sequence[ast.stmt]) -> bool:
    return isinstance(body[0], ast.Import | ast.ImportFrom)
