"""A prediction follows the installer's own settings."""

import subprocess
import sys

import pytest
from uv import find_uv_bin

import compat
from tests.inputs.conftest import LocalIndex

LINUX = {"python_version": "3.11", "platform": "linux-x86_64"}
PROJECT = '[project]\nname = "p"\nversion = "1"\ndependencies = ["pandas==2.0.3"]\n'


def versions(source, **options):
    report = compat.check(source, **LINUX, **options)
    assert not report.gaps
    return {n: str(r.version) for n, r in report.target.packages.items() if n != "setuptools"}


@pytest.fixture
def other(tmp_path_factory):
    return LocalIndex(tmp_path_factory.mktemp("other"))


@pytest.mark.parametrize(
    "setting",
    [
        'exclude-newer = "2024-07-01"',
        "exclude-newer = 2024-07-01T00:00:00Z",
        'exclude-newer-package = { numpy = "2024-07-01" }',
        'resolution = "lowest"',
        'constraint-dependencies = ["numpy<2"]',
    ],
)
def test_a_setting_of_the_project(write, index, setting):
    assert not compat.check(write("pyproject.toml", PROJECT), **LINUX).ok
    write("pyproject.toml", f"{PROJECT}[tool.uv]\n{setting}")
    assert versions("pyproject.toml")["numpy"] == "1.26.4"


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("UV_EXCLUDE_NEWER", "2024-07-01"),
        ("PIP_UPLOADED_PRIOR_TO", "2024-07-01T00:00:00Z"),
        ("UV_RESOLUTION", "lowest"),
        ("PIP_CONSTRAINT", "limits.txt"),
        ("UV_CONSTRAINT", "limits.txt"),
        ("UV_OVERRIDE", "limits.txt"),
    ],
)
def test_a_variable(write, index, monkeypatch, variable, value):
    write("limits.txt", "numpy<2")
    monkeypatch.setenv(variable, value)
    assert versions(write("r.txt", "pandas==2.0.3"))["numpy"] == "1.26.4"
    assert compat.fix("r.txt", **LINUX).kind == "nothing-to-do"


def test_poetry_has_no_use_for_pips_constraints(write, index, monkeypatch):
    monkeypatch.setenv("PIP_CONSTRAINT", write("limits.txt", "numpy<2"))
    write("pyproject.toml", '[tool.poetry.dependencies]\npandas = "2.0.3"')
    assert versions("pyproject.toml")["numpy"] == "2.0.1"


def test_a_constraints_file_that_is_missing_leaves_no_verdict(write, index, monkeypatch):
    monkeypatch.setenv("PIP_CONSTRAINT", "gone.txt")
    assert compat.check(write("r.txt", "numpy"), **LINUX).outcome == "incomplete"


@pytest.mark.parametrize(
    "setting",
    [
        'exclude-dependencies = ["numpy"]',
        """override-dependencies = ["numpy; sys_platform == 'never'"]""",
    ],
)
def test_a_package_that_is_kept_out(write, index, setting):
    write("pyproject.toml", f"{PROJECT}[tool.uv]\n{setting}")
    assert versions("pyproject.toml") == {"pandas": "2.0.3"}
    assert not compat.check("pyproject.toml", **LINUX).findings


@pytest.mark.parametrize(
    ("variable", "value"),
    [("UV_TORCH_BACKEND", "cu118"), ("PIP_EXTRA_INDEX_URL", "https://vendor.example/whl/cu118")],
)
def test_a_vendors_build_by_a_setting(write, index, monkeypatch, variable, value):
    index.wheel("torch", "2.1.0")
    monkeypatch.setenv(variable, value)
    assert versions(write("r.txt", "torch==2.1.0"))["torch"] == "2.1.0+cu118"


def test_a_vendors_index_in_uv_toml(write, index, monkeypatch):
    index.wheel("torch", "2.1.0")
    monkeypatch.delenv("UV_NO_CONFIG")
    write("uv.toml", '[[index]]\nurl = "https://vendor.example/whl/cu118"')
    assert versions(write("r.txt", "torch==2.1.0"))["torch"] == "2.1.0+cu118"


