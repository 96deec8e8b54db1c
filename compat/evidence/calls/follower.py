"""Follow calls through functions' bodies, and collect the faults that they meet.

It carries constants, modules, functions, classes and the objects whose making it sees, so that it
can decide guards and match arguments. Every question about a declared type goes to ty.
"""

from __future__ import annotations

import ast
import contextlib
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import partial

from compat.evidence.calls import containers
from compat.evidence.calls.absence import Absence
from compat.evidence.calls.attributes import Attributes
from compat.evidence.calls.call_sites import CallSites
from compat.evidence.calls.classes import Classes
from compat.evidence.calls.definitions import Definitions
from compat.evidence.calls.expressions import Expressions
from compat.evidence.calls.frames import CallFrame, Exited, Fault, OutOfFuel, Path, Raised
from compat.evidence.calls.handlers import ERRORS
from compat.evidence.calls.invocation import Invocation
from compat.evidence.calls.library import StandardFunctions
from compat.evidence.calls.misfits import Misfits
from compat.evidence.calls.modules import Namespaces
from compat.evidence.calls.objects import (
    Arguments,
    Class,
    Namespace,
    Object,
    Routine,
    Scope,
    Site,
    Value,
    either_of,
)
from compat.evidence.calls.statements import Statements
from compat.evidence.calls.text_index import TextIndex
from compat.evidence.calls.typed import Typed
from compat.evidence.calls.walk import Met, Walk
from compat.evidence.imports.failures import ANY_ERROR
from compat.evidence.imports.importer import Importer
from compat.evidence.imports.own_files import OwnCode
from compat.evidence.imports.values import Known
from compat.knowledge.matrix import Matrix
from compat.model.graph import DependencyGraph
from compat.symbols.types import Types

_FUEL = 2000  # Expressions that one value may take to work out.
_JUDGING_FUEL = 500_000  # Those that one function may take, with its loops unrolled.
_DEEPEST_VALUE = 8  # Calls within calls, for one value.
_DEEPEST_WAIT = 40  # Values that wait for one another.
_LONGEST_COMPUTED = 70  # Lines of a function whose result is worked out.
_MOST_FRUITLESS = 3  # Tries at the result of a function that gave none.


