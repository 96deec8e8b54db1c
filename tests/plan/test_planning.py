import json

import pytest

from compat.model.errors import CompatError

LINUX = {"python_version": "3.11", "platform": "linux-x86_64"}


def moves(plan):
    return {c.name: c.new and str(c.new.version) for c in plan.changes}


@pytest.fixture
def broken(env, quarrel):
    env.add("alpha", "1.0", ["beta"])
    env.add("beta", "2.0")
    return env


def test_the_smallest_change_and_the_way_forward(fix, broken):
    smallest, forward = fix().plans
    assert (moves(smallest), moves(forward)) == ({"beta": "1.1"}, {"alpha": "4.0"})
    [change] = smallest.changes
    assert change.major
    assert change.why == "alpha 1.0 was built for an older beta 2.0"
    assert moves(fix(route="forward").plans[0]) == {"alpha": "4.0"}


def test_keeping_one_moves_the_other_no_further_than_needed(fix, broken):
    assert moves(fix(keep="beta").plans[0]) == {"alpha": "3.0"}


def test_keeping_both_is_impossible_and_each_way_out_is_planned(fix, broken):
    outcome = fix(keep=["alpha", "beta"])
    assert outcome.reasons == (
        "You keep alpha 1.0 and beta 2.0.",
        "alpha 1.0 was built for an older beta 2.0 [alpha/old-build].",
    )
    assert {a.text: a.plan and moves(a.plan) for a in outcome.alternatives} == {
        "without --keep alpha": {"alpha": "3.0"},
        "without --keep beta": {"beta": "1.1"},
        "rebuild alpha": None,
    }


def test_a_healthy_environment_asks_no_index(fix, env, index):
    env.add("beta", "2.0")
    assert (fix().kind, index.asked) == ("nothing-to-do", [])


def test_an_ignored_finding_needs_no_cure(fix, broken):
    assert fix(ignore="alpha/*").kind == "nothing-to-do"


def test_a_failed_fetch_is_undecided(fix, broken, index, monkeypatch):
    monkeypatch.setenv("PIP_RETRIES", "0")
    index.faults["/simple/alpha"] = [500] * 9
    outcome = fix(keep="beta")
    assert outcome.kind == "undecided"
    assert "HTTP 500" in outcome.reasons[0]
    assert moves(fix().plans[0]) == {"beta": "1.1"}


def test_offline_plans_from_the_cache_or_the_matrix(fix, broken, index, rules):
    assert fix(offline=True, quick=True).kind == "undecided"
    (rules / "releases").mkdir()
    row = '"1.0" = { date = "2024-01-01", wheels = { any = "py3" }, requires = [] }\n'
    (rules / "releases/beta.toml").write_text(row)
    assert (moves(fix(offline=True).plans[0]), index.asked) == ({"beta": "1.0"}, [])
    fix()
    assert moves(fix(offline=True).plans[0]) == {"beta": "1.1"}


def test_yanked_and_pre_releases_are_a_last_resort(fix, broken, index):
    index.add("beta", "1.2", yanked=True)
    index.add("beta", "1.3rc1")
    assert moves(fix().plans[0]) == {"beta": "1.1"}
    plan = fix(want="beta>1.1,<2").plans[0]
    assert (moves(plan), plan.notes) == ({"beta": "1.3rc1"}, ("beta 1.3rc1 is a pre-release",))


def test_additions_follow_markers_and_extras_and_are_the_newest(fix, env, index):
    env.add("gamma", "1.0")
    index.add("gamma", "2.0", ["delta[fast]", "absent; python_version < '3'"])
    index.add("delta", "0.1")
    index.add("delta", "5.0", ["epsilon; extra == 'fast'", "absent; extra == 'slow'"])
    index.add("epsilon", "1.0")
    plan = fix(want="gamma>=2").plans[0]
    assert {c.name: (str(c.new.version), c.why) for c in plan.changes} == {
        "gamma": ("2.0", "you want gamma>=2"),
        "delta": ("5.0", "gamma 2.0 requires delta"),
        "epsilon": ("1.0", "delta 5.0 requires epsilon"),
    }


def test_an_older_release_inherits_the_cap(fix, env, quarrel):
    env.add("gamma", "2.0", ["beta<2"])
    env.add("beta", "1.0")
    quarrel.add("gamma", "1.0", ["beta"])
    outcome = fix(want="beta>=2")
    assert outcome.kind == "impossible"
    assert "gamma 2.0 requires beta<2" in outcome.reasons[1]


def test_what_is_in_the_way_goes_and_what_is_merely_unneeded_stays(fix, env, index):
    env.add("top", "1.0", ["old-engine", "helper"])
    env.add("old-engine", "1.0", ["beta<2"])
    env.add("helper", "1.0")
    env.add("beta", "1.0")
    index.add("top", "2.0", ["beta"])
    index.add("beta", "2.0")
    plan = fix(want="beta>=2").plans[0]
    assert moves(plan) == {"top": "2.0", "beta": "2.0", "old-engine": None}
    assert plan.unneeded == ("helper",)
    assert "uninstall" in plan.commands[0]


def test_an_editable_install_is_never_replaced(fix, broken):
    (broken.site / "alpha-1.0.dist-info/direct_url.json").write_text('{"editable": true}')
    outcome = fix(keep="beta")
    assert outcome.kind == "impossible"
    assert "editable" in outcome.reasons[0]


