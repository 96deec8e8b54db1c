"""No rule ships on its author's word: it was reproduced, or it cites a source."""

from compat.knowledge import ledger
from compat.knowledge.files import bundled_folder
from compat.knowledge.matrix import Matrix


def unsupported(rules, entries, matrix):
    """The codes of rules that cite nothing, and that were not reproduced as they stand now."""
    for rule in rules:
        if any(source.strip() for source in rule.sources):
            continue
        if not rule.witnesses:
            yield rule.code
            continue
        for claim in ledger.claims_of(rule, matrix):
            entry = entries.get(claim.code, {})
            if (entry.get("status"), entry.get("digest")) != ("reproduced", claim.digest):
                yield claim.code


def test_every_rule_was_reproduced_or_cites_a_source():
    matrix = Matrix()
    entries = ledger.read(bundled_folder() / "ledger.toml")
    lacking = list(unsupported(matrix.all_rules(), entries, matrix))
    assert lacking == [], "run `python -m scripts.witness --stale`, or add `sources`"


def test_only_a_current_run_stands_in_for_a_source():
    matrix = Matrix()
    rule = next(r for r in matrix.all_rules() if r.package != "any" and not r.sources)
    (claim,) = ledger.claims_of(rule, matrix)

    def passes(**entry):
        return not list(unsupported([rule], {rule.code: entry}, matrix))

    assert passes(status="reproduced", digest=claim.digest)
    assert not passes()
    assert not passes(status="could-not-run", digest=claim.digest)
    assert not passes(status="reproduced", digest="of an earlier range")