def test_the_registry_in_a_lock_selects_the_build(write):
    write(
        "uv.lock",
        'version = 1\n[[package]]\nname = "p"\nsource = { virtual = "." }\n'
        'dependencies = [{ name = "torch" }]\n[[package]]\nname = "torch"\nversion = "2.1.0"\n'
        'source = { registry = "https://vendor.example/whl/cu118" }',
    )
    assert versions("uv.lock", offline=True)["torch"] == "2.1.0+cu118"


def test_a_vendors_index_as_the_only_one_must_have_everything(write, index, tmp_path):
    (tmp_path / "cu118").mkdir()
    vendor = LocalIndex(tmp_path / "cu118")
    vendor.wheel("numpy", "1.26.4")
    vendor.wheel("torch", "2.1.0+cu118", "kernels")
    vendor.wheel("kernels", "1.0")
    chosen = {"numpy": "1.26.4", "torch": "2.1.0+cu118", "kernels": "1.0"}
    for torch in "torch", "torch==2.1.0":
        assert versions(write("a.txt", f"-i {vendor.url}\nnumpy\n{torch}")) == chosen
    (finding,) = compat.check(write("b.txt", f"-i {vendor.url}\npandas"), **LINUX).findings
    assert (finding.code, finding.severity) == ("input/not-on-index", "error")


@pytest.mark.parametrize("strategy", ["first-index", "unsafe-first-match", "unsafe-best-match"])
@pytest.mark.parametrize("wanted", ["numpy", "numpy>1.25"])
@pytest.mark.parametrize("form", ["simple", "flat"])
def test_the_order_of_indexes_is_uvs(write, index, other, strategy, wanted, form):
    other.wheel("numpy", "1.25.0")
    for each in index, other:  # uv reads a folder's pages only as HTML.
        links = (f'<a href="{w.name}">{w.name}</a>' for w in (each.folder / "numpy").glob("*.whl"))
        (each.folder / "numpy/index.html").write_text("".join(links))
    url = f"{other.url}/numpy" if form == "flat" else other.url
    write(
        "pyproject.toml",
        f'[project]\nname = "p"\nversion = "1"\ndependencies = ["{wanted}"]\n'
        f'[tool.uv]\nindex-strategy = "{strategy}"\n'
        f'[[tool.uv.index]]\nurl = "{url}"\nformat = "{form}"\n'
        f'[[tool.uv.index]]\nurl = "{index.url}"\ndefault = true',
    )
    command = [find_uv_bin(), "pip", "compile", "pyproject.toml", "--no-cache", "--no-header"]
    real = subprocess.run(
        [*command, "--no-annotate", "--python", sys.executable],
        capture_output=True,
        text=True,
        env={"HOME": "."},
    )
    report = compat.check("pyproject.toml", **LINUX)
    assert report.ok == (real.returncode == 0), (real.stderr, report.gaps)
    assert not report.ok or real.stdout.split() == [f"numpy=={versions('pyproject.toml')['numpy']}"]


@pytest.mark.parametrize(("wanted", "chosen"), [("*", "2.0.1"), (">=3", "3.0")])
def test_a_supplemental_source_is_a_fallback(write, index, other, wanted, chosen):
    other.wheel("numpy", "3.0")
    write(
        "pyproject.toml",
        f'[tool.poetry.dependencies]\nnumpy = "{wanted}"\n'
        f'[[tool.poetry.source]]\nname = "o"\nurl = "{other.url}"\npriority = "supplemental"',
    )
    assert versions("pyproject.toml")["numpy"] == chosen


@pytest.mark.parametrize("by_option", [True, False])
def test_a_date_cannot_be_held_against_an_index_without_dates(write, index, monkeypatch, by_option):
    index.wheel("app", "1.0", **{"upload-time": None})
    monkeypatch.setenv("UV_EXCLUDE_NEWER", "" if by_option else "2024-07-01")
    options = {"exclude_newer": "2024-07-01"} if by_option else {}
    report = compat.check(write("r.txt", "app"), **LINUX, **options)
    assert (report.outcome, "uploaded" in report.gaps[0].reason) == ("incomplete", True)


def test_an_index_may_be_exempt_from_the_date(write, index, other):
    other.wheel("app", "1.0", **{"upload-time": None})
    write(
        "pyproject.toml",
        '[project]\ndependencies = ["app"]\n[tool.uv]\nexclude-newer = "2024-07-01"\n'
        f'[[tool.uv.index]]\nurl = "{other.url}"\nexclude-newer = false',
    )
    assert versions("pyproject.toml") == {"app": "1.0"}
