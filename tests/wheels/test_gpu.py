"""Packages that no table knows, judged for the GPU by their files: in wheels, and installed."""

import json
import random
from pathlib import Path

import pytest

import compat
from tests.binary import elf_builder
from tests.binary.fatbin import fatbin
from tests.binary.test_macho import dylib
from tests.binary.test_pe import dll

TAG = "py3-none-manylinux_2_17_x86_64"
ERROR, OTHER_FORM = "_ZN3c105ErrorC1Ev", "_ZN3c105ErrorC1Ei"
GUARDED = "import torch\ntry:\n    torch.ops.load_library('x')\nexcept OSError:\n    pass\n"
GIVING_UP = (
    "import torch\ndef load():\n    try:\n        return torch.ops.load_library('x')\n"
    "    except OSError:\n        pass\n    raise RuntimeError\n"
)


def library(targets, *names, **options):
    """A library without ELF sections, as a DLL is."""
    return b"MZ\0" + b"".join(name.encode() + b"\0" for name in names) + fatbin(targets, **options)


def on_gpu(report):
    found = (f for f in report.findings if f.code.startswith("gpu/"))
    return sorted(f"{f.severity} {f.code} {' '.join(f.subjects)}" for f in found)


@pytest.fixture(params=["wheel", "installed"])
def judged(request, publish, check, env):
    """The GPU findings on a package with these files, before and after it is installed."""

    def run(files, **options):
        if request.param == "wheel":
            publish("engine", "1.0", files=files, tag=TAG)
            return on_gpu(check("engine", need="gpu", **options))
        env.add("engine", "1.0", files={"engine/__init__.py": "", **files})
        return on_gpu(compat.check(python=env.python, need="gpu", **options))

    return run


@pytest.mark.parametrize(
    ("targets", "machine", "expected"),
    [
        ("sm_80 sm_90", "sm_86", None),
        ("sm_80 sm_90", "sm_75", "error gpu/architecture engine gpu"),
        ("sm_80 sm_90", "sm_120", "error gpu/architecture engine gpu"),
        ("sm_100a", "sm_100", None),
        ("sm_100a compute_100a", "sm_103", "error gpu/architecture engine gpu"),
        ("sm_100f", "sm_103", None),
        ("sm_100f compute_100f", "sm_120", "error gpu/architecture engine gpu"),
        ("sm_80 compute_80", "sm_90 575", "note gpu/jit engine gpu"),
        ("sm_80 compute_80", "sm_90 570", "error gpu/driver engine driver"),
        ("sm_80 compute_80", "sm_86 570", None),
        ("sm_80 compute_80", "sm_86 520", "error gpu/driver engine driver"),  # PTX tells its CUDA.
    ],
)
def test_its_code_against_the_card_and_the_driver(judged, targets, machine, expected):
    card, _, driver = machine.partition(" ")
    files = {"engine/libcuda_core.so": library(targets, ptx=(8, 8))}
    assert judged(files, gpu=card, driver=driver or None) == ([expected] if expected else [])


def test_a_few_kernels_that_are_only_ptx(judged):
    code = library("sm_80 sm_90") + fatbin("sm_80 compute_80", ptx=(8, 8))
    found = judged({"engine/libcuda_core.so": code}, gpu="sm_90", driver="570")
    assert found == ["warning gpu/driver engine driver"]


@pytest.mark.parametrize(
    ("names", "shipped", "expected"),
    [
        (["libcublas.so.12", "libcudnn_ops.so.9"], "", []),
        (["libcublas.so.11"], "", ["error gpu/toolkit engine cuda"]),
        (["cublas64_11.dll"], "", ["error gpu/toolkit engine cuda"]),
        (["libcublas.so.11"], "libcublas-0a1b2c3d.so.11", []),
        (["libcublas.so.11", "libcublas.so.12"], "", []),  # It takes whichever is there.
        (["libcufft.so.11"], "", []),  # That is CUDA 12's.
        (["libcudnn.so.8"], "libcudnn-0a1b2c3d.so.8", ["error gpu/cudnn engine cudnn"]),  # A shim.
    ],
)
def test_the_libraries_that_it_names(judged, names, shipped, expected):
    files = {"engine/libcuda_core.so": library("sm_80", *names)}
    files |= {f"engine.libs/{shipped}": b"MZ"} if shipped else {}
    assert judged(files, gpu="sm_80", cuda="12.4", cudnn="9.1") == expected


