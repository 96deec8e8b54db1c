"""With no rule: from an exception and its frames, tell who wanted what from whom."""

from __future__ import annotations

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

from compat.tracebacks.definitions import definer, keyword_dropper, member_dropper
from compat.tracebacks.events import Event, Frame
from compat.tracebacks.owners import NOBODY, OWN_CODE, PYTHON, Owners, is_package

MismatchKind = Literal["name", "module", "argument", "symbol", "guard", "import"]

_Q = "['\"`]?"
_IMPORTED_NAME = re.compile(
    rf"cannot import name {_Q}(?P<name>\w+){_Q}"
    rf"(?: from (?P<partly>partially initialized module )?{_Q}(?P<module>[\w.]+){_Q}"
    r"(?: \((?P<path>[^()]*[/\\][^()]*)\))?)?"
)
_MODULE = re.compile(rf"No module named {_Q}([\w.]*\w)")
_UNLISTED = re.compile(
    r"No package metadata was found for ([\w.-]+)|'([\w.-]+)[^']*' distribution was"
)
_MODULE_ATTRIBUTE = re.compile(
    rf"(?P<partly>partially initialized )?[Mm]odule {_Q}(?P<module>[\w.]+){_Q}(?: from \S+)?"
    rf" has no attribute {_Q}(?P<name>\w+)|'module' object has no attribute '(?P<old>\w+)"
)
_MEMBER = re.compile(r"'(?P<type>[\w.]+)'(?: object)? has no attribute '(?P<name>\w+)'")
_ARGUMENT = re.compile(
    r"(?P<callee>[\w.<>]+)\(\) (?:got an unexpected keyword argument '(?P<name>\w+)'"
    r"|got multiple values for|missing \d+ required|takes (?:\w+ ){1,6}arguments?)"
    r"|'(?P<keyword>\w+)' is an invalid keyword argument"
    r"|Can't instantiate abstract class (?P<abstract>\w+)"
)
_SYMBOL = re.compile(r"(?P<path>\S+\.(?:so|dylib)[.\d]*): undefined symbol: (?P<name>\w+)")
_MANGLED = re.compile(r"_Z[A-Z]{1,4}(\d\d?)")
_WITHDRAWN = re.compile(
    r"(?:(?P<name>[`'\"][\w.:]+[`'\"]|[\w.]+) (?:\w+ )?)?"
    r"(?:ha(?:s|ve) been|was|were|is|are) (?:deprecated and )?(?:removed|moved|renamed|no longer)"
)
_OF_VERSIONS = re.compile(
    r"requir|\bneeds?\b|compatib|support|upgrade|update|too (?:old|new)|at least|minimum|mismatch"
    r"|Conflict|must be|expected|install",
    re.IGNORECASE,
)
_VERSION = re.compile(r"\d\.\d|[<>=]=? ?\d|[Vv]ersion|\b[A-Z]\w+ \d\b")
_PYTHON_VERSION = re.compile(r"\bPython(?: version)?s? ?[<>=(]{0,3} ?[23]\.\d")
_SUGGESTION = re.compile(r"Did you mean:? '(\w+)'")
_PASSES_ON = re.compile(r"\*\*?\w*(?:args|kw\w*)\b|^raise\b")
_CANNOT_BE_CODE = re.compile(r"OSError|IOError|AssertionError|SystemExit")
_HEAD_LINES = 3
_TYPO_LIKENESS = 0.8


@dataclass(frozen=True)
class Mismatch:
    """Something that one piece of code expected of another, and did not get."""

    kind: MismatchKind
    consumer: str  # A distribution or OWN_CODE; NOBODY where there are no frames.
    provider: str  # A distribution, PYTHON or OWN_CODE; NOBODY where nothing shows it.
    what: str
    firm: bool = True  # Bad data or a slip could not have given the same message.
    meant: str = ""  # The name of which `what` looks like a misspelling.


