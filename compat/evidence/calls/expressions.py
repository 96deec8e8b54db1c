"""Go through an expression: look up what it refers to, and make its calls."""

from __future__ import annotations

import ast
import builtins
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Protocol

from compat.evidence.calls import containers
from compat.evidence.calls.attributes import Attributes, is_feature_flag, is_vouched_for
from compat.evidence.calls.branches import assign, undecided
from compat.evidence.calls.frames import Frame, OutOfFuel, Runner
from compat.evidence.calls.library import truth
from compat.evidence.calls.modules import Modules
from compat.evidence.calls.objects import (
    USER,
    VARYING,
    Arguments,
    Bound,
    Class,
    Either,
    Instance,
    Item,
    Items,
    Namespace,
    Routine,
    Scope,
    Site,
    Table,
    Value,
    either_of,
    unknown_from,
)
from compat.evidence.calls.odds import (
    BRANCH,
    branch_doubts,
)
from compat.evidence.calls.typed import Typed
from compat.evidence.imports import values
from compat.evidence.imports.values import Known, Named

_BUILTINS = frozenset(vars(builtins)) - {"__doc__", "__name__", "__package__", "__spec__"}
# Methods of built-in types. ty is not asked whose they are, unless another class has lost one.
_EVERYDAY = frozenset(name for kind in (dict, list, set, str) for name in dir(kind))
_ARITHMETIC: dict[type[ast.AST], Callable[[Any, Any], object]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
}
_PREDICATE = re.compile(r"_*(?:is|has|callable$|type$|getattr$)")
Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


class Guesser(Protocol):
    fuel: float

    def is_curious(self, name: str) -> bool:
        """Whether it is worth asking ty whose member that is."""

    def guess(self, frame: Frame, name: str, arguments: Arguments, on: Value) -> None:
        """Go on from a call of which only the name is known."""

    def may_be_called(self, frame: Frame, routine: Routine, site: Site) -> None:
        """Go on into a function that is defined here, and called who knows where."""

    def may_be_made(self, frame: Frame, cls: Class) -> None:
        """Note a class that is handed on as a value."""


