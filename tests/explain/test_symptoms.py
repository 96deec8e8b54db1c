import pytest

from compat.knowledge.matrix import Matrix

EXAMPLES = [
    (slug, s, example) for slug, s in Matrix().symptoms.symptom.items() for example in s.examples
]
NOISE = """\
2024-09-15 09:10:24.78: E xla/cuda_dnn.cc:8454] Unable to register cuDNN factory: Attempting
2024-09-15 09:10:25.78: W tensorflow/dso_loader.cc:64] Could not load dynamic library \
'libcudart.so.11.0'; dlerror: libcudart.so.11.0: cannot open shared object file: No such file
2024-09-15 09:10:25.79: I cudart_stub.cc:29] Ignore above cudart dlerror if you do not have a GPU
"""
HANDLE = "Could not create cudnn handle: CUDNN_STATUS_INTERNAL_ERROR"


@pytest.mark.parametrize(
    ("slug", "symptom", "example"), EXAMPLES, ids=[each[0] for each in EXAMPLES]
)
def test_each_example_gets_its_kind_of_answer(slug, symptom, example, explained):
    text = f'  File "/v/site-packages/alpha/a.py", line 1\n{example}\nFound device 0'
    explanation = explained(text + "\nFailed building wheel for alpha" * (symptom.kind == "build"))
    assert bool(explanation.findings) == (symptom.kind in ("cause", "build"))
    assert not any("{" in finding.message for finding in explanation.findings)


@pytest.mark.parametrize(
    ("line", "pins", "parties"),
    [
        ("Illegal instruction", "six==1.16.0 tensorflow-gpu==1.7.0", ["tensorflow-gpu", "cpu"]),
        (">>> import jaxlib\nIllegal instruction (core dumped)", "", ["jaxlib", "cpu"]),
        ("Illegal instruction (core dumped)", "", ["cpu"]),
        ("RuntimeError: CUDA error: an illegal instruction was encountered", "torch==2.1.0", []),
        ("libcublas.so.11: cannot open shared object file", "alpha==1", ["alpha", "cuda"]),
        (
            "ImportError: <path>/flash_attn_2_cuda.cpython-311.so: undefined symbol: _ZN3c105Error",
            "flash-attn==9.0 torch==2.6.0 torchvision==0.21.0",
            ["flash-attn", "torch"],
        ),
        (
            "ImportError: /lib64/libm.so.6: version GLIBC2.29' not found\n"
            "(required by /v/site-packages/alpha/_a.so)",
            "",
            ["alpha", "glibc"],
        ),
        (
            "E tensorflow/stream_executor/cuda_dnn.cc:378] Loaded runtime CuDNN library: 7.0.5\n"
            "but source was compiled with: 7.6.0.",
            "torch==1.4.0 tensorflow==2.1.0",
            ["tensorflow", "cudnn"],
        ),
        ("ValueError: Message onnx.ModelProto exceeds maximum protobuf size of 2GB", "", ["onnx"]),
        ("torch.OutOfMemoryError: CUDA out of memory.", "pandas==2.0.3 numpy==2.0.1", []),
        (HANDLE, "", []),
        (
            "Bfloat16 is only supported on GPUs with compute capability",
            "vllm==0.6.0",
            ["vllm", "gpu"],
        ),
        (
            "RuntimeError: Not compiled with CUDA support",
            "torch-sparse==0.6.8",
            ["torch-sparse", "torch"],
        ),
        (
            "vllm/_C.abi3.so: undefined symbol: cuTensorMapEncodeTiled",
            "vllm==0.6.0",
            ["vllm", "driver"],
        ),
        ("Compile with USE_CUDA=1 to enable GPU usage", "mxnet==1.9.1", ["mxnet", "gpu"]),
        (
            "Unsupported .version 8.4; current version is '8.2'",
            "jaxlib==0.4.34",
            ["jaxlib", "cuda"],
        ),
        (
            "cuDNN lib mismatch: linked-against version 8101 != compiled-against version 8100",
            "",
            [],
        ),
        (
            "Attempting to use hipBLASLt on an unsupported architecture! Overriding",
            "torch==2.5.1",
            [],
        ),
    ],
)
def test_a_bare_line_is_tied_to_its_package(line, pins, parties, blamed):
    assert blamed(line, pins) == parties


def test_start_up_noise_is_called_harmless(explained):
    explanation = explained(NOISE, "tensorflow==2.11.0")
    assert explanation.findings == ()
    assert explanation.diagnosis.harmless == ("TensorFlow's start-up messages are harmless",)


def test_the_same_lines_matter_on_a_machine_with_a_gpu(blamed):
    assert blamed(NOISE + "Skipping registering GPU devices...") == ["tensorflow", "cuda"]


def test_an_ambiguous_message_yields_to_a_known_fault(blamed):
    machine = {"gpu": "sm_75", "cuda": "10.0", "driver": "410.104"}
    assert blamed(HANDLE, "tensorflow-gpu==1.13.1", cudnn="7.5", **machine) == []
    assert blamed(HANDLE, "tensorflow-gpu==1.13.1", cudnn="8.0", **machine) == [
        "tensorflow-gpu",
        "cudnn",
    ]


def test_a_team_can_add_its_own(tmp_path, explained, caplog):
    (tmp_path / "matrix.toml").write_text("schema = 1")
    entry = '[symptom.ours]\ntitle = "{alpha} is stale"\nwhy = "."\npattern = "stale cache"\n'
    (tmp_path / "symptoms.toml").write_text(entry)
    assert not explained("stale cache", matrix=[tmp_path]).findings
    assert "symptom.ours is a cause, so it needs `subjects`" in caplog.text
    (tmp_path / "symptoms.toml").write_text(entry + 'subjects = ["alpha"]')
    assert explained("stale cache", matrix=[tmp_path]).findings[0].code == "log/ours"
