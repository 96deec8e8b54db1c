"""Serve a View as package indexes, one for each rank, on the loopback interface, while uv runs."""

from __future__ import annotations

import json
import secrets
import socketserver
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from urllib.parse import quote, unquote

from packaging.version import Version

from compat.catalog.candidates import Candidate
from compat.index.listing import UNDATED
from compat.predict.view import View

_LONG_AGO = "2000-01-01T00:00:00"
_LISTING = "application/vnd.pypi.simple.v1+json"


class IndexServer(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, view: View, progress: Callable[[str], None]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.view, self.progress = view, progress
        self.failures: list[Exception] = []
        self.undated: set[str] = set()  # The projects with a file that has no upload time.
        # Other users of this machine must not be able to read a private index through it.
        self.secret = secrets.token_urlsafe(16)
        self.url = f"http://127.0.0.1:{self.server_address[1]}/{self.secret}/"

    def handle_error(self, request: object, client_address: object) -> None:
        """Ignore a dropped connection: uv closes those that it no longer needs."""

    def reply(self, rank: int, name: str, file: str) -> tuple[str, str]:
        """The content type and text of a project's listing, or of one file's metadata."""
        if file:
            return "text/plain", "\n".join(
                self.view.headers(name, Version(file.split("-")[1]))
            ) + "\n"
        self.progress(name)
        files = [
            self._listed(candidate)
            for candidate in self.view.candidates(name).values()
            if candidate.rank == rank
        ]
        return _LISTING, json.dumps({"meta": {"api-version": "1.0"}, "name": name, "files": files})

    def _listed(self, candidate: Candidate) -> dict[str, object]:
        """A wheel that fits anywhere, with the date of the real one, for uv's `exclude-newer`."""
        wheel = f"{candidate.name.replace('-', '_')}-{candidate.version}-py2.py3-none-any.whl"
        uploaded = candidate.file.uploaded if candidate.file else UNDATED
        if uploaded is None:
            self.undated.add(candidate.name)
        return {
            "filename": wheel,
            "url": quote(wheel),
            "hashes": {},
            "core-metadata": True,
            **({} if uploaded is None else {"upload-time": f"{uploaded or _LONG_AGO}Z"}),
        }


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: IndexServer

    def do_GET(self) -> None:
        status, kind, text = 400, "text/plain", ""  # Unlike a 5xx, uv does not try it again.
        parts = unquote(self.path).split("/")
        if len(parts) == 5 and secrets.compare_digest(
            parts[1].encode(), self.server.secret.encode()
        ):
            try:
                status, (kind, text) = 200, self.server.reply(int(parts[2]), *parts[3:])
            except Exception as error:  # It is raised again in the thread that asked.
                self.server.failures.append(error)
        body = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def serving(view: View, progress: Callable[[str], None]) -> Iterator[IndexServer]:
    with IndexServer(view, progress) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
