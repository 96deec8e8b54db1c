"""Which distribution defines a file, a module, or a name that comes without its module."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from compat.symbols.finder import Spec
from compat.symbols.lookup import Symbols

_MOST_HOPS = 8
_NOT_ITS_OWN = re.compile(r"(?:^|/)(?:tests?|_?vendor(?:ed)?|extern(?:als)?|third_party)/")
_BASE = re.compile(r"(?<![\w.=])[A-Za-z_][\w.]*(?![\w.]*\s*=)")


class Definition(NamedTuple):
    """A name, and where it comes from."""

    owner: str
    dotted: str  # As another distribution would spell it.
    file: str  # From the import root, with `/`.
    name: str  # In that file. Empty for the module itself.


class Definers:
    """Looks names up in a target's sources. Files are named as from the import root."""

    def __init__(self, symbols: Symbols) -> None:
        self._symbols, self._contents = symbols, symbols.contents
        self._text = lru_cache(maxsize=64)(self._read)

    @cached_property
    def _owners(self) -> dict[str, str]:
        """Of several that ship one file, it is the one that is named after it, or the largest."""
        by_size = sorted(self._contents.files.items(), key=lambda item: len(item[1]))
        pairs = [(file, name) for name, files in by_size for file in files]
        return dict(pairs) | {f: n for f, n in pairs if f.partition("/")[0] == n.replace("-", "_")}

    def of_file(self, file: str) -> str | None:
        return self._owners.get(file)

    def of_module(self, dotted: str) -> str | None:
        """The owner of a module, or of the innermost package above it that is there."""
        spec, rest = self._split(dotted)
        if spec and spec.kind == "namespace" and rest.startswith("_"):
            # No distribution would be named after a private module, so one of these dropped it.
            folder = f"{spec.name.replace('.', '/')}/_"
            return next(
                (name for file, name in self._owners.items() if file.startswith(folder)), None
            )
        return self._owner(spec) if spec else None

    def _owner(self, spec: Spec) -> str | None:
        return spec.owner and self._owners.get(self._contents.shown(spec.path), spec.owner)

    def of_stem(self, stem: str) -> str | None:
        """The one distribution with an inner module of that name, as compiled ones go by."""
        inner = re.compile(rf"/{re.escape(stem)}\.[\w.-]*(?:so|pyd)$")
        owners = {name for file, name in self._owners.items() if inner.search(file)}
        return owners.pop() if len(owners) == 1 else None

    def resolve(self, file: str, spelled: str, hops: int = _MOST_HOPS) -> Definition | None:
        """What a file means by a dotted name. None where that is Python's, or cannot be told."""
        owner, (root, dot, rest) = self._owners.get(file), spelled.partition(".")
        if owner is None or not hops:
            return None
        if imported := self._imports(file).get(root):
            spec, inside = self._split(imported + dot + rest)
            if spec is None or (provider := self._owner(spec)) is None:
                return None
            home = self._contents.shown(spec.path)
            found = self.resolve(home, inside, hops - 1) if inside else None
            found = found or Definition(provider, "", home, inside)
            is_entered_here = found.owner == provider
            return found._replace(dotted=imported + dot + rest) if is_entered_here else found
        name = re.escape(root)
        if alias := re.search(rf"^{name} *= *([A-Za-z_][\w.]*)", self._text(file), re.M):
            return self.resolve(file, alias[1], hops - 1)
        if re.search(rf"^\s*(?:class|(?:async )?def) {name}\b", self._text(file), re.M):
            return self._defined(file, spelled)
        return None

    def named(self, name: str, owners: Iterable[str]) -> Iterator[Definition]:
        """Each of those distributions' first class, or top-level function, of that name."""
        word = re.escape(name)
        found = self._search(name, rf"^(?:[ \t]*class|(?:async )?def) {word}\b", owners)
        return (self._defined(file, name) for file, _ in found)

    def requiring(self, method: str, owners: Iterable[str]) -> Iterator[Definition]:
        """Each of those distributions' first abstract method of that name."""
        pattern = rf"abstractmethod\s+(?:@.*\s+)*(?:async )?def {re.escape(method)}\b"
        for file, match in self._search(method, pattern, owners):
            for home in re.findall(r"^class (\w+)", match.string[: match.start()], re.M)[-1:]:
                yield self._defined(file, f"{home}.{method}")

    def ancestors(self, definition: Definition) -> Iterator[Definition]:
        """The base classes of a class, the nearest first."""
        queue = [definition]
        for current in queue:
            name = re.escape(current.name.partition(".")[0])
            pattern = rf"^\s*class {name}\b[^(:]*\(([^:]*)\)\s*:"
            header = re.search(pattern, self._text(current.file), re.M)
            for spelled in _BASE.findall(re.sub(r"\[.*?\]|#.*", "", header[1]) if header else ""):
                base = self.resolve(current.file, spelled)
                if base and base not in queue and len(queue) < 4 * _MOST_HOPS:
                    queue.append(base)
                    yield base

    def function_around(self, file: str, function: str, line: str) -> str:
        """The text of the function of that name which holds a line; empty if there is none."""
        pattern = rf"^([ \t]*)(?:async )?def {re.escape(function)}\(.*\n(?:(?:\1[ \t)].*)?\n)*"
        bodies = (match[0] for match in re.finditer(pattern, self._text(file), re.M))
        return next((body for body in bodies if line in body), "")

    def imported_by(self, file: str) -> list[str]:
        """The other distributions that a file imports."""
        found = (self.of_module(dotted) for dotted in self._imports(file).values())
        return [name for name in dict.fromkeys(found) if name and name != self._owners.get(file)]

    def uses(self, user: str, other: str) -> bool:
        """Whether one distribution imports another anywhere."""
        tops = {re.split(r"[/.]", file)[0] for file in self._contents.files.get(other, ())}
        return any(
            other in self.imported_by(file)
            for top in filter(str.isidentifier, tops)
            for file, _ in self._search(top, rf"^\s*(?:from|import) {top}\b", [user])
        )

    def _search(
        self, word: str, pattern: str, owners: Iterable[str]
    ) -> Iterator[tuple[str, re.Match[str]]]:
        compiled = re.compile(pattern, re.M)
        for owner in dict.fromkeys(owners):
            files = self._contents.files.get(owner, {})
            own = (file for file in files if not _NOT_ITS_OWN.search(file))
            for file in sorted(own, key=lambda file: file.count("/")):
                if word in (text := self._read(file)) and (match := compiled.search(text)):
                    yield file, match
                    break

    def _defined(self, file: str, name: str) -> Definition:
        """It is spelled by the outermost package that has it, which outlasts a move of files."""
        parts, first = _module_of(file).split("."), name.partition(".")[0]
        modules = (".".join(parts[:length]) for length in range(1, len(parts)))
        public = next((m for m in modules if self._symbols.defines(f"{m}.{first}")), None)
        return Definition(self._owners[file], f"{public or _module_of(file)}.{name}", file, name)

    def _imports(self, file: str) -> dict[str, str]:
        """The full dotted name behind each name that a file imports."""
        spec = self._symbols.finder.find(_module_of(file))
        if spec is None or spec.kind != "source":
            return {}
        return {
            name: ".".join(filter(None, (module, origin.name)))
            for name, origin in self._symbols.sources.imported_names(spec.path).items()
            if (module := spec.absolute(origin.level, origin.module))
        }

    def _split(self, dotted: str) -> tuple[Spec | None, str]:
        """The longest start of a dotted name that is a module, and the rest."""
        parts, found, depth = dotted.split("."), None, 0
        while depth < len(parts) and (
            spec := self._symbols.finder.find(".".join(parts[: depth + 1]))
        ):
            found, depth = spec, depth + 1
        return found, ".".join(parts[depth:])

    def _read(self, file: str) -> str:
        path = self._contents.files.get(self._owners.get(file, ""), {}).get(file)
        source = self._contents.disk.read(path) if path and file.endswith(".py") else None
        return (source or b"").decode(errors="replace")


def _module_of(file: str) -> str:
    return file.partition(".")[0].removesuffix("/__init__").replace("/", ".")
