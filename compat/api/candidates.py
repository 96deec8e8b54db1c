"""What the files of releases that are not installed show, read as `compat check` would."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from compat.api.evidence import evidence_after, suits
from compat.catalog.candidates import Candidate
from compat.evidence.boundaries import remember
from compat.index.client import Index
from compat.index.errors import IndexUnavailable
from compat.index.transport import TooLarge
from compat.index.unpack import unpacked
from compat.knowledge.matrix import Matrix
from compat.model.constraint import Constraint
from compat.model.release import Release
from compat.model.target import Target
from compat.plan.planner import GaveUp

_LARGEST_PROBED = 80 * 2**20  # Bisecting reads several wheels; for larger ones dates stand in.


@dataclass(frozen=True)
class CandidateFiles:
    """The planner's `Files`, for an installed target."""

    target: Target
    index: Index
    matrix: Matrix
    code: Sequence[str]
    progress: Callable[[str], None]
    models: Sequence[str] = ()
    spares_code: bool = False  # What a plan breaks in the user's own lines is only a warning.

    def evidence(
        self, after: Target, candidates: Mapping[str, Candidate]
    ) -> tuple[Target, Sequence[Constraint], Sequence[str]]:
        found = dict(zip(candidates, Index.each(self._folder, candidates.values()), strict=True))
        for failure in found.values():
            if isinstance(failure, IndexUnavailable) and not (
                self.index.offline or isinstance(failure, TooLarge)
            ):
                raise GaveUp(f"The plan's files could not be checked: {failure}.")
        folders = {name: folder for name, folder in found.items() if isinstance(folder, str)}
        self.progress("checking the plan's files")
        seen, constraints = evidence_after(
            self.target, after, folders, self.matrix, code=self.code, models=self.models
        )
        if self.spares_code:
            constraints = [
                replace(c, severity="warning")
                if c.code.startswith("code/") and c.severity == "error"
                else c
                for c in constraints
            ]
        return seen, constraints, [name for name in candidates if name not in folders]

    def provides(self, candidate: Candidate, dotted: str) -> bool | None:
        if candidate.file and (candidate.file.size or 0) > _LARGEST_PROBED:
            return None
        try:
            folder = self._folder(candidate)
        except IndexUnavailable:
            return None
        release = Release(candidate.name, candidate.version)
        answer = suits(self.target, release, folder, dotted, self.matrix) if folder else None
        if answer is not None:
            remember(candidate.name, candidate.version, dotted, answer)
        return answer

    def _folder(self, candidate: Candidate) -> str | None:
        """The unpacked wheel. None for an sdist, or for a vendor's build with borrowed files."""
        if candidate.file is None or not candidate.file.is_wheel or candidate.index:
            return None
        self.progress(f"reading the files of {candidate.name} {candidate.version}")
        return str(unpacked(self.index, candidate.file))
