"""Confirm against the files that a class lacks a member, or a function a keyword."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from compat.evidence.calls.classes import Classes, decorator_names
from compat.evidence.calls.modules import Namespaces
from compat.evidence.calls.objects import PYTHON, USER, Class, Namespace, Routine
from compat.evidence.calls.text_index import CLASS, TextIndex, annotated_names, is_source
from compat.evidence.imports.values import Named
from compat.knowledge.matrix import Matrix
from compat.model.graph import DependencyGraph
from compat.symbols.contents import Contents
from compat.symbols.history import once_had_member, once_took_keyword
from compat.symbols.outline import parse
from compat.symbols.signatures import CallShape, mismatch

# Methods of built-in types. An unknown object that has one is most likely of those.
EVERYDAY = frozenset(name for kind in (dict, list, set, str) for name in dir(kind))
_SERVES_ANY = ("__getattr__", "__getattribute__")
_PLAIN_DECORATORS = frozenset({"dataclass", "deprecated", "final", "set_module", "total_ordering"})
_SETS_ANY = re.compile(
    r"setattr(?:__)?\([\w.]+, *[^\s\"']|__dict__(?:\.update\(|\[| *=[^=])|vars\("
)
_PIECES = re.compile(r"""["'](\w{2,})(?:[{%]|["'] *\+)|(?:\}|%s|\+ *["'])(\w{2,})["']""")
_SIGNATURE = re.compile(rb"(?s)(?:async )?def .*?\)(?: *->[^:]*)?:(?= *(?:\.\.\.|#[^\n]*)?\r?\n)")
_LONGEST_SIGNATURE = 3000


