"""`fix` and `constraints` for a file read wheels too, and an old project gets its own day back."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import compat
from tests.index.fake_index import sdist
from tests.wheels.conftest import SYSTEM

OLD_TAG = "cp37-cp37m-manylinux1_x86_64"


def fix(*lines, code=None, source="requirements.txt", **options):
    if lines:
        Path("requirements.txt").write_text("".join(f"{line}\n" for line in lines))
    if code is not None:
        Path("main.py").write_text(code)
    return compat.fix(source, code="." if code else (), **{**SYSTEM, **options})


def commit(day, *paths):
    if not shutil.which("git"):
        pytest.skip("it needs Git")
    when = f"{day}T12:00:00Z"
    env = {**os.environ, "GIT_AUTHOR_DATE": when, "GIT_COMMITTER_DATE": when}
    who = "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=0"
    for path in paths:
        Path(path).touch()
    for words in ("init", "-q"), ("add", *paths), (*who, "commit", "-qm", "work"):
        subprocess.run(["git", *words], env=env, check=True)


def versions(plan):
    return {n: str(r.version) for n, r in plan.after.packages.items() if n != "setuptools"}


@pytest.fixture
def framework(publish):
    """frame 1 has `session` and wheels for Python 3.7 alone."""
    publish("frame", "1.0", "def session(): pass", ["lib"], tag=OLD_TAG, day="2019-01-01")
    publish("frame", "1.1", "def session(): pass", ["lib"], tag=OLD_TAG, day="2019-06-01")
    publish("frame", "2.0", "def run(): pass", ["lib"], day="2021-01-01")
    for version, day in ("0.9", "2018-01-01"), ("1.0", "2019-05-01"), ("2.0", "2023-01-01"):
        publish("lib", version, day=day)


def test_a_plan_holds_back_what_the_wheels_show(dropped):
    plan = fix("app==1.0").plans[0]
    assert versions(plan) == {"app": "1.0", "lib": "1.0"}
    assert [edit.new for edit in plan.edits] == [("lib==1.0",)]


def test_a_plan_for_another_python_keeps_nothing_that_cannot_be_imported_there(publish):
    publish("app", "1.0", "import imghdr", day="2022-01-01")
    publish("app", "2.0", day="2025-01-01")
    plan = fix("app==1.0", want="python==3.13").plans[0]
    assert (str(plan.new_python), versions(plan)) == ("3.13", {"app": "2.0"})


def test_a_plan_avoids_an_sdist_that_cannot_be_built(publish, publish_sdist):
    publish_sdist("app", {"app/__init__.py": "", "setup.py": "import imp"})
    publish("app", "1.1")
    assert versions(fix("app==1.0").plans[0]) == {"app": "1.1"}


def test_constraints(dropped):
    Path("requirements.txt").write_text("app==1.0")
    found = compat.constraints("requirements.txt", **SYSTEM)
    assert [(x.name, str(x.specifier), x.code) for x in found.limits] == [
        ("lib", "<=1.0", "app/missing-name")
    ]
    assert found.left == ()
    assert compat.constraints("requirements.txt", quick=True, **SYSTEM).limits == ()
    Path("requirements.txt").write_text("app==1.0\nlib>=2")
    found = compat.constraints("requirements.txt", **SYSTEM)
    assert found.limits == () and "app/missing-name" in found.left[0]


def test_the_pins_tell_the_python_and_the_day(framework):
    (plan,) = fix("frame==1.0", code="import frame\nframe.session()").plans
    assert (plan.label, str(plan.new_python), plan.day) == ("as-written", "3.7", "2019-01-01")
    assert versions(plan) == {"frame": "1.0", "lib": "0.9"}
    assert "3.7" in plan.commands[0] and "--no-deps frame==1.0 lib==0.9" in plan.commands[-1]


def test_the_day_is_that_of_the_last_commit_to_the_code(framework):
    commit("2019-07-01", "main.py")
    commit("2024-01-01", "README.md")
    plan = fix("frame", code="import frame\nframe.session()").plans[0]
    assert (plan.day, versions(plan)) == ("2019-07-01", {"frame": "1.1", "lib": "1.0"})


def test_with_no_date_the_code_tells_the_day(framework):
    plan = fix("frame>=1", code="import frame\nframe.session()").plans[0]
    assert (plan.label, str(plan.new_python)) == ("as-written", "3.7")
    assert versions(plan) == {"frame": "1.1", "lib": "1.0"}


@pytest.mark.parametrize(("route", "first"), [("auto", "as-written"), ("smallest", "smallest")])
def test_which_plan_comes_first(dropped, route, first):
    plans = fix("app==1.0", code="import app", route=route).plans
    assert plans[0].label == first and {"smallest", "as-written"} <= {p.label for p in plans}


def test_an_old_project_that_passes_has_nothing_to_do(dropped):
    outcome = fix("lib==1.0", code="import lib", route="auto")
    assert outcome.kind == "nothing-to-do"
    assert [other.plan.label for other in outcome.alternatives] == ["as-written"]


def test_a_fault_of_the_day_itself_is_mended(dropped):
    commit("2023-06-01", "main.py")
    plan = fix("app==1.0", code="import app", route="as-written").plans[0]
    assert (plan.day, versions(plan)) == ("2023-06-01", {"app": "1.0", "lib": "1.0"})


def test_pins_that_quarrel_or_are_on_no_index(publish):
    publish("lib", "2.0", day="2019-01-01")
    publish("app", "1.0", "", ["lib<2"], day="2019-01-01")
    lines = "app==1.0", "lib==2.0", "pkg-resources==0.0.0"
    plan = fix(*lines, code="import app", route="as-written").plans[0]
    assert versions(plan) == {"app": "1.0", "lib": "2.0"}
    assert [warning.code for warning in plan.warnings] == ["declared/conflict"]
    assert "--no-deps" in plan.commands[-1]


def test_with_no_file_only_well_known_distributions_are_added(index, publish, run_compat):
    index.add("pyyaml", "5.1", files={"yaml/__init__.py": ""}, day="2019-03-01")
    index.add("pyyaml", "6.0", files={"yaml/__init__.py": ""}, day="2021-10-01")
    publish("yaml", "1.0", day="2018-01-01")
    publish("rare", "1.0", day="2018-01-01")
    commit("2020-01-01", "main.py")
    (plan,) = fix(code="import yaml\nimport rare", source=".").plans
    assert versions(plan) == {"pyyaml": "5.1"}
    assert "still fails" in plan.notes[0] and "--want" in plan.notes[1]
    done = run_compat("fix", ".", "--code=.", "--want=rare", "--write", cwd=Path.cwd())
    assert done.returncode == 0, done.stderr
    assert {"pyyaml==5.1", "rare==1.0"} <= {*Path("requirements.txt").read_text().split()}


def test_the_route_needs_a_file_and_the_network(dropped):
    with pytest.raises(compat.CompatError, match="--route as-written is for a file"):
        fix("app", route="as-written", offline=True)


def test_a_pin_outranks_what_a_dependency_requires_as_it_once_did(publish):
    publish("lib", "2.0", day="2019-01-01")
    publish("middle", "1.0", "", ["lib<2"], day="2019-01-01")
    publish("app", "1.0", "", ["middle"], day="2019-01-01")
    plan = fix("app==1.0", "lib==2.0", code="import app", route="as-written").plans[0]
    assert versions(plan) == {"app": "1.0", "lib": "2.0", "middle": "1.0"}


def test_pins_that_never_went_together_become_caps(publish):
    for version in ("1.0", "2.0"):
        publish("lib", version, day="2019-01-01")
        publish("app", version, "", [f"lib=={version}"], day="2019-01-01")
    publish("other", "1.0", "", ["lib<2"], day="2019-01-01")
    plan = fix("app==2.0", "other", code="import app", route="as-written").plans[0]
    assert versions(plan) == {"app": "1.0", "lib": "1.0", "other": "1.0"}


def test_a_release_that_was_yanked_since_is_the_last_resort(publish):
    publish("lib", "1.0", day="2019-01-01", yanked=True)
    publish("app", "1.0", "", ["lib"], day="2019-01-01")
    plan = fix("app==1.0", code="import app", route="as-written").plans[0]
    assert versions(plan) == {"app": "1.0", "lib": "1.0"}


def test_the_day_moves_on_to_releases_that_the_index_still_has(publish):
    publish("lib", "3.0", day="2021-03-04")
    publish("app", "1.0", "", ["lib"], day="2019-01-01")
    plan = fix("app==1.0", code="import app", route="as-written").plans[0]
    assert (plan.day, versions(plan)) == ("2021-03-04", {"app": "1.0", "lib": "3.0"})


def test_an_old_sdist_is_built_beside_the_packages_that_it_needs(publish, publish_sdist):
    publish("numpy", "1.0", day="2019-01-01")
    publish_sdist("app", {"app/__init__.py": "", "setup.py": "import numpy"})
    plan = fix("app==1.0", "numpy", code="import app", route="as-written").plans[0]
    assert plan.commands[-1].endswith("--no-build-isolation --no-deps app==1.0")
    assert "app==" not in plan.commands[1]


def test_lines_that_still_fail_weigh_less_than_a_package_that_is_lacking(publish):
    publish("numpy", "1.0", day="2019-01-01")
    publish("lib", "1.0", day="2019-01-01")
    plan = fix("lib==1.0", code="import numpy\nnumpy.a\nnumpy.b", route="as-written").plans[0]
    assert "numpy" in versions(plan) and len(plan.notes) == 2


def test_a_freeze_that_names_no_python_is_planned_from_the_active_one(framework, publish):
    names = ["six", "idna", "certifi", "pytz", "a", "b"]
    for name in names:
        publish(name, "1.0", day="2018-01-01")
    lines = "frame==1.0", "lib==0.9", *(f"{name}==1.0" for name in names)
    plan = fix(*lines, code="import frame", route="auto", python_version=()).plans[0]
    assert (plan.label, str(plan.new_python)) == ("as-written", "3.7")


@pytest.mark.parametrize(("lines", "added"), [(["keras"], True), (["keras", "theano"], False)])
def test_a_package_gets_its_default_backend(publish, lines, added):
    for name in ("keras", "tensorflow", "theano"):
        publish(name, "1.0", day="2019-01-01")
    commit("2020-01-01", "main.py")
    plan = fix(*lines, code="import keras", route="as-written").plans[0]
    assert ("tensorflow" in versions(plan)) == added


def test_only_an_sdist_with_unknown_requirements_is_left_to_the_resolver(index, publish):
    publish("lib", "1.0", day="2019-01-01")
    members = {"PKG-INFO": b"Name: app\n", "app.py": b""}
    index.add_file("app", "app-1.0.tar.gz", sdist("app-1.0", members), day="2019-01-01")
    plan = fix("app==1.0", "lib==1.0", code="import app", route="as-written").plans[0]
    assert "--no-deps lib==1.0" in plan.commands[-2]
    assert plan.commands[-1].endswith("install app==1.0")
