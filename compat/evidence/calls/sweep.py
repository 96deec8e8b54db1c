"""Narrow an environment to the lines worth following.

A line is a suspect if it names something of another distribution's that is not there, or calls it
with arguments that do not seem to fit. The follower then decides.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from compat.evidence.calls.follower import Follower
from compat.evidence.calls.objects import (
    PYTHON,
    Class,
    Descriptor,
    Namespace,
    Value,
    forced,
    innermost,
    routine_of,
)
from compat.evidence.calls.removed import may_be_removal_stub
from compat.evidence.imports.values import Named
from compat.knowledge.matrix import Matrix
from compat.symbols.history import Stdlib
from compat.symbols.signatures import CallShape, is_narrower, keyword_names, mismatch
from compat.symbols.source.uses import CallText, Uses, call_text

_OWN_MEMBER = re.compile(r"s(?:elf|uper\([\w, ]*\))\.(\w+)(\(?)")
_HANDS_UP = re.compile(r"\.__init__\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\*\*")
_METHOD = re.compile(r"\n    (?:async )?def (\w+)")


class Suspect(NamedTuple):
    module: Namespace
    line: int
    receiver: Class | None = None  # The subclass as whose method it should be run.


def _at(module: Namespace, offsets: Iterable[int]) -> Iterator[Suspect]:
    return (Suspect(module, module.outline.text.count("\n", 0, at) + 1) for at in offsets)


class Sweep:
    def __init__(self, follower: Follower, matrix: Matrix) -> None:
        self._modules, self._classes = follower.modules, follower.classes
        self._importer = follower.modules.importer
        self._stdlib = Stdlib(self._importer.target, matrix)
        self._resolve, self._is_wrong = cache(self._resolved), cache(self._seems_wrong)
        self._owner, self._is_lost = cache(self._owner_of), cache(self._seems_lost)
        self.members: set[str] = set()  # Those that a parameter's declared class seems to lack.
        self._users: dict[str | None, Namespace] = {}  # A module of each distribution.
        self._derived: set[tuple[str | None, str]] = set()  # Classes that have a foreign base.
        self.unfinished: list[Class] = []  # Those that lack an abstract method of another's.

    def suspects(self, module: Namespace, uses: Uses, thorough: bool) -> Iterator[Suspect]:
        """With `thorough`, subclasses of other distributions' classes are gone through too."""
        self._users[module.owner] = module
        for (dotted, call), offsets in uses.names.items():
            if dotted[0] == ".":
                name = dotted.lstrip(".")
                dotted = module.spec.absolute(len(dotted) - len(name), name) or ""
            if self._is_wrong(self._modules.real_name(dotted), call, module.owner):
                yield from _at(module, offsets)
        if not thorough:
            return
        for (dotted, name, call), offsets in uses.members.items():
            if self._owner(dotted) not in (module.owner, PYTHON, None) and self._is_lost(
                dotted, name, call
            ):
                self.members.add(name)
                yield from _at(module, offsets)
        for name, bases in uses.subclasses:
            owners = {self._owner(base) for base in bases if "." in base or base.islower()}
            is_below = any(
                (module.owner, base.rpartition(".")[2]) in self._derived for base in bases
            )
            if is_below or owners - {module.owner, PYTHON, None}:
                self._derived.add((module.owner, name))
                cls = forced(self._modules.scope(module).names.get(name))
                if isinstance(cls, Class) and cls.module is module:
                    yield from self._of_class(cls)

    def _owner_of(self, dotted: str) -> str | None:
        parts = dotted.split(".")
        for length in range(1, len(parts) + 1):
            spec = self._importer.finder.find(".".join(parts[:length]))
            if spec is None:
                break
            if spec.kind != "namespace":
                return PYTHON if spec.kind == "stdlib" else spec.owner
        return None

    def _seems_wrong(self, dotted: str, call: CallText | None, consumer: str | None) -> bool:
        user = self._users[consumer]
        owner = self._owner(dotted)
        if owner is None:
            return bool(self._stdlib.pythons_with(dotted.partition(".")[0]))
        if owner == consumer and not call:
            return False
        package, _, name = dotted.partition(".")
        top = self._modules.find(package) if owner != PYTHON and "." in name else None
        if top and self._modules.is_unimported(top, name.partition(".")[0], user):
            return True
        above, _, last = dotted.rpartition(".")
        if call is None and above and self._binds(above, last):
            return False
        found = self._resolve(dotted)
        if found is None or call is None:
            return found is None
        callee = found[0]
        if isinstance(callee, Named):
            callee = self._modules.definition(callee) if call.keywords else None
        defined = callee if isinstance(callee, Class) else innermost(routine_of(callee))
        return bool(defined and defined.module.owner != consumer and self._misfits(callee, call))

    def _binds(self, dotted: str, name: str) -> bool:
        """Whether a module is seen to have a name without parsing it, or what it takes it from."""
        spec = self._importer.finder.find(dotted)
        summary = self._importer.names.summary(spec) if spec and spec.kind == "source" else None
        is_bound = summary is not None and name in summary.bound
        return bool(spec and is_bound and not self._modules.lacks(self._modules.of(spec), name))

    def _seems_lost(self, dotted: str, name: str, call: CallText | None) -> bool:
        """Whether an object of a class seems to lack a member, or not to take its call."""
        (cls,) = self._resolve(dotted) or (None,)
        if not isinstance(cls, Class) or self._classes.assigned(cls, name):
            return False
        if found := self._classes.find(cls, name):
            return call is not None and self._misfits(found[1], call, bound=True)
        texts = (each.module.outline.text_of(each.node) for each in self._classes.known(cls))
        return not any(f" {name}:" in text or "def __getattr__" in text for text in texts)

    def _resolved(self, dotted: str) -> tuple[Value] | None:
        """What a dotted name refers to; None if a part of it seems to be missing."""
        above, _, name = dotted.rpartition(".")
        if not above:
            spec = self._importer.finder.find(name)
            if spec is None:
                return None
            return (Named(name) if spec.kind == "stdlib" else self._modules.of(spec),)
        if (found := self._resolve(above)) is None:
            return None
        (owner,) = found
        if isinstance(owner, Named):
            is_gone = self._stdlib.pythons_with(above, name) or self._stdlib.pythons_with(dotted)
            return None if is_gone else (Named(dotted),)
        if isinstance(owner, Namespace):
            member = self._modules.member(owner, name)
            return member or (None if self._modules.lacks(owner, name) else (None,))
        if isinstance(owner, Class):
            inherited = self._classes.find(owner, name)
            return inherited and (inherited[1],)
        return (None,)

    def _misfits(self, callee: Value, call: CallText, bound: bool = False) -> bool:
        parameters: ast.arguments | None = None
        if isinstance(callee, Class):
            generated = self._classes.generated_init(callee)
            _, init = self._classes.find(callee, "__init__") or (None, None)
            parameters, callee, bound = (
                generated and generated[1],
                None if generated else init,
                True,
            )
        elif isinstance(callee, Descriptor):
            bound = callee.kind == "classmethod"
        routine = innermost(routine_of(callee))
        if (parameters := routine.node.args if routine else parameters) is None:
            return False
        if routine and may_be_removal_stub(routine):
            return True
        home = routine.home if routine and routine.name == "__init__" else None
        if parameters.kwarg and home and self._bases_refuse(home, set(call.keywords)):
            return True
        shape = CallShape(call.positional + bound, call.keywords, (), *call[2:])
        return mismatch(parameters, shape) is not None

    def _bases_refuse(self, cls: Class, keywords: set[str]) -> bool:
        """Whether keywords that are handed up from `__init__` to `__init__` find no taker."""
        for each in self._classes.known(cls):
            each.members.get()
            if init := innermost(routine_of(forced(each.names.get("__init__")))):
                keywords -= keyword_names(init.node.args)
                if not init.node.args.kwarg:
                    return bool(keywords)
                if not _HANDS_UP.search(each.module.outline.text_of(init.node)):
                    return False
        return False

    def _of_class(self, cls: Class) -> Iterator[Suspect]:
        """The suspects among the methods of a class that has another distribution's base."""
        module, classes = cls.module, self._classes
        text = module.outline.text_of(cls.node)
        own, whole = set(_METHOD.findall(text)), module.outline.text
        for made in re.finditer(rf"{cls.name}\((?<!class {cls.name}\()", whole):
            if (call := call_text(whole, made.end())) and self._misfits(cls, call):
                yield Suspect(module, whole.count("\n", 0, made.start()) + 1)
        for use in _OWN_MEMBER.finditer(text):
            is_inherited = use[0][1] == "u"
            if (use[1] in own and not is_inherited) or not use[2]:
                continue
            found = classes.find(cls, use[1], cls if is_inherited else None)
            home, value = found or (None, None)
            call = (
                call_text(text, use.end()) if home and home.module.owner != module.owner else None
            )
            is_lost = found is None and not classes.assigned(cls, use[1])
            if is_lost or (call and self._misfits(value, call, bound=True)):
                yield Suspect(module, cls.node.lineno + text.count("\n", 0, use.start()))
        for name in sorted(own - {"__init__"}):
            home, inherited = classes.find(cls, name, cls) or (None, None)
            base = innermost(routine_of(inherited))
            if base and home and home.module.owner not in (module.owner, PYTHON):
                override = innermost(routine_of((classes.find(cls, name) or (None, None))[1]))
                if override and is_narrower(override.node.args, base.node.args):
                    yield from self._callers(cls, name, override.node.args)
        if any(each.module.owner != module.owner for each in classes.unimplemented(cls)):
            self.unfinished.append(cls)

    def _callers(self, cls: Class, name: str, parameters: ast.arguments) -> Iterator[Suspect]:
        """The bases' calls of a method that its override does not seem to take."""
        for base in self._classes.known(cls):
            text = base.module.outline.text_of(base.node)
            for found in re.finditer(rf"self\.{name}\(", text):
                call = call_text(text, found.end())
                if call and mismatch(parameters, CallShape(call[0] + 1, call[1], (), *call[2:])):
                    line = base.node.lineno + text.count("\n", 0, found.start())
                    yield Suspect(base.module, line, cls)
