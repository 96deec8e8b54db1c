"""The cards that CUDA_VISIBLE_DEVICES and its like leave to a process."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from compat.machine.host import Host
from compat.model.machine import Gpu
from compat.model.text import count


@dataclass(frozen=True)
class Device:
    gpu: Gpu
    uuid: str = ""  # `GPU-...`


def visible(devices: Sequence[Device], variable: str, host: Host) -> list[Device]:
    """The cards that a list of numbers or UUIDs leaves, up to its first entry that names none."""
    value = host.env.get(variable)
    if value is None:
        return list(devices)
    chosen: dict[int, Device] = {}
    for entry in map(str.strip, value.split(",")):
        if entry.startswith("MIG-") or (entry.startswith("GPU-") and not _have_uuids(devices)):
            return list(devices)  # It is on one of them.
        named = [
            index
            for index, device in enumerate(devices)
            if entry == str(index) or (entry.startswith("GPU-") and device.uuid.startswith(entry))
        ]
        if len(named) != 1:
            break
        chosen[named[0]] = devices[named[0]]
    if hidden := len(devices) - len(chosen):
        host.remarks.append(f"{variable} hides {count(hidden, 'GPU')}")
    return list(chosen.values())


def _have_uuids(devices: Sequence[Device]) -> bool:
    return all(device.uuid for device in devices)
