"""`compat cache`."""

from collections import Counter
from typing import Annotated, Literal

import typer

from compat import cache
from compat.cli.output import write_text
from compat.model.errors import CompatError
from compat.model.text import printable

EXAMPLES = """
compat cache                                  where it is, and what it holds
compat cache clear
compat cache dir
"""


def command(
    action: Annotated[
        Literal["show", "clear", "dir"], typer.Argument(help="`dir` prints the folder alone.")
    ] = "show",
) -> None:
    """Show or clear what compat keeps between runs."""
    folder = cache.cache_dir()
    try:
        if action == "dir":
            lines = [str(folder)]
        elif action == "clear":
            lines = [f"Removed {_megabytes(cache.trim(folder, 0))} from {folder}."]
            if left := sum(1 for _ in cache.entries(folder)):
                raise CompatError(f"{left} entries in {folder} could not be removed")
        else:
            lines = [str(folder), *_usage()]
    except OSError as error:
        raise CompatError(f"{folder}: {error.strerror}") from error
    write_text("".join(f"{printable(line)}\n" for line in lines), None)


def _usage() -> list[str]:
    sizes = Counter[str]()
    for entry in cache.entries(cache.cache_dir()):
        sizes[entry.kind] += entry.size
    total = f"{_megabytes(sizes.total())} of at most {_megabytes(cache.size_limit())}"
    return [
        *(f"  {_megabytes(size):>10}  {kind}" for kind, size in sizes.most_common()),
        f"{total} (COMPAT_CACHE_MB). The least recently used entries are deleted first.",
    ]


def _megabytes(size: int) -> str:
    return f"{size / 10**6:,.1f} MB"
