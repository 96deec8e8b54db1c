"""From INPUTs and options to targets."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING

from compat import cache
from compat.api.options import PolicyOptions, TargetOptions
from compat.apply.places import unfinished_in
from compat.evidence import Progress
from compat.inputs.manifest import Manifest
from compat.judge.checker import Checker
from compat.judge.policy import Policy
from compat.knowledge.matrix import Matrix
from compat.model.errors import CompatError
from compat.model.target import Target
from compat.model.versions import normalize_name
from compat.predict.loaded import LoadedInput, Requests
from compat.settings.baseline import Baseline
from compat.settings.ignores import inline_ignores
from compat.settings.project import Settings, SettingsFinder

if TYPE_CHECKING:
    from compat.api.sources import Content
    from compat.predict.predictor import Predictor


_WITH_GROUPS = re.compile(r"(.+)\[([\w\s,.-]*)\]")
# An environment that exists has a Python and a machine of its own.
_OF_THE_WORK = ("need", "tensor_elements")


def load_inputs(
    inputs: Sequence[str],
    options: TargetOptions,
    matrix: Matrix,
    asked: PolicyOptions = PolicyOptions(),
    progress: Callable[[str], None] = lambda name: None,
    *,
    may_be_new: bool = False,
    may_be_bare: bool = False,
    only_main: bool = False,
) -> list[Checker]:
    """A checker for each INPUT on each stated Python and platform, or for the installed target.

    `[tool.compat]` supplies the options that were not given. `progress` hears of each package.
    With `may_be_new`, options that describe no existing environment describe an empty one.
    With `may_be_bare`, a folder that has no dependency file is taken to have an empty one.
    With `only_main`, a folder is its own files if it has any, and a file its first environment.
    """
    cache.size_limit()  # A bad one is refused here, and not in some thread.
    finder = SettingsFinder()
    baseline = Baseline(os.fspath(asked.baseline)) if asked.baseline else None
    fail_on = asked.threshold(inputs, finder)
    checkers = []
    new = [*_new(options, matrix, finder)] if may_be_new and not inputs else []
    reading = {"may_be_bare": may_be_bare and not options.offline, "only_main": only_main}
    for loaded, predictor in new or _load(inputs, options, matrix, progress, finder, **reading):
        own = finder.near(loaded.path)
        documents = loaded.manifest.documents if loaded.manifest else ()
        inline = (ignore for document in documents for ignore in inline_ignores(document))
        policy = Policy((*own.ignores, *inline), own.severities, baseline or own.baseline, fail_on)
        checkers.append(Checker(loaded, matrix, policy.ignoring(*asked.ignore), predictor))
    return checkers


def resolving(progress: Progress | None) -> Callable[[str], None]:
    """What passes on to `progress` the name of each package that is being resolved."""
    return lambda name: progress(f"Resolving {name}", 0, 0) if progress else None


def refuse_to_overwrite(output: str | None, inputs: Sequence[LoadedInput]) -> None:
    """Raise CompatError if the file that a result goes to was read to get that result."""
    if output is None or not os.path.isfile(output):
        return
    for loaded in inputs:
        manifests = filter(None, (loaded.manifest, loaded.manifest and loaded.manifest.project))
        names = (loaded.path, *(d.name for manifest in manifests for d in manifest.documents))
        for name in names:
            if name and os.path.isfile(name) and os.path.samefile(name, output):
                what = "an INPUT" if name == loaded.path else f"a file that {loaded.path} includes"
                raise CompatError(f"-o {output} would overwrite {what}")


def _load(
    inputs: Sequence[str],
    options: TargetOptions,
    matrix: Matrix,
    progress: Callable[[str], None],
    finder: SettingsFinder,
    may_be_bare: bool,
    only_main: bool,
) -> Iterator[tuple[LoadedInput, Predictor | None]]:
    if not inputs:
        own = _over(options, finder.near(None), _OF_THE_WORK)
        yield _existing(installed_target(own, matrix), None), None
        return
    from compat.api.sources import InputReader
    from compat.inputs.folder import as_installed

    reader = InputReader(matrix, options.skip_unrelated, may_be_bare, only_main)
    # A hook passes every file that changed, and a lock tells at once what resolving would guess.
    for source in dict.fromkeys(map(as_installed, inputs) if options.skip_unrelated else inputs):
        groups = None
        if not os.path.exists(source) and (chosen := _WITH_GROUPS.fullmatch(source)):
            source, groups = chosen[1], [*map(normalize_name, re.findall(r"[\w.-]+", chosen[2]))]
        excluded = _over(options, finder.near(source), ["exclude"]).exclude
        contents = reader.read(source, excluded)
        parts = [c.part for _, c in contents if isinstance(c, Manifest) and c.part]
        if parts and not os.path.isdir(source):
            contents, groups = (
                _chosen(source, contents, parts, groups or parts[: 1 if only_main else None]),
                None,
            )
        for path, content in contents:
            if isinstance(content, Target):
                own = _over(options, finder.near(path), _OF_THE_WORK)
                for base in own.described_targets():
                    yield _existing(own.apply_to(_on(content, base), matrix), path), None
            else:
                own = _over(options, finder.near(path), [f.name for f in fields(options)])
                asked = groups if content.groups or path == source else None
                yield from _load_file(content, asked, own, matrix, progress)


def _chosen(
    source: str, contents: Sequence[Content], parts: Sequence[str], names: Sequence[str]
) -> list[Content]:
    """Those of a file's environments that have these names."""
    for name in set(names) - set(parts):
        raise CompatError(f"{source}: it has no environment {name} (there are: {', '.join(parts)})")
    return [content for content, part in zip(contents, parts, strict=True) if part in names]


