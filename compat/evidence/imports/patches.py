"""Find code that puts back what an import failure misses, where the linker does not follow."""

from __future__ import annotations

import re
from collections.abc import Iterable

from compat.evidence.imports.failures import ImportFailure
from compat.evidence.imports.own_files import OwnCode
from compat.evidence.imports.protobuf import BACKEND_VARIABLE, OLD_GENCODE
from compat.evidence.imports.values import Module
from compat.symbols.disk import Disk
from compat.symbols.source.summary import WRITES_CALLERS


class Patches:
    """Searches the modules that were linked, and the user's own files."""

    def __init__(self, modules: Iterable[Module], own: OwnCode, disk: Disk) -> None:
        self._disk, self._own = disk, own
        self._paths: dict[str | None, list[str]] = {}
        self._setters: dict[str | None, list[str]] = {}
        self._bound: dict[str, frozenset[str]] = {}
        for module in modules:
            self._bound[module.spec.name] = module.summary.bound if module.summary else frozenset()
            if module.summary and (
                module.summary.populated or WRITES_CALLERS in module.summary.traits
            ):
                self._setters.setdefault(module.spec.owner, []).append(module.spec.path)
            if module.spec.kind == "source":
                self._paths.setdefault(module.spec.owner, []).append(module.spec.path)
        self._found: dict[tuple[str | None, bytes], bool] = {}

    def restores(self, failure: ImportFailure) -> bool:
        """Whether some code supplies what the failure misses."""
        *_, parent, name = (re.escape(part.encode()) for part in ("", *failure.what.split(".")))
        if failure.kind == "name":
            anywhere = rb"(?<!self)(?<!cls)\.%b *=[^=]|setattr\([\w.]+, *[\"']%b[\"']" % (
                name,
                name,
            )
            at_home = rb"\b%b\.%b *=[^=]|setattr\([\w.]*%b, *[\"']%b[\"']" % ((parent, name) * 2)
            return (
                self._search(failure.consumer, name, anywhere)
                or self._search(failure.provider, name, at_home)
                or self._in_a_table(failure)
                or self._is_derived(failure)
            )
        if failure.kind in ("module", "absent"):
            whole = re.escape(failure.what.encode())
            aliased = rb"modules(?:\[|\.setdefault\()[\"']%b[\"'](?:\] *=[^=]|,)" % whole
            return any(self._search(o, name, aliased) for o in (failure.consumer, failure.provider))
        if failure.what == OLD_GENCODE:
            variable = BACKEND_VARIABLE.encode()
            return self._search(
                failure.consumer, variable, variable + rb"[\"'](?:\] *=|,) *[\"']python"
            )
        return False

    def _in_a_table(self, failure: ImportFailure) -> bool:
        """Whether a line quotes both a submodule and the name, in a file that sets such names."""
        *above, parent, name = (re.escape(part.encode()) for part in failure.what.split("."))
        row = re.compile(rb"""["'.]%b["'], *["']%b["']""" % (parent, name))
        sources = map(self._disk.read, self._setters.get(failure.provider, ()) if above else ())
        return any(source and row.search(source) for source in sources)

    def _is_derived(self, failure: ImportFailure) -> bool:
        """Whether a file that sets names may make this one of another: `ReadCsv` + `"Config"`."""
        module, _, name = failure.what.rpartition(".")
        stems = {own.replace("_", "").lower() for own in self._bound.get(module, ())}
        endings = [name[at:] for at in range(1, len(name) - 3) if name[:at].lower() in stems]
        if not endings:
            return False
        added = re.compile(rf"""["']({"|".join(endings)})["']""".encode())
        sources = map(self._disk.read, self._setters.get(failure.provider, ()))
        return any(source and added.search(source) for source in sources)

    def _search(self, owner: str | None, word: bytes, pattern: bytes) -> bool:
        if (owner, pattern) not in self._found:
            paths = self._paths.get(owner, ()) if owner else ()
            sources = (
                *self._own.texts_with(word.decode()),
                *filter(None, map(self._disk.read, paths)),
            )
            lines = (line for s in sources if word in s for line in s.splitlines() if word in line)
            self._found[owner, pattern] = any(re.search(pattern, line + b" ") for line in lines)
        return self._found[owner, pattern]
