import contextlib
import functools
import os
import socket
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import pytest

from compat.knowledge.matrix import Matrix

QUOTE = '"' if os.name == "nt" else "'"  # In the commands that compat prints for this system.


@functools.cache
def can_link():
    """Windows lets only administrators and its Developer Mode make symbolic links."""
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(OSError):
        (link := Path(folder, "link")).symlink_to(folder)
        return link.is_symlink()
    return False


# As in `@pytest.mark.posix(reason="it signals a process group")`.
NEEDS = {
    "linux": ("Linux", lambda: sys.platform == "linux"),
    "posix": ("Linux or macOS", lambda: os.name == "posix"),
    "not_macos": ("Linux or Windows", lambda: sys.platform != "darwin"),
    "symlinks": ("symbolic links", can_link),
}


def pytest_configure(config):
    for name, (need, _) in NEEDS.items():
        config.addinivalue_line("markers", f"{name}(reason): the test needs {need}")


def pytest_collection_modifyitems(items):
    for item in items:
        for name, (need, is_met) in NEEDS.items():
            if marker := item.get_closest_marker(name):
                reason = f"needs {need}: {marker.kwargs['reason']}"
                item.add_marker(pytest.mark.skipif(not is_met(), reason=reason))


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
        self.scripts = path / ("Scripts" if os.name == "nt" else "bin")
        self.python = str(self.scripts / ("python.exe" if os.name == "nt" else "python"))
        self.site = next(p for p in path.rglob("site-packages"))

    def listed(self, path):
        """How RECORD names a file that is given from the top of the venv."""
        return Path(os.path.relpath(self.path / path, self.site)).as_posix()

    def add(self, name, version, requires=(), files=None, headers=(), tag="py3-none-any"):
        """Write a distribution as an installer would, and return its dist-info."""
        files = files or {}
        info = self.site / f"{name.replace('-', '_')}-{version}.dist-info"
        info.mkdir()
        lines = [f"Name: {name}", f"Version: {version}", *headers]
        lines += [f"Requires-Dist: {line}" for line in requires]
        (info / "METADATA").write_text("\n".join(["Metadata-Version: 2.1", *lines, ""]), "utf-8")
        (info / "WHEEL").write_text(f"Wheel-Version: 1.0\nTag: {tag}\n")
        (info / "INSTALLER").write_text("pip\n")
        record = [f"{info.name}/{part},," for part in ("METADATA", "WHEEL", "INSTALLER", "RECORD")]
        for path, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            (self.site / path).parent.mkdir(parents=True, exist_ok=True)
            (self.site / path).write_bytes(data)
            record.append(f"{path},sha256={hash(data):x},{len(data)}")
        (info / "RECORD").write_text("\n".join(record) + "\n", "utf-8")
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
    with socket.create_server(("127.0.0.1", 0)) as peer, socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        held.connect(peer.getsockname())  # If it were only bound, macOS would let callers wait.
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
