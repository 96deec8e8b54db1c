"""The report that people read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import filterfalse

from compat.model.finding import Finding, Report
from compat.model.target import NOT_LISTED
from compat.model.text import abridged, count, file_label
from compat.report.styled import SEVERITY_STYLES, Line, line
from compat.report.summary import depth, gpu_caveat, tally

_BASES = {
    "reproduced": "reproduced with real installs",
    "inspected": "read from the packages' files",
    "documented": "documented, not reproduced",
}
_MOST_EVIDENCE = 4
_MOST_SUBJECTS = 4


def report_lines(
    report: Report, *, verbose: bool = False, told: Sequence[Finding] = ()
) -> Iterator[Line]:
    """The target, each cause once, and a summary. What was `told` above takes a line."""
    yield heading(report)
    every = report.findings
    if not verbose:
        report = replace(report, findings=tuple(filterfalse(_is_unlikely, every)))
        told = [*filterfalse(_is_unlikely, told)]
    for group in by_cause(finding for finding in report.findings if finding not in told):
        yield line()
        yield from finding_lines(group, verbose=verbose)
    if told:
        yield line()
        yield from ([*_title(finding), (" (as above)", "dim")] for finding in told)
    for gap in report.gaps:
        yield line()
        yield [("incomplete", SEVERITY_STYLES["error"]), (f": {gap.reason}", "")]
    unknown = [item for item in report.not_checked if verbose and not item.needed]
    if unknown:
        yield line()
        yield line("not checked", "bold")
        yield from (line(f"  {item.subject}: {item.reason}") for item in unknown)
    if report.findings or report.gaps or unknown:
        yield line()
    yield _summary(report, len(every) - len(report.findings), verbose)
    if report.ok and report.coverage:
        yield line(depth(report, verbose=verbose), "dim")
    if report.ok and report.target.packages and not report.target.complete:
        yield line("Only the listed packages were checked. Their dependencies may still break it.")
    if caveat := gpu_caveat(report):
        yield line(caveat)


def _is_unlikely(finding: Finding) -> bool:
    """Whether it is a note on a package's code that nothing was seen to call."""
    return finding.severity == "note" and finding.origin == "calls"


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
    return [
        (file_label(target.source), "bold"),
        (f": {', '.join(parts)}", ""),
        (f" ({remarks})", "dim"),
    ]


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
    yield _title(first)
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


def _title(finding: Finding) -> Line:
    return [
        (f"{finding.severity}[{finding.code}]", SEVERITY_STYLES[finding.severity]),
        (f": {finding.message}", ""),
    ]


def _source_lines(finding: Finding) -> Iterator[Line]:
    if place := finding.location:
        shown = f"  {place.text.strip()[:200]}" if place.text else ""
        yield [(f"  {place}:{place.column}", "cyan"), (shown, "dim")]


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


def _summary(report: Report, unlikely: int, verbose: bool) -> Line:
    spans = [(tally(report), "bold" if report.findings or report.gaps else "bold green")]
    if any(f.severity == "error" and f.subjects for f in report.findings):
        spans.append((" `compat fix` plans the whole change.", ""))
    if report.suppressed:
        spans.append((f" {len(report.suppressed)} ignored.", "dim"))
    if unlikely:
        spans.append((f" -v shows {count(unlikely, 'note')} on code that seems unused.", "dim"))
    # A package that is not listed is only one of the unlisted packages, which are named as such.
    named = (item for item in report.not_checked if not item.needed and item.reason != NOT_LISTED)
    unknown = dict.fromkeys(item.subject for item in named)
    subjects = [subject for subject in unknown if subject not in report.unjudged_on_gpu]
    if subjects and not verbose:
        spans.append((f" Not checked: {abridged(subjects, _MOST_SUBJECTS)} (-v says why).", "dim"))
    return spans
