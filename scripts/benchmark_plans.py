"""Time `compat fix` on the corpus's failing environments, with a warm cache.

    python -m scripts.benchmark_plans FOLDER [--cases FILE] [--only TEXT] [--quick]

FOLDER holds a venv for each case, named by its id; those that it lacks are built. Each case is
planned once to fill the cache, and then timed. The figure is the CPU time of the whole command.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from scripts import cases
from scripts.venvs import Venv

CORPUS = Path(__file__).parent / "corpus" / "environments.jsonl"


def plan(venv: Path, options: Sequence[str]) -> tuple[str, float, float]:
    """The outcome, and the CPU and wall seconds that it took."""
    command = [sys.executable, "-m", "compat", "fix", "--python", str(venv), *options]
    before, started = os.times(), time.perf_counter()
    done = subprocess.run([*command, "--output-format", "json"], capture_output=True, text=True)
    wall, after = time.perf_counter() - started, os.times()
    if not done.stdout:
        sys.exit(f"{venv}: {done.stderr.strip()}")
    cpu = (
        after.children_user + after.children_system - before.children_user - before.children_system
    )
    return json.loads(done.stdout)["outcome"], cpu, wall


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", type=Path, default=CORPUS)
    parser.add_argument("--only", default="", help="cases whose id holds this text")
    parser.add_argument("--quick", action="store_true", help="pass --quick to compat")
    args = parser.parse_args()

    options = ["--quick"] if args.quick else []
    times = {}
    for case in cases.read(args.cases):
        if case["outcome"] != "fails" or args.only not in case["id"]:
            continue
        venv = args.folder / case["id"]
        if not venv.exists():
            Venv(venv, case["python"]).sync(cases.pins_of(case))
        _, first, _ = plan(venv, options)
        outcome, cpu, wall = plan(venv, options)
        times[case["id"]] = cpu
        print(
            f"{case['id']:40} {outcome:14} first {first:5.1f}  warm {cpu:5.2f}  wall {wall:5.2f}",
            flush=True,
        )
    if not times:
        parser.error("no failing case was chosen")
    worst = max(times, key=times.__getitem__)
    median = statistics.median(times.values())
    print(f"{len(times)} plans: median {median:.2f} s, worst {times[worst]:.2f} s ({worst})")


if __name__ == "__main__":
    main()