@pytest.mark.parametrize(
    ("card", "expected"), [("gfx942", []), ("gfx1100", ["error gpu/architecture engine gpu"])]
)
def test_code_for_amd(judged, card, expected):
    code = b"MZ\0libamdhip64.so.6\0hipv4-amdgcn-amd-amdhsa--gfx942\0"
    assert judged({"engine/librocm_core.so": code}, gpu=card) == expected


@pytest.mark.parametrize(
    ("card", "expected"), [("sm_120", []), ("sm_121", ["error gpu/architecture engine gpu"])]
)
def test_the_ptxas_that_it_brings(judged, card, expected):
    ptxas = b"Cuda compilation tools, release 12.8, V12.8.93\0sm_90a\0sm_120\0"
    assert judged({"engine/nvidia/bin/ptxas": ptxas}, gpu=card) == expected


def test_no_gpu_code_is_fetched_unless_a_gpu_is_in_play(index, publish, check):
    noise = random.Random(1).randbytes(900_000)
    files = {"engine/libcuda_core.so": library("sm_80") + noise, "engine/z.txt": noise[:200_000]}
    publish("engine", "1.0", files=files, tag=TAG)
    assert check("engine").findings == () and index.sent < len(noise)


@pytest.mark.parametrize(
    ("sets", "expected"),
    [(["sm_80"], ["error gpu/architecture engine gpu"]), (["sm_80", "sm_86"], [])],
)
def test_the_start_of_a_large_library_stands_for_it_if_uniform(
    index, publish, check, monkeypatch, sets, expected
):
    monkeypatch.setattr("compat.evidence.native.gpu._LARGEST_WHOLE", 2**20)
    monkeypatch.setattr("compat.evidence.native.gpu._FIRST_PART", 2**20)
    code = b"".join(map(fatbin, sets * 10)) + random.Random(1).randbytes(12 * 2**20)
    publish("engine", "1.0", files={"engine/libcuda_core.so": b"MZ" + code}, tag=TAG)
    report = check("engine", need="gpu", gpu="sm_75")
    assert on_gpu(report) == expected and index.sent < 6 * 2**20
    assert report.unjudged_on_gpu == (() if expected else ("engine",))


def test_the_package_that_was_asked_for_is_named_with_its_engine(publish, check):
    publish("engine", "1.0", files={"engine/libcuda_core.so": library("sm_80")}, tag=TAG)
    publish("onnxruntime", "1.20.1")
    publish("speech", "1.0", requires=["engine", "onnxruntime"])
    found = on_gpu(check("speech", need="gpu", gpu="sm_75"))
    assert found == ["error gpu/architecture engine gpu speech"]  # And not the CPU onnxruntime.


@pytest.mark.parametrize(
    ("torch", "runtime", "source", "machine", "expected"),
    [
        ("2.7.0", 12, "", {}, []),
        ("2.7.0", 13, "", {}, ["error gpu/companion ops torch"]),
        ("2.7.0", 13, "", {"cuda": "13.0"}, []),
        (
            "2.7.0+cpu",
            12,
            "",
            {},
            ["error gpu/companion ops torch", "error gpu/cpu-build torch gpu"],
        ),
        ("2.7.0", 13, GUARDED, {}, ["note gpu/companion ops torch"]),
        ("2.7.0", 13, GIVING_UP, {}, ["error gpu/companion ops torch"]),
    ],
)
def test_an_extension_of_torch(publish, check, torch, runtime, source, machine, expected):
    publish("torch", "2.7.0", "class ops:\n    load_library = print")
    code = library("sm_80", "libc10.so", f"libcudart.so.{runtime}", size=9000)
    publish("ops", "1.0", source, ["torch"], {"ops/libops.so": code}, tag=TAG)
    assert on_gpu(check(f"torch=={torch}", "ops", need="gpu", gpu="sm_80", **machine)) == expected


