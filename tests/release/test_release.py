"""The last release, 992b092: programs written against it work, and the files it stored open.

It wrote surface.txt, the snapshot and the baseline itself. Add to them, and never edit them.
"""

import json
from pathlib import Path

import compat
from tests.release.surface import STORED, surface

TEAM = str(STORED / "matrix")
TARGET = {"python_version": "3.11", "platform": "linux-x86_64", "offline": True}


def summary(findings):
    return [(finding.severity, finding.code) for finding in findings]


def test_every_name_option_key_and_code_is_still_there():
    released = set(Path(__file__).with_name("surface.txt").read_text().splitlines())
    assert sorted(released - surface()) == []


def test_a_snapshot_opens_whole():
    report = compat.check(STORED / "snapshot.json")
    target, (app, modern) = report.target, report.findings
    assert (str(target.python), target.abi, target.needs.gpu) == ("3.11.7", "cp311", True)
    assert [str(gpu) for gpu in target.machine.gpus] == ["RTX 4090 (sm_89)"]
    assert (str(target.machine.driver), str(target.machine.cuda)) == ("535.104.05", "12.2")
    assert target.packages["app"].facts == {"index_bits": 32}
    assert target.packages["app"].requires == ("lib>=1",)
    assert app.message == "app 1.0 uses lib.gone, which lib 3.0 does not have"
    assert app.evidence == ("app/__init__.py:1: lib.gone",)
    assert modern.ways_out == ("python>=3.12",)


def test_settings_a_baseline_and_an_inline_ignore_still_apply():
    report = compat.check(STORED / "project/requirements.txt")
    assert report.findings == ()
    assert summary(report.suppressed) == [
        ("error", "h5py/numpy2-abi"),
        ("warning", "files/overwritten"),
        ("error", "pandas/numpy2-abi"),
        ("note", "scikit-learn/numpy2-abi"),
    ]
    machine = report.target.machine
    versions = (machine.driver, machine.cuda, machine.cudnn, machine.rocm, machine.glibc)
    assert [*map(str, versions)] == ["535.104.05", "12.2", "8.9", "6.2", "2.31"]
    assert report.target.needs.tensor_elements == 3_000_000_000


def test_a_teams_matrix_keeps_its_own_fact_key(tmp_path, run_compat):
    (tmp_path / "r.txt").write_text("app==1.0\nlib==3.0\n")
    flags = ["--python-version=3.11", "--platform=linux-x86_64", "--offline", f"--matrix={TEAM}"]
    done = run_compat("check", "r.txt", *flags, "--output-format=json")
    report = json.loads(done.stdout)
    assert (done.returncode, done.stderr) == (1, "")
    assert report["matrix"].endswith("+team-7")
    (finding,) = report["findings"]
    assert (finding["code"], finding["ways_out"]) == ("app/narrow-index", ["lib<3", "app>=2.0"])


def test_a_teams_reader_still_reads_installed_files(env):
    env.add("app-gpu", "5.0", files={"app/config.py": "BITS = 32\n"})
    env.add("lib", "3.0")
    report = compat.check(python=env.python, matrix=TEAM, quick=True)
    assert summary(report.findings) == [("error", "app/narrow-index")]


def test_a_teams_rule_for_logs_alone_is_still_that(tmp_path):
    (file := tmp_path / "r.txt").write_text("app==2.0\nlib==3.0\n")
    assert compat.check(file, matrix=TEAM, **TARGET).findings == ()
    log = "reading sharded input\nRuntimeError: queue is stuck"
    (cause,) = compat.explain_log(log, file, matrix=TEAM, **TARGET).diagnosis.causes
    assert (cause.finding.code, cause.confidence.name) == ("app/hangs", "LIKELY")
    assert [(remedy.text, remedy.requirement) for remedy in cause.finding.remedies] == [
        ("app>=2.5,<3 lib>=3.1, both together", "app>=2.5,<3 lib>=3.1"),
        ("do not shard", None),
    ]
    plain = compat.explain_log("RuntimeError: queue is stuck", file, matrix=TEAM, **TARGET)
    assert plain.findings == ()
