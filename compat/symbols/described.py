"""The contents of an environment that does not exist yet: one with some wheels put in."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from compat.knowledge.matrix import Matrix
from compat.model.modules import extension_suffixes
from compat.model.release import SEED
from compat.model.target import Interpreter, Target
from compat.symbols.contents import Contents, read_contents, replace_contents
from compat.symbols.disk import NOWHERE, Disk
from compat.symbols.history import Stdlib
from compat.symbols.source.newer import without_type_parameters

if TYPE_CHECKING:
    from compat.index.wheels import Wheel


def contents_after(
    target: Target, changed: Target, wheels: Mapping[str, Wheel], matrix: Matrix
) -> Contents:
    """The files of `changed`: those that `target` has installed, with `wheels` put in."""
    if changed.interpreter is None:
        return described_contents(changed, wheels, matrix)
    contents = read_contents(target, Disk())
    replace_contents(contents, target, changed, wheels)
    return contents


def described_contents(target: Target, wheels: Mapping[str, Wheel], matrix: Matrix) -> Contents:
    """The files that a new venv would have. A package that has no wheel here is unread."""
    assert target.python and target.platform, "wheels are chosen for a Python and a platform"
    site = os.path.join(NOWHERE, "site-packages")
    table = matrix.imports
    foreign = (
        table.not_on_windows if target.platform.startswith("windows") else table.only_on_windows
    )
    interpreter = Interpreter(
        executable="",
        prefix=NOWHERE,
        base_prefix=NOWHERE,
        path=(site,),
        site_dirs=(site,),
        stdlib=os.path.join(NOWHERE, "lib"),
        builtin_modules=Stdlib(target, matrix).modules().difference(foreign),
        extension_suffixes=extension_suffixes(target.python, target.platform),
        kind="venv",
    )
    is_too_new = sys.version_info[:2] < (3, 12) <= target.python.release
    disk = Disk(without_type_parameters if is_too_new else None)
    contents = Contents(disk, interpreter, interpreter.path)
    # A venv may have these, and a freeze does not say.
    contents.opaque |= {*matrix.venv.freeze.left_out} - {SEED, *target.packages}
    contents.opaque |= _on_added_paths([wheels[n] for n in target.packages if n in wheels])
    for name in target.packages:
        if name in wheels:
            contents.put_in(name, wheels[name])
        elif name == SEED:  # Of any version, so with all that one has had.
            contents.opaque |= {*matrix.imports.once_bundled, "distutils"}
        else:
            contents.unread.add(name)
    return contents


def _on_added_paths(wheels: Sequence[Wheel]) -> set[str]:
    """The top-level modules in the folders that the wheels' .pth files put on sys.path."""
    folders = set()
    for wheel in wheels:
        hooks = (name for name in wheel.sources if name.endswith(".pth") and "/" not in name)
        for line in (
            b"\n".join(wheel.read(hook) or b"" for hook in hooks).decode("latin-1").splitlines()
        ):
            if not line.startswith(("#", "import ")):
                folders.add(line.strip().rstrip("/").rpartition("/")[2])
            elif "sys.path" in line or "addsitedir" in line:
                folders.update(re.findall(r"""([\w.-]+)/?["']""", line))
    paths = (name.split("/") for wheel in wheels for name in wheel.sources) if folders else ()
    return {
        inner.partition(".")[0]
        for parts in paths
        for outer, inner in pairwise(parts)
        if outer in folders
    }
