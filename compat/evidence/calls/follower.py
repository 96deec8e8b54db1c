"""Follow calls from some starting points, the likeliest paths first, and collect the faults."""

from __future__ import annotations

import ast
import contextlib
import heapq
import itertools
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from compat.evidence.calls import containers
from compat.evidence.calls.absence import Absence
from compat.evidence.calls.attributes import Attributes
from compat.evidence.calls.classes import Classes, decorator_names
from compat.evidence.calls.definitions import Definitions
from compat.evidence.calls.expressions import Expressions
from compat.evidence.calls.frames import (
    Fault,
    Frame,
    Left,
    Link,
    OutOfFuel,
    Path,
    Raised,
)
from compat.evidence.calls.invocation import Invocation, copy_of
from compat.evidence.calls.library import Library
from compat.evidence.calls.modules import Modules
from compat.evidence.calls.objects import (
    PYTHON,
    USER,
    Arguments,
    Class,
    Instance,
    Namespace,
    Routine,
    Scope,
    Site,
    Table,
    Value,
    either_of,
    innermost,
    routine_of,
    unknown_arguments,
)
from compat.evidence.calls.odds import (
    CALLBACK,
    GUESS,
    PLAUSIBLE,
)
from compat.evidence.calls.removed import may_be_remnant
from compat.evidence.calls.statements import ERRORS, Statements
from compat.evidence.calls.typed import Typed
from compat.evidence.imports.failures import ANY_ERROR
from compat.evidence.imports.importer import Importer
from compat.evidence.imports.values import Known
from compat.knowledge.matrix import Matrix
from compat.model.graph import DependencyGraph
from compat.symbols.contents import Contents
from compat.symbols.signatures import keyword_names
from compat.symbols.types import Types

_FUEL = 2000  # Expressions that one value may take to work out.
_DEEPEST_VALUE = 8  # Calls within calls, for one value.
_DEEPEST_WAIT = 40  # Values that wait for one another.
_LONGEST_COMPUTED = 70  # Lines of a function whose result is worked out.
_MOST_VISITS = 4  # Of one function, with different arguments.
_MOST_FRUITLESS = 3  # Tries at the result of a function that gave none.
_MOST_GUESSES = 8
_MOST_URGENT = 600  # Functions beyond the budget.


class Met(NamedTuple):
    """A fault, as met on one path."""

    fault: Fault
    path: Path
    at: Site
    routine: Routine | None  # The function in which it strikes.


class Task(NamedTuple):
    rank: tuple[float, int]
    routine: Routine
    arguments: Arguments
    path: Path


class Route:
    """Which calls a walk follows. This one follows only arguments that are passed on."""

    is_thorough = False  # Whether every result is worked out, and ty asked about every object.

    def admits(self, routine: Routine, arguments: Arguments, path: Path) -> bool:
        is_passed_on = routine.node.args.kwarg and any(
            name not in keyword_names(routine.node.args) for name in arguments.keywords
        )
        return bool(is_passed_on or routine.wraps or arguments.forwarded) or may_be_remnant(routine)

    def is_urgent(self, routine: Routine) -> bool:
        """Whether a function is followed even when the walk has had its share of time."""
        return False

    def named(self, name: str) -> Sequence[Routine]:
        """The functions that a call by that name, on an unknown object, is taken to reach."""
        return ()


