"""How grave a call's fault is, what its finding says, and what is left alone."""

from pathlib import Path

import pytest

from compat.symbols.types import Types

APP = """
import lib

class Session:
    def __init__(self):
        self.client = _connect()

def _connect():
    return lib.Client(proxies=None)
"""


@pytest.fixture(autouse=True)
def lib(install):
    install("lib", "class Client:\n    def __init__(self, proxy=None): pass")


def test_from_the_user_s_code_it_is_an_error_at_their_line(install, verdicts):
    install("app", APP, ["lib"])
    (found,) = verdicts(fails=["import app\n\napp.Session()"], works=["import app"])
    assert (found.code, found.subjects) == ("app/call-arguments", ("app", "lib"))
    assert str(found.location) == "script0.py:3"
    assert found.evidence == (
        "app/__init__.py:9: lib.Client(proxies=...)",
        "called through script0.py:3 > Session.__init__ > _connect",
    )
    assert "downgrade lib to a release that accepts `proxies`" in found.remedies[0].text


def test_ordinary_use_makes_it_a_warning(install, found):
    install("app", APP, ["lib"])
    assert found() == ["warning app/call-arguments"]


def test_so_does_the_package_s_command(env, found):
    files = {"app/__init__.py": "def version(): pass", "app/_cli.py": APP + "def main(): Session()"}
    info = env.add("app", "1.0", ["lib"], files)
    (info / "entry_points.txt").write_text("[console_scripts]\napp = app._cli:main\n")
    assert found() == ["warning app/call-arguments"]


def test_a_corner_is_a_note(install, found):
    install("app", "import lib\ndef start(): pass\ndef _old(): lib.Client(proxies=1)", ["lib"])
    assert found() == ["note app/call-arguments"]


def test_a_branch_that_the_user_s_arguments_rule_out(install, verdicts):
    source = "import lib\ndef open(legacy=False):\n    if legacy:\n        lib.Client(proxies=1)"
    install("app", source, ["lib"])
    verdicts(
        fails=["import app\napp.open(legacy=True)"],
        works=["import app\napp.open()", "import app\napp.open(False)"],
    )


def test_a_package_s_slip_against_itself_is_not_a_conflict(install, found):
    install("app", "def _one(): pass\ndef run(): _one(2)", ["lib"])
    assert found() == []


def test_the_user_s_own_modules_are_followed(install, check):
    Path("helpers.py").write_text("import lib\ndef connect(**options):\n    lib.Client(**options)")
    Path("main.py").write_text("from helpers import connect\nconnect(proxies=None)\n")
    (found,) = check(code=["."]).findings
    assert (found.severity, str(found.location)) == ("error", "main.py:2")


@pytest.mark.parametrize("name", ["n.ipynb", "N.IPYNB"])
def test_a_notebook_s_line_is_that_of_its_file(check, name):
    cell = '{"cell_type": "code", "source": [\n"import lib\\n",\n"lib.Client(proxies=1)"\n]}'
    Path(name).write_text(f'{{"nbformat": 4, "metadata": {{}}, "cells": [\n{cell}\n]}}')
    (found,) = check(code=[name]).findings
    assert (found.code, str(found.location)) == ("code/call-arguments", f"{name}:4")


def test_nothing_is_run_and_no_setting_of_the_project_is_read(env, install, check, tmp_path):
    mark = tmp_path / "ran"
    writes = f"open({str(mark)!r}, 'w').close()\n"
    install("app", f"{writes}import lib\ndef make() -> lib.Client: return eval('x')", ["lib"])
    Path("ty.toml").write_text("this is not TOML")
    Path("main.py").write_text(f"{writes}import app\napp.make().close()\n")
    report = check(code=["main.py"])
    assert [finding.code for finding in report.findings] == ["code/missing-member"]
    assert not mark.exists()


def test_a_plug_in_counts_where_the_user_s_call_names_it(install, verdicts):
    source = """
        import importlib, os
        def driver(name): return importlib.import_module("app." + os.path.basename(name)).Driver()
    """
    old = "import lib\nclass Driver:\n    def connect(self): lib.Client(proxies=1)"
    install("app", source, ["lib"], web=old, disk="class Driver:\n    def connect(self): pass")
    verdicts(
        fails=["import app\napp.driver('web').connect()"],
        works=["import app\napp.driver('disk').connect()"],
    )


def test_a_scan_that_asked_about_classes_is_kept(install, check, monkeypatch):
    install("maker", "import re\ndef pattern() -> re.Pattern: return globals()[input()]")
    Path("main.py").write_text("import maker\nmaker.pattern().finditer('a')\n")
    asked = []
    classes_at = Types.classes_at
    monkeypatch.setattr(Types, "classes_at", lambda *a: asked.append(classes_at(*a)) or asked[-1])
    check(code=["main.py"])
    assert any(asked)
    asked.clear()
    check(code=["main.py"])
    assert not asked


def test_a_fault_that_nothing_reaches_waits_for_verbose(env, install, run_compat):
    install("steady", "def call(): pass")
    install("unused", "import steady\ndef _never():\n    steady.call(gone=1)", ["steady"])
    short, long = (run_compat("check", "--python", env.python, *v).stdout for v in ([], ["-v"]))
    assert "No problems found. -v shows 1 note" in short and "note[" not in short
    assert "note[unused/call-arguments]" in long


def test_a_flag_among_named_modes_is_a_mode_too(install, found):
    install("steady", "def call(): pass")
    source = """
        import steady

        def prepare(state):
            if state.kind == state.Kinds.DEEP:
                pass
            elif state.is_sharded:
                _shard(state)
            else:
                pass

        def _shard(state):
            steady.call(gone=1)
    """
    install("trainer", source, ["steady"])
    Path("run.py").write_text("import trainer\ndef main(state):\n    trainer.prepare(state)")
    assert "warning trainer/call-arguments" in found(code="run.py")


def test_a_branch_for_one_class_is_an_error_only_for_an_object_of_it(install, found):
    install("steady", "def call(): pass")
    source = """
        import steady

        class Rare:
            pass

        def schedule(optimizer):
            if isinstance(optimizer, Rare):
                steady.call(gone=1)
    """
    install("trainer", source, ["steady"])
    Path("any.py").write_text("import trainer\ndef main(made):\n    trainer.schedule(made)")
    Path("rare.py").write_text("import trainer\ntrainer.schedule(trainer.Rare())")
    assert found(code="any.py") == ["warning trainer/call-arguments"]
    assert found(code="rare.py") == ["error trainer/call-arguments"]
