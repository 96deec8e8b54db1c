"""Narrow an environment to the functions worth following, by a quick reading of its text.

A function is a suspect if it names something of another distribution's that is not there, or
calls it with arguments that do not seem to fit. The follower then decides.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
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
from compat.evidence.calls.places import Places
from compat.evidence.imports.values import Named
from compat.knowledge.matrix import Matrix
from compat.symbols.history import Stdlib
from compat.symbols.outline import parse
from compat.symbols.signatures import CallShape, is_narrower, keyword_names, mismatch

_FROM = re.compile(r"from (?<!\wfrom )([A-Za-z_][\w.]*) import (?:\(([^)]*)\)|([^\n#;]*))")
_IMPORT = re.compile(r"\n[ \t]*import ([^\n#;]+)")
_ALIAS = re.compile(r"([\w.]+)(?:\s+as\s+(\w+))?")
_COMMENT = re.compile(r"#[^\n]*")
_CLASS = re.compile(r"\nclass (\w+)\(([^)]*)")
_OWN_MEMBER = re.compile(r"(?:self|super\([\w, ]*\))\.(\w+)(\(?)")
_BRACKET = re.compile(r"""[()]|#[^\n]*|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'""")
_LONGEST_CALL = 4000


class Suspect(NamedTuple):
    module: Namespace
    line: int
    receiver: Class | None = None  # The subclass as whose method it should be run.