class Absence:
    def __init__(
        self,
        classes: Classes,
        contents: Contents,
        matrix: Matrix,
        graph: DependencyGraph,
        texts: TextIndex,
    ) -> None:
        self._classes, self._contents, self._matrix = classes, contents, matrix
        self._graph, self._texts = graph, texts
        self._tops = cache(self._top_level)
        tables = (words for each in matrix.interfaces.values() for words in each.members.values())
        self.dropped = frozenset(word for words in tables for word in words.split())
        self.lacks = cache(self._lacks)

    def was_dropped(self, cls: Class, name: str) -> bool:
        """Whether the matrix knows that earlier releases of the class had the member."""
        return name in self.dropped and any(
            self._matrix.family(each.module.owner or "")
            in once_had_member(each.name, name, self._matrix)
            for each in self._classes.known(cls)
        )

    def classes_that_dropped_method(
        self, name: str, alike: Sequence[Class], user: Namespace, modules: Namespaces
    ) -> list[Class]:
        """The classes that dropped this method, if an unknown object is almost surely of one.

        That is so where one of them is also the argument, as in `frame.append(other_frame)`, or
        where the file imports their package and nobody near defines the name any more.
        """
        if any(self.was_dropped(cls, name) for cls in alike):
            found = list(alike)
        elif name in EVERYDAY:
            return []
        else:
            found = [
                cls
                for package, module, class_name in self._losers(name)
                if re.search(rf"(?:import|from) {module}\b", user.outline.text)
                if isinstance(cls := self._exported(modules, module, class_name), Class)
                if self._classes.find(cls, name) is None
                if not any(
                    self._texts.spelling(owner, f"def {name}(")
                    for owner in self._near(user.owner, package)
                )
            ]
        lost = (
            cls
            for cls in found
            if cls.module.owner != user.owner and self._classes.find(cls, name) is None
        )
        return [
            cls
            for cls in lost
            if self.was_dropped(cls, name) and self.lacks(cls, name, True, True, str(user.owner))
        ]

    def classes_that_dropped_keyword(
        self, name: str, keywords: Iterable[str], user: Namespace, modules: Namespaces
    ) -> list[Class]:
        """The classes whose method dropped one of these keywords, if no nearby class has it."""
        losers = {p for each in keywords for p in once_took_keyword([name], each, self._matrix)}
        if len(losers) != 1 or name in EVERYDAY:
            return []
        (package,) = losers
        others = self._near(user.owner, package) - {package}
        if user.owner == package or not self.builds_on(str(user.owner), package):
            return []
        if any(self._texts.spelling(owner, f"def {name}(") for owner in others):
            return []
        found: list[object] = []
        for relative, path in self._contents.files.get(package, {}).items():
            text = self._contents.disk.read(path) if is_source(relative) else None
            for method in re.finditer(rb"\n    def %b\(" % name.encode(), text or b""):
                holder = CLASS.match(
                    method.string, method.string.rfind(b"\nclass ", 0, method.end())
                )
                module = relative.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
                found.append(holder and self._exported(modules, module, holder[1].decode()))
        classes = [cls for cls in found if isinstance(cls, Class)]
        bases = [c for c in classes if not set(self._classes.order(c)[1:]).intersection(classes)]
        return bases if len(classes) == len(found) else []

    def _losers(self, name: str) -> Iterator[tuple[str, str, str]]:
        """Each installed package that has lost a member, its top-level module, and the class."""
        for package, dropped in self._matrix.interfaces.items():
            for class_name, words in dropped.members.items():
                if name in words.split():
                    yield from ((package, top, class_name) for top in self._tops(package))

    def _top_level(self, package: str) -> list[str]:
        paths = self._contents.files.get(package, ())
        tops = {path.partition("/")[0].removesuffix(".py") for path in paths}
        return sorted(filter(str.isidentifier, tops))

    def _near(self, consumer: str | None, provider: str) -> set[str | None]:
        return {consumer, provider, USER, *self._graph.dependencies.get(consumer or "", ())} - {
            "six"
        }

    def _exported(self, modules: Namespaces, top: str, name: str) -> object:
        """A class that a package has at its top level."""
        module = modules.find(top)
        return (modules.member(module, name) or (None,))[0] if module else None

    def _lacks(self, cls: Class, name: str, exact: bool, called: bool, consumer: str) -> bool:
        """Whether an object surely has no such member, given that no class body defines it."""
        hierarchy = list(self._classes.known(cls))
        if (name.startswith("__") and not name.endswith("__")) or self._classes.assigned(cls, name):
            return False
        owners = {consumer, *(each.module.owner for each in hierarchy)}
        if not exact and any(self.in_subclasses(cls, name, consumer)):
            return False
        if self.was_dropped(cls, name):
            declared = (each.module.outline.text_of(each.node) for each in hierarchy)
            if any(re.search(rf"\n    {name}:", text) for text in declared):
                return False
            return not self.is_patched(name, [each.name for each in hierarchy], owners)
        if any(self._is_open(each, name, called) for each in hierarchy):
            return False
        if self._is_set(name, owners, exact):
            return False
        return exact or not self._texts.spelling(consumer, f"def {name}(")

    def _is_open(self, cls: Class, name: str, called: bool) -> bool:
        """Whether a class may come by members in a way that its body does not show."""
        outline = cls.module.outline
        # A hook that is hidden from type checkers serves data, and leaves the methods as declared.
        branches = (outline.text_of(n) for n in cls.node.body if isinstance(n, ast.If))
        hooks = [text for text in branches if "TYPE_CHECKING" in text and "__getattr__" in text]
        is_hidden = called and bool(hooks)
        if hooks and cls.names.keys().isdisjoint(_SERVES_ANY):
            return True  # One for type checkers alone says that other code adds members.
        if cls.module.spec.path.endswith(".pyi") or (
            cls.names.keys() & _SERVES_ANY and not is_hidden
        ):
            return True
        fields = " ".join(outline.text_of(n) for n in cls.node.body if not hasattr(n, "args"))
        if re.search(rf"""["']{name}["']|\b{name} *:""", fields):
            return True
        if (not called or cls.module.owner == PYTHON) and _SETS_ANY.search(
            outline.text_of(cls.node)
        ):
            return True
        # A function that is handed the class may respell its members: `encode` for `Encode`.
        folded = {own.replace("_", "").lower() for own in cls.names}
        if name.replace("_", "").lower() in folded and re.search(
            rf"\n\w+\({cls.name}\)", outline.text
        ):
            return True
        metaclass = self._classes.metaclass(cls)
        is_built = (
            re.search(rf"\b(?<!def )\w+\((?:cls|{cls.name}),", outline.text)
            or _SETS_ANY.search(outline.text_of(cls.node))
            or is_rebuilt(cls)
            or (metaclass and not _is_plain_metaclass(metaclass[0]))
        )
        return bool(is_built) and (not called or self._may_be_spelled(name, cls))

    def _may_be_spelled(self, name: str, cls: Class) -> bool:
        """Whether the class's distribution has the name, or the pieces to make it from."""
        pattern = re.compile(rb"""["']%b["']|\b%b=[^\n]*\n""" % ((name.encode(),) * 2))
        defined = self._texts.spelling(cls.module.owner, f"def {name}(")
        pieces = _PIECES.findall(cls.module.outline.text)
        texts = self._texts.spelling(cls.module.owner, name)
        return (
            bool(defined)
            or any(map(pattern.search, texts))
            or any(name.startswith(start) if start else name.endswith(end) for start, end in pieces)
        )

    def _is_set(self, name: str, owners: Iterable[str | None], exact: bool) -> bool:
        """Whether a file of those distributions may give the object an attribute of that name."""
        lines = (line for owner in {USER, *owners} for line in self._texts.settings(owner, name))
        return any(not exact or b"self.%b" % name.encode() not in line for line in lines)

    def is_patched(self, name: str, homes: Sequence[str], owners: Iterable[str | None]) -> bool:
        """Whether any file of those distributions puts its own `name` on one of those objects."""
        lines = (line for owner in {USER, *owners} for line in self._texts.settings(owner, name))
        home = re.compile(rf"(?:{'|'.join(map(re.escape, homes))})(?:\.|, *[\"']){name}\b".encode())
        return any(map(home.search, lines))

    def may_take(self, routine: Routine, keyword: str) -> bool:
        """Whether a class's decorator or metaclass may take a keyword that its method does not."""
        if not routine.home:
            return False
        for cls in self._classes.known(routine.home):
            metaclass = self._classes.metaclass(cls)
            decorators = " ".join(map(cls.module.outline.text_of, cls.node.decorator_list))
            if keyword in decorators:
                return True
            maker = metaclass[0] if metaclass and isinstance(metaclass[0], Class) else None
            if maker and re.search(rf"""["']{re.escape(keyword)}["']""", maker.module.outline.text):
                return True
        return False

    def is_enum(self, cls: Class) -> bool:
        bases = (base for each in self._classes.known(cls) for base in each.node.bases)
        return any(ast.unparse(base).endswith(("Enum", "Flag")) for base in bases)

    def may_replace_objects(self, cls: Class) -> bool:
        """Whether making a class may put something else in the place of an object in its body."""
        metaclass = self._classes.metaclass(cls)
        is_made = metaclass is not None and not _is_plain_metaclass(metaclass[0])
        return is_made or is_rebuilt(cls) or None in self._classes.order(cls)

    def is_base(self, cls: Class) -> bool:
        """Whether a class is there to be derived from, as several of its distribution's do."""
        count = len(self._texts.subclasses(cls.module.owner).get(cls.name.encode(), ()))
        return count > 1 or cls.module.owner == PYTHON or self._classes.is_abstract_base(cls)

    def is_annotated_by_user(self, cls: Class) -> bool:
        """Whether the user's code names a class in an annotation or a `cast`."""
        texts = self._texts.spelling(USER, cls.name)
        return any(cls.name in annotated_names(text.decode(errors="replace")) for text in texts)

    def builds_on(self, consumer: str, provider: str) -> bool:
        """Whether one party is written against the other, and not the other way round."""
        if USER in (consumer, provider) or provider == PYTHON:
            return provider != USER
        if provider in self._graph.below(consumer):
            return True
        tops = self._tops(provider)
        return consumer not in self._graph.below(provider) and any(
            self._texts.spelling(consumer, f"{word} {top}")
            for top in tops
            for word in ("import", "from")
        )

    def in_subclasses(self, cls: Class, name: str, consumer: str | None) -> Iterator[bytes]:
        """The start of each definition of a member that a subclass has, or mixes in."""
        owners = {consumer, USER, cls.module.owner}
        defines = re.compile(
            rb"\n(?: {2}| {4}|\t)((?:async )?def %b\(|%b(?::| *=))" % ((name.encode(),) * 2)
        )
        inherited = {each.name.encode() for each in self._classes.known(cls)}
        subclasses = self._texts.with_subclasses({cls.name.encode()}, owners)
        for text in (text for owner in owners for text in self._texts.spelling(owner, name)):
            for match in defines.finditer(text):
                holder = CLASS.match(text, max(text.rfind(b"\nclass ", 0, match.start()), 0))
                if holder is None or holder[1] in inherited:
                    continue
                if not subclasses.isdisjoint(self._texts.with_subclasses({holder[1]}, owners)):
                    yield text[match.start(1) : match.end() + _LONGEST_SIGNATURE]

    def subclass_takes(self, cls: Class, name: str, call: CallShape, consumer: str | None) -> bool:
        """Whether a subclass's own version of a method may take a call."""
        for text in self.in_subclasses(cls, name, consumer):
            header = _SIGNATURE.match(text)
            match header and parse(header[0].decode(errors="replace") + " 0"):
                case [ast.FunctionDef(args=parameters) | ast.AsyncFunctionDef(args=parameters)]:
                    if mismatch(parameters, call):
                        continue
            return True
        return False


def is_rebuilt(cls: Class) -> bool:
    """Whether a decorator may have changed a class."""
    return not _PLAIN_DECORATORS.issuperset(decorator_names(cls.node))


def _is_plain_metaclass(metaclass: object) -> bool:
    return metaclass in (Named("abc.ABCMeta"), Named("builtins.type"))
