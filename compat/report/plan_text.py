"""Outcomes of planning for people, in a terminal or as Markdown."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from compat.model.finding import Report
from compat.model.text import abridged, count, file_label, printable
from compat.plan.outcome import AS_WRITTEN, Alternative, Change, Outcome, Plan, Run
from compat.report import markdown
from compat.report.styled import Line, line
from compat.report.summary import target_name
from compat.report.text import heading

_TITLES = {
    "smallest": "The smallest change",
    "forward": "With newer releases",
    AS_WRITTEN: "As it was written",
}
_MOST_ADDITIONS = 6
_MOST_NAMED = 4


def outcome_lines(outcome: Outcome, *, verbose: bool = False) -> Iterator[Line]:
    yield heading(Report(outcome.target, outcome.matrix))
    if verdict := _verdict(outcome):
        yield line(
            verdict, "bold green" if outcome.kind in ("plan", "nothing-to-do") else "bold red"
        )
    yield from (line(f"  {reason}") for reason in outcome.reasons)
    if outcome.scope:
        yield line(f"  This covers {outcome.scope}.", "dim")
    for plan in outcome.plans:
        yield line()
        yield from _plan_lines(plan, verbose)
    if outcome.alternatives:
        yield line()
        yield line("What else is possible" if outcome.plans else "What is possible", "bold")
        for number, other in enumerate(outcome.alternatives, 1):
            yield line(f"  {number}. {_alternative(other)}")
            if other.plan and other.plan.day:
                yield from (line(f"     {command}", "cyan") for command in other.plan.commands)


def run_line(run: Run) -> str:
    took = "known from before" if run.seconds is None else f"{run.seconds:.0f} s"
    error = f": {run.error}" if run.error else ""
    return f"{run.number:>3}. {run.packages} ({took}): {run.result}{error}"


def _verdict(outcome: Outcome) -> str:
    warnings = sum(finding.severity == "warning" for finding in outcome.findings)
    if outcome.kind == "nothing-to-do":
        left = f" No change of packages ends {count(warnings, 'warning')}; see `compat check`."
        return "Nothing to do." + (left if warnings and not outcome.runs else "")
    return {
        "impossible": "Impossible.",
        "undecided": "Undecided: no plan was found, and none was ruled out.",
    }.get(outcome.kind, "")


def _rows(plan: Plan) -> list[Change]:
    """The changes, with a package that gives way to another told in that one's row."""
    replaced = {change.replaces.name for change in plan.changes if change.replaces}
    return [change for change in plan.changes if change.name not in replaced]


def _is_move(change: Change) -> bool:
    return bool(change.new and (change.old or change.replaces))


def _title(plan: Plan) -> str:
    tally = ["changed" if _is_move(c) else "added" if c.new else "removed" for c in _rows(plan)]
    parts = [f"{tally.count(k)} {k}" for k in ("changed", "added", "removed") if k in tally]
    python = [f"Python {plan.new_python}, in a new environment"] if plan.new_python else []
    if plan.day:
        python, parts = [f"Python {plan.after.python}"], [f"with the releases of {plan.day}"]
    return f"{_TITLES[plan.label]}: {', '.join(python + parts)}"


def _name(change: Change) -> str:
    return (change.replaces or change).name


def _move(change: Change) -> str:
    releases = (change.old or change.replaces, change.new)
    old, new = (r and str(r.version or r.allowed or "any") for r in releases)
    new = f"{change.name} {new}" if change.replaces else new
    move = f"{old} -> {new}" if old and new else f"add {new}" if new else f"remove {old}"
    if change.major:
        move += " (major)"
    return f"{move} (built from source)" if change.from_source else move


def _edit_lines(plan: Plan) -> Iterator[tuple[str, str]]:
    """The edits as the lines of a diff, each with its style."""
    for edit in plan.edits:
        yield f"{file_label(edit.file)}:{edit.line}", "bold"
        yield from ((f"- {text}", "red") for text in edit.old)
        yield from ((f"+ {text}".rstrip(), "green") for text in edit.new)


