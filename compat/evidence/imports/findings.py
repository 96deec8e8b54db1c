"""Turn what the linker met into constraints: one for each pair of parties."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from packaging.specifiers import SpecifierSet

from compat.evidence.absences import OWN_CODE
from compat.evidence.imports.failures import ImportFailure
from compat.evidence.imports.reach import ReachedFailure
from compat.knowledge.givens import version_given
from compat.model.constraint import SEVERITIES, Constraint, Given, PackageTerm, Term, Truth
from compat.model.graph import DependencyGraph
from compat.model.target import Target
from compat.model.text import spelled
from compat.symbols.contents import Contents

_SLUGS = {
    "name": "missing-name",
    "module": "missing-module",
    "absent": "missing-module",
    "syntax": "syntax",
    "refusal": "version-check",
    "call": "call-on-import",
    "gencode": "protobuf-gencode",
}
_MISSING = ("name", "module", "absent")
_MOST_NAMED = 3
_LONGEST_CHAIN = 6


def import_constraints(
    met: Iterable[ReachedFailure], target: Target, contents: Contents, graph: DependencyGraph
) -> Iterator[Constraint]:
    groups: dict[tuple[object, ...], list[ReachedFailure]] = {}
    for reached in met:
        failure = reached.failure
        is_own = reached.location is not None and failure.consumer is None
        declared = failure.provider in graph.dependencies.get(failure.consumer or "", ())
        # A requirement that is not installed is reported from the metadata.
        if (
            failure.kind in _SLUGS
            and (is_own or failure.consumer)
            and not (declared and failure.provider not in target.packages)
        ):
            # In the user's code, one absent package is one finding, whichever files import it.
            cause = failure.kind if failure.kind == "absent" else failure.what
            own = (failure.path, cause) if failure.kind == "syntax" else (cause,)
            key = (failure.consumer or own, failure.provider)
            groups.setdefault(key, []).append(reached)
    for group in groups.values():
        gravest = min((reached.severity for reached in group), key=SEVERITIES.index)
        kept = [reached for reached in group if reached.severity == gravest]
        # The user's own line first, then the package's own import. Failures keep their order.
        kept.sort(key=lambda b: (b.location is None, b.owner != b.failure.consumer, not b.is_front))
        yield _constraint(kept, target, contents)


def listed(words: Sequence[str]) -> str:
    more = len(words) - _MOST_NAMED
    return spelled([*words[:_MOST_NAMED], f"{more} more"] if more > 0 else words)


def provider_term(provider: str, fits: str, target: Target) -> Term:
    """The term for a provider that is at fault. `fits` are its versions that are known to do."""
    if provider == "python":
        if fits:
            return version_given("python", SpecifierSet(fits), target, outside=True)
        return Given("python", Truth.TRUE, f"Python {target.python}")
    release = target.packages.get(provider)
    fitting = PackageTerm((provider,), SpecifierSet(fits), negated=True, as_final=True)
    # Where no range is known to fit, nothing is claimed of the provider's other releases.
    return PackageTerm.exactly(release) if release and not fitting.truth(target) else fitting


def _claim(failure: ImportFailure, missing: Sequence[str], target: Target) -> str:
    provider = f"{{{failure.provider}}}"
    if failure.kind == "syntax":
        return f"has code that {provider} rejects: {failure.what}"
    if failure.kind == "refusal":
        return f"refuses to be imported with {provider}"
    if failure.kind == "call":
        return failure.what
    if failure.kind == "gencode":
        return f"has generated code that {failure.what}, which {provider} refuses"
    verb = "uses" if failure.kind == "name" else "imports"
    if failure.provider != "python" and failure.provider not in target.packages:
        return f"{verb} {listed(missing)}, which is not installed"
    where = (
        f" on {target.platform}" if (failure.kind, failure.provider) == ("absent", "python") else ""
    )
    return f"{verb} {listed(missing)}, which {provider} does not have{where}"


def _other_release(failure: ImportFailure, term: Term, missing: Sequence[str]) -> str:
    if not isinstance(term, PackageTerm) or term.negated:
        return ""
    that = f"has {missing[0]}" if missing else f"{failure.consumer or 'your code'} accepts"
    return f"a release of {failure.provider} that {that}"


def _advice(failure: ImportFailure, missing: Sequence[str]) -> str:
    if failure.consumer is None:
        return "change the code"
    against = "Python" if failure.provider == "python" else failure.provider
    that = f"does not use {missing[0]}" if missing else f"works with this {against}"
    return f"a release of {failure.consumer} that {that}"


def _chain(reached: ReachedFailure) -> str:
    start = (reached.entry,) if reached.location else ()
    links = [*start, *reached.chain]
    if len(links) > _LONGEST_CHAIN:
        links[2 : 3 - _LONGEST_CHAIN] = ["..."]
    return " > ".join(links)


def _broken_imports(group: Sequence[ReachedFailure]) -> str:
    entries = dict.fromkeys(b.entry if b.location else f"`import {b.entry}`" for b in group)
    return f"This breaks {listed(list(entries))}."


def _evidence(
    group: Sequence[ReachedFailure], failures: Sequence[ImportFailure], contents: Contents
) -> list[str]:
    first = group[0]
    if first.failure.consumer is None:
        _, *others = dict.fromkeys(reached.location for reached in group if reached.location)
        if first.location and all(place.file == first.location.file for place in others):
            lines = [str(line) for line in sorted({place.line for place in others})]
            return [f"also on line {listed(lines)}"] if lines else []
        return [f"also at {listed([str(place) for place in others])}"]
    seen = []
    for failure in failures[:_MOST_NAMED]:
        detail = failure.what if failure.kind in (*_MISSING, "refusal") else ""
        seen.append(
            ": ".join(filter(None, (f"{contents.shown(failure.path)}:{failure.line}", detail)))
        )
    if len(first.chain) > 1 or first.location:
        seen.insert(1, f"imported through {_chain(first)}")
    return seen


def _constraint(group: Sequence[ReachedFailure], target: Target, contents: Contents) -> Constraint:
    first = group[0]
    failure, slug = first.failure, _SLUGS[first.failure.kind]
    distinct: dict[str, ImportFailure] = {}
    for reached in group:
        distinct.setdefault(reached.failure.what, reached.failure)
    missing = tuple(what for what, each in distinct.items() if each.kind in _MISSING)
    provider = provider_term(str(failure.provider), failure.fits, target)
    consumer = target.packages[failure.consumer] if failure.consumer else None
    subject = f"{{{consumer.name}}}" if consumer else first.entry
    return Constraint(
        terms=(PackageTerm.exactly(consumer), provider) if consumer else (provider,),
        code=f"{failure.consumer or OWN_CODE}/{slug}",
        severity=first.severity,
        origin="imports",
        basis="inspected",
        message=f"{subject} {_claim(failure, missing, target)}",
        why=_broken_imports(group) if consumer else "",
        other_release=_other_release(failure, provider, missing),
        advice=(_advice(failure, missing),),
        evidence=tuple(_evidence(group, list(distinct.values()), contents)),
        missing=missing or tuple(each.probe for each in distinct.values() if each.probe),
        cause=f"{slug} of {failure.provider}" if consumer else "",
        location=first.location,
    )
