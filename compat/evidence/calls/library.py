"""The few functions of the standard library that guards and decorators are made of."""

from __future__ import annotations

from collections.abc import Callable

from compat.evidence.calls import containers
from compat.evidence.calls.attributes import Attributes
from compat.evidence.calls.classes import Classes
from compat.evidence.calls.frames import CallFrame, CallRunner, Raised
from compat.evidence.calls.modules import Namespaces
from compat.evidence.calls.objects import (
    USER,
    VARYING,
    Arguments,
    Bound,
    Class,
    Descriptor,
    Dictionary,
    Disguised,
    Items,
    Namespace,
    Object,
    Routine,
    Super,
    Value,
    routine_of,
    unknown_from,
)
from compat.evidence.imports import values
from compat.evidence.imports.values import FOUND, Known, Named
from compat.model.versions import normalize_name

Model = Callable[[CallFrame, Arguments], Value]

IDENTITY = Named("<identity>")  # A decorator that leaves its function as it is.
_TRANSPARENT = frozenset(
    {
        IDENTITY.name, "abc.abstractmethod", "contextlib.asynccontextmanager", "functools.cache",
        "typing.final", "typing.no_type_check", "typing.override", "typing.runtime_checkable",
    }
)  # fmt: skip
# What these return says how another function may be called, or what a module has.
_INTROSPECTION = frozenset(
    {
        "builtins.dir", "inspect.getargspec", "inspect.getfullargspec", "inspect.getmembers",
        "inspect.signature", "platform.python_version", "platform.python_version_tuple",
        "shutil.which",
    }
)  # fmt: skip
_CONSTANT_TYPES: dict[str, type] = {
    f"builtins.{kind.__name__}": kind for kind in (bool, bytes, dict, float, int, list, set, str)
}


def truth(value: Value) -> Known | None:
    """A value as a test takes it."""
    if isinstance(value, Namespace | Routine | Class | Bound):
        return Known(True)
    if isinstance(value, Items | Dictionary):
        filled = containers.is_filled(value)
        return None if filled is None else Known(filled)
    return values.truth(value) if isinstance(value, Known) else None


