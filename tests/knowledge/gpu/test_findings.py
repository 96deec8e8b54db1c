"""Pins on a described machine, judged with the bundled matrix."""

from dataclasses import replace

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from compat.catalog.builds import enrich_all
from compat.judge.evaluate import judge
from compat.knowledge.gpu.constraints import gpu_constraints
from compat.model.constraint import Truth
from compat.model.machine import Gpu, Library, Machine
from compat.model.release import Release
from compat.model.target import Needs, Target
from compat.report.remedies import worded

LINUX, ARM, WINDOWS, MAC = "linux-x86_64", "linux-aarch64", "windows-x86_64", "macos-arm64"


def target(pins, described="", platform=LINUX, **fields):
    """`described` is words such as `sm_86 driver=535.104 need`; `none` is no GPU."""
    words = described.split()
    versions = {k: Version(v) for k, _, v in (w.partition("=") for w in words) if v}
    cards = tuple(Gpu(w) for w in words if w.startswith(("sm_", "gfx", "apple")))
    machine = Machine(gpus=cards or (() if "none" in words else None), **versions)
    made = Target("test", None, platform, machine=machine, needs=Needs("need" in words), **fields)
    requirements = map(Requirement, pins.split())
    return made.with_releases(
        *(
            Release(r.name, Version(str(r.specifier)[2:]), extras=frozenset(r.extras))
            for r in requirements
        )
    )


def on(made, **fields):
    return replace(made, machine=replace(made.machine, **fields))


def having(made, truth, matrix):
    made = enrich_all(made, matrix)
    every = (c for r in made.packages.values() for c in gpu_constraints(r, made, matrix))
    return [constraint for constraint in every if constraint.truth(made) is truth]


def found(made, matrix):
    return ", ".join(sorted({f"{c.severity} {c.code}" for c in having(made, Truth.TRUE, matrix)}))


def unknown(made, matrix):
    return {c.terms[-1].subject for c in having(made, Truth.UNKNOWN, matrix)}


@pytest.mark.parametrize(
    ("pins", "described", "platform"),
    [
        ("torch==2.0.1", "driver=470.182.03", LINUX),  # Minor-version compatibility.
        ("torch==2.7.0+cu128", "driver=525.60.13 sm_80", LINUX),
        ("torch==2.5.1", "driver=525", LINUX),  # A branch, not its first release.
        ("torch==2.4.1+cu121", "sm_89", LINUX),
        ("torchvision==0.13.1+cu116 torch==1.12.1+cu116", "need", LINUX),
        ("tensorflow-rocm==1.14.5", "rocm=3.3", LINUX),
        ("torch==1.12.1", "sm_75", LINUX),
        ("torch==2.9.1+cu130", "sm_121", ARM),
        ("torch==2.12.0+cu132", "sm_87", ARM),
        ("torch==2.8.0+cu128", "sm_61", WINDOWS),
        ("torch==2.5.1", "cuda=10.2 cudnn=7.6 sm_86 need", LINUX),  # It brings its own.
        ("torch==2.5.1+rocm6.2", "rocm=5.7 gfx1100 need", LINUX),
        ("torch==2.9.1 tensorflow==2.18.0 jaxlib==0.6.2", "none cuda=10.2", LINUX),
        ("torch==2.9.1", "apple need", MAC),
        ("tensorflow==2.18.0 jaxlib==0.6.2", "apple", MAC),
        ("tensorflow==2.17.0 tensorflow-metal==1.1.0", "apple need", MAC),
        ("tensorflow==2.10.0", "cuda=11.8 cudnn=8.9 sm_89 need", WINDOWS),
        ("tensorflow==2.12.0", "cuda=11 cudnn=8 need", LINUX),
        ("tensorflow[and-cuda]==2.18.0", "cuda=11.8 cudnn=8.6 need", LINUX),
        ("tensorflow==2.18.0 nvidia-cudnn-cu12==9.3.0.75", "cudnn=8.6 need", LINUX),
        ("jax[cuda12]==0.6.2 jaxlib==0.6.2", "sm_80 need", LINUX),
        ("jaxlib==0.4.35 jax-cuda12-plugin==0.4.35", "sm_120 cuda=12.8 cudnn=9.8 need", LINUX),
        ("onnxruntime==1.20.1 onnxruntime-gpu==1.20.0", "need", LINUX),  # Told as rivals.
        ("xformers==0.0.22.post4 torch==2.1.0", "need", LINUX),  # Not built like 0.0.22.
        ("tensorflow==1.15.0", "cuda=10.0 need", LINUX),
        ("cupy-cuda12x==13.3.0", "sm_120 cuda=12.8", LINUX),
        ("cupy-cuda11x==13.3.0", "sm_89 cuda=11.7", LINUX),
        ("torch==2.5.1+cu124 nvidia-cudnn-cu12==9.1.0.70", "", LINUX),
        ("torch==2.9.1+rocm6.4 bitsandbytes==0.50.2", "gfx1100 need", LINUX),
        ("torch==2.7.0+cu128 torchvision==0.22.0", "sm_90 need", LINUX),
        ("paddlepaddle-gpu==2.4.2.post117", "sm_86 need", LINUX),  # Not built like 2.4.2.
        ("torch==1.3.0", "sm_35", LINUX),
        ("paddlepaddle-gpu==1.8.5.post107", "cuda=10.2 cudnn=7.6 need", LINUX),
        ("paddlepaddle-gpu==3.2.0", "sm_120 need", LINUX),
        ("tensorflow[and-cuda]==2.16.1", "cuda=12.3 need", LINUX),
        ("tensorflow[and-cuda]==2.16.2", "need", LINUX),
        ("tensorflow-rocm==2.13.0.570", "rocm=5.7.1 gfx90a need", LINUX),
        ("torch==2.1.0+cu121 torchvision==0.16.0", "", LINUX),
        ("torch==2.14.1+cu132 torchvision==0.29.1 torchaudio==2.11.1", "", LINUX),
        ("torch==2.5.1 torchaudio==2.5.1+cpu", "sm_86 need", LINUX),
        ("torch==2.5.1 torchvision==0.20.1+cpu", "", LINUX),
        ("torch==2.9.1+cu129 bitsandbytes==0.50.2", "need", LINUX),
        ("torch==2.4.0 flash-attn==2.6.3+cu123torch2.4cxx11abifalse", "sm_90 need", LINUX),
    ],
)
def test_quiet_where_it_works(matrix, pins, described, platform):
    assert found(target(pins, described, platform), matrix) == ""


