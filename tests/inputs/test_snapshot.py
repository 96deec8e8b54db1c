import json
import random
from dataclasses import replace
from pathlib import Path

import pytest
from packaging.version import Version

import compat
from compat.api.snapshotting import snapshot
from compat.inputs.snapshot import is_snapshot, read_snapshot
from compat.inputs.snapshot_writer import write_snapshot
from compat.judge.evaluate import judge
from compat.model.errors import CompatError
from compat.model.machine import Gpu, Library, Machine
from compat.model.target import Needs, Target
from compat.report.remedies import worded

# Written by compat 0.1. Never edit it: users keep such files.
VERSION_1 = Path(__file__).with_name("snapshot_v1.json").read_text()


def told(report):
    return [(f.code, f.severity, f.basis, f.subjects, f.ways_out) for f in report.findings]


@pytest.fixture
def troubled(env):
    env.add("numpy", "2.0.1")
    env.add("pandas", "2.0.3", ["numpy>=1.21", "pytz ; sys_platform != 'none'"])
    env.add("six", "1.15.0")
    env.add("six", "1.16.0")
    env.add("old", "1.0", tag="cp27-cp27mu-any")
    env.add("opencv-python", "4.10.0.84", files={"cv2/a.py": "1"})
    env.add("opencv-python-headless", "4.10.0.84", files={"cv2/a.py": "2"})
    env.add("onnxruntime", "1.20.0", files={"onnxruntime/a.py": ""})  # Rivals by name alone.
    env.add("onnxruntime-directml", "1.20.0", files={"elsewhere/a.py": ""})
    return env


def test_the_same_findings_as_a_quick_check(troubled, matrix):
    options = {"python": troubled.python, "gpu": "T4", "need": "gpu"}
    here = compat.check(quick=True, **options)
    there = worded(judge(read_snapshot(snapshot(quick=True, **options), "node.json"), matrix))
    assert told(there) == told(here)
    assert {"files/duplicate", "declared/missing", "declared/wrong-wheel"} <= {
        finding.code for finding in there.findings
    }
    assert ("opencv-python", "opencv-python-headless") in [f.subjects for f in there.findings]


def test_what_the_scan_showed_travels_with_it(env, matrix):
    env.add("lib", "2.0", files={"lib/__init__.py": "kept = 1"})
    env.add("app", "1.0", ["lib"], files={"app/__init__.py": "from lib import gone"})
    env.add("old", "1.0", files={"old/__init__.py": "from collections import Mapping"})
    env.add("bare", "1.0", files={"bare/__init__.py": "import pkg_resources"})
    here = compat.check(python=env.python)
    there = worded(judge(read_snapshot(snapshot(python=env.python), "node.json"), matrix))
    assert {finding.subjects[-1] for finding in here.findings} == {"lib", "python", "setuptools"}
    assert told(there) == told(here)
    assert [f.message for f in there.findings] == [f.message for f in here.findings]
    assert not read_snapshot(snapshot(python=env.python, quick=True), "node.json").evidence


def test_through_the_command_line(troubled, run_compat):
    assert run_compat("snapshot", "--python", troubled.python, "-o", "a.json").returncode == 0
    done = run_compat("check", "a.json", "--offline")
    assert done.returncode == 1
    assert "are both recorded in <environment>" in done.stdout


def test_nothing_private(troubled, tmp_path, monkeypatch):
    troubled.add(
        "app", "1.0", ["lib @ git+https://ada:s3cret@git.corp.example/lib ; os_name != ''"]
    )
    troubled.add("bad", "1.0", ["-e https://ada:s3cret@git.corp.example/bad"])
    hidden = tmp_path / "ada lovelace" / "six-1.0.dist-info"
    hidden.mkdir(parents=True)
    (hidden / "METADATA").write_text("Name: six\nVersion: 1.0\n")
    monkeypatch.setenv("PYTHONPATH", str(hidden.parent))
    monkeypatch.setenv("PIP_INDEX_URL", "https://ada:s3cret@git.corp.example")
    text = snapshot(python=troubled.python)
    assert not [
        word for word in ("ada ", "lovelace", "s3cret", "corp", tmp_path.name) if word in text
    ]
    assert "<folder 1>" in text
    assert read_snapshot(text, "a").packages["app"].requires == ("lib ; os_name != ''",)


@pytest.mark.parametrize(
    "machine",
    [
        Machine(),
        Machine(gpus=(), libraries=(), cpu_flags=frozenset(), rosetta=True),
        Machine(
            (Gpu("gfx1030", "RX 6700", "gfx1031", True), Gpu(None)),
            *map(Version, ("535.104.5", "12.2", "9", "6.2", "2.17")),
            cpu_flags=frozenset({"avx"}),
            libraries=(Library("cuda", Version("12.2"), "path"),),
            compat_driver=Version("580.65.6"),
            wsl=True,
        ),
    ],
)
def test_unknown_none_and_known_all_survive(machine):
    target = Target("a", machine=machine, needs=Needs(True, 5), installed=True, abi="cp313t")
    assert read_snapshot(write_snapshot(target, []), "a") == replace(target, evidence=())


def test_version_1_stays_readable(matrix):
    target = read_snapshot(VERSION_1, "node.json")
    assert (str(target.python), target.machine.gpus[0].arch) == ("3.11.7", "sm_61")
    assert target.packages["torch"].facts["cuda"] == "12.8"
    parties = [set(finding.subjects) for finding in judge(target, matrix).findings]
    assert {"pandas", "numpy"} in parties and {"six"} in parties


def test_after_a_containers_banner_or_in_a_fence():
    text = f"==========\n== CUDA ==\n```json\n{VERSION_1}```\n"
    assert is_snapshot(text)
    assert read_snapshot(text, "a") == read_snapshot(VERSION_1, "a")


def test_sorted_keys_and_later_additions():
    text = json.dumps({"a_later_key": 1, **json.loads(VERSION_1)}, sort_keys=True, indent=4)
    assert is_snapshot(text)
    assert read_snapshot(text, "a") == read_snapshot(VERSION_1, "a")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{"compat_snapshot": 2, "packages": 0}', "format 2 is newer than this compat's 1"),
        (VERSION_1[:500], "cut short or damaged"),
        (VERSION_1 * 2, "several snapshots"),
        ('{"compat_snapshot": 1}', "packages is missing"),
        ('{"compat_snapshot": "1"}', "compat_snapshot must be a whole number"),
        ('{"compat_snapshot": 1, "packages": [7]}', "packages[0] must be a table"),
        (VERSION_1.replace('"sm_61"', '"61"'), "machine.gpus[0].arch must be like sm_86"),
    ],
)
def test_one_clear_line(text, said):
    assert is_snapshot(text)
    with pytest.raises(CompatError) as error:
        read_snapshot(text, "a.json")
    assert str(error.value).startswith("a.json: ") and said in str(error.value)


def test_any_wrong_value_is_refused_or_judged(matrix):
    rng = random.Random(1)
    refused = 0
    for _ in range(200):
        place = document = json.loads(VERSION_1)
        while True:
            key = rng.choice(list(place) if isinstance(place, dict) else range(len(place)))
            if not (isinstance(place[key], dict | list) and place[key] and rng.random() < 0.9):
                break
            place = place[key]
        place[key] = rng.choice([None, 0, -1, True, "", "x", "{x}", [], [1], ["x"], {}, {"a": 1}])
        try:
            judge(read_snapshot(json.dumps(document), "a"), matrix)
        except CompatError:
            refused += 1
    assert 50 < refused < 200
