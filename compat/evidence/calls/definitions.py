"""Bind functions, classes and a module's variables, and apply decorators."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import partial

from compat.evidence.calls import containers
from compat.evidence.calls.classes import Classes, decorator_names
from compat.evidence.calls.frames import CallFrame, CallRunner
from compat.evidence.calls.objects import (
    Arguments,
    Class,
    Descriptor,
    Dictionary,
    Disguised,
    Item,
    Items,
    Lazy,
    Object,
    Routine,
    Scope,
    Site,
    Value,
    forced,
    routine_of,
)
from compat.evidence.calls.walk import Walk
from compat.evidence.imports.values import Known
from compat.knowledge.matrix import Matrix
from compat.symbols.outline import FunctionNode
from compat.symbols.source.expressions import stored_names

_CHANGES = r"\.(?:add|append|clear|extend|insert|pop|remove|setdefault|update)\(|\[[^\n]*\] *=[^=]"
_ACCESSORS = frozenset({"deleter", "overload", "setter"})


class Definitions:
    def __init__(self, run: CallRunner, walk: Walk, classes: Classes, matrix: Matrix) -> None:
        self._run, self._walk, self._classes = run, walk, classes
        self._transparent = matrix.calls.transparent_decorators

    def define_function(self, frame: CallFrame, node: FunctionNode) -> None:
        # A method's body does not see its class's names.
        scope = frame.scope.parent if frame.defining and frame.scope.parent else frame.scope
        routine = Routine(node, frame.module, scope, frame.defining)
        if frame.mode == "judge":
            for expression in (*node.args.defaults, *filter(None, node.args.kw_defaults)):
                self._run.evaluate(frame, expression)
            self._apply_for_faults(frame, node)
            self._walk.may_be_called(frame, routine, frame.site(node))
        if _ACCESSORS.intersection(decorator_names(node)):
            frame.scope.names.setdefault(node.name, None)
            return
        quiet = CallFrame(frame.module, frame.scope, "compute")
        decorate = partial(self._run.quietly, partial(self._decorated, quiet, node, routine))
        frame.scope.names[node.name] = (
            Lazy(lambda: decorate() or Disguised(routine)) if node.decorator_list else routine
        )

    def _apply_for_faults(self, frame: CallFrame, node: FunctionNode | ast.ClassDef) -> None:
        for expression in node.decorator_list:
            decorator = self._run.evaluate(frame, expression)
            # The function is not handed over, since applying a decorator does not call it.
            self._run.call(frame, decorator, Arguments(frame.site(expression), [None]), False)

    def _decorated(self, frame: CallFrame, node: FunctionNode, routine: Routine) -> Value:
        value: Value = routine
        for expression in reversed(node.decorator_list):
            called = expression.func if isinstance(expression, ast.Call) else expression
            if self._is_transparent(frame, called):
                continue
            decorator = self._run.compute(frame.module, frame.scope, expression)
            apply = partial(
                self._run.call, frame, decorator, Arguments(frame.site(expression), [value])
            )
            made = self._run.quietly(apply)
            if isinstance(made, Routine) and made is not routine_of(value):
                made = Routine(made.node, made.module, made.scope, made.home, routine_of(value))
            if isinstance(made, Routine | Descriptor | Disguised):
                value = made
            elif "property" in ast.unparse(called).lower():
                value = Descriptor("property", Disguised(value))
            elif not isinstance(value, Descriptor):
                value = Disguised(value)
            else:
                value = Descriptor(value.kind, Disguised(value.function))
        return value

    def _is_transparent(self, frame: CallFrame, called: ast.expr) -> bool:
        """Whether the matrix says that a decorator which cannot be read keeps the signature."""
        value = self._run.compute(frame.module, frame.scope, called)
        defined = value if isinstance(value, Class) else routine_of(value)
        name = f"{defined.module.spec.name}.{defined.name}" if defined else ""
        return any(fnmatchcase(name, pattern) for pattern in self._transparent)

    def define_class(self, frame: CallFrame, node: ast.ClassDef) -> None:
        # A base of the class's own name is the one that was bound before.
        names = frame.scope.names
        earlier = {node.name: names[node.name]} if node.name in names else {}
        cls = Class(
            node,
            frame.module,
            Scope(earlier, frame.scope) if earlier else frame.scope,
            Lazy(None),
            Lazy(None),
        )
        cls.bases = Lazy(partial(self._classes.bases, cls))
        cls.members = Lazy(partial(self._fill, cls, frame.scope))
        names[node.name] = cls
        if frame.mode == "judge":
            for expression in node.bases:
                self._run.evaluate(frame, expression)
            self._apply_for_faults(frame, node)
            scope, defining = frame.scope, frame.defining
            frame.scope, frame.defining = Scope({}, scope), cls
            try:
                self._run.block(frame, node.body)
            finally:
                frame.scope, frame.defining = scope, defining

    def _fill(self, cls: Class, outer: Scope) -> Value:
        frame = CallFrame(cls.module, Scope(cls.names, outer), "define", defining=cls)
        self._run.quietly(partial(self._run.block, frame, cls.node.body))
        return None

    def promise(self, frame: CallFrame, body: Sequence[ast.stmt]) -> None:
        """Note what a module imports for type checkers, which a lazy one hands out when asked."""
        scope = Scope(frame.module.promised, frame.scope)
        imports = [n for step in body for n in ast.walk(step) if isinstance(n, ast.ImportFrom)]
        self._run.block(CallFrame(frame.module, scope, "define"), imports)
        frame.module.promised_stars += scope.stars

    def define_names(self, frame: CallFrame, targets: Sequence[ast.expr], value: ast.expr) -> None:
        """Bind the variables of a module or class, to be worked out when they are used."""
        names = frame.scope.names
        bound = [name for target in targets for name in stored_names(target)]
        earlier = {name: names[name] for name in bound if name in names}
        scope = Scope(earlier, frame.scope) if earlier else frame.scope
        whole = Lazy(partial(self._run.compute, frame.module, scope, value))
        for target in targets:
            if isinstance(target, ast.Name):
                names[target.id] = Lazy(partial(self._variable, frame, target.id, whole))
            elif isinstance(target, ast.Subscript) and isinstance(target.value, ast.Name):
                if (name := target.value.id) in names and isinstance(target.slice, ast.Constant):
                    key, site = target.slice.value, frame.site(target)
                    names[name] = Lazy(partial(_with_entry, names[name], key, whole, site))
            elif isinstance(target, ast.Tuple | ast.List):
                is_flat = all(isinstance(each, ast.Name) for each in target.elts)
                for index, name in enumerate(stored_names(target)):
                    part = partial(_part, whole, index)
                    names[name] = Lazy(part) if is_flat else None

    def _variable(self, frame: CallFrame, name: str, lazy: Lazy) -> Value:
        value = lazy.get()
        if not isinstance(value, Items | Dictionary):
            return value
        text = frame.module.outline.text
        uses = re.findall(rf"(\n?){name}(?:(\[[\"']\w+[\"']\] = )|{_CHANGES})", text)
        is_filled = containers.is_filled(value) or uses
        # A line of the module's own that adds an entry is followed, and no other change is.
        return containers.copied(value, level=-1) if is_filled and all(map(all, uses)) else None

    def test(self, frame: CallFrame, node: ast.expr) -> Value:
        """The value of a branch's test."""
        if frame.mode == "define" and not frame.handled:
            return self._run.compute(frame.module, frame.scope, node)
        return self._run.evaluate(frame, node)

    def enter(self, frame: CallFrame, manager: Value, name: str, site: Site) -> Value:
        """What `with manager as ...` binds. `name` is `__enter__` or `__aenter__`."""
        if frame.mode == "judge" and not (isinstance(manager, Object) and manager.exact):
            self._walk.guess(frame, name, Arguments(site), manager)
        if not (isinstance(manager, Object) and self._classes.find(manager.of, name)):
            return None
        method = self._run.attribute(frame, manager, name, site)
        entered, routine = self._run.call(frame, method, Arguments(site)), routine_of(method)
        text = routine.module.outline.text_of(routine.node) if routine else ""
        return manager if text.rstrip().endswith("return self") else entered


def _part(whole: Lazy, index: int) -> Value:
    return containers.item(whole.get(), Known(index))


def _with_entry(before: Value | Lazy, key: object, value: Lazy, site: Site) -> Value:
    table = forced(before)
    if not isinstance(table, Dictionary):
        return table
    return Dictionary({**table.items, key: Item(value.get(), site)}, table.more, table.level)
