"""An environment that commands have made, as a manifest."""

from __future__ import annotations

from compat.index.options import label_of
from compat.inputs.manifest import Manifest, Recipe
from compat.inputs.recipes.stage import Environment, Stage
from compat.knowledge.matrix import Matrix

_FIRST_WITH_RESOLVER = (3, 9)  # Systems with an earlier Python were released before pip 20.3.


def installs_anything(environment: Environment, matrix: Matrix) -> bool:
    """Whether it gets more than the tools that install other environments."""
    manifests = [step.manifest for step in environment.steps]
    names = {entry.name for each in manifests for entry in each.entries}
    names |= {package.name for each in manifests for package in each.conda}
    names |= {
        release.name for step in environment.steps for release in step.supplied if release.allowed
    }
    return bool(names - {*matrix.images.tools}) or any(m.unknown or m.unreadable for m in manifests)


def manifest_of(stage: Stage, environment: Environment) -> Manifest:
    misquoted = [(word.place, word.text) for word in stage.misquoted]
    recipe = Recipe(environment.steps, stage.machine, environment.is_bare, misquoted=misquoted)
    named = {entry.name for step in environment.steps for entry in step.manifest.entries}
    is_old = environment.python and environment.python.release < _FIRST_WITH_RESOLVER
    recipe.has_old_pip = bool(stage.has_system_python and is_old and "pip" not in named)
    manifest = Manifest("recipe", [stage.document], recipe=recipe, python=environment.python)
    manifest.platforms, manifest.unknown = stage.platforms, [*stage.unknown]
    for own in (step.manifest for step in environment.steps if not step.from_base_image):
        manifest.documents += (each for each in own.documents if each not in manifest.documents)
        manifest.entries += own.entries
        manifest.conda += own.conda
        manifest.unreadable += own.unreadable
        manifest.unknown += own.unknown
        # Wheels are read, and plans are made, from all the indexes that the steps name.
        indexes, default = manifest.indexes, own.indexes.default
        indexes.default = indexes.default if label_of(default) else default or indexes.default
        indexes.extra += (*own.indexes.extra, *([default] if default and label_of(default) else []))
        indexes.find_links += own.indexes.find_links
        indexes.trusted_hosts += own.indexes.trusted_hosts
    return manifest
