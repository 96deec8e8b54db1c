"""What the name of an installed file says of it."""

from __future__ import annotations

import re

from packaging.version import Version

_NATIVE = re.compile(r"\.(?:so(?:\.[\w.]+)?|pyd|dll|dylib)$")
_LIBRARY = re.compile(r"(?:^|/)lib[^/]*$|\.(?:dll|dylib)$|\.so\.[^/]*$")
FOR_ONE_PYTHON = re.compile(r"\.(?:cpython-|cp\d|pypy)[^/]*$")


def is_native(path: str) -> bool:
    return not path.endswith((".py", ".pyi")) and _NATIVE.search(path) is not None


def is_extension(path: str) -> bool:
    """Whether a native file is named as a module is, and not as a library that modules link."""
    return bool(FOR_ONE_PYTHON.search(path) or ".abi3." in path or not _LIBRARY.search(path))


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
