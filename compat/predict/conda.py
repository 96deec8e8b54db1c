"""From the conda packages that a file asks for to those that would be installed."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from packaging.version import Version

from compat.catalog.solving import CUDA, newest_cuda, virtual_packages
from compat.index.client import cutoff
from compat.index.conda import CondaIndex, NoSolution, has_solver
from compat.index.conda_settings import CondaSettings
from compat.index.errors import IndexUnavailable, Unusable
from compat.inputs.manifest import Channels, Manifest
from compat.knowledge.conda import distribution_name, with_conda_packages
from compat.knowledge.matrix import Matrix
from compat.machine.detect import own_glibc
from compat.model.conda import SUBDIRS, match_spec
from compat.model.constraint import Constraint
from compat.model.graph import chains
from compat.model.pythons import PYTHONS
from compat.model.release import CondaPackage
from compat.model.target import NotChecked, Target
from compat.model.versions import minor
from compat.predict import problems
from compat.predict.assume import with_interpreter
from compat.predict.loaded import LoadedInput
from compat.predict.states import Solution

CONDA = "conda's dependencies"  # What was not checked, where there is no solution.
_BY_PLATFORM = "whether its line applies depends on --platform"
_MOST_TRIED_ALONE = 10
_SMALLEST_EXPORT = 15  # Python alone brings about as many.


@dataclass
class CondaSolver:
    """Predicts conda's solve."""

    matrix: Matrix
    exclude_newer: str | None = None
    progress: Callable[[str], None] = lambda name: None
    python: str | None = None  # The interpreter whose platform is assumed.

    def solve(
        self,
        asked: Sequence[CondaPackage],
        channels: Channels,
        target: Target,
        kept: Sequence[CondaPackage] = (),
        is_here: bool = False,
    ) -> Solution:
        """Solve for a target that has a platform. `kept` is what an earlier command installed.

        With `is_here`, conda would be run on this machine.
        """
        if not has_solver():
            return _unsolved("to predict them, install compat[conda]")
        if (index := self._index(channels, target)) is None:
            return _unsolved("neither the file nor conda's settings name a channel")
        self.progress("conda's packages")
        specs = [str(package) for package in asked] + _python(asked, target.python)
        if is_here and not target.machine.glibc:
            target = replace(target, machine=replace(target.machine, glibc=own_glibc()))
        virtual = virtual_packages(target, self.matrix, channels.system)
        remarks: tuple[str, ...] = ()
        is_fresh = not (kept or channels.strict)
        solve = index.solve_as_mamba if is_fresh else partial(index.solve, kept=kept)
        try:
            try:
                chosen = solve(specs, virtual)
            except NoSolution as error:
                if CUDA in virtual or CUDA not in str(error) or target.machine.gpus is not None:
                    raise
                virtual[CUDA] = newest_cuda(target, self.matrix)
                chosen, remarks = (
                    solve(specs, virtual),
                    ("solved as if there were a GPU, since a package needs CUDA",),
                )
        except NoSolution as error:
            problem = _refusal(asked, str(error), target, partial(index.solve, virtual=virtual))
            return replace(
                _unsolved("they cannot all be met"),
                problems=[problem],
                index=index,
                virtual=virtual,
            )
        except IndexUnavailable as error:
            return _unsolved(str(error), needed=not isinstance(error, Unusable))
        return Solution(self._traced(chosen, asked), remarks=remarks, index=index, virtual=virtual)

    def _index(self, channels: Channels, target: Target) -> CondaIndex | None:
        settings = CondaSettings.discover()
        names = (*channels.names, *(settings.channels if channels.with_users else ()))
        if not (names and target.platform and target.platform in SUBDIRS):
            return None
        before = cutoff(self.exclude_newer) if self.exclude_newer else None
        return CondaIndex(settings, names, target.platform, channels.strict, before)

    def _traced(
        self, chosen: Sequence[CondaPackage], asked: Sequence[CondaPackage]
    ) -> list[CondaPackage]:
        """Each build with the line that asks for it, or for what pulls it in."""
        lines = {package.name: package for package in asked}
        needs = {
            package.name: [n.name for n in map(match_spec, package.depends or ()) if n]
            for package in chosen
        }
        above = chains(lines, needs)
        traced = []
        for package in chosen:
            chain = () if package.name in lines else above.get(package.name, ())
            line = lines.get(chain[0] if chain else package.name)
            names = tuple(distribution_name(name, self.matrix) for name in chain)
            traced.append(
                replace(package, location=line.location if line else None, pulled_in_by=names)
            )
        return traced


