"""With no rule: from an exception and its frames, tell who wanted what from whom."""

from __future__ import annotations

import re
from difflib import SequenceMatcher

from compat.tracebacks.calls import misfit_arguments, missing_member
from compat.tracebacks.definitions import definer, spelled_at
from compat.tracebacks.events import Event
from compat.tracebacks.owners import NOBODY, OWN_CODE, PYTHON, Owners, is_package
from compat.tracebacks.stack import Mismatch, MismatchKind, Stack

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
_PICKLED_CLASS = re.compile(
    r"Can't get attribute '(?P<name>[\w.]+)' on <module '(?P<module>[\w.]+)'"
)
_SYMBOL = re.compile(r"(?P<path>\S+\.(?:so|dylib)[.\d]*): undefined symbol: (?P<name>\w+)")
_MANGLED = re.compile(r"_Z[A-Z]{1,4}(\d\d?)")
_WITHDRAWN = re.compile(
    r"(?:(?P<name>[`'\"][\w.:]+[`'\"]|[\w.]+) (?:\w+ )?)?"
    r"(?:ha(?:s|ve) been|was|were|is|are) (?:deprecated and )?"
    r"(?:removed|moved|renamed|no longer|now a separate|split)"
)
_OF_VERSIONS = re.compile(
    r"requir|\bneeds?\b|compatib|support|upgrade|update|too (?:old|new)|at least|minimum|mismatch"
    r"|Conflict|must be|expected|install",
    re.IGNORECASE,
)
_VERSION = re.compile(r"\d\.\d|[<>=]=? ?\d|[Vv]ersion|\b[A-Z]\w+ \d\b")
_PYTHON_VERSION = re.compile(r"\bPython(?: version)?s? ?[<>=(]{0,3} ?[23]\.\d")
_SUGGESTION = re.compile(r"Did you mean:? '(\w+)'")
_CANNOT_BE_CODE = re.compile(r"OSError|IOError|AssertionError|SystemExit")
_TYPO_LIKENESS = 0.8


def find_mismatch(event: Event, owners: Owners) -> Mismatch | None:
    return _Reading(event, owners).mismatch()


class _Reading(Stack):
    """One exception, read in each of the ways in which a mismatch shows."""

    def mismatch(self) -> Mismatch | None:
        for read in (self._saved, self._imported_name, self._module, self._module_attribute):
            if found := read():
                return found
        if found := self._symbol() or missing_member(self) or misfit_arguments(self):
            return found
        if not self.event.exception:
            # The lines of a report have nothing to do with each other.
            lines = (Event(line, frames=self.event.frames) for line in self.head.split("\n"))
            guards = (_Reading(line, self.owners)._guard() for line in lines)
            return next(filter(None, guards), None)
        return self._withdrawn() or self._guard() or self._failed_import()

    def _lacking(self, kind: MismatchKind, provider: str, what: str) -> Mismatch:
        own_import = self.raiser == provider and self.last.source.startswith(("from ", "import "))
        consumer = provider if own_import and kind == "name" else self.caller(provider)
        name = what.rpartition(".")[2]
        hint = _SUGGESTION.search(self.head)
        meant = hint[1] if hint and consumer == OWN_CODE and _misspells(name, hint[1]) else ""
        return Mismatch(kind, consumer, provider, what, is_package(consumer), meant, probe=what)

    def _saved(self) -> Mismatch | None:
        """The mismatch where a pickle names a module or a class that a package no longer has."""
        if match := _PICKLED_CLASS.search(self.head):
            module, what = match["module"], f"{match['module']}.{match['name']}"
        elif self.is_unpickling() and (match := _MODULE.search(self.head)):
            module = what = match[1]
        else:
            return None
        provider = self.owners.of_module(module)
        if provider not in self.owners.target.packages:
            provider = self.owners.of_stem(module) or provider
        is_there = provider in self.owners.target.packages or "." in what
        if not (is_there and is_package(provider) and self.owners.named(provider)):
            return None
        probe = what if self.owners.of_module(module) == provider else ""
        return Mismatch("name", NOBODY, provider, what, probe=probe, saved=True)

    def _imported_name(self) -> Mismatch | None:
        if not (match := _IMPORTED_NAME.search(self.head)):
            return None
        stated = re.match(r"from (\w[\w.]*) import", self.last.source)
        module = match["module"] or (stated[1] if stated else "")
        provider = self.owners.of_module(module) if module else self.raiser
        if match["path"]:
            owner = self.owners.of_path(match["path"].replace("\\", "/"))
            provider = owner if owner != OWN_CODE or not self.has(provider) else provider
        elif match["partly"] and not self.has(provider):
            provider = OWN_CODE
        return self._lacking("name", provider, f"{module}.{match['name']}".lstrip("."))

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
            found = spelled_at(self.last, [self._qualifier(name)], self.owners)
            provider = next((each.owner for each in found), "") or (
                definer(module, self.last, self.owners) or provider
            )
        if match["partly"] and not self.has(provider):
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
        alias, dot, rest = what.partition(".")
        probe = f"{self.owners.matrix.symptoms.aliases.get(alias, alias)}.{rest}" if dot else ""
        return Mismatch("name", self.caller(provider), provider, what, probe=probe)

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
            consumer = demander or self.caller(consumer)
            versioned = _versioned(named, text, self.owners)
            consumer = consumer or (versioned if len(versioned) > 1 else named)[0]
        others = [name for name in named if not self.owners.same(name, consumer)]
        if not others and is_package(consumer) and self.importer() not in (consumer, NOBODY):
            return Mismatch("guard", self.importer(), consumer, "")
        if not others or not (about_import or _versioned(others, text, self.owners)):
            return None
        versioned = _versioned(others, text, self.owners)
        if not versioned and others[0] not in self.owners.target.packages:
            return Mismatch("module", consumer, others[0], others[0])
        return Mismatch("guard", consumer, (versioned or others)[0], "")

    def _failed_import(self) -> Mismatch | None:
        """The mismatch where an import failed, when only other packages had a say."""
        importer = self.importer()
        if not importer or _CANNOT_BE_CODE.search(self.event.exception):
            return None
        if "environ" in self.last.source:
            return None
        provider = self.raiser if self.raiser != importer else NOBODY
        in_text = self.owners.named_in(f"{self.last.source} {self.head}".replace(".", " ."))
        provider = provider or next((name for name in in_text if name != importer), NOBODY)
        provider = provider or (PYTHON if self.in_standard_library else NOBODY)
        return Mismatch("import", importer, provider, "", firm=False)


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
