"""What the files of releases that are not installed show, read as `compat check` would."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from compat.api.evidence import evidence_after, provides
from compat.catalog.candidates import Candidate
from compat.index.client import Index
from compat.index.errors import IndexUnavailable
from compat.index.transport import TooLarge
from compat.index.unpack import unpacked
from compat.knowledge.matrix import Matrix
from compat.model.constraint import Constraint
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
        seen, constraints = evidence_after(self.target, after, folders, self.matrix, code=self.code)
        return seen, constraints, [name for name in candidates if name not in folders]

    def provides(self, candidate: Candidate, dotted: str) -> bool | None:
        if candidate.file and (candidate.file.size or 0) > _LARGEST_PROBED:
            return None
        try:
            folder = self._folder(candidate)
        except IndexUnavailable:
            return None
        return provides(folder, dotted, self.target) if folder else None

    def _folder(self, candidate: Candidate) -> str | None:
        """The unpacked wheel. None for an sdist, or for a vendor's build with borrowed files."""
        if candidate.file is None or not candidate.file.is_wheel or candidate.index:
            return None
        self.progress(f"reading the files of {candidate.name} {candidate.version}")
        return str(unpacked(self.index, candidate.file))