class Follower:
    def __init__(
        self, importer: Importer, matrix: Matrix, graph: DependencyGraph, types: Types, own: OwnCode
    ) -> None:
        contents = importer.contents
        self.modules = modules = Namespaces(self, importer, matrix.calls.module_aliases, own)
        self.classes = classes = Classes(self, modules)
        absence = Absence(classes, contents, matrix, graph, TextIndex(contents, own))
        typed = Typed(modules, classes, contents, types)
        self.attributes = attributes = Attributes(self, modules, classes, absence)
        library = StandardFunctions(self, modules, classes, attributes)
        self.walk = walk = Walk(classes)
        misfits = Misfits(modules, classes, absence, typed)
        self._invocation = Invocation(self, walk, modules, classes, library, misfits)
        sites = CallSites(self, walk, attributes, typed)
        definitions = Definitions(self, walk, classes, matrix)
        self._evaluate = Expressions(self, walk, modules, sites).evaluate
        self._block = Statements(self, walk, modules, sites, definitions).block
        self.given_up: set[Namespace] = set()  # The modules in which following went wrong.
        self._fuel = _FUEL
        self._waiting = self._computing = 0
        self._results: dict[object, Value] = {}
        self._fruitless: Counter[ast.AST] = Counter()

    def finish(self, budget: int, advance: Callable[[int, int], None] | None = None) -> list[Met]:
        """Judge what waits in the walk, up to a number of functions, and give all that it met."""
        for done, (_, routine, arguments, path) in enumerate(self.walk.tasks(budget)):
            if advance:
                advance(done, done + self.walk.waiting)
            self.start(routine.module, partial(self._run, routine, arguments), path)
        return self.walk.met

    def start(self, module: Namespace, work: Callable[[CallFrame], object], path: Path) -> None:
        """Judge what a line of a module would do."""
        self._fuel = _JUDGING_FUEL
        try:
            work(CallFrame(module, Scope({}), "judge", path))
        except Exited:
            pass
        except (OutOfFuel, RecursionError):
            self.given_up.add(module)

    def run_lines(self, module: Namespace, lines: Collection[int]) -> None:
        """Judge those of a module's own statements that have one of these lines."""

        def work(frame: CallFrame) -> None:
            frame.scope = Scope({}, self.modules.scope(module))
            for node in module.outline.statements or ():
                first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
                is_import = isinstance(node, ast.Import | ast.ImportFrom)  # The linker's to judge.
                if not is_import and any(first <= line <= (node.end_lineno or 0) for line in lines):
                    self.block(frame, [node])

        self.start(module, work, Path())

    def run_script(self, module: Namespace) -> None:
        """Judge all of a file of the user's."""

        def work(frame: CallFrame) -> None:
            frame.scope.names["__name__"] = Known("__main__")
            for node in module.outline.statements or ():
                self._fuel = _JUDGING_FUEL
                with contextlib.suppress(Exited):  # Whatever stops it today may be mended.
                    self.block(frame, [node])

        self.start(module, work, Path())

    def _run(self, routine: Routine, arguments: Arguments, frame: CallFrame) -> None:
        frame.scope = Scope(self._invocation.bind(routine, arguments), routine.scope)
        frame.routine, frame.forks_on_entry = routine, frame.path.forks
        first = next(iter(arguments.positional), None)
        frame.receiver = first if routine.home and isinstance(first, Object | Class) else None
        node = routine.node
        if isinstance(node, ast.Lambda):
            frame.returned.append(self.evaluate(frame, node.body))
        else:
            self.block(frame, routine.module.outline.body(node))
            frame.returned.append(Known(None))

    def evaluate(self, frame: CallFrame, node: ast.expr) -> Value:
        self._fuel -= 1
        if self._fuel < 0:
            raise OutOfFuel
        return self._evaluate(frame, node)

    def block(self, frame: CallFrame, body: Sequence[ast.stmt]) -> None:
        self._block(frame, body)

    def compute(self, module: Namespace, scope: Scope, node: ast.expr) -> Value:
        return self.quietly(
            partial(self.evaluate, CallFrame(module, Scope({}, scope), "compute"), node)
        )

    def quietly(self, work: Callable[[], Value]) -> Value:
        if self._waiting >= _DEEPEST_WAIT:
            return None
        before = self._fuel, self._computing
        self._fuel, self._computing = _FUEL, 0
        self._waiting += 1
        try:
            return work()
        except (Exited, OutOfFuel):
            return None
        finally:
            self._waiting -= 1
            self._fuel, self._computing = before

    def call(
        self, frame: CallFrame, callee: Value, arguments: Arguments, wanted: bool = True
    ) -> Value:
        if isinstance(callee, Class):
            self.walk.may_be_made(frame, callee)
        return self._invocation.call(frame, callee, arguments, wanted)

    def attribute(self, frame: CallFrame, owner: Value, name: str, site: Site) -> Value:
        return self.attributes.get(frame, owner, name, site)

    def set_attribute(self, frame: CallFrame, owner: Value, name: str, value: Value) -> None:
        self.attributes.set(frame, owner, name, value)

    def fail(self, frame: CallFrame, fault: Fault, at: Site) -> None:
        error = fault.error if fault.error in ERRORS else ANY_ERROR
        is_caught = fault.kind != "declined" and error in frame.handled | frame.path.caught
        if frame.mode != "judge" or is_caught:
            raise Raised(fault.error)
        self.walk.met.append(Met(fault, frame.path, at))

    def result(self, frame: CallFrame, routine: Routine, arguments: Arguments) -> Value:
        node = routine.node
        is_init = routine.name == "__init__"
        if self._computing >= _DEEPEST_VALUE or isinstance(node, ast.AsyncFunctionDef):
            return None
        if routine.module.spec.path.endswith(".pyi") or not (is_init or _is_small(routine)):
            return None
        is_test = all(isinstance(value, Known) for value in arguments.values)
        if frame.mode == "judge" and not (is_test or self.walk.route.is_thorough):
            return None
        is_simple = all(v is None or isinstance(v, Known) for v in arguments.values)
        key = routine, arguments.key
        if is_simple and key in self._results:
            return containers.copied(self._results[key], frame.level)
        if self._fruitless[routine.node] >= _MOST_FRUITLESS and not (is_init or frame.handled):
            return None
        self._fruitless[routine.node] += 1
        inner = CallFrame(routine.module, routine.scope, "compute", Path(forks=frame.path.forks))
        outermost, before = not (self._computing or self._waiting), self._fuel
        self._fuel = _FUEL if outermost else self._fuel
        self._computing += 1
        try:
            self._run(routine, containers.copy_of(arguments), inner)
        except Raised:
            if not inner.returned:
                if frame.handled or (frame.mode == "compute" and not is_init):
                    raise
                return None
        except Exited:
            pass
        except OutOfFuel:
            if not outermost:
                raise
            return None
        finally:
            self._computing -= 1
            self._fuel = before if outermost else self._fuel
        value = either_of(inner.returned)
        if value is not None:
            self._fruitless[routine.node] = -_MOST_FRUITLESS
        if is_simple and not isinstance(value, Object | Routine):
            self._results[key] = value
        return containers.copied(value, frame.level)


def _is_small(routine: Routine) -> bool:
    """Whether a function is short, and no generator."""
    if routine.is_small is None:
        text = routine.module.outline.text_of(routine.node)
        lines = sum(1 for line in text.split("\n") if line.strip() and line.lstrip()[0] != "#")
        yields = "yield" in text and any(
            isinstance(node, ast.Yield | ast.YieldFrom) for node in _own_nodes(routine)
        )
        routine.is_small = lines <= _LONGEST_COMPUTED and not yields
    return routine.is_small


def _own_nodes(routine: Routine) -> list[ast.AST]:
    node = routine.node
    nodes: list[ast.AST] = (
        [] if isinstance(node, ast.Lambda) else [*routine.module.outline.body(node)]
    )
    for each in nodes:
        if not isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef):
            nodes += ast.iter_child_nodes(each)
    return nodes
