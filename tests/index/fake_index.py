"""A package index on loopback, with real wheels and the faults of real servers."""

import base64
import hashlib
import io
import json
import os
import re
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import unquote

import pytest


def metadata(name, version, requires=(), python=None):
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    lines += [f"Requires-Python: {python}"] * bool(python)
    extras = {extra for line in requires for extra in re.findall(r"extra == '(\w+)'", line)}
    lines += [f"Provides-Extra: {extra}" for extra in extras]
    return "\n".join([*lines, *(f"Requires-Dist: {line}" for line in requires), ""]).encode()


def wheel(name, version, headers, files, tag):
    info = f"{name.replace('-', '_')}-{version}.dist-info"
    members = {
        **files,
        f"{info}/METADATA": headers,
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
    }
    members[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in (*members, f"{info}/RECORD"))
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for path, content in members.items():
            archive.writestr(path, content)
    return data.getvalue()


def sdist(top, members):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        for path, content in members.items():
            entry = tarfile.TarInfo(f"{top}/{path}")
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return data.getvalue()


class FakeIndex(ThreadingTCPServer):
    """Not an HTTPServer, which looks up its own host name: that can take macOS half a minute."""

    daemon_threads = True
    request_queue_size = 128  # Windows and macOS turn away the connections that do not fit.

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.server_port = self.server_address[1]
        self.url = f"http://127.0.0.1:{self.server_port}/simple"
        self.entries, self.blobs, self.asked = {}, {}, []
        self.faults = {}  # A part of a path, to the statuses (or "cut") of its next replies.
        self.ranges, self.login, self.sent = True, None, 0

    def add(self, name, version, requires=(), files=None, *, tag="py3-none-any", **details):
        stem = name.replace("-", "_")
        headers = metadata(name, version, requires, details.get("python"))
        files = {f"{stem}/__init__.py": ""} if files is None else files
        filename = f"{stem}-{version}-{tag}.whl"
        self.blobs[f"{filename}.metadata"] = headers
        self.add_file(name, filename, wheel(name, version, headers, files, tag), **details)
        return filename

    def add_file(self, name, filename, data, day="2024-01-01", python=None, yanked=False):
        self.blobs[filename] = data
        self.entries.setdefault(name, []).append(
            {
                "filename": filename,
                "url": f"../../files/{filename}",
                "hashes": {"sha256": hashlib.sha256(data).hexdigest()},
                "requires-python": python,
                "upload-time": f"{day}T12:00:00.5Z",
                "yanked": yanked,
            }
        )

    def handle_error(self, request, client_address):
        pass  # A client that hangs up.


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        index, name = self.server, unquote(self.path.strip("/").rpartition("/")[2])
        index.asked.append(self.path)
        faults = next((left for part, left in index.faults.items() if part in self.path), [])
        fault = faults.pop(0) if faults else None
        login = index.login and f"Basic {base64.b64encode(index.login.encode()).decode()}"
        if login and self.headers.get("Authorization") != login:
            fault = 401
        body, status, headers = index.blobs.get(name), 200, {}
        if "/simple/" in self.path and name in index.entries:
            page = {"meta": {"api-version": "1.0"}, "name": name, "files": index.entries[name]}
            body = json.dumps(page).encode()
            headers = {"Content-Type": "application/vnd.pypi.simple.v1+json"}
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        if isinstance(fault, int) or body is None:
            body, status, headers = b"", fault or 404, {"Retry-After": "0"}
        elif asked and index.ranges:
            piece = body[int(asked[1]) : int(asked[2]) + 1]
            span = f"bytes {asked[1]}-{int(asked[1]) + len(piece) - 1}/{len(body)}"
            body, status, headers = piece, 206, {"Content-Range": span}
        self.send_response(status)
        for key, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(key, value)
        self.end_headers()
        index.sent += len(body)
        if self.command == "GET":
            self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def index(monkeypatch, tmp_path):
    """The server, as the only index that pip's and uv's settings name."""
    for name in [name for name in os.environ if re.match("(?i)(pip|uv)_|.*_proxy", name)]:
        monkeypatch.delenv(name)
    server = FakeIndex()
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_INDEX_URL", server.url)
    monkeypatch.setenv("UV_NO_CONFIG", "1")
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv-cache"))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def other_index():
    """A second server, which no setting names."""
    server = FakeIndex()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()
