"""The values that the linker tracks, and the few pure operations that it computes on them.

None is a value that is not known. Nothing here runs the target's code: a guard is decided only if
it is made of the operations listed below.
"""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compat.evidence.imports.failures import Failures
from compat.model.pythons import full_python
from compat.model.target import Target
from compat.patterns import may_backtrack
from compat.symbols.finder import Spec
from compat.symbols.source.summary import Summary

_LONGEST = 300
# A pattern is the target's, so whatever could make it backtrack for long is left unknown.
_LONGEST_MATCHED = 24


class Known(NamedTuple):
    """A constant."""

    value: Any
    about: frozenset[str] = frozenset()  # The distributions, or `python`, whose version it tells.


class Named(NamedTuple):
    """A class, or something of the standard library's, of which only the dotted name is known."""

    name: str


class Perhaps:
    """The value of a name that may not be bound at all."""


@dataclass(eq=False)
class Module:
    spec: Spec
    summary: Summary | None = None
    names: dict[str, Value] = field(default_factory=dict)
    failures: Failures = field(default_factory=dict)
    lines: dict[tuple[str, int], int] = field(
        default_factory=dict
    )  # Its own, by a failure's place.
    patched: bool = False  # Other code has set attributes on it that cannot be named.
    # By line, each `import *` that a test turned down, and whose versions it was about.
    passed_over: dict[int, frozenset[str]] = field(default_factory=dict)


@dataclass(eq=False)
class Function:
    module: Module
    scopes: tuple[dict[str, Value], ...]  # The enclosing ones, innermost first.
    name: str
    first_line: int
    last_line: int


class Instance(NamedTuple):
    """An object of which only `__call__` is known."""

    call: Function


class Maker(NamedTuple):
    """The class of such objects."""

    makes: Instance


Value = Known | Named | Module | Function | Instance | Maker | Perhaps | None
PERHAPS = Perhaps()
FOUND = object()  # Stands for a ModuleSpec, of which only the truth is known.


class _Loose(tuple[int, ...]):
    """A LooseVersion or NumpyVersion of plain numbers. They also compare with strings."""


@dataclass(frozen=True)
class ParsedVersion:
    """What a package's own function makes of a version. It compares only with its like."""

    parser: object
    version: Version

    def compared(self, name: str, other: object) -> object:
        """The result, where it is the same however many parts of a version the function keeps."""
        if not (isinstance(other, ParsedVersion) and other.parser == self.parser):
            return ...
        pairs: list[tuple[Any, Any]] = [(self.version, other.version)]
        pairs += (((*self.version.release, 0)[:n], (*other.version.release, 0)[:n]) for n in (2, 3))
        results = {_COMPARISONS[name](*pair) for pair in pairs}
        return results.pop() if len(results) == 1 else ...


class _Pattern(NamedTuple):
    text: str


class _Distribution(NamedTuple):
    version: str


def distribution(version: Known) -> Known:
    """The distribution that is installed at that version."""
    return Known(_Distribution(version.value), version.about)


def joined(*parts: object) -> object:
    """An f-string."""
    printable = (str, int, Version, SpecifierSet)
    return "".join(map(str, parts)) if all(type(part) in printable for part in parts) else ...


def _loose(text: str) -> _Loose:
    return _Loose(map(int, text.split(".")))


def _match(method: str) -> Callable[..., object]:
    def apply(pattern: str | _Pattern, text: str) -> object:
        spelled = pattern if isinstance(pattern, str) else pattern.text
        if len(text) > _LONGEST_MATCHED or may_backtrack(spelled):
            return ...
        return getattr(re, method)(spelled, text)

    return apply


def _compared(left: object, name: str, right: object) -> object:
    # Two strings may be a subclass that compares as versions do.
    unsure = {str, ParsedVersion} & {type(left), type(right)}
    return ... if unsure else _COMPARISONS[name](left, right)


