"""The functions that wait to be judged, the likeliest paths first."""

from __future__ import annotations

import ast
import heapq
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from compat.evidence.calls import containers
from compat.evidence.calls.call_log import CallLog
from compat.evidence.calls.classes import Classes, decorator_names
from compat.evidence.calls.frames import CallFrame, Fault, Link, Path
from compat.evidence.calls.handlers import ERRORS
from compat.evidence.calls.objects import (
    PYTHON,
    USER,
    Arguments,
    Class,
    Object,
    Routine,
    Site,
    Value,
    innermost,
    routine_of,
    unknown_arguments,
)
from compat.evidence.calls.odds import CALLBACK, GUESS, PLAUSIBLE
from compat.evidence.calls.removed import may_be_removal_stub
from compat.evidence.imports.values import Known
from compat.symbols.signatures import keyword_names

_MOST_VISITS = 4  # Of one function, with different arguments.
_MOST_GUESSES = 8
_MOST_URGENT = 600  # Functions beyond the budget.
_LONGEST_CHOICE = 60
_ENTRANCES = ("__aenter__", "__call__", "__enter__")
_TAKE_CLASS = ("__class_getitem__", "__init_subclass__", "__new__")


class Met(NamedTuple):
    """A fault, as met on one path."""

    fault: Fault
    path: Path
    at: Site


class Found(NamedTuple):
    """A fault, and what was seen to reach it: the user's code, ordinary use, or nothing."""

    met: Met
    reach: Literal["code", "use", "unreached"]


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
        return bool(is_passed_on or routine.wraps or arguments.forwarded) or may_be_removal_stub(
            routine
        )

    def is_urgent(self, routine: Routine) -> bool:
        """Whether a function is followed even when the walk has had its share of time."""
        return False

    def named(self, name: str) -> Sequence[Routine]:
        """The functions that a call by that name, on an unknown object, is taken to reach."""
        return ()

    def chosen_by(self, word: str, owner: str | None) -> Iterable[Class]:
        """The classes of a distribution's plug-in that a word among a call's arguments names."""
        return ()


