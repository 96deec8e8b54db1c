"""One view over the user's indexes, with a cache."""

from __future__ import annotations

import copy
import hashlib
import json
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeVar, cast

from packaging.version import Version

from compat import cache
from compat.index import metadata
from compat.index.errors import IndexUnavailable
from compat.index.listing import UNDATED, File, Listing, describe_file, parse_page, utc_text
from compat.index.metadata import Metadata
from compat.index.options import label_of
from compat.index.remote import RemoteFile
from compat.index.settings import IndexSettings
from compat.index.transport import Transport, default_index_url
from compat.model.errors import CompatError
from compat.model.secrets import shown_url, without_user
from compat.model.versions import is_valid_name, normalize_name
from compat.text import path_of_url

if TYPE_CHECKING:
    from zipfile import ZipFile

LARGEST_LISTING = 64 * 2**20
LISTING_SECONDS = 1800
_WORKERS = 12
_PIN_SECONDS = 7 * 24 * 3600
_LISTINGS, _METADATA, _PINS = "listings-2", "metadata-2", "pins-1"
_LOGIN = re.compile(rb"(?i)<input[^<>]{0,300}password|<title>[^<>]{0,80}\b(?:log|sign) ?in\b")
_ACCEPT = "application/vnd.pypi.simple.v1+json, text/html; q=0.1"

T = TypeVar("T")
R = TypeVar("R")


