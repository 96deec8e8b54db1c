"""Say how a call does not fit, where that is certain and two parties are involved."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from compat.evidence.calls.absence import Absence, is_rebuilt
from compat.evidence.calls.attributes import is_tested_for, is_vouched_for
from compat.evidence.calls.classes import Classes
from compat.evidence.calls.frames import CallFrame, Fault
from compat.evidence.calls.modules import Namespaces
from compat.evidence.calls.names import public_name
from compat.evidence.calls.objects import (
    PYTHON,
    USER,
    Arguments,
    Class,
    Object,
    Routine,
    Site,
    Value,
)
from compat.evidence.calls.typed import Typed
from compat.symbols.signatures import Misfit, mismatch, positional_names

_CONSTRUCTORS = ("__init__", "__new__", "<lambda>")  # The last stands for a dataclass's.


class Misfits:
    def __init__(
        self, modules: Namespaces, classes: Classes, absence: Absence, typed: Typed
    ) -> None:
        self._modules, self._classes, self._absence, self._typed = modules, classes, absence, typed

    def of_class(self, cls: Class) -> Iterator[Fault]:
        """The abstract methods of another party's that keep a class from being instantiated."""
        site = Site(cls.module.owner, cls.module.spec.path, cls.node.lineno)
        for method in self._classes.unimplemented(cls):
            if method.module.owner != site.owner:
                what = public_name(self._modules, method)
                parties = str(site.owner), str(method.module.owner)
                yield Fault("abstract", *parties, site, what, cls.name, f"not {what}")

    def of_call(
        self, frame: CallFrame, routine: Routine, parameters: ast.arguments, arguments: Arguments
    ) -> Fault | None:
        """How a call does not fit, if it surely does not and two parties are involved."""
        wrong = mismatch(parameters, arguments.shape)
        if wrong is None or frame.mode != "judge":
            return None
        site = arguments.keywords[wrong.name].site if wrong.kind == "keyword" else arguments.site
        caller, callee = site.owner, routine.module.owner
        if caller in (callee, None, PYTHON) or callee is None:
            return None
        receiver = arguments.positional[0] if arguments.positional and routine.home else None
        if not self._is_certain(frame, routine, receiver, wrong, arguments):
            return None
        what = public_name(self._modules, routine)
        if self._is_called_back(str(caller), routine):
            return self._override_fault(routine, site, wrong, arguments)
        through = frame.module.owner if frame.module.owner not in (caller, callee, USER) else None
        is_constructor = routine.home is not None and routine.name in _CONSTRUCTORS
        if is_constructor:
            what = what.rpartition(".")[0]
        is_implied = is_constructor or isinstance(receiver, Class)
        probe = f"{what}({_spelled(arguments, wrong, skipped=is_implied)})"
        detail = wrong.name or str(len(positional_names(parameters)) - bool(receiver))
        return Fault(wrong.kind, str(caller), str(callee), site, what, detail, probe, through)

    def _is_certain(
        self,
        frame: CallFrame,
        routine: Routine,
        receiver: Value,
        wrong: Misfit,
        arguments: Arguments,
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
        if isinstance(receiver, Object) and is_method:
            if not receiver.exact and _describes(routine):
                return False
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
        homes = [home, *([receiver.of.name] if isinstance(receiver, Object) else [])]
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
        # Two packages may each use the other where it is installed.
        builds_on = self._absence.builds_on
        return builds_on(callee, caller) and not builds_on(caller, callee)

    def _override_fault(
        self, routine: Routine, site: Site, wrong: Misfit, arguments: Arguments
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
            "positional": "does not take so many positional arguments",
        }
        home = Site(routine.module.owner, routine.module.spec.path, routine.node.lineno)
        probe = f"not {what}({_spelled(arguments, wrong, skipped=False)})"
        detail = f"{routine.label} {words[wrong.kind]}"
        return Fault(
            "override", str(routine.module.owner), str(site.owner), home, what, detail, probe
        )


def _describes(method: Routine) -> bool:
    """Whether a method is only an interface's description of one, and so has no `self`."""
    parameters = method.node.args
    return not parameters.vararg and positional_names(parameters)[:1] not in (["self"], ["cls"])


def _spelled(arguments: Arguments, wrong: Misfit, skipped: bool) -> str:
    """The arguments that matter to a mismatch, as source. `skipped`: without the first."""
    if wrong.kind == "keyword":
        return f"*_, {wrong.name}=_, **_"
    count = len(arguments.positional) - skipped
    parts = ["_"] * count + (["*_"] if arguments.more_positional else [])
    parts += (f"{name}=_" for name in arguments.keywords if name.isidentifier())
    return ", ".join([*parts, *(["**_"] if arguments.more_keywords else [])])
