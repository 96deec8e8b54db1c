"""The state of a build at one point: its Pythons, their environments, its files and libraries."""

from __future__ import annotations

import posixpath
import re
from dataclasses import dataclass, field, replace

from packaging.version import Version

from compat.inputs.manifest import Manifest, Step
from compat.inputs.recipes.files import FileTree
from compat.inputs.recipes.words import UNKNOWN, Word, is_known
from compat.model.machine import Machine
from compat.model.release import Location, Release
from compat.model.target import NotChecked
from compat.model.versions import minor, parse_version
from compat.text import Document

MAIN = "python3"  # What names the system's usual Python, among the environments.
_VERSIONED = re.compile(r"(?:python|pip)([23]\.\d{1,2})")
_MOST_LINKS = 8


@dataclass
class Environment:
    """One Python's packages."""

    python: Version | None = None
    is_bare: bool = False  # It started with no package that its steps do not tell of.
    steps: list[Step] = field(default_factory=list)

    def branched(self) -> Environment:
        return replace(self, steps=[*self.steps])


@dataclass
class Stage:
    """What the commands so far have made."""

    document: Document
    files: FileTree
    variables: dict[str, str]
    # By the folder of a venv or of conda's, or by the name of a Python of the system.
    environments: dict[str, Environment] = field(default_factory=lambda: {MAIN: Environment()})
    links: dict[str, str] = field(default_factory=dict)  # `python` to `python3.9`.
    machine: Machine = field(default_factory=Machine)
    platforms: tuple[str, ...] = ()
    has_system_python: bool = False  # The usual Python is the one that apt installs for.
    has_pip: bool = True  # False: the system has none, so one that is run is an environment's.
    conda_root: str = ""  # Empty where nothing has told it.
    channels: list[str] = field(default_factory=list)  # conda's, where a command names none.
    unknown: list[NotChecked] = field(default_factory=list)  # Of the image.
    misquoted: list[Word] = field(default_factory=list)
    arguments: dict[str, str] = field(default_factory=dict)  # A Dockerfile's ARGs.
    shell: list[str] = field(default_factory=list)  # What runs a RUN, where it is not `sh -c`.

    def branched(self) -> Stage:
        """A stage that starts from this one."""
        lists = ("variables", "arguments", "links", "channels", "unknown", "misquoted")
        return replace(
            self,
            files=self.files.branched(),
            environments={key: each.branched() for key, each in self.environments.items()},
            **{name: getattr(self, name).copy() for name in lists},
        )

    def key_of(self, program: str, path: str) -> str:
        """The environment of a `python` or a `pip`, as it is typed, under a PATH."""
        for _ in range(_MOST_LINKS):
            folder, name = posixpath.split(program)
            for each in [folder] if folder else path.split(":"):
                if (prefix := posixpath.dirname(each.rstrip("/"))) in self.environments:
                    return prefix
                if each.endswith("/bin") and re.search(r"venv|/envs/|conda|mamba|forge", each):
                    return prefix  # One that was made in a way that is not followed.
            if self.links.get(name, program) == program:
                break
            program = self.links[name]
        if not is_known(program):
            return UNKNOWN
        if versioned := _VERSIONED.fullmatch(name):
            own = self.environments[MAIN].python
            return MAIN if own and minor(own) == versioned[1] else f"python{versioned[1]}"
        if name in ("python2", "pip2"):
            return "python2.7"
        if name != MAIN and MAIN in self.links:
            return self.key_of(MAIN, "")
        made = [key for key in self.environments if key.startswith("/")]
        return made[-1] if made and not self.has_pip else MAIN

    def environment(self, key: str) -> Environment:
        if key not in self.environments:
            python = python_in(key) if key.startswith("python") else None
            self.environments[key] = Environment(python, is_bare=bool(python))
        return self.environments[key]

    def new_manifest(self) -> Manifest:
        return Manifest("requirements", [self.document])

    def unread(self, key: str, place: Location, reason: str) -> None:
        """Record a step whose packages cannot be determined, with the reason to report."""
        manifest = self.new_manifest()
        manifest.unknown.append(NotChecked(str(place), reason))
        self.environment(key).steps.append(Step(place, manifest, is_opaque=True))


def system_package(name: str, place: Location) -> Release:
    """A distribution that is there at some version, with all that it needs."""
    return Release(name, None, requires=(), custom_build=True, location=place)


def python_in(text: str) -> Version | None:
    """The version in `3.11`, `python3.11` or `cpython@3.11.4`."""
    found = re.search(r"(?<![\d.])([23]\.\d{1,2}(?:\.\d{1,3})?)(?:\.\*)?$", text, re.ASCII)
    return parse_version(found[1]) if found and not re.search("[<>]", text) else None
