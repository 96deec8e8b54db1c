"""Read from any distribution's files, installed or in a wheel, what it needs of the GPU."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from compat.binary.bounded import Buffer
from compat.binary.gpu import GpuCode, assembler, gpu_digest
from compat.evidence.native.libraries import IN_TESTS
from compat.evidence.native.loaders import always_required, does_without, is_on_the_side
from compat.knowledge.gpu.from_code import build_facts
from compat.knowledge.matrix import Matrix
from compat.model.modules import is_assembler
from compat.model.release import Release
from compat.model.target import NotChecked, Target
from compat.symbols.contents import Contents

_SIGNS = re.compile(rb"(?i)cuda|cudnn|nvidia|rocm|\bgpus?\b|requires-dist: torch\b")
_VENDORS_FILE = re.compile(
    r"(?:lib)?((?:cu(?:dart|blas|dnn|fft|rand|solver|sparse|pti|file|tensor)|nv[a-zJ]|npp|nccl"
    r"|amdhip|hip[bfrs]|roc[bfrs]|MIOpen)[A-Za-z_]*)"
)
_LEAST_CUDNN = 8 * 2**20  # A smaller libcudnn only loads the rest of cuDNN by name.
_LARGEST_WHOLE, _FIRST_PART, _MOST_BYTES = 192 * 2**20, 48 * 2**20, 384 * 2**20  # Compressed.
_FEWEST_ALIKE = 8  # Source files with the same targets, for a first part to stand for the rest.
_KERNELS_TO_PYTHON = 10  # A package with less GPU code than that has other work to do.
_MUCH_CODE = 32 * 2**20
_KERNEL_FACTS = ("sm", "ptx", "sm_specific", "partly_ptx", "ptx_version", "gfx", "ptxas_cards")


class GpuReader:
    """Reads one distribution."""

    def __init__(
        self, release: Release, contents: Contents, matrix: Matrix, *, whole: bool = False
    ) -> None:
        """With `whole`, it fetches every native file however large it is."""
        self._whole = whole
        self._release, self._contents, self._matrix = release, contents, matrix
        self._wheel = contents.wheels.get(release.name)
        self._files = contents.files.get(release.name, {})
        self.is_partial = False  # Some of its kernels were not read.

    def facts(self) -> dict[str, Any]:
        """What its files show; empty if they hold nothing for a GPU."""
        names = [n for n in self._files if not (n.endswith(".py") or IN_TESTS.search(n))]
        if not names or (self._wheel and self._wheel.borrowed) or not self._may_use_gpu(names):
            return {}
        is_framework = self._matrix.is_framework(self._release.name)
        assemblers = [name for name in names if is_assembler(name)]
        if assemblers and not is_framework:
            return self._assembler_facts(assemblers)
        names = [name for name in names if name not in assemblers]
        vendored = {n: m[1] for n in names if (m := _VENDORS_FILE.match(os.path.basename(n)))}
        shipped = {
            stem
            for name, stem in vendored.items()
            if stem != "cudnn" or self._size(name) >= _LEAST_CUDNN
        }
        shipped |= {"cudnn"} if any(stem.startswith("cudnn_") for stem in shipped) else set()
        codes = self._codes([name for name in names if name not in vendored])
        if not is_framework and is_on_the_side("torch", self._release, self._contents):
            codes = [code for code in codes if not code.links_torch]
        facts = build_facts(codes, shipped, self._matrix)
        if self.is_partial:
            facts = {key: value for key, value in facts.items() if key not in _KERNEL_FACTS}
        if is_framework or not facts:  # Its rows say how it finds its libraries.
            return facts
        return facts | self._role(facts, codes, bool(shipped))

    def _may_use_gpu(self, names: list[str]) -> bool:
        folder = self._contents.metadata.get(self._release.name, "")
        metadata = self._contents.disk.read(os.path.join(folder, "METADATA")) or b""
        return bool(_SIGNS.search(metadata) or _SIGNS.search(os.fsencode(" ".join(names))))

    def _role(self, facts: Mapping[str, Any], codes: list[GpuCode], ships: bool) -> dict[str, Any]:
        """Whose libraries it uses, and whether it is of use without its kernels."""
        name, users = self._release.name, self._matrix.cuda.users
        if any(code.links_torch for code in codes):
            python = sum(self._size(each) for each in self._files if each.endswith(".py"))
            most = min(_KERNELS_TO_PYTHON * python, _MUCH_CODE)
            is_slight = sum(code.size for code in codes) < most
            is_skipped = does_without(name, self._contents)
            is_optional = is_skipped or (is_slight and not (self.is_partial or "gfx" in facts))
            return {"extends": "torch", "gpu_optional": is_optional, "loads_optionally": is_skipped}
        if facts.get("loads"):
            found = {"libraries": "system", "finds_wheels": True, "borrows_from": "torch"}
            return found | {"ordinary_wheel": not users.is_named(name)}
        return {"gpu_optional": not (ships or users.is_named(name) or self._needs_libraries())}

    def _needs_libraries(self) -> bool:
        """Whether it requires a wheel that is named after a CUDA release, as RAPIDS' are."""
        users, names = self._matrix.cuda.users, always_required(self._release)
        return any(users.is_named(name) and not users.is_library(name) for name in names)

    def _assembler_facts(self, names: list[str]) -> dict[str, Any]:
        found = [each for each in self._digests("ptxas", names, assembler) if each[0]]
        if not found:
            return {}
        release = max((release for release, _ in found), key=lambda r: [*map(int, r.split("."))])
        cards = sorted({card for _, cards in found for card in cards})
        return {"ptxas": release, "ptxas_cards": cards}

    def _size(self, name: str) -> int:
        if self._wheel:
            span = self._wheel.natives.get(name)
            return span.size if span else self._wheel.sources.get(name, (0,))[0]
        with contextlib.suppress(OSError):
            return os.path.getsize(self._files[name])
        return 0

    def _codes(self, names: list[str]) -> list[GpuCode]:
        if self._wheel is None or self._whole:
            return [GpuCode(*each) for each in self._digests("gpu", names, gpu_digest)]
        costs = {name: self._wheel.natives[name].packed_size for name in names}
        whole, parts, left = [], [], _MOST_BYTES
        for name in sorted(names, key=costs.__getitem__):
            if costs[name] <= min(_LARGEST_WHOLE, left):
                whole.append(name)
                left -= costs[name]
            elif left > 0:
                parts.append(name)
                left -= _FIRST_PART
        heads = self._wheel.digests("gpu, first part", parts, gpu_digest, most=_FIRST_PART)
        begun = [GpuCode(*each) for each in heads.values()]
        self.is_partial = len(whole) + len(parts) < len(names) or not all(map(_is_uniform, begun))
        return [*(GpuCode(*each) for each in self._digests("gpu", whole, gpu_digest)), *begun]

    def _digests(
        self, label: str, names: list[str], digest: Callable[[Buffer], Any]
    ) -> Iterator[Any]:
        if self._wheel:
            yield from self._wheel.digests(label, names, digest).values()
            return
        for name in names:
            with (
                contextlib.suppress(OSError),
                self._contents.disk.mapped(self._files[name]) as data,
            ):
                yield digest(data)


