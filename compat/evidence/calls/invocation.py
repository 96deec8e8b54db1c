"""Check a call against what is called, and go on into it."""

from __future__ import annotations

import ast
from dataclasses import replace
from functools import partial
from typing import Protocol

from compat.evidence.calls import containers
from compat.evidence.calls.absence import Absence, is_rebuilt
from compat.evidence.calls.attributes import is_tested_for, is_vouched_for
from compat.evidence.calls.classes import Classes
from compat.evidence.calls.documented import documented_result
from compat.evidence.calls.frames import Fault, Frame, Raised, Runner
from compat.evidence.calls.library import Library
from compat.evidence.calls.modules import Modules
from compat.evidence.calls.names import public_name
from compat.evidence.calls.objects import (
    PYTHON,
    USER,
    Arguments,
    Bound,
    Class,
    Descriptor,
    Disguised,
    Instance,
    Item,
    Items,
    Lazy,
    Names,
    Routine,
    Site,
    Table,
    Value,
    innermost,
    routine_of,
    unknown_arguments,
    unknown_from,
)
from compat.evidence.calls.odds import (
    CALLBACK,
)
from compat.evidence.calls.typed import Typed
from compat.evidence.imports.values import Known, Named
from compat.symbols.signatures import (
    Mismatch,
    defaults_of,
    keyword_names,
    mismatch,
    positional_names,
)


class Agenda(Protocol):
    def visit(self, frame: Frame, routine: Routine, arguments: Arguments, doubt: int = 0) -> None:
        """Have a function judged in its turn, as called from a frame."""

    def result(self, frame: Frame, routine: Routine, arguments: Arguments) -> Value:
        """What a call returns, where that is cheap to work out."""


