"""Run other programs so that none of them outlives its time."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence


def kill_tree(process: subprocess.Popen[bytes]) -> None:
    """Kill a process that was started in a session of its own, and all that it has started."""
    with contextlib.suppress(OSError):
        if sys.platform != "win32":
            os.killpg(process.pid, signal.SIGKILL)
        elif process.poll() is None:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    process.kill()


def run_bounded(
    command: Sequence[str], env: Mapping[str, str], seconds: float, cwd: str | None = None
) -> subprocess.CompletedProcess[bytes]:
    """Run a command. On a timeout or Ctrl-C its children end too, since a shim leaves them."""
    with subprocess.Popen(
        command,
        env=env,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        try:
            out, err = process.communicate(timeout=seconds)
        except BaseException:
            kill_tree(process)
            raise
    return subprocess.CompletedProcess(command, process.returncode, out, err)
