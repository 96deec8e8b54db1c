"""Whatever is installed, a scan ends with a report, and runs none of it."""

import os
import random
import sys
from pathlib import Path

import pytest

from compat.api.checking import check_all
from compat.api.options import TargetOptions
from compat.symbols import sources, workers
from tests.binary.elf_builder import C_API_1, damaged, library

SAMPLE = '''
"""A docstring."""
import sys, lib
from lib import *
from . import part as other
__all__ = ["a", "b"]
a, b = lib.__version__.split(".")[:2]
if sys.version_info >= (3, 8) and not hasattr(lib, "x"):
    try:
        from lib.sub import y
    except (ImportError, KeyError) as error:
        raise RuntimeError(f"no {a}") from error
for name in ("a", "b"):
    if name == "b":
        break
    setattr(lib, name, [int(p) for p in a if p])
def __getattr__(name, *, table={"k": 1}):
    if name in table:
        return table[name]
    raise AttributeError(name)
class A(lib.Base):
    x: int = __getattr__("k")
'''


def test_nothing_of_the_target_runs(env, check, tmp_path):
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')"
    files = {
        "app/__init__.py": f"{trap}\nif {trap} or eval({trap!r}):\n    pass\nimport app.doubtful",
        "app/doubtful.py": f"{trap}\ntext = \"  print 'old'\"",
        "app.pth": f"import os; {trap}\n",
        "sitecustomize.py": trap,
        "ast.py": trap,
    }
    env.add("app", "1.0", files=files)
    Path("own.py").write_text(f"{trap}\nimport app.gone")
    assert [finding.code for finding in check(code=["own.py"]).findings] == ["code/missing-module"]
    assert not (tmp_path / "ran").exists()


def test_mangled_sources_and_binaries(env, check):
    binary = "_c.pyd" if os.name == "nt" else "_c.so"
    rng = random.Random(5)
    env.add("numpy", "1.20.0")
    core = library(defines=["_ZN3c101fEv"], needed=["libc.so.6"])
    files = {"lib/__init__.py": "__version__ = '1.2'\nBase = 1", "lib/sub.py": "y = 1"}
    env.add("lib", "1.2", files=files | {"lib/libcore.so": core})
    linked = library(uses=["_ZN3c101fEv", "PyImport_"], needed=["libcore.so"], constants=C_API_1)
    words = SAMPLE.split(" ")
    for number in range(80):
        mangled = list(words)
        mangled[rng.randrange(len(words))] = rng.choice(words)
        source = " ".join(mangled).encode() if number % 4 else damaged(SAMPLE.encode(), rng)
        files = {"__init__.py": source, "part.py": "", binary: damaged(linked, rng)}
        env.add(f"app{number}", "1.0", [], {f"app{number}/{k}": v for k, v in files.items()})
    names = ", ".join(f"app{number}" for number in range(80))
    uses = "".join(f"app{number}.unknown\n" for number in range(80))
    env.add("user", "1.0", [], {"user.py": f"import {names}\n{uses}"})
    report = check()
    assert {"imports"} <= {finding.origin for finding in report.findings}
    assert any(binary in item.reason for item in report.not_checked)


@pytest.mark.parametrize(
    "source",
    [
        "x = " + "+".join(["a.b"] * 900),
        "x = a" + ".b()" * 400,
        "def f():\n    f()\nf()",
        "t = 'ab'\n" + "t = f'{t}{t}'\n" * 99,
        "t = ()\n" + "t = (t, t)\n" * 99 + "def f(a):\n    pass\nf(t)",
        "import re\nif re.match('(.*)*' * 9 + '!', 'a' * 24):\n    pass",
        "import re\nif re.match('(((.*)*)*)*!', 'aaaaaaaaaaaaaaaaaaaaaaa'):\n    pass",
        "t = "
        + repr(tuple(range(150)))
        + "\n[[[[[0 for a in t] for b in t] for c in t] for d in t] for e in t]",
        "int(float('inf'))",
    ],
    ids=range(9),
)
def test_costly_code_is_given_up_on(env, found, source):
    env.add("app", "1.0", files={"app.py": source})
    assert found() == []


def test_a_long_chain_of_imports_is_not_checked(env, check):
    files = {f"app/_m{number}.py": f"from . import _m{number + 1}" for number in range(400)}
    env.add("app", "1.0", files={"app/__init__.py": "from . import _m0", **files})
    assert any("nested too deeply" in item.reason for item in check().not_checked)


@pytest.mark.posix(reason="it makes a named pipe")
def test_pipes_and_loops_of_links_are_passed_over(env, found):
    files = {"app/__init__.py": "import formatter", "app/pipe.py": "", "app/loop.so": ""}
    env.add("app", "1.0", files=files)
    for name in ("pipe.py", "loop.so"):
        (env.site / "app" / name).unlink()
    os.mkfifo(env.site / "app/pipe.py")
    (env.site / "app/loop.so").symlink_to("loop.so")
    assert found() == ["error app/missing-module"]


@pytest.mark.parametrize("workers_fail", [False, True])
def test_work_is_shared_out_and_progress_is_told(env, monkeypatch, workers_fail):
    for module in sources, workers:
        monkeypatch.setattr(module, "core_count", lambda: 2)
    monkeypatch.setattr(sources, "_WORTH_A_WORKER", 0)
    if workers_fail:
        monkeypatch.setattr(sys, "executable", "no-such-python")
    else:
        monkeypatch.delattr(workers, "answer")
        monkeypatch.delattr(sources, "answer")
    for name in "ab":
        env.add(name, "1.0", files={f"{name}.py": "import formatter"})
    told = []
    options = TargetOptions(python=env.python, gpu=["none"])
    (report,) = check_all([], options, progress=lambda *step: told.append(step))
    assert [finding.code for finding in report.findings] == ["a/missing-module", "b/missing-module"]
    assert ("Reading source files", 2, 2) in told
