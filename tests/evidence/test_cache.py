import json
import os
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import compat
from compat.evidence import scan
from compat.judge import evaluate
from compat.symbols import sources

RULE = """
title = "{app} fails with {lib}"
severity = "error"
why = "It was seen to."
sources = ["https://example.org/1"]
[when.packages]
app = "<2"
lib = ">=2"
"""
BROKEN = ["error app/missing-name"]


@pytest.fixture(autouse=True)
def pair(env):
    env.add("lib", "2.0", files={"lib/__init__.py": "gome = 1"})
    env.add("app", "1.0", ["lib"], {"app.py": "from lib import gone"})


def entries():
    return [path for path in Path(os.environ["COMPAT_CACHE_DIR"]).rglob("*") if path.is_file()]


def test_a_repeat_scans_nothing_and_says_the_same(check, monkeypatch):
    first = check()
    monkeypatch.delattr(scan, "scan")
    assert first.findings and check() == first


def test_only_a_changed_file_is_parsed_again(env, found, monkeypatch):
    found()
    parsed, answer = [], sources.answer
    monkeypatch.setattr(
        sources, "answer", lambda job, text: parsed.append(text) or answer(job, text)
    )
    (env.site / "app.py").write_text("import lib")
    assert (found(), set(parsed)) == ([], {b"import lib"})


@pytest.mark.posix(reason="os.stat gives no status-change time on Windows")
def test_an_edit_that_keeps_the_size_and_the_date_is_noticed(env, found):
    assert found() == BROKEN
    file = env.site / "lib/__init__.py"
    before = file.stat()
    file.write_text("gone = 1")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert found() == []


def test_a_file_that_comes_or_goes_is_noticed(env, found):
    assert found() == BROKEN
    (env.site / "lib/gone.py").touch()
    assert found() == []
    (env.site / "lib/gone.py").unlink()
    assert found() == BROKEN


def test_a_damaged_cache_is_rebuilt_in_silence(found, capfd):
    rng = random.Random(0)
    assert found() == BROKEN
    for damage in (lambda d: b"", lambda d: d[: len(d) // 2], lambda d: d[:9] + rng.randbytes(99)):
        assert entries()
        for path in entries():
            path.write_bytes(damage(path.read_bytes()))
        assert found() == BROKEN
    assert capfd.readouterr() == ("", "")


def test_a_cache_that_cannot_be_written_is_done_without(found, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("COMPAT_CACHE_DIR", str(tmp_path / "file"))
    assert found() == BROKEN


def test_concurrent_runs_agree(env, run_compat):
    def run(_):
        return run_compat("check", "--python", env.python, "--output-format=json")

    with ThreadPoolExecutor(3) as pool:
        ((output, errors),) = {(done.stdout, done.stderr) for done in pool.map(run, range(4))}
    assert [finding["code"] for finding in json.loads(output)["findings"]] == ["app/missing-name"]
    assert not errors and not [path for path in entries() if path.suffix == ".tmp"]


def test_a_repeat_judges_nothing_until_an_option_or_a_rule_changes(env, tmp_path, monkeypatch):
    def codes(**options):
        return [f.code for f in compat.check(python=env.python, quick=True, **options).findings]

    (tmp_path / "team/rules/app").mkdir(parents=True)
    assert codes(matrix=tmp_path / "team") == []
    with monkeypatch.context() as patch:
        patch.delattr(evaluate, "judge")
        assert codes(matrix=tmp_path / "team") == []
        with pytest.raises(ImportError, match="judge"):
            codes(matrix=tmp_path / "team", need="gpu")
    assert codes(matrix=tmp_path / "team") == []
    (tmp_path / "team/rules/app/ours.toml").write_text(RULE)
    assert codes(matrix=tmp_path / "team") == ["app/ours"]


def test_a_link_from_another_environment_is_no_change(env, check, monkeypatch, tmp_path):
    os.link(env.site / "lib/__init__.py", tmp_path / "in-the-installers-cache")
    first = check()
    os.link(env.site / "lib/__init__.py", tmp_path / "in-another-environment")
    monkeypatch.delattr(scan, "scan")
    assert check() == first


def test_quick_and_full_checks_keep_each_other_s_reports(check, monkeypatch):
    first = check(), check(quick=True)
    monkeypatch.delattr(evaluate, "judge")
    assert (check(), check(quick=True)) == first