class Sweep:
    def __init__(self, follower: Follower, places: Places, matrix: Matrix) -> None:
        self._modules, self._classes, self._places = follower.modules, follower.classes, places
        self._finder = follower.modules.importer.finder
        self._stdlib = Stdlib(follower.modules.importer.target, matrix)
        self._dropped = follower.attributes.dropped
        self._resolve = cache(self._resolved)
        self.unfinished: list[Class] = []  # Those that lack an abstract method of another's.

    def suspects(self, module: Namespace) -> Iterator[Suspect]:
        text = module.outline.text
        aliases: dict[str, str] = {}
        for alias, dotted, at in self._foreign_imports(module):
            aliases[alias] = dotted
            if self._resolve(dotted) is None:
                yield Suspect(module, text.count("\n", 0, at) + 1)
        if not aliases:
            return
        uses = re.compile(rf"(?<![\w.])({'|'.join(aliases)})\b((?:\.\w+)*)(\(?)")
        for use in uses.finditer(text):
            if use[2] or use[3]:
                found = self._resolve(aliases[use[1]] + use[2])
                if found is None or (use[3] and self._misfits(found[0], text, use.end())):
                    yield Suspect(module, text.count("\n", 0, use.start()) + 1)
        is_foreign = {a for a, dotted in aliases.items() if not self._is_stdlib(dotted)}
        for header in _CLASS.finditer(text) if is_foreign else ():
            if not is_foreign.isdisjoint(re.findall(r"\w+", header[2])):
                cls = forced(self._modules.scope(module).names.get(header[1]))
                if isinstance(cls, Class) and cls.module is module:
                    yield from self.of_class(cls)

    def _is_stdlib(self, dotted: str) -> bool:
        spec = self._finder.find(dotted.partition(".")[0])
        return spec is None or spec.kind == "stdlib"

    def _foreign_imports(self, module: Namespace) -> Iterator[tuple[str, str, int]]:
        """Each name that the file imports from elsewhere, what that is, and where in the text."""
        text, own = module.outline.text, module.spec.name.partition(".")[0]
        is_shared = (top := self._finder.find(own)) is None or top.owner != module.owner

        def is_foreign(dotted: str) -> bool:
            first = dotted.partition(".")[0]
            if first == own and not is_shared:
                return False
            return self._finder.find(first) is not None or bool(self._stdlib.pythons_with(first))

        for found in _FROM.finditer(text):
            if is_foreign(found[1]):
                for name, alias in _ALIAS.findall(_COMMENT.sub("", found[2] or found[3])):
                    yield alias or name, f"{found[1]}.{name}", found.start()
        for found in _IMPORT.finditer(text):
            for name, alias in _ALIAS.findall(found[1]):
                if is_foreign(name):
                    yield name.partition(".")[0] + "_" * bool(alias), name, found.end()
                    yield (
                        (alias, name, found.end())
                        if alias
                        else (name.partition(".")[0],) * 2 + (found.end(),)
                    )

    def _resolved(self, dotted: str) -> tuple[Value] | None:
        """What a dotted name refers to; None if a part of it seems to be missing."""
        above, _, name = dotted.rpartition(".")
        if not above:
            spec = self._finder.find(name)
            return spec and (Named(name) if spec.kind == "stdlib" else self._modules.of(spec),)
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
            member = self._classes.find(owner, name)
            return member and (member[1],)
        return (None,)

    def _misfits(self, callee: Value, text: str, start: int, bound: int = 0) -> bool:
        """Whether the call whose arguments start there may not fit."""
        if isinstance(callee, Named):
            if not re.match(r"[^()]*\w=", text[start : start + 200]):
                return False
            callee = self._modules.definition(callee)
        parameters = None
        if isinstance(callee, Class):
            generated = self._classes.generated_init(callee)
            parameters, bound = generated and generated[1], 1
            callee = (
                None if generated else (self._classes.find(callee, "__init__") or (None, None))[1]
            )
        if isinstance(callee, Descriptor):
            bound = int(callee.kind == "classmethod")
        if routine := innermost(routine_of(callee)):
            parameters = routine.node.args
        call = _call_at(text, start) if parameters else None
        if not (parameters and call):
            return False
        keywords = [keyword.arg for keyword in call.keywords if keyword.arg]
        plain = sum(not isinstance(argument, ast.Starred) for argument in call.args)
        unpacks = len(keywords) < len(call.keywords)
        if parameters.kwarg:
            is_passed_on = routine and not keyword_names(parameters).issuperset(keywords)
            if is_passed_on and routine and routine.name == "__init__":
                return True
        elif unpacks and not (routine and routine.module.owner == PYTHON):
            return True  # Its keywords are made elsewhere.
        shape = CallShape(plain + bound, keywords, (), plain < len(call.args), unpacks)
        return mismatch(parameters, shape) is not None

    def of_class(self, cls: Class) -> Iterator[Suspect]:
        """The suspects among the methods of a class that has another distribution's base."""
        module, classes = cls.module, self._classes
        if (
            provider := classes.provider(cls, module.owner)
        ) is None or provider.module.owner == PYTHON:
            return
        text = module.outline.text_of(cls.node)
        for use in _OWN_MEMBER.finditer(text):
            home, value = found = classes.find(cls, use[1], None if use[0][1] == "e" else cls) or (
                cls,
                cls,
            )
            is_lost = value is cls and not classes.assigned(cls, use[1])
            is_foreign = home is not None and home.module.owner != module.owner
            if is_lost or (is_foreign and use[2] and self._misfits(value, text, use.end(), 1)):
                yield Suspect(module, cls.node.lineno + text.count("\n", 0, use.start()))
        for name in list(cls.names):
            override = (
                innermost(routine_of(forced(cls.names[name]))) if name != "__init__" else None
            )
            home, inherited = (classes.find(cls, name, cls) if override else None) or (None, None)
            base = innermost(routine_of(inherited))
            if override and base and home and home.module.owner != module.owner:
                if is_narrower(override.node.args, base.node.args):
                    yield from self._callers(cls, name)
        if any(each.module.owner != module.owner for each in classes.unimplemented(cls)):
            self.unfinished.append(cls)

    def _callers(self, cls: Class, name: str) -> Iterator[Suspect]:
        for base in self._classes.known(cls):
            text = (
                base.module.outline.text_of(base.node)
                if base.module.owner != cls.module.owner
                else ""
            )
            for call in re.finditer(rf"self\.{name}\(", text):
                yield Suspect(
                    base.module, base.node.lineno + text.count("\n", 0, call.start()), cls
                )


def _call_at(text: str, start: int) -> ast.Call | None:
    """The call whose arguments start there."""
    depth = 1
    for mark in _BRACKET.finditer(text, start, start + _LONGEST_CALL):
        depth += {"(": 1, ")": -1}.get(mark[0], 0)
        if depth == 0:
            match parse(f"f({text[start : mark.end()]}"):
                case [ast.Expr(value=ast.Call() as call)]:
                    return call
            break
    return None
