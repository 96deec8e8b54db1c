"""Read the JSON that `compat snapshot` writes. docs/machine.md describes it."""

from __future__ import annotations

import json
import re
from typing import Annotated, Any

import msgspec
from msgspec import Struct
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compat.inputs.structured import table
from compat.model.constraint import Basis, Constraint, Given, Origin, PackageTerm, Severity, Truth
from compat.model.errors import CompatError
from compat.model.machine import ARCH, Machine
from compat.model.release import Installation, Release
from compat.model.remedy import Bounds
from compat.model.target import Needs, NotChecked, Target
from compat.model.versions import ANY_VERSION, is_valid_name, normalize_name
from compat.schema import SchemaError, Strings, convert, refuse_newer

KEY = "compat_snapshot"
FORMAT = 1
ENVIRONMENT = "<environment>"  # Stands for its folder, whose name may be private.
_START = re.compile(r'^[ \t]{0,40}\{\s{0,80}"', re.MULTILINE)


class StoredRelease(Struct):
    name: str
    version: Version | None = None
    requires: Strings | None = None
    requires_python: str | None = None
    tags: Strings = ()
    installer: str = ""
    editable: bool = False
    custom_build: bool = False
    examined: bool = False
    followed: bool = False
    facts: dict[str, Any] = {}


class StoredTerm(Struct):
    name: str
    versions: SpecifierSet = ANY_VERSION
    outside: bool = False
    negated: bool = False
    as_final: bool = False
    aliases: Strings = ()


class StoredGiven(Struct, dict=True):
    subject: str
    text: str
    way_out: str | None = None

    def __post_init__(self) -> None:
        versions = (self.way_out or "").removeprefix(self.subject)
        remedy = Bounds.of(self.subject, versions) if versions else None
        self.given = Given(self.subject, Truth.TRUE, self.text, remedy)


class StoredConstraint(Struct, kw_only=True):
    code: str
    severity: Severity
    origin: Origin
    basis: Basis
    message: str
    why: str = ""
    advice: Strings = ()
    evidence: Strings = ()
    cause: str = ""
    missing: Strings = ()
    subjects: Strings | None = None
    packages: tuple[StoredTerm, ...]
    givens: tuple[StoredGiven, ...] = ()


class Snapshot(Struct, kw_only=True):
    """The whole file. Keys that a later compat adds are ignored."""

    compat_snapshot: Annotated[int, msgspec.Meta(gt=0, description="a whole number above 0")]
    python: Version | None = None
    platform: str | None = None
    abi: str | None = None
    markers: dict[str, str] | None = None
    machine: Machine = Machine()
    needs: Needs = Needs()
    complete: bool = False
    remarks: Strings = ()
    not_checked: tuple[NotChecked, ...] = ()
    evidence: tuple[StoredConstraint, ...] = ()
    packages: tuple[StoredRelease, ...]

    def __post_init__(self) -> None:
        for number, gpu in enumerate(self.machine.gpus or ()):
            if gpu.arch and not ARCH.fullmatch(gpu.arch):
                raise ValueError(f"machine.gpus[{number}].arch must be like sm_86 or gfx90a")
        for number, release in enumerate(self.packages):
            if not is_valid_name(release.name):
                raise ValueError(f"packages[{number}].name must be the name of a distribution")
        if not all(constraint.packages for constraint in self.evidence):
            raise ValueError("each item of evidence needs its packages")


def is_snapshot(text: str) -> bool:
    """Whether a text is a snapshot, even one that is cut short, sorted or after a banner."""
    return f'"{KEY}"' in text and bool(_START.search(text))


def read_snapshot(text: str, source: str) -> Target:
    """The environment and machine that a snapshot holds."""
    start = _START.search(text)
    try:
        document, end = json.JSONDecoder().raw_decode(
            text, text.index("{", start.start() if start else 0)
        )
    except (ValueError, RecursionError) as error:
        raise CompatError(f"{source}: the snapshot is cut short or damaged: {error}") from error
    if f'"{KEY}"' in text[end:]:
        raise CompatError(f"{source}: holds several snapshots; give each a file of its own")
    refuse_newer(source, "snapshot format", table(document).get(KEY), FORMAT)
    try:
        stored = convert(document, Snapshot)
    except SchemaError as error:
        raise CompatError(f"{source}: malformed snapshot: {error}") from error
    return Target(
        source=source,
        python=stored.python,
        platform=stored.platform,
        abi=stored.abi,
        packages={release.name: release for release in map(_release, stored.packages)},
        complete=stored.complete,
        installed=True,
        machine=stored.machine,
        needs=stored.needs,
        markers=stored.markers or None,
        evidence=tuple(map(_constraint, stored.evidence)),
        not_checked=stored.not_checked,
        remarks=stored.remarks,
    )


def _release(stored: StoredRelease) -> Release:
    return Release(
        normalize_name(stored.name),
        stored.version,
        requires=stored.requires,
        requires_python=stored.requires_python,
        tags=stored.tags,
        facts=stored.facts,
        inspected=frozenset(stored.facts),
        custom_build=stored.custom_build,
        examined=stored.examined,
        followed=stored.followed,
        installation=Installation(ENVIRONMENT, "", stored.installer, stored.editable),
    )


def _constraint(stored: StoredConstraint) -> Constraint:
    values = msgspec.structs.asdict(stored)
    terms = [
        PackageTerm((t.name, *t.aliases), t.versions, (), t.outside, t.negated, t.as_final)
        for t in values.pop("packages")
    ]
    return Constraint((*terms, *(each.given for each in values.pop("givens"))), **values)