_OPERATORS = ("eq", "ne", "lt", "le", "gt", "ge")
_FUNCTIONS: dict[str, Callable[..., object]] = {
    **{f"builtins.{f.__name__}": f for f in (all, any, bool, float, int, len, max, min, tuple)},
    "builtins.list": tuple,
    "builtins.range": lambda *ends: tuple(range(*ends)) if len(range(*ends)[:9]) < 9 else ...,
    "builtins.str": lambda value: str(value) if isinstance(value, str | int | Version) else ...,
    "re.compile": _Pattern,
    "re.match": _match("match"),
    "re.search": _match("search"),
    "re.findall": _match("findall"),
    "builtins.sorted": sorted,
    **{
        f"operator.{name}": partial(lambda name, a, b: _compared(a, name, b), comparison)
        for name, comparison in zip(
            _OPERATORS, ("Eq", "NotEq", "Lt", "LtE", "Gt", "GtE"), strict=True
        )
    },
}
# By the last two parts of the name, since packages carry copies of these classes.
_VERSION_CLASSES: dict[str, Callable[..., object]] = {
    "version.Version": Version,
    "version.parse": Version,
    "pkg_resources.parse_version": Version,
    "specifiers.SpecifierSet": SpecifierSet,
    "requirements.Requirement": Requirement,
    "version.LooseVersion": _loose,
    "version.StrictVersion": _loose,
    "looseversion.LooseVersion": _loose,
    "_version.NumpyVersion": _loose,
}
# Backports, and older spellings, of the standard library's.
_ALIASES = {
    "importlib_metadata.distribution": "importlib.metadata.distribution",
    "importlib_metadata.version": "importlib.metadata.version",
    "pkg_resources.get_distribution": "importlib.metadata.distribution",
    "typing_extensions.deprecated": "warnings.deprecated",
    "typing_extensions.final": "typing.final",
    "typing_extensions.override": "typing.override",
}
_METHODS: dict[type, frozenset[str]] = {
    str: frozenset(
        ("endswith", "isdigit", "join", "lower", "lstrip", "partition", "rpartition", "rsplit",
         "replace", "rstrip", "split", "startswith", "strip", "upper"),
    ),
    re.Match: frozenset(("group", "groups")),
    SpecifierSet: frozenset(("contains",)),
}  # fmt: skip
_VERSION_ATTRIBUTES = (
    "base_version", "major", "micro", "minor", "name", "public", "release", "specifier", "version"
)  # fmt: skip
_COMPARISONS: dict[str, Callable[[Any, Any], object]] = {
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
    "In": lambda item, items: item in items,
    "NotIn": lambda item, items: item not in items,
}


class _VersionInfo(NamedTuple):
    major: int
    minor: int
    micro: int
    releaselevel: str = "final"
    serial: int = 0


def system_constants(target: Target) -> dict[str, Known]:
    """What the standard library says of the target, by dotted name. A call's name ends in `()`."""
    markers, python = target.markers or {}, full_python(target.python or Version("0"))
    about = frozenset({"python"})
    constants = {
        "sys.version_info": Known(_VersionInfo(python.major, python.minor, python.micro), about),
        "sys.hexversion": Known(
            python.major << 24 | python.minor << 16 | python.micro << 8 | 0xF0, about
        ),
        "typing.TYPE_CHECKING": Known(False),
    }
    spelled = {
        "sys.platform": "sys_platform",
        "os.name": "os_name",
        "sys.implementation.name": "implementation_name",
        "platform.system()": "platform_system",
        "platform.machine()": "platform_machine",
        "platform.python_implementation()": "platform_python_implementation",
    }
    return constants | {
        name: Known(markers[key]) for name, key in spelled.items() if key in markers
    }


