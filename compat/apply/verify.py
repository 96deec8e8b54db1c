"""Build a plan in a throwaway environment, import what it affects, and tell who failed."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from compat.apply.commands import Command, Installer, everything, is_whole
from compat.apply.running import Runner, gist, uv_path
from compat.index.client import Index
from compat.installed.environment import inspect_environment
from compat.installed.records import owned_files
from compat.knowledge.matrix import Matrix
from compat.model.constraint import Constraint, PackageTerm
from compat.model.errors import CompatError
from compat.model.graph import reachable
from compat.model.target import Target
from compat.model.versions import minor, normalize_name
from compat.plan.outcome import Change, Plan
from compat.tracebacks.events import Event
from compat.tracebacks.log import parse_log, quote
from compat.tracebacks.mismatch import find_mismatch
from compat.tracebacks.owners import Owners

FAILED = "verify/failed"
_IMPORT_SECONDS = 300
_IMPORTABLE = re.compile(r"((?:[A-Za-z]\w*/)*?[A-Za-z]\w*)(?:/__init__)?\.py")
_NOT_MODULES = {"test", "tests", "docs", "examples", "benchmarks", "setup", "conftest", "scripts"}


@dataclass(frozen=True)
class Verification:
    """The planner's Verifier. It runs the packages' own code, and builds their sdists."""

    index: Index
    matrix: Matrix
    progress: Callable[[str], None]

    def __call__(self, plan: Plan) -> tuple[list[Constraint], list[str]]:
        """The constraints that another plan may avoid, and what stays unverified in any plan."""
        with tempfile.TemporaryDirectory(prefix="compat-", ignore_cleanup_errors=True) as folder:
            empty = self._new_environment(plan, Path(folder, "venv"))
            changed = {change.name for change in plan.changes if change.new}
            wanted = [c for c in everything(plan) if c.name in changed or self._is_published(c)]
            left_out = sorted({*plan.after.packages} - {change.name for change in wanted})
            installer = Installer(empty, uv_path())
            for command in installer.carry_out(wanted, resolve=not is_whole(plan)):
                self.progress("installing the plan in a throwaway environment")
                if failure := self._run(command):
                    return [_unbuildable(plan, failure)], []
            built = inspect_environment(empty, self.matrix)
            constraints, unverified = self._import_all(plan, built, empty, folder)
        if left_out:
            unverified.append(f"--verify ran without {', '.join(left_out)}, which no index has")
        return constraints, unverified

    def _run(self, command: Command) -> str | None:
        return Runner.with_settings(self.index.settings, self.index.offline, self.progress)(command)

    def _new_environment(self, plan: Plan, folder: Path) -> str:
        """The path of its Python."""
        target = plan.after
        if target.interpreter:
            python = target.interpreter.executable
        elif target.python:
            python = minor(target.python)
        else:
            raise CompatError("--verify needs to know the Python; give --python-version")
        if failure := self._run(
            [
                uv_path(),
                "venv",
                "--no-project",
                "--no-python-downloads",
                "--python",
                python,
                str(folder),
            ]
        ):
            raise CompatError(f"--verify cannot make an environment: {gist(failure)}")
        executable = str(folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))
        here = inspect_environment(executable, self.matrix).platform
        if target.platform not in (None, here):
            raise CompatError(f"--verify cannot build for {target.platform} on {here}")
        return executable

    def _is_published(self, change: Change) -> bool:
        release = change.new
        if release is None or (release.installation and release.installation.editable):
            return False
        if release.origin.startswith("file:"):  # It may be long gone.
            return os.path.exists(url2pathname(urlsplit(release.origin).path))
        if change.index or release.origin or self.index.offline:
            return True
        listed = self.index.listing(release.name).releases
        return release.version in listed if release.version else bool(listed)

    def _import_all(
        self, plan: Plan, built: Target, python: str, folder: str
    ) -> tuple[list[Constraint], list[str]]:
        changed = {change.name for change in plan.changes}
        modules = _modules(built)
        constraints, unverified = [], []
        for module, name in modules.items():
            if not (plan.new_python or changed & reachable([name], built) or _is_root(name, built)):
                continue
            self.progress(f"importing {module}")
            output = _import(python, module, folder)
            if output is None:
                continue
            event = parse_log(output).failure or Event(output.splitlines()[-1])
            if constraint := _blame(event, name, plan, Owners(built, self.matrix)):
                constraints.append(constraint)
            else:
                error = quote(event.headline)
                unverified.append(
                    f"in --verify `import {module}` failed, not for a version: {error}"
                )
        return constraints, unverified


def _is_root(name: str, target: Target) -> bool:
    return name not in reachable(set(target.packages) - {name}, target)


def _modules(target: Target) -> dict[str, str]:
    """Each distribution's outermost modules, with its name."""
    found = {}
    for release in target.packages.values():
        files = owned_files(release.installation) if release.installation else {}
        paths = {match[1] for file in files if (match := _IMPORTABLE.fullmatch(file))}
        outer = [p for p in paths if not any(up in paths for up in _parents(p))]
        packages = [path for path in outer if f"{path}/__init__.py" in files]
        for path in sorted(packages or outer, key=lambda path: (path.count("/"), path))[:3]:
            if not _NOT_MODULES & set(path.split("/")):
                found[path.replace("/", ".")] = release.name
    return found


def _parents(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _import(python: str, module: str, folder: str) -> str | None:
    """Import a module. Returns None if that works, else what it printed."""
    try:
        done = subprocess.run(
            [python, "-I", "-c", f"import {module}"],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_IMPORT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"it took more than {_IMPORT_SECONDS} seconds"
    return (done.stderr.strip() or f"exit status {done.returncode}") if done.returncode else None


def _blame(event: Event, imported: str, plan: Plan, owners: Owners) -> Constraint | None:
    """The constraint that a failed import shows, if another plan could avoid it."""
    packages = plan.after.packages
    mismatch = find_mismatch(event, owners)
    innermost = next(iter(owners.in_frames(event)), imported)
    consumer = mismatch.consumer if mismatch and mismatch.consumer in packages else innermost
    if consumer not in packages:
        return None
    terms = [PackageTerm.exactly(packages[consumer])]
    missing: tuple[str, ...] = ()
    if mismatch and mismatch.provider != consumer:
        if mismatch.provider in packages:
            terms.append(PackageTerm.exactly(packages[mismatch.provider]))
            missing = (mismatch.what,) if mismatch.kind in ("name", "module") else ()
        elif mismatch.provider in owners.matrix.entries("releases"):
            # Any other package would be added on the strength of a module's name alone.
            terms.append(PackageTerm((mismatch.provider,), negated=True))
    changed = {change.name for change in plan.changes}
    if len(terms) == 1 and consumer not in changed:
        return None
    message = f"{{{consumer}}} failed to import: {quote(event.headline)}"
    return Constraint(
        tuple(terms), FAILED, "error", "imports", "reproduced", message, missing=missing
    )


def _unbuildable(plan: Plan, failure: str) -> Constraint:
    named = re.search(r"Failed to (?:download and )?build `([\w.-]+)", failure)
    change = next((c for c in plan.changes if named and c.name == normalize_name(named[1])), None)
    if change is None or change.new is None:
        raise CompatError(f"--verify cannot install the plan: {gist(failure)}")
    message = f"{{{change.name}}} cannot be built here"
    return Constraint(
        (PackageTerm.exactly(change.new),), FAILED, "error", "imports", "reproduced", message
    )
