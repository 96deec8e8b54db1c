"""Ask an interpreter what it is and where it looks for packages."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from compat.installed.search_path import SearchPath, expand_search_path
from compat.model.errors import CompatError
from compat.model.target import Interpreter
from compat.model.versions import minor, parse_version
from compat.process import run_bounded

TIMEOUT_SECONDS = 10
_START = b"\0compat-probe\0"
_SYSTEMS = {"darwin": "macos"}
_CPUS = {"amd64": "x86_64"}


@dataclass(frozen=True)
class Probed:
    """An interpreter's answers."""

    version: Version
    platform: str
    abi: str
    markers: Mapping[str, str]
    interpreter: Interpreter
    search_path: SearchPath


def _ask(executable: str) -> dict[str, list[str]]:
    source = Path(__file__).with_name("probe.py").read_text(encoding="utf-8")
    # PYTHONPATH is added afterwards: while the probe runs, it could shadow the standard library.
    env = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "PYTHONINSPECT")}
    try:
        done = run_bounded([executable, "-S", "-B", "-c", source], env, TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired as error:
        raise CompatError(f"{executable} did not answer in {TIMEOUT_SECONDS} seconds") from error
    except OSError as error:
        raise CompatError(f"{executable} cannot be run: {error.strerror}") from error
    _, started, answer = done.stdout.partition(_START)
    if not started:
        said = done.stderr.decode(errors="replace").strip().splitlines()
        detail = f": {said[-1][:200]}" if said else ""
        raise CompatError(f"{executable} is not a working Python (exit {done.returncode}){detail}")
    words = os.fsdecode(answer).split("\0")
    fields: dict[str, list[str]] = {}
    for key, value in zip(words[::2], words[1::2], strict=False):
        fields.setdefault(key, []).append(value)
    return fields


def probe(executable: str) -> Probed:
    """Start the interpreter once, without its site hooks."""
    fields = _ask(executable)
    one = {key: values[0] for key, values in fields.items()}
    version = parse_version(one["version"]) or Version("0")
    extra = [os.path.abspath(p) for p in os.environ.get("PYTHONPATH", "").split(os.pathsep) if p]
    site_dirs = tuple(fields.get("site", ()))
    search_path = expand_search_path([*extra, *fields["path"]], site_dirs)
    prefix = one["prefix"]
    kind = "venv" if prefix != one["base_prefix"] else "system"
    interpreter = Interpreter(
        executable=one["executable"] or executable,
        prefix=prefix,
        base_prefix=one["base_prefix"],
        path=search_path.entries,
        site_dirs=site_dirs,
        stdlib=one["stdlib"],
        builtin_modules=frozenset(fields["builtin"]),
        frozen_modules=frozenset(fields.get("frozen", ())),
        extension_suffixes=tuple(fields.get("suffix", ())),
        kind="conda" if os.path.isdir(os.path.join(prefix, "conda-meta")) else kind,
    )
    markers = _markers(one, version)
    return Probed(version, _platform(one), one["abi"], markers, interpreter, search_path)


def _platform(one: Mapping[str, str]) -> str:
    system, cpu = one["system"].lower(), one["cpu"].lower()
    if one["bits"] == "32":  # A 32-bit Python on a 64-bit kernel.
        cpu = {"x86_64": "i686", "aarch64": "armv7l"}.get(cpu, cpu)
    return f"{_SYSTEMS.get(system, system)}-{_CPUS.get(cpu, cpu)}"


def _markers(one: Mapping[str, str], version: Version) -> dict[str, str]:
    name = one["implementation"]
    return {
        "implementation_name": name,
        "implementation_version": str(version),
        "os_name": one["os_name"],
        "platform_machine": one["cpu"],
        "platform_python_implementation": {"cpython": "CPython", "pypy": "PyPy"}.get(name, name),
        "platform_release": one["release"],
        "platform_system": one["system"],
        "platform_version": one["build"],
        "python_full_version": str(version),
        "python_version": minor(version),
        "sys_platform": one["sys_platform"],
    }