def find_mismatch(event: Event, owners: Owners) -> Mismatch | None:
    return _Reading(event, owners).mismatch()


class _Reading:
    """One exception, read in each of the ways in which a mismatch shows."""

    def __init__(self, event: Event, owners: Owners) -> None:
        self.event, self.owners = event, owners
        lines = [line for line in event.message.split("\n") if line]
        self.head = " ".join(lines[:_HEAD_LINES]) if event.exception else event.message
        frames = [(frame, self.owners.of_frame(frame)) for frame in event.frames]
        self.stack = [(frame, owner) for frame, owner in frames if owner not in (PYTHON, NOBODY)]
        self.in_standard_library = bool(frames) and frames[-1][1] == PYTHON
        self.last, self.raiser = self.stack[-1] if self.stack else (Frame(""), NOBODY)

    def mismatch(self) -> Mismatch | None:
        readings = (self._imported_name, self._module, self._module_attribute, self._symbol)
        for read in (*readings, self._member, self._argument):
            if found := read():
                return found
        if not self.event.exception:
            return self._guard()
        return self._withdrawn() or self._guard() or self._failed_import()

    def _caller(self, provider: str) -> str:
        """The owner of the innermost frame that is not the provider's."""
        outside = (o for _, o in reversed(self.stack) if not self.owners.same(o, provider))
        return next(outside, NOBODY)

    def _importer(self) -> str:
        """The innermost package that was being imported, and so had none of the user's data."""
        for frame, owner in reversed(self.stack):
            if owner == OWN_CODE:
                break
            if _is_top_level(frame):
                return owner
        return NOBODY

    def _lacking(self, kind: MismatchKind, provider: str, what: str) -> Mismatch:
        own_import = self.raiser == provider and self.last.source.startswith(("from ", "import "))
        consumer = provider if own_import and kind == "name" else self._caller(provider)
        name = what.rpartition(".")[2]
        hint = _SUGGESTION.search(self.head)
        meant = hint[1] if hint and consumer == OWN_CODE and _misspells(name, hint[1]) else ""
        return Mismatch(kind, consumer, provider, what, is_package(consumer), meant)

    def _imported_name(self) -> Mismatch | None:
        if not (match := _IMPORTED_NAME.search(self.head)):
            return None
        stated = re.match(r"from (\w[\w.]*) import", self.last.source)
        module = match["module"] or (stated[1] if stated else "")
        provider = self.owners.of_module(module) if module else self.raiser
        if match["path"]:
            owner = self.owners.of_path(match["path"].replace("\\", "/"))
            provider = owner if owner != OWN_CODE or not self._in_stack(provider) else provider
        elif match["partly"] and not self._in_stack(provider):
            provider = OWN_CODE
        return self._lacking("name", provider, f"{module}.{match['name']}".lstrip("."))

    def _in_stack(self, provider: str) -> bool:
        return any(owner == provider for _, owner in self.stack)

    def _module(self) -> Mismatch | None:
        match = _MODULE.search(self.head) or _UNLISTED.search(self.head)
        if not match:
            return None
        module = match[match.lastindex or 0]
        stated = re.match(r"(?:from|import) (\w[\w.]*)", self.last.source)
        if stated and stated[1].endswith(f".{module}"):  # Python 2 gives only the missing part.
            module = stated[1]
        longer = stated[1] if stated and stated[1].startswith(f"{module}.") else module
        provider = self.owners.of_module(longer)
        if provider.startswith("-"):  # A private module that nobody is known for is the importer's.
            return Mismatch("module", self.raiser, self.raiser, module, firm=False)
        return self._lacking("module", provider, module)

    def _module_attribute(self) -> Mismatch | None:
        if not (match := _MODULE_ATTRIBUTE.search(self.head)):
            return None
        name = match["name"] or match["old"]
        module = match["module"] or self._qualifier(name)
        if not module:
            return None
        provider = self.owners.named(module) or self.owners.of_module(module)
        if provider not in self.owners.target.packages and self.raiser != provider:
            # A compiled module may go by a short name: `module 'lib' has no attribute`.
            provider = definer(module, self.last, self.owners) or provider
        if match["partly"] and not self._in_stack(provider):
            provider = OWN_CODE
        return self._lacking("name", provider, f"{module}.{name}")

    def _qualifier(self, name: str) -> str:
        """`np` where the source line has `np.linalg.name`."""
        match = re.search(rf"(?<![\w.])(\w+)(?:\.\w+)*\.{re.escape(name)}\b", self.last.source)
        return match[1] if match else ""

    def _symbol(self) -> Mismatch | None:
        if not (match := _SYMBOL.search(self.head)):
            return None
        owner = self.owners.of_path(match["path"])
        mangled = _MANGLED.match(match["name"])
        scope = match["name"][mangled.end() :][: int(mangled[1])] if mangled else ""
        provider = self.owners.named(scope or match["name"].partition("_")[0]) or NOBODY
        consumer = owner if is_package(owner) else self.raiser
        if not provider and is_package(self.raiser) and self.raiser != consumer:
            provider = self.raiser  # It was loading the other's plug-in.
        return Mismatch("symbol", consumer, provider, match["name"])

    def _member(self) -> Mismatch | None:
        if not (match := _MEMBER.search(self.head)):
            return None
        kind, name = match["type"], match["name"]
        what = f"{kind.rpartition('.')[2]}.{name}"
        looked_up = self.last.function.strip("_").startswith("getattr") and is_package(self.raiser)
        provider = self.raiser if looked_up else definer(kind, self.last, self.owners)
        dropper = member_dropper(kind, name, self.owners)
        if dropper and provider in (dropper, NOBODY):
            return Mismatch("name", self._caller(dropper), dropper, what)
        consumer = self._caller(provider)
        if provider == PYTHON or not is_package(consumer):
            return None
        # At any other time the object may be one that the user passed in by mistake.
        firm = bool(self._importer()) or ("." not in kind and self.owners.named(kind) == provider)
        held = name.startswith("_") or re.search(rf"\bself(?:\.\w+)*\.{name}\b", self.last.source)
        if firm or (held and provider):
            return Mismatch("name", consumer, provider, what, firm)
        return None

    def _argument(self) -> Mismatch | None:
        if not (match := _ARGUMENT.search(self.head)):
            return None
        callee = match["callee"] or match["abstract"] or ""
        keyword = match["name"] or match["keyword"] or ""
        what = f"{callee}({keyword}=...)" if keyword else f"{callee}()"
        site, caller = self._call_site(keyword)
        if keyword and (dropper := keyword_dropper(callee, keyword, site, self.owners)):
            return Mismatch("argument", self._caller(dropper), dropper, what)
        own = (frame.source for frame, owner in self.stack if owner == OWN_CODE)
        if keyword and (caller == OWN_CODE or any(_passes(keyword, source) for source in own)):
            return Mismatch("argument", OWN_CODE, NOBODY, what, firm=False)
        provider = definer(callee, site, self.owners, caller)
        if not provider and self.raiser != caller:
            provider = self.raiser
        # With no provider in sight, the function may be one that the user handed in.
        if is_package(caller) and (provider or keyword or self._importer()):
            return Mismatch("argument", caller, provider, what, firm=bool(provider))
        return None

    def _call_site(self, keyword: str) -> tuple[Frame, str]:
        """The innermost frame that does more than hand its arguments on, as a decorator does."""
        for frame, owner in reversed(self.stack):
            if _passes(keyword, frame.source) or not _PASSES_ON.search(frame.source):
                return frame, owner
        return self.last, self.raiser

    def _withdrawn(self) -> Mismatch | None:
        """The mismatch where the provider says itself that something is gone."""
        match = _WITHDRAWN.search(self.head)
        if not match or self.raiser == OWN_CODE:
            return None
        provider = self.raiser or next(iter(self.owners.named_in(self.head)), NOBODY)
        says_when = _VERSION.search(self.head) or re.search("Import|Attribute", self.head)
        if not provider or not says_when:
            return None
        what = (match["name"] or "something").strip("`'\"")
        return Mismatch("name", self._caller(provider), provider, what)

    def _guard(self) -> Mismatch | None:
        """The mismatch where a package checks another's version or presence, and says so."""
        about_import = re.search("Import|ModuleNotFound|Dependency", self.event.exception)
        if not _OF_VERSIONS.search(self.head) or not (about_import or _VERSION.search(self.head)):
            return None
        text = self.head.removeprefix(self.event.exception)
        named = self.owners.named_in(text) + ([PYTHON] if _PYTHON_VERSION.search(text) else [])
        consumer = self.raiser
        if consumer not in named and len(named) > 1 and (not consumer or "Conflict" in self.head):
            demands = re.search(r"([\w.-]+)(?: [\d.]+)? (?:requires|needs)|\{'([\w.-]+)'\}", text)
            demander = demands and self.owners.named(demands[1] or demands[2])
            consumer = demander or self._caller(consumer)
            versioned = _versioned(named, text, self.owners)
            consumer = consumer or (versioned if len(versioned) > 1 else named)[0]
        others = [name for name in named if not self.owners.same(name, consumer)]
        if not others and is_package(consumer) and self._importer() not in (consumer, NOBODY):
            return Mismatch("guard", self._importer(), consumer, "")
        if not others or not (about_import or _versioned(others, text, self.owners)):
            return None
        versioned = _versioned(others, text, self.owners)
        if not versioned and others[0] not in self.owners.target.packages:
            return Mismatch("module", consumer, others[0], others[0])
        return Mismatch("guard", consumer, (versioned or others)[0], "")

    def _failed_import(self) -> Mismatch | None:
        """The mismatch where an import failed, when only other packages had a say."""
        importer = self._importer()
        if not importer or _CANNOT_BE_CODE.search(self.event.exception):
            return None
        if "environ" in self.last.source:
            return None
        provider = self.raiser if self.raiser != importer else NOBODY
        in_text = self.owners.named_in(f"{self.last.source} {self.head}".replace(".", " ."))
        provider = provider or next((name for name in in_text if name != importer), NOBODY)
        provider = provider or (PYTHON if self.in_standard_library else NOBODY)
        return Mismatch("import", importer, provider, "", firm=False)


