"""Fit the findings on a file to what its author can act on: its lines."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compat.knowledge.from_listings import NO_WHEEL
from compat.knowledge.from_metadata import CONFLICT
from compat.model.constraint import SEVERITIES, PackageTerm, Truth
from compat.model.finding import Finding, Report
from compat.model.release import CondaPackage, Release
from compat.model.remedy import FileEdit, Remedy
from compat.model.target import NotChecked, Target
from compat.model.versions import disjoint, within
from compat.predict.loaded import LoadedInput

_FAR_FUTURE = Version("999999")


def merged(choices: Sequence[tuple[tuple[str, ...], Report]]) -> Report:
    """The first report with the findings of all. Each names the fewest extras that it needs."""
    main = choices[0][1]
    if len(choices) == 1:
        return main
    told: set[object] = set()
    findings: list[Finding] = []
    for chosen, report in sorted(choices, key=lambda choice: len(choice[0])):
        graded = (_beside_rivals(finding, chosen, choices) for finding in report.findings)
        new = [f for f in graded if (f.code, f.subjects, f.severity) not in told]
        told.update((f.code, f.subjects, f.severity) for f in new)
        suffix = f" (with [{','.join(chosen)}])" if chosen else ""
        findings += (replace(finding, message=finding.message + suffix) for finding in new)
    findings.sort(key=lambda finding: SEVERITIES.index(finding.severity))
    unknown = dict.fromkeys(item for _, report in choices for item in report.not_checked)
    on_gpu = dict.fromkeys(name for _, report in choices for name in report.unjudged_on_gpu)
    return replace(
        main, findings=tuple(findings), not_checked=tuple(unknown), unjudged_on_gpu=tuple(on_gpu)
    )


def _beside_rivals(
    finding: Finding, chosen: tuple[str, ...], choices: Sequence[tuple[tuple[str, ...], Report]]
) -> Finding:
    """An extra's lack of a wheel as a note, where another extra installs that package here."""
    if finding.code != NO_WHEEL or len(chosen) != 1:
        return finding
    name = finding.subjects[0]
    for other, report in choices:
        fails = any(f.code == NO_WHEEL and f.subjects[0] == name for f in report.findings)
        if len(other) == 1 and name in report.target.packages and not fails:
            return replace(finding, severity="note", why=f"Here [{other[0]}] installs {name}.")
    return finding


def without_old_version_findings(report: Report) -> Report:
    """Demote or drop findings that hold only for old versions of an open range.

    An installer takes the newest version that a range allows. A finding that needs an old version
    of one package is a note, once for that package. One that needs two old versions is not checked.
    """
    target = report.target
    kept: list[Finding] = []
    unknown: list[NotChecked] = []
    warned: set[str] = set()
    for finding in report.findings:
        partly = finding.constraint and finding.constraint.truth(target) is Truth.PARTLY
        if finding.code == CONFLICT and partly:
            continue  # The installer sees to that.
        ranged = list(_ranged(finding, target)) if partly else []
        old = [release.name for release, term in ranged if _spares_newest(release, term)]
        if old and (len(ranged) > 1 or old[0] in warned):
            reason = "its range allows old releases with known faults; pin it, or resolve online"
            unknown += (NotChecked(name, reason) for name in old)
        else:
            warned.update(old)
            kept.append(replace(finding, severity="note") if old else finding)
    not_checked = (*report.not_checked, *dict.fromkeys(unknown))
    return replace(report, findings=tuple(kept), not_checked=not_checked)


def _ranged(finding: Finding, target: Target) -> Iterator[tuple[Release, PackageTerm]]:
    if finding.constraint:
        for term in finding.constraint.terms:
            if isinstance(term, PackageTerm):
                yield from (
                    (r, term) for r in term.present(target) if term.matches(r) is Truth.PARTLY
                )


