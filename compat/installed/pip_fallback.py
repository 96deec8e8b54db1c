"""Ask the target's own pip where its distributions are, when start-up code hides some from us."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile

from compat.process import run_bounded

TIMEOUT_SECONDS = 30
# In a child, since importing pip_api runs pip, and raises where there is none.
_ASK = """
import json, pip_api
found = pip_api.installed_distributions().values()
print(json.dumps([[d.name, str(d.version), d.location] for d in found]))
"""


def distributions_by_pip(executable: str) -> list[tuple[str, str, str | None]] | None:
    """(name, version, folder) as `pip list` gives them; None where pip gives no answer."""
    env = {**os.environ, "PIPAPI_PYTHON_LOCATION": executable, "PYTHONDONTWRITEBYTECODE": "1"}
    try:
        # `python -m pip` would import a pip/ of the working folder.
        with tempfile.TemporaryDirectory() as empty:
            done = run_bounded([sys.executable, "-c", _ASK], env, TIMEOUT_SECONDS, cwd=empty)
        return [(name, version, folder) for name, version, folder in json.loads(done.stdout)]
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
