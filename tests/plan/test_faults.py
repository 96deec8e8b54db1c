"""Faults that no rule knows, which only the packages' own files show."""

import sys

import pytest

from compat.api.candidates import CandidateFiles
from compat.plan.engine import OutOfTime
from compat.plan.learning import Learner
from compat.plan.search import Search

USES_OLD = {"user/__init__.py": "from lib import old\n"}
USES_NEW = {"user/__init__.py": "from lib import new\n"}


def lib(*names):
    return {"lib/__init__.py": "".join(f"{name} = 1\n" for name in names)}


def first_moves(outcome):
    return {c.name: c.new and str(c.new.version) for c in outcome.plans[0].changes}


@pytest.fixture
def history(index):
    """lib gains `new` in 1.2 and loses `old` in 1.4. user follows in 2.2."""
    for minor in range(7):
        names = ["old"] * (minor < 4) + ["new"] * (minor >= 2)
        for patch in range(2):
            day = f"{2018 + minor}-0{patch + 1}-01"
            index.add("lib", f"1.{minor}.{patch}", files=lib(*names), day=day)
    for version, day in (("1.0", "2018-06-01"), ("1.0.1", "2018-07-01"), ("2.1", "2022-06-01")):
        index.add("user", version, ["lib"], USES_OLD, day=day)
    for version, day in (("2.2", "2023-06-01"), ("3.0", "2024-06-01")):
        index.add("user", version, ["lib"], USES_NEW, day=day)
    return index


def test_the_provider_goes_back_to_where_the_name_existed(fix, env, history):
    env.add("user", "1.0", ["lib"], USES_OLD)
    env.add("lib", "1.6.1", files=lib("new"))
    outcome = fix(keep="user")
    assert first_moves(outcome) == {"lib": "1.3.1"}
    assert "lib.old" in outcome.plans[0].changes[0].why


def test_the_consumer_goes_on_until_its_files_are_clean(fix, env, history):
    env.add("user", "1.0", ["lib"], USES_OLD)
    env.add("lib", "1.6.1", files=lib("new"))
    assert first_moves(fix(keep="lib")) == {"user": "2.2"}
    assert not any("user-1.0.1" in path and path.endswith(".whl") for path in history.asked)


def test_a_provider_that_is_too_old_goes_forward(fix, env, history):
    env.add("user", "3.0", ["lib"], USES_NEW)
    env.add("lib", "1.0.0", files=lib("old"))
    assert first_moves(fix(keep="user")) == {"lib": "1.2.0"}


def test_a_cure_that_uncovers_the_next_fault_is_not_printed(fix, env, history):
    env.add("user", "1.0", ["lib"], USES_OLD)
    env.add("other", "1.0", ["lib"], {"other/__init__.py": "from lib import newest\n"})
    env.add("lib", "1.6.1", files=lib("new", "newest"))
    assert first_moves(fix(keep="other")) == {"user": "2.2"}
    assert fix(keep=["user", "other"]).kind == "impossible"


def test_the_users_own_code_counts(fix, env, history, tmp_path):
    env.add("lib", "1.6.1", files=lib("new"))
    (tmp_path / "train.py").write_text("from lib import old\n")
    assert first_moves(fix(code=str(tmp_path / "train.py"))) == {"lib": "1.3.1"}


def test_no_package_is_added_on_the_strength_of_a_modules_name(fix, env, history):
    env.add("user", "9.0", files=USES_OLD)
    assert all("lib" not in plan.after.packages for plan in fix(keep="user").plans)
    assert first_moves(fix(keep="user", want="lib")) == {"lib": "1.3.1"}


def test_a_leftover_that_wrote_over_a_library_goes_and_the_library_is_installed_anew(
    fix, env, index
):
    needs = ["nvidia-nccl-cu13==2.0"]
    for name, version, requires in (
        ("user", "1.0", needs),
        ("nvidia-nccl-cu13", "2.0", []),
        ("nvidia-nccl-cu12", "1.0", []),
    ):
        index.add(name, version, requires)
    env.add("user", "1.0", needs, USES_NEW)
    env.add("nvidia-nccl-cu12", "1.0", files=lib("old"))
    env.add("nvidia-nccl-cu13", "2.0", files=lib("new"))
    (env.site / "lib/__init__.py").write_text("old = 1\n")
    outcome = fix()
    assert first_moves(outcome) == {"nvidia-nccl-cu13": "2.0", "nvidia-nccl-cu12": None}
    assert "--reinstall" in outcome.plans[0].commands[-1]


