"""A machine as the user states it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from packaging.version import Version

from compat.knowledge.matrix import Matrix
from compat.machine.cards import LONGEST_NAME, find_gpu, suggestions
from compat.model.errors import CompatError
from compat.model.machine import Gpu, Machine

# What a version of each looks like, so that `--driver 12.2` or `--cuda 118` is not judged.
_VERSIONS = {
    "driver": (r"[1-9]\d{2,3}(\.\d{1,3}){0,2}", "535.104.05"),
    "cuda": (r"[1-9]\d?(\.\d{1,3}){0,3}", "11.8"),
    "cudnn": (r"[1-9]\d?(\.\d{1,3}){0,3}", "8.9"),
    "rocm": (r"[1-9]\d?(\.\d{1,3}){0,2}", "6.2"),
    "glibc": (r"2\.\d{1,2}(\.\d{1,4})?", "2.17"),
}


def declare_machine(
    machine: Machine, gpus: Sequence[str], versions: Mapping[str, str | None], matrix: Matrix
) -> Machine:
    """The machine with `--gpu`, and `--driver` and its like by name, in place of what it had."""
    stated: dict[str, Any] = {
        name: _version(name, text) for name, text in versions.items() if text is not None
    }
    if gpus:
        machine = _with_cards(machine, _cards(gpus, matrix))
    if machine.libraries:
        kept = (lib for lib in machine.libraries if lib.place == "pip" or lib.name not in stated)
        stated["libraries"] = tuple(kept)
    if "driver" in stated:
        stated["compat_driver"] = None
    return replace(machine, **stated)


def _version(name: str, text: str) -> Version:
    pattern, example = _VERSIONS[name]
    number = re.sub(rf"^(?:{name})?[ _-]?[vr]?", "", str(text).strip().lower())
    if not re.fullmatch(pattern, number, re.ASCII):
        raise CompatError(f"--{name} {text}: expected a version such as {example}")
    return Version(number)


def _cards(texts: Sequence[str], matrix: Matrix) -> tuple[Gpu, ...]:
    named = [text for text in texts if text.strip().lower() != "none"]
    if named and len(named) < len(texts):
        raise CompatError(f"--gpu none contradicts --gpu {named[0]}")
    return tuple(_card(text, matrix) for text in named)


def _card(text: str, matrix: Matrix) -> Gpu:
    parts = re.split(r"[,;/&]| and ", text[:LONGEST_NAME])
    if len({card.arch for part in parts if (card := find_gpu(part, matrix))}) > 1:
        raise CompatError(f"--gpu {text[:LONGEST_NAME]}: give each card a --gpu of its own")
    if card := find_gpu(text, matrix):
        return card
    guesses = " or ".join(map(str, suggestions(text, matrix)))
    problem = f"did you mean {guesses}? Else" if guesses else "not a card that compat knows;"
    raise CompatError(
        f"--gpu {text[:LONGEST_NAME]}: {problem} give its architecture, such as sm_86 or gfx1100"
    )


def _with_cards(machine: Machine, cards: tuple[Gpu, ...]) -> Machine:
    """Return the machine with the `--gpu` cards.

    If they differ from those detected, the driver and system libraries are dropped; conda's CUDA
    and cuDNN versions stay.
    """
    seen = {gpu.arch: gpu for gpu in machine.gpus or ()}
    seen |= {gpu.native_arch: gpu for gpu in machine.gpus or () if gpu.native_arch}
    unnamed = {gpu.vendor for gpu in machine.gpus or () if gpu.arch is None}
    same = all(card.arch in seen or card.vendor in unnamed for card in cards)
    if machine.gpus is None or (cards and same):
        overridden = {arch: gpu for arch, gpu in seen.items() if gpu.native_arch == arch}
        return replace(machine, gpus=tuple(overridden.get(card.arch, card) for card in cards))
    own = {lib.name: lib.version for lib in machine.libraries or () if lib.place == "conda"}
    return Machine(
        cards,
        cuda=own.get("cuda"),
        cudnn=own.get("cudnn"),
        glibc=machine.glibc,
        cpu_flags=machine.cpu_flags,
        rosetta=machine.rosetta,
    )
