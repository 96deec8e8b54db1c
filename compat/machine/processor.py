"""The processor's instructions, and Apple silicon."""

from __future__ import annotations

import re

from compat.machine.host import Host
from compat.model.machine import CPU_FLAGS

_WINDOWS_FEATURES = {"avx": 39, "avx2": 40}  # PF_AVX_INSTRUCTIONS_AVAILABLE and its sibling.
_WINDOWS_SSE_4_2 = 38  # As new as those two, and true of every processor that Windows 10 meets.
_MACOS_FEATURES = {"avx": "hw.optional.avx1_0", "avx2": "hw.optional.avx2_0"}


def cpu_flags(host: Host) -> frozenset[str] | None:
    """Those that an x86-64 process is told of."""
    if host.system == "win32":
        if not _windows_feature(_WINDOWS_SSE_4_2):  # Too old to know of any of them.
            return None
        return frozenset(f for f, number in _WINDOWS_FEATURES.items() if _windows_feature(number))
    if is_apple_silicon(host):
        # Rosetta hides AVX unless it is asked, and builds that look for it then refuse to start.
        return None if host.env.get("ROSETTA_ADVERTISE_AVX") == "1" else frozenset()
    if host.system == "darwin":
        return frozenset(flag for flag, name in _MACOS_FEATURES.items() if _sysctl(name))
    # The first processor's entry is enough, and reading all of them is slow on a large machine.
    line = re.search(r"^flags\s*:(.*)\n", host.read("/proc/cpuinfo", 4096) + "\n", re.MULTILINE)
    return CPU_FLAGS.intersection(line[1].split()) if line else None


def is_apple_silicon(host: Host) -> bool:
    """Whether the processor is Apple's, also when compat itself runs under Rosetta."""
    names = ("hw.optional.arm64", "sysctl.proc_translated")
    return host.system == "darwin" and any(map(_sysctl, names))


def _sysctl(name: str) -> bool:
    import ctypes

    value = ctypes.c_int(0)
    size = ctypes.c_size_t(ctypes.sizeof(value))
    ask = ctypes.CDLL(None).sysctlbyname
    failed = ask(name.encode(), ctypes.byref(value), ctypes.byref(size), None, ctypes.c_size_t(0))
    return not failed and bool(value.value)


def _windows_feature(number: int) -> bool:
    import ctypes

    return bool(ctypes.CDLL("kernel32").IsProcessorFeaturePresent(number))
