"""From one failing environment, find a fault's exact range by real installs, and draft its rule.

    python -m scripts.find_boundary statsmodels==0.12.2 numpy==1.26.4 --python 3.9 \\
        --as-of 2023-01-01 --run "import statsmodels.api" --write numpy-machar

The first pin is the package that suffers and the second the one that it suffers from; any further
requirements go into every install. The draft goes to standard output, or to the matrix.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from packaging.version import Version

from compat.catalog.candidates import IndexCatalog
from compat.catalog.history import History
from compat.index.client import Index
from compat.knowledge.matrix import Matrix
from compat.model.errors import CompatError
from compat.model.target import Target
from compat.runs.command import RunResult
from compat.runs.drafts import Draft, rule_text, save_rule
from compat.runs.edges import TrialResult
from compat.runs.region import Experiment, find_region
from compat.runs.resolving import Pins, parse_pins
from scripts import sandbox, witness

_DAY = 24 * 3600


@dataclass(frozen=True)
class SandboxBench:
    """Runs some source with no network, as `scripts.witness` will."""

    python: str
    source: str

    def resolve(self, requirements: Sequence[str], as_of: str, strict: bool) -> Pins:
        return sandbox.resolve(self.python, requirements, as_of, strict)

    def run(self, pins: Pins) -> RunResult:
        outcome = sandbox.run(self.python, pins, self.source)
        return RunResult(outcome.status, outcome.output)


def _tell(packages: str, showing: TrialResult, detail: str) -> None:
    print(f"{packages}: {showing.value} {detail[:160]}", file=sys.stderr, flush=True)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("consumer", help="NAME==VERSION of the package that fails")
    add("provider", help="NAME==VERSION of the package that it fails with")
    add("others", nargs="*", help="further requirements")
    add("--python", required=True, help="best the oldest that the provider supports")
    add("--run", required=True, help="Python code that shows the fault")
    add("--as-of", default=date.today().isoformat(), help="the date of all that is not pinned")
    add("--symptom", default="", help="a regular expression; by default the first error")
    add("--hint", action="append", default=[], help="NAME==VERSION thought to be at an edge")
    add("--title")
    add("--why")
    add("--cause", default="")
    add("--write", metavar="SLUG", help="save the rule under this name and enter it in the ledger")
    add("--matrix", type=Path, help="save it in this folder instead of the bundled matrix")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_args(arguments)
    pair = parse_pins(f"{options.consumer}\n{options.provider}")
    if len(pair) != 2:
        parser.error("name two different packages, each as NAME==VERSION")
    matrix = Matrix()
    catalog = IndexCatalog(Index(listing_seconds=_DAY), matrix)
    target = Target("", Version(options.python), witness.this_platform())
    hinted = [pin for hint in options.hint for pin in parse_pins(hint).items()]
    hints = {name: [Version(v) for n, v in hinted if n == name] for name in pair}
    try:
        consumer, provider = (
            History(name, Version(version), catalog.candidates(name, target).usable)
            for name, version in pair.items()
        )
        bench, symptoms = (
            SandboxBench(options.python, options.run),
            [*filter(None, [options.symptom])],
        )
        experiment = Experiment(
            consumer, provider, options.as_of, options.others, bench, matrix, _tell, symptoms
        )
        start = consumer.version, provider.version
        if (showing := experiment.trial(start)) is not TrialResult.FAULT:
            parser.exit(2, f"that environment does not show the fault: it {showing.value}\n")
        region = find_region(experiment, start, hints)
    except CompatError as error:
        parser.exit(2, f"could not run: {error}\n")
    if region is None:
        parser.exit(1, "nothing nearby works: try another provider, --as-of or --python\n")

    words = {"title": options.title or "", "why": options.why or "", "cause": options.cause}
    text = rule_text(Draft(options.python, options.run, **words), experiment, region)
    print(text)
    if options.write:
        save_rule(
            text, options.matrix or matrix.folders[0], matrix.family(consumer.name), options.write
        )
    return 0


if __name__ == "__main__":
    sys.exit(main())
