"""Where an environment keeps what undoes an apply. `check` looks here, so it imports little."""

from __future__ import annotations

import os

FOLDER = ".compat-undo"
# An apply's own folder is renamed as it goes on, so its name tells how far it got.
SAVING, RUNNING, LAST = "saving", "running", "last"
# Before there were records, a plain copy was kept here, with this file in it once it was whole.
PLAIN_COPY, PLAIN_COPY_MARK = ".compat-saved", "whole"


def unfinished_in(prefix: str) -> str | None:
    """The folder of an apply that began to change the environment and has not ended."""
    running, plain = os.path.join(prefix, FOLDER, RUNNING), os.path.join(prefix, PLAIN_COPY)
    if os.path.isdir(running):
        return running
    return plain if os.path.exists(os.path.join(plain, PLAIN_COPY_MARK)) else None
