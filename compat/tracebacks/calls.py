"""Read an exception that tells of a missing member, or of arguments that do not fit."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from compat.tracebacks.definitions import (
    definer,
    function_of,
    keyword_dropper,
    locate,
    member_dropper,
    nearest_first,
)
from compat.tracebacks.events import Frame
from compat.tracebacks.owners import NOBODY, OWN_CODE, PYTHON, is_package
from compat.tracebacks.stack import PASSES_ON, Mismatch, Stack

if TYPE_CHECKING:
    from compat.symbols.definers import Definition

_MEMBER = re.compile(r"'(?P<type>[\w.]+)'(?: object)? has no attribute '(?P<name>\w+)'")
_ARGUMENT = re.compile(
    r"(?:(?P<callee>[\w.<>]+)\(\)|(?<=TypeError:)) "
    r"(?:got an unexpected keyword argument '(?P<name>\w+)'"
    r"|got multiple values for|missing (?:\d+|a) required"
    r"|takes (?:\w+ ){1,6}arguments?(?: but (?P<given>\d\d?) )?)"
    r"|'(?P<keyword>\w+)' is an invalid keyword argument"
    r"|Can't instantiate abstract class (?P<abstract>\w+)(?:.*? methods? '?(?P<method>\w+))?"
)


def missing_member(stack: Stack) -> Mismatch | None:
    if not (match := _MEMBER.search(stack.head)):
        return None
    kind, name, owners, last = match["type"], match["name"], stack.owners, stack.last
    what = f"{kind.rpartition('.')[2]}.{name}"
    looked_up = last.function.strip("_").startswith("getattr") and is_package(stack.raiser)
    provider = stack.raiser if looked_up else definer(kind, last, owners)
    found = None if "." in kind else locate(kind, stack.down_to(last), owners)
    home = found.dotted if found else kind
    probe = f"{home}.{name}" if found or "." in kind else ""
    dropper = member_dropper(kind, name, owners)
    if dropper and (found.owner if found else provider) in (dropper, NOBODY):
        return Mismatch("name", stack.caller(dropper), dropper, what, probe=probe)
    # At any other time the object may be one that the user passed in by mistake.
    firm = bool(stack.importer()) or ("." not in kind and owners.named(kind) == provider)
    held = name.startswith("_") or re.search(rf"\bself(?:\.\w+)*\.{name}\b", last.source)
    if found:
        user = stack.caller(stack.raiser) if looked_up else stack.raiser
        if parties := _parties(found, user, stack):
            consumer, provider, home = parties
            probe = f"{home.dotted}.{name}" if home else ""
            is_plain = is_package(consumer) and bool(firm or held or not home)
            firm &= is_package(consumer)
            missed = Mismatch("name", consumer, provider, what, firm, "", probe, not is_plain)
            return replace(missed, called_back=home is None)
        return None
    consumer = stack.caller(provider)
    if provider != PYTHON and is_package(consumer) and (firm or (held and provider)):
        return Mismatch("name", consumer, provider, what, firm, probe=probe)
    return None


def misfit_arguments(stack: Stack) -> Mismatch | None:
    if not (match := _ARGUMENT.search(stack.head)):
        return None
    callee, owners = match["callee"] or match["abstract"] or "", stack.owners
    keyword = match["name"] or match["keyword"] or ""
    site, caller = _call_site(stack, keyword)
    callee = callee or next(iter(re.findall(r"(\w+)\(", site.source)), "")
    what = f"{callee}({keyword}=...)" if keyword else f"{callee}()"
    if match["method"] and (unmet := _unimplemented(match, caller, stack)):
        return unmet
    own = (frame.source for frame, owner in stack.owned if owner == OWN_CODE)
    is_its_own = is_package(caller) and _passes(
        keyword, function_of(site, owners).partition("):")[2]
    )
    if keyword and not is_its_own and any(_passes(keyword, source) for source in own):
        caller = OWN_CODE
    found = locate(callee, stack.down_to(site), owners)
    if found and (parties := _parties(found, caller, stack)):
        consumer, provider, home = parties
        probe = _probe(home, callee, keyword, match["given"]) if home else ""
        is_own = consumer == OWN_CODE and not (keyword and _is_dropped(callee, keyword, stack))
        missed = Mismatch("argument", consumer, provider, what, not is_own, "", probe, is_own)
        return replace(missed, called_back=home is None)
    if keyword and (dropper := keyword_dropper(callee, keyword, site, owners)):
        return Mismatch("argument", stack.caller(dropper), dropper, what)
    if keyword and caller == OWN_CODE:
        return Mismatch("argument", OWN_CODE, NOBODY, what, firm=False)
    provider = definer(callee, site, owners, caller)
    if not provider and stack.raiser != caller:
        provider = stack.raiser
    # With no provider in sight, the function may be one that the user handed in.
    if is_package(caller) and (provider or keyword or stack.importer()):
        return Mismatch("argument", caller, provider, what, firm=bool(provider))
    return None


def _is_dropped(callee: str, keyword: str, stack: Stack) -> bool:
    return bool(keyword_dropper(callee, keyword, stack.last, stack.owners))


def _parties(
    found: Definition, user: str, stack: Stack
) -> tuple[str, str, Definition | None] | None:
    """The consumer and the provider, and the provider's definition if the fault is in that."""
    definers = stack.owners.definers
    assert definers
    bases = [base for base in definers.ancestors(found) if base.owner != found.owner]
    if found.owner == user:  # Its own class, so what it counts on is inherited.
        return (user, bases[0].owner, bases[0]) if bases else None
    if not is_package(user):
        return user, found.owner, found
    # A framework calls the class of a plug-in, which has not kept up.
    is_plug_in = any(base.owner == user for base in bases) or (
        not definers.uses(user, found.owner)
        and (stack.has(found.owner) or definers.uses(found.owner, user))
    )
    return (found.owner, user, None) if is_plug_in else (user, found.owner, found)


def _probe(home: Definition, callee: str, keyword: str, given: str | None) -> str:
    """A call that fits wherever the failed one would."""
    _, _, method = callee.partition(".")
    is_constructor = (method or callee).strip("_") in ("init", "new")
    name = home.dotted if is_constructor or not method else f"{home.dotted}.{method}"
    if keyword:
        return f"{name}(*_, {keyword}=_, **_)"
    return f"{name}({'_, ' * (int(given) - is_constructor)}**_)" if given else ""


def _unimplemented(match: re.Match[str], caller: str, stack: Stack) -> Mismatch | None:
    """The mismatch where a base class has an abstract method that a subclass does not know of."""
    definers, frames = stack.owners.definers, stack.down_to(stack.last)
    if definers is None:
        return None
    found = locate(match["abstract"], frames, stack.owners)
    among = (b.owner for b in definers.ancestors(found)) if found else None
    required = definers.requiring(match["method"], among or nearest_first(frames, stack.owners))
    consumer = found.owner if found else caller
    base = next((each for each in required if each.owner != consumer), None)
    if base is None:
        return None
    what, firm = f"{match['abstract']}() without {base.name}", is_package(consumer)
    return Mismatch(
        "argument", consumer, base.owner, what, firm, "", f"not {base.dotted}", not firm
    )


def _call_site(stack: Stack, keyword: str) -> tuple[Frame, str]:
    """The innermost frame that does more than hand its arguments on, as a decorator does."""
    for frame, owner in reversed(stack.owned):
        if _passes(keyword, frame.source) or not PASSES_ON.search(frame.source):
            return frame, owner
    return stack.last, stack.raiser


def _passes(keyword: str, source: str) -> bool:
    return bool(keyword and re.search(rf"\b{keyword} ?=", source))
