"""GPU facts read from an installed build's own files."""

import json
import random
import re
import shutil
import subprocess
from dataclasses import replace

import pytest

from compat.installed.build_facts import read_facts, with_gpu_code
from compat.installed.environment import inspect_environment
from compat.installed.gpu_code import compiled_capabilities, listed_capabilities, listed_targets
from compat.knowledge.labels import label_facts
from compat.model.target import Needs
from tests.binary.fatbin import fatbin


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        (
            "sm_75 sm_90a sm_120 compute_120",
            {"sm": [75, 120], "ptx": [120], "sm_specific": ["90a"]},
        ),
        ("'sm_35', 'compute_80'", {"sm": [35, 80], "ptx": [80]}),
        ("6.0+PTX 7.5 9.0a+PTX 12.0", {"sm": [60, 75, 120], "ptx": [60], "sm_specific": ["90a"]}),
        ("60, 70, 89", {"sm": [60, 70, 89]}),
        ('CudaVersion("3.5"),CudaVersion("7.0")', {"sm": [35, 70]}),
        ("", {}),
    ],
)
def test_lists_of_capabilities(text, facts):
    assert listed_capabilities(text) == facts


def test_a_lost_comma_loses_both_targets_as_it_does_in_the_build():
    source = '"gfx90a",  // MI200, not gfx908\n "gfx1030"  // Navi21\n "gfx1100"  // Navi31\n'
    assert listed_targets(source) == {"gfx": ["gfx90a"]}


def test_a_rare_kernel_and_ptx_for_one_card_do_not_count():
    data = b"MZ" + (fatbin("sm_80 compute_80 compute_90a") + bytes(5)) * 20 + fatbin("sm_120")
    facts = {"sm": [80], "ptx": [80], "sm_specific": ["90a"], "ptx_version": "8.0"}
    assert compiled_capabilities(data) == facts


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_agrees_with_what_nvcc_was_asked_for(tmp_path):
    (tmp_path / "k.cu").write_text("__global__ void k(int *p) { *p = 1; }\n")
    flags = ["-gencode=arch=compute_75,code=sm_75", "-gencode=arch=compute_80,code=compute_80"]
    flags += ["-gencode=arch=compute_90a,code=sm_90a"]
    subprocess.run(["nvcc", "-ptx", "k.cu"], cwd=tmp_path, check=True)
    version = re.search(r"\.version (\S+)", (tmp_path / "k.ptx").read_text())[1]
    subprocess.run(["nvcc", "-c", "k.cu", *flags], cwd=tmp_path, check=True)
    assert compiled_capabilities((tmp_path / "k.o").read_bytes()) == {
        "sm": [75],
        "ptx": [80],
        "sm_specific": ["90a"],
        "ptx_version": version,
    }


def test_random_libraries_are_read_back_whatever_lies_between_their_parts():
    chance = random.Random(7)
    cards = (35, 50, 61, 70, 75, 80, 86, 90, 100, 120)
    for _ in range(200):
        sm, ptx = (sorted(chance.sample(cards, chance.randint(least, 4))) for least in (1, 0))
        targets = [*(f"sm_{card}" for card in sm), *(f"compute_{card}" for card in ptx)]
        targets += [f"compute_90{chance.choice('af')}"] * chance.randrange(2)
        parts = [
            chance.randbytes(chance.randrange(40))
            + fatbin(" ".join(chance.sample(targets, len(targets))))
            for _ in range(chance.randint(1, 12))
        ]
        facts = compiled_capabilities(b"MZ" + b"".join(parts))
        assert (facts["sm"], facts["ptx"]) == (sm, ptx)


def test_damaged_input_never_raises():
    chance = random.Random(4)
    sound = fatbin("sm_80 compute_80") * 3
    for _ in range(500):
        data = bytearray(chance.choice((b"", b"\x7fELF\x02\x01")) + sound)
        for _ in range(chance.randrange(8)):
            data[chance.randrange(len(data))] = chance.choice((0, 255, chance.randrange(256)))
        cut = bytes(data[: chance.randrange(len(data) + 1)])
        assert all(card >= 0 for card in compiled_capabilities(cut).get("sm", ()))
        words = ("sm_", "gfx", "cu", "rocm", "torch", "pt", "+PTX", ".", '"', " ", "1", "90", "a")
        text = "".join(chance.choices(words, k=12))
        assert all(0 <= sm < 1000 for sm in listed_capabilities(text).get("sm", ()))
        assert all(gfx.startswith("gfx") for gfx in listed_targets(text).get("gfx", ()))
        assert label_facts(text).get("accelerator") in ("cuda", "rocm", None)


