import socket
from pathlib import Path

import pytest

import compat

LINUX = {"python_version": "3.12", "platform": "linux-x86_64"}
OLDER = {**LINUX, "python_version": "3.11"}


def chosen(loaded):
    assert loaded.resolved, loaded.target.not_checked
    return {name: str(release.version) for name, release in loaded.target.packages.items()}


def test_the_fault_in_a_line_that_the_file_lacks(write, index):
    index.wheel("app", "1.0", "pandas==2.0.3")
    write("r.txt", "# tools\napp\n")
    (finding,) = compat.check("r.txt", **OLDER).findings
    assert finding.location.line == 2
    assert "numpy 2.0.1 is pulled in by app (r.txt:2), through pandas" in finding.evidence
    assert finding.remedies[0].text.startswith("add the line numpy<2")
    assert not compat.check("r.txt", exclude_newer="2024-07-20", **OLDER).findings
    assert not compat.check("r.txt", offline=True, **OLDER).findings


def test_an_sdist_takes_part_without_being_run(write, load, index, tmp_path):
    setup = f"open({str(tmp_path / 'ran')!r}, 'w')"
    index.wheel("app", "1.0")
    index.wheel("app", "2.0", "old", "silent")
    index.sdist("old", "0.7", {"setup.py": setup, "old.egg-info/requires.txt": "numpy<2"})
    index.sdist("silent", "0.1", {"setup.py": setup})
    write("local/setup.py", setup)
    write("uv.toml", 'no-build = false\nresolution = "lowest"')
    loaded = load(write("r.txt", "app\n-e ./local"), **LINUX)
    assert chosen(loaded) == {"app": "2.0", "old": "0.7", "silent": "0.1", "numpy": "1.26.4"}
    unread = {item.subject for item in loaded.target.not_checked}
    assert unread == {"silent", str(Path("local/setup.py"))}
    assert not (tmp_path / "ran").exists()


@pytest.mark.posix(reason="a shell script stands in for the interpreter")
def test_a_venv_that_came_with_the_folder_is_not_started(write, load, index):
    Path(write(".venv/bin/python", "#!/bin/sh\ntouch ran\n")).chmod(0o755)
    write(".venv/pyvenv.cfg", "version = 3.9.4\n")
    target = load(write("r.txt", "numpy")).target
    assert str(target.python) == "3.9.4"
    assert "assumed" in target.remarks[0]
    assert not Path("ran").exists()


def test_the_target_decides_among_releases(write, load, index):
    index.wheel("a", "1.0", "b; sys_platform == 'win32'", "c; extra == 'x'")
    index.wheel("a", "2.0", python=">=3.7", tag="py3-none-manylinux2014_x86_64")
    index.wheel("a", "3.0", yanked=True)
    index.wheel("a", "4.0rc1")
    index.wheel("b", "1.0")
    index.wheel("c", "1.0")
    write("r.txt", "a[x]")
    assert chosen(load("r.txt", **LINUX)) == {"a": "2.0"}
    old = chosen(load("r.txt", **{**LINUX, "python_version": "3.6"}))
    assert old == {"a": "1.0", "c": "1.0", "setuptools": "40.6.2"}
    assert set(chosen(load("r.txt", **{**LINUX, "platform": "windows-x86_64"}))) == {"a", "b", "c"}
    assert chosen(load(write("r.txt", "--pre\na"), **LINUX)) == {"a": "4.0rc1"}


def test_a_venvs_own_setuptools_stays_while_it_will_do(write, load, index):
    index.wheel("setuptools", "82.0")
    index.wheel("a", "1.0", "setuptools>=41")
    index.wheel("b", "1.0", "setuptools>=70")
    assert chosen(load(write("r.txt", "a"), **OLDER))["setuptools"] == "65.5.0"
    assert chosen(load(write("r.txt", "a"), **LINUX))["setuptools"] == "82.0"
    assert chosen(load(write("r.txt", "b"), **OLDER))["setuptools"] == "82.0"


def test_pins_that_quarrel_are_named_and_the_rest_is_still_resolved(write, index):
    index.wheel("a", "1.0", "numpy<2", "pandas")
    report = compat.check(write("r.txt", "a==1.0\nnumpy>=2"), **LINUX)
    assert [(f.code, f.subjects) for f in report.findings] == [
        ("declared/conflict", ("a", "numpy"))
    ]
    assert "pandas" in report.target.packages


def test_requirements_that_cannot_be_met_together(write, index):
    index.wheel("a", "1.0", "numpy<2")
    index.wheel("b", "1.0", "numpy>=2")
    (finding,) = compat.check(write("r.txt", "pandas\na\nb"), **LINUX).findings
    assert (finding.code, finding.subjects) == ("input/unsatisfiable", ("a", "b"))
    assert "numpy<2" in finding.why


def test_what_the_index_lacks_is_told_and_the_rest_is_resolved(write, load, index):
    loaded = load(write("r.txt", "private\nnumpy==1.26.99\npandas"), **LINUX)
    assert [(p.severity, p.subjects) for p in loaded.problems] == [
        ("warning", ("private",)),
        ("error", ("numpy",)),
    ]
    assert chosen(loaded)["pandas"] == "2.2.2"


def test_a_prediction_that_an_unread_line_could_change_is_no_error(write, index):
    report = compat.check(write("r.txt", "pandas==2.0.3\nx @ git+https://example.com/x"), **OLDER)
    assert [(f.code, f.severity) for f in report.findings] == [("pandas/numpy2-abi", "warning")]


def test_no_wheel_for_a_package_that_the_matrix_lacks(write, index):
    index.wheel("a", "1.0", tag="cp38-cp38-win_amd64")
    (finding,) = compat.check(write("r.txt", "a==1.0"), **LINUX).findings
    assert (finding.code, finding.severity) == ("index/no-wheel", "error")


def test_a_vendors_index_selects_the_build_of_what_is_pulled_in(write, load, index):
    index.wheel("torch", "2.1.0", "cudnn; platform_system == 'Linux'")
    index.wheel("torch", "2.9.0")  # There is no cu118 build of it.
    index.wheel("app", "1.0", "torch")
    loaded = load(write("r.txt", "-i https://vendor.example/whl/cu118\napp"), **OLDER)
    assert chosen(loaded) == {"app": "1.0", "torch": "2.1.0+cu118", "setuptools": "65.5.0"}


def test_an_unreachable_index_leaves_the_offline_judgement(write, index, monkeypatch):
    monkeypatch.setenv("PIP_RETRIES", "0")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        write("r.txt", f"-i http://127.0.0.1:{deaf.getsockname()[1]}/\npandas==2.0.3\nnumpy>=2")
        report = compat.check("r.txt", **OLDER)
    assert [f.code for f in report.findings] == ["pandas/numpy2-abi"]
    assert any("cannot fetch" in item.reason for item in report.not_checked)
