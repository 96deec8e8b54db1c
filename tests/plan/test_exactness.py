"""The planner against brute force, on small random indexes."""

import os
import random
from itertools import product

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from compat.catalog.candidates import Candidate, Candidates
from compat.judge.checker import Checker
from compat.knowledge.matrix import Matrix
from compat.model.release import Release
from compat.model.target import Target
from compat.plan.goal import Request
from compat.plan.planner import SMALLEST, Planner, PlannerServices
from compat.predict.loaded import LoadedInput

NAMES, VERSIONS = ("pa", "pb", "pc", "pd"), (1, 2, 3, 4)
TESTS = {"": lambda v, n: True, ">=": int.__ge__, "<": int.__lt__, "!=": int.__ne__}


def text(name, operator, number):
    return f"{name}{operator}{number}" if operator else name


class World:
    """Requirements are (name, operator, number, asks for the extra, belongs to the extra)."""

    def __init__(self, chance):
        def bound(name):
            return name, chance.choice([*TESTS]), chance.choice(VERSIONS[1:])

        self.requires = {
            (name, version): [
                (*bound(other), chance.random() < 0.2, chance.random() < 0.2)
                for other in NAMES
                if other != name and chance.random() < 0.35
            ]
            for name, version in product(NAMES, VERSIONS)
        }
        self.rules = [
            tuple(map(bound, chance.sample(NAMES, 2))) for _ in range(chance.randint(0, 3))
        ]
        self.start = {name: chance.choice(VERSIONS) for name in chance.sample(NAMES, 3)}
        for name, version in self.start.items():  # As in pip check, installed extras do not count.
            self.requires[name, version] = [
                (*r[:3], False, r[4]) for r in self.requires[name, version]
            ]
        self.keep = [name for name in self.start if chance.random() < 0.2]
        self.wants = [bound(chance.choice(NAMES))] * (chance.random() < 0.4)

    def candidates(self, name, target):
        return Candidates([Candidate(name, Version(str(version))) for version in VERSIONS])

    def read(self, candidate):
        lines = (
            text(name + "[x]" * asks, operator, number) + "; extra == 'x'" * optional
            for name, operator, number, asks, optional in self.requires[
                candidate.name, candidate.version.major
            ]
        )
        return Release(candidate.name, candidate.version, requires=tuple(lines))

    def matrix(self, folder):
        for number, terms in enumerate(self.rules):
            path = folder / "rules" / terms[0][0] / f"r{number}.toml"
            path.parent.mkdir(parents=True, exist_ok=True)
            when = "".join(f'{n} = "{text("", o, v) or "*"}"\n' for n, o, v in terms)
            path.write_text(f'title = "t"\nseverity = "error"\nwhy = "w"\n[when.packages]\n{when}')
        return Matrix([folder] if self.rules else [])

    def base(self, name):
        return [r for r in self.requires[name, self.start[name]] if not r[4]]

    def roots(self):
        tops = set(self.start) - {r[0] for name in self.start for r in self.base(name)}
        reached = set(tops)
        for _ in NAMES:
            reached |= {r[0] for name in reached & set(self.start) for r in self.base(name)}
        return tops | (set(self.start) - reached)

    def works(self, state):
        def meets(name, operator, number):
            return name in state and TESTS[operator](state[name], number)

        asked, active = set(), []
        for _ in (*NAMES, "once more"):
            active = [
                r for n, v in state.items() for r in self.requires[n, v] if not r[4] or n in asked
            ]
            asked |= {r[0] for r in active if r[3]}
        older = [name for name in self.start if state.get(name, 9) < self.start[name]]
        caps = [r for name in older for r in self.base(name) if r[1] == "<" and r[0] in state]
        return (
            all(meets(*requirement[:3]) for requirement in (*active, *caps, *self.wants))
            and not any(all(meets(*term) for term in rule) for rule in self.rules)
            and all(state.get(name) == self.start[name] for name in self.keep)
            and self.roots() <= set(state)
        )

    def cost(self, state):
        """Changes, of which a removal is two, and then distance."""
        moved = [abs(state[n] - v) for n, v in self.start.items() if state.get(n, v) != v]
        return len(moved) + 2 * len(set(self.start) - set(state)), sum(moved)


@pytest.mark.parametrize("batch", range(4))
def test_the_minimum_and_impossibility_agree_with_brute_force(batch, tmp_path):
    kinds = set()
    for number in range(int(os.environ.get("COMPAT_FUZZ", 40))):
        seed = f"{batch}-{number}"
        world = World(random.Random(seed))
        choices = product((None, *VERSIONS), repeat=len(NAMES))
        states = ({n: v for n, v in zip(NAMES, choice, strict=True) if v} for choice in choices)
        best = min(map(world.cost, filter(world.works, states)), default=None)

        releases = (world.read(Candidate(name, Version(str(v)))) for name, v in world.start.items())
        target = Target("t", Version("3.11"), "linux-x86_64", complete=True, installed=True)
        request = Request(tuple(Requirement(text(*w)) for w in world.wants), tuple(world.keep))
        sources = PlannerServices(
            world, Checker(LoadedInput(target), world.matrix(tmp_path / seed))
        )
        outcome = Planner(target.with_releases(*releases), request, sources).outcome([SMALLEST])

        kinds.add(outcome.kind)
        if best is None:
            assert outcome.kind == "impossible", seed
            assert 1 <= len(outcome.reasons) <= 5, seed
            continue
        after = outcome.plans[0].after if outcome.plans else outcome.target
        state = {name: release.version.major for name, release in after.packages.items()}
        assert outcome.kind == ("nothing-to-do" if world.works(world.start) else "plan"), seed
        assert world.works(state), seed
        assert world.cost(state) == best, seed
    assert {"plan", "impossible"} <= kinds