def _spares_newest(release: Release, term: PackageTerm) -> bool:
    """Whether the top of the allowed range is free of the term."""
    allowed = release.allowed or SpecifierSet()
    if term.outside:
        return within(_FAR_FUTURE, allowed) and within(_FAR_FUTURE, term.versions)
    caps = [clause for clause in term.versions if clause.operator in ("<", "<=", "==")]
    above = (
        f"{'>=' if c.operator == '<' else '>'}{c.version.replace('*', '999999')}" for c in caps
    )
    return any(
        not (allowed & SpecifierSet(bound)).to_range().is_empty
        for bound in above
        if "+" not in bound
    )


def hedged(finding: Finding, loaded: LoadedInput) -> Finding:
    """Lower an error to a warning if an unread requirement could change its versions."""
    if not loaded.hedged or finding.severity != "error":
        return finding
    parties = filter(None, map(loaded.target.packages.get, finding.subjects))
    entries = [loaded.requests.get(release.name) for release in parties if not release.is_condas]
    if finding.origin == "declared" or all(entry and entry.pin for entry in entries):
        return finding
    note = "a requirement whose dependencies could not be read may install other versions"
    return replace(finding, severity="warning", evidence=(*finding.evidence, note))


def with_lines(finding: Finding, loaded: LoadedInput) -> Finding:
    """Say which line pulls each party in, and which line to add or change."""
    parties = (loaded.target.packages.get(name) for name in finding.subjects)
    origins = (_origin(release, loaded) for release in parties if release)
    remedies = (
        _as_edit(remedy, loaded) for remedy in finding.remedies if not _undoes_floor(remedy, loaded)
    )
    evidence = (*filter(None, origins), *finding.evidence)
    return replace(finding, evidence=evidence, remedies=tuple(remedies))


def _undoes_floor(remedy: Remedy, loaded: LoadedInput) -> bool:
    """Whether a remedy lies wholly below what the file's own `>=` asks for."""
    for bounds in remedy.bounds:
        entry = loaded.requests.get(bounds.subject)
        clauses = entry.specifier if entry and not entry.pin else ()
        floors = [f">={c.version}" for c in clauses if c.operator in (">=", ">", "~=")]
        if floors and disjoint(SpecifierSet(",".join(floors)), bounds.versions):
            return True
    return False


def _origin(release: Release, loaded: LoadedInput) -> str | None:
    entry = loaded.requests.wanted.get(release.name)
    if release.is_condas and release.conda and release.conda.depends is not None:
        return _of_conda(release, release.conda)
    if chain := release.pulled_in_by:
        root = loaded.requests.wanted.get(chain[0])
        line = f" ({root.location})" if root else ""
        through = f", through {' > '.join(chain[1:])}" if chain[1:] else ""
        return f"{release} is pulled in by {root or chain[0]}{line}{through}"
    if entry and loaded.resolved and not entry.pin and release.version:
        return f"{entry} ({entry.location}) resolves to {release.version}"
    return None


def _of_conda(release: Release, package: CondaPackage) -> str:
    build = (
        f"{release} comes from conda, as {package.name} {package.version} {package.build}".rstrip()
    )
    chain = " > ".join(release.pulled_in_by)
    return build + (f", pulled in by {chain} ({package.location})" if chain else "")


def _as_edit(remedy: Remedy, loaded: LoadedInput) -> Remedy:
    name = remedy.bounds[0].subject if remedy.bounds else ""
    if loaded.manifest is None or name not in loaded.target.packages:
        return remedy
    entry, regenerate = loaded.requests.get(name), loaded.manifest.regenerate
    from_base_image = entry and entry.outside and loaded.manifest.recipe
    if from_base_image or not (entry or regenerate or loaded.resolved):
        return remedy
    place, release = entry.location if entry else None, loaded.target.packages[name]
    if release.is_condas and not release.pulled_in_by:
        place = release.location
    return replace(remedy, edit=FileEdit(place, regenerate))
