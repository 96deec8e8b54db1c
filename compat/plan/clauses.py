"""Turn what compat knows of each release, and what the user asks, into clauses."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import combinations

from packaging.requirements import Requirement

from compat.judge.checker import Checker
from compat.knowledge.constraints import constraints_for, matrix_constraints
from compat.knowledge.from_listings import RIVALS
from compat.knowledge.from_metadata import CONFLICT, MISSING, declared_constraints
from compat.knowledge.gpu.build import GpuBuild
from compat.knowledge.gpu.codes import OTHER_VENDOR
from compat.knowledge.gpu.companions import mixed_builds
from compat.model.constraint import Constraint, FactTest, Given, PackageTerm, Term, Truth
from compat.model.graph import DependencyGraph
from compat.model.release import Release
from compat.model.requirements import active_requirements
from compat.model.versions import normalize_name, within
from compat.plan.costs import DOUBT, GRAVE_DOUBT, NUDGE
from compat.plan.devices import devices_to_keep, is_of_cards, vouching_build
from compat.plan.goal import Request
from compat.plan.space import Clause, Option, Package, Price, Space
from compat.plan.start import Start, required_names

# The kinds of group. A proof drops the earlier kinds first.
ASSUMED, RULE, EDGE, UNAVAILABLE, LIMIT, ROOT, KEEP, WANT = KINDS = (
    "assumed",
    "rule",
    "edge",
    "unavailable",
    "limit",
    "root",
    "keep",
    "want",
)

GIVES_UP_GPU = "plan/gives-up-gpu"

FindingKey = tuple[str, frozenset[str]]


def identity(constraint: Constraint) -> FindingKey:
    """Return a constraint's code and subjects, which identify it across versions."""
    return constraint.code, frozenset(term.subject for term in constraint.terms)


