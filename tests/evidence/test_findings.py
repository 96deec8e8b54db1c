"""What is said of a fault, and how grave it is."""

import zlib

import pytest

from compat.symbols.history import Stdlib
from tests.binary.elf_builder import extension

GONE = "from lib import gone\n"
OLD_PB2 = (
    "from google.protobuf import descriptor as _descriptor\nDESCRIPTOR = _descriptor.Descriptor()\n"
)
NEW_PB2 = (
    "DESCRIPTOR = None\nfrom google.protobuf import runtime_version as v\n"
    "v.ValidateProtobufRuntimeVersion(\n    v.Domain.PUBLIC,\n    5,\n    29,\n    0,\n    '')\n"
)


@pytest.fixture(autouse=True)
def lib(env):
    env.add("lib", "2.0", files={"lib/__init__.py": ""})


def package(name, **modules):
    """One with so many public modules that each is a corner."""
    files = {f"part{number}": "" for number in range(12)} | {"__init__": ""} | modules
    return {f"{name}/{module}.py": source for module, source in files.items()}


def test_the_file_the_line_and_the_chain_are_given(env, check):
    env.add("app", "1.0", ["mid"], {"app.py": "import mid"})
    env.add(
        "mid", "3.0", ["lib"], package("mid", __init__="from . import _core", _core="\n" + GONE)
    )
    (finding,) = check().findings
    assert finding.subjects == ("mid", "lib")
    assert (finding.origin, finding.basis) == ("imports", "inspected")
    assert finding.message == "mid 3.0 uses lib.gone, which lib 2.0 does not have"
    assert finding.evidence == ("mid/_core.py:2: lib.gone", "imported through mid > mid._core")
    assert finding.why == "This breaks `import mid` and `import app`."


@pytest.mark.parametrize(
    ("modules", "requires", "expected"),
    [
        ({"__init__": GONE}, ["lib"], "error"),
        ({"api": GONE}, ["lib"], "error"),
        ({f"part{n}": "from . import _core" for n in range(6)} | {"_core": GONE}, ["lib"], "error"),
        ({"corner": GONE}, ["lib"], "warning"),
        ({"corner": GONE}, [], "note"),
        ({"spark": "import pyspark\n" + GONE}, ["lib"], None),
        ({"_private": GONE, "testing": GONE}, ["lib"], None),
    ],
)
def test_severity_is_by_reach(env, found, modules, requires, expected):
    env.add("app", "1.0", requires, package("app", **modules))
    assert found() == ([f"{expected} app/missing-name"] if expected else [])


def test_a_module_that_the_description_shows_is_a_main_one(env, found):
    description = ["", ">>> from app.plotting import figure"]
    env.add("app", "1.0", [], package("app", plotting="import formatter"), headers=description)
    assert found() == ["error app/missing-module"]


def test_a_dependency_s_corner_matters_only_if_it_is_imported(env, found):
    env.add("mid", "1.0", ["lib"], package("mid", corner=GONE))
    env.add("app", "1.0", ["mid"], {"app.py": "import mid"})
    assert found() == []
    (env.site / "app.py").write_text("import mid.corner")
    assert found() == ["error mid/missing-name"]


def test_a_missing_requirement_is_told_once(env, check):
    env.add("app", "1.0", ["needed"], {"app.py": "import needed"})
    assert [finding.origin for finding in check().findings] == ["declared"]


def test_a_missing_module_s_subject_is_its_usual_provider(env, check):
    env.add("app", "1.0", [], {"app.py": "import pkg_resources"})
    env.add("setuptools", "82.0.0", files={"setuptools/__init__.py": ""})
    (finding,) = check().findings
    assert finding.subjects == ("app", "setuptools")
    assert finding.ways_out == ("setuptools<82",)


def test_one_cause_is_told_once(env, run_compat):
    for number in range(10):
        env.add(f"app{number}", "1.0", ["lib"], {f"app{number}.py": GONE})
    done = run_compat("check", "--python", env.python)
    assert done.returncode == 1
    assert done.stdout.count("error[") == 1


