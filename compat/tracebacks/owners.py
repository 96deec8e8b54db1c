"""Whose file, module or name is this?"""

from __future__ import annotations

import re
import sys
from functools import cached_property
from typing import TYPE_CHECKING

from compat.knowledge.matrix import Matrix
from compat.model.target import Target
from compat.model.versions import normalize_name
from compat.tracebacks.events import Event, Frame

if TYPE_CHECKING:
    from compat.symbols.definers import Definers

PYTHON = "python"
OWN_CODE = "your code"  # No distribution has a space in its name.
NOBODY = ""

_SITE = re.compile(r".*(?:(?:site|dist)-packages|__pypackages__/[\d.]+/lib)/(?:[^/]+\.egg/)?(.+)")
_STDLIB = re.compile(
    r"(?i)/lib(?:64)?/python[\d.]+t?/|(?-i:/[Ll]ib/(?=[a-z_]))|^<frozen |python\d+\.zip"
)
# A checkout that is installed in place, or a path that the reporter shortened.
_CHECKOUT = re.compile(r"(?i)(?:/(\w+)(?=/\1/)|/src|^<\w+>|\.\.\.|\u2026)/(\w+(?:/.*|\.\S*so))")
# Code that a library writes as it runs, and the standard library's own.
_GENERATED = re.compile(
    r"<(?!string>|stdin>|ipython|python-input|console>|command-).*>$|.*/__autograph_"
)
_DECORATION = re.compile(r"^(?:python|py|scikit|sk)|(?:python|py|binary|headless|[cg]pu|cu\d+)$")
_WORD = re.compile(r"(?<![\w/\\.-])[A-Za-z][\w-]{1,60}")
_DOTTED_WORD = re.compile(r"(?<![\w/\\.-])[A-Za-z]\w{1,60}\.\w{1,60}")
_USUAL_FOLDERS = ("datasets", "evaluate", "models", "tests", "utils")
_NAMESPACE_DEPTH = 3


def _bare(name: str) -> str:
    return re.sub(r"[-_.]", "", name).lower()


