"""Draw projects, install them as they would have aged, run them, and append the cases to a file.

    python -m scripts.sample CASES.jsonl --seed 1 --count 100

A project drifts (some packages stay pinned and the rest are installed years later), has one package
upgraded, or is installed on the day that it starts. Failures are labelled as by scripts.label.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import random
import re
import sys
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

from compat.runs.resolving import Pins, parse_pins
from scripts import cases, label, sandbox
from scripts.cases import Case
from scripts.population import ORIGINS, Draw, Population
from scripts.venvs import CannotRun, as_lines, bundled_setuptools, index_flags
from scripts.witness import this_platform

UPGRADES_PER_PROJECT = 3
TRACEBACK_LINES = 12


def after_install(python: str, installed: Pins, as_of: str, *arguments: str) -> Pins:
    """What a venv would hold after an install on that date. Like pip, it changes what it must."""
    with sandbox.borrow(python, installed) as venv:
        plan = venv.pip("install", "--dry-run", *index_flags(as_of), *arguments).stderr
    return {**installed, **parse_pins("\n".join(re.findall(r"^ \+ (.*)", plan, re.MULTILINE)))}


class Sample:
    """A file of cases that grows."""

    def __init__(self, path: Path, population: Population) -> None:
        self.path, self.population = path, population
        self.cases = {case["id"]: case for case in (cases.read(path) if path.exists() else ())}

    def realise(self, draw: Draw) -> None:
        """Install and record a draw. An upgrade also records its starting point, as a control."""
        population, python = self.population, draw.python
        if any(draw.start < population.no_smoke_before.get(name, "") for name in draw.names):
            raise CannotRun("a smoke test needs a later release")
        specs = {name: name + population.extras.get(name, "") for name in draw.names}
        new_venv = bundled_setuptools(python)
        first = after_install(python, new_venv, draw.start, *specs.values())
        if any(first[name].startswith("0.0.") for name in draw.names):
            raise CannotRun("a package had no real release yet")
        if draw.origin == "drift":
            requested = [f"{s}=={first[n]}" if n in draw.pinned else s for n, s in specs.items()]
            pins = after_install(python, new_venv, draw.end, *requested)
            self._record(draw, "drift", requested, pins, as_of=draw.end)
            return
        requested = list(specs.values())
        base = self._record(draw, "same-day", requested, first, as_of=draw.start)
        if draw.origin == "same-day" or base["outcome"] == "fails":
            return
        candidates = [name for name in population.upgrades if name in first]
        count = min(len(candidates), UPGRADES_PER_PROJECT)
        for name in random.Random(draw.pick).sample(candidates, count):
            end = draw.huge_end if name in population.caps else draw.end
            pins = after_install(python, first, end, "--upgrade-package", name, name)
            history = {"as_of": end, "upgraded": name, "base": base["id"]}
            self._record(draw, "upgrade-one", requested, pins, **history)

    def _record(
        self, draw: Draw, origin: str, requested: list[str], pins: Pins, **history: Any
    ) -> Case:
        smokes = self.population.smokes_of(draw.names)
        freeze = as_lines(dict(sorted(pins.items())))
        digest = hashlib.sha256(repr((draw.python, freeze, sorted(smokes))).encode()).hexdigest()
        case_id = f"{min(smokes)}-py{draw.python.replace('.', '')}-{digest[:6]}"
        if case_id in self.cases:
            return self.cases[case_id]
        self._check_caps(draw.python, pins)
        failed = cases.failed_smokes(draw.python, pins, smokes)
        first = next(iter(failed.values()), None)
        case = self.cases[case_id] = {
            "id": case_id,
            "origin": origin,
            "python": draw.python,
            "platform": this_platform(),
            "requested": requested,
            "started": draw.start,
            **history,
            "freeze": freeze,
            "smoke": smokes,
            "outcome": "fails" if failed else "works",
            "failed": list(failed),
            "traceback": first and "\n".join(first.output.splitlines()[-TRACEBACK_LINES:]),
            "pip_check": "flags" if cases.pip_check_flags(draw.python, pins) else "clean",
        }
        label.attach(case, {ran: label.guess(ran, run, pins) for ran, run in failed.items()})
        cases.write(self.path, self.cases.values())
        print(case_id, origin, case["error"] or "works", flush=True)
        return case

    def _check_caps(self, python: str, pins: Pins) -> None:
        """Huge wheels are counted before they are downloaded."""
        for name in self.population.caps.keys() & pins.keys():
            held = ((case["python"], cases.pins_of(case).get(name)) for case in self.cases.values())
            wheels = {wheel for wheel in held if wheel[1]}
            if (python, pins[name]) not in wheels and len(wheels) >= self.population.caps[name]:
                raise CannotRun(f"over the cap: {name} {pins[name]} on Python {python}")


def main(arguments: Sequence[str] | None = None) -> int:
    population = Population.load()
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("cases", type=Path)
    add("--seed", type=int, required=True)
    add("--count", type=int, default=20, help="number of draws")
    add("--first", type=int, default=0, help="index of the first draw, to resume")
    add("--families", nargs="+", choices=population.families, default=list(population.families))
    add("--smokes", type=Path, help="draw from these packages instead: JSON, name to source")
    add("--origins", nargs="+", choices=ORIGINS, default=["drift", "drift", "upgrade-one"])
    add("--deltas", nargs="+", default=["0", "1", "2", "3", "today"], help="years, or 'today'")
    add("--today", default=date.today().isoformat())
    options = parser.parse_args(arguments)
    if options.smokes:
        population = population.of_packages(json.loads(options.smokes.read_text("utf-8")))
    else:
        population = population.only(options.families)

    sample = Sample(options.cases, population)
    for index in range(options.first, options.first + options.count):
        seed = f"{options.seed}-{index}"
        try:
            sample.realise(population.draw(seed, options.origins, options.deltas, options.today))
        except CannotRun as error:
            print(f"draw {seed} skipped: {error}", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
