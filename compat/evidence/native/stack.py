"""Native files that ask for an executable stack, which glibc no longer grants as it loads them."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator

from packaging.version import Version

from compat.binary.digests import wants_executable_stack
from compat.evidence.native.failures import MOST_EVIDENCE, NativeFailure
from compat.evidence.native.libraries import NativeFile, NativeFiles
from compat.model.constraint import Constraint, Given, PackageTerm, Truth
from compat.model.target import Target
from compat.symbols.contents import Contents

_REFUSED_SINCE = Version("2.41")
_TUNABLE = "glibc.rtld.execstack=2"
_MOST_FETCHED = 4  # Of a wheel. It comes from assembly code, which is in the large libraries.
_HEADERS = 8 * 2**10


def stack_failures(libraries: NativeFiles, target: Target) -> Iterator[NativeFailure]:
    """The distributions with such files, unless the process has that stack from its start."""
    glibc, contents = target.machine.glibc, libraries.contents
    if not (glibc and glibc >= _REFUSED_SINCE and libraries.are_elf):
        return
    python = contents.interpreter.executable
    if python and (_TUNABLE in os.environ.get("GLIBC_TUNABLES", "") or _asks(python, contents)):
        return
    for owner, own in libraries.by_owner.items():
        if asking := _asking(owner, own, contents):
            constraint = Constraint(
                terms=(
                    PackageTerm.exactly(target.packages[owner]),
                    Given("glibc", Truth.TRUE, f"glibc {glibc}"),
                ),
                code=f"{owner}/executable-stack",
                severity="error",
                origin="binary",
                basis="inspected",
                message=f"{{{owner}}} asks for an executable stack, which {{glibc}} refuses",
                why="From 2.41 on, the loader does not change the stack of a running process.",
                advice=(f"a later build of {owner}", f"set GLIBC_TUNABLES={_TUNABLE}"),
                evidence=tuple(contents.shown(file.path) for file in asking[:MOST_EVIDENCE]),
            )
            yield NativeFailure(constraint, asking, len(own))


def _asking(owner: str, files: list[NativeFile], contents: Contents) -> list[NativeFile]:
    if (wheel := contents.wheels.get(owner)) is None:
        return [file for file in files if _asks(file.path, contents)]
    members = {m.name: file for file in files if (m := contents.disk.member(file.path))}
    largest = sorted(members, key=lambda name: -wheel.natives[name].size)[:_MOST_FETCHED]
    names = [] if wheel.borrowed else largest
    found = wheel.digests("stack", names, wants_executable_stack, most=_HEADERS)
    return [members[name] for name, asks in found.items() if asks]


def _asks(path: str, contents: Contents) -> bool:
    with contextlib.suppress(OSError), contents.disk.mapped(path) as data:
        return wants_executable_stack(data)
    return False
