"""Gather what the wheels that a file would install show."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from packaging.version import Version

from compat.evidence import Progress
from compat.evidence.absences import absences, without_absences
from compat.evidence.boundaries import with_known_releases
from compat.evidence.remembered import Remembered, code_question, wheel_state
from compat.evidence.result import Evidence
from compat.index.options import label_of
from compat.judge.checker import Checker
from compat.model.constraint import Constraint
from compat.model.target import describe
from compat.model.versions import minor
from compat.predict.assume import pythons_of_pins, with_interpreter
from compat.predict.problems import missing_wheel

if TYPE_CHECKING:
    from compat.api.wheels import WheelReader


def has_wheels_to_read(checker: Checker) -> bool:
    """Whether the input is a file, online, that pip installs from and did not fail to resolve."""
    loaded, predictor = checker.loaded, checker.predictor
    if predictor is None or predictor.offline or loaded.unresolved:
        return False
    if not predictor.manifest.conda:
        return True
    is_known = loaded.solution and loaded.solution.packages
    return bool(is_known and loaded.requests.wanted)


def reader_for(checker: Checker, progress: Progress | None) -> WheelReader:
    """A reader of the indexes that the file's installer would use. Close its index."""
    from compat.api.wheels import WheelReader
    from compat.index.client import Index

    predictor, loaded = checker.predictor, checker.loaded
    assert predictor
    settings = predictor.installer.for_planning(predictor.manifest)
    spare = (*settings.extra_index_urls, *settings.find_links)
    index = Index(
        settings,
        exclude_newer=predictor.exclude_newer if loaded.resolved else None,
        passed_over=lambda url, error: url in spare or label_of(url) is not None,
    )
    return WheelReader(index, checker.matrix, loaded.urls, progress or (lambda *_: None))


def with_wheels(
    checker: Checker, code: Sequence[str], progress: Progress | None
) -> tuple[Checker, list[Constraint]]:
    """The checker with what the wheels add to its target, and the constraints that they show."""
    loaded = checker.loaded
    evidence = _remembered(checker, code, progress)
    python, platform = evidence.system
    target, found = loaded.target, evidence.constraints
    if python and not (target.python and target.platform):
        system = replace(target, python=python, platform=platform)
        remarks = (*target.remarks, f"wheels read for {describe(system)}")
        if code:  # Whether a package is there at all may depend on the system.
            checker = checker.with_target(system).predicted(loaded.groups)
        elif not target.python:
            found = evidence.on_an_assumed_python()
        target = replace(checker.loaded.target, remarks=remarks)
        checker = replace(
            checker, loaded=replace(checker.loaded, other_choices=loaded.other_choices)
        )
    if not loaded.resolved:  # As it is judged without them, a lock's verdict does not need them.
        unread = [replace(item, needed=False) for item in evidence.not_checked]
        evidence = replace(evidence, not_checked=unread)
    if loaded.manifest and loaded.manifest.kind == "lock":  # Its tool has weighed those.
        evidence = replace(evidence, declared={})
    elif not evidence.is_whole:
        target = replace(target, complete=False)
    seen = replace(checker.loaded, target=evidence.added_to(target), read_for=evidence.system)
    if not loaded.resolved:  # Or else the resolver has said so.
        unfit = ((target.packages.get(name), files) for name, files in evidence.unfit.items())
        lacks = (missing_wheel(r, files, target, checker.matrix) for r, files in unfit if r)
        new = (lack for lack in lacks if lack and lack not in seen.problems)
        seen = replace(seen, problems=(*seen.problems, *new))
    checker = replace(checker, loaded=seen)
    if loaded.other_choices and not loaded.groups:
        found = _with_rivals(checker, found, code, progress)
    return checker, with_known_releases(found, checker.loaded.target)


def _with_rivals(
    checker: Checker, found: list[Constraint], code: Sequence[str], progress: Progress | None
) -> list[Constraint]:
    """With what each extra shows, where they cannot go together. Any may supply what code needs."""
    target = checker.loaded.target
    lacking = absences(found, target)
    for choice in filter(has_wheels_to_read, checker.choices[1:]):
        evidence = _remembered(choice, code, progress)
        shown = evidence.constraints if target.python else evidence.on_an_assumed_python()
        lacking &= absences(shown, choice.loaded.target)
        found = [*found, *(constraint for constraint in shown if constraint not in found)]
    return without_absences(found, target, absences(found, target) - lacking)


def _remembered(checker: Checker, code: Sequence[str], progress: Progress | None) -> Evidence:
    predictor, loaded = checker.predictor, checker.loaded
    assert predictor
    manifest, stated = predictor.manifest, loaded.target
    allowed = manifest.requires_python & pythons_of_pins(manifest, checker.matrix)
    target = with_interpreter(stated, replace(manifest, requires_python=allowed), predictor.python)
    question = (
        os.path.abspath(stated.source),
        loaded.groups,
        describe(stated),
        code_question(code),
    )
    indexes, urls = predictor.installer.for_planning(manifest).urls, [e.url for e in loaded.wanted]
    state = wheel_state(target, indexes, urls, predictor.exclude_newer, str(allowed))
    remembered = Remembered(target, checker.matrix, *question, state=state)
    if (evidence := remembered.load()) is not None:
        return evidence
    from compat.symbols.disk import Disk

    reader, disk = reader_for(checker, progress), Disk()
    try:
        if not stated.python:
            target = reader.with_fitting_python(target, allowed)
        if target is not stated:  # More of its lines apply to a system that is known.
            target = checker.with_target(target).predicted(loaded.groups).loaded.target
        evidence = reader.evidence(target, code, disk, remembered.earlier)
    finally:
        reader.index.close()
    if evidence.examined and target.python:
        python = target.python if stated.python else Version(minor(target.python))
        evidence.system = python, target.platform
    remembered.store(evidence, disk.watched)
    return evidence
