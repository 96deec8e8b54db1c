"""Turn a rule into the constraint that it puts on one release."""

from __future__ import annotations

from collections.abc import Iterator

from compat.knowledge import givens
from compat.knowledge.matrix import Matrix
from compat.knowledge.rules import ANY_PACKAGE, PackageCondition, Rule
from compat.model.constraint import Basis, Constraint, PackageTerm, Term, Truth
from compat.model.release import Release
from compat.model.target import Target
from compat.model.versions import normalize_name, parse_specifier, parse_version


def rule_constraints(release: Release, target: Target, matrix: Matrix) -> Iterator[Constraint]:
    """A constraint for each rule whose own package this release may be."""
    for rule in matrix.rules_for(release.name):
        # Only a log shows what the work does.
        if not rule.when.workload and (constraint := instantiate(rule, release, target, matrix)):
            yield constraint


def instantiate(rule: Rule, release: Release, target: Target, matrix: Matrix) -> Constraint | None:
    """The rule with this release as its first package; None where it cannot be that."""
    own, *others = rule.packages
    first = PackageTerm((release.name,), own.versions, own.facts, as_final=True)
    truth = first.matches(release)
    # Most packages have no fact for a rule about any package, and that is not worth a mention.
    if truth is Truth.FALSE or (truth is Truth.UNKNOWN and own.name == ANY_PACKAGE):
        return None
    if any(member in target.packages for name in rule.unless for member in matrix.members(name)):
        return None
    terms: list[Term] = [first]
    for condition in others:
        term = _package_term(condition, release, matrix)
        if term is None:
            return None
        terms.append(term)
        if condition.outside:
            terms[0] = PackageTerm.exactly(release)  # The range is this release's own.
    terms += (
        PackageTerm(matrix.members(normalize_name(n)), negated=True) for n in rule.when.absent
    )
    terms += (givens.version_given(name, rng, target) for name, rng in rule.when.versions.items())
    if rule.when.platforms:
        terms.append(givens.platform_given(rule.when.platforms, target))
    if "gpu" in rule.when.needs:
        terms.append(givens.gpu_need_given(target))

    severity, message = rule.severity, rule.title.replace(f"{{{own.name}}}", f"{{{release.name}}}")
    if rule.limit:
        need = givens.size_need_given(rule.limit.elements, target)
        if need.holds is Truth.TRUE:
            terms.append(need)
            message += "; you need {need}"
        elif rule.limit.always:
            severity = "note"
        else:
            return None

    code = rule.code_for(matrix.family(release.name))
    renamed = tuple(release.name if name == own.name else name for name in rule.subjects)
    return Constraint(
        terms=tuple(terms),
        code=code,
        severity=severity,
        origin="rule",
        basis=_basis(code, own, release, matrix),
        message=message,
        why=rule.why,
        sources=rule.sources,
        advice=rule.advice,
        evidence=tuple(
            f"{test.key} = {release.facts[test.key]}, read from the files of {release}"
            for test in own.facts
            if test.key in release.inspected
        ),
        cause=rule.cause or (rule.slug if own.name == ANY_PACKAGE else ""),
        subjects=renamed or None,
        outgrown=any(map(_is_open_upwards, others)) and not _older_works(rule, release),
    )


def _is_open_upwards(condition: PackageCondition) -> bool:
    clauses = condition.versions
    return bool(clauses) and all(clause.operator[0] == ">" for clause in clauses)


def _older_works(rule: Rule, release: Release) -> bool:
    """Whether a witness passes with a release from before the rule's range."""
    own, prefix = rule.packages[0], f"{rule.package}=="
    pins = (pin for witness in rule.witnesses for pins in witness.passes for pin in pins)
    passed = (parse_version(pin.removeprefix(prefix)) for pin in pins if pin.startswith(prefix))
    return any(
        version and release.version and version < release.version and version not in own.versions
        for version in passed
    )


def _package_term(condition: PackageCondition, own: Release, matrix: Matrix) -> PackageTerm | None:
    names = matrix.members(condition.name)
    if condition.outside is None:
        return PackageTerm(names, condition.versions, condition.facts, as_final=True)
    allowed = parse_specifier(str(own.facts.get(condition.outside, "")))
    if not allowed:
        return None
    return PackageTerm(names, allowed, condition.facts, outside=True, as_final=True)


def _basis(code: str, own: PackageCondition, release: Release, matrix: Matrix) -> Basis:
    if matrix.reproduced(code):
        return "reproduced"
    read_from_files = any(test.key in release.inspected for test in own.facts)
    return "inspected" if read_from_files or own.name == ANY_PACKAGE else "documented"
