import locale
import os
import stat
import zipfile

import pytest

import compat
from compat.installed import interpreter


def codes(report):
    return sorted((finding.code, finding.severity, finding.subjects) for finding in report.findings)


def check(env, **options):
    return compat.check(python=str(env.path), quick=True, **options)


def versions(report):
    return {name: str(release.version) for name, release in report.target.packages.items()}


def test_all_that_pip_check_finds(env):
    env.add("app", "1", ["lib<2", "gone", "win; os_name == 'java'", "opt; extra == 'x'"])
    env.add("lib", "2.0")
    env.add("old", "1", headers=["Requires-Python: <3"])
    env.add("foreign", "1", tag="py3-none-manylinux2014_s390x")
    assert codes(check(env)) == [
        ("declared/conflict", "error", ("app", "lib")),
        ("declared/missing", "error", ("app", "gone")),
        ("declared/requires-python", "error", ("old", "python")),
        ("declared/wrong-wheel", "error", ("foreign", "platform")),
    ]


def test_a_mislabelled_wheel_of_plain_libraries_is_only_a_warning(env):
    env.add("plain", "1", files={"plain/libplain.so": b""}, tag="cp36-cp36m-any")
    env.add("ext", "1", files={"ext.cpython-36m-x86_64-linux-gnu.so": b""}, tag="cp36-cp36m-any")
    severities = {finding.subjects[0]: finding.severity for finding in check(env).findings}
    assert severities == {"plain": "warning", "ext": "error"}


def test_every_layout_is_read(env, tmp_path):
    def egg_info(folder, name, requires=""):
        folder.mkdir(parents=True)
        (folder / "PKG-INFO").write_text(f"Name: {name}\nVersion: 1.0\n")
        (folder / "requires.txt").write_text(requires)

    egg_info(env.site / "a-1.0-py3.egg-info", "A", "b>=2\n[x]\nnope\n[:python_version<'3']\nno\n")
    (env.site / "b-1.0.egg-info").write_text("Name: b\nVersion: 1.0\n")
    egg_info(tmp_path / "project" / "c.egg-info", "c")
    (env.site / "c.egg-link").write_text(f"{tmp_path / 'project'}\n.")
    egg_info(env.site / "d-1.0.egg" / "EGG-INFO", "d")
    with zipfile.ZipFile(env.site / "e-1.0.egg", "w") as egg:
        egg.writestr("EGG-INFO/PKG-INFO", "Name: e\nVersion: 1.0\n")
    (env.site / "easy-install.pth").write_text(f"./d-1.0.egg\n./e-1.0.egg\n{tmp_path}/project\n")
    (env.add("f", "1.0") / "direct_url.json").write_text('{"dir_info": {"editable": true}}')

    report = check(env)
    assert versions(report) == dict.fromkeys("abcdef", "1.0")
    assert [n for n, r in report.target.packages.items() if r.installation.editable] == ["f", "c"]
    assert codes(report) == [("declared/conflict", "error", ("a", "b"))]


def test_a_checkout_whose_path_has_an_accent_is_read(env, tmp_path):
    (checkout := tmp_path / "Jos\u00e9").mkdir()
    (checkout / "app.py").write_text("import formatter")
    line = str(checkout).encode(locale.getpreferredencoding(False))  # As `site` reads it.
    info = env.add("app", "1", files={"app.pth": line})
    (info / "direct_url.json").write_text('{"dir_info": {"editable": true}}')
    assert [f.code for f in compat.check(python=env.python).findings] == ["app/missing-module"]


def test_a_damaged_package_hides_nothing_and_breaks_no_dependent(env):
    (env.add("torn", "1.0") / "METADATA").write_bytes(b"\xff\x00garbage")
    env.add("app", "1", ["torn>=1", "gone", "what >> ever"])
    report = check(env)
    assert codes(report) == [("declared/missing", "error", ("app", "gone"))]
    assert {item.subject for item in report.not_checked} >= {"torn", "app"}


