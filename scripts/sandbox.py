"""Install some requirements and run some code, as cheaply as that can be done honestly.

    python -m scripts.sandbox PYTHON CODE REQUIREMENT... [--as-of DATE]

Venvs, bytecode, resolutions and outcomes are kept in compat's cache ($COMPAT_CACHE_DIR). If
UV_CACHE_DIR and COMPAT_SANDBOX_GB are both set, that uv cache is wiped when it passes that size.
"""

from __future__ import annotations

import argparse
import contextlib
import hashlib
import itertools
import json
import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from pathlib import Path

from filelock import FileLock, Timeout

from compat import cache
from compat.model.versions import normalize_name
from compat.runs.resolving import Pins, parse_pins, resolve_pins
from scripts import bytecode
from scripts.venvs import (
    CannotRun,
    Outcome,
    Venv,
    as_lines,
    bundled_setuptools,
    index_flags,
    interpreter,
    uv,
)


def _key(*parts: object) -> str:
    text = json.dumps([sysconfig.get_platform(), *parts], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()


def resolve(
    python: str, requirements: Sequence[str], as_of: str | None = None, strict: bool = False
) -> Pins:
    """These and what they need as of a date, which does not bind exact pins, in a new venv."""
    as_of = as_of or date.today().isoformat()
    key = _key(python, sorted(requirements), as_of, *(["strict"] if strict else []))

    def compiled(arguments: list[str]) -> None:
        uv("pip", "compile", *arguments, "--python", interpreter(python), *index_flags(None))

    if (kept := cache.load("resolutions", key)) is None:
        kept = "\n".join(as_lines(resolve_pins(requirements, as_of, strict, compiled))).encode()
        cache.store("resolutions", key, kept)
    return {**bundled_setuptools(python), **parse_pins(kept.decode())}


def run(python: str, pins: Mapping[str, str], source: str) -> Outcome:
    """The outcome of some code in a venv that holds exactly these pins."""
    key = _key(python, dict(pins), source)
    if kept := cache.load("outcomes", key):
        return Outcome(*json.loads(kept))
    with borrow(python, pins) as venv:
        outcome = venv.run(source)
    cache.store("outcomes", key, json.dumps([outcome.status, outcome.output]).encode())
    return outcome


def attempt(python: str, requirements: Sequence[str], as_of: str | None, source: str) -> Outcome:
    """Resolve, install and run. Raises CannotRun."""
    return run(python, resolve(python, requirements, as_of), source)


def attempt_command(
    python: str, requirements: Sequence[str], as_of: str | None, line: str
) -> Outcome:
    """The same for a line of the shell, which runs in this folder. Raises CannotRun."""
    with borrow(python, resolve(python, requirements, as_of)) as venv:
        call = f"subprocess.call({line!r}, shell=True, cwd={os.getcwd()!r}, stdout=sys.stderr)"
        return venv.run(f"import subprocess, sys; sys.exit({call})")


@contextlib.contextmanager
def borrow(python: str, pins: Mapping[str, str]) -> Iterator[Venv]:
    """A venv that holds exactly these pins, and that nobody else uses meanwhile."""
    folder = cache.cache_dir() / "sandbox"
    folder.mkdir(parents=True, exist_ok=True)
    for slot in itertools.count():
        lock = FileLock(folder / f"{python}-{slot}.lock")
        with contextlib.suppress(Timeout):
            lock.acquire(blocking=False)
            break
    try:
        venv = Venv(folder / f"{python}-{slot}", python)
        _change(venv, pins, folder / "bytecode")
        yield venv
    finally:
        lock.release()


def _change(venv: Venv, pins: Mapping[str, str], store: Path) -> None:
    before = _distributions(venv)
    leaving = _sources(files for pin, files in before.items() if pin not in pins.items())
    bytecode.keep(venv, leaving, store)
    if _shares_files(venv, pins):  # Uninstalling would take files from one that stays.
        venv.sync({})
    downloaded = "Prepared" in venv.sync(pins)
    arrived = _sources(files for pin, files in _distributions(venv).items() if pin not in before)
    bytecode.restore(venv, arrived, store)
    if downloaded:
        _trim()


def _distributions(venv: Venv) -> dict[tuple[str, str], bytecode.Sources]:
    """The Python files of each installed (name, version)."""
    found: dict[tuple[str, str], bytecode.Sources] = {}
    for record in venv.site.glob("*.dist-info/RECORD"):
        name, _, version = record.parent.stem.rpartition("-")
        files = re.findall(r"^([^,\n]+\.py),sha256=([\w-]{43})=?,", record.read_text("utf-8"), re.M)
        found[normalize_name(name), version] = dict(files)
    return found


def _shares_files(venv: Venv, pins: Mapping[str, str]) -> bool:
    owned: dict[bool, set[str]] = {True: set(), False: set()}
    for record in venv.site.glob("*.dist-info/RECORD"):
        name, _, version = record.parent.stem.rpartition("-")
        stays = pins.get(normalize_name(name)) == version
        owned[stays].update(re.findall(r"^[^,\n]+", record.read_text("utf-8"), re.M))
    return bool(owned[True] & owned[False])


def _sources(distributions: Iterable[bytecode.Sources]) -> bytecode.Sources:
    return {path: digest for files in distributions for path, digest in files.items()}


def _trim() -> None:
    """Wipe a uv cache that the user named and gave a size to; never the default one."""
    private, limit = os.environ.get("UV_CACHE_DIR"), os.environ.get("COMPAT_SANDBOX_GB")
    if private and limit and _size(private) > float(limit) * 1e9:
        uv("cache", "clean")


def _size(top: str) -> int:
    total = 0
    for folder, _, names in os.walk(top):
        for name in names:
            with contextlib.suppress(OSError):
                total += os.lstat(f"{folder}/{name}").st_size
    return total


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("python")
    parser.add_argument("code")
    parser.add_argument("requirements", nargs="*")
    parser.add_argument("--as-of", help="resolve what is not pinned as on this date")
    options = parser.parse_args()
    try:
        pins = resolve(options.python, options.requirements, options.as_of)
        outcome = run(options.python, pins, options.code)
    except CannotRun as error:
        parser.exit(2, f"could not run: {error}\n")
    print(*as_lines(pins))
    print(outcome.output if outcome.status else "works")
    return int(bool(outcome.status))


if __name__ == "__main__":
    sys.exit(main())
