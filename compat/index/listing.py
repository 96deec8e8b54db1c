"""The files that an index lists for a project, and the choice of one for a target."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timezone
from html.parser import HTMLParser
from typing import Any, NamedTuple
from urllib.parse import unquote, urljoin

from packaging.version import Version

from compat.model.pythons import allows_python
from compat.model.tags import glibc_of, misfit
from compat.model.target import Target
from compat.model.versions import normalize_name, parse_version

_SDIST = re.compile(r"(.+)\.(tar\.gz|tgz|tar\.bz2|tar\.xz|zip)")


UNDATED = ""  # The upload time of a file that no date can exclude.


class File(NamedTuple):
    """A wheel or an sdist."""

    filename: str
    url: str  # Without credentials or fragment.
    version_text: str
    tag: str | None  # `cp311-cp311-win_amd64`, perhaps a compressed set. None: an sdist.
    requires_python: str | None = None
    uploaded: str | None = None  # `2023-06-28T23:17:04`, UTC. None: the index does not say.
    yanked: bool = False
    size: int | None = None
    sha256: str | None = None
    rank: int = 0  # An installer takes it only if no file of a lower rank will do.

    @property
    def is_wheel(self) -> bool:
        return self.tag is not None


@dataclass(frozen=True)
class Listing:
    """A project's files by version, the oldest first. Empty where no index has the project."""

    name: str
    releases: Mapping[Version, tuple[File, ...]]

    @classmethod
    def of(cls, name: str, files: Iterable[File], before: str | None = None) -> Listing:
        """Pool the files of several indexes, leaving out those uploaded at or after `before`."""
        by_name: dict[str, File] = {}
        for file in files:
            # A local copy says nothing of dates or yanking; the index's entry does.
            if by_name.setdefault(file.filename, file).uploaded == UNDATED and file.uploaded:
                by_name[file.filename] = file._replace(rank=0)
        grouped: dict[Version, list[File]] = {}
        for file in by_name.values():
            if version := parse_version(file.version_text):
                grouped.setdefault(version, []).append(file)
        releases = {}
        for version in sorted(grouped):
            kept = grouped[version]
            if before and (first_upload(kept) or "") >= before:
                continue
            releases[version] = tuple(f for f in kept if not before or (f.uploaded or "") < before)
        return cls(name, releases)

    def released(self, version: Version) -> str | None:
        """When a version first appeared."""
        return first_upload(self.releases.get(version, ()))

    def best_file(self, version: Version, target: Target) -> File | None:
        return best_of(self.releases.get(version, ()), target)


def best_of(files: Iterable[File], target: Target) -> File | None:
    """What an installer would take: a wheel that fits, else an sdist, else None."""
    return max((f for f in files if installable(f, target)), key=_preference, default=None)


def first_upload(files: Iterable[File]) -> str | None:
    return min((file.uploaded for file in files if file.uploaded), default=None)


def installable(file: File, target: Target) -> bool:
    """Whether nothing known about the target rules a file out."""
    if file.tag is not None:
        if python := target.python:
            # Most of a listing is wheels for other Pythons, and this is far cheaper than `misfit`.
            abi = file.tag.split("-")[1]
            if abi.startswith("cp") and f"cp{python.major}{python.minor}" not in abi:
                return False
        suffixes = target.interpreter.extension_suffixes if target.interpreter else ()
        musl = any("musl" in suffix for suffix in suffixes)
        if ("manylinux" if musl else "musllinux") in file.tag and not (
            "manylinux" in file.tag and "musllinux" in file.tag
        ):
            return False
        if misfit([file.tag], target):
            return False
    return allows_python(file.requires_python, target.python)


def _preference(file: File) -> tuple[Any, ...]:
    platforms = (file.tag or "").rpartition("-")[2].split(".")
    glibc = max(glibc_of(platform) or Version("0") for platform in platforms)
    return not file.yanked, file.is_wheel, platforms != ["any"], glibc, file.filename


