"""Every witness is also an offline test of its rule, and the ledger describes today's rules."""

import pytest
from packaging.version import Version

from compat.catalog.builds import enrich_all
from compat.knowledge import ledger
from compat.knowledge.files import bundled_folder
from compat.knowledge.from_rules import instantiate
from compat.knowledge.matrix import Matrix
from compat.model.constraint import Truth
from compat.model.release import Release
from compat.model.target import Needs, Target
from compat.runs.resolving import parse_pins
from scripts.witness import split_python

MATRIX = Matrix()
CLAIMS = {c.code: c for rule in MATRIX.all_rules() for c in ledger.claims_of(rule, MATRIX)}


def holds(claim, witness, pins):
    """Whether the rule fires on an environment of just these pins, given the need it is about."""
    rule = claim.rule
    python, requirements = split_python(witness, pins)
    versions = parse_pins("\n".join(requirements))
    target = Target(
        "witness",
        Version(python),
        rule.when.platforms[0] if rule.when.platforms else "linux-x86_64",
        {name: Release(name, Version(version)) for name, version in versions.items()},
        complete=True,
        needs=Needs("gpu" in rule.when.needs, rule.limit.elements + 1 if rule.limit else None),
    )
    target = enrich_all(target, MATRIX)
    own = MATRIX.members(claim.code.partition("/")[0])
    constraints = [
        instantiate(rule, r, target, MATRIX) for r in target.packages.values() if r.name in own
    ]
    return any(c and c.truth(target) is Truth.TRUE for c in constraints)


@pytest.mark.parametrize("code", [code for code, claim in CLAIMS.items() if claim.witnesses])
def test_a_rule_fires_on_its_failing_pins_and_on_no_passing_ones(code):
    claim = CLAIMS[code]
    for witness in claim.witnesses:
        assert [pins for pins in witness.fails if not holds(claim, witness, pins)] == []
        assert [pins for pins in witness.passes if holds(claim, witness, pins)] == []


def test_the_ledger_is_current():
    entries = ledger.read(bundled_folder() / "ledger.toml")
    recorded = {code: entry["digest"] for code, entry in entries.items()}
    stale = [code for code, c in CLAIMS.items() if recorded.pop(code, None) != c.digest]
    assert [*stale, *recorded] == [], "run `python -m scripts.witness --stale`"