def _is_uniform(code: GpuCode) -> bool:
    """Whether a library's first part has enough kernels, nearly all for the same cards."""
    most = max(code.targets.values(), default=0)
    return most >= _FEWEST_ALIKE and most >= 0.8 * sum(code.targets.values())


def gpu_facts(
    target: Target, contents: Contents, matrix: Matrix, unread: list[NotChecked]
) -> dict[str, dict[str, Any]]:
    """By distribution, the GPU facts that its files add to what the matrix knows."""
    found = {}
    for release in target.packages.values():
        known = matrix.with_facts(release, target).facts
        if _is_known(release, known, contents, matrix):
            continue
        reader = GpuReader(release, contents, matrix)
        facts = reader.facts()
        if reader.is_partial and facts:
            unread.append(NotChecked(release.name, "its GPU code is too large to fetch"))
        # What a row says of its role, or more exactly of a version, still holds.
        found[release.name] = {
            key: value
            for key, value in facts.items()
            if key in _KERNEL_FACTS
            or known.get(key, value) == value
            or _contradicts(value, known[key])
        }
    return found


def _contradicts(read: object, listed: object) -> bool:
    return isinstance(read, str) and not f"{listed}.".startswith(f"{read}.")


def _is_known(
    release: Release, known: Mapping[str, Any], contents: Contents, matrix: Matrix
) -> bool:
    """Whether the tables or the package's own recipes have said what its files would."""
    if matrix.cuda.users.is_library(release.name):
        return True  # It is judged with whatever uses it.
    if release.name not in contents.wheels:
        return any(
            reader.fact in ("sm", "cuda_binaries") for reader in matrix.readers(release.name)
        )
    is_tabled = known.keys() & {"sm", "gfx", "cuda_binaries", "ptxas"}
    return bool(is_tabled) or known.get("accelerator") in ("cpu", "metal")
