"""`[tool.compat]` in the nearest pyproject.toml."""

from __future__ import annotations

import datetime
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from msgspec import Meta, structs

from compat.inputs.structured import Places, parse_toml, table
from compat.model.constraint import Severity
from compat.model.errors import CompatError
from compat.schema import SchemaError, Strings, Table, convert, refuse_newer
from compat.settings.baseline import Baseline
from compat.settings.ignores import Ignore
from compat.text import LARGEST_FILE, Document, opened, read_document

SCHEMA = 1
FailOn = Literal["error", "warning", "never"]

_MENTION = re.compile(r"""tool["']?\s?\.\s?["']?compat\b|\[tool\]""")

_Reason = Annotated[str, Meta(pattern=r"\S", description="a string: an ignore needs a reason")]


class _ToolTable(Table, frozen=True, rename="kebab"):
    schema: int = SCHEMA
    fail_on: FailOn = "error"
    baseline: str = ""
    ignore: dict[str, _Reason] = {}
    severity: dict[str, Severity] = {}
    # Each of the rest is the command-line option of that name, which outranks it.
    python_version: Strings = ()
    platform: Strings = ()
    gpu: Strings = ()
    need: Strings = ()
    exclude: Strings = ()
    driver: str | None = None
    cuda: str | None = None
    cudnn: str | None = None
    rocm: str | None = None
    glibc: str | None = None
    exclude_newer: str | None = None
    tensor_elements: int | None = None
    offline: bool = False


@dataclass(frozen=True)
class Settings:
    path: str = ""  # Empty where the project has none.
    options: Mapping[str, Any] = field(default_factory=dict)  # By TargetOptions' field.
    fail_on: FailOn = "error"
    baseline: Baseline | None = None
    ignores: tuple[Ignore, ...] = ()
    severities: Mapping[str, Severity] = field(default_factory=dict)  # By pattern of codes.


class SettingsFinder:
    """Finds the settings that apply to a file, reading each folder once."""

    def __init__(self) -> None:
        self._found: dict[str, Settings] = {}

    def near(self, source: str | None) -> Settings:
        """The settings for a file or a folder; with None, for the working folder."""
        source = source or "."
        folder = source if os.path.isdir(source) else os.path.dirname(source) or "."
        return self._in_or_above(os.path.normpath(folder))

    def _in_or_above(self, folder: str) -> Settings:
        if folder not in self._found:
            parent = os.path.normpath(os.path.join(folder, os.pardir))
            is_top = os.path.abspath(parent) == os.path.abspath(folder)
            last = is_top or os.path.exists(os.path.join(folder, ".git"))
            own = _read(os.path.normpath(os.path.join(folder, "pyproject.toml")))
            self._found[folder] = own or (Settings() if last else self._in_or_above(parent))
        return self._found[folder]


def _read(path: str) -> Settings | None:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return None

    with opened(path) as file:  # Most projects have no settings, and need not even be decoded.
        if not _MENTION.search(file.read(LARGEST_FILE).replace(b"\0", b"").decode("latin-1")):
            return None

    document = read_document(path)
    stated = table(parse_toml(document), "tool").get("compat")
    return None if stated is None else _settings(document, stated)


def _settings(document: Document, data: Any) -> Settings:
    places = Places.in_toml(document)
    if isinstance(data, dict):
        refuse_newer(document.name, "[tool.compat] schema", data.get("schema"), SCHEMA)
        if isinstance(day := data.get("exclude-newer"), datetime.date):
            data["exclude-newer"] = day.isoformat()
    try:
        stated = convert(data, _ToolTable)
    except SchemaError as error:
        keys = ("tool", "compat", *(k for k in error.violations[0].path if isinstance(k, str)))
        line = places.take(keys[-1], ".".join(keys[:-1])).line
        raise CompatError(f"{document}:{line}: [tool.compat] {error}") from error
    ignores = tuple(
        Ignore(code, reason, places.take(code, "tool.compat.ignore"))
        for code, reason in stated.ignore.items()
    )
    path = os.path.join(os.path.dirname(document.name), stated.baseline)
    baseline = Baseline(path) if stated.baseline else None
    options = structs.asdict(stated)
    return Settings(document.name, options, stated.fail_on, baseline, ignores, stated.severity)
