"""Five public errors, alone and inside the kind of thread that they come in."""

from pathlib import Path

import pytest

NOISE = "2024-09-15 09:10:24.48: W tf2tensorrt/utils/py_utils.cc:38] TF-TRT Warning: no TensorRT\n"
THREAD = """\
Training stops with an error #12
Open
reporter opened this issue on Feb 13, 2021 · 3 comments

reporter commented on Feb 13, 2021
It worked last week. My code is below, and the batch has 4294967296 or 0 rows at most.
```python
try:
    model.fit(data)
except ValueError: pass
```
{noise}
{log}

Any idea?

helper commented on Feb 14, 2021
Works for me. My setup:
- `transformers` version: 4.30.0
- Tensorflow version: 2.12.0
mxnet==2.0.0b1
Before that I had
Traceback (most recent call last):
  File "/x/site-packages/pandas/__init__.py", line 1, in <module>
ValueError: numpy.dtype size changed, may indicate binary incompatibility.

reporter commented on Feb 15, 2021
> - Tensorflow version: 2.12.0
Thanks, I cannot upgrade.
"""


def untidy(log):
    return THREAD.format(noise=NOISE * 40, log=log)


def mangled(log):
    lines = log.replace("shape_.", "shape.").replace("__", "").splitlines()
    frames = [line.strip() for line in lines if not line.startswith(("-", "Package"))]
    return untidy("\n".join([*(line for line in lines if line.startswith("- ")), " ".join(frames)]))


@pytest.fixture(params=[str, untidy, mangled])
def report(request, explained):
    def read(name, before="", **options):
        log = (Path(__file__).parent / "logs" / f"{name}.log").read_text()
        if name == "model-config" and request.param is mangled:
            return explained(untidy(log.replace("\nValueError", " ValueError")), **options)
        return explained(request.param(before + log), **options)

    return read


def said(finding):
    remedies = (remedy.text for remedy in finding.remedies)
    return "\n".join([finding.message, *finding.evidence, *finding.no_fix, *remedies])


def test_mxnet_wrapped_a_size(report):
    (finding,) = report("mxnet-size-wrap").findings
    assert (finding.code, finding.subjects) == ("mxnet/large-tensor", ("mxnet",))
    for part in ("4304252928 - 2^32 = 9285632", "2^31", "USE_INT64_TENSOR_SIZE=1", "2.0.0b1"):
        assert part in said(finding)
    assert "turicreate 6.4.1" in said(finding)


def test_turicreate_holds_mxnet_back(report):
    intro = "I am on turicreate 5.6 with mxnet 1.1.0.post0 and Python 3.6.5.\n"
    finding = report("mxnet-size-wrap", intro).findings[0]
    assert "mxnet 1.1.0.post0" in finding.message
    assert finding.held_by[0].startswith("turicreate 5.6")


def test_t5_needs_both_upgrades(report):
    (finding,) = report("t5-keras-fit").findings
    assert finding.subjects == ("transformers", "tensorflow")
    assert finding.ways_out[0] == "transformers>=4.20.1,<5 tensorflow>=2.4.1"


@pytest.mark.parametrize(
    ("old", "new"),
    [("TFT5ForConditionalGeneration", "my model"), ("4.3.0.dev0", "4.20.1"), ("4.3.0.dev0", "?")],
)
def test_t5s_message_is_otherwise_a_mistake_in_the_labels(old, new, blamed):
    log = (Path(__file__).parent / "logs" / "t5-keras-fit.log").read_text()
    assert blamed(log.replace(old, new)) == []


def test_rocm_is_a_warning_with_no_fixed_version(report):
    (finding,) = report("rocm-absurd-shape").findings
    assert (finding.severity, finding.subjects) == ("warning", ("tensorflow", "rocm"))
    assert finding.ways_out == ()
    assert "CPU" in finding.remedies[0].text


def test_absurd_shapes_without_rocm_are_no_size_limit(blamed):
    log = (Path(__file__).parent / "logs" / "rocm-absurd-shape.log").read_text()
    assert blamed(log.replace("ROCm", "a laptop")) == []


def test_the_models_own_assert(report):
    explanation = report("model-code-assert")
    assert explanation.findings == ()
    assert "outside the installed packages (modeling.py" in explanation.diagnosis.verdict.reason


def test_a_wrong_configuration_in_an_untidy_environment(report):
    explanation = report("model-config")
    assert explanation.findings == ()
    warnings = {f.subjects for f in explanation.unrelated if f.severity == "warning"}
    assert {("tensorflow", "gast"), ("tensorflow", "tensorflow-gpu")} <= warnings
