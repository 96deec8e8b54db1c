"""Put a plan into the user's requirements file or pyproject.toml, changing nothing else in it."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from compat.apply.commands import pin
from compat.inputs.edits import Edits
from compat.inputs.formats.editing import EDITORS
from compat.inputs.manifest import Entry, Manifest
from compat.model.errors import CompatError
from compat.model.release import Release
from compat.model.requirements import marker_truth
from compat.model.text import STDIN
from compat.model.versions import parse_requirement, within
from compat.plan.outcome import Plan
from compat.predict.loaded import LoadedInput
from compat.text import Document


def write_plan(plan: Plan, loaded: LoadedInput) -> list[str]:
    """Edit the file, and say what was done. For one that a tool writes, say what to do instead."""
    manifest = loaded.manifest
    if manifest is None or manifest.documents[0].name == STDIN:
        raise CompatError("--write needs a requirements file or a pyproject.toml")
    name, edits = manifest.documents[0].name, _edits(plan, loaded, manifest)
    if manifest.regenerate or manifest.kind == "lock":
        pins = [pin(c.new) for c in plan.changes if c.new and (c.old or c.name in plan.held)]
        return [
            f"{name} is generated, so it was not edited. Where it is generated from, require",
            *(f"  {text}" for text in pins),
            f"and then run: {manifest.regenerate or 'the tool that wrote it'}",
        ]
    if manifest.kind not in EDITORS:
        return [f"compat does not edit a file like {name}. Make these changes:", *_described(edits)]
    _replace_all(EDITORS[manifest.kind](manifest, edits))
    unwritten = edits.indexes if manifest.kind == "pyproject" else ()
    left = [f"Tell your installer of the index {url}." for url in unwritten]
    python = [f"Use it with Python {plan.new_python}."] if plan.new_python else []
    return [f"Edited {name}:", *_described(edits), *left, *python]


def _described(edits: Edits) -> Iterator[str]:
    for entry, release in edits.lines.items():
        now = f"becomes {pin(release)}" if release else "goes"
        yield f"  {entry.location}: {entry} {now}"
    yield from (f"  add {pin(release)}" for release in edits.additions)
    yield from (f"  add the index {url}" for url in edits.indexes)


def _edits(plan: Plan, loaded: LoadedInput, manifest: Manifest) -> Edits:
    after, changed = plan.after.packages, {change.name for change in plan.changes}
    lines: dict[Entry, Release | None] = {}
    named = set()
    for entry in manifest.entries:
        requirement = parse_requirement(f"x; {entry.marker}") if entry.marker else None
        if entry.url or (entry.group and entry.group not in loaded.groups):
            continue
        if requirement and not marker_truth(requirement.marker, plan.after, loaded.groups):
            continue
        release = after.get(entry.name)
        if release is None:
            if entry.name in changed and not entry.constraint_only:
                lines[entry] = None
        elif release.version and (entry.name in changed or entry.name in plan.held):
            exact = entry.pin == release.version
            if not exact and (
                entry.name in plan.held or not within(release.version, entry.specifier)
            ):
                lines[entry] = release
        if not entry.constraint_only or entry in lines:
            named.add(entry.name)
    # A file that pins all that it installs should go on doing so.
    is_freeze = plan.before.packages.keys() <= named and all(e.pin or e.url for e in loaded.wanted)
    new = changed if is_freeze and not loaded.resolved and not loaded.problems else set()
    additions = [after[name] for name in sorted((new | {*plan.held}) - named) if name in after]
    known = (manifest.indexes.default, *manifest.indexes.extra, *manifest.indexes.names)
    indexes = {c.index for c in plan.changes if c.index} - {url.rstrip("/") for url in known if url}
    return Edits(lines, additions, sorted(indexes))


def _replace_all(contents: Mapping[Document, bytes]) -> None:
    """Replace the files, writing every new one in full before any takes an old one's place."""
    ready: list[tuple[str, Path]] = []
    path = Path()
    try:
        for document, content in contents.items():
            if content == document.data:
                continue
            path = Path(document.name).resolve()
            if path.read_bytes() != document.data:
                raise CompatError(
                    f"{document.name} has changed since it was read, so it was left alone"
                )
            if not os.access(path, os.W_OK):
                raise CompatError(f"{document.name} is read-only, so nothing was changed")
            handle, scratch = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
            ready.append((scratch, path))
            with os.fdopen(handle, "wb") as file:
                file.write(content)
                file.flush()
                os.fsync(handle)
            shutil.copymode(path, scratch)
        for scratch, path in ready:
            os.replace(scratch, path)
    except OSError as error:
        raise CompatError(f"cannot write {path}: {error.strerror}") from error
    finally:
        for scratch, _ in ready:
            Path(scratch).unlink(missing_ok=True)
