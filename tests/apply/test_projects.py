"""Fixes in projects, with the real tools. Those that are not on PATH are skipped."""

import shutil
import subprocess
import sys

import pytest
from uv import find_uv_bin

from tests.apply.state import versions

PYTHON = ".".join(map(str, sys.version_info[:2]))
STANDARD = (
    '[project]\nname = "x"\nversion = "1"\nrequires-python = ">=3.9"\ndependencies = {lines}\n'
)
PROJECTS = {
    "uv": STANDARD + '[[tool.uv.index]]\nurl = "{url}"\ndefault = true\n',
    "poetry": STANDARD
    + '[tool.poetry]\npackage-mode = false\n[[tool.poetry.source]]\nname = "m"\nurl = "{url}"\n',
    "pdm": STANDARD
    + '[tool.pdm]\ndistribution = false\n[[tool.pdm.source]]\nname = "pypi"\nurl = "{url}"\n',
    "pipenv": '[[source]]\nname = "pypi"\nurl = "{url}"\nverify_ssl = false\n[packages]\n{table}\n',
}
INSTALL = {
    "uv": ["run", "python", "-V"],
    "poetry": ["install"],
    "pdm": ["install"],
    "pipenv": ["install"],
}


class Project:
    def __init__(self, tool, folder, url):
        self.tool, self.folder, self.url = tool, folder, url
        self.program = find_uv_bin() if tool == "uv" else shutil.which(tool)
        if not self.program:
            pytest.skip(f"{tool} is not installed")
        self.file = folder / ("Pipfile" if tool == "pipenv" else "pyproject.toml")
        self.venv = folder / ".venv"

    def make(self, *lines, more=""):
        table = "\n".join(f'{n} = "=={v}"' for n, _, v in (line.partition("==") for line in lines))
        text = PROJECTS[self.tool].format(lines=[*lines], table=table, url=self.url)
        self.file.write_text(text + more)
        self.install()

    def run(self, *arguments):
        done = subprocess.run(
            [self.program, *arguments], cwd=self.folder, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr

    def install(self):
        self.run(*INSTALL[self.tool])
        return versions(self.venv)

    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.glob("[a-zA-Z]*")}


