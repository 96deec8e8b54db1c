"""Run the witnesses of rules with real installs, and record the outcomes in the ledger.

    python -m scripts.witness 'scipy/*' numba/numpy-cap     these codes (globs), or all
    python -m scripts.witness --stale                       those with no current entry
    python -m scripts.witness --shard 2/8                   one CI job's share

Exits 1 if a witness contradicts its rule, which also removes the rule from the ledger.
"""

from __future__ import annotations

import argparse
import platform
import re
import sys
from collections.abc import Iterator, Sequence
from datetime import date
from fnmatch import fnmatchcase
from pathlib import Path

from compat.knowledge import ledger
from compat.knowledge.ledger import Claim, Entry
from compat.knowledge.matrix import Matrix
from compat.knowledge.rules import ANY_PACKAGE, Witness, load_rule
from compat.model.errors import CompatError
from scripts import sandbox
from scripts.venvs import CannotRun


class Contradiction(Exception):
    """A real install did not do what its rule claims."""


def split_python(witness: Witness, pins: Sequence[str]) -> tuple[str, list[str]]:
    """The Python of one install, which a pin may override, and its other requirements."""
    pythons = [pin.removeprefix("python==") for pin in pins if pin.startswith("python==")]
    return [witness.python, *pythons][-1], [p for p in pins if not p.startswith("python==")]


def this_platform() -> str:
    system = {"darwin": "macos", "win32": "windows"}.get(sys.platform, sys.platform)
    return f"{system}-{platform.machine().lower().replace('amd64', 'x86_64')}"


def verify(claim: Claim, obstacle: str | None = None) -> Entry:
    """Run every install of a claim, unless something is known to prevent it.

    Raises Contradiction.
    """
    if not claim.witnesses:
        return {"status": "documented", "digest": claim.digest}
    if obstacle:
        obstacles = [obstacle]
    elif claim.rule.when.platforms and this_platform() not in claim.rule.when.platforms:
        obstacles = [f"needs {' or '.join(claim.rule.when.platforms)}"]
    else:
        obstacles = [o for witness in claim.witnesses for o in _run(witness, claim.rule.symptoms)]
    if obstacles:
        reason = re.sub(r"\w+://\S+|(?<![\w.])/\S+/\S+", "...", obstacles[0])  # Local addresses.
        return {"status": "could-not-run", "digest": claim.digest, "reason": reason}
    return {"status": "reproduced", "digest": claim.digest, "date": date.today().isoformat()}


def _run(witness: Witness, symptoms: Sequence[str]) -> Iterator[str]:
    """Why each install that could not be run could not."""
    for pins in (*witness.fails, *witness.passes):
        python, requirements = split_python(witness, pins)
        install = f"{' '.join(requirements)} on Python {python}"
        try:
            attempt = sandbox.attempt_command if witness.command else sandbox.attempt
            outcome = attempt(python, requirements, witness.as_of, witness.command or witness.run)
        except CannotRun as error:
            yield f"{install}: {error}"
            continue
        got = outcome.error if outcome.status else "it works"
        if pins in witness.fails and not outcome.shows(symptoms):
            raise Contradiction(f"{install} should show the symptom, but {got}")
        if pins in witness.passes and outcome.status:
            raise Contradiction(f"{install} should work, but {got}")


def choose(folder: Path, patterns: Sequence[str], matrix: Matrix) -> list[Claim]:
    """The claims whose code, or whose rule's code, fits a pattern. No other rule is read."""

    def fits(code: str) -> bool:
        return any(fnmatchcase(code, pattern) for pattern in patterns)

    return [
        claim
        for path in sorted(folder.glob("rules/*/*.toml"))
        if path.parent.name == ANY_PACKAGE or fits(f"{path.parent.name}/{path.stem}")
        for claim in ledger.claims_of(load_rule(path), matrix)
        if fits(claim.code) or fits(claim.rule.code)
    ]


def record(claims: Sequence[Claim], path: Path, obstacle: str | None = None) -> int:
    """Verify each claim and write its entry; returns how many were contradicted."""
    contradicted = 0
    for claim in claims:
        try:
            entry = verify(claim, obstacle)
        except Contradiction as error:
            contradicted += 1
            ledger.update(path, {claim.code: None})
            print(f"{claim.code}: CONTRADICTED: {error}", flush=True)
            continue
        # What another machine reproduced stays so where this one cannot run it.
        if not _settled(claim, ledger.read(path)):
            ledger.update(path, {claim.code: entry})
        print(f"{claim.code}: {entry['status']} {entry.get('reason', '')}".rstrip(), flush=True)
    return contradicted


def _settled(claim: Claim, entries: dict[str, Entry]) -> bool:
    entry = entries.get(claim.code, {})
    return entry.get("digest") == claim.digest and entry["status"] != "could-not-run"


def _shard(text: str) -> slice:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError("expected I/N with I from 1 to N")
    return slice(int(match[1]) - 1, None, int(match[2]))


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("codes", nargs="*", default=["*"])
    parser.add_argument("--stale", action="store_true", help="skip those with a current entry")
    parser.add_argument("--shard", type=_shard, default=slice(None), metavar="I/N")
    parser.add_argument("--defer", metavar="REASON", help="run nothing: enter as could-not-run")
    parser.add_argument("--matrix", type=Path, help="a team's own folder of rules, and its ledger")
    options = parser.parse_args(arguments)
    try:
        matrix = Matrix([options.matrix] if options.matrix else [])
        folder = matrix.folders[-1]
        claims = choose(folder, options.codes, matrix)
    except CompatError as error:
        parser.exit(2, f"{error}\n")
    if not claims:
        parser.exit(2, f"no rule is called {' or '.join(options.codes)}\n")
    path = folder / "ledger.toml"
    entries = ledger.read(path)
    if options.codes == ["*"]:
        ledger.update(path, dict.fromkeys(entries.keys() - {claim.code for claim in claims}))
    due = [c for c in claims[options.shard] if not (options.stale and _settled(c, entries))]
    return int(bool(record(due, path, options.defer)))


if __name__ == "__main__":
    sys.exit(main())
