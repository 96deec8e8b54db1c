"""What a Docker base image holds, as far as its name and tag tell."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from msgspec import structs
from packaging.version import Version

from compat.knowledge.matrix import Matrix
from compat.knowledge.tables import ImageFacts, ImageRow
from compat.model.machine import Library, Machine
from compat.model.pythons import full_python
from compat.model.versions import parse_version, within

_REGISTRY = re.compile(
    r"^(?:(?:index\.|registry-1\.)?docker\.io/|public\.ecr\.aws/docker/)?(?:library/)?"
)
_LONGEST_TAG = 128  # Docker's own limit.


@dataclass(frozen=True)
class Image:
    """The facts of one tag."""

    facts: ImageFacts  # With `{version}` and `{cu}` filled in.
    python: Version | None
    machine: Machine


def find_image(reference: str, matrix: Matrix) -> Image | None:
    """The image of a FROM instruction; None if the matrix does not know it."""
    named, _, digest = reference.partition("@")
    name, _, tag = _REGISTRY.sub("", named).partition(":")
    if (digest and not tag) or len(tag) > _LONGEST_TAG:
        return None
    for row in matrix.images.image:
        if name in row.names and (match := re.fullmatch(row.tag, tag or "latest", re.ASCII)):
            groups = {key: value for key, value in match.groupdict().items() if value}
            return _image(name, _facts(row, tag, groups), matrix)
    return None


def _facts(row: ImageRow, tag: str, groups: dict[str, str]) -> ImageFacts:
    version = parse_version(groups.get("version", ""))
    if version and groups.get("python") == groups.get("version"):
        version = full_python(version)  # A tag without a patch is the newest one's.
    applying = [
        release
        for release in row.release
        if re.search(release.tagged, tag)
        if not release.versions or any(version and within(version, v) for v in release.versions)
    ]
    stated: dict[str, Any] = {}
    for each in (*map(structs.asdict, (row, *applying)), groups):
        stated |= {k: each[k] for k in ImageFacts.__struct_fields__ if each.get(k) is not None}
    words = {
        "{version}": groups.get("version", ""),
        "{cu}": stated.get("cuda", "").replace(".", ""),
    }
    for key in ("packages", "own_builds", "variables"):
        lines = stated.get(key, ())
        stated[key] = tuple(re.sub(r"\{\w+\}", lambda m: words.get(m[0], ""), x) for x in lines)
    return ImageFacts(**stated)


def _image(name: str, facts: ImageFacts, matrix: Matrix) -> Image:
    spellings = {facts.system, f"{name}{facts.system}"}
    system = next((s for s in matrix.images.system if not spellings.isdisjoint(s.names)), None)
    cuda, cudnn, rocm, python = (
        parse_version(text or "") for text in (facts.cuda, facts.cudnn, facts.rocm, facts.python)
    )
    if facts.system_cuda is False:
        cuda = None
    copies = [Library("cuda", cuda, "system")] if cuda else []
    if cudnn:
        copies.append(Library("cudnn", cudnn, "system"))
    machine = Machine(
        cuda=cuda,
        cudnn=cudnn,
        rocm=rocm,
        glibc=system.glibc if system else None,
        libraries=tuple(copies) if facts.bare else None,
    )
    is_systems = system and facts.system_python and facts.bare
    return Image(facts, python or (system.python if system and is_systems else None), machine)
