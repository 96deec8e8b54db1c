"""Run an installer with the index settings that the plan was made with."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable, Sequence

from compat.index.settings import IndexSettings
from compat.model.errors import CompatError
from compat.model.secrets import redact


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
    indexes = (*settings.first_index_urls, *pooled, *settings.fallback_index_urls)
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


def run_installer(
    command: Sequence[str], settings: IndexSettings, offline: bool, say: Callable[[str], None]
) -> str | None:
    """Run an installer. Returns None if it succeeded, else the end of what it printed."""
    if settings.no_index and "install" in command and "--index-url" not in command:
        command = [*command, "--no-index"]
    try:
        process = subprocess.Popen(
            command,
            env=installer_variables(settings, offline),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
    except OSError as error:
        return f"cannot run {command[0]}: {error.strerror}"
    printed = []
    with process:
        try:
            for text in process.stdout or ():
                printed.append(redact(text.rstrip()))
                say(printed[-1])
        except BaseException:
            process.kill()
            process.wait()  # It must be gone before anything is put back.
            raise
    if process.returncode == 0:
        return None
    return "\n".join(printed[-40:]) or f"exit status {process.returncode}"


def gist(output: str) -> str:
    """An installer's complaint in one line."""
    lines = [text.strip() for text in output.splitlines() if text.strip()]
    first = next((i for i, t in enumerate(lines) if t.lower().startswith(("error", "\u00d7"))), -1)
    return " ".join(lines[first:][:4])[:400]
