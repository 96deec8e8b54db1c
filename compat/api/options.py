"""The options that describe a target, shared by every command."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypedDict, get_args

from packaging.version import Version

from compat.knowledge.matrix import Matrix
from compat.machine.declare import declare_machine
from compat.model.errors import CompatError
from compat.model.machine import MACHINE_VERSIONS
from compat.model.target import LARGE_TENSOR_ELEMENTS, PLATFORMS, Needs, Target
from compat.model.text import printable
from compat.settings.project import FailOn, SettingsFinder

NEEDS = ("gpu", "large-tensor")
Route = Literal["smallest", "forward", "as-written", "auto"]

StrPath = str | os.PathLike[str]
OneOrMany = StrPath | Iterable[StrPath]


def as_strings(value: OneOrMany | None) -> tuple[str, ...]:
    """The values of a parameter that takes one string or path, or several."""
    values = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return tuple(os.fspath(v) if isinstance(v, os.PathLike) else str(v) for v in values if v)


class TargetKeywords(TypedDict, total=False):
    """The fields of TargetOptions, as the keyword arguments of `check` and the others."""

    python: StrPath | None
    python_version: OneOrMany
    platform: OneOrMany
    gpu: OneOrMany
    driver: str | None
    cuda: str | None
    cudnn: str | None
    rocm: str | None
    glibc: str | None
    need: OneOrMany
    tensor_elements: int | None
    offline: bool
    matrix: OneOrMany
    exclude_newer: str | None
    skip_unrelated: bool
    exclude: OneOrMany


@dataclass(frozen=True)
class PolicyOptions:
    """Which findings count. Each field is the command-line option of that name."""

    ignore: Sequence[str] = ()
    baseline: StrPath | None = None
    fail_on: FailOn | None = None

    def __post_init__(self) -> None:
        if self.fail_on not in (None, *get_args(FailOn)):
            raise CompatError(f"--fail-on {self.fail_on}: expected error, warning or never")

    def threshold(self, inputs: Sequence[str], finder: SettingsFinder) -> FailOn:
        """What fails a run: the option, or else the setting of the first input's project."""
        return self.fail_on or finder.near(inputs[0] if inputs else None).fail_on


@dataclass(frozen=True)
class FixOptions:
    """The options of `compat fix`, each under its own name."""

    want: Sequence[str] = ()
    keep: Sequence[str] = ()
    code: Sequence[str] = ()
    quick: bool = False
    verify: bool = False
    route: str = "smallest"
    policy: PolicyOptions = PolicyOptions()
    model: Sequence[str] = ()
    run: str | None = None
    write_rule: str | None = None
    max_runs: int = 40
    max_time: int = 3600
    run_timeout: int = 600

    def __post_init__(self) -> None:
        if self.run is not None and not self.run.strip():
            raise CompatError("--run needs a command, such as 'pytest -x'")
        if self.write_rule is not None and not self.run:
            raise CompatError("--write-rule drafts what --run finds; give a command")
        if (
            self.write_rule
            and os.path.lexists(self.write_rule)
            and not os.path.isdir(self.write_rule)
        ):
            raise CompatError(f"--write-rule {self.write_rule}: expected a folder")
        for name in ("max_runs", "max_time", "run_timeout"):
            if (limit := getattr(self, name)) < 1:
                raise CompatError(f"--{name.replace('_', '-')} {limit}: must be positive")
        if self.route not in get_args(Route):
            raise CompatError(f"--route {self.route}: expected one of {', '.join(get_args(Route))}")


@dataclass(frozen=True)
class TargetOptions:
    """The options that describe a target, each under its command-line name."""

    python: str | None = None
    python_version: Sequence[str] = ()
    platform: Sequence[str] = ()
    gpu: Sequence[str] = ()
    driver: str | None = None
    cuda: str | None = None
    cudnn: str | None = None
    rocm: str | None = None
    glibc: str | None = None
    need: Sequence[str] = ()
    tensor_elements: int | None = None
    offline: bool = False
    matrix: Sequence[str] = ()
    exclude_newer: str | None = None
    skip_unrelated: bool = False
    exclude: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name in ("python_version", "platform", "gpu", "need", "matrix", "exclude"):
            object.__setattr__(self, name, as_strings(getattr(self, name)))
        if self.python:
            object.__setattr__(self, "python", os.fspath(self.python))
        for version in self.python_version:
            if not re.fullmatch(r"[23]\.\d{1,2}(\.\d{1,3})?", version, re.ASCII):
                raise CompatError(f"--python-version {version}: expected a version such as 3.11")
        for option, values, known in (
            ("platform", self.platform, PLATFORMS),
            ("need", self.need, NEEDS),
        ):
            if bad := [value for value in values if value not in known]:
                raise CompatError(f"--{option} {bad[0]}: expected one of {', '.join(known)}")
        if self.tensor_elements is not None and self.tensor_elements < 1:
            raise CompatError(f"--tensor-elements {self.tensor_elements}: must be positive")

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> TargetOptions:
        return cls(**keywords)

    def load_matrix(self) -> Matrix:
        """The matrix with `--matrix` laid over it. Each row that is skipped is logged."""
        matrix = Matrix.load(self.matrix)
        if self.matrix:
            import logging

            from compat.knowledge.validate import check_schema

            check_schema(matrix, matrix.folders[1:])
            for problem in matrix.skipped:
                logging.getLogger("compat").warning("compat: skipped %s", printable(problem))
        return matrix

    def described_targets(self) -> list[Target]:
        """An empty target for each stated combination of Python and platform."""
        pythons: Sequence[Version | None] = [*map(Version, self.python_version)] or (None,)
        platforms: Sequence[str | None] = self.platform or [None]
        return [Target("", python, platform) for python in pythons for platform in platforms]

    def apply_to(self, target: Target, matrix: Matrix) -> Target:
        """The target with the stated machine and needs over its own."""
        versions = {name: getattr(self, name) for name in MACHINE_VERSIONS}
        sizes = [self.tensor_elements, target.needs.tensor_elements]
        if "large-tensor" in self.need:
            sizes.append(LARGE_TENSOR_ELEMENTS)
        needs = Needs(
            "gpu" in self.need or target.needs.gpu, max(filter(None, sizes), default=None)
        )
        machine = declare_machine(target.machine, self.gpu, versions, matrix)
        stated = {name for name, value in {**versions, "gpu": self.gpu}.items() if value}
        doubts = tuple(item for item in target.not_checked if item.subject not in stated)
        return replace(target, machine=machine, needs=needs, not_checked=doubts)
