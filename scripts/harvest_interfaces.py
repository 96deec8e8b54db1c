"""Write matrix/interfaces.toml: the members and keywords that later releases dropped.

    python -m scripts.harvest_interfaces VENV...

A message such as "'DataFrame' object has no attribute 'append'" names no package. This table says
whose it is, and that the name is no slip. Give environments with old and new releases of the
packages below: each release is imported once, by the environment's own Python.
"""

from __future__ import annotations

import json
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from packaging.version import Version

from compat.knowledge.files import bundled_folder
from compat.model.versions import normalize_name

# The package whose public modules are read, and how many levels of them.
PACKAGES = {
    "click": ("click", 0),
    "huggingface-hub": ("huggingface_hub", 0),
    "matplotlib": ("matplotlib", 1),
    "numpy": ("numpy", 1),
    "pandas": ("pandas", 0),
    "pillow": ("PIL", 1),
    "scikit-learn": ("sklearn", 1),
    "scipy": ("scipy", 1),
}
PROBE = """
import importlib, inspect, json, pkgutil, sys, warnings
warnings.simplefilter("ignore")
top, depth = importlib.import_module(sys.argv[1]), int(sys.argv[2])
modules, members, keywords = [top], {}, {}
for _, name, _ in pkgutil.iter_modules(top.__path__) if depth else ():
    if not name.startswith(("_", "test", "conftest", "setup", "distutils", "f2py", "pylab")):
        try:
            modules.append(importlib.import_module(top.__name__ + "." + name))
        except Exception:
            pass

def public(owner):
    for name in dir(owner):
        try:
            if not name.startswith("_"):
                yield name, getattr(owner, name)
        except Exception:
            pass

def note(name, function):
    try:
        parameters = inspect.signature(function).parameters.values()
    except Exception:
        return
    if all(p.kind != p.VAR_KEYWORD for p in parameters):
        keywords[name] = [p.name for p in parameters if p.kind != p.VAR_POSITIONAL]

for module in modules:
    for name, value in public(module):
        if callable(value) and str(getattr(value, "__module__", "")).startswith(top.__name__):
            note(module.__name__ + "." + name, value)
            if inspect.isclass(value):
                members[module.__name__ + "." + name] = [m for m in dir(value) if m[0] != "_"]
                for member, method in public(value):
                    if inspect.isfunction(method):
                        note(".".join([module.__name__, name, member]), method)
print(json.dumps({"members": members, "keywords": keywords}))
"""
Listing = dict[str, dict[str, list[str]]]


def read_releases(name: str, venvs: list[Path]) -> dict[Version, Listing]:
    """What one release of each minor version has, from the first venv in which it imports."""
    module, depth = PACKAGES[name]
    found: dict[Version, Listing] = {}
    for venv in venvs:
        for info in venv.glob("lib/*/site-packages/*.dist-info"):
            project, _, number = info.stem.partition("-")
            if normalize_name(project) != name:
                continue
            version = Version(number)
            if any(known.release[:2] == version.release[:2] for known in found):
                continue
            command = [str(venv / "bin/python"), "-B", "-c", PROBE, module, str(depth)]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode == 0:
                found[version] = json.loads(done.stdout.splitlines()[-1])
    return dict(sorted(found.items()))


def dropped(listings: list[Listing], part: str) -> dict[str, list[str]]:
    """By a class's or function's own name, what it had in one release and lacks in the last."""
    history: dict[str, list[set[str]]] = defaultdict(list)
    for listing in listings:
        for path, names in listing[part].items():
            history[path].append(set(names))
    gone: dict[str, set[str]] = defaultdict(set)
    for path, releases in history.items():
        gone[path.rpartition(".")[2]] |= set().union(*releases) - releases[-1]
    # scikit-learn's `coef_` is missing from every release until the model is fitted.
    kept = {name: sorted(n for n in names if not n.endswith("_")) for name, names in gone.items()}
    return {name: names for name, names in sorted(kept.items()) if names}


def lines(name: str, releases: dict[Version, Any]) -> Iterator[str]:
    yield f"\n[{name}]\nread = {json.dumps(' '.join(map(str, releases)))}"
    for part in ("members", "keywords"):
        yield f"\n[{name}.{part}]"
        for owner, names in dropped(list(releases.values()), part).items():
            yield f"{owner} = {json.dumps(' '.join(names))}"


def main() -> None:
    venvs = [Path(argument) for argument in sys.argv[1:]]
    if not venvs:
        sys.exit(__doc__)
    text = [
        "# Written by scripts/harvest_interfaces.py, from the releases under `read`: the members",
        "# that a class once had, and the keywords that a function or a class once took.",
    ]
    for name in PACKAGES:
        if len(releases := read_releases(name, venvs)) < 2:
            sys.exit(f"{name}: these environments hold fewer than two releases that import")
        text += lines(name, releases)
    (bundled_folder() / "interfaces.toml").write_text("\n".join(text) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
