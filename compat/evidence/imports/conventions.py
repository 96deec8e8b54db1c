"""What two kinds of helper return, by their names, where their bodies cannot be followed."""

from __future__ import annotations

import re

from compat.evidence.imports.activation import Activation
from compat.evidence.imports.importer import Importer
from compat.evidence.imports.values import Function, Known, Module, ParsedVersion, Value
from compat.model.versions import parse_version

_PARSES_VERSIONS = re.compile(
    r"_*(?:(?:digit|parse|str_?(?:2|to))_?version(?:_str(?:ing)?)?"
    r"|(?:get_)?version_?(?:2|to_|as_)?(?:tuple|digits))"
)
_IMPORTS = re.compile(
    r"_*(?:(?:get|load|import)_(?:optional_|lazy_)?module(?:_lazy)?"
    r"|(?:try|maybe|lazy|safe|optional)_import|import_optional(?:_dependency)?)"
)


def conventional_result(importer: Importer, function: Function, argument: Value) -> Value:
    """The result of `digit_version("1.2")` or `get_module("numpy")`; None for other functions."""
    if not (isinstance(argument, Known) and isinstance(text := argument.value, str)):
        return None
    if _PARSES_VERSIONS.fullmatch(function.name) and (version := parse_version(text)):
        parser = function.module.spec.path, function.name
        return Known(ParsedVersion(parser, version), argument.about)
    if _IMPORTS.fullmatch(function.name) and text.isidentifier():
        spec, home = importer.finder.find(text), function.module.spec
        words = ("import_module", "__import__", "find_spec")
        is_foreign = spec and spec.owner not in (None, home.owner)
        if is_foreign and any(importer.names.mentions(home.path, word) for word in words):
            # Such a helper passes over a module that fails, so that is no failure of its caller's.
            module = importer.import_module(Activation(function.module, ({},)), text, 0)
            return module if isinstance(module, Module) and not module.failures else None
    return None
