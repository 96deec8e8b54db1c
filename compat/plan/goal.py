"""What a plan starts from, and what it has to reach."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from compat.model.finding import Finding
from compat.model.target import Target


@dataclass(frozen=True)
class Request:
    """What the user asks of a plan, beyond ending errors."""

    wants: tuple[Requirement, ...] = ()
    keep: tuple[str, ...] = ()
    limits: tuple[Requirement, ...] = ()  # From constraint files: they bind what is installed anew.
    ranges: Mapping[str, SpecifierSet] = field(default_factory=dict)  # The user's own lines.
    unmovable: tuple[str, ...] = ()  # They come from a URL or a folder, not from an index.
    anew: tuple[str, ...] = ()  # Packages whose own version may have no wheel for the target.
    offline: bool = False
    resolved: bool = False  # The target is a resolver's choice, which is made anew at each install.


@dataclass(frozen=True)
class Faults:
    """The parts that a target's packages play in its findings."""

    sufferers: frozenset[str] = frozenset()
    providers: frozenset[str] = frozenset()  # They changed, and another package suffers.
    extensions: Mapping[str, int] = field(default_factory=dict)  # How many misfit each framework.
    of_the_machine: bool = False  # A vendor's build may be called for.

    @classmethod
    def of(cls, findings: Sequence[Finding], target: Target, is_asked: bool) -> Faults:
        """With `is_asked`, the user wants something beyond an end to them."""
        misfits = {
            (finding.subjects[0], host)
            for finding in findings
            if finding.subjects and (release := target.packages.get(finding.subjects[0]))
            if (host := release.facts.get("extends")) in finding.subjects
        }
        return cls(
            frozenset(name for finding in findings for name in finding.subjects[:1]),
            frozenset(name for finding in findings for name in finding.subjects[1:]),
            Counter(host for _, host in misfits),
            is_asked or any(finding.code.startswith("gpu/") for finding in findings),
        )
