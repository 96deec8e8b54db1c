"""Write matrix/stdlib.toml: the public names that only some Pythons' standard libraries have.

    python -m scripts.measure_stdlib PYTHON...

Give one interpreter of every minor version, and where a version comes from another builder than the
one before it, that one's build of the earlier version too. What differs between two builds of one
version is left out: it depends on the build.
"""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterator, Sequence

from compat.knowledge.files import bundled_folder

Minor = tuple[int, int]

# Runs on Python 2.7 too. It prints the version, and each public module's public names.
_LIST = r"""
import json, os, pkgutil, sys, warnings
warnings.simplefilter("ignore")
skipped = set("antigravity this idlelib test tests turtledemo ensurepip pydoc_data encodings "
              "sitecustomize user fixes xx xxsubtype xxlimited xxlimited_35 config".split())
found = {}
def visit(name):
    last = name.split(".")[-1]
    if (last in skipped and name != "logging.config") or "-" in name:
        return
    if last.startswith("_") and name not in ("__future__", "__builtin__"):
        return
    found[name] = None
    try:
        __import__(name)
    except BaseException:
        return
    module = sys.modules[name]
    for entry in list(pkgutil.iter_modules(getattr(module, "__path__", []))):
        visit(name + "." + entry[1])
    found[name] = sorted(n for n in set(dir(module)) | set(getattr(module, "__all__", ()))
                         if not n.startswith("_"))
for name in list(sys.builtin_module_names) + [e[1] for e in pkgutil.iter_modules(sys.path[1:])]:
    visit(name)
if len(sys.argv) > 1:  # Names that a module's __getattr__ still serves.
    for name, wanted in json.load(open(sys.argv[1])).items():
        if found.get(name) is not None:
            found[name] += [n for n in wanted if hasattr(sys.modules[name], n)]
sys.stdout.write("\n" + json.dumps([sys.version_info[:2], found]))
"""


def _list(python: str, *arguments: str) -> tuple[Minor, dict[str, list[str] | None]]:
    command = [python, "-E", "-S", "-B", "-c", _LIST, *arguments]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    (major, minor), found = json.loads(output.splitlines()[-1])
    return (major, minor), found


def _range(seen: dict[Minor, set[bool]]) -> str | None:
    """The versions that have a name, if they are one stretch and not all."""
    if any(len(answers) > 1 for answers in seen.values()):
        return None
    versions = sorted(seen)
    having = [index for index, version in enumerate(versions) if True in seen[version]]
    if not having or having != list(range(having[0], having[-1] + 1)):
        return None
    bounds = [(">=", having[0])] if having[0] else []
    if having[-1] + 1 < len(versions):
        bounds.append(("<", having[-1] + 1))
    return ",".join(f"{sign}{versions[i][0]}.{versions[i][1]}" for sign, i in bounds) or None


def _table(name: str, ranges: dict[str, str | None]) -> Iterator[str]:
    if spans := sorted(set(filter(None, ranges.values()))):
        yield f"\n[{name}]"
    for span in spans:
        names = " ".join(sorted(key for key, value in ranges.items() if value == span))
        lines = textwrap.wrap(names, 100, break_long_words=False)
        text = json.dumps(names) if len(names) < 80 else "\n".join(('"""', *lines, '"""'))
        yield f'"{span}" = {text}'


def measure(pythons: Sequence[str]) -> str:
    """The text of the table."""
    everything: dict[str, set[str]] = {}
    for python in pythons:
        for module, names in _list(python)[1].items():
            everything.setdefault(module, set()).update(names or ())
    with tempfile.TemporaryDirectory() as folder:
        with open(f"{folder}/names.json", "w", encoding="utf-8") as file:
            json.dump({module: sorted(names) for module, names in everything.items()}, file)
        builds = [_list(python, file.name) for python in pythons]

    def span(module: str, name: str | None = None) -> str | None:
        seen: dict[Minor, set[bool]] = {}
        for version, found in builds:
            if name is None:
                seen.setdefault(version, set()).add(module in found)
            elif (names := found.get(module)) is not None:
                seen.setdefault(version, set()).add(name in names)
        return _range(seen)

    versions = [f"{major}.{minor}" for major, minor in sorted({version for version, _ in builds})]
    lines = [
        "# Written by scripts/measure_stdlib.py from CPython on Linux. Do not edit.",
        "# Each key is the range of Pythons that has the names beside it.",
        f"pythons = {json.dumps(versions)}",
        *_table("modules", {module: span(module) for module in everything}),
    ]
    for module, every in sorted(everything.items()):
        # Which constants exist depends on the system that Python was built on.
        plain = (n for n in every if not n.isupper() and f"{module}.{n}" not in everything)
        lines += _table(f'names."{module}"', {name: span(module, name) for name in plain})
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    (bundled_folder() / "stdlib.toml").write_text(measure(sys.argv[1:]), encoding="utf-8")
