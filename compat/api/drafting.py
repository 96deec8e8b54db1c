"""`compat fix --write-rule`: turn what a search by runs found into a rule with its witness."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from compat.api.options import FixOptions
from compat.catalog.candidates import Catalog
from compat.catalog.history import History, days_later
from compat.explain.diagnosis import Diagnosis
from compat.knowledge.from_rules import instantiate
from compat.model.constraint import Truth
from compat.model.graph import reachable
from compat.model.target import Target
from compat.model.versions import minor, normalize_name
from compat.plan.outcome import Culprit, Outcome, Plan
from compat.plan.start import Start
from compat.runs.bench import Script, ThrowawayBench
from compat.runs.drafts import Draft, rule_text, save_rule
from compat.runs.edges import TrialResult
from compat.runs.failure import RunFailure
from compat.runs.imports import outermost_modules
from compat.runs.lab import Lab, OutOfRuns
from compat.runs.region import Experiment, Pair, find_region
from compat.symbols.outline import parse
from compat.symbols.source.summary import import_origins
from compat.tracebacks.log import Log, log_of
from compat.tracebacks.owners import Owners

_CALLED = re.compile(r"\b([A-Za-z]\w*)\(")


class NoRule(Exception):
    """The result makes no rule. The message says why, as a clause."""


@dataclass
class Drafting:
    """The rule for the first failure of a search. `first` is the plan that had it."""

    first: Plan
    failure: RunFailure
    diagnosis: Diagnosis
    lab: Lab
    catalog: Catalog
    asked: FixOptions

    @property
    def failing(self) -> Target:
        return self.first.after

    def added_to(self, outcome: Outcome) -> Outcome:
        """The outcome with the rule's file, or with the reason why there is none."""
        try:
            path = self._write(outcome.plans[0].culprits)
        except (NoRule, OutOfRuns) as error:
            return replace(outcome, reasons=(*outcome.reasons, f"No rule was written: {error}."))
        told = f"Wrote {path}; read it, and use it with --matrix {self.asked.write_rule}."
        return replace(outcome, reasons=(*outcome.reasons, told), rules=(str(path),))

    def _write(self, culprits: Sequence[Culprit]) -> Path:
        if not (culprits and culprits[0].good):
            raise NoRule("the runs did not narrow the failure to one package's version")
        culprit = culprits[0]
        self.lab.venv.hold(self.first)  # Its files tell whose the modules are.
        consumer, provider = self._parties(culprit)
        if code := self._known_as(consumer.name, provider.name):
            raise NoRule(f"{code} says so already")
        start = consumer.version, provider.version
        hints = {culprit.name: [v for v in (culprit.good, culprit.bad) if v]}
        reason = f"a new install of {consumer.name} and {provider.name} does not show the fault"
        for draft, experiment in self._experiments(consumer, provider):
            if not self._shows_it(experiment, start):
                continue
            if region := find_region(experiment, start, hints):
                text, family = rule_text(draft, experiment, region), self.lab.matrix.family
                slug = f"{family(provider.name)}-{minor(region.edge.last)}"
                return save_rule(
                    text, Path(str(self.asked.write_rule)), family(consumer.name), slug
                )
            reason = f"in a new install, no release of {provider.name} alone ends the fault"
            break
        raise NoRule(reason)

    def _parties(self, culprit: Culprit) -> tuple[History, History]:
        names = list(culprit.parties)
        if not names[0]:  # Nothing but the user's code was in the frames, as after an assertion.
            users = (
                n for n in self._imported if culprit.name in reachable([n], self.failing) - {n}
            )
            names[0] = next(users, "")
        consumer, provider = (History.of(name, self.failing, self.catalog) for name in names)
        if not (consumer and provider):
            raise NoRule(f"it takes two published packages, and the runs show only {culprit.name}")
        return consumer, provider

    def _known_as(self, *parties: str) -> str | None:
        """The code of a rule of either party that holds, and has the failure for a symptom."""
        failing, matrix = self.failing, self.lab.matrix
        for name in parties:
            for rule in matrix.rules_for(name):
                constraint = instantiate(rule, failing.packages[name], failing, matrix)
                holds = constraint and constraint.truth(failing) is Truth.TRUE
                if constraint and holds and self._log.sightings(rule.symptoms):
                    return constraint.code
        return None

    def _shows_it(self, experiment: Experiment, start: Pair) -> bool:
        is_fault = experiment.trial(start) is TrialResult.FAULT
        return is_fault and experiment.fault is not None and self.failure.is_like(experiment.fault)

    @cached_property
    def _log(self) -> Log:
        return log_of(self.failure.output, self.lab.matrix)

    @cached_property
    def _script(self) -> Script | None:
        return Script.of(str(self.asked.run))

    @cached_property
    def _imported(self) -> list[str]:
        owners = Owners(self.lab.venv.target, self.lab.matrix)
        tree = ast.Module(parse(self._script.source) or [], []) if self._script else ast.Pass()
        modules = [origin.module for _, origin in import_origins(ast.walk(tree))]
        return [name for name in map(owners.of_module, modules) if name in self.failing.packages]

    def _experiments(
        self, consumer: History, provider: History
    ) -> Iterator[tuple[Draft, Experiment]]:
        """Ways to show the fault, from the one that claims most and needs least."""
        failing, names = self.failing, (consumer.name, provider.name)
        brought = reachable(names, failing)
        used = dict.fromkeys((*self.diagnosis.in_frames, *self._imported))
        beside = [name for name in used if name in failing.packages and name not in brought]
        roots = [
            n for n in sorted(Start(failing).roots) if n not in names and self._is_published(n)
        ]
        python = minor(failing.python) if failing.python else ""
        event = self._log.failure
        owners = Owners(self.lab.venv.target, self.lab.matrix)
        frames = event.frames if event else ()
        own = [frame for frame in frames if owners.of_frame(frame) in (*beside, names[0])]
        family = [self.lab.matrix.family(name) for name in names]
        before = self._script.before if self._script else ("python",)
        if any(frame.is_top_level for frame in frames[1:]):
            modules = outermost_modules(self.lab.venv.target)
            offered = [module for module, name in modules.items() if name == names[0]]
            # Of several, one that fails may be a corner, unless the package is named after it.
            main = [m for m in offered if len(offered) == 1 or normalize_name(m) == names[0]]
            for module in main:
                title = f"{{{family[0]}}} cannot be imported with {{{family[1]}}}"
                script = Script(f"import {module}", before)
                yield (
                    Draft(python, script.source, title=title),
                    self._experiment(consumer, provider, script, []),
                )
        called = _CALLED.findall(frames[0].source) if frames else []
        functions = {frame.function for frame in own}
        classes = [name for name in called if name[0].isupper() and "__init__" in functions]
        place = next(iter([name for name in called if name in functions] or classes), "")
        doing = f"can fail in {place}()" if place else "fails in some uses"
        draft = Draft(
            python, "", False, False, beside, f"{{{family[0]}}} {doing} with {{{family[1]}}}"
        )
        tests: list[Script | str] = [*filter(None, [self._script]), str(self.asked.run)]
        for test in tests:
            text = test if isinstance(test, str) else test.source
            draft = replace(draft, run=text, is_command=isinstance(test, str))
            for others in dict.fromkeys((tuple(beside), tuple(dict.fromkeys((*beside, *roots))))):
                yield draft, self._experiment(consumer, provider, test, others)

    def _is_published(self, name: str) -> bool:
        release = self.failing.packages[name]
        return not release.origin and History.of(name, self.failing, self.catalog) is not None

    def _experiment(
        self, consumer: History, provider: History, test: Script | str, others: Sequence[str]
    ) -> Experiment:
        failing, lab, names = self.failing, self.lab, (consumer.name, provider.name)
        needed = reachable([*names, *others], failing) - {*names}
        # A tagged build is the user's choice, and the usual one may be gigabytes larger.
        tagged = (failing.packages[name] for name in sorted(needed))
        pinned = {
            r.name: f"{r.name}=={r.version.public}" for r in tagged if r.version and r.variant
        }
        native = (n for n, r in failing.packages.items() if any("-any" not in t for t in r.tags))
        wheels_only = sorted({*native, *lab.matrix.coverage.compiled})
        bench = ThrowawayBench(lab.venv, failing, test, self.asked.run_timeout, names, wheels_only)
        lines = [*(name for name in others if name not in pinned), *pinned.values()]
        return Experiment(consumer, provider, self._day, lines, bench, lab.matrix, self._tell)

    @cached_property
    def _day(self) -> str:
        """The day after the environment's latest release came out."""
        return days_later(max(each.day for each in History.of_all(self.failing, self.catalog)), 1)

    def _tell(self, packages: str, showing: TrialResult, detail: str) -> None:
        self.lab.note(f"for the rule, {packages}", showing, detail)
