import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from compat.binary.elf import Elf
from tests.binary import elf_builder
from tests.binary.elf_builder import C_API_1, C_API_2, CYTHON, PYBIND11_1, needing

pytestmark = pytest.mark.linux(reason="its libraries are ELF files")

ERROR_IN_C10, OTHER_IN_C10 = "_ZN3c105ErrorC1Ev", "_ZN3c105OtherC1Ev"
OPTIONAL = "try:\n    from . import _m0\nexcept ImportError:\n    pass"


def library(**options):
    machine = Elf(Path(sys.executable).read_bytes()[:64]).machine
    return elf_builder.library(**{"machine": machine, **options})


def extension(constants):
    return library(uses=["PyImport_ImportModule"], constants=constants)


def add_bound(env, numpy, modules, init="", name="app", version="1.0"):
    """A package with an extension module for each set of markers."""
    env.add("numpy", numpy, files={"numpy/__init__.py": ""})
    files = {f"{name}/_m{number}.so": extension(text) for number, text in enumerate(modules)}
    env.add(name, version, ["numpy"], {f"{name}/__init__.py": init, **files})


@pytest.mark.parametrize(
    ("numpy", "modules", "init", "expected"),
    [
        ("2.0.0", [C_API_1], "", "error app/numpy2-abi"),
        ("2.0.0rc1", [C_API_1], "", "error app/numpy2-abi"),
        ("1.26.4", [C_API_1], "", None),
        ("2.0.0", [C_API_2], "", None),
        ("2.0.0", [PYBIND11_1], "from . import _m0", "warning app/numpy2-abi"),
        ("2.0.0", [C_API_1, C_API_2, C_API_2], "", "warning app/numpy2-abi"),
        ("2.0.0", [C_API_1, C_API_2, C_API_2], "from . import _m0", "error app/numpy2-abi"),
        ("2.0.0", [PYBIND11_1, C_API_2], "", "note app/numpy2-abi"),
        ("2.0.0", [C_API_1], OPTIONAL, "warning app/numpy2-abi"),
        ("2.0.0", [C_API_1 + CYTHON], OPTIONAL, "error app/numpy2-abi"),
        ("1.26.4", [needing("2.0")], "", "error app/numpy-too-old"),
        ("1.26.4", [needing("1.25")], "", None),
        ("1.26.4", [needing("2.0"), *[needing("1.19")] * 4], "", "warning app/numpy-too-old"),
    ],
)
def test_numpy_abi_in_both_directions(env, found, numpy, modules, init, expected):
    add_bound(env, numpy, modules, init)
    assert found() == ([expected] if expected else [])


def test_a_rule_and_the_files_make_one_finding(env, check, monkeypatch):
    monkeypatch.delenv("COMPAT_NO_RULES")
    add_bound(env, "2.0.0", [C_API_1])
    (finding,) = check().findings
    assert finding.origin == "rule"
    assert (finding.severity, finding.basis) == ("error", "inspected")


def test_files_that_this_python_never_loads_do_not_count(env, found):
    env.add("numpy", "2.0.0")
    old = extension(C_API_1)
    foreign = library(uses=["PyImport_ImportModule"], constants=C_API_1, machine=2)
    files = {"app/a.cpython-27m-x.so": old, "app/tests/b.so": old, "app/c.pyd": old}
    env.add("app", "1.0", files={"app/__init__.py": "", "app/d.so": foreign, **files})
    assert found() == []


def add_pair(env, consumer, provider_files=None):
    core = library(defines=[OTHER_IN_C10, "core_start"], needed=["libc.so.6"])
    files = {"frame/__init__.py": "", "frame/lib/libcore.so": core, **(provider_files or {})}
    env.add("frame", "2.0", files=files)
    linked = library(**{"needed": ["libcore.so", "libabsent.so.1"], **consumer})
    env.add("vision", "1.0", ["frame"], {"vision/__init__.py": "", "vision/_C.so": linked})


