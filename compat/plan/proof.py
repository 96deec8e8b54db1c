"""Put a conflict into a few plain sentences."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from packaging.version import Version

from compat.model.constraint import PLACEHOLDER, Constraint, Given, PackageTerm, Truth
from compat.model.release import Release
from compat.model.target import describe
from compat.model.text import spelled
from compat.model.versions import normalize_name, parse_requirement
from compat.plan.clauses import EDGE, KEEP, LIMIT, ROOT, UNAVAILABLE, WANT
from compat.plan.search import Search
from compat.plan.space import Clause

MOST_SENTENCES = 5


def parties(conflict: Sequence[Clause]) -> list[str]:
    """The packages that a conflict is about."""
    names: list[str] = []
    for clause in conflict:
        if clause.constraint:
            names += clause.names
        elif requirement := parse_requirement(clause.group[1]):
            names.append(normalize_name(requirement.name))
    return list(dict.fromkeys(names))


def sentences(search: Search, conflict: Sequence[Clause]) -> tuple[str, ...]:
    """What was asked, then each requirement and rule in the way, then what is not published."""
    groups: dict[tuple[str, ...], list[Clause]] = {}
    for clause in sorted(conflict, key=lambda c: (EDGE not in c.group[:2], c.assumed)):
        if clause.constraint:
            groups.setdefault(clause.group[clause.assumed :], []).append(clause)
    told = [
        *_asked(search, conflict),
        *(_group(search, clauses) for clauses in groups.values()),
        *_unpublished(search, conflict),
    ]
    told = list(dict.fromkeys(told))
    if len(told) > MOST_SENTENCES:
        told[MOST_SENTENCES - 1 :] = ["; ".join(told[MOST_SENTENCES - 1 :])]
    return tuple(f"{sentence}." for sentence in told)


def scope(search: Search, conflict: Sequence[Clause]) -> str:
    """The releases that "impossible" speaks of."""
    target = search.start.target
    listed = (search.space.packages.get(name) for name in parties(conflict))
    offline = any(p and p.candidates and p.candidates.from_matrix for p in listed)
    where = "that the matrix and the cache list" if offline else "on your indexes"
    return (
        f"every release {where} for {_system(search)}, "
        "apart from those that would have to be compiled"
        if target.python or target.platform
        else f"every release {where}"
    )


def _system(search: Search) -> str:
    return describe(search.start.target) or "this target"


def _asked(search: Search, conflict: Sequence[Clause]) -> Iterator[str]:
    packages = search.start.target.packages

    def of(kind: str) -> list[str]:
        return sorted(clause.group[1] for clause in conflict if clause.group[0] == kind)

    kept = [name for name in of(KEEP) if name in search.request.keep]
    editable = [str(packages[name]) for name in of(KEEP) if name not in kept]
    phrases = (
        ("want {}", of(WANT)),
        ("keep {}", [str(packages[name]) for name in kept]),
        ("have {} as an editable install or from a URL", editable),
        ("use {}", of(ROOT)),
        ("have the constraint {}", of(LIMIT)),
    )
    if said := [phrase.format(spelled(items)) for phrase, items in phrases if items]:
        yield f"You {', and '.join(said)}"


def _span(name: str, versions: Sequence[Version]) -> str:
    low, high = min(versions), max(versions)
    return f"{name} {low}" if low == high else f"{name} {low} to {high}"


def _matching(search: Search, term: PackageTerm) -> list[Release]:
    packages = (search.space.packages.get(name) for name in term.names)
    releases = (option.release for package in packages if package for option in package.options)
    return [r for r in releases if r.version and term.matches(r) is Truth.TRUE]


def _group(search: Search, clauses: Sequence[Clause]) -> str:
    """One rule, or one package's requirement on another, for all the releases that share it."""
    known = [clause for clause in clauses if not clause.assumed] or list(clauses)
    sentence = _edge(known) if EDGE in clauses[0].group[:2] else _rule(search, known)
    if any(clause.assumed for clause in clauses):
        sentence += "; releases that were not read are assumed to be no different"
    return sentence


