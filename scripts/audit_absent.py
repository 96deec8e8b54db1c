"""Find what compat calls absent in a working environment, although it imports.

    python -m scripts.audit_absent PYTHON... [--seconds N]

Every public module and name of each package is listed by importing it, with no network. compat is
asked about each, and whatever it calls absent is imported again in a fresh process. Exits 1 if any
of those works. Listings are kept in compat's cache.
"""

from __future__ import annotations

import argparse
import contextlib
import hashlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from compat import cache
from compat.api.environments import installed_target
from compat.api.options import TargetOptions
from compat.evidence.imports.activation import Activation
from compat.evidence.imports.failures import ImportFailure
from compat.evidence.imports.linker import Linker
from compat.evidence.imports.own_files import OwnCode
from compat.evidence.imports.patches import Patches
from compat.evidence.imports.values import Module
from compat.knowledge.matrix import Matrix
from compat.model.target import Target
from compat.symbols.described import contents_after
from compat.symbols.finder import Spec
from compat.symbols.lookup import Symbols
from scripts import list_names
from scripts.venvs import run_isolated

Listing = dict[str, list[str]]  # Each module's names.
_ABSENT = ("name", "module", "absent")
_CONFIRM = """
import importlib, os, sys
name, output, *names = sys.argv[1:]
del sys.argv[1:]
module = importlib.import_module(name)
with open(output, "w", buffering=1) as file:
    print(name, file=file)
    for each in names:
        try:
            getattr(module, each)
            print(name + "." + each, file=file)
        except Exception:
            pass
os._exit(0)
"""


def _written_by(python: str, before: Sequence[str], after: Sequence[str], limit: float) -> str:
    """What a run writes to the file that is named between those arguments."""
    with tempfile.TemporaryDirectory() as home:
        output = Path(home, ".output")
        output.touch()
        with contextlib.suppress(subprocess.TimeoutExpired):
            run_isolated(Path(python), [*before, str(output), *after], home, limit)
        return output.read_text()


def listing(python: str, package: str, version: object, seconds: float) -> Listing:
    key = hashlib.sha256(ascii((package, version, seconds)).encode()).hexdigest()
    if (kept := cache.load("names", key)) is None:
        arguments = [list_names.__file__, package, str(seconds)]
        kept = _written_by(python, arguments, [], seconds + 120).encode()
        cache.store("names", key, kept)
    return dict(json.loads(line) for line in kept.split(b"\n")[:-1])


def top_level(target: Target, symbols: Symbols) -> dict[str, list[str]]:
    """Each importable package, with the releases that supply it. A namespace is looked into."""
    found: dict[str, list[str]] = {}
    for name, paths in symbols.contents.files.items():
        for path in (p for p in paths if p.endswith((".py", ".so", ".pyd"))):
            parts = [part.partition(".")[0] for part in Path(symbols.contents.shown(path)).parts]
            for module in (".".join(parts[:length]) for length in range(1, len(parts) + 1)):
                spec = symbols.finder.find(module)
                if spec is None or spec.kind != "namespace":
                    if spec and spec.owner and list_names.is_public(f"_.{module}"):
                        found.setdefault(module, []).append(str(target.packages[name]))
                    break
    return {module: sorted(set(owners)) for module, owners in sorted(found.items())}


def called_absent(
    linker: Linker, module: str, names: Sequence[str]
) -> Iterator[tuple[str, ImportFailure]]:
    """Each name whose import compat expects to fail for want of something. "" is the module."""
    user = Module(Spec("__main__", "source", "<audit>"))
    frame = Activation(user, ({},))
    found = linker.import_module(frame, module, 1)
    yield from (("", failure) for failure in frame.failures if failure.kind in _ABSENT)
    if isinstance(found, Module) and not frame.failures:
        for name in names:
            frame = Activation(user, ({},))
            linker.evaluate.attribute(frame, found, name, 1, "ImportError")
            yield from ((name, failure) for failure in frame.failures if failure.kind in _ABSENT)


def audit(python: str, seconds: float) -> list[str]:
    """Print an environment's counts, and return its false absences."""
    matrix = Matrix.load()
    target = installed_target(TargetOptions(python=python), matrix)
    assert target.interpreter
    python, contents = target.interpreter.executable, contents_after(target, target, {}, Matrix())
    names: Listing = {}
    with contextlib.closing(Symbols(target, contents)) as symbols:
        packages = top_level(target, symbols)
        for package, owners in packages.items():
            names |= listing(python, package, (owners, target.abi), seconds)
        linker = Linker(target, matrix, symbols)
        for package in packages:
            linker.link(package)
        doubted = {module: list(called_absent(linker, module, names[module])) for module in names}
    patches = Patches(
        linker.importer.modules.values(), OwnCode((), contents.disk, symbols.sources), contents.disk
    )
    false: dict[str, str] = {}
    for module, found in doubted.items():
        claims = [(n, f) for n, f in found if f.what not in false and not patches.restores(f)]
        if claims:
            asked = list(dict.fromkeys(name for name, _ in claims if name))
            works = _written_by(python, ["-c", _CONFIRM, module], asked, 300).split()
            for name, failure in claims:
                if (dotted := f"{module}.{name}".rstrip(".")) in works:
                    place = f"{contents.shown(failure.path)}:{failure.line}"
                    inner = f" (for {dotted}, at {place})" if dotted != failure.what else ""
                    false.setdefault(failure.what, failure.what + inner)
    print(
        f"{python}: {len(target.packages)} packages, {len(names):,} modules, "
        f"{sum(map(len, names.values())):,} names, {len(false)} falsely absent"
    )
    return list(false.values())


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("pythons", nargs="+", metavar="PYTHON")
    parser.add_argument("--seconds", type=float, default=30, help="for listing each package")
    options = parser.parse_args(arguments)
    sys.setrecursionlimit(5000)  # The linker recurses as imports do.
    status = 0
    for python in options.pythons:
        for line in audit(python, options.seconds):
            print(f"  {line}")
            status = 1
        sys.stdout.flush()
    return status


if __name__ == "__main__":
    sys.exit(main())
