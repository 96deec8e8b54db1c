"""HTTP with the installer's certificates, proxies and credentials, bounded in size and time."""

from __future__ import annotations

import logging
import os
import threading
import time
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

from compat.index.errors import IndexUnavailable, Unreachable, Unusable
from compat.index.settings import IndexSettings
from compat.model.secrets import shown_url

if TYPE_CHECKING:
    import ssl

    from unearth.fetchers import PyPIClient

_TRY_AGAIN = (408, 429, 500, 502, 503, 504)
_LONGEST_WAIT = 10.0
_LONGEST_REPLY_SECONDS = 600.0
_MOST_AT_ONCE = 16
_FIRST_WAIT = 0.25


class Reply(NamedTuple):
    status: int
    url: str  # After redirects.
    headers: Mapping[str, str]
    body: bytes


class TooLarge(Unusable):
    """A reply is over the limit that the caller set."""


@cache
def default_index_url() -> str:
    from unearth import PackageFinder

    return PackageFinder().sources[0]["url"]


class Transport:
    """A thread-safe HTTP client, whose library is loaded by the first request."""

    def __init__(self, settings: IndexSettings, offline: bool) -> None:
        self._settings = settings
        self._offline = offline
        self._lock = threading.Lock()
        self._turns = threading.Semaphore(_MOST_AT_ONCE)
        self._client: PyPIClient | None = None
        self._unreachable: dict[str, str] = {}  # By host, so that each is waited for only once.

    def close(self) -> None:
        if self._client is not None:
            self._client.close()
            self._client = None

    def get(self, url: str, limit: int, headers: Mapping[str, str] | None = None) -> Reply:
        """Any reply that asking again would not change. Only a success has a body."""
        if self._offline:
            raise IndexUnavailable(f"{shown_url(url)} is not in the cache, and compat is offline")
        client = self._connect()
        import httpx2

        host, problem, wait = "", "", 0.0
        for attempt in range(self._settings.retries + 1):
            time.sleep(min(wait, _LONGEST_WAIT))
            wait = _FIRST_WAIT * 2**attempt
            try:
                host = urlsplit(url).netloc
                if host in self._unreachable:
                    raise Unreachable(f"cannot fetch {shown_url(url)}: {self._unreachable[host]}")
                with self._turns:
                    reply = _request(client, url, limit, headers or {})
            except (httpx2.InvalidURL, httpx2.UnsupportedProtocol, ValueError):
                raise IndexUnavailable(f"{shown_url(url)} is not a usable URL") from None
            except httpx2.HTTPError as error:
                problem = str(error) or type(error).__name__
                no_connection = httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError
                if isinstance(error, no_connection) and attempt >= min(1, self._settings.retries):
                    self._unreachable[host] = problem
                    break
                continue
            if reply.status not in _TRY_AGAIN:
                return reply
            problem = f"HTTP {reply.status}"
            if (asked := reply.headers.get("retry-after", "")).isdecimal():
                wait = float(asked)
        kind = Unreachable if host in self._unreachable else IndexUnavailable
        raise kind(f"cannot fetch {shown_url(url)}: {problem}")

    def _connect(self) -> PyPIClient:
        with self._lock:
            if self._client is None:
                try:
                    self._client = _new_client(self._settings)
                except (OSError, ValueError, ImportError) as error:
                    raise IndexUnavailable(f"bad certificate or proxy setting: {error}") from None
            return self._client


def _request(client: PyPIClient, url: str, limit: int, headers: Mapping[str, str]) -> Reply:
    deadline = time.monotonic() + _LONGEST_REPLY_SECONDS
    too_large = TooLarge(f"{shown_url(url)} is larger than the limit of {limit:,} bytes")
    with client.stream("GET", url, headers=dict(headers), follow_redirects=True) as response:
        body = bytearray()
        if response.is_success:
            stated = response.headers.get("content-length", "")
            if stated.isdecimal() and int(stated) > limit:
                raise too_large
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > limit:
                    raise too_large
                if time.monotonic() > deadline:
                    raise IndexUnavailable(f"cannot fetch {shown_url(url)}: the reply is too slow")
        return Reply(response.status_code, str(response.url), response.headers, bytes(body))


def _new_client(settings: IndexSettings) -> PyPIClient:
    import httpx2
    from unearth.auth import MultiDomainBasicAuth
    from unearth.fetchers import PyPIClient

    logging.getLogger("unearth").addHandler(logging.NullHandler())  # Its warnings quote URLs.
    proxy = settings.proxy
    client = PyPIClient(
        trusted_hosts=settings.trusted_hosts,
        verify=_certificates(settings),
        timeout=settings.timeout,
        proxy=proxy if not proxy or "://" in proxy else f"http://{proxy}",
        # A redirect must not lead from an index to this machine's disk.
        mounts={"file://": httpx2.MockTransport(lambda request: httpx2.Response(400))},
    )
    client.auth = MultiDomainBasicAuth(False, settings.urls)
    return client


def _certificates(settings: IndexSettings) -> ssl.SSLContext:
    import ssl

    import httpx2

    get = os.environ.get
    if bundle := settings.cert or get("REQUESTS_CA_BUNDLE") or get("CURL_CA_BUNDLE"):
        path = os.path.expanduser(bundle)
        file, folder = (None, path) if os.path.isdir(path) else (path, None)
        context = ssl.create_default_context(cafile=file, capath=folder)
    else:
        context = httpx2.create_ssl_context()
    if settings.client_cert:
        context.load_cert_chain(os.path.expanduser(settings.client_cert))
    return context
