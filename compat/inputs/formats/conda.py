"""conda's environment.yml, and its lists of match specifications or of URLs."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from compat.inputs.formats.pyproject import add_local_project
from compat.inputs.formats.requirements import RequirementsReader
from compat.inputs.manifest import Manifest, Unreadable
from compat.inputs.yaml_nodes import compose, mapping, place_of, scalar, scalars, sequence
from compat.model.conda import SUBDIRS, match_spec, package_at, platform_of
from compat.model.errors import CompatError
from compat.model.release import Location
from compat.model.target import NotChecked
from compat.model.versions import parse_version
from compat.text import Document

LARGEST_ENVIRONMENT = 2**19  # An export of a thousand packages takes a tenth of this.

_SELECTOR = re.compile(r"#\s*\[([^\]]+)\]")
_PIP_LINE = "# pip "  # How conda-lock notes pip's packages in an explicit list.


def read_environment(document: Document) -> Manifest:
    manifest = Manifest("conda", [document])
    top = mapping(
        compose(document, LARGEST_ENVIRONMENT, "name|channels|dependencies|prefix|variables")
    )
    channels = scalars(top.get("channels"))
    manifest.channels.names = [name for name in channels if name != "nodefaults"]
    manifest.channels.with_users = "nodefaults" not in channels
    pip = RequirementsReader(manifest, add_local_project)
    for node in sequence(top.get("dependencies")):
        if text := scalar(node):
            add_spec(manifest, text, place_of(document, node))
        for key, value in mapping(node).items():
            if key.startswith("sel("):  # micromamba's.
                add_spec(manifest, scalar(value), place_of(document, value), key[4:-1])
        for line in sequence(mapping(node).get("pip")):
            place = place_of(document, line)
            if text := scalar(line):
                pip.read_line(text, place)
            else:
                manifest.unreadable.append(Unreadable(place, "it is not a requirement"))
    return with_python(manifest)


def environment_name(document: Document) -> str:
    """The name that an environment file gives its environment."""
    return scalar(mapping(compose(document, LARGEST_ENVIRONMENT)).get("name"))


def read_explicit(document: Document) -> Manifest:
    """Read the URLs that `conda list --explicit` and conda-lock write."""
    by_lock = "conda-lock" in "".join(document.lines[:3])
    command = "conda-lock --kind explicit" if by_lock else "conda list --explicit"
    manifest = Manifest("lock", [document], regenerate=command)
    subdirs = set()
    for number, line in enumerate(map(str.strip, document.lines), 1):
        if line.startswith(_PIP_LINE):
            manifest.add(line.removeprefix(_PIP_LINE), document.place(number))
        elif found := package_at(line, document.place(number)):
            manifest.conda.append(found[0])
            subdirs.add(found[1])
        elif line and line[0] not in "#@":
            reason = "it is not the URL of a conda package"
            manifest.unreadable.append(Unreadable(document.place(number), reason, refused=False))
    manifest.platforms = platforms_in(document, subdirs - {"noarch"})
    return with_python(manifest)


def platforms_in(document: Document, subdirs: Iterable[str]) -> tuple[str, ...]:
    """The platforms that a file names in conda's words. Raises CompatError if none is judged."""
    named = [*subdirs]
    known = tuple(platform for platform in SUBDIRS if platform in map(platform_of, named))
    if named and not known:
        raise CompatError(f"{document}: it is for {named[0][:40]}, which compat does not judge")
    return known


def add_spec(manifest: Manifest, text: str, place: Location, selector: str = "") -> None:
    """Add a match specification for the platforms that its selector names, or note it is none."""
    package = match_spec(text, place)
    commented = _SELECTOR.search(place.text[:500])
    selector = selector or (commented[1] if commented else "")
    if package is None:
        manifest.unreadable.append(Unreadable(place, "it is not a conda package", refused=False))
    elif not selector:
        manifest.conda.append(package)
    elif (platforms := _selected(selector)) is None:
        manifest.unknown.append(NotChecked(package.name, "its line's selector is not read"))
    else:
        manifest.conda += (replace(package, platform=platform) for platform in platforms)


def _selected(selector: str) -> list[str] | None:
    """The platforms of `linux`, `not win` or `osx and arm64`; None for any other kind."""

    def names(platform: str) -> set[str]:
        system, _, bits = SUBDIRS[platform].partition("-")
        own = {system, system + bits, platform.partition("-")[2]}
        return own if system == "win" else {*own, "unix"}

    def holds(term: str, platform: str) -> bool:
        return (term.removeprefix("not ") in names(platform)) != term.startswith("not ")

    choices = [choice.split(" and ") for choice in " ".join(selector.split()).split(" or ")]
    known = {name for platform in SUBDIRS for name in names(platform)}
    if not all(term.removeprefix("not ") in known for terms in choices for term in terms):
        return None
    return [p for p in SUBDIRS if any(all(holds(term, p) for term in terms) for terms in choices)]


def with_python(manifest: Manifest) -> Manifest:
    """The manifest with the Python that its conda packages name, if that is one for all."""
    pythons = [package for package in manifest.conda if package.name == "python"]
    if len({(package.version, package.allowed) for package in pythons}) == 1:
        if pythons[0].allowed:
            manifest.requires_python &= pythons[0].allowed
        manifest.python = parse_version(pythons[0].version)
    return manifest
