"""How much doubt each step adds to a path, by how seldom programs take such a step."""

from __future__ import annotations

import ast

USUAL = 1  # The branch for when nothing special is asked for.
BRANCH = 2  # One of two that are as likely as each other.
CALLBACK = 2  # A function that is handed on, and so is probably called.
GUESS = 3  # A call of which only the name is known.
OPTION = 3  # The branch for when a flag is set, or a value is given.
SPECIAL = 12  # The branch for one named mode, or for an error.

# The most doubt that a path may have for its fault to be an error, or a warning.
LIKELY, PLAUSIBLE = 16, 24
# The branch for one class, or for one of several modes beside a default. Never an error by itself.
OTHER_MODE = LIKELY + 1


def branch_doubts(test: ast.expr) -> tuple[int, int]:
    """The doubt of the branch for a true test, and that of the other."""
    match test:
        case ast.UnaryOp(op=ast.Not()):
            then, otherwise = branch_doubts(test.operand)
            return otherwise, then
        case ast.BoolOp():
            thens, others = zip(*map(branch_doubts, test.values), strict=True)
            is_and = isinstance(test.op, ast.And)
            return (max(thens), min(others)) if is_and else (min(thens), max(others))
        case ast.Call(func=ast.Name(id="isinstance"), args=[_, classes]):
            is_builtin = ast.unparse(classes).islower()
            return (OPTION if is_builtin else OTHER_MODE), USUAL
        case ast.Compare(ops=[ast.Is() | ast.IsNot() as comparison]):
            return (USUAL, OPTION) if isinstance(comparison, ast.Is) else (OPTION, USUAL)
        case ast.Compare(ops=[ast.Eq() | ast.NotEq() as comparison], comparators=[other]):
            is_mode = isinstance(other, ast.Attribute) and other.attr.isupper()
            if is_mode or isinstance(getattr(other, "value", None), str):
                return (SPECIAL, USUAL) if isinstance(comparison, ast.Eq) else (USUAL, SPECIAL)
        case ast.Name() | ast.Attribute() | ast.Call():
            return OPTION, USUAL
    return BRANCH, BRANCH


def other_modes(node: ast.If) -> list[ast.If]:
    """The branches of `if kind == Kind.A: ... elif ...: ... else: ...`, less the default."""
    match node.test:
        case ast.Compare(ops=[ast.Eq()], comparators=[ast.Attribute(attr=mode)]) if mode.isupper():
            chain = [node]
            while len(rest := chain[-1].orelse) == 1 and isinstance(rest[0], ast.If):
                chain.append(rest[0])
            has_default = rest and not isinstance(rest[-1], ast.Raise)
            return chain if has_default and len(chain) > 1 else []
    return []
