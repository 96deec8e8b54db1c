"""What programs can depend on, as a set of lines: the API, the options, JSON keys and codes.

`python -m tests.release.surface > tests/release/surface.txt` records a release.
"""

import contextlib
import dataclasses
import inspect
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import tomli
import typer.main

import compat
from compat.cli.app import build_app
from compat.knowledge.files import bundled_folder

STORED = Path(__file__).parent / "stored"
TARGET = ["--offline", "--python-version=3.11", "--platform=linux-x86_64"]
LOG = "ValueError: numpy.dtype size changed, may indicate binary incompatibility."
# Keys below these are names of packages, versions or facts, not part of the format.
FREE_KEYS = re.compile(r"\.(packages|base|facts|markers)$")


def api():
    for name in compat.__all__:
        value = getattr(compat, name)
        yield f"api {name}"
        if name == "CompatError":
            continue
        for position, parameter in enumerate(inspect.signature(value).parameters.values()):
            by_position = parameter.kind in (
                parameter.POSITIONAL_OR_KEYWORD,
                parameter.VAR_POSITIONAL,
            )
            yield f"api {name}({parameter.name})"
            if by_position:
                yield f"api {name}({parameter.name}) at {position}"
            if parameter.default is not parameter.empty:
                yield f"api {name}({parameter.name}={parameter.default!r})"


def attributes(path, value):
    """Every public attribute that can be reached from a result."""
    if isinstance(value, tuple | list):
        for item in value:
            yield from attributes(path, item)
    elif isinstance(value, dict):
        yield from attributes(path, list(value.values()))
    elif dataclasses.is_dataclass(value):
        path = type(value).__name__ if type(value).__name__ in compat.__all__ else path
        for name in dir(value):
            if not name.startswith("_"):
                yield f"attribute {path}.{name}"
        for field in dataclasses.fields(value):
            yield from attributes(f"{path}.{field.name}", getattr(value, field.name))


def results():
    target = {"python_version": "3.11", "platform": "linux-x86_64", "offline": True}
    found = [
        compat.check("broken.txt", **target),
        compat.check(STORED / "snapshot.json"),
        compat.fix("broken.txt", **target),
        compat.fix("broken.txt", keep=["numpy", "pandas"], **target),
        compat.explain_log(LOG, "broken.txt", **target),
        compat.explain_log("KeyError: 'x'"),
        compat.constraints("broken.txt", **target),
        compat.TargetOptions(),
    ]
    return attributes("", found)


def options():
    root = typer.main.get_command(build_app([]))
    for name, command in {"compat": root, **root.commands}.items():
        for parameter in command.params:
            choices = getattr(parameter.type, "choices", ())
            for spelling in parameter.opts:
                yield f"option {name} {spelling}"
                yield from (f"option {name} {spelling}={choice}" for choice in choices)


def keys(path, value):
    if isinstance(value, list):
        for item in value:
            yield from keys(f"{path}[]", item)
    elif isinstance(value, dict) and not FREE_KEYS.search(path):
        for key, item in value.items():
            yield f"json {path}.{key}"
            yield from keys(f"{path}.{key}", item)


def json_keys():
    runs = [
        ["check", "broken.txt", *TARGET],
        ["check", "broken.txt", "--ignore=pandas/*", *TARGET],
        ["fix", "broken.txt", *TARGET],
        ["fix", "broken.txt", "--keep=numpy", "--keep=pandas", *TARGET],
        ["explain", "error.log", "-r", "broken.txt", *TARGET],
        ["explain", "other.log", "-r", "broken.txt", *TARGET],
        ["explain", "pandas/numpy2-abi"],
        ["matrix"],
        ["matrix", "mxnet==1.9.1"],
    ]
    for run in runs:
        command = [sys.executable, "-m", "compat", *run, "--output-format=json"]
        yield from keys(run[0], json.loads(subprocess.run(command, capture_output=True).stdout))


def codes():
    folder = bundled_folder()
    tables = (tomli.loads((folder / n).read_text("utf-8")) for n in ("codes.toml", "symptoms.toml"))
    built_in, symptoms = tables
    yield from (f"code {code}" for code in built_in)
    yield from (f"code log/{slug}" for slug in symptoms["symptom"])
    yield from (f"code {rule.parent.name}/{rule.stem}" for rule in folder.glob("rules/*/*.toml"))


@contextlib.contextmanager
def in_scratch_folder():
    before = os.getcwd()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        try:
            Path("broken.txt").write_text("pandas==2.0.3\nnumpy==2.0.1\n")
            Path("error.log").write_text(LOG)
            Path("other.log").write_text("KeyError: 'x'")
            yield
        finally:
            os.chdir(before)


def surface():
    with in_scratch_folder():
        return {*api(), *results(), *options(), *json_keys(), *codes()}


if __name__ == "__main__":
    print("\n".join(sorted(surface())))
