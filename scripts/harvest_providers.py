"""Write matrix/providers.toml: the modules that well-known distributions install.

    python -m scripts.harvest_providers [DISTRIBUTION...]

It reads the newest wheel, or else sdist, of each distribution that is in the file or is named.
Name only a distribution that is the usual source of its modules: `compat fix` will install it.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable

from compat.evidence.imports.entries import public_modules
from compat.index.client import Index
from compat.index.errors import IndexUnavailable
from compat.index.sdists import read_sdist
from compat.index.wheels import members
from compat.knowledge.files import bundled_folder
from compat.knowledge.matrix import Matrix
from compat.model.modules import is_native
from compat.model.versions import normalize_name

# Names that projects give their own modules, and that some wheels install by mistake.
_ANYONES = frozenset({"app", "cli", "common", "config", "data", "lib", "models", "src", "utils"})


def importable(files: Iterable[str], ignored: frozenset[str]) -> list[str]:
    """The outermost public modules: `yaml`, or `google.cloud.storage` in a namespace."""
    code = {name: name for name in files if name.endswith(".py") or is_native(name)}
    modules = list(public_modules(code, ignored))
    packages = {tuple(parts) for parts, is_package in modules if is_package}
    roots = {
        next((parts[:n] for n in range(1, len(parts)) if parts[:n] in packages), parts)
        for parts in (tuple(parts) for parts, _ in modules)
        if "__" not in parts[0]
        and parts[0][0] != "_"
        and parts[0].lower() not in ignored | _ANYONES
    }
    return sorted(".".join(root) for root in roots if len(root) == 1 or root in packages)


def modules_of(name: str, index: Index, ignored: frozenset[str]) -> list[str]:
    releases = index.listing(name).releases
    published = [v for v, files in releases.items() if not all(file.yanked for file in files)]
    if not (versions := [v for v in published if not v.is_prerelease] or published):
        return []
    file = max(releases[versions[-1]], key=lambda f: (f.is_wheel, "linux" in (f.tag or "")))
    if file.is_wheel:
        return importable(members(index, file), ignored)
    wheel = read_sdist(index, file, name).as_wheel()
    return importable(wheel.sources if wheel else (), ignored)


def main() -> None:
    matrix, index = Matrix(), Index()
    ignored = frozenset((*matrix.imports.submodules.ignored, "bin"))
    names = sorted({*matrix.providers.modules, *map(normalize_name, sys.argv[1:])})
    lines = [
        "# Written by scripts/harvest_providers.py from the newest release of each.",
        "[modules]",
    ]
    found = Index.each(lambda name: modules_of(name, index, ignored), names)
    for name, modules in zip(names, found, strict=True):
        if isinstance(modules, IndexUnavailable):
            sys.exit(f"{name}: {modules}")
        if modules:
            lines.append(f"{name} = {json.dumps(' '.join(modules))}")
        else:
            print(f"{name} installs no module of its own, and is left out", file=sys.stderr)
    (bundled_folder() / "providers.toml").write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
