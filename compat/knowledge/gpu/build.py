"""One build on one machine: what every GPU check starts from."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compat.knowledge.facts import BuildFacts, typed_facts
from compat.knowledge.matrix import Matrix
from compat.knowledge.vendors import Toolkit, entry_for
from compat.model.constraint import Constraint, Given, PackageTerm, Severity, Term, Truth
from compat.model.graph import DependencyGraph
from compat.model.machine import Gpu
from compat.model.release import Release
from compat.model.remedy import Bounds
from compat.model.target import Target
from compat.model.versions import parse_version

VENDORS = {"cuda": "nvidia", "rocm": "amd", "metal": "apple", "xpu": "intel"}
NAMES = {
    "cuda": "CUDA",
    "cudnn": "cuDNN",
    "rocm": "ROCm",
    "metal": "Metal",
    "xpu": "SYCL (XPU)",
    "cpu": "the CPU",
}
UNKNOWN_CODE = "the cards that this build has code for are not known"
_GPU_EXTRA = re.compile(r"cuda|rocm|gpu|tpu|ctk")


@dataclass(frozen=True)
class GpuBuild:
    """An enriched release and its target. A fact of the wrong type counts as unknown."""

    release: Release
    target: Target
    matrix: Matrix

    @cached_property
    def facts(self) -> BuildFacts:
        return typed_facts(self.release.facts)

    def version(self, name: str) -> Version | None:
        """The release of a library or a framework that it was built with."""
        value = self.release.facts.get(name)
        return parse_version(value) if isinstance(value, str) else None

    def has_rows_with(self, key: str) -> bool:
        """Whether some build of this distribution has that fact."""
        rows, name = self.matrix.rows(self.release.name), self.release.name
        return any(key in row.facts and name in (row.distributions or (name,)) for row in rows)

    @property
    def shares_indexes(self) -> bool:
        """Whether its tagged builds are on its framework's indexes, and not on pages of its own."""
        indexes = (row.facts.get("index") for row in self.matrix.rows(self.release.name))
        return any(url and not url.endswith(".html") for url in indexes)

    @property
    def accelerator(self) -> str:
        return self.facts.accelerator

    @property
    def toolkit(self) -> Toolkit | None:
        """NVIDIA's entry for the CUDA that it was built with."""
        return entry_for(self.facts.cuda, self.matrix.cuda.toolkit) if self.facts.cuda else None

    @property
    def is_framework(self) -> bool:
        return self.matrix.is_framework(self.release.name)

    @cached_property
    def dependents(self) -> list[Release]:
        """The target's packages that require it."""
        found = DependencyGraph(self.target).dependents.get(self.release.name, ())
        return [release for release, _ in found]

    @property
    def own(self) -> str:
        """The placeholder for this release in a message."""
        return f"{{{self.release.name}}}"

    @property
    def bundled(self) -> bool:
        """Whether the build brings its own CUDA or ROCm libraries."""
        return self.facts.libraries == "bundled"

    @cached_property
    def gpus(self) -> tuple[Gpu, ...] | None:
        """The machine's cards. Where none is named, its driver or libraries tell their maker."""
        machine = self.target.machine
        if machine.gpus is not None:
            return machine.gpus
        # A toolkit that was merely detected may be left over, or for compiling.
        stated = self.target.interpreter is None
        nvidia = machine.driver or (stated and (machine.cuda or machine.cudnn))
        amd = stated and machine.rocm
        if bool(nvidia) == bool(amd):
            return None
        return (Gpu(None, "NVIDIA hardware" if nvidia else "AMD hardware"),)

    @cached_property
    def cards(self) -> tuple[Gpu, ...]:
        """The cards that this build would use."""
        vendor = VENDORS.get(self.accelerator or "cuda")  # As an extension is, unless it says.
        cards = [card for card in self.gpus or () if card.vendor == vendor]
        return tuple([card for card in cards if not card.integrated] or cards)

    @cached_property
    def capabilities(self) -> list[int]:
        """The compute capability of each of those cards; empty unless all are known."""
        found = [*map(capability, self.cards)]
        return found if all(found) else []

    @cached_property
    def wanted_cards(self) -> tuple[Gpu, ...]:
        """The cards that someone means to use. Every Mac and many laptops just have graphics."""
        cards = self.gpus or ()
        if self.target.needs.gpu:
            return cards
        stated = not self.target.installed
        return tuple(c for c in cards if c.vendor != "apple" and (stated or not c.integrated))

    @cached_property
    def gpu_matters(self) -> bool:
        """Whether the target has or needs a GPU, so that what is unknown is worth a mention."""
        machine = self.target.machine
        if self.gpus is not None:
            return bool(self.wanted_cards)
        return self.target.needs.gpu or bool(machine.driver and machine.rocm)

    @property
    def severity_by_need(self) -> Severity:
        return "error" if self.target.needs.gpu else "warning"

    @property
    def grave_unless_optional(self) -> Severity:
        """An error, or less where the package is of use without its kernels."""
        if not self.facts.gpu_optional:
            return "error"
        return "warning" if self.facts.extends or self.is_served else self.severity_by_need

    @property
    def is_served(self) -> bool:
        """Whether another framework of the target is built for its GPU."""
        family = self.matrix.family(self.release.name)
        return any(
            other.accelerator in VENDORS
            and not (other.facts.extends or other.facts.gpu_optional)
            and self.matrix.family(other.release.name) != family
            and (other.cards or self.gpus is None)
            for other in self.others()
        )

    def others(self) -> Iterator[GpuBuild]:
        """The target's other builds that have an accelerator."""
        for name, release in self.target.packages.items():
            if name != self.release.name and "accelerator" in release.facts:
                yield GpuBuild(release, self.target, self.matrix)

    def gpu_extras(self) -> list[str]:
        """Extras such as `and-cuda` whose packages a file asks for without listing them."""
        if self.target.complete:
            return []
        asking = (self.release, self.target.packages.get(self.facts.extras_of))
        return [e for r in asking if r for e in r.extras if _GPU_EXTRA.search(e)]

    def lacking(self, option: str) -> str:
        """Why a part of the machine is unknown."""
        return f"{'not detected, and no' if self.target.interpreter else 'no'} --{option} given"

    def unknown_card(self, code: str) -> Iterator[Constraint]:
        """That the cards, or the architecture of one, are not known."""
        if self.target.machine.gpus is None:
            yield self.unknown(code, "gpu", self.lacking("gpu"))
            return
        for card in self.cards:
            if card.arch is None:
                yield self.unknown(code, "gpu", f"the architecture of {card} is not known")

    def unknown(self, code: str, subject: str, reason: str) -> Constraint:
        """A constraint that cannot be decided."""
        return self.constraint(code, "error", reason, Given(subject, Truth.UNKNOWN, reason))

    def constraint(
        self,
        code: str,
        severity: Severity,
        message: str,
        *terms: Term,
        why: str = "",
        facts: Sequence[str] = (),
        advice: Iterable[str] = (),
        evidence: Iterable[str] = (),
        sources: Iterable[str] = (),
        subjects: tuple[str, ...] | None = None,
    ) -> Constraint:
        """A constraint on this release, resting on those of its facts."""
        inspected = [key for key in facts if key in self.release.inspected]
        read = (f"{', '.join(inspected)}: read from the files of {self.release}",)
        if subjects is None and (user := self._user()):
            subjects = (self.release.name, *(term.subject for term in terms), user)
        return Constraint(
            terms=(PackageTerm.exactly(self.release), *terms),
            code=code,
            severity=severity,
            origin="fact",
            basis="inspected" if inspected else "documented",
            message=message,
            why=why,
            sources=tuple(dict.fromkeys(filter(None, (*self._sources(facts), *sources)))),
            advice=tuple(filter(None, advice)),
            evidence=(*evidence, *(read if inspected else ())),
            subjects=subjects,
        )

    def _user(self) -> str | None:
        """The package that was asked for, where this one only does the GPU's work for it."""
        chain = self.release.pulled_in_by
        is_engine = self.accelerator in VENDORS and not (self.facts.extends or self.is_framework)
        return chain[0] if chain and is_engine and not self.facts.same_version_as else None

    def _sources(self, keys: Sequence[str]) -> Iterator[str]:
        """Where the table's value of each fact was read."""
        release, platform = self.release, self.target.platform or ""
        for key in keys:
            if key in release.inspected:
                continue
            for row in reversed(self.matrix.rows(release.name)):
                if key in row.facts and row.covers(release, self.target, platform):
                    yield row.source + (" (second-hand)" if row.read == "second-hand" else "")
                    break


def holds(subject: str, text: object, fitting: str | None = None) -> Given:
    """A true statement about the machine. `fitting` is the range in which it would be false."""
    return Given(subject, Truth.TRUE, str(text), Bounds.of(subject, fitting) if fitting else None)


def ordered(versions: SpecifierSet) -> str:
    """`>=11.1,<12`, as people write it."""
    return ",".join(sorted(map(str, versions), reverse=True))


def capability(card: Gpu) -> int:
    """86 for sm_86; 0 where it is not known."""
    match = re.fullmatch(r"sm_([0-9]{2,3})[af]?", card.arch or "")
    return int(match[1]) if match else 0
