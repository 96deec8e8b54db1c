"""Score compat on cases whose outcome is known.

    python -m scripts.score MODE CASES.jsonl... [--min-found 0.9] [--max-false 0.02]

Modes for sampled environments:
    freeze      check the pins as a file, offline
    requested   check only what the user asked for, as the index stood that day
    predicted   compare the versions that it then predicts with those of `uv pip compile`
    constrained install what the user asked for under `compat constraints`, and run it
    installed   build the environment and check it
    explain     explain the traceback, given the pins; for an incident it may read the index
    fix         build it, apply the first plan, run the smoke tests again
Modes for incidents, which may fail only at a call:
    code        build the environment and check it, with the smoke tests as the user's code
    before      check the pins as a file, online, with the smoke tests as the user's code
    hinted      build it and check it without them; a warning counts, and three are a false alarm
    fix-code    as fix, with the smoke tests as the user's code
    fix-run     as fix, with the smoke tests as the command; at most three packages may change
Modes for the files of reports:
    reports     check the pins on the reported machine, offline, or explain the error
    reports-online  the same, with the pins resolved today and their wheels read

A failure is found only when a finding names its culprits, and at most one other. An error on a
working case is a false alarm, unless pip check agrees or a package that it names really fails to
import. pip check is given every failure on which it says anything. $COMPAT names another compat.
"""

from __future__ import annotations

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from compat.model.versions import parse_version
from compat.runs.resolving import Pins, parse_pins
from scripts import cases, label, sandbox
from scripts.cases import Case
from scripts.marking import Finding, Miss, mark_check, mark_explanation, names_culprits
from scripts.venvs import (
    CannotRun,
    bundled_setuptools,
    index_flags,
    interpreter,
    uv,
    without_network,
)

MOST_STRAY = 2  # Errors and warnings beside the point that one small report case may draw.
MOST_UNBUILT = 0.1
MOST_CHANGES = 3
PATIENCE_SECONDS = 900
OWN_BUG = """Traceback (most recent call last):
  File "/home/user/train.py", line 12, in <module>
    rate = settings["rate"]
KeyError: 'rate'
"""


def run_compat(*arguments: str, **files: str) -> subprocess.CompletedProcess[str]:
    """An argument that names one of `files` becomes its path. `main` is Python source."""
    command = shlex.split(os.environ.get("COMPAT", "")) or [sys.executable, "-m", "compat"]
    with tempfile.TemporaryDirectory() as folder:
        paths = {name: Path(folder, name + (".py" if name == "main" else ".txt")) for name in files}
        for name, text in files.items():
            paths[name].write_text(text + "\n", encoding="utf-8")
        command += (str(paths.get(a, a)) for a in arguments)
        try:
            return subprocess.run(
                command, cwd=folder, capture_output=True, text=True, timeout=PATIENCE_SECONDS
            )
        except subprocess.TimeoutExpired as error:
            raise Miss(f"no answer in {PATIENCE_SECONDS} s") from error


def compat(*arguments: str, **files: str) -> tuple[int, dict[str, Any]]:
    """compat's exit status and JSON."""
    done = run_compat(*arguments, "--output-format=json", **files)
    try:
        return done.returncode, json.loads(done.stdout)
    except ValueError as error:
        raise Miss(f"exit {done.returncode}, no JSON: {done.stderr.strip()[-200:]}") from error


def check(*arguments: str, **files: str) -> list[Finding]:
    """The findings of `compat check`, whose exit status must agree with them."""
    status, report = compat("check", *arguments, **files)
    findings: list[Finding] = report["findings"]
    if status != int(any(f["severity"] == "error" for f in findings)):
        raise Miss(f"exit {status} disagrees with the findings")
    return findings


def target_flags(case: Case) -> list[str]:
    """The case's Python, platform, machine and needs."""
    pairs = [("python-version", case["python"]), ("platform", case["platform"])]
    pairs += [*case.get("host", {}).items(), *(("need", need) for need in case.get("needs", []))]
    return [f"--{name}={value}" for name, value in pairs if value]


def check_freeze(case: Case, *, online: bool = False) -> list[Finding]:
    freeze, offline = "\n".join(case["freeze"]), [] if online else ["--offline"]
    return check("requirements", *offline, *target_flags(case), requirements=freeze)


def explain(log: str, case: Case) -> list[Finding]:
    offline = [] if case.get("origin") in ("report", "constructed") else ["--offline"]
    arguments = ["explain", "log", "-r", "requirements", *offline, *target_flags(case)]
    report = compat(*arguments, log=log, requirements="\n".join(case["freeze"]))[1]
    return list(report["findings"])


def score_freeze(case: Case) -> None:
    mark_check(check_freeze(case), case)