def _new(
    options: TargetOptions, matrix: Matrix, finder: SettingsFinder
) -> Iterator[tuple[LoadedInput, None]]:
    """An empty environment for each stated Python and platform, or where none is active."""
    from compat.inputs.manifest import Manifest
    from compat.installed.environment import has_environment
    from compat.machine.detect import with_detected_machine
    from compat.predict.assume import with_interpreter

    if not (options.python_version or options.platform) and has_environment(options.python):
        return
    own = _over(options, finder.near(None), _OF_THE_WORK)
    for base in own.described_targets():
        empty = replace(base, source="a new environment", complete=True)
        target = with_interpreter(empty, Manifest("requirements", []), own.python)
        if not (own.platform or own.gpu):
            target = with_detected_machine(target, matrix)
        target = own.apply_to(target, matrix)
        # Whoever asks which build to install for a card means to use the card.
        if any(
            card.vendor != "apple" and not card.integrated for card in target.machine.gpus or ()
        ):
            target = replace(target, needs=replace(target.needs, gpu=True))
        yield LoadedInput(target), None


def _existing(target: Target, path: str | None) -> LoadedInput:
    """An environment that is installed, saved or pasted. A project's own has its overrides."""
    loaded, python = LoadedInput(target, path), target.interpreter
    if python and (unfinished := unfinished_in(python.prefix)):
        from compat.apply.shell import shell_line
        from compat.predict.problems import cut_short

        undo = shell_line(["compat", "fix", "--undo", "--python", target.source])
        loaded = replace(loaded, problems=(cut_short(unfinished, undo),))
    if not target.packages:
        from compat.predict.problems import no_packages

        return replace(loaded, problems=(*loaded.problems, no_packages(target.source, None)))
    folder = os.path.dirname(python.prefix) if python and python.kind == "venv" else None
    if folder and _mentions_overrides(folder):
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


def _over(options: TargetOptions, settings: Settings, names: Sequence[str]) -> TargetOptions:
    """The options, with the settings of those names where they leave a gap."""
    outranked = ("python_version", "platform") if options.python else ()
    filled = {
        name: value
        for name, value in settings.options.items()
        if name in names and name not in outranked and not getattr(options, name)
    }
    try:
        return replace(options, **filled) if filled else options
    except CompatError as error:
        raise CompatError(f"{settings.path}: [tool.compat] {str(error).lstrip('-')}") from error


def _load_file(
    manifest: Manifest,
    groups: Sequence[str] | None,
    options: TargetOptions,
    matrix: Matrix,
    progress: Callable[[str], None],
) -> Iterator[tuple[LoadedInput, Predictor]]:
    from compat.predict.assume import on_its_system
    from compat.predict.predictor import Predictor

    if options.exclude_newer:
        from compat.index.client import cutoff

        cutoff(options.exclude_newer)  # A bad date is refused even where nothing is resolved.
    predictor = Predictor(
        manifest, matrix, options.offline, options.exclude_newer, options.python, progress
    )
    chosen = [manifest.part] if manifest.part else groups
    source = manifest.documents[0].name + ("" if chosen is None else f"[{','.join(chosen)}]")
    # A file that is for one system is checked once, however many the options state.
    bases: dict[str, Target] = {}
    for base in options.described_targets():
        own = on_its_system(base, manifest)
        if (key := f"{own.python} {own.platform}") not in bases or own.platform == base.platform:
            bases[key] = base
    for base in bases.values():
        target = options.apply_to(replace(base, source=source), matrix)
        yield predictor.load(target, groups), predictor


def _on(existing: Target, base: Target) -> Target:
    """A pasted or saved environment, with the Python and platform that the options state."""
    python, platform = base.python or existing.python, base.platform or existing.platform
    if (python, platform) == (existing.python, existing.platform):
        return existing
    return replace(existing, python=python, platform=platform, markers=None)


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
    target = with_detected_machine(inspect_environment(options.python, matrix), matrix)
    return with_gpu_code(options.apply_to(target, matrix), matrix)
