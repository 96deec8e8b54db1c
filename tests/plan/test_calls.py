"""Plans around calls and saved models, and the lines of the user's that an upgrade breaks."""

import pickle

import pytest

import compat
from tests.plan.test_faults import first_moves


def lib(*parameters):
    return {"lib/__init__.py": f"def connect({', '.join(f'{p}=0' for p in parameters)}): pass\n"}


def user(keyword):
    return {"user/__init__.py": f"import lib\ndef open():\n    lib.connect({keyword}=1)\n"}


@pytest.fixture
def history(index):
    """lib gains `proxy` in 1.2 and loses `proxies` in 1.4. user follows in 2.0."""
    for minor in range(7):
        taken = ["proxies"] * (minor < 4) + ["proxy"] * (minor >= 2)
        index.add("lib", f"1.{minor}", files=lib(*taken), day=f"{2018 + minor}-01-01")
    for version, keyword, year in ("1.0", "proxies", 2018), ("2.0", "proxy", 2023):
        index.add("user", version, ["lib"], user(keyword), day=f"{year}-06-01")
    return index


@pytest.fixture
def script(tmp_path):
    def write(text):
        (tmp_path / "main.py").write_text(text)
        return str(tmp_path / "main.py")

    return write


def test_the_boundary_comes_from_the_candidates_files(fix, env, history, script):
    env.add("user", "1.0", ["lib"], user("proxies"))
    env.add("lib", "1.6", files=lib("proxy"))
    code = script("import user\nuser.open()\n")
    assert first_moves(fix(code=code, keep="user")) == {"lib": "1.3"}
    assert first_moves(fix(code=code, keep="lib")) == {"user": "2.0"}


def test_the_boundary_may_lie_many_releases_back(fix, env, index, script):
    index.add("lib", "0.1", files={"lib/__init__.py": "from os import getcwd as connect\n"})
    index.add("lib", "1.0", files=lib("proxies"))
    for minor in range(20):
        index.add("lib", f"2.{minor}", files=lib("proxy"))
    env.add("lib", "2.19", files=lib("proxy"))
    assert first_moves(fix(code=script("import lib\nlib.connect(proxies=1)\n"))) == {"lib": "1.0"}


def test_check_names_the_release_once_fix_has_read_it(fix, env, history, script):
    env.add("user", "1.0", ["lib"], user("proxies"))
    env.add("lib", "1.6", files=lib("proxy"))
    code = script("import user\nuser.open()\n")

    def ways_out():
        return compat.check(python=env.python, code=code).findings[0].ways_out

    assert ways_out() == ()
    fix(code=code, keep="user")
    assert ways_out() == ("lib<=1.3",)


def test_a_plan_brings_no_new_fault_of_a_call(fix, env, history, script):
    env.add("user", "1.0", ["lib"], user("proxies"))
    env.add("lib", "1.0", files=lib("proxies"))
    moves = first_moves(fix(want="lib>=1.5", code=script("import user\nuser.open()\n")))
    assert moves["user"] == "2.0"


def test_an_upgrade_lists_the_lines_that_it_breaks(fix, env, history, script):
    env.add("lib", "1.0", files=lib("proxies"))
    code = script("import lib\nlib.connect()\nlib.connect(proxies=1)\nfrom lib import connect\n")
    outcome = fix(want="lib>=1.5", code=code)
    assert outcome.kind == "impossible"
    assert [finding.location.line for finding in outcome.findings] == [3]
    assert "passes `proxies` to lib.connect()" in outcome.reasons[1]
    (alternative,) = outcome.alternatives
    assert [change.name for change in alternative.plan.changes] == ["lib"]


def test_a_plan_for_a_saved_model(fix, env, history, index, tmp_path):
    index.add("lib", "0.9", files={"lib/__init__.py": "class Old: pass"}, day="2017-01-01")
    env.add("lib", "1.1", files=lib("proxies"))
    (tmp_path / "m.pkl").write_bytes(pickle.GLOBAL + b"lib\nOld\n" + pickle.STOP)
    assert first_moves(fix(model=str(tmp_path / "m.pkl"))) == {"lib": "0.9"}