def _remarks(plan: Plan) -> Iterator[str]:
    for finding in plan.warnings:
        kind = "an error" if plan.command and finding.severity == "error" else "a warning"
        yield f"still {kind}: {finding.message}"
    if plan.warnings and not (plan.day or plan.command):
        yield "once no error is left, `compat fix` plans for the warnings that a change can end"
    if plan.unneeded:
        yield f"no package needs these any more; your own code may: {', '.join(plan.unneeded)}"
    yield from (f"note: {note}" for note in plan.notes)
    if plan.verified and plan.command:
        yield f"verified: in a throwaway environment, this passes: {plan.command}"
    elif plan.verified:
        yield "verified: it was built in a throwaway environment, and the packages import"


def _plan_lines(plan: Plan, verbose: bool) -> Iterator[Line]:
    yield line(_title(plan), "bold")
    rest = [c for c in _rows(plan) if not ((_is_move(c) and not plan.day) or c.important)]
    folded = [] if verbose or len(rest) <= _MOST_ADDITIONS else rest
    shown = [change for change in _rows(plan) if change not in folded]
    names = max((len(_name(change)) for change in shown), default=0)
    moves = max((len(_move(change)) for change in shown), default=0)
    for change in shown:
        style = "yellow" if change.major else ""
        yield [
            (f"  {_name(change):<{names}}  ", "bold"),
            (f"{_move(change):<{moves}}  ", style),
            (change.why, "dim"),
        ]
    if moved := [change.name for change in folded if _is_move(change)]:
        yield line(f"  move {_some(moved)} to that day's releases (-v lists them)")
    if added := [change.name for change in folded if change.new and not _is_move(change)]:
        yield line(f"  add {_some(added)} (-v says why)")
    if removed := [change.name for change in folded if not change.new]:
        yield line(f"  remove {_some(removed)}")
    yield from (line(f"  {remark}", "dim") for remark in _remarks(plan))
    edits = [*_edit_lines(plan)]
    if plan.day and edits and not verbose:  # A line for every package.
        edits = [
            (f"--route {AS_WRITTEN} --write pins all of them in the file (-v shows how)", "dim")
        ]
    for block in (edits, [(command, "cyan") for command in plan.commands]):
        if block:
            yield line()
            yield from (line(f"  {text}", style) for text, style in block)


def _some(items: Sequence[str]) -> str:
    return abridged(items, _MOST_NAMED)


def _alternative(other: Alternative) -> str:
    if other.plan is None:
        return f"{other.text} (not planned or checked)"
    moves = [f"{_name(c)} {_move(c)}" for c in _rows(other.plan) if _is_move(c)]
    others = len(_rows(other.plan)) - len(moves)
    rest = [f"{others} added or removed"] if others else []
    summary = ", ".join(filter(None, (_some(moves), *rest))) or "no package has to change"
    return f"{other.text}: {summary}"


def outcome_markdown(outcome: Outcome) -> str:
    escape = markdown.escape
    parts = [f"### compat fix: {escape(target_name(outcome.target))}", escape(_verdict(outcome))]
    parts.append("\n".join(f"- {escape(reason)}" for reason in outcome.reasons))
    parts.append(outcome.scope and escape(f"This covers {outcome.scope}."))
    parts.append("\n".join(f"1. {escape(_alternative(other))}" for other in outcome.alternatives))
    for plan in outcome.plans:
        rows = (f"| {' | '.join(map(escape, (_name(c), _move(c), c.why)))} |" for c in _rows(plan))
        parts += [
            f"**{escape(_title(plan))}**",
            "\n".join(("| Package | Change | Why |", "|---|---|---|", *rows)),
            "\n".join(f"    {printable(text)}" for text, _ in _edit_lines(plan)),
            "\n".join(f"    {printable(command)}" for command in plan.commands),
            "\n".join(f"- {escape(remark)}" for remark in _remarks(plan)),
        ]
    return "\n\n".join(filter(None, parts)) + "\n"
