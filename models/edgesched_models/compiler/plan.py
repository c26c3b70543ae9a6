"""A way to compute a model's transition, and its assembly into operators for every control."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from edgesched.arrays import Floats
from edgesched.filters.discrete.operators import Branch, Contraction, Dense, Operators, Stage
from edgesched.model import Model

View = tuple[tuple[int, ...], tuple[int, ...]]
"""A contraction's shape and order."""


@dataclass(frozen=True)
class PlannedStage:
    variables: tuple[int, ...]  # whose tables it uses
    build: Callable[[list[Floats]], Stage]  # from every variable's table


@dataclass(frozen=True)
class Plan:
    """The estimates are for one belief on one x86 core, and serve only to rank plans."""

    layout: tuple[int, ...]
    steps: tuple[PlannedStage, ...]
    microseconds: float
    bytes: int
    flagged_views: tuple[View, ...] = ()  # if every step is a contraction: its view in `_chain`


def variant_count(model: Model, variables: tuple[int, ...]) -> int:
    """How many copies of a step over these variables the controls need, at most."""
    changing = sum(not control.tables.keys().isdisjoint(variables) for control in model.controls)
    return changing + 2 if changing else 1


def assemble(model: Model, plan: Plan) -> Operators:
    """Controls share every stage that they do not change."""
    stages: list[Stage] = []
    places: dict[tuple[int, ...], int] = {}

    def route_of(tables: list[Floats]) -> tuple[int, ...]:
        keys = [(number, *(id(tables[each]) for each in step.variables)) for number, step in enumerate(plan.steps)]
        for key, step in zip(keys, plan.steps, strict=True):
            if key not in places:
                places[key] = len(stages)
                stages.append(step.build(tables))
        return tuple(places[key] for key in keys)

    routes = [route_of(model.tables(control)) for control in range(max(len(model.controls), 1))]
    weights = [control.probability for control in model.controls] or [1.0]
    branches = [Branch(weight, route) for weight, route in zip(weights, routes, strict=True) if weight]
    if len(plan.flagged_views) > 1 and len(branches) > 1:
        plain = route_of([variable.table for variable in model.variables])
        branches = _chain(branches, plain, plan.flagged_views, stages)
    for position in range(len(plan.steps)):
        branches = _merge_at(position, branches, stages)
    return Operators(plan.layout, tuple(stages), tuple(routes), tuple(branches))


def _chain(
    branches: list[Branch], plain: tuple[int, ...], views: tuple[View, ...], stages: list[Stage]
) -> list[Branch]:
    """Join the branches that each leave the `plain` route at one stage, as repairs of single nodes do.

    Between its stages the joined route carries a flag: has the control acted yet? That doubles the
    array, but the route is followed once, not once for each stage.
    """
    by_position: list[list[Branch]] = [[] for _ in plain]
    others: list[Branch] = []
    for branch in branches:
        changed = [position for position, stage in enumerate(branch.route) if stage != plain[position]] or [0]
        (by_position[changed[0]] if len(changed) == 1 else others).append(branch)
    if sum(map(bool, by_position)) < min(3, len(plain)):
        return branches

    kernels = {place: cast(Contraction, stage).kernel for place, stage in enumerate(stages)}
    total, first = sum(branch.weight for group in by_position for branch in group), len(stages)
    for position, (group, view) in enumerate(zip(by_position, views, strict=True)):
        waits = kernels[plain[position]]
        acts = sum((branch.weight / total * kernels[branch.route[position]] for branch in group), 0 * waits)
        blocks = [[waits, acts], [0 * waits, waits]][: 2 if position else 1]  # [flag before][flag after]
        is_last = position == len(plain) - 1
        stages.append(Contraction(*view, np.block([row[is_last:] for row in blocks])))
    return [Branch(total, tuple(range(first, len(stages)))), *others]


def _merge_at(position: int, branches: list[Branch], stages: list[Stage]) -> list[Branch]:
    """Stages are linear, so branches that differ only at `position` become one with a mixed stage there."""
    alike: dict[tuple[int, ...], list[Branch]] = {}
    for branch in branches:
        alike.setdefault(branch.route[:position] + branch.route[position + 1 :], []).append(branch)
    merged = []
    for others, group in alike.items():
        first, total = stages[group[0].route[position]], sum(branch.weight for branch in group)
        if len(group) == 1 or not isinstance(first, Dense | Contraction):
            merged += group
            continue
        field = "matrix" if isinstance(first, Dense) else "kernel"
        mixed: Any = sum(branch.weight / total * getattr(stages[branch.route[position]], field) for branch in group)
        stages.append(Dense(mixed) if isinstance(first, Dense) else replace(first, kernel=mixed))
        merged.append(Branch(total, (*others[:position], len(stages) - 1, *others[position:])))
    return merged