class Expressions:
    def __init__(
        self, run: Runner, guesser: Guesser, modules: Modules, attributes: Attributes, typed: Typed
    ) -> None:
        self._run, self._guesser, self._modules = run, guesser, modules
        self._attributes, self._typed = attributes, typed
        self._by_kind: dict[type[ast.AST], Callable[[Frame, Any], Value]] = {
            ast.Attribute: self._attribute,
            ast.BinOp: self._arithmetic,
            ast.BoolOp: self._short_circuit,
            ast.Call: self.call,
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

    def evaluate(self, frame: Frame, node: ast.expr) -> Value:
        if frame.mode != "judge":
            self._guesser.fuel -= 1
            if self._guesser.fuel < 0:
                raise OutOfFuel
        if handler := self._by_kind.get(type(node)):
            return handler(frame, node)
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.expr):
                self.evaluate(frame, child)
        return None

    def _name(self, frame: Frame, node: ast.Name) -> Value:
        name = node.id
        if found := self._modules.lookup(frame.scope, name):
            is_global = found[0] is None and _is_global(frame.scope, name)
            return VARYING if is_global and is_feature_flag(name) else found[0]
        return Named(f"builtins.{name}") if name in _BUILTINS else None

    def _named(self, frame: Frame, node: ast.NamedExpr) -> Value:
        frame.scope.names[node.target.id] = value = self.evaluate(frame, node.value)
        return value

    def _lambda(self, frame: Frame, node: ast.Lambda) -> Value:
        routine = Routine(node, frame.module, frame.scope)
        self._guesser.may_be_called(frame, routine, frame.site(node))
        return routine

    def _attribute(self, frame: Frame, node: ast.Attribute) -> Value:
        owner = self._owner(frame, node, called=False)
        return self._attributes.get(frame, owner, node.attr, _site(frame, node))

    def _owner(self, frame: Frame, node: ast.Attribute, called: bool) -> Value:
        """The object of an attribute. ty is asked if it is unknown, or may not be the one here."""
        owner = self.evaluate(frame, node.value)
        if (
            frame.mode != "judge"
            or node.attr.startswith("__")
            or not self._guesser.is_curious(node.attr)
        ):
            return owner
        is_dropped = node.attr in self._attributes.dropped
        if owner is None and (
            is_dropped or (called and node.attr not in _EVERYDAY) or frame.module.owner == USER
        ):
            return self._typed.value(frame.module, node.value)
        if isinstance(owner, Instance) and not is_vouched_for(frame, owner):
            typed = self._typed.value(frame.module, node.value)
            if isinstance(typed, Instance) and typed.of is owner.of:
                return replace(owner, doubt=frame.path.doubt, is_tested=False)
        return owner

    def call(self, frame: Frame, node: ast.Call, wanted: bool = True) -> Value:
        result = self._call(frame, node, wanted)
        name = getattr(node.func, "id", None) or getattr(node.func, "attr", "")
        if frame.mode == "judge" and not isinstance(result, Known) and _PREDICATE.match(name):
            for argument in node.args[:1]:
                if isinstance(
                    tested := self._run.compute(frame.module, frame.scope, argument), Instance
                ):
                    tested.is_tested = True
        return result

    def _call(self, frame: Frame, node: ast.Call, wanted: bool) -> Value:
        function, site = node.func, frame.site(node)
        if not isinstance(function, ast.Attribute):
            callee = self.evaluate(frame, function)
            arguments = self._arguments(frame, node)
            if callee is None and frame.mode == "judge":
                self._guesser.guess(frame, getattr(function, "id", "__call__"), arguments, None)
            return self._run.call(frame, callee, arguments, wanted)
        owner, name = self._owner(frame, function, called=True), function.attr
        if isinstance(owner, Items | Table):
            return containers.call_method(frame, owner, name, self._arguments(frame, node))
        if isinstance(owner, Known):
            arguments = self._arguments(frame, node)
            given = [*map(containers.constant, arguments.positional)]
            found = values.call_method(owner, name, given) if arguments.is_plain else None
            return found or unknown_from(owner, *arguments.values)
        callee = self._attributes.get(frame, owner, name, _site(frame, function), called=True)
        arguments = self._arguments(frame, node)
        if isinstance(owner, Either):
            self._attributes.call_each(frame, owner, name, arguments)
        if owner is None and frame.mode == "judge":
            self._attributes.call_on_unknown(frame, name, arguments, _site(frame, function), wanted)
        is_open = callee is None or (isinstance(owner, Instance) and not owner.exact)
        is_open &= owner is not None or name not in _EVERYDAY
        if is_open and frame.mode == "judge" and not isinstance(owner, Namespace | Named):
            self._guesser.guess(frame, name, arguments, owner)
        return self._run.call(frame, callee, replace(arguments, at=site), wanted)

    def _argument(self, frame: Frame, node: ast.expr) -> Value:
        value = self.evaluate(frame, node)
        if value is None and frame.mode == "judge" and frame.module.owner == USER:
            typed = self._typed.value(frame.module, node)
            if isinstance(typed, Instance) and self._typed.is_instance(typed):
                return Instance(typed.of, doubt=frame.path.doubt)
        if isinstance(value, Instance) and value.typed_at:
            return Instance(value.of, doubt=frame.path.doubt)
        return value

    def _arguments(self, frame: Frame, node: ast.Call) -> Arguments:
        site = frame.site(node)
        arguments = Arguments(site, at=site)
        for argument in node.args:
            if not isinstance(argument, ast.Starred):
                value = self._argument(frame, argument)
                arguments.forwarded |= isinstance(value, Table) and value.origin is not None
                arguments.positional += () if arguments.more_positional else (value,)
                continue
            spread = self.evaluate(frame, argument.value)
            if isinstance(spread, Items) and spread.origin and not arguments.more_positional:
                arguments.site, arguments.forwarded = spread.origin, True
                # A test on the way may have been of how many there are.
                is_sure = frame.path.forks == frame.forks_on_entry
                arguments.positional += (
                    spread.values
                    if is_sure
                    else [v for v in spread.values[:1] if isinstance(v, Instance | Class)]
                )
                arguments.more_positional = spread.more or not is_sure
            else:
                arguments.more_positional = True
        for keyword in node.keywords:
            if keyword.arg:
                value = self._argument(frame, keyword.value)
                if isinstance(value, Class):
                    self._guesser.may_be_made(frame, value)
                arguments.keywords[keyword.arg] = Item(value, frame.site(keyword.value))
            else:
                self._unpack(frame, node, self.evaluate(frame, keyword.value), arguments)
        return arguments

    def _unpack(self, frame: Frame, node: ast.Call, table: Value, arguments: Arguments) -> None:
        if not isinstance(table, Table):
            arguments.more_keywords = True
            return
        # A branch may choose among functions, each for other keywords. A wrapper has only one.
        wraps = isinstance(node.func, ast.Name) and _is_enclosed(frame.scope, node.func.id)
        if table.origin and frame.level > table.level and not wraps:
            table.items = {key: item._replace(sure=False) for key, item in table.items.items()}
        arguments.keywords |= {k: item for k, item in table.items.items() if isinstance(k, str)}
        arguments.more_keywords |= table.more
        arguments.forwarded |= table.origin is not None

    def _items(self, frame: Frame, node: ast.List | ast.Set | ast.Tuple) -> Value:
        found = [self.evaluate(frame, item) for item in node.elts]
        if any(isinstance(item, ast.Starred) for item in node.elts):
            return Items([], True, frame.level)
        items = Items(found, False, frame.level)
        return (isinstance(node, ast.Tuple) and containers.constant(items)) or items

    def _dictionary(self, frame: Frame, node: ast.Dict) -> Value:
        table = Table({}, False, frame.level)
        for key, entry in zip(node.keys, node.values, strict=True):
            value = self.evaluate(frame, entry)
            if key is None:
                containers.update(frame, table, value)
            else:
                containers.store(frame, table, self.evaluate(frame, key), value, frame.site(key))
        return table

    def _subscript(self, frame: Frame, node: ast.Subscript) -> Value:
        container, index = self.evaluate(frame, node.value), self.evaluate(frame, node.slice)
        if container == Named("sys.modules") and isinstance(index, Known):
            return self._modules.find(str(index.value))
        return (
            container
            if isinstance(container, Class) and not isinstance(index, Known)
            else containers.item(container, index)
        )

    def _slice(self, frame: Frame, node: ast.Slice) -> Value:
        ends = (node.lower, node.upper, node.step)
        found = [self.evaluate(frame, end) if end else Known(None) for end in ends]
        return values.compute(slice, [*map(containers.constant, found)])

    def _formatted(self, frame: Frame, node: ast.JoinedStr) -> Value:
        parts = [
            self.evaluate(frame, getattr(p, "value") if isinstance(p, ast.FormattedValue) else p)
            for p in node.values
        ]
        is_plain = not any(
            getattr(p, "format_spec", None) or getattr(p, "conversion", -1) != -1
            for p in node.values
        )
        return (
            values.compute(values.joined, [*map(containers.constant, parts)]) if is_plain else None
        )

    def _unary(self, frame: Frame, node: ast.UnaryOp) -> Value:
        value = self.evaluate(frame, node.operand)
        if isinstance(node.op, ast.Not):
            return values.compute(operator.not_, [truth(value)]) or unknown_from(value)
        negated = isinstance(node.op, ast.USub)
        return values.compute(operator.neg, [containers.constant(value)]) if negated else None

    def _arithmetic(self, frame: Frame, node: ast.BinOp) -> Value:
        sides = self.evaluate(frame, node.left), self.evaluate(frame, node.right)
        if isinstance(node.op, ast.Sub) and isinstance(sides[0], Table):
            return containers.without(sides[0], sides[1], frame.level)
        apply = _ARITHMETIC.get(type(node.op))
        found = values.compute(apply, [*map(containers.constant, sides)]) if apply else None
        return found or unknown_from(*sides)

    def _compare(self, frame: Frame, node: ast.Compare) -> Value:
        left, results = self.evaluate(frame, node.left), []
        for comparison, operand in zip(node.ops, node.comparators, strict=True):
            right = self.evaluate(frame, operand)
            results.append(_compared(left, type(comparison).__name__, right))
            left = right
        known = [result if isinstance(result, Known) else None for result in results]
        return values.compute(lambda *each: all(each), known) or unknown_from(*results)

    def _short_circuit(self, frame: Frame, node: ast.BoolOp) -> Value:
        return self._operands(frame, node.values, isinstance(node.op, ast.Or))

    def _operands(self, frame: Frame, operands: Sequence[ast.expr], stops_at: bool) -> Value:
        value = self.evaluate(frame, operands[0])
        decided = truth(value)
        if len(operands) == 1 or (decided and decided.value == stops_at):
            if isinstance(value, Class) and frame.mode == "judge":
                self._guesser.may_be_made(frame, value)
            return value
        rest = lambda: self._operands(frame, operands[1:], stops_at)  # noqa: E731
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

    def _choose(self, frame: Frame, node: ast.IfExp) -> Value:
        test = self.evaluate(frame, node.test)
        if decided := truth(test):
            return self.evaluate(frame, node.body if decided.value else node.orelse)
        branches = [
            lambda each=each: self.evaluate(frame, each) for each in (node.body, node.orelse)
        ]
        found = undecided(frame, test, branches, branch_doubts(node.test))
        return either_of(found) if found else VARYING

    def _comprehension(self, frame: Frame, node: Comprehension) -> Value:
        first, *others = node.generators
        source = self.evaluate(frame, first.iter)
        rounds = None if others else containers.elements(source)
        parts = (node.key, node.value) if isinstance(node, ast.DictComp) else (node.elt,)
        outer, results, is_whole = frame.scope, [], rounds is not None
        frame.scope = Scope({}, outer)
        try:
            for item in [None] if rounds is None else rounds:
                assign(self._run, frame, first.target, item)
                for generator in others:
                    self.evaluate(frame, generator.iter)
                    assign(self._run, frame, generator.target, None)
                tests = [test for generator in node.generators for test in generator.ifs]
                wanted = self._operands(frame, tests, False) if tests else Known(True)
                make = lambda: Items([self.evaluate(frame, part) for part in parts])  # noqa: E731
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
        table = Table({}, False, frame.level, getattr(source, "origin", None))
        for key, value in results:
            containers.store(frame, table, key, value, frame.site(node))
        return table


