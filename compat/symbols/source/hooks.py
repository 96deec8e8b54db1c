"""Read a module's `__getattr__`, or a function that makes or serves one, for what it can supply."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from compat.symbols.source.expressions import dotted, stored_names
from compat.symbols.source.steps import ImportedName, parameters
from compat.symbols.source.strip import mask_long_strings
from compat.symbols.source.summary import import_origins

_COMMENT_LINE = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_RENAMED = re.compile(r" import (\w+) as (?!\1\b)")  # The first name is not bound here.
_WORD = re.compile(r"[^\W\d]\w*")
_KEY = re.compile(r"""["'](\w+)["']\s*:""")
# A table that is made with these holds names that no file spells out.
_REFLECTION = frozenset(
    {"dir", "vars", "getmembers", "iter_modules", "__dict__", "__all__", "open"}
)

_COMPUTED = "<computed>"  # Stands among what a table is made of, for keys that are put together.
_ADDERS = ("add", "append", "extend", "setdefault", "update")


class Vocabulary(NamedTuple):
    words: frozenset[str]  # In code and strings, but not in comments and docstrings.
    keys: frozenset[str]  # Of its dictionaries.


class Hook(NamedTuple):
    forwards: bool  # It may supply a name that no table lists.
    helpers: tuple[ImportedName, ...]  # Imported functions that decide in its place.
    tables: tuple[ImportedName, ...]  # Imported things that its tables are made of.
    refused: frozenset[str]  # Names that it lists only to raise.
    refusing_tables: tuple[ImportedName, ...]  # Imported tables of such names.


def vocabulary(text: str) -> Vocabulary:
    splits_long_strings = '""".split' in text or "'''.split" in text
    code = _COMMENT_LINE.sub("", text if splits_long_strings else mask_long_strings(text))
    code = _RENAMED.sub("", code)
    return Vocabulary(*(frozenset(pattern.findall(code)) for pattern in (_WORD, _KEY)))


def read_hook(text: str, name: str) -> Hook:
    """What the module-level `name` does with the attribute that it is asked for."""
    return _HookReader(ast.parse(text)).read(name)


def _module_level(body: Sequence[ast.AST]) -> Iterator[ast.stmt]:
    """Simple statements and definitions, in order, out of every branch."""
    for node in body:
        if hasattr(node, "body") and not isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield from _module_level(list(ast.iter_child_nodes(node)))
        elif isinstance(node, ast.stmt):
            yield node


def _has(body: Sequence[ast.AST], kind: type[ast.AST]) -> bool:
    return any(isinstance(child, kind) for node in body for child in ast.walk(node))


def _explanations(node: ast.AST) -> Sequence[ast.AST]:
    """What a table says about its names, which may well be their replacements."""
    match node:
        case ast.Dict(values=said) | ast.Call(func=ast.Attribute(attr="format"), args=said):
            return said
        case ast.List(elts=rows):
            return [item for row in rows if isinstance(row, ast.Tuple) for item in row.elts[1:]]
    return ()


def _computes_keys(node: ast.AST) -> bool:
    """Whether it makes a table's keys out of other strings."""
    match node:
        case (
            ast.DictComp(key=key)
            | ast.ListComp(elt=key)
            | ast.SetComp(elt=key)
            | ast.GeneratorExp(elt=key)
            | ast.Subscript(slice=key, ctx=ast.Store())
        ):
            return isinstance(key, ast.JoinedStr | ast.BinOp | ast.Call) and not _qualifies(key)
    return False


def _qualifies(key: ast.expr) -> bool:
    """Whether a key only puts a module before a name, which is then spelled whole elsewhere."""
    match key:
        case ast.JoinedStr(values=[ast.Constant(value=str(start)), ast.FormattedValue(value=name)]):
            return start.endswith((".", ":")) and isinstance(name, ast.Name)
    return False


def _registries(tree: ast.Module) -> Iterator[str]:
    """The tables to which a function adds entries, whose keys its callers choose."""
    for function in ast.walk(tree):
        if not isinstance(function, ast.FunctionDef) or function.name == "__getattr__":
            continue
        for node in ast.walk(function):
            match node:
                case ast.Subscript(value=ast.Name(id=name), ctx=ast.Store()):
                    yield name
                case ast.Attribute(value=ast.Name(id=name), attr=method) if method in _ADDERS:
                    yield name


class _NameTable(NamedTuple):
    strings: frozenset[str] = frozenset()
    made_of: frozenset[str] = frozenset()


class _HookReader:
    def __init__(self, tree: ast.Module) -> None:
        self._statements = list(_module_level(tree.body))
        self._origins = dict(import_origins(ast.walk(tree)))
        self._tables: dict[str, _NameTable] = {}
        self._emptied: set[str] = set()
        for node in self._statements:
            self._note_table(node)
        for name in self._tables.keys() & _registries(tree):
            strings, made_of = self._tables[name]
            self._tables[name] = _NameTable(strings, made_of | {_COMPUTED})
        self._forwards = False
        self._helpers: list[ImportedName] = []
        self._serving: list[_NameTable] = []
        self._refusing: list[_NameTable] = []
        self._warning: list[_NameTable] = []
        self._seen: set[str] = set()

    def _table_of(self, node: ast.AST) -> _NameTable:
        strings, made_of = set(), set()
        explaining = {part for child in ast.walk(node) for part in _explanations(child)}
        for child in ast.walk(node):
            if isinstance(child, ast.Constant) and isinstance(child.value, str):
                if child not in explaining:
                    strings.add(child.value)
            elif _computes_keys(child):
                made_of.add(_COMPUTED)
            elif isinstance(child, ast.Attribute):
                made_of.add(child.attr)
            elif isinstance(child, ast.Name):
                known = self._tables.get(child.id, _NameTable(made_of=frozenset({child.id})))
                strings |= known.strings
                made_of |= known.made_of
        return _NameTable(frozenset(strings), frozenset(made_of))

    def _note_table(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                self._tables[name] = self._table_of(node.value or node)
                if isinstance(node.value, ast.Dict):
                    self._emptied.update(_emptied_keys(node.value))
            case (
                ast.AugAssign(target=ast.Name(id=name))
                | ast.Assign(targets=[ast.Subscript(value=ast.Name(id=name))])
                | ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id=name))))
            ) if name in self._tables:
                self._tables[name] = self._table_of(node)

    def read(self, name: str) -> Hook:
        self._follow([name])
        served = _NameTable(
            *(frozenset().union(*part) for part in zip(_NameTable(), *self._serving, strict=True))
        )
        forwards = self._forwards or bool(served.made_of & {*_REFLECTION, _COMPUTED})
        if not (forwards or self._helpers):  # After a warning, nothing is left but to raise.
            self._refusing += self._warning
        refused = frozenset().union(*(table.strings for table in self._refusing))
        refusing = {name for table in self._refusing for name in table.made_of}
        return Hook(
            forwards=forwards,
            helpers=tuple(self._helpers),
            tables=tuple(self._origins[n] for n in sorted(served.made_of) if n in self._origins),
            refused=(refused - served.strings) | self._emptied,
            refusing_tables=tuple(self._origins[n] for n in sorted(refusing) if n in self._origins),
        )

    def _follow(self, chain: list[str] | None) -> None:
        """Take in whatever a dotted name may be bound to."""
        if chain is None or len(chain) > 2:
            self._forwards = True
            return
        if chain[0] in self._seen:
            return
        self._seen.add(chain[0])
        found = False
        if len(chain) == 1:
            for node in self._statements:
                if isinstance(node, ast.FunctionDef) and node.name == chain[0]:
                    found = True
                    self._function(node)
                elif isinstance(node, ast.Assign) and chain[0] in stored_names(node.targets[0]):
                    found = True
                    self._delegate(node.value)
        if origin := self._origins.get(chain[0]):
            level, module, attribute = origin
            if len(chain) == 2:
                module, attribute = ".".join(filter(None, (module, attribute))), chain[1]
            self._helpers.append(ImportedName(level, module, attribute))
        elif not found:
            self._forwards = True

    def _delegate(self, value: ast.expr) -> None:
        if isinstance(value, ast.Call):
            self._serving += map(self._table_of, (*value.args, *value.keywords))
            value = value.func
        self._follow(dotted(value))

    def _function(self, node: ast.FunctionDef) -> None:
        inner = [child for child in node.body if isinstance(child, ast.FunctionDef)]
        if inner and node.name != "__getattr__":  # A factory: the hook is what it defines.
            made = [f for f in inner if len(parameters(f.args)) == 1]
            self._forwards |= not made
            for function in made:
                self._function(function)
            return
        asked = {parameter.arg for parameter in parameters(node.args)}
        looked_up: set[str] = set()
        for statement in node.body:
            if self._statement(statement, asked, looked_up):
                return

    def _statement(self, node: ast.stmt, asked: set[str], looked_up: set[str]) -> bool:
        """Take in one statement of a hook. True if only listed names get past it."""
        match node:
            case ast.If(test=ast.Compare(ops=[ast.NotIn() | ast.NotEq() | ast.Is()]) as test) if (
                isinstance(node.body[-1], ast.Raise) and self._lists(test, asked, looked_up)
            ):
                self._serving.append(self._table_of(test))
                return True
            case ast.If():
                serves = _has(node.body, ast.Return)
                negative = _has([node.test], ast.NotIn) or _has([node.test], ast.NotEq)
                if self._lists(node.test, asked, looked_up) and not negative:
                    raises = isinstance(node.body[-1], ast.Raise)
                    tables = (
                        self._serving if serves else self._refusing if raises else self._warning
                    )
                    tables.append(self._table_of(node.test))
                elif serves:
                    self._forwards = True
                return any(self._statement(child, asked, looked_up) for child in node.orelse)
            case ast.Try(body=[ast.Return(value=ast.Subscript(value=ast.Call() as own))]) if dotted(
                own.func
            ) == ["globals"] and not _has(node.handlers, ast.Return):
                pass  # It serves what the module has anyway.
            case ast.Try(body=[first, *_]) if table := _indexed(first, asked):
                self._serving.append(self._table_of(table))
                self._forwards |= _has(node.handlers, ast.Return)
                return all(isinstance(handler.body[-1], ast.Raise) for handler in node.handlers)
            case ast.Assign() | ast.Return() if table := _indexed(node, asked):
                self._serving.append(self._table_of(table))
                return True
            case ast.Assign(value=ast.Call(func=ast.Attribute(attr="get", value=table))):
                self._serving.append(self._table_of(table))
                looked_up.update(stored_names(node.targets[0]))
            case ast.Assign(value=ast.JoinedStr()):
                asked.update(stored_names(node.targets[0]))
            case ast.Return(value=ast.Call() as call):
                self._delegate(call)
            case _:
                self._forwards |= _has([node], ast.Return)
        return False

    def _lists(self, test: ast.expr, asked: set[str], looked_up: set[str]) -> bool:
        """Whether a test asks if the name is, or is among, some that are written down."""
        match test:
            case ast.BoolOp():
                combine = any if isinstance(test.op, ast.And) else all
                return combine(self._lists(value, asked, looked_up) for value in test.values)
            case (
                ast.Compare(left=ast.Name(id=name), ops=[ast.Is() | ast.IsNot()])
                | ast.Name(id=name)
            ):
                return name in looked_up
            case ast.Compare(
                left=ast.Name(id=name), ops=[ast.In() | ast.NotIn() | ast.Eq() | ast.NotEq()]
            ):
                return name in asked
        return False


def _indexed(node: ast.stmt, asked: set[str]) -> ast.expr | None:
    """The table in `value = TABLE[name]`, which raises for a name that it lacks."""
    for child in ast.walk(node):
        match child:
            case ast.Subscript(value=ast.Name() as table, slice=ast.Name(id=name), ctx=ast.Load()):
                if name in asked:
                    return table
    return None


def _emptied_keys(table: ast.Dict) -> Iterator[str]:
    """The keys whose entry is an explanation and None: what a deprecation table does at the end."""
    for key, value in zip(table.keys, table.values, strict=True):
        match key, value:
            case ast.Constant(value=str(name)), ast.Tuple(
                elts=[ast.Constant(value=str(message)), ast.Constant(value=None)]
            ) if " " in message:
                yield name
