"""All that the matrix says of one code."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches

from compat.catalog.builds import enrich
from compat.knowledge.matrix import Matrix
from compat.knowledge.rules import ANY_PACKAGE, PackageCondition, Rule, Witness
from compat.knowledge.tables import Symptom
from compat.model.constraint import PLACEHOLDER, PackageTerm, Severity, Truth
from compat.model.errors import CompatError
from compat.model.pythons import MODERN_PYTHONS
from compat.model.release import Release
from compat.model.target import PLATFORMS, Target

_WORDS = {ANY_PACKAGE: "a package", "python": "Python", "code": "your code"}


@dataclass(frozen=True)
class Page:
    """A rule, a symptom or another code."""

    code: str
    title: str
    why: str
    severity: Severity | None = None  # None where it depends on the case.
    conditions: tuple[str, ...] = ()
    affected: tuple[str, ...] = ()  # The published releases that meet each condition.
    symptoms: tuple[str, ...] = ()
    advice: tuple[str, ...] = ()
    status: str = ""  # How it is known.
    witnesses: tuple[Witness, ...] = ()
    sources: tuple[str, ...] = ()


def page_for(code: str, matrix: Matrix) -> Page:
    """The page of a code. Raises CompatError, with the nearest codes, if there is no such code."""
    symptoms = {f"log/{slug}": symptom for slug, symptom in matrix.symptoms.symptom.items()}
    package, _, slug = code.partition("/")
    if rule := matrix.rule(code):
        return _rule_page(rule, code, matrix)
    if code in symptoms:
        return _symptom_page(code, symptoms[code])
    # What installed files show has a code for each package, and one page for all of them.
    if meaning := matrix.codes.get(code) or matrix.codes.get(f"{ANY_PACKAGE}/{slug}"):
        words = {ANY_PACKAGE: _WORDS.get(package, package)}
        advice = tuple(_spelled(text, words) for text in meaning.advice)
        return Page(code, _spelled(meaning.title, words), meaning.why, advice=advice)
    codes = [*matrix.codes, *symptoms, *(rule.code for rule in matrix.all_rules())]
    near = get_close_matches(code, codes, cutoff=0.7)
    hint = f"; did you mean {' or '.join(near)}?" if near else ""
    raise CompatError(f"{code} is neither a file nor a code{hint}")


def _spelled(text: str, words: dict[str, str]) -> str:
    return PLACEHOLDER.sub(lambda match: words.get(match[1], match[1]), text)


def _symptom_page(code: str, symptom: Symptom) -> Page:
    named = PLACEHOLDER.findall(" ".join((symptom.title, *symptom.advice)))
    words = {name: f"<{name}>" for name in named if name not in symptom.subjects} | _WORDS
    return Page(
        code=code,
        title=_spelled(symptom.title, words),
        why=symptom.why,
        severity=symptom.severity if symptom.kind in ("cause", "build") else None,
        symptoms=symptom.examples or symptom.patterns,
        advice=tuple(_spelled(a, words | {ANY_PACKAGE: "the package"}) for a in symptom.advice),
        status="recognised in a log by its message, whatever the versions are",
        sources=symptom.sources,
    )


def _rule_page(rule: Rule, code: str, matrix: Matrix) -> Page:
    package = code.partition("/")[0]
    names = [package, *(condition.name for condition in rule.packages[1:])]
    pairs = list(zip(names, rule.packages, strict=True))
    own = [w for w in rule.witnesses if package in (w.package, rule.package)]
    entry = matrix.ledger.rules.get(code)
    if matrix.reproduced(code):
        status = "reproduced with real installs"
    else:
        status = "documented, not reproduced" + (
            f"; {entry.reason}" if entry and entry.reason else ""
        )
    return Page(
        code=code,
        title=_spelled(rule.title, _WORDS | {ANY_PACKAGE: _WORDS.get(package, package)}),
        why=rule.why,
        severity=rule.severity,
        conditions=(*(_condition(n, c, package) for n, c in pairs), *_other_conditions(rule)),
        affected=tuple(filter(None, (_affected(n, c, matrix) for n, c in pairs))),
        symptoms=rule.symptoms,
        advice=(*(str(remedy) for remedy in rule.remedies or ()), *rule.advice),
        status=status,
        witnesses=tuple(own),
        sources=rule.sources,
    )


def _condition(name: str, condition: PackageCondition, own: str) -> str:
    parts = [f"{_WORDS.get(name, name)}{condition.versions}"]
    for test in condition.facts:
        values = " or ".join(str(v).lower() if isinstance(v, bool) else str(v) for v in test.values)
        parts.append(f"in a build with {test.key} = {values}")
    if condition.outside:
        parts.append(f"outside the range that this {own} was made for")
    return " ".join(parts) + ("" if condition.versions or len(parts) > 1 else " is installed")


def _other_conditions(rule: Rule) -> Iterator[str]:
    yield from (f"{subject}{versions}" for subject, versions in rule.when.versions.items())
    yield from (f"{name} is not installed" for name in rule.when.absent)
    if rule.when.platforms:
        yield f"the platform is {' or '.join(rule.when.platforms)}"
    yield from (f"--need {need}" for need in rule.when.needs)
    if rule.limit:
        yield f"a tensor has more than {rule.limit.elements:,} elements"
    if rule.when.workload:
        yield "the log shows the symptom: versions alone do not tell"


def _affected(name: str, condition: PackageCondition, matrix: Matrix) -> str | None:
    """`mxnet 1.6.0 to 1.9.1 (6 of 30 releases)`."""
    if condition.outside:
        return None
    term = PackageTerm((name,), condition.versions, condition.facts, as_final=True)
    releases = [Release(name, published.version) for published in matrix.releases(name)]
    # Facts are of builds, and Linux is the one platform that nearly every release has.
    targets = [Target("", python, PLATFORMS[0]) for python in MODERN_PYTHONS]
    met = [
        release.version
        for release in releases
        if any(term.matches(enrich(release, target, matrix)) is Truth.TRUE for target in targets)
    ]
    if not met:
        return None
    span = f"{met[0]} to {met[-1]}" if len(met) > 1 else str(met[0])
    return f"{name} {span} ({len(met)} of the {len(releases)} releases in the matrix)"
