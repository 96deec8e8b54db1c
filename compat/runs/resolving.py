"""What a witness's pins mean: themselves, and what else they need as of a day."""

from __future__ import annotations

import contextlib
import re
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from compat.model.versions import normalize_name
from compat.runs.venv import CannotInstall

Pins = dict[str, str]


def parse_pins(text: str) -> Pins:
    """The version of each `name==version` line."""
    pairs = re.findall(r"^([\w.-]+)(?:\[[^\]]*\])?==([^\s*]+)(?:\s|$)", text, re.MULTILINE)
    return {normalize_name(name): version for name, version in pairs}


def resolve_pins(
    requirements: Sequence[str], as_of: str, strict: bool, uv: Callable[[list[str]], object]
) -> Pins:
    """Resolve with `uv`, which runs `uv pip compile` with these arguments or raises CannotInstall.

    The day does not bind exact pins. Unless `strict`, they override declared caps where they must,
    as upgrading one package does.
    """
    exact = [line for line in requirements if parse_pins(line)]
    with tempfile.TemporaryDirectory(prefix="compat-") as folder:
        wanted, overrides, result = (Path(folder, f"{n}.txt") for n in ("in", "overrides", "out"))
        wanted.write_text("\n".join(requirements), encoding="utf-8")
        overrides.write_text("\n".join(exact), encoding="utf-8")
        arguments = [str(wanted), "--quiet", f"--output-file={result}", f"--exclude-newer={as_of}"]
        arguments += (
            f"--exclude-newer-package={name}=false" for name in parse_pins("\n".join(exact))
        )
        with contextlib.suppress(*(() if strict else (CannotInstall,))):
            uv(arguments)
        if not result.exists():
            uv([*arguments, f"--overrides={overrides}"])
        return parse_pins(result.read_text("utf-8"))
