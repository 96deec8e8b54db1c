"""Check a call against what is called, and go on into it."""

from __future__ import annotations

import ast
from dataclasses import replace
from functools import partial

from compat.evidence.calls import containers
from compat.evidence.calls.classes import Classes
from compat.evidence.calls.containers import copy_of
from compat.evidence.calls.documented import documented_result
from compat.evidence.calls.frames import CallFrame, CallRunner, Raised
from compat.evidence.calls.library import StandardFunctions
from compat.evidence.calls.misfits import Misfits
from compat.evidence.calls.modules import Namespaces
from compat.evidence.calls.objects import (
    PYTHON,
    USER,
    Arguments,
    Bound,
    Class,
    Descriptor,
    Dictionary,
    Disguised,
    Item,
    Items,
    Lazy,
    Names,
    Object,
    Routine,
    Value,
    innermost,
    routine_of,
    unknown_arguments,
    unknown_from,
)
from compat.evidence.calls.odds import CALLBACK
from compat.evidence.calls.walk import Walk
from compat.evidence.imports.values import Known, Named
from compat.symbols.signatures import defaults_of, keyword_names, mismatch, positional_names


class Invocation:
    def __init__(
        self,
        run: CallRunner,
        walk: Walk,
        modules: Namespaces,
        classes: Classes,
        library: StandardFunctions,
        misfits: Misfits,
    ) -> None:
        self._run, self._walk, self._modules, self._classes = run, walk, modules, classes
        self._library, self._misfits = library, misfits

    def call(self, frame: CallFrame, callee: Value, arguments: Arguments, wanted: bool) -> Value:
        if isinstance(callee, Bound):
            positional = [*callee.first, *arguments.positional]
            keywords = {**dict(callee.keywords), **arguments.keywords}
            joined = replace(arguments, positional=positional, keywords=keywords)
            return self.call(frame, callee.function, joined, wanted)
        if modelled := self._library.call(frame, _dotted(callee), arguments):
            return modelled[0]
        if isinstance(callee, Named):
            callee = self._modules.definition(callee)
            if isinstance(callee, Class):
                self._hand_over(frame, copy_of(arguments))
        if isinstance(callee, Routine):
            if fault := self._misfits.of_call(frame, callee, callee.node.args, arguments):
                self._run.fail(frame, fault, arguments.at or arguments.site)
                return None
            return self._enter(frame, callee, arguments, wanted)
        if isinstance(callee, Class):
            return self._construct(frame, callee, arguments)
        if isinstance(callee, Object) and self._classes.find(callee.of, "__call__"):
            method = self._run.attribute(frame, callee, "__call__", arguments.site)
            return self.call(frame, method, arguments, wanted)
        if isinstance(callee, Disguised) and (routine := routine_of(callee)):
            # The decorator may change the arguments, so those that do not fit prove nothing.
            ends = routine, innermost(routine) or routine
            fits = not any(mismatch(each.node.args, arguments.shape) for each in ends)
            receiver = arguments.positional[:1] if ends[1].home else []
            blind = unknown_arguments(arguments.site, *receiver)
            self._walk.visit(frame, routine, arguments if fits else blind)
        self._hand_over(frame, arguments)
        return unknown_from(callee, *arguments.values)

    def _enter(
        self, frame: CallFrame, routine: Routine, arguments: Arguments, wanted: bool
    ) -> Value:
        result: Value = None
        if routine.module.owner != PYTHON and not routine.module.spec.path.endswith(".pyi"):
            self._walk.visit(frame, routine, arguments)
            result = self._run.result(frame, routine, arguments) if wanted else None
            if wanted and result is None and frame.module.owner == USER:
                cls = documented_result(self._modules, innermost(routine) or routine)
                result = Object(cls, doubt=frame.path.doubt) if cls else None
        if routine.module.owner == USER or arguments.forwarded:
            for value in arguments.values:
                containers.escape(value)
        else:
            self._hand_over(frame, arguments)
        return result if result is not None else unknown_from(*arguments.values)

    def _hand_over(self, frame: CallFrame, arguments: Arguments) -> None:
        """Give arguments to code that is not followed, which may call the functions among them."""
        for value in arguments.values:
            containers.escape(value)
            if frame.mode == "judge" and (routine := routine_of(value)):
                first = value.first if isinstance(value, Bound) else ()
                blind = unknown_arguments(arguments.at or arguments.site, *first)
                self._walk.visit(frame, routine, blind, CALLBACK)

    def _construct(self, frame: CallFrame, cls: Class, arguments: Arguments) -> Value:
        (metaclass,) = self._classes.metaclass(cls) or (Named("builtins.type"),)
        calls = self._classes.find(metaclass, "__call__") if isinstance(metaclass, Class) else None
        maker, new = self._classes.find(cls, "__new__") or (None, None)
        is_plain = metaclass is not None and not (calls and calls[0])
        is_plain &= maker is None or None not in self._classes.order(cls)  # Such as an enum.
        instance = Object(cls, is_plain and maker is None, doubt=frame.path.doubt)
        if not is_plain:
            self._hand_over(frame, arguments)
            arguments = unknown_arguments(arguments.site)
        elif frame.mode == "judge":
            for fault in self._misfits.of_class(cls):
                self._run.fail(frame, fault, arguments.at or arguments.site)
        if maker and is_plain:
            function = new.function if isinstance(new, Descriptor) else new
            made = self.call(frame, Bound(function, (cls,)), copy_of(arguments), True)
            if isinstance(made, Object):
                return made
            arguments = unknown_arguments(arguments.site)  # It may return any object.
        given = copy_of(arguments)
        given.positional.insert(0, instance)
        if generated := self._classes.generated_init(cls):
            self._construct_fields(frame, instance, *generated, given)
        elif init := (self._classes.find(cls, "__init__") or (None, None))[1]:
            quiet = CallFrame(frame.module, frame.scope, "compute")
            instance.initialise = Lazy(partial(self._initialise, quiet, init, copy_of(given)))
            if frame.mode == "judge":
                self.call(frame, init, given, False)
        else:
            self._hand_over(frame, arguments)
        return instance if maker is None or not self._may_return_other(new) else None

    def _may_return_other(self, new: Value) -> bool:
        routine = routine_of(new)
        return routine is None or "__new__(cls" not in routine.module.outline.text_of(routine.node)

    def _initialise(self, frame: CallFrame, init: Value, arguments: Arguments) -> Value:
        try:
            return self.call(frame, init, arguments, True)
        except Raised:
            return None

    def _construct_fields(
        self,
        frame: CallFrame,
        instance: Object,
        home: Class,
        fields: ast.arguments | None,
        given: Arguments,
    ) -> None:
        if fields is None:
            self._hand_over(frame, given)
            return
        init = Routine(
            ast.Lambda(
                fields, ast.Constant(None), lineno=home.node.lineno, end_lineno=home.node.lineno
            ),
            home.module,
            home.scope,
            home,
        )
        if fault := self._misfits.of_call(frame, init, fields, given):
            self._run.fail(frame, fault, given.at or given.site)
            return
        names = self.bind(init, given)
        for name in positional_names(fields)[1:]:
            value = names[name]
            is_default = isinstance(value, Lazy)
            constant = defaults_of(fields)[name]
            if is_default:  # It may be another module's name, so only a literal is taken.
                value = Known(constant.value) if isinstance(constant, ast.Constant) else None
            instance.attributes[name] = (
                None if isinstance(value, Items | Dictionary | Lazy) else value
            )
        _, after = self._classes.find(instance.of, "__post_init__") or (None, None)
        if after and frame.mode == "judge":
            self.call(frame, after, unknown_arguments(given.site, instance), False)

    def bind(self, routine: Routine, arguments: Arguments) -> Names:
        """A function's parameters, for arguments that fit."""
        parameters, names = routine.node.args, dict[str, "Value | Lazy"]()
        positional, by_keyword = positional_names(parameters), keyword_names(parameters)
        defaults = defaults_of(parameters)
        for name in (*positional, *by_keyword):
            may_be_given = arguments.more_keywords or (
                arguments.more_positional and name in positional
            )
            has_default = name in defaults and (
                arguments.by_default if arguments.by_default is not None else not may_be_given
            )
            default = partial(self._run.compute, routine.module, routine.scope)
            names[name] = Lazy(partial(default, defaults[name])) if has_default else None
        names |= zip(positional, map(containers.copied, arguments.positional), strict=False)
        others: dict[object, Item] = {}
        for name, item in arguments.keywords.items():
            if name in by_keyword:
                names[name] = containers.copied(item.value) if item.sure else None
            else:
                others[name] = item
        if parameters.vararg:
            rest = arguments.positional[len(positional) :]
            names[parameters.vararg.arg] = Items(rest, arguments.more_positional, 0, arguments.site)
        if parameters.kwarg:
            names[parameters.kwarg.arg] = Dictionary(
                others, arguments.more_keywords, 0, arguments.site
            )
        return names


def _dotted(callee: Value) -> str:
    if isinstance(callee, Named):
        return callee.name
    if isinstance(callee, Class) or (isinstance(callee, Routine) and not callee.home):
        return f"{callee.module.spec.name}.{callee.name}"
    return ""
