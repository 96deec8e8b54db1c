"""The founding case, on stand-ins with the metadata and marker bytes of the real wheels."""

import pytest

import compat

FLAG_OFF, FLAG_ON = b"\0_ZNK5mxnet7NDArray5SliceEii\0", b"\0_ZNK5mxnet7NDArray5SliceEll\0"


def pinned(tmp_path, *pins, python="3.6", **options):
    (tmp_path / "requirements.txt").write_text("\n".join(pins))
    target = {"python_version": python, "platform": "linux-x86_64", "offline": True}
    return compat.check(tmp_path / "requirements.txt", **target, **options)


@pytest.mark.parametrize(
    ("elements", "severity"),
    [(None, "note"), (2**31 - 2, "note"), (3_000_000_000, "error"), (4_304_252_928, "error")],
)
def test_turi_create_holds_an_mxnet_that_cannot_grow(tmp_path, elements, severity):
    report = pinned(tmp_path, "turicreate==5.6", "mxnet==1.1.0.post0", tensor_elements=elements)
    (finding,) = report.findings
    assert (finding.code, finding.severity) == ("mxnet/large-tensor", severity)
    assert finding.basis == "reproduced"
    assert "USE_INT64_TENSOR_SIZE" in finding.message
    assert finding.held_by == ("turicreate 5.6, which requires mxnet<1.2.0,>=1.1.0",)
    assert finding.no_fix == ("upgrading to mxnet 1.2.0 to 1.9.1, which would not cure it",)
    # 6.0 dropped the requirement and still imports mxnet.
    assert finding.ways_out == ("turicreate>=6.1",)
    assert finding.remedies[0].text.startswith("turicreate 6.4.1, which no longer uses mxnet")


@pytest.mark.parametrize(
    ("name", "version", "library", "ok"),
    [
        ("mxnet", "1.4.1", FLAG_ON, False),
        ("mxnet", "1.9.1", FLAG_OFF, False),
        ("mxnet", "1.9.1", FLAG_ON, True),
        ("mxnet", "2.0.0b1", FLAG_ON, True),
        ("mxnet", "2.0.0b1", FLAG_OFF, False),
        ("mxnet-cu112", "1.9.1", b"no marker", False),
    ],
)
def test_the_library_outranks_the_table(env, name, version, library, ok):
    env.add(name, version, files={"mxnet/libmxnet.so": library})
    report = compat.check(python=env.python, need="large-tensor", gpu="none", quick=True)
    errors = {finding.code for finding in report.findings if finding.severity == "error"}
    assert ("mxnet/large-tensor" in errors, report.ok) == (not ok, ok)


def test_an_unreadable_source_build_is_unknown(env):
    info = env.add("mxnet", "1.9.1", files={"mxnet/libmxnet.so": b""})
    (info / "direct_url.json").write_text('{"url": "file:///src", "dir_info": {}}')
    report = compat.check(python=env.python, need="large-tensor", quick=True)
    assert report.findings == ()
    assert (
        compat.NotChecked("mxnet", "this build's int64_tensor_size is not known")
        in report.not_checked
    )


def test_a_way_out_is_offered_although_another_fault_remains(tmp_path):
    report = pinned(tmp_path, "mxnet==1.9.1", "numpy==1.26.4", python="3.10", need="large-tensor")
    assert {finding.code: finding.ways_out for finding in report.findings} == {
        "mxnet/large-tensor": ("mxnet==2.0.0b1",),
        "mxnet/numpy-aliases": ("numpy<1.24", "mxnet<1.6"),
    }


def test_ways_out_name_the_newest_release_for_this_python(tmp_path):
    (finding,) = pinned(tmp_path, "pandas==2.0.3", "numpy==2.0.1", python="3.9").findings
    assert finding.code == "pandas/numpy2-abi"
    assert [remedy.text.rpartition(" to ")[2] for remedy in finding.remedies] == [
        "numpy<2 (the newest for Python 3.9 is 1.26.4)",
        "pandas>=2.2.2 (the newest for Python 3.9 is 2.3.3)",
    ]
