"""The matrix: the bundled data and any folders laid over it, read only as far as it is asked."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

from compat.cache import file_identity
from compat.knowledge import tables, vendors
from compat.knowledge.files import MatrixError, bundled_folder, convert_rows, read_toml
from compat.knowledge.labels import label_facts, name_facts
from compat.knowledge.releases import ReleaseTable
from compat.knowledge.rows import BuildRow, Reader, facts_of, load_readers, load_rows
from compat.knowledge.rules import ANY_PACKAGE, Rule, load_rule
from compat.model.errors import CompatError
from compat.model.release import Release
from compat.model.target import Target
from compat.model.versions import normalize_name
from compat.schema import Violation, refuse_newer

SCHEMA = 2
_SECTIONS = ("rules", "facts", "releases", "readers")
T = TypeVar("T")


def _read_version(folder: Path) -> str | None:
    path = folder / "matrix.toml"
    if not path.exists():
        has_sections = any((folder / part).is_dir() for part in _SECTIONS)
        if not (has_sections or (folder / "images.toml").is_file()):
            problem = "holds no matrix.toml and no rules/" if folder.is_dir() else "no such folder"
            raise CompatError(f"--matrix {folder}: {problem}")
        return None
    header = read_toml(path)
    schema = header.get("schema")
    if not isinstance(schema, int):
        raise MatrixError(path, "`schema` must be a whole number")
    refuse_newer(str(path), "schema", schema, SCHEMA)
    return str(header["version"]) if "version" in header else None


class TopLevelFile(Generic[T]):
    """An attribute of Matrix that holds one file. Its tables are merged across the folders."""

    def __init__(self, kind: type[T]) -> None:
        self._kind = kind

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, matrix: Matrix, owner: type) -> T:
        merged: dict[str, Any] = {}
        for folder in matrix.folders:
            if (path := folder / f"{self._name}.toml").is_file():
                value, merged = convert_rows(read_toml(path), self._kind, path, matrix.skip, merged)
        vars(matrix)[self._name] = value
        return value


class Matrix:
    """Rules and facts. Of files with one path, that of the last folder counts."""

    calls = TopLevelFile(tables.Calls)
    cards = TopLevelFile(tables.Cards)
    codes = TopLevelFile(dict[str, tables.CodeMeaning])
    conda = TopLevelFile(tables.CondaNames)
    coverage = TopLevelFile(tables.Coverage)
    cuda = TopLevelFile(vendors.Cuda)
    families = TopLevelFile(tables.Families)
    images = TopLevelFile(tables.Images)
    imports = TopLevelFile(tables.Imports)
    interfaces = TopLevelFile(dict[str, tables.Dropped])
    ledger = TopLevelFile(tables.Ledger)
    models = TopLevelFile(tables.Models)
    providers = TopLevelFile(tables.Providers)
    rocm = TopLevelFile(vendors.Rocm)
    stdlib = TopLevelFile(tables.StdlibNames)
    symptoms = TopLevelFile(tables.Symptoms)
    venv = TopLevelFile(tables.NewVenv)

    def __init__(self, extra: Sequence[str | os.PathLike[str]] = (), *, rules: bool = True) -> None:
        self.folders = (bundled_folder(), *map(Path, extra))
        versions = filter(None, map(_read_version, self.folders))
        self.version = "+".join(dict.fromkeys(versions))
        self.skipped: list[str] = []  # `path: problem`, for each row that was left out.
        self._use_rules = rules
        self._memo: dict[tuple[str, str], Any] = {}

    @classmethod
    def load(cls, extra: Sequence[str | os.PathLike[str]] = ()) -> Matrix:
        """The matrix as commands use it, which `COMPAT_NO_RULES` empties of rules."""
        return cls(extra, rules=os.environ.get("COMPAT_NO_RULES", "") in ("", "0"))

    def remember(self, kind: str, key: str, compute: Callable[[], T]) -> T:
        """What is derived from the matrix alone, computed once."""
        if (kind, key) not in self._memo:
            self._memo[kind, key] = compute()
        value: T = self._memo[kind, key]
        return value

    def state(self) -> list[object]:
        """A value that changes whenever the matrix does."""

        def stat_all() -> list[object]:
            found = (os.walk(folder) for folder in self.folders)
            paths = (
                os.path.join(top, n) for walk in found for top, _, names in walk for n in names
            )
            return [self._use_rules, *((path, file_identity(path)) for path in paths)]

        return self.remember("state", "", stat_all)

    def entries(self, section: str) -> dict[str, list[Path]]:
        """What a section holds in each folder, by package name."""

        def scan() -> dict[str, list[Path]]:
            found: dict[str, list[Path]] = {}
            for folder in self.folders:
                if (folder / section).is_dir():
                    for name in sorted(os.listdir(folder / section)):
                        key = normalize_name(name.removesuffix(".toml"))
                        found.setdefault(key, []).append(folder / section / name)
            return found

        return self.remember("entries", section, scan)

    def files(self, section: str, package: str) -> list[Path]:
        """A package's TOML files in a section."""
        paths: dict[str, Path] = {}
        for entry in self.entries(section).get(package, ()):
            found = sorted(entry.iterdir()) if entry.is_dir() else [entry]
            paths |= {p.name: p for p in found if p.suffix == ".toml" and p.name[0] != "."}
        return list(paths.values())

    def skip(self, path: Path, violation: Violation) -> None:
        """Record that a row was left out."""
        if (problem := f"{path}: {violation}") not in self.skipped:
            self.skipped.append(problem)

    @cached_property
    def _families(self) -> dict[str, str]:
        families = self.families.families
        return {member: family for family, members in families.items() for member in members}

    def family(self, name: str) -> str:
        """`tensorflow` for `tensorflow-cpu`; most names are their own family."""
        return self._families.get(name, name)

    def is_framework(self, name: str) -> bool:
        """Whether people use a distribution's GPU backend themselves, and others extend it."""
        return self.family(name) in self.cuda.users.frameworks

    def members(self, name: str) -> tuple[str, ...]:
        """The distributions that a name in a rule stands for."""
        return self.families.families.get(name, (name,))

    def relatives(self, name: str) -> tuple[str, ...]:
        """Every distribution of the same code as this one, which is among them."""
        return self.members(self.family(name))

    def rivals(self, name: str) -> list[str]:
        """Those of its relatives that own the same files. A delegate is installed beside one."""
        return [member for member in self.relatives(name) if member not in self.families.delegates]

    def provider_of(self, module: str) -> str:
        """The distribution that usually provides a module, installed or not."""
        return self._known_provider(module) or normalize_name(module.partition(".")[0])

    def knows_provider(self, module: str) -> bool:
        """Whether `provider_of` is more than a guess from the module's name."""
        known = self._known_provider(module)
        return bool(known) or self.provider_of(module) in self.entries("releases")

    def is_front_door(self, module: str, name: str) -> bool:
        """Whether the module is the distribution's main import, and not a tool that it ships."""
        top, known = module.partition(".")[0], self.families.modules
        owners = known.get(module), known.get(top, normalize_name(top)), normalize_name(module)
        return self.family(name) in owners

    def is_well_known(self, name: str) -> bool:
        """Whether a distribution is one that the matrix names, and so is no stranger's."""
        return name in self.entries("releases") or name in self.remember(
            "providers", "", lambda: {*self._providers.values()}
        )

    def _known_provider(self, module: str) -> str | None:
        parts = module.split(".")
        prefixes = (".".join(parts[:length]) for length in range(len(parts), 0, -1))
        return next((self._providers[p] for p in prefixes if p in self._providers), None)

    @cached_property
    def _providers(self) -> dict[str, str]:
        """Map each module to its distribution.

        families.toml wins, then the distribution with the module's name.
        """
        pairs = [(m, name) for name, text in self.providers.modules.items() for m in text.split()]
        namesakes = {module: name for module, name in pairs if normalize_name(module) == name}
        return dict(pairs) | namesakes | self.families.modules

    def _of_family(self, section: str, name: str, load: Callable[[Path], Iterable[T]]) -> list[T]:
        def gather() -> list[T]:
            packages = dict.fromkeys((self.family(name), name))
            paths = (path for package in packages for path in self.files(section, package))
            return [item for path in paths for item in load(path)]

        return self.remember(section, name, gather)

    def _rules_in(self, name: str) -> list[Rule]:
        return self._of_family("rules", name, lambda p: [load_rule(p)]) if self._use_rules else []

    def rules_for(self, name: str) -> list[Rule]:
        """The rules in which this distribution may be the one that suffers."""
        return self._rules_in(name) + self._rules_in(ANY_PACKAGE)

    def all_rules(self) -> Iterator[Rule]:
        for package in self.entries("rules"):
            yield from (rule for rule in self._rules_in(package) if rule.package == package)

    def rule(self, code: str) -> Rule | None:
        """The rule behind a finding's code."""
        package = normalize_name(code.partition("/")[0])
        return next((r for r in self.rules_for(package) if r.code_for(package) == code), None)

    def reproduced(self, code: str) -> bool:
        """Whether the ledger says that the witness of this code ran as its rule claims."""
        return code in self.ledger.rules and self.ledger.rules[code].status == "reproduced"

    def rows(self, name: str) -> list[BuildRow]:
        return self._of_family("facts", name, self.load_rows)

    def has_any_fact(self, release: Release, keys: Collection[str]) -> bool:
        """Whether a build, or any row of its family, states one of those facts."""
        every = (release.facts, *(row.facts for row in self.rows(release.name)))
        return any(key in facts for facts in every for key in keys)

    def load_rows(self, path: Path) -> list[BuildRow]:
        """The rows of one file of facts."""

        def is_tested(key: str) -> bool:
            conditions = (c for rule in self.all_rules() for c in rule.packages)
            return any(key in (c.outside, *(test.key for test in c.facts)) for c in conditions)

        return list(load_rows(path, self.skip, is_tested))

    def readers(self, name: str) -> list[Reader]:
        return self._of_family("readers", name, lambda path: load_readers(path, self.skip))

    def releases(self, name: str) -> ReleaseTable:
        def load() -> ReleaseTable:
            paths = self.files("releases", name)
            return ReleaseTable(paths[-1] if paths else None, self.skip)

        return self.remember("releases", name, load)

    def with_facts(self, release: Release, target: Target) -> Release:
        """The release with the facts of its label and of the tables, below its own."""
        rows = self.rows(release.name)
        listed = {**self._stated(release, rows), **facts_of(rows, release, target)}
        return replace(release, facts={**listed, **release.facts}) if listed else release

    def _stated(self, release: Release, rows: list[BuildRow]) -> dict[str, Any]:
        """What a build's name and label say. Rows know better what a name stands for."""
        facts = name_facts(release.name)
        tabled = (row for row in rows if "cuda" in row.facts and row.read != "wheel")
        if facts and (any(tabled) or self.cuda.users.is_library(release.name)):
            facts = {}
        if release.variant:
            facts |= (labelled := label_facts(release.variant))
            needs_torch = any(re.match(r"torch\b[^-;]*$", line) for line in release.requires or ())
            is_for_torch = labelled.keys() & {"torch", "torch_range"}
            if is_for_torch or (needs_torch and "accelerator" in labelled):
                facts["extends"] = "torch"
            if is_for_torch:  # Only a package that is no use without its compiled part says so.
                facts["import_loads_extension"] = True
        return facts
