"""The configuration files and variables of pip and uv, in the order in which they read them."""

from __future__ import annotations

import configparser
import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from compat.model.errors import CompatError

_TRUE = ("1", "true", "yes", "on", "y", "t")


def _config_folders() -> tuple[list[Path], Path]:
    """The system's configuration folders, and the user's."""
    home = Path(os.path.expanduser("~"))
    if os.name == "nt":
        system = Path(os.environ.get("PROGRAMDATA", "C:/ProgramData"))
        return [system], Path(os.environ.get("APPDATA") or home)
    listed = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)
    return [*map(Path, listed)], Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")


def _pip_files(prefix: str | None) -> list[Path]:
    """pip's configuration files, the weakest first."""
    chosen = os.environ.get("PIP_CONFIG_FILE")
    if chosen == os.devnull:
        return []
    home = Path(os.path.expanduser("~"))
    system, user = _config_folders()
    name = "pip.ini" if os.name == "nt" else "pip.conf"
    files = [folder / "pip" / name for folder in system]
    own = [home / ("pip" if os.name == "nt" else ".pip") / name, user / "pip" / name]
    if sys.platform == "darwin":
        files.append(Path("/Library/Application Support/pip", name))
        own.append(home / "Library/Application Support/pip" / name)
    elif os.name != "nt":
        files.append(Path("/etc", name))
    if not (chosen and os.path.exists(chosen)):
        files += own
    return files + [Path(path) for path in (prefix and Path(prefix, name), chosen) if path]


def pip_values(prefix: str | None) -> dict[str, str]:
    """pip's options for `install`, in the environment at `prefix`."""
    sections: dict[str, dict[str, str]] = {"global": {}, "install": {}}
    for path in _pip_files(prefix):
        parser = configparser.RawConfigParser(strict=False)
        try:
            parser.read_string(path.read_bytes().decode("utf-8-sig", "replace"))
        except OSError:
            continue
        except configparser.Error:  # Its message quotes the line, which may hold a password.
            raise CompatError(f"{path}: not a valid pip configuration file") from None
        for section, values in sections.items():
            if parser.has_section(section):
                values.update((_pip_key(k), v) for k, v in parser.items(section))
    variables = {_pip_key(k[4:]): v for k, v in os.environ.items() if k.startswith("PIP_") and v}
    return {**sections["global"], **sections["install"], **variables}


def _pip_key(name: str) -> str:
    return name.lower().replace("_", "-").removeprefix("--").removeprefix("default-")


def uv_tables(project: Path) -> Iterator[Mapping[str, Any]]:
    """uv's settings tables, the weakest first."""
    if is_true(os.environ.get("UV_NO_CONFIG")):
        return
    if chosen := os.environ.get("UV_CONFIG_FILE"):
        tables = [_uv_table(Path(chosen))]
    else:
        system, user = _config_folders()
        folders = [*([] if os.name == "nt" else [Path("/etc")]), *system, user]
        nearby = (f / n for f in (project, *project.parents) for n in ("uv.toml", "pyproject.toml"))
        tables = [_uv_table(folder / "uv" / "uv.toml") for folder in folders]
        tables.append(next((t for t in map(_uv_table, nearby) if t is not None), None))
    for table in filter(None, tables):
        yield table
        if isinstance(table.get("pip"), dict):
            yield table["pip"]


def _uv_table(path: Path) -> dict[str, Any] | None:
    import tomli

    try:
        table: Any = tomli.loads(path.read_bytes().decode("utf-8-sig"))
    except OSError:
        return None
    except ValueError:
        if path.name == "pyproject.toml":  # uv passes over these too.
            return None
        raise CompatError(f"{path}: not a valid uv configuration file") from None
    if path.name == "pyproject.toml":
        tool = table.get("tool")
        table = tool.get("uv") if isinstance(tool, dict) else None
    return table if isinstance(table, dict) else None


def is_true(text: str | None) -> bool:
    """Whether pip and uv take a variable's value for true."""
    return (text or "").lower() in _TRUE
