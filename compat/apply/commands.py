"""The commands that carry a plan out, for the installer that the environment uses."""

from __future__ import annotations

import os
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from compat.inputs.edits import pin_line
from compat.model.release import Release
from compat.model.target import Target
from compat.model.versions import minor
from compat.plan.outcome import Change, Plan

Command = Sequence[str]


@dataclass(frozen=True)
class Installer:
    """pip or uv, aimed at one Python."""

    python: str = "python"
    uv: str | None = None

    @classmethod
    def of(cls, target: Target) -> Installer:
        """What installed most of the target. An environment without pip is uv's too."""
        if target.interpreter is None:
            return cls()
        used = Counter(r.installation.installer for r in target.packages.values() if r.installation)
        by_uv = used["uv"] > used["pip"] or "pip" not in target.packages
        takes_uv = target.python is None or target.python.release >= (3, 6)
        return cls(target.interpreter.executable, "uv" if by_uv and takes_uv else None)

    def install(self, *arguments: str) -> Command:
        if self.uv:
            return [self.uv, "pip", "install", "--python", self.python, *arguments]
        return [self.python, "-m", "pip", "install", *arguments]

    def uninstall(self, *names: str) -> Command:
        if self.uv:
            return [self.uv, "pip", "uninstall", "--python", self.python, *names]
        return [self.python, "-m", "pip", "uninstall", "-y", *names]

    def carry_out(self, changes: Sequence[Change], *, resolve: bool) -> Iterator[Command]:
        """The commands for these changes. Without `resolve`, nothing else may move.

        Removals come first, since what replaces a package may own the same files.
        """
        if removed := [change.name for change in changes if change.new is None]:
            yield self.uninstall(*removed)
        for index in dict.fromkeys((None, *(change.index for change in changes))):
            batch = [change for change in changes if change.new and change.index == index]
            if not batch:
                continue
            # A vendor's build brings libraries that only its own index lists.
            options = ["--index-url", index] if index else [] if resolve else ["--no-deps"]
            if any(change.versions[0] == change.versions[1] for change in batch):
                options.append("--reinstall" if self.uv else "--force-reinstall")
            yield self.install(*options, *(pin(c.new, c.old) for c in batch if c.new))


def pin(release: Release, old: Release | None = None) -> str:
    """The requirement that installs a release. Leaving `+cpu` takes `===`, since `==` allows it."""
    if old and old.version and old.variant and old.version.public == str(release.version):
        return f"{release.name}==={release.version}"
    return pin_line(release)


def is_whole(plan: Plan) -> bool:
    """Whether the plan names every package that its new releases need."""
    new = (change.new for change in plan.changes if change.new)
    return plan.after.complete and all(
        r.requires is not None and not r.requires_partial for r in new
    )


def everything(plan: Plan) -> list[Change]:
    """The whole of the changed target, as additions to an empty environment."""
    releases = sorted(plan.after.packages.values(), key=lambda release: release.name)
    return [Change(r.name, None, r, "", r.index) for r in releases]


def commands(plan: Plan) -> tuple[str, ...]:
    """A plan's commands, ready to paste into the shell of the target's platform."""
    windows = (plan.before.platform or "").startswith("windows") or (
        plan.before.platform is None and os.name == "nt"
    )
    return tuple(shell_line(command, windows) for command in _commands(plan, windows))


def _commands(plan: Plan, windows: bool) -> Iterator[Command]:
    installer, resolve = Installer.of(plan.before), not is_whole(plan)
    if plan.new_python:
        version = minor(plan.new_python)
        folder = f".venv-{version}"
        if installer.uv:
            yield [installer.uv, "venv", "--python", version, folder]
        else:
            yield [
                *(["py", f"-{version}"] if windows else [f"python{version}"]),
                "-m",
                "venv",
                folder,
            ]
        python = f"{folder}\\Scripts\\python.exe" if windows else f"{folder}/bin/python"
        yield from Installer(python, installer.uv).carry_out(everything(plan), resolve=resolve)
    elif not plan.before.installed:
        # Nothing is there yet, so the file's other packages have to be installed with the changes.
        named = {n for n, r in plan.before.packages.items() if r.location and not r.pulled_in_by}
        named |= {*plan.held}
        yield from _vendors_first(
            installer, [c for c in everything(plan) if c.name in named or c.index]
        )
    else:
        by_conda = [change for change in plan.changes if installed_by(change.old) == "conda"]
        yield from _conda_commands(plan.before, by_conda)
        yield from installer.carry_out(
            [c for c in plan.changes if c not in by_conda], resolve=resolve
        )


def _vendors_first(installer: Installer, changes: Sequence[Change]) -> Iterator[Command]:
    """Install the vendors' builds first, or resolving the rest would fetch the usual ones."""
    for from_vendor in (True, False):
        batch = [change for change in changes if bool(change.index) == from_vendor]
        yield from installer.carry_out(batch, resolve=True)


def installed_by(release: Release | None) -> str:
    return release.installation.installer if release and release.installation else ""


def _conda_commands(target: Target, changes: Sequence[Change]) -> Iterator[Command]:
    where = ["--prefix", target.interpreter.prefix] if target.interpreter else []
    if removed := [change.name for change in changes if change.new is None]:
        yield ["conda", "remove", *where, *removed]
    if pins := [f"{c.name}={c.new.version.public}" for c in changes if c.new and c.new.version]:
        yield ["conda", "install", *where, *pins]


def shell_line(command: Iterable[str], windows: bool = os.name == "nt") -> str:
    if not windows:
        return shlex.join(command)
    # Double quotes are the only ones that cmd and PowerShell share.
    return " ".join(
        w if shlex.quote(w.replace("\\", "/")) == w.replace("\\", "/") else f'"{w}"'
        for w in command
    )
