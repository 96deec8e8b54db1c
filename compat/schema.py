"""Check TOML or JSON data against typed classes, and say everything that is wrong with it.

Matrix files, snapshots, baselines and `[tool.compat]` all come through here. A single value is
taken wherever a list is expected.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

import msgspec
from msgspec import Struct
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compat.model.errors import CompatError
from compat.model.versions import parse_version

T = TypeVar("T")
Strings = tuple[str, ...]
KeyPath = tuple[str | int, ...]
Text = Annotated[str, msgspec.Meta(min_length=1, description="a string that is not empty")]

_EXPECTED: dict[object, str] = {
    str: "a string",
    int: "a whole number",
    bool: "true or false",
    Version: "a version, as a string",
    SpecifierSet: "a version range, as a string",
}


class Table(Struct, frozen=True, forbid_unknown_fields=True):
    """A table in which an unknown key is a mistake."""


class Violation(NamedTuple):
    """One value that does not fit its type."""

    path: KeyPath
    text: str
    row: KeyPath  # The outermost entry of a list or mapping that holds it, or else its top key.

    def __str__(self) -> str:
        steps = (f"[{key}]" if isinstance(key, int) else f".{key[:100]}" for key in self.path)
        return f"{''.join(steps).removeprefix('.')} {self.text}".strip()


class SchemaError(Exception):
    """Data does not fit its type."""

    def __init__(self, violations: list[Violation]) -> None:
        super().__init__("; ".join(map(str, violations[:10])))
        self.violations = violations


def convert(data: object, kind: type[T]) -> T:
    """The data as an instance of `kind`. Raises SchemaError."""
    try:
        return msgspec.convert(data, kind, dec_hook=_decode)
    except msgspec.ValidationError:
        violations: list[Violation] = []
        data = _examine(data, kind, (), (), violations)
    if violations:
        raise SchemaError(violations)
    return msgspec.convert(data, kind, dec_hook=_decode)


def refuse_newer(source: str, what: str, version: object, newest: int) -> None:
    """Raise CompatError if a stored file is of a format that only a later compat reads."""
    if isinstance(version, int) and version > newest:
        raise CompatError(
            f"{source}: {what} {version} is newer than this compat's {newest}; upgrade it"
        )


def without_rows(data: Any, rows: Collection[KeyPath], path: KeyPath = ()) -> Any:
    """The data without the values at those paths."""
    if not isinstance(data, dict | list):
        return data
    items = data.items() if isinstance(data, dict) else enumerate(data)
    kept = {k: without_rows(v, rows, (*path, k)) for k, v in items if (*path, k) not in rows}
    return kept if isinstance(data, dict) else list(kept.values())


def _decode(kind: type, value: object) -> object:
    if kind is SpecifierSet and isinstance(value, str):
        return SpecifierSet("" if value == "*" else value)
    if kind is Version and isinstance(value, str) and (version := parse_version(value)):
        return version
    raise ValueError(value)


def _error(data: object, kind: Any) -> str | None:
    try:
        msgspec.convert(data, kind, dec_hook=_decode)
    except msgspec.ValidationError as error:
        return str(error)
    return None


def _examine(data: Any, kind: Any, path: KeyPath, row: KeyPath, found: list[Violation]) -> Any:
    """Add the data's violations to `found`, and return it with single values made lists.

    msgspec stops at the first, and does not name the key of a mapping that it is under.
    """
    if _error(data, kind) is None:
        return data
    if get_origin(kind) in (Union, UnionType):
        kind = next(member for member in get_args(kind) if member is not NoneType)
    origin, before = get_origin(kind), len(found)

    def entry(key: str | int, value: object, its_kind: Any) -> Any:
        return _examine(value, its_kind, (*path, key), row or (*path, key), found)

    def complain(text: str, *key: str) -> None:
        found.append(Violation((*path, *key), text, row or (*path, *key)[:1]))

    if origin in (tuple, frozenset) and isinstance(data, list):
        data = [entry(number, item, get_args(kind)[0]) for number, item in enumerate(data)]
    elif origin in (tuple, frozenset):
        data = [_examine(data, get_args(kind)[0], path, row, found)]
    elif origin is dict and isinstance(data, dict):
        data = {key: entry(key, value, get_args(kind)[1]) for key, value in data.items()}
    elif (keys := _keys(kind)) and isinstance(data, dict):
        data = {key: value for key, value in data.items() if value is not None}
        for key, (its_kind, required) in keys.items():
            if key in data:
                data[key] = _examine(data[key], its_kind, (*path, key), row, found)
            elif required:
                complain("is missing", key)
        if issubclass(kind, Table):
            for key in [key for key in data if key not in keys]:
                complain(f"is not a known key{_hint(key, keys)}", key)
        if len(found) == before and (error := _error(data, kind)):
            complain(error)  # The class's own check, in its own words.
    else:
        complain(f"must be {_expected(kind)}")
    return data


@cache
def _keys(kind: Any) -> dict[str, tuple[Any, bool]]:
    """The type of each key of a class, and whether it is required. Empty for other types."""
    if is_dataclass(kind):
        hints = get_type_hints(kind)
        return {f.name: (hints[f.name], f.default is MISSING) for f in fields(kind)}
    if get_origin(kind) is None and issubclass(kind, Struct):
        return {f.encode_name: (f.type, f.required) for f in msgspec.structs.fields(kind)}
    return {}


def _hint(key: str, known: Collection[str]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(key, known, 1)
    return f"; did you mean {close[0]}?" if close else f" (there are {', '.join(known)})"


def _expected(kind: Any) -> str:
    if get_origin(kind) is Literal:
        return f"one of {', '.join(filter(None, get_args(kind)))}"
    if get_origin(kind) is Annotated:
        return str(get_args(kind)[1].description)
    return _EXPECTED.get(kind, "a table")