class StandardFunctions:
    def __init__(
        self, run: CallRunner, modules: Namespaces, classes: Classes, attributes: Attributes
    ) -> None:
        self._run, self._modules, self._classes = run, modules, classes
        self._attributes, self._importer = attributes, modules.importer
        self._models: dict[str, Model] = {
            "builtins.__import__": self._dunder_import,
            "builtins.callable": self._callable,
            "builtins.classmethod": lambda _, a: Descriptor("classmethod", _first(a)),
            "builtins.dict": containers.table_of,
            "builtins.getattr": self._getattr,
            "builtins.hasattr": self._hasattr,
            "builtins.isinstance": self._isinstance,
            "builtins.len": self._len,
            "builtins.list": self._list,
            "builtins.property": lambda _, a: Descriptor("property", _first(a)),
            "builtins.set": lambda f, a: (
                containers.copied(_first(a), f.level) if isinstance(_first(a), Dictionary) else None
            ),
            "builtins.staticmethod": lambda _, a: Descriptor("staticmethod", _first(a)),
            "builtins.super": self._super,
            "builtins.tuple": self._list,
            "builtins.type": lambda _, a: getattr(_first(a), "of", None) if _is_one(a) else None,
            "contextlib.contextmanager": lambda _, a: _first(a),
            "copy.copy": lambda f, a: containers.copied(_first(a), f.level),
            "copy.deepcopy": lambda f, a: containers.copied(_first(a), f.level),
            "functools.cached_property": lambda _, a: Descriptor("property", _first(a)),
            "functools.lru_cache": lambda _, a: _first(a) if routine_of(_first(a)) else IDENTITY,
            "functools.partial": self._partial,
            "functools.update_wrapper": lambda _, a: _wrapping(*(*a.positional, None, None)[:2]),
            "functools.wraps": lambda _, a: Bound(Named("<wraps>"), (_first(a),)),
            "<wraps>": lambda _, a: _wrapping(*(*a.positional, None, None)[1::-1]),
            "importlib.import_module": self._import_module,
            "importlib.metadata.distribution": self._distribution,
            "importlib.metadata.version": self._version,
            "importlib.util.find_spec": self._find_spec,
            "os.environ.get": _variable,
            "os.getenv": _variable,
            "sys.exit": self._exit,
            "typing.cast": lambda _, a: a.positional[1] if len(a.positional) == 2 else None,
            "warnings.deprecated": lambda _, a: IDENTITY,
        }

    def call(self, frame: CallFrame, name: str, arguments: Arguments) -> tuple[Value] | None:
        """The result of a function that is modelled; None for any other."""
        name = values.standard_name(name)
        if name in self._models:
            return (self._models[name](frame, arguments),)
        if name in _TRANSPARENT:
            return (_first(arguments),)
        if name in _INTROSPECTION:
            return (VARYING,)
        if found := self._importer.constants.get(f"{name}()"):
            return (found,)
        if values.is_pure(name):
            given = [
                a if isinstance(a, Named) else containers.constant(a) for a in arguments.positional
            ]
            found = values.call_named(Named(name), given) if arguments.is_plain else None
            return (found or unknown_from(*arguments.values),)
        return None

    def _callable(self, frame: CallFrame, arguments: Arguments) -> Value:
        value = _first(arguments)
        if isinstance(value, Routine | Class | Bound | Disguised):
            return Known(True)
        return Known(False) if isinstance(value, Known | Items | Dictionary) else None

    def _len(self, frame: CallFrame, arguments: Arguments) -> Value:
        value = _first(arguments)
        if (items := containers.elements(value)) is not None:
            return Known(len(items), value.about if isinstance(value, Known) else frozenset())
        return values.compute(len, [containers.constant(value)]) or unknown_from(value)

    def _list(self, frame: CallFrame, arguments: Arguments) -> Value:
        value = arguments.positional[0] if arguments.positional else Items([])
        if isinstance(value, Known) and isinstance(value.value, tuple):
            return value
        items = containers.elements(value) if arguments.is_plain else None
        if items is None:
            return unknown_from(value) or Items([], True, frame.level)
        return Items(items, False, frame.level)

    def _super(self, frame: CallFrame, arguments: Arguments) -> Value:
        home = frame.routine.home if frame.routine else None
        after, of = (*arguments.positional, home, frame.receiver)[:2]
        return (
            Super(after, of)
            if isinstance(after, Class) and isinstance(of, Object | Class)
            else None
        )

    def _partial(self, frame: CallFrame, arguments: Arguments) -> Value:
        function, *first = arguments.positional or [None]
        if arguments.more_positional or arguments.more_keywords:
            return Disguised(function)
        return Bound(function, tuple(first), tuple(arguments.keywords.items()))

    def _exit(self, frame: CallFrame, arguments: Arguments) -> Value:
        raise Raised("SystemExit")

    def _getattr(self, frame: CallFrame, arguments: Arguments) -> Value:
        match arguments.positional:
            case [owner, Known(str(name))] if name.isidentifier():
                return self._run.attribute(frame, owner, name, arguments.site)
            case [owner, Known(str(name)), default] if name.isidentifier():
                has = self._attributes.has(frame, owner, name)
                if not isinstance(has, Known):
                    return has
                return (
                    self._run.attribute(frame, owner, name, arguments.site)
                    if has.value
                    else default
                )
        return None

    def _hasattr(self, frame: CallFrame, arguments: Arguments) -> Value:
        match arguments.positional:
            case [owner, Known(str(name))] if name.isidentifier():
                return self._attributes.has(frame, owner, name)
        return VARYING if isinstance(_first(arguments), Namespace | Named) else None

    def _isinstance(self, frame: CallFrame, arguments: Arguments) -> Value:
        if len(arguments.positional) != 2:
            return None
        value, classes = arguments.positional
        answers = [self._is_a(value, each) for each in containers.elements(classes) or [classes]]
        return Known(True) if True in answers else None if None in answers else Known(False)

    def _is_a(self, value: Value, cls: Value) -> bool | None:
        plain = _CONSTANT_TYPES.get(cls.name) if isinstance(cls, Named) else None
        if isinstance(value, Known) and (
            value.value is None or type(value.value) in _CONSTANT_TYPES.values()
        ):
            if plain:
                return isinstance(value.value, plain)
            is_plain = isinstance(cls, Class) and not self._classes.decides_membership(cls)
            return False if is_plain or (value.value is None and isinstance(cls, Class)) else None
        if isinstance(value, Object) and isinstance(cls, Class | Named):
            if plain and None not in (order := self._classes.order(value.of)):
                return cls in order or (False if all(isinstance(c, Class) for c in order) else None)
            answer = self._classes.derives(value.of, cls)
            if answer is False and not value.exact and isinstance(cls, Class):
                return False if self._classes.derives(cls, value.of) is False else None
            return answer
        if isinstance(value, Routine | Class) and (plain or cls == Named("builtins.type")):
            return isinstance(value, Class) and not plain
        if isinstance(value, Routine) and cls in (
            Named("builtins.property"),
            Named("builtins.classmethod"),
        ):
            return False
        return None

    def _import_module(self, frame: CallFrame, arguments: Arguments) -> Value:
        match arguments.positional:
            case [Known(str(name)), *_] if all(map(str.isidentifier, name.split("."))):
                return self._modules.run_import(frame, 0, name, arguments.site)
        return VARYING

    def _dunder_import(self, frame: CallFrame, arguments: Arguments) -> Value:
        module = self._import_module(frame, arguments)
        return module if isinstance(module, Namespace) and "." not in module.spec.name else VARYING

    def _find_spec(self, frame: CallFrame, arguments: Arguments) -> Value:
        match arguments.positional:
            case [Known(str(name))] if all(map(str.isidentifier, name.split("."))):
                spec = self._importer.finder.find(name)
                if spec.kind != "opaque" if spec else "." not in name:
                    return Known(spec and FOUND)
        return VARYING

    def _version(self, frame: CallFrame, arguments: Arguments) -> Value:
        match arguments.positional:
            case [Known(str(name))]:
                if normalize_name(name) not in self._importer.target.packages and frame.handled:
                    raise Raised("PackageNotFoundError")
                return self._importer.version_of(normalize_name(name)) or VARYING
        return VARYING

    def _distribution(self, frame: CallFrame, arguments: Arguments) -> Value:
        version = self._version(frame, arguments)
        return values.distribution(version) if isinstance(version, Known) else VARYING


def _first(arguments: Arguments) -> Value:
    return arguments.positional[0] if arguments.positional else None


def _variable(frame: CallFrame, arguments: Arguments) -> Value:
    """A package's own switch in the environment is taken to be left at its stated default."""
    match arguments.positional:
        case [Known(str()), Known(str()) as default]:
            return default if frame.module.owner != USER else None
    return None


def _is_one(arguments: Arguments) -> bool:
    first = _first(arguments)
    return len(arguments.positional) == 1 and isinstance(first, Object) and first.exact


def _wrapping(wrapper: Value, wrapped: Value) -> Value:
    if isinstance(wrapper, Routine) and routine_of(wrapped) is not wrapper:
        wrapper.wraps = routine_of(wrapped)
    return wrapper
