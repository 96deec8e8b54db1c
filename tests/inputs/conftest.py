import io
import json
import os
import tarfile
import zipfile
from pathlib import Path

import pytest

from compat.api.options import TargetOptions
from compat.api.targets import load_inputs


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write a file in the test's folder, which becomes the working one."""
    monkeypatch.chdir(tmp_path)

    def write_file(name, text):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return name

    return write_file


@pytest.fixture
def load(matrix):
    def load_one(source, **options):
        (checker,) = load_inputs([str(source)], TargetOptions(**options), matrix)
        return checker.loaded

    return load_one


class LocalIndex:
    """A package index in a folder, of tiny real wheels and sdists."""

    def __init__(self, folder):
        self.folder, self.url, self._files = folder, folder.as_uri(), {}

    def wheel(self, name, version, *requires, tag="py3-none-any", python="", **listing):
        stem = f"{name.replace('-', '_')}-{version}"
        headers = [f"Name: {name}", f"Version: {version}", f"Requires-Python: {python}"]
        headers += [f"Requires-Dist: {line}" for line in requires]
        with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
            archive.writestr(
                f"{stem}.dist-info/METADATA", "Metadata-Version: 2.1\n" + "\n".join(headers)
            )
        self._publish(name, f"{stem}-{tag}.whl", data, **{"requires-python": python}, **listing)

    def sdist(self, name, version, files):
        with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
            info = f"Metadata-Version: 1.1\nName: {name}\nVersion: {version}\n"
            for path, text in {"PKG-INFO": info, **files}.items():
                member = tarfile.TarInfo(f"{name}-{version}/{path}")
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text.encode()))
        self._publish(name, f"{name}-{version}.tar.gz", data)

    def _publish(self, name, filename, data, day="2020-01-01", **listing):
        (self.folder / name).mkdir(exist_ok=True)
        (self.folder / name / filename).write_bytes(data.getvalue())
        entry = {
            "filename": filename,
            "url": filename,
            "upload-time": f"{day}T00:00:00Z",
            **listing,
        }
        self._files.setdefault(name, []).append(entry)
        (self.folder / name / "index.html").write_text(json.dumps({"files": self._files[name]}))


@pytest.fixture
def index(tmp_path_factory, monkeypatch, closed_port):
    """The only index that compat can see. It starts with the pandas and NumPy that quarrel."""
    local = LocalIndex(tmp_path_factory.mktemp("index"))
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("UV_NO_CONFIG", "1")
    monkeypatch.setenv("PIP_INDEX_URL", local.url)
    monkeypatch.setenv("https_proxy", closed_port)  # No vendor's index is reached.
    local.wheel("numpy", "1.26.4", day="2024-02-05")
    local.wheel("numpy", "2.0.1", day="2024-07-21")
    local.wheel("pandas", "2.0.3", "numpy>=1.21", day="2023-06-28")
    local.wheel("pandas", "2.2.2", "numpy>=1.23.2", day="2024-04-10")
    return local
