"""Which code each distribution owns, and where imports find it."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from compat.installed.records import owned_files
from compat.model.modules import is_binary
from compat.model.release import Installation, Release
from compat.model.target import Interpreter, Target
from compat.model.versions import normalize_name
from compat.symbols.disk import Disk, Member
from compat.text import decode_paths

if TYPE_CHECKING:
    from compat.index.wheels import Wheel

MOST_FILES = 100_000  # Of one distribution that has no list of them.
_EDITABLE_MAPPING = re.compile(rb"^MAPPING\b[^=\n]*= *(\{.*\})\s*$", re.MULTILINE)


@dataclass
class Contents:
    disk: Disk
    interpreter: Interpreter
    path: tuple[str, ...]  # sys.path, with links resolved.
    # By distribution: each source or native file's path from its import root, and its full path.
    files: dict[str, dict[str, str]] = field(default_factory=dict)
    owners: dict[str, str] = field(default_factory=dict)  # By full path.
    redirected: dict[str, str] = field(default_factory=dict)  # By an editable install's finder.
    wheels: dict[str, Wheel] = field(default_factory=dict)  # Of those that are not installed.
    metadata: dict[str, str] = field(default_factory=dict)  # Each one's .dist-info.
    opaque: set[str] = field(default_factory=set)  # Modules that are there, and cannot be read.
    unread: set[str] = field(default_factory=set)  # Distributions whose files are not known.

    @property
    def site_packages(self) -> str:
        """The folder into which a wheel would be installed."""
        python = self.interpreter
        return os.path.realpath(python.site_packages if python.site_dirs else self.path[-1])

    def add(self, name: str, files: Mapping[str, str]) -> None:
        code = {k: v for k, v in files.items() if k.endswith(".py") or is_binary(k)}
        self.files[name] = code
        self.owners |= dict.fromkeys(code.values(), name)

    def put_in(self, name: str, wheel: Wheel) -> None:
        """Show a distribution's files as if it were installed."""
        site = self.site_packages
        paths = {
            member: f"{site}{os.sep}{member.replace('/', os.sep)}"
            for member in (*wheel.sources, *wheel.natives, *wheel.others)
        }
        self.disk.place({path: Member(wheel, member) for member, path in paths.items()})
        self.add(name, paths)
        self.wheels[name] = wheel
        if wheel.metadata_folder:
            self.metadata[name] = os.path.join(site, wheel.metadata_folder)

    def is_unbuilt(self, name: str | None) -> bool:
        """Whether building a distribution would add modules and names to those of its files."""
        return name in self.wheels and self.wheels[name].unbuilt

    def metadata_text(self, name: str, file: str) -> str:
        """A file of a distribution's .dist-info; empty if there is none."""
        folder = self.metadata.get(name)
        data = self.disk.read(os.path.join(folder, file)) if folder else None
        return (data or b"").decode(errors="replace")

    def shown(self, path: str) -> str:
        """A file's path as reports give it: from the folder that it is imported from."""
        roots = [root for root in self.path if path.startswith(root + os.sep)]
        return path[max(map(len, roots)) + 1 :].replace(os.sep, "/") if roots else path


def read_contents(target: Target, disk: Disk) -> Contents:
    interpreter = target.interpreter
    assert interpreter, "only an installed target has files"
    contents = Contents(
        disk, interpreter, tuple(dict.fromkeys(map(os.path.realpath, interpreter.path)))
    )
    for release in target.packages.values():
        if release.installation is None:
            contents.unread.add(release.name)
            continue
        contents.metadata[release.name] = release.installation.metadata
        recorded = _recorded(release.installation, disk)
        unlisted = release.installation.editable or not recorded
        found = _discovered(release, release.installation, recorded, contents) if unlisted else {}
        if unlisted and not found:
            contents.unread.add(release.name)
        contents.add(release.name, found if unlisted else recorded)
    return contents


def replace_contents(
    contents: Contents, old: Target, new: Target, wheels: Mapping[str, Wheel]
) -> None:
    """Make the contents those of `new`, whose changed distributions are in `wheels`."""
    same = {
        n
        for n, r in old.packages.items()
        if n in new.packages and new.packages[n].version == r.version
    }
    same -= wheels.keys()
    if same == old.packages.keys() == new.packages.keys():
        return
    site = contents.site_packages
    removed = [
        p for name in old.packages.keys() - same for p in contents.files.pop(name, {}).values()
    ]
    kept = {path for files in contents.files.values() for path in files.values()}
    stubs = (f"{path}i" for path in removed if path.endswith(".py") and path not in kept)
    contents.disk.hide((*removed, *stubs), (*kept, os.path.join(site, "_")))
    contents.owners = {p: name for name, files in contents.files.items() for p in files.values()}
    contents.unread &= same
    for name in new.packages.keys() - same:
        contents.metadata.pop(name, None)
        if name in wheels:
            contents.put_in(name, wheels[name])
        else:
            contents.unread.add(name)


def _recorded(installation: Installation, disk: Disk) -> dict[str, str]:
    for listing in ("RECORD", "installed-files.txt"):
        disk.watch(os.path.join(installation.metadata, listing))
    prefix = installation.site + os.sep
    return {
        relative: prefix + relative.replace("/", os.sep)
        for relative in owned_files(installation)
        if not relative.startswith(("../", "/"))
    }


def _below(folder: str, disk: Disk, prefix: str = "") -> dict[str, str]:
    files = disk.walk(folder, MOST_FILES)
    return {prefix + path[len(folder) + 1 :].replace(os.sep, "/"): path for path in files}


def _discovered(
    release: Release, installation: Installation, recorded: Mapping[str, str], contents: Contents
) -> dict[str, str]:
    """The files of an editable install, or of one whose installer kept no list."""
    disk = contents.disk
    declared = disk.read(os.path.join(installation.metadata, "top_level.txt")) or b""
    names = set(decode_paths(declared).split())
    places: dict[str, str] = {}
    for root in (installation.site, *_path_files(recorded.values(), disk)):
        for entry in disk.listing(root):
            name = entry.partition(".")[0]
            if name in names or (not names and normalize_name(name) == release.name):
                places[name] = os.path.join(root, name)
    for name, place in _finder_mappings(recorded.values(), disk):
        places[name] = contents.redirected[name] = place
    files: dict[str, str] = {}
    for name, place in places.items():
        relative = name.replace(".", "/")
        files |= _below(place, disk, f"{relative}/")
        if disk.is_file(f"{place}.py"):
            files[f"{relative}.py"] = f"{place}.py"
    return files


def _path_files(paths: Iterable[str], disk: Disk) -> Iterator[str]:
    for path in paths:
        if path.endswith(".pth"):
            for line in decode_paths(disk.read(path) or b"").splitlines():
                if line.strip() and "\0" not in line and not line.startswith(("#", "import ")):
                    yield os.path.realpath(os.path.join(os.path.dirname(path), line.strip()))


def _finder_mappings(paths: Iterable[str], disk: Disk) -> Iterator[tuple[str, str]]:
    """The modules that setuptools' editable finder serves, and their paths without a suffix."""
    for path in paths:
        found = path.endswith("_finder.py") and _EDITABLE_MAPPING.search(disk.read(path) or b"")
        try:
            mapping = ast.literal_eval(found[1].decode()) if found else {}
            yield from ((str(name), os.path.realpath(place)) for name, place in mapping.items())
        except (SyntaxError, ValueError, TypeError, AttributeError):
            continue
