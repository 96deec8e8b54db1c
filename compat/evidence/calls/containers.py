"""Lists and dictionaries, as far as arguments and guards pass through them."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace

from compat.evidence.calls.frames import CallFrame
from compat.evidence.calls.objects import (
    Arguments,
    Dictionary,
    Item,
    Items,
    Site,
    Value,
    unknown_from,
)
from compat.evidence.imports import values
from compat.evidence.imports.values import Known

_MOST_ROUNDS = 60
_CHANGES_ITEMS = frozenset({*dir(list), *dir(set)}) - {*dir(tuple), *dir(frozenset)}


def constant(value: Value) -> Known | None:
    """A value as a constant, if all of it is known."""
    if isinstance(value, Items) and not value.more:
        return values.compute(lambda *items: items, [*map(constant, value.values)])
    return value if isinstance(value, Known) else None


def elements(value: Value) -> list[Value] | None:
    """What a loop over a value takes, if that is known."""
    found: Sequence[Value] | None = None
    if isinstance(value, Items) and not value.more:
        found = value.values
    elif isinstance(value, Dictionary) and _is_settled(value):
        found = [Known(key) for key in value.items]
    elif isinstance(value, Known):
        found = values.items(value)
    return [*found] if found is not None and len(found) <= _MOST_ROUNDS else None


def _is_settled(table: Dictionary) -> bool:
    return not table.more and all(item.sure for item in table.items.values())


def _key(value: Value) -> tuple[object] | None:
    known = constant(value)
    return (known.value,) if known and isinstance(known.value, Hashable) else None


def is_filled(value: Items | Dictionary) -> bool | None:
    if isinstance(value, Items):
        return bool(value.values) or (None if value.more else False)
    return any(item.sure for item in value.items.values()) or (
        False if _is_settled(value) else None
    )


def contains(container: Value, value: Value) -> Value:
    if isinstance(container, Dictionary) and (key := _key(value)):
        item = container.items.get(key[0])
        if item.sure if item else not container.more:
            return Known(item is not None)
        return None
    if isinstance(container, Dictionary | Items) and is_filled(container) is False:
        return Known(False)
    found = values.compare(constant(value), "In", constant(container))
    return found or unknown_from(container, value)


def item(container: Value, index: Value) -> Value:
    key = _key(index) if not (isinstance(index, Known) and type(index.value) is slice) else None
    if isinstance(container, Dictionary):
        return container.items[key[0]].value if key and key[0] in container.items else None
    if isinstance(container, Items) and isinstance(index, Known):
        if type(index.value) is slice and not container.more:
            try:
                return Items(container.values[index.value], origin=container.origin)
            except TypeError:
                return None
        is_safe = type(index.value) is int and (not container.more or container.origin)
        lowest = 0 if container.more else -len(container.values)
        if is_safe and lowest <= index.value < len(container.values):
            return container.values[index.value]  # type: ignore[no-any-return]
        return None
    found = values.compute(lambda a, b: a[b], [constant(container), constant(index)])
    return found or unknown_from(container, index)


def store(frame: CallFrame, container: Value, index: Value, value: Value, site: Site) -> None:
    if isinstance(container, Items):
        escape(container)
    elif isinstance(container, Dictionary):
        if (key := _key(index)) is None:
            container.more = True
        elif frame.level == container.level:
            container.items[key[0]] = Item(value, site)
        else:
            before = container.items.get(key[0])
            container.items[key[0]] = (
                before._replace(value=None) if before else Item(None, site, False)
            )


def remove(frame: CallFrame, table: Dictionary, index: Value) -> None:
    if (key := _key(index)) is None:
        table.blur()
    elif key[0] in table.items:
        removed = table.items.pop(key[0])
        if frame.level != table.level:
            table.items[key[0]] = removed._replace(sure=False)


def escape(value: Value) -> None:
    """Note that code which is not followed has got hold of a container."""
    if isinstance(value, Dictionary) and value.level >= 0:
        value.blur()
    elif isinstance(value, Items) and value.level >= 0 and not value.origin:
        value.values, value.more = [], True


def copied(value: Value, level: int = 0) -> Value:
    if isinstance(value, Dictionary):
        return Dictionary(
            dict(value.items),
            value.more,
            min(level, value.level) if value.level < 0 else level,
            value.origin,
        )
    if isinstance(value, Items):
        return Items([*value.values], value.more, level, value.origin)
    return value


def update(frame: CallFrame, table: Dictionary, other: Value) -> None:
    if not isinstance(other, Dictionary):
        table.more = True
        table.items = {key: item._replace(value=None) for key, item in table.items.items()}
        return
    table.more |= other.more
    table.origin = table.origin or other.origin
    for key, entry in other.items.items():
        is_sure = entry.sure and frame.level == table.level
        before = table.items.get(key)
        table.items[key] = (
            entry if is_sure else (before or entry._replace(sure=False))._replace(value=None)
        )


def without(table: Dictionary, others: Value, level: int) -> Value:
    """The difference of two sets. A set of a dictionary's keys stands as that dictionary."""
    if isinstance(others, Dictionary) and _is_settled(others):
        keys = tuple(others.items)
    elif (listed := constant(others)) and isinstance(listed.value, tuple):
        keys = listed.value
    else:
        return None
    rest = {key: item for key, item in table.items.items() if key not in keys}
    return Dictionary(rest, table.more, level, table.origin)


def table_of(frame: CallFrame, arguments: Arguments) -> Dictionary:
    """`dict(...)`."""
    table = Dictionary({}, arguments.more_positional, frame.level)
    for other in arguments.positional:
        update(frame, table, other)
    update(frame, table, Dictionary({**arguments.keywords}, arguments.more_keywords))  # type: ignore[dict-item]
    return table


def call_method(
    frame: CallFrame, container: Items | Dictionary, name: str, arguments: Arguments
) -> Value:
    if name == "copy":
        return replace(copied(container), level=frame.level)  # type: ignore[type-var]
    if isinstance(container, Items):
        if name == "append" and frame.level == container.level and not container.more:
            container.values += arguments.positional[:1]
        elif name in _CHANGES_ITEMS:
            container.values, container.more = [], True
        return None
    first, second, *_ = *arguments.positional, Known(None), Known(None)
    if name in ("get", "pop", "setdefault"):
        has = contains(container, first)
        found = (
            (item(container, first) if has.value else second) if isinstance(has, Known) else None
        )
        if name == "pop":
            remove(frame, container, first)
        elif name == "setdefault" and not (isinstance(has, Known) and has.value):
            store(frame, container, first, found, arguments.site)
        return found
    if name == "update":
        update(frame, container, table_of(frame, arguments))
    elif name == "keys":
        return copied(container, frame.level)
    elif name in ("items", "values"):
        pairs = [(Known(key), entry.value) for key, entry in container.items.items()]
        views = (Items([k, v]) if name == "items" else v for k, v in pairs)
        return Items([*views]) if _is_settled(container) else None
    else:
        container.blur()
    return None


def copy_of(arguments: Arguments) -> Arguments:
    """The arguments with containers of their own, which the callee may change."""
    keywords = {
        k: item._replace(value=copied(item.value)) for k, item in arguments.keywords.items()
    }
    return replace(arguments, positional=[*map(copied, arguments.positional)], keywords=keywords)