@pytest.mark.parametrize(
    ("pins", "described", "expected"),
    [
        ("torch==2.11.0", "driver=570.86.10", "error gpu/driver"),
        ("torch==1.5.0", "driver=418.87", "error gpu/driver"),  # CUDA 10 needs its own minor's.
        ("torch==2.17.0.dev20261201+cu135", "driver=575.51", "error gpu/driver"),
        ("vllm==0.35.0", "driver=550.54", "error gpu/driver"),
        ("torch==2.8.0+cu128", "sm_61", "error gpu/architecture"),
        ("torch==2.11.0+cu128", "sm_70", "error gpu/architecture"),
        ("torch==2.6.0", "sm_120", "error gpu/architecture"),
        ("torch==1.4.0", "sm_86", "error gpu/architecture"),  # PTX, but its cuBLAS is too old.
        ("tensorflow==2.3.0", "sm_80", "error gpu/architecture"),
        ("tensorflow==2.18.0", "sm_52", "error gpu/architecture"),
        ("tensorflow==2.19.0", "sm_120", "error gpu/architecture"),
        ("tensorflow==2.15.0", "sm_90", "warning gpu/jit"),
        ("cupy-cuda11x==13.3.0", "sm_90 cuda=11.7", "error gpu/toolkit"),
        ("cupy-cuda11x==13.3.0", "sm_120 cuda=11.8", "error gpu/architecture"),
        ("cupy-cuda12x==14.2.0 nvidia-cuda-runtime-cu12==12.6.77", "sm_100", "error gpu/toolkit"),
        ("torch==2.5.1+cu124 nvidia-cudnn-cu12==8.9.2.26", "", "error gpu/cudnn"),
        ("torch==2.3.0+rocm6.0 bitsandbytes==0.43.1", "gfx1100", "error gpu/companion"),
        ("torch==2.4.0+rocm6.3.2.git1a2b", "gfx1031", "warning gpu/architecture"),
        ("torch==2.4.0+rocm6.3.2.git1a2b", "gfx1031 need", "error gpu/architecture"),
        ("torch==2.4.0+rocm6.3.2.git1a2b", "gfx1151 need", "warning gpu/architecture"),
        ("torch==2.7.0+cu128 torchvision==0.22.0", "sm_120", "warning gpu/companion"),
        ("torch==2.7.0 torchvision==0.22.0", "sm_120", "error gpu/architecture"),
        ("paddlepaddle-gpu==2.4.1", "sm_86", "error gpu/architecture"),
        ("torch==1.3.1", "sm_35", "error gpu/architecture"),
        ("torch==1.1.0", "sm_75", "warning gpu/architecture"),  # The cuBLAS of CUDA 9.
        ("tf-nightly==2.19.0.dev20250101", "sm_120", "error gpu/architecture"),
        ("paddlepaddle-gpu==3.1.0", "sm_52", "error gpu/architecture"),
        ("paddlepaddle-gpu==3.0.0", "sm_120", "error gpu/architecture"),
        ("onnxruntime-gpu==1.23.0", "sm_120", "error gpu/architecture"),  # PTX for sm_90a alone.
        ("tensorflow[and-cuda]==2.16.1", "need", "warning gpu/toolkit"),
        ("tensorflow==1.15.2", "need", "error gpu/cpu-build"),  # Unlike 1.15.0.
        ("cupy-cuda13x==14.2.0", "sm_70", "error gpu/architecture"),
        ("paddlepaddle-gpu==2.6.1.post117", "sm_120", "error gpu/architecture"),
        ("flash-attn==2.7.4.post1", "sm_75", "error gpu/architecture"),
        ("torch==2.5.1+rocm6.2", "gfx1031", "error gpu/architecture"),
        ("torch==2.10.0+rocm7.1", "gfx1010", "error gpu/architecture"),
        ("torch==2.10.0+rocm7.0", "gfx1151", "warning gpu/architecture"),
        ("tensorflow-rocm==2.14.0.600", "gfx1030", "error gpu/architecture"),
        ("tensorflow==2.4.1", "cuda=11.2", "error gpu/toolkit"),
        ("tensorflow==2.13", "cuda=12.2", "error gpu/toolkit"),
        ("mxnet-cu112==1.9.1", "cuda=11.1", "error gpu/toolkit"),
        ("mxnet-cu112==1.9.1", "none", "warning gpu/toolkit"),
        ("paddlepaddle-gpu==2.4.2.post117", "cuda=10.2", "error gpu/toolkit"),
        ("paddlepaddle-gpu==2.6.2", "cuda=12.2 need", "warning gpu/toolkit"),
        ("paddlepaddle-gpu==2.3.2", "cuda=12.2 need", "warning gpu/toolkit"),
        ("paddlepaddle-gpu==2.5.2", "cuda=12.2 need", "error gpu/toolkit"),
        ("tensorflow-rocm==1.14.5", "rocm=3.5", "error gpu/rocm"),
        ("torchvision==0.13.1+cu116 torch==1.13.1+cu116", "need", "error gpu/companion"),
        ("jaxlib==0.4.23+cuda12.cudnn89", "cuda=12.1", "error gpu/toolkit"),
        ("bitsandbytes==0.39.0", "cuda=12.2", "error gpu/toolkit"),
        ("bitsandbytes==0.41.1", "cuda=12.4", "warning gpu/toolkit"),
        ("tensorflow==2.15.0", "cudnn=8.8", "error gpu/cudnn"),
        ("tensorflow==2.16.1", "cudnn=9.1", "error gpu/cudnn"),
        ("tensorflow==2.18.0 nvidia-cudnn-cu12==9.1.0.70", "cudnn=9.5", "error gpu/cudnn"),
        ("jax-cuda12-plugin==0.4.35 nvidia-cudnn-cu12==8.9.2.26", "sm_80", "warning gpu/cudnn"),
        ("onnxruntime-gpu==1.22.0", "sm_61 cudnn=9.14 need", "error gpu/cudnn"),
        ("onnxruntime-gpu==1.19.2 torch==2.3.1+cu121", "cudnn=8.9", "error gpu/cudnn"),
        ("onnxruntime-gpu==1.19.2 torch==2.4.1+cu121", "cudnn=8.9", "warning gpu/cudnn"),
        ("onnxruntime-gpu==1.18.0 torch==2.3.1", "need", "warning gpu/toolkit"),
        ("tensorflow-rocm==2.13.0", "rocm=6.0", "error gpu/rocm"),
        ("tensorflow-rocm==2.13.0.570", "rocm=5.4", "warning gpu/rocm"),
        ("torch==2.5.1+cpu", "sm_86", "warning gpu/cpu-build"),
        ("torch==2.5.1+cpu", "driver=550.54", "warning gpu/cpu-build"),
        ("torch==2.5.1+cpu", "need", "error gpu/cpu-build"),
        ("tensorflow-cpu==2.18.0", "need", "error gpu/cpu-build"),
        ("jax==0.6.2 jaxlib==0.6.2", "need", "error gpu/cpu-build"),
        ("torch==2.5.1 onnxruntime==1.20.1", "sm_86", "note gpu/cpu-build"),
        ("torch==2.5.1 onnxruntime==1.20.1", "sm_86 need", "warning gpu/cpu-build"),
        ("torch==2.5.1", "gfx1100", "error gpu/other-vendor"),
        ("torch==2.5.1+rocm6.2", "driver=550.54", "error gpu/other-vendor"),
        ("torch==2.5.1", "none need", "error gpu/absent"),
        ("torch==2.2.1+cpu torchvision==0.17.1", "", "error gpu/companion"),
        ("torch==2.1.0+cpu torchvision==0.16.0", "", "warning gpu/companion"),
        ("torch==2.0.1+cu118 torchvision==0.15.2", "", "error gpu/companion"),
        ("torch==2.5.1+rocm6.2 torchaudio==2.5.1", "", "error gpu/companion"),
        ("torch==2.5.1+cu121 torchaudio==2.5.1", "", "error gpu/companion"),
        ("torch==2.5.1 torchvision==0.20.1+cpu", "need", "error gpu/companion"),
        ("torch==2.4.0+cu118 xformers==0.0.27.post2", "", "warning gpu/companion"),
        ("torch==2.5.1 bitsandbytes==0.42.0", "need", "error gpu/companion"),
        ("torch==2.5.1 flash-attn==2.6.3+cu123torch2.4cxx11abifalse", "", "error gpu/companion"),
        ("torch==2.4.0 flash-attn==2.6.3+cu123torch2.4cxx11abitrue", "", "error gpu/companion"),
        ("torch==2.2.0 torch-scatter==2.1.2+pt21cu121", "", "error gpu/companion"),
        ("jaxlib==0.9.0.1 jax-cuda12-plugin==0.9.0", "", "warning gpu/companion"),
        ("torch==2.7.1+cu118", "glibc=2.17", "error machine/glibc"),
    ],
)
def test_found_on_linux(matrix, pins, described, expected):
    assert found(target(pins, described), matrix) == expected


