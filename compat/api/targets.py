"""From INPUTs and options to targets."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, replace
from typing import TYPE_CHECKING

from compat import cache
from compat.api.environments import (
    existing_input,
    installed_target,
    new_environments,
    on_stated_system,
)
from compat.api.options import PolicyOptions, TargetOptions
from compat.evidence import Progress
from compat.judge.checker import Checker
from compat.judge.policy import Policy
from compat.knowledge.matrix import Matrix
from compat.model.errors import CompatError
from compat.model.target import Target
from compat.model.versions import normalize_name
from compat.predict.loaded import LoadedInput
from compat.settings.baseline import Baseline
from compat.settings.ignores import inline_ignores
from compat.settings.project import Settings, SettingsFinder

if TYPE_CHECKING:
    from compat.api.sources import Content
    from compat.inputs.manifest import Manifest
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
    new: list[tuple[LoadedInput, Predictor | None]] = []
    if may_be_new and not inputs:
        for_the_work = _over(options, finder.near(None), _OF_THE_WORK)
        new = [(loaded, None) for loaded in new_environments(for_the_work, matrix)]
    reading = {"may_be_bare": may_be_bare and not options.offline, "only_main": only_main}
    for loaded, predictor in new or _load(inputs, options, matrix, progress, finder, **reading):
        own = finder.near(loaded.path)
        documents = loaded.manifest.documents if loaded.manifest else ()
        inline = (ignore for document in documents for ignore in inline_ignores(document))
        policy = Policy((*own.ignores, *inline), own.severities, baseline or own.baseline, fail_on)
        checkers.append(Checker(loaded, matrix, policy.ignoring(*asked.ignore), predictor))
    return checkers


def with_index_settings(options: TargetOptions, path: str | None) -> TargetOptions:
    """The options, with what `[tool.compat]` near an input says on the use of indexes."""
    return _over(options, SettingsFinder().near(path), ("offline", "exclude_newer"))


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
        yield existing_input(installed_target(own, matrix), None), None
        return
    from compat.api.sources import InputReader
    from compat.inputs.folder import as_installed
    from compat.inputs.manifest import Manifest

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
                    yield (
                        existing_input(own.apply_to(on_stated_system(content, base), matrix), path),
                        None,
                    )
            else:
                own = _over(options, finder.near(path), [f.name for f in fields(options)])
                asked = groups if content.groups or path == source else None
                yield from _load_file(content, asked, own, matrix, progress)


def _chosen(
    source: str, contents: Sequence[Content], parts: Sequence[str], names: Sequence[str]
) -> list[Content]:
    """Those of a file's environments that have these names."""
    if name := next((each for each in names if each not in parts), None):
        raise CompatError(f"{source}: it has no environment {name} (there are: {', '.join(parts)})")
    return [content for content, part in zip(contents, parts, strict=True) if part in names]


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
    from compat.predict.assume import with_file_platform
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
        own = with_file_platform(base, manifest)
        if (key := f"{own.python} {own.platform}") not in bases or own.platform == base.platform:
            bases[key] = base
    for base in bases.values():
        target = options.apply_to(replace(base, source=source), matrix)
        yield predictor.load(target, groups), predictor
