"""Write an installed target as a snapshot, without anything that is private."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import asdict
from typing import Any

from compat.inputs.snapshot import ENVIRONMENT, FORMAT, KEY
from compat.model.constraint import Constraint, Given, PackageTerm, Truth
from compat.model.machine import MACHINE_VERSIONS, Machine
from compat.model.release import Release
from compat.model.target import Target

_DIRECT_URL = re.compile(r"\s*@\s*\S+")
_URL = re.compile(r"[A-Za-z][\w+.-]{0,30}://\S+")
_PATH = re.compile(r"(?<![^\s'\"(=])(?:/|[A-Za-z]:[\\/]|\\\\)[^\s'\"]+")


def write_snapshot(target: Target, evidence: Iterable[Constraint]) -> str:
    """JSON with a line for each package, so that two snapshots can be compared with diff."""
    clean = _cleaner(target)
    head = {
        KEY: FORMAT,
        "python": _text(target.python),
        "platform": target.platform,
        "abi": target.abi,
        # The kernel's build string can name who built it, and where.
        "markers": target.markers and {**target.markers, "platform_version": ""},
        "machine": _machine(target.machine),
        "needs": asdict(target.needs),
        "complete": target.complete,
        "remarks": target.remarks,
    }
    lists = {
        "not_checked": [_without_defaults(asdict(item)) for item in target.not_checked],
        "evidence": [_constraint(c, target) for c in evidence if c.truth(target) is Truth.TRUE],
        "packages": [_release(release) for _, release in sorted(target.packages.items())],
    }
    parts = [f' "{key}": {json.dumps(_cleaned(value, clean))}' for key, value in head.items()]
    for key, items in lists.items():
        lines = ",".join(f"\n  {json.dumps(_cleaned(item, clean))}" for item in items)
        parts.append(f' "{key}": [{lines}]')
    return "{\n" + ",\n".join(parts) + "\n}\n"


def _text(value: object) -> str | None:
    return None if value is None else str(value)


def _without_defaults(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}


def _machine(machine: Machine) -> dict[str, Any]:
    return {
        "gpus": machine.gpus and [_without_defaults(asdict(gpu)) for gpu in machine.gpus],
        **{
            name: _text(getattr(machine, name))
            for name in ("driver", "compat_driver", *MACHINE_VERSIONS[1:])
        },
        "libraries": machine.libraries
        and [{**vars(library), "version": str(library.version)} for library in machine.libraries],
        "cpu_flags": None if machine.cpu_flags is None else sorted(machine.cpu_flags),
        "wsl": machine.wsl,
        "rosetta": machine.rosetta,
    }


def _release(release: Release) -> dict[str, Any]:
    files = release.installation
    requires = release.requires and [_DIRECT_URL.sub("", line) for line in release.requires]
    optional = {
        "requires_python": release.requires_python,
        "tags": release.tags,
        "installer": files and files.installer,
        "editable": files and files.editable,
        "custom_build": release.custom_build,
        "examined": release.examined,
        "followed": release.followed,
        "facts": {key: release.facts[key] for key in sorted(release.inspected)},
    }
    always = {"name": release.name, "version": _text(release.version), "requires": requires}
    return always | _without_defaults(optional)


def _constraint(constraint: Constraint, target: Target) -> dict[str, Any]:
    keys = ("code", "severity", "origin", "basis", "message", "why", "advice", "evidence", "cause")
    told = {key: getattr(constraint, key) for key in (*keys, "missing", "subjects")}
    if constraint.origin == "calls":  # Format 1 has one origin for all that source files show.
        told["origin"] = "imports"
    terms = constraint.terms
    told["packages"] = [_term(term, target) for term in terms if isinstance(term, PackageTerm)]
    told["givens"] = [
        _without_defaults({"subject": term.subject, "text": term.text, "way_out": term.way_out})
        for term in terms
        if isinstance(term, Given)
    ]
    return _without_defaults(told)


def _term(term: PackageTerm, target: Target) -> dict[str, Any]:
    """A term as it is stored. A test of a build's facts becomes the release that met it."""
    present = term.present(target)
    versions = PackageTerm.exactly(present[0]).versions if term.facts and present else term.versions
    optional = {key: getattr(term, key) for key in ("outside", "negated", "as_final")} | {
        "aliases": term.names[1:]
    }
    return {"name": term.subject, "versions": str(versions)} | _without_defaults(optional)


def _cleaner(target: Target) -> Callable[[str], str]:
    """What takes folders and URLs out of a text. Whole folders go first: they may hold spaces."""
    labels = {os.path.expanduser("~"): "<home>"}
    if python := target.interpreter:
        own = {python.base_prefix: "<python>", python.prefix: ENVIRONMENT}
        inside = tuple(os.path.join(folder, "") for folder in own)
        others = (folder for folder in python.path if not folder.startswith(inside))
        labels |= {folder: f"<folder {n}>" for n, folder in enumerate(others, 1)} | own
    folders = sorted((folder for folder in labels if len(folder) > 1), key=len, reverse=True)
    known = re.compile(rf"(?<![\w/\\>])(?:{'|'.join(map(re.escape, folders))}|(?!))(?![\w-])")

    def clean(text: str) -> str:
        text = known.sub(lambda folder: labels[folder[0]], _URL.sub("<url>", text))
        return _PATH.sub("<path>", re.sub(r"<home>\S+", "<path>", text))

    return clean


def _cleaned(value: Any, clean: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return clean(value) if "/" in value or "\\" in value else value
    if isinstance(value, dict):
        return {key: _cleaned(item, clean) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_cleaned(item, clean) for item in value]
    return value