def describe_file(project: str, url: str, filename: str | None = None) -> File | None:
    """The File that a URL names, or None if it is no wheel or sdist of the project."""
    url, _, fragment = url.partition("#")
    filename = filename or unquote(url.partition("?")[0].rpartition("/")[2])
    sha256 = fragment.removeprefix("sha256=") if fragment.startswith("sha256=") else None
    if filename.endswith(".whl"):
        parts = filename[:-4].split("-")
        if len(parts) in (5, 6) and normalize_name(parts[0]) == project:
            return _with_version(File(filename, url, parts[1], "-".join(parts[-3:]), sha256=sha256))
    elif match := _SDIST.fullmatch(filename):
        stem = match[1]
        for dash in re.finditer("-", stem):
            if normalize_name(stem[: dash.start()]) == project:
                return _with_version(File(filename, url, stem[dash.end() :], None, sha256=sha256))
    return None


def _with_version(file: File) -> File | None:
    """The file with its version, unless installers refuse that, as with `1.0.linux-x86_64`."""
    version = parse_version(file.version_text)
    return file if version and bool(version.local) == ("+" in file.version_text) else None


def parse_page(project: str, url: str, body: bytes, only: str = "") -> list[File]:
    """The project's files on a page of the simple API, JSON or HTML. Raises ValueError.

    After the first, which tells that the index has the project, just those with `only` in them.
    """
    text = body.decode("utf-8-sig", "replace")
    base, entries = (url, _json_entries(text)) if text.lstrip()[:1] == "{" else _anchors(url, text)
    files: list[File] = []
    for entry in entries:
        link = _text(entry.get("url")) or ""
        if files and only not in link and only not in (_text(entry.get("filename")) or ""):
            continue
        link = link if link.startswith(("https://", "http://")) else urljoin(base, link)
        # A remote page has no business pointing at this machine's disk.
        if link.startswith(("https://", "http://", url[:5])) and (
            file := describe_file(project, link, _text(entry.get("filename")))
        ):
            hashes, size = entry.get("hashes"), entry.get("size")
            files.append(
                file._replace(
                    requires_python=_text(entry.get("requires-python")),
                    uploaded=utc_text(_text(entry.get("upload-time"))),
                    yanked=entry.get("yanked") not in (None, False),
                    size=size if isinstance(size, int) else None,
                    sha256=_text(hashes.get("sha256")) if isinstance(hashes, dict) else file.sha256,
                )
            )
    return files


def utc_text(moment: str | None) -> str | None:
    """An ISO 8601 time in the one form that compares as text, or None."""
    try:
        parsed = datetime.fromisoformat(re.sub(r"\.\d+", "", moment or "").replace("Z", "+00:00"))
        parsed = parsed.astimezone(timezone.utc) if parsed.tzinfo else parsed
    except (ValueError, OverflowError):
        return None
    return parsed.replace(tzinfo=None).isoformat(timespec="seconds")


def _text(value: object) -> str | None:
    return value if isinstance(value, str) and value else None


def _json_entries(text: str) -> Iterator[Mapping[str, Any]]:
    try:
        files = json.loads(text).get("files")
    except RecursionError:
        files = None
    if not isinstance(files, list):
        raise ValueError("it has no list of files")
    return (entry for entry in files if isinstance(entry, dict))


class _Anchors(HTMLParser):
    base: str | None = None

    def __init__(self) -> None:
        super().__init__()
        self.entries: list[Mapping[str, Any]] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = {name.removeprefix("data-"): value or "" for name, value in attrs}
        if tag == "base" and self.base is None:
            self.base = values.get("href")
        elif tag == "a":
            self.entries.append({**values, "url": values.get("href")})


def _anchors(url: str, text: str) -> tuple[str, Iterable[Mapping[str, Any]]]:
    parser = _Anchors()
    try:
        parser.feed(text)
    except AssertionError as error:  # html.parser's answer to a malformed `<![`.
        raise ValueError("it is not HTML") from error
    return urljoin(url, parser.base or ""), parser.entries
