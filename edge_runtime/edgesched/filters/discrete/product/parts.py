"""Cutting a model into parts, each of which is a model of its own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from edgesched.arrays import Floats
from edgesched.model import Control, Model


@dataclass(frozen=True, eq=False)
class Part:
    """The tuples give the whole model's index of each of the part's own."""

    model: Model
    variables: tuple[int, ...]
    sensors: tuple[int, ...]
    controls: tuple[int, ...]  # those that change it. If others exist, its model has one more control for them all.


def places_in(groups: Sequence[Sequence[int]]) -> dict[int, tuple[int, int]]:
    """Member -> (group, place in that group)."""
    return {member: (index, place) for index, group in enumerate(groups) for place, member in enumerate(group)}


def split(model: Model, groups: Sequence[tuple[int, ...]]) -> list[Part]:
    """No variable's parents, and no sensor's watches, may reach outside a group."""
    places = places_in(groups)
    sensors: list[list[int]] = [[] for _ in groups]
    for index, sensor in enumerate(model.sensors):
        sensors[places[sensor.watches[0]][0]].append(index)
    changes: list[dict[int, dict[int, Floats]]] = [{} for _ in groups]
    for index, control in enumerate(model.controls):
        for variable, table in control.tables.items():
            group, place = places[variable]
            changes[group].setdefault(index, {})[place] = table

    def local(variables: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(places[variable][1] for variable in variables)

    def part(variables: tuple[int, ...], watching: list[int], changed: dict[int, dict[int, Floats]]) -> Part:
        controls = [replace(model.controls[index], tables=tables) for index, tables in changed.items()]
        if 0 < len(controls) < len(model.controls):
            controls.append(Control("", max(0.0, 1 - sum(each.probability for each in controls)), {}))
        own = Model(
            model.name,
            tuple(replace(each, parents=local(each.parents)) for each in map(model.variables.__getitem__, variables)),
            tuple(replace(each, watches=local(each.watches)) for each in map(model.sensors.__getitem__, watching)),
            tuple(controls),
        )
        return Part(own, variables, tuple(watching), tuple(changed))

    return list(map(part, groups, sensors, changes))
