"""From a failing install to a ledger entry, with real venvs."""

import os
import socket

import pytest

from compat.knowledge import ledger
from compat.knowledge.matrix import Matrix
from compat.knowledge.rules import load_rule
from scripts import find_boundary, sandbox, venvs, witness


@pytest.fixture
def rule(python, tmp_path):
    arguments = ["app==0.2", "base==2.1", f"--python={python}", "--run=import app"]
    assert find_boundary.main([*arguments, "--write=old", f"--matrix={tmp_path}"]) == 0
    return tmp_path / "rules/app/old.toml"


def rerun(rule, old="", new="", *flags):
    rule.write_text(rule.read_text().replace(old, new))
    status = witness.main([f"--matrix={rule.parents[2]}", *flags])
    return status, ledger.read(rule.parents[2] / "ledger.toml").get("app/old", {})


def test_the_draft_is_bounded_on_every_side_and_reproduced(rule, tmp_path):
    drafted = load_rule(rule)
    assert [str(c.versions) for c in drafted.packages] == ["<0.4,>=0.2", ">=2.0"]
    assert drafted.symptoms == ("cannot import name 'old' from 'base'",)
    assert set(drafted.witnesses[0].passes) == {
        ("app==0.1", "base==2.0"),
        ("app==0.4", "base==2.0"),
        ("app==0.2", "base==1.1"),
    }
    assert Matrix([tmp_path]).reproduced("app/old")


@pytest.mark.parametrize(
    ("old", "new"),
    [("app==0.4", "app==0.3"), ("app==0.3", "app==0.4"), ("name 'old'", "name 'other'")],
    ids=["a pass fails", "a failure passes", "another symptom"],
)
def test_a_contradiction_fails_the_run_and_leaves_the_ledger(rule, old, new):
    assert rerun(rule, old, new) == (1, {})


def test_a_missing_release_is_no_contradiction(rule):
    status, entry = rerun(rule, "app==0.4", "app==9")
    assert (status, entry["status"]) == (0, "could-not-run")


def test_the_digest_follows_the_claim_and_not_the_wording(rule):
    digest = rerun(rule)[1]["digest"]
    assert rerun(rule, "does not work with", "breaks with")[1]["digest"] == digest
    assert rerun(rule, "<0.4", "<0.5", "--stale")[1]["digest"] != digest


def test_each_rule_is_in_one_shard(rule, capsys):
    capsys.readouterr()
    for shard in ("1/3", "2/3", "3/3"):
        rerun(rule, "", "", f"--shard={shard}")
    assert capsys.readouterr().out == "app/old: reproduced\n"


def test_an_environment_that_works_is_refused(python, capsys):
    with pytest.raises(SystemExit):
        find_boundary.main(["app==0.4", "base==2.1", f"--python={python}", "--run=import app"])
    assert "does not show the fault: it passes" in capsys.readouterr().err


def test_a_reused_venv_holds_only_what_was_asked_for(python):
    with sandbox.borrow(python, {"app": "0.2", "base": "1.0"}) as venv:
        assert venv.run("import app").status == 0
        with sandbox.borrow(python, {}) as other:
            assert other.path != venv.path
    with sandbox.borrow(python, {"base": "2.0"}) as venv:
        assert venv.run("import app").error == "ModuleNotFoundError: No module named 'app'"
        assert f"(/venv{os.sep}" in venv.run("from base import old").error


def test_code_runs_with_no_network(python):
    if not venvs.without_network():
        pytest.skip("needs `unshare --net`")
    with socket.create_server(("127.0.0.1", 0)) as server, sandbox.borrow(python, {}) as venv:
        connect = f"import socket; socket.create_connection({server.getsockname()})"
        assert "unreachable" in venv.run(connect).error


def test_bytecode_comes_back_with_its_own_source_only(python):
    probe = "import importlib.util as u, os; assert os.path.exists(u.find_spec('base').cached)"
    for version in ("1.0", "2.0"):
        with sandbox.borrow(python, {"base": version}) as venv:
            venv.run("import base")
    with sandbox.borrow(python, {"base": "1.1"}) as venv:
        assert venv.run(probe + "; from base import old").status == 0


def test_deferring_claims_nothing_and_undoes_nothing(rule):
    assert rerun(rule, "", "", "--defer=no time")[1]["status"] == "reproduced"
    assert rerun(rule, "<0.4", "<0.5", "--defer=no time")[1]["status"] == "could-not-run"
