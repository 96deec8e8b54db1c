"""Put a constraint that holds into words."""

from __future__ import annotations

from compat.model.constraint import PLACEHOLDER, Constraint, Given, PackageTerm, Term, Truth
from compat.model.finding import Finding
from compat.model.release import Release
from compat.model.remedy import Remedy
from compat.model.target import Target


def culprit(term: PackageTerm, target: Target) -> Release | None:
    """The release that makes a term true; None where its absence does."""
    return max(term.present(target), key=term.matches, default=None)


def _party(term: Term, target: Target) -> tuple[str, str]:
    """A term's subject, and how a message names it."""
    if isinstance(term, Given):
        return term.subject, term.text
    release = culprit(term, target)
    return (release.name, str(release)) if release else (term.subject, term.subject)


def to_finding(constraint: Constraint, target: Target) -> Finding:
    """The finding, with the constraint's own advice but no derived remedies."""
    parties = {term.subject: _party(term, target) for term in constraint.terms}
    message = PLACEHOLDER.sub(
        lambda match: parties[match[1]][1] if match[1] in parties else match[0], constraint.message
    )
    named = constraint.subjects or [subject for subject in parties if subject != "need"]
    subjects = tuple(parties[name][0] if name in parties else name for name in named)
    severity = constraint.severity
    if constraint.truth(target) is Truth.PARTLY:
        severity = "note" if severity == "note" else "warning"
        message = f"for some of the versions allowed, {message}"
    places = (target.packages[name].location for name in subjects if name in target.packages)
    advice = filter(None, (constraint.other_release, *constraint.advice))
    return Finding(
        code=constraint.code,
        severity=severity,
        origin=constraint.origin,
        basis=constraint.basis,
        subjects=subjects,
        message=message,
        why=constraint.why,
        remedies=(*constraint.remedies, *map(Remedy, advice)),
        evidence=constraint.evidence,
        sources=constraint.sources,
        cause=constraint.cause,
        location=constraint.location or next(filter(None, places), None),
        constraint=constraint,
    )
