"""What the files of releases that are not installed show, read as `compat check` would."""

from __future__ import annotations

import gc
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from compat.api.evidence import evidence_after, suits
from compat.api.wheels import WheelReader, described
from compat.catalog.candidates import Candidate
from compat.catalog.reading import Reading
from compat.evidence.absences import is_of_own_code, without_absences
from compat.evidence.boundaries import remember, remembered_answer
from compat.index.errors import IndexUnavailable, Unusable
from compat.index.wheels import Wheel
from compat.model.constraint import Constraint
from compat.model.release import Release
from compat.model.target import Target, describe
from compat.plan.planner import GaveUp


@dataclass(frozen=True)
class CandidateFiles:
    """The planner's `Files`. What is installed is read from disk, and the rest from wheels."""

    target: Target  # With the Python and platform that wheels are read for, where it states none.
    reader: WheelReader
    code: Sequence[str]
    models: Sequence[str] = ()
    supplied_elsewhere: Collection[str] = ()  # What the code imports, and another file installs.
    spares_code: bool = False  # What a plan breaks in the user's own lines is only a warning.

    def evidence(
        self, after: Target, candidates: Mapping[str, Candidate]
    ) -> tuple[Target, Sequence[Constraint], Sequence[str]]:
        self.reader.start_scan()
        if after.interpreter:
            seen, constraints = self._installed(after, candidates)
        else:
            seen, constraints = self._described(after)
        gc.collect()  # A scan leaves hundreds of megabytes in cycles.
        constraints = without_absences(constraints, after, self.supplied_elsewhere)
        if self.spares_code:
            constraints = [
                replace(c, severity="warning") if is_of_own_code(c) and c.severity == "error" else c
                for c in constraints
            ]
        return seen, constraints, [n for n in candidates if not seen.packages[n].examined]

    def provides(self, candidate: Candidate, dotted: str) -> bool | None:
        target = described(self.target)
        file = candidate.file and candidate.file.url
        beside = sorted(map(str, target.packages.values()))
        question = candidate.name, candidate.version, file, dotted, describe(target), beside
        ask = partial(self._read_for, Release(candidate.name, candidate.version), target, dotted)
        answer = remembered_answer((*question, self.reader.matrix.version), ask)
        if answer is not None:
            remember(candidate.name, candidate.version, dotted, answer)
        return answer

    def _read_for(self, release: Release, target: Target, dotted: str) -> bool | None:
        try:  # Which names a version has is a matter of its sources, whoever builds it.
            if (wheel := self.reader.read(release, target).wheel) is None:
                return None
            beside = {} if target.interpreter else self._wheels([*target.packages.values()])
            wheels = {**beside, release.name: wheel}
            return suits(target, release, wheels, dotted, self.reader.matrix)
        except (IndexUnavailable, GaveUp):
            return None

    def _installed(
        self, after: Target, candidates: Mapping[str, Candidate]
    ) -> tuple[Target, list[Constraint]]:
        wheels = self._wheels([after.packages[name] for name in candidates])
        try:
            seen, found = evidence_after(
                self.target,
                after,
                wheels,
                self.reader.matrix,
                code=self.code,
                models=self.models,
                progress=self.reader.scan_progress,
            )
            building = [after.packages[name] for name in candidates]
            return seen, [*found, *self.reader.build_constraints(building, described(after))]
        except IndexUnavailable as error:
            raise _gave_up(str(error)) from None

    def _described(self, after: Target) -> tuple[Target, list[Constraint]]:
        python, platform = (
            after.python or self.target.python,
            after.platform or self.target.platform,
        )
        system = replace(after, python=python, platform=platform)
        evidence = self.reader.remembered_evidence(system, self.code)
        for item in evidence.not_checked:
            if item.needed and not self.reader.index.offline:
                raise _gave_up(item.reason)
        found = evidence.constraints if after.python else evidence.on_an_assumed_python()
        if self.models:
            from compat.api.models import with_models

            found = [*found, *with_models(after, after, {}, self.reader.matrix, self.models)[1]]
        return replace(evidence, declared={}, not_checked=[]).added_to(after), found

    def _wheels(self, releases: Sequence[Release]) -> dict[str, Wheel]:
        found = self.reader.read_all((r for r in releases if not r.is_condas), self.target)
        for each in found.values():
            is_failure = isinstance(each, IndexUnavailable) and not isinstance(each, Unusable)
            if is_failure and not self.reader.index.offline:
                raise _gave_up(str(each))
        return {
            n: each.wheel for n, each in found.items() if isinstance(each, Reading) and each.wheel
        }


def _gave_up(reason: str) -> GaveUp:
    return GaveUp(f"The plan's files could not be checked: {reason}.")
