"""Summarise a module: what must run when it is imported, and what it may define."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from compat.symbols.source.expressions import dotted
from compat.symbols.source.instructions import Expression, Python, Steps
from compat.symbols.source.own_writes import without_spelled_writes
from compat.symbols.source.steps import ImportedName, StepCompiler, is_type_checking
from compat.symbols.source.strip import mask_long_strings, strip_functions
from compat.symbols.source.syntax import may_be_rejected

# What a module may do, anywhere in its text, that its statements do not show.
WRITES_GLOBALS = "writes-globals"
WRITES_SPELLED = "writes-spelled"  # It gives itself names that it, or what it imports, spells.
WRITES_CALLERS = "writes-callers"  # It gives names to a module that calls it.
SHARES_GLOBALS = "shares-globals"  # It may give its own names to the module of a function.
WRITES_PACKAGE = "writes-package"  # It gets hold of the package that it is in.
REPLACES_ITSELF = "replaces-itself"
ADDS_MODULES = "adds-modules"
EXTENDS_PACKAGE = "extends-package"
EDITS_PATH = "edits-path"
HOOKS_IMPORTS = "hooks-imports"
DOUBTFUL_SYNTAX = "doubtful-syntax"

_ASSIGNED = r"\s*\+?=[^=]"
_ONLY_READ = r"\.(?:get|keys|items|values|copy)\(|\[[^\]\n]*\](?!\s*=[^=])"
# Every pattern starts with a literal, which lets the search skip ahead.
_TRAITS = tuple(
    (trait, re.compile(pattern))
    for trait, pattern in (
        (WRITES_GLOBALS, rf"globals\(\)(?<! in globals\(\))(?<!list\(globals\(\))(?!{_ONLY_READ})"),
        (WRITES_GLOBALS, r"exec\((?<![\w.]exec\()"),
        (WRITES_GLOBALS, rf"modules(?:\[|\.get\()__name__[\])](?!{_ASSIGNED})"),
        (WRITES_GLOBALS, r"import_module\(__name__\)"),
        (WRITES_CALLERS, r"modules(?:\[|\.get\()[\w.]*(?:__module__|mod\w*|name|caller)[\])]"),
        (WRITES_CALLERS, r"f_(?:globals|locals)(?!\.get\(|\[[\"']__\w+__[\"']\])"),
        (SHARES_GLOBALS, r"__globals__(?:\.update\(|\.setdefault\(| \|= |\[[^\]\n]*\] = )"),
        (WRITES_PACKAGE, r"modules(?:\[|\.get\()__package__[\])]"),
        (REPLACES_ITSELF, rf"modules\[__name__\](?:\.__class__)?{_ASSIGNED}"),
        (ADDS_MODULES, rf"modules(?<=[. ]modules)\[(?!__name__\])[^\n]{{1,200}}\]{_ASSIGNED}"),
        (ADDS_MODULES, r"sys\.modules\.(?:setdefault|update)\("),
        (EXTENDS_PACKAGE, rf"__path__(?:(?:\[[^\]\n]*\])?{_ASSIGNED}|\.(?:append|insert|extend))"),
        (EDITS_PATH, rf"sys\.path(?:\.(?:append|insert|extend)|(?:\[[^\]\n]*\])?{_ASSIGNED})"),
        (EDITS_PATH, r"addsitedir\("),
        (HOOKS_IMPORTS, r"meta_path"),
    )
)
_DECLARATIONS = (re.compile(r"global (\w[\w, ]*)"), re.compile(r"nonlocal (\w[\w, ]*)"))
_POPULATED = (
    re.compile(r"""setattr\(\s*(?:\w+\.)*(\w+),\s*[^\s"']"""),
    re.compile(r"""modules\[["'](?:\w+\.)*(\w+)["']\](?:[,)]|\.__dict__)"""),
    re.compile(r"vars\((?:\w+\.)*(\w+)\)(?:\.update|\[)"),
)
# At module level, these give the module itself or its names, which other code may then write to.
_FINDS_ITSELF = re.compile(r"locals\(\)|vars\(\)|(?:get|current_?|this_)module\(|_getframe\(0?\)")
_WALRUS = re.compile(r"\b(\w+) *:=")
_UPDATED = re.compile(r"(\w+)\.__dict__(?:\.update\(|\[[^\]\n]*\] = )")
_POSTPONED = re.compile(r"from __future__ import (?:\([^)]*|[^\n]*)annotations")
# A signature matters where it evaluates a dotted name, or a type that is too new.
_DOTTED = re.compile(r"\.[A-Za-z_]")
_DOTTED_DEFAULT = re.compile(r"=[^:=>]*\.[A-Za-z_]")
_DOTTED_OR_NEW_TYPE = re.compile(r"\.[A-Za-z_]|[\[|]")
_BUILDS_DESCRIPTORS = re.compile(r"_descriptor\.(?:Enum(?:Value)?|Field|Service)?Descriptor\(")
_GENERATOR_VERSION = re.compile(
    r"ValidateProtobufRuntimeVersion\(\s*[\w.]+,\s*(\d{1,4}),\s*(\d{1,4}),\s*(\d{1,4}),"
)


