"""A release's declared requirements, read from its archive without running any of it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, NamedTuple

from compat.model.core_metadata import parse_headers, parse_requires_txt

if TYPE_CHECKING:
    from zipfile import ZipFile

LARGEST_METADATA = 16 * 2**20
_LARGEST_UNPACKED_SDIST = 2**30
_WHEEL_METADATA = re.compile(r"[^/]+\.dist-info/METADATA")
_SDIST_MEMBER = re.compile(
    r"(?:\./)?[^/]+/(?:(PKG-INFO|pyproject\.toml|setup\.py|setup\.cfg)|(?:[^/]+/)?[^/]+\.egg-info/(requires\.txt|PKG-INFO))"
)
# From 2.2 on, a field that an sdist does not mark as dynamic is the same in its wheels.
_RELIABLE = re.compile(rb"^Metadata-Version: *2\.([2-9]|\d\d)", re.MULTILINE)
_MAY_REQUIRE = re.compile(rb"(?i)require|\*\*|pbr|exec")
_DYNAMIC = re.compile(rb"^Dynamic: *requires-dist", re.MULTILINE | re.IGNORECASE)


class Metadata(NamedTuple):
    requires: tuple[str, ...] | None  # None: an sdist that would have to be built to tell.
    requires_python: str | None


def from_headers(data: bytes) -> Metadata | None:
    """Parse a METADATA file. None if it is none."""
    headers = parse_headers(data)
    if "name" not in headers:
        return None
    python = headers.get("requires-python", [""])[0]
    return Metadata(tuple(headers.get("requires-dist", ())), python or None)


def from_wheel(wheel: ZipFile) -> Metadata:
    """Read a wheel's metadata. Raises ValueError if it has none."""
    for name in filter(_WHEEL_METADATA.fullmatch, wheel.namelist()):
        with wheel.open(name) as member:
            if found := from_headers(member.read(LARGEST_METADATA)):
                return found
    raise ValueError("it has no METADATA")


def from_sdist(filename: str, archive: IO[bytes]) -> Metadata:
    """What PKG-INFO, setuptools' requires.txt or a static pyproject.toml says."""
    members: dict[str, bytes] = {}
    for name, member in sdist_members(filename, archive):
        if not (match := _SDIST_MEMBER.fullmatch(name)):
            continue
        members.setdefault(match[1] or f"egg/{match[2]}", member.read(LARGEST_METADATA))
        if (data := members.get("PKG-INFO")) and (found := from_headers(data)):
            if found.requires or (_RELIABLE.search(data) and not _DYNAMIC.search(data)):
                return found
            if "egg/requires.txt" in members:
                break
    found = from_headers(members.get("PKG-INFO", b"")) or Metadata(None, None)
    if "egg/requires.txt" in members or "egg/PKG-INFO" in members:
        # setuptools writes no requires.txt for a project without requirements.
        text = members.get("egg/requires.txt", b"").decode("utf-8-sig", "replace")
        return found._replace(requires=tuple(parse_requires_txt(text)))
    setup = members.get("setup.py", b"") + members.get("setup.cfg", b"")
    if b"distutils.core" in setup and not (
        "pyproject.toml" in members or _MAY_REQUIRE.search(setup)
    ):
        return found._replace(requires=())  # distutils wrote no requires.txt.
    return found._replace(requires=_from_pyproject(members.get("pyproject.toml", b"")))


def sdist_members(filename: str, archive: IO[bytes]) -> Iterator[tuple[str, IO[bytes]]]:
    """Each plain file of an sdist with its path. It can be read until the next is taken."""
    import tarfile
    import zipfile

    if filename.endswith(".zip"):
        with zipfile.ZipFile(archive) as zipped:
            yield from ((name, zipped.open(name)) for name in zipped.namelist())
        return
    with tarfile.open(fileobj=archive, mode="r|*") as tar:
        for entry in tar:
            if entry.offset + entry.size > _LARGEST_UNPACKED_SDIST:
                return
            if entry.isfile() and (member := tar.extractfile(entry)):
                yield entry.name, member


def _from_pyproject(data: bytes) -> tuple[str, ...] | None:
    import tomli

    try:
        project = tomli.loads(data.decode("utf-8-sig"))["project"]
        if "dependencies" in project.get("dynamic", ()):
            return None
        return tuple(map(str, project.get("dependencies", ())))
    except (ValueError, KeyError, AttributeError, TypeError):
        return None
