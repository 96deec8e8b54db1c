"""Warnings, reports, saved models and failed builds."""

import pytest

MAIN = "main.py::go()"
CARD = (
    "UserWarning: Found GPU0 NVIDIA X which is of cuda capability {}. "
    "Minimum and Maximum cuda capability supported by this version of PyTorch is (8.0) - (12.0)"
)
PIP = """\
Collecting six
  Using cached six-1.16.0-py2.py3-none-any.whl (11 kB)
Collecting numpy==1.23.5
  Downloading numpy-1.23.5.tar.gz (10.7 MB)
  error: subprocess-exited-with-error
  x Getting requirements to build wheel did not run successfully.
      Traceback (most recent call last):
        File "/tmp/pip-build-env-a/setuptools/__init__.py", line 1, in <module>
          import distutils.core
      ModuleNotFoundError: No module named 'distutils'
"""
LONG_PYTEST = """\
___________________________________ test_a ___________________________________

    def test_a():
>       alpha.go()

test_a.py:4:
_ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _

    def go():
>       return beta.old
E       AttributeError: module 'beta' has no attribute 'old'

../venv/lib/python3.11/site-packages/alpha/core.py:9: AttributeError
=========================== short test summary info ============================
FAILED test_a.py::test_a - AttributeError: module 'beta' has no attribute 'old'
"""
WRAPPED_RICH = """\
╭──────────── Traceback (most recent call last) ────────────╮
│ /a/rather/long/path/to/the/venv/lib/python3.11/site-packa │
│ ges/alpha/core.py:9 in                                    │
│ go                                                        │
╰───────────────────────────────────────────────────────────╯
AttributeError: module 'beta' has no attribute 'old'
"""


@pytest.mark.parametrize("log", [LONG_PYTEST, WRAPPED_RICH], ids=["pytest", "rich"])
def test_frames_that_are_spread_over_lines_are_read(blamed, log):
    assert blamed(log, "alpha==1 beta==2") == ["alpha", "beta"]


def test_a_source_line_that_names_an_error_is_not_the_error(traceback, blamed):
    frames = ("~/alpha/a.py::beta.TimeoutError: Slow,", "~/beta/__init__.py:__getattr__:raise e")
    error = "AttributeError: module 'beta' has no attribute 'TimeoutError'"
    assert blamed(traceback(MAIN, *frames, error=error), "alpha==1 beta==2") == ["alpha", "beta"]


def test_a_warning_stays_a_warning(explained):
    assert [f.severity for f in explained(CARD.format("6.1")).findings] == ["warning"]


def test_a_warning_about_a_card_that_the_build_serves_is_no_cause(explained):
    pins, machine = "torch==2.9.1+cu130", {"platform": "linux-aarch64", "python_version": "3.12"}
    assert not explained(CARD.format("12.1"), pins, gpu="sm_121", **machine).findings
    assert explained(CARD.format("6.1"), pins, gpu="sm_61", **machine).findings


def test_a_report_without_an_error_has_nothing_to_explain(explained):
    report = "op .. installed .. compatible\nfused .. [NO] .. [OKAY]\ntorch version .. 2.1.0"
    explanation = explained(report)
    assert (explanation.findings, explanation.diagnosis.verdict.kind) == ((), "no-error")


@pytest.mark.parametrize(
    "path",
    [
        "/root/.cache/huggingface/modules/m/modeling.py",
        "/opt/Tool/nodes.py",
        "<attrs generated init>",
    ],
)
def test_only_the_script_is_called_your_code(traceback, explained, path):
    log = traceback(MAIN, "~/alpha/a.py:go:f()", f"{path}:f:x.y[0]", error="KeyError: 0")
    verdict = explained(log).diagnosis.verdict
    assert (verdict.kind, "your code" in verdict.reason) == ("unknown", False)


def test_a_pickle_that_names_a_lost_class_is_a_saved_model(traceback, explained):
    error = "AttributeError: Can't get attribute 'Old' on <module 'sklearn.tree'"
    log = traceback("main.py::model = pickle.load(file)", error=error)
    finding = explained(log, "scikit-learn==1.5.2").findings[0]
    assert (finding.code, finding.ways_out) == ("log/saved-model", ("scikit-learn<1.5",))


def test_weights_only_blames_the_package_that_loads(traceback, blamed):
    frames = ("~/alpha/io.py:read:torch.load(path)", "~/torch/serialization.py:load:raise error")
    log = traceback(MAIN, *frames, error="_pickle.UnpicklingError: Weights only load failed.")
    assert blamed(log, "alpha==1 torch==2.6.0") == ["alpha", "torch"]


def test_a_failed_build_names_the_sdist_and_a_release_with_a_wheel(explained):
    finding = explained(PIP, python_version="3.12", platform="linux-x86_64").findings[0]
    assert (finding.subjects, finding.ways_out) == (("numpy", "python"), ("numpy>=1.26.0",))


def test_a_build_that_failed_earlier_does_not_explain_a_later_error(traceback, blamed):
    assert blamed(PIP + traceback("main.py::rate['a']", error="KeyError: 'a'")) != [
        "numpy",
        "python",
    ]