def test_duplicates_and_shadows(env, tmp_path, monkeypatch):
    env.add("twice", "1.0")
    env.add("twice", "2.0")
    (tmp_path / "front").mkdir()
    env.add("hidden", "3.0").rename(tmp_path / "front" / "hidden-3.0.dist-info")
    env.add("hidden", "1.0")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "front"))
    report = check(env)
    assert versions(report)["hidden"] == "3.0"
    assert codes(report) == [
        ("files/duplicate", "note", ("hidden",)),
        ("files/duplicate", "warning", ("twice",)),
    ]


def test_rivals_are_judged_by_the_files_that_they_own(env):
    env.add("opencv-python", "4.99", files={"cv2/__init__.py": "", "cv2/a.py": "1"})
    env.add("opencv-python-headless", "4.99", files={"cv2/__init__.py": "", "cv2/a.py": "2"})
    env.add("tensorflow", "99")  # On Windows, a shell around the next.
    env.add("tensorflow-intel", "99", files={"tensorflow/__init__.py": ""})
    rivals = [f for f in check(env).findings if f.code == "files/overwritten"]
    assert [f.message for f in rivals] == [
        "opencv-python 4.99 and opencv-python-headless 4.99 own the same 2 files"
    ]


def test_nothing_of_the_target_or_the_working_folder_runs(env, tmp_path, run_compat):
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')"
    env.add("trap", "1", files={"trap.py": trap, "sitecustomize.py": trap})
    (env.site / "trap.pth").write_text("import trap\n")
    for name in ("site", "json", "typer", "typing", "subprocess", "packaging"):
        (tmp_path / f"{name}.py").write_text(trap)
    before = sorted(env.path.rglob("*"))
    assert run_compat("check", "--python", env.path).returncode == 0
    assert not (tmp_path / "ran").exists()
    assert sorted(env.path.rglob("*")) == before


def test_a_path_hook_without_pip_makes_absence_unknown(env, tmp_path):
    env.add("app", "1", ["elsewhere"])
    (env.site / "more.pth").write_text(f"import site; site.addsitedir({str(tmp_path)!r})\n")
    report = check(env)
    assert report.findings == ()
    assert "elsewhere" in {item.subject for item in report.not_checked}


@pytest.mark.symlinks(reason="it links to pip")
def test_pip_shows_what_a_path_hook_adds(env, tmp_path):
    import pip

    (tmp_path / "more").mkdir()
    (tmp_path / "more" / "pip").symlink_to(os.path.dirname(pip.__file__))
    env.add("elsewhere", "1").rename(tmp_path / "more" / "elsewhere-1.dist-info")
    env.add("app", "1", ["elsewhere>=2"])
    (env.site / "more.pth").write_text(f"import site; site.addsitedir({str(tmp_path / 'more')!r})")
    assert codes(check(env)) == [("declared/conflict", "error", ("app", "elsewhere"))]


@pytest.mark.posix(reason="a shell script stands in for the interpreter")
@pytest.mark.parametrize(
    ("script", "complaint"),
    [("sleep 60", "did not answer"), ("echo broken >&2; exit 3", r"\(exit 3\): broken")],
)
def test_a_bad_interpreter_gets_one_line(tmp_path, monkeypatch, script, complaint):
    monkeypatch.setattr(interpreter, "TIMEOUT_SECONDS", 2)
    fake = tmp_path / "python"
    fake.write_text(f"#!/bin/sh\n{script}\n")
    fake.chmod(stat.S_IRWXU)
    with pytest.raises(compat.CompatError, match=complaint):
        compat.check(python=str(fake))


@pytest.mark.symlinks(reason="its .venv is a link")
def test_the_active_environment_is_the_default(env, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".venv").symlink_to(env.path)
    assert compat.check(quick=True).target.source == ".venv"
    monkeypatch.setenv("VIRTUAL_ENV", str(env.path))
    assert compat.check(quick=True).target.source == str(env.path)