def compute(function: Callable[..., object], operands: Sequence[Value]) -> Known | None:
    """The result, if all the operands are known and it is a small constant."""
    known = [operand for operand in operands if isinstance(operand, Known)]
    if len(known) < len(operands):
        return None
    try:
        result = function(*(operand.value for operand in known))
    except (TypeError, ValueError, LookupError, AttributeError, ArithmeticError, re.error):
        return None
    result = tuple(result) if isinstance(result, list) else result
    if result is ... or (len(result) if isinstance(result, str) else _size(result)) > _LONGEST:
        return None
    return Known(result, frozenset().union(*(operand.about for operand in known)))


def _size(value: object) -> int:
    return 1 + sum(map(_size, value)) if isinstance(value, tuple) else 1


def truth(value: Value) -> Known | None:
    """A value as a test takes it."""
    return Known(True) if isinstance(value, Module | Function) else compute(bool, [value])


def attribute(value: Known, name: str) -> Known | None:
    has_versions = isinstance(value.value, Version | _VersionInfo | _Distribution | Requirement)
    if name in _VERSION_ATTRIBUTES and has_versions:
        return compute(operator.attrgetter(name), [value])
    return None


def call_method(receiver: Known, name: str, arguments: Sequence[Value]) -> Known | None:
    if isinstance(receiver.value, _Pattern):
        return call_named(Named(f"re.{name}"), [receiver, *arguments])
    if name in _METHODS.get(type(receiver.value), ()):
        return compute(getattr(type(receiver.value), name), [receiver, *arguments])
    return None


def standard_name(name: str) -> str:
    """The name in the standard library of a function that a backport also has."""
    return _ALIASES.get(name, name)


def _pure(name: str) -> Callable[..., object] | None:
    return _FUNCTIONS.get(name) or _VERSION_CLASSES.get(".".join(name.split(".")[-2:]))


def is_pure(name: str) -> bool:
    """Whether `call_named` computes a function."""
    return name == "builtins.map" or _pure(name) is not None


def call_named(function: Named, arguments: Sequence[Value]) -> Known | None:
    if function.name == "builtins.map" and arguments[:1] == [Named("builtins.int")]:
        return compute(lambda items: tuple(map(int, items)), arguments[1:])
    pure = _pure(function.name)
    return compute(pure, arguments) if pure else None


def compare(left: Value, name: str, right: Value) -> Known | None:
    if name in ("Is", "IsNot"):
        if not (isinstance(right, Known) and (right.value is None or type(right.value) is bool)):
            return None
        if isinstance(left, Module | Function):
            return Known(name == "IsNot")
        return compute(operator.is_ if name == "Is" else operator.is_not, [left, right])
    if not (isinstance(left, Known) and isinstance(right, Known)):
        return None
    kinds = {type(left.value), type(right.value)}
    if ParsedVersion in kinds:
        return compute(lambda a, b: a.compared(name, b), [left, right])
    if kinds == {_Loose, str}:
        left, right = (
            s if type(s.value) is _Loose else compute(_loose, [s]) for s in (left, right)
        )
    elif str in kinds and (left.about or right.about) and name not in ("In", "NotIn"):
        # A `__version__` may be a subclass of str that compares as a version, as torch's does.
        as_versions = [compute(Version, [side]) for side in (left, right)]
        found = compute(_COMPARISONS[name], [left, right])
        return (
            found if kinds == {str} and found == compute(_COMPARISONS[name], as_versions) else None
        )
    return compute(_COMPARISONS[name], [left, right])


def bind(target: str | tuple[str, ...], value: Value) -> Mapping[str, Value]:
    """What assigning a value to a name, or unpacking it into several, binds."""
    if isinstance(target, str):
        return {target: value}
    if (
        isinstance(value, Known)
        and isinstance(value.value, tuple)
        and len(value.value) == len(target)
    ):
        return {
            name: Known(item, value.about) for name, item in zip(target, value.value, strict=True)
        }
    return dict.fromkeys(target)


def items(value: Value) -> list[Known] | None:
    """What a loop over a value takes, if that is known."""
    if isinstance(value, Known) and type(value.value) is tuple:
        return [Known(item, value.about) for item in value.value]
    return None