def on_its_day(case: Case) -> list[str]:
    return ["requirements", f"--exclude-newer={case['as_of']}", *target_flags(case)]


def score_requested(case: Case) -> None:
    mark_check(check(*on_its_day(case), requirements="\n".join(case["requested"])), case)


def uv_compile(case: Case, lines: Sequence[str], *options: str) -> Pins:
    python, day = interpreter(case["python"]), f"--exclude-newer={case['as_of']}"
    done = uv("pip", "compile", "-", "--python", python, day, *options, stdin="\n".join(lines))
    return parse_pins(done.stdout)


def score_predicted(case: Case) -> None:
    report = compat("check", *on_its_day(case), requirements="\n".join(case["requested"]))[1]
    ours, theirs = report["target"]["packages"], uv_compile(case, case["requested"])
    # compat predicts the setuptools that a new venv starts with; uv compile knows of no venv.
    names = sorted({*ours, *theirs} - {"setuptools"})
    if differing := [
        f"{name} {ours.get(name)} for {theirs.get(name)}"
        for name in names
        if parse_version(ours.get(name) or "") != parse_version(theirs.get(name) or "")
    ]:
        raise Miss(f"predicted {', '.join(differing)}")


def score_constrained(case: Case) -> None:
    requested = "\n".join(case["requested"])
    done = run_compat("constraints", *on_its_day(case), requirements=requested)
    if done.returncode:
        raise Miss(done.stderr.strip()[-200:])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "constraints.txt")
        path.write_text(done.stdout, encoding="utf-8")
        try:
            pins = uv_compile(case, case["requested"], f"--constraints={path}", *index_flags(None))
        except CannotRun as error:
            raise Miss(f"nothing installs under the constraints: {error}") from error
    must_run(case, {**bundled_setuptools(case["python"]), **pins}, "the constraints")


def score_installed(case: Case) -> None:
    with sandbox.borrow(case["python"], cases.pins_of(case)) as venv:
        findings = check(f"--python={venv.exe}")
    mark_check(findings, case)


def code_of(case: Case) -> str:
    return "\n".join(case["smoke"].values())


def score_before(case: Case) -> None:
    files = {"requirements": "\n".join(case["freeze"]), "main": code_of(case)}
    mark_check(check("requirements", "--code", "main", *target_flags(case), **files), case)


def score_code(case: Case) -> None:
    with sandbox.borrow(case["python"], cases.pins_of(case)) as venv:
        findings = check(f"--python={venv.exe}", "--code", "main", main=code_of(case))
    mark_check(findings, case)


def score_hinted(case: Case) -> None:
    with sandbox.borrow(case["python"], cases.pins_of(case)) as venv:
        findings = check(f"--python={venv.exe}")
    mark_check(findings, {**case, "warning_suffices": True})
    warned = [f["code"] for f in findings if f["severity"] == "warning"]
    if case["outcome"] == "works" and len(warned) > MOST_STRAY:
        raise Miss(f"{len(warned)} warnings on a working environment: {', '.join(warned)}")


def score_explain(case: Case) -> None:
    mark_explanation(explain(case["traceback"], case), case)
    # The same broken environment does not explain a mistake in the user's own code.
    mark_explanation(explain(OWN_BUG, case), {"outcome": "works"})


def score_fix(case: Case, *options: str) -> dict[str, Any]:
    pins = cases.pins_of(case)
    with sandbox.borrow(case["python"], pins) as venv:
        report = compat("fix", f"--python={venv.exe}", *options, main=code_of(case))[1]
    if report["outcome"] != "plan":
        raise Miss(f"no plan: {report['outcome']}")
    changes = {change["name"]: change["to"] for change in report["plans"][0]["changes"]}
    must_run(case, {n: v for n, v in {**pins, **changes}.items() if v}, f"the plan {changes}")
    return report


def score_fix_run(case: Case) -> int:
    """Returns the number of runs."""
    report = score_fix(case, "--run", shlex.join([*without_network(), "python", "main.py"]))
    if (changed := len(report["plans"][0]["changes"])) > MOST_CHANGES:
        raise Miss(f"it runs, but {changed} packages changed")
    return len(report["runs"])


def must_run(case: Case, pins: Pins, origin: str) -> None:
    """Raise Miss unless these install, agree with their metadata and pass the smoke tests."""
    try:
        flagged = cases.pip_check_flags(case["python"], pins)
    except CannotRun as error:
        raise Miss(f"no install after {origin}: {error}") from error
    failed = cases.failed_smokes(case["python"], pins, case["smoke"]).values()
    if errors := [run.error for run in failed] + (
        ["declared requirements are broken"] if flagged else []
    ):
        raise Miss(f"after {origin}: {errors[0]}")


