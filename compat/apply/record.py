"""What is written down before an environment is changed, so that the change can be undone."""

from __future__ import annotations

import json
import os
import posixpath
from dataclasses import asdict, dataclass, field
from importlib.metadata import PathDistribution
from pathlib import Path
from typing import NamedTuple

import msgspec

from compat.apply.backup import files_in
from compat.apply.places import FOLDER
from compat.installed.distributions import read_distributions
from compat.installed.records import owned_files
from compat.model.errors import CompatError
from compat.model.release import Release

VERSION = 1
PINS_FILE = "compat-before.txt"
_NOT_CONDAS = (FOLDER, PINS_FILE, "envs", "pkgs", "conda-bld")
SCRIPT_FOLDERS = ("bin", "Scripts")


class Build(NamedTuple):
    """What tells one copy of a distribution from another."""

    name: str
    version: str
    origin: str = ""

    @classmethod
    def of(cls, release: Release) -> Build:
        return cls(release.name, str(release.version or ""), release.origin)

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


@dataclass
class EditedFile:
    """A file of the project. Its earlier content is saved under its place in the list."""

    path: str  # From the environment's folder.
    digest: str | None = None  # Of what was written; None until that is known.


@dataclass
class CondaState:
    """What a change by conda adds to a record. It may touch any file of the environment."""

    records: list[str] | None = None  # Those in conda-meta once it had ended.
    added: list[str] = field(default_factory=list)  # The files that it had added by then.


@dataclass
class Record:
    """One change of an environment. Paths are from the environment's folder, with `/`."""

    started: str
    sites: list[str]  # The folders that hold distributions.
    before: dict[str, Build]  # By metadata folder.
    planned: dict[str, Build | None]  # By name. None: it is removed.
    exact: bool  # The installer changes nothing but what is planned.
    incoming: list[str] = field(default_factory=list)  # The files that the new releases bring.
    unlisted: list[str] = field(default_factory=list)  # The new releases whose files are unknown.
    saved: dict[str, int] = field(default_factory=dict)  # Each file in the copy, with its size.
    edited: list[EditedFile] = field(default_factory=list)
    ended: bool = False  # The installer was seen to finish, so no file is half written.
    conda: CondaState | None = None
    compat_undo: int = VERSION

    @property
    def folders(self) -> list[str]:
        """The folders that are saved whole."""
        return [*self.sites, *SCRIPT_FOLDERS]

    def write(self, path: Path) -> None:
        scratch = path.with_suffix(".new")
        with scratch.open("w", encoding="ascii") as file:
            json.dump(asdict(self), file)
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(path)

    @classmethod
    def read(cls, path: Path) -> Record:
        """Raises CompatError for a record that is damaged, or from a later compat."""
        try:
            data = json.loads(path.read_bytes())
            if data["compat_undo"] != VERSION:
                raise CompatError(f"{path} was written by a later compat; upgrade to undo it")
            record = msgspec.convert(data, cls)
            added = record.conda.added if record.conda else ()
            if not all(map(is_inside, (*record.sites, *record.saved, *record.incoming, *added))):
                raise ValueError("it names a file outside the environment")
        except (OSError, ValueError, KeyError, TypeError, msgspec.ValidationError) as error:
            raise CompatError(
                f"{path} is damaged ({error}), so nothing is put back from it; delete {path.parent}"
            ) from error
        return record


def is_inside(name: str) -> bool:
    return not (Path(name).anchor or os.path.normpath(name).startswith(".."))


def all_files(prefix: Path) -> set[str]:
    """Every file of a conda environment. A base one also holds the others, and conda's cache."""
    entries = [entry for entry in os.scandir(prefix) if entry.name not in _NOT_CONDAS]
    folders = [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
    return {*files_in(prefix, folders), *(e.name for e in entries if e.name not in folders)}


def conda_records(prefix: Path) -> list[str]:
    return sorted(path.name for path in (prefix / "conda-meta").glob("*.json"))


def relative(path: str | Path, root: Path) -> str:
    """The path from `root`; the whole path where Windows has the two on different drives."""
    is_elsewhere = Path(os.path.abspath(path)).drive.lower() != root.absolute().drive.lower()
    return Path(path if is_elsewhere else os.path.relpath(path, root)).as_posix()


def distributions_in(root: Path, sites: list[str]) -> dict[str, Release]:
    """Every copy of a distribution in those folders, whole or not, by its metadata folder."""
    found = {}
    for site in sites:
        for release in read_distributions([str(root / site)]).every_copy:
            folder = relative(release.installation.metadata, root) if release.installation else ".."
            if is_inside(folder):
                found[folder] = release
    return found


def files_of(release: Release, root: Path) -> set[str]:
    """The files inside `root` that a distribution owns, even if its RECORD is not written yet."""
    if release.installation is None:
        return set()
    site = relative(release.installation.site, root)
    metadata = relative(release.installation.metadata, root)
    listed = (posixpath.normpath(f"{site}/{name}") for name in owned_files(release.installation))
    try:
        points = PathDistribution(root / metadata).entry_points
        names = [point.name for point in points if point.group.endswith("_scripts")]
    except (OSError, ValueError, TypeError):  # A half-written file.
        names = []
    scripts = (path for name in names for path in (f"bin/{name}", f"Scripts/{name}.exe"))
    return {*filter(is_inside, (*listed, *scripts)), *files_in(root, [metadata])}