class Follower:
    def __init__(
        self,
        importer: Importer,
        matrix: Matrix,
        contents: Contents,
        types: Types,
        own_texts: Sequence[bytes] = (),
    ) -> None:
        self.modules = modules = Modules(self, importer)
        self.classes = classes = Classes(self, modules)
        absence = Absence(classes, contents, matrix, DependencyGraph(importer.target), own_texts)
        typed = Typed(modules, contents, types)
        self.attributes = attributes = Attributes(self, modules, classes, absence)
        library = Library(self, modules, classes, attributes)
        self.invocation = Invocation(self, self, modules, classes, absence, library, typed)
        expressions = Expressions(self, self, modules, attributes, typed)
        definitions = Definitions(self, self, classes, matrix)
        self._evaluate = expressions.evaluate
        self._block = Statements(self, modules, expressions, definitions).block
        self.fuel: float = _FUEL
        self.met: list[Met] = []
        self.judged: set[str | None] = set()  # The distributions of which a function was.
        self._waiting = self._computing = 0
        self._results: dict[object, Value] = {}
        self._fruitless: Counter[ast.AST] = Counter()
        self._order = itertools.count()
        self.begin(Route())

    def begin(self, route: Route) -> None:
        """Start a new walk."""
        self.route, self.met = route, []
        self._tasks: list[Task] = []
        self._visited: dict[object, int] = {}
        self._visits: Counter[object] = Counter()
        self._made: list[Class] = []
        self._unanswered: dict[str, tuple[Frame, Arguments]] = {}

    def finish(self, budget: int) -> int:
        """Follow what is waiting. Returns how much is left of a budget of functions."""
        while self._tasks:
            _, routine, arguments, path = heapq.heappop(self._tasks)
            is_urgent = budget > -_MOST_URGENT and self.route.is_urgent(routine)
            if budget > 0 or routine.module.owner == USER or is_urgent:
                budget -= routine.module.owner != USER
                if __import__("os").environ.get("TRACE"):
                    print(
                        "TRACE",
                        type(self.route).__name__,
                        path.doubt,
                        path.depth,
                        routine.label,
                        "<",
                        path.chain and path.chain.before and path.chain.before.label,
                        sorted(path.caught)[:1],
                    )
                self.judged.add(routine.module.owner)
                with contextlib.suppress(Left, OutOfFuel, RecursionError):
                    self.fuel = float("inf")
                    self._run(
                        routine, arguments, Frame(routine.module, routine.scope, "judge", path)
                    )
        return budget

    def start(self, module: Namespace, work: Callable[[Frame], object], path: Path) -> None:
        """Do something as a line of a module would."""
        with contextlib.suppress(Left, OutOfFuel, RecursionError):
            self.fuel = float("inf")
            work(Frame(module, Scope({}), "judge", path))

    def run_lines(self, module: Namespace, lines: Collection[int]) -> None:
        """Judge those of a module's own statements that have one of these lines."""

        def work(frame: Frame) -> None:
            frame.scope = Scope({}, self.modules.scope(module))
            for node in module.outline.statements or ():
                first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
                is_import = isinstance(node, ast.Import | ast.ImportFrom)  # The linker's to judge.
                if not is_import and any(first <= line <= (node.end_lineno or 0) for line in lines):
                    self.block(frame, [node])

        self.start(module, work, Path())

    def run_script(self, module: Namespace) -> None:
        """Judge all of a file of the user's."""

        def work(frame: Frame) -> None:
            frame.scope.names["__name__"] = Known("__main__")
            self.block(frame, module.outline.statements or ())

        self.start(module, work, Path())

    def _run(self, routine: Routine, arguments: Arguments, frame: Frame) -> None:
        frame.scope = Scope(self.invocation.bind(routine, arguments), routine.scope)
        frame.routine, frame.forks_on_entry = routine, frame.path.forks
        first = next(iter(arguments.positional), None)
        frame.receiver = first if routine.home and isinstance(first, Instance | Class) else None
        node = routine.node
        if isinstance(node, ast.Lambda):
            frame.returned.append(self.evaluate(frame, node.body))
        else:
            self.block(frame, routine.module.outline.body(node))
            frame.returned.append(Known(None))

    def evaluate(self, frame: Frame, node: ast.expr) -> Value:
        return self._evaluate(frame, node)

    def block(self, frame: Frame, body: Sequence[ast.stmt]) -> None:
        self._block(frame, body)

    def compute(self, module: Namespace, scope: Scope, node: ast.expr) -> Value:
        return self.quietly(
            partial(self.evaluate, Frame(module, Scope({}, scope), "compute"), node)
        )

    def quietly(self, work: Callable[[], Value]) -> Value:
        if self._waiting >= _DEEPEST_WAIT:
            return None
        before = self.fuel, self._computing
        self.fuel, self._computing = _FUEL, 0
        self._waiting += 1
        try:
            return work()
        except (Left, OutOfFuel):
            return None
        finally:
            self._waiting -= 1
            self.fuel, self._computing = before

    def call(self, frame: Frame, callee: Value, arguments: Arguments, wanted: bool = True) -> Value:
        if isinstance(callee, Class):
            self.may_be_made(frame, callee)
        return self.invocation.call(frame, callee, arguments, wanted)

    def attribute(self, frame: Frame, owner: Value, name: str, site: Site) -> Value:
        return self.attributes.get(frame, owner, name, site)

    def set_attribute(self, frame: Frame, owner: Value, name: str, value: Value) -> None:
        self.attributes.set(frame, owner, name, value)

    def fail(self, frame: Frame, fault: Fault, at: Site) -> None:
        error = fault.error if fault.error in ERRORS else ANY_ERROR
        if fault.kind != "declined":
            if frame.mode != "judge" or error in frame.handled | frame.path.caught:
                raise Raised(fault.error)
        self.met.append(Met(fault, frame.path, at, frame.routine))

    def visit(self, frame: Frame, routine: Routine, arguments: Arguments, doubt: int = 0) -> None:
        if frame.mode != "judge" or routine.module.owner in (None, PYTHON):
            return
        # Every line of the user's is expected to run some day, whatever branch it is in.
        before = frame.path._replace(doubt=0) if frame.module.owner == USER else frame.path
        path = Path(
            Link(routine.label, arguments.at or arguments.site, before.chain, before.forks),
            before.doubt + doubt,
            before.forks + bool(doubt),
            before.depth + 1,
            before.caught | frame.handled,
            frozenset() if doubt else before.about,
        )
        if path.doubt <= PLAUSIBLE and self.route.admits(routine, arguments, path):
            self.schedule(routine, arguments, path)

    def schedule(self, routine: Routine, arguments: Arguments, path: Path) -> None:
        place = routine.node, routine.wraps
        # Each line of the user's gets its own answer, as far as its arguments are passed on.
        is_own = bool(path.chain and path.chain.site.owner == USER)
        entry = (is_own or arguments.forwarded) and path.chain and path.entry(path.chain.site)
        key = place, path.caught, entry, _label(arguments)
        if self._visited.get(key, path.doubt + 1) <= path.doubt:
            return
        receiver = next(iter(arguments.positional), None)
        counted = place, receiver.of if isinstance(receiver, Instance) else None, path.caught
        self._visits[counted] += 1
        is_own &= routine.module.owner != USER
        if self._visits[counted] > _MOST_VISITS and not is_own and not arguments.forwarded:
            if self._visited.get(counted, 0) <= path.doubt:
                return
        self._visited[key] = path.doubt
        self._visited[counted] = min(path.doubt, self._visited.get(counted, path.doubt))
        rank = path.doubt + path.depth / 2, next(self._order)
        heapq.heappush(self._tasks, Task(rank, routine, copy_of(arguments), path))

    def result(self, frame: Frame, routine: Routine, arguments: Arguments) -> Value:
        node = routine.node
        is_init = routine.name == "__init__"
        if self._computing >= _DEEPEST_VALUE or isinstance(node, ast.AsyncFunctionDef):
            return None
        if routine.module.spec.path.endswith(".pyi") or not is_init and not _is_small(routine):
            return None
        is_test = all(isinstance(value, Known) for value in arguments.values)
        if frame.mode == "judge" and not (is_test or self.route.is_thorough):
            return None
        is_simple = all(v is None or isinstance(v, Known) for v in arguments.values)
        key = routine, _label(arguments)
        if is_simple and key in self._results:
            return containers.copied(self._results[key], frame.level)
        if self._fruitless[routine.node] >= _MOST_FRUITLESS and not (is_init or frame.handled):
            return None
        self._fruitless[routine.node] += 1
        inner = Frame(routine.module, routine.scope, "compute", Path(forks=frame.path.forks))
        outermost = self.fuel == float("inf")
        self.fuel = _FUEL if outermost else self.fuel
        self._computing += 1
        try:
            self._run(routine, copy_of(arguments), inner)
        except Raised:
            if not inner.returned:
                if frame.handled or (frame.mode == "compute" and not is_init):
                    raise
                return None
        except Left:
            pass
        except OutOfFuel:
            if not outermost:
                raise
            return None
        finally:
            self._computing -= 1
            self.fuel = float("inf") if outermost else self.fuel
        value = either_of(inner.returned)
        if value is not None:
            self._fruitless[routine.node] = -_MOST_FRUITLESS
        if is_simple and not isinstance(value, Instance | Routine):
            self._results[key] = value
        return containers.copied(value, frame.level)

    def may_be_called(self, frame: Frame, routine: Routine, site: Site) -> None:
        if frame.mode != "judge" or not (frame.routine or site.owner == USER):
            return
        first = self.receivers(routine)
        arguments = unknown_arguments(site, *first)
        if site.owner == USER:
            self.schedule(
                routine, arguments, frame.path._replace(caught=frozenset(), about=frozenset())
            )
        else:
            self.visit(frame, routine, arguments, CALLBACK)

    def receivers(self, routine: Routine, of: Class | None = None) -> tuple[Value, ...]:
        """What a method's first parameter is, when nothing is known of the call."""
        cls, node = of or routine.home, routine.node
        kinds = decorator_names(node) if not isinstance(node, ast.Lambda) else []
        if cls is None or "staticmethod" in kinds:
            return ()
        is_of_class = "classmethod" in kinds or routine.name in _TAKE_CLASS
        return (cls if is_of_class else Instance(cls),)

    def may_be_made(self, frame: Frame, cls: Class) -> None:
        if frame.mode == "judge" and cls not in self._made and cls.module.owner != PYTHON:
            self._made.append(cls)
            for name, (caller, arguments) in list(self._unanswered.items()):
                self._guess_in(caller, cls, name, arguments)

    def is_curious(self, name: str) -> bool:
        return self.route.is_thorough or bool(self.route.named(name))

    def guess(self, frame: Frame, name: str, arguments: Arguments, on: Value) -> None:
        named = self.route.named(name)
        if not named or (name.startswith("__") and name != "__call__"):
            return
        blind = unknown_arguments(arguments.at or arguments.site)
        for routine in named[:_MOST_GUESSES]:
            if routine.home is None and not isinstance(on, Known):
                self.visit(frame, routine, blind, GUESS)
        known = self._unanswered.get(name)
        if known is None or known[0].path.doubt > frame.path.doubt:
            self._unanswered[name] = replace(frame), blind
        for cls in self._made:
            if not isinstance(on, Instance) or on.of in self.classes.order(cls):
                self._guess_in(frame, cls, name, blind)

    def _guess_in(self, frame: Frame, cls: Class, name: str, arguments: Arguments) -> None:
        """Go on into a method of a class of which this walk has seen an object made."""
        routine = innermost(routine_of((self.classes.find(cls, name) or (None, None))[1]))
        if routine and routine.home:
            blind = unknown_arguments(arguments.site, *self.receivers(routine, cls))
            self.visit(frame, routine, blind, GUESS)


_TAKE_CLASS = ("__class_getitem__", "__init_subclass__", "__new__")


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


def _label(arguments: Arguments) -> object:
    """Tells calls apart as keys."""

    def label(value: Value) -> object:
        if isinstance(value, Known):
            return repr(value)
        if isinstance(value, Instance):
            return value.of, value.exact
        if isinstance(value, Table):
            return tuple(value.items)
        return value if isinstance(value, Class | Namespace) else value is None

    keywords = ((name, item.sure, label(item.value)) for name, item in arguments.keywords.items())
    unpacked = arguments.more_positional, arguments.more_keywords, arguments.by_default
    return *map(label, arguments.positional), *keywords, unpacked
