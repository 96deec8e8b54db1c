"""The ways in which other code gives a module a name: helpers, native code and stand-ins."""

from __future__ import annotations

import re

from compat.symbols import native_names
from compat.symbols.finder import Spec
from compat.symbols.modules import Modules
from compat.symbols.source.summary import (
    ADDS_MODULES,
    SHARES_GLOBALS,
    WRITES_CALLERS,
    WRITES_PACKAGE,
    Summary,
)

_REPLACER = re.compile(rb"modules\[__name__\] *= *(\w+)\(")
_AFFIXES = re.compile(r"""name\.(ends|starts)with\((\(?["'][^)]*)""")
_MOST_REEXPORTS = 8


def is_given(modules: Modules, spec: Spec, own: Summary, name: str) -> bool:
    """Whether a function that the module imports may put the name into it."""
    # The helper may spell the name, or what it adds to one of the module's.
    words = [name, *(name[at:] for at in range(1, len(name)) if name[:at] in own.bound)]
    near = modules.takes_names_from(spec)
    # A class may inherit the method that does it.
    far = (h for each in near if each.owner == spec.owner for h in modules.takes_names_from(each))
    for helper in dict.fromkeys((*near, *(h for h in far if h.owner == spec.owner))):
        traits = summary.traits if (summary := modules.summary(helper)) else ()
        if WRITES_PACKAGE in traits and helper.name.rpartition(".")[0] == spec.name:
            return True
        if SHARES_GLOBALS in traits and modules.mentions(helper.path, name):
            return True
        if WRITES_CALLERS in traits:
            source = modules.text(spec)
            is_keyword = re.search(rb"[(,]\s*%b=" % name.encode(), source)
            # It may put an object of its own in the module's place.
            is_proxys = ADDS_MODULES in traits and b"self.%b = " % name.encode() in (
                modules.text(helper)
            )
            if is_keyword or is_proxys or any(modules.quotes(helper, word) for word in words):
                return True
    return False


def is_injected(modules: Modules, spec: Spec, name: str) -> bool:
    """Whether a native file beside a module spells both the module and the name, to add it."""
    parent = spec.name.rpartition(".")[0]
    package = modules.finder.find(parent) if parent and not spec.folders else None
    return any(
        native_names.contains(path, f"{name}\0", modules.disk)
        for path in (modules.extensions_naming(package, spec.name) if package else ())
    )


def replaces_itself_by_name(modules: Modules, spec: Spec) -> bool:
    """Whether a module assigns to its own entry in `sys.modules`, spelled out or as a parameter."""
    text = modules.text(spec)
    own = rb"""["']%b["']""" % re.escape(spec.name.encode())
    keys = own + (rb"|\w*name" if b"(__name__," in text else b"")
    return re.search(rb"modules\[(?:%b)\] *=[^=]" % keys, text) is not None


def replacer_may_derive(modules: Modules, spec: Spec, name: str) -> bool:
    """Whether the class that stands in for a module tests for how this name starts or ends."""
    called = _REPLACER.search(modules.text(spec))
    home, wanted = spec, called[1].decode() if called else ""
    for _ in range(_MOST_REEXPORTS):
        origin = modules.sources.imported_names(home.path).get(wanted)
        found = origin and modules.finder.resolve(home, origin)
        if not (origin and found and found.kind == "source"):
            break
        home, wanted = found, origin.name or ""
    source = modules.text(home).decode(errors="replace")
    body = source.partition(f"\nclass {wanted}(")[2].partition("\nclass ")[0]
    return any(
        name.endswith(affix) if test == "ends" else name.startswith(affix)
        for test, affixes in _AFFIXES.findall(body)
        for affix in re.findall(r"\w{3,}", affixes)
    )


def may_gather(modules: Modules, spec: Spec, name: str) -> bool:
    """Whether a submodule exports the name, or has it and is handed to `dir`."""
    source = modules.text(spec)
    listed = (
        m
        for m in modules.takes_names_from(spec)
        if b"dir(%b)" % m.name.rpartition(".")[2].encode() in source
    )
    return any(modules.binds(module, name) for module in listed) or any(
        name in (child.exported or ()) for child in modules.children(spec)
    )
