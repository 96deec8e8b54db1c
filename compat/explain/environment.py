"""The environment that a report describes: its lists, its sentences, its paths and its errors."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import fields, replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compat.inputs.pastes import read_paste
from compat.knowledge.matrix import Matrix
from compat.model.machine import Gpu, Machine
from compat.model.release import Release
from compat.model.target import Target
from compat.model.versions import minor, parse_version
from compat.tracebacks.log import Log
from compat.tracebacks.owners import Owners

_NAME = r"(?P<name>[A-Za-z][\w-]{1,40}?)"
_VERSION = (
    r"(?P<version>\d{1,4}(?:\.\d{1,6}){1,3}(?:\.?(?:a|b|rc|dev|post)\d{1,10})?(?:\+[\w.]{0,30}\w)?)"
)
# How error messages state what they found, as opposed to what they wanted.
_FOUND = tuple(
    re.compile(rf"(?<![\w-]){pattern}")
    for pattern in (
        rf"(?:[Ff]ound|[Gg]ot|you(?:'ll)? have|run in):? {_NAME}(?:==| | version ){_VERSION}",
        rf"{_NAME} is version {_VERSION}",
        rf"{_NAME} (?:version )?{_VERSION} (?:is (?:newer|installed|too old)|requires|has requi)",
        rf"incompatible with {_NAME} version {_VERSION}",
        rf"{_NAME} {_VERSION} \([/A-Z]",  # pkg_resources
    )
)
_EGG = re.compile(rf"/{_NAME}-{_VERSION}-py\d\.\d+[^/]*\.egg/")
_SENTENCE = re.compile(r"(?:[^.!?\n]|[.!?](?=\S)){1,400}")
_STATED = re.compile(
    rf"(?<![\w/.-]){_NAME}`?(?: version)?(?: is|:| =|=)? ?[`(]?v?{_VERSION}(?![\w.]\w)"
)
_OWN_SETUP = re.compile(r"(?i)\b(?:I|we|my|our|using|running|installed|on|with|env\w*|setup)\b")
_NOT_A_FACT = re.compile(
    r"(?i)\b(?:work(?:s|ed)|fine|tr(?:y|ied)|\w*grad(?:e|ed|ing)|requir\w+|needs?|wants?|should"
    r"|would|if|fix\w*|since|before|after|than|install|suppo\w+|compiled|built|or|said|says)\b"
)
_PYTHON_IN_PATH = re.compile(
    r"(?i)[/\\]python ?([23])\.?(\d{1,2})(?:-\d\d)?t?[/\\]|\.cp(?:ython-)?(3)(\d{1,2})m?-"
)
_PLATFORM_IN_PATH = {
    "linux-x86_64": "x86_64-linux-gnu",
    "linux-aarch64": "aarch64-linux-gnu",
    "windows-x86_64": "/Lib/site-packages/",
}
_GPU_IN_MESSAGE = re.compile(
    r"with (?:CUDA capability (sm_\d{2,3})|AMDGPU version ?: (gfx\w{3,4}))\b"
)
_MACHINE_PARTS = ("driver", "cuda", "cudnn", "rocm")


def described_target(log: Log, source: str, matrix: Matrix) -> Target:
    """The environment that a log describes. The first mention counts, not later trials."""
    target = Target(source, installed=True)
    pasted = (read_paste(post, source, matrix) for post in log.posts)
    for index, (post, listed) in enumerate(zip(log.posts, pasted, strict=True)):
        target = filled_in(target, listed, matrix) if listed else target
        target = (
            filled_in(target, _from_errors(log, target, matrix), matrix) if index == 0 else target
        )
        target = filled_in(target, _from_sentences(post, log, Owners(target, matrix)), matrix)
    # The paths are those of the Python that failed; a list may be of any other.
    python = _python_in_paths(log)
    if python and (target.python is None or minor(target.python) != minor(python)):
        target = target.on_python(python)
    packages = {name: _settled(release, matrix) for name, release in target.packages.items()}
    return replace(target, packages=packages)


def _settled(release: Release, matrix: Matrix) -> Release:
    """The release without its place in the log, and exact where only one release fits."""
    if release.version is None and release.allowed:
        published = (
            p.version for p in matrix.releases(release.name) if not p.version.is_prerelease
        )
        if len(fitting := list(release.allowed.filter(published))) == 1:
            release = replace(release, version=fitting[0], allowed=None)
    return replace(release, location=None)


def filled_in(target: Target, other: Target, matrix: Matrix) -> Target:
    """The target, with what the other knows wherever it knows nothing itself."""
    known = {
        field.name: getattr(other.machine, field.name)
        for field in fields(Machine)
        if getattr(target.machine, field.name) is None
    }
    packages = dict(target.packages)
    for name, release in other.packages.items():
        own = packages.get(name)
        unknown = own is not None and own.version is None and not own.allowed
        # "TensorFlow 2.3" is said of tensorflow-gpu too.
        has_family = any(member in target.packages for member in matrix.relatives(name))
        if unknown or not (has_family or target.complete):
            packages[name] = release
    return replace(
        target,
        python=target.python or other.python,
        platform=target.platform or other.platform,
        packages=packages,
        complete=target.complete or (other.complete and not target.packages),
        machine=replace(target.machine, **known),
        not_checked=target.not_checked + other.not_checked,
        remarks=target.remarks + other.remarks,
    )


def _python_in_paths(log: Log) -> Version | None:
    for event in log.events:
        for text in (*(frame.path for frame in reversed(event.frames)), event.headline):
            if (event.frames or event.exception) and (match := _PYTHON_IN_PATH.search(text)):
                return Version(".".join(filter(None, match.groups())))
    return None


def _from_errors(log: Log, target: Target, matrix: Matrix) -> Target:
    owners = Owners(target, matrix)
    messages = "\n".join(
        e.message for e in log.events if e.exception or e.frames or not log.failure
    )
    paths = "\n".join(dict.fromkeys(frame.path for event in log.events for frame in event.frames))
    found = [match for pattern in _FOUND for match in pattern.finditer(messages)]
    platforms = (
        name for name, sign in _PLATFORM_IN_PATH.items() if sign in paths or sign in messages
    )
    gpu = _GPU_IN_MESSAGE.search("\n".join(event.message for event in log.events))
    machine = Machine(gpus=(Gpu(gpu[1] or gpu[2]),)) if gpu else Machine()
    described = Target("", platform=next(platforms, None), machine=machine)
    return described.with_releases(*_releases([*_EGG.finditer(paths), *found], owners))


def _from_sentences(post: str, log: Log, owners: Owners) -> Target:
    """The environment in sentences such as `I am on TensorFlow 2.2.0 with ROCm 3.5.1`."""
    errors = {event.headline for event in log.events if event.exception or event.frames}
    stated = [
        match
        for sentence in dict.fromkeys(_SENTENCE.findall(post))
        if "." in sentence and _OWN_SETUP.search(sentence) and not _NOT_A_FACT.search(sentence)
        for match in _STATED.finditer(sentence)
        if not any(match[0] in error for error in errors)
    ]
    versions = {m["name"].lower(): parse_version(m["version"]) for m in reversed(stated)}
    parts = {name: versions.get(name) for name in _MACHINE_PARTS}
    machine = replace(Machine(), **parts)  # type: ignore[arg-type]
    described = Target("", python=versions.get("python"), machine=machine)
    return described.with_releases(*_releases(stated, owners))


def _releases(matches: Iterable[re.Match[str]], owners: Owners) -> Iterator[Release]:
    """The releases that were matched, in reverse so that the first mention is kept."""
    for match in reversed(list(matches)):
        name, version = owners.named(match["name"]), parse_version(match["version"])
        if name and version and len(version.release) == 2 and str(version) == version.base_version:
            yield Release(name, None, SpecifierSet(f"=={version}.*"))
        elif name and version:
            yield Release(name, version)