class Clauses:
    """Adds clauses to a space. `warned` are the warnings that the target has already."""

    def __init__(
        self,
        space: Space,
        start: Start,
        request: Request,
        checker: Checker,
        warned: Collection[FindingKey],
        end_warnings: bool,
    ) -> None:
        self._space, self._start, self._request = space, start, request
        self._checker, self._matrix = checker, checker.matrix
        self._target = start.target
        self._warned = warned
        self._old_warning = GRAVE_DOUBT if end_warnings else NUDGE
        self._extras: dict[str, dict[str, int]] = {}  # The atom that says that one is asked for.
        self._carried = DependencyGraph(start.target).extras
        self._outgrown_by: dict[str, list[Constraint]] = {}
        self._rivals: set[tuple[str, str]] = set()

    def add_request(self) -> None:
        space, clauses = self._space, self._space.clauses
        for want in self._request.wants:
            name = normalize_name(want.name)
            package = space.package(name, 0)
            met = space.literals([PackageTerm((name,), want.specifier, negated=True)], 0) or []
            clauses.append(Clause(tuple(met), (WANT, str(want))))
            for extra in want.extras:
                self._ask(package, normalize_name(extra), -package.absent)
        for package in list(space.packages.values()):
            if package.start is None:
                continue
            name, installation = package.name, package.start.release.installation
            editable = installation and installation.editable
            if editable or name in (*self._request.keep, *self._request.unmovable):
                clauses.append(Clause((-package.start.atom,), (KEEP, name)))
            if name in self._start.unavailable:
                clauses.append(Clause((package.start.atom,), (UNAVAILABLE, name)))
            if name in self._start.roots:
                members = self._matrix.relatives(name)
                gone = space.literals([PackageTerm(members, negated=True)], 0) or []
                clauses.append(Clause(tuple(gone), (ROOT, name)))

    def add_listed(self, package: Package, was: Release | None) -> None:
        """What can be said of a package once its releases are known, unread."""
        for limit in self._request.limits:
            if normalize_name(limit.name) == package.name:
                barred = (
                    option.atom
                    for option in package.options
                    if option.candidate and not within(option.candidate.version, limit.specifier)
                )
                self._space.clauses.append(
                    Clause((self._space.any_of(barred),), (LIMIT, str(limit)))
                )
        self._keep_gpu(package, was)
        present = [n for n in self._matrix.rivals(package.name) if n in self._space.packages]
        for pair in combinations(present, 2):
            if pair not in self._rivals and not all(n in self._target.packages for n in pair):
                self._rivals.add(pair)
                both = tuple(-self._space.packages[name].absent for name in pair)
                self._space.clauses.append(Clause(both, (RULE, RIVALS), price=GRAVE_DOUBT))

    def add_release(self, package: Package, option: Option) -> None:
        """All that a release, now read, brings with it."""
        release = option.release
        if option.candidate:
            release = replace(release, extras=self._carried.get(package.name, frozenset()))
            if not (self._target.complete or self._request.offline):
                # What the target neither lists nor requires is surely new to it.
                for name in set(required_names(release, self._target)) - self._start.required:
                    self._space.package(name, package.depth + 1)
        if release.requires_partial:
            release = self._as_whole(release, is_new=option.candidate is not None)
        for constraint in constraints_for(release, self._target, self._matrix):
            if constraint.code != RIVALS:
                self.add(constraint, option)
        self._one_toolkit(option)
        if option.candidate:
            self._ask_for_extras(release, option.atom)
            self._inherit(package, option)
        option.read = True
        for extra in list(self._extras.get(package.name, ())):
            self._add_extra(option, extra)

    def add(
        self,
        constraint: Constraint,
        owner: Option | None = None,
        *,
        price: Price | None = None,
        assumed: bool = False,
        when: int | None = None,
    ) -> None:
        """Forbid a constraint that blocks, or price a warning. `owner` is the first term."""
        severity = self._checker.weigh(constraint)
        if severity in (None, "note"):
            return
        first, *rest = constraint.terms
        if owner and owner.candidate and self._is_doubtful(constraint, owner.release):
            # Not knowing a build's facts does not make it sound.
            self._space.clauses.append(Clause((owner.atom,), (), price=GRAVE_DOUBT))
        depth = self._space.packages[owner.release.name].depth + 1 if owner else 1
        literals = self._space.literals(rest if owner else constraint.terms, depth)
        if literals is None:
            return
        if owner and isinstance(first, PackageTerm):
            truth = first.matches(owner.release)
            if truth is Truth.FALSE or (truth is not Truth.TRUE and owner.candidate is None):
                return
            if truth is not Truth.TRUE:
                price = price or GRAVE_DOUBT
        is_new = identity(constraint) not in self._warned
        # Otherwise a build for another maker's GPU would end a driver's error, for a mere warning.
        if severity == "warning" and not (is_new and constraint.code == OTHER_VENDOR):
            usual = DOUBT if is_new else self._old_warning
            price = min(price or usual, usual)
        if constraint.code in (CONFLICT, MISSING):
            group: tuple[str, ...] = (EDGE, first.subject, constraint.terms[1].subject)
        else:
            group = (RULE, constraint.code, *(term.subject for term in constraint.terms))
        if assumed:
            group = (ASSUMED, *group)
        held = (*filter(None, (owner.atom if owner else None, when)), *literals)
        self._space.clauses.append(
            Clause(held, group, constraint, owner, price, assumed, bool(when))
        )

    def restrict(self, term: PackageTerm, code: str, message: str) -> None:
        """Forbid what no check reports but no plan should do. Only an ignore lifts it."""
        constraint = Constraint((term,), code, "error", "fact", "inspected", message)
        if self._checker.weigh(constraint) and (literals := self._space.literals([term], 1)):
            self._space.clauses.append(
                Clause(tuple(literals), (RULE, code, term.subject), constraint)
            )

    def _keep_gpu(self, package: Package, was: Release | None) -> None:
        """Forbid a CPU build where a GPU is in use, though it would end every GPU finding."""
        kept = devices_to_keep(was, self._target, self._matrix) if was else ()
        if not (was and kept):
            return
        term = PackageTerm((package.name,), facts=(FactTest("accelerator", kept, differs=True),))
        # Another distribution of the same code has to be known to be for that device.
        is_known = any(o.release.facts.get("accelerator") in kept for o in package.options)
        if package.name != was.name and not is_known:
            term = PackageTerm((package.name,))
        message = f"A build of {package.name} for another device would give up the GPU"
        self.restrict(term, GIVES_UP_GPU, message)

    def _one_toolkit(self, option: Option) -> None:
        """Price a mix of builds, unless the target has it already and neither part moves."""
        mixed = mixed_builds(GpuBuild(option.release, self._target, self._matrix))
        host = self._space.packages.get(mixed.terms[1].subject) if mixed else None
        if mixed and host and (literals := self._space.literals(mixed.terms[1:], 1)):
            moved = [-host.start.atom] if host.start and not option.candidate else []
            held = (option.atom, *literals, *moved)
            self._space.clauses.append(Clause(held, (), mixed, option, GRAVE_DOUBT))

    def _is_doubtful(self, constraint: Constraint, release: Release) -> bool:
        """Whether it rests on a fact of the release that is not known, nor likely."""
        if not any(_doubts(term, release) for term in constraint.terms[1:]):
            return False
        likely = is_of_cards(constraint.code) and vouching_build(
            release, self._target, self._matrix
        )
        return not likely

    def _as_whole(self, release: Release, is_new: bool) -> Release:
        """Treat the matrix's partial requirements as complete, so that a missing one counts."""
        lines = (
            str(requirement)
            for requirement in active_requirements(release, self._target)
            if is_new or normalize_name(requirement.name) in self._target.packages
        )
        return replace(release, requires=tuple(lines), requires_partial=False)

    def _ask_for_extras(self, release: Release, asker: int) -> None:
        depth = self._space.packages[release.name].depth + 1
        for requirement in active_requirements(release, self._target):
            name = normalize_name(requirement.name)
            if requirement.extras and (self._target.complete or name in self._space.packages):
                for extra in requirement.extras:
                    self._ask(self._space.package(name, depth), normalize_name(extra), asker)

    def _ask(self, package: Package, extra: str, asker: int) -> None:
        extras = self._extras.setdefault(package.name, {})
        if extra in extras:
            self._space.include(extras[extra], asker)
            return
        extras[extra] = self._space.any_of([asker])
        for option in package.options:
            if option.read:
                self._add_extra(option, extra)

    def _add_extra(self, option: Option, extra: str) -> None:
        asked = self._extras[option.release.name][extra]
        lines = tuple(line for line in option.release.requires or () if "extra" in line)
        release = Release(option.release.name, option.release.version, requires=lines)
        release = replace(release, extras=frozenset([extra]))
        for constraint in declared_constraints(release, self._target):
            self.add(constraint, option, when=asked)
        # Either is false: the negation of that is "this release, with this extra".
        self._ask_for_extras(release, -self._space.any_of([-option.atom, -asked]))

    def _inherit(self, package: Package, option: Option) -> None:
        """Give a downgrade the installed release's upper bounds, which old metadata often omits."""
        was = package.start.release if package.start else None
        version = option.release.version
        if not (was and was.version and version and version < was.version):
            return
        caps = tuple(cap for r in active_requirements(was, self._target) for cap in _caps(r))
        for constraint in declared_constraints(
            Release(was.name, version, requires=caps), self._target
        ):
            if constraint.code == CONFLICT:
                self.add(constraint, option, assumed=True)
        for rule in self._outgrown(was):
            terms = (PackageTerm((was.name,)), *rule.terms[1:])
            self.add(replace(rule, terms=terms), option, price=GRAVE_DOUBT, assumed=True)

    def _outgrown(self, release: Release) -> list[Constraint]:
        """The rules by which a release fails with every later release of another package."""
        if release.name not in self._outgrown_by:
            self._outgrown_by[release.name] = [
                rule
                for rule in matrix_constraints(release, self._target, self._matrix)
                if rule.outgrown
            ]
        return self._outgrown_by[release.name]


def _doubts(term: Term, release: Release) -> bool:
    return isinstance(term, Given) and term.holds is Truth.UNKNOWN and term.subject == release.name


def _caps(requirement: Requirement) -> Iterator[str]:
    """The upper bounds that a requirement implies."""
    for clause in requirement.specifier:
        version = clause.version.partition("+")[0]
        if clause.operator in ("<", "<="):
            yield f"{requirement.name}{clause}"
        elif clause.operator == "==" and not version.endswith("*"):
            yield f"{requirement.name}<={version}"
        elif clause.operator in ("==", "~="):
            *fixed, last = version.split(".")[:-1]
            if last.isdecimal():
                yield f"{requirement.name}<{'.'.join([*fixed, str(int(last) + 1)])}"