@pytest.mark.parametrize(
    ("pins", "described", "platform", "expected"),
    [
        ("torch==2.5.1", "need", WINDOWS, "error gpu/cpu-build"),
        ("torch==2.5.1+cu121", "driver=526.98", WINDOWS, "error gpu/driver"),
        ("torch==2.5.1+cu118", "sm_120", WINDOWS, "error gpu/architecture"),
        ("torch==2.5.1+cu121 torchvision==0.20.1", "", WINDOWS, "warning gpu/companion"),
        ("tensorflow==2.11.0", "sm_86", WINDOWS, "warning gpu/platform"),
        ("tensorflow==2.18.0", "need", MAC, "error gpu/cpu-build"),
        ("torch==2.9.1+cu126", "sm_87", ARM, "error gpu/architecture"),
    ],
)
def test_found_elsewhere(matrix, pins, described, platform, expected):
    assert found(target(pins, described, platform), matrix) == expected


def test_wsl_has_the_windows_floor_and_forward_compatibility_lifts_it(matrix):
    made = target("torch==2.5.1", "driver=526.98")
    assert found(made, matrix) == ""
    assert found(on(made, wsl=True), matrix) == "error gpu/driver"
    old = target("torch==2.5.1", "driver=470.82")
    assert found(on(old, compat_driver=Version("550.54")), matrix) == ""