def test_a_name_that_no_release_has_is_not_sought_patch_by_patch(fix, env, index, tmp_path):
    for minor in range(6):
        for patch in range(4):
            index.add(
                "lib", f"1.{minor}.{patch}", files=lib("new"), day=f"202{minor}-0{patch + 1}-01"
            )
    env.add("lib", "1.5.3", files=lib("new"))
    (tmp_path / "train.py").write_text("from lib import old\n")
    outcome = fix(code=str(tmp_path / "train.py"))
    assert outcome.kind == "impossible"
    assert any("lib.old" in reason and "assumed" in reason for reason in outcome.reasons)


def test_a_name_that_only_one_old_minor_version_has_is_found(fix, env, index, tmp_path):
    for minor in range(9):
        files = lib("old" if minor == 2 else "new")
        index.add("lib", f"1.{minor}", files=files, day=f"201{minor}-01-01")
    env.add("lib", "1.8", files=lib("new"))
    (tmp_path / "train.py").write_text("from lib import old\n")
    assert first_moves(fix(code=str(tmp_path / "train.py"))) == {"lib": "1.2"}


def test_compiled_packages_move_to_another_python(fix, env, index):
    own, other = sys.version_info.minor, 12 if sys.version_info.minor == 13 else 13
    for minor in own, other:
        index.add("native", "1.0", tag=f"cp3{minor}-cp3{minor}-any")
    env.add("native", "1.0", files={"native/__init__.py": ""}, tag=f"cp3{own}-cp3{own}-any")
    assert fix(want=f"python==3.{other}").kind == "plan"


def test_the_projects_offline_setting_keeps_a_plan_from_the_index(
    fix, env, history, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    env.add("user", "1.0", ["lib"], USES_OLD)
    env.add("lib", "1.6.1", files=lib("new"))
    (tmp_path / "pyproject.toml").write_text("[tool.compat]\noffline = true\n")
    assert not fix().plans
    (tmp_path / "pyproject.toml").unlink()
    assert fix().plans


def test_a_later_upgrade_in_a_dockerfile_is_pinned_too(history, run_compat, tmp_path):
    commands = "RUN pip install user==1.0 lib==1.3.1\nRUN pip install -U lib\n"
    (file := tmp_path / "Dockerfile").write_text(f"FROM python:3.11-slim\n{commands}")
    assert run_compat("check", "Dockerfile").returncode == 1
    assert run_compat("fix", "Dockerfile", "--keep", "user", "--write").returncode == 0
    assert file.read_text().endswith("RUN pip install -U lib==1.3.1\n")


def test_a_plan_that_works_is_kept_if_time_runs_out_in_looking_for_a_better(
    fix, env, index, monkeypatch
):
    calling = {"user/__init__.py": "import other\ndef run():\n    other.start(fast=True)\n"}
    index.add("other", "1.0", files={"other/__init__.py": "def start(): pass"})
    index.add("user", "2.0", ["other"], calling)
    env.add("lib", "1.0", files=lib("new"))
    env.add("user", "1.0", ["lib"], USES_OLD)
    learned = []

    def learn(self, constraint, state):
        learned.append(constraint.code)
        if constraint.origin == "calls":
            raise OutOfTime
        self.forbid(constraint, state)

    monkeypatch.setattr(Learner, "learn", learn)
    assert first_moves(fix())["user"] == "2.0" and "user/call-arguments" in learned


def test_nor_is_it_sought_in_another_distribution_of_the_same_code(
    fix, env, index, tmp_path, monkeypatch
):
    monkeypatch.setenv("COMPAT_NO_RULES", "1")
    files = {"tensorflow/__init__.py": ""}
    for minor in range(14):
        for name in "tensorflow", "tensorflow-cpu":
            index.add(name, f"2.{minor}.0", files=files, day=f"20{10 + minor}-01-01")
    env.add("tensorflow", "2.13.0", files=files)
    (tmp_path / "train.py").write_text("from tensorflow import placeholder\n")
    solve, scanned = Search.solve, []

    def with_the_family(self, forward=None):
        self.offer_family("tensorflow")
        return solve(self, forward)

    monkeypatch.setattr(Search, "solve", with_the_family)
    monkeypatch.setattr(CandidateFiles, "evidence", lambda *arguments: scanned.append(arguments))
    assert fix(code=str(tmp_path / "train.py"), keep="python").kind == "impossible"
    assert not scanned