@pytest.mark.parametrize(
    ("pin", "name", "source", "uses", "expected"),
    [
        ("2.6.0", "_C.so", "", ERROR, "error"),
        ("2.6.0+cu124", "_C.so", "", ERROR, "error"),  # It exports what the untagged build does.
        ("2.6.0+cu126", "_C.so", "", ERROR, None),  # It has the other C++ ABI.
        ("2.6.0", "_C.so", GUARDED, ERROR, "warning"),
        ("2.6.0", "libops_torch25.so", "", ERROR, None),
        ("2.6.0", "libops_torch26.so", "", ERROR, "error"),
        ("2.6.0", "_C.so", "", "aoti_torch_later", "error"),
        ("2.6.0", "_C.so", "", "_ZN3c104GoneEv", "error"),
        ("2.6.0", "_C.so", "", "_ZN3c104cuda4GoneEv", None),  # Its large library may have it.
    ],
)
def test_symbols_of_torch(publish, found, monkeypatch, pin, name, source, uses, expected):
    monkeypatch.setattr("compat.evidence.native.symbols._LARGEST_FETCHED", 10**4)
    files = {
        "torch/lib/libtorch_cpu.so": elf_builder.library(defines=[OTHER_FORM]),
        "torch/lib/libtorch_cuda.so": elf_builder.library() + random.Random(1).randbytes(10**5),
    }
    publish("torch", "2.6.0", "class ops:\n    load_library = print", files=files, tag=TAG)
    linked = elf_builder.library(uses=[uses], needed=["libtorch_cpu.so"])
    publish("ops", "1.0", source, ["torch"], {f"ops/{name}": linked}, tag=TAG)
    assert found(f"torch=={pin}", "ops") == (
        [f"{expected} ops/undefined-symbol"] if expected else []
    )


def test_a_wheel_that_is_named_by_its_url_is_that_wheel(index, publish, check):
    files = {"onnxruntime/libcuda_provider.so": library("sm_87", "libcublas.so.11")}
    publish("onnxruntime-gpu", "1.20.1", files=files, tag=TAG)
    url = f"{index.url.removesuffix('/').removesuffix('/simple')}/files/"
    line = f"onnxruntime-gpu @ {url}onnxruntime_gpu-1.20.1-{TAG}.whl"
    machine = {"need": "gpu", "gpu": "sm_87", "cuda": "11.4"}
    assert on_gpu(check(line, **machine)) == []
    assert on_gpu(check(line, **machine | {"gpu": "sm_86"})) != []
    assert on_gpu(check("onnxruntime-gpu==1.20.1", **machine)) != []


def test_a_snapshot_without_a_gpu_can_be_checked_for_one(env):
    files = {"engine/__init__.py": "", "engine/libcuda_core.so": library("sm_80")}
    env.add("engine", "1.0", files=files)
    Path("s.json").write_text(text := compat.snapshot(python=env.python))
    assert json.loads(text) and compat.check("s.json").findings == ()
    found = on_gpu(compat.check("s.json", need="gpu", gpu="sm_75"))
    assert found == ["error gpu/architecture engine gpu"]


@pytest.mark.parametrize(
    ("exported", "expected"), [("?f@c10@@YAXH@Z", ["error"]), ("?f@c10@@YAXXZ", [])]
)
def test_symbols_on_windows(publish, check, exported, expected):
    tag = "py3-none-win_amd64"
    publish("torch", "2.6.0", files={"torch/lib/c10.dll": dll(exports=[exported])}, tag=tag)
    module = dll({"c10.dll": ["?f@c10@@YAXXZ"], "KERNEL32.dll": ["Sleep"]})
    publish("ops", "1.0", "", ["torch"], {"ops/_C.pyd": module}, tag=tag)
    findings = check("ops", platform="windows-x86_64").findings
    assert [f.severity for f in findings] == expected
    assert all("c10::f" in f.why for f in findings)


