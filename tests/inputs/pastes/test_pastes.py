import json
import random
from pathlib import Path

import pytest
from packaging.version import Version

from compat.inputs.pastes import is_paste, read_paste

SAMPLES = Path(__file__).with_name("samples")
TABLE = "Package    Version\n---------- -------\nsix        1.16.0\nnumpy      1.26.4\n"


@pytest.fixture
def read(matrix):
    return lambda text: read_paste(text, "paste", matrix)


def sample(name):
    return next(SAMPLES.glob(f"{name}.*")).read_text(encoding="utf-8")


def pins(target):
    return {str(release) for release in target.packages.values()}


def facts(target):
    """What is known of Python and the machine, in one line."""
    machine = target.machine
    names = ("driver", "cuda", "cudnn", "rocm", "glibc")
    values = [f"{name} {value}" for name in names if (value := getattr(machine, name))]
    archs = [str(gpu.arch) for gpu in machine.gpus or ()]
    return ", ".join(map(str, filter(None, [target.python, target.platform, *archs, *values])))


EXPECTED = {
    "conda_env_export": (
        "3.9.16, cuda 11.3.1, cudnn 8.2.1",
        "numpy 1.23.5,pip 22.3.1,torch 1.12.1,torchvision 0.13.1,protobuf 3.19.6,tensorflow 2.10.1",
    ),
    "conda_list": (
        "3.10.13, cuda 11.8.89",
        "numpy 1.26.3,torch 2.1.2,torchvision 0.16.2,transformers 4.37.2",
    ),
    "jax_print_environment_info": (
        "3.11.10, linux-x86_64, sm_80, driver 550.90.07",
        "jax 0.4.35,jaxlib 0.4.34,numpy 2.1.3",
    ),
    "nvidia_smi_new_windows": ("windows-x86_64, sm_120, driver 576.52, cuda 12.1.105", ""),
    "nvidia_smi_old": ("linux-x86_64, sm_75, None, driver 470.103.01", ""),
    "pip_list": (
        "",
        "flash-attn 2.6.3,jinja2 3.1.4,myproject 0.1.0.dev0,numpy 1.26.4,pip 24.0,"
        "nvidia-cudnn-cu12 9.1.0.70,torch 2.4.0+cu121,torchvision 0.19.0+cu121,"
        "typing-extensions 4.12.2,xformers 0.0.27.post2",
    ),
    "pip_list_one_line": (
        "3.6.9",
        "absl-py 0.8.1,astor 0.8.1,certifi 2019.11.28,gast 0.2.2,h5py 2.10.0,numpy 1.17.4,"
        "keras-applications 1.0.8,myproject 0.0.1.dev0,protobuf 3.11.2,pytz 2019.3,six 1.13.0,"
        "scikit-learn 0.22.2.post1,setuptools 44.0.0.post20200106,tensorboard 1.15.0,"
        "tensorflow-estimator 1.15.1,tensorflow-gpu 1.15.0,wrapt 1.11.2",
    ),
    "rocminfo_rocm_smi": ("linux-x86_64, gfx1031, gfx1036", ""),
    "tf_issue_form_new": ("3.11, linux-x86_64, sm_89, cuda 12.3, cudnn 8.9", "tensorflow 2.16.1"),
    "tf_issue_template_old": (
        "3.8.6, windows-x86_64, sm_75, cuda 11.1, cudnn 8.0.4",
        "tensorflow 2.3.1",
    ),
    "torch_collect_env": (
        "3.10.14, linux-x86_64, sm_89, sm_86, driver 535.183.01, cuda 11.5.119, cudnn 8.9.7, "
        "glibc 2.35",
        "numpy 1.26.4,nvidia-cudnn-cu12 9.1.0.70,nvidia-nvjitlink-cu12 12.4.99,triton 3.0.0,"
        "torch 2.4.1+cu124,torchvision 0.19.1+cu124",
    ),
    "torch_collect_env_old": (
        "3.7, linux-x86_64, sm_75, driver 410.79, cuda 10.0.130, cudnn 7.6.5",
        "numpy 1.18.1,torch 1.4.0,torchvision 0.5.0",
    ),
    "transformers_env": (
        "3.10.13, linux-x86_64, glibc 2.31",
        "transformers 4.38.2,huggingface-hub 0.21.4,torch 2.2.1+cu121,tensorflow 2.15.0",
    ),
    "transformers_env_rendered": (
        "3.8, windows-x86_64",
        "transformers 4.5.0.dev0,torch 1.8.1,tensorflow 2.4.1",
    ),
}
RETYPINGS = {
    "as it is": lambda text: text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "fenced": lambda text: f"It crashes. Any idea?\n\n```shell\n{text}\n```\nThanks",
    "quoted": lambda text: "".join(f"> {line}\n" for line in text.splitlines()),
    "indented": lambda text: "".join(f"    {line}\n" for line in text.splitlines()),
    "double-spaced": lambda text: text.replace("\n", "\n\n"),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "squeezed": lambda text: "\n".join(" ".join(line.split()) for line in text.splitlines()),
    "in a CI log": lambda text: "".join(
        f"2024-05-01T10:00:00.1234567Z \x1b[36m{line}\x1b[0m\n" for line in text.splitlines()
    ),
}


