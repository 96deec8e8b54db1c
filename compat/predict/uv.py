"""Ask `uv pip compile` which versions it chooses from a View."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from packaging.version import Version
from uv import find_uv_bin

from compat.index.choosing import ResolverSettings
from compat.index.errors import IndexUnavailable
from compat.inputs.manifest import Entry
from compat.model.pythons import full_python
from compat.model.target import Target
from compat.predict.installer import InstallerSettings
from compat.predict.problems import abridged_proof
from compat.predict.server import serving
from compat.predict.view import View

LONGEST_SECONDS = 600
_PLATFORMS = {
    "linux-x86_64": "x86_64-unknown-linux-gnu",
    "linux-aarch64": "aarch64-unknown-linux-gnu",
    "windows-x86_64": "x86_64-pc-windows-msvc",
    "macos-x86_64": "x86_64-apple-darwin",
    "macos-arm64": "aarch64-apple-darwin",
}
_PIN = re.compile(r"^([a-z0-9-]+)(?:\[([^\]]*)\])?==(\S+)", re.MULTILINE)
_NO_SOLUTION = re.compile(r"No solution found[^\n]*\n\W*(?:cause:)?(.*?)(?:\n\s*hint:|\Z)", re.S)


class Unsatisfiable(Exception):
    """No choice of versions meets the requirements. The message is the proof."""


def choose(
    view: View,
    wanted: Iterable[Entry],
    limits: Iterable[Entry],
    target: Target,
    *,
    pre: bool,
    no_deps: bool,
    installer: InstallerSettings,
    progress: Callable[[str], None],
) -> dict[str, tuple[Version, frozenset[str]]]:
    """Each package's version and extras. Raises Unsatisfiable, or IndexUnavailable."""
    try:
        with tempfile.TemporaryDirectory() as folder, serving(view, progress) as server:
            files: dict[str, Iterable[object]] = {
                "wanted.txt": wanted,
                "limits.txt": [f"{e.name}{e.specifier}" for e in limits],
                # uv keeps the versions of an earlier result while they will do, as installers do.
                "chosen.txt": view.preferred,
            }
            for name, lines in files.items():
                Path(folder, name).write_text("".join(f"{x}\n" for x in lines), encoding="utf-8")
            done = subprocess.run(
                [*_command(target, pre, installer.resolver), *(["--no-deps"] if no_deps else [])],
                cwd=folder,
                env=_environment(server.url, installer.general.ranks),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=LONGEST_SECONDS,
            )
    except subprocess.TimeoutExpired as error:
        raise IndexUnavailable(f"resolving took more than {LONGEST_SECONDS} seconds") from error
    except OSError as error:
        raise IndexUnavailable(f"cannot run uv: {error}") from error
    if done.returncode == 0:
        return {
            name: (Version(version), frozenset(re.findall(r"[\w.-]+", extras)))
            for name, extras, version in _PIN.findall(done.stdout)
        }
    if server.failures:
        raise server.failures[0]
    if proof := _NO_SOLUTION.search(done.stderr):
        undated = sorted(server.undated.intersection(re.findall(r"[\w-]+", proof[1])))
        if undated and installer.resolver.exclude_newer:
            raise IndexUnavailable(
                f"the index does not say when {undated[0]} was uploaded, which exclude-newer needs"
            )
        raise Unsatisfiable(abridged_proof(proof[1]))
    raise IndexUnavailable(f"uv failed: {abridged_proof(done.stderr.replace(server.url, ''))}")


def _command(target: Target, pre: bool, settings: ResolverSettings) -> list[str]:
    """uv's command line. Of an untrusted folder's settings, only those of choosing reach it."""
    command = [find_uv_bin(), "pip", "compile", "wanted.txt", "--constraints=limits.txt"]
    command += ["--no-build", "--no-config", "--no-cache", "--no-python-downloads", "--color=never"]
    command += ["--no-header", "--no-annotate", "--no-strip-extras", f"--python={sys.executable}"]
    command.append("--output-file=chosen.txt")
    if target.python:
        command.append(f"--python-version={full_python(target.python)}")
    if target.platform in _PLATFORMS:
        command.append(f"--python-platform={_PLATFORMS[target.platform]}")
    if pre:
        settings = replace(settings, uv_options={**settings.uv_options, "prerelease": "allow"})
    return command + settings.uv_arguments


def _environment(server: str, ranks: int) -> dict[str, str]:
    kept = {
        name: value
        for name, value in os.environ.items()
        if not (name.upper().startswith(("UV_", "RUST_")) or name.upper().endswith("_PROXY"))
    }
    timeout = str(LONGEST_SECONDS)  # The View waits for the real index, with its own limits.
    *first, last = (f"{server}{rank}/" for rank in range(ranks))
    if first:
        kept |= {"UV_INDEX": " ".join(first), "UV_INDEX_STRATEGY": "unsafe-first-match"}
    return {**kept, "UV_DEFAULT_INDEX": last, "UV_HTTP_TIMEOUT": timeout, "NO_PROXY": "*"}
