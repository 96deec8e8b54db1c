"""What ty says of an expression whose making the follower did not see."""

from __future__ import annotations

import ast
import os
import re
from functools import cache

from compat.evidence.calls.classes import Classes
from compat.evidence.calls.modules import Namespaces
from compat.evidence.calls.objects import USER, Class, Either, Namespace, Object, Value
from compat.evidence.imports.values import Named
from compat.symbols.contents import Contents
from compat.symbols.disk import Disk
from compat.symbols.types import Position, Types

_CLASS = re.compile(r"\s{0,8}class (\w+)")
_STDLIB = re.compile(r".*[/\\]stdlib[/\\](.*)")
_MOST_OPTIONS = 6
# Their classes describe objects, which may have any further members.
_ABSTRACT = ("_collections_abc", "abc", "collections.abc", "numbers", "types", "typing")


class Typed:
    def __init__(
        self, modules: Namespaces, classes: Classes, contents: Contents, types: Types
    ) -> None:
        self._is_factory = classes.is_factory
        self._modules, self._disk, self._types = modules, contents.disk, types
        self._roots = sorted(types.folders, key=len, reverse=True)
        self._has_copies = bool(contents.wheels)
        self._answers: dict[Position, tuple[tuple[Class, ...], bool]] = {}
        self._classes: dict[Position, Class | None] = {}
        self._lines = cache(self._lines_of)
        self._texts: dict[str, str] = {}

    def value(self, module: Namespace, node: ast.expr) -> Object | Either | None:
        """The object that an expression is, where ty knows its class."""
        if not isinstance(node, ast.Name | ast.Attribute | ast.Call):
            return None
        path = self._disk.outside_path(module.spec.path)
        place = Position(path, node.end_lineno or 1, (node.end_col_offset or 1) - 1)
        if place not in self._answers:
            self._texts[place.path] = module.outline.source
            found = self._types.classes_at(place, module.outline.source)
            classes = [self._class(each) for each in found if "NoneType" not in self._line(each)]
            known = tuple(dict.fromkeys(filter(None, classes)))[:_MOST_OPTIONS]
            self._answers[place] = known, len(known) < len(classes)
        known, or_else = self._answers[place]
        options = tuple(
            Object(cls, typed_at=place, is_from_user=module.owner == USER) for cls in known
        )
        if len(options) == 1 and not or_else:
            return options[0]
        return Either(options, or_else) if options else None

    def is_instance(self, instance: Object) -> bool:
        """Whether ty meant an object of the class, and not the class."""
        place = instance.typed_at
        return place is None or self._types.is_instance(place, self._texts[place.path])

    def _lines_of(self, path: str) -> list[str]:
        # ty's own stubs and our copies are temporary: watched, they would outdate every scan.
        is_copy = self._has_copies and path.startswith(self._disk.copies + os.sep)
        disk = Disk() if is_copy or self._types.is_own(path) else self._disk
        return (disk.read(path) or b"").decode("latin-1").split("\n")

    def _line(self, place: Position) -> str:
        lines = self._lines(place.path)
        return lines[place.line - 1] if place.line <= len(lines) else ""

    def _class(self, place: Position) -> Class | None:
        """The class at a place, looked up again by name in the files that would really run."""
        if place not in self._classes:
            defined, name = _CLASS.match(self._line(place)), self._module_name(place.path)
            found: Value = None
            module = self._modules.find(name) if defined and name else None
            if defined and module and module.spec.kind == "stdlib":
                dotted = Named(f"{name}.{defined[1]}")
                found = None if name in _ABSTRACT else self._modules.definition(dotted)
            elif defined and module:
                for home in filter(None, (module, self._modules.stub(module))):
                    found = found or (self._modules.member(home, defined[1]) or (None,))[0]
            # `tokenizer: AutoTokenizer` means whatever that class makes.
            self._classes[place] = (
                found if isinstance(found, Class) and not self._is_factory(found) else None
            )
        return self._classes[place]

    def _module_name(self, path: str) -> str | None:
        root = next((root for root in self._roots if path.startswith(root + os.sep)), None)
        vendored = _STDLIB.fullmatch(path)
        relative = path[len(root) + 1 :] if root else vendored[1] if vendored else ""
        parts = os.path.splitext(relative)[0].split(os.sep)
        return ".".join(p.removesuffix("-stubs") for p in parts if p != "__init__") or None
