"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from compat.api.options import NEEDS, TargetOptions
from compat.model.target import PLATFORMS
from compat.settings.project import FailOn

Inputs = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[INPUT]...",
        help="A requirements, project, lock or conda file, a Dockerfile, a notebook, a folder, "
        "a snapshot, pasted text, or -.",
        show_default=False,
    ),
]
Requirements = Annotated[
    list[str] | None,
    typer.Option("-r", "--requirement", metavar="FILE", help="A dependency file. Repeatable."),
]
Output = Annotated[
    str | None, typer.Option("-o", "--output", metavar="FILE", help="Write the result to a file.")
]
Quick = Annotated[
    bool, typer.Option("--quick", help="Use only metadata and compat's rules. Faster; finds less.")
]
Verbose = Annotated[
    bool,
    typer.Option("-v", "--verbose", help="Show all notes and evidence, and what was not checked."),
]

Code = Annotated[
    list[str] | None,
    typer.Option(metavar="PATH", help="Also check the imports and calls in this code. Repeatable."),
]
Models = Annotated[
    list[str] | None,
    typer.Option(metavar="PATH", help="Also check that this saved model will load. Repeatable."),
]
Ignored = Annotated[
    list[str] | None,
    typer.Option(metavar="CODE", help="Ignore findings with this code, or CODE:PACKAGE."),
]
BaselineFile = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="Ignore the findings that --write-baseline recorded."),
]
Threshold = Annotated[
    FailOn | None, typer.Option(help="The severity that fails a check. Default: error.")
]

_ONE, _MANY = str | None, list[str] | None
# Field of TargetOptions: type, placeholder, help.
_TARGET_OPTIONS: dict[str, tuple[Any, str | None, str]] = {
    "python": (_ONE, "PATH", "An interpreter or a venv folder. Default: the active environment."),
    "python_version": (_MANY, "X.Y", "The Python that a file is for. Repeatable."),
    "platform": (_MANY, "NAME", f"The platform that a file is for: {', '.join(PLATFORMS)}."),
    "gpu": (_MANY, "GPU", "The GPU to check for: 'RTX 4090', sm_86, gfx1100, none. Repeatable."),
    "driver": (_ONE, "VERSION", "The NVIDIA driver, as nvidia-smi prints it."),
    "cuda": (_ONE, "VERSION", "The system's CUDA toolkit."),
    "cudnn": (_ONE, "VERSION", "The system's cuDNN."),
    "rocm": (_ONE, "VERSION", "The system's ROCm."),
    "glibc": (_ONE, "VERSION", "The system's glibc."),
    "need": (_MANY, "NEED", f"What the work needs: {', '.join(NEEDS)}. Repeatable."),
    "tensor_elements": (int | None, "N", "The number of elements in the largest tensor."),
    "offline": (bool, None, "Use no network."),
    "matrix": (_MANY, "DIR", "Add your own rules, or a newer copy of the data. Repeatable."),
    "exclude": (_MANY, "PATTERN", "Skip these paths in a folder, written as in .gitignore."),
    "exclude_newer": (_ONE, "DATE", "Use only releases that were published by that day."),
}


CommandFunction = Callable[..., None]


def target_options(*names: str) -> Callable[[CommandFunction], CommandFunction]:
    """Give a command these shared options, which reach it as its parameter `options`."""

    def decorate(command: CommandFunction) -> CommandFunction:
        @functools.wraps(command)
        def run(**values: Any) -> None:
            command(options=TargetOptions(**{name: values.pop(name) for name in names}), **values)

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
        parameters = [*own, *map(_parameter, names)]
        run.__dict__["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _parameter(name: str) -> inspect.Parameter:
    kind, metavar, text = _TARGET_OPTIONS[name]
    option = typer.Option(f"--{name.replace('_', '-')}", metavar=metavar, help=text)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=False if kind is bool else None,
        annotation=Annotated[kind, option],
    )


with_target_options = target_options(*_TARGET_OPTIONS)
