"""The commands that carry a plan out when a user pastes them."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from compat.apply.commands import (
    Command,
    Installer,
    everything,
    is_whole,
    requirement,
)
from compat.apply.conda import CondaChanges, conda_program
from compat.apply.environment import is_externally_managed
from compat.apply.projects import Project
from compat.apply.running import uv_path
from compat.apply.shell import is_windows, shell_line
from compat.apply.tools import install_command
from compat.apply.write import is_generated
from compat.index.options import is_page, label_of
from compat.inputs.formats.requirements import PROJECT_FILES
from compat.inputs.manifest import Manifest
from compat.knowledge.matrix import Matrix
from compat.model.secrets import redact
from compat.model.text import STDIN
from compat.model.versions import minor
from compat.plan.outcome import AS_WRITTEN, Change, Plan
from compat.predict.loaded import LoadedInput

_EDITABLE = re.compile(r"\s*(?:-e|--editable)\b")
_WITH_OLD_PIP = ("3.6",)  # It comes with pip 18, which takes no manylinux2010 or later wheel.
_SECRET = re.compile(r"\?|://(?!git@)[^/]*@")  # In the URL that a package was installed from.


@dataclass(frozen=True)
class PlanCommands:
    """One plan's commands. `again` is the `compat fix` that makes this plan again, if any does."""

    plan: Plan
    loaded: LoadedInput
    matrix: Matrix
    again: Command
    project: Project | None = None

    def lines(self) -> tuple[str, ...]:
        return tuple(shell_line(c, is_windows(self.plan.before)) for c in self._commands())

    def _commands(self) -> Iterator[Command]:
        plan, manifest = self.plan, self.loaded.manifest
        # A day's releases are for an environment of their own, whatever keeps the project's.
        is_period = plan.label == AS_WRITTEN and not (manifest and _has_secret(manifest))
        through_compat = None if is_period else self._through_compat()
        if through_compat is not None:
            is_readable_again = not manifest or manifest.documents[0].name != STDIN
            if self.again and is_readable_again:
                yield from through_compat
        elif is_period and plan.after.python:
            installer = yield from self._new_environment(minor(plan.after.python))
            yield from self._of_their_day(installer)
        elif plan.new_python:
            installer = yield from self._new_environment(minor(plan.new_python))
            resolve = not is_whole(plan)
            yield from self._from_file(installer, everything(plan), resolve)
        elif plan.before.installed:
            yield from self._in_place()
        else:
            yield from self._from_nothing()

    def _of_their_day(self, installer: Installer) -> Iterator[Command]:
        """Install with no resolver, which would refuse pins that quarrel, as far as can be done."""
        every = everything(self.plan)
        last = [change for change in every if change.name in self.plan.built_last]
        untold = [c for c in every if c.new and c.new.requires is None and c not in last]
        told = [change for change in every if change not in (*last, *untold)]
        yield from self._from_file(installer, told, resolve=False)
        yield from self._from_file(installer, untold, resolve=True)
        if last:
            yield installer.install("wheel")
            pins = (word for change in last for word in requirement(change))
            options = _options(self.loaded.manifest)
            yield installer.install(*options, "--no-build-isolation", "--no-deps", *pins)

    def _through_compat(self) -> list[Command] | None:
        """The commands where only the file itself can tell an installer all that it says."""
        manifest, write = self.loaded.manifest, [*self.again, "--write"]
        if self.project and manifest is None:
            of_project = [*self.again, str(self.project.file), "--write"]
            return [of_project if self.plan.new_python else [*self.again, "--apply"]]
        if manifest is None:
            return None
        is_hidden = is_generated(manifest) and (_has_secret(manifest) or manifest.conda)
        if self.project or is_hidden or manifest.recipe or manifest.kind == "script":
            return [write]
        then = None if is_generated(manifest) else self._install_of(manifest)
        return [write, then] if then else None

    def _in_place(self) -> Iterator[Command]:
        plan, python = self.plan, self.plan.before.interpreter
        installer, by_conda = (
            self._installer(),
            CondaChanges(plan.before, plan.changes, self.matrix),
        )
        yield from by_conda.commands(installer)
        changes = by_conda.left
        if python and is_externally_managed(python):
            # A venv that sees the system's packages, and whose own come first.
            changes = [change for change in changes if change.new]
            installer = yield from self._new_environment(None)
        yield from installer.carry_out(changes, resolve=not is_whole(plan))

    def _from_nothing(self) -> Iterator[Command]:
        """Nothing is installed yet, so a file's other packages are installed with the changes."""
        plan, manifest = self.plan, self.loaded.manifest
        named = {*plan.held, *(entry.name for entry in self.loaded.wanted)}
        if manifest and manifest.kind == "lock":  # It does not tell where the others come from.
            named = {change.name for change in plan.changes}
        elif manifest is None:
            named |= {change.name for change in plan.changes if change.important}
        changes = [c for c in everything(plan) if c.name in named or c.index]
        installer, indexes = self._installer(), {change.index for change in changes}
        vendors = sorted(filter(None, indexes))
        if manifest is None and len(indexes) > 1:  # Each build's label finds it among them all.
            pooled = ["--index-strategy", "unsafe-best-match"] if installer.uv else []
            for url in vendors:
                pooled += ("--find-links" if is_page(url) else "--extra-index-url", url)
            yield installer.install(*pooled, *(word for c in changes for word in requirement(c)))
        else:
            yield from self._from_file(installer, changes, resolve=True)

    def _from_file(
        self, installer: Installer, changes: Sequence[Change], resolve: bool
    ) -> Iterator[Command]:
        """Install with the file's own indexes and URLs."""
        manifest, plan = self.loaded.manifest, self.plan
        urls = self.loaded.urls
        mirrors = {label_of(url): url for url in _urls(manifest) if label_of(url)}
        stated = []
        for change in changes:
            old, new = plan.before.packages.get(change.name), change.new
            assert new is not None
            if old and old.installation and old.installation.editable:
                new = replace(new, installation=old.installation)
            origin = urls.get(change.name, new.origin)
            new = replace(new, origin=redact(origin) if _SECRET.search(origin) else origin)
            own = self.loaded.requests.index_of(change.name)
            index = mirrors.get(new.variant, change.index) or (None if label_of(own) else own)
            index = None if origin else index or None
            # An earlier install of the file may have left the old build there.
            rebuilt = old if old and old.version != new.version else None
            stated.append(Change(change.name, rebuilt, new, "", index))
        yield from installer.carry_out(stated, resolve=resolve, options=_options(manifest))

    def _install_of(self, manifest: Manifest) -> Command | None:
        """The command that installs the edited file, if no command could stand in for the file."""
        name = manifest.documents[0].name
        if manifest.kind == "conda":
            program = conda_program()  # Only conda's `update` makes an environment that is absent.
            return [program, "env", "update" if program == "conda" else "create", "--file", name]
        if manifest.kind == "pixi":
            return ["pixi", "install", "--manifest-path", name]
        if manifest.installer:
            return install_command(manifest.installer, Path(name).parent)
        unnamed = manifest.unknown or any(
            _EDITABLE.match(entry.location.text) or entry.index for entry in manifest.entries
        )
        has_project = any(d.name.endswith(PROJECT_FILES) for d in manifest.documents[1:])
        if not (unnamed or has_project or manifest.kind == "setup" or _has_secret(manifest)):
            return None
        if manifest.kind == "requirements":
            return self._installer().install("-r", name)
        return self._installer().install(os.path.join(".", os.path.dirname(name)))

    def _installer(self) -> Installer:
        uv = "uv" if shutil.which("uv") else uv_path()
        if self.plan.before.interpreter or self.plan.before.installed:
            return Installer.of(self.plan.before, uv)
        active = os.environ.get("VIRTUAL_ENV")
        has_no_pip = active and Path(active).is_dir() and not any(Path(active).glob("*/pip*"))
        return Installer(uv=uv if has_no_pip else None)

    def _new_environment(self, version: str | None) -> Generator[Command, None, Installer]:
        """Make a venv of another Python, or with no version one over the system's."""
        target, installer = self.plan.before, self._installer()
        windows, stem = is_windows(target), f".venv-{version}" if version else ".venv"
        names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
        folder = next(name for name in names if not os.path.exists(name))
        shared = [] if version else ["--system-site-packages"]
        if installer.uv:
            yield [
                installer.uv,
                "venv",
                *shared,
                "--python",
                version or installer.python or "",
                folder,
            ]
        else:
            named = ["py", f"-{version}"] if windows else [f"python{version}"]
            yield [*(named if version else [installer.python or ""]), "-m", "venv", *shared, folder]
        python = f"{folder}\\Scripts\\python.exe" if windows else f"{folder}/bin/python"
        if version in _WITH_OLD_PIP and not installer.uv:
            yield Installer(python).install("--upgrade", "pip")
        return Installer(python, installer.uv)