class Walk:
    def __init__(self, classes: Classes) -> None:
        self.classes = classes
        self.suspected: Collection[str] = ()  # Members about whose objects ty is always asked.
        self._order = itertools.count()
        self.begin(Route())

    def begin(self, route: Route, log: CallLog | None = None) -> None:
        """Start anew. The calls into packages that `log` has are not made again."""
        self.route, self._log = route, log
        self.met: list[Met] = []
        self.left_out = 0  # The functions that the budget did not stretch to.
        self._tasks: list[Task] = []
        self._visited: dict[object, int] = {}
        self._visits: Counter[object] = Counter()
        self._made: dict[Class, None] = {}
        self._assumed: dict[str, list[Routine]] = {}  # By name.
        self.guarded: set[str] = set()  # The names of the user's functions called under a guard.
        self.guarding: set[str] = set()  # The paths of the files with such guards.
        self._callers: dict[str, set[Routine | None]] = {}  # Of the user's functions, unguarded.
        self._unanswered: dict[str, tuple[CallFrame, Arguments]] = {}

    @property
    def waiting(self) -> int:
        return len(self._tasks)

    def tasks(self, budget: int) -> Iterator[Task]:
        """Yield queued calls, likeliest first, until the budget is spent.

        The user's own functions do not count against it.
        """
        while self._tasks:
            task = heapq.heappop(self._tasks)
            is_own = task.routine.module.owner == USER
            if (
                is_own
                or budget > 0
                or (budget > -_MOST_URGENT and self.route.is_urgent(task.routine))
            ):
                budget -= not is_own
                yield task
            else:
                self.left_out += 1

    def visit(
        self, frame: CallFrame, routine: Routine, arguments: Arguments, doubt: int = 0
    ) -> None:
        if frame.mode != "judge" or routine.module.owner in (None, PYTHON):
            return
        if frame.module.owner == USER:
            self._choose(frame, routine.module.owner, arguments)
        # Every line of the user's is expected to run some day, whatever branch it is in.
        before = frame.path._replace(doubt=0) if frame.module.owner == USER else frame.path
        path = Path(
            Link(routine.label, arguments.at or arguments.site, before.chain, before.forks),
            before.doubt + doubt,
            before.forks + bool(doubt),
            before.depth + 1,
            before.caught | frame.handled,
            frozenset() if doubt else before.about,
            before.assumed,
        )
        if routine.module.owner == USER:
            # A handler for every error, as around `main()`, is not there for other releases.
            if path.caught and not path.caught.issuperset(ERRORS):
                self.guarded.add(routine.name)
                self.guarding.add(frame.module.spec.path)
            else:
                self._callers.setdefault(routine.name, set()).add(path.assumed)
        if path.doubt <= PLAUSIBLE and self.route.admits(routine, arguments, path):
            self.schedule(routine, arguments, path)

    def _choose(self, frame: CallFrame, owner: str | None, arguments: Arguments) -> None:
        for value in arguments.values:
            if isinstance(value, Known) and isinstance(value.value, str) and " " not in value.value:
                for word in re.findall(r"\w{3,}", value.value[:_LONGEST_CHOICE]):
                    for cls in self.route.chosen_by(word, owner):
                        self.may_be_made(frame, cls)

    def schedule(self, routine: Routine, arguments: Arguments, path: Path) -> None:
        place = routine.node, routine.wraps
        # Each line of the user's gets its own answer, as far as its arguments are passed on.
        is_own = bool(path.chain and path.chain.site.owner == USER)
        entry = (is_own or arguments.forwarded) and path.chain and path.entry(path.chain.site)
        call = path.caught, arguments.key
        key = place, entry, call
        if self._visited.get(key, path.doubt + 1) <= path.doubt:
            return
        log = self._log if routine.module.owner != USER else None
        if log and log.has(routine, call, path.doubt):
            return
        receiver = next(iter(arguments.positional), None)
        kind = receiver.of if isinstance(receiver, Object) else None, path.caught
        counted = place, kind
        self._visits[counted] += 1
        is_own &= routine.module.owner != USER
        if not (is_own or arguments.forwarded):
            if log and log.has(routine, kind, path.doubt):
                return
            least_doubt = self._visited.get(counted, 0)
            if self._visits[counted] > _MOST_VISITS and least_doubt <= path.doubt:
                if log:
                    log.add(routine, kind, least_doubt)
                return
        if log:
            log.add(routine, call, path.doubt)
        self._visited[key] = path.doubt
        self._visited[counted] = min(path.doubt, self._visited.get(counted, path.doubt))
        rank = path.doubt + path.depth / 2, next(self._order)
        heapq.heappush(self._tasks, Task(rank, routine, containers.copy_of(arguments), path))

    def may_be_called(self, frame: CallFrame, routine: Routine, site: Site) -> None:
        if frame.mode != "judge" or not (frame.routine or site.owner == USER):
            return
        first = self.receivers(routine)
        arguments = unknown_arguments(site, *first)
        if site.owner == USER:
            self._assumed.setdefault(routine.name, []).append(routine)
            path = frame.path._replace(caught=frozenset(), about=frozenset(), assumed=routine)
            self.schedule(routine, arguments, path)
        else:
            self.visit(frame, routine, arguments, CALLBACK)

    def pass_over(self, frame: CallFrame, steps: Sequence[ast.AST]) -> None:
        """Note the names in a branch of the user's that is written for other releases."""
        if frame.module.owner == USER:
            self.guarded.update(_called_names(steps))
            self.guarding.add(frame.module.spec.path)

    def unguarded(self) -> list[Met]:
        """The faults met, less those in functions that the user calls only under a guard."""
        guarded, pending = set[Routine](), list(self.guarded)
        for name in pending:
            for routine in self._assumed.get(name, ()):
                if routine not in guarded:
                    guarded.add(routine)
                    pending += _called_names([routine.node])
        self.guarded.update(pending)
        spared = {each for each in guarded if self._callers.get(each.name, set()) <= guarded}
        return [met for met in self.met if met.path.assumed not in spared]

    def receivers(self, routine: Routine, of: Class | None = None) -> tuple[Value, ...]:
        """What a method's first parameter is, when nothing is known of the call."""
        cls, node = of or routine.home, routine.node
        kinds = decorator_names(node) if not isinstance(node, ast.Lambda) else []
        if cls is None or "staticmethod" in kinds:
            return ()
        is_of_class = "classmethod" in kinds or routine.name in _TAKE_CLASS
        return (cls if is_of_class else Object(cls),)

    def may_be_made(self, frame: CallFrame, cls: Class) -> None:
        if frame.mode == "judge" and cls not in self._made and cls.module.owner != PYTHON:
            self._made[cls] = None
            for name, (caller, arguments) in list(self._unanswered.items()):
                self._guess_in(caller, cls, name, arguments)

    def should_ask_ty(self, name: str) -> bool:
        return self.route.is_thorough or name in self.suspected or bool(self.route.named(name))

    def guess(self, frame: CallFrame, name: str, arguments: Arguments, on: Value) -> None:
        named = self.route.named(name)
        if not named or (name.startswith("__") and name not in _ENTRANCES):
            return
        blind = unknown_arguments(arguments.at or arguments.site)
        for routine in named[:_MOST_GUESSES]:
            if routine.home is None and not isinstance(on, Known):
                self.visit(frame, routine, blind, GUESS)
        known = self._unanswered.get(name)
        if known is None or known[0].path.doubt > frame.path.doubt:
            self._unanswered[name] = replace(frame), blind
        for cls in list(self._made):
            if not isinstance(on, Object) or on.of in self.classes.order(cls):
                self._guess_in(frame, cls, name, blind)

    def _guess_in(self, frame: CallFrame, cls: Class, name: str, arguments: Arguments) -> None:
        """Go on into a method of a class of which this walk has seen an object made."""
        routine = innermost(routine_of((self.classes.find(cls, name) or (None, None))[1]))
        if routine and routine.home:
            blind = unknown_arguments(arguments.site, *self.receivers(routine, cls))
            self.visit(frame, routine, blind, GUESS)


def _called_names(nodes: Sequence[ast.AST]) -> Iterator[str]:
    """The names of the functions, and of an object's own methods, that are called there."""
    for call in (n for node in nodes for n in ast.walk(node) if isinstance(n, ast.Call)):
        match call.func:
            case ast.Name(id=name) | ast.Attribute(value=ast.Name(), attr=name):
                yield name
