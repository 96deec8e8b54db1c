"""The steps and expressions that a source file is reduced to, and that the linker follows."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias

Python = tuple[int, int]


class Const(NamedTuple):
    value: str | int | float | None


class Name(NamedTuple):
    """`np`, or `np.linalg.inv`."""

    root: str
    attributes: tuple[str, ...]
    line: int


class Attribute(NamedTuple):
    """An attribute of something that is not a name."""

    owner: Expression
    name: str
    line: int


class Call(NamedTuple):
    function: Expression
    arguments: tuple[Expression, ...]
    keywords: tuple[tuple[str, Expression], ...] | None  # None where arguments are unpacked.
    line: int


class Operation(NamedTuple):
    """A subscript, slice, tuple, f-string or `not`, which is computed if its operands are known."""

    kind: OperationKind
    operands: tuple[Expression, ...]


class Compare(NamedTuple):
    left: Expression
    rest: tuple[tuple[str, Expression], ...]  # Each with the name of its operator's class in `ast`.


class ShortCircuit(NamedTuple):
    """`or` if it stops at True, `and` if it stops at False."""

    operands: tuple[Expression, ...]
    stops_at: bool


class Conditional(NamedTuple):
    test: Expression
    then: Expression
    otherwise: Expression


class Comprehension(NamedTuple):
    names: tuple[str, ...]
    iterable: Expression
    tests: tuple[Expression, ...]
    element: Expression


class Effects(NamedTuple):
    """An unknown value, and the expressions that run to make it."""

    parts: tuple[Expression, ...]


class NewerType(NamedTuple):
    """A type such as `list[int]` that raises before some Python."""

    since: Python
    text: str
    builtins: tuple[str, ...]  # The names that it takes to be the built-in ones.
    line: int


class FunctionAt(NamedTuple):
    """A function, whose body is read when it is called."""

    name: str
    first_line: int
    last_line: int


OperationKind = Literal["item", "slice", "tuple", "join", "not"]
# None is an unknown value that refers to nothing.
Expression: TypeAlias = (
    "Const | Name | Attribute | Call | Operation | Compare | ShortCircuit | Conditional"
    " | Comprehension | Effects | NewerType | FunctionAt | None"
)


class Reach(NamedTuple):
    """What blocks that may or may not run can do to the code around them."""

    binds: tuple[str, ...] = ()
    may_return: bool = False
    may_break: bool = False


class Import(NamedTuple):
    module: str
    alias: str | None
    line: int


class ImportFrom(NamedTuple):
    level: int
    module: str
    names: tuple[tuple[str, str], ...]  # Each with its alias.
    line: int


class Assign(NamedTuple):
    """Evaluate an expression, and bind it to each name or unpack it into each tuple of names."""

    targets: tuple[str | tuple[str, ...], ...]
    value: Expression


class Forget(NamedTuple):
    """Make names unknown."""

    names: tuple[str, ...]


class Patch(NamedTuple):
    """`owner.name = ...`."""

    owner: Expression
    name: str


class Probe(NamedTuple):
    """A bare name, which is there to raise NameError."""

    name: str
    line: int


class ClassBody(NamedTuple):
    name: str
    own_names: tuple[str, ...]
    steps: Steps
    is_plain: bool  # It has no base, decorator or keyword.


class FunctionBody(NamedTuple):
    """The body of a function, which only the user's own code keeps."""

    own_names: tuple[str, ...]
    steps: Steps


class Return(NamedTuple):
    value: Expression


class Raise(NamedTuple):
    error: str | None  # The class. None raises again what was caught.
    message: Expression
    line: int


class Leave(NamedTuple):
    """`break` or `continue`."""


class If(NamedTuple):
    reach: Reach
    test: Expression
    then: Steps
    otherwise: Steps


class For(NamedTuple):
    reach: Reach
    names: tuple[str, ...]
    iterable: Expression
    steps: Steps


class Handler(NamedTuple):
    classes: tuple[str, ...] | None  # None where they cannot be read.
    steps: Steps


class Try(NamedTuple):
    reach: Reach
    steps: Steps
    handlers: tuple[Handler, ...]
    otherwise: Steps


class Unfollowed(NamedTuple):
    """A statement such as `while`, whose steps may or may not run."""

    reach: Reach
    steps: Steps


Step: TypeAlias = (
    "Import | ImportFrom | Assign | Forget | Patch | Probe | ClassBody | FunctionBody | Return"
    " | Raise | Leave | If | For | Try | Unfollowed"
)
Steps: TypeAlias = "tuple[Step, ...]"


def parts_of(expression: object) -> Iterator[object]:
    """An expression and all that is nested in it."""
    yield expression
    if isinstance(expression, tuple):
        for part in expression:
            yield from parts_of(part)


def imports_binding(steps: Steps, name: str) -> Iterator[str]:
    """The modules of the absolute imports, in any branch, that bind a name."""
    for step in parts_of(steps):
        if isinstance(step, Import) and name == (step.alias or step.module.partition(".")[0]):
            yield step.module
        elif isinstance(step, ImportFrom) and not step.level:
            yield from {step.module for _, alias in step.names if alias == name}


def bound_by_import(step: object) -> set[str]:
    """The names that a step binds, if it is an import."""
    if isinstance(step, Import):
        return {step.alias or step.module.partition(".")[0]}
    return {alias for _, alias in step.names} - {"*"} if isinstance(step, ImportFrom) else set()
