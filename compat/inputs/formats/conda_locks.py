"""conda-lock.yml and pixi.lock, which list conda's builds and pip's packages for each platform."""

from __future__ import annotations

from dataclasses import replace

from compat.index.options import label_of
from compat.inputs.formats.conda import platforms_in, with_python
from compat.inputs.manifest import (
    Entry,
    Manifest,
    Unreadable,
    as_parts,
    file_name,
    parse_wheel_name,
    pinned,
    platform_marker,
)
from compat.inputs.yaml_nodes import Node, compose, mapping, place_of, scalar, scalars, sequence
from compat.model.conda import package_at, platform_of
from compat.model.errors import CompatError
from compat.model.release import CondaPackage, Location
from compat.model.versions import normalize_name
from compat.text import Document

LARGEST_LOCK = 2**24
MOST_LOCKED = 200_000  # Over all environments and platforms.
_CONDA_LOCK_VERSIONS = ("1",)
_PIXI_VERSIONS = ("4", "5", "6", "7")


def read_conda_lock(document: Document) -> Manifest:
    """Read a conda-lock.yml, with all its categories, as `conda-lock install` does."""
    top = _top(document, "conda-lock.yml", _CONDA_LOCK_VERSIONS)
    manifest = Manifest("lock", [document], regenerate="conda-lock")
    subdirs = []
    for node in sequence(top.get("package")):
        fields, place = mapping(node), place_of(document, node)
        name, version, url = (scalar(fields.get(key)) for key in ("name", "version", "url"))
        subdirs.append(scalar(fields.get("platform")))
        if not (platform := platform_of(subdirs[-1]) or "") and subdirs[-1]:
            continue
        if not name:
            manifest.unreadable.append(Unreadable(place, "it names no package", refused=False))
        elif scalar(fields.get("manager")) == "pip":
            manifest.entries.append(_from_pypi(name, version, url, place, platform))
        else:
            needs = mapping(fields.get("dependencies")).items()
            manifest.conda.append(
                replace(
                    (package_at(url) or (CondaPackage(name),))[0],
                    name=name,
                    version=version,
                    location=place,
                    platform=platform,
                    depends=tuple(f"{other} {scalar(spec)}".strip() for other, spec in needs),
                )
            )
    manifest.platforms = platforms_in(document, filter(None, subdirs))
    return with_python(manifest)


def read_pixi_lock(document: Document) -> Manifest:
    """Read a pixi.lock. Each of its environments is a part."""
    top = _top(document, "pixi.lock", _PIXI_VERSIONS)
    described = {_url(node): node for node in sequence(top.get("packages"))}
    # From version 7, a platform has a name of its own.
    named = (mapping(node) for node in sequence(top.get("platforms")))
    subdirs = {scalar(each.get("name")): scalar(each.get("subdir")) for each in named}
    parts, count = {}, 0
    for name, environment in mapping(top.get("environments")).items():
        manifest = Manifest("lock", [document], regenerate="pixi lock")
        listed: dict[str, list[Node]] = {}
        for key, value in mapping(environment, "packages").items():
            listed.setdefault(subdirs.get(key) or key, sequence(value))
        if listed and not any(map(platform_of, listed)):
            continue
        manifest.platforms = platforms_in(document, listed)
        for subdir, nodes in listed.items():
            if (count := count + len(nodes)) > MOST_LOCKED:
                raise CompatError(f"{document}: more than the limit of {MOST_LOCKED:,} packages")
            if platform := platform_of(subdir):
                for node in nodes:
                    details = described.get(_url(node), node)
                    _add_locked(
                        manifest, node, mapping(details), place_of(document, details), platform
                    )
        parts[name] = with_python(manifest)
    ordered = dict(sorted(parts.items(), key=lambda item: item[0] != "default"))
    return as_parts(ordered) if parts else Manifest("lock", [document], regenerate="pixi lock")


def _top(document: Document, kind: str, versions: tuple[str, ...]) -> dict[str, Node]:
    top = mapping(compose(document, LARGEST_LOCK))
    if (version := scalar(top.get("version"))) not in versions:
        raise CompatError(f"{document}: compat does not read version {version[:9]} of {kind}")
    return top


def _url(node: Node) -> str:
    fields = mapping(node)
    keys = ("conda", "conda_source", "pypi", "url", "path")
    return next((scalar(fields[key]) for key in keys if key in fields), "")


def _add_locked(
    manifest: Manifest, node: Node, fields: dict[str, Node], place: Location, platform: str | None
) -> None:
    name, version, url = scalar(fields.get("name")), scalar(fields.get("version")), _url(node)
    if "pypi" in mapping(node):
        if name:
            manifest.entries.append(_from_pypi(name, version, url, place, platform or ""))
        return
    found = package_at(url, place)
    # One that is built from source has no file, and may have no name but its key's.
    package = found[0] if found else CondaPackage(name or url.partition("[")[0], version)
    purls = [purl for purl in scalars(fields.get("purls")) if purl.startswith("pkg:pypi/")]
    names = [normalize_name(purl[9:].partition("?")[0].partition("@")[0]) for purl in purls]
    manifest.conda.append(
        replace(
            package,
            location=place,
            platform=platform or "",
            depends=tuple(scalars(fields.get("depends"))),
            distribution=names[0] if len(names) == 1 else "",
        )
    )


def _from_pypi(name: str, version: str, url: str, place: Location, platform: str) -> Entry:
    wheel, folder = parse_wheel_name(url), url.rpartition("/")[0]
    is_published = url.startswith("http") and "/packages/" in url
    return Entry(
        normalize_name(name),
        pinned(wheel[1] if wheel else version),
        place,
        marker=platform_marker(platform),
        url="" if is_published or label_of(folder) else url,
        index=folder if label_of(folder) else "",
        files=(file_name(url),) if wheel else (),
    )
