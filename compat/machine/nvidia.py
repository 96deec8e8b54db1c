"""NVIDIA's cards and driver."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass

from packaging.version import Version

from compat.knowledge.matrix import Matrix
from compat.machine.cards import find_gpu, printed_gpu
from compat.machine.host import Host, NoAnswer, within
from compat.machine.libraries import Loader
from compat.machine.visible import Device, visible
from compat.model.machine import Gpu
from compat.model.versions import parse_version

DRIVER = r"\d{3,4}\.\d{1,3}(?:\.\d{1,3})?"
UNKNOWN_CARD = Gpu(None, "NVIDIA GPU")

_MOST_CARDS = 64
# Forward compatibility is for data-centre cards, and for some RTX cards that NVIDIA does not list.
_FOR_DESKTOPS, _FOR_WORKSTATIONS = re.compile("(?i)geforce|titan"), re.compile("(?i)quadro|rtx")
_COMPAT_FOLDER = "/usr/local/cuda/compat"
_WSL_TOOLS = "/usr/lib/wsl/lib"
_PROC = "/proc/driver/nvidia/gpus"
_QUERY = "--query-gpu=driver_version,uuid,name"
_QUERY_ROW = re.compile(rf"^({DRIVER}), ([^,]*), ([^,\r\n]+)(?:, (\d+\.\d))?", re.MULTILINE)
_TABLE_ROW = re.compile(
    r"\| {1,4}\d{1,2} {1,2}(\S[^|\n]{1,40}?) {1,30}(?:On|Off|WDDM|TCC|MCDM|N/A) {0,4}"
    r"\| {0,4}(?:[0-9A-Fa-f]{4,8}:|N/A)"
)


@dataclass(frozen=True)
class Nvidia:
    gpus: tuple[Gpu, ...] = ()
    driver: Version | None = None
    compat_driver: Version | None = None


def smi_table_gpus(text: str, matrix: Matrix) -> list[Gpu]:
    """The cards in the table that a plain `nvidia-smi` prints."""
    return [printed_gpu(name, matrix) for name in _TABLE_ROW.findall(text)[:_MOST_CARDS]]


def detect_nvidia(host: Host, loader: Loader, matrix: Matrix) -> Nvidia | None:
    """Ask NVIDIA's driver. None, with nothing started, where there is no sign of one."""
    board = host.read("/proc/device-tree/model")
    if "NVIDIA" in board and (jetson := find_gpu(board, matrix)):
        return Nvidia((jetson,))  # Its driver is part of JetPack, and is numbered apart.
    commands = list(_commands(host, loader))
    if not commands:
        return None
    devices, driver, error = _ask(host, commands, matrix)
    if devices is None:
        devices, driver = _ask_the_kernel(host, matrix)
        if not devices and not host.exists("/dev/nvidiactl") and error != "no answer":
            return None  # The tools came with an image, and this machine has no use for them.
        host.doubt("gpu", f"asking the NVIDIA driver failed: {error}")
        if not devices:
            return Nvidia((UNKNOWN_CARD,), driver)
    gpus = _visible(devices, host)
    return Nvidia(gpus, driver, _compat_driver(host, loader, gpus, driver))


def _commands(host: Host, loader: Loader) -> Iterator[list[str]]:
    """The ways to ask that exist here, the best first."""
    nvsmi = os.path.join(host.env.get("PROGRAMFILES", ""), "NVIDIA Corporation", "NVSMI")
    system32 = os.path.join(host.env.get("WINDIR", ""), "System32")
    folders = (system32, nvsmi) if host.system == "win32" else (_WSL_TOOLS,)
    has_dll = any(host.exists(os.path.join(folder, "nvml.dll")) for folder in folders)
    if has_dll or loader.first("libnvidia-ml.so.1") or host.exists("/dev/nvidiactl"):
        yield [sys.executable, "-B", os.path.join(os.path.dirname(__file__), "nvml_probe.py")]
    if smi := host.tool("nvidia-smi", *folders):
        yield [smi, f"{_QUERY},compute_cap", "--format=csv,noheader"]
        yield [smi, _QUERY, "--format=csv,noheader"]  # Driver 470 has no compute_cap.
        yield [smi]


