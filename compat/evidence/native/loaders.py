"""How a distribution's own code loads the native files that no import names."""

from __future__ import annotations

import ast
import contextlib
import os
import re
from collections.abc import Iterable, Iterator

from compat.model.release import Release
from compat.model.versions import normalize_name
from compat.symbols.contents import Contents

_LOADER = "load_library"
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def _sources(owner: str, contents: Contents) -> Iterator[bytes]:
    paths = (path for path in contents.files[owner].values() if path.endswith(".py"))
    return filter(None, map(contents.disk.read, paths))


def loaded_lazily(owner: str, paths: Iterable[str], contents: Contents) -> bool:
    """Whether a distribution names each of these files, and only to hand it to a lazy loader."""
    names = {os.fsencode(os.path.basename(path)) for path in paths}
    lazy = set()
    for source in _sources(owner, contents):
        for name in (name for name in names if name in source):
            handed = rb"""(?i)lazy\w*\(\s*["'][^"']*%b""" % re.escape(name)
            if len(re.findall(handed, source)) < source.count(name):
                return False
            lazy.add(name)
    return lazy == names


def starts_with(module: str, owner: str, contents: Contents) -> bool:
    """Whether a distribution's outermost modules import another's."""
    imports = re.compile(rb"(?m)^(?:import|from) %b\b" % re.escape(module.encode()))
    files = contents.files[owner].items()
    outermost = [path for name, path in files if re.fullmatch(r"\w+(?:/\w+)?\.py", name)]
    return any(imports.search(contents.disk.read(p) or b"") for p in outermost)


def always_required(release: Release) -> set[str]:
    """The names that a release requires without an extra, on any platform."""
    lines = (line for line in release.requires or () if "extra" not in line.partition(";")[2])
    return {normalize_name(re.split(r"[^\w.-]", line)[0]) for line in lines}


def is_on_the_side(provider: str, release: Release, contents: Contents) -> bool:
    """Whether a distribution links a framework that it neither requires nor starts with."""
    has_python = any(name.endswith(".py") for name in contents.files[release.name])
    return has_python and not (
        provider in always_required(release) or starts_with(provider, release.name, contents)
    )


def does_without(owner: str, contents: Contents) -> bool:
    """Whether a package loads its operators as it is imported, and carries on if that fails."""
    for name, path in contents.files[owner].items():
        source = contents.disk.read(path) if re.fullmatch(r"\w+/__init__\.py", name) else None
        if source and _LOADER.encode() in source:
            with contextlib.suppress(SyntaxError, ValueError, RecursionError):
                guarded = list(_guarded_loads(ast.parse(source), False))
                return bool(guarded) and all(guarded)
    return False


def _guarded_loads(node: ast.AST, guarded: bool) -> Iterator[bool]:
    """For each call of the loader, whether a handler keeps its failure from the importer."""
    if isinstance(node, ast.Call) and getattr(node.func, "attr", None) == _LOADER:
        yield guarded
    if isinstance(node, _FUNCTIONS) and _raises(node):  # It may try several, and then give up.
        yield from (False for child in node.body for _ in _guarded_loads(child, False))
        return
    survives = isinstance(node, ast.Try) and node.handlers and not any(map(_raises, node.handlers))
    for child in ast.iter_child_nodes(node):
        is_inside = isinstance(node, ast.Try) and child in node.body
        yield from _guarded_loads(child, guarded or bool(survives and is_inside))


def _raises(node: ast.AST) -> bool:
    return any(isinstance(each, ast.Raise) for each in ast.walk(node))
