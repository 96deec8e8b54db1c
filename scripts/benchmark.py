"""Time compat beside its peers on one environment, and on inputs of ten times the usual size.

    python -m scripts.benchmark FOLDER [--runs N] [--only PART]

FOLDER is a venv. If it does not exist, it is built with about 120 scientific packages. Figures are
medians of wall time, with the commands taking turns so that a busy machine slows all alike.
It runs on Linux.
"""

from __future__ import annotations

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from uv import find_uv_bin

from scripts.generated import write_packages, write_project, write_rules

# Distribution to module.
PACKAGES = {
    "pandas": "pandas",
    "scikit-learn": "sklearn.linear_model",
    "matplotlib": "matplotlib.pyplot",
    "seaborn": "seaborn",
    "scikit-image": "skimage.filters",
    "statsmodels": "statsmodels.api",
    "xarray": "xarray",
    "jupyterlab": "jupyterlab",
    "pyarrow": "pyarrow",
    "h5py": "h5py",
}
COMPAT = [shutil.which("compat", path=os.path.dirname(sys.executable)) or "compat"]
# The usual size of each input. The benchmark also takes ten times as much.
LINES, SNAPSHOTS, FILES, RULES, OWN_PACKAGES = 300, 100, 300, 250, 50
# Without bytecode every program would be compiled each time, which slows pip the most.
AS_USUAL = {"PYTHONPATH": "", "PYTHONDONTWRITEBYTECODE": ""}
PARTS = ("repeat", "first", "packages", "lines", "snapshots", "rules", "code")

Command = Sequence[str]


def measure(command: Command, cache: Path, **env: str) -> tuple[float, float]:
    """Wall seconds, and the peak megabytes of its largest process."""
    started = time.perf_counter()
    with subprocess.Popen(
        command,
        env={**os.environ, **AS_USUAL, "COMPAT_CACHE_DIR": str(cache), **env},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"failed: {' '.join(command[:6])}")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def show(name: str, seconds: float, peak: float, against: float) -> None:
    print(f"  {name:<36}{seconds:7.2f} s {seconds / against:6.2f}x {peak:6.0f} MB", flush=True)


def compare(title: str, commands: Mapping[str, Command], cache: Path, runs: int) -> None:
    """Each command against the first, after a run that warms the caches."""
    rounds = [[measure(c, cache) for c in commands.values()] for _ in range(runs + 1)][1:]
    medians = [statistics.median(run[0] for run in column) for column in zip(*rounds, strict=True)]
    print(f"\n{title}")
    for name, seconds, (_, peak) in zip(commands, medians, rounds[-1], strict=True):
        show(name, seconds, peak, medians[0])


def peers(python: str) -> dict[str, Command]:
    return {
        "pip check": [python, "-m", "pip", "check"],
        "uv pip check": [find_uv_bin(), "pip", "check", "--python", python],
        "Python and typer alone": [sys.executable, "-c", "import typer"],
        "compat check --quick": [*COMPAT, "check", "--quick", "--python", python],
        "compat check, repeated": [*COMPAT, "check", "--python", python],
    }


def first_run(python: str, scratch: Path) -> None:
    """A first full check against a first import, which has to compile what it loads."""
    imports = [python, "-c", f"import {', '.join(PACKAGES.values())}"]
    importing = measure(imports, scratch, PYTHONPYCACHEPREFIX=str(scratch / "bytecode"))
    checking = measure([*COMPAT, "check", "--python", python], scratch / "empty-cache")
    print("\nFirst run")
    for name, (seconds, peak) in ("importing", importing), ("compat check", checking):
        show(name, seconds, peak, importing[0])


def tenfold(site: Path, python: str, folder: Path) -> str:
    """A venv with the same packages and nine renamed copies of their metadata and dependencies."""
    subprocess.run([find_uv_bin(), "venv", "-q", "--python", python, str(folder)], check=True)
    copies = next(folder.glob("lib/*/site-packages"))
    (copies / "real.pth").write_text(f"{site}\n")
    for info in site.glob("*.dist-info"):
        text = (info / "METADATA").read_text(encoding="utf-8")
        for copy in range(9):
            renamed = copies / f"c{copy}_{info.name}"
            renamed.mkdir()
            metadata = re.sub(r"^(Name|Requires-Dist): ", rf"\1: c{copy}-", text, flags=re.M)
            (renamed / "METADATA").write_text(metadata, encoding="utf-8")
            shutil.copy(info / "WHEEL", renamed)
    return str(folder / "bin" / "python")