class Index:
    """A cached, thread-safe client for the user's indexes. Failures raise IndexUnavailable."""

    def __init__(
        self,
        settings: IndexSettings | None = None,
        *,
        offline: bool = False,
        exclude_newer: str | None = None,
        listing_seconds: float = LISTING_SECONDS,
        progress: Callable[[str], None] = lambda message: None,
        passed_over: Callable[[str, IndexUnavailable], bool] = lambda url, error: False,
    ) -> None:
        self.settings = settings or IndexSettings.discover()
        self.offline = offline
        self.before = cutoff(exclude_newer) if exclude_newer else None
        self._listing_seconds = listing_seconds
        self._progress = progress
        self._passed_over = passed_over  # Whether to go on without an index that has failed.
        self._transport = Transport(self.settings, offline)
        self._listings: dict[str, Listing] = {}
        self._only = ""  # Text in the names of the files that matter. Most of the cost is the rest.

    def close(self) -> None:
        self._transport.close()

    def as_of(self, day: str) -> Index:
        """The same indexes as they stood on a day. They share this one's connections."""
        return self._view(cutoff(day), "")

    def _view(self, before: str | None, only: str) -> Index:
        view = copy.copy(self)
        view.before, view._only, view._listings = before, only, {}
        return view

    def listing(self, name: str) -> Listing:
        """What the indexes hold of a project."""
        name = normalize_name(name)
        if name not in self._listings:
            files = self._files(name) if is_valid_name(name) else []
            self._listings[name] = Listing.of(name, files, self.before)
        return self._listings[name]

    def files_of(self, name: str, version: Version) -> tuple[File, ...]:
        """The files of one release, of any date. They seldom change, so they are kept for long."""
        key = _key(repr(self.settings.urls), name, str(version))
        fetched, rows = _load(_PINS, key) or (0, [])
        if 0 <= time.time() - fetched < _PIN_SECONDS:
            return tuple(File(*row) for row in rows)
        # A file's name may spell the version otherwise, so the whole listing is the second try.
        texts = re.sub(r"(\.0)+$", "", f"-{version.base_version}"), ""
        found = (self._view(None, only).listing(name).releases.get(version) for only in texts)
        files = next(filter(None, found), ())
        if files and not any(map(self.local_path, files)):
            cache.store(_PINS, key, json.dumps([time.time(), files]).encode())
        return files

    def metadata(self, file: File) -> Metadata:
        """A file's requirements: from its .metadata, else from the archive itself."""
        key = _key(file.sha256 or file.url, file.filename)
        if stored := _load(_METADATA, key):
            return Metadata(None if stored[0] is None else tuple(stored[0]), stored[1])
        found = self._read_metadata(file)
        if file.sha256 or not file.url.startswith("file:"):  # A local wheel may be rebuilt.
            cache.store(_METADATA, key, json.dumps(found).encode())
        return found

    @contextmanager
    def open_wheel(self, file: File) -> Iterator[ZipFile]:
        """A wheel of which only the members that are read get downloaded. Not cached."""
        from zipfile import ZipFile

        with self.open(file) as archive, ZipFile(archive) as wheel:
            yield wheel

    def spans_of(self, file: File, opened: IO[bytes] | None = None) -> Callable[[int, int], bytes]:
        """A thread-safe function that fetches the bytes between two offsets of a file."""
        if isinstance(opened, RemoteFile):
            return opened.span
        if not self.local_path(file):
            return RemoteFile(self._transport, file.url, file.size).span

        def read(start: int, end: int) -> bytes:
            with self.open(file) as archive:
                archive.seek(start)
                return archive.read(end - start)

        return read

    @staticmethod
    def local_path(file: File) -> str | None:
        """Where a file is, if it is on this machine."""
        return str(_local_path(file.url)) if file.url.startswith("file:") else None

    @staticmethod
    def all(fetch: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """`fetch` for every item, in parallel and in order. The first failure is raised."""
        results = Index.each(fetch, items)
        for failure in (each for each in results if isinstance(each, IndexUnavailable)):
            raise failure
        return cast("list[R]", results)

    @staticmethod
    def each(fetch: Callable[[T], R], items: Iterable[T]) -> list[R | IndexUnavailable]:
        """`fetch` for every item, in parallel and in order. A failure is returned, not raised."""

        def attempt(item: T) -> R | IndexUnavailable:
            try:
                return fetch(item)
            except IndexUnavailable as error:
                return error

        wanted = list(items)
        if len(wanted) < 2:
            return [*map(attempt, wanted)]
        from concurrent.futures import ThreadPoolExecutor

        pool = ThreadPoolExecutor(_WORKERS)
        try:
            return [*pool.map(attempt, wanted)]
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C does not wait for the queue.

    def _files(self, name: str) -> list[File]:
        settings = self.settings
        if own := dict(settings.own_index_urls).get(name):
            return self._dated(name, self._on(name, own, own in settings.flat_index_urls), [])
        linked = [file for place in settings.find_links for file in self._on(name, place, True)]
        if settings.no_index:
            return linked
        files: list[File] = []
        rank = 0
        for url in settings.first_index_urls:
            found = self._on(name, url, url in settings.flat_index_urls)
            if found and not settings.strategy.startswith("unsafe"):
                return linked + self._dated(name, found, linked)
            files += _ranked(found, rank)
            rank += settings.strategy == "unsafe-first-match"
        for index in (settings.index_url, *settings.extra_index_urls):
            files += _ranked(self._on(name, index), rank)
        for url in settings.fallback_index_urls:
            files += _ranked(self._on(name, url), rank + 1)
        return linked + self._dated(name, files, linked)

    def _on(self, name: str, place: str | None, flat: bool = False) -> list[File]:
        try:
            files = self._page(name, place, "" if flat else name)
        except IndexUnavailable as error:
            if place and self._passed_over(place, error):
                # Where it was the main index, the usual one tells the releases that it builds.
                return self._page(name, None, name) if place == self.settings.index_url else []
            raise
        if place in self.settings.undated_index_urls:
            return [file._replace(uploaded=UNDATED) for file in files]
        # Installers apply no date to a bare folder or page of files.
        return [f._replace(uploaded=f.uploaded or UNDATED) for f in files] if flat else files

    def _dated(self, name: str, files: list[File], linked: list[File]) -> list[File]:
        """Drop files with no upload time if a cutoff is set, as uv does.

        Raises IndexUnavailable if none has one.
        """
        if not self.before:
            return files
        dated = [file for file in files if file.uploaded is not None]
        if files and not (dated or linked):
            raise IndexUnavailable(
                f"the index does not say when {name} was uploaded, which --exclude-newer needs"
            )
        return dated

    def _page(self, name: str, place: str | None, below: str) -> list[File]:
        """The files at a find-links location, or on an index's page `below` it."""
        if place is not None and not place.lower().startswith(("http://", "https://")):
            return _local_files(name, _local_path(place) / below, flat=not below)
        key = _key(place or "default", name, below)
        fetched, etag, rows = _load(_LISTINGS, key) or (None, None, [])
        if fetched is None or not (self.offline or self._still_good(fetched)):
            if self.offline:
                raise IndexUnavailable(f"the releases of {name} are not in the cache")
            self._progress(f"listing {name}")
            url = _without_user(place or default_index_url())
            url = f"{url.rstrip('/')}/{below}/" if below else url
            headers = {"Accept": _ACCEPT, **({"If-None-Match": etag} if etag else {})}
            reply = self._transport.get(url, LARGEST_LISTING, headers)
            # Vendors' indexes are buckets, which answer 403 for what they lack. With credentials,
            # or from the main index, it is a refusal.
            is_bucket = (
                place is not None
                and without_user(place) == place
                and (place != self.settings.index_url or label_of(place))
            )
            if reply.status == 200:
                rows = _parsed(name, _without_user(reply.url), reply.body, self._only)
                if not rows and _LOGIN.search(reply.body):
                    raise IndexUnavailable(f"{shown_url(url)} answers with a page to log in")
            elif reply.status in (404, 410) or (reply.status == 403 and is_bucket):
                rows = []
            elif reply.status != 304:
                raise IndexUnavailable(f"cannot fetch {shown_url(url)}: HTTP {reply.status}")
            if not (self._only and reply.status == 200):
                entry = json.dumps([time.time(), reply.headers.get("etag", etag), rows])
                cache.store(_LISTINGS, key, entry.encode())
        return [File(*row) for n, row in enumerate(rows) if not n or self._only in row[0]]

    def _still_good(self, fetched: float) -> bool:
        return 0 <= time.time() - fetched < self._listing_seconds

    def _read_metadata(self, file: File) -> Metadata:
        local = file.url.startswith("file:")
        if self.offline and not local:
            raise IndexUnavailable(f"the metadata of {file.filename} is not in the cache")
        self._progress(f"reading {file.filename}")
        if not file.is_wheel:
            with self.open(file) as archive:
                return metadata.from_sdist(file.filename, archive)
        if not local:
            # Some mirrors serve these without saying so in the listing, so always ask.
            path, mark, query = file.url.partition("?")
            reply = self._transport.get(f"{path}.metadata{mark}{query}", metadata.LARGEST_METADATA)
            if reply.status == 200 and (found := metadata.from_headers(reply.body)):
                return found
        with self.open_wheel(file) as wheel:
            return metadata.from_wheel(wheel)

    @contextmanager
    def open(self, file: File) -> Iterator[IO[bytes]]:
        """Any listed file, read by range. A damaged archive raises IndexUnavailable too."""
        import tarfile
        import zipfile
        import zlib

        damaged = (zipfile.BadZipFile, tarfile.TarError, zlib.error, NotImplementedError, EOFError)
        try:
            if file.url.startswith("file:"):
                with _local_path(file.url).open("rb") as archive:
                    yield archive
            else:
                yield cast("IO[bytes]", RemoteFile(self._transport, file.url, file.size).with_end())
        except (*damaged, OSError, ValueError) as error:
            raise IndexUnavailable(f"cannot read {file.filename}: {error}") from None


def cutoff(text: str) -> str:
    """The first moment that `--exclude-newer` leaves out. A bare date includes that whole day."""
    try:
        return f"{date.fromisoformat(text) + timedelta(days=1)}T00:00:00"
    except (ValueError, OverflowError):
        if moment := utc_text(text):
            return moment
    raise CompatError(f"--exclude-newer {text}: expected a date such as 2024-06-30")


def _ranked(files: list[File], rank: int) -> list[File]:
    return [file._replace(rank=rank) for file in files] if rank else files


def _key(*parts: str) -> str:
    return hashlib.sha256("\n".join(parts).encode("utf-8", "replace")).hexdigest()[:32]


def _load(section: str, key: str) -> Any:
    data = cache.load(section, key)
    return json.loads(data) if data else None


def _without_user(url: str) -> str:
    """The transport adds credentials by host, so that none reaches a listing or the cache."""
    address, mark, query = url.partition("?")
    return without_user(address) + mark + query


def _parsed(name: str, url: str, body: bytes, only: str = "") -> list[File]:
    try:
        return parse_page(name, url, body, only)
    except ValueError as error:
        raise IndexUnavailable(f"{shown_url(url)} is not a package listing: {error}") from None


def _local_path(place: str) -> Path:
    if not place.lower().startswith("file:"):
        return Path(os.path.expanduser(place)).absolute()
    return Path(path_of_url(place))


def _local_files(name: str, path: Path, flat: bool) -> list[File]:
    """The files in a local folder or page. A missing one holds nothing, as pip sees it."""
    try:
        if flat and path.is_dir():
            named = (entry for entry in os.listdir(path) if normalize_name(entry).startswith(name))
            return [*filter(None, (describe_file(name, (path / n).as_uri()) for n in named))]
        if flat and (file := describe_file(name, path.as_uri())):
            return [file] if path.is_file() else []
        page = path if flat else path / "index.html"
        if flat and page.suffix not in (".html", ".htm"):
            return []
        return _parsed(name, page.as_uri(), page.read_bytes())
    except OSError:
        return []
