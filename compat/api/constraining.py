"""`compat constraints` as a function."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from packaging.version import Version

from compat.api.file_evidence import has_wheels_to_read
from compat.api.options import (
    OneOrMany,
    PolicyOptions,
    StrPath,
    TargetKeywords,
    TargetOptions,
    as_strings,
)
from compat.api.targets import load_inputs, refuse_to_overwrite, resolving
from compat.constrain.limits import Constraints, Limit
from compat.constrain.search import find_limits
from compat.evidence import Progress
from compat.model.errors import CompatError
from compat.model.requirements import marker_values
from compat.model.target import Target, describe
from compat.model.versions import minor
from compat.predict.problems import UNLISTED

if TYPE_CHECKING:
    from typing_extensions import Unpack


def constraints(
    *sources: OneOrMany,
    ignore: OneOrMany = (),
    baseline: StrPath | None = None,
    quick: bool = False,
    code: OneOrMany = (),
    **options: Unpack[TargetKeywords],
) -> Constraints:
    """The limits that keep these files, or else the installed environment, out of known breakage.

    `options` are TargetOptions' fields. Raises CompatError on bad input.
    """
    inputs = [name for source in sources for name in as_strings(source)]
    asked = PolicyOptions(as_strings(ignore), baseline)
    return constraints_of(
        inputs, TargetOptions.of(options), asked, quick=quick, code=as_strings(code)
    )


def constraints_of(
    inputs: Sequence[str],
    options: TargetOptions,
    asked: PolicyOptions,
    output: str | None = None,
    *,
    quick: bool = False,
    code: Sequence[str] = (),
    progress: Progress | None = None,
) -> Constraints:
    """Work out the limits. Raises CompatError if the file `output` is one that was read."""
    matrix = options.load_matrix()
    checkers = load_inputs(inputs, options, matrix, asked, resolving(progress), only_main=True)
    refuse_to_overwrite(output, [checker.loaded for checker in checkers])
    targets = [checker.loaded.target for checker in checkers]
    if gaps := [item for target in targets for item in target.not_checked if item.needed]:
        raise CompatError(f"no constraints were worked out: {gaps[0].reason}")
    limits: dict[str, list[Limit]] = {}  # By the marker of their Python and platform.
    left: list[str] = []
    for checker in checkers:
        marker = _marker(targets, checker.loaded.target)
        limits[marker], errors = find_limits(checker, limits.get(marker, []))
        if not quick and has_wheels_to_read(checker):
            from compat.api.wheel_limits import with_wheel_limits

            limits[marker], errors = with_wheel_limits(
                checker, limits[marker], errors, code, progress
            )
        left += (f"{error.message} [{error.code}]" for error in errors)
    first, *others = limits.values()
    everywhere = [limit for limit in first if all(limit in each for each in others)]
    somewhere = (
        replace(limit, marker=marker)
        for marker, each in limits.items()
        for limit in each
        if limit not in everywhere
    )
    return Constraints(
        targets=tuple(map(_heading, targets)),
        matrix=matrix.version,
        limits=(*everywhere, *somewhere),
        left=tuple(dict.fromkeys(left)),
    )


def _heading(target: Target) -> str:
    reasons = (item.reason for item in target.not_checked if item.subject == UNLISTED)
    return "; ".join(filter(None, (target.source, describe(target), *target.remarks, *reasons)))


def _marker(every: Sequence[Target], target: Target) -> str:
    """What tells this target from the others."""
    clauses = []
    if target.python and len({minor(other.python) for other in every if other.python}) > 1:
        clauses.append(f'python_version == "{minor(target.python)}"')
    if target.platform and len({other.platform for other in every if other.platform}) > 1:
        values = marker_values(Version("3.0"), target.platform)
        clauses += (f'{key} == "{values[key]}"' for key in ("sys_platform", "platform_machine"))
    return " and ".join(clauses)
