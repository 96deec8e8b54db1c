"""The CUDA runtimes and cuDNNs that a process in an environment can load."""

from __future__ import annotations

import os
import re
import struct
from collections.abc import Iterator
from typing import Literal

from packaging.version import Version

from compat.machine.host import Host
from compat.model.machine import Library, Place
from compat.model.target import Target

_CACHE_MAGIC = b"glibc-ld.so.cache1.1"
_CACHE_HEADER = 48
_CACHE_ENTRY = struct.Struct("<iIIIQ")  # Flags, name, path, OS version, hardware capabilities.
_CACHE_64_BIT = 0xFF00  # The flags' architecture, which is zero for a 32-bit x86 library.
_DEFAULT_FOLDERS = ("/lib64", "/usr/lib64", "/lib", "/usr/lib")
_MULTIARCH = ("/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu")
_PREFIXES = ("libcud", "libnvidia-ml", "cudart64_", "cudnn64_")

_NAMES: dict[str, Literal["cuda", "cudnn"]] = {
    "cudart": "cuda",
    "cuda-runtime": "cuda",
    "cudnn": "cudnn",
}
_WHEEL = re.compile(r"nvidia-(cuda-runtime|cudnn)(?:-cu\d+)?")
_SO = re.compile(r"lib(cudart|cudnn)\.so\.(\d{1,2}(?:\.\d{1,3}){0,3})")
_DLL = re.compile(r"(cudart|cudnn)64_(\d{1,3})\.dll", re.IGNORECASE)
_FOLDER_VERSION = re.compile(r"[\\/](?:v|cuda-)(\d{1,2}\.\d{1,2})(?=[\\/])")


class Loader:
    """NVIDIA's files in the order in which the system's loader meets them."""

    def __init__(self, host: Host, conda_prefix: str | None) -> None:
        self.files = list(_in_order(host, conda_prefix))

    def first(self, name: str) -> str | None:
        return next((path for _, path in self.files if os.path.basename(path) == name), None)


def _in_order(host: Host, conda_prefix: str | None) -> Iterator[tuple[Place, str]]:
    windows = host.system == "win32"
    if conda_prefix:  # conda's Python has an RPATH, which goes before LD_LIBRARY_PATH.
        folder = os.path.join(conda_prefix, *(("Library", "bin") if windows else ("lib",)))
        yield from _in_folders(host, "conda", folder)
    yield from _in_folders(host, "path", *host.folders_in("PATH" if windows else "LD_LIBRARY_PATH"))
    if not windows:
        cached = cached_libraries(host.read_bytes("/etc/ld.so.cache"), _PREFIXES)
        yield from (("system", path) for path in cached if host.exists(path))
        yield from _in_folders(host, "system", *_MULTIARCH, *_DEFAULT_FOLDERS)


def _in_folders(host: Host, place: Place, *folders: str) -> Iterator[tuple[Place, str]]:
    for folder in folders:
        for name in host.listing(folder):
            if name.startswith(_PREFIXES) and host.exists(path := os.path.join(folder, name)):
                yield place, path


def cached_libraries(cache: bytes, prefixes: tuple[str, ...]) -> Iterator[str]:
    """The paths in glibc's ld.so.cache of the 64-bit libraries whose names begin so."""
    cache = cache[max(0, cache.find(_CACHE_MAGIC)) :]  # Before glibc 2.32 an older table is first.
    if not cache.startswith(_CACHE_MAGIC):
        return
    count = int.from_bytes(cache[len(_CACHE_MAGIC) : len(_CACHE_MAGIC) + 4], "little")
    count = min(count, max(0, len(cache) - _CACHE_HEADER) // _CACHE_ENTRY.size)
    entries = cache[_CACHE_HEADER : _CACHE_HEADER + count * _CACHE_ENTRY.size]
    wanted = tuple(prefix.encode() for prefix in prefixes)
    for flags, name, path, _, _ in _CACHE_ENTRY.iter_unpack(entries):
        if flags & _CACHE_64_BIT and cache.startswith(wanted, name):
            yield os.fsdecode(cache[path : path + 4096].partition(b"\0")[0])


def find_libraries(target: Target, host: Host, loader: Loader) -> tuple[Library, ...]:
    """Every copy, pip's first: the builds that ask for those wheels load them by path."""
    found = [
        Library(_NAMES[wheel[1]], Version(release.version.base_version), "pip")
        for release in target.packages.values()
        if release.version and (wheel := _WHEEL.fullmatch(release.name))
    ]
    seen = set()
    for place, path in loader.files:
        real = host.real_path(path)
        if real not in seen and (library := _library(path, real, place)):
            seen.add(real)
            found.append(library)
    return tuple(dict.fromkeys(found))


def _library(path: str, real: str, place: Place) -> Library | None:
    file_name = os.path.basename(path)
    # The name that is asked for links to one with the whole version.
    match = _SO.fullmatch(os.path.basename(real)) if _SO.fullmatch(file_name) else None
    match = match or _SO.fullmatch(file_name) or _DLL.fullmatch(file_name)
    if match is None:
        return None
    name, number = _NAMES[match[1].lower()], match[2]
    if name == "cuda" and number in ("11.0", "110"):  # The name of every CUDA 11.
        number = "11"
    elif name == "cuda" and match.re is _DLL and int(number) > 50:  # cudart64_92, cudart64_101
        number = f"{number[:-1]}.{number[-1]}"
    if name == "cuda" and "." not in number:
        in_folder = (v for v in _FOLDER_VERSION.findall(real) if v.startswith(f"{number}."))
        number = next(in_folder, number)
    return Library(name, Version(number), place)


def stray_toolkit(host: Host) -> str | None:
    """The folder of a toolkit that is installed, for when the loader finds none."""
    for variable in ("CUDA_HOME", "CUDA_PATH", None):
        home = host.env.get(variable) if variable else "/usr/local/cuda"
        if home and any(map(_SO.fullmatch, host.listing(f"{home}/lib64"))):
            return f"${variable}/lib64" if variable else f"{home}/lib64"
    return None
