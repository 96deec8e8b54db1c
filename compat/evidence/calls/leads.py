"""The route along the functions that lead, by name, to known faults."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from compat.evidence.calls.frames import Path
from compat.evidence.calls.objects import PYTHON, Arguments, Class, Object, Routine, innermost
from compat.evidence.calls.places import Place, PlaceIndex
from compat.evidence.calls.walk import Route


@dataclass
class Leads(Route):
    """A route along the functions that lead to known faults; with `freely`, along others too."""

    places: PlaceIndex
    by_name: dict[str, list[Place]] = field(default_factory=dict)
    freely: Collection[str | None] = ()  # The distributions in which every call is followed.

    is_thorough: bool = False

    def add(self, place: Place) -> None:
        for word in {place.function, place.called_as}:
            if place not in self.by_name.setdefault(word, []):
                self.by_name[word].append(place)

    def all(self) -> list[Place]:
        return [*dict.fromkeys(place for places in self.by_name.values() for place in places)]

    def is_urgent(self, routine: Routine) -> bool:
        inner = innermost(routine) or routine
        place = self.places.at(inner.module, inner.node.lineno)
        return place in self.by_name.get(place.function, ())

    def admits(self, routine: Routine, arguments: Arguments, path: Path) -> bool:
        owner = routine.module.owner
        if (
            owner in self.freely
            or self.is_urgent(routine)
            or super().admits(routine, arguments, path)
        ):
            return True
        # A provider may call back into an object of its dependent's.
        objects = (value for value in arguments.values if isinstance(value, Object))
        return any(each.of.module.owner not in (owner, PYTHON) for each in objects)

    def named(self, name: str) -> Sequence[Routine]:
        places = (place for place in self.by_name.get(name, ()) if place.function == name)
        return [*filter(None, map(self.places.routine, places))]

    def chosen_by(self, word: str, owner: str | None) -> Iterable[Class]:
        named = (
            Place(module, class_name)
            for module, class_name, _ in self.all()
            if module.owner == owner and word in re.split(r"\._?", module.spec.name)[1:]
        )
        return filter(None, map(self.places.class_of, dict.fromkeys(named)))
