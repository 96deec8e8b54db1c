"""What the name of an installed file says of it."""

from __future__ import annotations

import re
from collections.abc import Collection

from packaging.version import Version

_NATIVE = re.compile(r"\.(?:so(?:\.[\w.]+)?|pyd|dll|dylib)$")
_LIBRARY = re.compile(r"(?:^|/)lib[^/]*$|\.(?:dll|dylib)$|\.so\.[^/]*$")
_ASSEMBLER = re.compile(r"/ptxas(?:-\w+)?(?:\.exe)?$")
FOR_ONE_PYTHON = re.compile(r"\.(?:cpython-|cp\d|pypy)[^/]*$")


def is_environment(names: Collection[str]) -> bool:
    """Whether a folder with these entries is a virtual environment, or one of conda's."""
    return "pyvenv.cfg" in names or "conda-meta" in names


def is_native(path: str) -> bool:
    return not path.endswith((".py", ".pyi")) and _NATIVE.search(path) is not None


def is_binary(path: str) -> bool:
    """Whether a file is compiled code that compat reads."""
    return is_native(path) or is_assembler(path)


def is_assembler(path: str) -> bool:
    """Whether a file is NVIDIA's ptxas, with which a package compiles kernels as it runs."""
    return "ptxas" in path and _ASSEMBLER.search(path) is not None


def is_extension(path: str) -> bool:
    """Whether a native file is named as a module is, and not as a library that modules link."""
    if FOR_ONE_PYTHON.search(path) or ".abi3." in path:
        return True
    return not (_LIBRARY.search(path) or is_assembler(path))


def extension_suffixes(python: Version, platform: str) -> tuple[str, ...]:
    """The endings by which CPython finds extension modules, the one that it prefers first."""
    system, _, cpu = platform.partition("-")
    number = f"{python.major}{python.minor}"
    if system == "windows":
        return f".cp{number}-win_amd64.pyd", ".pyd"
    abi = number + ("m" if python.release < (3, 8) else "")
    return (
        f".cpython-{abi}-{'darwin' if system == 'macos' else f'{cpu}-linux-gnu'}.so",
        ".abi3.so",
        ".so",
    )