@pytest.fixture
def project_of(quarrel, tmp_path, monkeypatch):
    settings = {
        "UV_PYTHON": sys.executable,
        "POETRY_VIRTUALENVS_IN_PROJECT": "1",
        "POETRY_KEYRING_ENABLED": "0",
        "PDM_CHECK_UPDATE": "0",
        "PIPENV_VENV_IN_PROJECT": "1",
        **{f"XDG_{kind}_HOME": tmp_path / kind for kind in ("CACHE", "CONFIG", "DATA", "STATE")},
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.delenv("UV_NO_CONFIG")

    def make(tool):
        (folder := tmp_path / "project").mkdir()
        subprocess.run(
            [sys.executable, "-m", "venv", "--without-pip", folder / ".venv"], check=True
        )
        return Project(tool, folder, quarrel.url)

    return make


@pytest.fixture(params=PROJECTS)
def project(request, project_of):
    return project_of(request.param)


def test_an_applied_fix_survives_the_tool_and_can_be_undone(project, compat_fix, quarrel):
    quarrel.add("delta", "1.0")
    quarrel.add("epsilon", "1.0", ["delta"])
    project.make("alpha==1.0", "epsilon==1.0")
    quarrel.add("delta", "2.0")
    before, broken = project.files(), versions(project.venv)
    assert "fix --matrix" in compat_fix(cwd=project.folder).stdout
    compat_fix("--apply", "--yes", cwd=project.folder)
    assert versions(project.venv) == project.install() == broken | {"beta": "1.1"}
    compat_fix("--undo", "--yes", cwd=project.folder)
    assert (project.files(), versions(project.venv)) == (before, broken)


def test_write_takes_a_vendors_build_from_its_index(project, compat_fix, vendor):
    project.make("gamma==1.0", "alpha==1.0")
    asked = ("--want", "gamma==1.0+cu126", "--keep", "beta", "--python-version", PYTHON)
    compat_fix(".", "--write", *asked, cwd=project.folder)
    planned = {"gamma": "1.0+cu126", "alpha": "3.0", "beta": "2.0"}
    assert versions(project.venv) == project.install() == planned
    assert vendor in project.file.read_text()


@pytest.mark.parametrize("tool", ["uv", "poetry"])
def test_a_pin_holds_only_for_the_pythons_that_it_suits(project_of, compat_fix, quarrel, tool):
    project = project_of(tool)
    quarrel.add("delta", "1.0")
    quarrel.add("delta", "2.0", python=">=3.10")
    project.make("delta==1.0")
    compat_fix("--want", "delta>=2", "--apply", "--yes", cwd=project.folder)
    assert project.install() == {"delta": "2.0"}
    assert "delta==1.0; python_full_version < '3.10'" in project.file.read_text()


def test_poetrys_own_tables_and_its_cached_environment(
    project_of, compat_fix, quarrel, monkeypatch, tmp_path
):
    project = project_of("poetry")
    monkeypatch.delenv("POETRY_VIRTUALENVS_IN_PROJECT")
    shutil.rmtree(project.venv)
    quarrel.add("alpha", "2.5", ["beta"], python=">=3.10")
    project.file.write_text(
        '[tool.poetry]\npackage-mode = false\n[tool.poetry.dependencies]\npython = "^3.9"\n'
        '[tool.poetry.group.dev.dependencies]\nalpha = "1.0"\n'
        f'[[tool.poetry.source]]\nname = "m"\nurl = "{quarrel.url}"\n'
    )
    project.install()
    [project.venv] = (tmp_path / "CACHE/pypoetry/virtualenvs").glob("*-py3*")
    asked = ("--python", project.venv, "--want", "alpha==2.5")
    compat_fix(*asked, "--apply", "--yes", cwd=project.folder)
    assert versions(project.venv) == project.install() == {"alpha": "2.5", "beta": "1.1"}
    assert 'beta = "1.1"' in project.file.read_text().partition("group.dev")[2]


def test_what_was_installed_by_hand_outlasts_the_sync(project_of, compat_fix, quarrel):
    project = project_of("uv")
    for name, version in (("delta", "1.0"), ("delta", "2.0"), ("epsilon", "1.0")):
        quarrel.add(name, version)
    project.make("alpha==1.0", "delta==1.0")
    project.run("pip", "install", "--python", ".venv", "--no-deps", "delta==2.0", "epsilon")
    done = compat_fix("--apply", "--yes", cwd=project.folder)
    assert "would also replace delta 2.0" in done.stderr
    assert versions(project.venv) == {
        "alpha": "1.0",
        "beta": "1.1",
        "delta": "2.0",
        "epsilon": "1.0",
    }


def test_a_plan_that_cannot_be_locked_changes_nothing(project_of, compat_fix, quarrel):
    project = project_of("uv")
    quarrel.add("delta", "1.0", ["beta>=2"])
    project.make("alpha==1.0", more='[project.optional-dependencies]\nmore = ["delta"]\n')
    before = project.files(), versions(project.venv)
    done = compat_fix("--apply", "--yes", cwd=project.folder, status=2)
    assert "uv cannot lock the plan" in done.stderr
    assert (project.files(), versions(project.venv)) == before


def test_undo_leaves_a_project_that_was_edited_since(project_of, compat_fix):
    project = project_of("uv")
    project.make("alpha==1.0")
    compat_fix("--apply", "--yes", cwd=project.folder)
    project.file.write_text(project.file.read_text() + "# mine\n")
    edited = project.files()
    assert "pyproject.toml" in compat_fix("--undo", "--yes", cwd=project.folder).stderr
    assert (project.files(), versions(project.venv)["beta"]) == (edited, "2.0")


def test_write_makes_no_environment(project_of, compat_fix):
    project = project_of("uv")
    project.make("alpha==1.0")
    shutil.rmtree(project.venv)
    compat_fix("pyproject.toml", "--write", cwd=project.folder)
    assert not project.venv.exists()
    project.run("sync", "--locked")
    assert versions(project.venv)["beta"] == "1.1"
