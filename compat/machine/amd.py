"""AMD's cards and ROCm."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from packaging.version import Version

from compat.knowledge.matrix import Matrix
from compat.machine.cards import is_integrated
from compat.machine.host import Host, NoAnswer
from compat.machine.visible import Device, visible
from compat.model.machine import Gpu

UNKNOWN_CARD = Gpu(None, "AMD GPU")
PCI_VENDOR = 0x1002

_NODES = "/sys/class/kfd/kfd/topology/nodes"
_OVERRIDE = "HSA_OVERRIDE_GFX_VERSION"
_AGENT = re.compile(
    r"\bName: {1,40}(gfx[0-9a-f]{3,4})\b"
    r"(?:\s{1,80}(?:Uuid: {1,40}\S{1,40}\s{1,80})?Marketing Name: {0,40}(\S[^\n]{0,80})?)?"
)


def rocminfo_gpus(text: str, matrix: Matrix) -> list[Gpu]:
    """The cards in the output of `rocminfo`. Old releases call the processor gfx000."""
    return [
        Gpu(
            arch,
            name.partition("Vendor Name:")[0].strip() or None,
            None,
            is_integrated(arch, matrix),
        )
        for arch, name in _AGENT.findall(text)
        if arch != "gfx000"
    ]


def detect_amd(host: Host, matrix: Matrix) -> tuple[Gpu, ...] | None:
    """The cards that ROCm can reach; None where there is no sign of its driver."""
    if host.exists("/dev/kfd"):
        devices = list(_kernel_devices(host, matrix))
        if not all(device.gpu.arch for device in devices):  # Before Linux 5.15.
            devices = _ask_rocminfo(host, matrix) or devices
    elif host.exists("/dev/dxg"):  # WSL has no KFD.
        devices = _ask_rocminfo(host, matrix)
    else:
        return None
    # HIP numbers what the runtime under it has left.
    for_hip = "HIP_VISIBLE_DEVICES" if "HIP_VISIBLE_DEVICES" in host.env else "CUDA_VISIBLE_DEVICES"
    for variable in ("ROCR_VISIBLE_DEVICES", for_hip):
        devices = visible(devices, variable, host)
    return tuple(device.gpu for device in devices)


def has_windows_driver(host: Host) -> bool:
    """Whether AMD's display driver, which brings HIP's runtime, is installed."""
    system32 = os.path.join(host.env.get("WINDIR", ""), "System32")
    names = ("amdhip64.dll", "amdhip64_6.dll", "amdhip64_7.dll")
    return any(host.exists(os.path.join(system32, name)) for name in names)


def _kernel_devices(host: Host, matrix: Matrix) -> Iterator[Device]:
    for node in sorted(filter(str.isdigit, host.listing(_NODES)), key=int):
        lines = re.findall(r"^(\w+) (\d{1,20})$", host.read(f"{_NODES}/{node}/properties"), re.M)
        values = {key: int(value) for key, value in lines}
        render = values.get("drm_render_minor")
        if not values.get("simd_count") or values.get("vendor_id", PCI_VENDOR) != PCI_VENDOR:
            continue
        if render and not host.exists(f"/dev/dri/renderD{render}"):  # Not given to this container.
            continue
        number = values.get("gfx_target_version")
        arch = _target(number // 10000, number // 100 % 100, number % 100) if number else None
        gpu = Gpu(arch, integrated=is_integrated(arch, matrix)) if arch else UNKNOWN_CARD
        uuid = f"GPU-{values['unique_id']:016x}" if values.get("unique_id") else ""
        yield Device(_overridden(gpu, int(node), host), uuid)


def _target(major: int, minor: int, stepping: int) -> str:
    return f"gfx{major}{minor:x}{stepping:x}"


def _overridden(gpu: Gpu, node: int, host: Host) -> Gpu:
    variable = f"{_OVERRIDE}_{node}" if f"{_OVERRIDE}_{node}" in host.env else _OVERRIDE
    if variable not in host.env:
        return gpu
    version = re.fullmatch(r"(\d{1,2})\.(\d{1,3})\.(\d{1,3})", host.env[variable])
    if version is None:
        host.doubt("gpu", f"{variable} is not of the form 10.3.0, so ROCm will not start")
        return gpu
    arch = _target(*map(int, version.groups()))
    return gpu if arch == gpu.arch else Gpu(arch, gpu.name, gpu.arch, gpu.integrated)


def _ask_rocminfo(host: Host, matrix: Matrix) -> list[Device]:
    tool = host.tool("rocminfo", f"{_rocm_home(host)}/bin")
    if tool is None:
        return []
    steering = [name for name in host.env if name.startswith((_OVERRIDE, "ROCR_VISIBLE"))]
    try:
        _, output = host.run([tool], without=steering)
    except NoAnswer:
        host.doubt("gpu", "rocminfo did not answer")
        return [Device(UNKNOWN_CARD)]
    first_node = output.count("Device Type:") - len(gpus := rocminfo_gpus(output, matrix))
    return [Device(_overridden(gpu, node, host)) for node, gpu in enumerate(gpus, first_node)]


def _rocm_home(host: Host) -> str:
    return host.env.get("ROCM_PATH") or "/opt/rocm"


def rocm_release(host: Host) -> Version | None:
    """The installed ROCm's version, from its own record or else its folder's name."""
    home = _rocm_home(host)
    texts = [host.read(f"{home}/{part}.info/version") for part in ("", "core/")]
    if host.exists(home):
        texts.append(os.path.basename(host.real_path(home)).removeprefix("rocm-"))
    numbers = (re.match(r"\d{1,2}\.\d{1,2}(?:\.\d{1,2})?", text) for text in texts)
    return next((Version(number[0]) for number in numbers if number), None)
