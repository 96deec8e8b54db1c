"""Evaluate expressions in the abstract: check what they refer to, and compute what can be known."""

from __future__ import annotations

import builtins
import operator
from collections import Counter
from collections.abc import Callable, Sequence

from compat.evidence.imports import values
from compat.evidence.imports.activation import Activation
from compat.evidence.imports.conventions import conventional_result
from compat.evidence.imports.importer import Importer
from compat.evidence.imports.values import (
    PERHAPS,
    Function,
    Known,
    Module,
    Named,
    Value,
    compute,
    truth,
)
from compat.model.versions import normalize_name
from compat.symbols.source.instructions import (
    Attribute,
    Call,
    Compare,
    Comprehension,
    Conditional,
    Const,
    Effects,
    Expression,
    FunctionAt,
    Name,
    NewerType,
    Operation,
    OperationKind,
    ShortCircuit,
)

CallFunction = Callable[[Activation, Function, Sequence[Value], dict[str, Value], int], Value]

_MOST_ROUNDS = 5000  # Of all the loops in one module.


class Evaluator:
    def __init__(self, importer: Importer, call: CallFunction) -> None:
        self._importer, self._call_function = importer, call
        self._rounds: Counter[Module] = Counter()
        self._special: dict[str, Callable[[Activation, Sequence[Value], int], Value]] = {
            "builtins.getattr": self._getattr,
            "builtins.hasattr": self._hasattr,
            "builtins.setattr": self._setattr,
            "builtins.__import__": self._dunder_import,
            "importlib.import_module": self._import_module,
            "importlib.util.find_spec": self._find_spec,
            "importlib.metadata.version": self._distribution_version,
        }

    def __call__(self, frame: Activation, expression: Expression) -> Value:
        match expression:
            case None:
                return None
            case Name():
                return self._name(frame, *expression)
            case Const():
                return Known(expression.value)
            case FunctionAt():
                return Function(frame.module, frame.scopes, *expression)
            case Call():
                return self._call(frame, *expression)
            case Effects():
                self._all(frame, expression.parts)
                return None
            case Attribute(owner, name, line):
                return self.attribute(frame, self(frame, owner), name, line)
            case Operation("not", operands):
                return compute(operator.not_, [*map(truth, self._all(frame, operands))])
            case Operation(kind, operands):
                return compute(_OPERATIONS[kind], self._all(frame, operands))
            case Compare():
                return self._compare(frame, *expression)
            case ShortCircuit():
                return self._short_circuit(frame, *expression)
            case Conditional():
                return self._choose(frame, *expression)
            case Comprehension():
                return self._each(frame, *expression)
            case NewerType():
                self._needs(frame, *expression)
                return None

    def rounds(self, frame: Activation, iterable: Expression) -> list[Known] | None:
        """What a loop takes, if that is known and loops have not yet cost too much."""
        items = values.items(self(frame, iterable))
        self._rounds[frame.module] += len(items or ())
        return items if self._rounds[frame.module] <= _MOST_ROUNDS else None

    def _all(self, frame: Activation, expressions: Sequence[Expression]) -> list[Value]:
        return [self(frame, expression) for expression in expressions]

    def _name(self, frame: Activation, root: str, attributes: Sequence[str], line: int) -> Value:
        value: Value
        for scope in frame.scopes:
            if root in scope:
                value = None if scope[root] is PERHAPS else scope[root]
                break
        else:
            summary = frame.module.summary
            value = None if summary is None or summary.stars else Named(f"builtins.{root}")
            if value and not hasattr(builtins, root):
                self._importer.fail_without_import(frame, root, line, "NameError")
        if attributes and value == Known(None) and not hasattr(None, attributes[0]):
            self._importer.fail_without_import(frame, root, line, "AttributeError")
        for name in attributes:
            value = self.attribute(frame, value, name, line)
        return value

    def attribute(
        self, frame: Activation, owner: Value, name: str, line: int, error: str = "AttributeError"
    ) -> Value:
        if isinstance(owner, Module):
            return self._importer.attribute(frame, owner, name, line, error)
        if isinstance(owner, Named):
            return self._importer.stdlib_attribute(frame, owner, name, line, error)
        if isinstance(owner, Function) and name == "__name__":
            return Known(owner.name)
        found = values.attribute(owner, name) if isinstance(owner, Known) else None
        frame.doubts += found is None
        return found

    def _compare(
        self, frame: Activation, first: Expression, rest: Sequence[tuple[str, Expression]]
    ) -> Value:
        left, results = self(frame, first), []
        for name, expression in rest:
            right = self(frame, expression)
            results.append(values.compare(left, name, right))
            left = right
        return compute(lambda *each: all(each), results)

    def _short_circuit(
        self, frame: Activation, operands: Sequence[Expression], stops_at: bool
    ) -> Value:
        value: Value = None
        about: frozenset[str] = frozenset()
        for operand in operands:
            value = self(frame, operand)
            decided = truth(value)
            if decided is None:
                frame.doubts += 1
                return None
            if decided.value == stops_at:
                return value
            about |= decided.about
        return Known(value.value, about) if isinstance(value, Known) else value

    def _choose(
        self, frame: Activation, test: Expression, then: Expression, otherwise: Expression
    ) -> Value:
        decided = truth(self(frame, test))
        return self(frame, then if decided.value else otherwise) if decided else None

    def _each(
        self,
        frame: Activation,
        names: tuple[str, ...],
        iterable: Expression,
        tests: Sequence[Expression],
        element: Expression,
    ) -> Value:
        items = self.rounds(frame, iterable)
        if items is None:
            return None
        outer, results = frame.scopes, []
        for item in items:
            frame.scopes = (dict(values.bind(names[0] if len(names) == 1 else names, item)), *outer)
            wanted = truth(self._short_circuit(frame, tests, False)) if tests else Known(True)
            if wanted is None or wanted.value:
                results.append(wanted and self(frame, element))
        frame.scopes = outer
        return compute(lambda *all: all, results)

    def _needs(
        self,
        frame: Activation,
        python: tuple[int, int],
        text: str,
        names: Sequence[str],
        line: int,
    ) -> None:
        if all(self._name(frame, name, (), line) == Named(f"builtins.{name}") for name in names):
            what, fits = f"`{text}` raises TypeError", ">={}.{}".format(*python)
            frame.fail("syntax", line, "TypeError", "python", what, fits)

    def _call(
        self,
        frame: Activation,
        callee: Expression,
        arguments: Sequence[Expression],
        keywords: Sequence[tuple[str, Expression]] | None,
        line: int,
    ) -> Value:
        receiver, method = self._receiver(frame, callee)
        if method is None:
            function = self(frame, callee)
        else:
            function = (
                None
                if isinstance(receiver, Known)
                else self.attribute(frame, receiver, method, line)
            )
        positional = self._all(frame, arguments)
        named = {name: self(frame, value) for name, value in keywords or ()}
        result: Value = None
        if isinstance(function, values.Instance):
            function, positional = function.call, [None, *positional]
        if isinstance(function, values.Maker):
            frame.doubts += 1  # Its `__init__` is not followed.
            return function.makes
        if isinstance(function, Function) and keywords is not None:
            result = self._call_function(frame, function, positional, named, line)
            if result is None and len(positional) == 1 and not named:
                return conventional_result(self._importer, function, positional[0])
            return result
        if isinstance(receiver, Known) and method:
            result = values.call_method(receiver, method, positional) if keywords == () else None
            if type(receiver.value) is tuple and isinstance(callee, Name):
                _forget(frame, callee.root)  # It was a list, and this may have changed it.
        elif isinstance(function, Named) and keywords == ():
            if special := self._special.get(values.standard_name(function.name)):
                return special(frame, positional, line)
            result = self._importer.constants.get(f"{function.name}()")
            result = result or values.call_named(function, positional)
        frame.doubts += result is None
        return result

    def _receiver(self, frame: Activation, callee: Expression) -> tuple[Value, str | None]:
        """The object and the name of a method that is called."""
        match callee:
            case Attribute(owner, name):
                return self(frame, owner), name
            case Name(root, (*attributes, name), line):
                return self._name(frame, root, attributes, line), name
        return None, None

    def _getattr(self, frame: Activation, arguments: Sequence[Value], line: int) -> Value:
        match arguments:
            case [Module() | Named() as owner, Known(str(name))]:
                return self.attribute(frame, owner, name, line)
            case [Module() as owner, Known(str(name)), default]:
                has = truth(self._hasattr(frame, arguments[:2], line))
                return has and (self.attribute(frame, owner, name, line) if has.value else default)
        frame.doubts += 1
        return None

    def _hasattr(self, frame: Activation, arguments: Sequence[Value], line: int) -> Value:
        match arguments:
            case [Module() as module, Known(str(name))]:
                if module.names.get(name, PERHAPS) is not PERHAPS:
                    return Known(True)
                if module.spec.owner != frame.module.spec.owner and self._importer.lacks(
                    module, name
                ):
                    return Known(False)
        return None

    def _setattr(self, frame: Activation, arguments: Sequence[Value], line: int) -> None:
        match arguments:
            case [Module() as module, Known(str(name)), _]:
                module.names[name] = None
            case [Module() as module, *_]:
                module.patched = True

    def _import_module(self, frame: Activation, arguments: Sequence[Value], line: int) -> Value:
        match arguments:
            case [Known(str(name))] if all(map(str.isidentifier, name.split("."))):
                return self._importer.import_module(frame, name, line)
        frame.doubts += 1
        return None

    def _dunder_import(self, frame: Activation, arguments: Sequence[Value], line: int) -> Value:
        module = self._import_module(frame, arguments, line)
        return module if isinstance(module, Module) and "." not in module.spec.name else None

    def _find_spec(self, frame: Activation, arguments: Sequence[Value], line: int) -> Value:
        match arguments:
            case [Known(str(name))] if name.isidentifier():
                spec = self._importer.finder.find(name)
                if spec is None or spec.kind != "opaque":
                    return Known(spec and values.FOUND)
        return None

    def _distribution_version(
        self, frame: Activation, arguments: Sequence[Value], line: int
    ) -> Value:
        match arguments:
            case [Known(str(name))] if found := self._importer.version_of(normalize_name(name)):
                return found
        frame.doubts += 1
        return None


_OPERATIONS: dict[OperationKind, Callable[..., object]] = {
    "item": operator.getitem,
    "slice": slice,
    "tuple": lambda *items: items,
    "join": values.joined,
}


def _forget(frame: Activation, name: str) -> None:
    for scope in frame.scopes:
        if name in scope:
            if isinstance(scope[name], Known):
                scope[name] = None
            return
