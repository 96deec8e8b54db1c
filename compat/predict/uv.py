"""Ask `uv pip compile` which versions it chooses from a View."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from packaging.version import Version
from uv import find_uv_bin

from compat.index.errors import IndexUnavailable
from compat.inputs.manifest import Entry
from compat.model.pythons import full_python
from compat.model.target import Target
from compat.predict.server import serving
from compat.predict.view import View

LONGEST_SECONDS = 600
_LONGEST_PROOF = 1200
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
    progress: Callable[[str], None],
) -> dict[str, tuple[Version, frozenset[str]]]:
    """Each package's version and extras. Raises Unsatisfiable, or IndexUnavailable."""
    try:
        with tempfile.TemporaryDirectory() as folder, serving(view, progress) as server:
            Path(folder, "wanted.txt").write_text("".join(f"{entry}\n" for entry in wanted))
            Path(folder, "limits.txt").write_text(
                "".join(f"{e.name}{e.specifier}\n" for e in limits)
            )
            done = subprocess.run(
                _command(target, pre),
                cwd=folder,
                env=_environment(server.url),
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
        raise Unsatisfiable(_shortened(proof[1]))
    raise IndexUnavailable(f"uv failed: {_shortened(done.stderr.replace(server.url, ''))}")


def _command(target: Target, pre: bool) -> list[str]:
    """uv's command line, which no setting of the user's or of an untrusted folder may reach."""
    command = [find_uv_bin(), "pip", "compile", "wanted.txt", "--constraints=limits.txt"]
    command += ["--no-build", "--no-config", "--no-cache", "--no-python-downloads", "--color=never"]
    command += ["--no-header", "--no-annotate", "--no-strip-extras", f"--python={sys.executable}"]
    if target.python:
        command.append(f"--python-version={full_python(target.python)}")
    if target.platform in _PLATFORMS:
        command.append(f"--python-platform={_PLATFORMS[target.platform]}")
    return command + (["--prerelease=allow"] if pre else [])


def _environment(index: str) -> dict[str, str]:
    kept = {
        name: value
        for name, value in os.environ.items()
        if not (name.upper().startswith(("UV_", "RUST_")) or name.upper().endswith("_PROXY"))
    }
    timeout = str(LONGEST_SECONDS)  # The View waits for the real index, with its own limits.
    return {**kept, "UV_DEFAULT_INDEX": index, "UV_HTTP_TIMEOUT": timeout, "NO_PROXY": "*"}


def _shortened(text: str) -> str:
    """A proof cut to its first steps and its conclusion."""
    text = " ".join(text.split())
    half = _LONGEST_PROOF // 2
    return text if len(text) <= _LONGEST_PROOF else f"{text[:half]} [...] {text[-half:]}"