def _passes(keyword: str, source: str) -> bool:
    return bool(keyword and re.search(rf"\b{keyword} ?=", source))


def _is_top_level(frame: Frame) -> bool:
    return not frame.function or frame.function.startswith("init ")


def _versioned(names: list[str], text: str, owners: Owners) -> list[str]:
    """Those of the names that the text gives with a version."""
    words = re.findall(
        r"([A-Za-z][\w-]*)\W{0,3}(?:is |of )?(?:[Vv]ersions?:? )?[<>=~!(v ]*\d", text
    )
    words += re.findall(r"[Vv]ersion\W{0,3}(?:[\d.]+\W{0,2} (?:or \w+ )?)?of \W?([\w-]+)", text)
    words += re.findall(r"([A-Za-z][\w-]*)\W? (?:\w+ )?[Vv]ersion", text)
    found = {PYTHON if word == "Python" else owners.named(word) for word in words}
    return [name for name in names if name in found]


def _misspells(name: str, other: str) -> bool:
    """Whether a name is a typo: `zerros` for `zeros`, but not `bool8` or `_trapz`."""
    first, second = name.strip("_"), other.strip("_")
    shorter, longer = sorted((first, second), key=len)
    added = longer.removeprefix(shorter)
    if added != longer and not (len(added) == 1 and added.isalpha()):
        return False
    return SequenceMatcher(None, first, second).ratio() >= _TYPO_LIKENESS
