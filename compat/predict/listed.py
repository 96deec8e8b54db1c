"""The packages that a file lists, with no index to ask."""

from __future__ import annotations

import re
from dataclasses import replace
from urllib.parse import unquote, urlsplit

from packaging.version import Version

from compat.catalog.builds import lacking
from compat.catalog.vendor import VendorIndexes
from compat.inputs.formats.requirements import REHASH
from compat.inputs.manifest import Entry, Manifest, parse_wheel_name
from compat.knowledge.labels import label_facts
from compat.knowledge.matrix import Matrix
from compat.model.release import SEED, Release
from compat.model.requirements import active_requirements
from compat.model.target import Target
from compat.model.versions import minor, normalize_name, within
from compat.predict.loaded import LoadedInput, Requests
from compat.predict.states import InstallOrder

_ON_PYPI = re.compile(r"https://files\.pythonhosted\.org/")
_SMALLEST_FREEZE = 8
_FEWEST_INCIDENTAL = 3
_LONG = 100


def listed_release(
    entry: Entry, manifest: Manifest, vendors: VendorIndexes, matrix: Matrix
) -> Release:
    version, wheel = entry.pin, parse_wheel_name(entry.url)
    indexes = manifest.indexes
    custom_build = entry.from_source or bool({entry.name, ":all:"} & indexes.no_binary)
    if version and not entry.url:
        version = vendors.build(entry.name, version, entry.index)
        custom_build |= vendors.is_unknown(entry.name, version, entry.index)
    facts = {}
    if wheel and version and not version.local and not _ON_PYPI.match(entry.url):
        # It shares its name with the wheel that the rows describe, and may be built otherwise.
        folders = unquote(urlsplit(entry.url).path).rpartition("/")[0].lower()
        facts = label_facts(folders) if entry.url.startswith("http") else {}
        facts |= {"extends": "torch", "import_loads_extension": True} if "torch" in facts else {}
        custom_build |= any("accelerator" in row.facts for row in matrix.rows(entry.name))
    return Release(
        entry.name,
        version,
        entry.specifier,
        extras=entry.extras,
        tags=(wheel[2],) if wheel else (),
        facts=facts,
        custom_build=custom_build,
        location=entry.location,
        pulled_in_by=entry.pulled_in_by,
    )


def is_whole(manifest: Manifest, requests: Requests, target: Target, matrix: Matrix) -> bool:
    """Whether the file lists all that it installs. Being all pins is not enough."""
    if manifest.kind != "requirements":
        return manifest.kind == "lock"
    if not _all_fixed(requests):
        return False
    if manifest.regenerate not in (None, REHASH):
        return True
    freeze = matrix.venv.freeze
    incidental = requests.wanted.keys() & set(freeze.incidental)
    frozen = len(requests.wanted) >= _SMALLEST_FREEZE and len(incidental) >= _FEWEST_INCIDENTAL
    if not (frozen or manifest.regenerate):  # With hashes, pip installs nothing that is unlisted.
        return False
    return not lacking(target, matrix) - set(freeze.left_out)


def is_long_list(manifest: Manifest, requests: Requests) -> bool:
    """Whether it is too long to be written by hand, though it may lack a package or two."""
    return (
        manifest.kind == "requirements" and len(requests.wanted) >= _LONG and _all_fixed(requests)
    )


def _all_fixed(requests: Requests) -> bool:
    return all(entry.pin or entry.url for entry in requests.wanted.values())


def as_whole(target: Target, manifest: Manifest, matrix: Matrix) -> Target:
    """The target of a lock or a freeze: what it omits is absent, except setuptools."""
    if SEED not in target.packages and not manifest.conda:
        bundled = target.python is None or _bundled(target.python, matrix)
        compiled = manifest.kind != "lock" and manifest.regenerate  # pip-compile leaves it out.
        if bundled or compiled or SEED in lacking(target, matrix):
            target = target.with_releases(Release(SEED, None, requires=()))
    remarks = () if manifest.regenerate else ("read as a full freeze",)
    return replace(target, complete=True, remarks=(*target.remarks, *remarks))


def _bundled(python: Version, matrix: Matrix) -> Version | None:
    return matrix.venv.setuptools.get(minor(python))


def with_seed(target: Target, requests: Requests, matrix: Matrix) -> Target:
    """The target with a new venv's setuptools, which installers keep while it will do."""
    bundled = _bundled(target.python, matrix) if target.python else None
    asked = requests.get(SEED)
    ranges = [asked.specifier] if asked else []
    if SEED in target.packages:
        ranges += (
            requirement.specifier
            for release in target.packages.values()
            for requirement in active_requirements(release, target)
            if normalize_name(requirement.name) == SEED
        )
    if bundled is None or (asked and asked.url) or not all(within(bundled, r) for r in ranges):
        return target
    resolved = target.packages.get(SEED, Release(SEED, None))
    return target.with_releases(
        replace(resolved, version=bundled, requires=(), requires_python=None)
    )


def with_overwritten(loaded: LoadedInput, before: Target) -> LoadedInput:
    """Mark each conda package that pip replaced as overwritten, and record that pip ran last."""
    target = loaded.target
    replaced = (
        replace(new, conda=replace(old.conda, overwritten=True))
        for name, old in before.packages.items()
        if old.conda and old.conda.is_exact and not (new := target.packages[name]).conda
    )
    order = {name: int(not release.is_condas) for name, release in target.packages.items()}
    history = InstallOrder(order) if loaded.solution and loaded.solution.packages else None
    return replace(loaded, target=target.with_releases(*replaced), history=history)
