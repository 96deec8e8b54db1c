"""What code is taken to do by its names alone, where it cannot be followed."""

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
# `version` as a word of its own, and not as in `conversion`.
_VERSION = r"(?:(?<![a-z])(?i:version)|Version|getversion|pyversion)"
_ABOUT_SOFTWARE = re.compile(
    rf"{_VERSION}|(?i:available|installed|legacy|compat|\bsig\b|signature|supports?_|accepts?_)"
)
_FEATURE_FLAG = re.compile(
    r"(?i:_*(?:has|have|is|use|with)_\w+|\w*(?:available|installed|legacy|support)\w*)"
    rf"|\w*{_VERSION}\w*|_*PY\w*|_*[A-Za-z_]+\d\w*"
)


def asks_about_software(name: str) -> bool:
    """Whether a function or attribute is named as those are that tell what is installed."""
    return _ABOUT_SOFTWARE.search(name) is not None


def is_feature_flag(name: str) -> bool:
    """Whether a module's variable is named as those are that say what is installed."""
    return _FEATURE_FLAG.fullmatch(name) is not None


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
