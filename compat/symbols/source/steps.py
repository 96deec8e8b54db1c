"""Reduce statements to the steps that the linker follows."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from compat.symbols.source.expressions import ExpressionCompiler, dotted, stored_names
from compat.symbols.source.instructions import (
    Assign,
    Call,
    ClassBody,
    Const,
    Expression,
    For,
    Forget,
    FunctionAt,
    FunctionBody,
    Handler,
    If,
    Import,
    ImportFrom,
    Leave,
    Patch,
    Probe,
    Python,
    Raise,
    Reach,
    Return,
    Step,
    Steps,
    Try,
    Unfollowed,
)


class ImportedName(NamedTuple):
    """What an import statement takes: a module, or a name from one."""

    level: int
    module: str
    name: str | None = None


# Decorators after which a function still does what its body says.
_TRANSPARENT = frozenset({"cache", "lru_cache", "set_module", "staticmethod"})
# Context managers that are known to let every exception through.
_PASSIVE = frozenset({"catch_warnings", "errstate", "open"})
_FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef


def is_type_checking(test: ast.expr) -> bool:
    return (dotted(test) or [""])[-1] == "TYPE_CHECKING"


def parameters(arguments: ast.arguments) -> list[ast.arg]:
    starred = filter(None, (arguments.vararg, arguments.kwarg))
    return [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs, *starred]


def _last_name(node: ast.expr) -> str | None:
    """`lru_cache` for `functools.lru_cache(maxsize=1)`."""
    chain = dotted(node.func if isinstance(node, ast.Call) else node)
    return chain[-1] if chain else None


def class_names(node: ast.expr | None) -> tuple[str, ...] | None:
    """The exception classes that a handler names; None where they cannot be read."""
    if node is None:
        return ("BaseException",)
    chains = [dotted(item) for item in (node.elts if isinstance(node, ast.Tuple) else [node])]
    return tuple(chain[-1] for chain in chains if chain) if all(chains) else None


class StepCompiler(ExpressionCompiler):
    """Compiles one scope. With `whole`, code that need not run on import is kept too."""

    def __init__(self, python: Python, *, annotations: bool, whole: bool = False) -> None:
        super().__init__(python)
        self.annotations = annotations  # Whether they are evaluated where they stand.
        self._whole = whole
        self._in_class = self._in_function = False
        self._returns = self._breaks = 0
        self.imports: list[ImportedName] = []  # In any branch.

    def block(self, body: Sequence[ast.stmt]) -> Steps:
        return tuple(step for node in body for step in self._statement(node))

    def function(self, node: _FunctionNode) -> tuple[tuple[str, ...], Steps]:
        """A function's own names, and its steps."""
        inner = StepCompiler(self.python, annotations=self.annotations, whole=self._whole)
        inner._in_function = True
        steps = inner.block(node.body)
        return tuple({*inner.bound, *(p.arg for p in parameters(node.args))}), steps

    def _evaluate(self, *nodes: ast.AST | None) -> Iterator[Step]:
        if effects := self.effects(nodes):
            yield Assign((), effects)

    def _statement(self, node: ast.stmt) -> Iterator[Step]:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                yield from self._definition(node)
            case ast.Expr(value=ast.Name(id=name)) if not self._whole:
                yield Probe(name, node.lineno)
            case ast.Expr():
                yield from self._evaluate(node.value)
            case ast.Import() | ast.ImportFrom():
                yield from self._import(node)
            case ast.Assign():
                yield from self._assign(node.targets, node.value)
            case ast.AnnAssign():
                if node.value:
                    yield from self._assign([node.target], node.value)
                elif not self._in_class:  # It is declared by a stub, or bound out of sight.
                    self.bound += stored_names(node.target)
                if self.annotations and not self._in_function:
                    yield from self._evaluate(node.annotation)
            case ast.AugAssign():
                yield from self._evaluate(node.value)
                yield from self._assign([node.target], None)
            case ast.ClassDef():
                yield from self._class(node)
            case ast.Return():
                self._returns += 1
                yield Return(self.value(node.value) if node.value else Const(None))
            case ast.Break() | ast.Continue():
                self._breaks += 1
                yield Leave()
            case ast.Raise():
                yield self._raise(node)
            case ast.Assert():
                message = self.value(node.msg) if node.msg else None
                failure = Raise("AssertionError", message, node.lineno)
                yield If(Reach(), self.value(node.test), (), (failure,))
            case ast.Delete():
                yield Forget(tuple(name for t in node.targets for name in stored_names(t)))
            case ast.With() | ast.AsyncWith():
                yield from self._with(node)
            case ast.Pass() | ast.Global() | ast.Nonlocal():
                pass
            case _:
                yield from self._compound(node)

    def _import(self, node: ast.Import | ast.ImportFrom) -> Iterator[Step]:
        names = tuple(a.asname or a.name.partition(".")[0] for a in node.names if a.name != "*")
        self.bound += names
        if getattr(node, "is_lazy", False):  # Python 3.15 loads it on first use.
            yield Forget(names)
        elif isinstance(node, ast.Import):
            self.imports += (ImportedName(0, alias.name) for alias in node.names)
            yield from (Import(alias.name, alias.asname, node.lineno) for alias in node.names)
        else:
            self.imports += (
                ImportedName(node.level, node.module or "", a.name) for a in node.names
            )
            pairs = tuple((alias.name, alias.asname or alias.name) for alias in node.names)
            yield ImportFrom(node.level, node.module or "", pairs, node.lineno)

    def _assign(self, targets: Sequence[ast.expr], value: ast.expr | None) -> Iterator[Step]:
        shapes: list[str | tuple[str, ...]] = []
        unshaped: list[str] = []
        for target in targets:
            names = stored_names(target)
            self.bound += names
            if isinstance(target, ast.Name):
                shapes.append(target.id)
            elif isinstance(target, ast.Tuple) and all(type(e) is ast.Name for e in target.elts):
                shapes.append(tuple(names))
            elif isinstance(target, ast.Subscript):
                unshaped += stored_names(target.value)
            else:
                unshaped += names
        if shapes and not self._in_class:
            yield Assign(tuple(shapes), self.value(value) if value else None)
        else:
            yield from self._evaluate(value)
        if unshaped:
            yield Forget(tuple(unshaped))
        for target in targets:
            if isinstance(target, ast.Attribute) and dotted(target):
                yield Patch(self.value(target.value), target.attr)

    def _definition(self, node: _FunctionNode) -> Iterator[Step]:
        self.bound.append(node.name)
        arguments = node.args
        followed = isinstance(node, ast.FunctionDef) and not self._whole
        decorators = [d for d in node.decorator_list if _last_name(d) not in _TRANSPARENT]
        applied = decorators[-1] if followed and decorators and not self._in_class else None
        outer = (decorator for decorator in node.decorator_list if decorator is not applied)
        header = [*outer, *arguments.defaults, *arguments.kw_defaults]
        if self.annotations and not getattr(node, "type_params", None):
            header += (node.returns, *(p.annotation for p in parameters(arguments)))
        yield from self._evaluate(*header)
        if self._whole:
            yield FunctionBody(*self.function(node))
        if self._in_class and (node.name != "__call__" or decorators):
            return
        function = FunctionAt(node.name, node.lineno, node.end_lineno or 0) if followed else None
        if applied:
            # What comes back is left unknown: it may wrap the function in anything.
            yield Assign((), Call(self.value(applied), (function,), (), applied.lineno))
        yield Assign((node.name,), None if decorators else function)

    def _class(self, node: ast.ClassDef) -> Iterator[Step]:
        yield from self._evaluate(*node.decorator_list, *node.bases, *node.keywords)
        outer, self.bound = (self.bound, self._in_class), []
        self._in_class = True
        steps = self.block(node.body)
        own = tuple(set(self.bound)) if steps else ()
        self.bound, self._in_class = outer
        self.bound.append(node.name)
        plain = not (node.decorator_list or node.bases or node.keywords)
        yield ClassBody(node.name, own, steps, plain)

    def _raise(self, node: ast.Raise) -> Step:
        if node.exc is None:
            return Raise(None, None, node.lineno)
        message: Expression = None
        if isinstance(node.exc, ast.Call) and node.exc.args:
            message = self.value(node.exc.args[0])
        return Raise(_last_name(node.exc) or "?", message, node.lineno)

    def _mark(self) -> tuple[int, int, int]:
        return len(self.bound), self._returns, self._breaks

    def _reach(self, mark: tuple[int, int, int]) -> Reach:
        binds = tuple(set(self.bound[mark[0] :]))
        return Reach(binds, self._returns > mark[1], self._breaks > mark[2])

    def _with(self, node: ast.With | ast.AsyncWith) -> Iterator[Step]:
        managers = [item.context_expr for item in node.items]
        yield from self._evaluate(*managers)
        yield from self._assign([i.optional_vars for i in node.items if i.optional_vars], None)
        mark = self._mark()
        steps = self.block(node.body)
        names = set(map(_last_name, managers))
        if names <= _PASSIVE:
            yield from steps
        elif names & {"suppress", "raises", "assertRaises"}:
            yield Try(self._reach(mark), steps, (Handler(None, ()),), ())
        else:
            yield Unfollowed(self._reach(mark), steps if self._whole else ())

    def _compound(self, node: ast.stmt) -> Iterator[Step]:
        mark = self._mark()
        match node:
            case ast.If() if is_type_checking(node.test):
                imported = len(self.imports)
                self.block(node.body)
                del self.imports[imported:]
                yield from self.block(node.orelse)
            case ast.If():
                branches = self.value(node.test), self.block(node.body), self.block(node.orelse)
                yield If(self._reach(mark), *branches)
            case ast.For(orelse=[]):
                names = tuple(stored_names(node.target))
                self.bound += names
                loop = names, self.value(node.iter, read_once=True), self.block(node.body)
                self._breaks = mark[2]
                yield For(self._reach(mark), *loop)
            case ast.Try():
                steps = self.block(node.body)
                handlers = tuple(map(self._handler, node.handlers))
                otherwise = self.block(node.orelse)
                yield Try(self._reach(mark), steps, handlers, otherwise)
                yield from self.block(node.finalbody)
            case _:
                steps = self.block(list(self._nested(node)))
                if isinstance(node, ast.While | ast.For | ast.AsyncFor):
                    self._breaks = mark[2]
                yield Unfollowed(self._reach(mark), steps if self._whole else ())

    def _handler(self, node: ast.ExceptHandler) -> Handler:
        caught = (Forget((node.name,)),) if node.name else ()
        return Handler(class_names(node.type), (*caught, *self.block(node.body)))

    def _nested(self, node: ast.AST) -> Iterator[ast.stmt]:
        """The statements inside one that is not followed, such as `while`. Notes what it binds."""
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.stmt):
                yield child
                continue
            if isinstance(child, ast.Name) and isinstance(child.ctx, ast.Store):
                self.bound.append(child.id)
            elif isinstance(child, ast.MatchAs | ast.MatchStar) and child.name:
                self.bound.append(child.name)
            yield from self._nested(child)
