"""Go through an expression: look up what it refers to, and work out what can be known."""

from __future__ import annotations

import ast
import builtins
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from compat.evidence.calls import containers
from compat.evidence.calls.branches import assign, undecided
from compat.evidence.calls.call_sites import CallSites
from compat.evidence.calls.frames import CallFrame, CallRunner
from compat.evidence.calls.library import truth
from compat.evidence.calls.modules import Namespaces
from compat.evidence.calls.objects import (
    VARYING,
    Bound,
    Class,
    Dictionary,
    Items,
    Namespace,
    Object,
    Routine,
    Scope,
    Value,
    either_of,
    unknown_from,
)
from compat.evidence.calls.odds import BRANCH, branch_doubts
from compat.evidence.calls.walk import Walk
from compat.evidence.imports import values
from compat.evidence.imports.conventions import is_feature_flag
from compat.evidence.imports.values import Known, Named

_BUILTINS = frozenset(vars(builtins)) - {"__doc__", "__name__", "__package__", "__spec__"}
_ARITHMETIC: dict[type[ast.AST], Callable[[Any, Any], object]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
}
Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


class Expressions:
    def __init__(self, run: CallRunner, walk: Walk, modules: Namespaces, sites: CallSites) -> None:
        self._run, self._walk, self._modules = run, walk, modules
        self._by_kind: dict[type[ast.AST], Callable[[CallFrame, Any], Value]] = {
            ast.Attribute: sites.attribute,
            ast.BinOp: self._arithmetic,
            ast.BoolOp: self._short_circuit,
            ast.Call: sites.call,
            ast.Compare: self._compare,
            ast.Constant: _constant,
            ast.Dict: self._dictionary,
            ast.IfExp: self._choose,
            ast.JoinedStr: self._formatted,
            ast.Lambda: self._lambda,
            ast.Name: self._name,
            ast.NamedExpr: self._named,
            ast.Slice: self._slice,
            ast.Subscript: self._subscript,
            ast.UnaryOp: self._unary,
            **dict.fromkeys((ast.List, ast.Set, ast.Tuple), self._items),
            **dict.fromkeys(Comprehension.__args__, self._comprehension),
        }

    def evaluate(self, frame: CallFrame, node: ast.expr) -> Value:
        if handler := self._by_kind.get(type(node)):
            return handler(frame, node)
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.expr):
                self._run.evaluate(frame, child)
        return None

    def _name(self, frame: CallFrame, node: ast.Name) -> Value:
        name = node.id
        if found := self._modules.lookup(frame.scope, name):
            is_global = found[0] is None and frame.scope.is_global(name)
            return VARYING if is_global and is_feature_flag(name) else found[0]
        return Named(f"builtins.{name}") if name in _BUILTINS else None

    def _named(self, frame: CallFrame, node: ast.NamedExpr) -> Value:
        frame.scope.names[node.target.id] = value = self._run.evaluate(frame, node.value)
        return value

    def _lambda(self, frame: CallFrame, node: ast.Lambda) -> Value:
        routine = Routine(node, frame.module, frame.scope)
        self._walk.may_be_called(frame, routine, frame.site(node))
        return routine

    def _items(self, frame: CallFrame, node: ast.List | ast.Set | ast.Tuple) -> Value:
        found = [self._run.evaluate(frame, item) for item in node.elts]
        if any(isinstance(item, ast.Starred) for item in node.elts):
            return Items([], True, frame.level)
        items = Items(found, False, frame.level)
        return (isinstance(node, ast.Tuple) and containers.constant(items)) or items

    def _dictionary(self, frame: CallFrame, node: ast.Dict) -> Value:
        table = Dictionary({}, False, frame.level)
        for key, entry in zip(node.keys, node.values, strict=True):
            value = self._run.evaluate(frame, entry)
            if key is None:
                containers.update(frame, table, value)
            else:
                containers.store(
                    frame, table, self._run.evaluate(frame, key), value, frame.site(key)
                )
        return table

    def _subscript(self, frame: CallFrame, node: ast.Subscript) -> Value:
        container, index = (
            self._run.evaluate(frame, node.value),
            self._run.evaluate(frame, node.slice),
        )
        if container == Named("sys.modules") and isinstance(index, Known):
            return self._modules.find(str(index.value))
        return (
            container
            if isinstance(container, Class) and not isinstance(index, Known)
            else containers.item(container, index)
        )

    def _slice(self, frame: CallFrame, node: ast.Slice) -> Value:
        ends = (node.lower, node.upper, node.step)
        found = [self._run.evaluate(frame, end) if end else Known(None) for end in ends]
        return values.compute(slice, [*map(containers.constant, found)])

    def _formatted(self, frame: CallFrame, node: ast.JoinedStr) -> Value:
        parts = [
            self._run.evaluate(frame, p.value if isinstance(p, ast.FormattedValue) else p)
            for p in node.values
        ]
        is_plain = not any(
            getattr(p, "format_spec", None) or getattr(p, "conversion", -1) != -1
            for p in node.values
        )
        return (
            values.compute(values.joined, [*map(containers.constant, parts)]) if is_plain else None
        )

    def _unary(self, frame: CallFrame, node: ast.UnaryOp) -> Value:
        value = self._run.evaluate(frame, node.operand)
        if isinstance(node.op, ast.Not):
            return values.compute(operator.not_, [truth(value)]) or unknown_from(value)
        negated = isinstance(node.op, ast.USub)
        return values.compute(operator.neg, [containers.constant(value)]) if negated else None

    def _arithmetic(self, frame: CallFrame, node: ast.BinOp) -> Value:
        sides = self._run.evaluate(frame, node.left), self._run.evaluate(frame, node.right)
        if isinstance(node.op, ast.Sub) and isinstance(sides[0], Dictionary):
            return containers.without(sides[0], sides[1], frame.level)
        apply = _ARITHMETIC.get(type(node.op))
        found = values.compute(apply, [*map(containers.constant, sides)]) if apply else None
        return found or unknown_from(*sides)

    def _compare(self, frame: CallFrame, node: ast.Compare) -> Value:
        left, results = self._run.evaluate(frame, node.left), []
        for comparison, operand in zip(node.ops, node.comparators, strict=True):
            right = self._run.evaluate(frame, operand)
            results.append(_compared(left, type(comparison).__name__, right))
            left = right
        known = [result if isinstance(result, Known) else None for result in results]
        return values.compute(lambda *each: all(each), known) or unknown_from(*results)

    def _short_circuit(self, frame: CallFrame, node: ast.BoolOp) -> Value:
        return self._operands(frame, node.values, isinstance(node.op, ast.Or))

    def _operands(self, frame: CallFrame, operands: Sequence[ast.expr], stops_at: bool) -> Value:
        value = self._run.evaluate(frame, operands[0])
        decided = truth(value)
        if len(operands) == 1 or (decided and decided.value == stops_at):
            if isinstance(value, Class) and frame.mode == "judge":
                self._walk.may_be_made(frame, value)
            return value
        rest = partial(self._operands, frame, operands[1:], stops_at)
        if decided:
            found = rest()
            return (
                Known(found.value, found.about | decided.about)
                if isinstance(found, Known)
                else found
            )
        (found,) = undecided(frame, value, [rest], BRANCH, exhaustive=False) or [None]
        if isinstance(found, Class) and stops_at and value is None:
            return found  # `given or Default`: what is given is of the same kind.
        # `unknown and False` is false all the same.
        settled = truth(found)
        if settled and settled.value == stops_at and not stops_at:
            return Known(False)
        return unknown_from(value, found)

    def _choose(self, frame: CallFrame, node: ast.IfExp) -> Value:
        test = self._run.evaluate(frame, node.test)
        if decided := truth(test):
            return self._run.evaluate(frame, node.body if decided.value else node.orelse)
        branches = [partial(self._run.evaluate, frame, each) for each in (node.body, node.orelse)]
        found = undecided(frame, test, branches, branch_doubts(node.test))
        return either_of(found) if found else VARYING

    def _all(self, frame: CallFrame, nodes: Sequence[ast.expr]) -> Items:
        return Items([self._run.evaluate(frame, node) for node in nodes])

    def _comprehension(self, frame: CallFrame, node: Comprehension) -> Value:
        first, *others = node.generators
        source = self._run.evaluate(frame, first.iter)
        rounds = None if others else containers.elements(source)
        parts = (node.key, node.value) if isinstance(node, ast.DictComp) else (node.elt,)
        outer, results, is_whole = frame.scope, [], rounds is not None
        frame.scope = Scope({}, outer)
        try:
            for item in [None] if rounds is None else rounds:
                assign(self._run, frame, first.target, item)
                for generator in others:
                    self._run.evaluate(frame, generator.iter)
                    assign(self._run, frame, generator.target, None)
                tests = [test for generator in node.generators for test in generator.ifs]
                wanted = self._operands(frame, tests, False) if tests else Known(True)
                make = partial(self._all, frame, parts)
                if (decided := truth(wanted)) is None:
                    is_whole = False
                    undecided(frame, wanted, [make], BRANCH, exhaustive=False)
                elif decided.value:
                    results.append(make().values)
        finally:
            frame.scope = outer
        if not is_whole:
            return unknown_from(source)
        if not isinstance(node, ast.DictComp):
            return Items([result[0] for result in results], False, frame.level)
        table = Dictionary({}, False, frame.level, getattr(source, "origin", None))
        copied = self._run.compute(frame.module, outer, _viewed(first.iter))
        before = copied.items if isinstance(copied, Dictionary) else {}
        table.origin = table.origin or getattr(copied, "origin", None)
        for key, value in results:
            # A key that is only copied is still spelled where it was.
            kept = (
                before.get(key.value) if isinstance(key, Known) and type(key.value) is str else None
            )
            containers.store(frame, table, key, value, kept.site if kept else frame.site(node))
        return table


def _viewed(node: ast.expr) -> ast.expr:
    """The `table` of `table.items()`."""
    match node:
        case ast.Call(func=ast.Attribute(value=ast.Name() as table, attr="items")):
            return table
    return node if isinstance(node, ast.Name) else ast.Constant(None)


def _constant(frame: CallFrame, node: ast.Constant) -> Value:
    return None if node.value is ... else Known(node.value)


def _compared(left: Value, name: str, right: Value) -> Value:
    if name in ("In", "NotIn"):
        found = containers.contains(right, left)
        if right == Named("sys.modules"):
            return VARYING
        return (
            Known(found.value == (name == "In"), found.about) if isinstance(found, Known) else found
        )
    objects = Namespace | Routine | Class | Object | Items | Dictionary | Bound
    for one, other in (left, right), (right, left):
        is_singleton = isinstance(other, Known) and (
            other.value is None or type(other.value) is bool
        )
        if name in ("Is", "IsNot") and isinstance(one, objects) and is_singleton:
            may_be_none = isinstance(one, Object) and (one.typed_at or one.is_late)
            return None if may_be_none else Known(name == "IsNot")
    found = values.compare(containers.constant(left), name, containers.constant(right))
    return found or unknown_from(left, right)
