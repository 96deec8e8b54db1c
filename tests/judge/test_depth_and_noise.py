"""A pass says how deeply it looked, and a finding says only what can be acted on."""

import json

import pytest

import compat
from compat.model.errors import CompatError

LINUX = {"python_version": "3.11", "platform": "linux-x86_64"}


@pytest.fixture
def check(tmp_path):
    def check_text(text, name="r.txt", **options):
        (tmp_path / name).write_text(text)
        return compat.check(tmp_path / name, offline=True, **options)

    return check_text


def test_coverage(env, run_compat, tmp_path):
    env.add("lib", "1.0", files={"lib.py": ""})
    env.add("numpy", "2.0.1", files={"numpy.py": ""})
    read = ["files", "calls"]
    whole = {"lib": ["metadata", *read], "numpy": ["metadata", "matrix", *read]}
    run_compat("snapshot", "--python", env.path, "-o", "s.json")
    for target in ("--python", env.path), ("s.json",):
        done = run_compat("check", *target, "--output-format", "json")
        assert json.loads(done.stdout)["coverage"] == whole
    quick = run_compat("check", "--python", env.path, "--quick").stdout
    assert "no package's files were read; only metadata for lib." in quick


def test_what_uses_the_gpu_and_was_not_judged_is_named(env, run_compat):
    env.add("nvidia-cublas-cu12", "12.1", files={"cublas.py": ""})
    env.add("kernels", "1.0", ["nvidia-cublas-cu12"], {"kernels.py": ""})
    env.add("deepspeed", "0.15.0", files={"deepspeed.py": ""})
    stated = run_compat("check", "--python", env.path, "--gpu", "A100").stdout
    assert "Not judged for the GPU: deepspeed, kernels." in stated
    assert not compat.check(python=env.path, gpu="none").unjudged_on_gpu


@pytest.mark.parametrize("selector", ["cudatoolkit=11.3", "pytorch-cuda=11.8"])
def test_condas_cuda_11_on_a_blackwell_card(check, selector):
    text = f"dependencies:\n  - python=3.10\n  - pytorch=2.0.1\n  - {selector}\n"
    assert not check(text, "env.yml", gpu="RTX 5090", need="gpu").ok
    assert check(text, "env.yml", gpu="A100", need="gpu").ok


@pytest.mark.parametrize("row", ["pyarrow-core-21.0.0-py312h0_0_cpu", "pytorch-2.5.1-cpu_py312_0"])
def test_condas_libraries_state_no_machine(check, row):
    rows = ("python-3.12.12-h0_0_cpython", "cudnn-9.10.1.4-h0_0", row)
    urls = (f"https://channel.example/linux-64/{each}.conda\n" for each in rows)
    assert not check("@EXPLICIT\n" + "".join(urls)).findings


def test_an_open_range_is_a_note_whose_ways_out_keep_the_floor(check):
    (finding,) = check("numpy>=2,<2.3\npandas>=2,<3").findings
    assert (finding.severity, finding.ways_out) == ("note", ("pandas>=2.2.2",))


@pytest.mark.parametrize("platform", [None, "linux-x86_64"])
def test_a_way_out_keeps_the_vendor(check, platform):
    text = "torch==1.11.0+cu113\nsetuptools==75.3.0"
    (finding,) = check(text, python_version="3.8", platform=platform or ()).findings
    assert finding.ways_out
    assert not [way for way in finding.ways_out if "rocm" in way or "cpu" in way]


def test_a_way_out_that_a_dependent_forbids_is_not_offered(check):
    report = check("torch==2.10.0\ntriton==3.6.0\nbitsandbytes==0.40.0", **LINUX)
    (finding,) = (f for f in report.findings if f.code == "bitsandbytes/triton-ops")
    assert finding.held_by
    assert not [way for way in finding.ways_out if way.startswith("triton")]


def test_an_extra_without_a_wheel_is_a_note_where_its_rival_has_one(check):
    def lock(cpu_tag):
        builds = {"2.9.1": cpu_tag, "2.9.1+cu128": "manylinux_2_28_x86_64"}
        return (
            'version = 1\nconflicts = [[]]\n[[package]]\nname = "p"\nsource = { virtual = "." }\n'
            '[package.optional-dependencies]\ncpu = [{ name = "lib", version = "2.9.1" }]\n'
            'gpu = [{ name = "lib", version = "2.9.1+cu128" }]\n'
        ) + "".join(
            f'[[package]]\nname = "lib"\nversion = "{v}"\n'
            f'wheels = [{{ path = "lib-{v}-py3-none-{tag}.whl" }}]\n'
            for v, tag in builds.items()
        )

    for tag, severity in ("macosx_11_0_arm64", "note"), ("win_amd64", "error"):
        (finding,) = check(lock(tag), "uv.lock", platform="macos-arm64").findings
        assert finding.severity == severity


def test_an_environment_that_only_holds_compat_is_not_judged_unasked(env, monkeypatch, tmp_path):
    env.add("compat", "1.0", ["lib"], {"compat.py": ""})
    env.add("lib", "1.0", files={"lib.py": ""})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(env.scripts))
    monkeypatch.setattr("sys.prefix", str(env.path))
    with pytest.raises(CompatError, match="no environment is active"):
        compat.check()
    assert compat.check(python=env.path).ok
    env.add("work", "1.0", files={"work.py": ""})
    assert compat.check().target.remarks == ("compat's own environment",)


def test_a_name_cannot_become_an_option(env, check):
    snapshot = {"compat_snapshot": 1, "packages": [{"name": "-rother", "version": "1"}]}
    with pytest.raises(CompatError, match="name of a distribution"):
        check(json.dumps(snapshot), "s.json")
    info = env.add("lib", "1.0", files={"lib.py": ""})
    (info / "METADATA").write_text("Name: -rother\nVersion: 1.0\n")
    assert list(compat.check(python=env.path).target.packages) == ["lib"]


def test_installing_what_only_softens_a_finding_is_no_way_out(check, tmp_path):
    pins = "tensorboard==2.20.0\nsetuptools==84.0.0\n"
    (beside,) = check(f"{pins}tensorflow==2.20.0", **LINUX).findings
    (alone,) = check(pins, **LINUX).findings
    assert (beside.severity, alone.severity) == ("warning", "error")
    assert not [way for way in alone.ways_out if "tensorflow" in way]
    plan = compat.fix(tmp_path / "r.txt", offline=True, **LINUX).plans[0]
    assert not [change for change in plan.changes if "tensorflow" in change.name]
