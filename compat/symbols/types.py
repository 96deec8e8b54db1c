"""Ask ty, over the Language Server Protocol, what class an expression has.

ty infers only the scopes that it is asked about. It works in an empty project of ours, whose one
path file lists the target's folders, so it reads no settings and starts no interpreter.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from compat.symbols.source.instructions import Python
from compat.text import path_of_url

_OLDEST, _NEWEST = (3, 7), (3, 15)  # The Pythons that ty knows.
_PATIENCE_SECONDS = 30.0  # For one answer.
_KEPT_VARIABLES = ("SYSTEMROOT", "TEMP", "TMP", "TMPDIR")
_OWN_FOLDERS = ("APPDATA", "HOME", "LOCALAPPDATA", "XDG_CACHE_HOME", "XDG_CONFIG_HOME")


class Position(NamedTuple):
    """A character of a file. Lines count from 1, and columns are bytes of UTF-8, as in `ast`."""

    path: str
    line: int
    column: int


def _spaced(text: str) -> str:
    """At a bracket that touches an argument, ty would answer for the argument and not the call."""
    return text.replace(")", " )")


class Types:
    """One ty server, started by the first question. If it fails, `failure` says how."""

    def __init__(
        self,
        folders: Sequence[str],
        python: Python,
        platform: str,
        fill: Callable[[], None] = lambda: None,
    ) -> None:
        """`fill` writes what the folders still lack, and is called before ty looks at them."""
        self.folders, self._platform, self._fill = folders, platform, fill
        self._python = "{}.{}".format(*max(min(python, _NEWEST), _OLDEST))
        self._resources = contextlib.ExitStack()
        self._server: subprocess.Popen[bytes] | None = None
        self._opened: dict[str, list[str]] = {}
        self._asked = 0
        self._home: Path | None = None
        self._waiting_since: float | None = None
        self.failure: str | None = None

    def classes_at(self, place: Position, text: str) -> list[Position]:
        """Where the classes of the expression that ends there are defined. `text` is its file's."""
        found = self._about("typeDefinition", place, text) or []
        return [
            Position(
                path_of_url(each["uri"]),
                each["range"]["start"]["line"] + 1,
                each["range"]["start"]["character"],
            )
            for each in found
        ]

    def is_instance(self, place: Position, text: str) -> bool:
        """Whether the expression is an object of those classes, and not one of the classes."""
        shown = str((self._about("hover", place, text) or {}).get("contents", ""))
        return "type[" not in shown and "<class " not in shown

    def is_own(self, path: str) -> bool:
        """Whether a file is one that the server has unpacked for itself."""
        return self._home is not None and Path(path).resolve().is_relative_to(self._home)

    def close(self) -> None:
        self._resources.close()

    def warm_up(self, path: str, text: str) -> None:
        """Have the server work out a file's types meanwhile, since questions about it will come."""
        with contextlib.suppress(OSError, ValueError):  # A question would meet the same failure.
            document = {"textDocument": {"uri": self._open(path, text)}}
            self._asked += 1
            # The answer is of no use, but it takes the type of every name in the file.
            method = "textDocument/semanticTokens/full"
            self._send({"id": self._asked, "method": method, "params": document})

    def _open(self, path: str, text: str) -> str:
        """Give the server a file, and return its URI there."""
        # A notebook is given as the one script that its cells make.
        uri = Path(re.sub(r"(?i)\.ipynb$", "_ipynb.py", os.path.abspath(path))).as_uri()
        if self._server is None:
            self._start()
        if uri not in self._opened:
            self._opened[uri] = text.split("\n")
            document = {"uri": uri, "languageId": "python", "version": 1, "text": _spaced(text)}
            self._send({"method": "textDocument/didOpen", "params": {"textDocument": document}})
        return uri

    def _about(self, method: str, place: Position, text: str) -> Any:
        if self.failure:
            return None
        try:
            uri = self._open(place.path, text)
            before = self._opened[uri][place.line - 1].encode(errors="replace")[: place.column + 1]
            column = place.column + before.count(b")")
            position = {"line": place.line - 1, "character": column}
            return self._request(
                f"textDocument/{method}", {"textDocument": {"uri": uri}, "position": position}
            )
        except (OSError, ValueError) as error:
            self.failure = f"ty gave no answer ({error})"
            return None

    def _start(self) -> None:
        from ty import find_ty_bin

        self._fill()
        home = Path(self._resources.enter_context(tempfile.TemporaryDirectory(prefix="compat-")))
        project, self._home = self._project(home), home.resolve()
        variables = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
        self._server = server = subprocess.Popen(
            [find_ty_bin(), "server"],
            cwd=project,
            env=variables | dict.fromkeys(_OWN_FOLDERS, str(home)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        closed = threading.Event()
        self._resources.enter_context(contextlib.suppress(OSError))  # Of a pipe that it has left.
        self._resources.enter_context(server)
        self._resources.callback(server.kill)
        self._resources.callback(closed.set)
        threading.Thread(target=self._watch, args=(server, closed), daemon=True).start()
        # A client that pulls diagnostics is sent none, so no file is checked as a whole.
        able = {"general": {"positionEncodings": ["utf-8"]}, "textDocument": {"diagnostic": {}}}
        folders = [{"uri": project.as_uri(), "name": "compat"}]
        self._request("initialize", {"capabilities": able, "workspaceFolders": folders})
        self._send({"method": "initialized", "params": {}})

    def _project(self, home: Path) -> Path:
        """Write a project whose environment has the target's folders after the standard library."""
        project, venv = home / "project", home / "venv"
        site = venv / ("Lib" if os.name == "nt" else f"lib/python{self._python}") / "site-packages"
        for folder in project, site, venv / "bin":
            folder.mkdir(parents=True)
        (site / "target.pth").write_bytes(b"\n".join(map(os.fsencode, self.folders)))
        (venv / "pyvenv.cfg").write_text(f"home = {venv / 'bin'}\n", encoding="utf-8")
        (project / "ty.toml").write_text(
            f'[environment]\npython = "../venv"\npython-version = "{self._python}"\n'
            f"python-platform = {json.dumps(self._platform)}\n",
            encoding="utf-8",
        )
        return project

    def _watch(self, server: subprocess.Popen[bytes], closed: threading.Event) -> None:
        while not closed.wait(1):
            since = self._waiting_since
            if since is not None and time.monotonic() - since > _PATIENCE_SECONDS:
                server.kill()

    def _send(self, message: dict[str, Any]) -> None:
        assert self._server and self._server.stdin
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._server.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self._server.stdin.flush()

    def _request(self, method: str, params: dict[str, Any]) -> Any:
        assert self._server and self._server.stdout
        self._asked += 1
        self._waiting_since = time.monotonic()
        self._send({"id": self._asked, "method": method, "params": params})
        while True:
            length = 0
            while header := self._server.stdout.readline().strip():
                if header.lower().startswith(b"content-length:"):
                    length = int(header.partition(b":")[2])
            if not length:
                raise OSError("it stopped")
            reply = json.loads(self._server.stdout.read(length))
            if reply.get("id") == self._asked and "method" not in reply:
                self._waiting_since = None
                return reply.get("result")
