"""A throwaway environment, which is changed from one set of packages to the next."""

from __future__ import annotations

import contextlib
import os
import re
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from compat.apply.commands import Command, Installer, installed_by, is_whole, requirement
from compat.apply.running import Runner, gist, uv_path
from compat.index.client import Index
from compat.installed.environment import inspect_environment
from compat.installed.records import owned_files
from compat.knowledge.matrix import Matrix
from compat.model.errors import CompatError
from compat.model.release import Release
from compat.model.target import Target
from compat.model.versions import minor
from compat.plan.outcome import Change, Plan
from compat.runs.copying import can_copy, copy_distribution


class CannotInstall(Exception):
    """The installer failed. The message is what it printed."""


class Throwaway:
    """A venv for a target's Python. Installing into it builds sdists, and so runs their code."""

    def __init__(
        self, folder: Path, like: Target, index: Index, matrix: Matrix, say: Callable[[str], None]
    ) -> None:
        self.folder, self._index, self._matrix = folder, index, matrix
        self.runner = Runner.with_settings(index.settings, index.offline, say)
        self.scripts = folder / ("Scripts" if os.name == "nt" else "bin")
        self.python = str(self.scripts / ("python.exe" if os.name == "nt" else "python"))
        self.left_out: list[str] = []  # What the last set named, and could be had from nowhere.
        self._copied: set[str] = set()
        self._create(like)
        self.target = inspect_environment(self.python, matrix)  # As it is now.
        if like.platform not in (None, self.target.platform):
            raise CompatError(f"cannot build for {like.platform} on {self.target.platform}")

    def hold(self, plan: Plan) -> None:
        """Make it the environment after a plan. Raises CannotInstall."""
        changed = [change.name for change in plan.changes if change.new]
        self.hold_all(plan.after, changed, is_whole(plan), plan.built_last)

    def hold_all(
        self, wanted: Target, fresh: Collection[str], whole: bool, built_last: Sequence[str] = ()
    ) -> None:
        """Make it hold a target's packages, and with `whole` nothing else. Raises CannotInstall.

        What the target has installed is copied as it is, unless it is named in `fresh`.
        """
        copies = {n for n, r in wanted.packages.items() if n not in fresh and self._is_copied(r)}
        staying = self._staying(wanted, copies)
        try:
            if leaving := sorted(self.target.packages.keys() - staying):
                self._run(self._installer.uninstall(*leaving))
            self._copied &= staying
            coming = [r for name, r in sorted(wanted.packages.items()) if name not in staying]
            for release in (release for release in coming if release.name in copies):
                copy_distribution(release, self.target)
                self._copied.add(release.name)
            others = [release for release in coming if release.name not in copies]
            self.left_out = [
                r.name for r in others if not (r.name in fresh or self._is_available(r))
            ]
            self._install([r for r in others if r.name not in self.left_out], whole, built_last)
        finally:
            self.target = inspect_environment(self.python, self._matrix)

    @property
    def _installer(self) -> Installer:
        return Installer(self.python, uv_path())

    def _create(self, like: Target) -> None:
        if like.interpreter:
            python = like.interpreter.executable
        elif like.python:
            python = minor(like.python)
        else:
            raise CompatError("an environment cannot be built for no Python; give --python-version")
        options = ("--no-project", "--no-python-downloads", "--python", python)
        if failure := self.runner([uv_path(), "venv", *options, str(self.folder)]):
            raise CompatError(f"cannot make a throwaway environment: {gist(failure)}")

    def _is_copied(self, release: Release) -> bool:
        """Return whether to copy the installed files.

        conda's builds are reinstalled from wheels where possible.
        """
        is_condas = installed_by(release) == "conda"
        return can_copy(release) and not (is_condas and self._is_available(release))

    def _staying(self, wanted: Target, copies: Collection[str]) -> set[str]:
        """Those that are right as they are, and share no file with one that leaves."""
        held = self.target.packages
        right = {
            name
            for name, release in wanted.packages.items()
            if name in held and release.version in (None, held[name].version)
            if (name in copies) == (name in self._copied)
        }
        files = {n: owned_files(r.installation) for n, r in held.items() if r.installation}
        lost = {file for name in files.keys() - right for file in files[name]}
        return {name for name in right if lost.isdisjoint(files.get(name, ()))}

    def _install(self, releases: Sequence[Release], whole: bool, last: Sequence[str]) -> None:
        changes = [Change(r.name, None, r, "", self._vendor_of(r)) for r in releases]
        first = [change for change in changes if change.name not in last]
        for command in self._installer.carry_out(first, resolve=not whole):
            self._run(command)
        if pins := [word for c in changes if c.name in last for word in requirement(c)]:
            self._run(self._installer.install("wheel"))
            self._run(self._installer.install("--no-build-isolation", "--no-deps", *pins))

    def _vendor_of(self, release: Release) -> str | None:
        """The vendor's index of a tagged build that the usual indexes lack."""
        if release.origin or not release.index:
            return None
        is_listed = not self._index.offline and release.version in self._listed(release)
        return None if is_listed else release.index

    def _is_available(self, release: Release) -> bool:
        if release.origin.startswith("file:"):  # It may be long gone.
            return os.path.exists(url2pathname(urlsplit(release.origin).path))
        if release.index or release.origin or self._index.offline:
            return True
        listed = self._listed(release)
        return release.version in listed if release.version else bool(listed)

    def _listed(self, release: Release) -> Collection[object]:
        return self._index.listing(release.name).releases

    def _run(self, command: Command) -> None:
        if failure := self.runner(command):
            raise CannotInstall(failure)

    def without_its_path(self, text: str) -> str:
        """Output that is the same whichever folder the environment was in."""
        folders = {str(self.folder), os.path.realpath(self.folder)}
        return re.sub("|".join(map(re.escape, sorted(folders, key=len)[::-1])), "/venv", text)


@contextlib.contextmanager
def throwaway(
    like: Target, index: Index, matrix: Matrix, say: Callable[[str], None]
) -> Iterator[Throwaway]:
    """An empty environment, which is deleted afterwards."""
    with tempfile.TemporaryDirectory(prefix="compat-", ignore_cleanup_errors=True) as folder:
        yield Throwaway(Path(folder, "venv"), like, index, matrix, say)
