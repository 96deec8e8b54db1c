"""What the files would show after a change."""

from dataclasses import replace

import pytest
from packaging.version import Version

from compat.api.evidence import evidence_after, provides
from compat.index.client import Index
from compat.index.listing import File
from compat.index.wheels import Wheel, pack
from compat.installed.environment import inspect_environment
from compat.model.release import Release


def wheel_of(files):
    sources = {name: pack(text.encode()) for name, text in files.items()}
    return Wheel(Index(offline=True), File("x.whl", "", "1.0", "", sha256=repr(files)), sources)


@pytest.fixture
def wheel():
    return wheel_of({"lib/__init__.py": "old = 1", "lib/open.py": "from math import *"})


def test_a_wheel_takes_the_installed_release_s_place(env, matrix, wheel):
    env.add("lib", "2.0", files={"lib/__init__.py": "", "lib/new.py": ""})
    env.add("a", "1.0", ["lib"], {"a.py": "from lib import old"})
    env.add("b", "1.0", ["lib"], {"b.py": "import lib.new"})
    target = inspect_environment(env.python, matrix)
    older = target.with_releases(replace(target.packages["lib"], version=Version("1.0")))

    def codes(changed, wheels):
        return [c.code for c in evidence_after(target, changed, wheels, matrix)[1]]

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
    assert {
        name: provides(Release("lib", None), wheel, name, target, matrix) for name in expected
    } == expected


def test_a_start_up_hook_comes_and_goes_with_its_wheel(env, matrix):
    hook = {"hack.pth": "import _hack\n", "_hack.py": "SERVES = 'formatter'"}
    env.add("hack", "1.0", files=hook)
    env.add("app", "1.0", files={"app.py": "import formatter"})
    target = inspect_environment(env.python, matrix)
    newer = target.with_releases(replace(target.packages["hack"], version=Version("2.0")))

    def codes(files):
        found = evidence_after(target, newer, {"hack": wheel_of(files)}, matrix)[1]
        return [constraint.code for constraint in found]

    assert (codes(hook), codes({})) == ([], ["app/missing-module"])
