"""A class's bases and members, and whether it surely lacks one."""

from __future__ import annotations

import ast
import builtins
import re
from collections.abc import Iterator, Sequence
from itertools import starmap

from compat.evidence.calls.frames import CallRunner
from compat.evidence.calls.modules import Namespaces
from compat.evidence.calls.objects import (
    PYTHON,
    USER,
    Class,
    Items,
    Routine,
    Value,
    forced,
    routine_of,
)
from compat.evidence.imports.values import Named
from compat.symbols.outline import FunctionNode, Outline
from compat.symbols.source.expressions import dotted

Base = Class | Named | None

# Bases that add no member of note.
_EMPTY = frozenset({"abc.ABC", "builtins.object", "typing.Generic", "typing.Protocol"})
_EMPTY_NAMES = frozenset(name.rpartition(".")[2] for name in _EMPTY)
_MOST_BASES = 60


def decorator_names(node: ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef) -> list[str]:
    """`lru_cache` for `@functools.lru_cache(1)`, and so on."""
    called = (d.func if isinstance(d, ast.Call) else d for d in node.decorator_list)
    return [(dotted(each) or [""])[-1] for each in called]


class Classes:
    def __init__(self, run: CallRunner, modules: Namespaces) -> None:
        self._run, self._modules = run, modules
        self._assigned: dict[Class, tuple[set[str], set[str]]] = {}

    def bases(self, cls: Class) -> Value:
        """The bases as `Items`, for `Class.bases`."""
        found: list[Value] = []
        for node in cls.node.bases:
            plain = node.value if isinstance(node, ast.Subscript) else node
            base = self._run.compute(cls.module, cls.scope, plain)
            if isinstance(base, Named) and base.name.rpartition(".")[2] not in _EMPTY_NAMES:
                defined = self._modules.definition(base)
                base = defined if isinstance(defined, Class) else base
            elif isinstance(base, Class) and base.name in _EMPTY_NAMES - {"ABC"}:
                base = Named("builtins.object")
            found.append(base if isinstance(base, Class | Named) else None)
        return Items(found)

    def order(self, cls: Class) -> list[Base]:
        """The method resolution order. None stands for a base that is not known."""
        if cls.order is None:
            cls.order = [cls, None]  # For a class that seems to derive from itself.
            listed = cls.bases.get()
            bases = listed.values if isinstance(listed, Items) else [None]
            known = [b if isinstance(b, Class | Named) else None for b in bases]
            known = [b for b in known if not (isinstance(b, Named) and b.name in _EMPTY)]
            lines = [self.order(base) if isinstance(base, Class) else [base] for base in known]
            cls.order = [cls, *_merged([*lines, known])][:_MOST_BASES]
        return cls.order

    def known(self, cls: Class) -> Iterator[Class]:
        return (each for each in self.order(cls) if isinstance(each, Class))

    def find(
        self, cls: Class, name: str, after: Class | None = None
    ) -> tuple[Class | None, Value] | None:
        """The class that has a member, and its value. None if no class may have it."""
        order = self.order(cls)
        if after:
            order = order[order.index(after) + 1 :] if after in order else [None]
        for each in order:
            if isinstance(each, Class):
                each.members.get()
                if name in each.names:
                    return each, forced(each.names[name])
            elif each is None or _builtin_may_have(each, name):
                return None, None
        return (None, None) if hasattr(object, name) or name in vars(type) else None

    def derives(self, cls: Class, base: Class | Named) -> bool | None:
        order = self.order(cls)
        if base in order:
            return True
        is_open = None in order or isinstance(base, Named) or base.module.owner == PYTHON
        return None if is_open or self.decides_membership(base) else False

    def decides_membership(self, base: Class | Named) -> bool:
        """Whether a class may count objects as its own that do not derive from it."""
        return isinstance(base, Class) and any(
            each.node.keywords
            or each.module.owner == PYTHON
            or "runtime_checkable" in decorator_names(each.node)
            for each in self.known(base)
        )

    def metaclass(self, cls: Class) -> tuple[Value] | None:
        """The metaclass, where a class of the hierarchy names one."""
        for each in self.known(cls):
            for keyword in each.node.keywords:
                if keyword.arg == "metaclass":
                    return (self._run.compute(each.module, each.scope, keyword.value),)
        return None

    def assigned(self, cls: Class, name: str, *, after_init: bool = False) -> bool:
        """Whether a method of the hierarchy sets `self.name`; or one other than `__init__`."""
        return any(name in self._assignments(each)[after_init] for each in self.known(cls))

    def _assignments(self, cls: Class) -> tuple[set[str], set[str]]:
        if cls not in self._assigned:
            outline, anywhere, later = cls.module.outline, set[str](), set[str]()
            for node in cls.node.body:
                names = _stored_attributes(outline.text_of(node))
                anywhere |= names
                later |= names if getattr(node, "name", "") != "__init__" else set()
            self._assigned[cls] = anywhere, later
        return self._assigned[cls]

    def unimplemented(self, cls: Class) -> Iterator[Routine]:
        """The abstract methods that keep a class from being instantiated."""
        if not all(isinstance(each, Class) for each in self.order(cls)):
            return  # A built-in base makes the object, and does not look.
        for base in self.known(cls):
            for node in base.node.body:
                if isinstance(node, FunctionNode) and "abstractmethod" in decorator_names(node):
                    home, value = self.find(cls, node.name) or (None, None)
                    routine = routine_of(value)
                    if home is base and routine and self.is_abstract_base(base):
                        yield routine

    def is_abstract_base(self, cls: Class) -> bool:
        for each in self.known(cls):
            named = (*each.node.bases, *(keyword.value for keyword in each.node.keywords))
            if any((dotted(node) or [""])[-1] in ("ABC", "ABCMeta") for node in named):
                return True
        metaclass = self.metaclass(cls)
        return bool(metaclass and isinstance(metaclass[0], Class)) and any(
            each.name == "ABCMeta" for m in metaclass or () if isinstance(m, Class)
            for each in self.known(m)
        )  # fmt: skip

    def is_factory(self, cls: Class) -> bool:
        """Whether a class is there to make objects of other classes, and has none of its own."""
        functions = [
            (node, each.module.outline)
            for each in self.known(cls)
            for node in each.node.body
            if isinstance(node, FunctionNode)
        ]
        return bool(functions) and not any(starmap(_serves_objects, functions))

    def generated_init(self, cls: Class) -> tuple[Class, ast.arguments | None] | None:
        """The dataclass whose `__init__` the class uses, and its parameters if they are known."""
        for each in self.known(cls):
            each.members.get()
            if "__init__" in each.names:
                return None
            if set(decorator_names(each.node)) & {"dataclass", "define", "frozen", "s", "attrs"}:
                return each, self._fields(each)
        return None

    def _fields(self, cls: Class) -> ast.arguments | None:
        fields: dict[str, ast.expr | None] = {}
        for each in self.order(cls)[::-1]:
            if not isinstance(each, Class):
                return None
            if not each.node.decorator_list:
                continue
            for node in each.node.decorator_list:
                called = node.func if isinstance(node, ast.Call) else node
                decorator = self._run.compute(each.module, each.scope, called)
                is_other = decorator != Named("dataclasses.dataclass")
                if (is_other and "dataclass" in ast.unparse(called)) or "init" in ast.unparse(node):
                    return None
            if "dataclass" in decorator_names(each.node):
                fields |= _annotated(each.node.body)
            elif each is cls:
                return None
        # Every field is taken as optional, since `field()` and `kw_only` decide the rest.
        parameters = [ast.arg(name) for name in ("self", *fields)]
        defaults: list[ast.expr] = [value or ast.Name("_", ast.Load()) for value in fields.values()]
        return ast.arguments([], parameters, None, [], [], None, defaults)

    def provider(self, cls: Class, consumer: str | None) -> Class | None:
        """The nearest class of the hierarchy that is neither the consumer's nor the user's."""
        others = [c for c in self.known(cls) if c.module.owner not in (consumer, USER, None)]
        others.sort(key=lambda each: each.module.owner == PYTHON)
        return next(iter(others), None)