class Invocation:
    def __init__(
        self,
        run: Runner,
        agenda: Agenda,
        modules: Modules,
        classes: Classes,
        absence: Absence,
        library: Library,
        typed: Typed,
    ) -> None:
        self._run, self._agenda, self._modules, self._classes = run, agenda, modules, classes
        self._absence, self._library, self._typed = absence, library, typed

    def call(self, frame: Frame, callee: Value, arguments: Arguments, wanted: bool) -> Value:
        if isinstance(callee, Bound):
            positional = [*callee.first, *arguments.positional]
            keywords = {**dict(callee.keywords), **arguments.keywords}
            joined = replace(arguments, positional=positional, keywords=keywords)
            return self.call(frame, callee.function, joined, wanted)
        if isinstance(callee, Named | Routine | Class):
            if modelled := self._library.call(frame, _dotted(callee), arguments):
                return modelled[0]
        if isinstance(callee, Named):
            callee = self._modules.definition(callee)
            if isinstance(callee, Class):
                self._hand_over(frame, copy_of(arguments))
        if isinstance(callee, Routine):
            if fault := self.fault(frame, callee, callee.node.args, arguments):
                self._run.fail(frame, fault, arguments.at or arguments.site)
                return None
            return self._enter(frame, callee, arguments, wanted)
        if isinstance(callee, Class):
            return self._construct(frame, callee, arguments)
        if isinstance(callee, Instance) and self._classes.find(callee.of, "__call__"):
            method = self._run.attribute(frame, callee, "__call__", arguments.site)
            return self.call(frame, method, arguments, wanted)
        if isinstance(callee, Disguised) and (routine := routine_of(callee)):
            fits = not mismatch(routine.node.args, arguments.shape)
            blind = unknown_arguments(arguments.site, *arguments.positional[:1])
            self._agenda.visit(frame, routine, arguments if fits else blind)
        self._hand_over(frame, arguments)
        return unknown_from(callee, *arguments.values)

    def _enter(self, frame: Frame, routine: Routine, arguments: Arguments, wanted: bool) -> Value:
        result: Value = None
        if routine.module.owner != PYTHON and not routine.module.spec.path.endswith(".pyi"):
            self._agenda.visit(frame, routine, arguments)
            result = self._agenda.result(frame, routine, arguments) if wanted else None
            if wanted and result is None and frame.module.owner == USER:
                cls = documented_result(self._modules, innermost(routine) or routine)
                result = Instance(cls, doubt=frame.path.doubt) if cls else None
        if routine.module.owner == USER or arguments.forwarded:
            for value in arguments.values:
                containers.escape(value)
        else:
            self._hand_over(frame, arguments)
        return result if result is not None else unknown_from(*arguments.values)

    def _hand_over(self, frame: Frame, arguments: Arguments) -> None:
        """Give arguments to code that is not followed, which may call the functions among them."""
        for value in arguments.values:
            containers.escape(value)
            if frame.mode == "judge" and (routine := routine_of(value)):
                first = value.first if isinstance(value, Bound) else ()
                blind = unknown_arguments(arguments.at or arguments.site, *first)
                self._agenda.visit(frame, routine, blind, CALLBACK)

    def _construct(self, frame: Frame, cls: Class, arguments: Arguments) -> Value:
        (metaclass,) = self._classes.metaclass(cls) or (Named("builtins.type"),)
        calls = self._classes.find(metaclass, "__call__") if isinstance(metaclass, Class) else None
        maker, new = self._classes.find(cls, "__new__") or (None, None)
        is_plain = metaclass is not None and not (calls and calls[0])
        is_plain &= maker is None or None not in self._classes.order(cls)  # Such as an enum.
        instance = Instance(cls, is_plain and maker is None, doubt=frame.path.doubt)
        if not is_plain:
            self._hand_over(frame, arguments)
            arguments = unknown_arguments(arguments.site)
        elif frame.mode == "judge":
            self._check_abstract(frame, cls, arguments.at or arguments.site)
        if maker and is_plain:
            function = new.function if isinstance(new, Descriptor) else new
            made = self.call(frame, Bound(function, (cls,)), copy_of(arguments), True)
            if isinstance(made, Instance):
                return made
            arguments = unknown_arguments(arguments.site)  # It may return any object.
        given = copy_of(arguments)
        given.positional.insert(0, instance)
        if generated := self._classes.generated_init(cls):
            self._construct_fields(frame, instance, *generated, given)
        elif init := (self._classes.find(cls, "__init__") or (None, None))[1]:
            quiet = Frame(frame.module, frame.scope, "compute")
            instance.initialise = Lazy(partial(self._initialise, quiet, init, copy_of(given)))
            if frame.mode == "judge":
                self.call(frame, init, given, False)
        else:
            self._hand_over(frame, arguments)
        return instance if maker is None or not self._may_return_other(new) else None

    def _may_return_other(self, new: Value) -> bool:
        routine = routine_of(new)
        return routine is None or "__new__(cls" not in routine.module.outline.text_of(routine.node)

    def _initialise(self, frame: Frame, init: Value, arguments: Arguments) -> Value:
        try:
            return self.call(frame, init, arguments, True)
        except Raised:
            return None

    def _construct_fields(
        self,
        frame: Frame,
        instance: Instance,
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
        if fault := self.fault(frame, init, fields, given):
            self._run.fail(frame, fault, given.at or given.site)
            return
        names = self.bind(init, given)
        for name in positional_names(fields)[1:]:
            value = names[name]
            is_default = isinstance(value, Lazy)
            constant = defaults_of(fields)[name]
            if is_default:  # It may be another module's name, so only a literal is taken.
                value = Known(constant.value) if isinstance(constant, ast.Constant) else None
            instance.attributes[name] = None if isinstance(value, Items | Table | Lazy) else value
        _, after = self._classes.find(instance.of, "__post_init__") or (None, None)
        if after and frame.mode == "judge":
            self.call(frame, after, unknown_arguments(given.site, instance), False)

    def _check_abstract(self, frame: Frame, cls: Class, at: Site) -> None:
        for method in self._classes.unimplemented(cls):
            if method.module.owner != cls.module.owner:
                what = public_name(self._modules, method)
                site = Site(cls.module.owner, cls.module.spec.path, cls.node.lineno)
                parties = str(cls.module.owner), str(method.module.owner)
                self._run.fail(
                    frame, Fault("abstract", *parties, site, what, cls.name, f"not {what}"), at
                )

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
            names[parameters.kwarg.arg] = Table(others, arguments.more_keywords, 0, arguments.site)
        return names

    def fault(
        self, frame: Frame, routine: Routine, parameters: ast.arguments, arguments: Arguments
    ) -> Fault | None:
        """How a call does not fit, if it surely does not and two parties are involved."""
        wrong = mismatch(parameters, arguments.shape)
        if wrong is None or frame.mode != "judge":
            return None
        site = arguments.keywords[wrong.name].site if wrong.kind == "keyword" else arguments.site
        caller, callee = site.owner, routine.module.owner
        if caller == callee or None in (caller, callee) or caller == PYTHON:
            return None
        receiver = arguments.positional[0] if arguments.positional and routine.home else None
        if not self._is_certain(frame, routine, receiver, wrong, arguments):
            return None
        what = public_name(self._modules, routine)
        if self._is_called_back(str(caller), routine):
            return self._override_fault(routine, site, wrong, arguments)
        through = frame.module.owner if frame.module.owner not in (caller, callee, USER) else None
        is_constructor = routine.home is not None and routine.name in (
            "__init__",
            "__new__",
            "<lambda>",
        )
        if is_constructor:
            what = what.rpartition(".")[0]
        probe = f"{what}({_spelled(arguments, wrong, skipped=is_constructor or isinstance(receiver, Class))})"
        detail = wrong.name or str(len(positional_names(parameters)) - bool(receiver))
        return Fault(wrong.kind, str(caller), str(callee), site, what, detail, probe, through)

    def _is_certain(
        self, frame: Frame, routine: Routine, receiver: Value, wrong: Mismatch, arguments: Arguments
    ) -> bool:
        """Whether that very function gets that very call."""
        forwarded = arguments.forwarded
        if routine.module.spec.path.endswith(".pyi") and not self._modules.is_cython(
            routine.module
        ):
            return False  # Other stubs often leave out what is deprecated.
        if wrong.kind == "keyword" and (
            self._absence.may_take(routine, wrong.name)
            or (not forwarded and is_tested_for(frame, wrong.name))
        ):
            return False
        if routine.home and routine.name in ("__init__", "__new__") and is_rebuilt(routine.home):
            return wrong.kind == "keyword" and routine.name == "__init__"
        is_method = routine.home is not None and not routine.name.startswith(("__", "<"))
        if isinstance(receiver, Instance) and is_method:
            if not (forwarded or is_vouched_for(frame, receiver)) or not self._typed.is_instance(
                receiver
            ):
                return False
            if not receiver.exact and receiver is not frame.receiver:
                if forwarded and frame.routine and not frame.routine.wraps:
                    return False
                if self._absence.subclass_takes(
                    receiver.of, routine.name, arguments.shape, frame.module.owner
                ):
                    return False
        home = routine.home.name if routine.home else routine.module.spec.name.rpartition(".")[2]
        homes = [home, *([receiver.of.name] if isinstance(receiver, Instance) else [])]
        return not self._absence.is_patched(
            routine.name, homes, {frame.module.owner, routine.module.owner}
        )

    def _is_called_back(self, caller: str, routine: Routine) -> bool:
        """Whether the function is the dependent's, and the caller its provider."""
        callee = str(routine.module.owner)
        if USER in (caller, callee):
            return callee == USER
        bases = self._classes.known(routine.home) if routine.home else ()
        if any(base.module.owner == caller for base in bases):
            return True
        return self._absence.builds_on(callee, caller)

    def _override_fault(
        self, routine: Routine, site: Site, wrong: Mismatch, arguments: Arguments
    ) -> Fault | None:
        bases = self._classes.known(routine.home) if routine.home else ()
        base = next(
            (
                b
                for b in bases
                if b.module.owner == site.owner and self._classes.find(b, routine.name)
            ),
            None,
        )
        if base is None or routine.name == "__init__":
            return None  # A callback: which arguments it gets often depends on its signature.
        what = f"{public_name(self._modules, base)}.{routine.name}"
        words = {
            "keyword": f"does not take `{wrong.name}`",
            "missing": f"requires `{wrong.name}`",
            "twice": f"gets `{wrong.name}` twice",
            "positional": f"does not take {len(arguments.positional) - 1} positional arguments",
        }
        home = Site(routine.module.owner, routine.module.spec.path, routine.node.lineno)
        probe = f"not {what}({_spelled(arguments, wrong, skipped=False)})"
        detail = f"{routine.label} {words[wrong.kind]}"
        return Fault(
            "override", str(routine.module.owner), str(site.owner), home, what, detail, probe
        )


def _dotted(callee: Named | Routine | Class) -> str:
    if isinstance(callee, Named):
        return callee.name
    is_top = not (isinstance(callee, Routine) and callee.home)
    return f"{callee.module.spec.name}.{callee.name}" if is_top else ""


def copy_of(arguments: Arguments) -> Arguments:
    keywords = {
        k: item._replace(value=containers.copied(item.value))
        for k, item in arguments.keywords.items()
    }
    return replace(
        arguments, positional=[*map(containers.copied, arguments.positional)], keywords=keywords
    )


def _spelled(arguments: Arguments, wrong: Mismatch, skipped: bool) -> str:
    """The arguments that matter to a mismatch, as source. `skipped`: without the first."""
    if wrong.kind == "keyword":
        return f"*_, {wrong.name}=_, **_"
    count = len(arguments.positional) - skipped
    parts = ["_"] * count + ["*_"] * arguments.more_positional
    parts += (f"{name}=_" for name in arguments.keywords if name.isidentifier())
    return ", ".join([*parts, *["**_"] * arguments.more_keywords])