def _edge(clauses: Sequence[Clause]) -> str:
    name, needed = clauses[0].group[-2:]
    ranges: dict[Version, str] = {}
    for clause in clauses:
        term = clause.constraint.terms[1] if clause.constraint else None
        version = clause.owner.release.version if clause.owner else None
        if isinstance(term, PackageTerm) and version and not ranges.get(version):
            ranges[version] = str(term.versions)
    if not ranges:
        return f"{name} requires {needed}"
    low, high = min(ranges), max(ranges)
    if len(set(ranges.values())) == 1:
        verb = "requires" if low == high else "require"
        return f"{_span(name, [*ranges])} {verb} {needed}{ranges[high]}"
    return (
        f"{_span(name, [*ranges])} each require their own range of {needed}, "
        f"from {needed}{ranges[low]} to {needed}{ranges[high]}"
    )


def _rule(search: Search, clauses: Sequence[Clause]) -> str:
    """The message of the newest release, with the ranges in place of single versions."""
    ordered = sorted(clauses, key=lambda c: (c.owner and c.owner.release.version) or Version("0"))
    constraint: Constraint | None = ordered[-1].constraint
    assert constraint is not None
    owners = [c.owner.release for c in ordered if c.owner and c.owner.release.version]
    names = {}
    for place, term in enumerate(constraint.terms):
        if isinstance(term, Given):
            names[term.subject] = term.text
        elif place == 0 and owners:
            names[term.subject] = str(owners[-1])
        elif len(matching := _matching(search, term)) == 1 and not term.negated:
            names[term.subject] = str(matching[0])
        else:
            outside = " outside " if term.outside and term.versions else ""
            shown = "" if term.negated else str(term.versions).replace("===", "==")
            names[term.subject] = f"{term.subject}{outside}{shown}"
    message = PLACEHOLDER.sub(lambda match: names.get(match[1], match[0]), constraint.message)
    if others := [release.version for release in owners[:-1] if release.version]:
        message += f" (the same holds for {_span(owners[-1].name, others)})"
    return f"{message} [{constraint.code}]"


def _unpublished(search: Search, conflict: Sequence[Clause]) -> Iterator[str]:
    """Releases that would have been a remedy, if this target could install them."""
    constraints = [clause.constraint for clause in conflict if clause.constraint]
    terms = [t for c in constraints for t in c.terms[1:] if isinstance(t, PackageTerm)]
    for clause in conflict:
        if clause.group[0] == WANT and (want := parse_requirement(clause.group[1])):
            terms.append(PackageTerm((normalize_name(want.name),), want.specifier, negated=True))
        if clause.group[0] == UNAVAILABLE and clause.group[1] in search.start.unavailable:
            release = search.start.target.packages[clause.group[1]]
            yield f"{release} has no wheel for {_system(search)}"
    for name in parties(conflict):
        package = search.space.packages.get(name)
        if (
            package is None
            or package.candidates is None
            or (KEEP, name) in (c.group for c in conflict)
        ):
            continue
        own = [term for term in terms if name in term.names]

        def escapes(version: Version, name: str = name, own: list[PackageTerm] = own) -> bool:
            release = Release(name, version)
            return all((term.matches(release) is Truth.TRUE) == term.negated for term in own)

        usable = [candidate.version for candidate in package.candidates.usable]
        usable = [version for version in usable if not version.is_prerelease] or usable
        unusable = [v for v in package.candidates.unusable if not v.is_prerelease and escapes(v)]
        if any(map(escapes, usable)) or not (own or name in search.start.unavailable):
            continue
        if not usable and not package.candidates.unusable:
            yield f"No index has {name}"
        elif not usable:
            yield f"No release of {name} has a wheel for {_system(search)}"
        elif unusable:
            yield f"For {_system(search)} there is only {_span(name, usable)}"
        elif not constraints:
            yield f"No release of {name} is in that range; the newest is {max(usable)}"
