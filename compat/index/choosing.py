"""The settings by which pip and uv choose among the releases on an index."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

from compat.index.config import is_true, pip_values, uv_tables

# uv's keys that are handed back to uv as they are, each with its variable.
_HANDED_OVER = {
    "resolution": "UV_RESOLUTION",
    "prerelease": "UV_PRERELEASE",
    "exclude-newer": "UV_EXCLUDE_NEWER",
}
_BY_PACKAGE = ("exclude-newer-package", "prerelease-package")


@dataclass(frozen=True)
class ResolverSettings:
    """What the user's installer is told, besides its indexes and the file itself."""

    uv_options: Mapping[str, str] = field(default_factory=dict)  # By uv's name for each.
    by_package: tuple[str, ...] = ()  # Whole options: `--exclude-newer-package=name=date`.
    torch_backend: str = ""
    constraint_files: tuple[str, ...] = ()
    override_files: tuple[str, ...] = ()
    exclude_files: tuple[str, ...] = ()

    @classmethod
    def discover(
        cls,
        prefix: str | None = None,
        project: str | None = None,
        own: Mapping[str, Any] | None = None,
        *,
        pip: bool = True,
    ) -> ResolverSettings:
        """Read the resolver settings from pip's and uv's files and variables.

        `pip=False` skips pip's.
        """
        of_pip, get = pip_values(prefix) if pip else {}, os.environ.get
        stated: dict[str, Any] = {
            "exclude-newer": of_pip.get("uploaded-prior-to"),
            "prerelease": "allow" if is_true(of_pip.get("pre")) else None,
        }
        for table in (*uv_tables(Path(project or ".").resolve()), own or {}):
            stated |= table
        variables = {**_HANDED_OVER, "torch-backend": "UV_TORCH_BACKEND"}
        stated |= {key: get(name) for key, name in variables.items() if get(name)}
        return cls(
            uv_options={key: _text(stated[key]) for key in _HANDED_OVER if stated.get(key)},
            by_package=tuple(
                f"--{key}={name}={_text(value)}"
                for key in _BY_PACKAGE
                if isinstance(stated.get(key), dict)
                for name, value in stated[key].items()
            ),
            torch_backend=str(stated.get("torch-backend") or ""),
            constraint_files=(
                *of_pip.get("constraint", "").split(),
                *get("UV_CONSTRAINT", "").split(),
            ),
            override_files=tuple(get("UV_OVERRIDE", "").split()),
            exclude_files=tuple(get("UV_EXCLUDE", "").split()),
        )

    @property
    def exclude_newer(self) -> str | None:
        """A date, a time or a duration."""
        stated = self.uv_options.get("exclude-newer")
        return None if stated == "false" else stated

    @property
    def uv_arguments(self) -> list[str]:
        return [*(f"--{key}={value}" for key, value in self.uv_options.items()), *self.by_package]


def _text(value: object) -> str:
    """A TOML value as a command line has it."""
    if isinstance(value, date):
        return value.isoformat()
    return str(value).lower() if isinstance(value, bool) else str(value)
