"""What is built on the frameworks, other makers' cards, and gaps in the tables."""

from dataclasses import replace

import pytest

import compat
from compat.knowledge.labels import label_facts, name_facts
from compat.model.machine import Gpu
from tests.knowledge.gpu.test_findings import ARM, LINUX, MAC, WINDOWS, found, on, target, unknown


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("cu128torch2.9.0andhigher.post4", {"cuda": "12.8", "torch_range": ">=2.9"}),
        ("torch2.9", {"torch": "2.9"}),
        ("pt28cu128", {"cuda": "12.8", "torch": "2.8"}),
        ("pt113cu117", {"cuda": "11.7", "torch": "1.13"}),
        ("pt2.1.0cu121", {"cuda": "12.1", "torch": "2.1"}),
        ("torch270cu128", {"cuda": "12.8", "torch": "2.7"}),
        ("cuda12.4.torch2.5.1", {"cuda": "12.4", "torch": "2.5"}),
        ("cu130.torch210", {"cuda": "13.0", "torch": "2.10"}),
        ("torch210cu121", {"cuda": "12.1", "torch": "2.1"}),
        ("torch210", {}),
        ("git1a2b3c4", {}),
    ],
)
def test_spellings_of_labels(label, expected):
    assert {k: v for k, v in label_facts(label).items() if k != "accelerator"} == expected


def test_names():
    names = ("cudf-cu12", "spconv-cu120", "cupy-cuda11x", "jax-cuda12-pjrt", "docu12")
    assert [name_facts(name).get("cuda") for name in names] == ["12", "12.0", "11", None, None]


@pytest.mark.parametrize(
    ("pins", "described", "platform", "expected"),
    [
        ("some-ops==1+cu128torch2.7.1 torch==2.8.0+cu128", "need", WINDOWS, "error gpu/companion"),
        ("some-ops==1+cu128torch2.7.1 torch==2.7.0+cu128", "need", WINDOWS, ""),
        ("some-ops==1+cu130torch2.9andhigher torch==2.10.0+cu130", "need", WINDOWS, ""),
        ("some-ops==1+torch2.9andhigher torch==2.8.0+cu128", "", WINDOWS, "error gpu/companion"),
        ("flashinfer-cubin==0.6.9 flashinfer-python==0.6.11", "", LINUX, "error gpu/companion"),
        ("intel-extension-for-pytorch==2.8.0 torch==2.7.1", "", LINUX, "error gpu/companion"),
        ("intel-extension-for-pytorch==2.7.10 torch==2.7.1", "", LINUX, ""),
        ("torch==2.11.0+cu130", "sm_87 need", ARM, "warning gpu/architecture"),
        ("torch==2.9.1+cu128", "sm_87 need", ARM, "error gpu/architecture"),
        ("frames-cu13==1", "driver=570.1", LINUX, "error gpu/driver"),
        ("nvidia-cublas-cu13==1", "driver=570.1", LINUX, ""),
        ("tensorrt==10.0.1", "sm_61", WINDOWS, "error gpu/architecture"),
        ("tensorrt-cu12==10.4.0", "sm_70", LINUX, ""),
        ("tensorrt-cu12==10.5.0", "sm_70", LINUX, "error gpu/architecture"),
        ("triton==3.5.0", "sm_121 need", ARM, "error gpu/architecture"),
        ("triton==3.6.0", "sm_121 need", ARM, ""),
        ("triton==3.5.0", "gfx1100 need", LINUX, ""),
        ("deepspeed==0.15.0 torch==2.4.0", "cuda=11.8 need", LINUX, "error gpu/toolkit"),
        ("deepspeed==0.15.0 torch==2.4.0", "cuda=12.4 need", LINUX, ""),
        ("flashinfer-python==0.5.3", "cuda=12.4 sm_120 need", LINUX, "error gpu/toolkit"),
        ("torchcodec==0.9.1 torch==2.10.0", "", LINUX, "error gpu/companion"),
        ("torchcodec==0.9.1 torch==2.9.1", "", LINUX, ""),
        ("ctranslate2==4.4.0", "cudnn=9.1 need", LINUX, "error gpu/cudnn"),
        ("ctranslate2==4.4.0", "cudnn=9.1", LINUX, "warning gpu/cudnn"),
        ("torch==2.5.1", "sm_61 driver=595.71 need", LINUX, "error gpu/driver"),
        ("torch==2.5.1", "sm_61 driver=580.95 need", LINUX, ""),
        ("torch==2.5.1", "sm_61 sm_86 driver=595.71 need", LINUX, ""),
    ],
)
def test_findings(matrix, pins, described, platform, expected):
    assert found(target(pins, described, platform), matrix) == expected