def _serves_objects(function: FunctionNode, outline: Outline) -> bool:
    """Whether a function of a class body is for objects. An `__init__` that refuses is not."""
    if function.name == "__init__":
        return not any(isinstance(step, ast.Raise) for step in outline.body(function))
    is_for_class = not {"classmethod", "staticmethod"}.isdisjoint(decorator_names(function))
    return not (is_for_class or function.name == "__new__")


def _annotated(body: Sequence[ast.stmt]) -> dict[str, ast.expr | None]:
    """The fields that a dataclass declares, with their defaults."""
    fields: dict[str, ast.expr | None] = {}
    for node in body:
        if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
            value = node.value
            if isinstance(value, ast.Call):
                value = next((k.value for k in value.keywords if k.arg == "default"), None)
            fields[node.target.id] = value
        elif isinstance(node, ast.If):
            fields |= _annotated([*node.body, *node.orelse])
    return fields


_STORED = re.compile(
    r"\.(\w+)(?=(?:, *[\w.]+)*\)? *(?::[^=\n]+)?[-+|]?=[^=]|: [^=\n]*[\[(]\n"
    r"|(?:,\s*[\w.]+){0,50},?\s*[)\]] =[^=])|as self\.(\w+)"
)


def _stored_attributes(text: str) -> set[str]:
    return {first or second for first, second in _STORED.findall(text)}


def _builtin_may_have(base: Named, name: str) -> bool:
    module, _, last = base.name.rpartition(".")
    real = getattr(builtins, last, None) if module == "builtins" else None
    return real is None or hasattr(real, name)


def _merged(lines: Sequence[Sequence[Base]]) -> list[Base]:
    """C3 linearisation. Where there is none, the order in which the bases are first met."""
    pending = [list(line) for line in lines if line]
    order: list[Base] = []
    while pending:
        heads = [line[0] for line in pending]
        free = (h for h in heads if h is None or not any(h in line[1:] for line in pending))
        head = next(free, heads[0])
        order.append(head)
        pending = [rest for line in pending if (rest := [b for b in line if b != head])]
    return order
