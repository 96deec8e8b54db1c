"""The commands by which pip or uv changes an environment."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from compat.index.options import is_page
from compat.model.release import Release
from compat.model.target import Target
from compat.plan.outcome import Change, Plan

Command = Sequence[str]


@dataclass(frozen=True)
class Installer:
    """pip or uv, aimed at one Python."""

    python: str | None = None  # None: the active environment's.
    uv: str | None = None

    @classmethod
    def of(cls, target: Target, uv: str) -> Installer:
        """What installed most of the target. An environment without pip is uv's too."""
        if target.interpreter is None:
            return cls()
        used = Counter(r.installation.installer for r in target.packages.values() if r.installation)
        by_uv = used["uv"] > used["pip"] or "pip" not in target.packages
        takes_uv = target.python is None or target.python.release >= (3, 6)
        return cls(target.interpreter.executable, uv if by_uv and takes_uv else None)

    def install(self, *arguments: str) -> Command:
        return [*self._start("install"), *arguments]

    def uninstall(self, *names: str) -> Command:
        return [*self._start("uninstall"), *(() if self.uv else ("-y",)), *names]

    def _start(self, action: str) -> Command:
        if self.uv:
            return [self.uv, "pip", action, *(("--python", self.python) if self.python else ())]
        return [self.python or "python", "-m", "pip", action]

    def vendor_options(self, index: str) -> list[str]:
        """The options that take a build from a vendor, whatever indexes the settings name."""
        if is_page(index):
            return ["--find-links", index]
        # For uv, every index in its settings outranks `--index-url`, and none outranks `--index`.
        return ["--index" if self.uv else "--index-url", index]

    def carry_out(
        self, changes: Sequence[Change], *, resolve: bool, options: Sequence[str] = ()
    ) -> Iterator[Command]:
        """The commands for these changes. Without `resolve`, nothing else may move.

        `options` say where the usual builds are. Removals come first, since what replaces a
        package may own the same files. Vendors' builds come before the rest are resolved, which
        would otherwise fetch the usual ones.
        """
        if removed := [change.name for change in changes if change.new is None]:
            yield self.uninstall(*removed)
        again = [c for c in changes if c.old and c.new and c.old.version == c.new.version]
        others = [change for change in changes if change.new and change not in again]
        vendors = dict.fromkeys(change.index for change in others if change.index)
        for index in (*vendors, None) if resolve else (None, *vendors):
            if pins := [word for c in others if c.index == index for word in requirement(c)]:
                # A vendor's build brings libraries that only its own index lists.
                usual = [*options, *(() if resolve else ("--no-deps",))]
                yield self.install(*(self.vendor_options(index) if index else usual), *pins)
        for index in dict.fromkeys(change.index for change in again):
            pins = [word for c in again if c.index == index for word in requirement(c)]
            where = self.vendor_options(index) if index else options
            anew = "--reinstall" if self.uv else "--force-reinstall"
            yield self.install(*where, "--no-deps", anew, *pins)


def requirement(change: Change) -> list[str]:
    """The arguments that install a change's new release."""
    new = change.new
    if new is None:
        return []
    if new.origin and new.installation and new.installation.editable:
        return ["--editable", new.origin]
    return [pin(new, change.old)]


def pin(release: Release, old: Release | None = None) -> str:
    """The requirement that installs a release. Leaving `+cpu` takes `===`, since `==` allows it."""
    name = release.name + (f"[{','.join(sorted(release.extras))}]" if release.extras else "")
    if release.origin:
        return f"{name} @ {release.origin}" if "://" in release.origin else release.origin
    if release.version is None:
        return f"{name}{release.allowed or ''}"
    leaves_variant = (
        old and old.version and old.variant and old.version.public == str(release.version)
    )
    return f"{name}{'===' if leaves_variant else '=='}{release.version}"


def is_whole(plan: Plan) -> bool:
    """Whether the plan names every package that its new releases need."""
    new = (change.new for change in plan.changes if change.new)
    return plan.after.complete and all(
        r.requires is not None and not r.requires_partial for r in new
    )


def everything(plan: Plan) -> list[Change]:
    """The whole of the changed target, as additions to an empty environment."""
    releases = sorted(plan.after.packages.values(), key=lambda release: release.name)
    return [Change(r.name, None, r, "", None if r.origin else r.index) for r in releases]


def installed_by(release: Release | None) -> str:
    return release.installation.installer if release and release.installation else ""
