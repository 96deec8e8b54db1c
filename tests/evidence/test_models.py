"""Saved models, read without loading them."""

import bz2
import gzip
import json
import lzma
import pickle
import struct
import subprocess
import zipfile
import zlib
from pathlib import Path

import pytest

import compat
from compat.evidence.models import hdf5


def pickled(*names, version=None):
    """A pickle of an object of each class. Its state may name scikit-learn's version."""
    state = pickle.dumps({"_sklearn_version": version}, 0)[:-1] + pickle.BUILD if version else b""
    made = (
        b"c%b\n%b\n" % tuple(name.encode().rsplit(b".", 1)) + b")" + pickle.NEWOBJ + state
        for name in names
    )
    return b"\x80\x02(" + b"".join(made) + b"l."


@pytest.fixture
def judged(check):
    def run(data, name="model.pkl"):
        if data is not None:
            Path(name).write_bytes(data)
        return [(f.severity, f.code, f.message) for f in check(model=name).findings]

    return run


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("lib.trees.Tree", None),
        ("collections.OrderedDict", None),
        ("lib.trees.Stump", "model/missing-name"),
        ("lib.forests.Tree", "model/missing-module"),
    ],
)
def test_the_verdict_is_that_of_loading_it(env, install, judged, name, code):
    install("lib", "", trees="class Tree: pass")
    assert [found[1] for found in judged(pickled(name))] == [code] * bool(code)
    load = [env.python, "-c", "import pickle; pickle.load(open('model.pkl', 'rb'))"]
    assert bool(subprocess.run(load, capture_output=True).returncode) == bool(code)


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress, zlib.compress])
def test_compressed_files(install, judged, compress):
    install("lib", "")
    message = "model.pkl needs lib.Tree, which lib 2.0 does not have"
    assert judged(compress(pickled("lib.Tree"))) == [("error", "model/missing-name", message)]


def test_nothing_in_it_is_run(install, judged):
    install("lib", "")
    assert judged(b"cbuiltins\nopen\n(Vran\nVw\ntR.") == []
    assert not Path("ran").exists()


def test_a_class_of_the_user_s_own_is_unknown(install, check):
    install("lib", "")
    Path("model.pkl").write_bytes(pickled("__main__.Net", "my_project.nets.Net"))
    report = check(model="model.pkl")
    assert not report.findings
    assert "__main__.Net and my_project.nets.Net" in report.target.not_checked[0].reason


@pytest.mark.parametrize(
    ("saved", "module", "severities"),
    [
        ("1.4.0", "tree._tree", []),
        ("1.2.2", "tree._tree", ["error"]),
        ("1.2.2", "linear_model", ["warning"]),
    ],
)
def test_the_version_that_saved_it(env, check, saved, module, severities):
    files = ("__init__", "tree/__init__", "tree/_tree", "linear_model")
    env.add("scikit-learn", "1.4.2", files={f"sklearn/{f}.py": "class M: pass" for f in files})
    Path("model.pkl").write_bytes(pickled(f"sklearn.{module}.M", version=saved))
    findings = [f for f in check(model="model.pkl").findings if f.origin == "model"]
    assert [finding.severity for finding in findings] == severities
    assert all(f"scikit-learn=={saved}" in finding.ways_out for finding in findings)


def test_a_requirements_file_is_held_to_the_version_alone(tmp_path):
    (tmp_path / "model.pkl").write_bytes(pickled("sklearn.tree._tree.Tree", version="1.2.2"))
    (tmp_path / "requirements.txt").write_text("scikit-learn==1.4.2\n")
    report = compat.check(
        tmp_path / "requirements.txt", model=tmp_path / "model.pkl", offline=True, gpu="none"
    )
    assert "model/version" in [finding.code for finding in report.findings]
    assert any("only in installed" in each.reason for each in report.target.not_checked)


def test_both_of_torch_s_formats(install, judged):
    install("lib", "")
    with zipfile.ZipFile("new.pt", "w") as archive:
        archive.writestr("new/data.pkl", pickled("lib.Net"))
    heads = (pickle.dumps(each, 2) for each in (0x1950A86A20F9469CFC6C, 1001, {}))
    found = [*judged(None, "new.pt"), *judged(b"".join(heads) + pickled("lib.Net"), "old.pt")]
    assert [code for _, code, _ in found] == ["model/missing-name"] * 2


def test_a_keras_archive(install, judged):
    install("keras", "", version="2.15.0")
    with zipfile.ZipFile("net.keras", "w") as archive:
        archive.writestr("metadata.json", json.dumps({"keras_version": "3.4.1"}))
        archive.writestr("config.json", "{}")
    message = "net.keras was saved with keras 3.4.1, and keras 2.15.0 cannot load it"
    assert judged(None, "net.keras") == [("error", "model/version", message)]


def test_an_attribute_of_an_hdf5_file():
    name, datatype = b"keras_version\0", struct.pack("<BxxxI", 0x13, 5)
    message = struct.pack("<BxHHH", 1, len(name), 8, 8) + name.ljust(16, b"\0")
    data = hdf5.MAGIC + message + datatype + bytes(8) + b"2.4.0"
    assert hdf5.text_attribute(data, "keras_version") == "2.4.0"
    assert hdf5.text_attribute(data, "backend") is None


def test_a_folder_stands_for_the_models_in_it(install, judged):
    install("lib", "")
    Path("models/old").mkdir(parents=True)
    Path("models/notes.txt").write_text("not a model")
    Path("models/old/a.pkl").write_bytes(pickled("lib.Tree"))
    assert [code for _, code, _ in judged(None, "models")] == ["model/missing-name"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (None, "no such file"),
        (b"", "cut short"),
        (pickled("lib.Tree")[:-3], "cut short"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"\xff\xfe not a model", "not a pickle"),
        (b"PK\x03\x04", "not a zip file"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(judged, data, cause):
    with pytest.raises(compat.CompatError, match=f"--model model.pkl: .*{cause}"):
        judged(data)


def test_an_environment_inside_a_folder_of_models_is_left_out(check):
    Path("venv/lib").mkdir(parents=True)
    Path("venv/pyvenv.cfg").write_text("")
    Path("venv/lib/precedence.pth").write_text("import os")
    Path("model.pkl").write_bytes(pickle.dumps([1]))
    assert not [f for f in check(model=".").findings if f.origin == "model"]
