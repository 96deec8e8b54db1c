"""Time a check of a file, with empty caches, beside installing it and importing its packages.

    python -m scripts.benchmark_files [--runs N] [--python PATH] [--only NAME]

Bytes are those that the machine's network interfaces received, so nothing else should use them.
Figures are medians, with the commands taking turns. It needs Linux, and 8 GB of disk for torch.
"""

from __future__ import annotations

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from uv import find_uv_bin

from scripts.benchmark import COMPAT, PACKAGES, Command, compare, measure

# Distribution to module.
STACKS = {
    "scientific": PACKAGES,
    "torch": {"torch": "torch", "transformers": "transformers.pipelines"},
}


def received() -> int:
    counters = Path("/sys/class/net").glob("*/statistics/rx_bytes")
    return sum(int(path.read_text()) for path in counters if path.parts[-3] != "lo")


def cost(commands: list[Command], cache: Path) -> tuple[float, float]:
    """Wall seconds and megabytes received."""
    before = received()
    # Bytecode is written, as it is for a user.
    seconds = sum(measure(c, cache, PYTHONDONTWRITEBYTECODE="")[0] for c in commands)
    return seconds, (received() - before) / 1e6


def run(name: str, base: str, runs: int, scratch: Path) -> None:
    uv, lock, venv = find_uv_bin(), scratch / "requirements.txt", scratch / "venv"
    python, wanted = str(venv / "bin" / "python"), "\n".join(STACKS[name])
    compile_lock = [uv, "pip", "compile", "-q", "-", "--python", base, "-o", str(lock)]
    subprocess.run(compile_lock, input=wanted.encode(), check=True, stdout=subprocess.DEVNULL)
    check = [*COMPAT, "check", str(lock), "--python", base]
    costs: dict[str, list[tuple[float, float]]] = {"install and import": [], "compat check": []}
    for number in range(runs):
        subprocess.run([uv, "venv", "-q", "--clear", "--python", base, str(venv)], check=True)
        with tempfile.TemporaryDirectory(dir=scratch) as empty:
            install = [uv, "pip", "install", "--cache-dir", empty, "-p", python, "-r", str(lock)]
            imports = ["unshare", "-rn", python, "-c", f"import {', '.join(STACKS[name].values())}"]
            costs["install and import"].append(cost([install, imports], scratch))
        costs["compat check"].append(cost([check], cache := scratch / f"cache-{number}"))
    print(f"\n{name}: {lock.read_text().count('==')} packages, with empty caches")
    for label, each in costs.items():
        seconds, megabytes = map(statistics.median, zip(*each, strict=True))
        print(f"  {label:<28}{seconds:7.2f} s {megabytes:7.0f} MB")
    subprocess.run([uv, "pip", "install", "-q", "-p", python, "pip"], check=True)
    pip_check = [python, "-m", "pip", "check"]
    measure(pip_check, cache, PYTHONDONTWRITEBYTECODE="")
    compare("  repeated", {"pip check": pip_check, "compat check": check}, cache, 7)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--python", default=sys.executable, help="the one that is installed for")
    parser.add_argument("--only", choices=STACKS)
    args = parser.parse_args()
    for name in [args.only] if args.only else STACKS:
        with tempfile.TemporaryDirectory() as folder:
            run(name, args.python, args.runs, Path(folder))


if __name__ == "__main__":
    main()
