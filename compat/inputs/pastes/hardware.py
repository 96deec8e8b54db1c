"""The machine, from nvidia-smi, nvcc, rocminfo, collect_env and the answers in a template."""

from __future__ import annotations

import re
from collections.abc import Iterator

from packaging.version import Version

from compat.inputs.pastes.text import NUMBER, Paste, agreed_version, without_asides
from compat.knowledge.matrix import Matrix
from compat.machine.amd import rocminfo_gpus
from compat.machine.cards import find_gpu, printed_gpu
from compat.machine.nvidia import DRIVER, smi_table_gpus
from compat.model.machine import CPU_FLAGS, Gpu, Machine

_MOST_CARDS = 64
_DEFINES = ("MAJOR", "MINOR", "PATCHLEVEL")
_PRINTED_GPU = r"gpu \d{1,2}(?:,\d{1,2})*|gpu models and configuration|device info|gpu type"
_TYPED_GPU = (
    r"(?:cuda[ ._])?(?:gpus?|devices?)(?: \d{1,2})?(?:[ ._](?:model(?: and memory)?|name))?"
    r"|graphics card|accelerator"
)
_CAPABILITY_LABEL = r"(?:gpu[ ._\d,]{1,40})?(?:compute|cuda)[ _]capability"
_TOOLKIT_LABEL = r"cuda(?: toolkit)?(?: version)?"
_BOTH_LABEL = r"cuda ?(?:/|and|&) ?cudnn(?: versions?)?"
# What a package's name or version adds: 8.9.3.28-1+cuda12.1, nvidia-cudnn-cu11.
_PACKAGING = re.compile(r"(?<=\d)-\d(?![\d.])|\+cuda[\d.]+|-cu\d+|\.r\d+\.\d/compiler\S*")
_SHORT_NUMBER = r"(?<![\d.])(\d{1,2}\.\d{1,2}(?:\.\d{1,3}){0,2}|\d{1,2})(?!\d|\.\d)"


def read_machine(paste: Paste, matrix: Matrix) -> Machine:
    typed_cuda, typed_cudnn = _typed_libraries(paste)
    drivers = paste.find(rf"(?i:driver version) {{0,40}}: {{0,40}}({DRIVER})\b")
    drivers += _numbers(paste, r"(?:nvidia |gpu )?driver", DRIVER)
    nvcc = paste.find(rf"Cuda compilation tools, release [\d.]{{1,8}}, V({NUMBER})")
    # collect_env runs nvcc for its "runtime version".
    nvcc += _numbers(paste, "nvcc(?: version)?|cuda runtime version")
    # "CUDA Version" in nvidia-smi is the most that the driver can run, and people copy it.
    ceilings = paste.find(rf"Driver Version: [\d.]{{1,12}} {{1,40}}CUDA Version: ({NUMBER})")
    toolkit = nvcc or [text for text in typed_cuda if text not in ceilings]
    return Machine(
        gpus=_gpus(paste, matrix),
        driver=agreed_version(drivers),
        cuda=agreed_version(toolkit),
        cudnn=_cudnn(paste, typed_cudnn),
        rocm=agreed_version(_numbers(paste, r"rocm(?: version)?")),
        cpu_flags=_cpu_flags(paste),
    )


def _numbers(paste: Paste, label: str, number: str = NUMBER) -> list[str]:
    return [m[1] for value in paste.values(label) if (m := re.match(rf"[vV]?({number})", value))]


def _typed_libraries(paste: Paste) -> tuple[list[str], list[str]]:
    """Read answers such as "11.1 / 8.0.4", "CUDA 12.3, cuDNN 8.9" and "cudnn 7.6 cuda10.1"."""
    cuda = _numbers(paste, _TOOLKIT_LABEL, r"\d{1,2}\.\d(?:\.\d{1,3})?")
    cudnn = _numbers(paste, r"cudnn(?: version)?", r"\d{1,2}(?:\.\d{1,2}){1,3}")
    for answer in paste.values(_BOTH_LABEL):
        value = _PACKAGING.sub("", without_asides(answer[:200]).lower())
        named = {
            name: re.findall(rf"{name}(?:[ :=_v-]|toolkit|version){{0,6}}{_SHORT_NUMBER}", value)
            for name in ("cuda", "cudnn")
        }
        taken = named["cuda"] + named["cudnn"]
        unnamed = [number for number in re.findall(_SHORT_NUMBER, value) if number not in taken]
        if not named["cuda"] and unnamed:
            named["cuda"] = [unnamed.pop(0)]
        if not named["cudnn"] and len(unnamed) == 1:
            # "11.8/12.1" is two toolkits: no cuDNN is numbered above its CUDA.
            is_cudnn = 2 < Version(unnamed[0]).major < min(10, Version(named["cuda"][0]).major)
            named["cudnn" if is_cudnn else "cuda"] += unnamed
        cuda += named["cuda"]
        cudnn += named["cudnn"]
    return cuda, cudnn


def _cudnn(paste: Paste, typed: list[str]) -> Version | None:
    files = paste.find(rf"^(?:cuDNN version: )?/\S{{0,300}}/libcudnn\.so\.({NUMBER})$")
    defines = [paste.find(rf"#define CUDNN_{part} {{1,8}}(\d{{1,2}})$") for part in _DEFINES]
    header = [".".join(found[0] for found in defines)] if all(defines) else []
    return agreed_version(header or files or typed)


def _cpu_flags(paste: Paste) -> frozenset[str] | None:
    for value in paste.values("flags"):
        # A line that was cut, or wrapped, ends before the flags that matter.
        if "sse2" in (flags := value.split()) and {"avx2", "lahf_lm"} & set(flags):
            if "avx" in flags and "avx2" not in flags and "xsaveopt" not in flags:
                return None
            return CPU_FLAGS.intersection(flags)
    return None


def _gpus(paste: Paste, matrix: Matrix) -> tuple[Gpu, ...] | None:
    """The first account that names every card's architecture, or else the first of any."""
    accounts = [cards for cards in _accounts(paste, matrix) if cards]
    accounts.sort(key=lambda cards: not all(card.arch for card in cards))
    return tuple(accounts[0]) if accounts else None


def _accounts(paste: Paste, matrix: Matrix) -> Iterator[list[Gpu]]:
    yield rocminfo_gpus(paste.text, matrix)[:_MOST_CARDS]
    printed = [re.sub(r"-\d{1,3}, .*| \(UUID.*", "", v[:200]) for v in paste.values(_PRINTED_GPU)]
    cards = [printed_gpu(name, matrix) for name in printed[:_MOST_CARDS]]
    yield [card for card in cards if card.vendor]
    yield smi_table_gpus(paste.text, matrix)
    targets = paste.find(r"^\d{1,2} [^\n]{0,40} (gfx[0-9a-f]{3,4}) ")  # rocm-smi --showhw
    yield [printed_gpu(target, matrix) for target in targets[:_MOST_CARDS]]
    answers = paste.values(_TYPED_GPU)[:_MOST_CARDS]
    answers = [re.sub(r"^(?:cuda|xpu):\d{1,2} | : .*", "", answer[:200]) for answer in answers]
    parts = (part for answer in answers for part in re.split(r"[,;/&+]| and ", answer))
    yield [
        card
        for part in parts
        if not re.fullmatch(r"[\d. ]+", part) and (card := find_gpu(part, matrix))
    ]
    capabilities = _numbers(paste, _CAPABILITY_LABEL, r"\d{1,2}\.\d\b")[:_MOST_CARDS]
    yield [card for text in capabilities if (card := find_gpu(text, matrix))]
