"""Finding a model's independent parts, and a filter for each."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from edgesched.arrays import Floats
from edgesched.filters import Particles, Product
from edgesched.filters.discrete.operators import Operators
from edgesched.filters.discrete.product.blocks import MOST_STACKED_STATES
from edgesched.filters.discrete.product.parts import split
from edgesched.model import Model
from edgesched_models.compiler.plan import Plan, assemble
from edgesched_models.compiler.whole import Allowance, best_plan

Groups = tuple[tuple[int, ...], ...]


def control_ties(model: Model) -> Groups:
    """For each control that an unknown one may be, the variables whose move depends on whether it is."""
    possible = [control for control in model.controls if control.probability]
    tables: defaultdict[int, list[Floats]] = defaultdict(list)
    for control in possible:
        for index, table in control.tables.items():
            tables[index].append(table)

    def varies(index: int) -> bool:
        first, *others = tables[index] + [model.variables[index].table] * (len(tables[index]) < len(possible))
        return not all(np.array_equal(first, each) for each in others)

    varying = set(filter(varies, tables))
    return tuple(tuple(index for index in control.tables if index in varying) for control in possible)


def controlled(model: Model) -> tuple[int, ...]:
    """The variables that an unknown control ties together."""
    return tuple(index for tie in control_ties(model) for index in tie)


def find_groups(model: Model, ties: Iterable[tuple[int, ...]]) -> Groups:
    """The variables, grouped so that no parent, no sensor and none of `ties` reaches from one group to another."""
    leaders = list(range(len(model.variables)))

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = leaders[leaders[index]]
            index = leaders[index]
        return index

    families = [(index, *variable.parents) for index, variable in enumerate(model.variables)]
    for tie in (*families, *(sensor.watches for sensor in model.sensors), *ties):
        for index in tie[1:]:
            leaders[leader(index)] = leader(tie[0])
    groups: defaultdict[int, list[int]] = defaultdict(list)
    for index in range(len(leaders)):
        groups[leader(index)].append(index)
    return tuple(map(tuple, groups.values()))


def compile_parts(model: Model, groups: Groups, limits: Allowance, particles: Particles) -> Product:
    """The smallest parts are made exact first, until the limits are used up."""
    models = [part.model for part in split(model, groups)]
    filters: list[Operators | Particles | None] = [None] * len(models)
    planned: dict[object, tuple[Plan, Operators] | None] = {}
    for index in sorted(range(len(models)), key=lambda index: models[index].state_count):
        own = models[index]
        if own.state_count <= MOST_STACKED_STATES:
            continue
        if (key := _dynamics(own)) not in planned:
            plan = best_plan(own, limits)
            planned[key] = (plan, assemble(own, plan)) if plan else None
        filters[index] = particles
        if (found := planned[key]) and limits.allow(found[0]):
            filters[index], limits = found[1], limits.less(found[0])
    changed = set(controlled(model))
    return Product(groups, tuple(filters), is_tied=sum(not changed.isdisjoint(group) for group in groups) > 1)


def _dynamics(model: Model) -> object:
    """Equal for models that can share their operators."""
    return (
        *((each.parents, each.table.shape, each.table.tobytes()) for each in model.variables),
        *((each.probability, *((at, table.tobytes()) for at, table in each.tables.items())) for each in model.controls),
    )
