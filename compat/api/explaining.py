"""`compat explain` as functions."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from compat.api.evidence import with_evidence
from compat.api.options import StrPath, TargetKeywords, TargetOptions
from compat.api.targets import load_inputs
from compat.evidence import Progress
from compat.explain.by_symptoms import is_about_gpu
from compat.explain.context import LogContext
from compat.explain.diagnosis import Diagnosis, diagnose
from compat.explain.environment import described_target, filled_in
from compat.explain.explanation import Explanation
from compat.judge.checker import Checker
from compat.judge.policy import Policy
from compat.knowledge.matrix import Matrix
from compat.model.errors import CompatError
from compat.model.target import NotChecked, Target
from compat.model.versions import minor
from compat.patterns import lenient
from compat.predict.loaded import LoadedInput
from compat.report.remedies import with_worded_remedies
from compat.tracebacks.events import Event
from compat.tracebacks.log import Log, parse_log, quote
from compat.tracebacks.stream import Excerpt, excerpt

if TYPE_CHECKING:
    from typing_extensions import Unpack


def explain_log(
    text: str,
    requirements: StrPath | None = None,
    *,
    quick: bool = False,
    **options: Unpack[TargetKeywords],
) -> Explanation:
    """Explain the text of a log or a thread. `options` are TargetOptions' fields.

    Raises CompatError on bad input.
    """
    inputs = [] if requirements is None else [os.fspath(requirements)]
    found = explain_all(excerpt("text", [text]), inputs, TargetOptions.of(options), quick=quick)
    if len(found) != 1:
        raise CompatError(f"this describes {len(found)} targets; give one Python and platform")
    return found[0]


def explain_all(
    kept: Excerpt,
    inputs: Sequence[str],
    options: TargetOptions,
    *,
    quick: bool = False,
    progress: Progress | None = None,
) -> list[Explanation]:
    """An explanation for each target. With no input and no --python, the text is the target."""
    if not kept.text.strip():
        raise CompatError(f"{kept.name} is empty; errors go to stderr, so pipe with 2>&1")
    matrix = options.load_matrix()
    echoes = [
        lenient(p) for s in matrix.symptoms.symptom.values() if s.kind == "echo" for p in s.patterns
    ]

    def is_echo(event: Event) -> bool:
        return any(pattern.search(event.headline) for pattern in echoes)

    log = parse_log(kept.text, is_echo)
    explanations = []
    for checker in _checkers(log, kept.name, inputs, options, matrix):
        target = checker.loaded.target
        if is_about_gpu(LogContext(log, target, matrix)):
            target = replace(target, needs=replace(target.needs, gpu=True))
        seen, evidence = with_evidence(target, matrix, quick=quick, progress=progress)
        checked = Checker(LoadedInput(seen), matrix, checker.policy).check(evidence)
        context = LogContext(log, checked.target, matrix, (*checked.findings, *checked.suppressed))
        diagnosis = _worded(diagnose(context), checker.policy, checked.target)
        gaps = checked.not_checked
        if kept.dropped_errors:
            gaps += (
                NotChecked(kept.name, "of its many errors, only the first and last were read"),
            )
        findings = tuple(cause.finding for cause in diagnosis.causes)
        error = quote(log.failure.headline) if log.failure else None
        report = replace(checked, findings=findings, not_checked=gaps, suppressed=())
        explanations.append(Explanation(kept.name, error, report, diagnosis))
    return explanations


def _worded(diagnosis: Diagnosis, policy: Policy, target: Target) -> Diagnosis:
    """The diagnosis as it is shown. A suppressed finding can be a cause, but is no aside."""
    causes = (replace(c, finding=with_worded_remedies(c.finding)) for c in diagnosis.causes)
    unrelated = (f for f in diagnosis.unrelated if not policy.suppresses(f, target))
    return replace(
        diagnosis, causes=tuple(causes), unrelated=tuple(map(with_worded_remedies, unrelated))
    )


def _checkers(
    log: Log, name: str, inputs: Sequence[str], options: TargetOptions, matrix: Matrix
) -> list[Checker]:
    described = described_target(log, name, matrix)
    if inputs or options.python:
        named = load_inputs(inputs, options, matrix)
        return [c.seeing(_beside(c.loaded.target, described, matrix)) for c in named]
    stated = (replace(base, source=name, installed=True) for base in options.described_targets())
    targets = (options.apply_to(filled_in(base, described, matrix), matrix) for base in stated)
    return [Checker(LoadedInput(target), matrix) for target in targets]


def _beside(target: Target, described: Target, matrix: Matrix) -> Target:
    """A named environment, with the gaps that a file leaves filled from the text."""
    if target.python and described.python and minor(target.python) != minor(described.python):
        remark = f"the log is from Python {minor(described.python)}, so perhaps not from here"
        target = replace(target, remarks=(*target.remarks, remark))
    if target.interpreter:
        return target
    return filled_in(target, replace(described, complete=False, remarks=()), matrix)
