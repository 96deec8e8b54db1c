"""Where conda and mamba would look for packages, read from their own variables and files."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from compat.index.errors import Unusable

_ALIAS = "https://conda.anaconda.org"
_DEFAULTS = ("https://repo.anaconda.com/pkgs/main", "https://repo.anaconda.com/pkgs/r")
_LISTS = ("channels", "default_channels", "allowlist_channels", "denylist_channels")
_TEXTS = ("channel_alias", "channel_priority")


@dataclass(frozen=True, repr=False)  # No repr: URLs may hold credentials.
class CondaSettings:
    """The keys of a .condarc that decide which builds are chosen."""

    values: dict[str, Any]

    @classmethod
    def discover(cls, prefix: str | None = None) -> CondaSettings:
        """The settings for an environment's folder, or else for the active one."""
        values: dict[str, Any] = {}
        for stated in (*map(_read, _files(prefix)), _variables()):
            for key in _LISTS:  # A later file's items go before an earlier one's.
                own = stated.get(key) if isinstance(stated.get(key), list) else []
                values[key] = [*dict.fromkeys((*map(str, own or ()), *values.get(key, ())))]
            values |= {key: str(stated[key]) for key in _TEXTS if key in stated}
            if isinstance(custom := stated.get("custom_channels"), dict):
                values["custom_channels"] = {**values.get("custom_channels", {}), **custom}
        return cls(values)

    @property
    def channels(self) -> list[str]:
        return [*self.values["channels"]]

    @property
    def priority(self) -> str:
        return str(self.values.get("channel_priority", "flexible")).lower()

    def urls(self, channels: Iterable[str]) -> list[str]:
        """Each channel's URL. Raises Unusable for one that the settings forbid."""
        allowed, denied = (
            self._all(self.values[f"{kind}list_channels"]) for kind in ("allow", "deny")
        )
        for name in (channels := [*channels]):
            if any(url in denied or (allowed and url not in allowed) for url in self._all([name])):
                raise Unusable(f"conda's settings here do not allow the channel {name}")
        return self._all(channels)

    def _all(self, channels: Iterable[str]) -> list[str]:
        defaults = self.values["default_channels"] or _DEFAULTS
        named = (url for name in channels for url in (defaults if name == "defaults" else [name]))
        return [*dict.fromkeys(map(self._url, named))]

    def _url(self, name: str) -> str:
        if "://" in name:
            return name.rstrip("/")
        if name.startswith((".", "/", "~")) or os.path.isabs(name):
            return Path(os.path.abspath(os.path.expanduser(name))).as_uri()
        custom = self.values.get("custom_channels", {}).get(name.partition("/")[0])
        return f"{str(custom or self.values.get('channel_alias', _ALIAS)).rstrip('/')}/{name}"


def _files(prefix: str | None) -> Iterator[str]:
    """The files, of which a later one outranks an earlier one."""
    get, home = os.environ.get, os.path.expanduser("~")
    root = os.path.dirname(os.path.dirname(get("CONDA_EXE", ""))) or get("MAMBA_ROOT_PREFIX")
    shared = ("/etc/conda", "/var/lib/conda", root, f"{home}/.config/conda", f"{home}/.conda")
    for folder in filter(None, (*shared, home, prefix or get("CONDA_PREFIX"))):
        yield from (os.path.join(folder, name) for name in (".condarc", "condarc", ".mambarc"))
    yield from filter(None, (get("CONDARC"), get("MAMBARC")))


def _read(path: str) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            data = yaml.safe_load(file)
    except (OSError, yaml.YAMLError):  # conda itself says what is wrong with it.
        return {}
    return data if isinstance(data, dict) else {}


def _variables() -> dict[str, Any]:
    stated = {key: os.environ.get(f"CONDA_{key.upper()}") for key in (*_LISTS, *_TEXTS)}
    return {key: text.split(",") if key in _LISTS else text for key, text in stated.items() if text}