@pytest.mark.parametrize("retyping", RETYPINGS)
@pytest.mark.parametrize("name", sorted(path.stem for path in SAMPLES.iterdir()))
def test_samples(name, retyping, read):
    text = RETYPINGS[retyping](sample(name))
    target = read(text)
    machine, packages = EXPECTED[name]
    assert facts(target) == machine
    assert pins(target.without("safetensors")) == set(filter(None, packages.split(",")))
    assert target.installed and not target.not_checked
    assert is_paste(text) or name == "conda_env_export"


@pytest.mark.parametrize(
    "name", ["torch_collect_env", "torch_collect_env_old", "transformers_env", "conda_list"]
)
def test_joined_into_one_line(name, read):
    joined, clean = read(" ".join(sample(name).split())), read(sample(name))
    assert (pins(joined), facts(joined)) == (pins(clean), facts(clean))


def test_location(read):
    place = read("Mine:\n\n> torch==2.1.0 numpy==2.0.0\n").packages["numpy"].location
    assert (place.file, place.line, place.column) == ("paste", 3, 16)
    assert place.text == "> torch==2.1.0 numpy==2.0.0"


ENTRIES = [{"name": "six", "version": "1.16.0"}, {"version": "1.26.4", "name": "NumPy"}]


@pytest.mark.parametrize(
    ("text", "complete"),
    [
        (TABLE, True),
        (f"{TABLE}\nPython 3.9\n", True),
        (f"{TABLE}Also:\nCUDA 11.8\n", True),
        (TABLE.upper(), True),
        (json.dumps(ENTRIES), True),
        (json.dumps(ENTRIES, indent=4), True),
        ("| Package | Version |\n|---|---|\n| six | 1.16.0 |\n| numpy | 1.26.4 |", True),
        ("Package Version ------- ------- six 1.16.0 numpy 1.26.4", True),
        (json.dumps(ENTRIES)[:-1] + ', {"name": "to', False),
        (f"{TABLE}...\n", False),
        (f"$ pip list | head\n{TABLE}", False),
        (f"$ pip list --user\n{TABLE}", False),
        ("Package Version Latest Type\nsix 1.16.0 1.17.0 wheel\nnumpy 1.26.4 2.0.0 wheel", False),
        ("My freeze:\nsix==1.16.0\nnumpy==1.26.4\nand that is all", False),
        ("Successfully installed numpy-1.26.4 six-1.16.0", False),
        (" - numpy==2.0.0\n + numpy==1.26.4\n + six==1.16.0", False),
    ],
)
def test_layouts_of_a_list(text, complete, read):
    target = read(text)
    assert pins(target) == {"six 1.16.0", "numpy 1.26.4"}
    assert target.complete is complete


def test_a_list_without_what_its_packages_require_was_trimmed(read):
    assert not read("Package Version\nscipy 1.11.4\n").complete


