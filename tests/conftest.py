import os
import socket
import subprocess
import sys
import venv

import pytest

from compat.knowledge.matrix import Matrix


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch, closed_port):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("https_proxy", closed_port)  # No real index is reached.
    monkeypatch.setenv("CONDA_ALLOWLIST_CHANNELS", closed_port)  # Nor any real channel.
    monkeypatch.setenv("COMPAT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("COMPAT_PROGRESS_SECONDS", "0")  # Or a slow machine would print more.
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "COMPAT_NO_RULES"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def matrix():
    return Matrix()


class Env:
    """A real, empty venv into which tests write distributions."""

    def __init__(self, path):
        venv.create(path, symlinks=os.name != "nt")
        self.path = path
        self.python = str(path / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))
        self.site = next(p for p in path.rglob("site-packages"))

    def add(self, name, version, requires=(), files=None, headers=(), tag="py3-none-any"):
        """Write a distribution as an installer would, and return its dist-info."""
        files = files or {}
        info = self.site / f"{name.replace('-', '_')}-{version}.dist-info"
        info.mkdir()
        lines = [f"Name: {name}", f"Version: {version}", *headers]
        lines += [f"Requires-Dist: {line}" for line in requires]
        (info / "METADATA").write_text("\n".join(["Metadata-Version: 2.1", *lines, ""]))
        (info / "WHEEL").write_text(f"Wheel-Version: 1.0\nTag: {tag}\n")
        (info / "INSTALLER").write_text("pip\n")
        record = [f"{info.name}/{part},," for part in ("METADATA", "WHEEL", "INSTALLER", "RECORD")]
        for path, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            (self.site / path).parent.mkdir(parents=True, exist_ok=True)
            (self.site / path).write_bytes(data)
            record.append(f"{path},sha256={hash(data):x},{len(data)}")
        (info / "RECORD").write_text("\n".join(record) + "\n")
        return info


@pytest.fixture
def env(tmp_path):
    return Env(tmp_path / "venv")


@pytest.fixture
def run_compat(tmp_path):
    """Run the real command in the test's folder."""

    def run(*arguments, stdin=None, cwd=tmp_path, env=None):
        return subprocess.run(
            [sys.executable, "-m", "compat", *map(str, arguments)],
            input=stdin,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
            timeout=120,
        )

    return run


@pytest.fixture
def closed_port():
    """The URL of a port that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