@pytest.mark.parametrize(
    ("pins", "expected"),
    [
        ("torch==2.9.0+xpu", ""),
        ("torch==2.9.0+cpu", "gpu/cpu-build"),
        ("torch==2.9.0", "gpu/other-vendor"),
    ],
)
def test_intel(matrix, pins, expected):
    assert (
        found(on(target(pins, "need"), gpus=(Gpu("intel"),)), matrix).split()[1:]
        == expected.split()
    )


def test_what_is_not_known_of_a_backend_is_named(matrix):
    assert unknown(on(target("torch==2.9.0+xpu", "need"), gpus=(Gpu("intel"),)), matrix) == {
        "torch"
    }
    assert unknown(target("torch==2.9.0", "apple need", MAC), matrix) == {"torch"}
    assert unknown(target("torch==2.9.0", "apple", MAC), matrix) == set()


@pytest.mark.parametrize(
    ("card", "passed_as", "expected"),
    [("gfx1031", "gfx1030", ""), ("gfx1201", "gfx1030", "error gpu/architecture")],
)
def test_an_override_must_name_a_relative(matrix, card, passed_as, expected):
    made = on(target("torch==2.7.0+rocm6.3", "need"), gpus=(Gpu(passed_as, None, card),))
    assert found(made, matrix) == expected


def test_triton_that_only_torch_wants_is_a_note(matrix):
    made = target("torch==2.5.1 triton==3.1.0", "sm_61 need")
    made = made.with_releases(replace(made.packages["triton"], pulled_in_by=("torch",)))
    assert found(made, matrix) == "note gpu/architecture"


@pytest.fixture
def checked(tmp_path):
    def run(*lines, platform=LINUX, **options):
        (tmp_path / "r.txt").write_text("\n".join(lines))
        system = {"python_version": "3.12", "platform": platform}
        return compat.check(tmp_path / "r.txt", offline=True, **system, **options)

    return run


def test_a_card_is_not_told_to_get_a_driver_that_has_dropped_it(checked):
    report = checked("torch==2.5.1", gpu="K80", driver="470.82")
    remedies = [remedy for finding in report.findings for remedy in finding.remedies]
    assert "gpu/driver" in {finding.code for finding in report.findings}
    assert all(bounds.subject != "driver" for remedy in remedies for bounds in remedy.bounds)


@pytest.mark.parametrize(
    ("option", "label", "pin", "card", "codes", "is_judged"),
    [
        ("--extra-index-url", "rocm6.3", "2.8.0", "gfx1100", [], True),
        ("--extra-index-url", "rocm9.9", "2.14.0", "gfx1100", [], False),
        ("--extra-index-url", "cpu", "2.16.0", "sm_86", [], False),
        ("--index-url", "cpu", "2.16.0", "sm_86", ["gpu/cpu-build"], True),
        ("--index-url", "cu132", "2.15.0", "sm_86", [], True),
        ("--extra-index-url", "cu113", "2.11.0", "sm_61", ["gpu/architecture"], True),  # Long gone.
    ],
)
def test_a_build_that_the_table_lacks(checked, option, label, pin, card, codes, is_judged):
    index = f"{option} https://download.pytorch.org/whl/{label}"
    report = checked(index, f"torch=={pin}", gpu=card, need="gpu")
    assert [finding.code for finding in report.findings] == codes
    assert ("torch" not in report.unjudged_on_gpu) == is_judged


def test_the_folders_of_a_wheels_url_tell_its_build(checked):
    line = "ops @ https://example.org/cu121/torch2.1.0/ops-1.0-cp312-cp312-linux_x86_64.whl"
    assert [f.subjects for f in checked(line, "torch==2.4.0").findings] == [("ops", "torch")]


@pytest.mark.parametrize(("pin", "severity"), [("3.2.0", "warning"), ("3.4.0", "error")])
def test_a_wheel_that_others_publish(checked, pin, severity):
    (finding,) = checked(f"triton=={pin}", platform=WINDOWS).findings
    assert (finding.code, finding.severity) == ("index/no-wheel", severity)