BUILD_INFO = "tensorflow/python/platform/build_info.py"
HEADER = "tensorflow/include/third_party/gpus/cuda/cuda_config.h"


@pytest.mark.parametrize(
    ("name", "files", "facts"),
    [
        (
            "torch",
            {
                "torch/version.py": "cuda: Optional[str] = None\nhip: Optional[str] = '6.2.41133'",
                "torch/lib/libtorch_python.so": "\0gfx90a gfx1100\0",
            },
            {"accelerator": "rocm", "rocm": "6.2", "gfx": ["gfx90a", "gfx1100"]},
        ),
        ("torch", {"torch/version.py": "cuda = None\nhip = None"}, {"accelerator": "cpu"}),
        (
            "tensorflow",
            {BUILD_INFO: "[('cuda_version', '64_112'), ('is_cuda_build', True)]"},
            {"accelerator": "cuda", "cuda": "11.2"},
        ),
        (
            "tensorflow",
            {
                BUILD_INFO: "[('is_cuda_build', True), ('is_rocm_build', False)]",
                HEADER: '#define TF_CUDA_VERSION "12.5.1"\n'
                "#define TF_CUDA_COMPUTE_CAPABILITIES 60, 90\n",
                "tensorflow/libtensorflow_cc.so.2": fatbin("sm_60 compute_90"),
            },
            {
                "accelerator": "cuda",
                "cuda": "12.5",
                "sm": [60, 90],
                "ptx": [90],
                "ptx_version": "8.0",
            },
        ),
        (
            "tensorflow-gpu",
            {HEADER: '#define TF_CUDA_VERSION "64_100"\n#define TF_CUDNN_VERSION "64_7"'},
            {"cuda": "10.0", "cudnn": "7"},
        ),
        (
            "xformers",
            {"xformers/cpp_lib.json": '{"version": {"cuda": 1107, "torch": "1.13.1+cu117"}}'},
            {"accelerator": "cuda", "cuda": "11.7", "torch": "1.13.1"},
        ),
        (
            "bitsandbytes",
            {f"bitsandbytes/libbitsandbytes_cuda{n}.so": "" for n in ("118", "121_nocublaslt")},
            {"cuda_binaries": ["11.8"]},
        ),
    ],
)
def test_readers(tmp_path, matrix, name, files, facts):
    for path, content in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes(content.encode() if isinstance(content, str) else content)
    assert read_facts(matrix.readers(name), None, str(tmp_path)) == facts


@pytest.fixture
def future_torch(env):
    files = {
        "torch/version.py": "cuda: Optional[str] = '13.5'\n",
        # The compiler may keep the list right after other bytes, with no NUL between.
        "torch/lib/libtorch_python.so": "ipc_hsm_80 sm_90\0",
    }
    env.add("torch", "9.0.0a0+git1234567", files=files)
    return env


def test_binaries_are_left_alone_unless_a_gpu_is_in_play(future_torch, matrix):
    target = inspect_environment(future_torch.python, matrix)
    assert with_gpu_code(target, matrix).packages["torch"].inspected == {"accelerator", "cuda"}
    assert with_gpu_code(replace(target, needs=Needs(gpu=True)), matrix).packages["torch"].facts[
        "sm"
    ] == [80, 90]


def test_a_build_that_no_table_knows_is_judged_by_its_files(future_torch, run_compat):
    machine = ("--gpu", "sm_75", "--driver", "570.1", "--output-format", "json")
    done = run_compat("check", "--quick", "--python", future_torch.python, *machine)
    findings = json.loads(done.stdout)["findings"]
    assert {(f["code"], f["basis"]) for f in findings} == {
        ("gpu/architecture", "inspected"),
        ("gpu/driver", "inspected"),
    }


def test_nvccs_default_target_counts_only_alone():
    default = fatbin("sm_52 compute_52")
    assert compiled_capabilities(b"MZ" + default + fatbin("sm_80")) == {"sm": [80], "ptx": []}
    assert compiled_capabilities(b"MZ" + default)["sm"] == [52]
