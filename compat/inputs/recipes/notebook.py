"""A notebook's `%pip`, `!pip` and `%conda` lines, in the order of its cells."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from compat.inputs.formats.lines import plain
from compat.inputs.manifest import Manifest
from compat.inputs.recipes.commands import Builder
from compat.inputs.recipes.files import BuildFile, FileTree, folders_up
from compat.inputs.recipes.images import USUAL_VARIABLES
from compat.inputs.recipes.manifests import manifest_of
from compat.inputs.recipes.projects import ReadManifest
from compat.inputs.recipes.shell import Shell
from compat.inputs.recipes.stage import MAIN, Stage, python_in
from compat.inputs.recipes.words import PlacedText, Word
from compat.inputs.structured import parse_json, string, table
from compat.knowledge.matrix import Matrix
from compat.model.errors import CompatError
from compat.model.release import Location
from compat.model.secrets import redact
from compat.model.target import NotChecked
from compat.model.versions import minor, parse_version
from compat.symbols.notebooks import code_cells
from compat.text import Document

_COMMAND = re.compile(
    r"(\s*)(?:(?:[\w, ]{1,80}= *)?(?:!!?|%(?:sx|system) )"
    r"|%(?=(?:pip|uv|conda|(?:micro)?mamba|cd)\b)|(?=pip3? install ))"
)
_SHELL_CELL = re.compile(r"%%(?:bash|sh|shell|script (?:ba)?sh)\b")
_WRITES = re.compile(r"%%(?:writefile|file) +(\S+)\s*")
_VARIABLE = re.compile(r"\s*%(?:set_)?env +(\w+)[ =](\S*)\s*")
_OWN_PYTHON = re.compile(r"""["']?\{sys\.executable\}["']?""")
_OF_PYTHON = re.compile(r"(?<![$\\{])\{[^{}]+\}")  # IPython puts a Python value in its place.


def read_notebook(document: Document, matrix: Matrix, read: ReadManifest) -> Manifest:
    metadata = table(parse_json(document), "metadata")
    try:
        cells = code_cells(document.text)
    except ValueError as error:
        raise CompatError(f"{document}: {error}") from error
    folders = folders_up(document.name)
    here = os.path.relpath(folders[0], folders[-1]).replace(os.sep, "/")
    stage = Stage(document, FileTree(folders[-1:]), USUAL_VARIABLES | {"PWD": f"/{here}"})
    stage.files.copy(".", "/", None)
    builder = Builder(stage, matrix, read)
    shell = builder.shell(stage.variables)
    for cell in cells:
        texts = plain(cell.text).split("\n")
        lines = [
            Word(text, Location(document.name, number, 1, redact(text[:2000])))
            for text, number in zip(texts, cell.file_lines, strict=True)
        ]
        _follow(lines, builder, shell)
    manifest = manifest_of(stage, stage.environments[MAIN])
    manifest.has_code = True
    if manifest.entries or manifest.conda:
        reason = "what the kernel has installed already is not known"
        manifest.unknown.append(NotChecked("the notebook's kernel", reason))
    if python := python_in(string(table(metadata, "language_info"), "version")):
        manifest.python = parse_version(minor(python))
    return manifest


def _follow(lines: Sequence[Word], builder: Builder, shell: Shell) -> None:
    body = [line for line in lines if line.text.strip()]
    first = body[0].text.lstrip() if body else ""
    if _SHELL_CELL.match(first):
        builder.run_lines(shell.child(), body[1:])
    elif writes := _WRITES.fullmatch(first):
        builder.stage.files.write(shell.absolute(writes[1]), BuildFile(lines=tuple(body[1:])))
    elif not first.startswith("%%") or first.startswith(("%%capture", "%%time")):
        for line in lines:
            if variable := _VARIABLE.fullmatch(line.text):
                shell.assign(variable[1], variable[2])
        for script, otherwise in _commands(lines):
            own = (
                shell if script.text.startswith("cd") and "&" not in script.text else shell.child()
            )
            own.doubt = otherwise
            own.run(script)
            own.doubt = None


def _commands(lines: Sequence[Word]) -> Iterator[tuple[PlacedText, Location | None]]:
    """Each shell command, with the `else` that it is under if an earlier branch has one too."""
    blocks: list[tuple[int, Location | None]] = []
    rest, any_indented = iter(lines), False
    for text, place in rest:
        indent = len(text) - len(text.lstrip())
        if text.strip():
            blocks = [block for block in blocks if block[0] < indent]
        if not (command := _COMMAND.match(text)):
            is_rival = any_indented and re.match(r"\s*(?:else|elif)\b", text)
            if text.strip():
                blocks.append((indent, place if is_rival else None))
            continue
        any_indented |= bool(indent) and "install" in text
        script = PlacedText().add(_as_shell(text), place)
        while script.text.endswith("\\") and (more := next(rest, None)):
            script.text = script.text[:-1] + " "
            script.add(_as_shell(more.text), more.place)
        yield script.part(command.end()), next((at for _, at in blocks if at), None)


def _as_shell(text: str) -> str:
    """A line with IPython's substitutions as the shell's, and each word where it was."""
    text = _OWN_PYTHON.sub(lambda found: "python".rjust(len(found[0])), text)
    return _OF_PYTHON.sub(lambda found: "$" + "_" * (len(found[0]) - 1), text)
