"""A matrix folder's ledger.toml: what became of each rule's witnesses."""

from __future__ import annotations

import hashlib
import json
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import msgspec
from filelock import FileLock

from compat.knowledge.files import read_toml
from compat.knowledge.matrix import Matrix
from compat.knowledge.rules import ANY_PACKAGE, Rule, Witness
from compat.model.versions import normalize_name

Entry = dict[str, str]
_HEADER = "# Written by `compat fix --write-rule` and `python -m scripts.witness`. Do not edit.\n"


@dataclass(frozen=True)
class Claim:
    """What one entry of the ledger is about: a rule, or a rule about any package for one."""

    code: str
    rule: Rule
    witnesses: tuple[Witness, ...]

    @property
    def digest(self) -> str:
        """Changes with the conditions, symptoms and witnesses, but not with the wording."""
        rule, when = self.rule, self.rule.when
        packages = [
            {**msgspec.structs.asdict(c), "facts": [*map(asdict, c.facts)]} for c in rule.packages
        ]
        conditions = [packages, when.absent, when.versions, when.platforms, when.needs]
        witnesses = [msgspec.structs.asdict(witness) for witness in self.witnesses]
        stated = [{k: v for k, v in each.items() if v or k != "command"} for each in witnesses]
        claimed = [[rule.symptoms, *conditions, rule.limit], stated]
        text = json.dumps(msgspec.to_builtins(claimed, enc_hook=str), sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:12]


def claims_of(rule: Rule, matrix: Matrix) -> Iterator[Claim]:
    if rule.package != ANY_PACKAGE:
        yield Claim(rule.code, rule, rule.witnesses)
        return
    by_code: dict[str, list[Witness]] = {}
    for witness in rule.witnesses:
        package = matrix.family(normalize_name(witness.package or ""))
        by_code.setdefault(rule.code_for(package), []).append(witness)
    yield from (Claim(code, rule, tuple(witnesses)) for code, witnesses in by_code.items())


def read(path: Path) -> dict[str, Entry]:
    return dict(read_toml(path).get("rules", {})) if path.exists() else {}


def update(path: Path, changes: Mapping[str, Entry | None]) -> None:
    """Set entries, or with None remove them. Several runs may share one ledger."""
    with FileLock(Path(tempfile.gettempdir(), "compat-ledger.lock")):
        tables = [
            f"[rules.{json.dumps(code)}]\n"
            + "".join(f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in entry.items())
            for code, entry in sorted({**read(path), **changes}.items())
            if entry
        ]
        partial = path.with_suffix(".partial")
        partial.write_text("\n".join([_HEADER, *tables]), encoding="utf-8")
        partial.replace(path)
