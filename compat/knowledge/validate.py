"""Check every file of a matrix against the schema, and its rules and facts against each other."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import product
from pathlib import Path

from compat.knowledge.facts import BuildFacts
from compat.knowledge.files import MatrixError, bundled_folder, pattern_problem, read_toml
from compat.knowledge.matrix import Matrix, TopLevelFile
from compat.knowledge.releases import ReleaseTable
from compat.knowledge.rows import load_readers
from compat.knowledge.rules import ANY_PACKAGE, load_rule
from compat.knowledge.tables import Symptom
from compat.model.constraint import PLACEHOLDER
from compat.model.versions import normalize_name, parse_requirement, parse_specifier, parse_version

_SECTIONS = ("rules/*/*.toml", "facts/*/*.toml", "readers/**/*.toml", "releases/*.toml")
_TABLES = [name for name, value in vars(Matrix).items() if isinstance(value, TopLevelFile)]
_OTHER_FILES = ("matrix", "guards")  # Schema 1 kept a script's settings in guards.toml.


def check_schema(matrix: Matrix, folders: Iterable[Path]) -> None:
    """Read every file of those folders, so that `matrix.skipped` names all that does not fit."""
    for folder in folders:
        for pattern in (*(f"{name}.toml" for name in _TABLES), *_SECTIONS):
            for path in sorted(folder.glob(pattern)):
                try:
                    _load(path, pattern.partition("/")[0], matrix)
                except MatrixError as error:
                    matrix.skipped += (p for p in error.problems if p not in matrix.skipped)


def validate(matrix: Matrix) -> list[str]:
    """`path: problem` for everything wrong in any of the matrix's folders."""
    check_schema(matrix, matrix.folders)
    checks: dict[str, Callable[[Path, Matrix], Iterable[str]]] = {
        "*.toml": _table_problems,
        "rules/*.toml": lambda path, matrix: ["a rule belongs in rules/<package>/"],
        "rules/*/*.toml": _rule_problems,
        "facts/*/*.toml": _fact_problems,
        "readers/**/*.toml": _reader_problems,
        "releases/*.toml": _release_problems,
    }
    problems = list(matrix.skipped)
    for folder, (pattern, check) in product(matrix.folders, checks.items()):
        for path in sorted(folder.glob(pattern)):
            with contextlib.suppress(MatrixError):  # It is among those that were skipped.
                problems += (f"{path}: {problem}" for problem in check(path, matrix))
    return list(dict.fromkeys(problems))


def _load(path: Path, section: str, matrix: Matrix) -> object:
    if section == "rules":
        return load_rule(path)
    if section == "facts":
        return matrix.load_rows(path)
    if section == "readers":
        return load_readers(path, matrix.skip)
    if section == "releases":
        return list(ReleaseTable(path, matrix.skip))
    return getattr(matrix, path.stem)


def _table_problems(path: Path, matrix: Matrix) -> Iterator[str]:
    if path.stem not in (*_TABLES, *_OTHER_FILES):
        yield "is not a file of the matrix"
    elif path.stem == "ledger":
        codes = read_toml(path).get("rules", ())
        yield from (f"{code} is not a rule" for code in codes if matrix.rule(code) is None)
    elif path.stem == "symptoms":
        own = read_toml(path).get("symptom", ())
        for slug, symptom in matrix.symptoms.symptom.items():
            if slug in own:
                yield from (f"log/{slug}: {problem}" for problem in _symptom_problems(symptom))


def _symptom_problems(symptom: Symptom) -> Iterator[str]:
    if broken := list(filter(None, map(pattern_problem, symptom.patterns + symptom.context))):
        yield from broken
        return
    for example in symptom.examples:
        if not any(re.search(pattern, example, re.MULTILINE) for pattern in symptom.patterns):
            yield f"no pattern matches the example {example!r}"
    for name in PLACEHOLDER.findall(" ".join((symptom.title, *symptom.advice))):
        in_groups = all(name in re.compile(pattern).groupindex for pattern in symptom.patterns)
        is_built = symptom.kind == "build" and name == ANY_PACKAGE
        if name not in symptom.subjects and not (in_groups or is_built):
            yield f"{{{name}}} is neither a subject nor a group of each pattern"


def _rule_problems(path: Path, matrix: Matrix) -> Iterator[str]:
    rule = load_rule(path)
    when = rule.when
    yield from filter(None, map(pattern_problem, (*rule.symptoms, *rule.context, *when.workload)))
    if not rule.sources and not rule.witnesses:
        yield "a rule needs a source or a witness"
    if (rule.witnesses or when.workload) and not rule.symptoms:
        yield "symptom is missing"
    known = {*(c.name for c in rule.packages), *when.absent, *when.versions, "platform"}
    for name in PLACEHOLDER.findall(rule.title):
        if name not in known:
            yield f"the title's {{{name}}} is not in [when]"
    shown = {witness.package for witness in rule.witnesses if witness.fails}
    for witness in rule.witnesses:
        # A release that works may need a later day than any that fails, and so a table of its own.
        if not (witness.fails or (witness.passes and witness.package in shown)):
            yield "a witness needs an install that fails"
        if rule.package == ANY_PACKAGE and not witness.package:
            yield "witness.package is missing"
        for pins in (*witness.fails, *witness.passes):
            yield from (f"{p!r} is not a requirement" for p in pins if not parse_requirement(p))
    if rule.package != ANY_PACKAGE:
        members = matrix.members(rule.package)
        given = {key for name in members for row in matrix.rows(name) for key in row.facts}
        given |= {reader.fact for name in members for reader in matrix.readers(name)}
        for key in set(rule.tested_facts) - given:
            yield f"no row or reader gives the fact {key!r}"


def _fact_problems(path: Path, matrix: Matrix) -> Iterator[str]:
    rules = matrix.rules_for(normalize_name(path.parent.name))
    ranges = {condition.outside for rule in rules for condition in rule.packages}
    used = {*BuildFacts.__struct_fields__, *(key for rule in rules for key in rule.tested_facts)}
    for row in matrix.load_rows(path):
        if not row.facts:
            yield f"the row for {row.versions} states no fact"
        for key, value in row.facts.items():
            if key in ranges and not (
                isinstance(value, str) and parse_specifier(value) is not None
            ):
                yield f"{key} = {value!r} is not a version range"
            # A team may keep facts for its own tools.
            if key not in used and path.is_relative_to(bundled_folder()):
                yield f"no rule or check reads the fact {key!r}"


def _reader_problems(path: Path, matrix: Matrix) -> Iterator[str]:
    for reader in load_readers(path, matrix.skip):
        if reader.pattern and not re.compile(reader.pattern).groups:
            yield f"the pattern for {reader.fact} needs a group"


def _release_problems(path: Path, matrix: Matrix) -> Iterator[str]:
    table = ReleaseTable(path, matrix.skip)
    if not all((version := parse_version(key)) and table.lists(version) for key in read_toml(path)):
        yield 'each release must be one line that starts with "<version>" ='
    for release in table:
        if parse_specifier(release.python or "") is None:
            yield f"{release.version}: {release.python!r} is not a version range"
        for line in release.requires or ():
            if parse_requirement(line) is None:
                yield f"{release.version}: {line!r} is not a requirement"
