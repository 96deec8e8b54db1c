"""Follow the statements that must run when a module is imported.

A branch is taken only if its test is decided. A function is followed when it is called. Whatever
is skipped makes the names that it binds unknown, so that nothing later rests on a guess.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from compat.evidence.imports import values
from compat.evidence.imports.activation import Activation
from compat.evidence.imports.evaluator import Evaluator
from compat.evidence.imports.failures import BY_DESIGN, Failures, catches
from compat.evidence.imports.importer import Importer
from compat.evidence.imports.values import PERHAPS, Function, Known, Module, Named, Value, truth
from compat.knowledge.matrix import Matrix
from compat.model.target import Target
from compat.symbols.finder import Spec
from compat.symbols.lookup import Symbols
from compat.symbols.source.instructions import (
    Assign,
    ClassBody,
    Const,
    Expression,
    For,
    Forget,
    FunctionBody,
    Handler,
    If,
    Import,
    ImportFrom,
    Leave,
    Patch,
    Probe,
    Raise,
    Reach,
    Return,
    Steps,
    Try,
    Unfollowed,
    bound_by_import,
)
from compat.symbols.source.summary import Summary

_DEEPEST_CALL = 5
_MOST_CALLS = 250  # Of one function, with different arguments.
_FORESEEN = frozenset(
    {
        "ImportError",
        "ModuleNotFoundError",
        "AttributeError",
        "InvalidVersion",
        "PackageNotFoundError",
    }
)
_RERAISE = "the same"


class Left(Exception):
    """The rest of the function or module does not run, or need not."""

    def __init__(self, value: Value = None) -> None:
        self.value = value


class _LeftLoop(Exception):
    """A `break` or `continue` was reached."""


class Linker:
    def __init__(self, target: Target, matrix: Matrix, symbols: Symbols) -> None:
        self.importer = Importer(target, matrix, symbols, self.run)
        self._sources = symbols.sources
        self.evaluate = Evaluator(self.importer, self._call)
        self._results: dict[object, tuple[Value, Failures, int]] = {}
        self._calls: Counter[tuple[str, int]] = Counter()

    def link(self, name: str) -> Failures:
        """What goes wrong in `import name`."""
        frame = Activation(Module(Spec("__main__", "opaque")), ({},))
        self.importer.import_module(frame, name, 0)
        return {failure: chain for failure, chain in frame.failures.items() if failure.path}

    def run(self, frame: Activation, summary: Summary) -> None:
        self.run_to_end(frame, summary.steps)
        frame.settle(0, frozenset())

    def run_to_end(self, frame: Activation, steps: Steps) -> Value:
        """Run a module's or a function's body, and give what it returns."""
        try:
            self.block(frame, steps)
        except Left as left:
            return left.value
        except _LeftLoop:  # Outside any loop, which the parser lets through.
            return None
        return Known(None)

    def block(self, frame: Activation, steps: Steps) -> None:
        for step in steps:
            match step:
                case Assign():
                    self._assign(frame, *step)
                case ImportFrom():
                    self._from(frame, *step)
                case Import():
                    self._import(frame, *step)
                case ClassBody():
                    self._class(frame, *step)
                case If():
                    self._if(frame, *step)
                case Try():
                    self._try(frame, *step)
                case For():
                    self._for(frame, *step)
                case Forget():
                    self._forget(frame, step.names)
                case Patch():
                    self.patch(frame, *step)
                case Probe():
                    self._probe(frame, *step)
                case FunctionBody():
                    self.defer_function(frame, *step)
                case Unfollowed():
                    self.skip(frame, step.reach, step.steps)
                case Raise():
                    self._raise(frame, *step)
                case Return():
                    raise Left(self.evaluate(frame, step.value))
                case Leave():
                    raise _LeftLoop

    def skip(
        self, frame: Activation, reach: Reach, *blocks: Steps, test: Expression = None
    ) -> None:
        """Pass over blocks that may or may not run."""
        self._forget(frame, reach.binds)
        frame.doubts += 1
        if reach.may_return:
            raise Left
        if reach.may_break:
            raise _LeftLoop

    def defer_function(self, frame: Activation, names: Sequence[str], steps: Steps) -> None:
        """Do nothing. CodeLinker queues the body of each function that is defined."""

    def import_module(self, frame: Activation, name: str, line: int) -> Value:
        return self.importer.import_module(frame, name, line)

    def _bind(self, frame: Activation, name: str, value: Value) -> None:
        summary = frame.module.summary
        frame.scopes[0][name] = None if summary and name in summary.volatile else value

    def _forget(self, frame: Activation, names: Iterable[str]) -> None:
        frame.scopes[0].update(dict.fromkeys(names, PERHAPS))

    def _import(self, frame: Activation, name: str, alias: str | None, line: int) -> None:
        value = self.import_module(frame, name, line)
        top, _, rest = name.partition(".")
        if rest and not alias and value is not None:
            value = Named(top) if isinstance(value, Named) else self.importer.modules.get(top)
        elif rest and isinstance(value, Module):
            # `import a.b as c` takes the attribute, which the package may have rebound.
            parent, _, last = value.spec.name.rpartition(".")
            value = value if self.importer.modules[parent].names.get(last, value) is value else None
        self._bind(frame, alias or top, value)

    def _from(
        self,
        frame: Activation,
        level: int,
        module: str,
        names: Sequence[tuple[str, str]],
        line: int,
    ) -> None:
        absolute = frame.module.spec.absolute(level, module)
        source = self.import_module(frame, absolute, line) if absolute else None
        for name, alias in names:
            if name == "*":
                self._star(frame, source)
            else:
                error = "SyntaxError" if module == "__future__" else "ImportError"
                self._bind(frame, alias, self.evaluate.attribute(frame, source, name, line, error))

    def _star(self, frame: Activation, source: Value) -> None:
        scope = frame.scopes[0]
        if not (isinstance(source, Module) and source.summary):
            scope.update({k: None for k, v in scope.items() if type(v) is Known and k[0] != "_"})
        elif (exported := source.summary.exported) is not None:
            scope.update({name: source.names.get(name) for name in exported})
        else:
            public = {k: v for k, v in source.names.items() if k[0] != "_"}
            if "__all__" in source.summary.bound:  # Any of them may be in it.
                public = {k: None for k, v in public.items() if scope.get(k, v) != v}
            scope.update(public)

    def _assign(
        self, frame: Activation, targets: Sequence[str | tuple[str, ...]], expression: Expression
    ) -> None:
        value = self.evaluate(frame, expression)
        for target in targets:
            for name, part in values.bind(target, value).items():
                self._bind(frame, name, part)

    def patch(self, frame: Activation, owner: Expression, name: str) -> None:
        if isinstance(module := self.evaluate(frame, owner), Module):
            module.names[name] = None

    def _class(
        self, frame: Activation, name: str, own: Sequence[str], steps: Steps, plain: bool
    ) -> None:
        outer = frame.scopes
        scope: dict[str, Value] = dict.fromkeys(own)
        frame.scopes = (scope, *outer)
        try:
            self.block(frame, steps)
        finally:
            frame.scopes = outer
        if plain and isinstance(call := scope.get("__call__"), Function):
            self._bind(frame, name, values.Maker(values.Instance(call)))
        else:
            self._bind(frame, name, Named(f"{frame.module.spec.name}.{name}"))

    def _probe(self, frame: Activation, name: str, line: int) -> None:
        """Fail on an unbound `__FLAG__`, by which packages skip their imports during a build."""
        if (
            name.startswith("__")
            and name.isupper()
            and not any(name in scope for scope in frame.scopes)
        ):
            frame.fail("declined", line, "NameError")
            raise Left
        frame.doubts += 1

    def _raise(self, frame: Activation, error: str | None, message: Expression, line: int) -> None:
        said = self.evaluate(frame, message)
        words = said.value if isinstance(said, Known) and isinstance(said.value, str) else ""
        frame.fail("raise", line, error or _RERAISE, what=words)
        raise Left

    def _if(
        self, frame: Activation, reach: Reach, test: Expression, then: Steps, otherwise: Steps
    ) -> None:
        before = len(frame.failures)
        decided = truth(self.evaluate(frame, test))
        if decided is None:
            self.skip(frame, reach, then, otherwise, test=test)
            return
        for step in otherwise if decided.value else then:
            if isinstance(step, ImportFrom) and step.names[0][0] == "*":
                frame.module.passed_over[step.line] = decided.about
        try:
            self.block(frame, then if decided.value else otherwise)
        finally:
            frame.settle(before, decided.about)

    def _for(
        self,
        frame: Activation,
        reach: Reach,
        names: tuple[str, ...],
        iterable: Expression,
        steps: Steps,
    ) -> None:
        items = self.evaluate.rounds(frame, iterable)
        if items is None:
            self._forget(frame, names)
            self.skip(frame, reach, steps)
            return
        try:
            for item in items:
                frame.scopes[0].update(values.bind(names[0] if len(names) == 1 else names, item))
                self.block(frame, steps)
        except _LeftLoop:
            self.skip(frame, reach)

    def _try(
        self,
        frame: Activation,
        reach: Reach,
        steps: Steps,
        handlers: Sequence[Handler],
        otherwise: Steps,
    ) -> None:
        outer = frame.failures
        # Where every handler raises, it makes no difference what else may go wrong first.
        swallows = any(not body or not isinstance(body[-1], Raise) for _, body in handlers)
        left: Left | _LeftLoop | None = None
        met: Failures = {}
        bound_before, step = set(frame.scopes[0]), None
        frame.failures, start, doubted = met, frame.doubts, False
        try:
            for step in steps:
                doubted = doubted or frame.doubts > start
                self.block(frame, (step,))
                if met and swallows:
                    break
                # The handlers may be for what this step raises, such as a NameError.
                doubted = doubted or not isinstance(step, Import | ImportFrom)
        except (Left, _LeftLoop) as leaving:
            left = leaving
        finally:
            frame.failures = outer
        if met:
            error = next(iter(met)).error
            verdicts = ((catches(classes, error), body) for classes, body in handlers)
            caught, handler = next((pair for pair in verdicts if pair[0] is not False), (False, ()))
            if caught:
                self._forget(frame, reach.binds)
                if next(iter(met)).kind == "absent":
                    for name in bound_by_import(step) - bound_before:
                        del frame.scopes[0][name]
                self._handle(frame, met, handler)
                return
            if swallows and (caught is None or doubted):
                self.skip(frame, reach)
                return
            frame.inherit(met)
            self._forget(frame, reach.binds if swallows else ())
        elif swallows and (frame.doubts > start or _expects_other_errors(handlers)):
            self.skip(frame, reach)
            return
        if left:
            raise left
        self.block(frame, otherwise)

    def _handle(self, frame: Activation, met: Failures, handler: Steps) -> None:
        """Run a handler. If it fails too, the failure that led there is the likelier cause."""
        outer = frame.failures
        own: Failures = {}
        frame.failures = own
        try:
            self.block(frame, handler)
        finally:
            frame.failures = outer
            if own:
                last = next(iter(own))
                error = next(iter(met)).error if last.error == _RERAISE else last.error
                telling = any(failure.kind not in BY_DESIGN for failure in own)
                causes = own if telling and next(iter(met)).kind in BY_DESIGN else met
                if telling:
                    causes = causes | own
                frame.inherit({f._replace(error=error): chain for f, chain in causes.items()})

    def _call(
        self,
        frame: Activation,
        function: Function,
        arguments: Sequence[Value],
        keywords: dict[str, Value],
        line: int,
    ) -> Value:
        site = (function.module.spec.path, function.first_line)
        key = (function, *map(_label, arguments), *((k, _label(v)) for k, v in keywords.items()))
        if key not in self._results:
            self._calls[site] += 1
            if frame.depth >= _DEEPEST_CALL or self._calls[site] > _MOST_CALLS:
                frame.doubts += 1
                return None
            self._results[key] = (None, {}, 1)  # For a call that recurs.
            self._results[key] = self._run_function(function, arguments, keywords, frame.depth + 1)
        value, failures, doubts = self._results[key]
        frame.inherit(failures, line=line)
        frame.doubts += doubts
        return value

    def _run_function(
        self, function: Function, arguments: Sequence[Value], keywords: dict[str, Value], depth: int
    ) -> tuple[Value, Failures, int]:
        path = function.module.spec.path
        body = self._sources.function(path, function.first_line, function.last_line)
        if body is None:
            return None, {}, 1
        scope: dict[str, Value] = dict.fromkeys(body.names)
        frame = Activation(function.module, function.scopes, depth=depth)
        for name, default in body.defaults.items():
            value = self.evaluate(frame, default)
            # A name may have been bound again since the definition, though hardly a module's.
            if isinstance(value, Module) or isinstance(default, Const):
                scope[name] = value
        frame.scopes = (scope, *function.scopes)
        scope |= zip(body.positional, arguments, strict=False)
        scope |= {name: value for name, value in keywords.items() if name in scope}
        value = self.run_to_end(frame, body.steps)
        return value, frame.failures, frame.doubts


def _expects_other_errors(handlers: Sequence[Handler]) -> bool:
    """Whether a handler is for something that the linker would not see coming."""
    return any(not _FORESEEN.issuperset(classes or ("",)) for classes, _ in handlers)


def _label(value: Value) -> object:
    """Tells values apart as keys, also 1 from True."""
    return repr(value) if isinstance(value, Known) else value