@pytest.mark.parametrize("runpath", [None, "$ORIGIN/../frame/lib"])
def test_a_symbol_that_the_provider_lacks(env, check, runpath):
    add_pair(env, {"uses": [OTHER_IN_C10, ERROR_IN_C10], "runpath": runpath})
    (finding,) = check().findings
    assert (finding.severity, finding.subjects) == ("error", ("vision", "frame"))
    assert finding.evidence == (f"vision/_C.so needs {ERROR_IN_C10}",)
    assert "c10::Error" in finding.why


def test_a_c_symbol_belongs_to_the_library_that_it_is_named_for(env, found):
    add_pair(env, {"uses": ["core_start", "__coreComplete_12_4"]})
    assert found() == ["error vision/undefined-symbol"]


def test_symbols_that_may_come_from_elsewhere_are_no_fault(env, found):
    uses = ["PyList_New", "avcodec_open2", "_ZN5other1fEv", "_ZN3c107SiblingEv"]
    sibling = library(defines=["_ZN3c107SiblingEv"], needed=["libc.so.6"])
    add_pair(env, {"uses": uses, "weak": [ERROR_IN_C10]}, {"frame/lib/libmore.so": sibling})
    assert found() == []


@pytest.mark.parametrize(("glibc", "expected"), [("2.17", ["error app/glibc"]), ("2.28", [])])
def test_glibc(env, found, glibc, expected):
    needs = {"libc.so.6": ["GLIBC_2.2.5", "GLIBC_2.28", "GLIBC_PRIVATE"]}
    env.add("app", "1.0", files={"app.so": library(needs_versions=needs)})
    assert found(glibc=glibc) == expected


@pytest.mark.parametrize(("needs", "expected"), [("91", ["error app/glibcxx"]), ("90", [])])
def test_the_best_libstdcxx_in_reach_counts(env, found, needs, expected):
    (env.path / "lib/libstdc++.so.6").write_bytes(library(offers_versions=["GLIBCXX_3.4.90"]))
    file = library(needs_versions={"libstdc++.so.6": [f"GLIBCXX_3.4.{needs}"]})
    env.add("app", "1.0", files={"app.so": file})
    assert found() == expected


def test_a_malformed_binary_is_not_checked(env, check):
    env.add("app", "1.0", files={"app.so": extension(C_API_1)[:-70]})
    report = check()
    assert report.findings == ()
    assert [n.reason.partition(":")[0] for n in report.not_checked if n.subject == "app"] == [
        "app.so"
    ]


@pytest.mark.parametrize(("loader", "severity"), [("LazySO", "warning"), ("load", "error")])
def test_a_library_that_no_import_loads(env, found, loader, severity):
    add_pair(env, {"uses": [ERROR_IN_C10]})
    (env.site / "vision/__init__.py").write_text(f"ops = {loader}('vision/_C.so')")
    assert found() == [f"{severity} vision/undefined-symbol"]


def test_a_linked_library_may_carry_on_with_an_older_numpy(env, found):
    env.add("numpy", "1.26.4", files={"numpy/__init__.py": ""})
    files = {
        "app/__init__.py": "from . import _m",
        "app/_m.so": library(needed=["libcommon.so"], runpath="$ORIGIN"),
        "app/libcommon.so": extension(needing("2.0")),
    }
    env.add("app", "1.0", ["numpy"], files)
    assert found() == ["warning app/numpy-too-old"]


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
@pytest.mark.parametrize(
    ("flag", "glibc", "tunables", "expected"),
    [
        ("execstack", "2.41", "", ["error app/executable-stack"]),
        ("execstack", "2.40", "", []),
        ("execstack", "2.41", "glibc.rtld.execstack=2", []),
        ("noexecstack", "2.41", "", []),
    ],
)
def test_an_executable_stack(env, found, tmp_path, monkeypatch, flag, glibc, tunables, expected):
    monkeypatch.setenv("GLIBC_TUNABLES", tunables)
    command = ["cc", "-shared", "-xc", "-", f"-Wl,-z,{flag}", "-o", tmp_path / "app.so"]
    subprocess.run(command, input=b"int x;", check=True)
    env.add("app", "1.0", files={"app.so": (tmp_path / "app.so").read_bytes()})
    assert found(glibc=glibc) == expected
