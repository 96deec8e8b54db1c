"""Try a call or a member on another release of its provider."""

from __future__ import annotations

import os
import re

from compat.evidence.calls.follower import Follower
from compat.evidence.calls.objects import USER, Class, Namespace, Value, routine_of
from compat.evidence.calls.walk import Route
from compat.symbols.disk import NOWHERE
from compat.symbols.finder import Spec
from compat.symbols.outline import Outline

_PROBE = re.compile(r"(not )?([\w.]+)(\(.*\))?")


def suits(follower: Follower, probe: str) -> bool | None:
    """Whether a fault's probe says that the provider suits; None if that cannot be told.

    A probe is a dotted name or a call of one, which must work; after `not`, which must fail.
    """
    parsed = _PROBE.fullmatch(probe)
    if parsed is None:
        return None
    works = _works(follower, parsed[2], parsed[3] or "")
    return None if works is None else works != bool(parsed[1])


def _works(follower: Follower, dotted: str, arguments: str) -> bool | None:
    modules, (top, *names) = follower.modules, dotted.split(".")
    value: Value = modules.find(top)
    for name in names:
        if isinstance(value, Namespace):
            found = modules.member(value, name)
            if found is None:
                return False if modules.lacks(value, name) else None
            (value,) = found
        elif isinstance(value, Class):
            member = follower.classes.find(value, name)
            if member is None:
                return False
            if member[0] is None:
                return None
            value = member[1]
        else:
            return None
    if not arguments:
        return True
    if not (isinstance(value, Class) or routine_of(value)):
        return None
    follower.walk.begin(Route())
    script = Outline(f"import {top}\n{dotted}{arguments}", True)
    spec = Spec("__main__", "source", os.path.join(NOWHERE, "probe.py"))
    follower.run_script(Namespace(spec, USER, lambda: script))
    follower.finish(20)
    return not any(
        met.fault.kind in ("keyword", "missing", "positional", "twice") for met in follower.walk.met
    )
