"""Virtual environments managed with uv, with no compiler, and code run inside them."""

from __future__ import annotations

import functools
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version
from uv import find_uv_bin

from compat.process import run_bounded
from compat.runs.resolving import Pins, parse_pins
from compat.runs.venv import CannotInstall

_UV = find_uv_bin()  # Found here, since before Python 3.12 that is not safe in two threads at once.
CORPUS = Path(__file__).parent / "corpus"
_KILLED = -9  # By the system, for want of memory: that says nothing of the packages.


class CannotRun(CannotInstall):
    """This environment cannot be built or run here."""


@dataclass(frozen=True)
class Outcome:
    """How a run ended. `output` is its stderr, with no path of this machine."""

    status: int
    output: str

    @property
    def error(self) -> str:
        """The first line of the exception that ended the process."""
        if self.status < 0:
            return f"killed by signal {-self.status}"
        _, found, tail = self.output.rpartition("Traceback (most recent call last):\n")
        lines = [line.strip() for line in tail.splitlines() if line and not line[0].isspace()]
        if not lines:
            return f"exit status {self.status}"
        if not found:
            return lines[-1]
        return " ".join(lines[:2]) if lines[0].endswith(":") else lines[0]

    def shows(self, symptoms: Iterable[str]) -> bool:
        """Whether the run failed with one of these patterns in its output."""
        return bool(self.status) and any(re.search(s, self.output, re.M) for s in symptoms)


@functools.cache
def interpreter(version: str) -> str:
    """A Python X.Y from `$COMPAT_PYTHONS` (a folder of X.Y.Z/bin/python), pyenv, or PATH."""
    root = os.environ.get("COMPAT_PYTHONS")
    if not root and shutil.which("pyenv"):
        root = subprocess.check_output(["pyenv", "root"], text=True).strip() + "/versions"
    found = sorted(Path(root).glob(f"{version}.*/bin/python")) if root else []
    path = str(found[-1]) if found else shutil.which(f"python{version}")
    if not path:
        raise CannotRun(f"no Python {version}")
    return path


@functools.cache
def bundled_setuptools(python: str) -> Pins:
    """What `python -m venv` would install beside pip: nothing from 3.12 on."""
    if Version(python) >= Version("3.12"):
        return {}
    code = "import ensurepip; print(ensurepip._SETUPTOOLS_VERSION)"
    version = subprocess.check_output([interpreter(python), "-c", code], text=True)
    return {"setuptools": version.strip()}


def uv(*arguments: str, stdin: str = "", check: bool = True) -> subprocess.CompletedProcess[str]:
    command = [_UV, "--no-config", "--color=never", *arguments]
    env = {**os.environ, "CC": "false", "CXX": "false", "UV_PYTHON_DOWNLOADS": "never"}
    try:
        done = subprocess.run(
            command, input=stdin, env=env, capture_output=True, text=True, timeout=1200
        )
    except subprocess.TimeoutExpired as error:
        raise CannotRun("uv timed out") from error
    if check and done.returncode:
        raise CannotRun(" ".join(done.stderr.split())[:400])
    return done


@functools.cache
def wheel_only() -> list[str]:
    lines = (CORPUS / "wheel-only.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


@functools.cache
def without_network() -> list[str]:
    """What to put before a command so that it has no network. Warns where nothing can do that."""
    for prefix in (["unshare", "--net"], ["unshare", "--net", "--map-root-user"]):
        if shutil.which("unshare") and not subprocess.call(
            [*prefix, "true"], stderr=subprocess.DEVNULL
        ):
            return prefix
    print("warning: `unshare --net` does not work here, so runs have a network", file=sys.stderr)
    return []


def run_isolated(
    python: Path, arguments: Sequence[str], home: str, timeout: float
) -> subprocess.CompletedProcess[bytes]:
    """Run a Python in `home`, with no network and hardly a variable of this process's."""
    env = {
        **{name: os.environ[name] for name in ["SYSTEMROOT"] if name in os.environ},
        "HOME": home,
        "PATH": f"{python.parent}{os.pathsep}{os.defpath}",
        "LANG": "C.UTF-8",
        "HF_HUB_OFFLINE": "1",
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }
    return run_bounded([*without_network(), str(python), *arguments], env, timeout, home)


def index_flags(as_of: str | None) -> list[str]:
    """Flags that show uv the index as it was on a date."""
    flags = [f"--only-binary={name}" for name in wheel_only()]
    return [*flags, f"--exclude-newer={as_of}"] if as_of else flags


class Venv:
    """A virtual environment, which starts empty."""

    def __init__(self, path: Path, python: str) -> None:
        self.path, self.python = path.absolute(), python
        self.exe = self.path / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
        if not self.exe.exists():
            uv("venv", "--no-project", "--clear", "--python", interpreter(python), str(self.path))
        self.site = next(self.path.glob("[lL]ib/**/site-packages"))

    def pip(self, verb: str, *arguments: str) -> subprocess.CompletedProcess[str]:
        return uv("pip", verb, "--python", str(self.exe), *arguments, check=verb != "check")

    def freeze(self) -> Pins:
        return parse_pins(self.pip("list", "--format=freeze").stdout)

    def sync(self, pins: Mapping[str, str]) -> str:
        """Hold exactly these, changing only what differs. Returns uv's account of it."""
        arguments = ["--python", str(self.exe), "--allow-empty-requirements", *index_flags(None)]
        return uv("pip", "sync", "-", *arguments, stdin="\n".join(as_lines(pins))).stderr

    def run(self, source: str, timeout: float = 900) -> Outcome:
        """Run source in a fresh process with an empty home and no network."""
        with tempfile.TemporaryDirectory() as home:
            try:
                done = run_isolated(self.exe, ["-X", "faulthandler", "-c", source], home, timeout)
            except subprocess.TimeoutExpired as error:
                raise CannotRun(f"no result in {timeout:.0f} s") from error
        if done.returncode == _KILLED:
            raise CannotRun("killed, probably for want of memory")
        output = done.stderr.decode(errors="replace").replace(home, "/home")
        return Outcome(done.returncode, self.scrub(output).rstrip())

    def scrub(self, text: str) -> str:
        """Without colour codes and this machine's paths."""
        base = self.exe.resolve().parents[1]
        text = re.sub(r"\x1b\[[0-9;]*m", "", text)
        return text.replace(str(self.path), "/venv").replace(str(base), "/python")


def as_lines(pins: Mapping[str, str]) -> list[str]:
    return [f"{name}=={version}" for name, version in pins.items()]
