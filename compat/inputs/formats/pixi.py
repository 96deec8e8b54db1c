"""pixi.toml, and `[tool.pixi]` in a pyproject.toml."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from compat.inputs.formats.conda import platforms_in, with_python
from compat.inputs.formats.pyproject import add_local_project, read_pyproject
from compat.inputs.formats.requirements import RequirementsReader
from compat.inputs.manifest import (
    Manifest,
    Unreadable,
    all_of,
    as_parts,
    parse_entry,
    parse_wheel_name,
    pinned,
    platform_marker,
)
from compat.inputs.structured import Places, listed, string, table
from compat.model.conda import SUBDIRS, match_spec
from compat.model.errors import CompatError
from compat.model.release import CondaPackage, Location
from compat.model.target import NotChecked
from compat.model.versions import normalize_name
from compat.text import Document

MOST_ENVIRONMENTS = 100
_CONDA_TABLES = ("build-dependencies", "host-dependencies", "dependencies")
_FAMILIES = {"unix": ("linux", "osx"), "linux": ("linux",), "osx": ("osx",), "win": ("win",)}
_VIRTUAL = {
    "cuda": "__cuda",
    "libc": "__glibc",
    "glibc": "__glibc",
    "macos": "__osx",
    "linux": "__linux",
}

Keys = tuple[str, ...]  # The way to a table from the top of the file.


def read_pixi(document: Document, data: dict[str, Any], root: Keys) -> Manifest:
    """Read a workspace. Each of its environments is a part."""
    environments = {"default": [], **table(data, *root, "environments")}
    if len(environments) > MOST_ENVIRONMENTS:
        raise CompatError(f"{document}: more than the limit of {MOST_ENVIRONMENTS} environments")
    reader = _Workspace(document, data, root)
    return as_parts({name: reader.environment(value) for name, value in environments.items()})


class _Workspace:
    def __init__(self, document: Document, data: dict[str, Any], root: Keys) -> None:
        self._document, self._data, self._root = document, data, root
        self._places = Places.in_toml(document)
        self._workspace = table(data, *root, "workspace") or table(data, *root, "project")
        self._project = read_pyproject(document, data) if root else None

    def environment(self, stated: Any) -> Manifest:
        manifest = Manifest("pixi", [self._document], conda_is_fixed=True)
        names = [*map(str, listed(stated.get("features") if isinstance(stated, dict) else stated))]
        has_default = not table(stated).get("no-default-feature")
        features = [(*self._root, "feature", name) for name in names]
        if has_default:
            features.append(self._root)
        self._add_system(manifest, [table(self._data, *keys) for keys in features])
        for keys in features:
            self._add_feature(manifest, keys)
        if project := self._project:
            groups = {*map(normalize_name, names), *([""] if has_default else [])}
            manifest.entries += (replace(e, group="") for e in project.entries if e.group in groups)
            manifest.documents += project.documents[1:]
            manifest.unreadable += project.unreadable
            if has_default and not any(package.name == "python" for package in manifest.conda):
                place = self._places.take("requires-python", "project")
                line = f"python {project.requires_python}".strip()
                manifest.conda += filter(None, [match_spec(line, place)])
        return with_python(manifest)

    def _add_system(self, manifest: Manifest, features: list[dict[str, Any]]) -> None:
        """Add the channels, platforms, virtual packages and indexes of some features."""
        sources = [*features, self._workspace]
        stated = [_named(c, "channel") for each in sources for c in listed(each.get("channels"))]
        stated.sort(key=lambda channel: -_number(channel.get("priority")))
        channels = manifest.channels
        channels.names = [*dict.fromkeys(string(channel, "channel") for channel in stated)]
        channels.with_users, channels.system = False, {}
        channels.strict = all(each.get("channel-priority") != "disabled" for each in sources)
        platforms = [_named(p, "platform") for p in listed(self._workspace.get("platforms"))]
        for each in features:
            if own := [_named(p, "platform") for p in listed(each.get("platforms"))]:
                names = {string(platform, "platform") for platform in own}
                platforms = [p for p in platforms if names & {*map(str, p.values())}] or own
        subdirs = [string(platform, "platform") for platform in platforms]
        manifest.platforms = platforms_in(self._document, subdirs)
        first = SUBDIRS.get(next(iter(manifest.platforms), ""))
        usual = [each for each in platforms if each.get("platform") == first][:1]
        for needs in (*usual, *(table(f, "system-requirements") for f in features[::-1])):
            for key in needs.keys() & _VIRTUAL.keys():
                version = string(_named(needs[key], "version"), "version", "driver")
                channels.system |= {_VIRTUAL[key]: version} if version else {}
        for options in (table(each, "pypi-options") for each in sources):
            indexes = manifest.indexes
            indexes.default = indexes.default or string(options, "index-url") or None
            indexes.extra += map(str, listed(options.get("extra-index-urls")))
            indexes.find_links += (
                string(table(e), "url") for e in listed(options.get("find-links"))
            )
            indexes.find_links = [*filter(None, indexes.find_links)]
            for name, value in table(options, "dependency-overrides").items():
                line = name + _range(_named(value, "version"))
                manifest.add(line, self._places.take(name), constraint_only=True, overrides=True)

    def _add_feature(self, manifest: Manifest, keys: Keys) -> None:
        """Add a feature's lines for each platform, where a target's line replaces a general one."""
        for platform in manifest.platforms or [""]:
            scopes = [*self._scopes(keys, SUBDIRS.get(platform, ""))]
            conda, pypi = (
                {
                    normalize_name(name): (name, value, self._places.find(name, (*scope, kind)))
                    for scope in scopes
                    for kind in kinds
                    for name, value in table(self._data, *scope, kind).items()
                }
                for kinds in (_CONDA_TABLES, ("pypi-dependencies",))
            )
            only = platform if len(manifest.platforms) > 1 else ""
            for line in conda.values():
                manifest.conda += (replace(p, platform=only) for p in _from_conda(manifest, *line))
            for line in pypi.values():
                self._add_pypi(manifest, *line, platform_marker(only))

    def _scopes(self, keys: Keys, subdir: str) -> Iterator[Keys]:
        yield keys
        for name in table(self._data, *keys, "target"):
            if name == subdir or subdir.partition("-")[0] in _FAMILIES.get(name, ()):
                yield (*keys, "target", name)

    def _add_pypi(
        self, manifest: Manifest, name: str, value: Any, place: Location, marker: str
    ) -> None:
        details = _named(value, "version")
        extras = ",".join(map(str, listed(details.get("extras"))))
        extras, url = extras and f"[{extras}]", string(details, "git", "url", "path")
        marker, wheel = all_of(marker, string(details, "env-markers")), parse_wheel_name(url)
        if "path" in details and not wheel:
            line = f"./{url}{extras}" + (f"; {marker}" if marker else "")
            RequirementsReader(manifest, add_local_project).read_line(line, place)
        elif entry := parse_entry(name + extras + _range(details), place):
            specifier = pinned(wheel[1]) if wheel else entry.specifier
            index = string(details, "index")
            manifest.entries.append(
                replace(entry, specifier=specifier, marker=marker, url=url, index=index)
            )
        else:
            manifest.unreadable.append(Unreadable(place, "it is not a requirement", refused=False))


def _from_conda(
    manifest: Manifest, name: str, value: Any, place: Location
) -> Iterator[CondaPackage]:
    details = _named(value, "version")
    if details.keys() & {"path", "git", "url", "workspace"}:
        reason = "what it installs cannot be told without fetching or building it"
        manifest.unknown.append(NotChecked(name, reason))
        return
    version, channel = string(details, "version") or "*", string(details, "channel")
    line = f"{channel and f'{channel}::'}{name} {version} {string(details, 'build')}"
    if package := match_spec(line.strip(), place):
        yield package
    else:
        manifest.unreadable.append(Unreadable(place, "it is not a conda package", refused=False))


def _named(value: Any, key: str) -> dict[str, Any]:
    """A value that may be a table, or just that table's main key."""
    return value if isinstance(value, dict) else {key: str(value)}


def _range(details: dict[str, Any]) -> str:
    version = string(details, "version").strip()
    return "" if version == "*" else version


def _number(value: Any) -> int:
    return value if isinstance(value, int) else 0
