"""The name by which users know a class or function."""

from __future__ import annotations

from compat.evidence.calls.modules import Namespaces
from compat.evidence.calls.objects import USER, Class, Routine, routine_of


def public_name(modules: Namespaces, defined: Class | Routine) -> str:
    """`httpx.Client` for the class in `httpx._client`: its name in the outermost package."""
    if isinstance(defined, Routine) and defined.home:
        return f"{public_name(modules, defined.home)}.{defined.name}"
    if defined.module.owner == USER:
        return defined.name
    parts = defined.module.spec.name.split(".")
    for length in range(1, len(parts)):
        package = modules.find(".".join(parts[:length]))
        if package and defined.name in package.outline.text:
            (found,) = modules.member(package, defined.name) or (None,)
            routine = routine_of(found)
            while routine and routine is not defined:
                routine = routine.wraps
            if found is defined or routine or defined.module.spec.path.endswith(".pyi"):
                return f"{package.spec.name}.{defined.name}"
    return f"{defined.module.spec.name}.{defined.name}"