class Owners:
    """Distributions for what a log names, preferring those that the target has."""

    def __init__(self, target: Target, matrix: Matrix, definers: Definers | None = None) -> None:
        self.target, self.matrix, self.definers = target, matrix, definers
        self._modules: dict[str, str] = {}

    def of_frame(self, frame: Frame) -> str:
        """A distribution, PYTHON, OWN_CODE, or NOBODY where the path does not tell."""
        if frame.function.startswith("init "):  # Cython names the module that it is loading.
            return self.of_module(frame.function.removeprefix("init "))
        if not _SITE.match(frame.path) and frame.path.endswith((".pyx", ".pxd", ".pxi")):
            first = (frame.function if "." in frame.function else frame.path).replace("/", ".")
            return self.named(first.partition(".")[0]) or NOBODY
        return self.of_path(frame.path)

    def file_of(self, path: str) -> str | None:
        """A path from its import root, if it is that of one of the target's files."""
        if self.definers is None:
            return None
        if inside := _SITE.match(path):
            return inside[1] if self.definers.of_file(inside[1]) else None
        # A checkout, a bundle or a shortened path. A script's name alone proves nothing.
        parts = path.split("/")
        tails = ("/".join(parts[start:]) for start in range(len(parts) - 1))
        is_standard = _STDLIB.search(path)
        return None if is_standard else next(filter(self.definers.of_file, tails), None)

    def of_path(self, path: str) -> str:
        if self.definers and (owner := self.definers.of_file(self.file_of(path) or "")):
            return owner
        if inside := _SITE.match(path):
            folders, _, file = inside[1].rpartition("/")
            return self.of_module(folders.replace("/", ".") or file.partition(".")[0])
        if standard := _STDLIB.search(path):
            first = re.split(r"[/.>]", path[standard.end() :].lstrip("/"))[0]
            if path.startswith("<") or self.is_standard(first) or first == "lib-dynload":
                return PYTHON
        if _GENERATED.match(path):
            return NOBODY
        checkout = _CHECKOUT.search(path)
        found = checkout and self.named(re.split(r"[/.]", checkout[2])[0])
        first, *others = path.split("/")  # As pytest shortens it, or a reporter did.
        return found or (len(others) > 0 and self._listed(first)) or OWN_CODE

    def _listed(self, folder: str) -> str | None:
        """The target's package that a folder is named after, unless a project's often is too."""
        return None if folder in _USUAL_FOLDERS else self._by_spelling.get(_bare(folder))

    def of_stem(self, module: str) -> str | None:
        """The package of which a compiled module that goes by its last name is part."""
        known = self.matrix.symptoms.aliases.get(module)
        return (self.definers and self.definers.of_stem(module)) or known

    def in_frames(self, event: Event) -> list[str]:
        """The distributions that an event's frames are in, innermost first."""
        return list(dict.fromkeys(filter(is_package, map(self.of_frame, reversed(event.frames)))))

    def of_module(self, module: str) -> str:
        """The provider of a module, installed or not."""
        if module not in self._modules:
            self._modules[module] = self._find_provider(module)
        return self._modules[module]

    def _find_provider(self, module: str) -> str:
        parts = module.split(".")
        usual = self.matrix.provider_of(module)
        if self.is_standard(parts[0]):
            return PYTHON
        if self.definers and (owner := self.definers.of_module(module)):
            return owner
        if found := self.present(usual) or self._by_spelling.get(_bare(parts[0])):
            return found
        for length in range(_NAMESPACE_DEPTH, 1, -1):  # `zope.interface`
            if (name := normalize_name("-".join(parts[:length]))) in self.target.packages:
                return name
        if found := self._by_files.get(parts[0]):
            return found
        # `flash_attn_2_cuda`, `_cffi_backend`: a package's own compiled module or second folder.
        stem = re.sub(r"(?:_\d+)?_(?:cuda|C|core|backend|ext)$|^_|\.libs$", "", parts[0])
        return (stem != parts[0] and self.named(stem)) or usual

    def present(self, name: str) -> str | None:
        """The target's member of a family."""
        members = (name, *self.matrix.relatives(name))
        return next((member for member in members if member in self.target.packages), None)

    def named(self, word: str) -> str | None:
        """The distribution that a word names, if the target or the matrix knows one."""
        name = self.matrix.symptoms.aliases.get(word.lower())
        name = name or self.matrix.provider_of(word)
        if found := self.present(name) or self._by_spelling.get(_bare(word)):
            return found
        covered = (name in self.matrix.entries(part) for part in ("releases", "rules"))
        return name if name != "any" and any(covered) else None

    def named_in(self, text: str) -> list[str]:
        """The distributions that a text names outside paths, in its order."""
        names = [self.named(word.rstrip("-")) for word in _WORD.findall(text)]
        names += (self.present(normalize_name(word)) for word in _DOTTED_WORD.findall(text))
        return list(dict.fromkeys(filter(None, names)))

    def same(self, first: str, second: str) -> bool:
        return self.matrix.family(first) == self.matrix.family(second)

    def is_standard(self, module: str) -> bool:
        """Whether any Python has had this top-level module."""
        return module in sys.stdlib_module_names or module in self._other_pythons

    @cached_property
    def _other_pythons(self) -> frozenset[str]:
        return frozenset(self.matrix.symptoms.standard_modules)

    @cached_property
    def _by_spelling(self) -> dict[str, str]:
        """`pyyaml` by `yaml`, `scikit-optimize` by `optimize` no less than by its own name."""
        names = {_bare(name): name for name in self.target.packages}
        stems = {_DECORATION.sub("", bare): name for bare, name in names.items()}
        short = {f"sk{bare[6:]}": name for bare, name in names.items() if bare[:6] == "scikit"}
        return {stem: n for stem, n in stems.items() if not n.startswith("scikit")} | short | names

    @cached_property
    def _by_files(self) -> dict[str, str]:
        from compat.installed.records import owned_files

        return {
            re.split(r"[/.]", path)[0]: release.name
            for release in self.target.packages.values()
            if release.installation
            for path in owned_files(release.installation)
        }


def is_package(owner: str) -> bool:
    return owner not in (PYTHON, OWN_CODE, NOBODY)
