"""The commands of pip and of `uv pip`, as steps."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from compat.index.config import is_true
from compat.inputs.formats.pyproject import add_local_project
from compat.inputs.formats.requirements import PROJECT_FILES, RequirementsReader
from compat.inputs.manifest import Step
from compat.inputs.recipes.arguments import CommandLine, Grammar
from compat.inputs.recipes.files import BuildFile
from compat.inputs.recipes.reasons import NO_VALUE, undecided, why_unreadable
from compat.inputs.recipes.shell import Command, Shell
from compat.inputs.recipes.stage import MAIN, Environment, Stage
from compat.inputs.recipes.words import Word, is_known
from compat.model.errors import CompatError
from compat.model.target import NotChecked
from compat.model.versions import normalize_name
from compat.text import read_document

PIP = Grammar(
    "requirement requirements constraint constraints editable target platform python-version "
    "implementation abi root prefix src upgrade-strategy config-settings config-setting "
    "global-option install-option build-option no-binary only-binary progress-bar report group "
    "root-user-action index-url extra-index-url find-links python log log-file proxy retries "
    "timeout default-timeout exists-action trusted-host cert client-cert cache-dir use-feature "
    "use-deprecated keyring-provider resume-retries wheel-dir dest build-constraint index "
    "default-index index-strategy override overrides extra torch-backend link-mode prerelease "
    "resolution exclude-newer upgrade-package reinstall-package python-platform project directory "
    "no-build-isolation-package allow-insecure-host config-file color refresh-package "
    "output-file uploaded-prior-to build-constraints excludes",
    {
        "r": "requirement",
        "c": "constraint",
        "e": "editable",
        "t": "target",
        "U": "upgrade",
        "i": "index-url",
        "f": "find-links",
        "C": "config-settings",
        "I": "ignore-installed",
        "w": "wheel-dir",
        "d": "dest",
        "p": "python",
        "P": "upgrade-package",
        "o": "output-file",
    },
)
# The options that a requirements file may hold too, each with the variables that give it.
_INDEX_OPTIONS = {
    "index-url": ("PIP_INDEX_URL", "UV_INDEX_URL", "UV_DEFAULT_INDEX"),
    "extra-index-url": ("PIP_EXTRA_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_INDEX"),
    "find-links": ("PIP_FIND_LINKS", "UV_FIND_LINKS"),
    "trusted-host": (),
    "only-binary": (),
    "no-binary": (),
}
_UVS_NAMES = {"default-index": "index-url", "index": "extra-index-url"}
_LOCAL = re.compile(r"(?:file:(?://)?)?([./~].*?|[\w.-]+/[^:@]*?)(?:\[([\w\s,.-]*)\])?")
_ARCHIVE = (".whl", ".zip", ".gz", ".tgz", ".bz2", ".xz")


class PipCommand:
    """One command line of pip's, or of uv's, in a stage."""

    def __init__(
        self, stage: Stage, shell: Shell, command: Command, *, is_uv: bool = False
    ) -> None:
        self._stage, self._shell, self._command, self._is_uv = stage, shell, command, is_uv
        self.arguments: CommandLine = PIP.parse(command.words[1:])
        self._place = command.words[0].place
        self._manifest = stage.new_manifest()
        self._reader = RequirementsReader(self._manifest, add_local_project)
        self._is_opaque = False
        self._made: list[Step] = []  # The steps of what earlier commands built or exported.

    def run(self, key: str) -> None:
        """Carry it out in an environment."""
        stage, arguments = self._stage, self.arguments
        action, *named = arguments.operands or [Word("", self._place)]
        texts = [word.text for word in named]
        if action.text == "config" and texts[:1] == ["set"] and len(texts) > 2:
            name = "PIP_" + texts[1].partition(".")[2].upper().replace("-", "_")
            stage.variables[name] = self._shell.variables[name] = texts[2]
        if action.text not in ("install", "sync", "uninstall", "wheel", "download", "compile"):
            return
        if folder := arguments.last("target", "prefix", "root"):
            python, key = stage.environment(key).python, self._shell.absolute(folder)
            stage.environments.setdefault(key, Environment(python, is_bare=True))
        if "dry-run" in arguments or "help" in arguments:
            return
        if action.text == "uninstall":
            steps = [self._removal(texts)]
        else:
            steps = self._steps(action.text, named)
        if action.text in ("wheel", "download", "compile"):
            made = self._shell.absolute(arguments.last("wheel-dir", "dest", "output-file") or ".")
            path = posixpath.join(made, "*.whl") if action.text != "compile" else made
            stage.files.write(path, BuildFile(step=replace(steps[-1], end=None, no_deps=False)))
        elif self._shell.doubt:
            stage.unread(key, self._place, undecided(self._shell))
        else:
            stage.misquoted += self._command.glued
            stage.environment(key).steps += steps

    def _removal(self, names: Sequence[str]) -> Step:
        for word in self.arguments.all("requirement", "requirements"):
            self._add_list(word)
        removed = (*map(normalize_name, names), *(entry.name for entry in self._manifest.entries))
        self._manifest.entries.clear()
        return Step(self._place, self._manifest, removed=removed, is_opaque=self._is_opaque)

    def _steps(self, action: str, named: Sequence[Word]) -> list[Step]:
        arguments, variables = self.arguments, self._command.variables
        self._add_options()
        lists = arguments.all("requirement", "requirements")
        if action in ("sync", "compile"):
            lists, named = [*named], []
        limits = arguments.all("constraint", "constraints")
        limits += (
            Word(path, self._place) for path in self._variable("PIP_CONSTRAINT", "UV_CONSTRAINT")
        )
        for word in arguments.all("override", "overrides"):
            self._add_list(word, constraint_only=True)
        entries = self._manifest.entries
        entries[:] = [replace(entry, overrides=True) for entry in entries]
        for word in (*named, *arguments.all("editable")):
            self._add_named(word)
        for word in (*lists, *limits):
            self._add_list(word, constraint_only=word in limits)
        if "group" in arguments:
            self._unknown(self._place, "the dependency group that it installs is not read")
        anew = {"ignore-installed", "force-reinstall", "reinstall"} & {
            n for n, _ in arguments.options
        }
        is_eager = self._is_uv or arguments.last("upgrade-strategy") == "eager"
        step = Step(
            self._place,
            self._manifest,
            upgrades="named" if "upgrade" in arguments else "",
            no_deps=action == "sync" or "no-deps" in arguments or "no-dependencies" in arguments,
            no_isolation=any(n.startswith("no-build-isolation") for n, _ in arguments.options)
            or (self._is_uv and is_true(variables.get("UV_NO_BUILD_ISOLATION"))),
            exact=action == "sync" or "exact" in arguments,
            anew=bool(anew),
            is_opaque=self._is_opaque,
            end=self._command.end if action == "install" else None,
        )
        if step.upgrades and is_eager:
            step.upgrades = "all"
        is_empty = not (entries or self._manifest.unknown or self._manifest.unreadable)
        return self._made if self._made and is_empty else [*self._made, step]

    def _variable(self, *names: str) -> list[str]:
        own = (name for name in names if name.startswith("UV_") == self._is_uv)
        return [text for name in own for text in self._command.variables.get(name, "").split()]

    def _add_options(self) -> None:
        given = [(_UVS_NAMES.get(name, name), word.text) for name, word in self.arguments.options]
        by_variable = [
            (n, t) for n, names in _INDEX_OPTIONS.items() for t in self._variable(*names)
        ]
        backend = self.arguments.last("torch-backend") or "".join(
            self._variable("UV_TORCH_BACKEND")
        )
        if backend == "auto" or not is_known(backend):
            self._unknown(self._place, "which build of torch it takes depends on where it is run")
        elif backend:
            self._manifest.indexes.uv = {"torch-backend": backend}
        for name, value in (*by_variable, *given):
            if name == "find-links" and "://" not in value:
                continue  # A folder of the build's, whose wheels are mostly the index's own.
            if name in _INDEX_OPTIONS and not is_known(value):
                self._unknown(self._place, NO_VALUE)
            elif name in (*_INDEX_OPTIONS, "pre", "prefer-binary"):
                self._reader.read_line(f"--{name} {value}", self._place)
        self._manifest.indexes.pre |= self.arguments.last("prerelease") == "allow"

    def _add_named(self, word: Word) -> None:
        local = _LOCAL.fullmatch(word.text[:1000])
        if not is_known(word.text):
            self._unknown(word.place, NO_VALUE)
        elif "*" in word.text and not re.search("[=<>]", word.text):
            folder = posixpath.dirname(self._shell.absolute(word.text))
            built = self._stage.files.find(posixpath.join(folder, "*.whl"))
            if built and built.step:
                self._made.append(built.step)
            else:
                self._unknown(word.place, "which files it installs is only known in the build")
        elif local and not local[1].endswith(_ARCHIVE):
            self._add_project(local[1], re.findall(r"[\w.-]+", local[2] or ""), word)
        else:
            self._read(word)

    def _read(self, word: Word, constraint_only: bool = False) -> None:
        try:
            self._reader.read_line(word.text.strip(), word.place, constraint_only)
        except CompatError as error:
            self._unknown(word.place, str(error))

    def _add_project(self, folder: str, extras: Sequence[str], word: Word) -> None:
        paths = (self._shell.absolute(posixpath.join(folder, name)) for name in PROJECT_FILES)
        found = next((file.path for file in map(self._stage.files.find, paths) if file), None)
        try:
            if not (found and add_local_project(self._manifest, read_document(found), extras, "")):
                reason = f"the project in {folder} is not among the files here"
                self._manifest.unknown.append(NotChecked(str(word.place), reason))
        except CompatError as error:
            self._unknown(word.place, str(error))

    def _add_list(self, word: Word, *, constraint_only: bool = False) -> None:
        """Add a requirements file."""
        if word.text.endswith(PROJECT_FILES):  # uv takes a project for one.
            extras = [extra.text for extra in self.arguments.all("extra")]
            self._add_project(posixpath.dirname(word.text) or ".", extras, word)
            return
        file = self._stage.files.find(self._shell.absolute(word.text))
        if word.text in ("-", "/dev/stdin"):
            lines = self._command.stdin
            file = BuildFile(
                None, None if lines is None else tuple(lines), self._command.piped.exported
            )
        if file is None or not file.is_known:
            self._unknown(word.place, why_unreadable(word.text, file))
            return
        if file.step:
            self._made.append(file.step)
        try:
            if file.path:
                self._reader.include_path(file.path, word.place, constraint_only)
        except CompatError as error:
            self._unknown(word.place, str(error))
        for line in file.lines or ():
            if not is_known(line.text):
                self._unknown(line.place, NO_VALUE)
            elif text := re.split(r"(?:^|\s)#", line.text)[0].strip():
                self._read(Word(text, line.place), constraint_only)

    def _unknown(self, place: object, reason: str) -> None:
        self._is_opaque = True
        self._manifest.unknown.append(NotChecked(str(place), reason))


def uv_target(stage: Stage, shell: Shell, command: Command, arguments: CommandLine) -> str:
    """The environment that `uv pip` installs into."""
    variables = command.variables
    chosen = arguments.last("python")
    if "/" in chosen:
        path = shell.absolute(chosen)
        return path if path in stage.environments else stage.key_of(path, "")
    if not ("system" in arguments or is_true(variables.get("UV_SYSTEM_PYTHON"))):
        conda = variables.get("CONDA_PREFIX")
        active = variables.get("VIRTUAL_ENV"), conda if conda != stage.conda_root else None
        upward = (str(up / ".venv") for up in PurePosixPath(shell.absolute(".venv")).parents)
        for folder in (*active, *upward):
            if folder in stage.environments:
                return folder
    program = f"python{chosen}" if chosen[:1].isdigit() else chosen or MAIN
    return stage.key_of(program, variables["PATH"])
