"""The projects that a sample is drawn from: what they use, when they started, how they aged."""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from compat.knowledge.files import read_toml
from scripts.venvs import CORPUS

ORIGINS = ("drift", "upgrade-one", "same-day")


@dataclass(frozen=True)
class Family:
    weight: int
    core: list[str]
    pool: list[str]
    starts: list[list[str]]


@dataclass(frozen=True)
class Draw:
    """One random project."""

    origin: str
    python: str
    names: list[str]
    pinned: list[str]
    start: str
    end: str
    huge_end: str  # `end`, moved to a date whose huge wheels are sampled anyway.
    pick: int  # Seeds the choice of what to upgrade.


@dataclass(frozen=True)
class Population:
    """corpus/population.toml, whose comments explain the fields."""

    upgrades: list[str]
    caps: dict[str, int]
    extras: dict[str, str]
    no_smoke_before: dict[str, str]
    families: dict[str, Family]
    together: list[dict[str, str]]
    smokes: dict[str, str]

    @classmethod
    def load(cls) -> Population:
        data = read_toml(CORPUS / "population.toml")
        families = {name: Family(**fields) for name, fields in data.pop("families").items()}
        return cls(families=families, **data)

    def only(self, families: Sequence[str]) -> Population:
        return replace(self, families={name: self.families[name] for name in families})

    def of_packages(self, smokes: Mapping[str, str]) -> Population:
        """Other packages, over the dates of the scientific family."""
        own = Family(1, [], list(smokes), self.families["sci"].starts)
        return replace(self, families={"own": own}, smokes=dict(smokes))

    def smokes_of(self, names: Sequence[str]) -> dict[str, str]:
        smokes = {name: self.smokes[name] for name in names}
        for addition in self.together:
            if addition["smoke"] in names and addition["with"] in names:
                smokes[addition["smoke"]] += addition["run"]
        return smokes

    def draw(self, seed: str, origins: Sequence[str], deltas: Sequence[str], today: str) -> Draw:
        """Choose a project without looking at anything but the seed."""
        rng = random.Random(seed)
        families = list(self.families.values())
        family = rng.choices(families, [f.weight for f in families])[0]
        starts = [(day.replace("today", today), python) for day, python in family.starts]
        start, python = rng.choice(starts)
        extra = rng.choices(family.pool, k=rng.choice([1, 1, 2] if family.core else [1, 2, 2]))
        names = list(dict.fromkeys(family.core + extra))
        names = [name for name in names if f"{name}-headless" not in names]  # The same files.
        pinned = rng.sample(names, min(len(names), rng.choice([1, 1, 2])))
        origin, delta = rng.choice(origins), rng.choice(deltas)
        end = today if delta == "today" else min(today, f"{int(start[:4]) + int(delta)}{start[4:]}")
        dates = [day for day, version in starts if version == python]
        huge_end = min((day for day in dates if day >= end), default=max(dates))
        if origin == "drift" and (self.caps.keys() & names) - set(pinned):
            end = huge_end
        if origin == "same-day" or end == start:
            origin, end = "same-day", start
        return Draw(origin, python, names, pinned, start, end, huge_end, rng.getrandbits(32))
