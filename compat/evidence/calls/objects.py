"""The values that the follower carries from where they are made to where they are used.

None is a value that is not known. Constants, and names of the standard library, are the import
linker's `Known` and `Named`.
"""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from compat.evidence.imports.values import Known, Named
from compat.symbols.finder import Spec
from compat.symbols.outline import FunctionNode, Outline
from compat.symbols.signatures import CallShape
from compat.symbols.types import Position

USER = "<code>"  # The owner of the user's own files.
PYTHON = "python"


class Site(NamedTuple):
    """A line, and whose it is."""

    owner: str | None
    path: str
    line: int


class Varying:
    """An unknown value that depends on what is installed. Code under a test of it is not judged."""


VARYING = Varying()


@dataclass(eq=False)
class Lazy:
    """A value that is worked out when it is first used."""

    compute: Callable[[], Value] | None
    value: Value = None

    def get(self) -> Value:
        compute, self.compute = self.compute, None  # A value that needs itself is unknown.
        if compute:
            self.value = compute()
        return self.value


Names: TypeAlias = "dict[str, Value | Lazy]"


def forced(value: Value | Lazy) -> Value:
    return value.get() if isinstance(value, Lazy) else value


@dataclass(eq=False)
class Scope:
    names: Names
    parent: Scope | None = None
    stars: list[Lazy] = field(default_factory=list)  # The modules of `from ... import *`.

    def is_global(self, name: str) -> bool:
        """Whether no function or class around here binds a name."""
        return self.parent is None or (name not in self.names and self.parent.is_global(name))


@dataclass(eq=False)
class Namespace:
    """A module."""

    spec: Spec
    owner: str | None
    read: Callable[[], Outline | None]
    scope: Scope | None = None  # Once its statements have been gone through.
    promised: Names = field(default_factory=dict)  # What it imports for type checkers only.
    promised_stars: list[Lazy] = field(default_factory=list)

    @property
    def outline(self) -> Outline:
        return self.read() or Outline("")


@dataclass(eq=False)
class Routine:
    """A function, method or lambda."""

    node: FunctionNode | ast.Lambda
    module: Namespace
    scope: Scope  # The one that encloses it.
    home: Class | None = None  # The class that defines it.
    wraps: Routine | None = None  # The function that it stands for, if a decorator made it.
    is_small: bool | None = None  # Whether its result is worth working out, once that is known.

    @property
    def name(self) -> str:
        if self.wraps:
            return self.wraps.name
        return "<lambda>" if isinstance(self.node, ast.Lambda) else self.node.name

    @property
    def label(self) -> str:
        if self.wraps:
            return self.wraps.label
        return f"{self.home.name}.{self.name}" if self.home else self.name


@dataclass(eq=False)
class Class:
    node: ast.ClassDef
    module: Namespace
    scope: Scope  # The one that encloses it.
    bases: Lazy
    members: Lazy  # Fills `names`.
    names: Names = field(default_factory=dict)
    order: list[Class | Named | None] | None = None  # The method resolution order, once known.

    @property
    def name(self) -> str:
        return self.node.name


@dataclass(eq=False)
class Object:
    """An object. If `exact` its class is that one, and otherwise perhaps a subclass."""

    of: Class
    exact: bool = False
    attributes: dict[str, Value] = field(default_factory=dict)
    initialise: Lazy | None = None  # Fills `attributes`.
    doubt: int = 0  # Of the path on which it was made.
    is_tested: bool = False  # Some code has asked what it is, and got an answer that is not known.
    typed_at: Position | None = None  # Where ty named its class.
    is_from_user: bool = False  # ty named it in the user's code, so perhaps by their annotation.
    is_late: bool = False  # It is an attribute that is None until it is first needed.


class Bound(NamedTuple):
    """A callable with some of its arguments: a bound method, or a `functools.partial`."""

    function: Value
    first: tuple[Value, ...]
    keywords: tuple[tuple[str, Item], ...] = ()


class Descriptor(NamedTuple):
    kind: Literal["property", "classmethod", "staticmethod"]
    function: Value


class Disguised(NamedTuple):
    """A function under a decorator that cannot be read: it runs, with arguments unknown."""

    function: Value


class Super(NamedTuple):
    after: Class
    of: Object | Class


class Either(NamedTuple):
    """One of several objects, as ty has it. With `or_else`, perhaps one that it does not know."""

    options: tuple[Object, ...]
    or_else: bool = False


@dataclass(eq=False)
class Items:
    """A list, tuple or set. With `more` it may have further items, anywhere."""

    values: list[Value]
    more: bool = False
    level: int = 0  # How many undecided branches it was made in.
    origin: Site | None = None  # For `*args`, the call that they come from.


