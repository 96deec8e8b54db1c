"""Turn the faults of calls into constraints: one for a pair of parties, or a line of the user's."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby

from compat.evidence.absences import OWN_CODE
from compat.evidence.calls.bounds import OptionalBound
from compat.evidence.calls.directions import ways_out
from compat.evidence.calls.frames import Fault
from compat.evidence.calls.objects import PYTHON, USER, Site
from compat.evidence.calls.odds import LIKELY, PLAUSIBLE
from compat.evidence.calls.walk import Found
from compat.evidence.imports.findings import provider_term
from compat.evidence.imports.own_files import OwnCode
from compat.knowledge.matrix import Matrix
from compat.model.constraint import SEVERITIES, Constraint, PackageTerm, Severity, Term
from compat.model.graph import DependencyGraph
from compat.model.target import Target
from compat.symbols.contents import Contents

_SLUGS = {
    "keyword": "call-arguments",
    "positional": "call-arguments",
    "missing": "call-arguments",
    "twice": "call-arguments",
    "override": "override",
    "abstract": "abstract-method",
    "member": "missing-member",
    "name": "missing-name",
    "removed": "missing-name",
    "module": "missing-module",
    "refusal": "version-check",
    "import": "failing-import",
}
_INSTALLERS = ("pip", "setuptools")  # They carry copies of what their extras name.
_MOST_SHOWN = 3
_LONGEST_CHAIN = 7


def severity_of(found: Found) -> Severity | None:
    doubt, fault = found.met.path.doubt, found.met.fault
    if fault.kind == "declined" or (fault.kind == "refusal" and doubt):
        return None  # It refuses a feature, which nothing shows to be asked for.
    if found.reach == "code":
        if found.met.at.owner == USER or doubt <= LIKELY:
            return "warning" if fault.rests_on_annotation else "error"
        return "warning" if doubt <= PLAUSIBLE else "note"
    return "warning" if found.reach == "use" and doubt <= PLAUSIBLE else "note"


def claim(fault: Fault) -> str:
    """What the consumer does, with a placeholder for the provider."""
    provider, what, detail = f"{{{fault.provider}}}", fault.what, fault.detail
    return {
        "keyword": f"passes `{detail}` to {what}(), which {provider} does not take",
        "positional": f"passes {what}() too many positional arguments: {provider} takes {detail}",
        "missing": f"calls {what}() without `{detail}`, which {provider} requires",
        "twice": f"passes `{detail}` to {what}() by keyword, and in {provider} by position too",
        "override": f"does not fit how {provider} calls {what}(): {detail}",
        "abstract": f"has a class {detail} without {what}(), which is abstract in {provider}",
        "removed": f"calls {what}(), which {provider} has removed: it only raises an error",
        "refusal": f"refuses to run with {provider}",
        "import": f"has a module that fails to import with {provider}",
        "module": f"imports {what}, which {provider} does not have",
    }.get(fault.kind, f"uses {what}, which {provider} does not have")


def _as_written(fault: Fault) -> str:
    """The call that fails, with dots for its arguments' values; or else the fault's detail."""
    call = fault.probe.removeprefix("not ").replace("*_, ", "").replace(", **_", "")
    return re.sub(r"\b_\b", "...", call) or fault.detail


class Findings:
    def __init__(
        self,
        target: Target,
        matrix: Matrix,
        contents: Contents,
        own: OwnCode,
        graph: DependencyGraph,
    ) -> None:
        self._target, self._matrix, self._contents = target, matrix, contents
        self._own, self._graph = own, graph

    def constraints(self, found: Iterable[Found]) -> Iterator[Constraint]:
        groups: dict[tuple[object, ...], list[tuple[Severity, Found]]] = {}
        known = {*self._target.packages, PYTHON, USER}
        for each in found:
            fault = each.met.fault
            severity = severity_of(each)
            if (
                severity
                and fault.consumer in known
                and fault.consumer != fault.provider
                and fault.provider not in (USER, "None")
            ):
                own = (fault.site.path, fault.what, fault.detail) if fault.consumer == USER else ()
                groups.setdefault((fault.consumer, fault.provider, *own), []).append(
                    (severity, each)
                )
        for group in groups.values():
            gravest = min((severity for severity, _ in group), key=SEVERITIES.index)
            kept = [each for severity, each in group if severity == gravest]
            kept.sort(
                key=lambda each: (each.reach != "code", each.met.path.doubt, each.met.path.depth)
            )
            yield self._constraint(kept, gravest)

    def _constraint(self, group: Sequence[Found], severity: Severity) -> Constraint:
        first, packages = group[0], self._target.packages
        fault = first.met.fault
        entry = first.met.path.entry(fault.site if fault.site.owner == USER else first.met.at)
        file = self._own.read(entry.path) if entry else None
        provider = provider_term(fault.provider, fault.fits, self._target)
        consumer, through = (packages.get(name or "") for name in (fault.consumer, fault.through))
        terms: list[Term] = [
            *(PackageTerm.exactly(r) for r in [consumer or through] if r),
            provider,
        ]
        if consumer and through:
            terms.append(PackageTerm.exactly(through))
        subject = f"{{{consumer.name}}}" if consumer else self._shown(fault.site).rpartition(":")[0]
        ways = ways_out(fault, self._target, self._matrix, self._graph)
        way = f", through {{{through.name}}}" if through else ""
        faults = list(
            {(f.met.fault.what, f.met.fault.detail): f.met.fault for f in reversed(group)}.values()
        )[::-1]
        is_absent = fault.kind == "module" and fault.provider not in (PYTHON, *packages)
        claimed = f"imports {fault.what}, which is not installed" if is_absent else claim(fault)
        return Constraint(
            terms=tuple(terms),
            code=f"{consumer.name if consumer else OWN_CODE}/{_SLUGS[fault.kind]}",
            severity=severity,
            origin="calls",
            basis="inspected",
            message=f"{subject} {claimed}{way}",
            why=self._why(first) if consumer or fault.rests_on_annotation else "",
            remedies=ways.remedies,
            other_release=ways.other_release,
            advice=(ways.advice,),
            evidence=tuple(self._evidence(group, faults)),
            missing=tuple(dict.fromkeys(each.probe for each in faults if each.probe)),
            location=file.location(entry.line) if file and entry else None,
        )

    def of_bounds(
        self,
        bounds: Iterable[OptionalBound],
        found: Sequence[Found],
        requested: Collection[str],
        imported: Collection[str],
    ) -> Iterator[Constraint]:
        """Return a constraint for each unmet optional bound.

        It is an error if the user's code reaches the version check.
        """
        for bound in {(bound.consumer, bound.provider): bound for bound in bounds}.values():
            consumer, provider = parties = bound[:2]
            declined = (
                each
                for each in found
                if each.reach == "code" and each.met.path.doubt <= LIKELY and provider in imported
                if each.met.fault.kind in ("declined", "refusal") and each.met.fault[1:3] == parties
            )
            reached = next(declined, None)
            is_wanted = consumer in requested and (bound.is_tabled or provider in requested)
            if not (reached or consumer in requested) or consumer in _INSTALLERS:
                continue
            entry = reached and reached.met.path.entry(reached.met.at)
            file = self._own.read(entry.path) if entry else None
            wanted = f"{provider}{bound.versions}"
            yield Constraint(
                terms=(
                    PackageTerm.exactly(self._target.packages[consumer]),
                    PackageTerm((provider,), bound.versions, outside=True, as_final=True),
                ),
                code=f"{consumer}/optional-bound",
                severity="error" if reached else "warning" if is_wanted else "note",
                origin="calls",
                basis="inspected",
                message=f"{{{consumer}}} works with {wanted}, and not {{{provider}}}",
                why=f"It says so in {bound.source}, which installers do not apply. "
                + (
                    "Your code reaches the check that rejects this version."
                    if reached
                    else "What it does with that package may fail."
                ),
                evidence=tuple(self._evidence([reached], [reached.met.fault]) if reached else ()),
                location=file.location(entry.line) if file and entry else None,
            )

    def _why(self, found: Found) -> str:
        chain = found.met.path.chain
        start = [*chain.upwards()][-1].label if chain else ""
        if found.met.fault.rests_on_annotation:
            return "Your annotation names that class. If the object is of another, this may work."
        if found.reach == "code":
            return (
                "Your code reaches it." if not found.met.path.doubt else "Your code can reach it."
            )
        if found.reach == "use":
            return (
                f"Ordinary use reaches it, from {start}()." if start else "Ordinary use reaches it."
            )
        return f"It is in {start}(), and compat found no call to that from the package's main API."

    def _shown(self, site: Site) -> str:
        file = self._own.read(site.path)
        if file:
            return f"{file.shown}:{file.location(site.line).line}"
        return f"{self._contents.shown(site.path)}:{site.line}"

    def _evidence(self, group: Sequence[Found], faults: Sequence[Fault]) -> Iterator[str]:
        first = group[0].met
        if first.fault.consumer == USER:
            _, *others = dict.fromkeys(self._shown(each.met.fault.site) for each in group)
            if others:
                yield f"also at {', '.join(others)}"
        else:
            for fault in faults[:_MOST_SHOWN]:
                yield ": ".join(filter(None, (self._shown(fault.site), _as_written(fault))))
        links = [*first.path.chain.upwards()][::-1] if first.path.chain else []
        own = max((at for at, link in enumerate(links) if link.site.owner == USER), default=None)
        labels = [label for label, _ in groupby(link.label for link in links[own or 0 :])]
        labels = [self._shown(links[own].site), *labels] if own is not None else labels
        if len(labels) > _LONGEST_CHAIN:
            labels[3 : 4 - _LONGEST_CHAIN] = ["..."]
        if len(labels) > 1 and first.at.owner != USER:
            yield f"called through {' > '.join(labels)}"
