"""Find what an attribute or a call refers to, and gather the arguments."""

from __future__ import annotations

import ast
import re
from dataclasses import replace

from compat.evidence.calls import containers
from compat.evidence.calls.absence import EVERYDAY
from compat.evidence.calls.attributes import Attributes, is_vouched_for
from compat.evidence.calls.frames import CallFrame, CallRunner
from compat.evidence.calls.objects import (
    USER,
    VARYING,
    Arguments,
    Class,
    Dictionary,
    Either,
    Item,
    Items,
    Namespace,
    Object,
    Scope,
    Site,
    Value,
    unknown_from,
)
from compat.evidence.calls.typed import Typed
from compat.evidence.calls.walk import Walk
from compat.evidence.imports import values
from compat.evidence.imports.values import Known, Named

_PREDICATE = re.compile(r"_*(?:is|has|callable$|type$|getattr$)")


class CallSites:
    def __init__(self, run: CallRunner, walk: Walk, attributes: Attributes, typed: Typed) -> None:
        self._run, self._walk, self._attributes, self._typed = run, walk, attributes, typed

    def attribute(self, frame: CallFrame, node: ast.Attribute) -> Value:
        owner = self._owner(frame, node, called=False)
        return self._attributes.get(frame, owner, node.attr, _site(frame, node))

    def _owner(self, frame: CallFrame, node: ast.Attribute, called: bool) -> Value:
        """The object of an attribute. ty is asked if it is unknown, or may not be the one here."""
        owner = self._run.evaluate(frame, node.value)
        if (
            frame.mode != "judge"
            or node.attr.startswith("__")
            or not self._walk.should_ask_ty(node.attr)
        ):
            return owner
        is_dropped = node.attr in self._attributes.dropped or node.attr in self._walk.suspected
        is_optional = isinstance(node.value, ast.Name) and frame.scope.is_global(node.value.id)
        if owner is VARYING and is_dropped and not is_optional:
            return self._typed.value(frame.module, node.value) or owner
        # ty is not asked whose an everyday method is, unless another class has lost one.
        if owner is None and (
            is_dropped or (called and node.attr not in EVERYDAY) or frame.module.owner == USER
        ):
            return self._typed.value(frame.module, node.value)
        if isinstance(owner, Object) and not is_vouched_for(frame, owner):
            typed = self._typed.value(frame.module, node.value)
            if isinstance(typed, Object) and typed.of is owner.of:
                return replace(owner, doubt=frame.path.doubt, is_tested=False)
        return owner

    def call(self, frame: CallFrame, node: ast.Call, wanted: bool = True) -> Value:
        result = self._call(frame, node, wanted)
        name = getattr(node.func, "id", None) or getattr(node.func, "attr", "")
        is_open_test = node.args and not isinstance(result, Known) and _PREDICATE.match(name)
        if frame.mode == "judge" and is_open_test:
            tested = self._run.compute(frame.module, frame.scope, node.args[0])
            if isinstance(tested, Object):
                tested.is_tested = True
        return result

    def _call(self, frame: CallFrame, node: ast.Call, wanted: bool) -> Value:
        function, site = node.func, frame.site(node)
        if not isinstance(function, ast.Attribute):
            callee = self._run.evaluate(frame, function)
            arguments = self._arguments(frame, node)
            if callee is None and frame.mode == "judge":
                self._walk.guess(frame, getattr(function, "id", "__call__"), arguments, None)
            return self._run.call(frame, callee, arguments, wanted)
        owner, name = self._owner(frame, function, called=True), function.attr
        if isinstance(owner, Items | Dictionary):
            return containers.call_method(frame, owner, name, self._arguments(frame, node))
        if isinstance(owner, Known):
            arguments = self._arguments(frame, node)
            given = [*map(containers.constant, arguments.positional)]
            found = values.call_method(owner, name, given) if arguments.is_plain else None
            return found or unknown_from(owner, *arguments.values)
        callee = self._attributes.get(frame, owner, name, _site(frame, function), called=True)
        arguments = self._arguments(frame, node)
        if isinstance(owner, Either):
            self._attributes.call_each(frame, owner, name, arguments)
        if owner is None and frame.mode == "judge":
            self._attributes.call_on_unknown(frame, name, arguments, _site(frame, function), wanted)
        is_open = callee is None or callee is VARYING
        is_open |= isinstance(owner, Object) and not owner.exact
        is_open &= isinstance(owner, Object) or name not in EVERYDAY
        if is_open and frame.mode == "judge" and not isinstance(owner, Namespace | Named):
            self._walk.guess(frame, name, arguments, owner)
        return self._run.call(frame, callee, replace(arguments, at=site), wanted)

    def _argument(self, frame: CallFrame, node: ast.expr) -> Value:
        value = self._run.evaluate(frame, node)
        if value is None and frame.mode == "judge" and frame.module.owner == USER:
            typed = self._typed.value(frame.module, node)
            if isinstance(typed, Object) and self._typed.is_instance(typed):
                return Object(typed.of, doubt=frame.path.doubt, is_from_user=True)
        if isinstance(value, Object) and value.typed_at:
            return Object(value.of, doubt=frame.path.doubt, is_from_user=value.is_from_user)
        return value

    def _arguments(self, frame: CallFrame, node: ast.Call) -> Arguments:
        site = frame.site(node)
        arguments = Arguments(site, at=site)
        for argument in node.args:
            if not isinstance(argument, ast.Starred):
                value = self._argument(frame, argument)
                arguments.forwarded |= isinstance(value, Dictionary) and value.origin is not None
                if not arguments.more_positional:
                    arguments.positional += (value,)
                continue
            spread = self._run.evaluate(frame, argument.value)
            if isinstance(spread, Items) and spread.origin and not arguments.more_positional:
                arguments.site, arguments.forwarded = spread.origin, True
                # A test on the way may have been of how many there are.
                is_sure = frame.path.forks == frame.forks_on_entry
                arguments.positional += (
                    spread.values
                    if is_sure
                    else [v for v in spread.values[:1] if isinstance(v, Object | Class)]
                )
                arguments.more_positional = spread.more or not is_sure
            else:
                arguments.more_positional = True
        for keyword in node.keywords:
            if keyword.arg:
                value = self._argument(frame, keyword.value)
                if isinstance(value, Class):
                    self._walk.may_be_made(frame, value)
                arguments.keywords[keyword.arg] = Item(value, frame.site(keyword.value))
            else:
                self._unpack(frame, node, self._run.evaluate(frame, keyword.value), arguments)
        return arguments

    def _unpack(self, frame: CallFrame, node: ast.Call, table: Value, arguments: Arguments) -> None:
        if not isinstance(table, Dictionary):
            arguments.more_keywords = True
            return
        # A branch may choose among functions, each for other keywords. A wrapper has only one.
        wraps = isinstance(node.func, ast.Name) and _is_enclosed(frame.scope, node.func.id)
        if table.origin and frame.level > table.level and not wraps:
            table.items = {key: item._replace(sure=False) for key, item in table.items.items()}
        arguments.keywords |= {k: item for k, item in table.items.items() if isinstance(k, str)}
        arguments.more_keywords |= table.more
        arguments.forwarded |= table.origin is not None


def _site(frame: CallFrame, node: ast.Attribute) -> Site:
    """The line of an attribute's own name."""
    return Site(frame.module.owner, frame.module.spec.path, node.end_lineno or node.lineno)


def _is_enclosed(scope: Scope, name: str) -> bool:
    return name not in scope.names and not scope.is_global(name)
