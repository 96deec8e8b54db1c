"""The printed commands, run in a real shell."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from uv import find_uv_bin

from compat.apply.printed import PlanCommands
from compat.apply.shell import shell_line
from compat.predict.loaded import LoadedInput
from tests.apply.state import versions


@pytest.fixture(params=["pip", "uv"])
def paste(request, env, index, tmp_path, monkeypatch):
    """Runs a plan's commands in the activated environment, which has pip or is left to uv."""
    if request.param == "pip":
        subprocess.run([env.python, "-m", "ensurepip"], check=True, capture_output=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VIRTUAL_ENV", str(env.path))
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)
    monkeypatch.setenv("PROMPT", "$P$G")  # On Windows the shell is cmd, which sets this.
    folders = (env.scripts, Path(find_uv_bin()).parent, os.environ["PATH"])
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)))

    def run(plan):
        assert ("uv pip" in plan.commands[-1]) == (request.param == "uv")
        done = subprocess.run(" && ".join(plan.commands), shell=True, capture_output=True)
        assert done.returncode == 0, done.stderr
        return versions(env.path)

    return run


def test_a_files_index_wheel_and_extras_are_kept(paste, fix, quarrel, other_index, tmp_path):
    other_index.add("private", "1.0", ["delta; extra == 'more'"])
    quarrel.add("delta", "1.0")
    name = other_index.add("local", "1.0")
    (tmp_path / name).write_bytes(other_index.blobs.pop(name))
    text = f"--extra-index-url {other_index.url}\nprivate[more]==1.0\n./{name}\nalpha==1.0\n"
    (tmp_path / "requirements.txt").write_text(text)
    found = paste(fix("requirements.txt").plans[0])
    assert found == dict.fromkeys(("private", "local", "alpha", "delta"), "1.0") | {"beta": "1.1"}


def test_a_file_with_a_password_is_installed_as_a_file(paste, fix, quarrel, other_index, tmp_path):
    other_index.add("private", "1.0")
    other_index.login = "me:hidden"
    url = other_index.url.replace("://", "://me:hidden@")
    (tmp_path / "requirements.txt").write_text(
        f"--extra-index-url {url}\nprivate==1.0\nalpha==1.0\n"
    )
    plan = fix("requirements.txt").plans[0]
    assert "hidden" not in f"{plan.commands} {plan.edits}"
    assert paste(plan) == {"private": "1.0", "alpha": "1.0", "beta": "1.1"}


@pytest.mark.parametrize("build", ["1.0+cu126", "1.0"])
def test_another_build_of_the_same_version_replaces_the_installed(paste, fix, env, vendor, build):
    env.add("gamma", "1.0+cu129")
    assert paste(fix(want=f"gamma==={build}").plans[0]) == {"gamma": build}


def test_a_new_environment_takes_one_command(paste, fix, quarrel, vendor):
    python = ".".join(map(str, sys.version_info[:2]))
    [plan] = fix(want=["gamma==1.0+cu126", "alpha<3"], python_version=python).plans
    assert len(plan.commands) == 1
    assert paste(plan) == {"gamma": "1.0+cu126", "alpha": "2.0", "beta": "1.1"}


def test_a_private_packages_releases_come_from_its_own_index(fix, quarrel, other_index, tmp_path):
    for version in ("1.0", "3.5"):
        other_index.add("alpha", version, ["beta"])
    (path := tmp_path / "pyproject.toml").write_text(f"""
        [project]
        dependencies = ["alpha==1.0"]
        [tool.uv]
        sources.alpha.index = "own"
        index = [{{ name = "own", url = "{other_index.url}", explicit = true }}]
    """)
    [change] = fix(path, keep="beta").plans[0].changes
    assert str(change.new) == "alpha 3.5"
    assert "/simple/alpha/" not in quarrel.asked


def test_a_managed_python_gets_a_venv(fix, broken, matrix, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "EXTERNALLY-MANAGED").touch()
    plan = fix().plans[0]
    managed = replace(plan.before.interpreter, kind="system", stdlib=str(tmp_path))
    plan = replace(plan, before=replace(plan.before, interpreter=managed))
    made, installed = PlanCommands(plan, LoadedInput(plan.before), matrix, []).lines()
    assert "venv --system-site-packages" in made
    python = Path(".venv", Path(broken.python).relative_to(broken.path))
    assert installed.endswith(f"--python {python} --no-deps beta==1.1")


def test_conda_is_asked_by_its_own_name_and_channel(fix, env, index, monkeypatch):
    monkeypatch.delenv("CONDA_EXE", raising=False)
    monkeypatch.setenv("MAMBA_EXE", "/opt/micromamba")
    (env.add("tables", "1.0") / "INSTALLER").write_text("conda")
    (env.path / "conda-meta").mkdir()
    record = {"channel": "https://conda.anaconda.org/conda-forge/linux-64"}
    (env.path / "conda-meta/pytables-1.0-py_0.json").write_text(json.dumps(record))
    index.add("tables", "2.0")
    assert fix(want="tables>=2").plans[0].commands == (
        f"micromamba install --prefix {env.path} -c conda-forge pytables=2.0",
    )


def test_commands_are_quoted_for_each_shell():
    assert shell_line(["/my env/python", "a==1"], windows=False) == "'/my env/python' a==1"
    assert shell_line([r"C:\my env\python", r"C:\x"], windows=True) == r'& "C:\my env\python" C:\x'
    assert shell_line(["uv", "a[b,c]==1"], windows=True) == 'uv "a[b,c]==1"'
