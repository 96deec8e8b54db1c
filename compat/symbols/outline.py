"""A module's definitions with their signatures. A function's body is parsed when it is needed."""

from __future__ import annotations

import ast
import re
import warnings
from functools import cached_property

from compat.symbols.source.strip import mask_long_strings, strip_functions

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
_EVERY_SIGNATURE = re.compile("")


def parse(text: str) -> list[ast.stmt] | None:
    """The statements; None if this Python's parser rejects them."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # The parser warns of invalid escapes.
            return ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


class Outline:
    """One source file, with its line ends translated. With `whole`, all of it is parsed at once."""

    def __init__(self, source: str, whole: bool = False) -> None:
        self.source, self._whole = source, whole
        self.text = mask_long_strings(source)
        self._bodies: dict[FunctionNode, list[ast.stmt]] = {}

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def statements(self) -> list[ast.stmt] | None:
        """The module's statements; None if they cannot be parsed."""
        if self._whole:
            return parse(self.source)
        return parse(strip_functions(self.text, _EVERY_SIGNATURE)) or parse(self.text)

    def text_of(self, node: ast.stmt | ast.expr) -> str:
        return "\n".join(self.lines[node.lineno - 1 : node.end_lineno])

    def body(self, node: FunctionNode) -> list[ast.stmt]:
        """A function's statements, with the file's lines and columns."""
        match node.body:
            case [ast.Expr(value=ast.Constant(value=0))]:  # As `strip_functions` leaves it.
                if node not in self._bodies:
                    self._bodies[node] = self._parse_body(node)
                return self._bodies[node]
        return node.body

    def _parse_body(self, node: FunctionNode) -> list[ast.stmt]:
        text = self.text_of(node)
        # The padding keeps the line numbers, and the `if` admits an indented function.
        opening = "if 1:" if text[:1].isspace() else ""
        found = parse(opening + "\n" * (node.lineno - 1) + text) or []
        while found and isinstance(found[0], ast.If):
            found = found[0].body
        return found[0].body if found and isinstance(found[0], FunctionNode) else []
