"""Write results to stdout or a file."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Iterable

from compat.model.errors import CompatError
from compat.model.text import printable
from compat.report.styled import Line, plain


def write_text(text: str, output: str | None) -> None:
    """Write a result. A reader that stops early, as `head` does, changes no exit status."""
    if output not in (None, "-"):
        try:
            with open(str(output), "w", encoding="utf-8", errors="backslashreplace") as file:
                file.write(text)
        except OSError as error:
            raise CompatError(f"cannot write {output}: {error.strerror}") from error
        return
    encoding = sys.stdout.encoding or "utf-8"
    try:
        sys.stdout.write(text.encode(encoding, "backslashreplace").decode(encoding))
        sys.stdout.flush()
    except OSError as error:
        # Python flushes stdout again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # The second is Windows' closed pipe.
            raise CompatError(f"cannot write the result: {error.strerror}") from error


def write_lines(lines: Iterable[Line], output: str | None) -> None:
    """Write styled lines: in colour on a terminal unless NO_COLOR is set, otherwise plain."""
    if output not in (None, "-") or not sys.stdout.isatty() or os.environ.get("NO_COLOR"):
        write_text(plain(lines), output)
        return
    from rich.console import Console
    from rich.text import Text

    console = Console(soft_wrap=True)
    encoding = console.encoding
    for spans in lines:
        safe = ((printable(t).encode(encoding, "backslashreplace"), style) for t, style in spans)
        console.print(Text.assemble(*((data.decode(encoding), style) for data, style in safe)))