def own_packages(python: str, scratch: Path) -> None:
    """A first full check of generated packages, whose code has to be read too."""
    print("\nA first check of generated packages")
    results = []
    for size in OWN_PACKAGES, OWN_PACKAGES * 10:
        venv = scratch / f"packages-{size}"
        subprocess.run([find_uv_bin(), "venv", "-q", "--python", python, str(venv)], check=True)
        write_packages(next(venv.glob("lib/*/site-packages")), size)
        results.append(measure([*COMPAT, "check", "--python", str(venv)], venv / "cache"))
        show(f"{size} packages", *results[-1], results[0][0])


def lines(site: Path, scratch: Path) -> dict[str, Command]:
    target = ["--offline", "--python-version=3.12", "--platform=linux-x86_64"]
    commands: dict[str, Command] = {}
    for size in LINES, LINES * 10:
        pins = ["==".join(info.stem.split("-")) for info in site.glob("*.dist-info")]
        pins += (f"package-{number}==1.0" for number in range(size - len(pins)))
        (path := scratch / f"requirements-{size}.txt").write_text("\n".join(pins))
        commands[f"{size} pinned lines"] = [*COMPAT, "check", str(path), *target]
    return commands


def snapshots(python: str, scratch: Path) -> dict[str, Command]:
    snapshot = subprocess.check_output([*COMPAT, "snapshot", "--quick", "--python", python])
    fleet = [scratch / f"node-{number}.json" for number in range(SNAPSHOTS * 10)]
    for number, path in enumerate(fleet):  # Equal snapshots would be judged only once.
        own = b'"packages": [\n  {"name": "own", "version": "%d", "requires": []},' % number
        path.write_bytes(snapshot.replace(b'"packages": [\n', own))
    sizes = SNAPSHOTS, SNAPSHOTS * 10
    return {f"{size} snapshots": [*COMPAT, "check", *map(str, fleet[:size])] for size in sizes}


def rules(scratch: Path) -> dict[str, Command]:
    """Checks of a file with further rules, all of which are about its packages."""
    (path := scratch / "ruled.txt").write_text("pandas==2.2.3\nnumpy==2.1.3\n")
    commands: dict[str, Command] = {}
    for size in RULES, RULES * 10:
        write_rules(folder := scratch / f"matrix-{size}", size)
        options = ["--offline", "--python-version=3.12", "--matrix", str(folder)]
        commands[f"{size} more rules"] = [*COMPAT, "check", str(path), *options]
    return commands


def code(python: str, scratch: Path, runs: int) -> None:
    """`--code` on a generated project: at first, unchanged, and after each edit of one file."""
    for size in FILES, FILES * 10:
        edited = write_project(project := scratch / f"project-{size}", size)
        command, cache = (
            [*COMPAT, "check", "--python", python, "--code", str(project)],
            scratch / "cache",
        )
        print(f"\n--code on {size} files")
        show("first", *(first := measure(command, cache)), first[0])
        unchanged, changed = [], []
        for run in range(runs):
            unchanged.append(measure(command, cache))
            with edited.open("a") as file:
                file.write(
                    f"\n\ndef added_{run}(path):\n    return pd.read_csv(path, nrows={run})\n"
                )
            changed.append(measure(command, cache))
        show("repeated", *sorted(unchanged)[runs // 2], first[0])
        show("repeated, one file changed", *sorted(changed)[runs // 2], first[0])
        show("the slowest of those", *max(changed), first[0])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--only", choices=PARTS, action="append", help="one part; repeatable")
    args = parser.parse_args()
    parts = args.only or PARTS
    python = str(args.folder.absolute() / "bin" / "python")
    if not args.folder.exists():
        subprocess.run([sys.executable, "-m", "venv", str(args.folder)], check=True)
        install = [find_uv_bin(), "pip", "install", "-q", "--python", python, "-U", "pip"]
        subprocess.run([*install, *PACKAGES], check=True)
    site = next(args.folder.absolute().glob("lib/*/site-packages"))
    size = len(list(site.glob("*.dist-info")))
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        cache = scratch / "cache"
        if "repeat" in parts:
            compare(f"{size} packages", peers(python), cache, args.runs)
        if "first" in parts:
            first_run(python, scratch)
        if "packages" in parts:
            large = tenfold(site, python, scratch / "tenfold")
            compare(f"{size * 10} packages", peers(large), cache, args.runs)
            own_packages(python, scratch)
        if "lines" in parts:
            compare("Lines", lines(site, scratch), cache, args.runs)
        if "snapshots" in parts:
            compare("Snapshots", snapshots(python, scratch), cache, 1)
        if "rules" in parts:
            compare("Rules", rules(scratch), cache, args.runs)
        if "code" in parts:
            code(python, scratch, args.runs)


if __name__ == "__main__":
    main()
