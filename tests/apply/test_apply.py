import json
import shutil
import signal
import sys
from dataclasses import replace

import pytest

from compat.api import applying
from compat.api.fixing import fix_all
from compat.api.options import FixOptions, TargetOptions
from compat.apply.environment import refuse_unsafe
from compat.apply.journal import Journal
from compat.model.errors import CompatError
from tests.apply.state import tree, versions
from tests.conftest import QUOTE


class Dead(BaseException):
    """Stands for a kill."""


@pytest.fixture
def user(env, rules):
    """Applies and undoes in this process, and keeps what was said and asked."""

    class User:
        def __init__(self):
            self.said, self.answer, self.hear = [], True, lambda text: None
            self.options = TargetOptions(python=env.python, matrix=[str(rules)])
            self.itself = applying.User(self.say, self.agrees)

        def say(self, text):
            self.said.append(text)
            self.hear(text)

        def agrees(self, question):
            self.said.append(question)
            return self.answer

        def apply(self, meanwhile=lambda: None, **asked):
            with applying.applying(self.options, self.itself) as journal:
                [planned] = fix_all([], self.options, FixOptions(**asked))
                meanwhile()
                if planned.outcome.plans:
                    applying.apply(planned, journal, self.itself)

        def undo(self):
            self.said.clear()
            applying.undo_last(self.options, self.itself)
            return "\n".join(self.said)

    return User()


@pytest.fixture
def cut_short(broken, user, monkeypatch):
    """The environment before an apply that was killed once its installer had run."""

    def die(*arguments):
        raise Dead

    before = tree(broken)
    with monkeypatch.context() as patch, pytest.raises(Dead):
        patch.setattr(Journal, "settle", die)
        user.apply()
    assert versions(broken.path)["beta"] == "1.1"
    return before


def test_apply_asks_first_and_undo_needs_no_index(compat_fix, broken, index):
    before, python = tree(broken), ("--python", broken.python)
    assert "add --yes" in compat_fix(*python, "--apply", stdin="y\n", status=2).stderr
    assert "compat fix --undo --python" in compat_fix(*python, "--apply", "--yes").stderr
    assert (broken.path / "compat-before.txt").read_text() == "alpha==1.0\nbeta==2.0\n"
    assert versions(broken.path) == {"alpha": "1.0", "beta": "1.1"}
    index.asked.clear()
    assert "add --yes" in compat_fix(*python, "--undo", stdin="y\n", status=2).stderr
    assert "put back beta 2.0 in place of 1.1" in compat_fix(*python, "--undo", "--yes").stderr
    assert (tree(broken), index.asked) == (before, [])
    assert "no --apply to undo" in compat_fix(*python, "--undo", "--yes").stderr


def test_only_the_replaced_files_are_kept(broken, user):
    user.apply()
    kept = {path.parent.name for path in (broken.path / ".compat-undo/last/files").rglob("*.py")}
    assert kept == {"beta"}


def test_a_failed_install_puts_back_what_was_removed(user, env, index):
    env.add("top", "1.0", ["engine"])
    env.add("engine", "1.0", ["absent"], {"engine/__init__.py": "x = 1"})
    filename, before = index.add("top", "2.0"), tree(env)
    with pytest.raises(CompatError, match="the install failed, and was undone"):
        user.apply(meanwhile=lambda: index.blobs.pop(filename))
    assert any("- engine" in text for text in user.said)
    assert tree(env) == before


def test_an_install_that_its_settings_turn_aside_is_undone(broken, user, monkeypatch, tmp_path):
    (tmp_path / "overrides.txt").write_text("beta==1.0")
    before = tree(broken)
    with pytest.raises(CompatError, match="left beta at"):
        user.apply(lambda: monkeypatch.setenv("UV_OVERRIDE", str(tmp_path / "overrides.txt")))
    assert tree(broken) == before


def test_a_failed_apply_leaves_the_last_one_to_be_undone(broken, user, index):
    before = tree(broken)
    user.apply()
    filename = index.add("delta", "1.0")
    with pytest.raises(CompatError):
        user.apply(meanwhile=lambda: index.blobs.pop(filename), want=["delta"])
    user.undo()
    assert tree(broken) == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_install_is_undone(broken, user, number):
    before = tree(broken)
    user.hear = lambda text: "+ beta" in text and signal.raise_signal(number)
    with pytest.raises(KeyboardInterrupt):
        user.apply()
    assert tree(broken) == before


def test_a_plan_for_an_environment_that_has_changed_is_refused(broken, user):
    with pytest.raises(CompatError, match="alpha has changed since the plan was made"):
        user.apply(meanwhile=lambda: shutil.rmtree(broken.site / "alpha-1.0.dist-info"))


def test_check_and_fix_name_an_apply_that_was_cut_short(cut_short, broken, run_compat, fix):
    report = json.loads(
        run_compat("check", "--python", broken.python, "--output-format", "json").stdout
    )
    assert [(f["code"], f["severity"]) for f in report["findings"]] == [
        ("files/apply-cut-short", "warning")
    ]
    assert "--undo" in fix().reasons[0]


