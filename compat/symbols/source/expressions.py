"""Reduce an expression to what it refers to and what a guard may test."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from compat.symbols.source.instructions import (
    Attribute,
    Call,
    Compare,
    Comprehension,
    Conditional,
    Const,
    Effects,
    Expression,
    Name,
    NewerType,
    Operation,
    Python,
    ShortCircuit,
)
from compat.symbols.source.strip import MASK

_LONGEST_STRING = 200
_MOST_ITEMS = 200
_CONTAINERS = frozenset({"list", "dict", "tuple", "set", "frozenset", "type"})
_TYPES = _CONTAINERS | {"int", "float", "complex", "str", "bytes", "bool", "object"}
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp)
_INERT = (ast.Constant, ast.Name, ast.Lambda, ast.expr_context, ast.operator)


def dotted(node: ast.AST) -> list[str] | None:
    """`["np", "linalg", "inv"]` for np.linalg.inv; None for anything but a chain of names."""
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return [node.id, *reversed(parts)] if isinstance(node, ast.Name) else None


def stored_names(target: ast.AST) -> list[str]:
    """The names that an assignment's target binds."""
    if isinstance(target, ast.Name):
        return [target.id]
    if isinstance(target, ast.Tuple | ast.List):
        return [name for item in target.elts for name in stored_names(item)]
    return stored_names(target.value) if isinstance(target, ast.Starred) else []


class ExpressionCompiler:
    def __init__(self, python: Python) -> None:
        self.python = python
        self.bound: list[str] = []  # Every name bound so far, in any branch.

    def effects(self, nodes: Iterable[ast.AST | None]) -> Expression:
        """What evaluating these must refer to, with no regard for their values."""
        found: dict[Expression, None] = {}
        pending = [node for node in nodes if node is not None][::-1]
        while pending:
            node = pending.pop()
            if isinstance(node, _INERT):
                continue
            if isinstance(node, ast.Tuple | ast.List | ast.Set):
                pending += node.elts[::-1]
            elif isinstance(node, ast.Dict):
                pending += [*filter(None, node.keys), *node.values][::-1]
            elif isinstance(expression := self.value(node), Effects):
                found |= dict.fromkeys(expression.parts)
            elif expression:
                found[expression] = None
        return Effects(tuple(found)) if found else None

    def value(self, node: ast.AST, *, read_once: bool = False) -> Expression:
        """Reduce an expression. A list or set is known only where it is `read_once`."""
        match node:
            case ast.Constant(value=str(text)) if len(text) > _LONGEST_STRING or MASK in text:
                return None
            case ast.Constant(value=str() | int() | float() | None as constant):
                return Const(constant)
            case ast.Name():
                return Name(node.id, (), node.lineno)
            case ast.Attribute():
                if parts := dotted(node):
                    return Name(parts[0], tuple(parts[1:]), node.lineno)
                return Attribute(self.value(node.value), node.attr, node.lineno)
            case ast.Call():
                return self._call(node)
            case ast.Tuple() | ast.List() | ast.Set() if read_once or isinstance(node, ast.Tuple):
                return self._tuple(node.elts)
            case ast.Subscript() | ast.BinOp() if newer := self._newer_types(node):
                return newer
            case ast.Subscript():
                return Operation("item", (self.value(node.value), self.value(node.slice)))
            case ast.Slice(step=None):
                ends = (node.lower, node.upper)
                return Operation("slice", tuple(self.value(e) if e else Const(None) for e in ends))
            case ast.Compare():
                rights = (self.value(right, read_once=True) for right in node.comparators)
                operators = (type(operator).__name__ for operator in node.ops)
                return Compare(self.value(node.left), tuple(zip(operators, rights, strict=True)))
            case ast.UnaryOp(op=ast.Not()):
                return Operation("not", (self.value(node.operand),))
            case ast.BoolOp():
                operands = tuple(map(self.value, node.values))
                return ShortCircuit(operands, stops_at=isinstance(node.op, ast.Or))
            case ast.IfExp():
                return Conditional(*map(self.value, (node.test, node.body, node.orelse)))
            case ast.JoinedStr():
                return Operation("join", tuple(map(self.value, node.values)))
            case ast.FormattedValue(conversion=-1, format_spec=None):
                return self.value(node.value)
            case ast.NamedExpr():
                self.bound.append(node.target.id)
                return self.effects([node.value])
        if isinstance(node, _COMPREHENSIONS):
            return self._comprehension(node)
        return None if isinstance(node, _INERT) else self.effects(ast.iter_child_nodes(node))

    def _tuple(self, items: list[ast.expr]) -> Expression:
        if len(items) > _MOST_ITEMS:
            return self.effects(items)
        return Operation("tuple", tuple(map(self.value, items)))

    def _call(self, node: ast.Call) -> Expression:
        function = self.value(node.func)
        unpacks = any(isinstance(argument, ast.Starred) for argument in node.args)
        if unpacks or any(keyword.arg is None for keyword in node.keywords):
            return Call(function, (self.effects([*node.args, *node.keywords]),), None, node.lineno)
        keywords = tuple((str(keyword.arg), self.value(keyword.value)) for keyword in node.keywords)
        return Call(function, tuple(map(self.value, node.args)), keywords, node.lineno)

    def _comprehension(
        self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp
    ) -> Expression:
        first, *others = node.generators
        iterable = self.value(first.iter, read_once=True)
        if others or not isinstance(node, ast.ListComp | ast.GeneratorExp):
            return Effects((iterable,)) if iterable else None
        tests = tuple(map(self.value, first.ifs))
        return Comprehension(
            tuple(stored_names(first.target)), iterable, tests, self.value(node.elt)
        )

    def _newer_types(self, node: ast.Subscript | ast.BinOp) -> Expression:
        """Spot `list[int]`, which parses on any Python 3 and raises on old ones."""
        if isinstance(node, ast.Subscript):
            since, operands, allowed = (3, 9), [node.value], _CONTAINERS
        elif isinstance(node.op, ast.BitOr):
            since, operands, allowed = (3, 10), [node.left, node.right], _TYPES
        else:
            return None
        if self.python >= since:
            return None
        plain = (side.value if isinstance(side, ast.Subscript) else side for side in operands)
        sides = [
            side for side in plain if not (isinstance(side, ast.Constant) and side.value is None)
        ]
        names = tuple(
            side.id for side in sides if isinstance(side, ast.Name) and side.id in allowed
        )
        if not names or len(names) != len(sides):
            return None
        return NewerType(since, ast.unparse(node)[:60], names, node.lineno)
