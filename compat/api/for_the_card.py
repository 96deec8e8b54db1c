"""Turn "I want this package" into the distribution and extras that use the target's card."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from packaging.requirements import Requirement

from compat.catalog.builds import known_builds
from compat.knowledge.gpu.build import VENDORS, GpuBuild
from compat.knowledge.matrix import Matrix
from compat.model.target import Target
from compat.model.versions import normalize_name
from compat.plan.goal import Request
from compat.plan.outcome import Outcome


def for_the_card(request: Request, matrix: Matrix, plan: Callable[[Request], Outcome]) -> Outcome:
    """The outcome of the request, or of the nearest one that gives a working GPU build."""
    outcome = plan(request)
    if outcome.kind == "impossible" and outcome.target.needs.gpu:
        for wants in _other_distributions(request.wants, outcome.target, matrix):
            if (other := plan(replace(request, wants=wants))).kind == "plan":
                request, outcome = replace(request, wants=wants), other
                break
    extras = [*_with_libraries(outcome, matrix)]
    if extras and (whole := plan(replace(request, wants=(*request.wants, *extras)))).plans:
        return whole
    return outcome


def _other_distributions(
    wants: Sequence[Requirement], target: Target, matrix: Matrix
) -> Iterator[tuple[Requirement, ...]]:
    """The wants with `onnxruntime-gpu` for `onnxruntime`, and its likes, the newest first."""
    makers = {card.vendor for card in target.machine.gpus or ()}
    for want in wants:
        name = normalize_name(want.name)
        builds = (
            b for rival in matrix.rivals(name) for b in known_builds(rival, target, matrix)[-1:]
        )
        fitting = [b for b in builds if VENDORS.get(b.facts.get("accelerator", "")) in makers]
        for build in sorted(fitting, key=lambda b: (b.version, b.name), reverse=True):
            if build.name != name and name not in target.packages:
                other = Requirement(f"{build.name}{want.specifier}")
                yield tuple(other if each is want else each for each in wants)


def _with_libraries(outcome: Outcome, matrix: Matrix) -> Iterator[Requirement]:
    """The extras that bring CUDA's libraries to a new build, where the machine has no toolkit."""
    for plan in outcome.plans[:1]:
        for new in (change.new for change in plan.changes if change.new and not change.old):
            build = GpuBuild(new, plan.after, matrix)
            if build.facts.libraries_extras and build.cards and not plan.after.machine.cuda:
                extras = ",".join(build.facts.libraries_extras)
                yield Requirement(f"{build.facts.extras_of or new.name}[{extras}]")