def _urls(manifest: Manifest | None) -> list[str]:
    if manifest is None:
        return []
    options = manifest.indexes
    return [url for url in (options.default, *options.extra, *options.find_links) if url]


def _has_secret(manifest: Manifest) -> bool:
    """Whether a URL of the file may hold a credential, which is never printed."""
    urls = (*_urls(manifest), *(url for e in manifest.entries for url in (e.url, e.index)))
    texts = (line for document in manifest.documents for line in document.lines)
    return any(redact(url) != url for url in urls) or any("${" in t and "://" in t for t in texts)


def _options(manifest: Manifest | None) -> list[str]:
    """The file's options, less the vendors' indexes, which get commands of their own."""
    if manifest is None:
        return []
    stated = manifest.indexes
    valued = {
        "--index-url": [stated.default] if stated.default else [],
        "--extra-index-url": stated.extra,
        "--find-links": stated.find_links,
        "--trusted-host": stated.trusted_hosts,
        "--only-binary": sorted(stated.only_binary),
        "--no-binary": sorted(stated.no_binary),
    }
    pairs = ((name, v) for name, values in valued.items() for v in values if not label_of(v))
    flags = {"--no-index": stated.disabled, "--pre": stated.pre}
    return [*(word for pair in pairs for word in pair), *(name for name, on in flags.items() if on)]
