"""Look an attribute up on a value, and notice where its class has lost it."""

from __future__ import annotations

import re
from dataclasses import replace

from compat.evidence.calls import containers
from compat.evidence.calls.absence import Absence
from compat.evidence.calls.classes import Classes
from compat.evidence.calls.frames import CallFrame, CallRunner, Fault
from compat.evidence.calls.modules import Namespaces
from compat.evidence.calls.names import public_name
from compat.evidence.calls.objects import (
    PYTHON,
    USER,
    VARYING,
    Arguments,
    Bound,
    Class,
    Descriptor,
    Dictionary,
    Disguised,
    Either,
    Items,
    Namespace,
    Object,
    Routine,
    Site,
    Super,
    Value,
    forced,
    innermost,
    routine_of,
    unknown_from,
)
from compat.evidence.calls.odds import SPECIAL
from compat.evidence.imports import values
from compat.evidence.imports.conventions import is_feature_flag
from compat.evidence.imports.values import Known, Named
from compat.symbols.signatures import mismatch

_TELLS_OF_SOFTWARE = re.compile(r"(?i)version|__code__|__signature__|__dataclass_fields__")


class Attributes:
    def __init__(
        self, run: CallRunner, modules: Namespaces, classes: Classes, absence: Absence
    ) -> None:
        self._run, self._modules, self._classes, self._absence = run, modules, classes, absence
        self.dropped = absence.dropped

    def get(
        self, frame: CallFrame, owner: Value, name: str, site: Site, called: bool = False
    ) -> Value:
        if isinstance(owner, Namespace | Named):
            value = self._modules.attribute(frame, owner, name, site, "AttributeError")
            is_flag = value is None and isinstance(owner, Namespace) and is_feature_flag(name)
            return VARYING if is_flag else value
        if isinstance(owner, Object | Class | Super):
            found = self._member(frame, owner, name, site)
            if found is None:
                self._missing(frame, [owner], name, site, called)
            elif found[0] is not None:
                return found[0]
        elif isinstance(owner, Either):
            if not owner.or_else and not any(
                self._has_member(each, name) for each in owner.options
            ):
                self._missing(frame, [*owner.options], name, site, called)
        elif isinstance(owner, Known):
            return values.attribute(owner, name) or unknown_from(owner)
        elif name == "__name__" and (routine := routine_of(owner)):
            return Known(routine.name)
        elif isinstance(owner, Descriptor) and name in ("fget", "__func__"):
            return owner.function
        return VARYING if _TELLS_OF_SOFTWARE.search(name) else unknown_from(owner)

    def has(self, frame: CallFrame, owner: Value, name: str) -> Value:
        """`hasattr(owner, name)`."""
        if isinstance(owner, Namespace):
            about = frozenset({owner.owner} - {None, USER, frame.module.owner})
            if self._modules.member(owner, name):
                return Known(True)
            return Known(False) if about and self._modules.lacks(owner, name) else VARYING
        if isinstance(owner, Super | Object | Class):
            cls = _class_of(owner)
            found = self._classes.find(cls, name, owner.after if isinstance(owner, Super) else None)
            if found and found[0] and not isinstance(found[1], Descriptor) and found[1] is not None:
                return Known(True)
            is_exact = not isinstance(owner, Object) or owner.exact
            if not found and is_exact and self._absence.lacks(cls, name, True, True, USER):
                return Known(False)
            return None if isinstance(owner, Object) else VARYING
        if isinstance(owner, Known) and (owner.value is None or type(owner.value) in (str, int)):
            return Known(hasattr(owner.value, name))
        return VARYING if isinstance(owner, Named) else unknown_from(owner)

    def set(self, frame: CallFrame, owner: Value, name: str, value: Value) -> None:
        containers.escape(value)
        if not isinstance(owner, Object):
            return
        in_init = frame.routine is not None and frame.routine.name == "__init__"
        if in_init and frame.mode == "judge" and owner.initialise:
            return  # They are set as its attributes are worked out.
        if owner.initialise and (frame.module.owner == USER or not in_init):
            owner.initialise.get()
        is_settled = in_init and frame.level == 0 and getattr(value, "level", -1) < 0
        is_object = isinstance(value, Object | Class | Routine | Namespace)
        is_first = owner.attributes.get(name, Known(None)) == Known(None)
        if isinstance(value, Object) and not is_settled and frame.module.owner != USER:
            value = replace(value, is_late=True)
        owner.attributes[name] = value if is_settled or (is_object and is_first) else None

    def call_each(self, frame: CallFrame, owner: Either, name: str, arguments: Arguments) -> None:
        """Call a method of whichever object it is. That is a fault only if it fits none."""
        methods = [
            (self._member(frame, each, name, arguments.site) or (None,))[0]
            for each in owner.options
        ]
        misfits = [_is_misfit(method, arguments) for method in methods]
        for method, is_misfit in zip(methods, misfits, strict=True):
            if not is_misfit or (all(misfits) and not owner.or_else):
                self._run.call(frame, method, arguments, False)

    def call_on_unknown(
        self, frame: CallFrame, name: str, arguments: Arguments, site: Site, wanted: bool
    ) -> None:
        """Judge a method's call by its name and arguments, where even ty knows no object."""
        first = next(iter(arguments.positional), None)
        if isinstance(first, Object) and first.exact and name.startswith("__"):
            for cls in self._classes.known(first.of):  # `base.__method__(self)`, for each base.
                if (
                    isinstance(method := forced(cls.names.get(name)), Routine)
                    and name != "__init__"
                ):
                    self._run.call(frame, method, arguments, False)
        homes = self._absence.classes_that_dropped_keyword(
            name, arguments.keywords, frame.module, self._modules
        )
        if homes:
            self.call_each(frame, Either(tuple(map(Object, homes))), name, arguments)
        if name in self.dropped and not is_tested_for(frame, name):
            alike = [value.of for value in arguments.values if isinstance(value, Object) and wanted]
            for cls in self._absence.classes_that_dropped_method(
                name, alike, frame.module, self._modules
            )[:1]:
                what, parties = (
                    f"{public_name(self._modules, cls)}.{name}",
                    (str(site.owner), str(cls.module.owner)),
                )
                self._run.fail(
                    frame,
                    Fault("member", *parties, site, what, "", what, error="AttributeError"),
                    site,
                )

    def _has_member(self, instance: Object, name: str) -> bool:
        return self._classes.find(instance.of, name) is not None

    def _member(
        self, frame: CallFrame, owner: Object | Class | Super, name: str, site: Site
    ) -> tuple[Value] | None:
        cls, receiver = _class_of(owner), owner.of if isinstance(owner, Super) else owner
        if name == "__class__" or (name == "__name__" and owner is cls):
            return (cls if name == "__class__" else Known(cls.name),)
        found = self._classes.find(cls, name, owner.after if isinstance(owner, Super) else None)
        value = found[1] if found else None
        if isinstance(value, Descriptor) and value.kind == "property":
            if not isinstance(receiver, Object):
                return (value,)
            return (self._run.call(frame, value.function, Arguments(site, [receiver])),)
        if isinstance(owner, Object) and (
            name in owner.attributes or self._classes.assigned(cls, name)
        ):
            return (self._instance_attribute(owner, name),)
        if found is None:
            return None
        if isinstance(value, Descriptor):
            return (
                Bound(value.function, (cls,)) if value.kind == "classmethod" else value.function,
            )
        if isinstance(receiver, Object) and isinstance(value, Routine | Disguised):
            return (Bound(value, (receiver,)),)
        if isinstance(value, Object) and self._has_member(value, "__get__"):
            return (None,)
        if found[0] and isinstance(value, Object | Known) and self._absence.is_enum(found[0]):
            return (None,)
        if found[0] and isinstance(value, Object) and self._absence.may_replace_objects(found[0]):
            return (VARYING,)  # Unlike None, it keeps ty from naming the class that is written.
        is_overridable = isinstance(owner, Object) and not owner.exact
        is_overridable |= isinstance(value, Known) and self._classes.assigned(cls, name)
        return (
            None
            if isinstance(value, Items | Dictionary)
            or (is_overridable and isinstance(value, Known))
            else value,
        )

    def _instance_attribute(self, owner: Object, name: str) -> Value:
        if owner.initialise:
            owner.initialise.get()
        value = owner.attributes.get(name)
        if isinstance(value, Known) and self._classes.assigned(owner.of, name, after_init=True):
            return unknown_from(value)
        return value

    def _missing(
        self,
        frame: CallFrame,
        owners: list[Object | Class | Super],
        name: str,
        site: Site,
        called: bool,
    ) -> None:
        """Record a fault, if the member is surely absent and the class is another package's."""
        if frame.mode != "judge" or is_tested_for(frame, name):
            return
        faults = [self._fault(frame, owner, name, site, called) for owner in owners]
        if all(faults) and faults[0]:
            is_doubtful = any(self._may_be_mislabelled(owner, name) for owner in owners)
            self._run.fail(frame, faults[0]._replace(rests_on_annotation=is_doubtful), site)

    def _may_be_mislabelled(self, owner: Object | Class | Super, name: str) -> bool:
        """Whether a loose annotation explains a missing member as well as a new release does."""
        return (
            isinstance(owner, Object)
            and owner.is_from_user
            and not self._absence.was_dropped(owner.of, name)
            and self._absence.is_annotated_by_user(owner.of)
        )

    def _fault(
        self, frame: CallFrame, owner: Object | Class | Super, name: str, site: Site, called: bool
    ) -> Fault | None:
        cls, consumer = _class_of(owner), str(site.owner)
        receiver = owner.of if isinstance(owner, Super) else owner
        is_exact = isinstance(receiver, Object) and receiver.exact
        is_own = cls.module.owner == consumer
        if isinstance(owner, Super) and not is_own:
            return self._unfit_bases(owner, name, consumer) if is_exact else None
        provider = self._classes.provider(cls, consumer)
        if provider is None or (provider.module.owner == PYTHON and not called):
            return None
        if is_own and "Mixin" in self._likeliest(cls, provider).name:
            return None
        if not is_own and not self._absence.builds_on(consumer, str(cls.module.owner)):
            return None  # Generic code, which is handed an object that it knows nothing of.
        if not self._absence.was_dropped(cls, name):
            if isinstance(receiver, Class):
                is_sure = not self._classes.is_abstract_base(cls)
            elif receiver is frame.receiver:  # A mix-in leaves members to its subclasses.
                is_sure = is_exact or (called and "Mixin" not in cls.name)
            else:  # A declared base class often stands for whatever behaves like it.
                is_sure = is_vouched_for(frame, receiver)
                is_sure = is_sure and (is_exact or not self._absence.is_base(cls))
            if not is_sure:
                return None
        if not self._absence.lacks(cls, name, is_exact, called, consumer):
            return None
        what = f"{public_name(self._modules, self._likeliest(cls, provider))}.{name}"
        parties = consumer, str(provider.module.owner)
        return Fault("member", *parties, site, what, "", what, error="AttributeError")

    def _unfit_bases(self, owner: Super, name: str, provider: str) -> Fault | None:
        """The fault where a mix-in calls `super().name`, and no later base defines it."""
        cls = _class_of(owner)
        if any("__getattr__" in each.names for each in self._classes.known(cls)):
            return None
        home = Site(cls.module.owner, cls.module.spec.path, cls.node.lineno)
        what = f"{public_name(self._modules, owner.after)}.{name}"
        detail = f"no base of {cls.name} after {owner.after.name} has it"
        parties = str(cls.module.owner), provider
        return Fault(
            "override", *parties, home, what, detail, f"not {what}", error="AttributeError"
        )

    def _likeliest(self, cls: Class, provider: Class) -> Class:
        """Of several bases of the provider's, the one that is no mere mix-in."""
        bases = [c for c in self._classes.known(cls) if c.module.owner == provider.module.owner]
        return next((base for base in bases if "Mixin" not in base.name), provider)


def _is_misfit(method: Value, arguments: Arguments) -> bool:
    if not (isinstance(method, Bound) and isinstance(method.function, Routine)):
        return False
    shape = arguments.shape._replace(positional=len(arguments.positional) + len(method.first))
    return mismatch((innermost(method.function) or method.function).node.args, shape) is not None


def _class_of(owner: Object | Class | Super) -> Class:
    of = owner.of if isinstance(owner, Super) else owner
    return of.of if isinstance(of, Object) else of


def is_vouched_for(frame: CallFrame, receiver: Value) -> bool:
    """Whether an object surely comes here, and was not turned away by a test on its way."""
    if not isinstance(receiver, Object) or receiver is frame.receiver:
        return True
    return receiver.typed_at is not None or not (
        receiver.is_tested or frame.path.doubt - receiver.doubt >= SPECIAL
    )


def is_tested_for(frame: CallFrame, name: str) -> bool:
    """Whether the function quotes a name, as `hasattr` and its like do."""
    outline, routine = frame.module.outline, frame.routine
    text = outline.text_of(routine.node) if routine else outline.text
    return (
        re.search(rf"""(?:attr\([^\n]*|\b(?:if|and|or|not) )["']{re.escape(name)}["']""", text)
        is not None
    )