def with_conda(
    base: Target,
    manifest: Manifest,
    earlier: LoadedInput | None,
    solver: CondaSolver | None,
    matrix: Matrix,
) -> LoadedInput:
    """A target with the conda packages of a file, or of a step after `earlier` ones."""
    system = with_conda_packages(base, (p for p in manifest.conda if not p.platform), matrix)
    is_here = solver is not None and not system.platform
    target = replace(base, platform=system.platform)
    if solver and is_here:
        assumed = with_interpreter(replace(target, python=PYTHONS[-1]), manifest, solver.python)
        target = replace(assumed, python=target.python)
    own = [package for package in manifest.conda if package.platform in ("", target.platform)]
    if not target.platform:
        unsure = (NotChecked(p.name, _BY_PLATFORM) for p in manifest.conda if p.platform)
        base = replace(base, not_checked=(*base.not_checked, *unsure))
    named = {package.name for package in own}
    lines = (*(p for p in (earlier.conda_lines if earlier else ()) if p.name not in named), *own)
    is_selected = any(package.platform for package in own)
    listed = with_conda_packages(target if is_selected else base, own, matrix)
    is_export = len(own) >= _SMALLEST_EXPORT and all(package.is_exact for package in own)
    if manifest.kind == "lock" or is_export:
        return LoadedInput(listed, conda_lines=lines, solution=Solution(own))
    if solver is None:
        unknown = (*listed.not_checked, *_unsolved("the channels were not asked").not_checked)
        return LoadedInput(replace(listed, not_checked=unknown), conda_lines=lines)
    before = (earlier.solution.packages if earlier and earlier.solution else None) or ()
    solution = solver.solve(lines, manifest.channels, target, before, is_here)
    if solution.packages is None:
        unknown = (*listed.not_checked, *solution.not_checked)
        return LoadedInput(
            replace(listed, not_checked=unknown),
            problems=tuple(solution.problems),
            unresolved=bool(solution.problems),
            conda_lines=lines,
            solution=solution,
        )
    target = replace(target, python=None, remarks=(*target.remarks, *solution.remarks))
    solved = with_conda_packages(target, solution.packages, matrix)
    # conda leaves alone what it has installed before, even if pip has replaced that since.
    builds = {(each.name, each.version, each.build) for each in before}
    staying = (
        release
        for release in base.packages.values()
        if (new := solved.packages[release.name].conda)
        and (new.name, new.version, new.build) in builds
    )
    return LoadedInput(
        solved.with_releases(*staying), resolved=True, conda_lines=lines, solution=solution
    )


def _refusal(
    asked: Sequence[CondaPackage], proof: str, target: Target, solve: Callable[[list[str]], object]
) -> Constraint:
    """What is wrong with the lines that a proof names: one of them alone, or else their sum."""
    words = set(re.findall(r"[\w.-]+", proof))
    lines = [package for package in asked if package.name in words] or asked
    for line in lines[:_MOST_TRIED_ALONE]:
        try:
            solve([str(line)])
        except NoSolution as error:
            is_absent = CUDA not in str(error)
            return problems.unsolvable([line], str(error), target, lacked=is_absent)
        except IndexUnavailable:
            break  # The proof for them all stands.
    return problems.unsolvable(lines, proof, target, lacked=False)


def _python(asked: Sequence[CondaPackage], python: Version | None) -> list[str]:
    is_named = any(package.name == "python" and package.version for package in asked)
    return (
        [f"python={python if len(python.release) > 2 else minor(python)}"]
        if python and not is_named
        else []
    )


def _unsolved(reason: str, needed: bool = False) -> Solution:
    return Solution(
        not_checked=[NotChecked(CONDA, f"only its listed packages were judged: {reason}", needed)]
    )