def test_quick_reads_no_code(env, found):
    env.add("app", "1.0", ["lib"], {"app.py": GONE})
    assert (found(quick=True), found()) == ([], ["error app/missing-name"])


def test_an_editable_install_is_read_where_it_lies(env, found, tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/app.py").write_text(GONE)
    info = env.add("app", "1.0", ["lib"], {"app.pth": f"{tmp_path / 'src'}\n"})
    (info / "direct_url.json").write_text('{"url": "file:///src", "dir_info": {"editable": true}}')
    assert found() == ["error app/missing-name"]
    (tmp_path / "src/app.py").write_text("import lib")
    assert found() == []


@pytest.mark.parametrize(
    ("strings", "is_absent"),
    [
        (b"cython_runtime\0cline_in_traceback\0kept\0not_gone\0", True),
        (b"cython_runtime\0" + zlib.compress(b"cline_in_tracebackkept", 9), True),
        (b"cython_runtime\0" + zlib.compress(b"cline_in_tracebackkeptgone", 9), False),
        (b"cython_runtime\0cline_in_traceback\0kept\0__getattr__\0", False),
        (b"cython_runtime\0a table that cannot be read\0", False),
        (b"any other extension\0kept\0", False),
    ],
)
def test_a_cython_module_has_only_the_names_in_its_table(env, check, suffix, strings, is_absent):
    files = {"fast/__init__.py": "from ._c import *", f"fast/_c{suffix}": extension(strings)}
    env.add("fast", "1.0", files=files)
    env.add("app", "1.0", ["fast"], {"app.py": "from fast import kept, gone"})
    assert [f.constraint.missing for f in check().findings] == [("fast.gone",)] * is_absent


@pytest.mark.parametrize(
    ("source", "runtime", "compiled", "fits"),
    [
        (OLD_PB2, "4.21.0", True, "<4"),
        (OLD_PB2, "3.20.3", True, None),
        (OLD_PB2, "4.21.0", False, None),
        (NEW_PB2, "5.28.3", True, ">=5.29.0"),
        (NEW_PB2, "5.29.0", True, None),
    ],
)
def test_generated_protobuf_code(env, check, suffix, source, runtime, compiled, fits):
    files = {
        "google/protobuf/__init__.py": "",
        "google/protobuf/descriptor.py": "class Descriptor: pass",
        "google/protobuf/runtime_version.py": "Domain = ValidateProtobufRuntimeVersion = object()",
    }
    files |= {f"google/_upb/_message{suffix}": extension(b"")} if compiled else {}
    env.add("protobuf", runtime, files=files)
    env.add("app", "1.0", ["protobuf"], package("app", __init__="import app.a_pb2", a_pb2=source))
    told = [(f.code, str(f.constraint.terms[1].versions)) for f in check().findings]
    assert told == ([("app/protobuf-gencode", fits)] if fits else [])


def test_what_stands_in_for_a_removed_package_may_have_its_modules(env, found, monkeypatch):
    removed = {"oldstd", "oldstd.part"}
    monkeypatch.setattr(Stdlib, "pythons_with", lambda _, name, *__: "<3" * (name in removed))
    env.add("app", "1.0", files={"app.py": "import oldstd.part"})
    assert found() == ["error app/missing-module"]
    env.add("hack", "1.0", files={"hack.pth": "import _hack\n", "_hack.py": "SERVES = 'oldstd'"})
    assert found() == []


@pytest.mark.parametrize(
    ("source", "severity"), [("", "warning"), ("def run():\n    import mid", "error")]
)
def test_a_dependency_that_no_code_names_cannot_break_its_dependent(env, found, source, severity):
    env.add("app", "1.0", ["mid"], {"app.py": source})
    env.add("mid", "3.0", ["lib"], {"mid.py": GONE})
    assert found() == [f"{severity} mid/missing-name"]


def test_a_plugin_is_loaded_without_being_named(env, found):
    env.add("app", "1.0", ["mid"], {"app.py": ""})
    info = env.add("mid", "3.0", ["lib"], {"mid.py": GONE})
    (info / "entry_points.txt").write_text("[app.plugins]\nmid = mid\n")
    assert found() == ["error mid/missing-name"]