def _ask(
    host: Host, commands: list[list[str]], matrix: Matrix
) -> tuple[list[Device] | None, Version | None, str]:
    """The cards and the driver, or else what went wrong."""
    error = "it printed nothing"
    for command in commands:
        try:
            succeeded, output = host.run(command)
        except NoAnswer:
            return None, None, "no answer"
        if "No devices were found" in output:
            return [], None, ""
        devices = [
            Device(_card(name, capability, matrix), uuid)
            for _, uuid, name, capability in _QUERY_ROW.findall(output)
        ] or [Device(gpu) for gpu in smi_table_gpus(output, matrix)]
        if succeeded and devices:
            driver = re.search(rf"(?:^|Driver Version: )({DRIVER})", output, re.MULTILINE)
            return devices, parse_version(driver[1]) if driver else None, ""
        error = output.strip().partition("\n")[0][:200].rstrip(". \r") or error
    return None, None, error


def _card(name: str, capability: str, matrix: Matrix) -> Gpu:
    if capability:
        return Gpu(f"sm_{capability.replace('.', '')}", name)
    return printed_gpu(name, matrix)


def _ask_the_kernel(host: Host, matrix: Matrix) -> tuple[list[Device], Version | None]:
    """What the module says without NVML, which is slow to start on a large, idle machine."""
    if not host.exists("/dev/nvidiactl"):  # A container sees the files of cards that it lacks.
        return [], None
    try:
        texts = within(
            1, lambda: [host.read(f"{_PROC}/{p}/information") for p in host.listing(_PROC)]
        )
    except NoAnswer:
        texts = []
    cards = [dict(re.findall(r"^([^:\n]+):[ \t]*(.*)", text, re.MULTILINE)) for text in texts]
    devices = [
        Device(printed_gpu(card["Model"], matrix), card.get("GPU UUID", ""))
        for card in cards
        if "Model" in card
    ]
    return devices, parse_version(host.read("/sys/module/nvidia/version"))


def _visible(devices: list[Device], host: Host) -> tuple[Gpu, ...]:
    shown = visible(devices, "CUDA_VISIBLE_DEVICES", host)
    by_number = host.env.get("CUDA_VISIBLE_DEVICES", "").strip()[:1].isdigit()
    mixed = len({device.gpu.arch for device in devices}) > 1
    by_speed = host.env.get("CUDA_DEVICE_ORDER") != "PCI_BUS_ID"
    if by_number and mixed and by_speed and 0 < len(shown) < len(devices):
        reason = (
            "CUDA numbers unlike cards by speed, so CUDA_VISIBLE_DEVICES may mean any of them; "
            "set CUDA_DEVICE_ORDER=PCI_BUS_ID, or give --gpu"
        )
        host.doubt("gpu", reason)
        return (UNKNOWN_CARD,) * len(shown)
    return tuple(device.gpu for device in shown)


def _compat_driver(
    host: Host, loader: Loader, gpus: tuple[Gpu, ...], driver: Version | None
) -> Version | None:
    """The forward-compatibility libcuda in effect: one that is newer than the kernel's driver."""
    path = loader.first("libcuda.so.1")
    named = re.search(rf"libcuda\.so\.({DRIVER})$", host.real_path(path)) if path else None
    if driver is None or not gpus:
        return None
    if named is None or (library := Version(named[1])) == driver:
        return _offered_by_image(host, gpus, driver)
    if library < driver:
        reason = f"the loader finds libcuda {named[1]} first, which is older than the driver"
    elif any(_FOR_DESKTOPS.search(gpu.name or "") for gpu in gpus):
        reason = f"the loader finds libcuda {named[1]} first, and GeForce cards cannot use it"
    elif any(_FOR_WORKSTATIONS.search(gpu.name or "") for gpu in gpus):
        reason = f"the loader finds libcuda {named[1]} first, which few workstation cards can use"
    else:
        return library
    host.doubt("driver", f"{reason}; CUDA may refuse to start")
    return None


def _offered_by_image(host: Host, gpus: tuple[Gpu, ...], driver: Version) -> Version | None:
    """A newer libcuda of a container's image, which NVIDIA's toolkit puts first at its start."""
    names = (re.fullmatch(rf"libcuda\.so\.({DRIVER})", n) for n in host.listing(_COMPAT_FOLDER))
    newest = max((Version(name[1]) for name in names if name), default=driver)
    cards = " ".join(gpu.name or "" for gpu in gpus)
    if newest.major <= driver.major or _FOR_DESKTOPS.search(cards):
        return None
    is_container = host.exists("/.dockerenv") or host.exists("/run/.containerenv")
    reason = (
        f"{_COMPAT_FOLDER} has libcuda {newest}, which serves only if the loader finds it first"
    )
    host.doubt("driver", reason)
    return newest if is_container and not _FOR_WORKSTATIONS.search(cards) else None