def test_damaged_row_is_reported_and_the_rest_read(read):
    target = read(f"{TABLE}pandas\nzope.event 5.0\n")
    assert pins(target) == {"six 1.16.0", "numpy 1.26.4", "zope-event 5.0"}
    assert [item.subject for item in target.not_checked] == ["paste:5"]
    assert not target.complete


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$ pip list | grep torch\ntorch    2.1.0\nstep 2.5", "torch 2.1.0"),
        ("Name: scikit-learn\nVersion: 1.3.2\nSummary: ML", "scikit-learn 1.3.2"),
        ("Python dependencies:\n   sklearn: 1.3.2\n   Cython: None", "scikit-learn 1.3.2"),
        ("I have pandas==2.0.3.", "pandas 2.0.3"),
        ("numpy (1.14.0)", "numpy 1.14.0"),
        ("numpy @ file:///croot/numpy_1682520569166/work", "numpy"),
        ("TensorFlow version: 2.10.x", "tensorflow==2.10.*"),
        ("TensorFlow version: tf.2.9.2", "tensorflow 2.9.2"),
        ("TensorFlow version: tf2.16", "tensorflow==2.16.*"),
        ("TensorFlow version: tensorflow-gpu==2.3.1", "tensorflow-gpu 2.3.1"),
        ("TensorFlow version: 1.15\ntensorflow-gpu==1.15.2", "tensorflow-gpu 1.15.2"),
        ("TensorFlow version: ('v1.4.0-19-ga52c8d9', '1.4.1')", "tensorflow 1.4.1"),
        ("TensorFlow version: 2.10.0 (Tensorflow-macos)", "tensorflow-macos 2.10.0"),
        (
            "TensorFlow version: TensorFlow version 2.13.0-dev20230215",
            "tensorflow 2.13.0.dev20230215",
        ),
        (
            "TensorFlow installed from: `pip install tensorflow-gpu`\nTensorFlow version: 1.2.0",
            "tensorflow-gpu 1.2.0",
        ),
        ("\u2502   \u251c\u2500\u2500 numpy v2.3.5", "numpy 2.3.5"),
        ("  - numpy [required: >=1.21,<3, installed: 2.3.5]", "numpy 2.3.5"),
        ("@EXPLICIT\nhttps://a.example/linux-64/pytorch-2.1.0-py39_0.conda#1f", "torch 2.1.0"),
        ("PyTorch version: 2.1.0+cu121\n[pip3] torch==2.1.0", "torch 2.1.0+cu121"),
    ],
)
def test_single_packages(text, expected, read):
    assert pins(read(text)) == {expected}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "It fails on Python 3.12.",
        "Which package version suits CUDA 11.8 and Ubuntu 22.04?",
        "pip install torch==2.1.0 numpy==1.26.4",
        "torchvision 0.15.2 requires torch==2.0.1, but you have torch 2.1.0",
        "Downgrading to numpy==1.26.4 fixes it",
        '  File "a.py", line 3\n    x==1\n    ratio == 0.5\nloss: 0.25\nepoch 1.0',
        "TensorFlow version: 2.12, 2.13",
        "TensorFlow version: 2.6+",
        "TensorFlow version: tflite-support 0.1.0a1",
        '{"name": "my-app", "version": "1.0.0"}',
    ],
)
def test_no_environment(text, read):
    assert read(text) is None


@pytest.mark.parametrize(
    "text", ["numpy==1.26.4\n", "# Python version: 3.9\nnumpy  # Package Version\n", "[project]\n"]
)
def test_requirements_are_no_paste(text):
    assert not is_paste(text)


def test_two_versions_of_a_package_are_unknown(read):
    target = read("Works:\nnumpy==1.26.4\npandas==2.0.3\nFails:\nnumpy==2.0.0\npandas==2.0.3")
    assert pins(target) == {"numpy", "pandas 2.0.3"}
    assert "1.26.4 and numpy 2.0.0" in target.not_checked[0].reason


def test_two_conda_lists(read):
    assert pins(read("numpy 1.26.4 py39_0\nand then\nnumpy 2.0.1 py39_0")) == {"numpy"}


def test_collect_env_drops_the_list_of_another_environment(read):
    target = read(
        "PyTorch version: 2.1.0+cu121\n[pip3] torch==2.1.0\n"
        "[conda] cudatoolkit 10.2.89 hfd86e86_1\n[conda] pytorch 1.7.1 py3.8_cuda10.2_0 pytorch\n"
        "[conda] torchvision 0.8.2 py38_cu102 pytorch\n"
    )
    assert (pins(target), facts(target)) == ({"torch 2.1.0+cu121"}, "")
    assert target.not_checked[0].subject == "conda's list"


def test_collect_env_gives_the_build(read):
    torch = read(
        "PyTorch version: 2.5.0a0+git1a2b3c4\nCUDA used to build PyTorch: N/A\n"
        "ROCM used to build PyTorch: 6.2.41133-dd7f95766\n"
    ).packages["torch"]
    assert torch.custom_build and torch.facts == {"accelerator": "rocm", "rocm": "6.2"}