def test_a_tagged_torch_brings_its_companions_from_the_same_index(publish, check):
    publish("torch", "2.11.0")
    publish("torchvision", "0.26.0", requires=["torch==2.11.0"])
    report = check("torch==2.11.0+cu129", "torchvision", need="gpu")
    assert report.target.packages["torchvision"].variant == "cu129" and on_gpu(report) == []


@pytest.mark.parametrize(("exported", "expected"), [(OTHER_FORM, ["error"]), (ERROR, [])])
def test_symbols_on_macos(publish, check, exported, expected):
    tag = "py3-none-macosx_11_0_arm64"
    publish("torch", "2.6.0", files={"torch/lib/libc10.dylib": dylib(exports=[exported])}, tag=tag)
    publish("ops", "1.0", "", ["torch"], {"ops/_C.so": dylib({"libc10.dylib": [ERROR]})}, tag=tag)
    assert [f.severity for f in check("ops", platform="macos-arm64").findings] == expected


def test_an_sdist_has_the_extension_modules_that_its_setup_names(publish_sdist, found):
    files = {
        "setup.py": "from setuptools import setup\nsetup(ext_modules=[Extension(name='ops_cuda')])",
        "ops/__init__.py": "import ops_cuda",
        "ops.egg-info/top_level.txt": "ops",
        "kernel.cu": "",
    }
    publish_sdist("ops", files)
    assert "error ops/missing-module" not in found("ops")


def test_a_runtime_that_another_package_ships_is_not_the_one_that_is_loaded(publish, check):
    tag = "py3-none-win_amd64"
    publish("other", "1.0", files={"other/msvcp140.dll": dll(exports=["old"])}, tag=tag)
    publish("ops", "1.0", "", ["other"], {"ops/_C.pyd": dll({"msvcp140.dll": ["new"]})}, tag=tag)
    assert check("ops", platform="windows-x86_64").findings == ()


@pytest.mark.parametrize(("source", "severity"), [("import torch", "error"), ("", "warning")])
def test_a_framework_that_only_a_corner_of_the_package_uses(publish, found, source, severity):
    core = elf_builder.library(defines=[OTHER_FORM])
    publish("torch", "2.6.0", files={"torch/lib/libc10.so": core}, tag=TAG)
    files = {"shapes/ml/libops.so": elf_builder.library(uses=[ERROR], needed=["libc10.so"])}
    publish("shapes", "1.0", source, ['torch; extra == "ml"'], files, tag=TAG)
    assert found("shapes", "torch") == [f"{severity} shapes/undefined-symbol"]


def test_the_companions_of_a_nightly_are_on_its_index(publish, check):
    publish("torch", "2.11.0")
    publish("torchvision", "0.26.0", requires=["torch==2.11.0"])
    report = check("torch==2.12.0.dev20260408+cu130", "torchvision")
    assert report.findings == () and "on its own index" in str(report.not_checked)


def test_a_module_of_another_platform_that_is_named_like_a_library(publish, found):
    files = {"jit/libjit.so": elf_builder.library()}
    publish("jit", "1.0", "from .libjit import run", files=files, tag=TAG)
    assert found("jit==1.0", platform="windows-x86_64") == []


def test_a_framework_that_is_newer_than_the_tables_is_judged_by_its_code(publish, check):
    files = {
        "torch/lib/libtorch_cuda.so": library("sm_80", "libc10.so", "libcudart.so.13"),
        "torch/bin/ptxas": b"Cuda compilation tools, release 13.0\0sm_75\0",
    }
    publish("torch", "9.0.0", files=files, tag=TAG)
    found = on_gpu(check("torch", need="gpu", gpu="sm_75", driver="570"))
    assert found == ["error gpu/architecture torch gpu", "error gpu/driver torch driver"]
