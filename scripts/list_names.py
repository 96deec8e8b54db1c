"""Run by the audited Python, 3.7 or later: print each public module of a package with its names.

    python list_names.py PACKAGE SECONDS OUTPUT

A line is written as soon as it is known, since any import may end the process.
"""

from __future__ import annotations

import importlib
import json
import os
import pkgutil
import sys
import time
from typing import TextIO

NOT_FOR_IMPORT = {"conftest", "setup", "test", "tests", "testing_tests", "examples", "benchmarks"}


def is_public(module: str) -> bool:
    parts = module.split(".")
    hidden = (p[0] == "_" or p in NOT_FOR_IMPORT or p.startswith("test_") for p in parts[1:])
    return all(map(str.isidentifier, parts)) and not any(hidden)


def describe(name: str, output: TextIO) -> list[str]:
    """Write a module's line if it imports. Returns the submodules that have files."""
    try:
        module = importlib.import_module(name)
        names = {*dir(module), *getattr(module, "__all__", ())}
        public = sorted(n for n in names if isinstance(n, str) and n.isidentifier() and n[0] != "_")
        below = pkgutil.iter_modules(vars(module).get("__path__", ()), name + ".")
        found = [info.name for info in below]
    except BaseException:  # Some modules call sys.exit().
        return []
    print(json.dumps([name, public]), file=output, flush=True)
    return found


def main(package: str, seconds: float, path: str) -> None:
    deadline, queue, seen = time.monotonic() + seconds, [package], {package}
    with open(path, "w") as output:
        for name in queue:
            if time.monotonic() > deadline:
                break
            below = describe(name, output)
            # Those that hooks and aliases put there have no file.
            loaded = [other for other in list(sys.modules) if other.startswith(name + ".")]
            for other in (*below, *loaded):
                if other not in seen and is_public(other):
                    seen.add(other)
                    queue.append(other)
    os._exit(0)  # Threads that a package started would keep it alive.


if __name__ == "__main__":
    del sys.path[0]
    package, seconds, path = sys.argv[1:]
    del sys.argv[1:]
    main(package, float(seconds), path)