def test_the_next_apply_shows_the_difference_and_asks(cut_short, broken, user):
    broken.add("later", "1.0", files={"later.py": ""})
    user.answer, present = False, tree(broken)
    user.apply()
    assert "  put back beta 2.0 in place of 1.1" in user.said
    assert "Kept, since they changed after that apply: later 1.0." in user.said
    assert tree(broken) == present
    user.answer = True
    user.undo()
    assert versions(broken.path) == {"alpha": "1.0", "beta": "2.0", "later": "1.0"}


def test_what_was_replaced_or_removed_since_is_left_so(cut_short, broken, user):
    for folder in ("alpha", "alpha-1.0.dist-info", "beta", "beta-1.1.dist-info"):
        shutil.rmtree(broken.site / folder)
    broken.add("beta", "1.0", files={"beta/__init__.py": "mine = 1"})
    present = tree(broken)
    assert "nothing to undo" in user.undo()
    assert tree(broken) == present


def test_an_addition_that_a_later_package_needs_stays(broken, user, index):
    index.add("delta", "1.0")
    user.apply(want=["delta"])
    broken.add("later", "1.0", ["delta"])
    user.undo()
    assert versions(broken.path) == {"alpha": "1.0", "beta": "2.0", "delta": "1.0", "later": "1.0"}


def test_files_outside_site_packages_come_back(broken, user):
    (broken.path / "share").mkdir()
    (broken.path / "share/beta.json").write_text("{}")
    with open(broken.site / "beta-2.0.dist-info/RECORD", "a") as record:
        record.write(f"{broken.listed('share/beta.json')},,\n")
    user.apply()
    assert not (broken.path / "share/beta.json").exists()
    user.undo()
    assert (broken.path / "share/beta.json").read_text() == "{}"


@pytest.mark.parametrize(
    ("damaged", "content", "cause"),
    [
        ("files/**/beta/new.py", None, "missing or altered"),
        ("files/**/beta/new.py", "longer", "missing or altered"),
        ("record.json", '{"compat_undo": 1', "is damaged"),
        ("record.json", '{"compat_undo": 2}', "a later compat"),
    ],
)
def test_nothing_is_put_back_from_a_damaged_copy(cut_short, broken, user, damaged, content, cause):
    [path], present = (broken.path / ".compat-undo/running").glob(damaged), tree(broken)
    path.write_text(content) if content else path.unlink()
    with pytest.raises(CompatError, match=cause):
        user.undo()
    assert tree(broken) == present


def test_a_copy_without_a_record_is_undone_too(broken, user):
    before, copy = tree(broken), broken.path / ".compat-saved"
    shutil.copytree(broken.site, copy / broken.site.relative_to(broken.path))
    (copy / "whole").touch()
    for folder in ("beta", "beta-2.0.dist-info"):
        shutil.rmtree(broken.site / folder)
    broken.add("beta", "1.1", files={"beta/old.py": ""})
    assert "put back beta 2.0 in place of 1.1" in user.undo()
    assert tree(broken) == before
    assert not copy.exists()


@pytest.mark.parametrize(
    "origin",
    [
        {"url": "https://example.invalid/beta", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
        {"url": "file:///wheels/beta-2.0-py3-none-any.whl", "archive_info": {}},
        {"url": "file:///beta", "dir_info": {}},
    ],
)
def test_a_package_from_a_url_moves_only_when_it_is_wanted(fix, broken, origin):
    (broken.site / "beta-2.0.dist-info/direct_url.json").write_text(json.dumps(origin))
    assert [change.name for change in fix().plans[0].changes] == ["alpha"]
    assert "from a URL" in fix(keep="alpha").reasons[0]
    assert [change.name for change in fix(want="beta<2").plans[0].changes] == ["beta"]
    moved = fix(want=f"python==3.{sys.version_info.minor + 1}").plans[0].commands[-1]
    assert f"{QUOTE}beta @ {'git+' * ('vcs_info' in origin)}{origin['url']}" in moved


def test_a_vendors_build_is_applied_though_a_mirror_is_set(env, user, vendor, index, monkeypatch):
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)
    monkeypatch.setenv("UV_INDEX", index.url)
    env.add("gamma", "1.0+cu129")
    user.apply(want=["gamma==1.0+cu126"], verify=True)
    assert versions(env.path) == {"gamma": "1.0+cu126"}


def test_conda_and_the_system_keep_their_packages(fix, broken, tmp_path):
    plan = fix().plans[0]
    (tmp_path / "EXTERNALLY-MANAGED").touch()
    managed = replace(plan.before.interpreter, kind="system", stdlib=str(tmp_path))
    with pytest.raises(CompatError, match="managed by the system"):
        refuse_unsafe(replace(plan, before=replace(plan.before, interpreter=managed)))
    (broken.site / "beta-2.0.dist-info/INSTALLER").write_text("conda")
    with pytest.raises(CompatError, match="installed by conda"):
        refuse_unsafe(fix().plans[0])


def test_verify_plans_again_when_an_import_fails(fix, broken, index):
    index.add("beta", "1.2", files={"beta/__init__.py": "raise RuntimeError('bad build')"})
    before = tree(broken)
    assert str(fix(keep="alpha").plans[0].changes[0].new) == "beta 1.2"
    plan = fix(keep="alpha", verify=True).plans[0]
    assert (str(plan.changes[0].new), plan.verified) == ("beta 1.1", True)
    assert tree(broken) == before
