"""The test of `--verify`: import what a plan affects, and tell who failed."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from compat.installed.records import owned_files
from compat.knowledge.matrix import Matrix
from compat.model.graph import reachable
from compat.model.target import Target
from compat.plan.outcome import Plan
from compat.runs.command import RunResult, run_in
from compat.runs.lab import key_of
from compat.runs.venv import Throwaway
from compat.tracebacks.events import Event
from compat.tracebacks.log import parse_log, quote
from compat.tracebacks.mismatch import find_mismatch
from compat.tracebacks.owners import Owners

_IMPORT_SECONDS = 300
_IMPORTABLE = re.compile(r"((?:[A-Za-z]\w*/)*?[A-Za-z]\w*)(?:/__init__)?\.py")
_NOT_MODULES = {"test", "tests", "docs", "examples", "benchmarks", "setup", "conftest", "scripts"}


@dataclass
class ImportTest:
    """It fails with the first import that another plan could mend, and notes the others."""

    venv: Throwaway
    matrix: Matrix
    progress: Callable[[str], None]
    _unverified: dict[frozenset[str], list[str]] = field(default_factory=dict)

    def __call__(self, plan: Plan) -> RunResult:
        built, changed = self.venv.target, {change.name for change in plan.changes}
        notes = self._unverified[key_of(plan)] = []
        for module, name in outermost_modules(built).items():
            if not (plan.new_python or changed & reachable([name], built) or _is_root(name, built)):
                continue
            self.progress(f"importing {module}")
            command = [self.venv.python, "-I", "-c", f"import {module}"]
            result = run_in(self.venv, command, _IMPORT_SECONDS, str(self.venv.folder.parent))
            if result.status == 0:
                continue
            ending = f"exit status {result.status}" if result.status else "it did not end in time"
            event = parse_log(result.output).failure or Event(ending)
            if _is_of_versions(event, name, changed, Owners(built, self.matrix)):
                return result
            error = quote(event.headline)
            notes.append(
                f"in --verify `import {module}` failed for a reason other than versions: {error}"
            )
        return RunResult(0, "")

    def unverified(self, plan: Plan) -> list[str]:
        """What stays unverified of a plan that passed."""
        return self._unverified.get(key_of(plan), [])


def _is_of_versions(event: Event, imported: str, changed: set[str], owners: Owners) -> bool:
    """Whether a failed import lies between two packages, or in one that was changed."""
    packages, mismatch = owners.target.packages, find_mismatch(event, owners)
    innermost = next(iter(owners.in_frames(event)), imported)
    consumer = mismatch.consumer if mismatch and mismatch.consumer in packages else innermost
    provider = mismatch.provider if mismatch and mismatch.provider != consumer else ""
    is_pair = provider in packages or owners.matrix.is_well_known(provider)
    return consumer in packages and (is_pair or consumer in changed)


def _is_root(name: str, target: Target) -> bool:
    return name not in reachable(set(target.packages) - {name}, target)


def outermost_modules(target: Target) -> dict[str, str]:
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
