"""A way to compute a model's transition, and its assembly into operators for every control."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from edgesched.arrays import Floats
from edgesched.model import Model
from edgesched.operators import Branch, Contraction, Dense, Operators, Stage


@dataclass(frozen=True)
class Step:
    variables: tuple[int, ...]  # whose tables it uses
    build: Callable[[list[Floats]], Stage]  # from every variable's table


@dataclass(frozen=True)
class Plan:
    """The estimates are for one belief on one x86 core, and serve only to rank plans."""

    layout: tuple[int, ...]
    steps: tuple[Step, ...]
    microseconds: float
    bytes: int


def variant_count(model: Model, variables: tuple[int, ...]) -> int:
    """How many copies of a step over these variables the controls need, at most."""
    changing = sum(not control.tables.keys().isdisjoint(variables) for control in model.controls)
    return changing + 2 if changing else 1


def assemble(model: Model, plan: Plan) -> Operators:
    """Controls share every stage that they do not change."""
    stages: list[Stage] = []
    places: dict[tuple[int, ...], int] = {}
    routes = []
    for control in range(max(len(model.controls), 1)):
        tables = model.tables(control)
        route = []
        for number, step in enumerate(plan.steps):
            key = (number, *(id(tables[variable]) for variable in step.variables))
            if key not in places:
                places[key] = len(stages)
                stages.append(step.build(tables))
            route.append(places[key])
        routes.append(tuple(route))

    weights = [control.probability for control in model.controls] or [1.0]
    branches = [Branch(weight, route) for weight, route in zip(weights, routes, strict=True) if weight]
    for position in range(len(plan.steps)):
        branches = _merge_at(position, branches, stages)
    return Operators(plan.layout, tuple(stages), tuple(routes), tuple(branches))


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
