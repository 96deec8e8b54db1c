"""A rule file: one claim that some versions do not work together."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any, Literal

from packaging.specifiers import SpecifierSet

from compat.knowledge.files import MatrixError, read_toml
from compat.model.constraint import FactTest, Severity
from compat.model.machine import MACHINE_VERSIONS
from compat.model.remedy import Bounds, Remedy
from compat.model.target import Platform
from compat.model.versions import ANY_VERSION, normalize_name
from compat.schema import SchemaError, Strings, Table, Text, convert

ANY_PACKAGE = "any"
_BOUNDS = re.compile(r" ?([\w-]+)((?:,?[<>=!]=?[\d.]*\d)+)")


class PackageCondition(Table, frozen=True):
    """One entry of `[when.packages]`."""

    name: str
    versions: SpecifierSet = ANY_VERSION
    facts: tuple[FactTest, ...] = ()
    outside: str | None = None  # The fact of the rule's own package that holds the allowed range.


class When(Table, frozen=True):
    """The conditions under which the environment is broken."""

    packages: dict[str, PackageCondition]
    absent: Strings = ()
    python: SpecifierSet | None = None
    driver: SpecifierSet | None = None
    cuda: SpecifierSet | None = None
    cudnn: SpecifierSet | None = None
    rocm: SpecifierSet | None = None
    glibc: SpecifierSet | None = None
    platforms: tuple[Platform, ...] = ()
    needs: tuple[Literal["gpu"], ...] = ()
    workload: Strings = ()  # Patterns in a log that show what the work does.

    @property
    def versions(self) -> dict[str, SpecifierSet]:
        """The ranges of Python and of the machine's parts that it states."""
        ranges = {name: getattr(self, name) for name in ("python", *MACHINE_VERSIONS)}
        return {name: versions for name, versions in ranges.items() if versions is not None}


class SizeLimit(Table, frozen=True):
    """The largest tensor that is safe."""

    elements: int
    always: bool = False  # Worth a note even where no need reaches it.


class StatedRemedy(Table, frozen=True):
    """Versions that were seen to work, in the order in which they are printed, and a remark."""

    packages: dict[str, str] = {}
    note: str = ""

    def __post_init__(self) -> None:
        self.as_remedy()  # Raises ValueError for a range that is none.

    def __str__(self) -> str:
        return ", ".join(filter(None, (" ".join(map("".join, self.packages.items())), self.note)))

    def as_remedy(self) -> Remedy:
        return Remedy(self.note, bounds=tuple(Bounds.of(*item) for item in self.packages.items()))


class Witness(Table, frozen=True):
    """Real installs on both sides of each boundary."""

    python: Text
    run: str = ""  # Python source.
    as_of: str | None = None
    package: str | None = None  # For a rule about any package, the one that this witness shows.
    fails: tuple[Strings, ...] = ()  # A pin `python==3.12` overrides `python`.
    passes: tuple[Strings, ...] = ()
    command: str = ""  # In place of `run`: a line of the shell, for a project's own folder.

    def __post_init__(self) -> None:
        if bool(self.run.strip()) == bool(self.command.strip()):
            raise ValueError("needs either `run` or `command`")


class Rule(Table, frozen=True, rename={"symptoms": "symptom", "witnesses": "witness"}):
    """One rule. docs/matrix-format.md gives the meaning of each key."""

    code: str
    title: Text
    severity: Severity
    why: Text
    when: When
    symptoms: Strings = ()
    context: Strings = ()
    vague: bool = False
    sources: Strings = ()
    cause: str = ""
    advice: Strings = ()
    remedies: tuple[StatedRemedy, ...] | None = None  # In place of those that would be derived.
    subjects: Strings = ()
    unless: Strings = ()  # Beside one of these another rule applies. Adding one is no remedy.
    limit: SizeLimit | None = None
    witnesses: tuple[Witness, ...] = ()

    def __post_init__(self) -> None:
        if not self.packages or self.packages[0].name != self.package:
            raise ValueError(f"when.packages must start with {self.package}, the rule's folder")

    @property
    def packages(self) -> tuple[PackageCondition, ...]:
        return tuple(self.when.packages.values())

    @property
    def package(self) -> str:
        return self.code.partition("/")[0]

    @property
    def slug(self) -> str:
        return self.code.partition("/")[2]

    @property
    def tested_facts(self) -> list[str]:
        """The keys of the facts of its own package that it tests."""
        ranges = (condition.outside for condition in self.packages if condition.outside)
        return [*(test.key for test in self.packages[0].facts), *ranges]

    def code_for(self, package: str) -> str:
        """The code of this rule's finding about a package."""
        return f"{package}/{self.slug}" if self.package == ANY_PACKAGE else self.code


def load_rule(path: Path) -> Rule:
    """Read `rules/<package>/<slug>.toml`, or raise MatrixError with all its problems."""
    data = read_toml(path) | {"code": f"{normalize_name(path.parent.name)}/{path.stem}"}
    if isinstance(when := data.get("when"), dict):
        if isinstance(packages := when.get("packages"), dict):
            when["packages"] = {name: _condition(name, value) for name, value in packages.items()}
        if data.pop("only_in_logs", False):
            _upgrade_log_rule(data)
    try:
        return convert(data, Rule)
    except SchemaError as error:
        raise MatrixError(path, *map(str, error.violations)) from error


def _condition(name: str, value: object) -> dict[str, Any]:
    """Spell out an entry of `[when.packages]`, where every key but two names a fact."""
    stated = dict(value) if isinstance(value, dict) else {"versions": value}
    known = {key: stated.pop(key) for key in ("versions", "outside") if key in stated}
    facts = [{"key": key, "values": values} for key, values in stated.items()]
    return {"name": normalize_name(name), **known, "facts": facts}


def _upgrade_log_rule(data: dict[str, Any]) -> None:
    """Rewrite schema 1's `only_in_logs = true`, whose advice began with its requirements."""
    data["when"]["workload"] = data.pop("context", None) or data.get("symptom", [])
    data["vague"], data["remedies"] = True, []
    advice = data.pop("advice", [])
    for text in map(str, advice if isinstance(advice, list) else [advice]):
        packages = {}
        while match := _BOUNDS.match(text):
            packages[match[1]], text = match[2], text[match.end() :]
        data["remedies"].append({"packages": packages, "note": text.lstrip(", ")})