def test_a_display_card_beside_one_that_works_is_only_a_warning(matrix):
    assert found(target("torch==2.9.1", "sm_61 sm_86"), matrix) == "error gpu/architecture"
    workstation = target("torch==2.9.1", "sm_61 sm_86", installed=True)
    assert found(workstation, matrix) == "warning gpu/architecture"


def test_a_processors_own_graphics_raise_nothing(matrix):
    built_in = Gpu("gfx1036", integrated=True)
    laptop = on(target("torch==2.9.1 onnxruntime==1.20.1", installed=True), gpus=(built_in,))
    desktop = on(target("torch==2.9.1+rocm6.4", installed=True), gpus=(built_in, Gpu("gfx1100")))
    assert (found(laptop, matrix), found(desktop, matrix)) == ("", "")


def test_a_missing_toolkit_is_told_once_and_is_an_error_only_where_a_gpu_is_meant(matrix):
    def bare(pins, described="sm_86"):
        return found(on(target(pins, described, installed=True), libraries=()), matrix)

    assert bare("tensorflow==2.15.0") == "warning gpu/toolkit"
    assert bare("tensorflow==2.15.0", "sm_86 need") == "error gpu/toolkit"
    assert bare("onnxruntime-gpu==1.19.2") == "error gpu/toolkit"


