"""When a project was last worked on, as Git tells."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Sequence
from datetime import date, datetime, timezone

from compat.installed.interpreter import TIMEOUT_SECONDS
from compat.process import run_bounded

_CODE = ("*.py", "*.ipynb")


def last_change(folder: str, files: Sequence[str] = ()) -> date | None:
    """The day of the last commit to a folder's code or to those files; None if there is none."""
    paths = (*_CODE, *(f":(literal){os.path.abspath(file)}" for file in files))
    # Unlike `log`, this starts no program that the repository's own settings name.
    command = ["git", "-C", folder, "rev-list", "-1", "--timestamp", "HEAD", "--", *paths]
    variables = {k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_WORK_TREE")}
    try:
        done = run_bounded(command, {**variables, "GIT_NO_LAZY_FETCH": "1"}, TIMEOUT_SECONDS)
        return datetime.fromtimestamp(int(done.stdout.split()[0]), timezone.utc).date()
    except (OSError, subprocess.TimeoutExpired, IndexError, ValueError, OverflowError):
        return None
