"""Give each command of a build to what understands it."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

from compat.inputs.recipes import conda, system
from compat.inputs.recipes.arguments import Grammar
from compat.inputs.recipes.pip import PipCommand, uv_target
from compat.inputs.recipes.projects import TOOLS, ReadManifest, new_python, run_project_tool
from compat.inputs.recipes.reasons import NO_VALUE, why_unreadable
from compat.inputs.recipes.shell import Command, Ended, Shell, Status, arguments_of
from compat.inputs.recipes.stage import MAIN, Environment, Stage
from compat.inputs.recipes.utilities import lines_of, run_utility, store
from compat.inputs.recipes.words import UNKNOWN, PlacedText, Word, is_known
from compat.knowledge.matrix import Matrix
from compat.model.release import Location

_SHELLS = ("sh", "bash", "dash", "zsh", "ash")
_SHELL = Grammar("o", {"l": "login", "i": "login"})
# The programs that start another, each with its options that take a value.
_WRAPPERS = {
    "sudo": Grammar("u g user group"),
    "env": Grammar("u unset"),
    "nice": Grammar("n adjustment"),
    "xargs": Grammar("n I L P"),
    "timeout": Grammar("k s kill-after signal"),
    "exec": Grammar("a"),
    **dict.fromkeys(("time", "nohup", "_entrypoint.sh"), Grammar("")),
}
_ONLY_PRINTING = ("echo", "printf", "grep", "sed", "alias")
_VENV = Grammar("python prompt", {"p": "python"})
_INSTALLS = re.compile(r"\b(?:pip[\d.]*|conda|(?:micro)?mamba|uv|poetry|pdm|pipenv|pixi)\b")
_DONE = Ended(Status.SUCCEEDS)


@dataclass(frozen=True)
class Builder:
    """Follows commands in one stage. `read` reads a project's file, a lock or conda's file."""

    stage: Stage
    matrix: Matrix
    read: ReadManifest

    def shell(self, variables: dict[str, str]) -> Shell:
        stage = self.stage
        return Shell(variables, self.execute, partial(store, stage), self._unreadable, self._exists)

    def _exists(self, path: str) -> bool | None:
        file = self.stage.files.find(path)
        return True if file and file.is_known else None

    def _unreadable(self, shell: Shell, script: PlacedText) -> None:
        if _INSTALLS.search(script.text):
            self._unread(shell, script.place(0), "its shell syntax is not understood")

    def _unread(self, shell: Shell, place: Location, reason: str) -> None:
        self.stage.unread(self.stage.key_of(MAIN, shell.variables["PATH"]), place, reason)

    def execute(self, shell: Shell, command: Command) -> Ended:
        stage, program, typed = self.stage, command.program, command.words[0].text
        if program in _WRAPPERS:
            return self._pass_on(shell, command)
        if program in (*_SHELLS, "source", ".", "eval"):
            return self._script(shell, command)
        if system.PIP.fullmatch(program):
            PipCommand(stage, shell, command).run(self._key(shell, command))
        elif system.PYTHON.fullmatch(program) or (not is_known(program) and "-m" in command.texts):
            return self._python(shell, command)
        elif program == "virtualenv" or [program, *command.texts[1:2]] == ["uv", "venv"]:
            self._venv(shell, command, "")
        elif program == "uv" and "pip" in command.texts[1:3]:
            pip = PipCommand(stage, shell, command.after(command.texts.index("pip")), is_uv=True)
            pip.run(uv_target(stage, shell, command, pip.arguments))
        elif program in TOOLS:
            return self._tool(shell, command)
        elif program in conda.PROGRAMS and command.texts[1:2] == ["run"]:
            return self._conda_run(shell, command)
        elif program in conda.PROGRAMS:
            conda.run_conda(stage, shell, command, self.read)
        elif program in system.PACKAGE_MANAGERS:
            system.run_package_manager(stage, command, self.matrix)
        elif program in ("ln", "update-alternatives", "pyenv"):
            system.link(stage, command)
        elif program.endswith(".sh") and "/" in typed:
            return self._script(
                shell, replace(command, words=[Word("sh", command.words[0].place), *command.words])
            )
        elif not is_known(program) and "install" in command.texts:
            self._unread(shell, command.words[0].place, NO_VALUE)
        elif _names_an_install(command):
            reason = f"it starts an installer through {program}, which compat does not know"
            self._unread(shell, command.words[0].place, reason)
        else:
            return run_utility(stage, shell, command)
        return _DONE

    def _key(self, shell: Shell, command: Command) -> str:
        typed = command.words[0].text
        path = shell.absolute(typed) if "/" in typed else typed
        return self.stage.key_of(path, command.variables["PATH"])

    def _pass_on(self, shell: Shell, command: Command) -> Ended:
        """Carry out the command that another one starts."""
        words = _WRAPPERS[command.program].parse(command.words[1:], to_first_operand=True).operands
        if command.program == "timeout":
            del words[:1]  # The duration.
        variables = {**command.variables}
        while words and re.match(r"\w+=", words[0].text):
            name, _, variables[name] = words.pop(0).text.partition("=")
        if command.program == "xargs":
            lines = (
                [Word(UNKNOWN, command.words[0].place)] if command.stdin is None else command.stdin
            )
            kept = (line for line in lines if not line.text.lstrip().startswith("#"))
            words += (Word(text, line.place) for line in kept for text in line.text.split())
            command = replace(command, end=None)
        return (
            self.execute(shell, replace(command, words=words, variables=variables))
            if words
            else _DONE
        )

    def _conda_run(self, shell: Shell, command: Command) -> Ended:
        arguments = conda.GRAMMAR.parse(command.words[2:], to_first_operand=True)
        inner = replace(shell.child(), variables={**command.variables})
        conda.activate(inner, conda.prefix_of(self.stage, shell, arguments.last("prefix", "name")))
        own = replace(command, words=arguments.operands, variables=inner.variables)
        return self.execute(inner, own) if own.words else _DONE

    def _tool(self, shell: Shell, command: Command) -> Ended:
        """A project's tool. What it runs, it runs in the project's environment."""
        if command.texts[1:2] == ["build"]:
            self._as_pip(shell, command, "wheel", "--wheel-dir", "dist", ".")
        if command.texts[1:2] != ["run"]:
            return run_project_tool(self.stage, shell, command, self.read)
        words = (
            Grammar("with python extra environment e")
            .parse(command.words[2:], to_first_operand=True)
            .operands
        )
        venv, variables = shell.absolute(".venv"), {**command.variables}
        if venv in self.stage.environments:
            variables["PATH"] = f"{venv}/bin:{variables['PATH']}"
        return (
            self.execute(shell, replace(command, words=words, variables=variables))
            if words
            else _DONE
        )

    def _python(self, shell: Shell, command: Command) -> Ended:
        stage, first = self.stage, command.words[0]
        arguments = Grammar("m c W X").parse(command.words[1:], to_first_operand=True)
        texts, module = command.texts, ""
        if "-m" in texts[1:-1]:
            module = texts[texts.index("-m") + 1]
            inner = command.after(texts.index("-m") + 1)
        script, *rest = [word.text for word in arguments.operands] or ["-"]
        is_setup = not module and posixpath.basename(script) == "setup.py"
        if module in ("pip", "pip3"):
            PipCommand(stage, shell, inner).run(self._key(shell, command))
        elif module in ("venv", "virtualenv"):
            self._venv(shell, inner, first.text)
        elif module in TOOLS:
            return self.execute(shell, inner)
        elif module == "build" or (is_setup and {"bdist_wheel", "sdist"} & {*rest}):
            self._as_pip(shell, command, "wheel", "--wheel-dir", "dist", ".")
        elif is_setup and {"install", "develop"} & {*rest}:
            folder = posixpath.dirname(script) or "."
            self._as_pip(shell, command, "install", "--no-build-isolation", f"{folder}/")
        elif module == "ensurepip" or "get-pip" in script or "get-pip" in command.piped.fetched:
            system.get_pip(stage, first)
        else:
            return Ended()
        return _DONE

    def _as_pip(self, shell: Shell, command: Command, *texts: str) -> None:
        """Carry a command out as the one of pip's that has the same effect."""
        words = [Word(text, command.words[0].place) for text in ("pip", *texts)]
        own = replace(command, words=words, end=None)
        PipCommand(self.stage, shell, own).run(self._key(shell, command))

    def _venv(self, shell: Shell, command: Command, python: str) -> None:
        arguments = _VENV.parse(command.words[1:])
        named = [word.text for word in arguments.operands[command.program == "uv" :]]
        chosen = arguments.last("python") or python
        version = new_python(self.stage, command, chosen, shell.variables["PWD"])
        made = Environment(version, is_bare=True)
        if "system-site-packages" in arguments:
            made = self.stage.environment(self.stage.key_of(chosen or MAIN, "")).branched()
        self.stage.environments[shell.absolute(named[0] if named else ".venv")] = made

    def _script(self, shell: Shell, command: Command) -> Ended:
        """Carry out `sh -c`, `sh FILE`, `source FILE` or `eval`."""
        stage, is_own = self.stage, command.program not in _SHELLS
        arguments = _SHELL.parse(command.words[1:], to_first_operand=True)
        inner = shell if is_own else replace(shell.child(), variables={**command.variables})
        self.enter(inner, command.words)
        if not arguments.operands:
            return self.run_lines(inner, command.stdin or ())
        (name, place), *rest = arguments.operands
        if command.program == "eval" or "c" in arguments:
            text = " ".join(word.text for word in arguments.operands) if is_own else name
            return inner.run(PlacedText().add(text, replace(place, column=place.column + 1)))
        folder, base = posixpath.split(path := shell.absolute(name))
        file = stage.files.find(path)
        if base == "activate" and (rest or not (folder.endswith("/bin") and "/" in name)):
            conda.activate(inner, conda.prefix_of(stage, shell, rest[0].text if rest else ""))
        elif base == "activate":
            conda.activate(inner, posixpath.dirname(folder), "VIRTUAL_ENV")
        elif conda.INSTALLER.search(origin := f"{file and file.url} {name}") and not is_own:
            conda.install_conda(stage, shell, command, origin)
        elif (lines := lines_of(file)) is not None:
            inner.variables |= arguments_of(replace(command, words=arguments.operands))
            return self.run_lines(inner, lines)
        elif not is_own and not (file and file.url):
            self._unread(shell, place, why_unreadable(name, file))
        return Ended()

    def enter(self, shell: Shell, words: Sequence[Word]) -> None:
        """Prepare a shell as the command that starts it would: `conda run -n NAME bash -l -c`."""
        if words and posixpath.basename(words[0].text) in conda.PROGRAMS:
            arguments = conda.GRAMMAR.parse(words[2:], to_first_operand=True)
            conda.activate(
                shell, conda.prefix_of(self.stage, shell, arguments.last("prefix", "name"))
            )
            words = arguments.operands
        if "login" in _SHELL.parse(words[1:], to_first_operand=True):
            self.run_lines(
                shell, lines_of(self.stage.files.find(shell.absolute("~/.bashrc"))) or ()
            )

    def run_lines(self, shell: Shell, lines: Sequence[Word]) -> Ended:
        script = PlacedText()
        for text, place in lines:
            script.add(f"{text}\n", place)
        return shell.run(script) if lines else Ended()


def _names_an_install(command: Command) -> bool:
    """Whether a command's arguments are themselves a command such as `pip install`."""
    return command.program not in _ONLY_PRINTING and any(
        _INSTALLS.fullmatch(posixpath.basename(word)) and action in ("install", "sync")
        for word, action in pairwise(command.texts[1:])
    )