@pytest.mark.parametrize(
    ("python", "line", "glibc"),
    [
        ("3.7.11", "Libc version: glibc-2.10", None),
        ("3.8.5", "Libc version: glibc-2.31", Version("2.31")),
        ("3.8.5", "Platform: Linux-5.4.0-x86_64-with-glibc2.10", None),
        ("3.9.5", "Platform: Linux-5.4.0-x86_64-with-glibc2.27", Version("2.27")),
    ],
)
def test_glibc_only_from_a_python_that_tells_the_truth(python, line, glibc, read):
    assert read(f"numpy==1.19.5\nPython version: {python}\n{line}").machine.glibc == glibc


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("CUDA/cuDNN version: cudnn 7.6 cuda10.1", "cuda 10.1, cudnn 7.6"),
        ("CUDA/cuDNN version: CUDA 11.2 / 8.1", "cuda 11.2, cudnn 8.1"),
        ("CUDA/cuDNN version: 11.8/12.1", ""),
        ("CUDA/cuDNN version: None", ""),
        ("CUDA/cuDNN version: 11.8.0-1/8.9.3.28-1+cuda12.1", "cuda 11.8.0, cudnn 8.9.3.28"),
        ("CUDA/cuDNN version: cuda_11.3.r11.3/compiler.29920130_0", "cuda 11.3"),
        (
            "CUDA/cuDNN version: nvidia-cudnn-cu11==8.6.0, cudatoolkit=11.8",
            "cuda 11.8, cudnn 8.6.0",
        ),
        ("Python version: 3.8-3.9-3.10", ""),
        ("OS: Mac mini m1", "macos-arm64"),
        (
            "CUDA Version: 12.2\n| Driver Version: 535.54.03  CUDA Version: 12.2 |",
            "driver 535.54.03",
        ),
        ("GPU model and memory: 2x Tesla V100 16GB, GTX 1080Ti", "sm_70, sm_61"),
        ("GPU model and memory: 11.0", ""),
        ("GPU models and configuration: Could not collect", ""),
        ("GPU models and configuration: AMD Instinct MI250X (gfx90a:sramecc+:xnack-)", "gfx90a"),
        ("GPU 0: Tesla T4 (UUID: GPU-1234)", "sm_75"),
        ("OS: Windows 11 WSL2 Ubuntu 22.04", "linux-x86_64"),
        ("OS: macOS 14.2 (arm64)", "macos-arm64"),
        ("OS: macOS 14.2", ""),
        ("OS: Ubuntu 20.04 (aarch64)", "linux-aarch64"),
        ("OS: Windows 10 and Ubuntu 20.04", ""),
        ("It requires Python 3.9", ""),
    ],
)
def test_answers_as_people_type_them(text, expected, read):
    assert facts(read(f"numpy==1.26.4\n{text}")) == expected


def test_damaged_pastes_never_raise(read):
    rng = random.Random(7)
    texts = [path.read_text(encoding="utf-8") for path in sorted(SAMPLES.iterdir())]
    junk = ["\n", " ", "|", ":", "==", "...", "9" * 30, "(", "\0", "\u0663", "[conda] ", "."]
    for _ in range(300):
        text = rng.choice(texts) + rng.choice(texts)
        for _ in range(rng.randrange(1, 30)):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(junk) + text[at + rng.randrange(8) :]
        target = read(text)
        for release in target.packages.values() if target else ():
            assert 1 <= release.location.line <= text.count("\n") + 1


@pytest.mark.parametrize(
    ("text", "packages", "system"),
    [
        (
            "pytorch version: 2.7.1+cu128\nDevice: cuda:0 NVIDIA GeForce RTX 3060 : native\n"
            "Python version: 3.11.9 (tags/v3.11.9) [MSC v.1938 64 bit (AMD64)]\nApp version: 0.3.1",
            "torch 2.7.1+cu128",
            "3.11.9, windows-x86_64, sm_86",
        ),
        (
            "torch version ........ 2.3.1\ndeepspeed info ....... 0.14.4, unknown\n"
            "nvcc version ......... 12.1\ntorch cuda version ... 11.8",
            "torch 2.3.1,deepspeed 0.14.4",
            "cuda 12.1",
        ),
        (
            "CUDA Driver Version: 550.54.15\nPyTorch: 2.5.1\nsome_kernels: 0.3.0\nvllm: Not Found\n"
            "numpy: 2.1.0\ngcc: 11.4.0\nNote: fails\nloss: 0.25",
            "torch 2.5.1,some-kernels 0.3.0,numpy 2.1.0",
            "driver 550.54.15",
        ),
        ("pytorch.version:   2.4.0\ngpu.compute_capability:   8.9", "torch 2.4.0", "sm_89"),
    ],
)
def test_any_tools_lines_of_names_and_versions(read, text, packages, system):
    assert is_paste(text)
    assert (pins(read(text)), facts(read(text))) == (set(packages.split(",")), system)