class Summary(NamedTuple):
    steps: Steps
    bound: frozenset[str]  # In any branch.
    volatile: frozenset[str]  # Names that a function may rebind.
    imports: tuple[ImportedName, ...]  # In any branch that can run.
    promised: dict[str, ImportedName]  # Imported for type checkers only: a lazy module's map.
    stars: tuple[ImportedName, ...]  # In any branch.
    exported: frozenset[str] | None  # `__all__`, where it is one literal.
    traits: frozenset[str]
    populated: frozenset[str]  # The last names of what it may give attributes that it computes.
    generated: tuple[str, int] | None  # By protoc: "descriptors" or its version, and the line.


class Body(NamedTuple):
    """A function."""

    positional: tuple[str, ...]
    defaults: dict[str, Expression]
    names: tuple[str, ...]
    steps: Steps


def _compiler(text: str, python: Python, *, whole: bool = False) -> StepCompiler:
    evaluated = python < (3, 14) and not _POSTPONED.search(text)
    return StepCompiler(python, annotations=evaluated, whole=whole)


def summarise(text: str, python: Python, whole: bool = False) -> Summary:
    """Summarise a module, with `whole` its function bodies and loops too. Raises SyntaxError."""
    masked = mask_long_strings(text)
    compiler = _compiler(masked, python, whole=whole)
    telling = _DOTTED_DEFAULT
    if compiler.annotations:
        telling = _DOTTED_OR_NEW_TYPE if python < (3, 10) else _DOTTED
    stripped = text if whole else strip_functions(masked, telling)
    try:
        tree = ast.parse(stripped)
    except SyntaxError:
        tree = ast.parse(text)
    steps = compiler.block(tree.body)
    traits = {trait for trait, pattern in _TRAITS if pattern.search(masked)}
    if WRITES_GLOBALS in traits:
        rest = without_spelled_writes(masked)
        if not any(trait == WRITES_GLOBALS and pattern.search(rest) for trait, pattern in _TRAITS):
            traits ^= {WRITES_GLOBALS, WRITES_SPELLED}
    if _FINDS_ITSELF.search(stripped):
        traits.add(WRITES_GLOBALS)
    if "__path__" in compiler.bound:
        traits.add(EXTENDS_PACKAGE)
    if "del sys.modules[" in stripped:  # Whatever is put there next is what its importer gets.
        traits.add(REPLACES_ITSELF)
    if may_be_rejected(masked, python):
        traits.add(DOUBTFUL_SYNTAX)
    declared = (names for pattern in _DECLARATIONS for names in pattern.findall(masked))
    volatile = frozenset(name.strip() for names in declared for name in names.split(","))
    promised = list(_promises(tree.body))
    lazy = python >= (3, 15) and "__lazy_modules__" in compiler.bound
    return Summary(
        steps=() if lazy else steps,
        bound=volatile.union(compiler.bound, _WALRUS.findall(stripped) if ":=" in stripped else ()),
        volatile=volatile,
        imports=tuple(compiler.imports),
        promised=dict(promised),
        stars=tuple(o for o in (*compiler.imports, *(o for _, o in promised)) if o.name == "*"),
        exported=_exported(tree, masked),
        traits=frozenset(traits),
        populated=_populated(masked, tree),
        generated=_generated(stripped),
    )


