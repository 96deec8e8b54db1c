"""Faults that no rule knows, which only the packages' own files show."""

import pytest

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
