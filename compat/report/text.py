"""The report that people read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from compat.model.finding import Finding, Report
from compat.report.styled import SEVERITY_STYLES, Line, count, line
from compat.report.summary import tally

_BASES = {
    "reproduced": "reproduced with real installs",
    "inspected": "read from the packages' files",
    "documented": "documented, not reproduced",
}
_MOST_EVIDENCE = 4
_MOST_SUBJECTS = 4


def report_lines(report: Report, *, verbose: bool = False) -> Iterator[Line]:
    """The target, each cause once, and a summary. A healthy target takes two lines."""
    yield heading(report)
    for group in by_cause(report.findings):
        yield line()
        yield from finding_lines(group, verbose=verbose)
    if verbose and report.not_checked:
        yield line()
        yield line("not checked", "bold")
        yield from (line(f"  {item.subject}: {item.reason}") for item in report.not_checked)
    if report.findings or (verbose and report.not_checked):
        yield line()
    yield _summary(report, verbose)


def heading(report: Report) -> Line:
    target = report.target
    gpus = target.machine.gpus
    parts = [
        f"Python {target.python or 'unknown'}",
        target.platform or "platform unknown",
        count(len(target.packages), "package"),
        *([] if gpus is None else dict.fromkeys(map(str, gpus)) or ["no GPU"]),
    ]
    remarks = "; ".join((*target.remarks, f"matrix {report.matrix}"))
    return [(target.source, "bold"), (f": {', '.join(parts)}", ""), (f" ({remarks})", "dim")]


def by_cause(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Findings of one severity and one cause together, in their order."""
    groups: dict[object, list[Finding]] = {}
    told: dict[object, object] = {}
    for index, finding in enumerate(findings):
        key: object = (finding.severity, finding.cause or index)
        parties = (finding.severity, frozenset(finding.subjects))
        # A broken pin is most often the declared side of a finding that has just been told.
        key = told.get(parties, key) if finding.origin == "declared" else key
        told.setdefault(parties, key)
        groups.setdefault(key, []).append(finding)
    return list(groups.values())


def finding_lines(group: Sequence[Finding], *, verbose: bool = False) -> Iterator[Line]:
    """One cause: its first finding in full, the others in a line each, then the remedies."""
    first = group[0]
    yield [
        (f"{first.severity}[{first.code}]", SEVERITY_STYLES[first.severity]),
        (f": {first.message}", ""),
    ]
    yield from _source_lines(first)
    if first.why:
        yield line(f"  {first.why}")
    yield from _labelled("also", (f"{other.message} [{other.code}]" for other in group[1:]))
    evidence = [item for finding in group for item in finding.evidence]
    yield from _labelled("seen", evidence if verbose else evidence[:_MOST_EVIDENCE])
    yield from _labelled("held by", (item for finding in group for item in finding.held_by))
    yield from _labelled("no fix", (item for finding in group for item in finding.no_fix))
    if ways := _ways_out(group):
        yield line("  ways out", "bold")
        yield from (line(f"    {number}. {way}") for number, way in enumerate(ways, 1))
    if first.origin != "declared":
        how = "read from the log" if first.origin == "log" else _BASES[first.basis]
        yield line(f"  {how}; see `compat explain {first.code}`", "dim")
    elif first.code.startswith("declared/"):
        yield line("  declared in the package's metadata", "dim")


def _source_lines(finding: Finding) -> Iterator[Line]:
    if place := finding.location:
        shown = f"  {place.text.strip()[:200]}" if place.text else ""
        yield [(f"  {place.file}:{place.line}:{place.column}", "cyan"), (shown, "dim")]


def _labelled(label: str, items: Iterable[str]) -> Iterator[Line]:
    for index, item in enumerate(dict.fromkeys(items)):
        yield [(f"  {'' if index else label:<9}", "bold"), (item, "")]


def _ways_out(group: Sequence[Finding]) -> list[str]:
    """The remedies of the whole group, then one line that ends its findings one by one."""
    each = [[remedy.text for remedy in finding.remedies] for finding in group]
    common = [way for way in each[0] if all(way in ways for ways in each)]
    if len(group) == 1:
        return common
    own = [[r for r in finding.remedies if r.text not in common] for finding in group]
    if all(own):
        # A finding's last requirement moves the package that suffers.
        last = ([r.requirement for r in mine if r.requirement] or [mine[0].text] for mine in own)
        return [*common, " and ".join(dict.fromkeys(str(ways[-1]) for ways in last))]
    return common or each[0]


def _summary(report: Report, verbose: bool) -> Line:
    spans = [(tally(report), "bold" if report.findings else "bold green")]
    if not report.ok:
        spans.append((" `compat fix` plans the whole change.", ""))
    if report.suppressed:
        spans.append((f" {len(report.suppressed)} ignored.", "dim"))
    if report.not_checked and not verbose:
        subjects = list(dict.fromkeys(item.subject for item in report.not_checked))
        more = len(subjects) - _MOST_SUBJECTS
        named = ", ".join(subjects[:_MOST_SUBJECTS]) + (f" and {more} more" if more > 0 else "")
        spans.append((f" Not checked: {named} (-v says why).", "dim"))
    return spans
