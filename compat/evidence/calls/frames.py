"""The state of one path through a function, and what can go wrong on it."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from compat.evidence.calls.objects import (
    USER,
    Arguments,
    Class,
    Namespace,
    Object,
    Routine,
    Scope,
    Site,
    Value,
)

FaultKind = Literal[
    "keyword",  # The provider's function does not take a keyword.
    "positional",  # It takes fewer positional arguments.
    "missing",  # It requires a further argument.
    "twice",  # A positional argument now lands on a parameter that is also given by keyword.
    "override",  # The provider calls the consumer's function with what that does not take.
    "abstract",  # The consumer's class lacks a method that the provider's requires.
    "member",  # The provider's class lacks a method or attribute.
    "name",  # The provider's module lacks a name.
    "module",
    "refusal",  # The consumer tests the provider's version, and raises.
    "removed",  # The provider's function is left only to raise that it is gone.
    "declined",  # It tests the provider's version, and goes on as if that were not installed.
    "import",  # A module that the function imports fails, as the import linker found.
]


class Fault(NamedTuple):
    kind: FaultKind
    consumer: str
    provider: str
    site: Site  # The consumer's line.
    what: str  # The provider's function, class or module, and any member, as a dotted name.
    detail: str = ""  # The keyword or parameter, or the words of the error.
    probe: str = (
        ""  # An expression that works with a provider that suits; or `not`, one that fails.
    )
    through: str | None = None  # A third distribution, which passes the arguments on.
    error: str = "TypeError"
    fits: str = ""  # The provider's versions that would do, where they are known.
    rests_on_annotation: bool = False  # On one of the user's, which Python does not enforce.


class Link(NamedTuple):
    """One call in a chain, and those that led to it."""

    label: str
    site: Site  # Where it is called.
    before: Link | None = None
    forks: int = 0  # Those of the path up to the call.

    def upwards(self) -> Iterator[Link]:
        link: Link | None = self
        while link:
            yield link
            link = link.before


class Path(NamedTuple):
    """How a function came to be called."""

    chain: Link | None = None
    doubt: int = 0  # How far it is from certain to be taken.
    forks: int = 0  # The undecided tests that it has passed.
    depth: int = 0
    caught: frozenset[str] = frozenset()  # What the handlers around its calls swallow.
    about: frozenset[str] = frozenset()  # Whose version decided the branch that it is in.
    assumed: Routine | None = None  # The user's function at its start, of which no call was seen.

    def entry(self, site: Site) -> Site | None:
        """The last of the user's own lines on the way to a site."""
        sites = (site, *(link.site for link in (self.chain.upwards() if self.chain else ())))
        return next((each for each in sites if each.owner == USER), None)


# "define" only binds a module's or class's names. "compute" wants a value. "judge" finds faults.
Mode = Literal["define", "compute", "judge"]


@dataclass
class CallFrame:
    module: Namespace
    scope: Scope
    mode: Mode
    path: Path = field(default_factory=Path)
    routine: Routine | None = None
    receiver: Object | Class | None = None  # `self` or `cls`.
    defining: Class | None = None
    level: int = 0  # How many undecided branches it is inside.
    forks_on_entry: int = 0
    handled: frozenset[str] = frozenset()  # What its own handlers around this line catch.
    returned: list[Value] = field(default_factory=list)

    def site(self, node: ast.stmt | ast.expr) -> Site:
        return Site(self.module.owner, self.module.spec.path, node.lineno)


class Exited(Exception):
    """The rest of the function does not run on this path."""


class Raised(Exited):
    """It ends in an exception of that class."""

    def __init__(self, error: str) -> None:
        self.error = error


class ExitedLoop(Exited):
    """A `continue` was reached, or `for_good` a `break`."""

    def __init__(self, for_good: bool) -> None:
        self.for_good = for_good


class OutOfFuel(Exception):
    """Working out a value has cost too much."""


class CallRunner(Protocol):
    """The follower, as its parts see it."""

    def evaluate(self, frame: CallFrame, node: ast.expr) -> Value: ...

    def block(self, frame: CallFrame, body: Sequence[ast.stmt]) -> None: ...

    def compute(self, module: Namespace, scope: Scope, node: ast.expr) -> Value:
        """An expression's value, with no regard for faults."""

    def call(
        self, frame: CallFrame, callee: Value, arguments: Arguments, wanted: bool = True
    ) -> Value:
        """Check a call and follow it. Its result is worked out only if it is `wanted`."""

    def result(self, frame: CallFrame, routine: Routine, arguments: Arguments) -> Value:
        """What a call returns, where that is cheap to work out."""

    def attribute(self, frame: CallFrame, owner: Value, name: str, site: Site) -> Value: ...

    def set_attribute(self, frame: CallFrame, owner: Value, name: str, value: Value) -> None: ...

    def quietly(self, work: Callable[[], Value]) -> Value:
        """Do work with fuel of its own. If it raises or runs out, its value is unknown."""

    def fail(self, frame: CallFrame, fault: Fault, at: Site) -> None:
        """Record a fault at a line.

        Raises `Raised` instead if a handler would catch it, or only a value is being computed.
        """
