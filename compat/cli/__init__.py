"""The command line: options, wiring and exit status. The only part that imports typer."""

from __future__ import annotations

import gc
import os
import sys

from compat.model.errors import CompatError

BAD_INPUT = 2
INTERRUPTED = 130


def main() -> None:
    """Run a command. Whatever goes wrong ends in one line and exit status 2."""
    gc.set_threshold(100_000)  # Loading modules and metadata makes many objects and few cycles.
    gc.disable()
    try:
        from compat.cli.app import build_app

        app = build_app(sys.argv[1:])
        gc.freeze()  # The modules stay to the end, so no collection need look at them.
        gc.enable()
        app(prog_name="compat")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except CompatError as error:
        _fail(str(error))
    except Exception as error:
        if os.environ.get("COMPAT_DEBUG"):
            raise
        _fail(f"internal error: {type(error).__name__}: {error} (COMPAT_DEBUG=1 shows where)")
    finally:
        gc.freeze()  # Or Python would walk every object once more as it exits.


def _fail(message: str) -> None:
    from compat.model.secrets import redact
    from compat.model.text import printable

    print(f"compat: {printable(redact(message))}", file=sys.stderr)
    sys.exit(BAD_INPUT)
