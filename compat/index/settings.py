"""Where pip and uv would look for packages, read from their own variables and files."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from compat.index.config import is_true, pip_values, uv_tables


@dataclass(frozen=True, repr=False)  # No repr: URLs may hold credentials.
class IndexSettings:
    """The places to ask, and how to reach them."""

    index_url: str | None = None  # None: the default index.
    extra_index_urls: tuple[str, ...] = ()  # pip's way: what they list is pooled.
    first_index_urls: tuple[str, ...] = ()  # uv's way: the first that has a package supplies it.
    flat_index_urls: tuple[str, ...] = ()  # Those of them that are one page or folder of files.
    undated_index_urls: tuple[str, ...] = ()  # Those that are exempt from uv's `exclude-newer`.
    strategy: str = "first-index"  # uv's `index-strategy`, which is about `first_index_urls`.
    fallback_index_urls: tuple[str, ...] = ()  # Poetry's way: for when nothing else fits.
    own_index_urls: tuple[tuple[str, str], ...] = ()  # Packages that come from one index alone.
    find_links: tuple[str, ...] = ()
    no_index: bool = False
    trusted_hosts: tuple[str, ...] = ()
    cert: str | None = None
    client_cert: str | None = None
    proxy: str | None = None
    timeout: float = 15.0
    retries: int = 3

    @classmethod
    def discover(
        cls,
        prefix: str | None = None,
        project: str | None = None,
        own: Mapping[str, Any] | None = None,
    ) -> IndexSettings:
        """The settings for an environment's folder and a project's. uv's outrank pip's.

        `own` is the `[tool.uv]` of the file that is being checked.
        """
        settings = _from_pip(pip_values(prefix))
        for table in (*uv_tables(Path(project or ".").resolve()), own or {}, _uv_variables()):
            settings = _with_uv_table(settings, table)
        return settings

    @property
    def urls(self) -> tuple[str, ...]:
        """Every place that is named."""
        usual = (*self.first_index_urls, self.index_url, *self.extra_index_urls)
        own = (url for _, url in self.own_index_urls)
        return (*filter(None, usual), *self.fallback_index_urls, *self.find_links, *own)

    @property
    def ranks(self) -> int:
        """The number of priority levels among the indexes.

        A later level is used only if no earlier one has a fitting file.
        """
        in_turn = self.first_index_urls if self.strategy == "unsafe-first-match" else ()
        return len(in_turn) + 1 + bool(self.fallback_index_urls)

    def with_options(
        self,
        *,
        index_url: str | None = None,
        extra_index_urls: Iterable[str] = (),
        find_links: Iterable[str] = (),
        trusted_hosts: Iterable[str] = (),
        no_index: bool = False,
    ) -> IndexSettings:
        """These settings under the options of a requirements file."""
        return replace(
            self,
            index_url=index_url or self.index_url,
            extra_index_urls=_joined(self.extra_index_urls, extra_index_urls),
            find_links=_joined(self.find_links, find_links),
            trusted_hosts=_joined(self.trusted_hosts, trusted_hosts),
            no_index=no_index or self.no_index,
        )


def _joined(*groups: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(item for group in groups for item in group))


def _from_pip(values: Mapping[str, str]) -> IndexSettings:
    def words(key: str) -> tuple[str, ...]:
        return tuple(values.get(key, "").split())

    def number(key: str, default: float, most: float) -> float:
        text = values.get(key, "").strip()
        return min(float(text), most) if re.fullmatch(r"\d+(\.\d*)?", text, re.ASCII) else default

    return IndexSettings(
        index_url=values.get("index-url", "").strip() or None,
        extra_index_urls=words("extra-index-url"),
        find_links=words("find-links"),
        no_index=is_true(values.get("no-index")),
        trusted_hosts=words("trusted-host"),
        cert=values.get("cert") or None,
        client_cert=values.get("client-cert") or os.environ.get("SSL_CLIENT_CERT") or None,
        proxy=values.get("proxy") or None,
        timeout=number("timeout", IndexSettings.timeout, 600) or IndexSettings.timeout,
        retries=int(number("retries", IndexSettings.retries, 10)),
    )


def _uv_variables() -> dict[str, Any]:
    def index(text: str, default: bool) -> dict[str, Any]:
        named = re.fullmatch(r"([\w.-]+)=(.+)", text)
        return {"name": named and named[1], "url": named[2] if named else text, "default": default}

    get = os.environ.get
    return {
        "index": [index(text, False) for text in get("UV_INDEX", "").split()]
        + [index(text, True) for text in get("UV_DEFAULT_INDEX", "").split()],
        "index-url": get("UV_INDEX_URL"),
        "extra-index-url": get("UV_EXTRA_INDEX_URL", "").split(),
        "find-links": get("UV_FIND_LINKS", "").split(","),
        "allow-insecure-host": get("UV_INSECURE_HOST", "").split(),
        "index-strategy": get("UV_INDEX_STRATEGY"),
    }


def _with_uv_table(settings: IndexSettings, table: Mapping[str, Any]) -> IndexSettings:
    def items(key: str, kind: type) -> list[Any]:
        value = table.get(key)
        listed = value if isinstance(value, list) else [value]
        return [item for item in listed if item and isinstance(item, kind)]

    default, first, flat, undated = items("index-url", str), [], [], []
    for entry in items("index", dict):
        if not isinstance(entry.get("url"), str):
            continue
        url = with_credentials(entry["url"], "UV_INDEX", str(entry.get("name") or ""))
        if entry.get("exclude-newer") is False:
            undated.append(url)
        if entry.get("explicit"):
            continue
        if entry.get("format") == "flat":
            flat.append(url)
        if entry.get("default") and url not in flat:
            default.insert(0, url)
        else:
            first.append(url)
    return replace(
        settings,
        first_index_urls=_joined(first, items("extra-index-url", str), settings.first_index_urls),
        flat_index_urls=_joined(flat, settings.flat_index_urls),
        undated_index_urls=_joined(undated, settings.undated_index_urls),
        strategy=next(iter(items("index-strategy", str)), settings.strategy),
    ).with_options(
        index_url=next(iter(default), None),
        find_links=items("find-links", str),
        trusted_hosts=[re.sub(r"^\w+://", "", h) for h in items("allow-insecure-host", str)],
        no_index=table.get("no-index") is True,
    )


def with_credentials(url: str, prefix: str, name: str) -> str:
    """The URL of a named index with what `PREFIX_NAME_USERNAME` and `_PASSWORD` hold."""
    stem = f"{prefix}_{re.sub('[^A-Z0-9]', '_', name.upper())}"
    user, password = (os.environ.get(f"{stem}_{part}", "") for part in ("USERNAME", "PASSWORD"))
    if not name or not (user or password):
        return url
    return re.sub(r"://([^/]*@)?", f"://{quote(user, '')}:{quote(password, '')}@", url, count=1)
