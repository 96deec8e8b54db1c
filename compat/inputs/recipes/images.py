"""The first stage of a build: what its base image holds."""

from __future__ import annotations

from dataclasses import replace
from datetime import date, timedelta

from compat.inputs.manifest import Step, parse_entry
from compat.inputs.recipes.files import FileTree
from compat.inputs.recipes.stage import MAIN, Environment, Stage, system_package
from compat.inputs.recipes.words import is_known
from compat.knowledge.images import Image, find_image
from compat.knowledge.matrix import Matrix
from compat.model.release import Location, Release
from compat.model.target import PLATFORMS, NotChecked, Target
from compat.model.versions import minor
from compat.text import Document

USUAL_VARIABLES = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": "/root", "PWD": "/"}
_TO_BUILD = timedelta(days=3)  # From a framework's release until its companions are out too.


def stage_from(
    reference: str, place: Location, document: Document, files: FileTree, matrix: Matrix
) -> Stage:
    stage = Stage(document, files, {**USUAL_VARIABLES})
    image = find_image(reference, matrix) if is_known(reference) else None
    if image is None:
        reason = f"what {reference[:100]} holds is not known"
        if not is_known(reference):
            reason = "an ARG in its name has no default, so what it holds is not known"
        stage.unknown.append(NotChecked("the base image", reason))
        return stage
    facts = image.facts
    if facts.own_builds:
        reason = f"the other packages that {reference[:100]} holds are not known"
        stage.unknown.append(NotChecked("the base image", reason))
    stage.machine, stage.channels = image.machine, list(facts.channels or ())
    stage.has_system_python = bool(facts.system_python)
    stage.has_pip = not (facts.system_python and facts.bare)
    environment = Environment(image.python, bool(facts.bare), [_step(image, place, stage, matrix)])
    stage.variables |= dict(each.partition("=")[::2] for each in facts.variables or ())
    if facts.prefix:
        stage.conda_root = facts.prefix
        stage.variables["PATH"] = f"{facts.prefix}/bin:{stage.variables['PATH']}"
    stage.environments[facts.prefix or MAIN] = environment
    return stage


def _step(image: Image, place: Location, stage: Stage, matrix: Matrix) -> Step:
    """What the image's makers installed, on the day on which they built it."""
    step = Step(
        place, stage.new_manifest(), may_hold=image.facts.may_hold or (), from_base_image=True
    )
    manifest, rocm = step.manifest, image.machine.rocm
    for line in image.facts.packages or ():
        manifest.add(line, place, outside=True)
    for entry in manifest.entries:
        if entry.pin and (published := matrix.releases(entry.name).get(entry.pin)):
            step.as_of = str(date.fromisoformat(published.date) + _TO_BUILD)
            index = matrix.with_facts(
                Release(entry.name, entry.pin), Target("", None, PLATFORMS[0])
            ).index
            if index:
                manifest.indexes.extra.append(index)
    if not step.as_of:  # Its other packages could be of any time.
        step.no_deps, manifest.entries = True, [entry for entry in manifest.entries if entry.pin]
    own = filter(None, (parse_entry(line, place) for line in image.facts.own_builds or ()))
    built = {"accelerator": "rocm", "rocm": minor(rocm)} if rocm else {}
    step.supplied = (
        *(system_package(name, place) for name in image.facts.supplied or ()),
        *(
            replace(system_package(e.name, place), version=e.pin, allowed=e.specifier, facts=built)
            for e in own
        ),
    )
    return step
