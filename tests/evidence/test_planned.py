"""What the files would show after a change."""

from dataclasses import replace

import pytest
from packaging.version import Version

from compat.api.evidence import evidence_after, provides
from compat.installed.environment import inspect_environment


@pytest.fixture
def wheel(tmp_path):
    (tmp_path / "wheel/lib").mkdir(parents=True)
    (tmp_path / "wheel/lib/__init__.py").write_text("old = 1")
    (tmp_path / "wheel/lib/open.py").write_text("from math import *")
    return str(tmp_path / "wheel")


def test_an_unpacked_wheel_takes_the_installed_release_s_place(env, matrix, wheel):
    env.add("lib", "2.0", files={"lib/__init__.py": "", "lib/new.py": ""})
    env.add("a", "1.0", ["lib"], {"a.py": "from lib import old"})
    env.add("b", "1.0", ["lib"], {"b.py": "import lib.new"})
    target = inspect_environment(env.python, matrix)
    older = target.with_releases(replace(target.packages["lib"], version=Version("1.0")))

    def codes(changed, folders):
        return [c.code for c in evidence_after(target, changed, folders, matrix)[1]]

    assert codes(target, {}) == ["a/missing-name"]
    assert codes(older, {"lib": wheel}) == ["b/missing-module"]
    assert codes(older, {}) == []


def test_whether_a_wheel_has_a_name(env, matrix, wheel):
    target = inspect_environment(env.python, matrix)
    expected = {
        "lib.old": True,
        "lib.open": True,
        "lib.new": False,
        "x": False,
        "lib.open.pi": None,
    }
    assert {name: provides(wheel, name, target) for name in expected} == expected


def test_a_start_up_hook_comes_and_goes_with_its_wheel(env, matrix, tmp_path):
    hook = {"hack.pth": "import _hack\n", "_hack.py": "SERVES = 'formatter'"}
    for name, text in hook.items():
        (tmp_path / "hack").mkdir(exist_ok=True)
        (tmp_path / "hack" / name).write_text(text)
    env.add("hack", "1.0", files=hook)
    env.add("app", "1.0", files={"app.py": "import formatter"})
    target = inspect_environment(env.python, matrix)
    newer = target.with_releases(replace(target.packages["hack"], version=Version("2.0")))

    def codes(folder):
        (tmp_path / folder).mkdir(exist_ok=True)
        found = evidence_after(target, newer, {"hack": str(tmp_path / folder)}, matrix)[1]
        return [constraint.code for constraint in found]

    assert (codes("hack"), codes("empty")) == ([], ["app/missing-module"])