def test_pips_own_constraint_file_binds(fix, broken, tmp_path, monkeypatch):
    (tmp_path / "limits.txt").write_text("beta!=1.1  # broken\n")
    monkeypatch.setenv("PIP_CONSTRAINT", str(tmp_path / "limits.txt"))
    assert moves(fix(keep="alpha").plans[0]) == {"beta": "1.0"}


@pytest.fixture
def native(index, tmp_path):
    index.add("gamma", "1.0", tag="cp311-cp311-manylinux2014_x86_64")
    index.add("gamma", "2.0", tag="cp312-cp312-manylinux2014_x86_64")
    (path := tmp_path / "requirements.txt").write_text("gamma==1.0\n")
    return path


def test_another_python_moves_what_has_no_wheel_for_it(fix, native):
    plan = fix(native, want="python>=3.12", **LINUX).plans[0]
    assert (str(plan.new_python), moves(plan)) == ("3.12", {"gamma": "2.0"})
    assert plan.commands[0] == "python3.12 -m venv .venv-3.12"
    outcome = fix(native, want="python==3.12", keep="gamma", **LINUX)
    assert outcome.reasons[1] == "gamma 1.0 has no wheel for Python 3.12 on linux-x86_64."


def test_the_nearest_possible_thing_may_be_another_python(fix, native):
    outcome = fix(native, want="gamma>=2", **LINUX)
    assert outcome.reasons[1] == "For Python 3.11 on linux-x86_64 there is only gamma 1.0."
    assert [other.text for other in outcome.alternatives] == ["with Python 3.12"]


def test_pins_that_no_installer_can_resolve(fix, quarrel, tmp_path):
    quarrel.add("gamma", "1.0", ["beta<2"])
    quarrel.add("gamma", "2.0", ["beta"])
    quarrel.add("delta", "1.0", ["beta>=2"])
    (path := tmp_path / "requirements.txt").write_text("gamma==1.0\ndelta\n")
    plan = fix(path, **LINUX).plans[0]
    assert moves(plan) == {"gamma": "2.0", "delta": "1.0", "beta": "2.0"}


def test_torch_and_torchvision_move_together_with_no_index_at_all(fix, tmp_path, index):
    (path := tmp_path / "requirements.txt").write_text("torch==2.9.1\ntorchvision==0.24.1\n")
    plan = fix(path, gpu="T4", driver="470.82.01", offline=True, **LINUX).plans[0]
    assert moves(plan) == {"torch": "2.7.1+cu118", "torchvision": "0.22.1+cu118"}
    assert f"--index-url {plan.changes[0].index} torch==2.7.1+cu118" in plan.commands[0]


def test_a_release_older_than_a_rules_range_is_no_cure(fix, env, index, rules):
    rule = rules / "rules/alpha/old-build.toml"
    rule.write_text(rule.read_text().replace('"<3"', '">=2,<3"'))
    for version in ("1.9", "2.0", "2.1", "2.2", "3.0"):
        index.add("alpha", version, ["beta"])
    index.add("beta", "2.0")
    env.add("alpha", "2.0", ["beta"])
    env.add("beta", "2.0")
    assert moves(fix().plans[0]) == {"alpha": "3.0"}


def test_going_further_back_is_no_way_forward(fix, env, index):
    index.add("app", "0.1")
    index.add("app", "1.0", ["lib<2"])
    index.add("app", "2.0", ["lib<2", "base>=2"])
    for version in ("1.0", "2.0"):
        index.add("lib", version)
    env.add("app", "2.0", ["lib<2", "base>=2"])
    env.add("lib", "2.0")
    env.add("base", "1.0")
    outcome = fix(keep="base", want=["app>=0.1"], route="forward")
    assert [plan.label for plan in outcome.plans] == ["smallest"]


def test_no_route_cures_another_makers_build_with_a_cpu_build(fix, tmp_path):
    (path := tmp_path / "requirements.txt").write_text("torch==2.5.1\n")
    plans = fix(path, gpu="7900xtx", offline=True, **LINUX).plans
    assert plans
    assert all("+rocm" in moves(plan)["torch"] for plan in plans)


def test_a_cuda_build_under_another_name_takes_the_place(fix, tmp_path):
    (path := tmp_path / "requirements.txt").write_text("mxnet==1.9.1\nnumpy==1.23.5\n")
    machine = {"gpu": "A100", "driver": "535.104.05", "cuda": "11.2", "need": "gpu"}
    plan = fix(path, offline=True, **machine, **LINUX).plans[0]
    assert moves(plan) == {"mxnet-cu112": "1.9.1", "mxnet": None}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"want": "not a requirement"}, "--want not a requirement"),
        ({"want": "python<2"}, "no Python 3"),
        ({"keep": "absent"}, "no such package"),
    ],
)
def test_bad_wishes_are_refused(fix, options, cause):
    with pytest.raises(CompatError, match=cause):
        fix(**options)


def test_the_command_prints_the_contract_and_its_exit_status(run_compat, broken, rules):
    command = ("fix", "--python", broken.python, "--matrix", rules, "--output-format")
    done = run_compat(*command, "json")
    plan = json.loads(done.stdout)["plans"][0]
    assert (done.returncode, plan["label"]) == (0, "smallest")
    assert {"name": "beta", "from": "2.0", "to": "1.1"}.items() <= plan["changes"][0].items()
    assert plan["commands"][0].endswith("--no-deps beta==1.1")
    assert r"| beta | 2.0 -\> 1.1 (major) |" in run_compat(*command, "markdown").stdout
    done = run_compat(*command, "text", "--keep", "alpha", "--keep", "beta")
    assert done.returncode == 1
    assert "1. without --keep" in done.stdout
