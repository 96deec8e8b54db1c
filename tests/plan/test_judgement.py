"""Among the plans that end the findings, the one that an expert would choose."""

import json

import pytest
from packaging.version import Version

from compat.model.release import Release
from compat.plan.outcome import Change
from compat.report.plan_text import outcome_lines
from compat.report.styled import plain
from tests.index.fake_index import sdist

LINUX = {"python_version": "3.11", "platform": "linux-x86_64"}


def moves(plan):
    return {c.name: c.new and str(c.new.version) for c in plan.changes}


@pytest.fixture
def offline(fix, tmp_path):
    """The outcome for a file of those lines, from the matrix alone."""

    def run(*lines, **options):
        (path := tmp_path / "requirements.txt").write_text("\n".join(lines))
        return fix(path, offline=True, **{**LINUX, **options})

    return run


@pytest.mark.parametrize(
    ("old", "new", "major"),
    [
        ("0.4.1", "0.5.0", True),
        ("0.4.1", "0.4.9", False),
        ("1.4", "1.5", False),
        ("0.9", "1.0", True),
    ],
)
def test_before_one_point_zero_a_minor_step_is_major(old, new, major):
    assert Change("a", Release("a", Version(old)), Release("a", Version(new)), "").major == major


def test_a_move_to_another_distribution_is_one_row_and_the_first(offline):
    outcome = offline("numpy==1.26.4", "tensorflow-cpu==2.16.1", gpu="A100", need="gpu")
    rows = plain(outcome_lines(outcome)).partition("smallest change")[2].splitlines()
    assert rows[1].startswith("  tensorflow-cpu  2.16.1 -> tensorflow 2.16.1")
    assert "  + tensorflow==2.16.1" in rows


def test_two_short_steps_beat_one_that_goes_back_years(fix, env, index):
    env.add("tool", "2.12", ["beta!=2.0", "helper"])
    env.add("helper", "1.0")
    env.add("beta", "1.0")
    index.add("tool", "1.27", ["beta", "helper"], day="2022-06-01")
    index.add("tool", "2.12", ["beta!=2.0", "helper"], day="2024-04-01")
    index.add("tool", "2.13", ["beta", "helper>=1.1"], day="2024-05-01")
    for name, version in (("helper", "1.0"), ("helper", "1.1"), ("beta", "1.0"), ("beta", "2.0")):
        index.add(name, version)
    assert moves(fix(want="beta>=2").plans[0]) == {"tool": "2.13", "helper": "1.1", "beta": "2.0"}


def test_what_goes_with_a_release_is_not_the_reason_for_replacing_it(fix, index, tmp_path):
    index.add("tool", "1.0", ["aide", "beta<2"])
    index.add("tool", "2.0", ["beta"])
    for name, version in (("aide", "1.0"), ("beta", "1.0"), ("beta", "2.0")):
        index.add(name, version)
    (path := tmp_path / "requirements.txt").write_text("tool==1.0")
    reasons = {c.name: c.why for c in fix(path, want="beta>=2", **LINUX).plans[0].changes}
    assert "beta<2" in reasons["tool"]


def test_a_provider_may_go_back_years(fix, env, index):
    env.add("alpha", "2.0", ["beta"])
    env.add("beta", "2.0")
    index.add("alpha", "3.0", ["beta", "helper>=2"])
    index.add("helper", "2.0")
    env.add("helper", "1.0")
    index.add("beta", "1.0", day="2022-01-01")
    index.add("beta", "2.0", day="2024-01-01")
    assert moves(fix().plans[0]) == {"beta": "1.0"}


def test_a_wheel_with_no_module_is_no_cure(fix, env, index):
    env.add("alpha", "2.0", ["beta"], {"alpha/__init__.py": ""})
    env.add("beta", "2.0", files={"beta/__init__.py": ""})
    index.add("beta", "1.0")
    index.add("beta", "1.9", files={})
    index.add("beta", "2.0")
    assert moves(fix(quick=True).plans[0]) == {"beta": "1.0"}


def test_nothing_is_unneeded_while_requirements_are_unknown(fix, env):
    env.add("pandas", "2.0.3", ["numpy", "pytz"])
    env.add("numpy", "2.0.1")
    env.add("pytz", "2024.1")
    plan = fix(offline=True, keep="numpy").plans[0]
    assert (moves(plan)["pandas"], plan.unneeded) == ("2.2.2", ())


def test_a_frameworks_companions_take_one_build(offline):
    pins = ("torch==2.8.0+cu128", "torchvision==0.23.0+cu128", "torchaudio==2.8.0+cu128")
    plan = offline(*pins, gpu="GTX 1080", driver="560.1").plans[0]
    assert {version.partition("+")[2] for version in moves(plan).values()} == {"cu126"}
    assert len(moves(plan)) == 3


def test_extensions_move_before_their_framework(offline):
    plan = offline("torch==2.4.0", "torchvision==0.18.0", "torchaudio==2.3.0").plans[0]
    assert moves(plan) == {"torchvision": "0.19.0", "torchaudio": "2.4.0"}


@pytest.mark.not_macos(reason="it installs builds for CUDA")
def test_an_extension_is_taken_from_the_page_for_its_torch(fix, env, index):
    index.add_file("torch-scatter", "torch_scatter-2.1.2.tar.gz", sdist("torch_scatter-2.1.2", {}))
    index.add("torch", "2.1.0")
    env.add("torch", "2.4.0+cu121")
    env.add("torch-scatter", "2.1.2+pt21cu121")
    plan = fix(gpu="A100", driver="560.1").plans[0]
    assert moves(plan) == {"torch-scatter": "2.1.2+pt24cu121"}
    assert "--find-links https://data.pyg.org/whl/torch-2.4.0+cu121.html" in plan.commands[0]


def test_a_gpu_build_gives_way_only_to_one_for_the_same_maker(offline):
    plan = offline("onnxruntime-gpu==1.23.0", driver="470.82.01").plans[0]
    assert "onnxruntime-gpu" in plan.after.packages
    assert "onnxruntime-openvino" not in plan.after.packages


def test_fix_takes_the_build_that_check_offers(offline, run_compat):
    plan = offline("torch==2.14.1", gpu="MI300X").plans[0]
    options = ("--python-version", "3.11", "--platform", "linux-x86_64", "--gpu", "MI300X")
    report = run_compat("check", "requirements.txt", "--offline", *options).stdout
    assert f"torch=={moves(plan)['torch']}" in report
    assert any("are not known" in note for note in plan.notes)


def test_the_python_that_the_pins_were_made_for_is_offered(offline):
    [other] = offline("tensorflow==1.15.4").alternatives
    assert other.text == "with Python 3.7, keeping tensorflow 1.15.4"
    assert other.plan.commands[0] == "python3.7 -m venv .venv-3.7"


@pytest.mark.parametrize(
    ("want", "platform", "words"),
    [
        ("torch", "windows-x86_64", "--index-url https://download.pytorch.org/whl/cu1"),
        ("tensorflow", "linux-x86_64", "tensorflow[and-cuda]=="),
        ("onnxruntime", "linux-x86_64", "onnxruntime-gpu[cuda,cudnn]=="),
    ],
)
def test_from_nothing_the_build_is_one_for_the_card(run_compat, want, platform, words):
    options = ("--python-version", "3.12", "--platform", platform, "--gpu", "A100", "--offline")
    done = run_compat("fix", "--want", want, *options, "--output-format", "json")
    [command] = json.loads(done.stdout)["plans"][0]["commands"]
    assert words in command
