"""`compat explain` as functions."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from compat.api.evidence import with_evidence
from compat.api.indexes import open_index
from compat.api.options import StrPath, TargetKeywords, TargetOptions
from compat.api.targets import load_inputs, with_index_settings
from compat.apply.shell import shell_line
from compat.catalog.candidates import IndexCatalog
from compat.evidence import Progress
from compat.explain.by_symptoms import is_about_gpu
from compat.explain.context import Confidence, LogContext, Lookups
from compat.explain.diagnosis import Diagnosis, diagnose
from compat.explain.environment import described_target, filled_in
from compat.explain.explanation import Explanation
from compat.index.client import Index
from compat.judge.checker import Checker
from compat.judge.policy import Policy
from compat.knowledge.matrix import Matrix
from compat.model.errors import CompatError
from compat.model.target import NotChecked, Target
from compat.model.versions import minor
from compat.predict.assume import with_interpreter
from compat.predict.installer import installer_settings
from compat.predict.loaded import LoadedInput
from compat.report.remedies import with_worded_remedies
from compat.tracebacks.log import Log, log_of, quote
from compat.tracebacks.owners import OWN_CODE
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
    log = log_of(kept.text, matrix)
    explanations = []
    for checker in _checkers(log, kept.name, inputs, options, matrix):
        target = checker.loaded.target
        if is_about_gpu(LogContext(log, target, matrix)):
            target = replace(target, needs=replace(target.needs, gpu=True))
        seen, evidence = with_evidence(target, matrix, quick=quick, progress=progress)
        # A file's own problems and lines are the business of `check`; its overrides count here too.
        loaded = LoadedInput(seen, requests=checker.loaded.requests)
        checked = Checker(loaded, matrix, checker.policy).check(evidence)
        context = LogContext(log, checked.target, matrix, (*checked.findings, *checked.suppressed))
        # The names in a text that describes its own environment are not sent to any index.
        own = with_index_settings(options, checker.loaded.path)
        offline = own.offline or quick or not (inputs or options.python)
        settings, _ = installer_settings(checker.loaded.manifest, checker.loaded.target)
        with contextlib.closing(open_index(settings, offline, own.exclude_newer)) as index:
            context = replace(context, lookups=Lookups(IndexCatalog(index, matrix)))
            diagnosis = diagnose(context)
            if (target.interpreter or not offline) and _files_may_tell(diagnosis, context):
                diagnosis = _with_files(context, checker, index, progress) or diagnosis
        diagnosis = _worded(diagnosis, checker.policy, checked.target)
        gaps = checked.not_checked
        if kept.dropped_errors:
            gaps += (
                NotChecked(kept.name, "of its many errors, only the first and last were read"),
            )
        findings = tuple(cause.finding for cause in diagnosis.causes)
        error = quote(log.failure.headline) if log.failure else None
        report = replace(checked, findings=findings, not_checked=gaps, suppressed=())
        command = None if diagnosis.is_settled else _command(inputs, options, context)
        explanations.append(Explanation(kept.name, error, report, diagnosis, command))
    return explanations


def _files_may_tell(diagnosis: Diagnosis, context: LogContext) -> bool:
    """Whether reading the packages could name a provider or a release that is not known yet."""
    failure = context.log.failure
    if failure is None or not failure.frames:
        return False
    if diagnosis.causes:
        first = diagnosis.causes[0]
        return first.confidence < Confidence.CERTAIN or first.finding.origin in ("imports", "calls")
    is_of_an_interface = failure.exception.endswith(
        ("TypeError", "AttributeError", "NotFoundError")
    )
    is_in_a_package = not diagnosis.is_settled and len({f.path for f in failure.frames}) > 1
    return is_of_an_interface or is_in_a_package or bool(context.owners.in_frames(failure))


def _with_files(
    context: LogContext, checker: Checker, index: Index, progress: Progress | None
) -> Diagnosis | None:
    """The diagnosis with the packages' files; None where no wheels can be chosen."""
    from compat.api.lookups import with_files
    from compat.api.wheels import WheelReader

    target, loaded = context.target, checker.loaded
    if loaded.manifest and not (target.python and target.platform):
        target = with_interpreter(target, loaded.manifest, None)
    if not (target.python and target.platform):
        return None
    reader = WheelReader(index, context.matrix, loaded.urls, progress or (lambda *_: None))
    with with_files(context.lookups, target, reader) as lookups:
        return diagnose(replace(context, lookups=lookups))


def _command(inputs: Sequence[str], options: TargetOptions, context: LogContext) -> str:
    """The `compat fix --run` for this environment, with the script that the traceback starts in."""
    failure, owners = context.log.failure, context.owners
    first = [frame for frame in failure.frames[:1] if frame.is_top_level] if failure else []
    scripts = [f.path for f in first if f.path.endswith(".py") and owners.of_frame(f) == OWN_CODE]
    command = shell_line(["python", *scripts]) if scripts else "YOUR COMMAND"
    python = ["--python", options.python] if options.python else []
    return shell_line(["compat", "fix", *inputs, *python, "--run", command])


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
        named = load_inputs(inputs, options, matrix, only_main=True)
        return [c.with_target(_beside(c.loaded.target, described, matrix)) for c in named]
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