def _site(frame: Frame, node: ast.Attribute) -> Site:
    """The line of an attribute's own name."""
    return Site(frame.module.owner, frame.module.spec.path, node.end_lineno or node.lineno)


def _constant(frame: Frame, node: ast.Constant) -> Value:
    return None if node.value is ... else Known(node.value)


def _is_global(scope: Scope, name: str) -> bool:
    while scope.parent and name not in scope.names:
        scope = scope.parent
    return scope.parent is None


def _is_enclosed(scope: Scope, name: str) -> bool:
    return name not in scope.names and not _is_global(scope, name)


def _compared(left: Value, name: str, right: Value) -> Value:
    if name in ("In", "NotIn"):
        found = containers.contains(right, left)
        if right == Named("sys.modules"):
            return VARYING
        return (
            Known(found.value == (name == "In"), found.about) if isinstance(found, Known) else found
        )
    objects = Namespace | Routine | Class | Instance | Items | Table | Bound
    for one, other in (left, right), (right, left):
        is_singleton = isinstance(other, Known) and (
            other.value is None or type(other.value) is bool
        )
        if name in ("Is", "IsNot") and isinstance(one, objects) and is_singleton:
            return None if getattr(one, "typed_at", None) else Known(name == "IsNot")
    found = values.compare(containers.constant(left), name, containers.constant(right))
    return found or unknown_from(left, right)
