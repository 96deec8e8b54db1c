"""The class that a function's docstring says it returns, for packages that have no annotations."""

from __future__ import annotations

import ast
import re

from compat.evidence.calls.modules import Namespaces
from compat.evidence.calls.objects import Class, Namespace, Routine, Value

# Sphinx's fields and NumPy's section, where they name one class and nothing else.
_RETURNS = re.compile(
    r":(?:rtype|returns?): *(?:An? )?(?::(?:py:)?class:)?`?~?([\w.]+)`?(?: object| instance)?\.?\n"
    r"|Returns\n *-+\n *(?:\w+ : )?(?::class:)?`?~?([\w.]+)`?\n(?: {8,}[^\n]+\n)*(?:\n| *\"\"\")"
)


def documented_result(modules: Namespaces, routine: Routine) -> Class | None:
    node = routine.node
    if isinstance(node, ast.Lambda) or node.returns:
        return None
    lines = routine.module.outline.source.split("\n")[node.lineno - 1 : node.end_lineno]
    if (found := _RETURNS.search("\n".join(lines))) is None:
        return None
    first, *rest = (found[1] or found[2]).split(".")
    value: Value = (modules.member(routine.module, first) or (modules.find(first),))[0]
    for name in rest:
        value = (
            (modules.member(value, name) or (None,))[0] if isinstance(value, Namespace) else None
        )
    return value if isinstance(value, Class) else None
