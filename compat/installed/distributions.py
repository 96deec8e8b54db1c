"""Find and read the distributions on a search path: dist-info, egg-info, eggs and egg-links."""

from __future__ import annotations

import json
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from compat.model.core_metadata import parse_headers, parse_requires_txt
from compat.model.release import Installation, Release
from compat.model.target import NotChecked
from compat.model.versions import is_valid_name, normalize_name, parse_version
from compat.text import decode_paths

LARGEST_METADATA = 4 * 2**20
_BUILDERS = ("conda", "debian", "rpm", "spack")  # Installers of builds of their own.

# Reads a file of a metadata folder by name; None if there is no such file.
ReadFile = Callable[[str], bytes | None]


@dataclass
class Inventory:
    """What a search path holds. The first copy of a distribution is the one that counts."""

    packages: dict[str, Release] = field(default_factory=dict)
    shadowed: list[Release] = field(default_factory=list)
    not_checked: list[NotChecked] = field(default_factory=list)
    every_copy: list[Release] = field(default_factory=list)  # With what interrupted installs left.

    def add(self, release: Release) -> None:
        self.every_copy.append(release)
        first = self.packages.setdefault(release.name, release)
        if first is release:
            return
        if first.requires is None and release.requires is not None:
            # What an interrupted install left behind must not hide the real copy.
            self.packages[release.name] = release
        else:
            self.shadowed.append(release)


def read_distributions(path: Sequence[str]) -> Inventory:
    """One damaged distribution is noted, and does not hide the rest."""
    inventory = Inventory()
    seen: set[str] = set()
    for entry in path:
        for site, metadata, linked in _metadata_paths(entry, inventory):
            if (real := os.path.realpath(metadata) if linked else metadata) not in seen:
                seen.add(real)
                inventory.add(_read(site, metadata, linked, inventory.not_checked))
    return inventory


def _metadata_paths(entry: str, inventory: Inventory) -> Iterator[tuple[str, str, bool]]:
    """(folder of the modules, metadata, whether an egg-link led there)."""
    if entry.endswith(".egg") and os.path.exists(entry):
        yield entry, os.path.join(entry, "EGG-INFO"), False
        return
    entry = os.path.realpath(entry)  # lib64 is often a link to lib.
    try:
        names = sorted(os.listdir(entry))
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        inventory.not_checked.append(NotChecked(entry, f"cannot be listed: {error.strerror}"))
        return
    # As in pip, a dist-info outranks an egg-info beside it; `~name` is an aborted uninstall.
    for suffix in (".dist-info", ".egg-info", ".egg-link"):
        for name in names:
            if name.endswith(suffix) and name[0].isalnum():
                path = os.path.join(entry, name)
                yield from _linked(path) if suffix == ".egg-link" else [(entry, path, False)]


def _linked(link: str) -> Iterator[tuple[str, str, bool]]:
    try:
        with open(link, "rb") as file:
            project = os.path.join(os.path.dirname(link), decode_paths(file.readline(4096).strip()))
        names = sorted(os.listdir(project))
    except (OSError, ValueError):
        return
    for name in names:
        if name.endswith(".egg-info"):
            yield os.path.normpath(project), os.path.join(project, name), True


def _reader(site: str, metadata: str) -> ReadFile:
    def from_folder(name: str) -> bytes | None:
        path = f"{metadata}{os.sep}{name}"
        try:
            status = os.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        if not stat.S_ISREG(status.st_mode):
            return None
        with open(path, "rb", buffering=0) as file:  # Asking for more allocates that much.
            return file.read(min(status.st_size, LARGEST_METADATA))

    def from_single_file(name: str) -> bytes | None:
        with open(metadata, "rb") as file:
            return file.read(LARGEST_METADATA) if name == "PKG-INFO" else None

    def from_zip(name: str) -> bytes | None:
        import zipfile

        try:
            with zipfile.ZipFile(site) as egg, egg.open(f"EGG-INFO/{name}") as file:
                return file.read(LARGEST_METADATA)
        except (KeyError, zipfile.BadZipFile):
            return None

    if os.path.isdir(metadata):
        return from_folder
    return from_zip if os.path.isfile(site) else from_single_file


def _read(site: str, metadata: str, linked: bool, not_checked: list[NotChecked]) -> Release:
    try:
        release = _parse(_reader(site, metadata), site, metadata, linked)
        problem, needed = "has no valid Name and Version", False
    except OSError as error:
        release, problem, needed = None, f"cannot be read ({error.strerror})", True
    if release is None:
        # Its folder's name still shows that it is there, so its dependents are not called broken.
        stem = os.path.basename(site if metadata.endswith("EGG-INFO") else metadata)
        name, _, rest = stem.rpartition(".")[0].partition("-")
        version = parse_version(rest.partition("-")[0])
        release = Release(normalize_name(name), version, installation=Installation(site, metadata))
        not_checked.append(
            NotChecked(release.name, f"the metadata in {metadata} {problem}", needed)
        )
    elif release.version is None:
        not_checked.append(NotChecked(release.name, f"its version in {metadata} is malformed"))
    return release


def _parse(read: ReadFile, site: str, metadata: str, linked: bool) -> Release | None:
    headers = parse_headers(read("METADATA") or read("PKG-INFO") or b"")
    if not (is_valid_name(headers.get("name", [""])[0]) and headers.get("version")):
        return None
    requires = headers.get("requires-dist")
    from_wheel = metadata.endswith(".dist-info")
    if requires is None and not from_wheel:
        requires = parse_requires_txt((read("requires.txt") or b"").decode(errors="replace"))
    tags = tuple(parse_headers(read("WHEEL") or b"").get("tag", ()))
    installer = (read("INSTALLER") or b"").decode(errors="replace").strip()
    direct_url = read("direct_url.json") or b""
    origin = b"".join(direct_url.split())
    editable = linked or b'"editable":true' in origin
    version = parse_version(headers["version"][0])
    # Vendors' own indexes serve wheels tagged plain `linux`, always with a variant.
    built_here = any("-linux_" in tag for tag in tags) and not (version and version.local)
    from_checkout = b'"dir_info"' in origin or b'"vcs_info"' in origin
    return Release(
        name=normalize_name(headers["name"][0]),
        version=version,
        requires=tuple(requires or ()),
        requires_python=headers.get("requires-python", [""])[0] or None,
        # conda and Debian repackage wheels and keep their tags, whatever they built them for.
        tags=() if installer in _BUILDERS or (built_here and not installer) else tags,
        custom_build=installer in _BUILDERS or built_here or from_checkout or not from_wheel,
        installation=Installation(site, metadata, installer, editable),
        # What other builders record is a folder on their own build machine.
        origin=_requirement_url(direct_url) if direct_url and installer not in _BUILDERS else "",
    )


def _requirement_url(direct_url: bytes) -> str:
    """What follows `name @` in the requirement that installs the same again."""
    try:
        stated = json.loads(direct_url)
        url, vcs, folder = stated["url"], stated.get("vcs_info"), stated.get("subdirectory")
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}" if vcs else f"{url}"
    except (ValueError, KeyError, TypeError, RecursionError):
        return ""
    return f"{url}#subdirectory={folder}" if folder else url
