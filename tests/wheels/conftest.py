from pathlib import Path
from textwrap import dedent

import pytest

import compat
from compat.model.constraint import FROM_FILES
from tests.index.fake_index import index, sdist  # noqa: F401

SYSTEM = {"python_version": "3.12", "platform": "linux-x86_64"}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch, index):  # noqa: F811
    """An empty working folder, and an index with the setuptools of each Python's new venv."""
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("COMPAT_NO_RULES", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    files = {"setuptools/__init__.py": "def setup(**a): pass", "pkg_resources/__init__.py": ""}
    for version in ("40.6.2", "47.1.0", "56.0.0", "58.1.0", "65.5.0"):
        index.add("setuptools", version, files=files, day="2018-01-01")


@pytest.fixture
def publish(index):  # noqa: F811
    """Put a package of one indented source, and of any further files, on the index."""

    def add(name, version, source="", requires=(), files=None, **details):
        own = {f"{name.replace('-', '_')}/__init__.py": dedent(source), **(files or {})}
        return index.add(name, version, requires, own, **details)

    return add


@pytest.fixture
def publish_sdist(index):  # noqa: F811
    def add(name, files, version="1.0", requires=""):
        info = f"Metadata-Version: 2.2\nName: {name}\nVersion: {version}\n{requires}"
        members = {
            path: dedent(text).encode() for path, text in {"PKG-INFO": info, **files}.items()
        }
        index.add_file(name, f"{name}-{version}.tar.gz", sdist(f"{name}-{version}", members))

    return add


@pytest.fixture
def check():
    """The report on a requirements file with these lines."""

    def run(*lines, **options):
        Path("requirements.txt").write_text("\n".join(lines))
        return compat.check("requirements.txt", **{**SYSTEM, **options})

    return run


@pytest.fixture
def found(check):
    """What the wheels show, as `severity code`."""

    def run(*lines, **options):
        findings = check(*lines, **options).findings
        return sorted(f"{f.severity} {f.code}" for f in findings if f.origin in FROM_FILES)

    return run


@pytest.fixture
def dropped(publish):
    """app 1.0 imports a name that lib has until 2.0."""
    publish("lib", "1.0", "old = 1", day="2020-01-01")
    publish("lib", "2.0", "new = 1", day="2023-01-01")
    publish("app", "1.0", "from lib import old", ["lib"], day="2020-02-01")