def test_any_of_several_toolkits_will_do(matrix):
    copies = (Library("cuda", Version("12.4"), "path"), Library("cuda", Version("11.8"), "system"))
    made = on(target("cupy-cuda11x==13.3.0", "sm_86 cuda=12.4"), libraries=copies)
    assert found(made, matrix) == ""


@pytest.mark.parametrize(
    ("version", "place", "expected"),
    [("12.2", "path", "warning gpu/shadowed"), ("12.2", "system", ""), ("11.8", "path", "")],
)
def test_only_an_older_toolkit_of_its_series_on_the_path_shadows(matrix, version, place, expected):
    copies = (Library("cuda", Version(version), place),)
    assert found(on(target("torch==2.5.1", "sm_89"), libraries=copies), matrix) == expected


def test_avx(matrix):
    old, new = target("tensorflow==1.5.0"), target("tensorflow-cpu==2.15.0")
    assert found(on(new, cpu_flags=frozenset()), matrix) == "error machine/instructions"
    assert found(on(new, cpu_flags=frozenset({"avx"})), matrix) == ""
    assert found(on(old, cpu_flags=frozenset()), matrix) == ""


def test_unknowns_are_named_only_where_a_gpu_is_in_play(matrix):
    pins = "torch==2.9.1 torchvision==0.24.1 tensorflow==2.18.0"
    assert unknown(target(pins), matrix) == set()
    assert unknown(target(pins, "none"), matrix) == set()
    assert unknown(target(pins, "need"), matrix) == {"gpu", "driver", "cuda", "cudnn"}
    assert unknown(target("torch==2.9.1", "sm_86", platform=None), matrix) == {"platform"}


def test_a_floor_alone_does_not_say_that_a_frameworks_code_fits(matrix):
    assert "paddlepaddle-gpu" in unknown(target("paddlepaddle-gpu==3.2.0", "sm_120"), matrix)


def test_a_paste_that_may_leave_out_the_plugin_proves_no_cpu_build(matrix):
    pasted = target("jaxlib==0.4.34", "sm_80", installed=True)
    assert (found(pasted, matrix), unknown(pasted, matrix)) == ("", {"jax-cuda12-plugin"})
    assert found(replace(pasted, complete=True), matrix) == "warning gpu/cpu-build"


def test_a_conda_build_is_judged_by_its_own_facts_alone(matrix):
    facts = {"accelerator": "cuda", "cuda": "11.3"}
    conda = Release("torch", Version("1.12.1"), facts=facts, custom_build=True)
    made = target("", "sm_86 driver=440.33").with_releases(conda)
    assert found(made, matrix) == "error gpu/driver"
    assert unknown(made, matrix) == {"torch"}


@pytest.mark.parametrize("junk", [None, 7, "x", [], ["x", -1, 10**9], {"a": 1}, True, "9" * 5000])
def test_a_snapshots_malformed_facts_are_unknown(matrix, junk):
    keys = {key for name in matrix.entries("facts") for r in matrix.rows(name) for key in r.facts}
    for kind in ("cuda", "rocm", "cpu"):
        facts = {**dict.fromkeys(keys, junk), "accelerator": kind}
        odd = Release("torch", Version("2.5.1"), facts=facts)
        made = target("", "sm_86 gfx1100 driver=550.1 cuda=12.1 rocm=6.0").with_releases(odd)
        assert "gpu/driver" not in found(made, matrix)


def test_ways_out_name_a_build_and_its_index(matrix):
    made = replace(target("torch==2.7.0+cu126", "sm_100"), python=Version("3.12"))
    (finding,) = worded(judge(made, matrix)).findings
    assert finding.subjects == ("torch", "gpu")
    assert finding.ways_out[0] == "torch==2.7.0+cu128"
    assert "https://download.pytorch.org/whl/cu128" in finding.remedies[0].text
    assert finding.sources


def test_advice_names_the_distribution_for_the_toolkit(matrix):
    (constraint,) = having(target("cupy-cuda12x==13.3.0", "cuda=11.8"), Truth.TRUE, matrix)
    assert constraint.advice == ("install cupy-cuda11x==13.3.0 in its place",)
