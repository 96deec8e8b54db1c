"""conda's environment.yml."""

from __future__ import annotations

import re
from collections.abc import Iterator

import yaml

from compat.inputs.conda import CondaPackage
from compat.inputs.formats.poetry_versions import poetry_specifier
from compat.inputs.formats.pyproject import add_local_project
from compat.inputs.formats.requirements import RequirementsReader
from compat.inputs.manifest import Manifest, Unreadable
from compat.inputs.structured import DEEPEST_NESTING, too_deep
from compat.model.errors import CompatError
from compat.model.release import Location
from compat.model.target import NotChecked
from compat.model.versions import parse_version
from compat.text import Document

LARGEST_ENVIRONMENT = 2**19  # An export of a thousand packages takes a tenth of this.

_MATCH_SPEC = re.compile(r"(?:(\S+)::)?([\w][\w.-]*)\s*([^\[]*)(?:\[(.*)\])?")
_VERSION_AND_BUILD = re.compile(r"(.*?[\w*])(?:[= ]([\w*][\w*.+]*))?")
_SELECTOR = re.compile(r"#\s*\[[^\]]+\]")


def read_environment(document: Document) -> Manifest:
    manifest = Manifest("conda", [document])
    pip = RequirementsReader(manifest, add_local_project)
    for node in _items(_compose(document), "dependencies"):
        if isinstance(node, yaml.ScalarNode):
            _add_conda(manifest, node.value.strip(), _place(document, node))
        for line in _items(node, "pip"):
            if isinstance(line, yaml.ScalarNode):
                pip.read_line(line.value.strip(), _place(document, line))
            else:
                manifest.unreadable.append(
                    Unreadable(_place(document, line), "it is not a requirement")
                )
    for package in manifest.conda:
        if package.name == "python" and package.allowed:
            manifest.requires_python = package.allowed
        elif package.name == "python":
            manifest.python = parse_version(package.version)
    return manifest


def _compose(document: Document) -> yaml.Node | None:
    """Parse YAML to nodes, which have positions, construct no objects and expand no aliases."""
    if len(document.text) > LARGEST_ENVIRONMENT:
        limit = LARGEST_ENVIRONMENT // 2**10
        raise CompatError(f"{document}: larger than the limit of {limit} KB for YAML")
    # A prompt above `conda env export`'s output is no YAML, and neither is a tab.
    start = re.search(r"^(?:name|channels|dependencies|prefix|variables):", document.text, re.M)
    before = document.text[: start.start() if start else 0]
    text = "\n" * before.count("\n") + document.text[len(before) :].replace("\t", " ")
    text = re.sub(r"(?m)^```.*", "", text.replace("\u00a0", " "))
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    try:
        depth = 0
        for event in yaml.parse(text, loader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > DEEPEST_NESTING:
                raise too_deep(document)
        root: yaml.Node | None = next(yaml.compose_all(text, loader), None)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{document}:{mark.line + 1}" if mark else document.name
        problem = getattr(error, "problem", None) or getattr(error, "reason", "")
        raise CompatError(f"{where}: not valid YAML: {problem}") from error
    return root


def _items(node: yaml.Node | None, key: str) -> Iterator[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        for name, value in node.value:
            if name.value == key and isinstance(value, yaml.SequenceNode):
                yield from value.value
                return


def _place(document: Document, node: yaml.Node) -> Location:
    line = min(node.start_mark.line + 1, len(document.lines))
    return document.place(line, node.start_mark.column + 1)


def _add_conda(manifest: Manifest, text: str, place: Location) -> None:
    package = _match_spec(text, place) if len(text) < 500 else None
    if package is None:
        manifest.unreadable.append(Unreadable(place, "it is not a conda package", refused=False))
    elif _SELECTOR.search(place.text[:500]):
        manifest.unknown.append(NotChecked(package.name, "its line has a platform selector"))
    else:
        manifest.conda.append(package)


def _match_spec(text: str, place: Location) -> CondaPackage | None:
    """Parse `numpy=1.23.5=py39_0`, `conda-forge::numpy>=1.20`, `numpy 1.23.*` and their like."""
    match = _MATCH_SPEC.fullmatch(text)
    if match is None:
        return None
    channel, name = match[1] or "", match[2].lower()
    keyed = re.search(r"""version=(?:["']([^"']*)|([^,]*))""", match[4] or "")
    rest = (keyed[1] or keyed[2] or "") if keyed else match[3].strip()
    if not rest:
        return CondaPackage(name, channel=channel, location=place)
    parts = _VERSION_AND_BUILD.fullmatch(re.sub(r"\s*([<>=!~,|])\s*", r"\1", rest))
    if parts is None:
        return None
    version, build = parts[1], parts[2] or ""
    if bare := re.fullmatch(r"(={0,2})(\d[\w.!+]*\w|\d)", version):
        # `=1.23` means 1.23.*, but nothing but itself starts with a whole version.
        if bare[1] != "=" or bare[2].count(".") > 1 or (build and "*" not in build):
            return CondaPackage(name, bare[2], build, channel, place)
        version += ".*"
    allowed = poetry_specifier(version)  # The two spell ranges alike.
    return CondaPackage(name, "", build, channel, place, allowed)