class Item(NamedTuple):
    """An entry of a dictionary, or a keyword argument."""

    value: Value
    site: Site  # Where its key is spelled.
    sure: bool = True


@dataclass(eq=False)
class Dictionary:
    """A dictionary. With `more` it may have further keys."""

    items: dict[object, Item]
    more: bool = False
    level: int = 0
    origin: Site | None = None  # For `**kwargs`, the call that they come from.

    def blur(self) -> None:
        """Note that code which is not followed may have changed it."""
        self.items = {key: Item(None, item.site, False) for key, item in self.items.items()}
        self.more = True


Value: TypeAlias = (
    "Known | Named | Varying | Namespace | Routine | Class | Object | Bound | Descriptor"
    " | Disguised | Super | Either | Items | Dictionary | None"
)


@dataclass
class Arguments:
    site: Site  # Where the positional ones are spelled, before any `*args` passed them on.
    positional: list[Value] = field(default_factory=list)
    keywords: dict[str, Item] = field(default_factory=dict)
    more_positional: bool = False
    more_keywords: bool = False
    forwarded: bool = False  # They include a function's own `*args` or `**kwargs`.
    at: Site | None = None  # Where the call itself is, if elsewhere.
    by_default: bool | None = None  # Whether what may be unpacked is taken to leave the defaults.

    @property
    def shape(self) -> CallShape:
        sure = [name for name, item in self.keywords.items() if item.sure]
        return CallShape(
            len(self.positional), sure, self.keywords, self.more_positional, self.more_keywords
        )

    @property
    def values(self) -> list[Value]:
        return [*self.positional, *(item.value for item in self.keywords.values())]

    @property
    def key(self) -> object:
        """Tells apart the calls that may go differently."""
        keywords = ((name, item.sure, _key(item.value)) for name, item in self.keywords.items())
        unpacked = self.more_positional, self.more_keywords, self.by_default
        return *map(_key, self.positional), *keywords, unpacked

    @property
    def is_plain(self) -> bool:
        return not (self.keywords or self.more_positional or self.more_keywords)


def _key(value: Value) -> object:
    if isinstance(value, Known):
        return repr(value)
    if isinstance(value, Object):
        return value.of, value.exact
    if isinstance(value, Dictionary):
        return tuple(value.items)
    return value if isinstance(value, Class | Namespace) else value is None


def unknown_arguments(site: Site, *first: Value, by_default: bool | None = None) -> Arguments:
    return Arguments(site, [*first], {}, True, True, by_default=by_default)


def varies(*values: Value) -> bool:
    """Whether any of them tells what is installed."""
    return any(v is VARYING or (isinstance(v, Known) and v.about) for v in values)


def unknown_from(*values: Value) -> Value:
    """The result of an operation on these that cannot be worked out."""
    return VARYING if varies(*values) else None


def routine_of(value: Value) -> Routine | None:
    """The function inside a method, descriptor or disguise."""
    while isinstance(value, Bound | Descriptor | Disguised):
        value = value.function
    return value if isinstance(value, Routine) else None


def innermost(routine: Routine | None) -> Routine | None:
    """The function as it is written, under all the wrappers."""
    while routine and routine.wraps:
        routine = routine.wraps
    return routine


def same(one: Value | Lazy, other: Value | Lazy) -> bool:
    if isinstance(one, Known) and isinstance(other, Known):
        return type(one.value) is type(other.value) and bool(one.value == other.value)
    return one is other or (isinstance(one, Named | Bound) and one == other)


def either_of(values: list[Value]) -> Value:
    """What is known of a value that is one of these."""
    if all(same(value, values[0]) for value in values[1:]):
        return values[0] if values else Known(None)
    tables = [value for value in values if isinstance(value, Dictionary)]
    if len(tables) == len(values):
        return _common(tables)
    real = [v for v in values if not (isinstance(v, Known) and v.value is None)]
    if isinstance(first := next(iter(real), None), Object) and all(
        isinstance(value, Object) and value.of is first.of for value in real
    ):
        return first
    return unknown_from(*values)


def _common(tables: list[Dictionary]) -> Dictionary:
    """A dictionary that is one of these: it surely has the keys that they all have."""
    items = {
        key: Item(None, item.site, all(key in t.items and t.items[key].sure for t in tables))
        for table in tables
        for key, item in table.items.items()
    }
    level = min(table.level for table in tables)
    return Dictionary(items, any(table.more for table in tables), level, tables[0].origin)
