"""The commands that change the system under the environments: apt, and links to Pythons."""

from __future__ import annotations

import posixpath
import re
from dataclasses import replace
from typing import Any

from packaging.version import Version

from compat.inputs.manifest import Step
from compat.inputs.recipes.arguments import Grammar
from compat.inputs.recipes.shell import Command
from compat.inputs.recipes.stage import MAIN, Stage, python_in, system_package
from compat.inputs.recipes.words import UNKNOWN, Word
from compat.knowledge.matrix import Matrix
from compat.model.machine import Library
from compat.model.release import Release
from compat.model.versions import normalize_name

PACKAGE_MANAGERS = ("apt", "apt-get", "aptitude", "dnf", "microdnf", "yum", "apk")
PYTHON = re.compile(r"python(?:[23](?:\.\d{1,2})?)?")
PIP = re.compile(r"pip(?:[23](?:\.\d{1,2})?)?")

_APT = Grammar("option target-release", {"o": "option", "t": "target-release"})
_CUDA = re.compile(
    r"cuda(?:-(?:toolkit|runtime|libraries|cudart)(?:-dev)?)?-(\d{1,2})-(\d)", re.ASCII
)
_CUDNN = re.compile(
    r"(?:lib)?cudnn(\d{1,2})(?:-[\w-]+)?(?:=(\d{1,2}(?:\.\d{1,3}){1,3}).*)?", re.ASCII
)
_OF_A_GPU = re.compile(r"cuda|cudnn|rocm|amdgpu", re.IGNORECASE)


def run_package_manager(stage: Stage, command: Command, matrix: Matrix) -> None:
    """Carry out `apt-get install`: its Python, its distributions, its CUDA and its cuDNN."""
    action, *named = _APT.parse(command.words[1:]).operands or command.words
    supplied: list[Release] = []
    if action.text in ("install", "add"):
        for text, place in named:
            name = text.partition("=")[0]
            stage.has_pip |= UNKNOWN in name or name.endswith("pip")
            if name in ("python", "python-pip", "python-dev") and "python" not in stage.links:
                stage.links |= dict.fromkeys(("python", "pip"), "python2.7")
            elif name.startswith("python3-"):
                names = matrix.images.apt.get(name, [normalize_name(name[8:])])
                supplied += (system_package(each, place) for each in names)
            elif cuda := _CUDA.fullmatch(name):
                _add_library(stage, Library("cuda", Version(f"{cuda[1]}.{cuda[2]}"), "system"))
            elif cudnn := _CUDNN.fullmatch(text):
                _add_library(stage, Library("cudnn", Version(cudnn[2] or cudnn[1]), "system"))
            elif UNKNOWN in name or _OF_A_GPU.search(name):
                forget_libraries(stage)
    if supplied and stage.has_system_python:
        step = Step(command.words[0].place, stage.new_manifest(), supplied=tuple(supplied))
        stage.environments[MAIN].steps.append(step)


def _add_library(stage: Stage, library: Library) -> None:
    machine = stage.machine
    copies = None if machine.libraries is None else (library, *machine.libraries)
    first: dict[str, Any] = {library.name: library.version}
    stage.machine = replace(machine, libraries=copies, **first)


def forget_libraries(stage: Stage) -> None:
    """Note that the system may have copies of CUDA or cuDNN that cannot be told."""
    stage.machine = replace(stage.machine, libraries=None)


def note_download(stage: Stage, url: str) -> None:
    """What a download may be about to install."""
    if _OF_A_GPU.search(url) and "/whl/" not in url:
        forget_libraries(stage)
    if re.search(r"/Python-[^/]*\.t|/cpython", url):
        stage.links[MAIN] = UNKNOWN  # Built from source, it may or may not become the usual one.


def link(stage: Stage, command: Command) -> None:
    """Carry out `ln`, `update-alternatives` or `pyenv`, where it decides which Python is run."""
    operands = [word.text for word in command.words[1:] if not word.text.startswith("-")]
    if command.program == "pyenv":
        if operands[:1] in (["global"], ["local"]) and operands[1:]:
            python = python_in(operands[1])
            stage.links[MAIN] = f"python{python.major}.{python.minor}" if python else UNKNOWN
        return
    if command.program == "update-alternatives":
        operands = operands[2:0:-1] if "--install" in command.texts else operands[::-1]
    if len(operands) == 2:
        target, name = operands[0], posixpath.basename(operands[1])
        if (PYTHON.fullmatch(name) or PIP.fullmatch(name)) and posixpath.basename(target) != name:
            stage.links[name] = target
        elif _OF_A_GPU.search(target) and "site-packages" in target:
            forget_libraries(stage)


def get_pip(stage: Stage, python: Word) -> None:
    """Carry out get-pip.py, after which `pip` is that Python's."""
    stage.has_pip = True
    if re.search(r"\d", posixpath.basename(python.text)):
        stage.links |= dict.fromkeys(("pip", "pip3"), python.text)
