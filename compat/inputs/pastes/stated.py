"""The versions of packages that a report states one by one: `TensorFlow version: 2.16.1`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby, pairwise

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compat.inputs.pastes.text import NAME, NUMBER, Field, Paste, without_asides
from compat.knowledge.matrix import Matrix
from compat.model.release import Release
from compat.model.versions import normalize_name, parse_version

_LABEL = re.compile(rf"({NAME}?)(?:\.__version__|[ ._]version| info)?")
_GIT_DESCRIBE = re.compile(r"v?\d[\w.-]{0,40}-\d{1,7}-g[0-9a-f]{7,40}")
_VERSION = re.compile(r"(?<!\d)(?<!\d\.)\d{1,4}\.\d[a-z0-9.+]{0,60}(?:-(?:rc|dev)\d{0,10})?")
_WORD = re.compile(r"[a-z]+(?:[-_][a-z]{2,})*")
_FILLERS = {"b", "v", "version", "unknown", "tag", "tf", "tf-nightly", "nightly"}
_RANGE = re.compile(r"\d\+(?!\w)|[<>]|\b(?:later|newer|above|higher|older|below)\b")
_BUILT_WITH = (
    re.compile(r"(?P<toolkit>cuda|rocm) used to build (?P<name>\S+)"),
    re.compile(r"(?P<name>torch)[ .](?:version\.)?(?P<toolkit>cuda)(?: version)?"),
)
_ABSENT = re.compile(r"(?i)(?:module )?not (?:found|installed)|none|n/a")
_NO_PACKAGE = re.compile(
    r"^(?:python|pip|os|kernel|platform|system|driver|nvcc|gcc|clang|cmake|version|cuda|cudnn|rocm"
    r"|hip|nccl|g?libc|lc_all|lang|commit)(?![a-z])(?!-[a-z]{5})|\.|release"
)
_FEWEST_KNOWN = 2  # Packages that the matrix knows, for their neighbours to be packages too.
_INSTALLED_FROM = re.compile(r"(\S+) installed from")


def stated_releases(
    paste: Paste, resolve: Callable[[str], str | None], matrix: Matrix
) -> list[Release]:
    """The releases that a form's fields state. `resolve` gives a word's distribution."""
    facts = _build_facts(paste, resolve)
    origins = {
        resolve(match[1]): field.value[:200].lower()
        for field in paste.fields
        if (match := _INSTALLED_FROM.fullmatch(field.label))
    }
    releases = []
    for word, field, is_listed in _named_fields(paste, resolve):
        if (name := resolve(word) or (normalize_name(word) if is_listed else None)) is None:
            continue
        answer, origin = field.value[:200].lower(), origins.get(name, "")
        family = matrix.relatives(name)
        if version := _one_version(answer, {word.lower(), *family}):
            # "tensorflow-gpu 2.3.1", or "installed from: pip install tensorflow-gpu"
            named = (w for w in _WORD.findall(f"{answer} {origin}") if w in family and w != name)
            release = Release(
                next(named, name),
                version,
                facts=facts.get(name, {}),
                custom_build=origin.startswith("source"),
                location=paste.location(field.offset),
            )
            releases.append(_as_series(release, version))
    return releases


def _named_fields(
    paste: Paste, resolve: Callable[[str], str | None]
) -> Iterator[tuple[str, Field, bool]]:
    """Each word that may name a package, its field, and whether that is in a list of packages."""
    labels = (_LABEL.fullmatch(field.label) for field in paste.fields)
    named = [(label and label[1], f) for label, f in zip(labels, paste.fields, strict=True)]
    for is_row, run in groupby(named, lambda each: _is_row(*each)):
        rows = [(word, field) for word, field in run if word]
        is_list = is_row and sum(bool(resolve(word)) for word, _ in rows) >= _FEWEST_KNOWN
        yield from ((word, field, is_list) for word, field in rows)
    for name, version in pairwise(paste.fields):  # `pip show`
        if (name.label, version.label) == ("name", "version"):
            yield name.value, version, False


def _is_row(word: str | None, field: Field) -> bool:
    """Whether a field is just `name: 1.2.3`, or says that there is no such package."""
    is_name = word == field.label and not _NO_PACKAGE.search(field.label)
    return is_name and bool(_VERSION.fullmatch(field.value) or _ABSENT.fullmatch(field.value))


def _one_version(answer: str, own_names: set[str]) -> Version | None:
    """The version in an answer. None for several, a range, or that of something else."""
    answer, described = _GIT_DESCRIBE.subn("", answer)  # TensorFlow prints it before its version.
    answer = answer if described else without_asides(answer)
    found = list(_VERSION.finditer(answer))
    versions = {parse_version(match[0].rstrip(".x")) for match in found}
    if len(versions) != 1 or Version("0") in versions or _RANGE.search(answer):
        return None
    before = _WORD.findall(answer[: found[0].start()])
    return versions.pop() if set(before) <= own_names | _FILLERS else None


def _as_series(release: Release, version: Version) -> Release:
    """A typed `2.16` as the range `2.16.*`."""
    if len(version.release) > 2 or str(version) != version.base_version:
        return release
    return replace(release, version=None, allowed=SpecifierSet(f"=={version}.*"))


def _build_facts(paste: Paste, resolve: Callable[[str], str | None]) -> dict[str, dict[str, str]]:
    """The facts in "CUDA used to build PyTorch" and "torch cuda version"."""
    facts: dict[str, dict[str, str]] = {}
    for field in paste.fields:
        match = next(filter(None, (each.fullmatch(field.label) for each in _BUILT_WITH)), None)
        if match and (name := resolve(match["name"])):
            toolkit = match["toolkit"]
            if number := re.match(NUMBER, field.value):
                release = ".".join(number[0].split(".")[:2])
                facts[name] = {"accelerator": toolkit, toolkit: release}
    return facts
