"""Which package did pip or uv fail to build?"""

from __future__ import annotations

import re
from typing import NamedTuple

from packaging.version import Version

from compat.model.versions import normalize_name, parse_version
from compat.tracebacks.log import Log

_NAME = r"(?P<name>[A-Za-z0-9][\w.-]{0,100})"
_NAMED = re.compile(
    rf"(?:Failed building wheel for|Could not build wheels for|Failed to (?:download and )?build"
    rf"(?! installable| wheel\b| editable|: )|Running setup\.py install for(?=.{{0,120}}error)"
    rf"|Failed to build installable wheels for some pyproject.toml based projects):? [`'(]?{_NAME}"
    rf"(?:(?:==| v)(?P<version>\d[\w.!+]*))?"
)
# pip names no package when it fails before the wheel. That is the last one that it fetched.
_UNNAMED = re.compile(
    r"(?:Getting requirements to build wheel|python setup\.py egg_info"
    r"|Preparing (?:wheel )?metadata \([\w. ]+\)|install build dependencies)"
    r" did not run successfully|metadata-generation-failed|Command .{0,60}egg_info.{0,20} failed"
    r"|Command errored out with exit status \d+: python setup\.py egg_info"
    r"|Build backend failed to "
)
_FETCHED = re.compile(
    rf"(?:Downloading|Using cached) (?:\S{{0,400}}/)?{_NAME}"
    r"-(?P<version>\d[\w.!+]*?)\.(?:tar\.gz|zip)"
)
_COLLECTED = re.compile(rf"Collecting (?!git\+|https?:){_NAME}")
_OF_A_BUILD = re.compile(r"setup\.py$|^<string>|/(?:setuptools|pip|_?distutils)/|/pip-|builds-v")
_WENT_ON = re.compile(r"^Successfully installed ", re.MULTILINE)


class FailedBuild(NamedTuple):
    name: str  # Empty where the log does not say.
    version: Version | None
    line: str  # The words that tell of it.


def failed_build(log: Log) -> FailedBuild | None:
    """The first build that failed, unless the install went on, or something else ended the log."""
    text, frames = log.posts[0], log.failure.frames if log.failure else ()
    if frames and not any(_OF_A_BUILD.search(frame.path) for frame in frames):
        return None
    sign = _NAMED.search(text) or _UNNAMED.search(text)
    if sign is None or _WENT_ON.search(text, sign.end()):
        return None
    fetched = list(_FETCHED.finditer(text))
    if sign.re is _NAMED:
        named = sign
    else:
        before = [m for m in fetched if m.start() < sign.start()]
        before = before or list(_COLLECTED.finditer(text, 0, sign.start()))
        if not before:
            return FailedBuild("", None, sign[0])
        named = before[-1]
    name = normalize_name(named["name"].rstrip("."))
    own = (m["version"] for m in reversed(fetched) if normalize_name(m["name"]) == name)
    version = named.groupdict().get("version") or next(own, "")
    return FailedBuild(name, parse_version(version), sign[0])
