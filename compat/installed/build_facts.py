"""Read from an installed build's own files the facts that the matrix asks for."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from packaging.version import Version

from compat.binary.bounded import Buffer, mapped
from compat.installed.gpu_code import compiled_capabilities, listed_capabilities, listed_targets
from compat.installed.records import owned_files
from compat.knowledge.from_metadata import PYTHON_SPECIFIC
from compat.knowledge.matrix import Matrix
from compat.knowledge.rows import Reader
from compat.model.modules import FOR_ONE_PYTHON, is_native
from compat.model.release import Installation, Release
from compat.model.tags import misfit
from compat.model.target import Target
from compat.model.versions import within

_LISTS = {"sm": listed_capabilities, "gfx": listed_targets}


def with_build_facts(release: Release, target: Target, matrix: Matrix) -> Release:
    """The release with what its files show, apart from what only matters beside a GPU."""
    release = _inspect(release, (r for r in matrix.readers(release.name) if not r.gpu_only))
    files = release.installation
    if files and misfit(release.tags, target) == "python" and _only_plain_libraries(files):
        return _with_facts(release, {PYTHON_SPECIFIC: False})
    return release


def with_gpu_code(target: Target, matrix: Matrix) -> Target:
    """The target with the facts that lie in large binaries, if a GPU is present or needed."""
    if not target.may_use_gpu:
        return target
    return target.with_releases(
        *(
            _inspect(release, (r for r in matrix.readers(release.name) if r.gpu_only))
            for release in target.packages.values()
        )
    )


def _inspect(release: Release, readers: Iterable[Reader]) -> Release:
    if release.installation is None:
        return release
    wanted = (reader for reader in readers if reader.fact not in release.inspected)
    return _with_facts(release, read_facts(wanted, release.version, release.installation.site))


def _with_facts(release: Release, facts: Mapping[str, Any]) -> Release:
    if not facts:
        return release
    inspected = release.inspected.union(facts)
    return replace(release, facts={**release.facts, **facts}, inspected=inspected)


def read_facts(readers: Iterable[Reader], version: Version | None, site: str) -> dict[str, Any]:
    """What the files under a site folder show. The first reader to find a fact gives it."""
    facts: dict[str, Any] = {}
    for reader in readers:
        if reader.fact not in facts and (version is None or within(version, reader.versions)):
            facts = _read(reader, site) | facts
    return facts


def _read(reader: Reader, site: str) -> dict[str, Any]:
    """The facts in the first of a reader's files that has any."""
    root = glob.escape(site)
    paths = [
        path for files in reader.files for path in sorted(glob.glob(os.path.join(root, files)))
    ]
    if reader.reads == "names":
        matches = (re.search(reader.pattern, os.path.basename(path)) for path in paths)
        values = [_joined(match.groups()) for match in matches if match]
        return {reader.fact: values} if values else {}
    for path in paths:
        try:
            with mapped(path) as data:
                if reader.reads == "fatbin":
                    facts = compiled_capabilities(data)
                else:
                    facts = _interpret(reader, _search(reader.pattern, data))
        except OSError:
            continue
        if facts:
            return facts
    return {}


def _search(pattern: str, data: Buffer) -> str | None:
    match = re.search(pattern.encode(), data)
    if match is None or not match.lastindex:
        return None
    return _joined([group.decode(errors="replace") for group in match.groups(b"")])


def _joined(groups: Sequence[str]) -> str:
    """One group as it is; several as a version, `11.7` for `11` and `07`."""
    parts = [group for group in groups if group]
    return ".".join(part.lstrip("0") or "0" for part in parts) if len(parts) > 1 else "".join(parts)


def _interpret(reader: Reader, text: str | None) -> dict[str, Any]:
    if text is None:
        return {}
    if reader.fact in _LISTS:
        return _LISTS[reader.fact](text)
    value = reader.values.get(text) if reader.values else text
    return {} if value is None else {reader.fact: value}


def _only_plain_libraries(installation: Installation) -> bool:
    """Whether its native code is loaded through ctypes, which works on any Python."""
    native = [path for path in owned_files(installation) if is_native(path)]
    return bool(native) and not any(map(FOR_ONE_PYTHON.search, native))
