"""Write a region as a rule with its witness."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import count
from pathlib import Path

import tomlkit

from compat.knowledge import ledger
from compat.knowledge.matrix import SCHEMA, Matrix
from compat.knowledge.rules import load_rule
from compat.model.errors import CompatError
from compat.runs.region import Experiment, Pair, Region

_SHORTEST_TELLING = 25  # Characters of a symptom.


@dataclass(frozen=True)
class Draft:
    """What a rule says beyond its region. A text that is empty is derived."""

    python: str
    run: str  # Python source, or with `is_command` a line of the shell.
    is_command: bool = False
    is_error: bool = True
    beside: Sequence[str] = ()  # Further packages that the fault was seen with, and may need.
    title: str = ""
    why: str = ""
    cause: str = ""


def rule_text(draft: Draft, experiment: Experiment, region: Region) -> str:
    """The text of the rule's file. It speaks of families, and its witness of one member."""
    family = experiment.matrix.family
    consumer, provider = family(experiment.consumer.name), family(experiment.provider.name)
    symptoms = experiment.symptoms
    title = draft.title or f"{{{consumer}}} does not work with {{{provider}}}"
    head: dict[str, object] = {
        "title": title,
        "severity": "error" if draft.is_error else "warning",
        "symptom": _literal(symptoms[0]) if len(symptoms) == 1 else [*map(_literal, symptoms)],
        "vague": any(len(symptom) < _SHORTEST_TELLING for symptom in symptoms),
        "why": draft.why or _why(experiment, region),
        "cause": draft.cause,
        "subjects": [consumer, provider] if draft.beside else None,
    }
    packages = {consumer: region.consumers, provider: region.providers}
    packages |= {family(name): "*" for name in draft.beside if family(name) not in packages}
    document = {key: value for key, value in head.items() if value}
    witnesses = list(_witnesses(draft, experiment, region))
    return tomlkit.dumps({**document, "when": {"packages": packages}, "witness": witnesses})


def _why(experiment: Experiment, region: Region) -> str:
    consumer, provider, edge = experiment.consumer.name, experiment.provider.name, region.edge
    assert experiment.fault and edge.works
    side = "first" if edge.works < edge.last else "last"
    mended = f", and {consumer} {region.mended} works with it" if region.mended else ""
    error = re.sub(r" \(/.*| at 0x\w+", "", experiment.fault.headline).rstrip(".")
    return f"{provider} {edge.last} is the {side} release that fails{mended}. It raises {error}."


def _witnesses(draft: Draft, experiment: Experiment, region: Region) -> Iterator[dict[str, object]]:
    """One for each day on which some of the installs were resolved."""

    def lines(pairs: list[Pair], as_of: str) -> object:
        installs = (experiment.installs[pair] for pair in pairs)
        rows = tomlkit.array()
        rows.extend(list(install.pins) for install in installs if install.as_of == as_of)
        return rows.multiline(True) if rows else None

    days = {experiment.installs[pair].as_of for pair in (*region.fails, *region.passes)}
    for as_of in sorted(days):
        table = {
            "python": draft.python,
            "as_of": as_of,
            "command" if draft.is_command else "run": _literal(draft.run),
            "fails": lines(region.fails, as_of),
            "passes": lines(region.passes, as_of),
        }
        yield {key: value for key, value in table.items() if value}


def _literal(text: str) -> object:
    """A string that needs no escapes, where TOML has one."""
    is_block = "\n" in text
    if ("'''" if is_block else "'") in text or not text.replace("\n", "").isprintable():
        return text
    if is_block:  # TOML drops a line break that opens a block.
        return tomlkit.value(f"'''\n{text}'''") if not text.endswith("'") else text
    return tomlkit.string(text, literal=True)


def save_rule(text: str, folder: Path, package: str, slug: str) -> Path:
    """Write a rule under a name that is free, and enter its witness as run. Returns its path."""
    names = (slug if number == 1 else f"{slug}-{number}" for number in count(1))
    places = (Path("rules", package, f"{name}.toml") for name in names)
    bundled = Matrix().folders[0]  # A file of the same path would replace its rule.
    path = folder / next(p for p in places if not ((folder / p).exists() or (bundled / p).exists()))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not (folder / "matrix.toml").exists() and not any(folder.glob("*/*/*.toml")):
            (folder / "matrix.toml").write_text(f"schema = {SCHEMA}\n", encoding="utf-8")
        path.write_text(text, encoding="utf-8")
        (claim,) = ledger.claims_of(load_rule(path), Matrix())
        entry = {"status": "reproduced", "digest": claim.digest, "date": date.today().isoformat()}
        ledger.update(folder / "ledger.toml", {claim.code: entry})
    except OSError as error:
        raise CompatError(f"cannot write {error.filename or path}: {error.strerror}") from error
    return path
