"""The targets that are not read from a dependency file: installed, saved or new environments.

A repeat check passes through here, so what only a rare case needs is imported in that case.
"""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from compat import cache
from compat.api.options import TargetOptions
from compat.apply.places import unfinished_in
from compat.evidence.remembered import SCANNER
from compat.knowledge.matrix import Matrix
from compat.model.errors import CompatError
from compat.model.target import Target
from compat.predict.loaded import LoadedInput, Requests


def new_environments(options: TargetOptions, matrix: Matrix) -> Iterator[LoadedInput]:
    """An empty environment for each stated Python and platform, or where none is active."""
    from compat.inputs.manifest import Manifest
    from compat.installed.environment import has_environment
    from compat.machine.detect import with_detected_machine
    from compat.predict.assume import with_interpreter

    if not (options.python_version or options.platform) and has_environment(options.python):
        return
    for base in options.described_targets():
        empty = replace(base, source="a new environment", complete=True)
        target = with_interpreter(empty, Manifest("requirements", []), options.python)
        if not (options.platform or options.gpu):
            target = with_detected_machine(target, matrix)
        target = options.apply_to(target, matrix)
        # Whoever asks which build to install for a card means to use the card.
        if any(
            card.vendor != "apple" and not card.integrated for card in target.machine.gpus or ()
        ):
            target = replace(target, needs=replace(target.needs, gpu=True))
        yield LoadedInput(target)


def existing_input(target: Target, path: str | None) -> LoadedInput:
    """An environment that is installed, saved or pasted. A project's own has its overrides."""
    loaded, python = LoadedInput(target, path), target.interpreter
    if python and (unfinished := unfinished_in(python.prefix)):
        from compat.apply.shell import undo_command
        from compat.predict.problems import cut_short

        undo = undo_command(target.source)
        loaded = replace(loaded, problems=(cut_short(unfinished, undo),))
    if not target.packages:
        from compat.predict.problems import no_packages

        return replace(loaded, problems=(*loaded.problems, no_packages(target.source, None)))
    folder = os.path.dirname(python.prefix) if python and python.kind == "venv" else None
    if folder and _mentions_overrides(folder):
        from compat.inputs.manifest import Manifest
        from compat.inputs.neighbours import overrides_in
        from compat.predict.select import dropped_names, select

        project = Manifest("pyproject", [], overrides_in(folder))
        names = frozenset(entry.name for entry in project.entries)
        dropped = dropped_names(project, select(project, target, ()))
        return replace(loaded, requests=Requests(overridden=names, dropped=dropped))
    return loaded


def _mentions_overrides(folder: str) -> bool:
    """A quick look, which spares most repeat checks the reading of a project."""
    paths = filter(os.path.isfile, (os.path.join(folder, n) for n in ("pyproject.toml", "uv.toml")))
    return any(re.search(rb"override|exclude-dep", Path(path).read_bytes()) for path in paths)


def on_stated_system(existing: Target, base: Target) -> Target:
    """A pasted or saved environment, with the Python and platform that the options state."""
    python, platform = base.python or existing.python, base.platform or existing.platform
    if (python, platform) == (existing.python, existing.platform):
        return existing
    return replace(existing.on_python(python), platform=platform)


def installed_target(options: TargetOptions, matrix: Matrix) -> Target:
    """The environment that `--python` names, or the active one, on this machine."""
    from compat.installed.build_facts import with_gpu_code
    from compat.installed.environment import inspect_environment
    from compat.machine.detect import with_detected_machine

    if options.python_version or options.platform:
        raise CompatError(
            "--python-version and --platform describe the target of a file; "
            "name a file, or choose an installed environment with --python"
        )
    # What dates a cached result is worked out while the interpreter takes its time to answer.
    threading.Thread(target=lambda: (matrix.state(), cache.code_version(*SCANNER))).start()
    target = with_detected_machine(inspect_environment(options.python, matrix), matrix)
    return with_gpu_code(options.apply_to(target, matrix), matrix)
