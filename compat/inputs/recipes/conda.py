"""The commands of conda, mamba and micromamba, as steps."""

from __future__ import annotations

import posixpath
import re

from compat.inputs.formats.conda import add_spec, environment_name, with_python
from compat.inputs.manifest import Manifest, Step
from compat.inputs.recipes.arguments import CommandLine, Grammar
from compat.inputs.recipes.projects import ReadManifest
from compat.inputs.recipes.reasons import NO_VALUE, undecided, why_unreadable
from compat.inputs.recipes.shell import Command, Shell
from compat.inputs.recipes.stage import MAIN, Environment, Stage
from compat.inputs.recipes.words import Word, is_known
from compat.model.errors import CompatError
from compat.model.target import NotChecked
from compat.model.versions import normalize_name, parse_version
from compat.text import read_document

_USUAL_ROOT = "/opt/conda"
PROGRAMS = ("conda", "mamba", "micromamba")
GRAMMAR = Grammar(
    "name prefix channel file root-prefix solver clone platform rc-file cwd repodata-fn "
    "channel-priority add append prepend set remove",
    {"n": "name", "p": "prefix", "c": "channel", "f": "file", "r": "root-prefix"},
)
INSTALLER = re.compile(r"(?i)(?:(miniforge|mambaforge)|miniconda|anaconda\d)(?:.*?py3(\d{1,2})_)?")


def prefix_of(stage: Stage, shell: Shell, name: str) -> str:
    """The folder of the environment of that name or path."""
    root = shell.variables.get("MAMBA_ROOT_PREFIX") or stage.conda_root or _USUAL_ROOT
    if "/" in name:
        return shell.absolute(name)
    return root if name in ("", "base", "root") else f"{root}/envs/{name}"


def activate(shell: Shell, prefix: str, variable: str = "CONDA_PREFIX") -> None:
    shell.assign("PATH", f"{prefix}/bin:{shell.variables['PATH']}")
    shell.assign(variable, prefix)


def install_conda(stage: Stage, shell: Shell, command: Command, installer: str) -> None:
    """Carry out the installer of Miniconda or Miniforge, whose name or URL is given."""
    found = INSTALLER.search(installer)
    is_forge = bool(found and found[1])
    stated = Grammar("p").parse(command.words[1:]).last("p")
    stage.conda_root = shell.absolute(stated or f"~/{'miniforge3' if is_forge else 'miniconda3'}")
    stage.channels = ["conda-forge" if is_forge else "defaults"]
    python = parse_version(f"3.{found[2]}") if found and found[2] else None
    stage.environments[stage.conda_root] = Environment(python)


def run_conda(stage: Stage, shell: Shell, command: Command, read: ReadManifest) -> None:
    arguments, place = GRAMMAR.parse(command.words[1:]), command.words[0].place
    if command.program == "micromamba" and not stage.conda_root:
        stage.conda_root = shell.absolute(arguments.last("root-prefix") or "~/micromamba")
    operands = [word for word in arguments.operands if word.text != "env"]
    action, *named = operands or [Word("", place)]
    if action.text == "activate":
        activate(shell, prefix_of(stage, shell, named[0].text if named else ""))
    elif action.text == "config":
        _configure(stage, command.texts)
    if action.text not in ("create", "install", "update", "upgrade", "remove", "uninstall"):
        return
    step, name = Step(place, Manifest("conda", [stage.document])), arguments.last("prefix", "name")
    if action.text in ("remove", "uninstall"):
        step.removed = tuple(normalize_name(word.text) for word in named)
    else:
        for word in arguments.all("file"):
            own = _add_file(stage, shell, step, word, read)
            name = name or own
        for word in named:
            _add(step.manifest, word)
        _add_channels(stage, command, step.manifest, arguments)
        step.end = command.end if step.manifest.documents[0] is stage.document else None
        step.no_deps = "no-deps" in arguments
        step.upgrades = "named" if action.text.startswith("up") and named else ""
    active = command.variables.get("CONDA_PREFIX")
    key = prefix_of(stage, shell, name) if name or not active else active
    if not stage.platforms:
        key = MAIN  # A notebook's kernel.
    if action.text == "create" and not shell.doubt:
        stage.environments[key] = Environment(is_bare="clone" not in arguments)
    if shell.doubt:
        stage.unread(key, place, undecided(shell))
    elif "dry-run" not in arguments:
        stage.misquoted += command.glued
        stage.environment(key).steps.append(step)


def _add(manifest: Manifest, word: Word) -> None:
    if is_known(word.text):
        add_spec(manifest, word.text.strip(), word.place)
        if manifest.conda and manifest.conda[-1].name == "python":
            with_python(manifest)
    else:
        manifest.unknown.append(NotChecked(str(word.place), NO_VALUE))


def _add_file(stage: Stage, shell: Shell, step: Step, word: Word, read: ReadManifest) -> str:
    """Add an environment file or a list to a step. Returns the environment's name in it."""
    file = stage.files.find(shell.absolute(word.text))
    try:
        if not (file and file.path) or file.lines:
            raise CompatError(why_unreadable(word.text, file))
        document = read_document(file.path)
        if posixpath.splitext(file.path)[1] in (".yml", ".yaml") or "@EXPLICIT" in document.text:
            step.manifest = read(document)
            return environment_name(document) if step.manifest.kind == "conda" else ""
    except CompatError as error:
        step.manifest.unknown.append(NotChecked(str(word.place), str(error)))
        return ""
    step.manifest.documents.append(document)
    for number, line in enumerate(document.lines, 1):
        if text := line.partition("#")[0].strip():
            _add(step.manifest, Word(text, document.place(number)))
    return ""


def _add_channels(
    stage: Stage, command: Command, manifest: Manifest, arguments: CommandLine
) -> None:
    channels = manifest.channels
    usual = stage.channels or (["conda-forge"] if command.program == "micromamba" else [])
    has_usual = channels.with_users and "override-channels" not in arguments
    stated = [word.text for word in arguments.all("channel")]
    if not is_known(*stated):
        manifest.unknown.append(NotChecked(str(command.words[0].place), NO_VALUE))
    names = [*filter(is_known, stated), *channels.names, *(usual if has_usual else ())]
    channels.names, channels.with_users = [*dict.fromkeys(names)], False
    channels.strict = "strict-channel-priority" in arguments
    if stage.platforms:  # An image is built with no GPU at hand.
        cuda = command.variables.get("CONDA_OVERRIDE_CUDA", "")
        channels.system = {"__cuda": cuda} if parse_version(cuda) else {}


def _configure(stage: Stage, texts: list[str]) -> None:
    if "channels" in texts[1:-1] and is_known(*texts):
        at = texts.index("channels")
        action, name = texts[at - 1].lstrip("-"), texts[at + 1]
        others = [other for other in stage.channels if other != name]
        orders = {"append": [*others, name], "remove": others}
        stage.channels = orders.get(action, [name, *others])
