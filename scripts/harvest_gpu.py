"""Rewrite matrix/facts/*/gpu-wheels.toml from the wheels on the index.

    python -m scripts.harvest_gpu [DISTRIBUTION...]

A package with recipes in matrix/readers/ has them run on the few members that they name. Any other
is read as `compat check` reads it. Results are cached by wheel, so a later run reads only new ones.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from fnmatch import translate
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from packaging.version import Version

from compat import cache
from compat.index.client import Index
from compat.index.listing import File
from compat.index.settings import IndexSettings
from compat.index.wheels import Wheel, read_wheel
from compat.installed.build_facts import read_facts
from compat.knowledge.files import bundled_folder
from compat.knowledge.matrix import Matrix
from compat.knowledge.rows import Reader
from compat.model.tags import expand, platforms_of
from scripts.harvest import gpu_wheels
from scripts.harvest.bisection import fill

LINUX, ARM, WINDOWS = "linux-x86_64", "linux-aarch64", "windows-x86_64"
GPU_FACTS = {
    *("accelerator", "cuda", "cudnn", "rocm", "sm", "gfx", "cuda_binaries", "rocm_binaries"),
    *("torch", "cxx11_abi", "cuda_match", "import_loads_extension"),
}
# Of a larger library, the start holds its needed libraries and scores of its kernels.
_LARGEST_PART = 100 * 2**20
_READING = cache.code_version("binary")
_INSIDE_DATA = re.compile(r"^[^/]+\.data/(purelib|platlib)/")


class Plan(NamedTuple):
    """What to read of one distribution."""

    platforms: tuple[str, ...]
    widest_gap: int  # Releases between two that agree are taken to agree, up to this many.
    since: str = "0"
    each_differs: bool = False  # So a release that the index lacks is not like its neighbours.
    whole: bool = False  # On Linux its kernels lie far into a large library.
    posts_differ: bool = False  # `.post117` is another build, which a range would take in.
    links_torch: bool = False  # It pins no torch, so its symbols are held against each release.
    else_cpu: bool = False  # It has GPU builds, so a wheel without GPU code is its CPU build.


PLANS = {
    "torch": Plan((LINUX, ARM, WINDOWS, "macos-x86_64", "macos-arm64"), 6),
    "torchvision": Plan((LINUX, ARM, WINDOWS), 6, "0.3"),
    "torchaudio": Plan((LINUX, ARM, WINDOWS), 6, "0.10"),
    "tensorflow": Plan((LINUX, WINDOWS), 1, "1.5"),
    "tensorflow-gpu": Plan((LINUX, WINDOWS), 1, "1.5"),
    "tensorflow-rocm": Plan((LINUX,), 1, each_differs=True),
    "xformers": Plan((LINUX, WINDOWS), 1, each_differs=True),
    "bitsandbytes": Plan((LINUX, ARM, WINDOWS), 1, "0.35"),
    "jax-cuda12-plugin": Plan((LINUX,), 6),
    "jax-cuda13-plugin": Plan((LINUX,), 6),
    "onnxruntime-gpu": Plan((LINUX, ARM, WINDOWS), 1),
    "onnxruntime-rocm": Plan((LINUX,), 1),
    "onnxruntime-migraphx": Plan((LINUX,), 1),
    "vllm": Plan((LINUX,), 10, "0.2.6"),
    "ctranslate2": Plan((LINUX, ARM, WINDOWS), 8, "3", else_cpu=True),
    "triton": Plan((LINUX, ARM), 2, "2"),
    "triton-windows": Plan((WINDOWS,), 8),
    "torchcodec": Plan((LINUX, WINDOWS, "macos-arm64"), 1, "0.1", links_torch=True),
    "sgl-kernel": Plan((LINUX,), 30, "0.0.5", each_differs=True, links_torch=True),
    "autoawq-kernels": Plan((LINUX, WINDOWS), 1, each_differs=True),
    "faiss-gpu": Plan((LINUX,), 4, "1.6"),
    "faiss-gpu-cu12": Plan((LINUX,), 4),
    **{
        f"spconv-cu{cuda}": Plan((LINUX,), 8, "2.2") for cuda in (113, 117, 118, 120, 121, 124, 126)
    },
    "paddlepaddle-gpu": Plan((LINUX, WINDOWS), 6, "2.2", whole=True, posts_differ=True),
    **{f"cupy-cuda{cuda}": Plan((LINUX, WINDOWS), 40) for cuda in ("11x", "12x", "13x")},
    **{
        f"mxnet-cu{cuda}": Plan((LINUX,), 12, "1.5", whole=True)
        for cuda in (90, 92, 100, 101, 102, 110, 112, 113, 114, 115, 116, 117)
    },
}


def _wheel_for(files: Sequence[File], platform: str) -> File | None:
    def fits(file: File) -> bool:
        tags = expand([file.tag or ""])
        return any({platform, "any"} & set(platforms_of(tag[2])) for tag in tags)

    def rank(file: File) -> tuple[bool, bool, str]:
        tag = file.tag or ""
        return not tag.endswith("-any"), not re.search(r"-cp\d+t-", tag), file.filename

    return max(filter(fits, files), key=rank, default=None)


def _unpack(index: Index, file: File, readers: Sequence[Reader], site: Path, whole: bool) -> None:
    """Lay out the members that the readers name, as an installer would."""
    globs = {translate(files): reader.reads for reader in readers for files in reader.files}
    with index.open_wheel(file) as wheel:
        for member in wheel.namelist():
            path = _INSIDE_DATA.sub("", member)
            reads = {how for pattern, how in globs.items() if re.match(pattern, path)}
            if reads and ".." not in path and not (site / path).exists():
                (site / path).parent.mkdir(parents=True, exist_ok=True)
                with (site / path).open("wb") as copy:
                    if whole:
                        shutil.copyfileobj(wheel.open(member), copy, 2**22)
                    elif reads != {"names"}:
                        copy.write(wheel.open(member).read(_LARGEST_PART))


def wheel_facts(index: Index, readers: Sequence[Reader], file: File, whole: bool) -> dict[str, Any]:
    """What an installed copy of the wheel would show."""
    key = hashlib.sha256(f"{file.filename}{readers}{whole}{_READING}".encode()).hexdigest()
    if stored := cache.load("harvest-gpu", key):
        return dict(json.loads(stored))
    version = Version(file.version_text)
    facts: dict[str, Any] = {}
    with tempfile.TemporaryDirectory() as site:
        # A library with CUDA code is large, so it is fetched only for what is still unknown.
        for heavy in (False, True):
            wanted = [r for r in readers if r.fact not in facts and _is_heavy(r) == heavy]
            if wanted and facts.get("accelerator") != "cpu":
                _unpack(index, file, wanted, Path(site), whole)
                facts = read_facts(wanted, version, site) | facts
    cache.store("harvest-gpu", key, json.dumps(facts).encode())
    print(file.filename, facts, file=sys.stderr)
    return facts


def _relevant(facts: dict[str, Any]) -> dict[str, Any]:
    """Builds that are not for CUDA still carry its headers and requirements, with stock values."""
    if facts.get("accelerator", "cuda") == "cuda":
        return facts
    return {key: v for key, v in facts.items() if not re.match("cuda$|cudnn|sm|.*ptx", key)}


def _is_heavy(reader: Reader) -> bool:
    return reader.reads == "fatbin"


def _start(version: Version, previous: Version | None) -> str:
    """Where a row begins: 2.11.0.530 also stands for 2.11.0, as people abbreviate it."""
    short = version.release[:3]
    if version.post is None and (previous is None or previous.release[:3] != short):
        return ".".join(map(str, short))
    return version.public


def _torches(index: Index, platform: str) -> list[Wheel]:
    """The last release of each series of torch 2."""
    releases = sorted(index.listing("torch").releases.items())
    newest = {
        version.release[:2]: file
        for version, files in releases
        if version.major >= 2 and not (version.is_prerelease or version.local)
        if (file := _wheel_for(files, platform))
    }
    return [read_wheel(index, file) for file in newest.values()]


def _rows(index: Index, matrix: Matrix, name: str, platform: str) -> Iterator[dict[str, Any]]:
    plan = PLANS[name]
    wheels = {
        version: wheel
        for version, files in index.listing(name).releases.items()
        if version >= Version(plan.since) and not version.is_prerelease
        if (wheel := _wheel_for(files, platform))
    }
    readers = [reader for reader in matrix.readers(name) if reader.fact in GPU_FACTS]
    whole = plan.whole and platform == LINUX
    torches = _torches(index, platform) if plan.links_torch else []

    def read(file: File) -> dict[str, Any]:
        if readers:
            return _relevant(wheel_facts(index, readers, file, whole))
        facts = gpu_wheels.read_facts(index, matrix, name, file, platform)
        facts = facts or ({"accelerator": "cpu"} if plan.else_cpu else {})
        facts |= gpu_wheels.torch_facts(index, matrix, name, file, platform, torches)
        print(file.filename, facts, file=sys.stderr)
        return {key: value for key, value in facts.items() if value is not False}

    found = fill(list(wheels.values()), read, plan.widest_gap)
    pairs = zip(wheels, found, strict=True)
    runs = [(facts, [v for v, _ in run]) for facts, run in groupby(pairs, key=lambda p: p[1])]
    if plan.posts_differ:
        runs = [(facts, [version]) for facts, run in runs for version in run]
    previous = None
    for (facts, run), (_, after) in zip(runs, [*runs[1:], ({}, [])], strict=False):
        last = run[-1]
        end = _start(after[0], last) if after else f"{last.major}.{last.minor + 1}"
        cap = f"<={last}" if plan.each_differs else f"<{end}"
        versions = f"=={last}" if plan.posts_differ else f">={_start(run[0], previous)},{cap}"
        if facts:
            yield {
                "versions": versions,
                **({"distributions": [name]} if len(matrix.members(name)) > 1 else {}),
                "variants": [""],
                "platforms": [platform],
                "read": "wheel",
                "source": " to ".join(dict.fromkeys(wheels[v].filename for v in (run[0], last))),
                **dict(sorted(facts.items())),
            }
        previous = last


def table(index: Index, matrix: Matrix, name: str) -> str:
    """The text of one distribution's file."""
    rows = (
        row for platform in PLANS[name].platforms for row in _rows(index, matrix, name, platform)
    )
    blocks = (
        "".join(["[[build]]\n", *(f"{key} = {json.dumps(value)}\n" for key, value in row.items())])
        for row in rows
    )
    return "\n".join(["# Generated by `python -m scripts.harvest_gpu`. Do not edit.\n", *blocks])


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(PLANS)}")
    names = parser.parse_args().names or list(PLANS)
    if strangers := set(names) - set(PLANS):
        parser.error(f"no plan for {', '.join(sorted(strangers))}")
    index, matrix = Index(IndexSettings()), Matrix()  # The public index alone.

    def harvest(name: str) -> None:
        text = table(index, matrix, name)
        path = bundled_folder() / "facts" / name / "gpu-wheels.toml"
        if "[[build]]" in text:
            path.parent.mkdir(exist_ok=True)
            path.write_text(text, encoding="utf-8")

    failures = [error for error in index.each(harvest, names) if error]
    print(*failures, sep="\n", file=sys.stderr)
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
