"""Assemble the commands."""

from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

# Each is the module compat.cli.<name>, with a function `command` and the text `EXAMPLES`.
COMMANDS = ("check", "fix", "explain", "matrix", "constraints", "snapshot", "cache")


def _show_version(wanted: bool) -> None:
    if wanted:
        from compat import __version__
        from compat.knowledge.matrix import Matrix

        print(f"compat {__version__} (matrix {Matrix().version})")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_show_version, is_eager=True, help="Show the versions and exit."
        ),
    ] = False,
) -> None:
    """Will this ML environment work? If not, why, and what is the smallest fix?"""


def build_app(arguments: Sequence[str]) -> typer.Typer:
    """The application. Where the arguments name a command, the others are not even imported."""
    chosen = [name for name in COMMANDS if name in arguments[:1]]
    app = typer.Typer(
        add_completion=not chosen,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_root)
    for name in chosen or COMMANDS:
        module = import_module(f"compat.cli.{name}")
        # \b keeps the lines from being wrapped into a paragraph.
        examples = "".join(f"\n  {line}" for line in module.EXAMPLES.strip().splitlines())
        app.command(name, epilog=f"\b\nExamples:{examples}")(module.command)
    return app
