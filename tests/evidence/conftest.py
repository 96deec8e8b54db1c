import subprocess
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from textwrap import dedent

import pytest

import compat
from compat.model.constraint import FROM_FILES


@pytest.fixture
def check(env, tmp_path, monkeypatch):
    """The report on `env`, from its files alone."""
    monkeypatch.setenv("COMPAT_NO_RULES", "1")
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    return lambda **options: compat.check(python=env.python, gpu="none", **options)


@pytest.fixture
def found(check):
    """What the files show, as `severity code`."""

    def run(**options):
        findings = check(**options).findings
        return sorted(f"{f.severity} {f.code}" for f in findings if f.origin in FROM_FILES)

    return run


@pytest.fixture
def broken(env, check):
    """Install a package for each source, all requiring `lib`, and name those with an error."""

    def run(sources):
        names = {f"app{number}": source for number, source in enumerate(sources)}
        for name, source in names.items():
            env.add(name, "1.0", ["lib"], {f"{name}/__init__.py": source})
        errors = {f.subjects[0] for f in check().findings if f.severity == "error"}
        return [source for name, source in names.items() if name in errors]

    return run


@pytest.fixture
def suffix():
    """That of an extension module."""
    return EXTENSION_SUFFIXES[0]


@pytest.fixture
def verdicts(env, check):
    """Check each script as the user's code, and hold compat's verdict against running it."""

    def run(fails=(), works=()):
        scripts = {f"script{n}.py": dedent(text) for n, text in enumerate((*fails, *works))}
        for name, text in scripts.items():
            Path(name).write_text(text)
        ran = {name: subprocess.run([env.python, name], capture_output=True) for name in scripts}
        expected = [*map(dedent, fails)]
        assert [scripts[name] for name, done in ran.items() if done.returncode] == expected
        errors = {
            name: [f for f in check(code=[name]).findings if f.severity == "error"]
            for name in scripts
        }
        assert [scripts[name] for name, found in errors.items() if found] == expected
        return [found[0] for found in errors.values() if found]

    return run


@pytest.fixture
def install(env):
    """Install a package of one indented source, and of any further files."""

    def add(name, source, requires=(), version="2.0", **modules):
        files = {f"{name}/{key}.py": dedent(text) for key, text in modules.items()}
        env.add(name, version, requires, {f"{name}/__init__.py": dedent(source), **files})

    return add
