"""Run an installer with the index settings that the plan was made with."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from compat.index.settings import IndexSettings
from compat.model.errors import CompatError
from compat.model.secrets import redact

_SECONDS_TO_STOP = 10


def uv_path() -> str:
    from uv import find_uv_bin

    try:
        return find_uv_bin()
    except FileNotFoundError as error:
        raise CompatError(
            "uv is missing from compat's own environment; reinstall compat"
        ) from error


def installer_variables(settings: IndexSettings, offline: bool) -> dict[str, str]:
    """The index settings as variables, which uv reads and no command line shows."""
    flat, pooled = settings.flat_index_urls, settings.extra_index_urls
    own = dict.fromkeys(url for _, url in settings.own_index_urls)
    indexes = (*own, *settings.first_index_urls, *pooled, *settings.fallback_index_urls)
    links = [p for p in (*settings.find_links, *flat) if "://" in p or os.path.exists(p)]
    stated = {
        "UV_DEFAULT_INDEX": settings.index_url,
        "UV_INDEX": " ".join(url for url in indexes if url not in flat),
        "UV_INDEX_STRATEGY": "unsafe-best-match" if pooled else settings.strategy,
        "UV_FIND_LINKS": ",".join(links),
        "UV_INSECURE_HOST": " ".join(settings.trusted_hosts),
        "SSL_CERT_FILE": settings.cert if settings.cert and os.path.isfile(settings.cert) else None,
        "SSL_CLIENT_CERT": settings.client_cert,
        "HTTPS_PROXY": settings.proxy,
        "HTTP_PROXY": settings.proxy,
        "UV_OFFLINE": "1" if offline else None,
        "PIP_NO_INDEX": "1" if offline else None,
        "PIP_NO_INPUT": "1",
    }
    return {**os.environ, **{name: value for name, value in stated.items() if value}}


@dataclass(frozen=True)
class Runner:
    """Runs installers, and passes on what they print."""

    variables: Mapping[str, str]
    say: Callable[[str], None]
    folder: str | None = None
    inherited: Sequence[int] = ()  # The lock's, so that it lasts as long as the installer does.
    no_index: bool = False

    @classmethod
    def with_settings(
        cls, settings: IndexSettings, offline: bool, say: Callable[[str], None]
    ) -> Runner:
        return cls(installer_variables(settings, offline), say, no_index=settings.no_index)

    def __call__(self, command: Sequence[str]) -> str | None:
        """Run a command. Returns None if it succeeded, else the end of what it printed."""
        if (
            self.no_index
            and "install" in command
            and {"--index", "--index-url"}.isdisjoint(command)
        ):
            command = [*command, "--no-index"]
        try:
            process = subprocess.Popen(
                command,
                env=self.variables,
                cwd=self.folder,
                pass_fds=self.inherited,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",  # uv writes that, whatever the locale.
                errors="replace",
            )
        except OSError as error:
            return f"cannot run {command[0]}: {error.strerror}"
        printed = []
        try:
            for text in process.stdout or ():
                printed.append(redact(text.rstrip()))
                self.say(printed[-1])
            process.wait()
        except BaseException:
            _stop(process)
            raise
        finally:
            if process.stdout:
                process.stdout.close()
        if process.returncode == 0:
            return None
        return "\n".join(printed[-40:]) or f"exit status {process.returncode}"


def _stop(process: subprocess.Popen[str]) -> None:
    """End an installer before anything is put back. Asked first, it ends its own children too."""
    if os.name == "posix":
        process.send_signal(signal.SIGINT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=_SECONDS_TO_STOP)
    process.kill()
    process.wait()


def gist(output: str) -> str:
    """An installer's complaint in one line."""
    lines = [text.strip() for text in output.splitlines() if text.strip()]
    first = next((i for i, t in enumerate(lines) if t.lower().startswith(("error", "\u00d7"))), -1)
    return " ".join(lines[first:][:4])[:400]