def score_reports(case: Case, *, online: bool = False) -> None:
    if case["decidable_from"] == "error":
        mark_explanation(explain(case["error"], case), case)
        return
    findings = check_freeze(case, online=online)
    mark_check(findings, case)
    loud = [f for f in findings if f["severity"] != "note"]
    stray = [f for f in loud if not (case["culprits"] and names_culprits(f, case))]
    if len(stray) > MOST_STRAY:
        raise Miss(f"{len(stray)} findings beside the point")


class Mode(NamedTuple):
    score: Callable[[Case], object]
    applies: Callable[[Case], bool] = lambda case: True
    beside_pip: bool = False  # Whether pip check answers the same question.
    verb: str = "found"
    by_outcome: bool = True  # Whether failing and working cases are asked different things.


def fails(case: Case) -> bool:
    return bool(case["outcome"] == "fails")


def follows_from_its_file(case: Case) -> bool:
    return case["origin"] in ("drift", "same-day")


RUNS: list[int] = []  # How many each search took that ended in a repair.
MODES = {
    "freeze": Mode(score_freeze, beside_pip=True),
    "requested": Mode(score_requested, follows_from_its_file, beside_pip=True),
    "predicted": Mode(score_predicted, follows_from_its_file, verb="agree", by_outcome=False),
    "constrained": Mode(
        score_constrained, lambda c: fails(c) and follows_from_its_file(c), verb="run"
    ),
    "installed": Mode(score_installed, beside_pip=True),
    "explain": Mode(score_explain, fails),
    "fix": Mode(score_fix, fails, verb="fixed"),
    "code": Mode(score_code, beside_pip=True),
    "before": Mode(score_before, beside_pip=True),
    "hinted": Mode(score_hinted, beside_pip=True),
    "fix-code": Mode(lambda case: score_fix(case, "--code", "main"), fails, verb="fixed"),
    "fix-run": Mode(lambda case: RUNS.append(score_fix_run(case)), fails, verb="fixed"),
    "reports": Mode(score_reports),
    "reports-online": Mode(lambda case: score_reports(case, online=True)),
}


def attempt(mode: Mode, case: Case) -> bool | None:
    """Whether compat was right; None where the case could not be built."""
    try:
        mode.score(case)
    except Miss as error:
        print(f"{case['id']}: {error}", flush=True)
        return False
    except CannotRun as error:
        print(f"{case['id']}: could not be built: {error}", flush=True)
        return None
    return True


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("mode", choices=MODES)
    parser.add_argument("cases", type=Path, nargs="+")
    parser.add_argument("--min-found", type=float, default=0.0)
    parser.add_argument("--max-false", type=float, default=1.0)
    parser.add_argument("--only", default="", help="cases whose id or cause holds this text")
    parser.add_argument("--limit", type=int, help="at most this many cases")
    parser.add_argument("--jobs", type=int, default=2)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Print each miss and the totals; return 1 where they fall short."""
    parser = _parser()
    options = parser.parse_args(arguments)
    mode = MODES[options.mode]
    chosen = [
        case
        for path in options.cases
        for case in cases.read(path)
        if mode.applies(case) and options.only in f"{case['id']} {case['cause']}"
    ][: options.limit]
    if any(map(label.unlabelled, chosen)):
        parser.error("some failures have no culprits yet: see `python -m scripts.label`")
    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(pool.map(lambda case: attempt(mode, case), chosen))

    scored = [(case, ok) for case, ok in zip(chosen, results, strict=True) if ok is not None]
    failing = [(case, ok) for case, ok in scored if case["outcome"] == "fails"]
    working = [(case, ok) for case, ok in scored if case["outcome"] == "works"]
    found, alarms = sum(ok for _, ok in failing), sum(not ok for _, ok in working)
    unbuilt = len(chosen) - len(scored)
    totals = f"{found} of {len(failing)} failing {mode.verb}"
    totals += f", {alarms} false alarms in {len(working)} working"
    if not mode.by_outcome:
        totals = f"{sum(ok for _, ok in scored)} of {len(scored)} {mode.verb}"
    print(f"{options.mode}: {totals}, {unbuilt} not built")
    if RUNS:
        print(f"runs of a search: median {statistics.median(RUNS):g}, most {max(RUNS)}")
    if mode.beside_pip:
        flags = [sum(c.get("pip_check") == "flags" for c, _ in g) for g in (failing, working)]
        print(
            f"pip check: flags {flags[0]} of {len(failing)} failing"
            f" and {flags[1]} of {len(working)} working"
        )
    enough = bool(scored) and unbuilt <= MOST_UNBUILT * len(chosen)
    holds = found >= options.min_found * len(failing) and alarms <= options.max_false * len(working)
    return int(not (enough and holds))


if __name__ == "__main__":
    sys.exit(main())