def import_origins(nodes: Iterable[ast.AST]) -> Iterator[tuple[str, ImportedName]]:
    """The name that each import among the nodes binds, and where it comes from."""
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield (
                    alias.asname or alias.name,
                    ImportedName(node.level, node.module or "", alias.name),
                )
        elif isinstance(node, ast.Import):
            for alias in node.names:
                module = alias.name if alias.asname else alias.name.partition(".")[0]
                yield alias.asname or module, ImportedName(0, module)


def imported_names(text: str) -> dict[str, ImportedName]:
    """Where each name that a file imports, in any scope, first comes from."""
    return dict(reversed(list(import_origins(ast.walk(ast.parse(text))))))


def _promises(body: list[ast.stmt]) -> Iterator[tuple[str, ImportedName]]:
    for node in body:
        if isinstance(node, ast.If):
            tests = node.test.values if isinstance(node.test, ast.BoolOp) else [node.test]
            if any(map(is_type_checking, tests)):
                yield from import_origins(n for child in node.body for n in ast.walk(child))


def _populated(masked: str, tree: ast.Module) -> frozenset[str]:
    names = [name for pattern in _POPULATED for name in pattern.findall(masked)]
    for found in re.finditer(r"\.__dict__[.\[]", masked):
        names += _UPDATED.findall(masked, max(found.start() - 80, 0), found.end() + 80)
    aliases = dict(import_origins(tree.body)) if names else {}
    origins = (aliases[name] for name in names if name in aliases)
    return frozenset(names).union(o.name or o.module.rpartition(".")[2] for o in origins)


def _exported(tree: ast.Module, masked: str) -> frozenset[str] | None:
    if masked.count("__all__") != 1:
        return None
    for node in tree.body:
        if isinstance(node, ast.Assign) and dotted(node.targets[0]) == ["__all__"]:
            items = (
                node.value.elts if isinstance(node.value, ast.List | ast.Tuple) else [node.value]
            )
            names = [item.value for item in items if isinstance(item, ast.Constant)]
            return frozenset(map(str, names)) if len(names) == len(items) else None
    return None


def _generated(text: str) -> tuple[str, int] | None:
    if "DESCRIPTOR" not in text:
        return None
    found = _GENERATOR_VERSION.search(text) or _BUILDS_DESCRIPTORS.search(text)
    if found is None:
        return None
    return ".".join(found.groups()) or "descriptors", text.count("\n", 0, found.start()) + 1


def function_body(text: str, python: Python, first: int, last: int) -> Body | None:
    """The function on those lines; None for a generator, which a call does not run."""
    lines = "\n".join(text.split("\n", last)[first - 1 : last])
    # The padding keeps the line numbers, and the `if` admits an indented function.
    opening = "if 1:" if lines[:1].isspace() else ""
    tree = ast.parse(opening + "\n" * (first - 1) + lines)
    node = next((n for n in ast.walk(tree) if isinstance(n, ast.FunctionDef)), None)
    if node is None:
        return None
    if "yield" in lines and any(isinstance(n, ast.Yield | ast.YieldFrom) for n in ast.walk(node)):
        return None
    compiler, arguments = _compiler(text, python), node.args
    positional = [*arguments.posonlyargs, *arguments.args]
    pairs = (
        *zip(positional[::-1], arguments.defaults[::-1], strict=False),
        *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
    )
    simple = ast.Constant | ast.Name
    defaults = {p.arg: compiler.value(d) for p, d in pairs if isinstance(d, simple)}
    return Body(tuple(p.arg for p in positional), defaults, *compiler.function(node))
