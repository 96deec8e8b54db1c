"""Whose GPU code failed."""

import pytest

NO_KERNEL = "RuntimeError: CUDA error: no kernel image is available for execution on the device"
MODULE = "~/torch/nn/modules/module.py:_call_impl:return forward_call(*args, **kwargs)"
DISPATCH = "~/torch/_ops.py:__call__:return self._op(*args, **(kwargs or {}))"


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        (["~/quickops/norm.py:forward:return op(x)", DISPATCH], "quickops"),
        (["~/quickops/norm.py:forward:return quickops_cuda.fwd(x)"], "quickops"),
        (["~/quickops/norm.py:forward:return torch.zeros(3, device=x.device)"], "torch"),
        (["~/quickops/a.py:f:g(x)", "~/torch/nn/modules/linear.py:forward:F.linear(x)"], "torch"),
    ],
)
def test_the_frame_that_called_the_kernel(traceback, blamed, frames, expected):
    text = traceback("/app/run.py::model(x)", MODULE, *frames, error=NO_KERNEL)
    assert blamed(text, "torch==2.7.0 quickops==1.0") == [expected, "gpu"]


@pytest.mark.parametrize(("card", "expected"), [("sm_86", "quickops"), ("sm_120", "torch")])
def test_without_frames_a_framework_that_fits_the_card_is_cleared(blamed, card, expected):
    found = blamed(NO_KERNEL, "torch==2.7.0 quickops==1.0", gpu=card, platform="linux-x86_64")
    assert found == [expected, "gpu"]


def test_a_warning_that_is_known_to_be_harmless_is_no_check_of_a_version(blamed):
    text = " [WARNING]  sparse_attn requires a torch version >= 1.5 and < 2.0 but detected 2.3"
    assert blamed(text, "torch==2.3.0 deepspeed==0.14.2") == []


@pytest.mark.parametrize(("toolkit", "expected"), [(None, "torch"), ("12.4", "cudnn")])
def test_a_library_that_torch_was_to_bring(blamed, toolkit, expected):
    text = "Could not load library libcudnn_ops_infer.so.8. Error: no such file"
    options = {"platform": "linux-x86_64", "cuda": toolkit}
    assert blamed(text, "ctranslate2==4.4.0 torch==2.5.1", **options) == ["ctranslate2", expected]


def test_a_module_outside_its_package_is_the_one_extensions(blamed):
    text = "ImportError: /v/site-packages/scan_kernels.so: undefined symbol: _ZN3c105ErrorC1Ev"
    assert blamed(text, "quickops==1.0 torch==2.5.1") == ["quickops", "torch"]


def test_an_exception_of_a_packages_own_class(blamed):
    text = "numba.cuda.cudadrv.driver.LinkerError: [222] CUDA_ERROR_UNSUPPORTED_PTX_VERSION"
    assert blamed(text, "numba==0.60.0 quickops-cuda==1.0") == ["numba", "driver"]


def test_a_library_of_torchs_own_series_is_not_put_down_to_torch(blamed):
    text = "OSError: libnppicc.so.13: cannot open shared object file: No such file or directory"
    pins = "torch==2.11.0+cu130 torchcodec==0.11.0"
    assert blamed(text, pins, platform="linux-x86_64") == ["torchcodec", "cuda"]


def test_the_engine_of_the_listed_package(blamed):
    text = "RuntimeError: Library libcublas.so.12 is not found or cannot be loaded"
    assert blamed(text, "faster-whisper==1.0.0", cuda="11.8") == ["ctranslate2", "cuda"]


def test_a_rule_of_a_package_that_is_listed_without_its_version(blamed):
    text = "ModuleNotFoundError: No module named 'triton.ops'"
    assert blamed(text, "bitsandbytes triton==3.2.0") == ["bitsandbytes", "triton"]


@pytest.mark.parametrize(("card", "expected"), [("sm_120", ["ctranslate2", "gpu"]), ("sm_86", [])])
def test_a_refusal_that_depends_on_the_card(blamed, card, expected):
    text = "RuntimeError: cuBLAS failed with status CUBLAS_STATUS_NOT_SUPPORTED"
    assert blamed(text, "ctranslate2==4.6.0", gpu=card, platform="linux-x86_64") == expected
